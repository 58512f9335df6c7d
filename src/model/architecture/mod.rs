//! The published ways of wiring a pretrained model to further inputs.
//!
//! Each is a configuration of the one Transformer, and a model's `architecture.json` names it.

mod build;

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use serde_json::json;

pub(crate) use self::build::original_name;
use super::error::{ModelError, Result};
use super::settings::{Settings, versioned};

/// The file that names a model's architecture. A plain model has none.
pub const CONFIG_FILE: &str = "architecture.json";

const VERSION: u64 = 1;

/// How a model takes in its texts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    /// As it was pretrained: one encoder reads everything as one text.
    #[default]
    Plain,
    /// An editor that encodes source and draft apart, and attends to them in turn (MS-UEdin).
    Dual {
        /// Whether one encoder's weights serve both.
        shared: bool,
    },
    /// An editor whose draft attends to the source, which gives a joint representation (POSTECH).
    Joint(Structure),
    /// An editor whose encoder and decoder are both made from BERT (Unbabel).
    Bert,
    /// An editor with two encoders that writes keep, delete and insert operations (CUNI).
    Script,
    /// A translator that is trained to read the previous sentence (Bawden et al.).
    Context(Context),
}

/// What the decoder of [`Architecture::Joint`] attends to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// The joint representation alone.
    Single,
    /// It and the source, side by side.
    Parallel,
    /// The source, and then it.
    SourceFirst,
    /// It, and then the source.
    SourceLast,
    /// It and the draft, under one softmax.
    Combined,
}

/// How a translator reads and writes the previous sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    /// Without these, the one encoder reads the previous source before the sentence.
    pub encoders: Option<(Previous, Merging)>,
    /// Whether the decoder writes the previous translation before the sentence's.
    pub writes_both: bool,
}

/// The sides of the previous sentence that get an encoder of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Previous {
    /// Its source.
    Source,
    /// Its translation.
    Target,
    /// Both.
    Both,
}

/// How the decoder merges what it found in each encoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// By projecting their concatenation.
    Concatenation,
    /// Through a gate on each number.
    Gate,
    /// By attention over them.
    Hierarchy,
}

impl Previous {
    /// In the order of their encoders: 0 for the source, 1 for the target.
    pub fn sides(self) -> &'static [usize] {
        match self {
            Previous::Source => &[0],
            Previous::Target => &[1],
            Previous::Both => &[0, 1],
        }
    }
}

impl Architecture {
    /// Those that only an editor can have.
    pub fn for_editors() -> impl Iterator<Item = Self> {
        use Structure::{Combined, Parallel, Single, SourceFirst, SourceLast};
        let joint = [Single, Parallel, SourceFirst, SourceLast, Combined].map(Self::Joint);
        let dual = [true, false].map(|shared| Self::Dual { shared });
        dual.into_iter().chain(joint).chain([Self::Bert, Self::Script])
    }

    /// Those that only a translator can have.
    pub fn for_translators() -> impl Iterator<Item = Self> {
        let mergings = [Merging::Concatenation, Merging::Gate, Merging::Hierarchy];
        let sides = [Previous::Source, Previous::Target, Previous::Both].into_iter();
        let apart = sides.flat_map(move |sides| mergings.map(|merging| Some((sides, merging))));
        [None].into_iter().chain(apart).flat_map(|encoders| {
            [false, true].map(|writes_both| Self::Context(Context { encoders, writes_both }))
        })
    }

    /// Whether it takes a source and a draft as two texts.
    pub fn reads_draft(self) -> bool {
        !matches!(self, Self::Plain | Self::Context(_))
    }

    /// How it is given earlier sentences. Unless it was trained otherwise, that is 2-to-2.
    pub fn context(self) -> Context {
        match self {
            Self::Context(context) => context,
            _ => Context { encoders: None, writes_both: true },
        }
    }

    pub(super) fn from_settings(settings: &Settings) -> Result<Self> {
        settings.expect_format(VERSION, &["version", "architecture"])?;
        settings.require::<String>("architecture")?.parse().map_err(|error| settings.invalid(error))
    }

    pub(super) fn to_json(self) -> String {
        versioned(VERSION, &json!({ "architecture": self }))
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match *self {
            Self::Plain => "transformer",
            Self::Dual { shared: true } => "dual-shared",
            Self::Dual { shared: false } => "dual-separate",
            Self::Joint(Structure::Single) => "joint-single",
            Self::Joint(Structure::Parallel) => "joint-parallel",
            Self::Joint(Structure::SourceFirst) => "joint-source-first",
            Self::Joint(Structure::SourceLast) => "joint-source-last",
            Self::Joint(Structure::Combined) => "joint-combined",
            Self::Bert => "bert",
            Self::Script => "edit-script",
            Self::Context(Context { encoders: None, writes_both: false }) => "2-to-1",
            Self::Context(Context { encoders: None, writes_both: true }) => "2-to-2",
            Self::Context(Context { encoders: Some((previous, merging)), writes_both }) => {
                let sides: String =
                    previous.sides().iter().map(|&side| ["s-", "t-"][side]).collect();
                let merging = match merging {
                    Merging::Concatenation => "concat",
                    Merging::Gate => "gate",
                    Merging::Hierarchy => "hier",
                };
                return write!(
                    formatter,
                    "{sides}{merging}{}",
                    if writes_both { "-to-2" } else { "" }
                );
            }
        })
    }
}

impl FromStr for Architecture {
    type Err = ModelError;

    fn from_str(name: &str) -> Result<Self> {
        let mut all =
            [Self::Plain].into_iter().chain(Self::for_editors()).chain(Self::for_translators());
        all.find(|known| known.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| ModelError::Unsuitable(format!("`{name}` is not an architecture")))
    }
}

impl Serialize for Architecture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
