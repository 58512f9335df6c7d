//! Tests whether a model uses context: it must prefer a right translation to a wrong one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::engine::EngineError;
use crate::text::Parallel;
use crate::text::words::append_sentence;

/// Two translations of a sentence, which only what precedes it can decide between.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// The preceding sentences, and last the sentence itself.
    pub source: Vec<String>,
    /// Their right translations.
    pub correct: Vec<String>,
    /// The same, with a mistake in the last.
    pub incorrect: Vec<String>,
    /// The groups that it is counted in.
    pub categories: Vec<String>,
}

/// How many examples a model got right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// In percent.
    pub accuracy: f64,
    /// Those whose right translation is strictly likelier.
    pub right: usize,
    /// All of them.
    pub examples: usize,
}

/// A model's result on a set of examples.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contrast {
    /// Over all examples.
    #[serde(flatten)]
    pub total: Tally,
    /// By category.
    pub categories: BTreeMap<String, Tally>,
}

impl Tally {
    fn count(&mut self, is_right: bool) {
        self.right += usize::from(is_right);
        self.examples += 1;
        self.accuracy = 100.0 * self.right as f64 / self.examples as f64;
    }
}

/// Shows the model each sentence after up to `context` earlier ones, on both sides. `score` gives
/// the log-probabilities of each target's tokens, as [`Generator::score_in_context`] does.
///
/// [`Generator::score_in_context`]: super::engine::Generator::score_in_context
pub fn evaluate(
    examples: &[Example],
    context: usize,
    score: impl FnOnce(&[Parallel]) -> Result<Vec<Vec<f32>>, EngineError>,
) -> Result<Contrast, EngineError> {
    let parts = |sentences: &[String]| {
        let (mut earlier, shown) = (String::new(), sentences.split_last());
        let (sentence, before) = shown.map_or(("", &[][..]), |(last, before)| (last, before));
        before[before.len().saturating_sub(context)..]
            .iter()
            .for_each(|one| append_sentence(&mut earlier, one));
        (earlier, sentence.to_owned())
    };
    let pair = |source, target| {
        let ((first, source), (second, target)) = (parts(source), parts(target));
        Parallel { source, target, earlier: [first, second] }
    };
    let texts: Vec<_> = examples
        .iter()
        .map(|one| [&one.correct, &one.incorrect].map(|target| pair(&one.source, target)))
        .collect();
    // Equal pairs are scored once, so that rounding cannot decide a tie.
    let pairs = Vec::from_iter(texts.iter().flatten().cloned().collect::<BTreeSet<_>>());
    let sums = score(&pairs)?.into_iter().map(|tokens| tokens.iter().sum::<f32>());
    let scores: HashMap<_, _> = pairs.iter().zip(sums).collect();

    let mut contrast = Contrast::default();
    for (example, [right, wrong]) in examples.iter().zip(&texts) {
        let is_right = scores.get(right) > scores.get(wrong);
        contrast.total.count(is_right);
        for category in &example.categories {
            contrast.categories.entry(category.clone()).or_default().count(is_right);
        }
    }
    Ok(contrast)
}
