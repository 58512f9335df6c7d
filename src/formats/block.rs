//! What every format's reader produces.

use std::ops::Range;

use super::Error;
use super::charset::Charset;
use super::languages::Named;
use crate::text::Markup;

/// One translatable text in a file: a line, cue, row, segment or plural form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unit {
    /// The file's name for it, or else its number.
    pub id: String,
    /// Where it starts, counted from 1.
    pub line: usize,
    /// The text to translate.
    pub source: Markup,
    /// Its translation, which may be empty; none where the file has no place for one yet.
    pub target: Option<Markup>,
    /// The file says that it is approved, locked or not to be translated.
    pub locked: bool,
}

impl Unit {
    /// Whether a model may work on it: it is not locked, and its source is not blank.
    pub fn is_open(&self) -> bool {
        !self.locked && !self.source.text.trim().is_empty()
    }

    /// Its target, unless that is blank or holds only the tags of a source that has words.
    pub fn draft(&self) -> Option<&Markup> {
        let has_words = |markup: &Markup| {
            markup.parts().any(|(text, code)| code.is_none() && !text.trim().is_empty())
        };
        self.target.as_ref().filter(|target| {
            has_words(target) || !(has_words(&self.source) || target.text.trim().is_empty())
        })
    }
}

/// The state that a written target gets, in formats that have states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Machine output that a person should review.
    Machine,
    /// A person has accepted it.
    Reviewed,
}

/// A stretch of a file, with the units in it.
pub(crate) struct Block {
    pub(super) raw: String,
    pub units: Vec<Unit>,
    pub(super) layout: Box<dyn Layout>,
}

impl Block {
    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        2 * self.raw.len() + 256 * (1 + self.units.len())
    }
}

/// Cuts a file into blocks.
pub(super) trait Reader {
    fn next_block(&mut self) -> Result<Option<Block>, Error>;

    /// The languages that the blocks so far have named.
    fn languages(&self) -> Named {
        Named::default()
    }
}

/// Knows where a block's targets stand and how they are written.
pub(super) trait Layout {
    /// Makes a new target valid in this format. Returns a message if a person should check it.
    fn fit(&self, _unit: &Unit, _target: &mut Markup) -> Option<String> {
        None
    }

    /// The replacements that carry out `edits`, which may be none. They must not overlap.
    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice>;
}

/// A unit to mark, in the order of the block's units.
#[allow(dead_code)]
pub(super) struct Edit {
    pub unit: usize,
    /// None when only the state changes.
    pub target: Option<Markup>,
}

/// A range of a block's text and what replaces it.
pub(super) type Splice = (Range<usize>, String);

/// How new text is written into one file.
#[allow(dead_code)]
pub(super) struct Style {
    pub mark: Mark,
    pub charset: Charset,
    pub newline: &'static str,
    /// Empty targets will be filled, so a header may need a column or a language for them.
    pub is_filling: bool,
    /// The language of the targets.
    pub language: Option<String>,
}

/// Applies splices; those that start at the same place keep their order.
pub(super) fn apply(raw: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut text = String::with_capacity(2 * raw.len());
    let mut end = 0;
    for (range, replacement) in splices {
        text.push_str(&raw[end..range.start]);
        text.push_str(&replacement);
        end = range.end;
    }
    text + &raw[end..]
}
