//! Answers a step on the host from whole rows of logits, for ensembles and wide sampling.

use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, Ln, LogSoftmax};

use super::decoder::{Answers, Step};
use crate::compute::Candidate;

/// Turns logits into log-probabilities and returns what was subtracted from each row.
pub fn normalize(rows: &mut [f32], vocabulary: usize) -> Vec<f32> {
    let normalize_row = |row: &mut [f32]| {
        let finite = row.iter().fold(true, |all, logit| all & logit.is_finite());
        let first = row[0];
        LogSoftmax::new_mut(row).dispatch();
        if !finite {
            row.fill(f32::NAN);
        }
        first - row[0]
    };
    rows.par_chunks_exact_mut(vocabulary).map(normalize_row).collect()
}

/// Makes `mean`, the log of the mean probability over `count` members, take in one more.
pub fn average_in(mean: &mut [f32], count: usize, member: &mut [f32]) {
    let share = 1.0 / (count + 1) as f32;
    mean.par_chunks_mut(1 << 14).zip(member.par_chunks_mut(1 << 14)).for_each(|(mean, member)| {
        Exp {}.map_mut(mean);
        Exp {}.map_mut(member);
        for (mean, member) in mean.iter_mut().zip(member) {
            // The addend keeps an underflow from reading as a non-finite logit.
            *mean += share * (*member - *mean) + f32::MIN_POSITIVE;
        }
        Ln {}.map_mut(mean);
    });
}

/// Fills the candidates and named tokens from `answers.rows`.
pub fn select(step: &Step, vocabulary: usize, answers: &mut Answers) {
    let best = |row: &[f32]| {
        let mut best: Vec<Candidate> = Vec::with_capacity(step.top_k + 1);
        for (token, &log_prob) in (0..).zip(row) {
            if best.len() < step.top_k || best.last().is_some_and(|last| log_prob > last.log_prob) {
                let place = best.partition_point(|other| other.log_prob >= log_prob);
                best.insert(place, Candidate { token, log_prob });
                best.truncate(step.top_k);
            }
        }
        best
    };
    answers.candidates = answers.rows.par_chunks_exact(vocabulary).flat_map_iter(best).collect();
    let named = |&[row, token]: &[u32; 2]| answers.rows[row as usize * vocabulary + token as usize];
    answers.named = step.named.iter().map(named).collect();
}
