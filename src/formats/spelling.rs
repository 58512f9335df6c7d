//! How an old text escaped its characters.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// Lets an edited text escape as the old one did: the nth `"` of the new text is written like the
/// nth of the old, and any further ones like the last.
#[derive(Default)]
pub(super) struct Spelling<'a>(FxHashMap<char, VecDeque<&'a str>>);

impl<'a> Spelling<'a> {
    pub fn learn(&mut self, character: char, raw: &'a str) {
        if !character.is_ascii_alphanumeric() {
            self.0.entry(character).or_default().push_back(raw);
        }
    }

    /// Learns text that has no escapes.
    pub fn learn_literal(&mut self, raw: &'a str) {
        for (at, character) in raw.char_indices() {
            self.learn(character, &raw[at..at + character.len_utf8()]);
        }
    }

    pub fn next(&mut self, character: char) -> Option<&'a str> {
        let spellings = self.0.get_mut(&character)?;
        if spellings.len() > 1 { spellings.pop_front() } else { spellings.front().copied() }
    }
}
