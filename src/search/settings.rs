//! How to search.

use super::SearchError;
use crate::model::EarlyStopping;

/// Far more than improves any translation.
pub const MAX_BEAM: usize = 256;

/// Draws tokens at random instead of taking the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// With the source text, decides the draws.
    pub seed: u64,
    /// Divides the logits.
    pub temperature: f32,
    /// Draws from only this many of the best tokens. 0 allows all.
    pub top_k: usize,
    /// Draws from the fewest best tokens whose probabilities add up to this.
    pub top_p: f32,
    /// Takes the best token, except that this often it draws uniformly from the allowed ones.
    pub epsilon: Option<f32>,
}

impl Default for Sampling {
    fn default() -> Self {
        Sampling { seed: 0, temperature: 1.0, top_k: 0, top_p: 1.0, epsilon: None }
    }
}

/// The choices of a search. Their meanings are those of Transformers' `generate()`.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Hypotheses kept at each step. 1 is greedy search.
    pub beam: usize,
    /// Translations returned: the best of the beam, or independent samples.
    pub n_best: usize,
    /// A finished hypothesis scores its log-probability over its length to this power.
    pub length_penalty: f32,
    /// When a beam stops looking for better hypotheses.
    pub early_stopping: EarlyStopping,
    /// Replaces the beam.
    pub sampling: Option<Sampling>,
    /// The most generated tokens. Without it, the limit follows from the source's length.
    pub max_tokens: Option<usize>,
    /// Tokens generated before the end token is allowed.
    pub min_tokens: usize,
    /// No run of this many tokens may occur twice. 0 allows any.
    pub no_repeat_ngram: usize,
    /// Above 1, discourages tokens that are already in the output.
    pub repetition_penalty: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            beam: 4,
            n_best: 1,
            length_penalty: 1.0,
            early_stopping: EarlyStopping::Heuristic,
            sampling: None,
            max_tokens: None,
            min_tokens: 0,
            no_repeat_ngram: 0,
            repetition_penalty: 1.0,
        }
    }
}

impl Settings {
    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<(), SearchError> {
        let positive = |value: f32| value.is_finite() && value > 0.0;
        let sampling = self.sampling.unwrap_or_default();
        let most_results = if self.sampling.is_some() { MAX_BEAM } else { self.beam };
        let checks = [
            ((1..=MAX_BEAM).contains(&self.beam), "the beam must be from 1 to 256"),
            (
                (1..=most_results).contains(&self.n_best),
                "n-best must be from 1 to the beam's width, or to 256 when sampling",
            ),
            (self.length_penalty.abs() <= 10.0, "the length penalty must be from -10 to 10"),
            (self.max_tokens != Some(0), "the token limit must be at least 1"),
            (positive(self.repetition_penalty), "the repetition penalty must be above 0"),
            (positive(sampling.temperature), "the temperature must be above 0"),
            (
                positive(sampling.top_p) && sampling.top_p <= 1.0,
                "top-p must be above 0 and at most 1",
            ),
            (
                sampling.epsilon.is_none_or(|chance| (0.0..=1.0).contains(&chance)),
                "epsilon must be from 0 to 1",
            ),
        ];
        match checks.into_iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(SearchError::Setting(rule.to_string())),
            None => Ok(()),
        }
    }
}
