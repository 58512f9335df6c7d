//! Editors: models fine-tuned to read a source and its draft, with an `editor.json` beside them.

use std::path::Path;
use std::sync::Arc;

use super::architecture::Architecture;
use super::catalogue;
use super::direction::Direction;
use super::error::{ModelError, Result};
use super::language;
use super::load::{LoadOptions, Model};
use super::network::BREAK;
use super::settings::{Settings, versioned};
use super::store::{Files, Location};
use super::tokenizer::{Chunk, Tokenizer};

/// The file that makes a model an editor.
pub const CONFIG_FILE: &str = "editor.json";

const VERSION: u64 = 1;
const KEYS: [&str; 9] = [
    "version",
    "from",
    "to",
    "template",
    "beam",
    "edit_penalty",
    "conservativeness",
    "margin",
    "edit_margin",
];
const SOURCE_SLOT: &str = "{src}";
const DRAFT_SLOT: &str = "{mt}";

/// An editor's languages, input and tuned decoding settings.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct EditorConfig {
    /// The source language.
    pub from: String,
    /// The language of the drafts.
    pub to: String,
    /// The encoder's input, with `{src}` and `{mt}` for the source and the draft. Where the
    /// draft has an encoder or a token type of its own, that begins at `{mt}`.
    pub template: String,
    /// The beam width. 1 is greedy.
    pub beam: usize,
    /// The cost, in nats, of each token edit against the draft.
    pub edit_penalty: f32,
    /// The cost, in nats, of each token that is in neither the source nor the draft.
    pub conservativeness: f32,
    /// The nats by which an edit must beat the draft to replace it.
    pub margin: f32,
    /// The nats that each change within an edit must add. 0 keeps them all.
    pub edit_margin: f32,
}

impl std::fmt::Display for EditorConfig {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let EditorConfig { beam, edit_penalty, conservativeness, margin, edit_margin, .. } = self;
        write!(
            formatter,
            "beam {beam}, edit penalty {edit_penalty:.2}, conservativeness {conservativeness}, margin {margin}, \
             edit margin {edit_margin}"
        )
    }
}

impl EditorConfig {
    /// Reads and checks an `editor.json`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_settings(&Settings::read(path)?)
    }

    /// The settings of a model, or nothing if it is not an editor.
    pub fn of(id_or_folder: &str, options: &LoadOptions) -> Result<Option<Self>> {
        Self::at(&Location::of(id_or_folder, options)?)
    }

    /// Settings for making an editor of a translation model, with no penalty or gate.
    pub fn untuned(model: &Model, from: &str, to: &str) -> Result<Self> {
        let name = |code| {
            language::name(code)
                .ok_or_else(|| ModelError::Language(format!("`{code}` is not a language code")))
        };
        let names = format!("translate {} to {}: ", name(from)?, name(to)?);
        let prefix = if model.languages.are_named_in_text() { names.as_str() } else { "" };
        let mut separators = ["<extra_id_0>", "</s>"].into_iter();
        let separator =
            separators.find(|piece| model.tokenizer.token_id(piece).is_some()).unwrap_or("|");
        Ok(EditorConfig {
            from: from.to_owned(),
            to: to.to_owned(),
            template: match model.architecture.reads_draft() {
                true => format!("{prefix}{SOURCE_SLOT}{DRAFT_SLOT}"),
                false => format!("{prefix}{SOURCE_SLOT} {separator} {DRAFT_SLOT}"),
            },
            beam: 1,
            edit_penalty: 0.0,
            conservativeness: 0.0,
            margin: 0.0,
            edit_margin: 0.0,
        })
    }

    /// The text of an `editor.json`.
    pub fn to_json(&self) -> String {
        versioned(VERSION, self)
    }

    /// The settings of the editor at `location`, or nothing for another model.
    pub(super) fn at(location: &Location) -> Result<Option<Self>> {
        location.settings(CONFIG_FILE)?.as_ref().map(Self::from_settings).transpose()
    }

    fn from_settings(settings: &Settings) -> Result<Self> {
        settings.expect_format(VERSION, &KEYS)?;
        let code = |key| match settings.require::<String>(key)? {
            code if language::name(&code).is_some() => Ok(code),
            code => Err(settings.invalid(format!("`{key}`: `{code}` is not a language code"))),
        };
        let nats = |key| match settings.require::<f32>(key)? {
            nats if nats >= 0.0 && nats.is_finite() => Ok(nats),
            nats => Err(settings.invalid(format!("`{key}` is {nats}, but must be 0 or more"))),
        };
        let template: String = settings.require("template")?;
        if template.matches(DRAFT_SLOT).count() != 1 || template.matches(SOURCE_SLOT).count() > 1 {
            let reason =
                format!("`template` must hold {DRAFT_SLOT} once and {SOURCE_SLOT} at most once");
            return Err(settings.invalid(reason));
        }
        Ok(EditorConfig {
            from: code("from")?,
            to: code("to")?,
            template,
            beam: settings.size("beam")?,
            edit_penalty: nats("edit_penalty")?,
            conservativeness: nats("conservativeness")?,
            margin: nats("margin")?,
            edit_margin: if settings.values.contains_key("edit_margin") {
                nats("edit_margin")?
            } else {
                0.0
            },
        })
    }

    /// Whether the editor serves a pair. An absent language agrees with any.
    pub fn serves(&self, from: Option<&str>, to: Option<&str>) -> bool {
        from.is_none_or(|from| language::same(from, &self.from))
            && to.is_none_or(|to| language::same(to, &self.to))
    }
}

/// Loads the named editor, or else the built-in one for the pair.
///
/// The languages are checked before any weights are downloaded.
pub fn load(
    id_or_folder: Option<&str>,
    from: Option<&str>,
    to: Option<&str>,
    options: &LoadOptions,
) -> Result<(Model, EditorConfig)> {
    let name = match (id_or_folder, from, to) {
        (Some(name), ..) => name,
        (None, Some(from), Some(to)) => catalogue::default_editor(from, to)?,
        _ => return Err(ModelError::Language("name both languages, or an editor".into())),
    };
    let location = Location::of(name, options)?;
    let config = EditorConfig::at(&location)?.ok_or_else(|| {
        ModelError::Unsuitable(format!(
            "{name} is not an editor: it has no {CONFIG_FILE}. A model that was not trained to \
             edit makes drafts worse"
        ))
    })?;
    if !config.serves(from, to) {
        return Err(ModelError::Language(format!(
            "{name} edits {} to {}, not {} to {}",
            config.from,
            config.to,
            from.unwrap_or(&config.from),
            to.unwrap_or(&config.to),
        )));
    }
    Ok((Model::from_files(&Files::at(location, options)?, options)?, config))
}

#[derive(Clone, Debug)]
enum Part {
    Token(u32),
    Text(String),
    Source,
    Draft,
}

/// An editor's template, ready to be filled.
#[derive(Clone)]
pub struct Template {
    tokenizer: Arc<Tokenizer>,
    parts: Vec<Part>,
    direction: Direction,
}

impl Template {
    /// Finds the template's slots and special tokens.
    pub fn compile(config: &EditorConfig, model: &Model) -> Result<Template> {
        if let Architecture::Context(_) = model.architecture {
            let reason =
                format!("{} is an architecture for translating, not editing", model.architecture);
            return Err(ModelError::Unsuitable(reason));
        }
        let direction = match model.languages.are_named_in_text() {
            true => model.direction(None, None)?,
            false => model.direction(Some(&config.from), Some(&config.to))?,
        };
        let mut parts = Vec::new();
        for chunk in model.tokenizer.chunks(&config.template) {
            match chunk {
                Chunk::Token(token) => parts.push(Part::Token(token)),
                Chunk::Text(text) => push_text(text, &mut parts),
            }
        }
        Ok(Template { tokenizer: model.tokenizer.clone(), parts, direction })
    }

    /// Holds the decoder's start and forced tokens.
    pub fn direction(&self) -> &Direction {
        &self.direction
    }

    /// The encoder's whole input, with its language and end tokens.
    ///
    /// Slots and special tokens inside `source` and `draft` stay text.
    pub fn encode(&self, source: &str, draft: &str) -> Result<Vec<u32>> {
        let mut tokens = self.direction.source_before.clone();
        // All the text between two special tokens is tokenised as one, as it was in training.
        let mut text = String::new();
        for part in &self.parts {
            match part {
                Part::Text(literal) => text.push_str(literal),
                Part::Source => text.push_str(source),
                Part::Draft if self.direction.architecture.reads_draft() => {
                    tokens.extend(self.tokenizer.encode_source(&text)?);
                    let Direction { source_before, source_after, .. } = &self.direction;
                    tokens.extend(source_after.iter().chain([&BREAK]).chain(source_before));
                    draft.clone_into(&mut text);
                }
                Part::Draft => text.push_str(draft),
                Part::Token(token) => {
                    tokens.extend(self.tokenizer.encode_source(&text)?);
                    tokens.push(*token);
                    text.clear();
                }
            }
        }
        tokens.extend(self.tokenizer.encode_source(&text)?);
        tokens.extend(&self.direction.source_after);
        Ok(tokens)
    }
}

fn push_text(text: &str, parts: &mut Vec<Part>) {
    for (index, around_draft) in text.split(DRAFT_SLOT).enumerate() {
        parts.extend((index > 0).then_some(Part::Draft));
        for (index, literal) in around_draft.split(SOURCE_SLOT).enumerate() {
            parts.extend((index > 0).then_some(Part::Source));
            parts.push(Part::Text(literal.to_owned()));
        }
    }
}
