//! The record of a run, which its checkpoints carry.

use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::learner::Learner;
use super::{Example, Result, TrainError, TrainSettings};

/// A loss that stays far above the first for this many steps will not come back.
const BAD_STEPS: usize = 10;

/// What a run has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The loss of each step.
    pub losses: Vec<f32>,
    /// The held-out loss after so many steps, from none on.
    pub held_out: Vec<(usize, f32)>,
    /// The steps whose weights make up the result, best first.
    pub best: Vec<(usize, f32)>,
    /// The steps that the schedule was laid out for. Fewer are taken if the run stops early.
    pub steps: usize,
    /// Tokens read in those steps.
    pub tokens: u64,
    /// The time that they took.
    pub seconds: f64,
    /// The numbers that were trained.
    pub trained: usize,
    /// The adapter's rank, or 0 if whole weights were trained.
    pub rank: usize,
    /// The device and its precision.
    pub device: String,
    /// Stands for the examples and settings.
    fingerprint: String,
}

impl History {
    pub(super) fn new(learner: &mut Learner, steps: usize, fingerprint: String) -> Self {
        History {
            steps,
            trained: learner.parameters.list.iter().map(|parameter| parameter.numbers).sum(),
            rank: learner.parameters.rank,
            device: format!("{}, {}", learner.executor().name(), learner.executor().precision()),
            fingerprint,
            ..History::default()
        }
    }

    /// How many of the last steps had a loss far above that before training.
    pub(super) fn bad_steps(&self) -> usize {
        let first = self.held_out.first().map(|first| first.1).or(self.losses.first().copied());
        let start = first.map_or(f32::INFINITY, f32::abs);
        self.losses.iter().rev().take_while(|&&loss| loss > 2.0 * start + 1.0).count()
    }

    pub(super) fn has_diverged(&self) -> bool {
        self.bad_steps() >= BAD_STEPS
    }

    /// Goes on from a checkpoint, which must be of the same run.
    pub(super) fn resume(
        &mut self,
        saved: History,
        state: &[Vec<f32>],
        learner: &mut Learner,
        folder: &Path,
    ) -> Result<()> {
        let sizes = || learner.parameters.list.iter().map(|parameter| parameter.numbers);
        let sizes = sizes().chain(sizes().flat_map(|size| [size; 2]));
        if saved.fingerprint != self.fingerprint || !sizes.eq(state.iter().map(Vec::len)) {
            let reason =
                "it holds a run with other data or settings; delete it, or name another output";
            return Err(TrainError::occupied(folder, reason));
        }
        learner.write(&learner.state(), state)?;
        *self = History { device: self.device.clone(), ..saved };
        Ok(())
    }

    /// Moves the weights along the gradient of the last loss, whose batch was begun at `start`.
    pub(super) fn descend(
        &mut self,
        learner: &mut Learner,
        settings: &TrainSettings,
        (batch, start): (&[&Example], Instant),
        length: f32,
    ) -> Result<()> {
        let (step, TrainSettings { clip, weight_decay, .. }) = (self.losses.len() - 1, settings);
        let clip = if *clip > 0.0 { (clip / (length + 1e-6)).min(1.0) } else { 1.0 };
        learner.update(step, settings.rate(step, self.steps), clip, *weight_decay)?;
        let has_decoder = learner.trainable.model.transformer.decoder.is_some();
        self.tokens += batch.iter().map(|example| example.tokens(has_decoder) as u64).sum::<u64>();
        self.seconds += start.elapsed().as_secs_f64();
        Ok(())
    }
}
