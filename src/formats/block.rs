//! What every format's reader produces.

use std::ops::Range;

use super::Error;
use super::charset::Charset;
use super::codes::has_words;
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
    /// How it follows the unit before it.
    pub link: Link,
}

/// What a unit has to do with the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// Nothing: it starts a document or a scene, or stands alone.
    Opens,
    /// It is the next in the same text.
    #[default]
    Follows,
    /// It is a cue that comes so soon after the last that a sentence may run through both.
    Adjoins,
}

/// Notices where the rows or objects of a file pass from one document to the next.
#[derive(Default)]
pub(super) struct Boundaries(Option<String>);

impl Boundaries {
    /// `document` names the unit's document, or is empty.
    pub fn link(&mut self, document: &str) -> Link {
        if self.0.as_deref() == Some(document) {
            return Link::Follows;
        }
        self.0 = Some(document.to_owned());
        Link::Opens
    }

    /// Makes the next unit open a document.
    pub fn mark(&mut self) {
        self.0 = None;
    }
}

impl Unit {
    /// Whether a model may work on it: it is not locked, and its source is not blank.
    pub fn is_open(&self) -> bool {
        !self.locked && !self.source.text.trim().is_empty()
    }

    /// Its target, unless that is blank or holds only the tags of a source that has words.
    pub fn draft(&self) -> Option<&Markup> {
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
    /// It has no translation. An emptied target always gets this.
    Untranslated,
}

/// A stretch of a file, with the units in it.
pub(crate) struct Block {
    pub(super) raw: String,
    pub units: Vec<Unit>,
    pub(super) layout: Box<dyn Layout>,
}

impl Block {
    /// Text that is only copied; none if there is none.
    pub(super) fn without_units(raw: String) -> Option<Self> {
        struct Copied;
        impl Layout for Copied {
            fn splices(&self, _: &Block, _: &[Edit], _: &Style) -> Vec<Splice> {
                Vec::new()
            }
        }
        (!raw.is_empty()).then(|| Self { raw, units: Vec::new(), layout: Box::new(Copied) })
    }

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
pub(super) struct Edit {
    pub unit: usize,
    /// None when only the state changes.
    pub target: Option<Markup>,
    pub mark: Mark,
}

/// A range of a block's text and what replaces it.
pub(super) type Splice = (Range<usize>, String);

/// How new text is written into one file.
pub(super) struct Style {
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

/// Where `part`, which a parser borrowed from `whole`, starts in it.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}
