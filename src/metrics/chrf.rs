//! chrF and chrF++ (Popović 2015, 2017).

use std::hash::Hash;

use super::statistics::{case_name, yes_no};
use super::tokenize::{is_space, lowercase_if, words};
use super::{Metric, ngrams};

/// An F-score over character n-grams and, for chrF++, word n-grams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chrf {
    /// The longest character n-gram.
    pub char_order: u8,
    /// The longest word n-gram: 0 for chrF, 2 for chrF++.
    pub word_order: u8,
    /// How many times recall outweighs precision.
    pub beta: u8,
    /// Ignores letter case.
    pub lowercase: bool,
    /// Keeps white space in character n-grams.
    pub whitespace: bool,
    /// Averages the F-scores of all orders, as the original script does, instead of the
    /// precisions and recalls of the orders that occur.
    pub eps_smoothing: bool,
}

impl Default for Chrf {
    fn default() -> Self {
        Chrf {
            char_order: 6,
            word_order: 0,
            beta: 2,
            lowercase: false,
            whitespace: false,
            eps_smoothing: false,
        }
    }
}

impl Chrf {
    fn characters(&self, text: &str) -> Vec<char> {
        text.chars().filter(|&character| self.whitespace || !is_space(character)).collect()
    }

    fn f_score(&self, precision: f64, recall: f64) -> f64 {
        let weight = f64::from(self.beta).powi(2);
        let denominator = weight * precision + recall;
        if denominator > 0.0 { (1.0 + weight) * precision * recall / denominator } else { 0.0 }
    }
}

/// Each word gives up at most one punctuation mark: its last character or else its first.
fn words_and_marks(text: &str) -> Vec<&str> {
    let is_mark = |character: char| character.is_ascii_punctuation();
    let parts = words(text).flat_map(|word| {
        let cut =
            if word.ends_with(is_mark) { word.len() - 1 } else { word.starts_with(is_mark).into() };
        [&word[..cut], &word[cut..]]
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn count_orders<Token: Eq + Hash>(
    hypothesis: &[Token],
    reference: &[Token],
    longest: u8,
) -> impl Iterator<Item = f64> {
    (1..=usize::from(longest)).flat_map(move |order| {
        let wanted = ngrams::total(reference.len(), order);
        // Output is not blamed for n-grams longer than its reference.
        let offered = if wanted == 0 { 0 } else { ngrams::total(hypothesis.len(), order) };
        [ngrams::matches(hypothesis, &[reference], order), offered, wanted].map(|n| n as f64)
    })
}

impl Metric for Chrf {
    fn name(&self) -> String {
        format!("chrF{}{}", self.beta, "+".repeat(self.word_order.into()))
    }

    fn settings(&self) -> String {
        let (case, effective) = (case_name(self.lowercase), yes_no(!self.eps_smoothing));
        let (characters, words) = (self.char_order, self.word_order);
        let space = yes_no(self.whitespace);
        format!("case:{case}|eff:{effective}|nc:{characters}|nw:{words}|space:{space}")
    }

    /// Matches, output n-grams and reference n-grams for each order, against the best reference.
    fn count(&self, hypothesis: &str, references: &[&str]) -> Vec<f64> {
        let hypothesis = lowercase_if(self.lowercase, hypothesis);
        let (characters, words) = (self.characters(&hypothesis), words_and_marks(&hypothesis));
        let against = |reference: &str| -> Vec<f64> {
            let reference = lowercase_if(self.lowercase, reference);
            count_orders(&characters, &self.characters(&reference), self.char_order)
                .chain(count_orders(&words, &words_and_marks(&reference), self.word_order))
                .collect()
        };
        let counts = references.iter().map(|reference| against(reference));
        counts
            .reduce(|best, next| if self.score(&next) > self.score(&best) { next } else { best })
            .unwrap_or_else(|| against(""))
    }

    fn score(&self, counts: &[f64]) -> f64 {
        let orders = counts.as_chunks::<3>().0;
        if self.eps_smoothing {
            // Too small to show in a score, but it breaks ties between references.
            const EPSILON: f64 = 1e-16;
            let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { EPSILON };
            let f_scores = orders.iter().map(|&[matched, offered, wanted]| {
                match (share(matched, offered), share(matched, wanted)) {
                    (0.0, 0.0) => EPSILON,
                    (precision, recall) => self.f_score(precision, recall),
                }
            });
            return 100.0 * f_scores.sum::<f64>() / orders.len().max(1) as f64;
        }
        let (mut precision, mut recall, mut present) = (0.0, 0.0, 0.0_f64);
        for [matched, offered, wanted] in orders.iter().filter(|[_, offered, _]| *offered > 0.0) {
            precision += matched / offered;
            recall += matched / wanted;
            present += 1.0;
        }
        100.0 * self.f_score(precision / present.max(1.0), recall / present.max(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recall_weighs_more_than_precision() {
        let chrf = Chrf { char_order: 1, ..Chrf::default() };
        let score = |hypothesis, reference| chrf.score(&chrf.count(hypothesis, &[reference]));
        assert!((score("ab", "abcd") - 500.0 / 9.0).abs() < 1e-9);
        assert!((score("abcd", "ab") - 250.0 / 3.0).abs() < 1e-9);
    }

    #[test]
    fn one_mark_is_split_from_a_word() {
        assert_eq!(words_and_marks("(so) \"é ! é"), ["(so", ")", "\"", "é", "!", "é"]);
    }
}
