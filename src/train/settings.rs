//! How to train.

use serde::Serialize;

use super::{Result, TrainError};
use crate::model::architecture::Architecture;

/// Without a number of epochs, a run sees about this many examples.
const USUAL_EXAMPLES: usize = 45_000;

/// Which weights change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// A low-rank change to every attention and feed-forward matrix, and any head.
    Lora {
        /// A multiple of 4.
        rank: usize,
        /// The change is scaled by this over the rank.
        alpha: f32,
    },
    /// All of them.
    Full,
    /// All of them, starting from random numbers instead of the base model's.
    Scratch,
}

/// How the learning rate falls after its warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// In a straight line, to zero.
    Linear,
    /// Along half a cosine, to zero.
    Cosine,
    /// With the inverse root of the step's number.
    InverseSqrt,
    /// Not at all.
    Constant,
}

/// The choices of a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrainSettings {
    /// What is added to the base. If it is plain, the base keeps its own.
    pub architecture: Architecture,
    /// Which weights change.
    pub method: Method,
    /// Parts that stay as they are: `embeddings`, or the start of tensors' names, as `encoder` is.
    pub frozen: Vec<String>,
    /// Passes over the examples. Without it, from 2 for many examples to 10 for few.
    pub epochs: Option<usize>,
    /// Ends the run, and its schedule, after this many steps.
    pub max_steps: Option<usize>,
    /// Examples in one step.
    pub batch: usize,
    /// Tokens in one pass. A larger batch is accumulated over several. Without it, by the device.
    pub batch_rows: Option<usize>,
    /// AdamW's highest learning rate.
    pub learning_rate: f32,
    /// Steps over which the rate rises. Without it, one in twenty.
    pub warmup: Option<usize>,
    /// How the rate then falls.
    pub schedule: Schedule,
    /// AdamW's decay of matrices.
    pub weight_decay: f32,
    /// The longest that a gradient may be. 0 allows any.
    pub clip: f32,
    /// The share of embeddings, hidden units and blocks' outputs that is dropped.
    pub dropout: f32,
    /// The share of a target's probability that is spread over all classes.
    pub label_smoothing: f32,
    /// Steps between measurements of the held-out loss. Without it, twice an epoch.
    pub evaluate_every: Option<usize>,
    /// Stops after this many measurements without a new best. 0 never stops early.
    pub patience: usize,
    /// The result is the mean of the weights at this many best measurements.
    pub average: usize,
    /// Decides the order of examples, new weights and dropout.
    pub seed: u64,
}

impl TrainSettings {
    /// Settings that suit a model with a decoder.
    pub fn for_text(method: Method) -> Self {
        let (learning_rate, dropout) = match method {
            Method::Lora { .. } => (1.5e-3, 0.05),
            Method::Full => (1e-4, 0.1),
            Method::Scratch => (5e-4, 0.1),
        };
        TrainSettings {
            architecture: Architecture::Plain,
            method,
            frozen: Vec::new(),
            epochs: None,
            max_steps: None,
            batch: 32,
            batch_rows: None,
            learning_rate,
            warmup: None,
            schedule: Schedule::Linear,
            weight_decay: 0.01,
            clip: 1.0,
            dropout,
            label_smoothing: 0.0,
            evaluate_every: None,
            patience: 3,
            average: 1,
            seed: 0,
        }
    }

    /// Settings that suit an encoder with a head.
    pub fn for_labels(method: Method) -> Self {
        let learning_rate = if method == Method::Full { 2e-5 } else { 4e-4 };
        let usual = Self::for_text(method);
        let dropout = if matches!(method, Method::Lora { .. }) { 0.0 } else { usual.dropout };
        TrainSettings { learning_rate, dropout, batch: 16, ..usual }
    }

    /// Settings that suit a decoder which learns from its own samples, whose gradients are noisy.
    pub fn for_policy(method: Method) -> Self {
        let usual = Self::for_text(method);
        TrainSettings { learning_rate: usual.learning_rate / 5.0, dropout: 0.0, batch: 16, ..usual }
    }

    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<()> {
        let is_share = |share: f32| (0.0..1.0).contains(&share);
        let is_size = |size: f32| size.is_finite() && size >= 0.0;
        let (rank, alpha) = match self.method {
            Method::Lora { rank, alpha } => (rank, alpha),
            _ => (4, 1.0),
        };
        let counts = [self.epochs, self.max_steps, self.batch_rows, self.evaluate_every];
        let checks = [
            (
                (4..=256).contains(&rank) && rank.is_multiple_of(4),
                "the rank must be a multiple of 4, up to 256",
            ),
            (is_size(alpha) && alpha > 0.0, "alpha must be above 0"),
            (
                !counts.contains(&Some(0)) && self.batch > 0,
                "epochs, steps and batches must be at least 1",
            ),
            (
                self.epochs.is_none_or(|epochs| epochs <= 100_000),
                "there can be at most 100,000 epochs",
            ),
            (
                is_size(self.learning_rate) && self.learning_rate > 0.0,
                "the learning rate must be above 0",
            ),
            (
                is_size(self.weight_decay) && is_size(self.clip),
                "weight decay and clipping must be 0 or more",
            ),
            (
                is_share(self.dropout) && is_share(self.label_smoothing),
                "dropout and label smoothing must be from 0 to below 1",
            ),
            ((1..=64).contains(&self.average), "from 1 to 64 checkpoints can be averaged"),
        ];
        let broken = checks.into_iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, rule)| Err(TrainError::Setting(rule.into())))
    }

    /// The steps of a run over `examples` examples.
    pub(crate) fn steps(&self, examples: usize) -> usize {
        let usual = ((USUAL_EXAMPLES + examples / 2) / examples).clamp(2, 10);
        let by_epochs = |epochs: usize| epochs * examples.div_ceil(self.batch);
        let limits = self.epochs.map(by_epochs).into_iter().chain(self.max_steps);
        limits.min().unwrap_or(by_epochs(usual))
    }

    /// The examples of a step. An epoch's batches differ in size by at most one. `order` remembers
    /// an epoch and its order from call to call.
    pub(crate) fn batch_at<'a, T: ?Sized>(
        &self,
        step: usize,
        examples: &[&'a T],
        order: &mut Option<(usize, Vec<&'a T>)>,
    ) -> Vec<&'a T> {
        let (steps, count) = (examples.len().div_ceil(self.batch), examples.len());
        let (epoch, index) = (step / steps, step % steps);
        order.take_if(|(shuffled_for, _)| *shuffled_for != epoch);
        let (_, order) = order.get_or_insert_with(|| {
            let mut order = examples.to_vec();
            fastrand::Rng::with_seed(self.seed ^ (epoch as u64) << 32).shuffle(&mut order);
            (epoch, order)
        });
        order[index * count / steps..(index + 1) * count / steps].to_vec()
    }

    pub(super) fn dropout_seed(&self, step: usize) -> u64 {
        !self.seed ^ (step as u64) << 24
    }

    /// The learning rate of step `step`, counted from 0, of `steps`.
    pub(super) fn rate(&self, step: usize, steps: usize) -> f32 {
        let warmup = self.warmup.unwrap_or(steps / 20);
        if step < warmup {
            return self.learning_rate * (step + 1) as f32 / warmup as f32;
        }
        let done = (step - warmup) as f32 / (steps - warmup) as f32;
        self.learning_rate
            * match self.schedule {
                Schedule::Linear => 1.0 - done,
                Schedule::Cosine => 0.5 + 0.5 * (std::f32::consts::PI * done).cos(),
                Schedule::InverseSqrt => (warmup.max(1) as f32 / (step + 1) as f32).sqrt(),
                Schedule::Constant => 1.0,
            }
    }
}
