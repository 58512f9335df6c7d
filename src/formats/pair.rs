//! Sources in one file and their drafts in another.

use std::collections::VecDeque;

use super::block::{Block, Reader};
use super::{Error, Unit};

/// Reads the file of drafts, giving each unit the source that has the same ordinal.
pub(super) struct PairReader {
    pub sources: Box<dyn Reader>,
    pub sources_name: String,
    pub waiting: VecDeque<Unit>,
    pub drafts: Box<dyn Reader>,
    /// The drafts are that file's targets, not its only text.
    pub drafts_are_targets: bool,
}

impl PairReader {
    fn next_source(&mut self) -> Result<Unit, Error> {
        loop {
            if let Some(unit) = self.waiting.pop_front() {
                return Ok(unit);
            }
            let shrunk = || Error::about(&self.sources_name, "it changed while it was being read");
            self.waiting.extend(self.sources.next_block()?.ok_or_else(shrunk)?.units);
        }
    }
}

impl Reader for PairReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let Some(mut block) = self.drafts.next_block()? else { return Ok(None) };
        for unit in &mut block.units {
            let own_text = std::mem::replace(&mut unit.source, self.next_source()?.source);
            if !self.drafts_are_targets {
                unit.target = Some(own_text);
            }
        }
        Ok(Some(block))
    }
}
