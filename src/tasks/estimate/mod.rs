//! Quality estimation: how good a translation is, without a reference.

mod classifier;
mod likelihood;
mod parts;
pub(super) mod rater;
mod steering;

use std::ops::Range;

use rayon::prelude::*;

pub use classifier::{Classifier, Prediction};
pub use steering::{Reranked, Steer, Steering};

use super::TaskError;
use super::engine::{EngineError, Generator};
use super::progress::Progress;
use crate::compute::Precision;
use crate::model::estimator::EstimatorConfig;
use crate::model::language::primary;
use crate::model::{LoadOptions, catalogue};
use crate::text::{Doubt, Flag, FlagKind, Languages, Markup, Outcome, Quality};
pub(super) use parts::word_ranges;
use parts::{Part, Parted};
use rater::Rater;

/// Estimators learn from single sentences, and their scores collapse on longer text.
const MAX_TOKENS: usize = 256;

/// A word, or the gap before or after one.
#[derive(Clone, Debug, PartialEq)]
pub struct Tagged {
    /// Its bytes in the segment's text. A gap has none.
    pub range: Range<usize>,
    /// How likely it is to be wrong, or for a gap to lack something.
    pub probability: f32,
    /// Whether that passes the model's threshold.
    pub is_bad: bool,
}

/// What an estimator makes of one translation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// Higher is better. Its scale is the model's.
    pub score: f32,
    /// The translation's words. It and the next two are empty if the model tags no words.
    pub words: Vec<Tagged>,
    /// The gap before each word, and the one after the last.
    pub gaps: Vec<Tagged>,
    /// The source's words, which are bad where they were mistranslated or left out.
    pub source_words: Vec<Tagged>,
    /// A poor score, a segment that had to be scored in parts, and what the usual checks found.
    pub flags: Vec<Flag>,
}

impl Estimate {
    /// Gaps and words in turn, as WMT's tag files list them.
    pub fn tags(&self) -> impl Iterator<Item = &Tagged> {
        let words = self.words.iter().map(Some).chain([None]);
        self.gaps.iter().zip(words).flat_map(|(gap, word)| [Some(gap), word]).flatten()
    }

    /// Whether a check failed, whatever the score.
    pub fn is_faulty(&self) -> bool {
        self.flags.iter().any(|flag| ![FlagKind::Quality, FlagKind::Chunked].contains(&flag.kind))
    }

    /// The score with the bad words and gaps, for a review.
    pub fn quality(&self) -> Quality {
        let doubt = |tag: &Tagged| Doubt { range: tag.range.clone(), probability: tag.probability };
        Quality {
            score: self.score,
            doubts: self.tags().filter(|tag| tag.is_bad).map(doubt).collect(),
        }
    }
}

/// A source and its translation, with the bytes of each one's words.
#[derive(Clone, Copy)]
pub(super) struct Sentence<'a> {
    pub texts: [&'a str; 2],
    pub words: [&'a [Range<usize>]; 2],
}

/// One model's numbers for a [`Sentence`].
#[derive(Clone, Debug, Default)]
pub(super) struct Reading {
    pub score: f32,
    /// The probabilities that source words, target words and gaps are bad. Any may be empty.
    pub bad: [Vec<f32>; 3],
}

enum Scorer {
    Trained(Box<Rater>),
    Likelihood(Box<Generator>),
}

/// Scores translations and tags their words.
///
/// ```no_run
/// use postedit::tasks::Estimator;
///
/// let mut estimator = Estimator::load(&[], None, None, &Default::default())?;
/// let estimate = estimator.estimate_text("The gate is open.", "Das Tor ist geschlossen.")?;
/// println!("{:.2}", estimate.score);
/// # Ok::<(), postedit::tasks::TaskError>(())
/// ```
pub struct Estimator {
    /// Takes words to end only at white space, as they do in text that is already tokenised.
    pub tokenized: bool,
    /// The source and target languages, which help to split sentences. Either may be empty.
    pub languages: [String; 2],
    scorers: Vec<Scorer>,
}

impl Estimator {
    /// Loads models by hub id or folder. Several form an ensemble; none means the built-in one.
    ///
    /// A translation model gives a score without any training, from its own probabilities.
    pub fn load(
        models: &[&str],
        from: Option<&str>,
        to: Option<&str>,
        options: &LoadOptions,
    ) -> Result<Self, TaskError> {
        let load = |&name: &&str| -> Result<_, EngineError> {
            Ok(match EstimatorConfig::of(name, options)? {
                Some(config) => Scorer::Trained(Box::new(Rater::estimator(name, config, options)?)),
                None => Scorer::Likelihood(Box::new(Generator::load(&[name], from, to, options)?)),
            })
        };
        let usual = [catalogue::BUILT_IN_ESTIMATOR.name];
        let models = if models.is_empty() { &usual } else { models };
        Ok(Estimator {
            tokenized: false,
            languages: [from, to].map(|code| code.unwrap_or_default().to_owned()),
            scorers: models.iter().map(load).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn of(rater: Rater) -> Self {
        Estimator {
            tokenized: false,
            languages: Default::default(),
            scorers: vec![Scorer::Trained(Box::new(rater))],
        }
    }

    /// Estimates one translation.
    pub fn estimate_text(
        &mut self,
        source: &str,
        translation: &str,
    ) -> Result<Estimate, TaskError> {
        Ok(self
            .estimate(&[(source.into(), translation.into())], &mut |_| {})?
            .pop()
            .unwrap_or_default())
    }

    /// Returns an estimate for each `(source, translation)`, and calls `progress` with the number
    /// newly done. A segment's score is the mean of its sentences', weighted by their lengths.
    pub fn estimate(
        &mut self,
        segments: &[(Markup, Markup)],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Estimate>, TaskError> {
        if let Some(index) =
            segments.iter().position(|(source, target)| !source.is_valid() || !target.is_valid())
        {
            return Err(TaskError::InvalidCodes { index });
        }
        let languages = Languages::new(&primary(&self.languages[0]), &primary(&self.languages[1]));
        let mut parted: Vec<_> = segments
            .par_iter()
            .map(|(source, target)| Parted::new([source, target], &languages, self.tokenized))
            .collect();
        for (index, segment) in parted.iter_mut().enumerate() {
            segment
                .fit(|sentence| self.fits(sentence))
                .map_err(|cause| TaskError::Engine { index: Some(index), cause })?;
        }
        let owners: Vec<_> = parted
            .iter()
            .enumerate()
            .flat_map(|(index, segment)| segment.parts.iter().map(move |_| index))
            .collect();
        let sentences: Vec<_> =
            parted.iter().flat_map(|segment| segment.parts.iter().map(Part::sentence)).collect();
        let mut progress =
            Progress::new(progress, segments.len(), sentences.len() * self.scorers.len());
        let readings = self.read(&sentences, &mut || progress.advance());
        let mut readings = readings
            .map_err(|error| TaskError::in_segment(error, |index| owners.get(index).copied()))?
            .into_iter();
        progress.finish();
        let (thresholds, poor) = self.limits();
        Ok(parted
            .iter()
            .map(|segment| {
                segment.join(readings.by_ref().take(segment.parts.len()), thresholds, poor)
            })
            .collect())
    }

    /// Gives the outcome of each source its quality, and the estimate's flags.
    pub fn annotate<'a>(
        &mut self,
        sources: impl Iterator<Item = &'a Markup>,
        outcomes: &mut [Outcome],
    ) -> Result<(), TaskError> {
        let segments: Vec<_> = sources
            .zip(&*outcomes)
            .map(|(source, outcome)| (source.clone(), outcome.target.clone()))
            .collect();
        for (outcome, estimate) in outcomes.iter_mut().zip(self.estimate(&segments, &mut |_| {})?) {
            outcome.quality = Some(estimate.quality());
            let is_new = |flag: &Flag| !outcome.flags.contains(flag);
            let new: Vec<_> = estimate.flags.into_iter().filter(is_new).collect();
            outcome.flags.extend(new);
        }
        Ok(())
    }

    /// The ensemble's mean reading of each sentence.
    pub(super) fn read(
        &mut self,
        sentences: &[Sentence],
        advance: &mut dyn FnMut(),
    ) -> Result<Vec<Reading>, EngineError> {
        let mut all = Vec::new();
        for scorer in &mut self.scorers {
            all.push(match scorer {
                Scorer::Trained(rater) => rater.read(sentences, advance)?,
                Scorer::Likelihood(generator) => likelihood::read(generator, sentences)?,
            });
        }
        let mean = |index: usize| {
            let readings = || all.iter().map(|readings| &readings[index]);
            let mean_of = |kind: usize| {
                let tagged: Vec<_> = readings()
                    .map(|reading| &reading.bad[kind])
                    .filter(|bad| !bad.is_empty())
                    .collect();
                let at = |place: usize| {
                    tagged.iter().map(|bad| bad[place]).sum::<f32>() / tagged.len() as f32
                };
                (0..tagged.first().map_or(0, |bad| bad.len())).map(at).collect()
            };
            Reading {
                score: readings().map(|reading| reading.score).sum::<f32>() / all.len() as f32,
                bad: [0, 1, 2].map(mean_of),
            }
        };
        Ok((0..sentences.len()).map(mean).collect())
    }

    fn fits(&self, sentence: Sentence) -> Result<bool, EngineError> {
        self.scorers.iter().try_fold(true, |fits, scorer| {
            Ok(fits
                && match scorer {
                    Scorer::Trained(rater) => rater.fits(sentence)?,
                    Scorer::Likelihood(generator) => likelihood::fits(generator, sentence)?,
                })
        })
    }

    /// The mean thresholds of the models that tag words, and the mean poor score if all have one.
    fn limits(&self) -> ([f32; 2], Option<f32>) {
        let limits = self.scorers.iter().map(|scorer| match scorer {
            Scorer::Trained(rater) => {
                (rater.tags_words().then_some(rater.config.thresholds), rater.config.poor)
            }
            Scorer::Likelihood(_) => (Some(likelihood::THRESHOLDS), None),
        });
        let thresholds: Vec<_> = limits.clone().filter_map(|limits| limits.0).collect();
        let mean = |kind: usize| {
            thresholds.iter().map(|pair| pair[kind]).sum::<f32>() / thresholds.len() as f32
        };
        (
            [0, 1].map(mean),
            limits
                .map(|limits| limits.1)
                .sum::<Option<f32>>()
                .map(|sum| sum / self.scorers.len() as f32),
        )
    }

    /// Whether any of its models tags words.
    pub fn tags_words(&self) -> bool {
        self.limits().0[0].is_finite()
    }

    /// The models' ids or folders.
    pub fn model(&self) -> String {
        let names = self.scorers.iter().map(|scorer| match scorer {
            Scorer::Trained(rater) => &rater.name,
            Scorer::Likelihood(generator) => generator.runtime.model(),
        });
        names.collect::<Vec<_>>().join(" + ")
    }

    /// The first model's device and precision.
    pub fn device(&self) -> (String, Precision) {
        match &self.scorers[0] {
            Scorer::Trained(rater) => {
                (rater.reader.member.executor.name(), rater.reader.member.executor.precision())
            }
            Scorer::Likelihood(generator) => {
                (generator.runtime.device(), generator.runtime.precision())
            }
        }
    }

    /// Replaces the number of rows that the device would choose for a pass.
    pub fn set_batch_rows(&mut self, rows: Option<usize>) {
        self.scorers.iter_mut().for_each(|scorer| match scorer {
            Scorer::Trained(rater) => rater.reader.batch_rows = rows,
            Scorer::Likelihood(generator) => generator.runtime.set_batch_rows(rows),
        });
    }

    /// What the user should hear about the models' files and their device, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let warnings = self.scorers.iter_mut().flat_map(|scorer| match scorer {
            Scorer::Trained(rater) => std::mem::take(&mut rater.warnings),
            Scorer::Likelihood(generator) => generator.runtime.take_warnings(),
        });
        warnings.collect()
    }
}
