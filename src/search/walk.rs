//! Greedy search and sampling: one hypothesis, one token a turn.

use super::sampling::{by_rank, draw, stream};
use super::turn::{Needs, Predictions, Request};
use super::{Hypothesis, Problem};
use crate::compute::Candidate;

#[derive(Clone)]
pub struct Walk<'a> {
    pub problem: &'a Problem<'a>,
    tokens: Vec<u32>,
    /// Tokens that the decoder has seen.
    position: usize,
    log_prob: f32,
    random: Option<fastrand::Rng>,
    allowed: Vec<Candidate>,
}

impl<'a> Walk<'a> {
    pub fn new(problem: &'a Problem<'a>, sample: usize) -> Self {
        let random =
            problem.settings.sampling.map(|sampling| stream(&sampling, &problem.source, sample));
        Walk {
            problem,
            tokens: problem.opening(),
            position: 0,
            log_prob: 0.0,
            random,
            allowed: Vec::new(),
        }
    }

    /// How many of the best allowed tokens a choice needs, unless it needs them all.
    fn breadth(&self) -> Option<usize> {
        let top_k = self.problem.settings.sampling.map_or(1, |sampling| sampling.top_k);
        (top_k > 0).then_some(top_k)
    }

    pub fn needs(&self) -> Needs {
        self.problem.needs(1, self.breadth().unwrap_or(usize::MAX))
    }

    pub fn request(&self, request: &mut Request) {
        request.feed(0, self.position, &self.tokens[self.position..], 1);
        let banned = self.problem.banned(&self.tokens);
        request.best(self.breadth().unwrap_or(1).saturating_add(banned.len()));
        if self.problem.conventions.renormalize {
            request.name(0, banned);
        }
    }

    pub fn advance(&mut self, predictions: Predictions) -> Option<Hypothesis> {
        let (problem, prediction) = (self.problem, predictions.iter().next()?);
        let whole = self.breadth().is_none();
        problem.list_allowed(
            &self.tokens,
            &prediction,
            whole,
            prediction.normalizer,
            &mut self.allowed,
        );
        let choice = match (&problem.settings.sampling, &mut self.random) {
            (Some(sampling), Some(random)) => draw(sampling, &mut self.allowed, random),
            _ => self.allowed.iter().copied().min_by(by_rank),
        };
        self.log_prob += choice.map_or(0.0, |choice| choice.log_prob);
        let token = choice.map(|choice| choice.token);
        match token
            .filter(|&token| !problem.is_end(token) && self.tokens.len() < problem.max_length())
        {
            Some(token) => {
                self.position = self.tokens.len();
                self.tokens.push(token);
                None
            }
            None => {
                let length = problem.generated(self.tokens.len() + 1) as f32;
                let score = self.log_prob / length.powf(problem.settings.length_penalty);
                Some(problem.finish(&self.tokens, token, self.log_prob, score))
            }
        }
    }
}
