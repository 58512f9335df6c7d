//! Keeps a format string valid: a `%` or brace that a translation adds must be doubled.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

const PRINTF_LANGUAGES: [&str; 12] = [
    "c",
    "objc",
    "python",
    "php",
    "perl",
    "ruby",
    "go",
    "javascript",
    "java-printf",
    "lua",
    "awk",
    "tcl",
];
const BRACE_LANGUAGES: [&str; 4] = ["python-brace", "csharp", "c++", "rust"];

/// A doubled sign, a directive, or a sign alone.
static PRINTF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%(?:\([^()]*\)|[0-9]+\$)?[-+#' ]*[0-9*.$]*(?:hh|ll|[hlLqjzt])?[a-zA-Z@]|%")
        .expect("a valid pattern")
});
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}|[{}]").expect("a valid pattern")
});

/// Doubles the signs in `text` that start no directive of `originals`, if `flag` is one such as
/// `c-format`.
pub(super) fn escape_strays(text: &str, flag: &str, originals: &[&str]) -> Option<String> {
    let (pattern, signs): (_, &[char]) = match flag.strip_suffix("-format")? {
        language if PRINTF_LANGUAGES.contains(&language) => (&PRINTF, &['%']),
        language if BRACE_LANGUAGES.contains(&language) => (&BRACES, &['{', '}']),
        _ => return None,
    };
    let found = originals.iter().flat_map(|original| pattern.find_iter(original));
    let known: HashSet<_> = found.map(|found| found.as_str()).chain(["%%", "{{", "}}"]).collect();
    let names: HashSet<_> = known.iter().filter_map(|directive| name_of(directive)).collect();
    let escaped = pattern.replace_all(text, |found: &regex::Captures| match &found[0] {
        // A translator may number directives in order to move them.
        directive if known.contains(directive) || directive.contains('$') => directive.to_owned(),
        directive if name_of(directive).is_some_and(|name| names.contains(name)) => {
            directive.to_owned()
        }
        stray => signs
            .iter()
            .fold(stray.to_owned(), |text, &sign| text.replace(sign, &format!("{sign}{sign}"))),
    });
    Some(escaped.into_owned())
}

/// The argument of a directive such as `%(count)d`, which a translator may format in another way.
fn name_of(directive: &str) -> Option<&str> {
    Some(directive.strip_prefix("%(")?.split_once(')')?.0)
}
