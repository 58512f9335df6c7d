//! What the tasks need from an engine. Tests implement these with models that misbehave.

use super::engine::{Alignment, Corrector, EngineError, Generator, Proposal, Request, Translation};
use crate::model::editor::Template;
use crate::model::{Side, Tokenizer};
use crate::search::Settings;

/// A model that translates single sentences.
pub trait TranslationModel {
    /// The source and target languages, where known.
    fn languages(&self) -> (Option<&str>, Option<&str>);

    /// How to search unless the user says otherwise.
    fn settings(&self) -> Settings;

    /// The source text tokenised and decoded, with U+FFFD for unknown characters.
    fn view(&self, text: &str) -> String;

    /// The length of the encoder's input for `text`, with language and end tokens.
    fn token_count(&self, text: &str) -> usize;

    /// The longest input that the model was trained on.
    fn token_limit(&self) -> usize;

    /// See [`Generator::generate`].
    fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError>;

    /// See [`Generator::align`].
    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError>;
}

/// A model that corrects single sentences.
pub trait EditingModel {
    /// The source and target languages.
    fn languages(&self) -> (&str, &str);

    /// The source text tokenised and decoded, with U+FFFD for unknown characters.
    fn view(&self, text: &str) -> String;

    /// Whether the pair is short enough for the model.
    fn fits(&self, source: &str, draft: &str) -> bool;

    /// See [`Corrector::correct`].
    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError>;

    /// See [`Corrector::correct_after`]. A model that has no use for context need not provide it.
    fn correct_after(
        &mut self,
        pairs: &[(&str, &str)],
        _earlier: &[[String; 2]],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        self.correct(pairs, finished)
    }
}

/// Stands in for the editor of a pair that has none. Drafts are then only checked.
#[derive(Clone, Debug)]
pub struct NoEditor {
    /// The source and target languages.
    pub languages: [String; 2],
}

impl EditingModel for NoEditor {
    fn languages(&self) -> (&str, &str) {
        (&self.languages[0], &self.languages[1])
    }

    fn view(&self, text: &str) -> String {
        text.to_owned()
    }

    fn fits(&self, _: &str, _: &str) -> bool {
        true
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        _: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        Ok(vec![None; pairs.len()])
    }
}

impl TranslationModel for Generator {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        Generator::languages(self)
    }

    fn settings(&self) -> Settings {
        Generator::settings(self)
    }

    fn view(&self, text: &str) -> String {
        view(self.runtime.tokenizer(), text)
    }

    fn token_count(&self, text: &str) -> usize {
        self.encoder().count(text)
    }

    fn token_limit(&self) -> usize {
        self.runtime.trained_tokens()
    }

    fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        Generator::generate(self, requests, finished)
    }

    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        Generator::align(self, pairs)
    }
}

impl EditingModel for Corrector {
    fn languages(&self) -> (&str, &str) {
        (&self.config.from, &self.config.to)
    }

    fn view(&self, text: &str) -> String {
        view(self.runtime.tokenizer(), text)
    }

    fn fits(&self, source: &str, draft: &str) -> bool {
        fits(self.template(), self.runtime.trained_tokens(), source, draft)
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        Corrector::correct(self, pairs, finished)
    }

    fn correct_after(
        &mut self,
        pairs: &[(&str, &str)],
        earlier: &[[String; 2]],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        Corrector::correct_after(self, pairs, earlier, finished)
    }
}

pub(crate) fn fits(template: &Template, limit: usize, source: &str, draft: &str) -> bool {
    // No tokeniser makes more tokens than bytes, and no template is this long.
    const TEMPLATE_TOKENS: usize = 64;
    source.len() + draft.len() + TEMPLATE_TOKENS <= limit
        || template.encode(source, draft).ok().is_none_or(|tokens| tokens.len() <= limit)
}

pub(crate) fn view(tokenizer: &Tokenizer, text: &str) -> String {
    tokenizer
        .encode_source(text)
        .map(|tokens| tokenizer.decode_visible(&tokens, Side::Source))
        .unwrap_or_default()
}
