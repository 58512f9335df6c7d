//! The Hugging Face cache, which other programs share.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Serialize;

use super::location::hub_id;
use super::manifest;
use crate::model::error::{ModelError, Result};

const FOLDER_PREFIX: &str = "models--";

/// A model in the cache that `postedit` can run.
#[derive(Clone, Debug, Serialize)]
pub struct CachedModel {
    /// Its hub id.
    pub id: String,
    /// The disk space of all its cached files.
    pub bytes: u64,
}

/// The cache's folder, from the variables that Hugging Face's own libraries read.
pub fn root() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE")).unwrap_or_else(|| {
        let caches =
            || variable("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
        let home = variable("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        home.unwrap_or_default().join("hub")
    })
}

/// The folder that holds every cached revision of a model.
pub fn model_folder(id: &str) -> PathBuf {
    root().join(folder_name(id))
}

pub fn folder_name(id: &str) -> String {
    format!("{FOLDER_PREFIX}{}", id.replace('/', "--"))
}

/// The cached files of a model's main branch.
pub fn snapshot(id: &str) -> Option<PathBuf> {
    let folder = model_folder(id);
    let commit = fs::read_to_string(folder.join("refs").join("main")).ok()?;
    Some(folder.join("snapshots").join(commit.trim())).filter(|snapshot| snapshot.is_dir())
}

/// The snapshot, if it holds all that the model needs.
pub fn complete_snapshot(id: &str) -> Option<PathBuf> {
    snapshot(id).filter(|folder| manifest::in_folder(folder).is_ok())
}

/// The complete models of supported families in the cache, by id.
pub fn cached() -> Vec<CachedModel> {
    let folders = fs::read_dir(root()).into_iter().flatten().flatten();
    let models = folders.filter_map(|folder| {
        let id = folder.file_name().to_str()?.strip_prefix(FOLDER_PREFIX)?.replace("--", "/");
        complete_snapshot(&id)?;
        Some(CachedModel { id, bytes: disk_bytes(&folder.path()) })
    });
    let mut models: Vec<CachedModel> = models.collect();
    models.sort_by(|left, right| left.id.cmp(&right.id));
    models
}

/// Deletes every cached file of a hub model, for all programs that use the cache.
pub fn remove(name: &str) -> Result<CachedModel> {
    let id = hub_id(name).filter(|id| model_folder(id).is_dir()).ok_or_else(|| {
        ModelError::NotFound(format!("`{name}` is not in the cache at {}", root().display()))
    })?;
    let folder = model_folder(&id);
    let bytes = disk_bytes(&folder);
    fs::remove_dir_all(&folder).map_err(ModelError::write(&folder))?;
    Ok(CachedModel { id, bytes })
}

/// Links are not followed, so a blob counts once.
fn disk_bytes(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let sizes = entries.map(|entry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => disk_bytes(&entry.path()),
        Ok(metadata) if metadata.is_file() => metadata.len(),
        _ => 0,
    });
    sizes.sum()
}
