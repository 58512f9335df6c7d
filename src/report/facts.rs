//! A job's records as one JSON document, written as they arrive.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::changes::{Change, changes};
use super::tags::{Tag, placeholders_of, tags_of};
use crate::jobs::{Record, Summary};
use crate::text::{Flag, Quality};

const VERSION: u32 = 1;

/// What is known about a job before it runs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Header {
    /// The input's name.
    pub file: String,
    /// The source language.
    pub from: Option<String>,
    /// The target language.
    pub to: Option<String>,
}

/// What did the work.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    /// The model's name.
    pub model: String,
    /// The device's name.
    pub device: String,
    /// How long the job took.
    pub seconds: f64,
}

/// A model's name for others to see. Where its folder lies is none of their business.
pub fn public_name(model: &str) -> String {
    let folder = Path::new(model).file_name().filter(|_| Path::new(model).is_dir());
    folder.map_or_else(|| model.to_owned(), |name| name.to_string_lossy().into_owned())
}

/// One record as scripts and the page see it. Tags stand in its texts as they do in the file.
#[derive(Serialize)]
pub(super) struct Segment<'a> {
    index: usize,
    id: &'a str,
    line: usize,
    source: &'a str,
    draft: Option<&'a str>,
    target: &'a str,
    /// Empty unless the target differs from a draft.
    pub changes: Vec<Change>,
    flags: &'a [Flag],
    rules: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    quality: Option<Estimate>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<Tag>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    placeholders: Vec<&'a str>,
}

/// A [`Quality`] whose offsets count characters, as scripts do.
#[derive(Serialize)]
struct Estimate {
    score: f32,
    doubts: Vec<Span>,
}

#[derive(Serialize)]
struct Span {
    start: usize,
    end: usize,
    probability: f32,
}

impl Estimate {
    fn new(quality: &Quality, target: &str) -> Option<Self> {
        let doubts = quality.doubts.iter().filter_map(|doubt| {
            let range = doubt.characters(target)?;
            Some(Span { start: range.start, end: range.end, probability: doubt.probability })
        });
        let score = quality.score;
        score.is_finite().then(|| Estimate { score, doubts: doubts.collect() })
    }
}

impl<'a> Segment<'a> {
    pub fn new(record: &'a Record) -> Self {
        let Record { index, id, line, source, outcome, .. } = record;
        let draft = record.draft.as_ref().or(record.replaced.as_ref());
        let tags = tags_of([source, &outcome.target].into_iter().chain(draft));
        let placeholders = placeholders_of(source);
        let (draft, target) = (draft.map(|draft| &*draft.text), &*outcome.target.text);
        let unbreakable = tags.iter().map(|tag| &*tag.text).chain(placeholders.iter().copied());
        let edited = draft.filter(|&draft| draft != target);
        Segment {
            index: *index,
            id,
            line: *line,
            source: &source.text,
            draft,
            target,
            changes: edited.map(|draft| changes(draft, target, unbreakable)).unwrap_or_default(),
            flags: &outcome.flags,
            rules: &outcome.rules,
            quality: outcome.quality.as_ref().and_then(|found| Estimate::new(found, target)),
            tags,
            placeholders,
        }
    }
}

/// Writes the document with a line for each segment. It is valid JSON only once finished.
pub struct Facts<W>(Listing<W>);

impl<W: Write> Facts<W> {
    /// Starts a document.
    pub fn new(out: W, header: &Header) -> io::Result<Self> {
        Listing::new(out, "postedit-report", header).map(Facts)
    }

    /// Writes one segment.
    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        self.0.add(&Segment::new(record))
    }

    /// Writes the totals and returns the writer.
    pub fn finish(self, summary: &Summary, run: &Run) -> io::Result<W> {
        self.0.finish(summary, run)
    }

    pub(super) fn writer(&self) -> &W {
        &self.0.out
    }
}

/// A JSON object whose segments are written as they arrive.
pub(super) struct Listing<W> {
    out: W,
    /// Held back, so that a job that cannot start writes nothing.
    opening: Vec<u8>,
    separator: &'static str,
}

impl<W: Write> Listing<W> {
    pub fn new(out: W, format: &str, header: &Header) -> io::Result<Self> {
        let mut opening = format!(r#"{{"format":"{format}","version":{VERSION},"#).into_bytes();
        write_fields(&mut opening, header)?;
        opening.extend(br#","segments":["#);
        Ok(Listing { out, opening, separator: "\n" })
    }

    pub fn add(&mut self, segment: &impl Serialize) -> io::Result<()> {
        self.out.write_all(&std::mem::take(&mut self.opening))?;
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, segment)?)
    }

    pub fn finish(mut self, summary: &impl Serialize, run: &Run) -> io::Result<W> {
        self.out.write_all(&self.opening)?;
        write!(self.out, "\n],\"summary\":{},", serde_json::to_string(summary)?)?;
        write_fields(&mut self.out, run)?;
        self.out.write_all(b"}\n")?;
        Ok(self.out)
    }
}

/// Writes a struct without its braces.
fn write_fields(out: &mut impl Write, fields: &impl Serialize) -> io::Result<()> {
    let object = serde_json::to_vec(fields)?;
    out.write_all(&object[1..object.len() - 1])
}
