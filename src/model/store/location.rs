//! What a model's name refers to.

use std::path::{Path, PathBuf};

use super::cache;
use super::download::Download;
use super::manifest::{self, existing};
use crate::model::catalogue::{self, BUILT_IN_EDITORS, BUILT_IN_ESTIMATOR, BuiltIn};
use crate::model::error::{ModelError, Result};
use crate::model::load::LoadOptions;
use crate::model::settings::Settings;

/// The file that makes a folder a phrase-based model.
pub(crate) const PHRASE_FILE: &str = "phrase.json";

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
    Hub { id: String, offline: bool, progress: bool },
    BuiltIn(&'static BuiltIn),
}

impl Location {
    /// A folder comes before a built-in model, and that before the hub.
    pub fn of(name: &str, options: &LoadOptions) -> Result<Location> {
        let path = Path::new(name);
        if path.join(PHRASE_FILE).is_file() {
            return Err(ModelError::Unsuitable(format!(
                "{name} is phrase-based, and this needs a neural model"
            )));
        }
        if path.is_dir() {
            return Ok(Location::Folder(path.to_owned()));
        }
        if path.exists() {
            return Err(ModelError::NotFound(format!("{name} is a file; name the model's folder")));
        }
        if let Some(model) =
            BUILT_IN_EDITORS.iter().chain([&BUILT_IN_ESTIMATOR]).find(|model| model.name == name)
        {
            return Ok(Location::BuiltIn(model));
        }
        // `runs/edtor` is a slip inside a local folder, and no business of the hub's.
        let in_local_folder = path.parent().is_some_and(Path::is_dir);
        let is_known = |id: &str| {
            cache::snapshot(id).is_some() || catalogue::entries().iter().any(|entry| entry.id == id)
        };
        match hub_id(name) {
            Some(id) if !in_local_folder || is_known(&id) => Ok(Location::Hub {
                id,
                offline: options.offline || is_offline_by_environment(),
                progress: options.progress,
            }),
            None if !name.contains(['/', '\\']) => Err(ModelError::NotFound(format!(
                "there is no folder `{name}`, and a model on the hub is named `owner/name`"
            ))),
            _ => Err(ModelError::NotFound(format!("there is no folder `{name}`"))),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Location::Folder(folder) => folder.display().to_string(),
            Location::Hub { id, .. } => id.clone(),
            Location::BuiltIn(model) => model.name.to_owned(),
        }
    }

    /// A name that finds it from any folder.
    pub fn lasting_name(&self) -> String {
        match self {
            Location::Folder(folder) => {
                std::path::absolute(folder).map_or(self.name(), |path| path.display().to_string())
            }
            _ => self.name(),
        }
    }

    /// Reads one JSON file, if the model has it, without fetching the others.
    pub fn settings(&self, name: &str) -> Result<Option<Settings>> {
        let path = match self {
            Location::Folder(folder) => existing(folder, name),
            Location::Hub { id, offline, progress } => match cache::complete_snapshot(id) {
                Some(folder) => existing(&folder, name),
                None => Download::start(id, *offline, *progress)?.fetch(name)?,
            },
            Location::BuiltIn(model) => {
                let text = model.files.iter().find(|file| file.0 == name).map(|file| file.1);
                return text.map(|text| Settings::parse(name.as_ref(), text)).transpose();
            }
        };
        path.as_deref().map(Settings::read).transpose()
    }

    /// The folder that holds all the model's files, which are downloaded if need be.
    pub fn complete(&self) -> Result<PathBuf> {
        match self {
            Location::Folder(folder) => manifest::in_folder(folder).map(|_| folder.clone()),
            Location::Hub { id, offline, progress } => match cache::complete_snapshot(id) {
                Some(folder) => Ok(folder),
                None => Download::start(id, *offline, *progress)?.fetch_all(),
            },
            Location::BuiltIn(model) => Err(ModelError::Unsuitable(format!(
                "{} is an adapter, not a whole model",
                model.name
            ))),
        }
    }
}

fn is_offline_by_environment() -> bool {
    let value = std::env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_lowercase();
    matches!(value.as_str(), "1" | "true" | "yes" | "on")
}

/// The full id that `name` would have on the hub.
pub fn hub_id(name: &str) -> Option<String> {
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

#[cfg(test)]
mod tests {
    use super::hub_id;

    #[test]
    fn short_names_get_their_owner_and_paths_are_not_ids() {
        assert_eq!(hub_id("t5-small").unwrap(), "google-t5/t5-small");
        assert_eq!(hub_id("opus-mt-fi-sv").unwrap(), "Helsinki-NLP/opus-mt-fi-sv");
        assert_eq!(hub_id("m2m100_418m").unwrap(), "facebook/m2m100_418M");
        for name in
            ["", "editor", "./editor", "../a/b", "/a", "a/b/c", "a/", "a/..", "a/b--c", "~/a"]
        {
            assert_eq!(hub_id(name), None, "{name}");
        }
    }
}
