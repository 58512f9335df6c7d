//! Tells a cue's words from what stays with the cue: its position, its style and its ellipses.

use std::ops::Range;

use crate::text::{Code, CodeKind, Markup};

const ELLIPSES: [&str; 2] = ["...", "…"];

pub(super) struct Framed<'a> {
    cue: &'a Markup,
    pub words: Range<usize>,
}

impl<'a> Framed<'a> {
    pub fn new(cue: &'a Markup) -> Self {
        let mut framed = Framed { cue, words: 0..cue.text.len() };
        while let Some(inner) = framed.peeled() {
            framed.words = inner;
        }
        framed
    }

    /// The words with one more layer taken off, if there is one.
    fn peeled(&self) -> Option<Range<usize>> {
        let (Range { start, end }, text) = (self.words.clone(), self.text());
        let head = ELLIPSES.iter().find_map(|dots| text.strip_prefix(dots)).unwrap_or(text);
        let head = head.trim_start();
        let rest = ELLIPSES.iter().find_map(|dots| head.strip_suffix(dots)).unwrap_or(head);
        let rest = rest.trim_end();
        if rest.len() < text.len() {
            return Some(end - head.len()..end - head.len() + rest.len());
        }
        let codes = self.cue.codes_in(&self.words);
        let first = codes.first().filter(|code| code.range.start == start);
        let last = codes.last().filter(|code| code.range.end == end);
        let stands_alone =
            |code: &&Code| code.kind == CodeKind::Standalone && !self.is_entity(code);
        if let Some(code) = first.filter(stands_alone) {
            return Some(code.range.end..end);
        }
        if let Some(code) = last.filter(stands_alone) {
            return Some(start..code.range.start);
        }
        let mut depths = codes.iter().scan(0, |depth, code| {
            *depth += code.kind.nesting();
            Some(*depth)
        });
        let wraps_all =
            codes.len() > 1 && depths.position(|depth| depth == 0) == Some(codes.len() - 1);
        first.zip(last).filter(|_| wraps_all).map(|(first, last)| first.range.end..last.range.start)
    }

    fn is_entity(&self, code: &Code) -> bool {
        self.cue.text[code.range.clone()].starts_with('&')
    }

    pub fn text(&self) -> &'a str {
        &self.cue.text[self.words.clone()]
    }

    /// Whether its words can move to another cue. A timestamp among them cannot.
    pub fn is_plain(&self) -> bool {
        let mut codes = self.cue.codes_in(&self.words).iter();
        !self.words.is_empty()
            && codes.all(|code| code.kind != CodeKind::Standalone || self.is_entity(code))
    }

    /// The tags before its words. Another style or voice is another speaker.
    pub fn styles(&self) -> impl Iterator<Item = &'a str> {
        let cue = self.cue;
        let tags =
            cue.codes_in(&(0..self.words.start)).iter().map(|code| &cue.text[code.range.clone()]);
        tags.filter(|tag| {
            tag.strip_prefix('<').is_some_and(|name| name.starts_with(char::is_alphabetic))
        })
    }

    pub fn trails_in(&self) -> bool {
        ELLIPSES.iter().any(|dots| self.cue.text[..self.words.start].contains(dots))
    }

    pub fn trails_off(&self) -> bool {
        ELLIPSES.iter().any(|dots| self.cue.text[self.words.end..].contains(dots))
    }
}
