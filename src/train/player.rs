//! A network whose batches are made while it trains, as those of two adversaries are.

use std::time::Instant;

use super::learner::Learner;
use super::plot::plot;
use super::run::fingerprint;
use super::{Example, History, Result, TrainError, TrainSettings, Trainer, Workshop, checkpoint};
use crate::compute::plan::Criterion;

const STATE_FILE: &str = "players.safetensors";

/// A network that takes one step at a time, on whatever it is given.
pub struct Player {
    /// Its steps so far.
    pub history: History,
    /// Where its model is put together.
    pub workshop: Workshop,
    learner: Learner,
    settings: TrainSettings,
}

impl Player {
    /// Lays out a schedule of `steps` steps, for examples like `typical`. `game` stands for all
    /// else that a resumed run must have in common with this one.
    pub fn new(
        trainer: Trainer,
        criterion: Criterion,
        typical: &[Example],
        steps: usize,
        game: &str,
        workshop: Workshop,
    ) -> Result<Self> {
        let Trainer { trainable, settings } = trainer;
        let name = format!("{} {steps} {game}", trainable.model.name);
        let fingerprint = fingerprint(&name, &settings, &[criterion], [typical, &[]]);
        let mut learner = Learner::new(trainable, &settings, &[criterion], typical.iter())?;
        Ok(Player {
            history: History::new(&mut learner, steps, fingerprint),
            workshop,
            learner,
            settings,
        })
    }

    /// One step of the optimiser. Examples that are too long are left out.
    pub fn step(&mut self, examples: &[Example]) -> Result<()> {
        let (start, step) = (Instant::now(), self.history.losses.len());
        let batch: Vec<_> = examples.iter().filter(|example| self.learner.takes(example)).collect();
        let loss = self.learner.loss(&batch, Some(self.settings.dropout_seed(step)))?;
        let length = self.learner.gradient_length()?;
        self.history.losses.push(loss);
        if !(loss + length).is_finite() || self.history.has_diverged() {
            let (rate, folder) = (self.settings.learning_rate, self.workshop.folder().to_owned());
            return Err(TrainError::Diverged { step, loss: loss + 0.0 * length, rate, folder });
        }
        self.history.descend(&mut self.learner, &self.settings, (&batch, start), length)
    }

    /// Keeps every trained number within `bound` of zero.
    pub fn clamp(&mut self, bound: f32) -> Result<()> {
        let mut weights = self.learner.read(&self.learner.weights())?;
        weights.iter_mut().flatten().for_each(|weight| *weight = weight.clamp(-bound, bound));
        Ok(self.learner.write(&self.learner.weights(), &weights)?)
    }

    /// Writes the model as it is now to the workshop's staging folder, and returns that.
    pub fn stage(&mut self, labels: &[String]) -> Result<String> {
        let weights = self.learner.read(&self.learner.weights())?;
        self.learner.save(&weights, labels, &self.workshop)?;
        self.workshop.add("loss.svg", &plot(&self.history))?;
        Ok(self.workshop.staging().to_string_lossy().into_owned())
    }

    /// Saves both players in one file, so that neither can get ahead of the other. While a loss
    /// is far too high, the last checkpoint stays.
    pub fn save_with(&mut self, other: &mut Player) -> Result<()> {
        if self.history.bad_steps() + other.history.bad_steps() > 0 {
            return Ok(());
        }
        let mut state = self.learner.read(&self.learner.state())?;
        state.extend(other.learner.read(&other.learner.state())?);
        checkpoint::save(
            &self.workshop.folder().join(STATE_FILE),
            &[&self.history, &other.history],
            &state,
        )
    }

    /// Goes on from [`Player::save_with`], if that was ever called.
    pub fn resume_with(&mut self, other: &mut Player) -> Result<()> {
        let folder = self.workshop.folder();
        if !folder.join(STATE_FILE).exists() {
            return Ok(());
        }
        let ([ours, theirs], state): ([History; 2], _) =
            checkpoint::load(&folder.join(STATE_FILE))?;
        let (own, rest) = state.split_at(self.learner.state().len().min(state.len()));
        self.history.resume(ours, own, &mut self.learner, folder)?;
        other.history.resume(theirs, rest, &mut other.learner, folder)
    }
}
