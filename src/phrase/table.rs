//! What phrases and single words were translated as.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::align::Linked;
use super::tokens::{Id, LONGEST, Phrase, phrase, unpadded};

/// The translations kept of each phrase.
const MOST_ENTRIES: usize = 12;
/// Taken from each count, since a pair seen once says little.
const DISCOUNT: f32 = 0.6;
/// The probability of a pair of words that were never linked.
const UNSEEN: f32 = 1e-5;

/// How many scores an entry has.
pub(super) const SCORES: usize = 5;

/// The probability of a word given a word of the other side, which is 0 for none.
#[derive(Clone, Debug, Default)]
pub(super) struct Lexicon(pub FxHashMap<[Id; 2], f32>);

impl Lexicon {
    /// `from` is the side that is given.
    pub fn count(pairs: &[Linked], from: usize) -> Self {
        let mut counts: FxHashMap<[Id; 2], f32> = FxHashMap::default();
        for pair in pairs.iter().filter(|pair| !pair.links.is_empty()) {
            let linked = pair
                .links
                .iter()
                .map(|link| [from, 1 - from].map(|side| pair.sides[side][usize::from(link[side])]));
            let words = pair.sides[1 - from].iter().enumerate();
            let free =
                words.filter(|(at, _)| !pair.is_linked(1 - from, *at)).map(|(_, &word)| [0, word]);
            linked.chain(free).for_each(|words| *counts.entry(words).or_default() += 1.0);
        }
        let totals = sum_by(counts.iter().map(|(words, &count)| (words[0], count)));
        counts.iter_mut().for_each(|(words, count)| *count /= totals[&words[0]]);
        Lexicon(counts)
    }

    pub fn probability(&self, given: Id, word: Id) -> f32 {
        self.0.get(&[given, word]).copied().unwrap_or(if given == word { 0.1 } else { UNSEEN })
    }

    /// The log-probability of `word` from whichever of `given`, or nothing, explains it best.
    pub fn support(&self, given: &[Id], word: Id) -> f32 {
        given
            .iter()
            .chain(&[0])
            .map(|&given| self.probability(given, word))
            .fold(0.0, f32::max)
            .ln()
    }
}

/// One translation of a phrase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub source: Phrase,
    pub target: Phrase,
    /// The logs of p(target | source) and p(source | target), the same word by word, and 1 / count.
    pub scores: [f32; SCORES],
}

/// Entries in the order of their sources.
#[derive(Clone, Debug, Default)]
pub(super) struct PhraseTable(pub Vec<Entry>);

impl PhraseTable {
    pub fn extract(pairs: &[Linked]) -> Self {
        let found = pairs.par_iter().flat_map_iter(|pair| {
            let mut found = Vec::new();
            let [source, target] = pair.sides;
            pair.phrases(LONGEST, |from, to| {
                found.push([phrase(&source[from]), phrase(&target[to])])
            });
            found
        });
        let mut found: Vec<[Phrase; 2]> = found.collect();
        found.par_sort_unstable();
        let target_counts = sum_by(found.iter().map(|pair| (pair[1], 1.0)));
        let (forward, backward) =
            rayon::join(|| Lexicon::count(pairs, 0), || Lexicon::count(pairs, 1));
        let by_words = |lexicon: &Lexicon, given: &Phrase, words: &Phrase| {
            unpadded(words).iter().map(|&word| lexicon.support(unpadded(given), word)).sum::<f32>()
        };
        let entries = found.par_chunk_by(|a, b| a[0] == b[0]).flat_map_iter(|same_source| {
            let entry = |same: &[[Phrase; 2]]| {
                let ([source, target], count) = (same[0], same.len() as f32);
                let scores = [
                    ((count - DISCOUNT) / same_source.len() as f32).ln(),
                    ((count - DISCOUNT) / target_counts[&target]).ln(),
                    by_words(&forward, &source, &target),
                    by_words(&backward, &target, &source),
                    1.0 / count,
                ];
                Entry { source, target, scores }
            };
            let mut entries: Vec<_> = same_source.chunk_by(|a, b| a == b).map(entry).collect();
            let merit = |entry: &Entry| entry.scores[0] + 0.1 * entry.scores[2];
            entries.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            entries.truncate(MOST_ENTRIES);
            entries
        });
        PhraseTable(entries.collect())
    }

    pub fn entries(&self, source: &Phrase) -> &[Entry] {
        let rest = &self.0[self.0.partition_point(|entry| entry.source < *source)..];
        &rest[..rest.iter().take(MOST_ENTRIES).take_while(|entry| entry.source == *source).count()]
    }
}

fn sum_by<Key: Eq + Hash>(items: impl Iterator<Item = (Key, f32)>) -> FxHashMap<Key, f32> {
    let mut sums = FxHashMap::default();
    items.for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}
