//! Where models' files are: in a folder, in the Hugging Face cache, or in the program itself.

mod cache;
mod describe;
mod download;
mod export;
#[cfg(feature = "hub")]
mod hub;
mod location;
mod manifest;

use std::path::PathBuf;

pub use cache::{CachedModel, cached, remove};
pub use describe::{Description, describe};
pub(super) use export::copy_file;
pub use export::export;
pub(super) use location::Location;
pub(crate) use location::PHRASE_FILE;
pub(super) use manifest::without_weights;

use super::architecture::{self, Architecture};
use super::catalogue::BuiltIn;
use super::error::{ModelError, Result};
use super::load::LoadOptions;
use super::settings::Settings;
use super::weights::{ADAPTER_CONFIG, ADAPTER_FILES, Adapter, Checkpoint};

pub(super) const BASE_KEY: &str = "base_model_name_or_path";

/// Where an adapter's files are.
pub(super) enum AdapterFiles {
    Folder(PathBuf),
    BuiltIn(&'static BuiltIn),
}

impl AdapterFiles {
    pub fn open(&self) -> Result<Adapter> {
        let checkpoint = match self {
            AdapterFiles::Folder(folder) => Checkpoint::first_in(folder, &ADAPTER_FILES)?,
            AdapterFiles::BuiltIn(model) => {
                Checkpoint::built_in(model.name.as_ref(), model.weights)?
            }
        };
        Adapter::new(&self.config()?, checkpoint)
    }

    pub fn config(&self) -> Result<Settings> {
        match self {
            AdapterFiles::Folder(folder) => Settings::read(&folder.join(ADAPTER_CONFIG)),
            AdapterFiles::BuiltIn(model) => Location::BuiltIn(model)
                .settings(ADAPTER_CONFIG)?
                .ok_or_else(|| ModelError::NotFound(format!("{} has no adapter", model.name))),
        }
    }
}

/// Downloads what a model still needs, and returns the folder of its checkpoint.
pub fn pull(id_or_folder: &str, options: &LoadOptions) -> Result<PathBuf> {
    Ok(Files::find(id_or_folder, options)?.base)
}

/// A model whose files are all on disk.
pub(super) struct Files {
    pub name: String,
    /// The folder of the whole checkpoint.
    pub base: PathBuf,
    /// Its hub id, or its folder's full path.
    pub base_name: String,
    pub adapter: Option<AdapterFiles>,
}

impl Files {
    /// The architectures that the base and the adapter name.
    pub fn architectures(&self) -> Result<[Architecture; 2]> {
        let read = |folder: &PathBuf| match manifest::existing(folder, architecture::CONFIG_FILE) {
            Some(path) => Architecture::from_settings(&Settings::read(&path)?),
            None => Ok(Architecture::Plain),
        };
        let adapter = match &self.adapter {
            Some(AdapterFiles::Folder(folder)) => read(folder)?,
            _ => Architecture::Plain,
        };
        Ok([read(&self.base)?, adapter])
    }

    /// Finds a model, and downloads what is missing.
    pub fn find(id_or_folder: &str, options: &LoadOptions) -> Result<Files> {
        Self::at(Location::of(id_or_folder, options)?, options)
    }

    pub fn at(location: Location, options: &LoadOptions) -> Result<Files> {
        let name = location.name();
        let adapter = match &location {
            Location::BuiltIn(model) => AdapterFiles::BuiltIn(model),
            _ => match location.complete()? {
                folder if folder.join(ADAPTER_CONFIG).exists() => AdapterFiles::Folder(folder),
                base => {
                    return Ok(Files {
                        name,
                        base,
                        base_name: location.lasting_name(),
                        adapter: None,
                    });
                }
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
        let base_name = base.lasting_name();
        match base.complete()? {
            base if base.join(ADAPTER_CONFIG).exists() => {
                Err(ModelError::unsupported(&config.path, "an adapter on top of another adapter"))
            }
            base => Ok(Files { name, base, base_name, adapter: Some(adapter) }),
        }
    }
}
