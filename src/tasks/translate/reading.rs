//! Checks what the model wrote for a sentence.

use std::ops::Range;

use super::mask::Masked;
use crate::tasks::stand_ins::occurrences;
use crate::text::checks::{check, repetition};
use crate::text::passage::{Passage, is_positional, specifiers};
use crate::text::words::UNKNOWN;
use crate::text::{Flag, FlagKind, Glossary, Language, Languages, letters};

/// One translation of a masked sentence, and its faults.
#[derive(Clone, Debug)]
pub(super) struct Reading {
    pub masked: Masked,
    pub text: String,
    /// Where stand-ins are in `text`, in order, with the index of their value. One too many has none.
    pub found: Vec<(Range<usize>, Option<usize>)>,
    pub flags: Vec<Flag>,
}

impl Reading {
    pub fn new(
        passage: &Passage,
        masked: Masked,
        output: String,
        is_truncated: bool,
        languages: &Languages,
        glossary: &Glossary,
    ) -> Self {
        let language = &languages.to;
        let mut text =
            letters::complete(output.trim().to_owned(), &masked.text, glossary, language);
        if text.contains(" , ") && !masked.text.contains(" ,") {
            text = text.replace(" , ", ", ");
        }
        if masked.is_fragment
            && text.strip_suffix('.').is_some_and(|stem| !ends_in_abbreviation(stem, language))
        {
            text.pop();
        }
        let mut flags = Vec::new();
        if let Some(surplus) = repetition::surplus(&masked.text, &text) {
            text.replace_range(surplus, "");
            flags.push(Flag::new(
                FlagKind::Repetition,
                "The translation repeated itself, and the repeats were cut.",
            ));
        }
        if is_truncated {
            flags.push(Flag::new(
                FlagKind::Truncated,
                "The translation was cut off at the token limit.",
            ));
        }
        if let Some(word) = text.split(' ').find(|word| word.contains(UNKNOWN)) {
            flags.push(Flag::new(
                FlagKind::UnknownCharacters,
                format!("The model cannot write a character of “{word}”."),
            ));
        }
        let mut reading = Reading { masked, text, found: Vec::new(), flags };
        reading.find_values(passage);
        let values = &reading.masked.values;
        let source = without(
            &reading.masked.text,
            values.iter().map(|value| value.at..value.at + value.stand_in.len()),
        );
        let target = without(&reading.text, reading.found.iter().map(|(place, _)| place.clone()));
        reading.flags.extend(check(&source, &target, languages, glossary));
        reading
    }

    /// Stands for a sentence that is not given to the model.
    pub fn copied(masked: Masked) -> Self {
        Reading { masked, text: String::new(), found: Vec::new(), flags: Vec::new() }
    }

    fn find_values(&mut self, passage: &Passage) {
        let values = &self.masked.values;
        for (first, value) in values.iter().enumerate() {
            if values[..first].iter().any(|earlier| earlier.stand_in == value.stand_in) {
                continue;
            }
            let mut owners =
                (first..values.len()).filter(|&index| values[index].stand_in == value.stand_in);
            for place in occurrences(&self.text, &value.stand_in) {
                if self
                    .found
                    .iter()
                    .all(|(other, _)| other.end <= place.start || other.start >= place.end)
                {
                    self.found.push((place, owners.next().or(value.is_word.then_some(first))));
                }
            }
        }
        self.found.sort_by_key(|(place, _)| place.start);

        let raw = |index: usize| &passage.text()[values[index].source.clone()];
        let mut messages: Vec<_> = self
            .lost()
            .map(|index| format!("The model dropped {}, so its place is a guess.", raw(index)))
            .collect();
        if self.found.iter().any(|(_, owner)| owner.is_none()) {
            messages.push("The model repeated a placeholder, which was written once.".to_owned());
        }
        if !self
            .found
            .iter()
            .filter_map(|(_, owner)| *owner)
            .filter(|&index| has_positional(raw(index)))
            .is_sorted()
        {
            messages.push(REORDERED.to_owned());
        }
        // A stray sign would break a format string.
        for sign in ['%', '{', '}', '<'] {
            let is_syntax = || {
                values
                    .iter()
                    .any(|value| passage.text()[value.source.clone()].starts_with(['%', '{', '<']))
            };
            if self.text.contains(sign)
                && self.text.matches(sign).count() > self.masked.text.matches(sign).count()
                && is_syntax()
            {
                messages.push(format!("The translation has a {sign} that the source lacks."));
            }
        }
        self.flags.extend(messages.into_iter().map(|message| Flag::new(FlagKind::Markup, message)));
    }

    /// The values whose stand-ins did not come back.
    pub fn lost(&self) -> impl Iterator<Item = usize> {
        (0..self.masked.values.len())
            .filter(|&index| self.found.iter().all(|(_, owner)| *owner != Some(index)))
    }

    pub fn has(&self, kind: FlagKind) -> bool {
        self.flags.iter().any(|flag| flag.kind == kind)
    }

    /// How bad its faults are together. Lost or invented content counts most.
    pub fn penalty(&self) -> usize {
        let weight = |flag: &Flag| match flag.kind {
            FlagKind::Omission if self.text.is_empty() => 100,
            FlagKind::Truncated | FlagKind::Omission | FlagKind::Untranslated => 8,
            FlagKind::Repetition | FlagKind::Addition => 6,
            FlagKind::Numbers | FlagKind::Markup | FlagKind::Glossary => 4,
            _ => 1,
        };
        self.flags.iter().map(weight).sum()
    }
}

pub(super) const REORDERED: &str =
    "Unnumbered placeholders had changed places, and were put back in order.";

/// Whether the text has a placeholder that must keep its place among the others.
pub(super) fn has_positional(text: &str) -> bool {
    text.contains(['%', '{']) && specifiers(text).any(|place| is_positional(&text[place]))
}

/// The text without its stand-ins, whose digits the checks would take for the user's numbers.
fn without(text: &str, stand_ins: impl Iterator<Item = Range<usize>>) -> String {
    let (mut result, mut end) = (String::with_capacity(text.len()), 0);
    for stand_in in stand_ins {
        result.extend([&text[end..stand_in.start], "X"]);
        end = stand_in.end;
    }
    result + &text[end..]
}

fn ends_in_abbreviation(stem: &str, language: &Language) -> bool {
    let word = stem.rsplit(' ').next().unwrap_or_default().to_lowercase();
    word.contains('.') || language.is_abbreviation(&word) || word == "nr"
}
