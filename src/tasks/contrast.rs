//! Tests whether a model uses context: it must prefer a right translation to a wrong one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::engine::EngineError;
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
/// the log-probabilities of each target's tokens, as [`Generator::score`] does.
///
/// [`Generator::score`]: super::engine::Generator::score
pub fn evaluate(
    examples: &[Example],
    context: usize,
    score: impl FnOnce(&[(&str, &str)]) -> Result<Vec<Vec<f32>>, EngineError>,
) -> Result<Contrast, EngineError> {
    let join = |sentences: &[String]| {
        let mut text = String::new();
        let shown = &sentences[sentences.len().saturating_sub(context.saturating_add(1))..];
        shown.iter().for_each(|sentence| append_sentence(&mut text, sentence));
        text
    };
    let texts: Vec<_> = examples
        .iter()
        .map(|one| [&one.source, &one.correct, &one.incorrect].map(|side| join(side)))
        .collect();
    // Equal pairs are scored once, so that rounding cannot decide a tie.
    let pairs =
        texts.iter().flat_map(|[source, right, wrong]| [(&**source, &**right), (source, wrong)]);
    let pairs = Vec::from_iter(pairs.collect::<BTreeSet<_>>());
    let sums = score(&pairs)?.into_iter().map(|tokens| tokens.iter().sum::<f32>());
    let scores: HashMap<_, _> = pairs.into_iter().zip(sums).collect();

    let mut contrast = Contrast::default();
    for (example, [source, right, wrong]) in examples.iter().zip(&texts) {
        let is_right = scores.get(&(&**source, &**right)) > scores.get(&(&**source, &**wrong));
        contrast.total.count(is_right);
        for category in &example.categories {
            contrast.categories.entry(category.clone()).or_default().count(is_right);
        }
    }
    Ok(contrast)
}
