//! Carries the gradient of logits back through the vocabulary, reading few of its rows.
//!
//! Rounding that gradient to bytes would lose its long tail, which biases training. Instead the
//! large numbers are used as they are, and the tail is sampled in proportion to its size.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::rows::{sum_pairs, vectorized};
use crate::compute::{ComputeError, MatrixSource};

/// About how many rows of the vocabulary one gradient reads.
const SAMPLES: f32 = 192.0;
/// Numbers that are passed over together when none of them is drawn.
const STRETCH: usize = 64;

pub struct SparseProduct {
    /// The transpose of the matrix: a row for each input.
    rows: Vec<f16>,
    outputs: usize,
}

impl SparseProduct {
    pub fn load(source: &dyn MatrixSource) -> Result<Self, ComputeError> {
        const BAND: usize = 32;
        let (outputs, inputs) = (source.rows(), source.columns());
        let (mut rows, mut band) = (vec![f16::ZERO; outputs * inputs], Vec::new());
        for first in (0..outputs).step_by(BAND) {
            band.resize(BAND.min(outputs - first) * inputs, 0.0);
            source.read(first, &mut band).map_err(ComputeError::Weights)?;
            rows.par_chunks_mut(outputs).enumerate().for_each(|(input, row)| {
                for (place, line) in row[first..].iter_mut().zip(band.chunks(inputs)) {
                    *place = f16::from_f32(line[input]);
                }
            });
        }
        Ok(SparseProduct { rows, outputs })
    }

    pub fn multiply(&self, input: &[f32], accumulate: bool, output: &mut [f32]) {
        let inputs = input.par_chunks_exact(self.rows.len() / self.outputs);
        output.par_chunks_exact_mut(self.outputs).zip(inputs).for_each(|(sum, weights)| {
            if !accumulate {
                sum.fill(0.0);
            }
            let mut row = vec![0.0; self.outputs];
            vectorized(
                #[inline(always)]
                || {
                    for (index, weight) in draw(weights) {
                        self.rows[index * row.len()..][..row.len()].convert_to_f32_slice(&mut row);
                        sum.iter_mut().zip(&row).for_each(|(sum, value)| *sum += weight * value);
                    }
                },
            );
        });
    }
}

/// Places and weights whose weighted sum of any rows is, on average, that by `weights`.
#[inline(always)]
fn draw(weights: &[f32]) -> Vec<(usize, f32)> {
    let size = |numbers: &[f32]| sum_pairs(numbers, numbers, |number, _| number.abs());
    let unit = size(weights) / SAMPLES;
    if !unit.is_normal() {
        // A NaN has to show, and anything smaller is nothing.
        return vec![(0, unit)];
    }
    // The low bits of a sum are as good as random, and repeat from run to run.
    let mut until_draw = unit * (f32::from(unit.to_bits() as u8) + 0.5) / 256.0;
    let mut drawn = Vec::with_capacity(SAMPLES as usize + 1);
    for (first, stretch) in (0..).step_by(STRETCH).zip(weights.chunks(STRETCH)) {
        let total = size(stretch);
        if total < until_draw {
            until_draw -= total;
            continue;
        }
        for (index, &weight) in (first..).zip(stretch) {
            if weight.abs() >= unit {
                drawn.push((index, weight));
                continue;
            }
            until_draw -= weight.abs();
            if until_draw <= 0.0 {
                until_draw += unit;
                drawn.push((index, unit.copysign(weight)));
            }
        }
    }
    drawn
}

#[cfg(test)]
mod tests {
    use super::draw;

    #[test]
    fn large_numbers_are_exact_and_the_tail_keeps_its_mass() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut weights: Vec<f32> = (0..30_000).map(|_| random.f32() * 4e-5).collect();
        (weights[7], weights[20_001]) = (-0.9, 0.3);
        let drawn = draw(&weights);
        assert!(drawn.len() < 200 && drawn.contains(&(7, -0.9)) && drawn.contains(&(20_001, 0.3)));
        for part in [8..10_000, 10_000..20_000] {
            let inside = drawn.iter().filter(|(index, _)| part.contains(index));
            let found: f32 = inside.map(|(_, weight)| weight).sum();
            assert!((found - weights[part].iter().sum::<f32>()).abs() < 0.01, "{found}");
        }
    }
}
