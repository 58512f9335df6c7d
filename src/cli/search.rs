//! The arguments that steer the search for a translation.

use anyhow::{Result, ensure};
use postedit::search::{Sampling, Settings};
use postedit::tasks::engine::Generator;

/// Each overrides the model's `generation_config.json`.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// Hypotheses kept at each step; 1 is greedy [default: the model's, or 4]
    #[arg(long, value_name = "N", conflicts_with = "sampling")]
    beam: Option<usize>,
    /// Divide a hypothesis's log-probability by its length to this power [default: the model's, or 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
    /// Most tokens to generate for a sentence [default: from the source's length]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Fewest tokens to generate for a sentence
    #[arg(long, value_name = "N")]
    min_tokens: Option<usize>,
    /// Text that every translation must begin with
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Never repeat a run of N tokens
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,
    /// Above 1, discourage tokens that were already written
    #[arg(long, value_name = "X")]
    repetition_penalty: Option<f32>,
    #[command(flatten)]
    sampling: SamplingArgs,
    /// With a line's text, decides its random draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// Any of these turns sampling on.
#[derive(clap::Args, Debug, Default, PartialEq)]
#[group(id = "sampling")]
struct SamplingArgs {
    /// Draw tokens at random instead of searching; the next four options imply it
    #[arg(long)]
    sample: bool,
    /// Divide the logits by this [default: the model's, or 1]
    #[arg(long, value_name = "X")]
    temperature: Option<f32>,
    /// Draw from the K best tokens; 0 allows all [default: the model's, or 50]
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// Draw from the best tokens that make up this probability
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,
    /// Take the best token, but this often draw evenly from the top k
    #[arg(long, value_name = "P")]
    epsilon: Option<f32>,
}

impl SearchArgs {
    /// The beam, for a model that has no other settings.
    pub fn only_beam(&self) -> Result<Option<usize>> {
        let counts = [self.max_tokens, self.min_tokens, self.no_repeat_ngram];
        ensure!(
            self.sampling == SamplingArgs::default()
                && self.prefix.is_empty()
                && self.length_penalty.or(self.repetition_penalty).is_none()
                && counts.iter().all(Option::is_none),
            "of the search options, a phrase-based model takes only --beam"
        );
        Ok(self.beam)
    }

    /// With `raw`, the model's fixed length limit applies, as it does in Transformers.
    pub fn settings(&self, generator: &Generator, n_best: usize, raw: bool) -> Result<Settings> {
        let (model, usual) = (generator.settings(), generator.sampling());
        let asked = &self.sampling;
        let sampled =
            *asked != SamplingArgs::default() || (model.sampling.is_some() && self.beam.is_none());
        let chosen = self.beam.is_some() || *asked != SamplingArgs::default();
        ensure!(
            chosen || !sampled || generator.stated_beam().is_none_or(|beam| beam == 1),
            "the model's settings ask for sampling within a beam, which is not supported; choose --beam N or --sample"
        );
        let settings = Settings {
            beam: self.beam.unwrap_or(model.beam.max(n_best)),
            n_best,
            length_penalty: self.length_penalty.unwrap_or(model.length_penalty),
            sampling: sampled.then_some(Sampling {
                seed: self.seed,
                temperature: asked.temperature.unwrap_or(usual.temperature),
                top_k: asked.top_k.unwrap_or(usual.top_k),
                top_p: asked.top_p.unwrap_or(usual.top_p),
                epsilon: asked.epsilon,
            }),
            max_tokens: self.max_tokens.or(generator.stated_max_tokens().filter(|_| raw)),
            min_tokens: self.min_tokens.unwrap_or(model.min_tokens),
            no_repeat_ngram: self.no_repeat_ngram.unwrap_or(model.no_repeat_ngram),
            repetition_penalty: self.repetition_penalty.unwrap_or(model.repetition_penalty),
            ..model
        };
        settings.validate()?;
        Ok(settings)
    }
}
