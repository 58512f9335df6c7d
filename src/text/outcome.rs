//! What a task returns for one segment.

use serde::{Deserialize, Serialize};

use super::{Markup, Quality};

/// Why a segment needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FlagKind {
    /// The output reached its length limit.
    Truncated,
    /// A sentence was too long for the model and was handled in parts.
    Chunked,
    /// The output repeats itself where the source does not.
    Repetition,
    /// Part of the source seems to be missing from the output.
    Omission,
    /// The output seems to say more than the source.
    Addition,
    /// The output is still in the source language.
    Untranslated,
    /// Numbers differ from the source's.
    Numbers,
    /// A tag or placeholder is missing, or its place is a guess.
    Markup,
    /// The model has no token for some characters.
    UnknownCharacters,
    /// A glossary rule is not met.
    Glossary,
    /// Source and draft could not be split into matching sentences, so the draft was kept.
    Unaligned,
    /// The editor proposed a change that failed a check, so the draft was kept.
    EditRejected,
    /// The target was adjusted to stay valid in its file.
    Format,
    /// The quality estimator finds it poor.
    Quality,
}

/// A reason to look at a segment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flag {
    /// The kind of trouble.
    pub kind: FlagKind,
    /// One sentence for the reviewer.
    pub message: String,
}

impl Flag {
    pub(crate) fn new(kind: FlagKind, message: impl Into<String>) -> Self {
        Flag { kind, message: message.into() }
    }
}

/// A translated or post-edited segment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The text to write. It equals the draft when nothing was edited.
    pub target: Markup,
    /// Reasons to look at it.
    pub flags: Vec<Flag>,
    /// The user's rules that changed it, as written in the rules file.
    pub rules: Vec<String>,
    /// How good the target seems, if an estimator has read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quality: Option<Quality>,
}

impl Outcome {
    /// Keeps the first of equal flags.
    pub(crate) fn drop_repeated_flags(&mut self) {
        let mut seen = rustc_hash::FxHashSet::default();
        self.flags.retain(|flag| seen.insert(flag.clone()));
    }
}
