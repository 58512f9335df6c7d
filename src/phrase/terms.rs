//! Glossary terms from a translation memory.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::AlignedCorpus;
use super::tokens::{Id, LONGEST, Phrase, bare, join, phrase, unpadded};
use crate::model::language::primary;
use crate::text::Language;
use crate::text::words::is_unspaced;

/// A term and its usual translation.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// The term, in its commonest spelling.
    pub source: String,
    /// Its translation.
    pub target: String,
    /// How often the two are linked.
    pub count: usize,
    /// Dice's coefficient, from 0 to 1: how far each occurs only with the other.
    pub consistency: f32,
}

/// Below this, a glossary would flag as many right translations as wrong ones.
const LEAST_CONSISTENCY: f32 = 0.6;

impl AlignedCorpus<'_> {
    /// Phrases that were translated alike at least `min_count` times, the commonest first.
    /// `languages` helps to leave out words such as `the`.
    pub fn suggest_terms(&self, languages: [&str; 2], min_count: usize) -> Vec<Suggestion> {
        let folded = self.vocabulary.folded();
        let fold = |words: &Phrase| words.map(|id| folded[id as usize]);
        let is_content = [0, 1].map(|side| self.content_words(side, languages[side], &folded));
        let is_term = |side: usize, words: &[Id]| {
            let is_wordy = |&id: &Id| {
                let word = bare(self.vocabulary.word(id));
                word == "-" || word.starts_with(char::is_alphabetic)
            };
            [words[0], words[words.len() - 1]].iter().all(|&id| is_content[side][id as usize])
                && words.iter().all(is_wordy)
        };

        let mut spellings: FxHashMap<[Phrase; 2], Vec<[Phrase; 2]>> = FxHashMap::default();
        let mut occurrences = [FxHashMap::<Phrase, usize>::default(), FxHashMap::default()];
        for pair in self.pairs().filter(|pair| !pair.links.is_empty()) {
            for (side, words) in pair.sides.into_iter().enumerate() {
                let stretches = (1..=LONGEST).flat_map(|length| words.windows(length));
                for stretch in stretches.filter(|stretch| is_term(side, stretch)) {
                    *occurrences[side].entry(fold(&phrase(stretch))).or_default() += 1;
                }
            }
            pair.phrases(LONGEST, |source, target| {
                let ranges = [source, target];
                let words = [0, 1].map(|side| &pair.sides[side][ranges[side].clone()]);
                let is_tight = |side: usize| {
                    pair.is_linked(side, ranges[side].start)
                        && pair.is_linked(side, ranges[side].end - 1)
                };
                if (0..2).all(|side| is_term(side, words[side]) && is_tight(side)) {
                    let spelled = words.map(phrase);
                    spellings.entry(spelled.each_ref().map(fold)).or_default().push(spelled);
                }
            });
        }

        let suggestions = spellings.into_iter().filter_map(|(terms, mut spelled)| {
            let count = spelled.len();
            let totals = occurrences[0][&terms[0]] + occurrences[1][&terms[1]];
            let consistency = 2.0 * count as f32 / totals as f32;
            // A source with two usual translations is no rule.
            let prevails = 2 * count > occurrences[0][&terms[0]];
            if count < min_count || consistency < LEAST_CONSISTENCY || !prevails {
                return None;
            }
            spelled.sort_unstable();
            let commonest = spelled.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?[0];
            let [source, target] = commonest
                .map(|words| join(unpadded(&words).iter().map(|&id| self.vocabulary.word(id))));
            Some(Suggestion { source, target, count, consistency })
        });
        let mut suggestions: Vec<_> = suggestions.collect();
        suggestions.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.source.cmp(&b.source)));
        suggestions
    }

    /// For each word, whether a term may start or end with it. Where a language has no list of
    /// function words, shortness and frequency give them away.
    fn content_words(&self, side: usize, language: &str, folded: &[Id]) -> Vec<bool> {
        const MOST_SHARE: usize = 200;
        const ALWAYS_FEW: usize = 50;
        let language = Language::new(&primary(language));
        let mut counts = vec![0; folded.len()];
        let words = self.pairs().flat_map(|pair| pair.sides[side]);
        let total = words.map(|&id| counts[folded[id as usize] as usize] += 1).count();
        let is_content = |(word, &id): (&String, &Id)| {
            let (word, lower) = (bare(word), bare(word).to_lowercase());
            let is_common = counts[id as usize] > ALWAYS_FEW.max(total / MOST_SHARE);
            let is_short = match word.chars().count() {
                0..=2 => !word.starts_with(is_unspaced) || is_common,
                3 => is_common,
                _ => false,
            };
            word.starts_with(char::is_alphabetic)
                && !(is_short || language.is_link(&lower) || language.is_opener(&lower))
        };
        self.vocabulary.words().iter().zip(folded).map(is_content).collect()
    }
}
