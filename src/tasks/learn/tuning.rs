//! Chooses an editor's decoding settings on held-out corrections.
//!
//! Each search is run once, without a gate. Any margins can then be tried on its proposals.

use std::fmt;
use std::num::NonZeroUsize;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Result;
use crate::metrics::{Bootstrap, Comparison, Metric, Statistics, Ter};
use crate::model::editor::EditorConfig;
use crate::tasks::engine::{Corrector, EngineError, Proposal, Weighed};
use crate::tasks::{EditOptions, EditingModel, Editor};
use crate::text::{Markup, Triplet};

const TER: Ter = Ter::FOR_EDITING;
pub(super) const BOOTSTRAP: Bootstrap =
    Bootstrap { resamples: NonZeroUsize::new(1000).unwrap(), seed: 0 };
const MARGINS: [f32; 8] = [6.0, 4.0, 3.0, 2.0, 1.5, 1.0, 0.5, 0.0];
const EDIT_MARGINS: [f32; 5] = [0.0, 0.5, 1.0, 2.0, 3.0];
/// No edit is this much likelier than its draft.
const CLOSED_GATE: f32 = 1e9;
/// TER points that a beam must gain to be worth its time.
const BEAM_PRICE: f64 = 0.1;
const FOLDS: usize = 5;

/// How an editor changes TER on corrections that it was not trained on.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gain {
    /// The held-out segments.
    pub segments: usize,
    /// The edited drafts against the drafts. Each segment was edited with the settings that were
    /// best for the others, so that tuning does not flatter the result.
    pub ter: Comparison,
    /// If it is false, the saved settings change nothing.
    pub is_found: bool,
}

impl fmt::Display for Gain {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Comparison { score, difference, confidence, improved, harmed, .. } = self.ter;
        write!(
            formatter,
            "TER {score:.2} to {:.2} on {} held-out segments: {difference:+.2} (95% interval {:+.2} to {:+.2}), \
             {improved} improved and {harmed} harmed.",
            score + difference,
            self.segments,
            confidence.low,
            confidence.high,
        )?;
        formatter.write_str(match self.is_found {
            false => " No gain was found, so this editor is set to change nothing.",
            true if confidence.high >= 0.0 => " A gain this small may be chance.",
            true => "",
        })
    }
}

/// The settings that did best, and what to expect of them.
pub fn tune(
    corrector: Corrector,
    held_out: &[&Triplet],
    beam: usize,
) -> Result<(EditorConfig, Gain)> {
    let start = EditorConfig {
        beam: 1,
        edit_penalty: 0.0,
        conservativeness: 0.0,
        ..corrector.config.clone()
    };
    let closed = EditorConfig { margin: CLOSED_GATE, edit_margin: 0.0, ..start.clone() };
    let model = Recorded { corrector, gate: [0.0; 2], found: FxHashMap::default() };
    let mut tuner = Tuner {
        editor: Editor::new(model, EditOptions::default()),
        segments: held_out
            .iter()
            .map(|triplet| (triplet.src.as_str().into(), triplet.mt.as_str().into()))
            .collect(),
        held_out,
        trials: Vec::new(),
        edits: FxHashMap::default(),
    };
    let drafts: Vec<_> = held_out.iter().map(|triplet| triplet.mt.clone()).collect();
    tuner.record(closed.clone(), drafts.clone());
    tuner.try_search(start.clone())?;
    // Penalties only draw the output towards the draft, so what it kept without them stays.
    let mut kept = tuner.editor.model.found.clone();
    kept.retain(|_, found| found.is_none());
    let mut try_greedy = |change: &dyn Fn(EditorConfig) -> EditorConfig| {
        tuner.editor.model.found = kept.clone();
        tuner.try_search(change(tuner.best(|_| true).config.clone()))
    };
    for edit_penalty in [0.5, 1.5] {
        try_greedy(&|best| EditorConfig { edit_penalty, ..best })?;
    }
    try_greedy(&|best| EditorConfig { conservativeness: 1.0, ..best })?;
    let best = tuner.best(|_| true).config.clone();
    // A beam weighs a whole edit against its cost, so it is tried without penalties as well.
    let is_penalised = best.edit_penalty + best.conservativeness > 0.0;
    for search in
        [Some(start), is_penalised.then_some(best)].into_iter().flatten().filter(|_| beam > 1)
    {
        tuner.editor.model.found.clear();
        tuner.try_search(EditorConfig { beam, ..search })?;
    }

    let by_fold: Vec<_> =
        (0..FOLDS).map(|fold| tuner.best(|index| index % FOLDS != fold)).collect();
    let edited: Vec<_> =
        (0..held_out.len()).map(|index| by_fold[index % FOLDS].outputs[index].clone()).collect();
    let references = [held_out.iter().map(|triplet| triplet.pe.clone()).collect::<Vec<_>>()];
    let statistics = |texts: &[String]| Statistics::collect(&TER, texts, &references);
    let ter = BOOTSTRAP.compare(&statistics(&edited)?, &statistics(&drafts)?)?;
    let is_found = ter.difference < 0.0 && ter.improved > ter.harmed;
    let config = if is_found { tuner.best(|_| true).config.clone() } else { closed };
    Ok((config, Gain { segments: held_out.len(), ter, is_found }))
}

struct Trial {
    config: EditorConfig,
    outputs: Vec<String>,
    /// Each segment's edits and reference words.
    counts: Vec<[f64; 2]>,
}

struct Tuner<'a> {
    editor: Editor<Recorded>,
    segments: Vec<(Markup, Markup)>,
    held_out: &'a [&'a Triplet],
    trials: Vec<Trial>,
    /// Most outputs recur from trial to trial.
    edits: FxHashMap<(usize, String), [f64; 2]>,
}

impl Tuner<'_> {
    fn try_search(&mut self, search: EditorConfig) -> Result<()> {
        self.editor.model.corrector.config =
            EditorConfig { margin: 0.0, edit_margin: f32::MIN_POSITIVE, ..search.clone() };
        for (edit_margin, margin) in
            EDIT_MARGINS.into_iter().flat_map(|each| MARGINS.map(|whole| (each, whole)))
        {
            self.editor.model.gate = [margin, edit_margin];
            let outcomes = self.editor.edit(&self.segments, &mut |_| {})?;
            let outputs = outcomes.into_iter().map(|outcome| outcome.target.text).collect();
            self.record(EditorConfig { margin, edit_margin, ..search.clone() }, outputs);
        }
        Ok(())
    }

    fn record(&mut self, config: EditorConfig, outputs: Vec<String>) {
        let counts = outputs.iter().cloned().enumerate().map(|key| {
            *self.edits.entry(key).or_insert_with_key(|(index, output)| {
                let counts = TER.count(output, &[&self.held_out[*index].pe]);
                [counts[0], counts[1]]
            })
        });
        let counts = counts.collect();
        self.trials.push(Trial { config, outputs, counts });
    }

    /// The trial that does best on some segments. On a tie it is the earlier, which edits less.
    ///
    /// Among so many trials a bold one would often win by luck, so each is taken to be a standard
    /// error worse than it seems.
    fn best(&self, counts_in: impl Fn(usize) -> bool) -> &Trial {
        let cost = |trial: &Trial| {
            let (mut sums, mut segments, mut change, mut squares) = ([0.0; 2], 0.0, 0.0, 0.0);
            let beside_drafts = trial.counts.iter().zip(&self.trials[0].counts).enumerate();
            for (_, (counts, draft)) in beside_drafts.filter(|(index, _)| counts_in(*index)) {
                sums = [sums[0] + counts[0], sums[1] + counts[1]];
                segments += 1.0;
                change += counts[0] - draft[0];
                squares += (counts[0] - draft[0]).powi(2);
            }
            let error = (squares - change * change / segments).max(0.0).sqrt();
            TER.score(&[sums[0] + error, sums[1]])
                + if trial.config.beam > 1 { BEAM_PRICE } else { 0.0 }
        };
        self.trials.iter().fold(&self.trials[0], |best, trial| {
            if cost(trial) < cost(best) { trial } else { best }
        })
    }
}

/// An editor that remembers its ungated proposals.
struct Recorded {
    corrector: Corrector,
    /// The margins for a sentence and for each edit.
    gate: [f32; 2],
    found: FxHashMap<(String, String), Option<Weighed>>,
}

impl EditingModel for Recorded {
    fn languages(&self) -> (&str, &str) {
        self.corrector.languages()
    }

    fn view(&self, text: &str) -> String {
        self.corrector.view(text)
    }

    fn fits(&self, source: &str, draft: &str) -> bool {
        self.corrector.fits(source, draft)
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        let key = |&(source, draft): &(&str, &str)| (source.to_owned(), draft.to_owned());
        let new: Vec<_> =
            pairs.iter().copied().filter(|pair| !self.found.contains_key(&key(pair))).collect();
        self.found.extend(new.iter().map(key).zip(self.corrector.weigh(&new, &[], finished)?));
        let gated = |pair| self.found.get(&key(pair))?.as_ref()?.gate(self.gate[0], self.gate[1]);
        Ok(pairs.iter().map(gated).collect())
    }
}
