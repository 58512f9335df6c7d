//! Loading a model: the device, the tokeniser and the weights start at once.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, ScopedJoinHandle};

use super::architecture::Architecture;
use super::direction::{Direction, Languages};
use super::error::{ModelError, Result};
use super::families::{Family, HeadKind};
use super::generation::GenerationConfig;
use super::network::transformer::{Positions, Transformer};
use super::settings::Settings;
use super::store::{AdapterFiles, Files};
use super::tokenizer::{self, Tokenizer};
use super::weights::{Checkpoint, Fresh, Ledger, Shelf, Weights};
use crate::compute::{self, DeviceChoice, Executor, Precision};

/// The length of the sequences that T5 and its relatives were trained on.
const RELATIVE_TRAINED_TOKENS: usize = 512;

/// Where a model runs and how its files are found.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The device to run on.
    pub device: DeviceChoice,
    /// How weights are stored. Without it, the device's default.
    pub precision: Option<Precision>,
    /// Never use the network. Setting `HF_HUB_OFFLINE=1` does the same.
    pub offline: bool,
    /// Show downloads on standard error.
    pub progress: bool,
}

/// Has weights listed instead of stored, and draws those of a new head at random.
pub(super) struct Training<'a> {
    pub ledger: &'a mut Ledger,
    pub fresh: Fresh,
    /// Draws all the others too.
    pub from_scratch: bool,
    /// If it is plain, the model keeps its own.
    pub architecture: Architecture,
}

/// A network on a device, with all that is needed to feed it text.
pub struct Model {
    /// The hub id, folder or built-in name.
    pub name: String,
    /// Holds the weights and runs plans.
    pub executor: Box<dyn Executor>,
    /// The network's shape and the handles of its weights.
    pub transformer: Transformer,
    /// How it takes in its texts.
    pub architecture: Architecture,
    /// Turns text into tokens and back.
    pub tokenizer: Arc<Tokenizer>,
    /// The model's own decoding settings.
    pub generation: GenerationConfig,
    /// The source length past which text should be split, special tokens included.
    pub trained_tokens: usize,
    /// Doubts about the model's files and its device, to show to the user.
    pub warnings: Vec<String>,
    pub(super) languages: Languages,
}

impl Model {
    /// Loads a Transformers checkpoint or a PEFT LoRA adapter, from a folder or by its hub id.
    pub fn load(id_or_folder: &str, options: &LoadOptions) -> Result<Model> {
        Self::from_files(&Files::find(id_or_folder, options)?, options)
    }

    pub(super) fn from_files(files: &Files, options: &LoadOptions) -> Result<Model> {
        Self::assemble(files, options, None, None)
    }

    pub(super) fn assemble(
        files: &Files,
        options: &LoadOptions,
        head: Option<HeadKind>,
        training: Option<Training>,
    ) -> Result<Model> {
        let folder = files.base.as_path();
        let config = Settings::read(&folder.join("config.json"))?;
        let family = Family::of(&config)?;
        let [of_base, of_adapter] = files.architectures()?;
        let wanted =
            training.as_ref().map_or(Architecture::Plain, |training| training.architecture);
        let mut named =
            [of_base, of_adapter, wanted].into_iter().filter(|&one| one != Architecture::Plain);
        let architecture = named.next().unwrap_or_default();
        if let Some(other) = named.find(|&other| other != architecture) {
            let reason = format!("{} has the architecture {architecture}, not {other}", files.name);
            return Err(ModelError::Unsuitable(reason));
        }
        thread::scope(|scope| {
            let device = scope.spawn(|| compute::open(options.device, options.precision));
            let text = scope.spawn(|| read_text_side(folder, &config));
            let mut generation = GenerationConfig::read(folder, &config)?.unwrap_or_default();
            let fresh = training.as_ref().map(|training| training.fresh);
            let is_blank = training.as_ref().is_some_and(|training| training.from_scratch);
            let checkpoint =
                if is_blank { Checkpoint::default() } else { Checkpoint::in_folder(folder)? };
            let adapter =
                files.adapter.as_ref().filter(|_| !is_blank).map(AdapterFiles::open).transpose()?;

            let mut executor = join(device)?;
            let shelf = match training {
                Some(training) => Shelf::Ledger(training.ledger),
                None => Shelf::Device(executor.as_mut()),
            };
            let mut weights = Weights::new(shelf, checkpoint, adapter);
            weights.fresh = fresh.filter(|_| is_blank);
            weights.derives = is_blank || of_base == Architecture::Plain;
            let mut transformer = family.load(&config, architecture, &mut weights)?;
            weights.fresh = fresh;
            let width = transformer.encoders[0].width;
            transformer.head =
                head.map(|head| head.load(family, width, &mut weights)).transpose()?;
            weights.finish()?;

            let (tokenizer, languages) = join(text)?;
            if architecture == Architecture::Bert {
                let (start, end) = tokenizer.frame();
                (generation.decoder_start, generation.end_tokens) = (start.first().copied(), end);
            }
            let encoder = &transformer.encoders[0];
            Ok(Model {
                name: files.name.clone(),
                warnings: [executor.warnings(), tokenizer.warnings()].concat(),
                executor,
                trained_tokens: match encoder.positions {
                    Positions::Relative(_) => RELATIVE_TRAINED_TOKENS,
                    Positions::Absolute(_) => encoder.max_tokens,
                },
                transformer,
                architecture,
                tokenizer: Arc::new(tokenizer),
                generation,
                languages,
            })
        })
    }

    /// Refuses a model that cannot work without a draft.
    pub fn expect_translator(&self) -> Result<()> {
        if self.architecture.reads_draft() {
            let reason =
                format!("{} is an editor ({}) and cannot translate", self.name, self.architecture);
            return Err(ModelError::Unsuitable(reason));
        }
        Ok(())
    }

    /// The tokens and prefix that ask for a translation between two languages.
    ///
    /// A language may be absent if the model needs none. A model that declares no languages
    /// accepts any.
    pub fn direction(&self, from: Option<&str>, to: Option<&str>) -> Result<Direction> {
        if self.transformer.decoder.is_none() {
            let reason = format!("{} is an encoder alone and cannot write text", self.name);
            return Err(ModelError::Unsuitable(reason));
        }
        let direction = self.languages.direction(&self.tokenizer, &self.generation, from, to);
        let direction =
            direction.map(|direction| Direction { architecture: self.architecture, ..direction });
        direction.map_err(|error| match error {
            ModelError::Language(reason) => {
                ModelError::Language(format!("{}: {reason}", self.name))
            }
            other => other,
        })
    }
}

pub(super) fn read_text_side(folder: &Path, config: &Settings) -> Result<(Tokenizer, Languages)> {
    let settings = Settings::read_or_empty(&folder.join(tokenizer::SETTINGS_FILE))?;
    let tokenizer = Tokenizer::read(folder, config, &settings)?;
    let languages = Languages::read(config, &settings, &tokenizer)?;
    Ok((tokenizer, languages))
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
