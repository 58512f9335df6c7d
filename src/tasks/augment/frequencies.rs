//! Which words of a corpus carry little information.

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::open_words;

/// Replacements come from this many of the commonest words.
const COMMON_WORDS: usize = 1000;

/// The number of texts that each word occurs in. Collect it from the texts of a corpus.
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    texts: usize,
    /// By word in lower case.
    counts: FxHashMap<String, usize>,
    /// The commonest words, each with the sum of the counts up to its own.
    common: Vec<(String, usize)>,
}

impl<Text: AsRef<str>> FromIterator<Text> for Frequencies {
    fn from_iter<Texts: IntoIterator<Item = Text>>(texts: Texts) -> Self {
        let mut found = Frequencies::default();
        for text in texts {
            let text = text.as_ref();
            let words: FxHashSet<_> =
                open_words(text).into_iter().map(|word| text[word].to_lowercase()).collect();
            found.texts += usize::from(!words.is_empty());
            words.into_iter().for_each(|word| *found.counts.entry(word).or_default() += 1);
        }
        let mut ranked: Vec<_> = found.counts.iter().collect();
        ranked.sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        let sums = ranked.into_iter().take(COMMON_WORDS).scan(0, |sum, (word, count)| {
            *sum += count;
            Some((word.clone(), *sum))
        });
        found.common = sums.collect();
        found
    }
}

impl Frequencies {
    /// How far each word's TF-IDF is below the text's highest. The results average 1, unless all
    /// are 0.
    pub(super) fn dispensability(&self, words: &[&str]) -> Vec<f64> {
        let words: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let mut repeats: FxHashMap<&str, f64> = FxHashMap::default();
        words.iter().for_each(|word| *repeats.entry(word).or_default() += 1.0);
        let score = |word: &String| {
            let texts = self.counts.get(word).copied().unwrap_or(0);
            repeats[word.as_str()] * ((1 + self.texts) as f64 / (1 + texts) as f64).ln()
        };
        let scores: Vec<f64> = words.iter().map(score).collect();
        let highest = scores.iter().copied().fold(0.0, f64::max);
        let mean = scores.iter().map(|score| highest - score).sum::<f64>() / scores.len() as f64;
        scores.iter().map(|score| if mean > 0.0 { (highest - score) / mean } else { 0.0 }).collect()
    }

    /// Another common word, drawn by its frequency.
    pub(super) fn draw(&self, word: &str, random: &mut Rng) -> Option<&str> {
        const TRIES: usize = 8;
        let (word, total) = (word.to_lowercase(), self.common.last()?.1);
        let mut draws = (0..TRIES).map(|_| {
            let point = random.u64(..total as u64) as usize;
            self.common[self.common.partition_point(|(_, sum)| *sum <= point)].0.as_str()
        });
        draws.find(|other| *other != word)
    }
}
