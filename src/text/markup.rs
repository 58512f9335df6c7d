//! Text with inline codes that must survive translation.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What an inline code does to the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CodeKind {
    /// Starts a span that the next unmatched `Close` ends.
    Open,
    /// Ends a span.
    Close,
    /// Stands alone, like a placeholder, a line break or an image.
    Standalone,
}

impl CodeKind {
    /// What it adds to the number of open spans.
    pub(crate) fn nesting(self) -> isize {
        match self {
            CodeKind::Open => 1,
            CodeKind::Close => -1,
            CodeKind::Standalone => 0,
        }
    }
}

/// A stretch of [`Markup::text`] that is copied, never translated.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// How it pairs with other codes.
    pub kind: CodeKind,
}

/// A segment's text. A file's own inline tags stand in it verbatim and are listed in `codes`;
/// everything else is unescaped, and is escaped again when written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Markup {
    /// The text and its codes.
    pub text: String,
    /// In order, without overlaps.
    pub codes: Vec<Code>,
}

impl Markup {
    /// Appends ordinary text.
    pub fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Appends a code.
    pub fn push_code(&mut self, raw: &str, kind: CodeKind) {
        let start = self.text.len();
        self.text.push_str(raw);
        self.codes.push(Code { range: start..self.text.len(), kind });
    }

    /// The stretches of the text in order: codes with their kind, and the text between with none.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Option<CodeKind>)> {
        let tail = self.codes.last().map_or(0, |code| code.range.end);
        let slice = |range: Range<usize>| self.text.get(range).unwrap_or_default();
        let mut end = 0;
        self.codes
            .iter()
            .flat_map(move |code| {
                let before = std::mem::replace(&mut end, code.range.end)..code.range.start;
                [(slice(before), None), (slice(code.range.clone()), Some(code.kind))]
            })
            .chain([(slice(tail..self.text.len()), None)])
            .filter(|(text, _)| !text.is_empty())
    }

    /// The codes that lie in a range.
    pub(crate) fn codes_in(&self, range: &Range<usize>) -> &[Code] {
        let codes =
            &self.codes[self.codes.partition_point(|code| code.range.start < range.start)..];
        &codes[..codes.partition_point(|code| code.range.end <= range.end)]
    }

    /// Appends part of another segment, with its codes.
    pub(crate) fn push_from(&mut self, other: &Markup, range: Range<usize>) {
        let moved = |offset: usize| offset - range.start + self.text.len();
        let codes = other.codes_in(&range).iter();
        self.codes.extend(codes.map(|code| Code {
            range: moved(code.range.start)..moved(code.range.end),
            kind: code.kind,
        }));
        self.text.push_str(&other.text[range]);
    }

    /// Whether the codes are in order, apart, not empty and on character boundaries.
    pub(crate) fn is_valid(&self) -> bool {
        self.codes.is_sorted_by(|first, second| first.range.end <= second.range.start)
            && self
                .codes
                .iter()
                .all(|code| self.text.get(code.range.clone()).is_some_and(|raw| !raw.is_empty()))
    }

    /// Whether replacing these bytes would change a code.
    pub(crate) fn touches_code(&self, range: &Range<usize>) -> bool {
        let next = self.codes.partition_point(|code| code.range.end <= range.start);
        self.codes.get(next).is_some_and(|code| code.range.start < range.end)
    }
}

impl<Text: Into<String>> From<Text> for Markup {
    fn from(text: Text) -> Self {
        Markup { text: text.into(), codes: Vec::new() }
    }
}
