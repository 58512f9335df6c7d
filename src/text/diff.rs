//! Word-level differences between two texts.

use std::hash::Hash;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::words::words;

/// Which of the two texts a stretch belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Both.
    Same,
    /// Only the old text.
    Removed,
    /// Only the new text.
    Added,
}

/// A stretch of a [`word_diff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Change<'a> {
    /// Which text it belongs to.
    pub kind: ChangeKind,
    /// Never empty.
    pub text: &'a str,
}

/// Compares two texts by word, or by character in scripts without spaces.
///
/// The `Same` and `Removed` stretches spell `old`, and the `Same` and `Added` ones spell `new`.
/// Neighbouring changed words form one stretch, and a removal comes before its replacement.
pub fn word_diff<'a>(old: &'a str, new: &'a str) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    let mut push = |kind, text: &'a str| {
        if !text.is_empty() {
            changes.push(Change { kind, text });
        }
    };
    let mut end = 0;
    for hunk in hunks(old, new) {
        push(ChangeKind::Same, &old[end..hunk.old.start]);
        end = hunk.old.end;
        push(ChangeKind::Removed, &old[hunk.old]);
        push(ChangeKind::Added, &new[hunk.new]);
    }
    push(ChangeKind::Same, &old[end..]);
    changes
}

/// Bytes of the old text and the bytes of the new text that replace them.
#[derive(Clone, Debug)]
pub(super) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The changed stretches. Spaces take no part in matching, or they would outvote the words.
pub(super) fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let mut hunks = unmatched(old, &words(old), new, &words(new));
    for hunk in &mut hunks {
        let shared = |(old, new): (char, char)| {
            (old == new && old.is_whitespace()).then_some(old.len_utf8())
        };
        let pairs = old[hunk.old.clone()].chars().zip(new[hunk.new.clone()].chars());
        let head: usize = pairs.map_while(shared).sum();
        let pairs = old[hunk.old.start + head..hunk.old.end].chars().rev();
        let tail: usize = pairs
            .zip(new[hunk.new.start + head..hunk.new.end].chars().rev())
            .map_while(shared)
            .sum();
        hunk.old = hunk.old.start + head..hunk.old.end - tail;
        hunk.new = hunk.new.start + head..hunk.new.end - tail;
    }
    hunks
}

/// What differs between the tokens that the two texts have in common.
pub(super) fn unmatched(
    old: &str,
    old_tokens: &[Range<usize>],
    new: &str,
    new_tokens: &[Range<usize>],
) -> Vec<Hunk> {
    fn slices<'a>(text: &'a str, tokens: &[Range<usize>]) -> Vec<&'a str> {
        tokens.iter().map(|token| &text[token.clone()]).collect()
    }
    let matches = common(&slices(old, old_tokens), &slices(new, new_tokens));
    let matches = matches.into_iter().map(|(i, j)| (old_tokens[i].clone(), new_tokens[j].clone()));
    let mut hunks = Vec::new();
    let (mut old_end, mut new_end) = (0, 0);
    for (old_match, new_match) in matches.chain([(old.len()..old.len(), new.len()..new.len())]) {
        let hunk = Hunk { old: old_end..old_match.start, new: new_end..new_match.start };
        if old[hunk.old.clone()] != new[hunk.new.clone()] {
            hunks.push(hunk);
        }
        (old_end, new_end) = (old_match.end, new_match.end);
    }
    hunks
}

/// The index pairs of a long common subsequence.
pub(crate) fn common<T: Eq + Hash + Ord>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, old, new) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            pairs.extend((old_index..old_index + len).zip(new_index..));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(old: &str, new: &str) -> String {
        let show = |change: &Change| match change.kind {
            ChangeKind::Same => change.text.to_owned(),
            ChangeKind::Removed => format!("[-{}]", change.text),
            ChangeKind::Added => format!("[+{}]", change.text),
        };
        word_diff(old, new).iter().map(show).collect()
    }

    #[test]
    fn marks_whole_words_and_joins_neighbours() {
        assert_eq!(
            show("Das rote Auto hält.", "Der blaue Wagen hält!"),
            "[-Das rote Auto][+Der blaue Wagen] hält[-.][+!]"
        );
        assert_eq!(show("a b", "a x b"), "a [+x ]b");
        assert_eq!(show("请打开文件", "请关闭文件"), "请[-打开][+关闭]文件");
        assert_eq!(show("5 km", "5\u{a0}km"), "5[- ][+\u{a0}]km");
    }

    #[test]
    fn spells_both_texts() {
        let pieces = ["a", "bc", " ", "  ", "\n", "é", "e\u{301}", "文", "👩🏽‍💻", ".", "ש"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [old, new]: [String; 2] = std::array::from_fn(|_| {
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect()
            });
            let changes = word_diff(&old, &new);
            let without = |kind| {
                changes.iter().filter(move |change| change.kind != kind).map(|change| change.text)
            };
            assert_eq!(without(ChangeKind::Added).collect::<String>(), old);
            assert_eq!(without(ChangeKind::Removed).collect::<String>(), new);
        }
    }
}
