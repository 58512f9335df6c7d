//! How well predicted classes agree with the true ones.

use std::collections::BTreeMap;

use super::Error;

/// The counts behind accuracy, F1 and Matthews' correlation. Classes are any numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Confusion {
    classes: BTreeMap<usize, Counts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Counts {
    predicted: usize,
    gold: usize,
    correct: usize,
}

impl Confusion {
    /// Counts two lists of classes, which must be equally long and not empty.
    pub fn of(predicted: &[usize], gold: &[usize]) -> Result<Self, Error> {
        Error::check_lengths(predicted.len(), gold.len())?;
        let mut classes: BTreeMap<usize, Counts> = BTreeMap::new();
        for (&predicted, &gold) in predicted.iter().zip(gold) {
            classes.entry(predicted).or_default().predicted += 1;
            let counts = classes.entry(gold).or_default();
            counts.gold += 1;
            counts.correct += usize::from(predicted == gold);
        }
        Ok(Self { classes })
    }

    /// The share of right predictions, from 0 to 1.
    pub fn accuracy(&self) -> f64 {
        self.sum(|class| class.correct as f64) / self.sum(|class| class.gold as f64)
    }

    /// One class's F1, from 0 to 1. It is 0 for a class that never occurs.
    pub fn f1(&self, class: usize) -> f64 {
        self.classes.get(&class).map_or(0.0, Counts::f1)
    }

    /// The mean F1 of the classes that occur in either list.
    pub fn macro_f1(&self) -> f64 {
        self.sum(Counts::f1) / self.classes.len() as f64
    }

    /// Matthews' correlation, from -1 to 1. It is 0 if either list has only one class.
    pub fn matthews(&self) -> f64 {
        let total = self.sum(|class| class.gold as f64);
        let covariance = total * self.sum(|class| class.correct as f64)
            - self.sum(|class| class.predicted as f64 * class.gold as f64);
        let scale = (total * total - self.sum(|class| (class.predicted as f64).powi(2)))
            * (total * total - self.sum(|class| (class.gold as f64).powi(2)));
        if scale > 0.0 { covariance / scale.sqrt() } else { 0.0 }
    }

    fn sum(&self, term: impl Fn(&Counts) -> f64) -> f64 {
        self.classes.values().map(term).sum()
    }
}

impl Counts {
    fn f1(&self) -> f64 {
        2.0 * self.correct as f64 / (self.predicted + self.gold) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_are_scikit_learns() {
        let predicted = [0, 2, 2, 7, 0, 0, 2, 7, 7, 0, 5];
        let counts = Confusion::of(&predicted, &[0, 2, 0, 7, 0, 2, 2, 2, 7, 7, 0]).unwrap();
        let found = [counts.accuracy(), counts.f1(2), counts.macro_f1(), counts.matthews()];
        let expected = [0.5454545455, 0.5714285714, 0.4345238095, 0.3496260461];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
        assert_eq!([counts.f1(5), counts.f1(1)], [0.0, 0.0]);
    }

    #[test]
    fn one_class_has_no_correlation_and_none_is_an_error() {
        assert_eq!(Confusion::of(&[1, 1], &[0, 1]).unwrap().matthews(), 0.0);
        assert_eq!(Confusion::of(&[], &[]), Err(Error::Empty));
        assert_eq!(Confusion::of(&[1], &[]), Err(Error::Lengths { expected: 1, found: 0 }));
    }
}
