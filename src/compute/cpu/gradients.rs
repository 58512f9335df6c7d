//! Losses, and the gradients of norms and biases.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::MaxNum;

use super::rows::{ROWS_PER_TASK, add, exp_below_peak, moments, sum_pairs, vectorized};
use super::small::View;
use crate::compute::Feed;
use crate::compute::plan::{Criterion, Loss, NormGradient, NormKind};

pub fn sum_rows(input: View, sum: &mut [f32]) {
    vectorized(
        #[inline(always)]
        || input.lines().for_each(|line| add(sum, line)),
    );
}

pub fn norm(op: &NormGradient, input: &[f32], gradient: &[f32], gain: &[f32], output: &mut [f32]) {
    let width = gain.len();
    let rows = output.par_chunks_exact_mut(width).enumerate().with_min_len(ROWS_PER_TASK);
    rows.for_each_init(
        || vec![0.0; width],
        |gained, (row, output)| {
            let [input, gradient] = [input, gradient].map(|all| &all[row * width..][..width]);
            let (mean, scale) = moments(input, &op.norm);
            vectorized(
                #[inline(always)]
                || {
                    for ((gained, gradient), gain) in gained.iter_mut().zip(gradient).zip(gain) {
                        *gained = gradient * gain;
                    }
                    let along = sum_pairs(gained, input, |gained, value| gained * (value - mean));
                    let along = along * scale * scale / width as f32;
                    let shift = match op.norm.kind {
                        NormKind::Rms => 0.0,
                        NormKind::Layer => {
                            sum_pairs(gained, input, |gained, _| gained) / width as f32
                        }
                    };
                    if op.residual.is_none() {
                        output.fill(0.0);
                    }
                    for ((output, gained), value) in output.iter_mut().zip(&*gained).zip(input) {
                        *output += scale * (gained - shift - (value - mean) * along);
                    }
                },
            );
        },
    );
}

pub fn loss(op: &Loss, feed: &Feed, width: usize, rows: &mut [f32], losses: &mut [f32]) {
    let labels = feed[op.targets].par_iter().zip(&feed[op.weights]);
    let rows = rows.par_chunks_exact_mut(width).zip(losses).zip(labels);
    rows.for_each(|((row, loss), (&target, &weight))| {
        let weight = f32::from_bits(weight);
        *loss += weight
            * match op.criterion {
                Criterion::CrossEntropy { classes, smoothing } => {
                    let (logits, padding) = row.split_at_mut(classes);
                    padding.fill(0.0);
                    CrossEntropy { logits, target: target as usize, smoothing, weight }.dispatch()
                }
                Criterion::Logistic { column } => {
                    let (odds, target) = (row[column], target as f32);
                    row.fill(0.0);
                    row[column] = weight * ((1.0 + (-odds).exp()).recip() - target);
                    odds.max(0.0) + (-odds.abs()).exp().ln_1p() - odds * target
                }
                Criterion::Linear => {
                    let (output, slope) = (row[0], f32::from_bits(target));
                    row.fill(0.0);
                    row[0] = weight * slope;
                    output * slope
                }
                Criterion::Squared => {
                    let error = row[0] - f32::from_bits(target);
                    row.fill(0.0);
                    row[0] = 2.0 * weight * error;
                    error * error
                }
            };
    });
}

/// Returns a row's loss, and leaves its weighted gradient in place of the logits.
struct CrossEntropy<'a> {
    logits: &'a mut [f32],
    target: usize,
    smoothing: f32,
    weight: f32,
}

impl SimdOp for CrossEntropy<'_> {
    type Output = f32;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> f32 {
        let (ops, CrossEntropy { logits, target, smoothing, weight }) = (isa.f32(), self);
        let (peak, even) = (MaxNum::new(&*logits).eval(isa), smoothing / logits.len() as f32);
        let expected =
            (1.0 - smoothing) * logits[target] + even * sum_pairs(logits, logits, |logit, _| logit);
        let mut vectors = logits.chunks_exact_mut(ops.len());
        for vector in &mut vectors {
            ops.store(exp_below_peak(isa, ops.sub(ops.load(vector), ops.splat(peak))), vector);
        }
        vectors.into_remainder().iter_mut().for_each(|logit| *logit = (*logit - peak).exp());
        let total = sum_pairs(logits, logits, |share, _| share);
        let (scale, shift) = (weight / total, weight * even);
        logits.iter_mut().for_each(|share| *share = *share * scale - shift);
        logits[target] -= weight * (1.0 - smoothing);
        peak + total.ln() - expected
    }
}
