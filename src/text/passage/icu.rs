//! ICU `plural` and `select` arguments, whose branches hold text to translate.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{CodeKind, Markup, pattern};

/// An argument such as `{n, plural, one {# file} other {# files}}`.
pub(super) struct Choice {
    pub range: Range<usize>,
    pub is_plural: bool,
    /// The text inside each branch's braces.
    pub branches: Vec<Range<usize>>,
}

/// The `{n, plural,` that starts the text, if one does.
pub(crate) fn choice_head(text: &str) -> Option<&str> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\{\s*[\w.]+\s*,\s*(?:plural|selectordinal|select)\s*,"));
    HEAD.find(text).map(|head| head.as_str())
}

/// The outermost choices in a range, in order.
pub(super) fn choices(markup: &Markup, range: Range<usize>) -> Vec<Choice> {
    let text = markup.text.as_str();
    let mut choices: Vec<Choice> = Vec::new();
    // For each open brace: where it is, and the contents of the pairs directly inside it.
    let mut open: Vec<(usize, Vec<Range<usize>>)> = Vec::new();
    for offset in memchr::memchr2_iter(b'{', b'}', text[range.clone()].as_bytes())
        .map(|offset| range.start + offset)
    {
        if markup.touches_code(&(offset..offset + 1)) {
            continue;
        }
        if text.as_bytes()[offset] == b'{' {
            open.push((offset, Vec::new()));
        } else if let Some((start, branches)) = open.pop() {
            if let Some((_, siblings)) = open.last_mut() {
                siblings.push(start + 1..offset);
            }
            if let Some(head) = choice_head(&text[start..offset]).filter(|_| !branches.is_empty()) {
                choices.truncate(choices.partition_point(|choice| choice.range.start < start));
                let is_plural = !head.trim_end_matches(',').trim_end().ends_with("select");
                choices.push(Choice { range: start..offset + 1, is_plural, branches });
            }
        }
    }
    // A choice moves as one word, so it cannot hold half of a pair of codes.
    choices.retain(|choice| {
        let step = |depth: usize, kind| match kind {
            CodeKind::Open => Some(depth + 1),
            CodeKind::Close => depth.checked_sub(1),
            CodeKind::Standalone => Some(depth),
        };
        markup.codes_in(&choice.range).iter().map(|code| code.kind).try_fold(0, step) == Some(0)
    });
    choices
}
