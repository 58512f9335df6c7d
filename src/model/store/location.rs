//! What a model's name refers to.

use std::path::{Path, PathBuf};

use super::{cache, manifest};
use crate::model::catalogue::{self, BUILT_IN_EDITORS, BuiltInEditor};
use crate::model::error::{ModelError, Result};
use crate::model::load::LoadOptions;
use crate::model::settings::Settings;

/// The owners of models that are known by their bare names.
const OWNERS: [(&str, &str); 6] = [
    ("t5-", "google-t5"),
    ("flan-t5-", "google"),
    ("opus-mt-", "Helsinki-NLP"),
    ("bart-", "facebook"),
    ("bert-", "google-bert"),
    ("xlm-roberta-", "FacebookAI"),
];

/// A checkpoint or an adapter, which may not be on disk yet.
pub enum Location {
    Folder(PathBuf),
    Hub { id: String },
    BuiltIn(&'static BuiltInEditor),
}

impl Location {
    /// A folder comes before a built-in editor, and that before the hub.
    pub fn of(name: &str, _options: &LoadOptions) -> Result<Location> {
        let path = Path::new(name);
        if path.is_dir() {
            return Ok(Location::Folder(path.to_owned()));
        }
        if path.exists() {
            return Err(ModelError::NotFound(format!("{name} is a file; name the model's folder")));
        }
        if let Some(editor) = BUILT_IN_EDITORS.iter().find(|editor| editor.name == name) {
            return Ok(Location::BuiltIn(editor));
        }
        // `runs/edtor` is a slip inside a local folder, and no business of the hub's.
        let in_local_folder = path.parent().is_some_and(Path::is_dir);
        let is_known = |id: &str| {
            cache::snapshot(id).is_some() || catalogue::entries().iter().any(|entry| entry.id == id)
        };
        match hub_id(name) {
            Some(id) if !in_local_folder || is_known(&id) => Ok(Location::Hub { id }),
            None if !name.contains(['/', '\\']) => Err(ModelError::NotFound(format!(
                "there is no folder `{name}`, and a model on the hub is named `owner/name`"
            ))),
            _ => Err(ModelError::NotFound(format!("there is no folder `{name}`"))),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Location::Folder(folder) => folder.display().to_string(),
            Location::Hub { id } => id.clone(),
            Location::BuiltIn(editor) => editor.name.to_owned(),
        }
    }

    /// Reads one JSON file, if the model has it, without fetching the others.
    pub fn settings(&self, name: &str) -> Result<Option<Settings>> {
        let path = match self {
            Location::BuiltIn(editor) => {
                let text = editor.files.iter().find(|file| file.0 == name).map(|file| file.1);
                return text.map(|text| Settings::parse(name.as_ref(), text)).transpose();
            }
            _ => existing(&self.complete()?, name),
        };
        path.as_deref().map(Settings::read).transpose()
    }

    /// The folder that holds all the model's files.
    pub fn complete(&self) -> Result<PathBuf> {
        let folder = match self {
            Location::Folder(folder) => folder.clone(),
            Location::Hub { id } => cache::snapshot(id)
                .ok_or_else(|| ModelError::NotFound(format!("{id} is not in the cache")))?,
            Location::BuiltIn(editor) => {
                return Err(ModelError::Unsuitable(format!("{} is an adapter", editor.name)));
            }
        };
        manifest::gather(&self.name(), &mut |name| Ok(existing(&folder, name)))?;
        Ok(folder)
    }
}

fn existing(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| path.exists())
}

/// The full id that `name` would have on the hub.
fn hub_id(name: &str) -> Option<String> {
    let is_valid = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && !part.contains("--")
            && !part.contains("..")
    };
    let listed = || {
        let mut ids = catalogue::entries().iter().filter_map(|entry| entry.id.split_once('/'));
        ids.find(|(_, listed)| listed.eq_ignore_ascii_case(name))
    };
    let by_prefix = || {
        OWNERS.iter().find(|(prefix, _)| name.starts_with(prefix)).map(|&(_, owner)| (owner, name))
    };
    let (owner, name) = name.split_once('/').or_else(listed).or_else(by_prefix)?;
    (is_valid(owner) && is_valid(name)).then(|| format!("{owner}/{name}"))
}
