//! Copying a model into a folder that works on a machine with no network.

use std::path::Path;
use std::{fs, io};

use super::manifest::{self, existing};
use super::{AdapterFiles, BASE_KEY, Files};
use crate::model::error::{ModelError, Result};
use crate::model::load::LoadOptions;
use crate::model::weights::{ADAPTER_CONFIG, ADAPTER_FILES};

/// Where an exported adapter keeps its base model.
const BASE_FOLDER: &str = "base";

/// Copies a model, with its base if it is an adapter, into a new or empty folder.
///
/// The folder appears only when it is complete.
pub fn export(id_or_folder: &str, destination: &Path, options: &LoadOptions) -> Result<()> {
    let is_empty = fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_none());
    if destination.exists() && !is_empty {
        let source =
            io::Error::new(io::ErrorKind::AlreadyExists, "it is not a new or empty folder");
        return Err(ModelError::write(destination)(source));
    }
    let files = Files::find(id_or_folder, options)?;
    let parent =
        destination.parent().filter(|parent| *parent != Path::new("")).unwrap_or(".".as_ref());
    let staging = fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .map_err(ModelError::write(destination))?;
    let folder = staging.path().join("model");
    let published = write(&files, &folder).and_then(|()| {
        if is_empty {
            fs::remove_dir(destination).map_err(ModelError::write(destination))?;
        }
        fs::rename(&folder, destination).map_err(ModelError::write(destination))
    });
    published.map_err(|error| match error {
        ModelError::Write { source, .. } => ModelError::write(destination)(source),
        other => other,
    })
}

fn write(files: &Files, folder: &Path) -> Result<()> {
    let Some(adapter) = &files.adapter else { return copy_model(&files.base, folder) };
    copy_model(&files.base, &folder.join(BASE_FOLDER))?;
    let put =
        |name, bytes: &[u8]| fs::write(folder.join(name), bytes).map_err(ModelError::write(folder));
    match adapter {
        AdapterFiles::Folder(source) => copy_model(source, folder)?,
        AdapterFiles::BuiltIn(model) => {
            model.files.iter().try_for_each(|(name, text)| put(*name, text.as_bytes()))?;
            put(ADAPTER_FILES[0], model.weights)?;
        }
    }
    let mut config = adapter.config()?.values;
    config.insert(BASE_KEY.into(), BASE_FOLDER.into());
    put(ADAPTER_CONFIG, format!("{:#}\n", serde_json::Value::from(config)).as_bytes())
}

fn copy_model(source: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(ModelError::write(folder))?;
    let notices = ["README.md", "LICENSE"].into_iter().filter_map(|name| existing(source, name));
    manifest::in_folder(source)?
        .into_iter()
        .chain(notices)
        .try_for_each(|path| copy_file(&path, folder))
}

/// Unlike `fs::copy`, this does not hand on a read-only mode.
pub fn copy_file(path: &Path, folder: &Path) -> Result<()> {
    let mut original = fs::File::open(path).map_err(ModelError::read(path))?;
    let copy = folder.join(path.file_name().unwrap_or_default());
    fs::File::create(&copy)
        .and_then(|mut file| io::copy(&mut original, &mut file).and_then(|_| file.sync_all()))
        .map_err(ModelError::write(&copy))
}
