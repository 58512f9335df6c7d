//! How an old text escaped its characters.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// A stretch of text as the file has it.
pub(super) enum Piece<'a> {
    Literal(&'a str),
    /// A character and how it is written.
    Escape(char, &'a str),
}

/// Lets an edited text escape as the old one did: the nth `"` of the new text is written like the
/// nth of the old, and any further ones like the last.
#[derive(Default)]
pub(super) struct Spelling<'a>(FxHashMap<char, VecDeque<&'a str>>);

impl<'a> Spelling<'a> {
    /// Learns the characters that are escaped somewhere in `pieces`, and those in `watched`.
    pub fn new(pieces: &[Piece<'a>], watched: &[char]) -> Self {
        let escaped = pieces.iter().filter_map(|piece| match piece {
            Piece::Escape(character, _) => Some(character),
            Piece::Literal(_) => None,
        });
        let mut map: FxHashMap<_, _> =
            escaped.chain(watched).map(|&c| (c, VecDeque::new())).collect();
        let mut learn =
            |character, raw| map.get_mut(&character).map_or((), |all| all.push_back(raw));
        for piece in pieces {
            match *piece {
                Piece::Escape(character, raw) => learn(character, raw),
                Piece::Literal(raw) => {
                    raw.char_indices().for_each(|(at, c)| learn(c, &raw[at..at + c.len_utf8()]));
                }
            }
        }
        Self(map)
    }

    pub fn next(&mut self, character: char) -> Option<&'a str> {
        let spellings = self.0.get_mut(&character)?;
        if spellings.len() > 1 { spellings.pop_front() } else { spellings.front().copied() }
    }
}
