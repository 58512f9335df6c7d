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

/// What an activation's byte holds for zero.
pub const ZERO_POINT: u8 = 128;

/// Which side of the product a row is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// Unsigned bytes around [`ZERO_POINT`].
    Activations,
    /// Signed bytes.
    Weights,
    /// Signed bytes of which each pair also has a small sum. Without VNNI, x86 adds the products
    /// of a pair in 16 bits, and this costs less accuracy than giving up a bit would.
    PairedWeights,
}

/// Rotates `row` in place and writes it to `bytes`, 127 steps either side of zero. Returns the
/// value of one step, which is NaN if the row was not finite.
pub fn quantize(row: &mut [f32], operand: Operand, bytes: &mut [u8]) -> f32 {
    vectorized(
        #[inline(always)]
        || {
            let growth = rotate(row);
            // As integers, NaN and infinity rank above every finite magnitude.
            let mut peak = row.iter().map(|value| value.abs().to_bits()).fold(0, u32::max);
            if operand == Operand::PairedWeights {
                let sums = row.as_chunks().0.iter().map(|[a, b]| (a + b).abs().to_bits());
                peak = sums.fold(peak, u32::max);
            }
            let peak = f32::from_bits(peak).clamp(1e-30, f32::INFINITY);
            let steps = 127.0 / peak;
            let offset = if operand == Operand::Activations { ZERO_POINT } else { 0 };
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
