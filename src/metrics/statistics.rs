//! Per-segment counts, and the scores that follow from them.

use rayon::prelude::*;

/// A measure of how close translations are to references.
pub trait Metric: Sync {
    /// The name under which scores are reported, such as `chrF2++`.
    fn name(&self) -> String;

    /// The fields of the signature that name this metric's settings.
    fn settings(&self) -> String;

    /// One segment's counts. Their number depends only on the settings.
    fn count(&self, hypothesis: &str, references: &[&str]) -> Vec<f64>;

    /// The score, in percent, for a sum of [`count`](Self::count)'s results.
    fn score(&self, counts: &[f64]) -> f64;

    /// The score of a segment on its own.
    fn segment_score(&self, counts: &[f64]) -> f64 {
        self.score(counts)
    }

    /// False for an error rate.
    fn higher_is_better(&self) -> bool {
        true
    }
}

/// Why texts, numbers or classes cannot be scored.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no hypotheses or no references.
    #[error("there is nothing to score")]
    Empty,
    /// Two texts that must match segment by segment differ in length.
    #[error("{expected} segments cannot be compared with {found}")]
    Lengths {
        /// The number of hypotheses.
        expected: usize,
        /// The number of segments in the other text.
        found: usize,
    },
    /// There is only one pair of numbers.
    #[error("a correlation needs at least two segments")]
    TooFew,
    /// One list's numbers are all equal.
    #[error("the {} scores are all equal, so they have no correlation", if *is_gold { "gold" } else { "predicted" })]
    Constant {
        /// Whether it is the second list.
        is_gold: bool,
    },
    /// A number is infinite or NaN.
    #[error("the score of segment {} is not a finite number", index + 1)]
    NotFinite {
        /// Its place, from 0.
        index: usize,
    },
}

impl Error {
    pub(super) fn check_lengths(expected: usize, found: usize) -> Result<(), Self> {
        match expected {
            _ if expected != found => Err(Error::Lengths { expected, found }),
            0 => Err(Error::Empty),
            _ => Ok(()),
        }
    }
}

/// A metric's counts for every segment of a text.
pub struct Statistics<'metric> {
    pub(super) metric: &'metric dyn Metric,
    /// Never empty.
    pub(super) segments: Vec<Vec<f64>>,
    references: usize,
}

impl<'metric> Statistics<'metric> {
    /// Counts in parallel. Each of `references` is a whole text, as long as `hypotheses`.
    pub fn collect<Text: AsRef<str> + Sync>(
        metric: &'metric dyn Metric,
        hypotheses: &[Text],
        references: &[impl AsRef<[Text]> + Sync],
    ) -> Result<Self, Error> {
        let expected = hypotheses.len();
        let mut lengths = references.iter().map(|text| text.as_ref().len());
        if let Some(found) = lengths.find(|&length| length != expected) {
            return Err(Error::Lengths { expected, found });
        }
        if hypotheses.is_empty() || references.is_empty() {
            return Err(Error::Empty);
        }
        let count = |(index, hypothesis): (usize, &Text)| {
            let references: Vec<&str> =
                references.iter().map(|text| text.as_ref()[index].as_ref()).collect();
            metric.count(hypothesis.as_ref(), &references)
        };
        let segments = hypotheses.par_iter().enumerate().map(count).collect();
        Ok(Statistics { metric, segments, references: references.len() })
    }

    /// The counts of the whole text.
    pub fn totals(&self) -> Vec<f64> {
        self.sum(0..self.segments.len())
    }

    /// The score of the whole text.
    pub fn score(&self) -> f64 {
        self.metric.score(&self.totals())
    }

    /// The score of each segment.
    pub fn segment_scores(&self) -> impl Iterator<Item = f64> {
        self.segments.iter().map(|counts| self.metric.segment_score(counts))
    }

    /// sacreBLEU's signature, with this program in the version field.
    pub fn signature(&self) -> String {
        let (settings, version) = (self.metric.settings(), env!("CARGO_PKG_VERSION"));
        format!("nrefs:{}|{settings}|version:postedit-{version}", self.references)
    }

    pub(super) fn sum(&self, indices: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut totals = vec![0.0; self.segments[0].len()];
        for index in indices {
            totals.iter_mut().zip(&self.segments[index]).for_each(|(total, count)| *total += count);
        }
        totals
    }
}

/// A switch as signatures spell it.
pub(super) fn yes_no(on: bool) -> &'static str {
    if on { "yes" } else { "no" }
}

/// The treatment of letter case as signatures spell it.
pub(super) fn case_name(lowercase: bool) -> &'static str {
    if lowercase { "lc" } else { "mixed" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Ter;

    #[test]
    fn texts_of_unequal_or_no_length_are_refused() {
        let collect = |hypotheses: &[&str], references: &[&[&str]]| {
            Statistics::collect(&Ter::default(), hypotheses, references).err()
        };
        assert_eq!(collect(&["a"], &[&["a"], &[]]), Some(Error::Lengths { expected: 1, found: 0 }));
        assert_eq!(collect(&["a"], &[]), Some(Error::Empty));
        assert_eq!(collect(&[], &[&[]]), Some(Error::Empty));
    }
}
