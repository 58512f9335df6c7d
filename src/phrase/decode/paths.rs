//! The best paths through a search's nodes.

use super::Node;
use super::features::{DISTORTION, Features, LANGUAGE_MODEL};
use crate::phrase::tokens::{Id, unpadded};

/// Many paths spell the same words, so this many are tried for each translation wanted.
const PATHS_PER_CANDIDATE: usize = 10;

/// A whole translation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    pub words: Vec<Id>,
    pub features: Features,
    pub score: f32,
}

/// A path by the rank of the arc that it takes at each node from the end. After those it takes the best.
struct Path {
    ranks: Vec<usize>,
    score: f32,
}

/// Every path is one detour from a better one, so they can be listed in order.
pub(super) fn best(nodes: &mut [Node], last: usize, count: usize) -> Vec<Candidate> {
    nodes.iter_mut().for_each(|node| node.arcs.sort_by(|a, b| b.score.total_cmp(&a.score)));
    let mut waiting = vec![Path { ranks: Vec::new(), score: nodes[last].score }];
    let mut found: Vec<Candidate> = Vec::new();
    for _ in 0..count.saturating_mul(PATHS_PER_CANDIDATE) {
        let Some(Path { mut ranks, score }) = waiting.pop() else { break };
        let (decided, mut node) = (ranks.len(), &nodes[last]);
        let mut candidate = Candidate { score, ..Candidate::default() };
        for step in 0.. {
            if node.arcs.is_empty() {
                break;
            }
            ranks.resize(ranks.len().max(step + 1), 0);
            let arc = &node.arcs[ranks[step]];
            let next = node.arcs.get(ranks[step] + 1).filter(|_| count > 1 && step + 1 >= decided);
            if let Some(next) = next {
                let (mut ranks, score) = (ranks[..=step].to_vec(), score - arc.score + next.score);
                ranks[step] += 1;
                waiting.insert(
                    waiting.partition_point(|path| path.score < score),
                    Path { ranks, score },
                );
            }
            candidate.words.extend(unpadded(&arc.choice.target).iter().rev());
            let features = &mut candidate.features;
            features.iter_mut().zip(arc.choice.features).for_each(|(sum, value)| *sum += value);
            features[LANGUAGE_MODEL] += arc.fluency;
            features[DISTORTION] += arc.jump as f32;
            node = &nodes[arc.from];
        }
        candidate.words.reverse();
        if found.iter().all(|other| other.words != candidate.words) {
            found.push(candidate);
        }
        if found.len() == count {
            break;
        }
    }
    found
}
