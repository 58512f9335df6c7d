//! The losses of the two players.

use serde::Serialize;

use crate::compute::plan::Criterion;

/// In standard deviations.
const LARGEST_ADVANTAGE: f32 = 2.0;

/// What the two players minimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The logistic loss.
    Gan,
    /// The squared distance from 1 for a reference, and from 0 for an output.
    Lsgan,
    /// The difference of the two scores, with bounded weights.
    Wgan,
}

impl Objective {
    pub(super) fn criterion(self) -> Criterion {
        match self {
            Objective::Gan => Criterion::Logistic { column: 0 },
            Objective::Lsgan => Criterion::Squared,
            Objective::Wgan => Criterion::Linear,
        }
    }

    pub(super) fn target(self, is_reference: bool) -> u32 {
        match self {
            Objective::Gan => is_reference.into(),
            Objective::Lsgan => f32::from(is_reference).to_bits(),
            Objective::Wgan => (1.0 - 2.0 * f32::from(is_reference)).to_bits(),
        }
    }

    /// The translator's adversarial loss for an output with this score.
    fn cost(self, score: f32) -> f32 {
        match self {
            Objective::Gan => (-score).max(0.0) + (-score.abs()).exp().ln_1p(),
            Objective::Lsgan => (score - 1.0).powi(2),
            Objective::Wgan => -score,
        }
    }
}

/// How much less the first of each two samples costs than the second, in standard deviations.
pub(super) fn advantages(scores: &[f32], objective: Objective) -> Vec<f32> {
    let difference = |scores: &[f32]| objective.cost(scores[1]) - objective.cost(scores[0]);
    let differences: Vec<_> = scores
        .chunks_exact(2)
        .map(difference)
        .map(|one| if one.is_finite() { one } else { 0.0 })
        .collect();
    let spread =
        (differences.iter().map(|one| one * one).sum::<f32>() / differences.len() as f32).sqrt();
    differences
        .iter()
        .map(|one| (one / spread.max(1e-12)).clamp(-LARGEST_ADVANTAGE, LARGEST_ADVANTAGE))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_that_looks_more_like_a_reference_has_the_advantage() {
        for objective in [Objective::Gan, Objective::Lsgan, Objective::Wgan] {
            let found = advantages(&[0.9, 0.1, 0.1, 0.9, 0.4, 0.4, f32::NAN, 0.2], objective);
            let expected = [2f32.sqrt(), -(2f32.sqrt()), 0.0, 0.0];
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
        }
        assert!((Objective::Gan.cost(0.0) - 2f32.ln()).abs() < 1e-6);
    }
}
