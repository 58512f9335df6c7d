//! The search against trying everything.

use super::*;
use crate::phrase::table::{Entry, PhraseTable};
use crate::phrase::tokens::{Id, phrase};

/// Every translation of the words that `covered` lacks, with its score.
fn all(
    decoder: &Decoder,
    choices: &[Choice],
    covered: u32,
    end: usize,
    state: State,
) -> Vec<(Vec<Id>, f32)> {
    let (model, weights) = (&decoder.tables.language_model, decoder.weights.0);
    if covered == 0b1111 {
        return vec![(
            Vec::new(),
            weights[LANGUAGE_MODEL] * model.advance(&mut state.clone(), END),
        )];
    }
    let mut found = Vec::new();
    for choice in choices {
        let bits = (choice.start..choice.end).map(|at| 1 << at).sum::<u32>();
        if bits & covered == 0 {
            let (mut state, words) = (state, unpadded(&choice.target));
            let own = choice.score
                + weights[LANGUAGE_MODEL] * model.score(&mut state, words)
                + weights[DISTORTION] * end.abs_diff(choice.start) as f32;
            let rests = all(decoder, choices, covered | bits, choice.end, state).into_iter();
            found.extend(rests.map(|(rest, score)| ([words, &rest].concat(), own + score)));
        }
    }
    found
}

#[test]
fn a_wide_search_lists_the_best_translations_in_order() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..10 {
        let mut words = |range: std::ops::Range<Id>, most| -> Vec<Id> {
            (0..random.usize(1..=most)).map(|_| random.u32(range.clone())).collect()
        };
        let corpus: Vec<_> = (0..30).map(|_| words(10..15, 6)).collect();
        let pairs: Vec<_> = (0..10).map(|_| [words(3..7, 2), words(10..15, 2)]).collect();
        let entry = |[source, target]: &[Vec<Id>; 2]| Entry {
            source: phrase(source),
            target: phrase(target),
            scores: std::array::from_fn(|_| -random.f32()),
        };
        let mut entries: Vec<_> = pairs.iter().map(entry).collect();
        entries.sort_by_key(|entry| entry.source);
        let language_model = LanguageModel::train(corpus.iter().map(Vec::as_slice));
        let tables = Tables { phrases: PhraseTable(entries), language_model, ..Tables::default() };
        let weights = Weights::untuned(false);
        let decoder =
            Decoder { tables: &tables, weights: &weights, beam: 1000, distortion_limit: 4 };

        let sentence = Sentence { words: &[3, 4, 5, 6], source: None };
        let choices: Vec<_> = choices(&tables, &weights, sentence).into_iter().flatten().collect();
        let mut expected = all(&decoder, &choices, 0, 0, LanguageModel::OPENING);
        expected.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut seen = std::collections::HashSet::new();
        expected.retain(|(words, _)| seen.insert(words.clone()));
        let found = decoder.decode(sentence, 5);
        assert_eq!(found.len(), 5);
        for (candidate, (_, score)) in found.iter().zip(&expected) {
            assert!((candidate.score - score).abs() < 1e-3, "{candidate:?} {score}");
            assert!((weights.score(&candidate.features) - score).abs() < 1e-3);
        }
        assert_eq!(found[0].words, expected[0].0);
    }
}
