//! Second attempts at sentences that failed a check.

use super::batch::{Attempt, Batch, Translated};
use super::mask::Style;
use super::reading::Reading;
use crate::search::Settings;
use crate::tasks::{TaskError, TranslationModel};
use crate::text::checks::length;
use crate::text::passage::Passage;
use crate::text::words::capitalised;
use crate::text::{Flag, FlagKind, Glossary, Language};

/// A retry chooses among at least this many translations.
const CANDIDATES: usize = 4;

/// How many attempts of each kind one sentence was given.
struct Tries {
    whole: usize,
    halves: usize,
}

/// The most that a translation with forced terms may say. A model that has no place for a term
/// translates without it, and then invents text to hold it.
#[derive(Clone, Copy)]
pub(super) struct Room {
    length: f32,
    sentences: usize,
    language: Language,
}

impl Room {
    /// What the free translation said, with the terms and some rewording.
    fn new(free: &str, required: &[Vec<String>], language: Language) -> Self {
        let longest =
            |forms: &Vec<String>| forms.iter().map(|form| length(form)).fold(0.0, f32::max);
        let length = 1.25 * length(free) + required.iter().map(longest).sum::<f32>() + 15.0;
        Room { length, sentences: sentence_count(free, language).max(1), language }
    }

    pub fn excess(&self, text: &str) -> Option<Flag> {
        (length(text) > self.length || sentence_count(text, self.language) > self.sentences)
            .then(|| Flag::new(FlagKind::Addition, "Text was added to hold a glossary term."))
    }
}

pub(super) fn sentence_count(text: &str, language: Language) -> usize {
    Passage::new(&text.into(), &Glossary::default(), language).sentences().len()
}

impl Batch<'_> {
    /// Tries every remedy that suits a sentence's faults, all in one call, and keeps what has the fewest.
    pub fn retry<'a>(
        &self,
        model: &mut impl TranslationModel,
        translated: Vec<Translated<'a>>,
    ) -> Result<Vec<Translated<'a>>, TaskError> {
        let beam = self.settings.beam.max(CANDIDATES);
        let wider = Settings { beam, n_best: beam, ..self.settings.clone() };
        let without_loops = Settings { no_repeat_ngram: 3, ..wider.clone() };

        let mut attempts = Vec::new();
        let mut halves = Vec::new();
        let mut tries = Vec::with_capacity(translated.len());
        for Translated { sentence, reading: best } in &translated {
            let (first_whole, first_half) = (attempts.len(), halves.len());
            if self.is_curable(best) {
                let loops = best.has(FlagKind::Repetition) || best.has(FlagKind::Truncated);
                let settings = if loops { &without_loops } else { &wider };
                let mut whole = vec![self.attempt(sentence.clone(), Style::Natural, settings)];
                if best.has(FlagKind::Markup) {
                    whole.push(self.attempt(sentence.clone(), Style::OtherStandIns, settings));
                }
                // Models do better on what looks like a sentence. The full stop is dropped again.
                let is_derailed = loops
                    || best.has(FlagKind::Addition)
                    || best.has(FlagKind::Untranslated)
                    || best.text.is_empty();
                if is_derailed && best.masked.is_fragment {
                    let mut stopped = self.attempt(sentence.clone(), Style::Natural, settings);
                    stopped.masked.text.push('.');
                    whole.push(stopped);
                }
                whole.retain(|attempt| {
                    model.token_count(&attempt.masked.text) <= model.token_limit()
                });
                attempts.extend(whole.into_iter().map(|attempt| self.constrained(attempt, best)));

                if is_derailed
                    || best.has(FlagKind::Omission)
                    || best.has(FlagKind::Numbers)
                    || best.lost().next().is_some()
                {
                    halves.extend(sentence.halves(true).unwrap_or_default());
                }
            }
            tries.push(Tries {
                whole: attempts.len() - first_whole,
                halves: halves.len() - first_half,
            });
        }
        let whole_count = attempts.len();
        attempts.extend(
            halves.into_iter().map(|half| self.attempt(half, Style::Natural, &self.settings)),
        );
        let mut wholes = self.generate(model, attempts, &mut |_| {})?;
        let (mut halves, mut wholes) =
            (wholes.split_off(whole_count).into_iter(), wholes.into_iter());

        let mut improved = Vec::with_capacity(translated.len());
        for (mut best, tries) in translated.into_iter().zip(tries) {
            for retried in wholes.by_ref().take(tries.whole) {
                if retried.reading.penalty() < best.reading.penalty() {
                    best = retried;
                }
            }
            let parts: Vec<_> = halves.by_ref().take(tries.halves).collect();
            // Parts lose the grammar between them, so they must be clearly better.
            let penalty_in_parts =
                1 + parts.iter().map(|part| part.reading.penalty()).sum::<usize>();
            if !parts.is_empty() && penalty_in_parts < best.reading.penalty() {
                improved.extend(parts);
            } else {
                improved.push(best);
            }
        }
        Ok(improved)
    }

    /// Nothing helps a translation that the user's own token limit cut off.
    fn is_curable(&self, reading: &Reading) -> bool {
        let is_capped = self.settings.max_tokens.is_some()
            && reading.has(FlagKind::Truncated)
            && !reading.has(FlagKind::Repetition);
        !reading.flags.is_empty() && !is_capped
    }

    /// Forces the glossary on an attempt. The first attempt was free, which lets the model inflect terms.
    fn constrained<'a, 's>(
        &self,
        mut attempt: Attempt<'a, 's>,
        first: &Reading,
    ) -> Attempt<'a, 's> {
        if !first.has(FlagKind::Glossary) {
            return attempt;
        }
        let (glossary, source) = (&self.options.glossary, attempt.masked.text.as_str());
        let required = glossary.required(source).into_iter().map(|terms| {
            // A term that starts the source with a capital will probably start the translation.
            let starts = |source_term: &str| {
                source
                    .get(..source_term.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(source_term))
            };
            let capital = terms
                .iter()
                .filter(|term| starts(&term.source))
                .map(|term| capitalised(&term.target));
            capital.chain(terms.iter().map(|term| term.target.clone())).collect()
        });
        let seen =
            glossary.forbidden(source, &first.text).into_iter().chain(glossary.banned(source));
        attempt.terms = (
            required.collect(),
            seen.flat_map(|term| [term.to_owned(), capitalised(term)]).collect(),
        );
        attempt.room = (!first.has(FlagKind::Omission))
            .then(|| Room::new(&first.text, &attempt.terms.0, self.languages.to));
        attempt
    }
}
