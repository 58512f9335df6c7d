//! A word-level diff that never cuts through a tag or a placeholder.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::tags::Finder;
use crate::text::{ChangeKind, word_diff};

/// The private-use planes, which supply one stand-in character for each unbreakable string.
const STAND_INS: std::ops::RangeInclusive<char> = '\u{F0000}'..='\u{10FFFF}';

/// A stretch of the draft, of the target, or of both.
#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Change {
    pub kind: ChangeKind,
    pub text: String,
}

pub(super) fn changes<'a>(
    old: &str,
    new: &str,
    unbreakable: impl IntoIterator<Item = &'a str>,
) -> Vec<Change> {
    let taken: HashSet<char> =
        old.chars().chain(new.chars()).filter(|c| STAND_INS.contains(c)).collect();
    let free = STAND_INS.filter(|character| !taken.contains(character));
    let stand_ins: HashMap<&str, char> = unbreakable.into_iter().zip(free).collect();
    let originals: HashMap<char, &str> = stand_ins.iter().map(|(&text, &c)| (c, text)).collect();

    let finder = Finder::new(stand_ins.keys().copied());
    let [old, new] = [old, new].map(|text| {
        let mut masked = String::with_capacity(text.len());
        for (part, is_found) in finder.split(text) {
            if is_found { masked.push(stand_ins[part]) } else { masked.push_str(part) }
        }
        masked
    });
    let unmask = |masked: &str| {
        let mut text = String::with_capacity(masked.len());
        for character in masked.chars() {
            match originals.get(&character) {
                Some(original) => text.push_str(original),
                None => text.push(character),
            }
        }
        text
    };
    let diff = word_diff(&old, &new);
    diff.iter().map(|change| Change { kind: change.kind, text: unmask(change.text) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_changes_as_a_whole() {
        let tags = [r#"<x id="1"/>"#, r#"<x id="2"/>"#];
        let [old, new] = tags.map(|tag| format!("\u{F0000} {tag} ok"));
        let found: Vec<_> = changes(&old, &new, tags).into_iter().map(|one| one.text).collect();
        assert_eq!(found, ["\u{F0000} ", tags[0], tags[1], " ok"]);
    }
}
