//! Translation edit rate (Snover et al. 2006).

mod shifts;
mod table;

pub use shifts::Alignment;
pub use table::Step;

use super::Metric;
use super::statistics::{case_name, yes_no};
use super::tokenize::{self, is_asian_punctuation, is_ideograph, is_space, lowercase_if, words};

/// Insertions, deletions, substitutions and moves of phrases, per reference word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ter {
    /// Counts a change of letter case as an edit.
    pub case_sensitive: bool,
    /// Splits punctuation from words.
    pub normalized: bool,
    /// Removes punctuation.
    pub no_punct: bool,
    /// Extends `normalized` to ideographs, and both it and `no_punct` to Asian punctuation.
    pub asian_support: bool,
}

impl Ter {
    /// As corrections are measured: letter case counts, and punctuation and Chinese characters are
    /// split off.
    pub const FOR_EDITING: Ter =
        Ter { case_sensitive: true, normalized: true, no_punct: false, asian_support: true };

    /// The words that the metric compares, with one space between them.
    pub fn tokenize(&self, text: &str) -> String {
        let mut text =
            lowercase_if(!self.case_sensitive, text.trim_end_matches(is_space)).into_owned();
        if self.normalized {
            text = tokenize::normalize_for_ter(&text);
        }
        if self.normalized && self.asian_support {
            text = tokenize::isolate(&text, |c| is_ideograph(c) || is_asian_punctuation(c));
        }
        if self.no_punct {
            let is_asian = |c| self.asian_support && is_asian_punctuation(c);
            text.retain(|c| !".,?:;!\"()".contains(c) && !is_asian(c));
        }
        words(&text).collect::<Vec<_>>().join(" ")
    }
}

impl Metric for Ter {
    fn name(&self) -> String {
        "TER".into()
    }

    fn settings(&self) -> String {
        let (case, normalized) = (case_name(!self.case_sensitive), yes_no(self.normalized));
        let (punctuation, asian) = (yes_no(!self.no_punct), yes_no(self.asian_support));
        format!("case:{case}|tok:tercom|norm:{normalized}|punct:{punctuation}|asian:{asian}")
    }

    /// The fewest edits to any reference, and the references' mean length.
    fn count(&self, hypothesis: &str, references: &[&str]) -> Vec<f64> {
        let hypothesis = self.tokenize(hypothesis);
        let hypothesis: Vec<&str> = words(&hypothesis).collect();
        let (mut fewest, mut length) = (f64::INFINITY, 0.0);
        for reference in references {
            // sacreBLEU tokenises references twice, and normalising twice can split more.
            let mut reference = self.tokenize(reference);
            if self.normalized {
                reference = self.tokenize(&reference);
            }
            let reference: Vec<&str> = words(&reference).collect();
            fewest = fewest.min(Alignment::new(&hypothesis, &reference).edits() as f64);
            length += reference.len() as f64;
        }
        vec![fewest, length / references.len().max(1) as f64]
    }

    fn score(&self, counts: &[f64]) -> f64 {
        let (edits, length) = (counts[0], counts[1]);
        100.0 * if length > 0.0 { edits / length } else { edits.min(1.0) }
    }

    fn higher_is_better(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(ter: Ter, hypothesis: &str, reference: &str) -> f64 {
        ter.score(&ter.count(hypothesis, &[reference]))
    }

    #[test]
    fn asian_support_needs_normalisation() {
        let asian = Ter { asian_support: true, ..Ter::default() };
        assert_eq!(score(asian, "请打开文件", "请关闭文件"), 100.0);
        assert_eq!(score(Ter { normalized: true, ..asian }, "请打开文件", "请关闭文件"), 40.0);
    }

    #[test]
    fn an_empty_reference_caps_the_rate() {
        assert_eq!(score(Ter::default(), "three extra words", ""), 100.0);
        assert_eq!(score(Ter::default(), "", ""), 0.0);
    }
}
