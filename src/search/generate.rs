//! Picks the search that a problem's settings call for.

use super::beam::Beam;
use super::turn::{Needs, Predictions, Request, Search};
use super::walk::Walk;
use super::{Hypothesis, Problem};

/// Greedy search, one sample or a beam. Its output is never empty, and is sorted best first.
#[derive(Clone)]
pub struct Generate<'a>(Kind<'a>);

#[derive(Clone)]
enum Kind<'a> {
    Walk(Walk<'a>),
    Beam(Beam<'a>),
}

impl<'a> Generate<'a> {
    /// The searches that solve `problem`: one for each sample, or else just one.
    pub fn all(problem: &'a Problem<'a>) -> impl Iterator<Item = Self> {
        let settings = problem.settings;
        let sampled = settings.sampling.is_some() && problem.required.is_empty();
        let walks = sampled || (settings.beam == 1 && problem.required.is_empty());
        (0..if sampled { settings.n_best } else { 1 }).map(move |sample| {
            Generate(if walks {
                Kind::Walk(Walk::new(problem, sample))
            } else {
                Kind::Beam(Beam::new(problem, None))
            })
        })
    }
}

impl Search for Generate<'_> {
    type Output = Vec<Hypothesis>;

    fn source(&self) -> &[u32] {
        match &self.0 {
            Kind::Walk(walk) => &walk.problem.source,
            Kind::Beam(beam) => &beam.problem.source,
        }
    }

    fn needs(&self) -> Needs {
        match &self.0 {
            Kind::Walk(walk) => walk.needs(),
            Kind::Beam(beam) => beam.needs(),
        }
    }

    fn request(&self, request: &mut Request) {
        match &self.0 {
            Kind::Walk(walk) => walk.request(request),
            Kind::Beam(beam) => beam.request(request),
        }
    }

    fn advance(&mut self, predictions: Predictions) -> Option<Vec<Hypothesis>> {
        match &mut self.0 {
            Kind::Walk(walk) => walk.advance(predictions).map(|hypothesis| vec![hypothesis]),
            Kind::Beam(beam) => beam.advance(predictions),
        }
    }
}
