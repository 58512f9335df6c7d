//! BLEU (Papineni et al. 2002).

use serde::Serialize;

use super::statistics::{case_name, yes_no};
use super::tokenize::{lowercase_if, words};
use super::{Metric, Tokenizer, ngrams};

const ORDERS: usize = 4;

/// What stands in for the precision of an n-gram order without matches (Chen and Cherry 2014).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Smoothing {
    /// Nothing: the score is zero.
    None,
    /// This many matches.
    Floor(f64),
    /// Orders above the first get this many more matches and n-grams, whether or not they lack any.
    AddK(f64),
    /// Half a match for the first such order, a quarter for the next, and so on.
    #[default]
    Exponential,
}

/// The geometric mean of word n-gram precisions, with a penalty for short output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bleu {
    /// How text is split into words.
    pub tokenizer: Tokenizer,
    /// Ignores letter case.
    pub lowercase: bool,
    /// The treatment of orders without matches.
    pub smoothing: Smoothing,
    /// Leaves out orders longer than the output. Scores of single segments always do.
    pub effective_order: bool,
}

/// The factors of a BLEU score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BleuDetails {
    /// Smoothed, in percent, for one to four words.
    pub precisions: [f64; ORDERS],
    /// From 0 to 1.
    pub brevity_penalty: f64,
    /// Words in the output.
    pub hypothesis_length: usize,
    /// Words in the references that are closest to it in length.
    pub reference_length: usize,
    #[serde(skip)]
    orders_present: usize,
}

impl Bleu {
    /// Breaks down the score for a sum of [`Metric::count`]'s results.
    pub fn details(&self, counts: &[f64]) -> BleuDetails {
        let (reference_length, by_order) = (counts[0], counts[1..].as_chunks::<2>().0);
        let [matched_words, length] = by_order[0];
        let mut details = BleuDetails {
            precisions: [0.0; ORDERS],
            brevity_penalty: (1.0 - reference_length / length).exp().min(1.0),
            hypothesis_length: length as usize,
            reference_length: reference_length as usize,
            orders_present: 0,
        };
        if matched_words == 0.0 {
            return details;
        }
        let mut credit = 1.0;
        for (index, &[matched, total]) in by_order.iter().enumerate() {
            let (matched, total) = match self.smoothing {
                Smoothing::AddK(k) if index > 0 => (matched + k, total + k),
                Smoothing::Floor(floor) if matched == 0.0 => (floor, total),
                Smoothing::Exponential if matched == 0.0 => {
                    credit /= 2.0;
                    (credit, total)
                }
                _ => (matched, total),
            };
            if total > 0.0 {
                details.precisions[index] = 100.0 * matched / total;
                details.orders_present += 1;
            }
        }
        details
    }
}

impl Metric for Bleu {
    fn name(&self) -> String {
        "BLEU".into()
    }

    fn settings(&self) -> String {
        let smoothing = match self.smoothing {
            Smoothing::None => "none".into(),
            Smoothing::Floor(floor) => format!("floor[{floor:.2}]"),
            Smoothing::AddK(k) => format!("add-k[{k:.2}]"),
            Smoothing::Exponential => "exp".into(),
        };
        let (case, effective) = (case_name(self.lowercase), yes_no(self.effective_order));
        format!("case:{case}|eff:{effective}|tok:{}|smooth:{smoothing}", self.tokenizer.name())
    }

    /// The reference length, then matches and n-grams for each order.
    fn count(&self, hypothesis: &str, references: &[&str]) -> Vec<f64> {
        let tokenize = |text: &str| self.tokenizer.apply(&lowercase_if(self.lowercase, text));
        let hypothesis = tokenize(hypothesis);
        let hypothesis: Vec<&str> = words(&hypothesis).collect();
        let references: Vec<String> = references.iter().map(|text| tokenize(text)).collect();
        let references: Vec<Vec<&str>> =
            references.iter().map(|text| words(text).collect()).collect();

        let lengths = references.iter().map(Vec::len);
        let closest = lengths.min_by_key(|&length| (length.abs_diff(hypothesis.len()), length));
        let by_order = (1..=ORDERS).flat_map(|order| {
            let matched = ngrams::matches(&hypothesis, &references, order);
            [matched, ngrams::total(hypothesis.len(), order)]
        });
        [closest.unwrap_or(0)].into_iter().chain(by_order).map(|count| count as f64).collect()
    }

    fn score(&self, counts: &[f64]) -> f64 {
        let details = self.details(counts);
        let orders = if self.effective_order { details.orders_present.max(1) } else { ORDERS };
        let log_sum: f64 = details.precisions[..orders].iter().map(|value| value.ln()).sum();
        details.brevity_penalty * (log_sum / orders as f64).exp()
    }

    fn segment_score(&self, counts: &[f64]) -> f64 {
        Bleu { effective_order: true, ..*self }.score(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_clipped_by_the_most_generous_reference() {
        let bleu = Bleu::default();
        let counts = bleu.count("on on on on", &["turn it on", "on and on it goes"]);
        let details = bleu.details(&counts);
        assert_eq!(details.precisions[0], 50.0);
        assert_eq!(details.reference_length, 3, "a tie goes to the shorter reference");
    }

    #[test]
    fn a_perfect_short_string_scores_zero_as_a_corpus_only() {
        let bleu = Bleu::default();
        let counts = bleu.count("Save file", &["Save file"]);
        assert_eq!(bleu.score(&counts), 0.0);
        assert!((bleu.segment_score(&counts) - 100.0).abs() < 1e-9);
    }
}
