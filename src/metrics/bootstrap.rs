//! Bootstrap resampling of segments (Koehn 2004).

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Serialize;

use super::{Error, Statistics};

/// Draws test sets of the original size, with replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bootstrap {
    /// How many sets to draw.
    pub resamples: NonZeroUsize,
    /// The same seed draws the same sets, on any number of threads.
    pub seed: u64,
}

/// The middle 95% of resampled values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// How a system differs from a baseline on the same segments.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The baseline's score.
    pub score: f64,
    /// The system's score minus the baseline's.
    pub difference: f64,
    /// The interval of that difference.
    pub confidence: Interval,
    /// How often chance alone gives as large a difference, by sacreBLEU's paired test.
    pub p_value: f64,
    /// Segments where the system is better.
    pub improved: usize,
    /// Segments where it is worse.
    pub harmed: usize,
}

impl Bootstrap {
    /// The interval of a system's score.
    pub fn interval(&self, system: &Statistics) -> Interval {
        Interval::of(self.scores(system))
    }

    /// Scores both systems on the same sets. Their statistics come from the same metric.
    pub fn compare(&self, system: &Statistics, baseline: &Statistics) -> Result<Comparison, Error> {
        let (expected, found) = (system.segments.len(), baseline.segments.len());
        if expected != found {
            return Err(Error::Lengths { expected, found });
        }
        let score = baseline.score();
        let difference = system.score() - score;
        let pairs = self.scores(system).into_iter().zip(self.scores(baseline));
        let differences: Vec<f64> = pairs.map(|(ours, theirs)| ours - theirs).collect();

        // Centring the gaps imitates two systems that are equally good.
        let gaps = || differences.iter().map(|difference| difference.abs());
        let mean = gaps().sum::<f64>() / differences.len() as f64;
        let as_large = gaps().filter(|gap| gap - mean >= difference.abs()).count();
        let p_value = (as_large + 1) as f64 / (differences.len() + 1) as f64;

        let sign = if system.metric.higher_is_better() { 1.0 } else { -1.0 };
        let (mut improved, mut harmed) = (0, 0);
        for (ours, theirs) in system.segment_scores().zip(baseline.segment_scores()) {
            improved += usize::from(sign * (ours - theirs) > 1e-9);
            harmed += usize::from(sign * (ours - theirs) < -1e-9);
        }
        let confidence = Interval::of(differences);
        Ok(Comparison { score, difference, confidence, p_value, improved, harmed })
    }

    fn scores(&self, statistics: &Statistics) -> Vec<f64> {
        let mut seeds = fastrand::Rng::with_seed(self.seed);
        let streams: Vec<_> = (0..self.resamples.get()).map(|_| seeds.fork()).collect();
        let size = statistics.segments.len() as u64;
        let score = |mut random: fastrand::Rng| {
            statistics.metric.score(&statistics.sum((0..size).map(|_| random.u64(..size) as usize)))
        };
        streams.into_par_iter().map(score).collect()
    }
}

impl Interval {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let tail = values.len() / 40;
        Interval { low: values[tail], high: values[values.len() - 1 - tail] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Ter;

    const BOOTSTRAP: Bootstrap = Bootstrap { resamples: NonZeroUsize::new(2000).unwrap(), seed: 1 };
    const TER: Ter =
        Ter { case_sensitive: false, normalized: false, no_punct: false, asian_support: false };

    /// 400 one-word segments, of which the given ones are wrong.
    fn system(wrong: std::ops::Range<usize>) -> Statistics<'static> {
        let output: Vec<_> =
            (0..400).map(|index| if wrong.contains(&index) { "no" } else { "yes" }).collect();
        Statistics::collect(&TER, &output, &[["yes"; 400]]).unwrap()
    }

    #[test]
    fn the_interval_is_the_binomial_one() {
        // 50 ± 1.96 × 100 × sqrt(0.25 / 400)
        let Interval { low, high } = BOOTSTRAP.interval(&system(0..200));
        assert!((low - 45.1).abs() < 0.5 && (high - 54.9).abs() < 0.5, "{low} to {high}");
    }

    #[test]
    fn only_a_real_gain_is_significant() {
        let compare = |wrong| BOOTSTRAP.compare(&system(wrong), &system(0..200)).unwrap();
        let gain = compare(40..205);
        assert_eq!((gain.improved, gain.harmed), (40, 5));
        assert!(gain.p_value < 0.01 && gain.confidence.high < 0.0, "{gain:?}");
        assert_eq!(gain, compare(40..205));
        let noise = compare(40..238);
        assert!(noise.p_value > 0.2 && noise.confidence.high > 0.0, "{noise:?}");
        assert_eq!(compare(0..200).p_value, 1.0);
    }
}
