//! A loaded model with its batcher: what translating and editing have in common.

use std::sync::Arc;

use super::Result;
use crate::compute::{ComputeError, Counters, Precision, Span};
use crate::model::network::{Decoder, Member, Network, Reading};
use crate::model::{Direction, GenerationConfig, Model, ModelError, Tokenizer};
use crate::search::{Batcher, Conventions, Search, SearchError, Statistics};

/// Steps' worth of sentences in a window, so that the half-empty steps at its end matter little.
const WINDOW_STEPS: usize = 4;

/// A model, or an ensemble, on its device.
pub struct Runtime {
    name: String,
    warnings: Vec<String>,
    tokenizer: Arc<Tokenizer>,
    trained_tokens: usize,
    pub(super) generation: GenerationConfig,
    pub(super) network: Network,
    batcher: Batcher,
}

impl Runtime {
    /// The first of `models` supplies the tokeniser and the decoding settings.
    pub(super) fn new(models: Vec<Model>) -> Result<Self> {
        let unsuitable = |reason: String| ModelError::Unsuitable(reason);
        let first = models.first().ok_or_else(|| unsuitable("no model was given".into()))?;
        if let Some(other) =
            models[1..].iter().find(|other| !first.tokenizer.shares_vocabularies(&other.tokenizer))
        {
            let (first, other) = (&first.name, &other.name);
            return Err(unsuitable(format!(
                "{first} and {other} have different vocabularies, so they cannot form an ensemble"
            ))
            .into());
        }
        Ok(Runtime {
            name: models.iter().map(|model| model.name.as_str()).collect::<Vec<_>>().join(" + "),
            warnings: models.iter().flat_map(|model| model.warnings.clone()).collect(),
            tokenizer: first.tokenizer.clone(),
            trained_tokens: models
                .iter()
                .map(|model| model.trained_tokens)
                .fold(usize::MAX, usize::min),
            generation: first.generation.clone(),
            network: Network::new(members(models))?,
            batcher: Batcher::default(),
        })
    }

    /// Says how to load the same models again if their device is lost.
    pub fn reload_with(
        &mut self,
        load: impl Fn() -> Result<Vec<Model>, ModelError> + Send + 'static,
    ) {
        let reload =
            move || load().map(members).map_err(|error| ComputeError::Weights(error.into()));
        self.network.set_reload(Box::new(reload));
    }

    pub(super) fn conventions(&self, direction: &Direction) -> Conventions {
        Conventions {
            start: direction.decoder_start,
            forced: direction.forced.clone(),
            ends: self.generation.end_tokens.clone(),
            forced_end: self.generation.forced_end,
            banned: self.generation.banned.clone(),
            renormalize: self.generation.renormalize,
            max_positions: self.network.max_target_tokens(),
        }
    }

    pub(super) fn run<S: Search>(
        &mut self,
        searches: &[S],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<S::Output>, SearchError> {
        self.batcher.run(&mut self.network, searches, finished)
    }

    /// The model's id or folder.
    pub fn model(&self) -> &str {
        &self.name
    }

    /// What the user should hear about the model's files and its device, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.warnings.drain(..).chain(self.network.warnings.drain(..)).collect()
    }

    /// The model's tokeniser.
    pub fn tokenizer(&self) -> &Arc<Tokenizer> {
        &self.tokenizer
    }

    /// The input length that the model was trained up to, special tokens included.
    pub fn trained_tokens(&self) -> usize {
        self.trained_tokens
    }

    /// The device's name.
    pub fn device(&self) -> String {
        self.network.executor().name()
    }

    /// The precision in use.
    pub fn precision(&self) -> Precision {
        self.network.executor().precision()
    }

    /// How many sentences to pass in one call to keep the device busy.
    pub fn window(&self) -> usize {
        WINDOW_STEPS * self.network.pace(Reading::Best).rows.max(256)
    }

    /// Replaces the number of rows that the device would choose for a step.
    pub fn set_batch_rows(&mut self, rows: Option<usize>) {
        self.network.batch_rows = rows;
    }

    /// What search has done so far.
    pub fn statistics(&self) -> Statistics {
        self.batcher.statistics
    }

    /// What the device has done so far. In an ensemble, the first model's.
    pub fn counters(&self) -> Counters {
        self.network.executor().counters()
    }

    /// Starts or stops timing the host's stages, and returns those since the last call.
    pub fn profile_stages(&mut self, enabled: bool) -> Vec<Span> {
        std::mem::replace(&mut self.batcher.spans, enabled.then(Vec::new)).unwrap_or_default()
    }

    /// Starts or stops timing kernels, and returns those since the last call.
    pub fn profile_kernels(&mut self, enabled: bool) -> Vec<Span> {
        self.network.profile(enabled)
    }
}

fn members(models: Vec<Model>) -> Vec<Member> {
    let member = |model: Model| Member { executor: model.executor, transformer: model.transformer };
    models.into_iter().map(member).collect()
}
