//! What can be said about a model without loading its weights.

use std::path::PathBuf;

use serde::Serialize;

use super::{AdapterFiles, Files, Location, manifest};
use crate::model::editor::EditorConfig;
use crate::model::error::Result;
use crate::model::families::Family;
use crate::model::generation::GenerationConfig;
use crate::model::load::{LoadOptions, read_text_side};
use crate::model::settings::Settings;
use crate::model::weights::Checkpoint;

/// Facts about a model on disk.
#[derive(Debug, Serialize)]
pub struct Description {
    /// The hub id, folder or built-in name.
    pub name: String,
    /// The folder of the whole checkpoint, which for an adapter is its base.
    pub checkpoint: PathBuf,
    /// The `model_type` in its configuration.
    pub architecture: String,
    /// The rows of the source's and the target's embedding tables.
    pub vocabularies: [usize; 2],
    /// The checkpoint's files that are read.
    pub files: Vec<String>,
    /// Their total size.
    pub bytes: u64,
    /// Whether a LoRA adapter is merged into the checkpoint.
    pub adapter: bool,
    /// The languages that the checkpoint declares.
    pub languages: Option<String>,
    /// The decoding settings, unless the model is an encoder alone.
    pub generation: Option<GenerationConfig>,
    /// Present for an editor.
    pub editor: Option<EditorConfig>,
    /// Doubts about its files.
    pub warnings: Vec<String>,
}

/// Reads and checks a model's settings, tokeniser and list of tensors. It downloads nothing.
pub fn describe(id_or_folder: &str) -> Result<Description> {
    let options = LoadOptions { offline: true, ..LoadOptions::default() };
    let location = Location::of(id_or_folder, &options)?;
    let editor = EditorConfig::at(&location)?;
    let Files { name, base, adapter, .. } = Files::at(location, &options)?;
    let config = Settings::read(&base.join("config.json"))?;
    let family = Family::of(&config)?;
    let (tokenizer, languages) = read_text_side(&base, &config)?;
    Checkpoint::in_folder(&base)?;
    adapter.as_ref().map(AdapterFiles::open).transpose()?;
    let paths = manifest::in_folder(&base)?;
    Ok(Description {
        name,
        architecture: config.require("model_type")?,
        vocabularies: family.vocabularies(&config)?,
        files: paths
            .iter()
            .filter_map(|path| Some(path.file_name()?.display().to_string()))
            .collect(),
        bytes: paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum(),
        adapter: adapter.is_some(),
        languages: languages.describe(),
        generation: GenerationConfig::read(&base, &config)?,
        editor,
        warnings: tokenizer.warnings(),
        checkpoint: base,
    })
}
