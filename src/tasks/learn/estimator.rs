//! Trains a quality estimator on people's scores and tags.

use std::fmt;

use serde::Serialize;

use super::card::card;
use super::labels::{Judged, merged};
use super::{Recipe, Result, encode_parts};
use crate::compute::plan::Criterion;
use crate::metrics::{Confusion, mean_absolute_error, pearson, spearman};
use crate::model::estimator::{Architecture, CONFIG_FILE, EstimatorConfig};
use crate::tasks::Estimator;
use crate::tasks::estimate::rater::{GAP_COLUMN, Layout, Rater, WORD_COLUMN};
use crate::tasks::estimate::{Reading, Sentence};
use crate::train::{Example, History, Label, Progress, TrainError, Trainer, Workshop};

pub(super) const USUAL_ENCODER: &str = "FacebookAI/xlm-roberta-base";

/// Of a joint model: its score, then source words, target words and gaps.
const JOINT: [Criterion; 4] = [
    Criterion::Squared,
    Criterion::Logistic { column: WORD_COLUMN },
    Criterion::Logistic { column: WORD_COLUMN },
    Criterion::Logistic { column: GAP_COLUMN },
];
/// How much the tags of source words, target words and gaps count beside a joint model's score.
const TAG_WEIGHTS: [f32; 3] = [0.25, 1.0, 0.5];
/// The share of held-out translations that is flagged as poor.
const POOR_SHARE: f32 = 0.15;

/// How scores agree with people's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Correlation {
    /// Pearson's r.
    pub pearson: f64,
    /// Spearman's ρ.
    pub spearman: f64,
    /// The mean absolute error.
    pub mae: f64,
}

impl Correlation {
    /// Nothing if either side is constant or too short.
    pub(super) fn of(pairs: impl Iterator<Item = (f32, f32)>) -> Option<Self> {
        let (found, gold): (Vec<_>, Vec<_>) =
            pairs.map(|(found, gold)| (f64::from(found), f64::from(gold))).unzip();
        let [pearson, spearman, mae] =
            [pearson, spearman, mean_absolute_error].map(|measure| measure(&found, &gold).ok());
        Some(Correlation { pearson: pearson?, spearman: spearman?, mae: mae? })
    }
}

impl fmt::Display for Correlation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "Pearson {:.3}, Spearman {:.3}, MAE {:.3}",
            self.pearson, self.spearman, self.mae
        )
    }
}

/// What training an estimator achieved on the held-out translations.
#[derive(Clone, Debug, Serialize)]
pub struct EstimatorReport {
    /// The settings that were saved.
    pub config: EstimatorConfig,
    /// The held-out translations.
    pub segments: usize,
    /// Present if they have scores.
    pub scores: Option<Correlation>,
    /// Matthews' correlation of the target words' tags, at the threshold that was best for them.
    pub word_mcc: Option<f64>,
    /// The course of the run.
    #[serde(skip)]
    pub history: History,
}

impl fmt::Display for EstimatorReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let scores = self.scores.map(|scores| scores.to_string());
        let found: Vec<_> = scores
            .into_iter()
            .chain(self.word_mcc.map(|mcc| format!("word MCC {mcc:.3}")))
            .collect();
        let found = if found.is_empty() {
            "No agreement could be measured".into()
        } else {
            found.join(", ")
        };
        write!(formatter, "{found} on {} held-out segments.", self.segments)
    }
}

/// Trains an estimator and writes its folder.
///
/// Without an architecture, it keeps that of a base which is an estimator, or else takes the one
/// that uses all the labels. The base's own head is where its head starts.
pub fn train_estimator(
    recipe: &Recipe,
    architecture: Option<Architecture>,
    judged: &[Judged],
    report: &mut dyn FnMut(Progress),
) -> Result<EstimatorReport> {
    let base = recipe.base.as_deref().unwrap_or(USUAL_ENCODER);
    let inherited = EstimatorConfig::of(base, &recipe.load)?;
    let mut judged = merged(judged);
    let architecture =
        choose(architecture.or(inherited.as_ref().map(|config| config.architecture)), &mut judged)?;
    let inherited = inherited.filter(|config| {
        config.architecture == architecture
            && (config.labels.is_empty() || architecture == Architecture::Micro)
    });
    let mut config = EstimatorConfig {
        pairs: true,
        ..inherited.unwrap_or_else(|| EstimatorConfig::new(architecture))
    };
    let parts = recipe.split(&judged, |judged| &judged.texts[0])?;
    calibrate(&mut config, parts[0].iter().filter_map(|judged| judged.score))?;

    let workshop = Workshop::open(&recipe.output)?;
    let trainer = Trainer::open(base, Some(config.head()), &recipe.settings, &recipe.load)?;
    let tokenizer = &*trainer.model().tokenizer;
    let [examples, held_out] = encode_parts(
        &parts,
        trainer.model(),
        |judged| Ok(example(judged, Layout::new(sentence(judged), &config, tokenizer)?, &config)),
        report,
    )?;
    let (criteria, labels) = match architecture {
        Architecture::Joint => {
            (JOINT.to_vec(), ["score", "word", "gap"].map(String::from).to_vec())
        }
        Architecture::Micro => (
            vec![Criterion::CrossEntropy {
                classes: 2,
                smoothing: recipe.settings.label_smoothing,
            }],
            config.labels.clone(),
        ),
        _ => (vec![Criterion::Squared], vec!["score".into()]),
    };
    let base = trainer.base_name().to_owned();
    let history = trainer.fit(&criteria, [&examples, &held_out], &labels, &workshop, report)?;

    let rater = Rater::load(&workshop.staging().to_string_lossy(), config.clone(), &recipe.load)?;
    let held_out: Vec<_> = parts[1]
        .iter()
        .copied()
        .filter(|judged| rater.fits(sentence(judged)).unwrap_or(false))
        .collect();
    let readings = Estimator::of(rater)
        .read(&held_out.iter().map(|judged| sentence(judged)).collect::<Vec<_>>(), &mut || {})?;
    let [words, gaps] = [1, 2].map(|kind| best_threshold(&held_out, &readings, kind));
    for (threshold, best) in config.thresholds.iter_mut().zip([words, gaps]) {
        *threshold = best.map_or(*threshold, |best| best.0);
    }
    let mut scores: Vec<_> = readings.iter().map(|reading| reading.score).collect();
    let correlation = Correlation::of(
        scores.iter().zip(&held_out).filter_map(|(&found, judged)| Some((found, judged.score?))),
    );
    scores.sort_by(f32::total_cmp);
    config.poor = scores.get((POOR_SHARE * scores.len() as f32) as usize).copied();

    workshop.add(CONFIG_FILE, &config.to_json())?;
    let result = EstimatorReport {
        config,
        segments: held_out.len(),
        scores: correlation,
        word_mcc: words.map(|best| best.1),
        history,
    };
    let purpose = "A quality estimator: it reads a source and its translation, and says how good the translation is.";
    workshop.add(
        "README.md",
        &card(recipe, &base, &result.history, purpose, &[("Result", result.to_string())]),
    )?;
    workshop.publish()?;
    Ok(result)
}

/// Settles the architecture, and leaves only the translations that it can learn from.
fn choose(wanted: Option<Architecture>, judged: &mut Vec<Judged>) -> Result<Architecture> {
    let has_scores = judged.iter().any(|judged| judged.score.is_some());
    let architecture = wanted.unwrap_or(match judged.iter().any(|judged| judged.tags.is_some()) {
        true if has_scores => Architecture::Joint,
        true => Architecture::Micro,
        false => Architecture::Mono,
    });
    let had_any = !judged.is_empty();
    judged.retain(|judged| match architecture {
        Architecture::Joint => has_scores && (judged.score.is_some() || judged.tags.is_some()),
        Architecture::Micro => judged.tags.is_some(),
        _ => judged.score.is_some(),
    });
    if had_any && judged.is_empty() {
        let lacking = if has_scores { "word tags" } else { "scores" };
        return Err(TrainError::Data(format!(
            "this architecture learns from {lacking}, and there are none"
        ))
        .into());
    }
    Ok(architecture)
}

/// Maps scores to where a head learns them well: around 0, or for a cosine from 0 to 1.
pub(super) fn calibrate(
    config: &mut EstimatorConfig,
    scores: impl Iterator<Item = f32>,
) -> Result<()> {
    if config.architecture == Architecture::Micro {
        return Ok(());
    }
    let scores: Vec<_> = scores.map(f64::from).collect();
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    let spread = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>()
        / scores.len() as f64)
        .sqrt();
    if !(spread as f32).is_normal() || spread < 1e-6 * mean.abs() {
        return Err(TrainError::Data(
            "every score is the same, so there is nothing to learn".into(),
        )
        .into());
    }
    let (scale, offset) = match config.architecture {
        Architecture::Siamese => (5.0 * spread, mean - 3.0 * spread),
        _ => (spread, mean),
    };
    (config.scale, config.offset) = (scale as f32, offset as f32);
    Ok(())
}

pub(super) fn score_label(score: f32, config: &EstimatorConfig) -> Label {
    Label {
        criterion: 0,
        row: 0,
        target: ((score - config.offset) / config.scale).to_bits(),
        weight: 1.0,
    }
}

fn sentence(judged: &Judged) -> Sentence<'_> {
    let words = judged.tags.as_ref().map_or([&[][..]; 2], |tags| [&tags.words[0], &tags.words[1]]);
    Sentence { texts: [&judged.texts[0], &judged.texts[1]], words }
}

fn example(judged: &Judged, Layout { input, rows }: Layout, config: &EstimatorConfig) -> Example {
    let is_micro = config.architecture == Architecture::Micro;
    let flipped = is_micro && config.labels[0] == "BAD";
    let mut labels =
        Vec::from_iter(judged.score.filter(|_| !is_micro).map(|score| score_label(score, config)));
    for (kind, tags) in judged.tags.iter().flat_map(|tags| tags.bad.iter().enumerate()) {
        for (rows, &is_bad) in rows[kind].iter().zip(tags) {
            let (criterion, weight) =
                if is_micro { (0, 1.0) } else { (1 + kind, TAG_WEIGHTS[kind]) };
            labels.extend(rows.clone().map(|row| Label {
                criterion,
                row: row as u32,
                target: u32::from(is_bad != flipped),
                weight,
            }));
        }
    }
    // One token may span two words.
    labels.sort_by_key(|label| (label.criterion, label.row));
    labels.dedup_by_key(|label| (label.criterion, label.row));
    Example { input, labels }
}

/// The threshold with the highest Matthews correlation for one kind of tag, and that correlation.
fn best_threshold(judged: &[&Judged], readings: &[Reading], kind: usize) -> Option<(f32, f64)> {
    let tagged = judged.iter().zip(readings).filter_map(|(judged, reading)| {
        Some(reading.bad[kind].iter().zip(&judged.tags.as_ref()?.bad[kind]))
    });
    let (probabilities, gold): (Vec<f32>, Vec<_>) =
        tagged.flatten().map(|(&found, &gold)| (found, usize::from(gold))).unzip();
    let at = |threshold: f32| {
        let predicted: Vec<_> =
            probabilities.iter().map(|&found| usize::from(found >= threshold)).collect();
        Some((threshold, Confusion::of(&predicted, &gold).ok()?.matthews()))
    };
    // Below this, a tag would be wrong far more often than right.
    (4..=14u8)
        .filter_map(|twentieths| at(f32::from(twentieths) / 20.0))
        .max_by(|a, b| a.1.total_cmp(&b.1))
}
