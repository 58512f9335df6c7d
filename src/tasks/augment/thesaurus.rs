//! Sets of synonyms.

use fastrand::Rng;
use rustc_hash::FxHashMap;

/// Finds a word's synonyms, whatever its letter case.
#[derive(Clone, Debug, Default)]
pub struct Thesaurus {
    sets: Vec<Vec<String>>,
    /// The sets that each word in lower case leads to.
    senses: FxHashMap<String, Vec<usize>>,
}

impl Thesaurus {
    /// Lets any of `synonyms` replace each of `words`. Pass one list twice for a mutual set.
    pub fn add(&mut self, words: &[&str], synonyms: &[&str]) {
        for word in words.iter().map(|word| word.to_lowercase()) {
            if synonyms.iter().any(|synonym| synonym.to_lowercase() != word) {
                self.senses.entry(word).or_default().push(self.sets.len());
            }
        }
        self.sets.push(synonyms.iter().map(ToString::to_string).collect());
    }

    /// Whether no word has a synonym.
    pub fn is_empty(&self) -> bool {
        self.senses.is_empty()
    }

    pub(super) fn draw(&self, word: &str, random: &mut Rng) -> Option<&str> {
        let word = word.to_lowercase();
        let set = &self.sets[*random.choice(self.senses.get(&word)?)?];
        let others: Vec<_> = set.iter().filter(|other| other.to_lowercase() != word).collect();
        random.choice(others).map(String::as_str)
    }
}
