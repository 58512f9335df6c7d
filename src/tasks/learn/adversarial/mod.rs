//! Trains a translator against a discriminator, which then serves as a quality estimator.
//!
//! In each round the translator draws two samples of some sources. The discriminator learns to
//! tell them from the references, and the translator then learns from the references and, by the
//! policy gradient, to prefer the sample that fooled the discriminator more.

mod objective;
mod referee;

use serde::Serialize;

pub use self::objective::Objective;
use self::referee::Referee;
use super::card::card;
use super::editor::base_for;
use super::estimator::USUAL_ENCODER;
use super::translator::{compare, translate};
use super::{Recipe, Result, encode_parts, end_token};
use crate::metrics::{Bleu, Comparison};
use crate::model::estimator::{Architecture, CONFIG_FILE, EstimatorConfig};
use crate::text::Parallel;
use crate::train::{
    History, Method, Player, Progress, TrainError, TrainSettings, Trainer, Workshop,
};

/// Steps of each player between two drawings of samples.
const ROUND_STEPS: usize = 8;
const DISCRIMINATOR: Method = Method::Lora { rank: 8, alpha: 16.0 };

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
    let writing = recipe.text_criterion(models[0]);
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
    let mut compared = Vec::new();
    for (pair, output) in parts[1].iter().zip(&after) {
        let texts = [referee.respelled(&pair.target)?, referee.respelled(output)?];
        let differ = texts[0] != texts[1];
        compared.extend(texts.into_iter().filter(|_| differ).map(|text| (&pair.source, text)));
    }
    let texts: Vec<_> = compared.iter().map(|(source, text)| [source.as_str(), text]).collect();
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
            &judge,
            &other,
            &base_names[1],
            "A quality estimator that learnt to tell people's translations from a model's.",
        ),
        (
            &translator,
            recipe,
            &base_names[0],
            &format!(
                "A model that translates from {from} to {to}, trained against a discriminator."
            ),
        ),
    ] {
        player.workshop.add("README.md", &card(recipe, base, &player.history, purpose, &facts))?;
    }
    judge.workshop.publish()?;
    translator.workshop.publish()?;
    Ok(result)
}
