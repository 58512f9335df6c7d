//! Quality estimates as one JSON document, and their summary.

use std::fmt;
use std::io::{self, Write};

use serde::Serialize;

use super::facts::Listing;
use super::{Header, Run};
use crate::formats::Unit;
use crate::tasks::{Estimate, Tagged};
use crate::text::{Flag, FlagKind};

/// A document's totals.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct EstimateSummary {
    /// The segments that were scored.
    pub segments: usize,
    /// Their mean score.
    pub mean: f64,
    /// The lowest score.
    pub lowest: Option<f32>,
    /// The segments that are flagged as poor.
    pub poor: usize,
    /// The segments that failed a check.
    pub faulty: usize,
    /// The segments with a sentence that had to be scored in parts.
    pub chunked: usize,
    /// The words of the translations, if the model tags them.
    pub words: usize,
    /// Those tagged BAD.
    pub bad_words: usize,
}

impl EstimateSummary {
    /// Counts one more segment.
    pub fn add(&mut self, estimate: &Estimate) {
        let has = |kind| usize::from(estimate.flags.iter().any(|flag| flag.kind == kind));
        self.segments += 1;
        self.mean += (f64::from(estimate.score) - self.mean) / self.segments as f64;
        self.lowest = Some(self.lowest.map_or(estimate.score, |lowest| lowest.min(estimate.score)));
        self.poor += has(FlagKind::Quality);
        self.faulty += usize::from(estimate.is_faulty());
        self.chunked += has(FlagKind::Chunked);
        self.words += estimate.words.len();
        self.bad_words += estimate.words.iter().filter(|word| word.is_bad).count();
    }
}

impl fmt::Display for EstimateSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let EstimateSummary { segments, mean, poor, faulty, chunked, words, bad_words, .. } = *self;
        let facts = [
            (segments, format!("mean {mean:.3}")),
            (poor, format!("{poor} poor")),
            (faulty, format!("{faulty} failing a check")),
            (words, format!("{bad_words} of {words} words doubtful")),
            (chunked, format!("{chunked} too long and scored in parts")),
        ];
        let facts: Vec<_> =
            facts.into_iter().filter(|(count, _)| *count > 0).map(|(_, fact)| fact).collect();
        write!(
            formatter,
            "{segments} {} scored",
            if segments == 1 { "segment" } else { "segments" }
        )?;
        if facts.is_empty() { Ok(()) } else { write!(formatter, " ({})", facts.join(", ")) }
    }
}

/// Offsets count characters.
#[derive(Serialize)]
pub(crate) struct Tag {
    start: usize,
    end: usize,
    tag: &'static str,
    probability: f32,
}

#[derive(Serialize)]
struct Segment<'a> {
    index: usize,
    id: &'a str,
    line: usize,
    source: &'a str,
    target: &'a str,
    score: f32,
    words: Vec<Tag>,
    gaps: Vec<Tag>,
    source_words: Vec<Tag>,
    flags: &'a [Flag],
}

/// Writes the document with a line for each segment. It is valid JSON only once finished.
pub struct EstimateFacts<W>(Listing<W>);

impl<W: Write> EstimateFacts<W> {
    /// Starts a document.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        Listing::new(out, "postedit-estimates", header).map(EstimateFacts)
    }

    /// Writes the estimate of the file's unit number `index`.
    pub fn add(&mut self, index: usize, unit: &Unit, estimate: &Estimate) -> io::Result<()> {
        let (source, target) =
            (&unit.source.text, unit.target.as_ref().map_or("", |target| &target.text));
        self.0.add(&Segment {
            index,
            id: &unit.id,
            line: unit.line,
            source,
            target,
            score: estimate.score,
            words: tags(&estimate.words, target),
            gaps: tags(&estimate.gaps, target),
            source_words: tags(&estimate.source_words, source),
            flags: &estimate.flags,
        })
    }

    /// Writes the totals and returns the writer.
    pub fn finish(self, summary: &EstimateSummary, run: &Run) -> io::Result<W> {
        self.0.finish(summary, run)
    }
}

pub(crate) fn tags(tagged: &[Tagged], text: &str) -> Vec<Tag> {
    let (mut bytes, mut characters) = (0, 0);
    let mut count_up_to = |offset: usize| {
        characters += text
            .get(std::mem::replace(&mut bytes, offset)..offset)
            .map_or(0, |passed| passed.chars().count());
        characters
    };
    let tag = |&Tagged { ref range, probability, is_bad }: &Tagged| Tag {
        start: count_up_to(range.start),
        end: count_up_to(range.end),
        tag: if is_bad { "BAD" } else { "OK" },
        probability,
    };
    tagged.iter().map(tag).collect()
}
