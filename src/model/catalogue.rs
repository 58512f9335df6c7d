//! The models that `postedit` knows, and which of them serves a pair by default.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::editor::EditorConfig;
use super::error::{ModelError, Result};
use super::language;
use super::store::Location;

/// An editor whose adapter is part of the program.
#[derive(Debug)]
pub struct BuiltInEditor {
    /// What `--model` calls it.
    pub name: &'static str,
    /// The licence of the adapter.
    pub licence: &'static str,
    pub(super) files: [(&'static str, &'static str); 3],
    pub(super) weights: &'static [u8],
}

/// The editors that are part of the program.
pub static BUILT_IN_EDITORS: [BuiltInEditor; 1] = [BuiltInEditor {
    name: "wiki-en-de",
    licence: "Apache-2.0",
    files: [
        ("adapter_config.json", include_str!("../../weights/wiki-en-de/adapter_config.json")),
        ("editor.json", include_str!("../../weights/wiki-en-de/editor.json")),
        ("README.md", include_str!("../../weights/wiki-en-de/README.md")),
    ],
    weights: include_bytes!("../../weights/wiki-en-de/adapter_model.safetensors"),
}];

impl BuiltInEditor {
    /// Its `editor.json`.
    pub fn config(&'static self) -> Result<EditorConfig> {
        let missing = || ModelError::NotFound(format!("{} has no settings", self.name));
        EditorConfig::at(&Location::BuiltIn(self))?.ok_or_else(missing)
    }
}

/// A translation model on the hub.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    /// Its hub id.
    pub id: String,
    /// The languages that it is the default for reading. Empty if it is never a default.
    pub from: Vec<String>,
    /// The languages that it is the default for writing.
    pub to: Vec<String>,
    /// The rough size of its download.
    pub megabytes: u32,
    /// The licence of its weights.
    pub licence: String,
}

impl Entry {
    /// Whether the licence allows commercial use.
    pub fn is_commercial(&self) -> bool {
        !self.licence.contains("-NC")
    }

    /// Whether the model may be the default for a pair. An absent language agrees with any.
    pub fn serves(&self, from: Option<&str>, to: Option<&str>) -> bool {
        let has = |codes: &[String], asked: Option<&str>| {
            codes.iter().any(|code| asked.is_none_or(|asked| language::same(code, asked)))
        };
        self.is_commercial() && has(&self.from, from) && has(&self.to, to)
    }
}

/// The translation models, with the preferred one for a pair first.
pub fn entries() -> &'static [Entry] {
    #[derive(Deserialize)]
    struct Catalogue {
        models: Vec<Entry>,
    }
    static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../weights/catalogue.json"))
            .expect("the tests parse the catalogue")
    });
    &CATALOGUE.models
}

/// The hub id of the model that translates a pair when none is named.
pub fn default_translator(from: &str, to: &str) -> Result<&'static str> {
    let entry = entries().iter().find(|entry| entry.serves(Some(from), Some(to)));
    entry.map(|entry| entry.id.as_str()).ok_or_else(|| {
        ModelError::NotFound(format!("no default model translates {from} to {to}; name a model"))
    })
}

/// The name of the built-in editor for a pair.
pub fn default_editor(from: &str, to: &str) -> Result<&'static str> {
    let mut pairs = Vec::new();
    for editor in &BUILT_IN_EDITORS {
        let config = editor.config()?;
        if config.serves(Some(from), Some(to)) {
            return Ok(editor.name);
        }
        pairs.push(format!("{} to {}", config.from, config.to));
    }
    Err(ModelError::NotFound(format!(
        "there is no built-in editor for {from} to {to}, only for {}. A model that was not trained \
         to edit makes drafts worse, so name an editor that was trained for this pair",
        pairs.join(", ")
    )))
}
