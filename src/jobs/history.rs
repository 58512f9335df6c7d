//! The sources that precede a segment in its document.

use std::collections::VecDeque;

use crate::formats::{Link, Unit};
use crate::text::Markup;

/// A longer source holds enough sentences to be the only one that a model has room for.
const MOST_BYTES: usize = 2 << 10;

/// The last few sources, including those of units that the job leaves alone.
pub(super) struct History {
    length: usize,
    sources: VecDeque<Markup>,
}

impl History {
    pub fn new(length: usize) -> Self {
        History { length, sources: VecDeque::new() }
    }

    /// Returns what precedes `source`, which starts at `unit`, and then remembers it too.
    pub fn advance(&mut self, unit: &Unit, source: &Markup) -> Vec<Markup> {
        if self.length == 0 {
            return Vec::new();
        }
        let is_blank = source.text.trim().is_empty();
        if unit.link == Link::Opens || is_blank {
            self.sources.clear();
        }
        let context = Vec::from(self.sources.clone());
        if source.text.len() > MOST_BYTES {
            self.sources.clear();
        } else if self.sources.len() == self.length {
            self.sources.pop_front();
        }
        self.sources.extend((!is_blank).then(|| source.clone()));
        context
    }
}
