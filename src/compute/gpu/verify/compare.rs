//! The CPU executor's answer to a case, and how far another answer is from it.

use super::cases::Case;
use crate::compute::cpu::CpuExecutor;
use crate::compute::plan::MAX_TOP_K;
use crate::compute::{Candidate, ComputeError, Executor, Precision, Readback};

/// The largest error that rounding explains, as a share of the largest number.
pub fn tolerance(precision: Precision) -> f32 {
    if precision == Precision::F32 { 1e-4 } else { 1e-2 }
}

pub struct Expected {
    readback: Readback,
    /// The candidates that the case asks for, and the number in `readback`, which has more
    /// because rounding may swap tokens that nearly tie.
    top_k: [usize; 2],
}

impl Expected {
    pub fn of(case: &Case) -> Result<Self, ComputeError> {
        let mut cpu = CpuExecutor::new(Precision::F32);
        let mut trial = case.build(&mut cpu)?;
        let asked = trial.feed.top_k;
        if let Case::Predict { shape, .. } = case {
            trial.feed.top_k = (asked + 8).min(MAX_TOP_K).min(shape[1]);
        }
        let program = cpu.compile(&trial.plan)?;
        cpu.submit(program, &trial.feed)?;
        let mut readback = Readback::default();
        cpu.receive(&mut readback)?;
        Ok(Expected { readback, top_k: [asked, trial.feed.top_k] })
    }

    /// The largest error as a share of the largest number. Anything but a near miss is infinite.
    pub fn error(&self, found: &Readback) -> f32 {
        let [asked, held] = self.top_k;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        let rows = self.readback.candidates.chunks(held.max(1));
        if found.candidates.len() != rows.len() * asked {
            return f32::INFINITY;
        }
        for (expected, found) in rows.zip(found.candidates.chunks(asked.max(1))) {
            for (rank, candidate) in found.iter().enumerate() {
                let same = |other: &&Candidate| other.token == candidate.token;
                let repeated = found[..rank].iter().any(|other| same(&other));
                let own = expected.iter().find(same).filter(|_| !repeated);
                ours.extend([expected[rank].log_prob, own.map_or(f32::NAN, |own| own.log_prob)]);
                theirs.extend([candidate.log_prob; 2]);
            }
        }
        relative_error(&ours, &theirs)
            .max(relative_error(&self.readback.named, &found.named))
            .max(relative_error(&self.readback.rows, &found.rows))
    }
}

fn relative_error(expected: &[f32], found: &[f32]) -> f32 {
    let errors = expected.iter().zip(found).map(|(expected, found)| (expected - found).abs());
    if expected.len() != found.len() || errors.clone().any(f32::is_nan) {
        return f32::INFINITY;
    }
    let peak = expected.iter().fold(f32::MIN_POSITIVE, |peak, number| peak.max(number.abs()));
    errors.fold(0.0, f32::max) / peak
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_missing_and_repeated_answers_are_caught() {
        let expected = Expected::of(&Case::Predict { shape: [1, 100, 8], top_k: 3 }).unwrap();
        let mut right = expected.readback.clone();
        right.candidates.truncate(3);
        assert_eq!(expected.error(&right), 0.0);
        let spoilers: [fn(&mut Readback); 5] = [
            |found| found.candidates[2].token += 100,
            |found| found.candidates[1] = found.candidates[0],
            |found| found.candidates.swap(0, 2),
            |found| found.named[0] = f32::NAN,
            |found| found.named.clear(),
        ];
        for spoil in spoilers {
            let mut found = right.clone();
            spoil(&mut found);
            assert!(expected.error(&found) > tolerance(Precision::F16));
        }
    }
}
