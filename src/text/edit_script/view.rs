//! How a text relates to what a tokeniser made of it.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::diff::common;
use crate::text::words::tokens;

/// Longer words are only recognised when unchanged, since comparing them is quadratic.
const LONGEST_COMPARED_WORD: usize = 128;

/// A text aligned with its tokenised and decoded form.
pub(super) struct View<'a> {
    original: &'a str,
    seen: &'a str,
    /// Matching offsets in `original` and `seen`, rising in both. What lies between two is indivisible.
    anchors: Vec<(usize, usize)>,
}

impl<'a> View<'a> {
    pub fn new(original: &'a str, seen: &'a str) -> Self {
        if original == seen {
            let starts = units(original).map(|(start, _)| start).chain([original.len()]);
            return View { original, seen, anchors: starts.map(|start| (start, start)).collect() };
        }
        // Guess the tokeniser's output character by character, remembering where each unit starts.
        let end = original.trim_end().len();
        let first = end - original[..end].trim_start().len();
        let mut guess = Vec::new();
        let mut starts = Vec::new();
        for (start, unit) in units(&original[first..end]) {
            if !unit.chars().all(char::is_whitespace) {
                guess.extend(unit.nfkc());
            } else if guess.last() == Some(&' ') {
                continue;
            } else {
                guess.push(' ');
            }
            starts.push(Some(first + start));
            starts.resize(guess.len(), None);
        }
        starts.push(Some(end));
        let (mut offsets, characters): (Vec<usize>, Vec<char>) = seen.char_indices().unzip();
        offsets.push(seen.len());

        let mut anchors = vec![(0, 0), (first, 0)];
        for (i, j) in common(&guess, &characters) {
            anchors.extend(
                [(i, j), (i + 1, j + 1)]
                    .into_iter()
                    .filter_map(|(i, j)| Some((starts[i]?, offsets[j]))),
            );
        }
        anchors.extend([(end, seen.len()), (original.len(), seen.len())]);
        anchors.dedup();
        View { original, seen, anchors }
    }

    /// The last anchor at or before the start of a seen range, and the first at or after its end.
    fn bounds(&self, seen: Range<usize>) -> [(usize, usize); 2] {
        let start = self.anchors[self.anchors.partition_point(|anchor| anchor.1 <= seen.start) - 1];
        let end = self.anchors[self.anchors.partition_point(|anchor| anchor.1 < seen.end)];
        match (start.0 > end.0, seen.start) {
            (false, _) => [start, end],
            // An insertion where the tokeniser dropped something stays beside the visible text.
            (true, 0) => [start, start],
            (true, _) => [end, end],
        }
    }

    /// The smallest seen range around this one that has a counterpart in the original.
    pub fn widen(&self, seen: Range<usize>) -> Range<usize> {
        let [start, end] = self.bounds(seen);
        start.1..end.1
    }

    /// The original bytes behind a seen range.
    pub fn original_range(&self, seen: Range<usize>) -> Range<usize> {
        let [start, end] = self.bounds(seen);
        start.0..end.0
    }
}

/// Graphemes, with a trailing joiner on its own: it belongs to the gap between two letters.
fn units(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let split = |(start, grapheme): (usize, &'_ str)| {
        let base = grapheme.trim_end_matches(['\u{200c}', '\u{200d}']).len();
        [start..start + base, start + base..start + grapheme.len()]
    };
    text.grapheme_indices(true)
        .flat_map(split)
        .filter(|unit| !unit.is_empty())
        .map(|unit| (unit.start, &text[unit]))
}

/// The user's spelling of words that a model sees differently.
#[derive(Default)]
pub(super) struct Spellings {
    words: Vec<Spelling>,
}

#[derive(PartialEq)]
struct Spelling {
    seen: String,
    original: String,
}

impl Spellings {
    /// Notes the words in a seen range.
    pub fn learn(&mut self, view: &View, range: Range<usize>) {
        let mut end = range.start;
        for token in tokens(&view.seen[range.clone()]) {
            let word = view.widen(range.start + token.start..range.start + token.end);
            let seen = &view.seen[word.clone()];
            if word.end > end && !seen.trim().is_empty() {
                end = word.end;
                let word = Spelling {
                    seen: seen.to_owned(),
                    original: view.original[view.original_range(word)].to_owned(),
                };
                if !self.words.contains(&word) {
                    self.words.push(word);
                }
            }
        }
    }

    /// Gives the words of `text` the user's spelling, also where they gained or lost an affix.
    pub fn restore(&self, text: &str) -> String {
        if self.words.iter().all(|word| word.seen == word.original) {
            return text.to_owned();
        }
        let mut restored = String::new();
        for word in tokens(text).into_iter().map(|token| &text[token]) {
            restored.push_str(self.spell(word).as_deref().unwrap_or(word));
        }
        restored
    }

    /// The spelling that the most similar known words agree on.
    fn spell(&self, word: &str) -> Option<String> {
        let mut candidates: Vec<_> =
            self.words.iter().filter_map(|known| known.lend(word)).collect();
        candidates.sort_unstable();
        let (likeness, best) = candidates.pop()?;
        candidates
            .iter()
            .all(|(other, spelling)| *other < likeness || *spelling == best)
            .then_some(best)
    }
}

impl Spelling {
    /// Spells the part that `word` shares with this one, if that is most of it, and says how much it is.
    fn lend(&self, word: &str) -> Option<(usize, String)> {
        if word == self.seen {
            return Some((usize::MAX, self.original.clone()));
        }
        if self.seen == self.original || word.len().max(self.seen.len()) > LONGEST_COMPARED_WORD {
            return None;
        }
        let (own, theirs, length) = longest_common_run(&self.seen, word);
        let shared = own..own + length;
        let characters = self.seen[shared.clone()].chars().count();
        // A digit that the model put beside a superscript makes a different number, not an affix.
        let is_affixed = 2 * characters >= self.seen.chars().count().max(3)
            && !word[..theirs].ends_with(char::is_numeric)
            && !word[theirs + length..].starts_with(char::is_numeric);
        let view = View::new(&self.original, &self.seen);
        (is_affixed && view.widen(shared.clone()) == shared).then(|| {
            let own = &self.original[view.original_range(shared)];
            (characters, [&word[..theirs], own, &word[theirs + length..]].concat())
        })
    }
}

/// Where the longest common substring starts in each text, and its length, in bytes.
fn longest_common_run(first: &str, second: &str) -> (usize, usize, usize) {
    let mut best = (0, 0, 0);
    for (i, _) in first.char_indices() {
        for (j, _) in second.char_indices() {
            let pairs = first[i..].chars().zip(second[j..].chars());
            let length = pairs.map_while(|(a, b)| (a == b).then_some(a.len_utf8())).sum();
            if length > best.2 {
                best = (i, j, length);
            }
        }
    }
    best
}
