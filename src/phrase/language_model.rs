//! An n-gram language model with interpolated Kneser-Ney smoothing.

use rustc_hash::FxHashMap;

use super::tokens::{END, Id, LONGEST, Phrase, START, phrase, unpadded};

/// The last words, latest first, as far back as they can matter.
pub(super) type State = Phrase;

/// Keys list their words latest first, so a key's prefix is the n-gram to back off to.
#[derive(Clone, Debug, Default)]
pub(super) struct LanguageModel {
    /// The log-probability of each n-gram, and the log-weight of backing off from it as a context.
    /// The empty n-gram has that of an unknown word.
    pub grams: FxHashMap<Phrase, [f32; 2]>,
}

impl LanguageModel {
    pub const OPENING: State = [START, 0, 0, 0];

    pub fn train<'a>(sentences: impl Iterator<Item = &'a [Id]>) -> Self {
        let mut counts: [FxHashMap<Phrase, u32>; LONGEST] = Default::default();
        for sentence in sentences {
            let backwards: Vec<Id> =
                [END].into_iter().chain(sentence.iter().rev().copied()).chain([START]).collect();
            for start in 0..backwards.len() - 1 {
                let gram = phrase(&backwards[start..]);
                *counts[unpadded(&gram).len() - 1].entry(gram).or_default() += 1;
            }
        }
        // A shorter n-gram counts the different words that it follows.
        for order in (1..LONGEST).rev() {
            let (shorter, longer) = counts.split_at_mut(order);
            for gram in longer[0].keys() {
                *shorter[order - 1].entry(phrase(&gram[..order])).or_default() += 1;
            }
        }

        let uniform = 1.0 / (counts[0].len() + 1) as f32;
        let mut grams: FxHashMap<Phrase, [f32; 2]> = FxHashMap::default();
        for (order, counts) in counts.iter().enumerate() {
            let rare = |times: u32| counts.values().filter(|&&count| count == times).count() as f32;
            let discount = (rare(1) / (rare(1) + 2.0 * rare(2)).max(1.0)).clamp(0.1, 0.95);
            let mut contexts: FxHashMap<Phrase, [u32; 2]> = FxHashMap::default();
            for (gram, count) in counts {
                let [total, kinds] = contexts.entry(phrase(&gram[1..])).or_default();
                (*total, *kinds) = (*total + count, *kinds + 1);
            }
            let spared = |[total, kinds]: [u32; 2]| discount * kinds as f32 / total as f32;
            for (gram, &count) in counts {
                let context = contexts[&phrase(&gram[1..])];
                let lower =
                    if order == 0 { uniform } else { grams[&phrase(&gram[..order])][0].exp() };
                let own = (count as f32 - discount) / context[0] as f32;
                grams.insert(*gram, [(own + spared(context) * lower).ln(), 0.0]);
            }
            for (context, seen) in contexts {
                grams.entry(context).or_insert([uniform.ln(), 0.0])[1] = spared(seen).ln();
            }
        }
        LanguageModel { grams }
    }

    /// The log-probability of the next word. The state moves past it.
    pub fn advance(&self, state: &mut State, word: Id) -> f32 {
        let (context, gram) = (*state, [word, state[0], state[1], state[2]]);
        let longest = unpadded(&gram).len();
        let (mut matched, mut score) = (0, None);
        while matched < longest
            && let Some(found) = self.grams.get(&phrase(&gram[..=matched]))
        {
            (matched, score) = (matched + 1, Some(found[0]));
        }
        let entry = |words: &[Id]| self.grams.get(&phrase(words)).copied().unwrap_or_default();
        let backing_off: f32 = (matched..longest).map(|length| entry(&context[..length])[1]).sum();
        *state = phrase(&gram[..matched.min(LONGEST - 1)]);
        score.unwrap_or_else(|| entry(&[])[0]) + backing_off
    }

    /// The log-probability of several words.
    pub fn score(&self, state: &mut State, words: &[Id]) -> f32 {
        words.iter().map(|&word| self.advance(state, word)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_add_up_to_one_after_any_words() {
        const UNSEEN: Id = 99;
        let mut random = fastrand::Rng::with_seed(2);
        let mut sentence =
            |words| (0..random.u8(..7)).map(|_| random.u32(3..words)).collect::<Vec<_>>();
        let corpus: Vec<_> = (0..60).map(|_| sentence(8)).collect();
        let model = LanguageModel::train(corpus.iter().map(Vec::as_slice));
        for _ in 0..100 {
            let mut state = LanguageModel::OPENING;
            model.score(&mut state, &sentence(9));
            let next =
                (END..8).chain([UNSEEN]).map(|word| model.advance(&mut state.clone(), word).exp());
            assert!((next.sum::<f32>() - 1.0).abs() < 1e-5, "{state:?}");
        }
    }

    #[test]
    fn a_word_that_follows_only_one_other_is_unlikely_elsewhere() {
        let corpus = [[3, 4], [3, 4], [3, 4], [3, 4], [5, 7], [6, 7]];
        let model = LanguageModel::train(corpus.iter().map(|sentence| &sentence[..]));
        let after = |context: Id, word| model.advance(&mut phrase(&[context]), word);
        assert!(after(99, 7) > after(99, 4) && after(3, 4) > after(3, 7));
    }
}
