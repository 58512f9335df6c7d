//! The file that the page exports.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Tag;
use crate::formats;

const FORMAT: &str = "postedit-decisions";
const VERSION: u64 = 1;

/// Why decisions cannot be read or applied.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] formats::Error),
    /// The file of decisions is not what the page exports.
    #[error("{file} is not a file of decisions exported from a review page: {cause}")]
    Invalid {
        /// Its name.
        file: String,
        /// What is wrong, and where.
        cause: String,
    },
    /// The file of decisions has a version that this program does not know.
    #[error("{file} has version {version}, and this postedit reads version {VERSION}")]
    Version {
        /// Its name.
        file: String,
        /// The version that it states.
        version: u64,
    },
    /// Some decisions do not fit the document, so none was applied.
    #[error("{}", .problems.join("\n"))]
    Refused {
        /// One sentence for each of the first few, then their number.
        problems: Vec<String>,
    },
}

/// What the reviewer said about a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Verdict {
    /// It is right.
    Accept,
    /// It is wrong. If it came from editing a draft, the draft is right.
    Reject,
    /// Other text is right.
    Retype {
        /// That text, with tags as they stand in the file.
        text: String,
    },
}

/// A verdict, with the segment as the reviewer saw it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// The unit's ordinal in the file, from 0.
    pub index: usize,
    /// The text that was translated.
    pub source: String,
    /// The translation that the file had, if any.
    pub draft: Option<String>,
    /// The machine's text.
    pub target: String,
    /// The inline tags in these texts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    /// The verdict.
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Decision {
    /// The text that the reviewer stands behind; none for a rejection that offers nothing better.
    pub fn approved(&self) -> Option<&str> {
        match &self.verdict {
            Verdict::Accept => Some(&self.target),
            Verdict::Reject => self.draft.as_deref().filter(|&draft| draft != self.target),
            Verdict::Retype { text } => Some(text),
        }
    }
}

/// A reviewer's decisions about one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Decisions {
    /// The name of the file that was reviewed.
    pub file: Option<String>,
    /// The source language.
    pub from: Option<String>,
    /// The target language.
    pub to: Option<String>,
    /// At most one for each segment.
    pub decisions: Vec<Decision>,
}

impl Decisions {
    /// Reads and checks a file of decisions.
    pub fn read(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Label {
            format: String,
            version: u64,
        }
        let file = path.display().to_string();
        let bytes = std::fs::read(path)
            .map_err(|source| formats::Error::Read { file: file.clone(), source })?;
        let invalid = |cause: String| Error::Invalid { file: file.clone(), cause };
        let unreadable = |error: serde_json::Error| invalid(error.to_string());
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(invalid("it is not UTF-8".to_owned()));
        }

        let Label { format, version } = serde_json::from_str(&json).map_err(unreadable)?;
        if format != FORMAT {
            return Err(invalid(format!("its format is {format:?}, not {FORMAT:?}")));
        }
        if version != VERSION {
            return Err(Error::Version { file, version });
        }
        let decisions: Decisions = serde_json::from_str(&json).map_err(unreadable)?;
        let mut seen = HashSet::new();
        match decisions.decisions.iter().find(|decision| !seen.insert(decision.index)) {
            Some(twice) => Err(invalid(format!("it has the index {} twice", twice.index))),
            None => Ok(decisions),
        }
    }
}
