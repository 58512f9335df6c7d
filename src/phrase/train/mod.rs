//! Counts a model's tables, and tunes its weights on segments that were not counted.

mod corpus;
mod mert;

use std::fmt;
use std::num::NonZeroUsize;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use self::corpus::{Corpus, Example};
use self::mert::Scored;
use super::decode::Weights;
use super::model::Output;
use super::tokens::Vocabulary;
use super::{PhraseConfig, PhraseError, PhraseModel, Role};
use crate::metrics::{Bleu, Bootstrap, Comparison, Metric, Statistics, Ter};
use crate::text::Triplet;

const ROUNDS: usize = 6;
/// Outputs that each round adds for a segment.
const OUTPUTS: usize = 40;
const RESAMPLES: NonZeroUsize = NonZeroUsize::new(1000).unwrap();

/// What training is busy with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Aligning words.
    Aligning,
    /// Tuning has decoded once more, with this score on the tuning segments.
    Tuning(f64),
    /// Counting all the data, now that nothing need be held out.
    Counting,
}

/// What to train, besides the data.
#[derive(Clone, Copy, Debug)]
pub struct Training<'a> {
    /// The source and target languages.
    pub languages: [&'a str; 2],
    /// Decides the alignment's draws, the held-out segments and the tuning's directions.
    pub seed: u64,
}

/// How a model did on segments that it was neither counted nor tuned on.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// `TER` or `BLEU`.
    pub metric: String,
    /// The tuned model's score.
    pub score: f64,
    /// Against the drafts for an editor, and against untuned weights for a translator.
    pub baseline: Comparison,
    /// How many segments that was.
    pub segments: usize,
    /// Without a gain, an editor keeps every draft and a translator its untuned weights.
    pub has_gain: bool,
    /// The size of the saved table.
    pub phrase_pairs: usize,
    /// What the model does.
    pub role: Role,
}

impl Training<'_> {
    /// Learns to turn drafts into corrections. `synthetic` triplets are counted but never held out.
    pub fn editor(
        &self,
        corrections: &[Triplet],
        synthetic: &[Triplet],
        progress: &mut dyn FnMut(Stage),
    ) -> Result<(PhraseModel, Report), PhraseError> {
        let all = corrections.iter().chain(synthetic);
        let all =
            all.map(|one| Example { source: &one.src, draft: Some(&one.mt), target: &one.pe });
        self.train(Role::Editor, &all.collect::<Vec<_>>(), corrections.len(), &[], progress)
    }

    /// Learns from `(source, target)` pairs. `monolingual` targets feed only the language model.
    pub fn translator(
        &self,
        parallel: &[(String, String)],
        monolingual: &[String],
        progress: &mut dyn FnMut(Stage),
    ) -> Result<(PhraseModel, Report), PhraseError> {
        let all = parallel.iter().map(|(source, target)| Example { source, draft: None, target });
        self.train(
            Role::Translator,
            &all.collect::<Vec<_>>(),
            parallel.len(),
            monolingual,
            progress,
        )
    }

    /// Only the first `genuine` examples may be held out.
    fn train(
        &self,
        role: Role,
        examples: &[Example],
        genuine: usize,
        monolingual: &[String],
        progress: &mut dyn FnMut(Stage),
    ) -> Result<(PhraseModel, Report), PhraseError> {
        let mut random = Rng::with_seed(self.seed);
        let mut vocabulary = Vocabulary::default();
        let mut corpus = Corpus::read(examples, monolingual, &mut vocabulary)?;
        let held_out = corpus.hold_out(&examples[..genuine], &mut random)?;
        progress(Stage::Aligning);
        corpus.align(&vocabulary, self.seed);

        let edits = role == Role::Editor;
        let [from, to] = self.languages.map(String::from);
        let untuned = Weights::untuned(edits);
        let (beam, distortion_limit) = if edits { (10, 0) } else { (20, 5) };
        let config = PhraseConfig {
            role,
            from,
            to,
            beam,
            distortion_limit,
            margin: Some(0.0),
            weights: untuned,
        };
        let hidden: FxHashSet<&str> = held_out.iter().map(|example| example.source).collect();
        let tables = corpus.count(|index| !hidden.contains(examples[index].source));
        let mut model = PhraseModel { config, vocabulary, tables };

        let bleu = Bleu {
            tokenizer: corpus.tokenizer(&model.vocabulary),
            effective_order: true,
            ..Bleu::default()
        };
        let metric: &dyn Metric = if edits { &Ter::FOR_EDITING } else { &bleu };
        let (tuning, checking) = held_out.split_at(held_out.len() / 2);
        let baseline = match edits {
            true => checking
                .iter()
                .map(|example| example.draft.unwrap_or_default().to_owned())
                .collect(),
            false => best_outputs(&model, checking),
        };
        model.config.weights = tune(&mut model, tuning, metric, &mut random, progress);

        let references = [Vec::from_iter(checking.iter().map(|example| example.target.to_owned()))];
        let system = Statistics::collect(metric, &best_outputs(&model, checking), &references)?;
        let baseline = Statistics::collect(metric, &baseline, &references)?;
        let comparison =
            Bootstrap { resamples: RESAMPLES, seed: self.seed }.compare(&system, &baseline)?;
        let has_gain =
            mert::merit(metric, &system.totals()) > mert::merit(metric, &baseline.totals());
        match role {
            _ if has_gain => {}
            Role::Editor => model.config.margin = None,
            Role::Translator => model.config.weights = untuned,
        }

        progress(Stage::Counting);
        model.tables = corpus.count(|_| true);
        let report = Report {
            metric: metric.name(),
            score: system.score(),
            baseline: comparison,
            segments: checking.len(),
            has_gain,
            phrase_pairs: model.tables.phrases.0.len(),
            role,
        };
        Ok((model, report))
    }
}

fn best_outputs(model: &PhraseModel, examples: &[Example]) -> Vec<String> {
    let best = |example: &Example| {
        let outputs = model.outputs(example.source, example.draft, model.config.beam, 1);
        outputs.into_iter().next().map(|output| output.text).unwrap_or_default()
    };
    examples.par_iter().map(best).collect()
}

/// Decodes and optimises in turn, and returns the weights that really decoded best.
fn tune(
    model: &mut PhraseModel,
    examples: &[Example],
    metric: &dyn Metric,
    random: &mut Rng,
    progress: &mut dyn FnMut(Stage),
) -> Weights {
    let mut lists: Vec<Vec<Scored>> = examples.iter().map(|_| Vec::new()).collect();
    let mut counted: Vec<FxHashMap<String, Vec<f64>>> = vec![FxHashMap::default(); examples.len()];
    let mut best = (f64::NEG_INFINITY, model.config.weights);
    for round in 1..=ROUNDS {
        let firsts = examples.par_iter().zip(&mut lists).zip(&mut counted).map(
            |((example, list), counted)| {
                let mut first = None;
                let count = if round < ROUNDS { OUTPUTS } else { 1 };
                for Output { text, features, .. } in
                    model.outputs(example.source, example.draft, model.config.beam, count)
                {
                    let counts = counted
                        .entry(text)
                        .or_insert_with_key(|text| metric.count(text, &[example.target]));
                    first.get_or_insert_with(|| counts.clone());
                    if list.iter().all(|known| known.features != features) {
                        list.push(Scored { features, counts: counts.clone() });
                    }
                }
                first.unwrap_or_default()
            },
        );
        let mut totals = Vec::new();
        firsts.collect::<Vec<_>>().iter().for_each(|counts| mert::add(&mut totals, counts, 1.0));
        progress(Stage::Tuning(metric.score(&totals)));
        if mert::merit(metric, &totals) > best.0 {
            best = (mert::merit(metric, &totals), model.config.weights);
        }
        if round < ROUNDS {
            model.config.weights = mert::optimise(&lists, metric, model.config.weights, random);
        }
    }
    best.1
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Report { metric, score, segments, baseline, .. } = self;
        let Comparison { difference, confidence, improved, harmed, .. } = baseline;
        let (other, fallback) = match self.role {
            Role::Editor => ("the drafts", "the saved editor changes nothing"),
            Role::Translator => ("untuned weights", "the untuned weights were saved"),
        };
        write!(
            f,
            "{metric} on {segments} held-out segments: {score:.2}, against {:.2} for {other} \
             ({difference:+.2}, 95% interval {:+.2} to {:+.2}); {improved} improved, {harmed} harmed.",
            baseline.score, confidence.low, confidence.high
        )?;
        if self.has_gain { Ok(()) } else { write!(f, " That is no gain, so {fallback}.") }
    }
}
