//! The Hugging Face cache, which other programs share.

use std::path::PathBuf;
use std::{env, fs};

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
    root().join(format!("models--{}", id.replace('/', "--")))
}

/// The cached files of a model's main branch.
pub fn snapshot(id: &str) -> Option<PathBuf> {
    let folder = model_folder(id);
    let commit = fs::read_to_string(folder.join("refs").join("main")).ok()?;
    Some(folder.join("snapshots").join(commit.trim())).filter(|snapshot| snapshot.is_dir())
}
