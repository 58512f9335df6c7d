//! Counting the n-grams that two texts share.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// How many n-grams of this order a sequence of this length has.
pub(super) fn total(length: usize, order: usize) -> usize {
    (length + 1).saturating_sub(order)
}

/// The hypothesis's n-grams found in a reference, each counted at most as often as the one
/// reference that has it most.
pub(super) fn matches<Token: Eq + Hash>(
    hypothesis: &[Token],
    references: &[impl AsRef<[Token]>],
    order: usize,
) -> usize {
    #[derive(Default)]
    struct Tally {
        wanted: usize,
        found: usize,
        best: usize,
    }
    let mut tallies: FxHashMap<&[Token], Tally> = FxHashMap::default();
    tallies.reserve(hypothesis.len());
    for ngram in hypothesis.windows(order) {
        tallies.entry(ngram).or_default().wanted += 1;
    }
    for reference in references {
        for ngram in reference.as_ref().windows(order) {
            if let Some(tally) = tallies.get_mut(ngram) {
                tally.found += 1;
            }
        }
        for tally in tallies.values_mut() {
            tally.best = tally.best.max(std::mem::take(&mut tally.found));
        }
    }
    tallies.values().map(|tally| tally.wanted.min(tally.best)).sum()
}
