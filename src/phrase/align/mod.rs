//! Which words of parallel text translate each other.

mod sampler;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use self::sampler::{FARTHEST, Links, Sampler};
use super::PhraseError;
use super::tokens::{Id, Vocabulary, bare, split};

/// A pair with more tokens on one side gets no links.
pub(super) const LONGEST_SENTENCE: usize = 200;

/// The positions of a source word and a target word.
pub(super) type Link = [u8; 2];

/// A source, its target, and the links between them.
#[derive(Clone, Copy)]
pub(super) struct Linked<'a> {
    pub sides: [&'a [Id]; 2],
    pub links: &'a [Link],
}

/// Links the words of each pair, in both directions at once. Also returns the counts from source
/// to target, which go by [`Vocabulary::folded`].
fn link(sides: [&[Vec<Id>]; 2], vocabulary: &Vocabulary, seed: u64) -> (Vec<Vec<Link>>, Sampler) {
    let folded = vocabulary.folded();
    let fold = |(source, target): (&Vec<Id>, &Vec<Id>)| {
        let kept = if source.len().max(target.len()) > LONGEST_SENTENCE { 0 } else { usize::MAX };
        [source, target].map(|side| side.iter().take(kept).map(|&id| folded[id as usize]).collect())
    };
    let pairs: Vec<[Vec<Id>; 2]> = sides[0].iter().zip(sides[1]).map(fold).collect();
    let run = |from: usize| {
        let pairs: Vec<_> = pairs.iter().map(|pair| [&pair[from][..], &pair[1 - from]]).collect();
        Sampler::run(&pairs, folded.len(), seed)
    };
    let (forward, backward) = rayon::join(|| run(0), || run(1));
    let both = forward.links.par_iter().zip(&backward.links);
    (both.map(|(forward, backward)| symmetrise(forward, backward)).collect(), forward)
}

pub(super) fn links(sides: [&[Vec<Id>]; 2], vocabulary: &Vocabulary, seed: u64) -> Vec<Vec<Link>> {
    link(sides, vocabulary, seed).0
}

/// Grow-diag-final-and: the links that both directions have, then their neighbours that one has,
/// then those between two words that are still free.
fn symmetrise(forward: &Links, backward: &Links) -> Vec<Link> {
    let by_target = (0..).zip(forward).filter_map(|(target, source)| Some([(*source)?, target]));
    let by_source = (0..).zip(backward).filter_map(|(source, target)| Some([source, (*target)?]));
    let is_mutual = |&[source, target]: &Link| backward[usize::from(source)] == Some(target);
    let (mut links, mut waiting): (Vec<Link>, Vec<Link>) = by_target.partition(is_mutual);
    waiting.extend(by_source.filter(|link| !links.contains(link)));
    let free_sides = |links: &[Link], new: Link| {
        (0..2).filter(|&side| links.iter().all(|link| link[side] != new[side])).count()
    };
    while let Some(at) = waiting.iter().position(|&new| {
        let touches = |link: &Link| (0..2).all(|side| link[side].abs_diff(new[side]) <= 1);
        links.iter().any(touches) && free_sides(&links, new) > 0
    }) {
        links.push(waiting.remove(at));
    }
    for new in waiting {
        if free_sides(&links, new) == 2 {
            links.push(new);
        }
    }
    links.sort_unstable();
    links
}

/// Parallel text with its words linked.
pub struct AlignedCorpus<'a> {
    texts: &'a [(String, String)],
    pub(super) vocabulary: Vocabulary,
    sides: [Vec<Vec<Id>>; 2],
    links: Vec<Vec<Link>>,
    counts: Sampler,
}

/// What the aligner learned, from source to target. Words are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Probabilities {
    /// For each source word, the probability of each target word. The empty word is the source of
    /// those that have none.
    pub lexical: BTreeMap<String, BTreeMap<String, f32>>,
    /// The probability of each step in the source from one target word to the next. The first and
    /// last entries include all longer steps.
    pub distortion: BTreeMap<isize, f32>,
    /// For each source word, the probability that it gives 0, 1, 2… words. The last includes more.
    pub fertility: BTreeMap<String, Vec<f32>>,
}

impl<'a> AlignedCorpus<'a> {
    /// Learns from the `(source, target)` pairs themselves, so more of them give better links.
    pub fn new(texts: &'a [(String, String)], seed: u64) -> Result<Self, PhraseError> {
        let mut vocabulary = Vocabulary::default();
        let (sources, targets): (Vec<&str>, Vec<&str>) =
            texts.iter().map(|(source, target)| (&**source, &**target)).unzip();
        let sides = [vocabulary.read(&sources)?, vocabulary.read(&targets)?];
        let (links, counts) = link([&sides[0], &sides[1]], &vocabulary, seed);
        Ok(AlignedCorpus { texts, vocabulary, sides, links, counts })
    }

    /// For each pair, the bytes of each source word and of a target word that it is linked to.
    pub fn links(&self) -> impl Iterator<Item = Vec<[Range<usize>; 2]>> {
        self.texts.iter().zip(&self.links).map(|((source, target), links)| {
            let tokens = [split(source), split(target)];
            let places =
                |link: &Link| [0, 1].map(|side| tokens[side][usize::from(link[side])].1.clone());
            links.iter().map(places).collect()
        })
    }

    /// How many pairs were too long to align.
    pub fn too_long(&self) -> usize {
        self.pairs()
            .filter(|pair| pair.sides.iter().any(|side| side.len() > LONGEST_SENTENCE))
            .count()
    }

    /// The relative frequencies of the links from source to target.
    pub fn probabilities(&self) -> Probabilities {
        let Sampler { lexical, totals, jumps, fertilities, .. } = &self.counts;
        let word = |id: Id| bare(self.vocabulary.word(id)).to_lowercase();
        let shares = |counts: &[u32]| -> Vec<f32> {
            let total = counts.iter().sum::<u32>().max(1) as f32;
            counts.iter().map(|&count| count as f32 / total).collect()
        };
        let mut found = Probabilities::default();
        for (target, row) in (0..).zip(lexical) {
            for (&source, &count) in row {
                let share = count as f32 / totals[source as usize] as f32;
                found.lexical.entry(word(source)).or_default().insert(word(target), share);
            }
        }
        found.distortion = (-FARTHEST..).zip(shares(jumps)).collect();
        let seen =
            (0..).zip(fertilities).filter(|(_, counts)| counts.iter().any(|&count| count > 0));
        found.fertility = seen.map(|(source, counts)| (word(source), shares(counts))).collect();
        found
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = Linked<'_>> {
        let pairs = self.sides[0].iter().zip(&self.sides[1]).zip(&self.links);
        pairs.map(|((source, target), links)| Linked { sides: [source, target], links })
    }
}

impl Linked<'_> {
    /// Calls `visit` with every pair of stretches of up to `longest` words that no link leaves.
    pub fn phrases(&self, longest: usize, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        if self.links.is_empty() {
            return;
        }
        // For each word, the first and the last word that it is linked to.
        let mut reach = self.sides.map(|side| vec![(usize::MAX, 0); side.len()]);
        for link in self.links {
            for side in 0..2 {
                let (first, last) = &mut reach[side][usize::from(link[side])];
                let other = usize::from(link[1 - side]);
                (*first, *last) = (other.min(*first), other.max(*last));
            }
        }
        let is_free = |&at: &usize| reach[1][at].0 == usize::MAX;
        for start in 0..reach[0].len() {
            let (mut first, mut last) = (usize::MAX, 0);
            for (end, own) in (start + 1..).zip(reach[0][start..].iter().take(longest)) {
                (first, last) = (first.min(own.0), last.max(own.1));
                let stays = |&(low, high): &(usize, usize)| low >= start && high < end;
                if first > last
                    || last - first >= longest
                    || !reach[1][first..=last].iter().all(stays)
                {
                    continue;
                }
                let before = (0..first).rev().take(longest).take_while(is_free).count();
                let after = (last + 1..reach[1].len()).take(longest).take_while(is_free).count();
                for from in first - before..=first {
                    for to in last + 1..=(last + 1 + after).min(from + longest) {
                        visit(start..end, from..to);
                    }
                }
            }
        }
    }

    /// Whether the word at a position on a side has a link.
    pub fn is_linked(&self, side: usize, at: usize) -> bool {
        self.links.iter().any(|link| usize::from(link[side]) == at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_are_those_that_the_definition_allows() {
        let mut random = fastrand::Rng::with_seed(1);
        let stretches =
            || (0..6).flat_map(|start| (start + 1..=6.min(start + 3)).map(move |end| start..end));
        for _ in 0..200 {
            let links: Vec<Link> =
                (0..random.u8(..7)).map(|_| [random.u8(..6), random.u8(..6)]).collect();
            let mut found = Vec::new();
            Linked { sides: [&[9; 6]; 2], links: &links }
                .phrases(3, |from, to| found.push((from, to)));
            let all = stretches().flat_map(|from| stretches().map(move |to| (from.clone(), to)));
            let expected = all.filter(|(from, to)| {
                let inside =
                    |link: &Link| [from.contains(&link[0].into()), to.contains(&link[1].into())];
                links.iter().all(|link| inside(link)[0] == inside(link)[1])
                    && links.iter().any(|link| inside(link)[0])
            });
            assert_eq!(found, expected.collect::<Vec<_>>(), "{links:?}");
        }
    }

    #[test]
    fn directions_are_joined_by_growing_from_their_agreement() {
        // 1-1 is mutual, 1-2 touches it, 0-4 joins two free words, and 1-5 has neither excuse.
        let forward = vec![None, Some(1), Some(1), None, None, Some(1)];
        assert_eq!(symmetrise(&forward, &vec![Some(4), Some(1)]), [[0, 4], [1, 1], [1, 2]]);
    }
}
