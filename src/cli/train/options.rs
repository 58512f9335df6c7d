//! The arguments that every kind of training shares.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use postedit::tasks::learn::Recipe;
use postedit::train::{History, Method, Schedule, TrainSettings};
use serde_json::json;

use crate::cli::device::DeviceArgs;
use crate::cli::note;

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScheduleName {
    Linear,
    Cosine,
    InverseSqrt,
    Constant,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct TrainArgs {
    /// Folder to write; an interrupted run resumes when it is run again
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Hub id or folder to start from; an adapter goes on training [default: by the task]
    #[arg(long, visible_alias = "base", value_name = "ID|DIR")]
    model: Option<String>,
    /// Rank of the LoRA adapter, a multiple of 4 [default: 32, or 8 for an encoder]
    #[arg(long, value_name = "N", conflicts_with_all = ["full", "from_scratch"])]
    rank: Option<usize>,
    /// Scales the adapter's change by this over the rank [default: twice the rank]
    #[arg(long, value_name = "X", conflicts_with_all = ["full", "from_scratch"])]
    alpha: Option<f32>,
    /// Train every weight instead of an adapter
    #[arg(long)]
    full: bool,
    /// Train every weight from random numbers; the model gives only its shape and tokeniser
    #[arg(long)]
    from_scratch: bool,
    /// Leave a part as it is: encoder, decoder, embeddings, or the start of tensors' names
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    freeze: Vec<String>,
    /// Passes over the data [default: from 2 to 10, for about 45,000 examples]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// End after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// Examples in a step, accumulated over as many passes as they need [default: 32, or 16 for an encoder]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// AdamW's highest learning rate [default: by the method]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// Steps over which the rate rises [default: one in twenty]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// How the rate then falls
    #[arg(long, default_value = "linear")]
    schedule: ScheduleName,
    /// AdamW's decay of matrices [default: 0.01]
    #[arg(long, value_name = "X")]
    weight_decay: Option<f32>,
    /// Longest gradient; 0 allows any [default: 1]
    #[arg(long, value_name = "X")]
    clip: Option<f32>,
    /// Share of units dropped [default: 0.05 for an adapter, 0 for an encoder's, else 0.1]
    #[arg(long, value_name = "P")]
    dropout: Option<f32>,
    /// Share of a target's probability spread over all classes
    #[arg(long, value_name = "P", default_value_t = 0.0)]
    label_smoothing: f32,
    /// Examples kept out of training, to measure and tune on [default: a tenth, up to 500]
    #[arg(long, value_name = "N")]
    held_out: Option<usize>,
    /// Steps between measurements of the held-out loss [default: twice an epoch]
    #[arg(long, value_name = "N")]
    evaluate_every: Option<usize>,
    /// Stop after this many measurements without a new best; 0 never stops early [default: 3]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// Save the mean of the weights at the N best measurements
    #[arg(long, value_name = "N", default_value_t = 1)]
    average: usize,
    /// Decides the held-out part, the order of examples, new weights and dropout
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// What the model's card says that the data was [default: the files' names]
    #[arg(long, value_name = "TEXT")]
    data_name: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl TrainArgs {
    /// `usual` gives the task's settings for a method, and `rank` is its usual rank.
    pub fn recipe(
        &self,
        usual: fn(Method) -> TrainSettings,
        rank: usize,
        data: String,
    ) -> Result<Recipe> {
        let rank = self.rank.unwrap_or(rank);
        let usual = usual(match (self.from_scratch, self.full) {
            (true, _) => Method::Scratch,
            (_, true) => Method::Full,
            _ => Method::Lora { rank, alpha: self.alpha.unwrap_or(2.0 * rank as f32) },
        });
        let settings = TrainSettings {
            architecture: usual.architecture,
            method: usual.method,
            frozen: self.freeze.clone(),
            epochs: self.epochs,
            max_steps: self.max_steps,
            batch: self.batch.unwrap_or(usual.batch),
            batch_rows: self.device.batch_rows(),
            learning_rate: self.learning_rate.unwrap_or(usual.learning_rate),
            warmup: self.warmup,
            schedule: match self.schedule {
                ScheduleName::Linear => Schedule::Linear,
                ScheduleName::Cosine => Schedule::Cosine,
                ScheduleName::InverseSqrt => Schedule::InverseSqrt,
                ScheduleName::Constant => Schedule::Constant,
            },
            weight_decay: self.weight_decay.unwrap_or(usual.weight_decay),
            clip: self.clip.unwrap_or(usual.clip),
            dropout: self.dropout.unwrap_or(usual.dropout),
            label_smoothing: self.label_smoothing,
            evaluate_every: self.evaluate_every,
            patience: self.patience.unwrap_or(usual.patience),
            average: self.average,
            seed: self.seed,
        };
        settings.validate()?;
        Ok(Recipe {
            base: self.model.clone(),
            settings,
            load: self.device.load_options(),
            held_out: self.held_out,
            data: self.data_name.clone().unwrap_or(data),
            output: self.output.clone(),
        })
    }

    /// The folder, the seed and `--json`, which are all that a statistical model takes.
    pub fn without_network(&self) -> Result<(&Path, u64, bool)> {
        let counts =
            [self.rank, self.epochs, self.max_steps, self.batch, self.held_out, self.warmup];
        let rates = [self.learning_rate, self.alpha, self.weight_decay, self.clip, self.dropout];
        ensure!(
            self.model.is_none()
                && rates.iter().all(Option::is_none)
                && self.freeze.is_empty()
                && self.label_smoothing == 0.0
                && !self.picks_checkpoints()
                && !(self.full || self.from_scratch)
                && counts.iter().all(Option::is_none),
            "--arch phrase trains no network; of the training options it takes -o, --seed and --json"
        );
        Ok((&self.output, self.seed, self.json))
    }

    /// Whether an option asks for held-out losses along the way.
    pub fn picks_checkpoints(&self) -> bool {
        self.evaluate_every.or(self.patience).is_some() || self.average != 1
    }

    /// Ends a run with its results.
    pub fn conclude(
        &self,
        results: &impl serde::Serialize,
        summary: &str,
        history: &History,
    ) -> Result<()> {
        let speed = history.tokens as f64 / history.seconds;
        if self.json {
            let mut all = json!(results);
            all["training"] = json!({
                "steps": history.losses.len(),
                "seconds": history.seconds,
                "tokens_per_second": speed,
                "device": history.device,
                "losses": history.losses,
                "held_out_losses": history.held_out,
            });
            writeln!(std::io::stdout(), "{all}")?;
        }
        note(summary.into());
        note(format!(
            "Saved {} after {} steps in {:.0} s ({speed:.0} tokens a second) on {}",
            self.output.display(),
            history.losses.len(),
            history.seconds,
            history.device
        ));
        Ok(())
    }
}
