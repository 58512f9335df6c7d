//! The texts that precede a segment in its document.

use std::collections::VecDeque;

use super::Segment;
use crate::formats::{Link, Unit};
use crate::text::Markup;

/// A longer source holds enough sentences to be the only one that a model has room for.
const MOST_BYTES: usize = 2 << 10;

/// The last few sources and drafts, including those of units that the job leaves alone.
pub(super) struct History {
    length: usize,
    texts: VecDeque<(Markup, Option<Markup>)>,
}

impl History {
    pub fn new(length: usize) -> Self {
        History { length, texts: VecDeque::new() }
    }

    /// Returns a segment with what precedes `source`, which starts at `unit`, and then remembers
    /// that too. There is a `draft` only when editing.
    pub fn advance(&mut self, unit: &Unit, source: &Markup, draft: Option<&Markup>) -> Segment {
        let mut segment = Segment::default();
        if self.length == 0 {
            return segment;
        }
        let is_blank = source.text.trim().is_empty();
        if unit.link == Link::Opens || is_blank {
            self.texts.clear();
        }
        for (source, draft) in self.texts.iter().cloned() {
            segment.context.push(source);
            segment.context_drafts.extend(draft);
        }
        if source.text.len() > MOST_BYTES {
            self.texts.clear();
        } else if self.texts.len() == self.length {
            self.texts.pop_front();
        }
        self.texts.extend((!is_blank).then(|| (source.clone(), draft.cloned())));
        segment
    }
}
