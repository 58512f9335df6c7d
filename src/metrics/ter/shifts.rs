//! The greedy search for phrases worth moving.

use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::table::{Step, Table};

// Other limits would give other scores than Tercom's and sacreBLEU's.
const LONGEST_PHRASE: usize = 10;
const FARTHEST_MATCH: usize = 50;
const TRIALS_PER_SEGMENT: usize = 1000;

/// The edits that TER counts between two sequences of words: moves first, then steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alignment {
    /// How many phrases were moved.
    pub shifts: usize,
    /// The hypothesis after those moves, as indices of its words.
    pub order: Vec<usize>,
    /// What turns the reordered hypothesis into the reference.
    pub steps: Vec<Step>,
}

impl Alignment {
    /// Moves the phrase that helps most until no move helps.
    pub fn new<Word: Eq + Hash>(hypothesis: &[Word], reference: &[Word]) -> Self {
        let mut numbers = FxHashMap::default();
        let [mut words, reference] = [hypothesis, reference].map(|text| -> Vec<u32> {
            let number = |word| {
                let next = numbers.len() as u32;
                *numbers.entry(word).or_insert(next)
            };
            text.iter().map(number).collect()
        });
        let mut table = Table::new(&words, &reference);
        let mut order: Vec<usize> = (0..words.len()).collect();
        let (mut shifts, mut trials) = (0, 0);
        loop {
            let steps = table.steps(&words);
            let candidates: Vec<Shift> = Errors::new(&steps)
                .shifts(&words, &reference)
                .take(TRIALS_PER_SEGMENT - trials)
                .collect();
            trials += candidates.len();
            let best = (trials < TRIALS_PER_SEGMENT)
                .then(|| best_shift(candidates, &mut words, &mut table))
                .flatten();
            let Some(shift) = best else { return Alignment { shifts, order, steps } };
            shift.apply(&mut order);
            let changed = shift.apply(&mut words);
            table.update(&words, changed.start);
            shifts += 1;
        }
    }

    /// Moves, substitutions, deletions and insertions together.
    pub fn edits(&self) -> usize {
        self.shifts + self.steps.iter().filter(|&&step| step != Step::Keep).count()
    }
}

/// The move that gains most, if any gains. Ties go to the longer phrase, then to the earlier.
fn best_shift(candidates: Vec<Shift>, words: &mut [u32], table: &mut Table) -> Option<Shift> {
    let gains = candidates.into_iter().map(|shift| {
        let changed = shift.apply(words);
        let gain = table.gain(words, changed.clone());
        shift.undo(&mut words[changed]);
        (gain, shift)
    });
    let best = gains
        .filter(|&(gain, _)| gain > 0)
        .max_by_key(|&(gain, shift)| (gain, shift.length, Reverse((shift.start, shift.target))));
    best.map(|(_, shift)| shift)
}

/// A phrase of the hypothesis, and the word that it goes in front of.
#[derive(Clone, Copy)]
struct Shift {
    start: usize,
    length: usize,
    target: usize,
}

impl Shift {
    /// Moves the phrase and returns the stretch that changed.
    fn apply<Item>(self, items: &mut [Item]) -> Range<usize> {
        let Shift { start, length, target } = self;
        if target < start {
            items[target..start + length].rotate_right(length);
            return target..start + length;
        }
        // A target that touches the phrase counts words as if the phrase were already taken out.
        let end = if target > start + length { target } else { items.len().min(target + length) };
        items[start..end].rotate_left(length);
        start..end
    }

    fn undo<Item>(self, changed: &mut [Item]) {
        if self.target < self.start {
            changed.rotate_left(self.length);
        } else {
            changed.rotate_right(self.length);
        }
    }
}

/// Where a path goes wrong.
struct Errors {
    in_hypothesis: Vec<bool>,
    in_reference: Vec<bool>,
    /// For each prefix of the reference, the hypothesis words used up when it ends.
    consumed: Vec<usize>,
}

impl Errors {
    fn new(steps: &[Step]) -> Self {
        let mut errors = Errors { in_hypothesis: vec![], in_reference: vec![], consumed: vec![0] };
        for &step in steps {
            if step != Step::Insert {
                errors.in_hypothesis.push(step != Step::Keep);
            }
            if step != Step::Delete {
                errors.in_reference.push(step != Step::Keep);
                errors.consumed.push(errors.in_hypothesis.len());
            }
        }
        errors
    }

    /// Moves of a phrase with an error to a place where the reference has it and is not yet met.
    fn shifts(&self, words: &[u32], reference: &[u32]) -> impl Iterator<Item = Shift> {
        let phrases = (0..words.len()).flat_map(move |start| {
            let end = reference.len().min(start + FARTHEST_MATCH + 1);
            (start.saturating_sub(FARTHEST_MATCH)..end).flat_map(move |place| {
                let pairs = words[start..].iter().zip(&reference[place..]).take(LONGEST_PHRASE);
                let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
                (1..=shared).map(move |length| (start, place, length))
            })
        });
        phrases
            .filter(|&(start, place, length)| {
                self.in_hypothesis[start..start + length].contains(&true)
                    && self.in_reference[place..place + length].contains(&true)
                    && !(start + 1..=start + length).contains(&self.consumed[place + 1])
            })
            .flat_map(|(start, place, length)| {
                let targets = self.consumed[place..=place + length].chunk_by(|a, b| a == b);
                targets.map(move |same| Shift { start, length, target: same[0] })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_phrase_is_one_edit() {
        let words = |text: &'static str| text.split(' ').collect::<Vec<_>>();
        let alignment =
            Alignment::new(&words("next week we open a shop"), &words("we open it next week"));
        assert_eq!((alignment.shifts, alignment.edits()), (1, 3));
        assert_eq!(alignment.order[..2], [2, 3]);
    }

    #[test]
    fn the_steps_turn_the_reordered_hypothesis_into_the_reference() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let [hypothesis, reference] = [(); 2].map(|()| -> Vec<u8> {
                let longest = [3, 12, 200][random.usize(..3)];
                (0..random.usize(..longest)).map(|_| random.u8(..20)).collect()
            });
            let alignment = Alignment::new(&hypothesis, &reference);
            let mut ours = alignment.order.iter().map(|&index| hypothesis[index]);
            let mut theirs = reference.iter().copied();
            for step in &alignment.steps {
                match step {
                    Step::Keep => assert_eq!(ours.next().unwrap(), theirs.next().unwrap()),
                    Step::Substitute => assert_ne!(ours.next().unwrap(), theirs.next().unwrap()),
                    Step::Delete => assert!(ours.next().is_some()),
                    Step::Insert => assert!(theirs.next().is_some()),
                }
            }
            assert_eq!((ours.next(), theirs.next()), (None, None));
        }
    }
}
