//! One sentence to decode, and the rules that its tokens must follow.

use super::Settings;
use super::turn::{Needs, Prediction};
use crate::compute::Candidate;
use crate::compute::plan::MAX_TOP_K;
use crate::model::network::Reading;

/// Candidates kept in hand for tokens that the n-gram and phrase rules turn out to ban.
const SPARE_CANDIDATES: usize = 12;

/// How a model starts and ends its output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conventions {
    /// The decoder's first input.
    pub start: u32,
    /// Tokens that every output begins with, such as a language code. They count as generated.
    pub forced: Vec<u32>,
    /// Tokens that end the output.
    pub ends: Vec<u32>,
    /// The only token allowed at the length limit.
    pub forced_end: Option<u32>,
    /// Token sequences that never appear.
    pub banned: Vec<Vec<u32>>,
    /// Whether the probability of banned tokens goes to the others.
    pub renormalize: bool,
    /// The most tokens that the decoder can be fed.
    pub max_positions: usize,
}

/// A finished output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hypothesis {
    /// The prefix and what follows it, without start, forced and end tokens.
    pub tokens: Vec<u32>,
    /// The log-probability of the tokens that were chosen freely, the end token included.
    pub log_prob: f32,
    /// What the search ranked it by.
    pub score: f32,
    /// Whether it was cut off instead of ending by itself.
    pub truncated: bool,
}

/// What to decode.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// The encoder's input.
    pub source: Vec<u32>,
    /// Tokens that the output must begin with. They do not count as generated.
    pub prefix: Vec<u32>,
    /// The output must hold one of the phrases of each entry. Needs a beam.
    pub required: Vec<Vec<Vec<u32>>>,
    /// Phrases that the output must not hold.
    pub forbidden: Vec<Vec<u32>>,
    /// How to search.
    pub settings: &'a Settings,
    /// The model's habits.
    pub conventions: &'a Conventions,
}

impl<'a> Problem<'a> {
    /// A problem with no prefix and no constraints.
    pub fn new(source: Vec<u32>, settings: &'a Settings, conventions: &'a Conventions) -> Self {
        let (prefix, required, forbidden) = Default::default();
        Problem { source, prefix, required, forbidden, settings, conventions }
    }

    /// The tokens that every hypothesis starts as.
    pub(super) fn opening(&self) -> Vec<u32> {
        [&[self.conventions.start], &self.conventions.forced[..], &self.prefix].concat()
    }

    fn opening_length(&self) -> usize {
        1 + self.conventions.forced.len() + self.prefix.len()
    }

    /// How many of a hypothesis's `length` tokens count as generated.
    pub(super) fn generated(&self, length: usize) -> usize {
        length - 1 - self.prefix.len()
    }

    /// The length at which a hypothesis is fed for the last time.
    pub(super) fn max_length(&self) -> usize {
        let limit = self.settings.max_tokens.unwrap_or_else(|| {
            let phrases =
                self.required.iter().filter_map(|phrases| phrases.iter().map(Vec::len).max());
            (3 * self.source.len() + 16 + phrases.sum::<usize>())
                .max(self.settings.min_tokens.saturating_mul(3))
        });
        limit
            .saturating_add(self.prefix.len())
            .min(self.conventions.max_positions)
            .max(self.opening_length())
    }

    pub(super) fn is_end(&self, token: u32) -> bool {
        self.conventions.ends.contains(&token)
    }

    /// The needs of a search that wants the `best` allowed tokens for each of its `lanes`.
    pub(super) fn needs(&self, lanes: usize, best: usize) -> Needs {
        let Settings { no_repeat_ngram, repetition_penalty, min_tokens, .. } = *self.settings;
        let fixed_bans =
            self.conventions.banned.len() + self.forbidden.len() + self.conventions.ends.len();
        let wide = best.saturating_add(fixed_bans + SPARE_CANDIDATES) > MAX_TOP_K;
        let whole = wide || no_repeat_ngram == 1 || repetition_penalty != 1.0;
        let (opening, max_length) = (self.opening_length(), self.max_length());
        let repeats = if no_repeat_ngram > 0 { max_length } else { 0 };
        let named = if self.conventions.renormalize { fixed_bans + repeats } else { 0 };
        Needs {
            reading: if whole { Reading::WholeRows } else { Reading::Best },
            lanes,
            expected_length: opening + (self.source.len() * 5 / 4).max(min_tokens).min(max_length),
            max_length,
            first_rows: opening,
            max_rows: opening,
            max_named: lanes * named,
        }
    }

    /// The tokens that may not follow `tokens`, each once.
    pub(super) fn banned(&self, tokens: &[u32]) -> Vec<u32> {
        let mut banned = Vec::new();
        for phrase in self.conventions.banned.iter().chain(&self.forbidden) {
            let last = phrase.split_last().filter(|(_, before)| tokens.ends_with(before));
            banned.extend(last.map(|(last, _)| last));
        }
        let size = self.settings.no_repeat_ngram;
        if size > 0 {
            let repeats = tokens.windows(size).filter(|gram| tokens.ends_with(&gram[..size - 1]));
            banned.extend(repeats.map(|gram| gram[size - 1]));
        }
        if self.generated(tokens.len()) < self.settings.min_tokens {
            banned.extend(&self.conventions.ends);
        }
        banned.sort_unstable();
        banned.dedup();
        banned
    }

    /// Replaces `allowed` by the predicted tokens that may follow `tokens`, as the rules score them.
    ///
    /// `whole` lists the whole row. `shift` is added to log-probabilities before the repetition
    /// penalty, which Transformers applies to logits except in a beam.
    pub(super) fn list_allowed(
        &self,
        tokens: &[u32],
        prediction: &Prediction,
        whole: bool,
        shift: f32,
        allowed: &mut Vec<Candidate>,
    ) {
        if let Some(token) =
            self.conventions.forced_end.filter(|_| tokens.len() >= self.max_length())
        {
            return [Candidate { token, log_prob: 0.0 }][..].clone_into(allowed);
        }
        let penalty = self.settings.repetition_penalty;
        if whole || penalty != 1.0 {
            allowed.clear();
            allowed.extend(
                (0..).zip(prediction.row).map(|(token, &log_prob)| Candidate { token, log_prob }),
            );
        } else {
            prediction.list(allowed);
        }
        if penalty != 1.0 {
            for &token in tokens {
                let logit = prediction.row[token as usize] + shift;
                let penalized = if logit < 0.0 { logit * penalty } else { logit / penalty };
                allowed[token as usize].log_prob = penalized - shift;
            }
        }
        let banned = self.banned(tokens);
        if banned.is_empty() && penalty == 1.0 {
            return;
        }
        let is_banned = |candidate: &mut Candidate| banned.binary_search(&candidate.token).is_ok();
        let probability = |candidate: Candidate| candidate.log_prob.exp();
        let lost: f32 = allowed.extract_if(.., is_banned).map(probability).sum();
        if self.conventions.renormalize {
            let left = if penalty == 1.0 {
                1.0 - lost
            } else {
                allowed.iter().copied().map(probability).sum()
            };
            let gain = -left.max(f32::EPSILON).ln();
            allowed.iter_mut().for_each(|candidate| candidate.log_prob += gain);
        }
    }

    /// Ends the hypothesis `tokens` with `last`, or where it stands if no token was allowed.
    pub(super) fn finish(
        &self,
        tokens: &[u32],
        last: Option<u32>,
        log_prob: f32,
        score: f32,
    ) -> Hypothesis {
        let forced = self.conventions.forced_end.is_some() && tokens.len() >= self.max_length();
        let unfinished = last.filter(|&token| !self.is_end(token));
        let body = tokens[1 + self.conventions.forced.len()..].iter().copied();
        let truncated = forced || last.is_none() || unfinished.is_some();
        Hypothesis { tokens: body.chain(unfinished).collect(), log_prob, score, truncated }
    }
}
