//! Translates each sentence again, after the sentences before it (2-to-2 decoding).
//!
//! The model reads the earlier sources and the sentence as one text, and is made to begin with the
//! earlier translations. What it writes after them belongs to the sentence, so no output has to be
//! split. The earlier translations are those made without context, so no sentence waits for another.

use super::batch::{Attempt, Batch, LONGEST_SENTENCE, Translated};
use super::reading::Reading;
use super::retry::sentence_count;
use crate::metrics::{Chrf, Metric};
use crate::tasks::{TaskError, TranslationModel};
use crate::text::FlagKind;
use crate::text::checks::length;
use crate::text::words::{UNKNOWN, append_sentence, is_unspaced};

/// What an attempt adds before its sentence.
pub(super) struct Lead {
    /// The earlier sources, and then the sentence.
    pub source: String,
    /// The bytes of the earlier sources.
    pub length: usize,
    /// The earlier translations.
    pub target: String,
    /// Those as the model spells them.
    spelled: String,
}

impl Lead {
    fn new(earlier: &[&Reading], sentence: &str, model: &impl TranslationModel) -> Self {
        let (mut source, mut target) = (String::new(), String::new());
        for reading in earlier {
            // Without a full stop, a heading would run into the sentence.
            let stop = if reading.masked.is_fragment { "." } else { "" };
            append_sentence(&mut source, &format!("{}{stop}", reading.masked.text));
            append_sentence(&mut target, &format!("{}{stop}", reading.text));
        }
        let length = source.len();
        append_sentence(&mut source, sentence);
        Lead { source, length, spelled: model.view(&target), target }
    }

    /// What follows the earlier translations. It is empty if the model carried on with the last one.
    pub fn strip(&self, output: &str) -> String {
        let rest =
            [&self.target, &self.spelled].into_iter().find_map(|lead| output.strip_prefix(lead));
        let is_apart =
            |rest: &&str| rest.starts_with(|c: char| c.is_whitespace() || is_unspaced(c));
        rest.filter(is_apart).unwrap_or_default().to_owned()
    }
}

impl Batch<'_> {
    /// `before` lists, for each segment that is wanted, the segments that precede it.
    pub fn revisit<'a>(
        &self,
        model: &mut impl TranslationModel,
        translated: &mut [Translated<'a>],
        before: &[Vec<usize>],
        finished: &mut dyn FnMut(usize),
    ) -> Result<(), TaskError> {
        let places = |segment: usize| {
            let [start, end] = [segment, segment + 1]
                .map(|next| translated.partition_point(|item| item.sentence.segment < next));
            // The branches of ICU choices are alternatives, not a run of text.
            let main = &self.passages[segment][0];
            let translated = &*translated;
            (start..end).filter(move |&at| std::ptr::eq(translated[at].sentence.passage, main))
        };
        let (mut owners, mut attempts) = (Vec::new(), Vec::new());
        for (segment, before) in before.iter().enumerate() {
            let mut history: Vec<_> =
                before.iter().flat_map(|&other| places(other)).map(|at| &translated[at]).collect();
            for at in places(segment) {
                if let Some(attempt) = self.attempt_after(&history, &translated[at], model) {
                    owners.push((at, attempt.lead.as_ref().map(|lead| lead.target.clone())));
                    attempts.push(attempt);
                }
                history.push(&translated[at]);
            }
        }
        for ((at, lead), new) in owners.into_iter().zip(self.generate(model, attempts, finished)?) {
            if self.is_sound(&new.reading, &translated[at].reading, &lead.unwrap_or_default()) {
                translated[at] = new;
            }
        }
        Ok(())
    }

    /// Takes as many of the last sentences as are asked for, are whole, and fit the model.
    fn attempt_after<'a>(
        &self,
        history: &[&Translated],
        item: &Translated<'a>,
        model: &impl TranslationModel,
    ) -> Option<Attempt<'a, '_>> {
        let is_whole = |Translated { sentence, reading }: &Translated| {
            !sentence.is_chunk && !reading.text.is_empty() && !reading.has(FlagKind::Truncated)
        };
        if !is_whole(item) || item.sentence.is_first && !self.options.prefix.is_empty() {
            return None;
        }
        let usable = history.iter().rev().take(self.options.context);
        let usable = usable.take_while(|one| is_whole(one) && !one.reading.text.contains(UNKNOWN));
        let mut earlier: Vec<_> = usable.map(|one| &one.reading).collect();
        earlier.reverse();
        let (masked, limit) = (&item.reading.masked, model.token_limit().min(LONGEST_SENTENCE));
        let lead = (0..earlier.len())
            .map(|first| Lead::new(&earlier[first..], &masked.text, model))
            .find(|lead| {
                model.token_count(&lead.source) <= limit && model.token_count(&lead.target) <= limit
            })?;
        Some(Attempt {
            sentence: item.sentence.clone(),
            masked: masked.clone(),
            settings: &self.settings,
            terms: Default::default(),
            room: None,
            lead: Some(lead),
        })
    }

    /// Whether a translation in context says about as much as the one made alone, and no more.
    fn is_sound(&self, new: &Reading, alone: &Reading, lead: &str) -> bool {
        let sentences = |text: &str| sentence_count(text, self.languages.to).max(1);
        let allowed =
            [sentences(&alone.text), sentence_count(&alone.masked.text, self.languages.from)];
        let (ours, theirs) = (length(&new.text), length(&alone.text));
        let chrf = Chrf::default();
        let likeness = |other: &str| chrf.segment_score(&chrf.count(other, &[&new.text]));
        !new.text.is_empty()
            && new.penalty() <= alone.penalty()
            && allowed.contains(&sentences(&new.text))
            && (0.75 * theirs - 2.0..=1.3 * theirs + 6.0).contains(&ours)
            && likeness(&alone.text) >= likeness(lead)
    }
}
