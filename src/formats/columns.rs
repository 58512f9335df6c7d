//! Tells from their names which columns or fields hold the sources and the targets.

use std::sync::LazyLock;

use regex::Regex;

use super::Options;
use super::languages::{Named, agree, best_match};

/// In lower case and without separators; earlier names win.
const SOURCE_NAMES: [&str; 12] = [
    "source",
    "src",
    "sourcetext",
    "srctext",
    "sourcesegment",
    "sourcestring",
    "sourceterm",
    "sourcesentence",
    "original",
    "originaltext",
    "msgid",
    "term",
];
const TARGET_NAMES: [&str; 17] = [
    "mt",
    "machinetranslation",
    "draft",
    "target",
    "tgt",
    "trg",
    "targettext",
    "tgttext",
    "targetsegment",
    "targetstring",
    "targetterm",
    "targetsentence",
    "translation",
    "translated",
    "translatedtext",
    "hypothesis",
    "msgstr",
];
/// A source only if nothing better is there.
const TEXT_NAMES: [&str; 4] = ["text", "sentence", "segment", "string"];
const ID_NAMES: [&str; 4] = ["id", "key", "segmentid", "stringid"];
const DOCUMENT_NAMES: [&str; 6] = ["doc", "docid", "document", "documentid", "file", "filename"];
/// Codes that are more often something else, unless the user asks for that language.
const FALSE_CODES: [&str; 5] = ["id", "no", "nr", "mt", "ts"];

static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let script = "[-_](?:latn|cyrl|arab|deva|hans|hant|jpan|hang|grek|hebr|thai)";
    let pattern = format!(
        "(?i)^(?:([a-z]{{2}})(?:{script})?(?:[-_](?:[a-z]{{2}}|[0-9]{{3}}))?|[a-z]{{3}}{script})$"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

/// Places among the names.
#[derive(Clone)]
pub(super) struct Columns {
    pub source: usize,
    /// None if it has to be added.
    pub target: Option<usize>,
    pub id: Option<usize>,
    pub document: Option<usize>,
    /// The name for a target that is added.
    pub new_name: String,
    pub named: Named,
}

impl Columns {
    /// None if no name stands for the source.
    pub fn pick(names: &[String], options: &Options) -> Option<Self> {
        let (roles, mut languages): (Vec<_>, Vec<_>) =
            names.iter().map(|name| split(name, options)).unzip();
        let by_role = |wanted: &[&str]| {
            wanted.iter().find_map(|one| roles.iter().position(|role| role == one))
        };
        let by_language =
            |languages: &[String], code: &Option<String>| best_match(languages, code.as_ref()?);
        let is_target_language =
            |language: &str| options.to.as_ref().is_some_and(|to| agree(to, language));
        let source = match &options.source_column {
            Some(wanted) => find(names, wanted)?,
            None => by_role(&SOURCE_NAMES)
                .or_else(|| by_language(&languages, &options.from))
                .or_else(|| by_role(&TEXT_NAMES))
                .or_else(|| {
                    languages.iter().position(|one| !one.is_empty() && !is_target_language(one))
                })?,
        };
        let source_language = std::mem::take(&mut languages[source]);
        let explicit = match &options.target_column {
            Some(wanted) => find(names, wanted),
            None => by_language(&languages, &options.to).or_else(|| by_role(&TARGET_NAMES)),
        }
        .filter(|&target| target != source);
        let mut named = Named { is_extensible: explicit.is_none(), ..Named::default() };
        named.add(Some(&source_language), explicit.map(|target| languages[target].as_str()));
        let mut target = explicit;
        if explicit.is_none() && options.target_column.is_none() {
            languages.iter().for_each(|language| named.add(None, Some(language)));
            target =
                languages.iter().position(|one| !one.is_empty()).filter(|_| options.to.is_none());
        }
        named.lacks_targets = target.is_none();
        let goes_by_language = roles[source].is_empty() || !named.targets.is_empty();
        let new_name =
            options.target_column.as_ref().or(options.to.as_ref().filter(|_| goes_by_language));
        let new_name = new_name.map_or("target", String::as_str).to_owned();
        let (id, document) = (by_role(&ID_NAMES), by_role(&DOCUMENT_NAMES));
        Some(Self { source, target, id, document, new_name, named })
    }

    /// Whether a row is a header though no name in it stands for the source.
    pub fn has_known_name(names: &[String]) -> bool {
        names
            .iter()
            .any(|name| ID_NAMES.iter().chain(&TARGET_NAMES).any(|known| *known == simplify(name)))
    }
}

/// A name in any letter case, or else a number from 1.
pub(super) fn find(names: &[String], wanted: &str) -> Option<usize> {
    let lower = wanted.trim().to_lowercase();
    (names.iter().position(|name| name == wanted))
        .or_else(|| names.iter().position(|name| name.trim().to_lowercase() == lower))
        .or_else(|| number(wanted).filter(|&column| column < names.len()))
}

/// The place of a column that is given by its number.
pub(super) fn number(wanted: &str) -> Option<usize> {
    wanted.parse::<usize>().ok()?.checked_sub(1)
}

/// A name in lower case, without spaces or punctuation.
pub(super) fn simplify(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A name's role and language, either of which may be empty: `Target (de)`, `text_en`, `German`.
fn split(name: &str, options: &Options) -> (String, String) {
    let name = name.trim();
    if let Some(language) = language(name, options) {
        return (String::new(), language);
    }
    let parts = name.split_once(['(', '[', ':']).or_else(|| name.split_once([' ', '_', '-']));
    let found = parts.and_then(|(word, rest)| {
        let role = simplify(word);
        let code = language(rest.trim_matches([' ', ')', ']']), options);
        if SOURCE_NAMES[..11].contains(&&*role) || TARGET_NAMES.contains(&&*role) {
            Some((role, code?))
        } else if role == "term" || TEXT_NAMES.contains(&&*role) {
            Some((String::new(), code?))
        } else {
            // `English (en-GB)`, or `English (US)`.
            let named = language(word.trim(), options).filter(|_| name.ends_with([')', ']']))?;
            Some((String::new(), code.filter(|code| agree(code, &named)).unwrap_or(named)))
        }
    });
    found.unwrap_or_else(|| (simplify(name), String::new()))
}

/// The code that a name is, or that an English name stands for.
fn language(name: &str, options: &Options) -> Option<String> {
    static BY_NAME: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        let all = isolang::languages();
        all.filter_map(|language| Some((language.to_name(), language.to_639_1()?))).collect()
    });
    if [&options.from, &options.to]
        .into_iter()
        .flatten()
        .any(|code| code.eq_ignore_ascii_case(name))
    {
        return Some(name.to_owned());
    }
    if let Some(found) = CODE.captures(name) {
        let is_known = found.get(1).is_none_or(|code| {
            isolang::Language::from_639_1(&code.as_str().to_ascii_lowercase()).is_some()
        });
        return (is_known && !FALSE_CODES.contains(&&*name.to_ascii_lowercase()))
            .then(|| name.to_owned());
    }
    let found = BY_NAME.iter().find(|(english, _)| english.eq_ignore_ascii_case(name));
    found.map(|(_, code)| (*code).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(header: &str, to: Option<&str>) -> Option<(usize, Option<usize>)> {
        let names: Vec<_> = header.split(',').map(str::to_owned).collect();
        let options = Options { to: to.map(str::to_owned), ..Options::default() };
        Columns::pick(&names, &options).map(|columns| (columns.source, columns.target))
    }

    #[test]
    fn columns_are_found_by_role_or_language() {
        assert_eq!(pick("ID, Source Text ,TARGET", None), Some((1, Some(2))));
        assert_eq!(pick("src,pe,mt", None), Some((0, Some(2))));
        assert_eq!(pick("id,no,en,fr,de-DE", Some("de")), Some((2, Some(4))));
        assert_eq!(pick("German,English (US)", Some("de")), Some((1, Some(0))));
        assert_eq!(
            pick("source_id,source_en,Target (fr),Target (de)", Some("de")),
            Some((1, Some(3)))
        );
        assert_eq!(pick("key,en,fr", Some("de")), Some((1, None)));
        assert_eq!(pick("is_html,Label", None), None);
    }
}
