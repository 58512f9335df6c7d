//! Breaks a subtitle into lines of even length.

use console::measure_text_width;

use crate::text::Markup;

/// Punctuation and marks that do not start a line.
const CLINGING: &str =
    "-‐–—!?:;»、。，．！？：；」』）ー々ぁぃぅぇぉっゃゅょァィゥェォッャュョ\u{3099}\u{309A}";

/// Whether it belongs to Chinese or Japanese, where lines break without a space.
pub(super) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3000}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{FF00}'..='\u{FF60}')
}

/// Text that stays on one line.
#[derive(Default)]
struct Word {
    /// The space before it, which a line break replaces.
    space: String,
    text: String,
    width: usize,
}

/// No line is blank. A speaker's text takes two lines once it is wider than `soft_width`, if it is
/// the only one, and as many as keep them within `max_width`.
pub(super) fn lines(
    markup: &Markup,
    escape: &dyn Fn(char) -> Option<&'static str>,
    soft_width: usize,
    max_width: usize,
) -> Vec<String> {
    let turns = words(markup, escape);
    let mut lines = Vec::new();
    for words in &turns {
        let total: usize = words.iter().map(|word| word.space.len() + word.width).sum();
        let least = if turns.len() == 1 && total > soft_width { 2 } else { 1 };
        let count = fill(words, max_width).len().max(least);
        // The narrowest width that needs no more lines gives the most even ones.
        let (mut narrow, mut wide) = (0, max_width);
        while narrow < wide {
            let middle = narrow.midpoint(wide);
            if fill(words, middle).len() <= count { wide = middle } else { narrow = middle + 1 }
        }
        for line in fill(words, wide) {
            let parts = line.iter().flat_map(|word| [word.space.as_str(), &word.text]);
            lines.push(parts.skip(1).collect());
        }
    }
    lines
}

/// Puts as many words on each line as fit.
fn fill(words: &[Word], width: usize) -> Vec<&[Word]> {
    let mut lines = Vec::new();
    let (mut start, mut used) = (0, 0);
    for (at, word) in words.iter().enumerate() {
        used += if at == start { word.width } else { word.space.len() + word.width };
        if used > width && at > start {
            lines.push(&words[start..at]);
            (start, used) = (at, word.width);
        }
    }
    lines.push(&words[start..]);
    lines
}

/// The escaped words of each line that is not blank. Tags cling to words and have no width.
fn words(markup: &Markup, escape: &dyn Fn(char) -> Option<&'static str>) -> Vec<Vec<Word>> {
    let mut turns = vec![Vec::new()];
    let mut space = String::new();
    let mut previous = ' ';
    for (text, code) in markup.parts() {
        if code.is_some() {
            push(&mut turns, &mut space, !text.starts_with("</"), text, 0);
            previous = '>';
            continue;
        }
        for character in text.chars() {
            let mut buffer = [0; 4];
            let literal = &*character.encode_utf8(&mut buffer);
            if character == '\n' {
                turns.push(Vec::new());
            } else if character == ' ' || character == '\t' {
                space.push(character);
            } else {
                let is_between_unspaced =
                    is_unspaced(previous) && is_unspaced(character) && !"「『（".contains(previous);
                let may_break = !CLINGING.contains(character) && !character.is_whitespace();
                if may_break && is_between_unspaced && space.is_empty() {
                    turns.last_mut().into_iter().for_each(|words| words.push(Word::default()));
                }
                let text = escape(character).unwrap_or(literal);
                push(&mut turns, &mut space, may_break, text, measure_text_width(literal));
            }
            previous = character;
        }
    }
    turns.retain(|words| words.iter().any(|word| !word.text.trim().is_empty()));
    turns
}

/// Adds to the last word, or after a space starts a new one if `may_break`.
fn push(turns: &mut [Vec<Word>], space: &mut String, may_break: bool, text: &str, width: usize) {
    let Some(words) = turns.last_mut() else { return };
    let space = std::mem::take(space);
    match words.last_mut() {
        Some(word) if space.is_empty() || !may_break || word.text.trim().is_empty() => {
            word.width += space.len() + width;
            word.text.extend([&space, text]);
        }
        last => {
            let space = if last.is_some() { space } else { String::new() };
            words.push(Word { space, text: text.to_owned(), width });
        }
    }
}
