//! The ways to translate each stretch of one sentence.

use super::features::{self, Features, Weights};
use crate::phrase::language_model::State;
use crate::phrase::model::Tables;
use crate::phrase::table::SCORES;
use crate::phrase::tokens::{Id, LONGEST, Phrase, phrase, unpadded};

/// The table's scores for copying a word that it has no such entry for.
const COPY: [f32; SCORES] = [-3.0, -3.0, -3.0, -3.0, 1.0];

/// A sentence to translate or to edit.
#[derive(Clone, Copy)]
pub struct Sentence<'a> {
    /// The source, or when editing the draft.
    pub words: &'a [Id],
    /// The source, when editing.
    pub source: Option<&'a [Id]>,
}

/// A translation of the words from `start` to `end`.
pub struct Choice {
    pub start: usize,
    pub end: usize,
    pub target: Phrase,
    /// All but those that depend on its neighbours.
    pub features: Features,
    pub score: f32,
    /// The score with the language model's guess.
    pub promise: f32,
}

/// The choices that start at each word. Every word has one of its own, so every search ends.
pub fn choices(tables: &Tables, weights: &Weights, sentence: Sentence) -> Vec<Vec<Choice>> {
    let Sentence { words, source } = sentence;
    let mut supports = rustc_hash::FxHashMap::default();
    let mut choice = |start: usize, end: usize, target: Phrase, scores: [f32; SCORES]| {
        let (old, new) = (&words[start..end], unpadded(&target));
        let mut features = [0.0; features::COUNT];
        features[..SCORES].copy_from_slice(&scores);
        features[features::WORDS] = new.len() as f32;
        features[features::PHRASES] = 1.0;
        if let Some(source) = source {
            let changed = strsim::generic_levenshtein(&old.to_vec(), &new.to_vec());
            features[features::CHANGED_WORDS] = changed as f32;
            features[features::CHANGED_PHRASES] = changed.min(1) as f32;
            for &word in new {
                let support = || tables.lexicon.support(source, word);
                features[features::SOURCE_SUPPORT] += *supports.entry(word).or_insert_with(support);
                features[features::SOURCE_COPIES] += f32::from(source.contains(&word));
            }
        }
        let score = weights.score(&features);
        let fluency = tables.language_model.score(&mut State::default(), new);
        let promise = score + weights.0[features::LANGUAGE_MODEL] * fluency;
        Choice { start, end, target, features, score, promise }
    };
    let starting_at = |start: usize| {
        let mut found = Vec::new();
        for end in start + 1..=words.len().min(start + LONGEST) {
            let own = phrase(&words[start..end]);
            let entries = tables.phrases.entries(&own);
            found
                .extend(entries.iter().map(|entry| choice(start, end, entry.target, entry.scores)));
            // A translator copies what it does not know. An editor may keep any word.
            let lacks_copy = source.is_some() && entries.iter().all(|entry| entry.target != own);
            if end == start + 1 && (entries.is_empty() || lacks_copy) {
                found.push(choice(start, end, own, COPY));
            }
        }
        found.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        found
    };
    (0..words.len()).map(starting_at).collect()
}
