//! Trains an editor on people's corrections.

use serde::Serialize;

use super::card::card;
use super::tuning::{Gain, tune};
use super::{Recipe, Result, encode_parts, end_token};
use crate::model::architecture::Architecture;
use crate::model::editor::{CONFIG_FILE, EditorConfig, Template};
use crate::model::{Model, catalogue};
use crate::tasks::engine::{Corrector, Notation};
use crate::text::Triplet;
use crate::train::{Example, History, Progress, Trainer, Workshop};

const SMALL_T5: &str = "google-t5/t5-small";
const MULTILINGUAL_BERT: &str = "google-bert/bert-base-multilingual-cased";
const BASE_T5: &str = "google-t5/t5-base";

/// What training an editor achieved.
#[derive(Clone, Debug, Serialize)]
pub struct EditorReport {
    /// The settings that were saved.
    pub config: EditorConfig,
    /// The change on the held-out corrections.
    pub gain: Gain,
    /// The course of the run.
    #[serde(skip)]
    pub history: History,
}

/// Trains an editor from `from` to `to`, tunes its decoding, and writes its folder.
///
/// `synthetic` triplets are trained on like `corrections`, but never held out. A beam of width
/// `beam` is tried beside greedy search.
pub fn train_editor(
    recipe: &Recipe,
    [from, to]: [&str; 2],
    [corrections, synthetic]: [&[Triplet]; 2],
    beam: usize,
    report: &mut dyn FnMut(Progress),
) -> Result<EditorReport> {
    let mut parts = recipe.split(corrections, |triplet| &triplet.src)?;
    let held_sources: rustc_hash::FxHashSet<_> =
        parts[1].iter().map(|triplet| &triplet.src).collect();
    parts[0].extend(synthetic.iter().filter(|triplet| !held_sources.contains(&triplet.src)));
    let workshop = Workshop::open(&recipe.output)?;
    let base = base_for(recipe, from, to)?;
    let trainer = Trainer::open(&base, None, &recipe.settings, &recipe.load)?;
    let model = trainer.model();
    let inherited =
        EditorConfig::of(&base, &recipe.load)?.filter(|config| config.serves(Some(from), Some(to)));
    // A template that was written for one encoder does not suit several.
    let inherited = inherited.filter(|_| recipe.settings.architecture == Architecture::Plain);
    let config = inherited.map_or_else(|| EditorConfig::untuned(model, from, to), Ok)?;
    let (template, end, tokenizer) =
        (Template::compile(&config, model)?, end_token(model)?, &model.tokenizer);
    let notation = Notation::of(model, template.direction())?;
    let encode = |Triplet { src, mt, pe }: &Triplet| {
        Ok(Example::of_text(
            template.encode(src, mt)?,
            &notation.write(&tokenizer.encode_target(mt)?, &tokenizer.encode_target(pe)?),
            template.direction(),
            end,
        ))
    };
    let examples = encode_parts(&parts, model, encode, report)?;
    let base = trainer.base_name().to_owned();
    let history = recipe.fit_text(trainer, &examples, &workshop, report)?;

    report(Progress::Note(&format!("tuning on {} held-out corrections", parts[1].len())));
    let trained = Model::load(&workshop.staging().to_string_lossy(), &recipe.load)?;
    let (config, gain) = tune(Corrector::new(trained, config)?, &parts[1], beam)?;
    workshop.add(CONFIG_FILE, &config.to_json())?;
    let purpose = format!(
        "An editor from {from} to {to}: it reads a source and its machine translation, and corrects it."
    );
    let results = [("Decoding", config.to_string()), ("Result", gain.to_string())];
    workshop.add("README.md", &card(recipe, &base, &history, &purpose, &results))?;
    workshop.publish()?;
    Ok(EditorReport { config, gain, history })
}

/// The pair's translation model, or its smaller relative if there is no GPU to train on.
pub(super) fn base_for(recipe: &Recipe, from: &str, to: &str) -> Result<String> {
    if let Some(base) = &recipe.base {
        return Ok(base.clone());
    }
    if recipe.settings.architecture == Architecture::Bert {
        return Ok(MULTILINGUAL_BERT.to_owned());
    }
    Ok(match catalogue::default_translator(from, to)? {
        BASE_T5 if recipe.load.device.adapter().is_err() => SMALL_T5.to_owned(),
        usual => usual.to_owned(),
    })
}
