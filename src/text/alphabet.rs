//! Which characters a model can read.

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::words::UNKNOWN;

/// What a tokeniser makes of each character met so far, so that no sentence needs tokenising to find out.
#[derive(Clone)]
pub(crate) struct Alphabet {
    /// The ASCII characters that pass unchanged, one bit each.
    ascii: u128,
    seen: FxHashMap<char, String>,
}

impl Alphabet {
    /// `view` tokenises and decodes a text, with U+FFFD for unknown characters.
    pub fn new(view: impl Fn(&str) -> String) -> Self {
        let seen: FxHashMap<_, _> =
            ('\0'..'\u{80}').map(|character| (character, probe(character, &view))).collect();
        let kept = seen.iter().filter(|(character, seen)| seen.chars().eq([**character]));
        Alphabet { ascii: kept.map(|(&character, _)| 1 << u32::from(character)).sum(), seen }
    }

    /// Looks up the characters of these texts.
    pub fn learn<'a>(
        &mut self,
        texts: impl Iterator<Item = &'a str>,
        view: impl Fn(&str) -> String,
    ) {
        let mut characters = FxHashSet::default();
        for text in texts.filter(|text| !text.is_ascii()) {
            characters.extend(text.chars().filter(|character| !character.is_ascii()));
            if text.chars().any(|character| {
                is_combining_mark(character) || ('\u{1100}'..'\u{1200}').contains(&character)
            }) {
                characters.extend(text.nfc());
            }
        }
        for character in characters {
            self.seen.entry(character).or_insert_with(|| probe(character, &view));
        }
    }

    /// Whether the character reaches the model as it is.
    pub fn keeps(&self, character: char) -> bool {
        match u32::from(character) {
            code @ 0..128 => self.ascii >> code & 1 == 1,
            _ => self.known(character).is_some_and(|seen| seen.chars().eq([character])),
        }
    }

    /// Whether the model has no token for the character, even after normalisation.
    pub fn lacks(&self, character: char) -> bool {
        self.known(character).is_none()
    }

    /// The closest spelling that the model can read, such as `Dvorák` for `Dvořák`.
    pub fn readable(&self, text: &str) -> Option<String> {
        let mut readable = String::new();
        for character in text.nfc() {
            if let Some(seen) = self.known(character) {
                readable.push_str(seen);
                continue;
            }
            let mut parts = std::iter::once(character)
                .nfkd()
                .filter(|&part| !is_combining_mark(part))
                .peekable();
            parts.peek()?;
            for part in parts {
                match look_alike(part) {
                    _ if self.keeps(part) => readable.push(part),
                    Some(letters) if letters.chars().all(|letter| self.keeps(letter)) => {
                        readable.push_str(letters)
                    }
                    _ => return None,
                }
            }
        }
        Some(readable)
    }

    fn known(&self, character: char) -> Option<&str> {
        self.seen.get(&character).map(String::as_str).filter(|seen| !seen.contains(UNKNOWN))
    }
}

/// Asks between two digits, so that spaces are not trimmed and marks do not compose.
fn probe(character: char, view: impl Fn(&str) -> String) -> String {
    let seen = view(&format!("1{character}1"));
    let inner = seen.trim().strip_prefix('1').and_then(|rest| rest.strip_suffix('1'));
    inner.map_or_else(|| UNKNOWN.to_string(), str::to_owned)
}

fn look_alike(character: char) -> Option<&'static str> {
    Some(match character {
        '“' | '”' | '„' | '‟' | '«' | '»' | '「' | '」' | '『' | '』' => "\"",
        '‘' | '’' | '‚' | '‹' | '›' | '`' | 'ʼ' | 'ʻ' | '′' => "'",
        '‐' | '‒' | '–' | '—' | '―' | '−' => "-",
        '⁄' => "/",
        '。' => ".",
        '、' => ",",
        'ł' => "l",
        'Ł' => "L",
        'ø' => "o",
        'Ø' => "O",
        'đ' | 'ð' => "d",
        'Đ' => "D",
        'ı' => "i",
        'æ' => "ae",
        'Æ' => "Ae",
        'œ' => "oe",
        'Œ' => "Oe",
        'ß' => "ss",
        'þ' => "th",
        'Þ' => "Th",
        _ => return None,
    })
}
