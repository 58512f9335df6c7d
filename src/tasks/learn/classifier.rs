//! Trains an encoder to label or score single texts or pairs, as in GLUE.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::card::card;
use super::estimator::{Correlation, USUAL_ENCODER, calibrate, score_label};
use super::{Recipe, Result, encode_parts};
use crate::compute::plan::Criterion;
use crate::metrics::Confusion;
use crate::model::estimator::{Architecture, CONFIG_FILE, EstimatorConfig};
use crate::tasks::estimate::rater::{Layout, Rater};
use crate::tasks::estimate::{Classifier, Sentence};
use crate::train::{Example, History, Label, Progress, TrainError, Trainer, Workshop};

/// More classes than this suggest that the wrong column was read.
const MAX_CLASSES: usize = 1000;

/// What an input should get.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A class, by name.
    Class(String),
    /// A number.
    Score(f32),
}

/// One or two texts with their target.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled {
    /// The text, or the first of a pair.
    pub first: String,
    /// The second of a pair.
    pub second: Option<String>,
    /// All of a task's targets are of one kind.
    pub target: Target,
}

impl Labelled {
    fn texts(&self) -> [&str; 2] {
        [&self.first, self.second.as_deref().unwrap_or_default()]
    }

    fn class(&self) -> Option<&String> {
        if let Target::Class(name) = &self.target { Some(name) } else { None }
    }

    fn score(&self) -> Option<f32> {
        if let Target::Score(score) = self.target { Some(score) } else { None }
    }
}

/// How a classifier's labels agree with people's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Agreement {
    /// The share that is right.
    pub accuracy: f64,
    /// With two classes, the F1 of the later name, such as `1`. Otherwise the mean F1.
    pub f1: f64,
    /// Matthews' correlation.
    pub matthews: f64,
}

/// What training a classifier achieved.
#[derive(Clone, Debug, Serialize)]
pub struct ClassifierReport {
    /// The examples that it was tested on.
    pub examples: usize,
    /// Present for classes.
    pub classes: Option<Agreement>,
    /// Present for scores.
    pub scores: Option<Correlation>,
    /// The course of the run.
    #[serde(skip)]
    pub history: History,
}

impl fmt::Display for ClassifierReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.classes, self.scores) {
            (Some(Agreement { accuracy, f1, matthews }), _) => {
                write!(formatter, "Accuracy {accuracy:.3}, F1 {f1:.3}, Matthews {matthews:.3}")?
            }
            (_, Some(scores)) => scores.fmt(formatter)?,
            _ => formatter.write_str("No agreement could be measured")?,
        }
        write!(formatter, " on {} examples that it was not trained on.", self.examples)
    }
}

/// Trains a classifier and writes its folder. It is tested on `test`, or if that is empty on the
/// held-out examples. With `siamese`, a pair's score is the cosine of its texts.
pub fn train_classifier(
    recipe: &Recipe,
    [labelled, test]: [&[Labelled]; 2],
    siamese: bool,
    report: &mut dyn FnMut(Progress),
) -> Result<ClassifierReport> {
    let parts = recipe.split(labelled, Labelled::texts)?;
    let mut config =
        EstimatorConfig::new(if siamese { Architecture::Siamese } else { Architecture::Mono });
    config.pairs = labelled.iter().any(|example| example.second.is_some());
    config.labels = labelled
        .iter()
        .filter_map(Labelled::class)
        .cloned()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let (classes, has_scores) =
        (config.labels.len(), labelled.iter().any(|example| example.score().is_some()));
    let unknown =
        test.iter().filter_map(Labelled::class).find(|class| !config.labels.contains(class));
    let refusal = match unknown {
        _ if has_scores && classes > 0 => {
            Some("some targets are classes and some are scores".into())
        }
        _ if labelled
            .iter()
            .chain(test)
            .any(|example| example.second.is_some() != config.pairs) =>
        {
            Some("some examples have one text and some have two".into())
        }
        _ if siamese && !(has_scores && config.pairs) => {
            Some("a Siamese model needs pairs with scores".into())
        }
        _ if !has_scores && !(2..=MAX_CLASSES).contains(&classes) => {
            Some(format!("there are {classes} classes, not from 2 to {MAX_CLASSES}"))
        }
        Some(class) => {
            Some(format!("the test examples have a class `{class}` that the others lack"))
        }
        None => None,
    };
    refusal.map_or(Ok(()), |reason| Err(TrainError::Data(reason)))?;
    let count =
        |class: &String| labelled.iter().filter(|example| example.class() == Some(class)).count();
    if let Some(class) = config.labels.iter().find(|class| count(class) == 1) {
        report(Progress::Note(&format!("the class `{class}` has one example; is it a slip?")));
    }
    if has_scores {
        calibrate(&mut config, parts[0].iter().filter_map(|example| example.score()))?;
    }

    let workshop = Workshop::open(&recipe.output)?;
    let trainer = Trainer::open(
        recipe.base.as_deref().unwrap_or(USUAL_ENCODER),
        Some(config.head()),
        &recipe.settings,
        &recipe.load,
    )?;
    let tokenizer = trainer.model().tokenizer.clone();
    let number = |class: &String| config.labels.partition_point(|label| label < class);
    let encode = |example: &Labelled| {
        let label = match &example.target {
            Target::Class(class) => {
                Label { criterion: 0, row: 0, target: number(class) as u32, weight: 1.0 }
            }
            Target::Score(score) => score_label(*score, &config),
        };
        let layout =
            Layout::new(Sentence { texts: example.texts(), words: [&[]; 2] }, &config, &tokenizer)?;
        Ok(Example { input: layout.input, labels: vec![label] })
    };
    let [examples, held_out] = encode_parts(&parts, trainer.model(), encode, report)?;
    let (criterion, labels) = match has_scores {
        true => (Criterion::Squared, vec!["score".into()]),
        false => (
            Criterion::CrossEntropy { classes, smoothing: recipe.settings.label_smoothing },
            config.labels.clone(),
        ),
    };
    let base = trainer.base_name().to_owned();
    let history = trainer.fit(&[criterion], [&examples, &held_out], &labels, &workshop, report)?;

    let rater = Rater::load(&workshop.staging().to_string_lossy(), config.clone(), &recipe.load)?;
    let mut test = if test.is_empty() { parts[1].clone() } else { test.iter().collect() };
    let fits = |example: Example| {
        example.input.sequences.iter().all(|sequence| sequence.tokens.len() <= rater.max_tokens())
    };
    test.retain(|example| encode(example).is_ok_and(fits));
    let predictions = Classifier(rater)
        .classify(&test.iter().map(|example| example.texts()).collect::<Vec<_>>())?;
    let found: Vec<_> =
        predictions.iter().filter_map(|prediction| prediction.label.as_ref()).map(number).collect();
    let gold: Vec<_> = test.iter().filter_map(|example| example.class()).map(number).collect();
    let agreement = |counts: Confusion| Agreement {
        accuracy: counts.accuracy(),
        f1: if classes == 2 { counts.f1(1) } else { counts.macro_f1() },
        matthews: counts.matthews(),
    };
    let scored = predictions
        .iter()
        .zip(&test)
        .filter_map(|(found, example)| Some((found.score, example.score()?)));
    let result = ClassifierReport {
        examples: test.len(),
        classes: Confusion::of(&found, &gold).ok().map(agreement),
        scores: Correlation::of(scored),
        history,
    };

    workshop.add(CONFIG_FILE, &config.to_json())?;
    let purpose = format!(
        "A model that {} {}.",
        if has_scores { "scores" } else { "labels" },
        if config.pairs { "pairs of texts" } else { "texts" }
    );
    workshop.add(
        "README.md",
        &card(recipe, &base, &result.history, &purpose, &[("Result", result.to_string())]),
    )?;
    workshop.publish()?;
    Ok(result)
}
