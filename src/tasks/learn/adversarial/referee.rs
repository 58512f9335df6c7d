//! One round of the game.

use super::Game;
use super::objective::{Objective, advantages};
use crate::model::estimator::EstimatorConfig;
use crate::model::{Direction, LoadOptions, Tokenizer};
use crate::search::{Sampling, Settings};
use crate::tasks::Estimator;
use crate::tasks::engine::{Generator, Request, SourceEncoder, Translation};
use crate::tasks::estimate::Sentence;
use crate::tasks::estimate::rater::{Layout, Rater};
use crate::tasks::learn::Result;
use crate::text::Parallel;
use crate::train::{Example, Label, Player, Progress};

const SAMPLING: Sampling =
    Sampling { seed: 0, temperature: 0.8, top_k: 20, top_p: 1.0, epsilon: None };
/// WGAN keeps the discriminator smooth by bounding its trained numbers.
const WEIGHT_BOUND: f32 = 0.05;

/// Turns each player's output into the other's examples. Pairs hold the translator's, then the
/// discriminator's.
pub(super) struct Referee<'a> {
    pub game: &'a Game,
    pub config: &'a EstimatorConfig,
    pub languages: [&'a str; 2],
    pub load: &'a LoadOptions,
    pub tokenizers: [&'a Tokenizer; 2],
    pub limits: [usize; 2],
    pub direction: Direction,
    pub end: u32,
}

impl Referee<'_> {
    pub fn written(&self, pair: &Parallel) -> Result<Example> {
        let (source, target) =
            SourceEncoder::new(self.tokenizers[0], &self.direction).encode_pair(pair)?;
        Ok(Example::of_text(source, &target, &self.direction, self.end))
    }

    /// Characters that the translator cannot write would give every reference away.
    pub fn respelled(&self, text: &str) -> Result<String> {
        Ok(self.tokenizers[0].decode_target(&self.tokenizers[0].encode_target(text)?))
    }

    pub fn judged(
        &self,
        pair: &Parallel,
        translation: &str,
        is_reference: bool,
    ) -> Result<Example> {
        let written = self.respelled(translation)?;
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

    pub fn fits(&self, pair: &Parallel) -> bool {
        let examples = [self.written(pair), self.judged(pair, &pair.target, true)];
        examples
            .iter()
            .zip(self.limits)
            .all(|(example, limit)| example.as_ref().is_ok_and(|one| one.input.rows() <= limit))
    }

    /// A text that is too long for the discriminator gets NaN.
    pub fn scores(&self, judge: &mut Player, texts: &[[&str; 2]]) -> Result<Vec<f32>> {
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

    pub fn play(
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
