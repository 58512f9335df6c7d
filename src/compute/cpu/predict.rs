//! The vocabulary product, log-softmax and top-k.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, MaskOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::lookup::LookupTable;
use super::matmul::{Epilogue, ProductMatrix};
use super::rows::{exp_below_peak, sum_pairs};
use crate::compute::{Candidate, ComputeError, Readback};

/// Rows whose logits exist at once.
const ROWS_PER_PASS: usize = 96;

/// The best logits that are computed again. Fixed, so that a row does not depend on its batch.
const RECOMPUTED: usize = 10;

/// What is wanted of each row.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub top_k: usize,
    /// Row and token, sorted by row.
    pub named: &'a [[u32; 2]],
}

/// The layer that gives logits.
#[derive(Clone, Copy)]
pub struct OutputLayer<'a> {
    pub matrix: &'a ProductMatrix,
    pub bias: Option<&'a [f32]>,
    /// The weights of a quantised `matrix` with more bits.
    ///
    /// Rounding shifts T5's logits by a tenth of a nat or two, far more than it costs any other
    /// layer. So the few logits that matter are computed again from these.
    pub precise: Option<&'a LookupTable>,
}

impl OutputLayer<'_> {
    pub fn predict(
        self,
        input: &[f32],
        Wanted { top_k, named }: Wanted,
        logits: &mut Vec<f32>,
        readback: &mut Readback,
    ) -> Result<(), ComputeError> {
        let OutputLayer { matrix, bias, .. } = self;
        for (pass, input) in input.chunks(ROWS_PER_PASS * matrix.inputs).enumerate() {
            let len = input.len() / matrix.inputs * matrix.outputs;
            logits.resize(logits.len().max(len), 0.0);
            matrix.multiply(input, Epilogue { bias, ..Epilogue::default() }, &mut logits[..len])?;
            let rows = logits.par_chunks_exact(matrix.outputs).zip(input.par_chunks(matrix.inputs));
            let answers = rows.enumerate().map(|(row, (logits, input))| {
                let row = (pass * ROWS_PER_PASS + row) as u32;
                let own = named.partition_point(|name| name[0] < row)
                    ..named.partition_point(|name| name[0] <= row);
                self.answer(input, logits, Wanted { top_k, named: &named[own] })
            });
            for (candidates, named) in answers.collect::<Vec<_>>() {
                readback.candidates.extend(candidates);
                readback.named.extend(named);
            }
        }
        Ok(())
    }

    /// One row's candidates and named log-probabilities.
    fn answer(self, input: &[f32], logits: &[f32], wanted: Wanted) -> (Vec<Candidate>, Vec<f32>) {
        let mut weights = vec![0.0; input.len()];
        let mut logit = |token: u32| match self.precise {
            Some(table) => {
                table.read(token, &mut weights);
                sum_pairs(input, &weights, |a, b| a * b)
                    + self.bias.map_or(0.0, |bias| bias[token as usize])
            }
            None => logits[token as usize],
        };
        let count = wanted.top_k.max(RECOMPUTED).min(logits.len());
        let (mut best, mut sum) = Summarize { logits, count }.dispatch();
        let peak = best[0].1;
        for (token, rough) in best.iter_mut().take(RECOMPUTED) {
            let precise = logit(*token);
            sum += (precise - peak).exp() - (*rough - peak).exp();
            *rough = precise;
        }
        best.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let normalizer = peak + sum.ln();
        let best = best.into_iter().take(wanted.top_k);
        let candidates =
            best.map(|(token, logit)| Candidate { token, log_prob: logit - normalizer });
        (
            candidates.collect(),
            wanted.named.iter().map(|name| logit(name[1]) - normalizer).collect(),
        )
    }
}

/// Finds a row's best tokens with their logits, and the softmax's denominator with the best as 1.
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
        (best, ops.sum(ops.add(sums, checks)) + rest)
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
