//! AdamW, and the length of a gradient.

use rayon::prelude::*;

use super::rows::{sum_pairs, vectorized};
use crate::compute::Feed;
use crate::compute::plan::{AdamStep, MEASURE_PARTS, Measure, Update};

const NUMBERS_PER_TASK: usize = 1 << 15;

pub fn measure(op: &Measure, vector: &[f32], sums: &mut [f32]) {
    let parts = &mut sums[op.slot * MEASURE_PARTS..][..MEASURE_PARTS];
    parts.fill(0.0);
    let pieces = vector.par_chunks(vector.len().div_ceil(MEASURE_PARTS).max(NUMBERS_PER_TASK));
    pieces.zip(parts).for_each(|(piece, part)| *part = sum_pairs(piece, piece, |a, b| a * b));
}

pub fn update(op: &Update, feed: &Feed, vectors: &mut [Vec<f32>; 4]) {
    let AdamStep { rate, clip, betas, corrections, epsilon, decay } =
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&feed[op.step]));
    let kept = if op.decays { 1.0 - rate * decay } else { 1.0 };
    let (stride, spread) = (rate / corrections[0], corrections[1].sqrt().recip());
    let [weights, gradient, mean, square] =
        vectors.each_mut().map(|all| all.par_chunks_mut(NUMBERS_PER_TASK));
    (weights, gradient, mean, square).into_par_iter().for_each(
        |(weights, gradient, mean, square)| {
            vectorized(
                #[inline(always)]
                || {
                    let moments = mean.iter_mut().zip(square);
                    for ((weight, gradient), (mean, square)) in
                        weights.iter_mut().zip(gradient).zip(moments)
                    {
                        let slope = clip * std::mem::take(gradient);
                        *mean = betas[0] * *mean + (1.0 - betas[0]) * slope;
                        *square = betas[1] * *square + (1.0 - betas[1]) * slope * slope;
                        *weight =
                            kept * *weight - stride * *mean / (spread * square.sqrt() + epsilon);
                    }
                },
            );
        },
    );
}
