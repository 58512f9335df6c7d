//! The shapes and sizes of what a device holds, without the buffers.

use std::ops::Range;

use super::kernel::{BLOCK, Format};
use crate::compute::{ComputeError, Precision};

/// Keeps the workgroups across a shard within one axis of a dispatch, even at four columns each.
const MAX_SHARD_ROWS: u64 = 4 * 65_535;

/// Upper limits on the rows of a value, or on a vector.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bound {
    /// On any number's magnitude.
    pub peak: f32,
    /// On the Euclidean length.
    pub length: f32,
}

impl Bound {
    /// For numbers that may have any size.
    pub const UNKNOWN: Bound = Bound { peak: f32::INFINITY, length: f32::INFINITY };

    pub fn of(numbers: &[f32]) -> Self {
        // Separate lanes let the compiler vectorise.
        let (mut peaks, mut squares) = ([0f32; 8], [0f32; 8]);
        let mut add = |chunk: &[f32]| {
            for ((peak, square), number) in peaks.iter_mut().zip(&mut squares).zip(chunk) {
                *peak = if number.abs() > *peak { number.abs() } else { *peak };
                *square += number * number;
            }
        };
        let (chunks, rest) = numbers.as_chunks::<8>();
        chunks.iter().for_each(|chunk| add(chunk));
        add(rest);
        let length = squares.iter().sum::<f32>().sqrt();
        Bound { peak: peaks.into_iter().fold(0.0, f32::max), length }
    }

    /// The bound of `width` numbers of at most `peak`.
    pub fn from_peak(peak: f32, width: usize) -> Self {
        Bound { peak, length: peak * (width as f32).sqrt() }
    }

    pub fn plus(self, other: Bound) -> Self {
        Bound { peak: self.peak + other.peak, length: self.length + other.length }
    }
}

/// What limits the products of a matrix.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowLengths {
    pub longest: f32,
    /// The largest product of the lengths of rows `2j` and `2j + 1`, which a gate multiplies.
    pub longest_pair: f32,
}

impl RowLengths {
    pub fn max(self, other: Self) -> Self {
        RowLengths {
            longest: self.longest.max(other.longest),
            longest_pair: self.longest_pair.max(other.longest_pair),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// The rows that each buffer holds. Every shard starts on a block of logits.
    pub shards: Vec<Range<usize>>,
    pub lengths: RowLengths,
}

impl Matrix {
    pub fn sharded(
        [rows, columns]: [usize; 2],
        format: Format,
        buffer_bytes: u64,
    ) -> Result<Self, ComputeError> {
        let fitting = buffer_bytes / format.bytes(columns).max(1);
        let step = fitting.min(MAX_SHARD_ROWS) as usize / BLOCK * BLOCK;
        if step == 0 || rows == 0 || columns == 0 || !columns.is_multiple_of(4) {
            return Err(ComputeError::Unsupported(format!("a {rows} by {columns} matrix")));
        }
        let shards = (0..rows).step_by(step).map(|first| first..rows.min(first + step)).collect();
        Ok(Matrix { rows, columns, shards, lengths: RowLengths::default() })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub numbers: usize,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug)]
pub struct Cache {
    pub slots: usize,
    pub width: usize,
}

/// Indexed by the plan's ids.
#[derive(Clone, Debug)]
pub struct Inventory {
    pub precision: Precision,
    pub matrices: Vec<Matrix>,
    pub vectors: Vec<Vector>,
    pub caches: Vec<Cache>,
}

impl Inventory {
    pub fn new(precision: Precision) -> Self {
        Inventory { precision, matrices: Vec::new(), vectors: Vec::new(), caches: Vec::new() }
    }
}
