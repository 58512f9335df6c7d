//! Shows a source and its draft to an editor without their tags, and maps edits back.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::tasks::stand_ins::{StandIns, occurrences};
use crate::text::passage::{Like, Passage, Role, choice_head};
use crate::text::words::is_word_character;
use crate::text::{CodeKind, Edit, Markup};

/// A stretch of a source and of its draft, as the editor reads them.
pub(super) struct MaskedPair {
    pub ranges: [Range<usize>; 2],
    pub source: String,
    /// Each protected span of the draft is a code here: a stand-in, or empty if it is hidden.
    pub draft: Markup,
    /// The draft's own bytes behind each of those codes.
    originals: Vec<Range<usize>>,
    stand_ins: Vec<String>,
}

impl MaskedPair {
    pub fn new(passages: [&Passage; 2], ranges: [Range<usize>; 2]) -> Self {
        let mut new_stand_ins =
            StandIns::new([0, 1].map(|side| &passages[side].text()[ranges[side].clone()]));
        let mut stand_ins = FxHashMap::default();
        let [source, draft] = [0, 1].map(|side| {
            let (passage, range) = (passages[side], &ranges[side]);
            let mut masked = Markup::default();
            let mut spans = passage.spans_in(range).iter();
            for prose in passage.prose(range) {
                masked.push_text(prose);
                let Some(span) = spans.next() else { break };
                let raw = &passage.text()[span.range.clone()];
                let shown = match span.role {
                    Role::Symbol | Role::Value(Like::Term) => raw.to_owned(),
                    Role::Value(like) => stand_ins
                        .entry(choice_head(raw).unwrap_or(raw))
                        .or_insert_with(|| new_stand_ins.next(like))
                        .clone(),
                    Role::Letter(letter) => letter.to_string(),
                    Role::Gap | Role::Break => " ".to_owned(),
                    Role::Open | Role::Close | Role::Mark => String::new(),
                };
                masked.push_code(&shown, CodeKind::Standalone);
            }
            masked
        });
        let originals =
            passages[1].spans_in(&ranges[1]).iter().map(|span| span.range.clone()).collect();
        MaskedPair {
            ranges,
            source: source.text,
            draft,
            originals,
            stand_ins: stand_ins.into_values().collect(),
        }
    }

    /// The same edit of the draft itself, unless it would write a stand-in.
    pub fn unmask(&self, Edit { range, text }: Edit) -> Option<Edit> {
        if self.stand_ins.iter().any(|stand_in| !occurrences(&text, stand_in).is_empty()) {
            return None;
        }
        let (before, after) = self.draft.text.split_at(range.start);
        let [early, late] = [false, true].map(|is_late| self.original_offset(range.start, is_late));
        if !range.is_empty() {
            return Some(Edit { range: late..self.original_offset(range.end, false), text });
        }
        // An affix goes inside the tags of its word, and a new word outside them.
        let is_suffix = before.ends_with(is_word_character) && text.starts_with(is_word_character);
        let is_prefix = after.starts_with(is_word_character) && text.ends_with(is_word_character);
        let offset = if is_suffix
            || !is_prefix && (before.is_empty() || before.ends_with(char::is_whitespace))
        {
            early
        } else {
            late
        };
        Some(Edit { range: offset..offset, text })
    }

    /// Where an offset is in the draft: before the hidden spans that stand there, or after them.
    fn original_offset(&self, offset: usize, is_late: bool) -> usize {
        let codes = &self.draft.codes;
        let passed = codes.partition_point(|code| {
            code.range.end <= offset && (is_late || code.range.start < offset)
        });
        match passed.checked_sub(1) {
            Some(last) => self.originals[last].end + offset - codes[last].range.end,
            None => self.ranges[1].start + offset,
        }
    }
}
