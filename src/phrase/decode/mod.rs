//! Stack decoding: hypotheses grow a phrase at a time, and compete with those that cover as many words.

mod choices;
pub(super) mod features;
mod paths;

use rustc_hash::FxHashMap;

pub(super) use self::choices::Sentence;
use self::choices::{Choice, choices};
pub use self::features::Weights;
use self::features::{DISTORTION, LANGUAGE_MODEL};
pub(super) use self::paths::Candidate;
use super::language_model::{LanguageModel, State};
use super::model::Tables;
use super::tokens::{END, unpadded};

/// A hypothesis this far behind the best of its stack is dropped.
const THRESHOLD: f32 = 5.0;
/// The most words that a phrase may jump. The coverage of a [`Place`] has room for it.
pub(super) const FARTHEST_JUMP: usize = 16;

/// How to search.
pub(super) struct Decoder<'a> {
    pub tables: &'a Tables,
    pub weights: &'a Weights,
    /// Hypotheses kept in each stack.
    pub beam: usize,
    /// The most words that a phrase may jump; 0 keeps their order.
    pub distortion_limit: usize,
}

/// All that the rest of the search depends on. Hypotheses that share it are merged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    /// The first word that is not translated.
    gap: usize,
    /// A bit for each word from there on that is.
    covered: u32,
    /// Where the last phrase ended.
    end: usize,
    words: State,
}

/// One way into a node.
#[derive(Clone, Copy)]
struct Arc<'a> {
    from: usize,
    choice: &'a Choice,
    fluency: f32,
    jump: usize,
    /// Of the best hypothesis that ends with it.
    score: f32,
}

struct Node<'a> {
    place: Place,
    score: f32,
    /// A guess at the score of the words that are left.
    future: f32,
    arcs: Vec<Arc<'a>>,
}

impl Decoder<'_> {
    /// Up to `count` different translations, best first. There is always one.
    pub fn decode(&self, sentence: Sentence, count: usize) -> Vec<Candidate> {
        self.search(&choices(self.tables, self.weights, sentence), count)
    }

    /// The best way to leave a draft as it is.
    pub fn keep(&self, sentence: Sentence) -> Candidate {
        let mut choices = choices(self.tables, self.weights, sentence);
        for choices in &mut choices {
            choices.retain(|choice| {
                unpadded(&choice.target) == &sentence.words[choice.start..choice.end]
            });
        }
        Decoder { distortion_limit: 0, ..*self }.search(&choices, 1).pop().unwrap_or_default()
    }

    fn search(&self, choices: &[Vec<Choice>], count: usize) -> Vec<Candidate> {
        let (length, futures) = (choices.len(), Futures::new(choices));
        let place = Place { gap: 0, covered: 0, end: 0, words: LanguageModel::OPENING };
        let mut nodes = vec![Node { place, score: 0.0, future: 0.0, arcs: Vec::new() }];
        let mut stacks: Vec<Stack> = (0..=length).map(|_| Stack::default()).collect();
        stacks[0].nodes.insert(place, 0);
        for done in 0..length {
            let Stack { nodes: members, best } = std::mem::take(&mut stacks[done]);
            let total = |&node: &usize| nodes[node].score + nodes[node].future;
            let mut members: Vec<usize> = members.into_values().collect();
            members.sort_unstable_by(|a, b| total(b).total_cmp(&total(a)).then(a.cmp(b)));
            members.truncate(self.beam);
            members.retain(|node| total(node) >= best - THRESHOLD);
            for from in members {
                let Node { place, score, .. } = nodes[from];
                let limit = self.distortion_limit.min(FARTHEST_JUMP);
                for choice in choices[place.gap..].iter().take(limit + 1).flatten() {
                    let Some(mut next) = place.after(choice, limit) else { continue };
                    let jump = place.end.abs_diff(choice.start);
                    let score = score + self.weights.0[DISTORTION] * jump as f32;
                    let future = futures.of(&next, self.weights);
                    let stack = &mut stacks[done + choice.end - choice.start];
                    if score + choice.promise + future < stack.best - THRESHOLD {
                        continue;
                    }
                    let model = &self.tables.language_model;
                    let mut fluency = model.score(&mut next.words, unpadded(&choice.target));
                    if next.gap == length {
                        fluency += model.advance(&mut next.words, END);
                        // All whole translations meet in one node.
                        (next.end, next.words) = (length, State::default());
                    }
                    let score = score + choice.score + self.weights.0[LANGUAGE_MODEL] * fluency;
                    stack.best = stack.best.max(score + future);
                    let node = *stack.nodes.entry(next).or_insert_with(|| {
                        nodes.push(Node { place: next, score, future, arcs: Vec::new() });
                        nodes.len() - 1
                    });
                    nodes[node].score = nodes[node].score.max(score);
                    nodes[node].arcs.push(Arc { from, choice, fluency, jump, score });
                }
            }
        }
        let last = stacks[length].nodes.values().next().copied().unwrap_or(0);
        paths::best(&mut nodes, last, count)
    }
}

struct Stack {
    nodes: FxHashMap<Place, usize>,
    /// The highest score with its future.
    best: f32,
}

impl Default for Stack {
    fn default() -> Self {
        Stack { nodes: FxHashMap::default(), best: f32::NEG_INFINITY }
    }
}

impl Place {
    /// None if the choice overlaps, or leaves the gap too far behind to jump back to.
    fn after(&self, choice: &Choice, limit: usize) -> Option<Place> {
        let bits = ((1 << (choice.end - choice.start)) - 1) << (choice.start - self.gap);
        let is_near = choice.start == self.gap
            || choice.end - self.gap <= limit && self.end.abs_diff(choice.start) <= limit;
        let covered = self.covered | bits;
        let passed = covered.trailing_ones();
        (self.covered & bits == 0 && is_near).then(|| Place {
            gap: self.gap + passed as usize,
            covered: covered >> passed,
            end: choice.end,
            words: self.words,
        })
    }
}

/// The best promise for the words from each position to the end. The difference of two stands in
/// for the stretch between them.
struct Futures(Vec<f32>);

impl Futures {
    fn new(choices: &[Vec<Choice>]) -> Self {
        let mut rest = vec![0.0; choices.len() + 1];
        for (start, choices) in choices.iter().enumerate().rev() {
            let totals = choices.iter().map(|choice| choice.promise + rest[choice.end]);
            rest[start] = totals.fold(f32::NEG_INFINITY, f32::max);
        }
        Futures(rest)
    }

    fn of(&self, place: &Place, weights: &Weights) -> f32 {
        let (mut future, mut covered) = (self.0[place.gap], place.covered);
        while covered != 0 {
            let at = place.gap + covered.trailing_zeros() as usize;
            future -= self.0[at] - self.0[at + 1];
            covered &= covered - 1;
        }
        // The jump back to the gap is still to be paid for.
        future + weights.0[DISTORTION] * place.end.saturating_sub(place.gap) as f32
    }
}

#[cfg(test)]
mod tests;
