//! How each kind of model is told which languages to translate between.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::architecture::Architecture;
use super::error::{ModelError, Result};
use super::generation::GenerationConfig;
use super::language;
use super::settings::Settings;
use super::tokenizer::{Kind, Side, Tokenizer};

/// What surrounds a text so that a model translates it from one language to another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Direction {
    /// Goes before the text, and is tokenised with it.
    pub text_prefix: String,
    /// Tokens before the source's own.
    pub source_before: Vec<u32>,
    /// Tokens after the source's own.
    pub source_after: Vec<u32>,
    /// The decoder's first input.
    pub decoder_start: u32,
    /// The first tokens of every output. They count as generated.
    pub forced: Vec<u32>,
    /// Decides where a draft or an earlier sentence goes.
    pub architecture: Architecture,
}

impl Direction {
    /// The encoder's whole input for the tokens of a text with its prefix.
    pub fn frame(&self, tokens: &[u32]) -> Vec<u32> {
        [&self.source_before[..], tokens, &self.source_after].concat()
    }
}

/// One of the tasks that T5 lists in its configuration.
#[derive(Debug)]
struct Task {
    from: String,
    to: String,
    prefix: String,
}

/// The languages that a model's files declare.
#[derive(Debug, Default)]
pub(super) struct Languages {
    /// The language tokens, by their code.
    tokens: Vec<(String, u32)>,
    tasks: Vec<Task>,
    /// A Marian model's only source language.
    source: Option<String>,
    /// A Marian model's only target language.
    target: Option<String>,
}

impl Languages {
    pub fn read(config: &Settings, settings: &Settings, tokenizer: &Tokenizer) -> Result<Self> {
        let tokens = tokenizer.language_tokens();
        let mut languages = Languages { tokens, ..Languages::default() };
        match tokenizer.kind() {
            Kind::T5 if languages.tokens.is_empty() => languages.tasks = read_tasks(config)?,
            Kind::Marian { .. } => {
                // Models of a group of languages hold its name here, such as `gem`, `sh` or `ROMANCE`.
                let single = |code: &String| {
                    code.len() <= 3
                        && language::primary(code) != "sh"
                        && isolang::Language::from_639_1(&language::primary(code)).is_some()
                };
                languages.source = settings.get("source_lang")?.filter(single);
                languages.target = settings.get("target_lang")?.filter(single);
            }
            _ => {}
        }
        Ok(languages)
    }

    /// Whether the languages are named in words, which an editor's template holds instead.
    pub fn are_named_in_text(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// The languages in a few words, or nothing if the model declares none.
    pub fn describe(&self) -> Option<String> {
        let pairs = self.tasks.iter().map(|task| format!("{} to {}", task.from, task.to));
        let codes = self.tokens.iter().map(|(code, _)| code.clone());
        let mut parts: Vec<String> = pairs.chain(codes).collect();
        parts.extend(self.target.clone().filter(|_| parts.is_empty()));
        let listed = parts.join(", ");
        match (&self.source, &self.target) {
            (Some(source), _) if parts.is_empty() => Some(format!("from {source}")),
            (Some(source), _) => Some(format!("{source} to {listed}")),
            (None, Some(_)) => Some(format!("to {listed}")),
            (None, None) => (!parts.is_empty()).then_some(listed),
        }
    }

    pub fn direction(
        &self,
        tokenizer: &Tokenizer,
        generation: &GenerationConfig,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Direction> {
        let (source_before, source_after) = tokenizer.frame();
        let mut direction = Direction {
            text_prefix: self.task_prefix(from, to)?,
            source_before,
            source_after,
            forced: generation.forced_start.into_iter().collect(),
            ..Direction::default()
        };
        let mut start = generation.decoder_start;
        check_only_language("from", self.source.as_deref(), from)?;
        match tokenizer.kind() {
            _ if self.tokens.is_empty() => check_only_language("into", self.target.as_deref(), to)?,
            Kind::Marian { .. } => {
                direction
                    .source_before
                    .push(self.target_token(to.or(self.target.as_deref()), None)?);
            }
            Kind::T5 => {
                let marker = tokenizer.piece(self.target_token(to, None)?, Side::Source);
                direction.source_before = tokenizer.encode_source_with_specials(marker)?;
            }
            Kind::Mbart => {
                direction.source_after.push(self.source_token(from)?);
                start = Some(self.target_token(to, start)?);
            }
            kind => {
                let side = match kind {
                    Kind::Nllb { code_last: true } => &mut direction.source_after,
                    _ => &mut direction.source_before,
                };
                side.push(self.source_token(from)?);
                direction.forced = vec![self.target_token(to, generation.forced_start)?];
            }
        }
        direction.decoder_start = start.ok_or_else(|| {
            ModelError::Unsuitable("the model's settings lack `decoder_start_token_id`".into())
        })?;
        Ok(direction)
    }

    fn task_prefix(&self, from: Option<&str>, to: Option<&str>) -> Result<String> {
        if self.tasks.is_empty() || (from.is_none() && to.is_none()) {
            return Ok(String::new());
        }
        let fits = |own, asked: Option<&str>| asked.is_none_or(|asked| language::same(own, asked));
        let mut tasks =
            self.tasks.iter().filter(|task| fits(&task.from, from) && fits(&task.to, to));
        let served = self.describe().unwrap_or_default();
        match (tasks.next(), tasks.next()) {
            (Some(task), None) => Ok(task.prefix.clone()),
            (Some(_), Some(_)) => Err(ModelError::Language(format!(
                "the model translates {served}; name both languages"
            ))),
            (None, _) => Err(ModelError::Language(format!(
                "the model translates {served}, not {} to {}",
                from.unwrap_or("any language"),
                to.unwrap_or("any language"),
            ))),
        }
    }

    fn codes(&self) -> Vec<&str> {
        self.tokens.iter().map(|(code, _)| code.as_str()).collect()
    }

    fn token(&self, requested: Option<&str>, role: &str) -> Result<u32> {
        let codes = self.codes();
        let requested = requested.ok_or_else(|| {
            let choices = language::list(&codes);
            ModelError::Language(format!("the model needs a {role} language: one of {choices}"))
        })?;
        Ok(self.tokens[language::resolve(requested, &codes)?].1)
    }

    /// A model with one code for a language reads it in any script.
    fn source_token(&self, from: Option<&str>) -> Result<u32> {
        self.token(from, "source").or_else(|error| {
            let Some(primary) = from.map(language::primary) else { return Err(error) };
            self.token(Some(&primary), "source").map_err(|_| error)
        })
    }

    /// `preset` is a token that the settings put where the target's code goes.
    fn target_token(&self, to: Option<&str>, preset: Option<u32>) -> Result<u32> {
        let Some((only, token)) = self.tokens.iter().find(|(_, token)| Some(*token) == preset)
        else {
            return self.token(to, "target");
        };
        check_only_language("into", Some(only), to)?;
        Ok(*token)
    }
}

fn check_only_language(preposition: &str, only: Option<&str>, asked: Option<&str>) -> Result<()> {
    match only.zip(asked) {
        Some((only, asked)) if !language::same(only, asked) => Err(ModelError::Language(format!(
            "the model translates only {preposition} {}, not `{asked}`",
            language::list(&[only])
        ))),
        _ => Ok(()),
    }
}

fn read_tasks(config: &Settings) -> Result<Vec<Task>> {
    #[derive(Deserialize)]
    struct Parameters {
        prefix: Option<String>,
    }
    let tasks: BTreeMap<String, Parameters> =
        config.get_or("task_specific_params", BTreeMap::new())?;
    let translations = tasks.into_iter().filter_map(|(name, parameters)| {
        let (from, to) = name.strip_prefix("translation_")?.split_once("_to_")?;
        Some(Task { from: from.to_owned(), to: to.to_owned(), prefix: parameters.prefix? })
    });
    Ok(translations.collect())
}
