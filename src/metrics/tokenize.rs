//! The tokenisers that published scores depend on.
//!
//! Each returns text with spaces between tokens, for [`words`] to split. Their oddities are part
//! of the metrics' definitions, so they stay.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// How BLEU splits text into words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tokenizer {
    /// Splits off ASCII punctuation, as WMT's `mteval-v13a` does.
    #[default]
    V13a,
    /// Splits off Unicode punctuation and symbols, as `mteval-v14` does.
    International,
    /// Makes each Chinese character a word.
    Chinese,
    /// Makes each character a word.
    Characters,
    /// Splits at white space only.
    None,
}

impl Tokenizer {
    /// Every tokeniser.
    pub const ALL: [Tokenizer; 5] =
        [Self::V13a, Self::International, Self::Chinese, Self::Characters, Self::None];

    /// Its name in signatures.
    pub fn name(self) -> &'static str {
        match self {
            Self::V13a => "13a",
            Self::International => "intl",
            Self::Chinese => "zh",
            Self::Characters => "char",
            Self::None => "none",
        }
    }

    pub(super) fn apply(self, text: &str) -> String {
        let text = text.trim_end_matches(is_space);
        match self {
            Self::V13a => {
                split_ascii_punctuation(&plain_line(&text.replace("<skipped>", ""), "-\n"))
            }
            Self::International => split_unicode_punctuation(text),
            Self::Chinese => {
                split_ascii_punctuation(&isolate(text.trim_start_matches(is_space), is_chinese))
            }
            Self::Characters => isolate(text, |_| true),
            Self::None => text.to_owned(),
        }
    }
}

/// White space as Python defines it, which adds the four ASCII separators to Unicode's.
pub(super) fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

pub(super) fn lowercase_if(lowercase: bool, text: &str) -> Cow<'_, str> {
    if lowercase { text.to_lowercase().into() } else { text.into() }
}

/// Tercom's normalisation, which also splits off the English possessive.
pub(super) fn normalize_for_ter(text: &str) -> String {
    split_around_digits(&isolate(&plain_line(text, "\n-"), is_ascii_symbol).replace("'s ", " 's "))
}

/// Puts a space on both sides of the chosen characters.
pub(super) fn isolate(text: &str, chosen: impl Fn(char) -> bool) -> String {
    let mut spaced = String::with_capacity(text.len() * 2);
    for character in text.chars() {
        if chosen(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced
}

/// One line without XML escapes, with a space at each end.
fn plain_line(text: &str, hyphenation: &str) -> String {
    let replacements = [
        (hyphenation, ""),
        ("\n", " "),
        ("&quot;", "\""),
        ("&amp;", "&"),
        ("&lt;", "<"),
        ("&gt;", ">"),
    ];
    let mut line = format!(" {text} ");
    for (from, to) in replacements {
        if line.contains(from) {
            line = line.replace(from, to);
        }
    }
    line
}

fn is_ascii_symbol(character: char) -> bool {
    character.is_ascii_punctuation() && !matches!(character, '\'' | ',' | '-' | '.')
}

fn split_ascii_punctuation(text: &str) -> String {
    split_around_digits(&isolate(text, is_ascii_symbol))
}

/// Splits off stops and commas unless digits surround them, and hyphens that follow a digit.
fn split_around_digits(text: &str) -> String {
    let is_stop = |character| matches!(character, '.' | ',');
    let text = rewrite_pairs(text, |left, right| {
        (!left.is_ascii_digit() && is_stop(right)).then_some([left, ' ', right, ' '])
    });
    let text = rewrite_pairs(&text, |left, right| {
        (is_stop(left) && !right.is_ascii_digit()).then_some([' ', left, ' ', right])
    });
    rewrite_pairs(&text, |left, right| {
        (left.is_ascii_digit() && right == '-').then_some([left, ' ', right, ' '])
    })
}

/// Rewrites neighbouring characters from the left. Rewritten pairs do not overlap.
fn rewrite_pairs(text: &str, rewrite: impl Fn(char, char) -> Option<[char; 4]>) -> String {
    let mut rewritten = String::with_capacity(text.len() * 2);
    let mut characters = text.chars().peekable();
    while let Some(left) = characters.next() {
        match characters.peek().and_then(|&right| rewrite(left, right)) {
            Some(replacement) => {
                characters.next();
                rewritten.extend(replacement);
            }
            None => rewritten.push(left),
        }
    }
    rewritten
}

fn split_unicode_punctuation(text: &str) -> String {
    static PASSES: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [(r"(\PN)(\pP)", "$1 $2 "), (r"(\pP)(\PN)", " $1 $2"), (r"\pS", " $0 ")]
            .map(|(pattern, spaced)| (Regex::new(pattern).expect("a valid pattern"), spaced))
    });
    PASSES.iter().fold(text.to_owned(), |text, (pattern, spaced)| {
        pattern.replace_all(&text, *spaced).into_owned()
    })
}

/// What `zh` isolates in practice: general punctuation and symbols too, and nothing past U+FFFF.
fn is_chinese(character: char) -> bool {
    matches!(
        u32::from(character),
        0x2001..=0x2a6d
            | 0x2e80..=0x2fdf
            | 0x2ff0..=0x303f
            | 0x3100..=0x312f
            | 0x31a0..=0x31ef
            | 0x3200..=0x4db5
            | 0x4e00..=0x9fbb
            | 0xf900..=0xfa2d
            | 0xfa30..=0xfa6a
            | 0xfa70..=0xfad9
            | 0xfe10..=0xfe1f
            | 0xfe30..=0xfe4f
            | 0xff00..=0xffef
    )
}

/// The ideographs that Tercom isolates. Kana are not among them.
pub(super) fn is_ideograph(character: char) -> bool {
    matches!(
        u32::from(character),
        0x2e80..=0x2eff
            | 0x31c0..=0x31ef
            | 0x3200..=0x4dbf
            | 0x4e00..=0x9fff
            | 0xf900..=0xfaff
            | 0xfe30..=0xfe4f
    )
}

pub(super) fn is_asian_punctuation(character: char) -> bool {
    matches!(character, '〈'..='】' | '〔'..='〟' | '｡'..='･')
        || "、。・．，？：；！＂（）".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(tokenizer: Tokenizer, text: &str) -> String {
        words(&tokenizer.apply(text)).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn numbers_stay_whole() {
        assert_eq!(
            split(Tokenizer::V13a, "It's 1,200.50 (net), 3-4 &amp; well-made."),
            "It's 1,200.50 ( net ) , 3 - 4 & well-made ."
        );
        assert_eq!(split(Tokenizer::International, "„Ja“, 3,5€"), "„ Ja “ , 3,5 €");
    }

    #[test]
    fn chinese_is_split_and_latin_words_are_not() {
        assert_eq!(split(Tokenizer::Chinese, "打开“PDF”文件。"), "打 开 “ PDF ” 文 件 。");
        assert_eq!(split(Tokenizer::Characters, "PDF を"), "P D F を");
    }
}
