//! Lets an estimator steer an editor, and choose among a translator's outputs.

use super::{Estimate, Estimator};
use crate::search::Settings;
use crate::tasks::engine::{Alignment, EngineError, Proposal, Request, Translation, Weighed};
use crate::tasks::{EditingModel, TaskError, TranslationModel};
use crate::text::Markup;

/// The ways to combine estimation with post-editing, after Chatterjee et al. (2018).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steer {
    /// Edits only the sentences that score below this.
    Activator(f32),
    /// Keeps only the changes that touch a word or gap with at least this probability of being bad.
    Guidance(f32),
    /// Keeps an edited sentence only if it scores more than this above its draft.
    Selector(f32),
    /// Keeps each change only if the sentence scores more than this above its score without it.
    EditSelector(f32),
}

/// An estimator at an editor's side.
pub struct Steering {
    /// The estimator.
    pub estimator: Estimator,
    /// How it steers. Without it, it only gives each outcome its quality.
    pub steer: Option<Steer>,
    /// Whether outcomes get a quality, and a flag if it is poor.
    pub reports: bool,
}

impl Steering {
    /// [`EditingModel::correct_after`], steered.
    pub(in crate::tasks) fn correct(
        &mut self,
        model: &mut impl EditingModel,
        pairs: &[(&str, &str)],
        earlier: &[[String; 2]],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        let Some(steer) = self.steer else { return model.correct_after(pairs, earlier, finished) };
        if let Steer::Activator(limit) = steer {
            let estimates = estimate(&mut self.estimator, pairs.iter().copied().enumerate())?;
            let chosen: Vec<_> =
                (0..pairs.len()).filter(|&index| estimates[index].score < limit).collect();
            let earlier: Vec<_> =
                chosen.iter().filter_map(|&index| earlier.get(index).cloned()).collect();
            let pairs_chosen: Vec<_> = chosen.iter().map(|&index| pairs[index]).collect();
            let found = model.correct_after(&pairs_chosen, &earlier, finished);
            let mut proposals = vec![None; pairs.len()];
            for (index, found) in
                chosen.iter().zip(found.map_err(|error| error.renumbered(|index| chosen[index]))?)
            {
                proposals[*index] = found;
            }
            return Ok(proposals);
        }
        let proposals = model.correct_after(pairs, earlier, finished)?;
        let texts: Vec<_> = proposals
            .iter()
            .map(|found| found.as_ref().map_or(Vec::new(), |found| compared(found, steer)))
            .collect();
        let numbered = texts.iter().enumerate().flat_map(|(index, texts)| {
            texts.iter().map(move |text| (index, (pairs[index].0, text.as_str())))
        });
        let mut estimates = estimate(&mut self.estimator, numbered)?.into_iter();
        let decide = |(proposal, texts): (Option<Proposal>, &Vec<String>)| {
            let estimates: Vec<_> = estimates.by_ref().take(texts.len()).collect();
            let weighed = Weighed::new(proposal?);
            match steer {
                Steer::Guidance(least) => weighed.keep(|_, range| {
                    let mut doubtful = estimates[0].tags().filter(|tag| tag.probability >= least);
                    doubtful.any(|tag| tag.range.start <= range.end && range.start <= tag.range.end)
                }),
                Steer::Selector(margin)
                | Steer::EditSelector(margin)
                | Steer::Activator(margin) => weighed.keep(|index, _| {
                    estimates[0].score - estimates[(1 + index).min(texts.len() - 1)].score > margin
                }),
            }
        };
        Ok(proposals.into_iter().zip(&texts).map(decide).collect())
    }
}

/// The texts whose estimates decide on a proposal.
fn compared(proposal: &Proposal, steer: Steer) -> Vec<String> {
    let Proposal { before, after, .. } = proposal.clone();
    let alternatives: Vec<_> = Weighed::new(proposal.clone()).alternatives().collect();
    match steer {
        Steer::Guidance(_) => vec![before],
        Steer::EditSelector(_) if !alternatives.is_empty() => [vec![after], alternatives].concat(),
        _ => vec![after, before],
    }
}

/// Estimates pairs, each after the index that its failure should have.
fn estimate<'a>(
    estimator: &mut Estimator,
    pairs: impl Iterator<Item = (usize, (&'a str, &'a str))>,
) -> Result<Vec<Estimate>, EngineError> {
    let (owners, segments): (Vec<_>, Vec<_>) = pairs
        .map(|(index, (source, target))| (index, (Markup::from(source), Markup::from(target))))
        .unzip();
    estimator.estimate(&segments, &mut |_| {}).map_err(|error| match error {
        TaskError::Engine { cause, index } => cause.renumbered(|_| owners[index.unwrap_or(0)]),
        other => crate::search::SearchError::Setting(other.to_string()).into(),
    })
}

/// A translation model whose best outputs are put in order by an estimator.
pub struct Reranked<Model> {
    /// The model.
    pub model: Model,
    /// The estimator, and how many translations of each sentence it chooses among.
    pub reranker: Option<(Estimator, usize)>,
}

impl<Model: TranslationModel> TranslationModel for Reranked<Model> {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        self.model.languages()
    }

    fn settings(&self) -> Settings {
        self.model.settings()
    }

    fn view(&self, text: &str) -> String {
        self.model.view(text)
    }

    fn token_count(&self, text: &str) -> usize {
        self.model.token_count(text)
    }

    fn token_limit(&self) -> usize {
        self.model.token_limit()
    }

    fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        let Some((estimator, count)) = &mut self.reranker else {
            return self.model.generate(requests, finished);
        };
        let widen = |request: &Request| {
            let n_best = request.settings.n_best.max(*count);
            Settings { n_best, beam: request.settings.beam.max(n_best), ..request.settings.clone() }
        };
        let settings: Vec<_> = requests.iter().map(widen).collect();
        let wider: Vec<_> = requests
            .iter()
            .zip(&settings)
            .map(|(request, settings)| Request { settings, ..request.clone() })
            .collect();
        let mut lists = self.model.generate(&wider, finished)?;
        let numbered = lists.iter().enumerate().flat_map(|(index, list)| {
            list.iter().map(move |found| (index, (requests[index].text, found.text.as_str())))
        });
        let mut estimates = estimate(estimator, numbered)?.into_iter();
        for (list, request) in lists.iter_mut().zip(requests) {
            // The model's own score stays in the sum: alone, an estimator is easily pleased.
            list.iter_mut()
                .zip(&mut estimates)
                .for_each(|(found, estimate)| found.score += estimate.score);
            list.sort_by(|a, b| a.truncated.cmp(&b.truncated).then(b.score.total_cmp(&a.score)));
            list.truncate(request.settings.n_best);
        }
        Ok(lists)
    }

    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        self.model.align(pairs)
    }
}
