//! Reconciles the languages that a file names with those that the user asked for.

use crate::model::language::same;

/// Further languages of one file are not listed.
const MAX_LANGUAGES: usize = 1000;

/// A document's languages, as the file or the user wrote them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Languages {
    /// The language of the sources, if known.
    pub source: Option<String>,
    /// The language of the targets, if known.
    pub target: Option<String>,
}

/// The distinct languages that a file names.
#[derive(Clone, Debug, Default)]
pub(super) struct Named {
    pub sources: Vec<String>,
    pub targets: Vec<String>,
    /// The file can take a target language that it does not have yet.
    pub is_extensible: bool,
    /// A table has no column for the targets.
    pub lacks_targets: bool,
    /// The source language by the format's convention, which the user may overrule.
    pub usual_source: Option<&'static str>,
}

impl Named {
    pub fn add(&mut self, source: Option<&str>, target: Option<&str>) {
        for (list, code) in [(&mut self.sources, source), (&mut self.targets, target)] {
            let is_new =
                |code: &&str| !code.is_empty() && !list.iter().any(|old| is_same_tag(old, code));
            if let Some(code) = code.filter(is_new).filter(|_| list.len() < MAX_LANGUAGES) {
                list.push(code.to_owned());
            }
        }
    }

    /// Why the file cannot have drafts in the language `to`, if it cannot.
    pub fn explain_missing_targets(&self, to: Option<&str>) -> Option<String> {
        let no_column = "no column or field holds translations; name it with --target-column";
        let contradiction = choose(&self.targets, to, "target", "--to").err();
        contradiction.or_else(|| self.lacks_targets.then(|| no_column.to_owned()))
    }

    pub fn resolve(&self, from: Option<&str>, to: Option<&str>) -> Result<Languages, String> {
        let target = match choose(&self.targets, to, "target", "--to") {
            Err(_) if self.is_extensible && to.is_some() => to.map(str::to_owned),
            chosen => chosen?,
        };
        let source = choose(&self.sources, from, "source", "--from")?;
        Ok(Languages { source: source.or(self.usual_source.map(str::to_owned)), target })
    }
}

fn choose(
    named: &[String],
    asked: Option<&str>,
    side: &str,
    flag: &str,
) -> Result<Option<String>, String> {
    let list = named.join(", ");
    let Some(asked) = asked else {
        if named.iter().all(|one| named.iter().all(|other| agree(one, other))) {
            return Ok(named.first().cloned());
        }
        return Err(format!("it has several {side} languages ({list}); choose one with {flag}"));
    };
    let agreeing: Vec<_> = named.iter().filter(|language| agree(language, asked)).collect();
    match agreeing[..] {
        [] if !named.is_empty() => {
            Err(format!("{flag} {asked} contradicts the file, whose {side} language is {list}"))
        }
        // `zh-TW` in the file says more than `zh` from the user.
        [only] if is_same_tag(only, asked) || !asked.contains(['-', '_']) => Ok(Some(only.clone())),
        _ => Ok(Some(asked.to_owned())),
    }
}

/// The place of `wanted` among `codes`, or else of the first code that agrees with it.
pub(super) fn best_match(codes: &[String], wanted: &str) -> Option<usize> {
    let exact = codes.iter().position(|code| is_same_tag(code, wanted));
    exact.or_else(|| codes.iter().position(|code| !code.is_empty() && agree(code, wanted)))
}

/// Whether two codes differ at most in letter case and separators.
pub(super) fn is_same_tag(one: &str, other: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    one.bytes().map(fold).eq(other.bytes().map(fold))
}

/// Whether two codes can mean the same: `de` and `de-DE` can, `pt-BR` and `pt-PT` cannot.
pub(super) fn agree(one: &str, other: &str) -> bool {
    fn region(code: &str) -> Option<&str> {
        code.split(['-', '_', '@', '.']).skip(1).find(|subtag| (2..=3).contains(&subtag.len()))
    }
    let regions = region(one).zip(region(other));
    is_same_tag(one, other)
        || (regions.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other)) && same(one, other))
}
