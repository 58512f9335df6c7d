//! Words, in scripts with and without spaces.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// Stands for characters that a model has no token for.
pub(crate) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// Whether the character's script is written without spaces between words.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{0E00}'..='\u{0FFF}' // Thai, Lao, Tibetan
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{3000}'..='\u{30FF}' // CJK punctuation, kana
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' // Han
        | '\u{FF01}'..='\u{FF0F}' | '\u{FF1A}'..='\u{FF1F}' | '\u{FF61}'..='\u{FF9F}')
}

/// Whether the character joins its neighbours into one word.
pub(crate) fn is_word_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric();
    }
    (character.is_alphanumeric()
        || character == UNKNOWN
        || unicode_normalization::char::is_combining_mark(character))
        && !is_unspaced(character)
}

/// Whether `offset` lies between two characters of one word.
pub(crate) fn is_inside_word(text: &str, offset: usize) -> bool {
    text[..offset].ends_with(is_word_character) && text[offset..].starts_with(is_word_character)
}

/// Cuts all of `text` into words, runs of white space, and single other graphemes.
pub(crate) fn tokens(text: &str) -> Vec<Range<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Class {
        Word,
        Space,
        Other,
    }
    let mut tokens: Vec<Range<usize>> = Vec::new();
    let mut previous = Class::Other;
    for (start, grapheme) in graphemes(text) {
        let class = match grapheme.chars().next() {
            Some(first) if is_word_character(first) => Class::Word,
            Some(first) if first.is_whitespace() => Class::Space,
            _ => Class::Other,
        };
        let end = start + grapheme.len();
        match tokens.last_mut() {
            Some(token) if class == previous && class != Class::Other => token.end = end,
            _ => tokens.push(start..end),
        }
        previous = class;
    }
    tokens
}

/// The tokens that are not white space.
pub(crate) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = tokens(text);
    words.retain(|word| !text[word.clone()].starts_with(char::is_whitespace));
    words
}

/// Graphemes and their offsets, without the Unicode tables for runs of Latin letters.
fn graphemes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, mut rest) = (end, text[end..].chars());
        let first = rest.next()?;
        let is_simple =
            first < '\u{300}' && first != '\r' && rest.next().is_none_or(|next| next < '\u{300}');
        end +=
            if is_simple { first.len_utf8() } else { text[start..].graphemes(true).next()?.len() };
        Some((start, &text[start..end]))
    })
}

/// Lower case with plain spaces, wherever that keeps the byte offsets.
pub(crate) fn fold(text: &str) -> String {
    let folded = |character: char| match character {
        '\n' | '\r' | '\t' => ' ',
        _ if character.is_ascii() => character.to_ascii_lowercase(),
        _ => character
            .to_lowercase()
            .next()
            .filter(|lower| lower.len_utf8() == character.len_utf8())
            .unwrap_or(character),
    };
    text.chars().map(folded).collect()
}

/// The text with its first character in upper case.
pub(crate) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Appends a sentence, after a space where the script has them.
pub(crate) fn append_sentence(text: &mut String, sentence: &str) {
    if text.ends_with(|last| !is_unspaced(last)) {
        text.push(' ');
    }
    text.push_str(sentence);
}
