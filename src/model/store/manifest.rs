//! Which files make up a model. One list serves the check of a folder, downloads and exports.

use std::path::{Path, PathBuf};

use crate::model::error::{ModelError, Result};
use crate::model::families::Family;
use crate::model::settings::Settings;
use crate::model::tokenizer::{ADDED_TOKENS_FILE, Kind, PIPELINE_FILE, SETTINGS_FILE};
use crate::model::weights::{ADAPTER_CONFIG, ADAPTER_FILES, Shards, WEIGHT_FILES};
use crate::model::{architecture, editor, estimator};

/// The files that say what a model was trained for.
const PURPOSE_FILES: [&str; 4] = [
    architecture::CONFIG_FILE,
    editor::CONFIG_FILE,
    estimator::CONFIG_FILE,
    estimator::TRANSQUEST_FILE,
];

/// Gives the path of a model's file, or nothing if the model has no such file.
pub type Fetch<'a> = &'a mut dyn FnMut(&str) -> Result<Option<PathBuf>>;

/// The path of a file, if `folder` has it.
pub fn existing(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| path.exists())
}

/// The files of the model in `folder`.
pub fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    gather(&folder.display().to_string(), &mut |name| Ok(existing(folder, name)))
}

/// The settings and tokeniser of the checkpoint in `folder`, which need not have weights.
pub fn without_weights(folder: &Path) -> Result<Vec<PathBuf>> {
    let weights = folder.join(WEIGHT_FILES[0]);
    let mut files = gather(&folder.display().to_string(), &mut |name| {
        Ok(if name == WEIGHT_FILES[0] { Some(weights.clone()) } else { existing(folder, name) })
    })?;
    files.retain(|path| *path != weights && !PURPOSE_FILES.iter().any(|name| path.ends_with(name)));
    Ok(files)
}

/// Asks for the files of the checkpoint or adapter called `model`, and lists those that it has.
///
/// Weights come last. So an unsupported model is refused before they are downloaded, and a cache
/// that has them also has every optional file.
pub fn gather(model: &str, fetch: Fetch) -> Result<Vec<PathBuf>> {
    let mut files = Gatherer { model, fetch, found: Vec::new() };
    let is_adapter = files.optional(ADAPTER_CONFIG)?.is_some();
    if is_adapter {
        files.purpose()?;
        files.weights(&ADAPTER_FILES)?;
        return Ok(files.found);
    }
    let config = Settings::read(&files.required("config.json")?)?;
    // Only its name tells SMaLL-100 from M2M-100, yet it takes its language codes in other places.
    if Family::of(&config)? == Family::M2m100 && model.to_lowercase().contains("small100") {
        return Err(ModelError::unsupported(&config.path, "SMaLL-100"));
    }
    files.purpose()?;
    files.optional("generation_config.json")?;
    let settings = match files.optional(SETTINGS_FILE)? {
        Some(path) => Settings::read(&path)?,
        None => Settings::parse(SETTINGS_FILE.as_ref(), "{}")?,
    };
    files.tokenizer(Kind::of(&config, &settings)?)?;
    files.weights(&WEIGHT_FILES)?;
    Ok(files.found)
}

struct Gatherer<'a> {
    model: &'a str,
    fetch: Fetch<'a>,
    found: Vec<PathBuf>,
}

impl Gatherer<'_> {
    fn optional(&mut self, name: &str) -> Result<Option<PathBuf>> {
        let path = (self.fetch)(name)?;
        self.found.extend(path.clone());
        Ok(path)
    }

    fn purpose(&mut self) -> Result<()> {
        PURPOSE_FILES.iter().try_for_each(|name| self.optional(name).map(drop))
    }

    fn required(&mut self, name: &str) -> Result<PathBuf> {
        self.optional(name)?.ok_or_else(|| self.lacks(name.to_owned()))
    }

    fn lacks(&self, missing: String) -> ModelError {
        ModelError::Incomplete { model: self.model.to_owned(), missing }
    }

    fn tokenizer(&mut self, kind: Kind) -> Result<()> {
        for set in kind.file_sets() {
            if self.optional(set[0])?.is_some() {
                set[1..].iter().try_for_each(|name| self.required(name).map(drop))?;
                if set[0] != PIPELINE_FILE {
                    self.optional(ADDED_TOKENS_FILE)?;
                }
                return Ok(());
            }
        }
        let choices: Vec<&str> = kind.file_sets().iter().map(|set| set[0]).collect();
        Err(self.lacks(format!("tokeniser ({})", choices.join(" or "))))
    }

    fn weights(&mut self, choices: &[&str]) -> Result<()> {
        for name in choices {
            if let Some(path) = self.optional(name)? {
                let shards = Shards::listed_in(&path)?.unwrap_or_default();
                return shards.iter().try_for_each(|shard| self.required(shard).map(drop));
            }
        }
        Err(self.lacks(format!("weights ({})", choices.join(" or "))))
    }
}
