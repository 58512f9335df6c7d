//! Post-editing as draft verification.
//!
//! One pass over the draft scores it and shows how far greedy decoding would follow it. From the
//! first disagreement the search goes token by token, and checks the rest of the draft in one
//! pass whenever the output rejoins it.

use super::beam::Beam;
use super::draft::{Distances, Draft, EditSettings};
use super::sampling::by_rank;
use super::turn::{Needs, Prediction, Predictions, Request, Search};
use super::{Hypothesis, Problem};
use crate::compute::Candidate;

/// An edit that passed the gate.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    /// The edited tokens.
    pub tokens: Vec<u32>,
    /// Nats by which they are likelier than the draft.
    pub gain: f32,
    /// Their own log-probability.
    pub log_prob: f32,
}

/// A problem with its draft.
pub struct Revise<'a> {
    problem: Problem<'a>,
    draft: Draft,
}

impl<'a> Revise<'a> {
    /// `problem` has no prefix, and the draft fits the decoder.
    /// `source` holds the source's tokens as the decoder numbers them.
    pub fn new(
        problem: Problem<'a>,
        draft: Vec<u32>,
        source: &[u32],
        settings: EditSettings,
    ) -> Self {
        let draft = Draft::new(draft, source, &problem.conventions.ends, settings);
        Revise { problem, draft }
    }

    /// The search, whose output is `None` when the draft should stay.
    pub fn search(&self) -> impl Search<Output = Option<Revision>> {
        let Revise { problem, draft } = self;
        Verify {
            problem,
            draft,
            draft_log_prob: None,
            beam: (problem.settings.beam > 1).then(|| Box::new(Beam::new(problem, Some(draft)))),
            tokens: problem.opening(),
            position: 0,
            log_prob: 0.0,
            distances: draft.start(),
            guess: &draft.tokens,
        }
    }
}

#[derive(Clone)]
struct Verify<'a> {
    problem: &'a Problem<'a>,
    draft: &'a Draft,
    /// Known after the first pass.
    draft_log_prob: Option<f32>,
    /// Takes over after the first pass.
    beam: Option<Box<Beam<'a>>>,
    /// The output so far.
    tokens: Vec<u32>,
    /// How many of `tokens` the decoder has seen.
    position: usize,
    log_prob: f32,
    distances: Distances,
    /// The stretch of the draft that the output will probably go on with.
    guess: &'a [u32],
}

impl Search for Verify<'_> {
    type Output = Option<Revision>;

    fn source(&self) -> &[u32] {
        &self.problem.source
    }

    fn needs(&self) -> Needs {
        let needs =
            self.beam.as_ref().map_or_else(|| self.problem.needs(1, 2), |beam| beam.needs());
        let rows = self.tokens.len() + self.draft.tokens.len();
        Needs {
            expected_length: rows + rows / 8,
            max_length: needs.max_length.max(rows),
            first_rows: rows,
            max_rows: rows,
            max_named: needs.max_named.max(rows * (1 + self.draft.max_cheap_tokens())),
            ..needs
        }
    }

    fn request(&self, request: &mut Request) {
        let first_pass = self.draft_log_prob.is_none();
        if let Some(beam) = self.beam.as_ref().filter(|_| !first_pass) {
            return beam.request(request);
        }
        let fed = [&self.tokens[self.position..], self.guess].concat();
        request.feed(0, self.position, &fed, self.guess.len() + 1);
        let conventions = self.problem.conventions;
        request.best(1 + conventions.ends.len() + conventions.banned.len());
        let mut distances = self.distances.clone();
        for (index, &token) in self.guess.iter().chain(conventions.ends.first()).enumerate() {
            request.name(index, first_pass.then_some(token));
            if self.draft.max_cheap_tokens() > 0 {
                request.name(index, self.draft.cheap_tokens(&distances));
                self.draft.extend(&mut distances, token);
            }
        }
    }

    fn advance(&mut self, predictions: Predictions) -> Option<Option<Revision>> {
        let first_pass = self.draft_log_prob.is_none();
        let draft_log_prob = *self.draft_log_prob.get_or_insert_with(|| {
            let drafted = predictions.iter().filter_map(|prediction| prediction.named().next());
            drafted.map(|candidate| candidate.log_prob).sum()
        });
        let (found, bound) = match &mut self.beam {
            Some(_) if first_pass => (None, 0.0),
            Some(beam) => (
                beam.advance(predictions).and_then(|best| best.into_iter().next()),
                beam.log_prob_bound(),
            ),
            None => (self.accept(predictions), self.log_prob),
        };
        let margin = self.draft.settings.margin;
        match found {
            Some(Hypothesis { tokens, log_prob, truncated, .. }) => {
                let gain = log_prob - draft_log_prob;
                let passes = gain > margin && !truncated && tokens != self.draft.tokens;
                Some(passes.then_some(Revision { tokens, gain, log_prob }))
            }
            // Log-probabilities only fall, so most drafts are safe before the output is complete.
            None => (bound - draft_log_prob <= margin).then_some(None),
        }
    }
}

impl Verify<'_> {
    /// Decodes greedily for as long as the predictions were made from the right tokens.
    fn accept(&mut self, predictions: Predictions) -> Option<Hypothesis> {
        let (problem, draft) = (self.problem, self.draft);
        let mut guessed = self.guess.iter();
        for prediction in predictions.iter() {
            let choice = self.choose(&prediction);
            self.log_prob += choice.map_or(0.0, |choice| choice.log_prob);
            let last = choice.map(|choice| choice.token);
            let Some(token) = last.filter(|&token| {
                !problem.is_end(token) && self.tokens.len() < problem.max_length()
            }) else {
                return Some(problem.finish(&self.tokens, last, self.log_prob, self.log_prob));
            };
            self.tokens.push(token);
            draft.extend(&mut self.distances, token);
            if guessed.next() != Some(&token) || !draft.settings.verify {
                break;
            }
        }
        self.position = self.tokens.len() - 1;
        let rest = draft.continuation(&self.distances, self.tokens[self.position]);
        let room = if draft.settings.verify { problem.max_length() - self.tokens.len() } else { 0 };
        self.guess = &rest[..rest.len().min(room)];
        None
    }

    fn choose(&self, prediction: &Prediction) -> Option<Candidate> {
        let mut allowed = Vec::new();
        self.problem.list_allowed(
            &self.tokens,
            prediction,
            false,
            prediction.normalizer,
            &mut allowed,
        );
        let penalized = |&Candidate { token, log_prob }: &Candidate| Candidate {
            token,
            log_prob: log_prob - self.draft.cost(&self.distances, token),
        };
        allowed.into_iter().min_by(|a, b| by_rank(&penalized(a), &penalized(b)))
    }
}
