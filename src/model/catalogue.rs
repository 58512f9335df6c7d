//! The models that `postedit` knows, and which of them serves a pair by default.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::editor::EditorConfig;
use super::error::{ModelError, Result};
use super::language;
use super::store::Location;

/// A model whose adapter is part of the program.
#[derive(Debug)]
pub struct BuiltIn {
    /// What `--model` calls it.
    pub name: &'static str,
    /// The licence of the adapter.
    pub licence: &'static str,
    /// The name and text of each file but the weights.
    pub(super) files: [(&'static str, &'static str); 4],
    pub(super) weights: &'static [u8],
}

/// Includes a folder of `weights`, given the file that says what the model is for.
macro_rules! built_in {
    ($name:literal, $settings:literal) => {
        BuiltIn {
            name: $name,
            licence: "Apache-2.0",
            files: built_in!(@texts $name: "adapter_config.json", $settings, "README.md", "loss.svg"),
            weights: include_bytes!(concat!("../../weights/", $name, "/adapter_model.safetensors")),
        }
    };
    (@texts $name:literal: $($file:literal),*) => {
        [$(($file, include_str!(concat!("../../weights/", $name, "/", $file)))),*]
    };
}

/// The editors that are part of the program.
pub static BUILT_IN_EDITORS: [BuiltIn; 1] = [built_in!("wiki-en-de", "editor.json")];

/// The estimator that is part of the program.
pub static BUILT_IN_ESTIMATOR: BuiltIn = built_in!("multilingual-qe", "estimator.json");

impl BuiltIn {
    /// The size of its adapter.
    pub fn bytes(&self) -> u64 {
        self.weights.len() as u64
    }

    /// Its `editor.json`.
    pub fn config(&'static self) -> Result<EditorConfig> {
        let missing = || ModelError::NotFound(format!("{} has no settings", self.name));
        EditorConfig::at(&Location::BuiltIn(self))?.ok_or_else(missing)
    }
}

/// How much of an entry has been confirmed. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Checked {
    /// Neither its name nor its licence.
    Nothing,
    /// Its name, in a published source.
    Name,
    /// Its licence too.
    Licence,
    /// It has been downloaded and run.
    Run,
}

/// A translation model on the hub.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    /// Its hub id.
    pub id: String,
    /// The languages that it is listed for reading, with spaces between. Empty for a multilingual
    /// model that is never a default.
    pub from: String,
    /// The languages that it is listed for writing.
    pub to: String,
    /// The rough size of its download.
    pub megabytes: u32,
    /// The licence of its weights.
    pub licence: String,
    /// How much of this has been confirmed.
    pub checked: Checked,
}

impl Entry {
    /// Whether the model is listed for a pair. An absent language agrees with any.
    pub fn serves(&self, from: Option<&str>, to: Option<&str>) -> bool {
        let lists = |codes: &str, asked: &str| {
            codes.split_whitespace().any(|code| language::same(code, asked))
        };
        from.is_none_or(|from| lists(&self.from, from)) && to.is_none_or(|to| lists(&self.to, to))
    }

    pub(crate) fn allows_commercial_use(&self) -> bool {
        !self.licence.contains("-NC")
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
    default_among(entries(), from, to)
}

fn default_among<'a>(entries: &'a [Entry], from: &str, to: &str) -> Result<&'a str> {
    if language::primary(from) == language::primary(to) {
        return Err(ModelError::Language(format!("`{from}` and `{to}` are the same language")));
    }
    let usable = entries.iter().filter(|entry| entry.allows_commercial_use());
    if let Some(entry) = usable.clone().find(|entry| entry.serves(Some(from), Some(to))) {
        return Ok(&entry.id);
    }
    let known: BTreeSet<&str> = usable.flat_map(|entry| entry.from.split_whitespace()).collect();
    let known = Vec::from_iter(known);
    Err(match [from, to].into_iter().find(|code| language::name(code).is_none()) {
        Some(code) => ModelError::Language(format!(
            "`{code}` is not a language code; {}",
            language::advice(code, &known)
        )),
        None => ModelError::NotFound(format!(
            "no default model translates {} to {}; name a model that does",
            language::list(&[from]),
            language::list(&[to])
        )),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_get_their_default() {
        for (from, to, expected) in [
            ("en-US", "de_DE", "google-t5/t5-base"),
            ("eng_Latn", "ro", "google-t5/t5-base"),
            ("ko", "en", "Helsinki-NLP/opus-mt-ko-en"),
            ("en", "pt_BR", "Helsinki-NLP/opus-mt-tc-big-en-pt"),
            ("zh-TW", "en", "Helsinki-NLP/opus-mt-zh-en"),
            ("en", "ko", "facebook/m2m100_418M"),
        ] {
            assert_eq!(default_translator(from, to).unwrap(), expected);
        }
    }

    #[test]
    fn pairs_without_a_default_say_why() {
        for (from, to, cause) in [
            ("en", "ger", "`ger` is not a language code; did you mean `de` (German)?"),
            ("en-GB", "en-US", "the same language"),
            ("de", "zh-TW", "no default model translates `de` (German) to `zh-TW`"),
        ] {
            let message = default_translator(from, to).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        let message = default_editor("en", "fr").unwrap_err().to_string();
        assert!(
            message.contains("no built-in editor for en to fr, only for en to de"),
            "{message}"
        );
    }

    #[test]
    fn a_non_commercial_model_is_never_a_default() {
        let entry = |id: &str, licence: &str| Entry {
            id: id.into(),
            from: "en".into(),
            to: "de".into(),
            megabytes: 1,
            licence: licence.into(),
            checked: Checked::Nothing,
        };
        let entries = [entry("closed", "CC-BY-NC-4.0"), entry("open", "MIT")];
        assert_eq!(default_among(&entries, "en", "de").unwrap(), "open");
        assert!(default_among(&entries[..1], "en", "de").is_err());
    }

    #[test]
    fn every_listed_language_is_real() {
        for entry in entries() {
            for code in entry.from.split_whitespace().chain(entry.to.split_whitespace()) {
                assert!(language::name(code).is_some(), "{code} in {}", entry.id);
            }
        }
    }
}
