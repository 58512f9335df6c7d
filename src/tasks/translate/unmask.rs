//! Puts back what the model did not see.

use std::ops::Range;

use super::placement::WordAlignment;
use super::reading::{REORDERED, Reading, has_positional};
use crate::tasks::engine::Alignment;
use crate::text::passage::{Passage, is_quote};
use crate::text::words::{is_inside_word, is_unspaced, is_word_character, tokens};
use crate::text::{Flag, FlagKind};

/// A stretch of a finished sentence.
#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text(String),
    /// Bytes of the source segment.
    Source(Range<usize>),
}

/// Replaces bytes of the model's output.
type Splice = (Range<usize>, Piece);

impl Reading {
    /// Whether something must be placed by word alignment.
    pub fn needs_alignment(&self) -> bool {
        !self.text.is_empty()
            && (!self.masked.marks.is_empty()
                || self.lost().next().is_some()
                || !self.lost_quotes().is_empty())
    }

    /// The finished sentence, and the flags that finishing it raised.
    pub fn unmask(&self, passage: &Passage, attention: &Alignment) -> (Vec<Piece>, Vec<Flag>) {
        let mut flags = Vec::new();
        let splice = |(place, owner): &(Range<usize>, Option<usize>)| match *owner {
            Some(index) => (place.clone(), Piece::Source(self.masked.values[index].source.clone())),
            None => {
                (self.text[..place.start].trim_end().len()..place.end, Piece::Text(String::new()))
            }
        };
        let mut splices: Vec<Splice> = self.found.iter().map(splice).collect();
        if self.needs_alignment() {
            let alignment = WordAlignment::new(&self.masked.text, &self.text, attention);
            self.place_lost(&alignment, &mut splices);
            if !self.place_marks(&alignment, &mut splices) {
                flags.push(Flag::new(FlagKind::Markup, "The place of a tag is a guess."));
            }
        }
        self.wrap(&mut splices);

        splices.sort_by_key(|(place, _)| (place.start, !place.is_empty()));
        let mut pieces = Vec::new();
        let mut end = 0;
        for (place, piece) in splices {
            pieces
                .extend([Piece::Text(self.respell(&self.text[end..place.start.max(end)])), piece]);
            end = end.max(place.end);
        }
        pieces.push(Piece::Text(self.respell(&self.text[end..])));
        if restore_order(passage.text(), &mut pieces) {
            flags.push(Flag::new(FlagKind::Markup, REORDERED));
        }
        (pieces, flags)
    }

    /// The source's quotations, with their marks, if the translation has no quotation marks at all.
    fn lost_quotes(&self) -> Vec<[(usize, &str); 2]> {
        let is_single_quote =
            |(at, _): (usize, &str)| !self.text[..at].ends_with(is_word_character);
        if !self.masked.text.contains(is_quote)
            || self.text.contains(is_quote)
            || self.text.match_indices(['\'', '‘', '‚', '‹']).any(is_single_quote)
        {
            return Vec::new();
        }
        let quotes: Vec<_> = self.masked.text.match_indices(is_quote).collect();
        let (pairs, odd) = quotes.as_chunks();
        if odd.is_empty() { pairs.to_vec() } else { Vec::new() }
    }

    fn place_lost(&self, alignment: &WordAlignment, splices: &mut Vec<Splice>) {
        let mut insert = |offset: usize, piece| splices.push((offset..offset, piece));
        let mut free = 0..self.text.len();
        for [(start, open), (end, close)] in self.lost_quotes() {
            if let Some((place, _)) = alignment.translation_of(&(start + open.len()..end), &free) {
                insert(place.start, Piece::Text(open.to_owned()));
                insert(place.end, Piece::Text(close.to_owned()));
                free.start = place.end;
            }
        }
        for value in self.lost().map(|index| &self.masked.values[index]) {
            let offset = alignment.beside(value.at, false);
            let mut pieces = [Piece::Text(" ".to_owned()), Piece::Source(value.source.clone())];
            if offset == 0 {
                pieces.reverse();
            }
            pieces.into_iter().for_each(|piece| insert(offset, piece));
        }
    }

    /// Returns whether all places are sure.
    fn place_marks(&self, alignment: &WordAlignment, splices: &mut Vec<Splice>) -> bool {
        let (places, is_sure) = alignment.place(&self.masked.marks);
        for (index, offset) in places {
            let mark = &self.masked.marks[index];
            splices.push((offset..offset, Piece::Source(mark.source.clone())));
            let space =
                if mark.leads { offset.saturating_sub(1)..offset } else { offset..offset + 1 };
            if mark.replaces_space && self.text.get(space.clone()) == Some(" ") {
                splices.push((space, Piece::Text(String::new())));
            }
        }
        is_sure
    }

    /// Breaks the translation into as many lines as the source had, of similar proportions.
    fn wrap(&self, splices: &mut Vec<Splice>) {
        if self.masked.wraps.is_empty() {
            return;
        }
        let text = &self.text;
        let mut places: Vec<Range<usize>> = tokens(text)
            .into_iter()
            .filter_map(|token| match text[token.clone()].chars().next()? {
                ' ' => Some(token)
                    .filter(|token| !text[token.end..].starts_with([':', ';', '!', '?', '»'])),
                first => (token.start > 0 && is_unspaced(first) && first.is_alphabetic())
                    .then_some(token.start..token.start),
            })
            .filter(|place| {
                splices
                    .iter()
                    .all(|(other, _)| other.end <= place.start || other.start >= place.end)
            })
            .collect();
        for (at, source) in &self.masked.wraps {
            let wanted = at * text.len() / self.masked.text.len();
            let cost = |place: &Range<usize>| {
                place.start.abs_diff(wanted)
                    + if text[..place.start].ends_with([',', ';', ':', '，', '、']) {
                        0
                    } else {
                        8
                    }
            };
            if let Some(best) = (0..places.len()).min_by_key(|&index| cost(&places[index])) {
                splices.push((places.remove(best), Piece::Source(source.clone())));
            }
        }
    }

    /// Restores the user's spellings and capitals.
    fn respell(&self, text: &str) -> String {
        let case =
            |text: &str| if self.masked.is_shouted { text.to_uppercase() } else { text.to_owned() };
        let mut result = String::new();
        let mut end = 0;
        for (start, _) in text.char_indices().take_while(|_| !self.masked.spellings.is_empty()) {
            let is_here = |(shown, written): &&(String, String)| {
                let is_letter = written.starts_with('&') && shown.chars().count() == 1;
                text[start..].starts_with(shown)
                    && (is_letter
                        || !is_inside_word(text, start)
                            && !is_inside_word(text, start + shown.len()))
            };
            if let Some((shown, written)) =
                self.masked.spellings.iter().find(is_here).filter(|_| start >= end)
            {
                result.extend([case(&text[end..start]), written.clone()]);
                end = start + shown.len();
            }
        }
        result + &case(&text[end..])
    }
}

/// A program would crash on unnumbered placeholders out of order. Returns whether they were.
fn restore_order(text: &str, pieces: &mut [Piece]) -> bool {
    let mut slots: Vec<&mut Range<usize>> = pieces
        .iter_mut()
        .filter_map(|piece| match piece {
            Piece::Source(range) if !text[range.clone()].trim().is_empty() => Some(range),
            _ => None,
        })
        .collect();
    let is_bound = |range: &Range<usize>| has_positional(&text[range.clone()]);
    if slots.iter().filter(|range| is_bound(range)).is_sorted_by_key(|range| range.start) {
        return false;
    }
    // A placeholder inside a tag can only go back with all the other tags, or their nesting would break.
    if !slots.iter().any(|range| is_bound(range) && text[(*range).clone()].contains(['<', ']'])) {
        slots.retain(|range| is_bound(range));
    }
    let mut sorted: Vec<Range<usize>> = slots.iter().map(|range| (*range).clone()).collect();
    sorted.sort_by_key(|range| range.start);
    slots.into_iter().zip(sorted).for_each(|(slot, range)| *slot = range);
    true
}
