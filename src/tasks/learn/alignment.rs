//! Notices files whose lines do not belong together. A translation's length follows its source's.

use std::fmt;

/// Lines that are judged together.
const WINDOW: usize = 40;
/// The farthest that one file is looked for ahead of the other.
const MAX_SHIFT: usize = 3;
/// Lengths that vary less than this share say nothing.
const MIN_SPREAD: f64 = 0.25;
/// Correlations of lengths that only unrelated lines fall below, and only related ones reach.
const UNRELATED: f64 = 0.25;
const RELATED: f64 = 0.8;

/// How two lists of texts fail to match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misalignment {
    /// From about this index on, one is ahead of the other.
    Shifted(usize),
    /// They have nothing to do with each other.
    Unrelated,
}

impl fmt::Display for Misalignment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Misalignment::Shifted(index) => write!(
                formatter,
                "are out of step from about line {}: a line is missing or split in one of them",
                index + 1
            ),
            Misalignment::Unrelated => write!(formatter, "do not match line by line"),
        }
    }
}

/// What is wrong with two lists that should translate each other line by line, if anything is.
pub fn misalignment(first: &[impl AsRef<str>], second: &[impl AsRef<str>]) -> Option<Misalignment> {
    let count = first.len().min(second.len());
    let length = |text: &str| text.chars().count() as f64;
    let first: Vec<_> = first[..count].iter().map(|text| length(text.as_ref())).collect();
    let second: Vec<_> = second[..count].iter().map(|text| length(text.as_ref())).collect();
    for start in (0..count.saturating_sub(WINDOW + MAX_SHIFT)).step_by(WINDOW / 2) {
        let shifted = |[ahead, behind]: [usize; 2]| {
            correlation(&first[start + ahead..][..WINDOW], &second[start + behind..][..WINDOW])
        };
        if shifted([0, 0]).is_some_and(|found| found < UNRELATED) {
            let mut shifts = (1..=MAX_SHIFT).flat_map(|shift| [[shift, 0], [0, shift]]);
            if let Some(shift) =
                shifts.find(|&shift| shifted(shift).is_some_and(|found| found > RELATED))
            {
                return Some(Misalignment::Shifted(onset(&first, &second, start, shift)));
            }
        }
    }
    let is_unrelated =
        count >= WINDOW && correlation(&first, &second).is_some_and(|found| found < UNRELATED);
    is_unrelated.then_some(Misalignment::Unrelated)
}

/// The line near `start` from which the shifted lines fit better than the unshifted.
fn onset(first: &[f64], second: &[f64], start: usize, [ahead, behind]: [usize; 2]) -> usize {
    let ratio = first.iter().sum::<f64>() / second.iter().sum::<f64>();
    let misfit = |a: usize, b: usize| ((first[a] + 5.0) / (ratio * second[b] + 5.0)).ln().abs();
    let lines = start.saturating_sub(2 * WINDOW)..start + WINDOW;
    let gains = lines.rev().scan(0.0, |gain, line| {
        *gain += misfit(line, line) - misfit(line + ahead, line + behind);
        Some((line, *gain))
    });
    gains.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(start, |(line, _)| line)
}

/// By rank, so that one very long line cannot decide.
fn correlation(first: &[f64], second: &[f64]) -> Option<f64> {
    let varies = |lengths: &[f64]| {
        let mean = lengths.iter().sum::<f64>() / lengths.len() as f64;
        let deviation =
            lengths.iter().map(|length| (length - mean).abs()).sum::<f64>() / lengths.len() as f64;
        deviation > MIN_SPREAD * 0.8 * mean
    };
    crate::metrics::spearman(first, second).ok().filter(|_| varies(first) && varies(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_missing_line_and_unrelated_files_and_nothing_else() {
        let mut random = fastrand::Rng::with_seed(5);
        let sources: Vec<_> = (0..600).map(|_| "a".repeat(random.usize(10..200))).collect();
        let mut targets: Vec<_> = sources
            .iter()
            .map(|text| "b".repeat(text.len() * random.usize(100..135) / 100))
            .collect();
        assert_eq!(misalignment(&sources, &targets), None);
        targets.remove(333);
        targets.push("b".into());
        let Some(Misalignment::Shifted(line)) = misalignment(&sources, &targets) else {
            panic!("not found")
        };
        assert!(line.abs_diff(333) <= 2, "{line}");
        random.shuffle(&mut targets);
        assert_eq!(misalignment(&sources, &targets), Some(Misalignment::Unrelated));
        assert_eq!(misalignment(&["one"; 600], &targets), None);
    }
}
