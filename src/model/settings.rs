//! A model's JSON files, with errors that name the file and the key.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::{ModelError, Result};

/// The largest settings or tokeniser file. NLLB's `tokenizer.json` takes 17 MB.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The largest size that a configuration may state. Vocabularies reach 256,206.
const MAX_SIZE: usize = 1 << 22;

/// Reads a whole settings or tokeniser file.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(ModelError::read(path))?;
    let length = file.metadata().map_err(ModelError::read(path))?.len();
    if length > MAX_FILE_BYTES {
        return Err(ModelError::unsupported(path, "a settings or tokeniser file over 256 MiB"));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes).map_err(ModelError::read(path))?;
    Ok(bytes)
}

/// Reads a whole text file, in the encoding of its byte-order mark if it has one.
pub fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read_bytes(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(ModelError::invalid(path, "the text is not valid UTF-8")),
    }
}

/// Parses `text`, which came from `path`.
pub fn parse_json<'a, T: Deserialize<'a>>(path: &Path, text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| ModelError::invalid(path, error))
}

/// Reads and parses a JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(path, &read_text(path)?)
}

/// The text of a settings file: its version, then the fields of `settings`.
pub fn versioned(version: u64, settings: &impl serde::Serialize) -> String {
    #[derive(serde::Serialize)]
    struct File<T> {
        version: u64,
        #[serde(flatten)]
        settings: T,
    }
    serde_json::to_string_pretty(&File { version, settings }).unwrap_or_default() + "\n"
}

/// A JSON object. A `null` counts as an absent key.
#[derive(Clone, Debug)]
pub struct Settings {
    pub path: PathBuf,
    pub values: Map<String, Value>,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &read_text(path)?)
    }

    /// Reads a file that a model may lack.
    pub fn read_or_empty(path: &Path) -> Result<Self> {
        if path.exists() { Self::read(path) } else { Self::parse(path, "{}") }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut values: Map<String, Value> = parse_json(path, text)?;
        values.retain(|_, value| !value.is_null());
        Ok(Settings { path: path.to_owned(), values })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.values.get(key).map(T::deserialize).transpose();
        value.map_err(|error| self.invalid(format!("`{key}`: {error}")))
    }

    pub fn get_or<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.invalid(format!("`{key}` is missing")))
    }

    /// A positive count of layers, heads, columns or the like.
    pub fn size(&self, key: &str) -> Result<usize> {
        match self.require(key)? {
            size @ 1..=MAX_SIZE => Ok(size),
            size => Err(self.invalid(format!("`{key}` is {size}, not from 1 to {MAX_SIZE}"))),
        }
    }

    pub fn size_or(&self, key: &str, default: usize) -> Result<usize> {
        if self.values.contains_key(key) { self.size(key) } else { Ok(default) }
    }

    /// Refuses `key` unless it is absent or has the value that makes it do nothing.
    pub fn refuse_unless(&self, key: &str, neutral: impl Into<Value>) -> Result<()> {
        let neutral = neutral.into();
        match self.values.get(key) {
            None => Ok(()),
            Some(value) if *value == neutral => Ok(()),
            Some(value) if value.is_number() && value.as_f64() == neutral.as_f64() => Ok(()),
            Some(_) => Err(self.unsupported(key)),
        }
    }

    /// Checks a file of this program's own, which has a version and only known keys.
    pub fn expect_format(&self, known: u64, keys: &[&str]) -> Result<()> {
        let version: u64 = self.require("version")?;
        if version != known {
            let reason =
                format!("version {version} is unknown; this program reads version {known}");
            return Err(self.invalid(reason));
        }
        match self.values.keys().find(|key| !keys.contains(&key.as_str())) {
            Some(key) => {
                Err(self.invalid(format!("unknown key `{key}`; the keys are {}", keys.join(", "))))
            }
            None => Ok(()),
        }
    }

    pub fn invalid(&self, reason: impl Display) -> ModelError {
        ModelError::invalid(&self.path, reason)
    }

    /// The error for the value that `key` has.
    pub fn unsupported(&self, key: &str) -> ModelError {
        let value = self.values.get(key).unwrap_or(&Value::Null);
        ModelError::unsupported(&self.path, format!("`{key}` = {value}"))
    }
}
