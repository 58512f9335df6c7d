//! Trains a translator against a discriminator, which then serves as a quality estimator.
//!
//! In each round the translator draws two samples of some sources. The discriminator learns to
//! tell them from the references, and the translator then learns from the references and, by the
//! policy gradient, to prefer the sample that fooled the discriminator more.

use serde::Serialize;

use super::card::card;
use super::editor::base_for;
use super::estimator::USUAL_ENCODER;
use super::translator::{compare, translate};
use super::{Recipe, Result, encode_parts, end_token};
use crate::compute::plan::Criterion;
use crate::metrics::{Bleu, Comparison};
use crate::model::estimator::{Architecture, CONFIG_FILE, EstimatorConfig};
use crate::model::{Direction, LoadOptions, Tokenizer};
use crate::search::{Sampling, Settings};
use crate::tasks::Estimator;
use crate::tasks::engine::{Generator, Request, SourceEncoder, Translation};
use crate::tasks::estimate::Sentence;
use crate::tasks::estimate::rater::{Layout, Rater};
use crate::text::Parallel;
use crate::train::{
    Example, History, Label, Method, Player, Progress, TrainError, TrainSettings, Trainer, Workshop,
};

/// Steps of each player between two drawings of samples.
const ROUND_STEPS: usize = 8;
const SAMPLING: Sampling =
    Sampling { seed: 0, temperature: 0.8, top_k: 20, top_p: 1.0, epsilon: None };
/// WGAN keeps the discriminator smooth by bounding its trained numbers.
const WEIGHT_BOUND: f32 = 0.05;
/// In standard deviations.
const LARGEST_ADVANTAGE: f32 = 2.0;
const DISCRIMINATOR: Method = Method::Lora { rank: 8, alpha: 16.0 };

/// What the two players minimise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The logistic loss.
    Gan,
    /// The squared distance from 1 for a reference, and from 0 for an output.
    Lsgan,
    /// The difference of the two scores, with bounded weights.
    Wgan,
}

impl Objective {
    fn criterion(self) -> Criterion {
        match self {
            Objective::Gan => Criterion::Logistic { column: 0 },
            Objective::Lsgan => Criterion::Squared,
            Objective::Wgan => Criterion::Linear,
        }
    }

    fn target(self, is_reference: bool) -> u32 {
        match self {
            Objective::Gan => is_reference.into(),
            Objective::Lsgan => f32::from(is_reference).to_bits(),
            Objective::Wgan => (1.0 - 2.0 * f32::from(is_reference)).to_bits(),
        }
    }

    /// The translator's adversarial loss for an output with this score.
    fn cost(self, score: f32) -> f32 {
        match self {
            Objective::Gan => (-score).max(0.0) + (-score.abs()).exp().ln_1p(),
            Objective::Lsgan => (score - 1.0).powi(2),
            Objective::Wgan => -score,
        }
    }
}

/// The rules of adversarial training.
#[derive(Clone, Debug)]
pub struct Game {
    /// The losses.
    pub objective: Objective,
    /// The encoder that the discriminator starts from. Without it, xlm-roberta-base.
    pub discriminator: Option<String>,
    /// Steps that the discriminator takes alone, at first.
    pub pretraining: usize,
    /// How much the adversarial term counts beside the references' cross-entropy.
    pub weight: f32,
}

/// What adversarial training achieved on the held-out segments.
#[derive(Clone, Debug, Serialize)]
pub struct AdversarialReport {
    /// The held-out segments.
    pub segments: usize,
    /// The new translator's greedy output against the base's.
    pub bleu: Comparison,
    /// The share of references that the discriminator scores above that output, where they differ.
    pub accuracy: f64,
    /// The discriminator's folder.
    pub discriminator: std::path::PathBuf,
    /// The course of the translator's run.
    #[serde(skip)]
    pub history: History,
}

impl std::fmt::Display for AdversarialReport {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Comparison { score, difference, confidence, .. } = self.bleu;
        write!(
            formatter,
            "BLEU {score:.2} to {:.2} on {} held-out segments: {difference:+.2} (95% interval {:+.2} to {:+.2}). \
             The discriminator prefers the reference in {:.0}% of them.",
            score + difference,
            self.segments,
            confidence.low,
            confidence.high,
            100.0 * self.accuracy
        )
    }
}

/// Writes the translator to the recipe's folder, and the discriminator beside it, with
/// `-discriminator` added to the name.
pub fn train_adversarial(
    recipe: &Recipe,
    game: &Game,
    languages: [&str; 2],
    pairs: &[Parallel],
    report: &mut dyn FnMut(Progress),
) -> Result<AdversarialReport> {
    if !(game.weight.is_finite() && game.weight >= 0.0) {
        return Err(TrainError::Setting("the adversarial weight must be 0 or more".into()).into());
    }
    let [from, to] = languages;
    let pairs: Vec<_> =
        pairs.iter().map(|pair| Parallel::new(&pair.source, &pair.target)).collect();
    let parts = recipe.split(&pairs, |pair| &pair.source)?;
    let mut beside = recipe.output.components().as_path().as_os_str().to_owned();
    beside.push("-discriminator");
    let (batch, seed) = (recipe.settings.batch, recipe.settings.seed);
    let settings = TrainSettings {
        batch,
        seed,
        batch_rows: recipe.settings.batch_rows,
        ..TrainSettings::for_labels(DISCRIMINATOR)
    };
    let other = Recipe { settings, output: beside.into(), ..recipe.clone() };
    let workshops = [Workshop::open(&recipe.output)?, Workshop::open(&other.output)?];

    let (base, config) = (base_for(recipe, from, to)?, EstimatorConfig::new(Architecture::Mono));
    let encoder = game.discriminator.as_deref().unwrap_or(USUAL_ENCODER);
    let trainers = [
        Trainer::open(&base, None, &recipe.settings, &recipe.load)?,
        Trainer::open(encoder, Some(config.head()), &other.settings, &recipe.load)?,
    ];
    let base_names = trainers.each_ref().map(|trainer| trainer.base_name().to_owned());
    let models = trainers.each_ref().map(Trainer::model);
    models[0].expect_translator()?;
    let tokenizers = models.map(|model| model.tokenizer.clone());
    let referee = Referee {
        game,
        config: &config,
        languages,
        load: &recipe.load,
        tokenizers: tokenizers.each_ref().map(|tokenizer| &**tokenizer),
        direction: models[0].direction(Some(from), Some(to))?,
        end: end_token(models[0])?,
        limits: models.map(|model| model.trained_tokens),
    };
    let mut usable = parts.clone();
    usable.iter_mut().for_each(|part| part.retain(|pair| referee.fits(pair)));
    let [written, _] = encode_parts(&parts, models[0], |pair| referee.written(pair), report)?;
    let [judged, _] =
        encode_parts(&usable, models[1], |pair| referee.judged(pair, &pair.target, true), report)?;

    let steps = recipe.settings.steps(usable[0].len());
    let classes =
        models[0].transformer.decoder.as_ref().map_or(0, |decoder| decoder.stack.vocabulary);
    let writing = Criterion::CrossEntropy { classes, smoothing: recipe.settings.label_smoothing };
    let ([first, second], [own, others], rules) = (trainers, workshops, format!("{game:?}"));
    let mut translator = Player::new(first, writing, &written, steps, &rules, own)?;
    let total = game.pretraining.saturating_add(steps);
    let mut judge =
        Player::new(second, game.objective.criterion(), &judged, total, &rules, others)?;
    translator.resume_with(&mut judge)?;
    report(Progress::Started(&judge.history));
    let mut order = None;
    while judge.history.losses.len() < total {
        let done = judge.history.losses.len();
        let count =
            ROUND_STEPS.min(if done < game.pretraining { game.pretraining } else { total } - done);
        let batches: Vec<_> = (done..done + count)
            .map(|step| recipe.settings.batch_at(step, &usable[0], &mut order))
            .collect();
        referee.play(&batches, [&mut translator, &mut judge], seed ^ done as u64, report)?;
        translator.save_with(&mut judge)?;
    }

    report(Progress::Note(&format!("translating {} held-out segments", parts[1].len())));
    let before = translate(&base, languages, &parts[1], &recipe.load)?;
    let after = translate(&translator.stage(&[])?, languages, &parts[1], &recipe.load)?;
    let differing = parts[1].iter().zip(&after).filter(|(pair, output)| pair.target != **output);
    let texts: Vec<_> = differing
        .flat_map(|(pair, output)| [&pair.target, output].map(|text| [pair.source.as_str(), text]))
        .collect();
    let scores = referee.scores(&mut judge, &texts)?;
    let preferred = scores.chunks(2).filter(|scores| scores[0] > scores[1]).count();
    let result = AdversarialReport {
        segments: after.len(),
        bleu: compare(&Bleu::default(), [&after, &before], &parts[1])?,
        accuracy: preferred as f64 / (scores.len() / 2).max(1) as f64,
        discriminator: other.output.clone(),
        history: translator.history.clone(),
    };
    judge.workshop.add(CONFIG_FILE, &config.to_json())?;
    let facts = [
        ("Objective", format!("{:?}", game.objective).to_uppercase()),
        ("Result", result.to_string()),
    ];
    for (player, recipe, base, purpose) in [
        (
            judge,
            &other,
            &base_names[1],
            "A quality estimator that learnt to tell people's translations from a model's.",
        ),
        (
            translator,
            recipe,
            &base_names[0],
            &format!(
                "A model that translates from {from} to {to}, trained against a discriminator."
            ),
        ),
    ] {
        player.workshop.add("README.md", &card(recipe, base, &player.history, purpose, &facts))?;
        player.workshop.publish()?;
    }
    Ok(result)
}

/// Turns each player's output into the other's examples. Pairs hold the translator's, then the
/// discriminator's.
struct Referee<'a> {
    game: &'a Game,
    config: &'a EstimatorConfig,
    languages: [&'a str; 2],
    load: &'a LoadOptions,
    tokenizers: [&'a Tokenizer; 2],
    limits: [usize; 2],
    direction: Direction,
    end: u32,
}

impl Referee<'_> {
    fn written(&self, pair: &Parallel) -> Result<Example> {
        let (source, target) =
            SourceEncoder::new(self.tokenizers[0], &self.direction).encode_pair(pair)?;
        Ok(Example::of_text(source, &target, &self.direction, self.end))
    }

    fn judged(&self, pair: &Parallel, translation: &str, is_reference: bool) -> Result<Example> {
        // Characters that the translator cannot write would give every reference away.
        let written =
            self.tokenizers[0].decode_target(&self.tokenizers[0].encode_target(translation)?);
        let Layout { input, .. } =
            Layout::new(sentence([&pair.source, &written]), self.config, self.tokenizers[1])?;
        let label = Label {
            criterion: 0,
            row: 0,
            target: self.game.objective.target(is_reference),
            weight: 1.0,
        };
        Ok(Example { input, labels: vec![label] })
    }

    fn fits(&self, pair: &Parallel) -> bool {
        let examples = [self.written(pair), self.judged(pair, &pair.target, true)];
        examples
            .iter()
            .zip(self.limits)
            .all(|(example, limit)| example.as_ref().is_ok_and(|one| one.input.rows() <= limit))
    }

    /// A text that is too long for the discriminator gets NaN.
    fn scores(&self, judge: &mut Player, texts: &[[&str; 2]]) -> Result<Vec<f32>> {
        let rater = Rater::load(&judge.stage(&["score".into()])?, self.config.clone(), self.load)?;
        let fitting: Vec<_> =
            texts.iter().map(|&texts| rater.fits(sentence(texts)).unwrap_or(false)).collect();
        let sentences: Vec<_> = texts
            .iter()
            .zip(&fitting)
            .filter(|(_, fits)| **fits)
            .map(|(&texts, _)| sentence(texts))
            .collect();
        let mut readings = Estimator::of(rater).read(&sentences, &mut || {})?.into_iter();
        Ok(fitting
            .iter()
            .map(|&fits| {
                fits.then(|| readings.next()).flatten().map_or(f32::NAN, |reading| reading.score)
            })
            .collect())
    }

    fn play(
        &self,
        batches: &[Vec<&Parallel>],
        [translator, judge]: [&mut Player; 2],
        seed: u64,
        report: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let is_pretraining = judge.history.losses.len() < self.game.pretraining;
        let pairs = batches.concat();
        let sampling = Some(Sampling { seed, ..SAMPLING });
        let settings = Settings {
            beam: 1,
            n_best: if is_pretraining { 1 } else { 2 },
            sampling,
            ..Settings::default()
        };
        let requests: Vec<_> =
            pairs.iter().map(|pair| Request::new(&pair.source, &settings)).collect();
        let [from, to] = self.languages.map(Some);
        let mut samples = Generator::load(&[&translator.stage(&[])?], from, to, self.load)?
            .generate(&requests, &mut |_| {})?;
        // They come best first, and the discriminator should see a fair draw.
        let mut random = fastrand::Rng::with_seed(seed);
        samples.iter_mut().for_each(|samples| random.shuffle(samples));

        let mut drawn = samples.iter();
        for batch in batches {
            let mut examples = Vec::new();
            for (pair, samples) in batch.iter().zip(&mut drawn) {
                examples.extend([
                    self.judged(pair, &pair.target, true)?,
                    self.judged(pair, &samples[0].text, false)?,
                ]);
            }
            judge.step(&examples)?;
            if self.game.objective == Objective::Wgan {
                judge.clamp(WEIGHT_BOUND)?;
            }
            report(Progress::Stepped(&judge.history));
        }
        if is_pretraining {
            return Ok(());
        }

        let texts = pairs.iter().zip(&samples).flat_map(|(pair, samples)| {
            samples.iter().map(|sample| [pair.source.as_str(), &sample.text])
        });
        let scores = self.scores(judge, &texts.collect::<Vec<_>>())?;
        let mut drawn = samples.iter().zip(advantages(&scores, self.game.objective));
        for batch in batches {
            let mut examples = Vec::new();
            for (pair, (samples, advantage)) in batch.iter().zip(&mut drawn) {
                let reference = self.written(pair)?;
                let weight = self.game.weight * advantage;
                for (Translation { tokens, .. }, weight) in
                    samples.iter().zip([weight, -weight]).filter(|_| weight != 0.0)
                {
                    let source = reference.input.sequences[0].tokens.clone();
                    let mut example = Example::of_text(source, tokens, &self.direction, self.end);
                    example.labels.iter_mut().for_each(|label| label.weight = weight);
                    examples.push(example);
                }
                examples.push(reference);
            }
            translator.step(&examples)?;
        }
        Ok(())
    }
}

fn sentence(texts: [&str; 2]) -> Sentence<'_> {
    Sentence { texts, words: [&[]; 2] }
}

/// How much less the first of each two samples costs than the second, in standard deviations.
fn advantages(scores: &[f32], objective: Objective) -> Vec<f32> {
    let difference = |scores: &[f32]| objective.cost(scores[1]) - objective.cost(scores[0]);
    let differences: Vec<_> = scores
        .chunks_exact(2)
        .map(difference)
        .map(|one| if one.is_finite() { one } else { 0.0 })
        .collect();
    let spread =
        (differences.iter().map(|one| one * one).sum::<f32>() / differences.len() as f32).sqrt();
    differences
        .iter()
        .map(|one| (one / spread.max(1e-12)).clamp(-LARGEST_ADVANTAGE, LARGEST_ADVANTAGE))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_that_looks_more_like_a_reference_has_the_advantage() {
        for objective in [Objective::Gan, Objective::Lsgan, Objective::Wgan] {
            let found = advantages(&[0.9, 0.1, 0.1, 0.9, 0.4, 0.4, f32::NAN, 0.2], objective);
            let expected = [2f32.sqrt(), -(2f32.sqrt()), 0.0, 0.0];
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
        }
        assert!((Objective::Gan.cost(0.0) - 2f32.ln()).abs() < 1e-6);
    }
}
