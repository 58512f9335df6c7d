//! Plain text: one unit a line.

use super::block::{Block, Edit, Layout, Reader, Splice, Style};
use super::codes::map_text;
use super::tape::Tape;
use super::{Error, Unit};
use crate::text::Markup;

/// Every character that some program takes for the end of a line.
const LINE_BREAKS: [char; 10] =
    ['\n', '\r', '\x0B', '\x0C', '\x1C', '\x1D', '\x1E', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) struct PlainReader(pub Tape);

impl Reader for PlainReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let Some(range) = self.0.read_line()? else { return Ok(None) };
        let line = self.0.line_at(0);
        let raw = self.0.take();
        let source = raw[range.clone()].into();
        let unit = Unit { id: line.to_string(), line, source, ..Unit::default() };
        Ok(Some(Block { raw, units: vec![unit], layout: Box::new(Line { end: range.end }) }))
    }
}

struct Line {
    end: usize,
}

impl Layout for Line {
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        let old = &unit.target.as_ref().unwrap_or(&unit.source).text;
        let is_gained = |c: &char| target.text.matches(*c).count() > old.matches(*c).count();
        let gained: Vec<_> = LINE_BREAKS.into_iter().filter(is_gained).collect();
        if !gained.is_empty() {
            *target = map_text(target, |text| text.replace("\r\n", " ").replace(&gained[..], " "));
        }
        None
    }

    fn splices(&self, _: &Block, edits: &[Edit], _: &Style) -> Vec<Splice> {
        let targets = edits.iter().filter_map(|edit| edit.target.as_ref());
        targets.map(|target| (0..self.end, target.text.clone())).collect()
    }
}
