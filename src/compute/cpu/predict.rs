//! The vocabulary product, log-softmax and top-k.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::SumExpSub;

use super::matmul::{Epilogue, ProductMatrix};
use super::rows::vectorized;
use crate::compute::{Candidate, ComputeError, Readback};

/// Rows whose logits exist at once.
const ROWS_PER_PASS: usize = 96;

/// Logits that are passed over together when none of them can enter the top k.
const SKIP: usize = 32;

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
        let summaries: Vec<_> =
            logits.par_chunks_exact(vocabulary).map(|row| summarize(row, top_k.max(1))).collect();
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

/// The `count` best tokens with their logits, and the logarithm of the softmax's denominator.
fn summarize(logits: &[f32], count: usize) -> (Vec<(u32, f32)>, f32) {
    let mut best = vec![(0, f32::NEG_INFINITY); count];
    let mut finite = true;
    vectorized(
        #[inline(always)]
        || {
            for (index, chunk) in logits.chunks(SKIP).enumerate() {
                let floor = best[count - 1].1;
                let dull = |logit: &f32| (*logit <= floor) & (*logit >= f32::MIN);
                if chunk.iter().fold(true, |all, logit| all & dull(logit)) {
                    continue;
                }
                for (token, &logit) in (index * SKIP..).zip(chunk) {
                    finite &= logit.is_finite();
                    if logit > best[count - 1].1 {
                        best.pop();
                        let place = best.partition_point(|&(_, other)| other >= logit);
                        best.insert(place, (token as u32, logit));
                    }
                }
            }
        },
    );
    let peak = best[0].1;
    (best, if finite { peak + SumExpSub::new(logits, peak).dispatch().ln() } else { f32::NAN })
}
