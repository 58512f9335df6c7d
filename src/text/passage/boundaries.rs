//! Where lines and sentences end, in plain text.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::Language;
use crate::text::words::{is_unspaced, is_word_character};

/// A line this long that ends without punctuation was wrapped by an editor, not ended by its author.
const FULL_LINE: usize = 60;
/// Lines shorter than this, in text without punctuation, are taken for a list.
const LIST_ITEM: usize = 25;

/// The most bytes searched for the word after a full stop. Without a bound, a run of signs takes quadratic time.
const LOOKAHEAD: usize = 1024;

/// Cuts text into sentences. The ranges cover all of it, and a line feed always ends one.
pub(super) fn sentences(text: &str, language: &Language) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    if may_have_several(text) {
        for offset in proposed_boundaries(text) {
            let after = &text[offset..text.floor_char_boundary(offset + LOOKAHEAD)];
            if is_boundary(&text[start..offset], after, language) {
                sentences.push(start..offset);
                start = offset;
            }
        }
    }
    sentences.push(start..text.len());
    sentences
}

/// Unicode's default boundaries, sought a block at a time. A block ends after a letter, where none can be.
fn proposed_boundaries(text: &str) -> Vec<usize> {
    let (mut boundaries, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let mut block = &text[start..text.floor_char_boundary(start + LOOKAHEAD)];
        if start + block.len() < text.len() && block.contains(char::is_alphabetic) {
            block = block.trim_end_matches(|last: char| !last.is_alphabetic());
        }
        boundaries
            .extend(block.split_sentence_bound_indices().skip(1).map(|(offset, _)| start + offset));
        start += block.len();
    }
    boundaries
}

/// Spares most single sentences the Unicode algorithm.
fn may_have_several(text: &str) -> bool {
    let body = text.trim_end_matches(|last: char| !last.is_alphanumeric());
    body.contains(
        |next| matches!(next, '.' | '!' | '?' | '\n' | '\u{500}'..='\u{1FFF}' | '\u{2028}'..),
    )
}

/// Judges a boundary that Unicode's default rules propose.
fn is_boundary(before: &str, after: &str, language: &Language) -> bool {
    if before.ends_with(['\n', '\u{2028}', '\u{2029}']) {
        return true;
    }
    let sentence = before.trim_end();
    if sentence.len() == before.len() {
        // Only scripts without spaces go on at once, and Japanese goes on after a quotation with と.
        let closed = sentence.trim_end_matches(|last| is_quote(last) || last == ')');
        let is_quoted = sentence.ends_with('」') && after.starts_with(['と', 'っ']);
        return !is_quoted && !closed.ends_with(|last: char| last.is_ascii());
    }
    let after = after.trim_start_matches(|next: char| !next.is_alphanumeric() && next != '\n');
    if after.starts_with(char::is_lowercase) {
        return false;
    }
    let Some(stem) = sentence.strip_suffix('.') else { return true };
    let word = stem
        .rsplit(|last| !is_word_character(last) && !".-".contains(last))
        .next()
        .unwrap_or_default();
    let (word, is_capital) = (word.to_lowercase(), word.starts_with(char::is_uppercase));
    let is_number = (1..=3).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_list_number = is_number && stem.trim_start().len() == word.len();
    if is_list_number
        || language.is_title(&word)
        || language.precedes_numbers(&word) && after.starts_with(char::is_numeric)
    {
        return false;
    }
    let is_letters = |part: &str, most| {
        (1..=most).contains(&part.chars().count()) && part.chars().all(char::is_lowercase)
    };
    let is_initials = word.split(['.', '-']).all(|part| is_letters(part, 1))
        || word.contains('.') && word.split('.').all(|part| is_letters(part, 2));
    let next = after.split(|next| !is_word_character(next)).next().unwrap_or_default();
    let is_next_initial = next.chars().count() == 1 && after[next.len()..].starts_with('.');
    if is_initials || language.is_abbreviation(&word) || is_number && language.has_ordinal_dots {
        // The `B.` of `z. B.` is the end of an abbreviation that leads on.
        let leads_on = is_capital && stem.ends_with("z. B");
        return !leads_on && !is_next_initial && language.is_opener(&next.to_lowercase());
    }
    true
}

/// Whether a line break only wraps a sentence. `rest` starts with the next line.
pub(super) fn is_wrap(line: &str, rest: &str, language: &Language) -> bool {
    let next_line = rest.lines().next().unwrap_or_default().trim();
    let line = line.trim();
    if line.is_empty() || next_line.is_empty() || list_marker(next_line, language) > 0 {
        return false;
    }
    let last = line.rsplit(' ').next().unwrap_or_default();
    let first = next_line.split(' ').next().unwrap_or_default();
    let width: usize = line.chars().map(|character| 1 + usize::from(is_unspaced(character))).sum();
    let goes_on = first
        .trim_start_matches(|next| is_quote(next) || next == '(')
        .starts_with(char::is_lowercase);
    if let Some(stem) = last.strip_suffix('.') {
        return language.is_title(&stem.to_lowercase());
    }
    if line.ends_with([',', '、', '，', '،']) {
        // A greeting or a farewell has its own line.
        return goes_on || width >= LIST_ITEM || line.ends_with(is_unspaced);
    }
    if line.ends_with([':', '!', '?', '。', '！', '？', '：']) {
        return false;
    }
    let is_prose =
        width >= LIST_ITEM || language.is_link(first) || next_line.contains(['.', '!', '?', ',']);
    language.is_link(last) || width >= FULL_LINE || goes_on && is_prose
}

/// The length of the bullet or item number that starts the text, with the space after it.
pub(super) fn list_marker(text: &str, language: &Language) -> usize {
    let Some((marker, rest)) = text.split_once(' ') else { return 0 };
    let is_bullet =
        !marker.is_empty() && marker.chars().all(|sign| "-–—•◦▪‣·*#>+=:".contains(sign));
    let is_label = marker.strip_suffix([')', '.']).is_some_and(|label| {
        let label = label.trim_start_matches('(');
        let is_number = label
            .split('.')
            .all(|part| (1..=2).contains(&part.len()) && part.parse::<u8>().is_ok());
        if marker.ends_with(')') {
            is_number || label.len() == 1
        } else {
            is_number && !language.has_ordinal_dots
        }
    });
    if is_bullet || is_label { text.len() - rest.trim_start().len() } else { 0 }
}

/// Whether the character is a double quotation mark.
pub(crate) fn is_quote(character: char) -> bool {
    matches!(character, '"' | '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』')
}
