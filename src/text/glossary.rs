//! The user's terminology.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::words::{fold, is_inside_word, is_word_character};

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
