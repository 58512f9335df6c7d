//! Cuts a segment into sentences that a model can read, and joins their readings.

use std::ops::Range;

use super::{Estimate, Reading, Sentence, Tagged};
use crate::tasks::edit::pairing::pair;
use crate::tasks::engine::EngineError;
use crate::text::checks::{check, check_placeholders};
use crate::text::passage::Passage;
use crate::text::{Flag, FlagKind, Glossary, Languages, Markup, words};

/// More bytes than a model's tokens could hold, which is cheaper to tell than the tokens.
const MAX_BYTES: usize = 1 << 13;

/// The bytes of each word.
pub fn word_ranges(text: &str, tokenized: bool) -> Vec<Range<usize>> {
    if !tokenized {
        return words::words(text);
    }
    let start = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    text.split_whitespace().map(|word| start(word)..start(word) + word.len()).collect()
}

/// A stretch of a source and of its translation.
pub struct Part {
    starts: [usize; 2],
    texts: [String; 2],
    /// Counted from `starts`.
    words: [Vec<Range<usize>>; 2],
}

impl Part {
    pub fn sentence(&self) -> Sentence<'_> {
        Sentence {
            texts: [&self.texts[0], &self.texts[1]],
            words: [&self.words[0], &self.words[1]],
        }
    }

    /// Cuts each side at its middle word, or within its only one.
    fn halves(&self) -> Option<[Part; 2]> {
        let cuts = [0, 1].map(|side| match &self.words[side][..] {
            [] | [_] => self.texts[side].floor_char_boundary(self.texts[side].len() / 2),
            words => words[words.len() / 2].start,
        });
        let half = |ranges: [Range<usize>; 2]| Part {
            starts: [0, 1].map(|side| self.starts[side] + ranges[side].start),
            texts: [0, 1].map(|side| self.texts[side][ranges[side].clone()].to_owned()),
            words: [0, 1].map(|side| within(&self.words[side], &ranges[side])),
        };
        (cuts != [0; 2]).then(|| {
            [
                half(cuts.map(|cut| 0..cut)),
                half([0, 1].map(|side| cuts[side]..self.texts[side].len())),
            ]
        })
    }
}

/// The words that start in a range, cut off at its end and counted from its start.
fn within(words: &[Range<usize>], range: &Range<usize>) -> Vec<Range<usize>> {
    let [first, end] =
        [range.start, range.end].map(|at| words.partition_point(|word| word.start < at));
    words[first..end]
        .iter()
        .map(|word| word.start - range.start..word.end.min(range.end) - range.start)
        .collect()
}

pub struct Parted {
    /// Never empty.
    pub parts: Vec<Part>,
    /// The segment's own words, which a part may cut short.
    words: [Vec<Range<usize>>; 2],
    /// What the checks found. A model can miss an untranslated sentence or a changed number.
    faults: Vec<Flag>,
    /// The translation's placeholders, if they are those of the source.
    copied: Vec<Range<usize>>,
    is_chunked: bool,
}

impl Parted {
    pub fn new(sides: [&Markup; 2], languages: &Languages, tokenized: bool) -> Self {
        let glossary = Glossary::default();
        let (source, target) = (
            Passage::new(sides[0], &glossary, languages.from),
            Passage::new(sides[1], &glossary, languages.to),
        );
        // Sentences that do not match are read together, so that the model sees what is missing.
        let whole = || vec![sides.map(|side| 0..side.text.len())];
        let mut ranges =
            pair(&source, &target, languages).filter(|pairs| pairs.len() > 1).unwrap_or_else(whole);
        let last = ranges.len() - 1;
        for side in [0, 1] {
            (ranges[0][side].start, ranges[last][side].end) = (0, sides[side].text.len());
        }
        let [wanted, mut copied] = [&source, &target].map(|side| side.placeholders(&side.range));
        let spelled = |side: usize, places: &[Range<usize>]| {
            places.iter().map(|place| &sides[side].text[place.clone()]).collect::<Vec<_>>()
        };
        let mut faults = check_placeholders(&spelled(0, &wanted), &spelled(1, &copied));
        copied.retain(|_| faults.is_empty());
        faults.extend(check(
            &source.plain(&source.range),
            &target.plain(&target.range),
            languages,
            &glossary,
        ));
        let texts = sides.map(without_codes);
        let words = texts.each_ref().map(|text| word_ranges(text, tokenized));
        let part = |ranges: [Range<usize>; 2]| Part {
            starts: ranges.each_ref().map(|range| range.start),
            texts: [0, 1].map(|side| texts[side][ranges[side].clone()].to_owned()),
            words: [0, 1].map(|side| within(&words[side], &ranges[side])),
        };
        Parted {
            parts: ranges.into_iter().map(part).collect(),
            words,
            faults,
            copied,
            is_chunked: false,
        }
    }

    /// Halves the parts that are too long, until none is.
    pub fn fit(
        &mut self,
        fits: impl Fn(Sentence) -> Result<bool, EngineError>,
    ) -> Result<(), EngineError> {
        let mut waiting: Vec<_> = self.parts.drain(..).rev().collect();
        while let Some(part) = waiting.pop() {
            let is_short =
                part.texts[0].len() + part.texts[1].len() <= MAX_BYTES && fits(part.sentence())?;
            match (!is_short).then(|| part.halves()).flatten() {
                Some(halves) => {
                    self.is_chunked = true;
                    waiting.extend(halves.into_iter().rev());
                }
                None => self.parts.push(part),
            }
        }
        Ok(())
    }

    /// Takes a reading of each part.
    pub fn join(
        &self,
        readings: impl Iterator<Item = Reading>,
        thresholds: [f32; 2],
        poor: Option<f32>,
    ) -> Estimate {
        let (mut sums, mut bad) = ([0.0; 2], [const { Vec::<f32>::new() }; 3]);
        for (part, reading) in self.parts.iter().zip(readings) {
            let weight =
                1.0 + part.texts.iter().map(|text| text.chars().count() as f64).sum::<f64>();
            sums = [sums[0] + weight * f64::from(reading.score), sums[1] + weight];
            let [source, target, mut gaps] = reading.bad;
            // The gap after one part is the gap before the next.
            if let Some((last, first)) = bad[2].pop().zip(gaps.first_mut()) {
                *first = first.max(last);
            }
            bad.iter_mut().zip([source, target, gaps]).for_each(|(all, own)| all.extend(own));
        }
        let ends = [self.words[1].last().map_or(0, |word| word.end)];
        let gaps: Vec<_> =
            self.words[1].iter().map(|word| word.start).chain(ends).map(|at| at..at).collect();
        let tagged = |ranges: &[Range<usize>], bad: &[f32], threshold: f32| {
            let tag = |(range, &probability): (&Range<usize>, &f32)| Tagged {
                range: range.clone(),
                probability,
                is_bad: probability >= threshold,
            };
            ranges.iter().zip(bad).map(tag).collect()
        };
        let score = (sums[0] / sums[1]) as f32;
        let (mut words, mut gaps): (Vec<_>, Vec<_>) =
            (tagged(&self.words[1], &bad[1], thresholds[0]), tagged(&gaps, &bad[2], thresholds[1]));
        for Tagged { range, is_bad, .. } in words.iter_mut().chain(&mut gaps) {
            let next =
                self.copied.get(self.copied.partition_point(|place| place.end <= range.start));
            *is_bad &= next.is_none_or(|place| place.start >= range.end);
        }
        let chunked = "A sentence is too long for the estimator, so it was scored in parts.";
        let is_poor = poor.is_some_and(|poor| score < poor);
        let flags = [
            (self.is_chunked, FlagKind::Chunked, chunked),
            (is_poor, FlagKind::Quality, "Its estimated quality is poor."),
        ];
        Estimate {
            score,
            source_words: tagged(&self.words[0], &bad[0], thresholds[0]),
            words,
            gaps,
            flags: flags
                .into_iter()
                .filter(|flag| flag.0)
                .map(|(_, kind, message)| Flag::new(kind, message))
                .chain(self.faults.iter().cloned())
                .collect(),
        }
    }
}

/// The text with spaces for its codes, so that offsets still hold.
fn without_codes(markup: &Markup) -> String {
    markup
        .parts()
        .map(|(text, code)| if code.is_some() { " ".repeat(text.len()) } else { text.to_owned() })
        .collect()
}

/// The text on one line, with single spaces, as models were trained on it.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The tokens that overlap each word. A word that the tokeniser dropped gets the next token.
pub fn tokens_of(words: &[Range<usize>], spans: &[Range<usize>]) -> Vec<Range<usize>> {
    let own = |word: &Range<usize>| {
        let first = spans.partition_point(|span| span.end <= word.start && span.start < word.start);
        first..spans.partition_point(|span| span.start < word.end).max(first + 1)
    };
    words.iter().map(own).collect()
}
