//! Tags and placeholders in text that travels as plain strings.
//!
//! `page/tags.js` makes the same checks while the reviewer types.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{self, CodeKind, Markup};

/// One of a file's inline tags.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    /// As it stands in the file.
    pub text: String,
    /// How it pairs with others.
    pub kind: CodeKind,
}

/// The words of a text, without its file's inline tags.
pub fn without_tags(markup: &Markup) -> String {
    let mut words = String::with_capacity(markup.text.len());
    let mut is_parted = false;
    for (text, code) in markup.parts() {
        if let Some(kind) = code {
            is_parted |= kind == CodeKind::Standalone;
            continue;
        }
        // A line break or an image may be all that stands between two words.
        if is_parted && words.ends_with(is_visible) && text.starts_with(char::is_alphanumeric) {
            words.push(' ');
        }
        words.push_str(text);
        is_parted = false;
    }
    words
}

fn is_visible(character: char) -> bool {
    !character.is_whitespace()
}

/// The distinct tags of some texts.
pub(super) fn tags_of<'a>(texts: impl IntoIterator<Item = &'a Markup>) -> Vec<Tag> {
    let mut seen = HashSet::new();
    let codes = texts.into_iter().flat_map(codes).filter(|&(text, _)| seen.insert(text));
    codes.map(|(text, kind)| Tag { text: text.to_owned(), kind }).collect()
}

/// The placeholders of a text, in order.
pub(super) fn placeholders_of(markup: &Markup) -> Vec<&str> {
    text::placeholders(markup).into_iter().map(|range| &markup.text[range]).collect()
}

fn codes(markup: &Markup) -> impl Iterator<Item = (&str, CodeKind)> {
    markup.parts().filter_map(|(text, kind)| Some((text, kind?)))
}

/// Finds given strings, the longest first.
pub(super) struct Finder(Option<AhoCorasick>);

impl Finder {
    pub fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> Self {
        let strings: Vec<&str> = strings.into_iter().filter(|text| !text.is_empty()).collect();
        let mut builder = AhoCorasick::builder();
        // Each finder searches a few short texts, so it must be quick to build.
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false);
        builder.match_kind(MatchKind::LeftmostLongest);
        Finder((!strings.is_empty()).then(|| builder.build(strings).ok()).flatten())
    }

    /// All of `text` in parts, each with whether it is one of the strings.
    pub fn split<'t>(&self, text: &'t str) -> Vec<(&'t str, bool)> {
        let (mut parts, mut end) = (Vec::new(), 0);
        for found in self.0.iter().flat_map(|searcher| searcher.find_iter(text)) {
            parts.extend([(&text[end..found.start()], false), (&text[found.range()], true)]);
            end = found.end();
        }
        parts.push((&text[end..], false));
        parts
    }
}

/// Marks the `tags` in `text`. Where `model` has a tag's characters as ordinary text, the
/// occurrence with the same number stays ordinary text.
pub(super) fn parse(text: &str, tags: &[Tag], model: &Markup) -> Markup {
    let kinds: HashMap<&str, CodeKind> = tags.iter().map(|tag| (&*tag.text, tag.kind)).collect();
    let finder = Finder::new(kinds.keys().copied());
    let mut roles: HashMap<&str, VecDeque<Option<CodeKind>>> = HashMap::new();
    for (part, kind) in model.parts() {
        for (found, _) in finder.split(part).into_iter().filter(|&(_, is_found)| is_found) {
            roles.entry(found).or_default().push_back(kind);
        }
    }
    let mut markup = Markup::default();
    for (part, is_found) in finder.split(text) {
        let role = roles.get_mut(part).and_then(VecDeque::pop_front);
        match is_found.then(|| role.unwrap_or(Some(kinds[part]))).flatten() {
            Some(kind) => markup.push_code(part, kind),
            None => markup.push_text(part),
        }
    }
    markup
}

/// Says what is wrong with the tags and placeholders of text typed in place of `target`.
pub(super) fn check(typed: &Markup, source: &Markup, target: &Markup) -> Result<(), String> {
    check_tags(typed, source, target)?;
    check_placeholders(&typed.text, source, &target.text)
}

/// The tags must be those of the target or those of the source, and pair up as they do there.
fn check_tags(typed: &Markup, source: &Markup, target: &Markup) -> Result<(), String> {
    let surplus = |model: &Markup| {
        let mut balance: BTreeMap<&str, isize> = BTreeMap::new();
        codes(typed).for_each(|(tag, _)| *balance.entry(tag).or_default() += 1);
        codes(model).for_each(|(tag, _)| *balance.entry(tag).or_default() -= 1);
        balance.into_iter().find(|&(_, count)| count != 0).map(|(tag, n)| (tag.to_owned(), n))
    };
    let model = match surplus(target) {
        None => target,
        Some(_) if surplus(source).is_none() => source,
        Some((tag, ..0)) => return Err(format!("it lacks the tag {tag}")),
        Some((tag, _)) => return Err(format!("it has the tag {tag} too often")),
    };
    match pairs(model) {
        Some(expected) if pairs(typed).as_ref() != Some(&expected) => {
            Err("its tags do not open and close in a valid order".to_owned())
        }
        _ => Ok(()),
    }
}

/// Each opening tag with its closing tag, if all have one.
fn pairs(markup: &Markup) -> Option<BTreeSet<(&str, &str)>> {
    let (mut open, mut pairs) = (Vec::new(), BTreeSet::new());
    for (tag, kind) in codes(markup) {
        match kind {
            CodeKind::Open => open.push(tag),
            CodeKind::Close => _ = pairs.insert((open.pop()?, tag)),
            CodeKind::Standalone => {}
        }
    }
    open.is_empty().then_some(pairs)
}

/// What source and target both have must stay. A `%s` may become `%2$s`, but not move without.
fn check_placeholders(typed: &str, source: &Markup, target: &str) -> Result<(), String> {
    static POSITION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%[0-9]+\$").expect("a valid pattern"));
    static UNNUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^%[-+ #0-9.*]*[a-zA-Z@]+$").expect("a valid pattern"));
    static ARGUMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%[-+#0-9.*]*[a-zA-Z@]").expect("a valid pattern"));

    let mut kept = placeholders_of(source);
    // One more would make `printf` read an argument that the program does not pass.
    let arguments = |text: &str| ARGUMENT.find_iter(&text.replace("%%", "")).count();
    if kept.iter().any(|placeholder| placeholder.starts_with('%'))
        && arguments(typed) > arguments(&source.text).max(arguments(target))
    {
        return Err("it adds a placeholder; a percent sign is written %%".to_owned());
    }
    kept.retain(|placeholder| target.contains(placeholder));
    let renumbered = POSITION.replace_all(typed, "%");
    for placeholder in kept.iter().copied().collect::<BTreeSet<_>>() {
        let count = |text: &str| text.matches(placeholder).count();
        let found = count(if UNNUMBERED.is_match(placeholder) { &renumbered } else { typed });
        if found < count(&source.text).min(count(target)) {
            return Err(format!("it lacks the placeholder {placeholder}"));
        }
    }
    kept.retain(|placeholder| UNNUMBERED.is_match(placeholder));
    let is_in_order = |text: &str| {
        kept.iter().try_fold(text, |rest, next| Some(rest.split_once(next)?.1)).is_some()
    };
    if renumbered == typed && is_in_order(target) && !is_in_order(typed) {
        return Err(format!("it changes the order of {}", kept.join(" ")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct Case {
        source: String,
        target: String,
        typed: String,
        problem: Option<String>,
    }

    #[derive(Deserialize)]
    struct Cases {
        tags: Vec<Tag>,
        cases: Vec<Case>,
    }

    /// The browser test gives the page the same cases.
    #[test]
    fn retyped_text_is_checked() {
        let Cases { tags, cases } =
            serde_json::from_str(include_str!("../../tests/review/retyped.json")).unwrap();
        for case in cases {
            let [typed, source, target] = [&case.typed, &case.source, &case.target]
                .map(|text| parse(text, &tags, &Markup::default()));
            match (check(&typed, &source, &target), &case.problem) {
                (Ok(()), None) => {}
                (Err(found), Some(problem)) if found.contains(problem) => {}
                (found, _) => panic!("{}: {found:?}", case.typed),
            }
        }
    }

    #[test]
    fn text_that_looks_like_a_tag_stays_text() {
        let mut source = Markup::from("Type <br/> for");
        source.push_code("<br/>", CodeKind::Standalone);
        source.push_text("a break");
        let target = parse("Tippe <br/> für<br/>Umbruch", &tags_of([&source]), &source);
        assert_eq!(without_tags(&target), "Tippe <br/> für Umbruch");
    }
}
