//! What a search and the batcher say to each other.

use crate::compute::Candidate;
use crate::model::network::{Answers, Reading, Step, Turn};

/// One sentence's search. The batcher restarts it from a clone if it must take its memory back.
pub trait Search: Clone {
    /// What it finds.
    type Output;

    /// The encoder's input.
    fn source(&self) -> &[u32];

    /// What it will ask of the decoder.
    fn needs(&self) -> Needs;

    /// Asks for the next turn. The batcher may drop the request and ask again later.
    fn request(&self, request: &mut Request);

    /// Takes the turn's predictions, and returns the result once there is one.
    fn advance(&mut self, predictions: Predictions) -> Option<Self::Output>;
}

/// Bounds on a search's turns.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub reading: Reading,
    pub lanes: usize,
    /// Tokens that a lane will probably hold.
    pub expected_length: usize,
    pub max_length: usize,
    /// Tokens fed in the first turn, and in any turn.
    pub first_rows: usize,
    pub max_rows: usize,
    /// Tokens named in any turn.
    pub max_named: usize,
}

/// Adds one sentence's turn to a step.
pub struct Request<'a> {
    pub(super) step: &'a mut Step,
    pub(super) turn: Turn,
    pub(super) first_prediction: usize,
    /// The most tokens that any turn can feed.
    pub(super) max_rows: usize,
}

impl Request<'_> {
    /// Feeds `tokens` after the first `position` tokens of lane `parent`, and asks for predictions
    /// after the last `predicted`. A turn's lanes differ only in parent and in which tokens.
    pub fn feed(&mut self, parent: usize, position: usize, tokens: &[u32], predicted: usize) {
        self.turn = Turn {
            position,
            lanes: self.turn.lanes + 1,
            fed: tokens.len(),
            predicted,
            ..self.turn
        };
        self.step.parents.push(parent as u32);
        self.step.tokens.extend(tokens);
    }

    /// Asks for the log-probabilities of `tokens` in a prediction. Call it in their order.
    pub fn name(&mut self, prediction: usize, tokens: impl IntoIterator<Item = u32>) {
        let row = (self.first_prediction + prediction) as u32;
        self.step.named.extend(tokens.into_iter().map(|token| [row, token]));
    }

    /// Asks for at least `count` best tokens in each prediction.
    pub fn best(&mut self, count: usize) {
        self.step.top_k = self.step.top_k.max(count);
    }
}

/// The answers to one turn.
#[derive(Clone, Copy)]
pub struct Predictions<'a> {
    pub(super) answers: &'a Answers,
    pub(super) top_k: usize,
    pub(super) row_width: usize,
    pub(super) first: usize,
    pub(super) count: usize,
    pub(super) names: &'a [[u32; 2]],
    pub(super) named: &'a [f32],
}

impl<'a> Predictions<'a> {
    pub fn iter(self) -> impl Iterator<Item = Prediction<'a>> {
        let mut end = 0;
        (self.first..self.first + self.count).map(move |row| {
            let start = end;
            end += self.names[start..].iter().take_while(|name| name[0] as usize == row).count();
            Prediction {
                best: &self.answers.candidates[row * self.top_k..][..self.top_k],
                names: &self.names[start..end],
                named: &self.named[start..end],
                row: &self.answers.rows[row * self.row_width..][..self.row_width],
                normalizer: self.answers.normalizers.get(row).copied().unwrap_or(0.0),
            }
        })
    }

    /// A row with any non-finite logit has only non-finite log-probabilities.
    pub(super) fn are_finite(self) -> bool {
        let best = &self.answers.candidates[self.first * self.top_k..][..self.count * self.top_k];
        let log_probs = best.iter().map(|candidate| &candidate.log_prob).chain(self.named);
        log_probs.fold(true, |all, log_prob| all & log_prob.is_finite())
    }
}

/// What the model expects after one token.
#[derive(Clone, Copy)]
pub struct Prediction<'a> {
    pub best: &'a [Candidate],
    names: &'a [[u32; 2]],
    named: &'a [f32],
    /// Empty unless the search asked for whole rows or attention.
    pub row: &'a [f32],
    /// Turns the log-probabilities of a whole row back into logits.
    pub normalizer: f32,
}

impl Prediction<'_> {
    /// The named tokens, in the order of naming.
    pub fn named(&self) -> impl Iterator<Item = Candidate> {
        self.names
            .iter()
            .zip(self.named)
            .map(|(&[_, token], &log_prob)| Candidate { token, log_prob })
    }

    /// Replaces `known` by the best and the named tokens, each once.
    pub fn list(&self, known: &mut Vec<Candidate>) {
        self.best.clone_into(known);
        if !self.names.is_empty() {
            known.extend(self.named());
            known.sort_by_key(|candidate| candidate.token);
            known.dedup_by_key(|candidate| candidate.token);
        }
    }
}
