//! The buffers of weights and caches. Weights stream in, converted on all threads.

use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::context::Context;
use super::inventory::{Bound, Cache, Inventory, Matrix, RowLengths, Vector};
use super::kernel::{BLOCK, Format};
use super::queue::Queue;
use crate::compute::plan::{CacheId, MatrixId, VectorId};
use crate::compute::{ComputeError, MatrixSource, Precision};

/// Numbers that are converted and handed to the driver together.
const PIECE_NUMBERS: usize = 1 << 22;
/// Numbers that one thread converts at a time, which stay in its cache.
const TASK_NUMBERS: usize = 1 << 15;

pub struct Shard {
    pub weights: wgpu::Buffer,
    /// For `int8`, what each row's integers are multiplied by.
    pub scales: Option<wgpu::Buffer>,
}

pub struct Storage {
    pub inventory: Inventory,
    pub matrices: Vec<Vec<Shard>>,
    pub vectors: Vec<wgpu::Buffer>,
    pub caches: Vec<wgpu::Buffer>,
    pub weight_bytes: u64,
    /// Reused between pieces. Words keep it aligned for every format.
    piece: Vec<u32>,
}

impl Storage {
    pub fn new(precision: Precision) -> Self {
        Storage {
            inventory: Inventory::new(precision),
            matrices: Vec::new(),
            vectors: Vec::new(),
            caches: Vec::new(),
            weight_bytes: 0,
            piece: Vec::new(),
        }
    }

    pub fn add_matrix(
        &mut self,
        context: &Context,
        queue: &mut Queue,
        source: &dyn MatrixSource,
    ) -> Result<MatrixId, ComputeError> {
        let format = Format::of_weights(self.inventory.precision);
        let shape = [source.rows(), source.columns()];
        let mut matrix = Matrix::sharded(shape, format, context.capabilities.buffer_bytes)?;
        let row_bytes = format.bytes(matrix.columns);
        let piece_rows = even_rows(PIECE_NUMBERS, matrix.columns);
        let mut shards = Vec::new();
        for rows in &matrix.shards {
            let weights = context.storage("the weights", rows.len() as u64 * row_bytes)?;
            let mut scales = vec![0.0; rows.len()];
            for (index, scales) in scales.chunks_mut(piece_rows).enumerate() {
                let first = index * piece_rows;
                self.piece.resize(scales.len() * row_bytes as usize / 4, 0);
                let lengths = convert(source, rows.start + first, format, &mut self.piece, scales)?;
                matrix.lengths = matrix.lengths.max(lengths);
                let bytes = bytemuck::cast_slice(&self.piece);
                queue.upload(context, &weights, first as u64 * row_bytes, bytes)?;
            }
            self.weight_bytes += weights.size();
            let scales =
                (format == Format::I8).then(|| self.upload_vector(context, queue, &scales));
            shards.push(Shard { weights, scales: scales.transpose()? });
        }
        self.inventory.matrices.push(matrix);
        self.matrices.push(shards);
        Ok(MatrixId(self.matrices.len() - 1))
    }

    pub fn add_vector(
        &mut self,
        context: &Context,
        queue: &mut Queue,
        values: &[f32],
    ) -> Result<VectorId, ComputeError> {
        let buffer = self.upload_vector(context, queue, values)?;
        self.inventory.vectors.push(Vector { numbers: values.len(), bound: Bound::of(values) });
        self.vectors.push(buffer);
        Ok(VectorId(self.vectors.len() - 1))
    }

    /// The buffer is padded with zeros, as the vocabulary product reads whole blocks.
    fn upload_vector(
        &mut self,
        context: &Context,
        queue: &mut Queue,
        values: &[f32],
    ) -> Result<wgpu::Buffer, ComputeError> {
        let bytes = Format::F32.bytes(values.len().next_multiple_of(BLOCK));
        let buffer = context.storage("the weights", bytes)?;
        write(context, queue, &buffer, values)?;
        self.weight_bytes += bytes;
        Ok(buffer)
    }

    pub fn add_cache(&mut self, context: &Context, cache: Cache) -> Result<CacheId, ComputeError> {
        let slot_bytes = Format::of_operands(self.inventory.precision).bytes(cache.width);
        let subject = format!("a cache of {} tokens", cache.slots);
        self.caches.push(context.storage(&subject, slot_bytes.saturating_mul(cache.slots as u64))?);
        self.inventory.caches.push(cache);
        Ok(CacheId(self.caches.len() - 1))
    }

    pub fn release_caches(&mut self) {
        self.caches.clear();
        self.inventory.caches.clear();
    }

    /// Frees the host memory that loading used.
    pub fn finish_loading(&mut self) {
        self.piece = Vec::new();
    }
}

/// Writes the start of a buffer, a piece at a time.
pub fn write(
    context: &Context,
    queue: &mut Queue,
    buffer: &wgpu::Buffer,
    values: &[f32],
) -> Result<(), ComputeError> {
    let offsets = (0..).step_by(PIECE_NUMBERS * size_of::<f32>());
    let mut pieces = offsets.zip(values.chunks(PIECE_NUMBERS));
    pieces
        .try_for_each(|(at, piece)| queue.upload(context, buffer, at, bytemuck::cast_slice(piece)))
}

/// Rows that hold about `numbers` numbers. An even count keeps a gate's pairs together.
fn even_rows(numbers: usize, columns: usize) -> usize {
    (numbers / columns).max(1).next_multiple_of(2)
}

/// Reads a row for each of `scales`, from `first_row` on, into `words`.
fn convert(
    source: &dyn MatrixSource,
    first_row: usize,
    format: Format,
    words: &mut [u32],
    scales: &mut [f32],
) -> Result<RowLengths, ComputeError> {
    let columns = source.columns();
    let rows = even_rows(TASK_NUMBERS, columns);
    let task_words = rows * format.bytes(columns) as usize / 4;
    let tasks = words.par_chunks_mut(task_words).zip(scales.par_chunks_mut(rows)).enumerate();
    tasks
        .map_init(Vec::new, |values, (task, (words, scales))| {
            values.resize(scales.len() * columns, 0.0);
            source.read(first_row + task * rows, values).map_err(ComputeError::Weights)?;
            let bounds: Vec<_> = values.chunks(columns).map(Bound::of).collect();
            encode(values, &bounds, format, words, scales)?;
            let lengths = bounds.chunks(2).map(|pair| RowLengths {
                longest: pair.iter().map(|row| row.length).fold(0.0, f32::max),
                longest_pair: pair.iter().map(|row| row.length).product(),
            });
            Ok(lengths.fold(RowLengths::default(), RowLengths::max))
        })
        .try_reduce(RowLengths::default, |a, b| Ok(a.max(b)))
}

fn encode(
    values: &[f32],
    rows: &[Bound],
    format: Format,
    words: &mut [u32],
    scales: &mut [f32],
) -> Result<(), ComputeError> {
    match format {
        Format::F32 => words.copy_from_slice(bytemuck::cast_slice(values)),
        Format::F16 => {
            let too_large = |row: &&Bound| row.peak.is_finite() && row.peak > half::f16::MAX.into();
            if let Some(Bound { peak, .. }) = rows.iter().find(too_large) {
                let message = format!("a weight of {peak} does not fit f16; use f32 or int8");
                return Err(ComputeError::Unsupported(message));
            }
            bytemuck::cast_slice_mut::<_, half::f16>(words).convert_from_f32_slice(values);
        }
        Format::I8 => {
            let columns = values.len() / rows.len();
            let integers = bytemuck::cast_slice_mut::<_, i8>(words).chunks_mut(columns);
            let pairs = integers.zip(values.chunks(columns));
            for ((integers, values), (row, scale)) in pairs.zip(rows.iter().zip(scales)) {
                // An integer cannot hold a NaN, so the scale passes it on.
                *scale = if row.length.is_nan() { f32::NAN } else { row.peak / 127.0 };
                let inverse = 127.0 / row.peak.max(f32::MIN_POSITIVE * 127.0);
                for (integer, value) in integers.iter_mut().zip(values) {
                    // Adding 1.5 · 2²³ leaves the nearest integer in the low bits.
                    *integer = (value * inverse + 12_582_912.0).to_bits() as i8;
                }
            }
        }
    }
    Ok(())
}
