//! The user's terminology.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::words::{fold, is_inside_word, is_word_character};
use super::{Flag, FlagKind};

/// What a glossary entry demands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TermKind {
    /// The source term is translated as the target term.
    Required,
    /// The target term is not used.
    Forbidden,
    /// The source term is copied.
    DoNotTranslate,
}

/// A glossary entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term {
    /// Matches whole words, in any letter case unless it has capitals itself.
    pub source: String,
    /// The term in the target language.
    pub target: String,
    /// What is demanded.
    pub kind: TermKind,
}

impl Term {
    /// Where `source` occurs, the translation must have `target`.
    /// Several entries for one source are alternatives, and the first is preferred.
    pub fn required(source: &str, target: &str) -> Self {
        Term {
            source: source.trim().to_owned(),
            target: target.trim().to_owned(),
            kind: TermKind::Required,
        }
    }

    /// Where `source` occurs, or everywhere if it is empty, the translation must not have `target`.
    pub fn forbidden(source: &str, target: &str) -> Self {
        Term { kind: TermKind::Forbidden, ..Term::required(source, target) }
    }

    /// `term` is copied as it stands.
    pub fn do_not_translate(term: &str) -> Self {
        Term { kind: TermKind::DoNotTranslate, ..Term::required(term, term) }
    }

    /// Whether `text` has the target term, also inside a compound or with its words inflected.
    pub(crate) fn is_used_in(&self, text: &str) -> bool {
        let (text, wanted) = (fold(text), fold(&self.target));
        let mut stems = wanted.split(' ').map(|word| match word.len() {
            6.. if wanted.contains(' ') => word.trim_end_matches(['e', 'r', 's', 'n']),
            _ => word,
        });
        let first = stems.next().unwrap_or_default();
        text.match_indices(first).any(|(start, _)| {
            let mut following = text[start..].split_whitespace().skip(1);
            // A short term is found by chance inside other words.
            (wanted.len() > 3 || !is_inside_word(&text, start))
                && stems
                    .clone()
                    .all(|stem| following.next().is_some_and(|word| word.starts_with(stem)))
        })
    }
}

/// Why terms make no glossary.
#[derive(Debug, thiserror::Error)]
pub enum GlossaryError {
    /// An entry lacks a side that its kind needs.
    #[error("the {side} term is empty")]
    EmptyTerm {
        /// The entry's position in the list, from 0.
        index: usize,
        /// `source` or `target`.
        side: &'static str,
    },
    /// The search index cannot hold the terms.
    #[error("the glossary is too large")]
    TooLarge(#[from] aho_corasick::BuildError),
}

/// Required, forbidden and do-not-translate terms, indexed for search.
#[derive(Clone, Debug, Default)]
pub struct Glossary {
    terms: Vec<Term>,
    /// Finds each term's source or, for a term that is forbidden everywhere, its target.
    index: Option<AhoCorasick>,
}

impl Glossary {
    /// Indexes the terms.
    pub fn new(terms: Vec<Term>) -> Result<Self, GlossaryError> {
        for (index, term) in terms.iter().enumerate() {
            if term.source.is_empty() && term.kind != TermKind::Forbidden {
                return Err(GlossaryError::EmptyTerm { index, side: "source" });
            }
            if term.target.is_empty() {
                return Err(GlossaryError::EmptyTerm { index, side: "target" });
            }
        }
        let keys = terms.iter().map(|term| fold(key(term)));
        let index = (!terms.is_empty()).then(|| AhoCorasick::new(keys)).transpose()?;
        Ok(Glossary { terms, index })
    }

    /// The entries, in the order given.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The entries whose source occurs in `text`, in order. Where terms overlap, the longer wins.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, &Term)> {
        let mut found = self.occurrences(text);
        found.retain(|(range, term)| {
            let written = &text[range.clone()];
            let is_same_case =
                |(wanted, written): (char, char)| !wanted.is_uppercase() || wanted == written;
            !term.source.is_empty() && term.source.chars().zip(written.chars()).all(is_same_case)
        });
        let mut last = 0..0;
        found.retain(|(range, term)| {
            // A ban on one word does not switch off the terms around it.
            let is_kept =
                term.kind == TermKind::Forbidden || range.start >= last.end || *range == last;
            if is_kept && term.kind != TermKind::Forbidden {
                last = range.clone();
            }
            is_kept
        });
        found
    }

    /// What the glossary asks of a translation of `source`: for each source term, the accepted translations.
    pub(crate) fn required(&self, source: &str) -> Vec<Vec<&Term>> {
        let mut found = self.find(source);
        found.retain(|(_, term)| term.kind != TermKind::Forbidden);
        let mut required = Vec::new();
        for alternatives in found.chunk_by(|first, second| first.0 == second.0) {
            let alternatives: Vec<&Term> = alternatives.iter().map(|(_, term)| *term).collect();
            if !required.contains(&alternatives) {
                required.push(alternatives);
            }
        }
        required
    }

    /// The terms that are forbidden for this source in particular.
    pub(crate) fn banned(&self, source: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.find(source)
            .into_iter()
            .filter(|(_, term)| term.kind == TermKind::Forbidden)
            .map(|(_, term)| term.target.as_str())
    }

    /// The terms that a translation of `source` has but must not, as it writes them.
    pub(crate) fn forbidden<'a>(&self, source: &str, target: &'a str) -> Vec<&'a str> {
        if self.terms.is_empty() {
            return Vec::new();
        }
        let folded = fold(target);
        let everywhere =
            self.occurrences(target).into_iter().filter(|(_, term)| term.source.is_empty());
        let mut found: Vec<Range<usize>> = everywhere.map(|(range, _)| range).collect();
        for banned in self.banned(source).map(fold) {
            let places =
                folded.match_indices(&banned).map(|(start, _)| start..start + banned.len());
            found.extend(places.filter(|place| is_word_or_inflection(&folded, place.clone())));
        }
        let mut found: Vec<&str> = found.into_iter().map(|range| &target[range]).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// One flag for each demand that a translation does not meet.
    pub(crate) fn breaches(&self, source: &str, target: &str) -> Vec<Flag> {
        let unmet = self
            .required(source)
            .into_iter()
            .filter(|terms| !terms.iter().any(|term| term.is_used_in(target)));
        let unmet = unmet.map(|terms| {
            format!("“{}” should be translated as “{}”.", terms[0].source, terms[0].target)
        });
        let banned = self
            .forbidden(source, target)
            .into_iter()
            .map(|term| format!("“{term}” is forbidden."));
        unmet.chain(banned).map(|message| Flag::new(FlagKind::Glossary, message)).collect()
    }

    fn occurrences(&self, text: &str) -> Vec<(Range<usize>, &Term)> {
        let Some(index) = &self.index else { return Vec::new() };
        let folded = fold(text);
        let mut found: Vec<_> = index
            .find_overlapping_iter(&folded)
            .filter(|hit| match self.terms[hit.pattern()].kind {
                TermKind::DoNotTranslate => {
                    !is_inside_word(text, hit.start()) && !is_inside_word(text, hit.end())
                }
                _ => is_word_or_inflection(&folded, hit.range()),
            })
            .collect();
        found.sort_by_key(|hit| (hit.start(), Reverse(hit.end()), hit.pattern()));
        found.into_iter().map(|hit| (hit.range(), &self.terms[hit.pattern()])).collect()
    }
}

fn key(term: &Term) -> &str {
    if term.source.is_empty() { &term.target } else { &term.source }
}

/// Whether the range is a whole word, but for a common ending.
fn is_word_or_inflection(text: &str, range: Range<usize>) -> bool {
    if is_inside_word(text, range.start) {
        return false;
    }
    if !is_inside_word(text, range.end) {
        return true;
    }
    let ending = text[range.end..]
        .split(|character| !is_word_character(character))
        .next()
        .unwrap_or_default();
    let stem = &text[range];
    match ending {
        "s" => stem.len() > 2,
        "es" => stem.len() > 4 || stem.ends_with(['s', 'x', 'h']),
        "e" | "n" | "en" | "x" => stem.len() > 5,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_whole_words_and_prefers_longer_terms() {
        let terms =
            [("file", "Datei"), ("file system", "Dateisystem"), ("IT", "EDV"), ("文件", "Datei")];
        let glossary =
            Glossary::new(terms.map(|(source, target)| Term::required(source, target)).into())
                .unwrap();
        let targets = |text| {
            glossary.find(text).iter().map(|(_, term)| term.target.as_str()).collect::<Vec<_>>()
        };
        assert_eq!(targets("Files on the file system"), ["Datei", "Dateisystem"]);
        assert_eq!(targets("it has a profile, filed by IT"), ["EDV"]);
        assert_eq!(targets("请打开文件吧"), ["Datei"]);
    }

    #[test]
    fn refuses_an_empty_side() {
        let error = Glossary::new(vec![Term::forbidden("", "Handy"), Term::required("phone", " ")])
            .unwrap_err();
        assert!(matches!(error, GlossaryError::EmptyTerm { index: 1, side: "target" }));
    }
}
