//! Takes a batch of segments through the engine.

use std::ops::Range;

use rayon::prelude::*;

use super::TranslateOptions;
use super::context::Lead;
use super::mask::{Masked, Style};
use super::reading::Reading;
use super::retry::Room;
use crate::search::Settings;
use crate::tasks::engine::{Alignment, Request};
use crate::tasks::progress::Progress;
use crate::tasks::{TaskError, TranslationModel};
use crate::text::passage::{Passage, has_words};
use crate::text::{Alphabet, Flag, FlagKind, Languages, Markup, Outcome};

/// Models are trained on few sentences longer than this, and drop parts of them.
pub(super) const LONGEST_SENTENCE: usize = 200;
/// The tokens in a chunk of a sentence that is too long.
const LONGEST_CHUNK: usize = 64;
/// Room for the language prefix and special tokens.
const FRAME_TOKENS: usize = 16;
/// ICU choices nested deeper than this are copied, and flagged.
const DEEPEST_CHOICE: usize = 8;

/// The segments of one call, and everything that their sentences share.
pub(super) struct Batch<'a> {
    /// For each segment, its passage and then the branches of its ICU choices.
    pub passages: Vec<Vec<Passage<'a>>>,
    /// Flags of whole segments.
    pub flags: Vec<Option<Flag>>,
    pub options: &'a TranslateOptions,
    pub settings: Settings,
    pub alphabet: &'a Alphabet,
    pub languages: Languages,
}

/// A sentence, or a part of one.
#[derive(Clone)]
pub(super) struct Sentence<'a> {
    pub segment: usize,
    pub passage: &'a Passage<'a>,
    pub range: Range<usize>,
    /// It takes the forced prefix.
    pub is_first: bool,
    pub is_chunk: bool,
}

/// A way to translate a sentence.
pub(super) struct Attempt<'a, 's> {
    pub sentence: Sentence<'a>,
    pub masked: Masked,
    pub settings: &'s Settings,
    /// Terms to force and to ban.
    pub terms: (Vec<Vec<String>>, Vec<String>),
    /// How much it may say, if terms are forced.
    pub room: Option<Room>,
    /// The context that it is translated in.
    pub lead: Option<Lead>,
}

/// A sentence and its best translation so far.
pub(super) struct Translated<'a> {
    pub sentence: Sentence<'a>,
    pub reading: Reading,
}

impl<'a> Batch<'a> {
    pub fn new(
        segments: &'a [Markup],
        languages: Languages,
        options: &'a TranslateOptions,
        settings: Settings,
        alphabet: &'a Alphabet,
    ) -> Self {
        let passages = |segment| {
            let mut passages = vec![Passage::new(segment, &options.glossary, languages.from)];
            let mut done = 0;
            for _ in 0..=DEEPEST_CHOICE {
                let branches: Vec<_> = passages[done..]
                    .iter()
                    .flat_map(|passage| passage.branches(&options.glossary))
                    .collect();
                done = passages.len();
                passages.extend(branches);
            }
            let message = "Choices are nested too deeply; the innermost were copied.";
            let flag = (done < passages.len()).then(|| Flag::new(FlagKind::Untranslated, message));
            passages.truncate(done);
            (passages, flag)
        };
        let (passages, flags) = segments.par_iter().map(passages).unzip();
        Batch { passages, flags, options, settings, alphabet, languages }
    }

    /// `before` has an entry for each segment that is wanted. Any further segments are only context.
    pub fn translate(
        &self,
        model: &mut impl TranslationModel,
        before: &[Vec<usize>],
        report: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        let mut attempts = Vec::new();
        for attempt in self.first_attempts() {
            self.chunk(attempt, model, &mut attempts);
        }
        let has_context = self.options.context > 0;
        let steps = attempts.len() * if has_context { 2 } else { 1 };
        let mut progress = Progress::new(report, before.len(), steps);
        let translated = self.generate(model, attempts, &mut |_| progress.advance())?;
        let mut translated = self.retry(model, translated)?;
        if has_context {
            self.revisit(model, &mut translated, before, &mut |_| progress.advance())?;
        }
        translated.retain(|item| item.sentence.segment < before.len());
        let alignments = align(model, &translated)?;
        let outcomes = self.assemble(before.len(), &translated, &alignments);
        progress.finish();
        Ok(outcomes)
    }

    pub fn attempt<'b, 's>(
        &self,
        sentence: Sentence<'b>,
        style: Style,
        settings: &'s Settings,
    ) -> Attempt<'b, 's> {
        let masked = Masked::new(sentence.passage, &sentence.range, self.alphabet, style);
        Attempt { sentence, masked, settings, terms: Default::default(), room: None, lead: None }
    }

    /// Every sentence, in the order of the segments.
    fn first_attempts(&self) -> Vec<Attempt<'_, '_>> {
        let attempts = self.passages.par_iter().enumerate().flat_map_iter(|(segment, passages)| {
            let mut sentences = Vec::new();
            for passage in passages {
                let sentence =
                    |range| Sentence { segment, passage, range, is_first: false, is_chunk: false };
                sentences.extend(passage.sentences().into_iter().map(sentence));
            }
            sentences.iter_mut().take(1).for_each(|first| first.is_first = true);
            let fits = |sentence: &Sentence| !sentence.passage.is_oversized(&sentence.range);
            let sentences =
                sentences.into_iter().flat_map(move |sentence| sentence.halve_until(fits));
            sentences.map(|sentence| self.attempt(sentence, Style::Natural, &self.settings))
        });
        attempts.collect()
    }

    /// Adds the attempt, or attempts at its chunks if it is too long for the model.
    fn chunk<'b>(
        &'b self,
        attempt: Attempt<'b, 'b>,
        model: &impl TranslationModel,
        chunks: &mut Vec<Attempt<'b, 'b>>,
    ) {
        let limit = model.token_limit().min(LONGEST_SENTENCE);
        let fits = |text: &str, limit: usize| {
            text.len() + FRAME_TOKENS <= limit || model.token_count(text) <= limit
        };
        if !attempt.sentence.is_chunk && fits(&attempt.masked.text, limit) {
            return chunks.push(attempt);
        }
        let attempt_at = |sentence| self.attempt(sentence, Style::Natural, &self.settings);
        let parts = attempt.sentence.halve_until(|part| {
            fits(&attempt_at(part.clone()).masked.text, limit.min(LONGEST_CHUNK))
        });
        chunks.extend(parts.into_iter().map(attempt_at));
    }

    /// Translates and checks the attempts, in one call of the engine.
    pub fn generate<'b>(
        &self,
        model: &mut impl TranslationModel,
        attempts: Vec<Attempt<'b, '_>>,
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Translated<'b>>, TaskError> {
        let asked: Vec<&Attempt> =
            attempts.iter().filter(|attempt| attempt.is_readable()).collect();
        let requests: Vec<_> =
            asked.iter().map(|attempt| attempt.request(&self.options.prefix)).collect();
        let answers =
            if requests.is_empty() { Ok(Vec::new()) } else { model.generate(&requests, finished) };
        let answers = answers.map_err(|error| {
            TaskError::in_segment(error, |index| Some(asked.get(index)?.sentence.segment))
        })?;
        let mut answers = answers.into_iter();
        let answers: Vec<_> = attempts
            .iter()
            .map(|attempt| attempt.is_readable().then(|| answers.next().unwrap_or_default()))
            .collect();

        let translated = attempts.into_par_iter().zip(answers).map(
            |(Attempt { sentence, masked, room, lead, .. }, answers)| {
                let read = |masked, text: String, is_cut| {
                    let text = lead.as_ref().map(|lead| lead.strip(&text)).unwrap_or(text);
                    let mut reading = Reading::new(
                        sentence.passage,
                        masked,
                        text,
                        is_cut,
                        &self.languages,
                        &self.options.glossary,
                    );
                    reading.flags.extend(room.and_then(|room| room.excess(&reading.text)));
                    reading
                };
                let reading = match answers {
                    None => Reading::copied(masked),
                    Some(answers) => {
                        let readings = answers
                            .into_iter()
                            .map(|answer| read(masked.clone(), answer.visible, answer.truncated));
                        readings
                            .min_by_key(Reading::penalty)
                            .unwrap_or_else(|| read(masked, String::new(), false))
                    }
                };
                Translated { sentence, reading }
            },
        );
        Ok(translated.collect())
    }
}

impl<'a> Sentence<'a> {
    /// The sentence if it fits, or else its chunks.
    fn halve_until(self, fits: impl Fn(&Self) -> bool) -> Vec<Self> {
        let (mut waiting, mut chunks) = (vec![self], Vec::new());
        while let Some(part) = waiting.pop() {
            match (!fits(&part)).then(|| part.halves(false)).flatten() {
                Some(halves) => waiting.extend(halves.into_iter().rev()),
                None => chunks.push(part),
            }
        }
        chunks
    }

    /// See [`Passage::halve`].
    pub fn halves(&self, at_clause: bool) -> Option<Vec<Sentence<'a>>> {
        let halves = self.passage.halve(&self.range, at_clause)?.into_iter().enumerate();
        Some(
            halves
                .map(|(index, range)| Sentence {
                    range,
                    is_first: self.is_first && index == 0,
                    is_chunk: true,
                    ..*self
                })
                .collect(),
        )
    }
}

impl Attempt<'_, '_> {
    /// Whether any words are left once those that the model cannot read are masked.
    fn is_readable(&self) -> bool {
        self.masked.unreadable.is_empty() || has_words(&self.masked.text)
    }

    fn request<'a>(&'a self, prefix: &'a str) -> Request<'a> {
        let (required, forbidden) = self.terms.clone();
        let (text, prefix) = match &self.lead {
            Some(lead) => (&lead.source, lead.target.as_str()),
            None => (&self.masked.text, if self.sentence.is_first { prefix } else { "" }),
        };
        let lead = self.lead.as_ref().map_or(0, |lead| lead.length);
        Request { lead, prefix, required, forbidden, ..Request::new(text, self.settings) }
    }
}

/// The word alignment of each translation that needs one. The others get an empty one.
fn align(
    model: &mut impl TranslationModel,
    translated: &[Translated],
) -> Result<Vec<Alignment>, TaskError> {
    // A translation that ran into the model's last position cannot be fed back to it.
    let fits = |reading: &Reading| {
        !reading.has(FlagKind::Truncated) || model.token_count(&reading.text) <= model.token_limit()
    };
    let wanted = translated
        .iter()
        .enumerate()
        .filter(|(_, item)| item.reading.needs_alignment() && fits(&item.reading));
    let (indices, pairs): (Vec<_>, Vec<_>) = wanted
        .map(|(index, Translated { reading, .. })| {
            (index, (reading.masked.text.as_str(), reading.text.as_str()))
        })
        .unzip();
    let mut alignments = vec![Alignment::default(); translated.len()];
    if !pairs.is_empty() {
        let segment_of = |pair: usize| Some(translated[*indices.get(pair)?].sentence.segment);
        let found =
            model.align(&pairs).map_err(|error| TaskError::in_segment(error, segment_of))?;
        indices.iter().zip(found).for_each(|(&index, alignment)| alignments[index] = alignment);
    }
    Ok(alignments)
}
