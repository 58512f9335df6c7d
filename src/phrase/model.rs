//! A trained model, as the tasks see it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::align::LONGEST_SENTENCE;
use super::decode::{Decoder, Sentence, Weights};
use super::language_model::LanguageModel;
use super::table::{Lexicon, PhraseTable};
use super::tokens::{Id, Vocabulary, join, split};
use crate::search::{SearchError, Settings};
use crate::tasks::engine::{Alignment, EngineError, Proposal, Request, Translation};
use crate::tasks::{EditingModel, TranslationModel};
use crate::text::words::capitalised;

/// What a model was trained to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Turn drafts into their corrections.
    Editor,
    /// Turn sources into their translations.
    Translator,
}

/// A model's languages and settings. Changes take effect at the next call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhraseConfig {
    /// What it does.
    pub role: Role,
    /// The source language.
    pub from: String,
    /// The target language.
    pub to: String,
    /// Hypotheses kept for each number of words covered.
    pub beam: usize,
    /// The most words that a phrase may jump, up to 16.
    pub distortion_limit: usize,
    /// The score by which an edit must beat the draft. Without one, every draft is kept.
    pub margin: Option<f32>,
    /// The weights of the features.
    pub weights: Weights,
}

/// Everything that was counted.
#[derive(Clone, Debug, Default)]
pub(super) struct Tables {
    pub phrases: PhraseTable,
    pub language_model: LanguageModel,
    /// From source words to target words, in an editor too.
    pub lexicon: Lexicon,
}

/// A phrase-based translator or editor. Give it to [`Translator::new`] or [`Editor::new`].
///
/// [`Translator::new`]: crate::tasks::Translator::new
/// [`Editor::new`]: crate::tasks::Editor::new
#[derive(Clone, Debug)]
pub struct PhraseModel {
    /// Its languages and settings.
    pub config: PhraseConfig,
    pub(super) vocabulary: Vocabulary,
    pub(super) tables: Tables,
}

/// The model's words, and after them those of one sentence that it does not know.
pub(super) struct Speller<'a> {
    known: &'a Vocabulary,
    others: Vocabulary,
}

impl Speller<'_> {
    pub fn ids(&mut self, text: &str) -> Vec<Id> {
        let offset = self.known.words().len() as Id;
        let id = |(word, _): (String, _)| {
            self.known.id(&word).unwrap_or_else(|| offset + self.others.add(word))
        };
        split(text).into_iter().map(id).collect()
    }

    pub fn text(&self, ids: &[Id]) -> String {
        join(ids.iter().map(|&id| match id.checked_sub(self.known.words().len() as Id) {
            Some(other) => self.others.word(other),
            None => self.known.word(id),
        }))
    }
}

/// A translation or an edit, with what tuning needs to know of it.
pub(super) struct Output {
    pub text: String,
    pub features: super::decode::features::Features,
    pub score: f32,
}

impl PhraseModel {
    /// Up to `count` outputs, best first: edits of the draft if there is one, or else translations.
    pub(super) fn outputs(
        &self,
        source: &str,
        draft: Option<&str>,
        beam: usize,
        count: usize,
    ) -> Vec<Output> {
        let mut speller = self.speller();
        let is_capital = draft.is_none() && source.starts_with(char::is_uppercase);
        let mut source = speller.ids(source);
        if let Some(first) = source
            .first_mut()
            .filter(|first| is_capital && **first as usize >= self.vocabulary.words().len())
        {
            // A word may be unknown only for the capital that starts the sentence.
            *first = self.vocabulary.id(&speller.text(&[*first]).to_lowercase()).unwrap_or(*first);
        }
        let draft = draft.map(|draft| speller.ids(draft));
        let sentence = match &draft {
            Some(draft) => Sentence { words: draft, source: Some(&source) },
            None => Sentence { words: &source, source: None },
        };
        let PhraseConfig { weights, distortion_limit, .. } = &self.config;
        let decoder = Decoder {
            tables: &self.tables,
            weights,
            beam: beam.max(1),
            distortion_limit: *distortion_limit,
        };
        let mut candidates = decoder.decode(sentence, count.max(1));
        // The draft is always among an editor's outputs.
        if draft.is_some() && candidates.iter().all(|candidate| candidate.words != sentence.words) {
            candidates.push(decoder.keep(sentence));
        }
        let outputs = candidates.into_iter().map(|candidate| {
            let text = speller.text(&candidate.words);
            let text = if is_capital { capitalised(&text) } else { text };
            Output { text, features: candidate.features, score: candidate.score }
        });
        outputs.collect()
    }

    /// An edit that beats the draft by the margin.
    pub(super) fn propose(&self, source: &str, draft: &str) -> Option<Proposal> {
        let margin = self.config.margin?;
        let Ok([edit, kept]) =
            <[Output; 2]>::try_from(self.outputs(source, Some(draft), self.config.beam, 1))
        else {
            return None;
        };
        let gain = edit.score - kept.score;
        (gain > margin && edit.text != kept.text).then_some(Proposal {
            before: kept.text,
            after: edit.text,
            gain,
        })
    }

    fn speller(&self) -> Speller<'_> {
        Speller { known: &self.vocabulary, others: Vocabulary::default() }
    }

    fn translations(
        &self,
        index: usize,
        request: &Request,
    ) -> Result<Vec<Translation>, EngineError> {
        let Settings { beam, n_best, sampling, .. } = request.settings;
        request.settings.validate()?;
        if sampling.is_some() || !request.prefix.is_empty() {
            let reason = "a phrase-based model can neither sample nor begin with a prefix";
            return Err(SearchError::Setting(reason.into()).into());
        }
        let tokens = self.token_count(request.text);
        if tokens > LONGEST_SENTENCE {
            return Err(EngineError::TooLong { index, tokens, limit: LONGEST_SENTENCE });
        }
        let translation = |Output { text, score, .. }| Translation {
            visible: text.clone(),
            text,
            score,
            ..Translation::default()
        };
        Ok(self.outputs(request.text, None, *beam, *n_best).into_iter().map(translation).collect())
    }

    /// Each target word is shared among the source's by their lexical probability and nearness.
    fn alignment(&self, source: &str, target: &str) -> Alignment {
        let mut speller = self.speller();
        let (from, to) = (speller.ids(source), speller.ids(target));
        let row = |(place, &word): (usize, &Id)| {
            let weight = |(at, &given): (usize, &Id)| {
                let offset = at as f32 / from.len() as f32 - place as f32 / to.len() as f32;
                self.tables.lexicon.probability(given, word) * (-4.0 * offset.abs()).exp()
            };
            let weights: Vec<f32> = from.iter().enumerate().map(weight).collect();
            let total =
                weights.iter().sum::<f32>() + 0.1 * self.tables.lexicon.probability(0, word);
            weights.into_iter().map(|weight| weight / total).collect()
        };
        let [source_spans, target_spans] =
            [source, target].map(|text| split(text).into_iter().map(|(_, place)| place).collect());
        Alignment { source_spans, target_spans, weights: to.iter().enumerate().map(row).collect() }
    }
}

/// Works through `items` on all cores, and reports them as finished a few at a time.
fn in_batches<Item: Sync, Done: Send>(
    items: &[Item],
    finished: &mut dyn FnMut(usize),
    work: impl Fn(usize, &Item) -> Done + Sync,
) -> Vec<Done> {
    let mut done = Vec::with_capacity(items.len());
    for batch in items.chunks(256) {
        let first = done.len();
        done.par_extend(batch.par_iter().enumerate().map(|(at, item)| work(first + at, item)));
        (first..done.len()).for_each(&mut *finished);
    }
    done
}

fn view(text: &str) -> String {
    join(split(text).iter().map(|(token, _)| token.as_str()))
}

impl TranslationModel for PhraseModel {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        (Some(&self.config.from), Some(&self.config.to))
    }

    fn settings(&self) -> Settings {
        Settings { beam: self.config.beam, ..Settings::default() }
    }

    fn view(&self, text: &str) -> String {
        view(text)
    }

    fn token_count(&self, text: &str) -> usize {
        split(text).len()
    }

    fn token_limit(&self) -> usize {
        LONGEST_SENTENCE
    }

    /// Required and forbidden phrases are not forced; the guards choose among the best and flag.
    fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        in_batches(requests, finished, |index, request| self.translations(index, request))
            .into_iter()
            .collect()
    }

    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        Ok(pairs.par_iter().map(|(source, target)| self.alignment(source, target)).collect())
    }
}

impl EditingModel for PhraseModel {
    fn languages(&self) -> (&str, &str) {
        (&self.config.from, &self.config.to)
    }

    fn view(&self, text: &str) -> String {
        view(text)
    }

    fn fits(&self, source: &str, draft: &str) -> bool {
        [source, draft].iter().all(|text| {
            text.len() <= LONGEST_SENTENCE || self.token_count(text) <= LONGEST_SENTENCE
        })
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        Ok(in_batches(pairs, finished, |_, (source, draft)| self.propose(source, draft)))
    }
}
