//! Fine-tunes a translation model on parallel text.

use serde::Serialize;

use super::card::card;
use super::editor::base_for;
use super::tuning::BOOTSTRAP;
use super::{Recipe, Result, encode_parts, end_token};
use crate::metrics::{Chrf, Comparison, Metric, Statistics};
use crate::model::LoadOptions;
use crate::model::architecture::Architecture;
use crate::search::Settings;
use crate::tasks::engine::{Generator, SourceEncoder};
use crate::tasks::{TranslateOptions, Translator};
use crate::text::{Markup, Parallel};
use crate::train::{Example, History, Method, Progress, Trainer, Workshop};

/// One pair in this many loses its context, since documents begin without any.
const WITHOUT_CONTEXT: usize = 4;

/// What training a translator achieved.
#[derive(Clone, Debug, Serialize)]
pub struct TranslatorReport {
    /// The held-out segments.
    pub segments: usize,
    /// The new model's greedy translations of them against the base's, or against copying the
    /// source if it started from random weights.
    pub chrf: Comparison,
    /// The course of the run.
    #[serde(skip)]
    pub history: History,
}

impl std::fmt::Display for TranslatorReport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Comparison { score, difference, confidence, .. } = self.chrf;
        write!(
            formatter,
            "chrF {score:.2} to {:.2} on {} held-out segments: {difference:+.2} (95% interval {:+.2} to {:+.2}).{}",
            score + difference,
            self.segments,
            confidence.low,
            confidence.high,
            if difference > 0.0 { "" } else { " No gain was found." },
        )
    }
}

/// Trains a model from `from` to `to` on `pairs`, and writes its folder.
///
/// Each of `monolingual` is a target that gets an empty, dummy source. The encoder and the
/// embeddings are then frozen, so that they do not learn to ignore sources.
pub fn train_translator(
    recipe: &Recipe,
    [from, to]: [&str; 2],
    pairs: &[Parallel],
    monolingual: &[String],
    report: &mut dyn FnMut(Progress),
) -> Result<TranslatorReport> {
    let mut recipe = recipe.clone();
    if !monolingual.is_empty() {
        recipe.settings.frozen.extend(["encoder".into(), "embeddings".into()]);
    }
    let dummies: Vec<_> = monolingual.iter().map(|target| Parallel::new("", target)).collect();
    let workshop = Workshop::open(&recipe.output)?;
    let base = base_for(&recipe, from, to)?;
    let trainer = Trainer::open(&base, None, &recipe.settings, &recipe.load)?;
    let model = trainer.model();
    let (direction, end) = (model.direction(Some(from), Some(to))?, end_token(model)?);
    model.expect_translator()?;
    let mut pairs = pairs.to_vec();
    let mut random = fastrand::Rng::with_seed(!recipe.settings.seed);
    for pair in &mut pairs {
        match model.architecture == Architecture::Plain || random.usize(..WITHOUT_CONTEXT) == 0 {
            true => pair.earlier = Default::default(),
            false => pair.shorten_context([from, to]),
        }
    }
    let mut parts = recipe.split(&pairs, |pair| &pair.source)?;
    let held_targets: rustc_hash::FxHashSet<_> = parts[1].iter().map(|pair| &pair.target).collect();
    parts[0].extend(dummies.iter().filter(|pair| !held_targets.contains(&pair.target)));
    let encoder = SourceEncoder::new(&model.tokenizer, &direction);
    let encode = |pair: &Parallel| {
        let (source, target) = encoder.encode_pair(pair)?;
        Ok(Example::of_text(source, &target, &direction, end))
    };
    let examples = encode_parts(&parts, model, encode, report)?;
    let base_name = trainer.base_name().to_owned();
    let history = recipe.fit_text(trainer, &examples, &workshop, report)?;

    report(Progress::Note(&format!("translating {} held-out segments", parts[1].len())));
    let translated = |model: &str| translate(model, [from, to], &parts[1], &recipe.load);
    let before = match recipe.settings.method {
        Method::Scratch => parts[1].iter().map(|pair| pair.source.clone()).collect(),
        _ => translated(&base)?,
    };
    let after = translated(&workshop.staging().to_string_lossy())?;
    let chrf = compare(&Chrf::default(), [&after, &before], &parts[1])?;
    let result = TranslatorReport { segments: after.len(), chrf, history };
    let purpose = format!("A model that translates from {from} to {to}.");
    workshop.add(
        "README.md",
        &card(&recipe, &base_name, &result.history, &purpose, &[("Result", result.to_string())]),
    )?;
    workshop.publish()?;
    Ok(result)
}

/// A model's greedy translations of the pairs' sources, each on its own.
pub(super) fn translate(
    model: &str,
    [from, to]: [&str; 2],
    pairs: &[&Parallel],
    load: &LoadOptions,
) -> Result<Vec<String>> {
    let generator = Generator::load(&[model], Some(from), Some(to), load)?;
    let settings = Some(Settings { beam: 1, sampling: None, ..generator.settings() });
    let mut translator =
        Translator::new(generator, TranslateOptions { settings, ..TranslateOptions::default() });
    let sources: Vec<_> = pairs.iter().map(|pair| Markup::from(&pair.source)).collect();
    Ok(translator
        .translate(&sources, &mut |_| {})?
        .into_iter()
        .map(|outcome| outcome.target.text)
        .collect())
}

pub(super) fn compare(
    metric: &dyn Metric,
    [after, before]: [&[String]; 2],
    pairs: &[&Parallel],
) -> Result<Comparison> {
    let references = [pairs.iter().map(|pair| pair.target.clone()).collect::<Vec<_>>()];
    let statistics = |texts| Statistics::collect(metric, texts, &references);
    Ok(BOOTSTRAP.compare(&statistics(after)?, &statistics(before)?)?)
}
