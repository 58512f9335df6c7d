//! Training from text: editors, translators, estimators and classifiers.

mod adversarial;
mod alignment;
mod card;
mod classifier;
mod editor;
mod estimator;
mod labels;
mod translator;
mod tuning;

use std::hash::Hash;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use adversarial::{AdversarialReport, Game, Objective, train_adversarial};
pub use alignment::{Misalignment, misalignment};
pub use classifier::{Agreement, ClassifierReport, Labelled, Target, train_classifier};
pub use editor::{EditorReport, train_editor};
pub use estimator::{Correlation, EstimatorReport, train_estimator};
pub use labels::{Judged, WordTags};
pub use translator::{TranslatorReport, train_translator};
pub use tuning::Gain;

use super::TaskError;
use super::engine::EngineError;
use crate::compute::plan::Criterion;
use crate::model::{LoadOptions, Model, ModelError};
use crate::train::{Example, History, Progress, TrainError, TrainSettings, Trainer, Workshop};

/// With fewer examples, too few can be held out to tell whether training helped.
pub const MIN_EXAMPLES: usize = 50;

/// Why a model could not be trained or tried out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LearnError {
    /// Training failed.
    #[error(transparent)]
    Train(#[from] TrainError),
    /// The trained model failed on the held-out examples.
    #[error(transparent)]
    Task(#[from] TaskError),
    /// The held-out examples could not be scored.
    #[error(transparent)]
    Metric(#[from] crate::metrics::Error),
}

impl From<ModelError> for LearnError {
    fn from(error: ModelError) -> Self {
        LearnError::Train(error.into())
    }
}

impl From<EngineError> for LearnError {
    fn from(error: EngineError) -> Self {
        LearnError::Task(error.into())
    }
}

type Result<T, Error = LearnError> = std::result::Result<T, Error>;

/// What every kind of training needs.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The hub id or folder to start from. Without it, one that suits the task.
    pub base: Option<String>,
    /// How to train.
    pub settings: TrainSettings,
    /// Where to train.
    pub load: LoadOptions,
    /// Examples kept out of training, to measure and tune on. Without it, a tenth, up to 500.
    pub held_out: Option<usize>,
    /// What the model's card says that the data was.
    pub data: String,
    /// The folder to write, which must be new or empty.
    pub output: PathBuf,
}

impl Recipe {
    /// Parts examples into those to train on and those held out. Examples with the same `key` stay
    /// together, or the held-out part would flatter the model.
    fn split<'a, T, Key: Eq + Hash>(
        &self,
        all: &'a [T],
        key: impl Fn(&'a T) -> Key,
    ) -> Result<[Vec<&'a T>; 2]> {
        let (mut places, mut groups) = (FxHashMap::default(), Vec::<Vec<_>>::new());
        for example in all {
            let place = *places.entry(key(example)).or_insert(groups.len());
            groups.resize(groups.len().max(place + 1), Vec::new());
            groups[place].push(example);
        }
        let count = groups.len();
        let held = self.held_out.unwrap_or((count / 10).clamp(MIN_EXAMPLES / 5, 500));
        if count < MIN_EXAMPLES {
            let reason = format!(
                "{count} distinct examples are too few; training needs {MIN_EXAMPLES}, and gains usually need thousands"
            );
            return Err(TrainError::Data(reason).into());
        }
        if !(2..count).contains(&held) {
            return Err(TrainError::Setting(format!(
                "from 2 to {} examples can be held out",
                count - 1
            ))
            .into());
        }
        fastrand::Rng::with_seed(self.settings.seed).shuffle(&mut groups);
        Ok([groups[held..].concat(), groups[..held].iter().map(|group| group[0]).collect()])
    }

    fn text_criterion(&self, model: &Model) -> Criterion {
        let classes =
            model.transformer.decoder.as_ref().map_or(0, |decoder| decoder.stack.vocabulary);
        Criterion::CrossEntropy { classes, smoothing: self.settings.label_smoothing }
    }

    /// Trains a decoder, and leaves it in the workshop's staging folder.
    fn fit_text(
        &self,
        trainer: Trainer,
        [examples, held_out]: &[Vec<Example>; 2],
        workshop: &Workshop,
        report: &mut dyn FnMut(Progress),
    ) -> Result<History> {
        let criterion = self.text_criterion(trainer.model());
        Ok(trainer.fit(&[criterion], [examples, held_out], &[], workshop, report)?)
    }
}

/// Encodes both parts, and leaves out with a note whatever is too long for the model.
fn encode_parts<T: Sync>(
    parts: &[Vec<&T>; 2],
    model: &Model,
    encode: impl Fn(&T) -> Result<Example> + Sync,
    report: &mut dyn FnMut(Progress),
) -> Result<[Vec<Example>; 2]> {
    let decoder = model.transformer.decoder.iter().map(|decoder| decoder.stack.max_tokens);
    let limit = decoder.fold(model.trained_tokens, usize::min);
    let fits = |example: &Example| {
        let lengths = example.input.sequences.iter().map(|sequence| sequence.tokens.len());
        lengths.fold(example.input.second.len(), usize::max) <= limit
    };
    let mut encoded = [Vec::new(), Vec::new()];
    for (part, encoded) in parts.iter().zip(&mut encoded) {
        *encoded = part.par_iter().map(|example| encode(example)).collect::<Result<_>>()?;
        encoded.retain(fits);
    }
    let (all, kept) = (parts[0].len() + parts[1].len(), encoded[0].len() + encoded[1].len());
    if kept < MIN_EXAMPLES {
        return Err(TrainError::Data(format!("only {kept} of {all} examples fit the model's {limit} tokens; split them into sentences")).into());
    }
    if kept < all {
        report(Progress::Note(&format!(
            "leaving out {} of {all} examples, which have more than {limit} tokens",
            all - kept
        )));
    }
    Ok(encoded)
}

/// The token that ends a model's output.
fn end_token(model: &Model) -> Result<u32> {
    let end = model.generation.end_tokens.first().copied();
    Ok(end
        .ok_or_else(|| ModelError::Unsuitable("the model's settings lack `eos_token_id`".into()))?)
}
