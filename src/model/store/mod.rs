//! Where models' files are: in a folder, in the Hugging Face cache, or in the program itself.

mod cache;
mod location;
mod manifest;

use std::path::{Path, PathBuf};

pub(super) use location::Location;

use super::catalogue::BuiltInEditor;
use super::error::{ModelError, Result};
use super::load::LoadOptions;
use super::settings::Settings;
use super::weights::ADAPTER_CONFIG;

const BASE_KEY: &str = "base_model_name_or_path";

/// Where an adapter's files are.
pub(super) enum AdapterFiles {
    Folder(PathBuf),
    BuiltIn(&'static BuiltInEditor),
}

impl AdapterFiles {
    pub fn config(&self) -> Result<Settings> {
        match self {
            AdapterFiles::Folder(folder) => Settings::read(&folder.join(ADAPTER_CONFIG)),
            AdapterFiles::BuiltIn(editor) => {
                Settings::parse(Path::new(editor.name), editor.files[0].1)
            }
        }
    }
}

/// A model whose files are all on disk.
pub(super) struct Files {
    pub name: String,
    /// The folder of the whole checkpoint.
    pub base: PathBuf,
    pub adapter: Option<AdapterFiles>,
}

impl Files {
    /// Finds a model, and downloads what is missing.
    pub fn find(id_or_folder: &str, options: &LoadOptions) -> Result<Files> {
        Self::at(Location::of(id_or_folder, options)?, options)
    }

    pub fn at(location: Location, options: &LoadOptions) -> Result<Files> {
        let name = location.name();
        let adapter = match &location {
            Location::BuiltIn(editor) => AdapterFiles::BuiltIn(editor),
            _ => match location.complete()? {
                folder if folder.join(ADAPTER_CONFIG).exists() => AdapterFiles::Folder(folder),
                base => return Ok(Files { name, base, adapter: None }),
            },
        };
        let config = adapter.config()?;
        let base_name: String = config.require(BASE_KEY)?;
        // A base that lies with its adapter is named from the adapter's folder.
        let base = match &location {
            Location::Folder(folder) if folder.join(&base_name).is_dir() => {
                Location::Folder(folder.join(&base_name))
            }
            _ => Location::of(&base_name, options)
                .map_err(|error| config.invalid(format!("`{BASE_KEY}`: {error}")))?,
        };
        match base.complete()? {
            base if base.join(ADAPTER_CONFIG).exists() => {
                Err(ModelError::unsupported(&config.path, "an adapter on top of another adapter"))
            }
            base => Ok(Files { name, base, adapter: Some(adapter) }),
        }
    }
}
