//! Fine-tunes a translation model on parallel text.

use serde::Serialize;

use super::card::card;
use super::editor::base_for;
use super::tuning::BOOTSTRAP;
use super::{Recipe, Result, encode_parts, end_token};
use crate::metrics::{Chrf, Comparison, Statistics};
use crate::search::Settings;
use crate::tasks::engine::Generator;
use crate::tasks::{TranslateOptions, Translator};
use crate::text::Markup;
use crate::train::{Example, History, Method, Progress, Trainer, Workshop};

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

/// Trains a model from `from` to `to` on `(source, target)` pairs, and writes its folder.
///
/// Each of `monolingual` is a target that gets an empty, dummy source. The encoder and the
/// embeddings are then frozen, so that they do not learn to ignore sources.
pub fn train_translator(
    recipe: &Recipe,
    [from, to]: [&str; 2],
    pairs: &[(String, String)],
    monolingual: &[String],
    report: &mut dyn FnMut(Progress),
) -> Result<TranslatorReport> {
    let mut recipe = recipe.clone();
    if !monolingual.is_empty() {
        recipe.settings.frozen.extend(["encoder".into(), "embeddings".into()]);
    }
    let dummies: Vec<_> =
        monolingual.iter().map(|target| (String::new(), target.clone())).collect();
    let mut parts = recipe.split(pairs, |pair| &pair.0)?;
    let held_targets: rustc_hash::FxHashSet<_> = parts[1].iter().map(|pair| &pair.1).collect();
    parts[0].extend(dummies.iter().filter(|pair| !held_targets.contains(&pair.1)));
    let workshop = Workshop::open(&recipe.output)?;
    let base = base_for(&recipe, from, to)?;
    let trainer = Trainer::open(&base, None, &recipe.settings, &recipe.load)?;
    let model = trainer.model();
    let (direction, end, tokenizer) =
        (model.direction(Some(from), Some(to))?, end_token(model)?, &model.tokenizer);
    let encode = |(source, target): &(String, String)| {
        let source = direction
            .frame(&tokenizer.encode_source(&format!("{}{source}", direction.text_prefix))?);
        Ok(Example::of_text(source, &tokenizer.encode_target(target)?, &direction, end))
    };
    let examples = encode_parts(&parts, model, encode, report)?;
    let base_name = trainer.base_name().to_owned();
    let history = recipe.fit_text(trainer, &examples, &workshop, report)?;

    report(Progress::Note(&format!("translating {} held-out segments", parts[1].len())));
    let (sources, references): (Vec<_>, Vec<_>) = parts[1].iter().map(|&pair| pair.clone()).unzip();
    let translate = |model: &str| -> Result<Vec<String>> {
        let generator = Generator::load(&[model], Some(from), Some(to), &recipe.load)?;
        let settings = Some(Settings { beam: 1, sampling: None, ..generator.settings() });
        let mut translator = Translator::new(
            generator,
            TranslateOptions { settings, ..TranslateOptions::default() },
        );
        let outcomes = translator
            .translate(&sources.iter().map(Markup::from).collect::<Vec<_>>(), &mut |_| {})?;
        Ok(outcomes.into_iter().map(|outcome| outcome.target.text).collect())
    };
    let before =
        if recipe.settings.method == Method::Scratch { sources.clone() } else { translate(&base)? };
    let (after, metric) = (translate(&workshop.staging().to_string_lossy())?, Chrf::default());
    let statistics = |texts: &[String]| Statistics::collect(&metric, texts, &[&references]);
    let chrf = BOOTSTRAP.compare(&statistics(&after)?, &statistics(&before)?)?;
    let result = TranslatorReport { segments: sources.len(), chrf, history };
    let purpose = format!("A model that translates from {from} to {to}.");
    workshop.add(
        "README.md",
        &card(&recipe, &base_name, &result.history, &purpose, &[("Result", result.to_string())]),
    )?;
    workshop.publish()?;
    Ok(result)
}
