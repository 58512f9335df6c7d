//! Beam search, which finishes and stops as Transformers' does.

use std::cmp::Reverse;

use super::constraints;
use super::draft::{Distances, Draft};
use super::turn::{Needs, Predictions, Request};
use super::{Hypothesis, Problem};
use crate::compute::Candidate;
use crate::model::EarlyStopping;

/// Fewer lanes leave none for hypotheses that put a required phrase off until it fits.
const MIN_CONSTRAINED_WIDTH: usize = 8;

#[derive(Clone, Default)]
struct Lane {
    parent: usize,
    tokens: Vec<u32>,
    log_prob: f32,
    /// The log-probability less any edit penalties.
    score: f32,
    distances: Distances,
}

/// A lane with one more token.
#[derive(Clone, Copy)]
struct Extension {
    lane: u32,
    token: u32,
    log_prob: f32,
    score: f32,
}

#[derive(Clone)]
pub struct Beam<'a> {
    pub problem: &'a Problem<'a>,
    draft: Option<&'a Draft>,
    width: usize,
    max_length: usize,
    /// Tokens of each lane that the decoder has seen.
    position: usize,
    lanes: Vec<Lane>,
    /// Best first.
    finished: Vec<Hypothesis>,
    // These three only save allocations.
    spare_lanes: Vec<Lane>,
    allowed: Vec<Candidate>,
    extensions: Vec<Extension>,
}

impl<'a> Beam<'a> {
    pub fn new(problem: &'a Problem<'a>, draft: Option<&'a Draft>) -> Self {
        let least_width = if problem.required.is_empty() { 1 } else { MIN_CONSTRAINED_WIDTH };
        let distances = draft.map(Draft::start).unwrap_or_default();
        Beam {
            problem,
            draft,
            width: problem.settings.beam.max(least_width),
            max_length: problem.max_length(),
            position: 0,
            lanes: vec![Lane { tokens: problem.opening(), distances, ..Lane::default() }],
            finished: Vec::new(),
            spare_lanes: Vec::new(),
            allowed: Vec::new(),
            extensions: Vec::new(),
        }
    }

    /// Enough that one lane could fill the whole beam with unfinished hypotheses.
    fn breadth(&self) -> usize {
        self.width + self.problem.conventions.ends.len()
    }

    pub fn needs(&self) -> Needs {
        let mut needs = self.problem.needs(self.width, self.breadth());
        let phrases: usize = self.problem.required.iter().map(Vec::len).sum();
        needs.max_named += self.width * (phrases + self.draft.map_or(0, Draft::max_cheap_tokens));
        needs
    }

    /// The highest log-probability that the result can still have.
    pub fn log_prob_bound(&self) -> f32 {
        let running = self.lanes.iter().map(|lane| lane.log_prob);
        running
            .chain(self.finished.first().map(|best| best.log_prob))
            .fold(f32::NEG_INFINITY, f32::max)
    }

    pub fn request(&self, request: &mut Request) {
        for (index, lane) in self.lanes.iter().enumerate() {
            request.feed(lane.parent, self.position, &lane.tokens[self.position..], 1);
            let banned = self.problem.banned(&lane.tokens);
            request.best(self.breadth() + banned.len());
            if self.problem.conventions.renormalize {
                request.name(index, banned);
            }
            if !self.problem.required.is_empty() {
                request.name(index, constraints::next_tokens(&self.problem.required, &lane.tokens));
            }
            if let Some(draft) = self.draft {
                request.name(index, draft.cheap_tokens(&lane.distances));
            }
        }
    }

    pub fn advance(&mut self, predictions: Predictions) -> Option<Vec<Hypothesis>> {
        let problem = self.problem;
        let length = self.lanes[0].tokens.len();
        let divisor = self.divisor(length + 1);
        self.list_extensions(predictions);

        let at_limit = length >= self.max_length;
        let ends = |extension: &Extension| at_limit || problem.is_end(extension.token);
        for extension in self.extensions.iter().take(self.width).filter(|extension| ends(extension))
        {
            let score = extension.score / divisor;
            let place = self.finished.partition_point(|other| other.score >= score);
            if place < self.width {
                let tokens = &self.lanes[extension.lane as usize].tokens;
                let hypothesis =
                    problem.finish(tokens, Some(extension.token), extension.log_prob, score);
                self.finished.insert(place, hypothesis);
                self.finished.truncate(self.width);
            }
        }
        self.extensions.retain(|extension| !ends(extension));
        self.extensions.truncate(self.width);

        if !self.extensions.is_empty() && !self.is_settled(divisor) {
            self.extend_lanes();
            self.position = length;
            return None;
        }
        if self.finished.is_empty() {
            let Lane { tokens, log_prob, score, .. } = &self.lanes[0];
            self.finished.push(problem.finish(tokens, None, *log_prob, score / divisor));
        }
        self.finished.truncate(problem.settings.n_best);
        Some(std::mem::take(&mut self.finished))
    }

    /// What the score of a hypothesis of `length` tokens is divided by.
    fn divisor(&self, length: usize) -> f32 {
        (self.problem.generated(length) as f32).powf(self.problem.settings.length_penalty)
    }

    /// Lists the ways to go on, in the order in which they get a lane.
    fn list_extensions(&mut self, predictions: Predictions) {
        let problem = self.problem;
        let by_rank = |a: &Extension, b: &Extension| {
            b.score.total_cmp(&a.score).then((a.lane, a.token).cmp(&(b.lane, b.token)))
        };
        // Without constraints, only a beam's worth and each lane's end tokens can matter.
        let useful = self.width * (1 + problem.conventions.ends.len());
        let extensions = &mut self.extensions;
        extensions.clear();
        for ((index, lane), prediction) in (0..).zip(&self.lanes).zip(predictions.iter()) {
            problem.list_allowed(&lane.tokens, &prediction, false, 0.0, &mut self.allowed);
            if !constraints::all_met(&problem.required, &lane.tokens) {
                let may_go_on = lane.tokens.len() < self.max_length;
                self.allowed.retain(|candidate| may_go_on && !problem.is_end(candidate.token));
            }
            for &Candidate { token, log_prob } in &self.allowed {
                let cost = self.draft.map_or(0.0, |draft| draft.cost(&lane.distances, token));
                let score = lane.score + log_prob - cost;
                let new =
                    Extension { lane: index, token, log_prob: lane.log_prob + log_prob, score };
                let beats = |other: &Extension| by_rank(&new, other).is_lt();
                if !problem.required.is_empty() {
                    extensions.push(new);
                } else if extensions.get(useful - 1).is_none_or(beats) {
                    extensions.truncate(useful - 1);
                    let worse = extensions.iter().rev().take_while(|other| beats(other)).count();
                    extensions.insert(extensions.len() - worse, new);
                }
            }
        }
        if !problem.required.is_empty() {
            extensions.sort_unstable_by(by_rank);
            self.take_turns_by_progress();
        }
    }

    /// Required tokens are unlikely at first, so the best of each stage of progress goes before
    /// the second best of any.
    fn take_turns_by_progress(&mut self) {
        let mut seen = std::collections::HashMap::new();
        let mut ranked: Vec<_> = (self.extensions.iter())
            .map(|&extension| {
                let tokens = [&self.lanes[extension.lane as usize].tokens[..], &[extension.token]];
                let progress = constraints::progress(&self.problem.required, &tokens.concat());
                let rank = *seen.entry(progress).and_modify(|rank| *rank += 1).or_insert(0);
                ((rank, Reverse(progress)), extension)
            })
            .collect();
        ranked.sort_by_key(|&(order, _)| order);
        self.extensions = ranked.into_iter().map(|(_, extension)| extension).collect();
    }

    /// Whether the remaining extensions are not worth following.
    fn is_settled(&self, divisor: f32) -> bool {
        let settings = self.problem.settings;
        // Without a length penalty scores only fall, so hypotheses past the n best cannot matter.
        let to_beat = if settings.length_penalty == 0.0 { settings.n_best } else { self.width };
        let divisor = match settings.early_stopping {
            EarlyStopping::Always if self.finished.len() == self.width => return true,
            EarlyStopping::Never if settings.length_penalty > 0.0 => {
                self.divisor(self.max_length + 1)
            }
            _ => divisor,
        };
        self.finished.get(to_beat - 1).is_some_and(|worst| {
            self.extensions.iter().all(|extension| extension.score / divisor <= worst.score)
        })
    }

    fn extend_lanes(&mut self) {
        std::mem::swap(&mut self.lanes, &mut self.spare_lanes);
        self.lanes.resize_with(self.extensions.len(), Lane::default);
        for (lane, extension) in self.lanes.iter_mut().zip(&self.extensions) {
            let parent = &self.spare_lanes[extension.lane as usize];
            lane.parent = extension.lane as usize;
            lane.tokens.clone_from(&parent.tokens);
            lane.tokens.push(extension.token);
            (lane.log_prob, lane.score) = (extension.log_prob, extension.score);
            if let Some(draft) = self.draft {
                lane.distances.clone_from(&parent.distances);
                draft.extend(&mut lane.distances, extension.token);
            }
        }
    }
}
