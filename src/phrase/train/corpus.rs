//! Training data, from text to tables.

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::metrics::Tokenizer;
use crate::phrase::PhraseError;
use crate::phrase::align::{self, LONGEST_SENTENCE, Link, Linked};
use crate::phrase::language_model::LanguageModel;
use crate::phrase::model::Tables;
use crate::phrase::table::{Lexicon, PhraseTable};
use crate::phrase::tokens::{Id, Vocabulary};
use crate::text::words::is_unspaced;

/// The fewest different segments that leave enough to hold out.
const FEWEST_SEGMENTS: usize = 50;
/// A fifth is held out, but no more than this. Half of that tunes, and half checks.
const MOST_HELD_OUT: usize = 2000;

/// A segment: what the model reads, and what it should write.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub source: &'a str,
    pub draft: Option<&'a str>,
    pub target: &'a str,
}

/// The examples as words, and the links to their targets.
pub struct Corpus {
    /// The sources and, for an editor, the drafts. Phrases come from the last.
    inputs: Vec<Vec<Vec<Id>>>,
    links: Vec<Vec<Vec<Link>>>,
    targets: Vec<Vec<Id>>,
    monolingual: Vec<Vec<Id>>,
}

impl Corpus {
    pub fn read(
        examples: &[Example],
        monolingual: &[String],
        vocabulary: &mut Vocabulary,
    ) -> Result<Self, PhraseError> {
        let sources: Vec<_> = examples.iter().map(|example| example.source).collect();
        let drafts: Vec<_> = examples.iter().filter_map(|example| example.draft).collect();
        let targets: Vec<_> = examples.iter().map(|example| example.target).collect();
        let mut inputs = vec![vocabulary.read(&sources)?];
        if !drafts.is_empty() {
            inputs.push(vocabulary.read(&drafts)?);
        }
        let monolingual =
            vocabulary.read(&Vec::from_iter(monolingual.iter().map(String::as_str)))?;
        Ok(Corpus { inputs, links: Vec::new(), targets: vocabulary.read(&targets)?, monolingual })
    }

    /// Examples with different sources, none too long to decode.
    pub fn hold_out<'a>(
        &self,
        examples: &[Example<'a>],
        random: &mut Rng,
    ) -> Result<Vec<Example<'a>>, PhraseError> {
        let mut seen = FxHashSet::default();
        let fits = |index: usize| {
            let mut sides = self.inputs.iter().chain([&self.targets]);
            sides.all(|side| (1..=LONGEST_SENTENCE).contains(&side[index].len()))
        };
        let usable = examples
            .iter()
            .enumerate()
            .filter(|(index, example)| fits(*index) && seen.insert(example.source));
        let mut usable: Vec<Example> = usable.map(|(_, example)| *example).collect();
        if usable.len() < FEWEST_SEGMENTS {
            return Err(PhraseError::TooLittle { found: usable.len(), needed: FEWEST_SEGMENTS });
        }
        random.shuffle(&mut usable);
        usable.truncate(MOST_HELD_OUT.min(usable.len() / 5));
        Ok(usable)
    }

    pub fn align(&mut self, vocabulary: &Vocabulary, seed: u64) {
        let links = self
            .inputs
            .par_iter()
            .map(|input| align::links([input, &self.targets], vocabulary, seed));
        self.links = links.collect();
    }

    /// The tables of the examples that `is_kept` passes.
    pub fn count(&self, is_kept: impl Fn(usize) -> bool) -> Tables {
        let kept: Vec<usize> = (0..self.targets.len()).filter(|&index| is_kept(index)).collect();
        let pairs = |input: usize| -> Vec<Linked> {
            let pair = |&at: &usize| Linked {
                sides: [&self.inputs[input][at], &self.targets[at]],
                links: &self.links[input][at],
            };
            kept.iter().map(pair).collect()
        };
        let texts = kept.iter().map(|&at| &self.targets[at]).chain(&self.monolingual);
        let (phrases, language_model) = rayon::join(
            || PhraseTable::extract(&pairs(self.inputs.len() - 1)),
            || LanguageModel::train(texts.map(Vec::as_slice)),
        );
        Tables { phrases, language_model, lexicon: Lexicon::count(&pairs(0), 0) }
    }

    /// BLEU goes by characters where the targets have no spaces.
    pub fn tokenizer(&self, vocabulary: &Vocabulary) -> Tokenizer {
        let words = || self.targets.iter().flatten();
        let unspaced = words().filter(|&&word| vocabulary.word(word).starts_with(is_unspaced));
        if 2 * unspaced.count() > words().count() {
            Tokenizer::Characters
        } else {
            Tokenizer::default()
        }
    }
}
