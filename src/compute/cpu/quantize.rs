//! Rounds rows of weights and activations to bytes.
//!
//! A few huge channels, which T5 is known for, would leave the others only a step or two of the
//! range. So both operands first pass through the same Hadamard rotation, which spreads each
//! channel over many and leaves their dot product as it was.

use super::rows::vectorized;

/// The rotation mixes channels that lie whole vectors apart, so it needs no shuffles.
const LANES: usize = 8;
const MAX_BLOCK: usize = 512;

/// Adding this to a small float leaves its nearest integer in the low bits.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// Rotates `row` in place and writes it to `bytes` as integers from `-limit` to `limit`, plus
/// `offset`. Returns the value of one step, which is NaN if the row was not finite.
pub fn quantize(row: &mut [f32], limit: u8, offset: u8, bytes: &mut [u8]) -> f32 {
    vectorized(
        #[inline(always)]
        || {
            let growth = rotate(row);
            // As integers, NaN and infinity rank above every finite magnitude.
            let peak = row.iter().map(|value| value.abs().to_bits()).fold(0, u32::max);
            let peak = f32::from_bits(peak).clamp(1e-30, f32::INFINITY);
            let steps = f32::from(limit) / peak;
            for (byte, value) in bytes.iter_mut().zip(row) {
                *byte = ((*value * steps + ROUNDER).to_bits() as u8).wrapping_add(offset);
            }
            if peak.is_finite() { 1.0 / (steps * growth) } else { f32::NAN }
        },
    )
}

/// Returns the factor by which the row's length grew.
#[inline(always)]
fn rotate(row: &mut [f32]) -> f32 {
    let block = (1 << row.len().trailing_zeros()).clamp(LANES, MAX_BLOCK) / LANES;
    let (vectors, _) = row.as_chunks_mut::<LANES>();
    for stride in (0..block.ilog2()).map(|stage| 1 << stage) {
        for pair in vectors.chunks_exact_mut(2 * stride) {
            let (low, high) = pair.split_at_mut(stride);
            for (low, high) in low.iter_mut().zip(high) {
                let (a, b) = (*low, *high);
                *low = std::array::from_fn(|lane| a[lane] + b[lane]);
                *high = std::array::from_fn(|lane| a[lane] - b[lane]);
            }
        }
    }
    (block as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::quantize;

    fn dot(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    fn quantized_dot(a: &[f32], b: &[f32]) -> f32 {
        let [(a, a_step), (b, b_step)] = [a, b].map(|row| {
            let mut bytes = vec![0; row.len()];
            let step = quantize(&mut row.to_vec(), 127, 0, &mut bytes);
            (bytes.iter().map(|&byte| f32::from(byte as i8)).collect::<Vec<_>>(), step)
        });
        dot(&a, &b) * a_step * b_step
    }

    #[test]
    fn dot_products_survive_at_any_width_and_with_an_outlier() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in [4, 12, 24, 64, 768, 2048] {
            let mut row = || (0..width).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (mut a, b) = (row(), row());
            a[1] = 300.0;
            let usual_size = (dot(&a, &a) * dot(&b, &b) / width as f32).sqrt();
            assert!((quantized_dot(&a, &b) - dot(&a, &b)).abs() < 0.05 * usual_size, "{width}");
        }
    }

    #[test]
    fn zeros_stay_zero_and_non_finite_rows_show() {
        assert_eq!(quantized_dot(&[0.0; 16], &[1.0; 16]), 0.0);
        assert!(quantized_dot(&[f32::INFINITY; 16], &[1.0; 16]).is_nan());
        assert!(quantized_dot(&[1.0, f32::NAN, 1.0, 1.0], &[1.0; 4]).is_nan());
    }
}
