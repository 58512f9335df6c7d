//! What placeholders, tags, addresses and entities look like.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::char::compose;

use super::Role;
use crate::text::words::is_word_character;
use crate::text::{CodeKind, pattern};

const PLACEHOLDER: &str = r"(?x)
    %[A-Za-z_][A-Za-z0-9_]{2,}%                                     # %name%
  | % (?:[0-9]+\$|\([A-Za-z0-9_.]+\))? [-+\#0']* (?:[0-9]+|\*)? (?:\.(?:[0-9]+|\*))?
      (?:hh|ll|[hlLqjzt])? [diouxXeEfFgGaAcspr@]                    # printf
  | %L?[0-9]{1,2} | %[YymHMSbBvqw] | %%                             # Qt, strftime, Go
  | \{\{\{[^{}]*\}\}\} | \{\{[^{}]*\}\} | \{%[^{}]*%\} | <%[^<>]*%> # templates
  | [$%\#]? \{ \s* [$\\]? [\w.\[\]-]* \s* (?:[,:!(|\\][^{}]*)? \}   # braces
  | \$[A-Za-z_][A-Za-z0-9_]+";

const OTHER: &str = r#"(?x)
    </?[A-Za-z][A-Za-z0-9:._-]* (?:\s(?:[^<>"]|"[^<"]*")*)? /?> | </?[0-9]+/?> | <[!?][^<>]*>
  | &(?:[A-Za-z][A-Za-z0-9]+|\#[0-9]+|\#[xX][0-9A-Fa-f]+); | &&?
  | (?:[A-Za-z][A-Za-z0-9+]*://|www\.|mailto:) [^\s<>"“”«»\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303F\uFF00-\uFFEF]+
  | [A-Za-z0-9][A-Za-z0-9._+-]* @ [A-Za-z0-9-]+ (?:\.[A-Za-z0-9-]+)+
  | (?:[A-Za-z]:|\\)(?:\\[A-Za-z0-9_.$~-]+)+\\?                     # Windows paths
  | (?:~|\.\.?|/[A-Za-z0-9_.-]+)(?:/[A-Za-z0-9_.*-]+)+/?            # Unix paths
  | --[a-z][a-z0-9]+(?:-[a-z0-9]+)* | [A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+ | [A-Za-z0-9+=]{48,}
  | `[^`\s][^`\n]*` | \*\* | \[ | \]\([^()\s]+\)                    # Markdown
  | \\[nNrt] | \#
  | [\u200E\u200F\u202A-\u202E\u2066-\u2069\uFEFF]+                 # direction marks
  | (?:[\p{Extended_Pictographic}\p{Regional_Indicator}\u2600-\u27BF]|[0-9\#*]\uFE0F?\u20E3)
    [\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\uFE0E\uFE0F\u200D\x{E0020}-\x{E007F}]*"#;

/// Finds the next candidate for a protected span.
pub(super) static CANDIDATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("{PLACEHOLDER}\n|{OTHER}")));

/// The printf, brace and template placeholders in a text, in order.
pub(crate) fn specifiers(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(PLACEHOLDER));
    PATTERN.find_iter(text).map(|found| found.range()).filter(|range| !is_percent_sign(text, range))
}

/// Whether a program fills the placeholder by its position, so that it cannot change places.
pub(crate) fn is_positional(placeholder: &str) -> bool {
    match placeholder.strip_prefix('%') {
        Some(rest) => {
            !rest.contains(['$', '(', '{', '%'])
                && !rest.ends_with(|last: char| last.is_ascii_digit())
        }
        None => {
            placeholder == "{}" || placeholder.starts_with("{:") || placeholder.starts_with("{!")
        }
    }
}

/// Tells `100%ig` from a specifier.
pub(super) fn is_percent_sign(text: &str, range: &Range<usize>) -> bool {
    text[range.clone()].starts_with('%')
        && text[..range.start].ends_with(|last: char| last.is_ascii_digit())
        && text[range.end..].starts_with(char::is_alphabetic)
}

/// Whether the `&` at an offset marks a label's access key, as in `E&xit` but not `R&D` or `a&b=1`.
pub(super) fn is_access_key(text: &str, offset: usize) -> bool {
    const LONGEST_LABEL: usize = 100;
    let (before, after) = (&text[..offset], &text[offset + 1..]);
    text.len() <= LONGEST_LABEL
        && after.starts_with(char::is_alphabetic)
        && (after.starts_with(char::is_lowercase) || !before.ends_with(is_word_character))
        && !after.split(' ').next().is_some_and(|word| word.contains('='))
}

/// Whether a file's standalone code is a line break.
pub(super) fn is_line_break(code: &str) -> bool {
    ["<br", "<lb", "&lt;br", "\"lb\"", "'lb'", ":lb\"", "-lb\""]
        .iter()
        .any(|sign| code.contains(sign))
}

/// XLIFF's and TMX's starts and ends of formatting stand alone when their pairs overlap or reach
/// into another segment. They are still no words.
pub(super) fn half_of_pair(code: &str) -> CodeKind {
    let tag = code.split('>').next().unwrap_or_default();
    let name = tag.split(|next: char| next.is_whitespace() || next == '/').next();
    match name.and_then(|name| name.rsplit(['<', ':']).next()).unwrap_or_default() {
        "bpt" | "bx" | "sc" => CodeKind::Open,
        "it" if tag.contains("begin") || tag.contains("open") => CodeKind::Open,
        "ept" | "ex" | "ec" | "it" => CodeKind::Close,
        _ => CodeKind::Standalone,
    }
}

pub(super) fn is_among(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether a placeholder's type or name says that it holds a number.
pub(super) fn is_count(placeholder: &str) -> bool {
    let is_specifier = placeholder.starts_with('%') && placeholder.ends_with(['d', 'i', 'u', 'f']);
    let names = "n d count num number total min max limit size length digits amount seconds minutes hours days";
    is_specifier
        || placeholder.contains("Count")
        || placeholder
            .split(|next: char| !next.is_ascii_alphabetic())
            .any(|word| is_among(names, word))
}

/// An address or path without the punctuation of the sentence around it.
pub(super) fn without_punctuation(raw: &str) -> &str {
    let closes_own_bracket = raw.contains('(');
    raw.trim_end_matches(|last| ".,;:!?'’]".contains(last) || last == ')' && !closes_own_bracket)
}

pub(super) fn entity(raw: &str, before: &str, after: &str) -> Role {
    const ACCENTS: [(&str, char); 7] = [
        ("grave", '\u{300}'),
        ("acute", '\u{301}'),
        ("circ", '\u{302}'),
        ("tilde", '\u{303}'),
        ("uml", '\u{308}'),
        ("ring", '\u{30a}'),
        ("cedil", '\u{327}'),
    ];
    let name = &raw[1..raw.len() - 1];
    let character = match name.as_bytes() {
        [b'#', b'x' | b'X', ..] => {
            u32::from_str_radix(&name[2..], 16).ok().and_then(char::from_u32)
        }
        [b'#', ..] => name[1..].parse().ok().and_then(char::from_u32),
        b"amp" => Some('&'),
        b"nbsp" | b"ensp" | b"emsp" | b"thinsp" => Some(' '),
        b"apos" | b"rsquo" => Some('\''),
        b"szlig" => Some('ß'),
        _ => ACCENTS
            .iter()
            .find(|accent| accent.0 == &name[1..])
            .and_then(|accent| compose(name.chars().next()?, accent.1)),
    };
    let (follows_word, precedes_word) =
        (before.ends_with(is_word_character), after.starts_with(is_word_character));
    match character {
        Some('&') => Role::Letter('&'),
        Some('\'' | '’') if follows_word && precedes_word => Role::Letter('\''),
        Some(letter) if letter.is_alphabetic() && !letter.is_ascii() => Role::Letter(letter),
        _ if character.is_some_and(char::is_whitespace) || follows_word && precedes_word => {
            Role::Gap
        }
        _ => Role::Mark,
    }
}
