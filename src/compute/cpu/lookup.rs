//! Embedding tables.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use crate::compute::{ComputeError, MatrixSource, Precision};

/// Rows converted at a time, so that they stay in the processor's cache.
const LOAD_ROWS: usize = 64;

/// A lookup costs almost nothing, so a quantised model keeps 16 bits here.
pub enum LookupTable {
    F32(Vec<f32>),
    F16(Vec<f16>),
}

impl LookupTable {
    pub fn load(source: &dyn MatrixSource, precision: Precision) -> Result<Self, ComputeError> {
        let (len, chunk) = (source.rows() * source.columns(), LOAD_ROWS * source.columns());
        let read = |index: usize, values: &mut [f32]| {
            source.read(index * LOAD_ROWS, values).map_err(ComputeError::Weights)
        };
        if precision == Precision::F32 {
            let mut table = vec![0.0; len];
            table.par_chunks_mut(chunk).enumerate().try_for_each(|(at, rows)| read(at, rows))?;
            return Ok(LookupTable::F32(table));
        }
        let mut table: Vec<f16> = bytemuck::zeroed_vec(len);
        table.par_chunks_mut(chunk).enumerate().try_for_each_init(
            || vec![0.0; chunk],
            |wide, (at, rows)| {
                let wide = &mut wide[..rows.len()];
                read(at, wide).map(|()| rows.convert_from_f32_slice(wide))
            },
        )?;
        Ok(LookupTable::F16(table))
    }

    pub fn bytes(&self) -> usize {
        match self {
            LookupTable::F32(table) => size_of_val(table.as_slice()),
            LookupTable::F16(table) => size_of_val(table.as_slice()),
        }
    }

    pub fn read(&self, row: u32, values: &mut [f32]) {
        let place = row as usize * values.len()..(row as usize + 1) * values.len();
        match self {
            LookupTable::F32(table) => values.copy_from_slice(&table[place]),
            LookupTable::F16(table) => table[place].convert_to_f32_slice(values),
        }
    }

    /// Writes `scale` times each of `rows` to `output`, or adds it when `accumulate` is set.
    pub fn embed(&self, rows: &[u32], scale: f32, accumulate: bool, output: &mut [f32]) {
        let width = output.len() / rows.len();
        let mut found = vec![0.0; width];
        for (&row, output) in rows.iter().zip(output.chunks_exact_mut(width)) {
            self.read(row, &mut found);
            for (output, value) in output.iter_mut().zip(&found) {
                *output = scale * value + if accumulate { *output } else { 0.0 };
            }
        }
    }
}
