//! An estimate of how good a translation is, made without a reference.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::diff::hunks;

/// What a quality estimator makes of one translation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// Higher is better. The default model's is roughly a z-score of direct assessment, but
    /// other models have other scales.
    pub score: f32,
    /// The doubtful words and gaps, in order.
    pub doubts: Vec<Doubt>,
}

/// A place in a translation that is probably wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// Bytes of the target text. It is empty for a gap where something is missing.
    pub range: Range<usize>,
    /// How likely it is to be wrong, from 0 to 1.
    pub probability: f32,
}

impl Doubt {
    /// Its range counted in characters; none if it does not fit `target`.
    pub fn characters(&self, target: &str) -> Option<Range<usize>> {
        let start = target.get(..self.range.start)?.chars().count();
        Some(start..start + target.get(self.range.clone())?.chars().count())
    }
}

impl Quality {
    /// Moves the doubts from `old` to the same words in `new`. A doubt that ends within a changed
    /// stretch grows to cover its replacement.
    pub fn follow(&mut self, old: &str, new: &str) {
        if old == new {
            return;
        }
        let hunks = hunks(old, new);
        let moved = |offset: usize, is_end: bool| {
            // An insertion right at a doubt's edge stays outside it.
            let before = hunks.partition_point(|hunk| {
                hunk.old.start < offset || (!is_end && hunk.old.end <= offset)
            });
            match hunks[..before].last() {
                None => offset,
                Some(hunk) if hunk.old.end <= offset => offset - hunk.old.end + hunk.new.end,
                Some(hunk) if is_end => hunk.new.end,
                Some(hunk) => hunk.new.start,
            }
        };
        for Doubt { range, .. } in &mut self.doubts {
            let is_word = range.start < range.end;
            *range = moved(range.start, false)..moved(range.end, is_word);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubts_stay_on_their_words_when_the_text_is_adjusted() {
        let doubts = [1..5, 5..5, 7..9].map(|range| Doubt { range, probability: 0.5 });
        let mut quality = Quality { score: 0.0, doubts: doubts.to_vec() };
        quality.follow("=Tür\r\nzu", "'=Tür zu");
        let ranges = quality.doubts.iter().map(|doubt| doubt.characters("'=Tür zu").unwrap());
        assert_eq!(ranges.collect::<Vec<_>>(), [2..5, 5..5, 6..8]);
        assert_eq!(doubts[0].characters("üü"), None);
    }
}
