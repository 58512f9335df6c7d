//! The vocabulary product, log-softmax and top-k.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, MaskOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::matmul::{Epilogue, ProductMatrix};
use super::rows::exp_below_peak;
use crate::compute::{Candidate, ComputeError, Readback};

/// Rows whose logits exist at once.
const ROWS_PER_PASS: usize = 96;

/// What is wanted of each row.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub top_k: usize,
    /// Row and token, sorted by row.
    pub named: &'a [[u32; 2]],
}

pub fn predict(
    input: &[f32],
    matrix: &ProductMatrix,
    bias: Option<&[f32]>,
    Wanted { top_k, mut named }: Wanted,
    logits: &mut Vec<f32>,
    readback: &mut Readback,
) -> Result<(), ComputeError> {
    let vocabulary = matrix.outputs;
    for (pass, input) in input.chunks(ROWS_PER_PASS * matrix.inputs).enumerate() {
        let (first_row, rows) = (pass * ROWS_PER_PASS, input.len() / matrix.inputs);
        logits.resize(logits.len().max(rows * vocabulary), 0.0);
        let logits = &mut logits[..rows * vocabulary];
        matrix.multiply(input, Epilogue { bias, ..Epilogue::default() }, logits)?;
        let summaries: Vec<_> = logits
            .par_chunks_exact(vocabulary)
            .map(|logits| Summarize { logits, count: top_k.max(1) }.dispatch())
            .collect();
        for (best, normalizer) in &summaries {
            let best = best.iter().take(top_k);
            readback.candidates.extend(
                best.map(|&(token, logit)| Candidate { token, log_prob: logit - normalizer }),
            );
        }
        let here;
        (here, named) =
            named.split_at(named.partition_point(|&[row, _]| (row as usize) < first_row + rows));
        readback.named.extend(here.iter().map(|&[row, token]| {
            let row = row as usize - first_row;
            logits[row * vocabulary + token as usize] - summaries[row].1
        }));
    }
    Ok(())
}

/// Finds a row's best tokens with their logits, and the logarithm of its softmax's denominator.
struct Summarize<'a> {
    logits: &'a [f32],
    count: usize,
}

impl SimdOp for Summarize<'_> {
    type Output = (Vec<(u32, f32)>, f32);

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Self::Output {
        let (ops, Summarize { logits, count }) = (isa.f32(), self);
        let (vectors, rest) = logits.split_at(logits.len() / ops.len() * ops.len());
        let mut best = vec![(0, f32::NEG_INFINITY); count];
        let mut floor = ops.splat(f32::NEG_INFINITY);
        for (index, chunk) in vectors.chunks_exact(ops.len()).enumerate() {
            if isa.m32().any(ops.gt(ops.load(chunk), floor)) {
                floor = ops.splat(admit(&mut best, index * ops.len(), chunk));
            }
        }
        admit(&mut best, vectors.len(), rest);

        let peak = best[0].1;
        // Zero times a logit is NaN unless the logit is finite.
        let (mut sums, mut checks) = (ops.zero(), ops.zero());
        for chunk in vectors.chunks_exact(ops.len()) {
            let below_peak = ops.sub(ops.load(chunk), ops.splat(peak));
            checks = ops.mul_add(below_peak, ops.zero(), checks);
            sums = ops.add(sums, exp_below_peak(isa, below_peak));
        }
        let rest: f32 = rest.iter().map(|logit| (logit - peak).exp() + 0.0 * logit).sum();
        (best, peak + (ops.sum(ops.add(sums, checks)) + rest).ln())
    }
}

/// Sorts the logits that are good enough into `best`, and returns the worst that it then holds.
fn admit(best: &mut [(u32, f32)], first_token: usize, logits: &[f32]) -> f32 {
    for (token, &logit) in (first_token as u32..).zip(logits) {
        if logit > best[best.len() - 1].1 {
            let place = best.partition_point(|&(_, other)| other >= logit);
            best[place..].rotate_right(1);
            best[place] = (token, logit);
        }
    }
    best[best.len() - 1].1
}
