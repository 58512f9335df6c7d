//! Matches the sentences of a source with those of its draft, by length and numbers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::text::Languages;
use crate::text::checks::{length, numbers};
use crate::text::passage::Passage;

/// How many sentences of each side may form a pair.
const SHAPES: [(usize, usize); 6] = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1)];
/// The most that one side of a pair may be longer than the other.
const WIDEST_RATIO: f32 = 1.7;
/// Added to both lengths, since the ratio of short sentences says little.
const SLACK: f32 = 15.0;
/// The cost of each sentence in a pair beyond the first two, and of each missing number, in log ratios.
const JOIN_COST: f32 = 0.25;
const NUMBER_COST: f32 = 0.2;
/// How many sentences one side may run ahead of an even pace.
const DRIFT: usize = 8;

/// Ranges of the source and the draft that translate each other and cover both, if there are such.
pub(in crate::tasks) fn pair(
    source: &Passage,
    draft: &Passage,
    languages: &Languages,
) -> Option<Vec<[Range<usize>; 2]>> {
    let (sources, drafts) = (source.partition(), draft.partition());
    match (sources.len(), drafts.len()) {
        (0, _) | (_, 0) => return Some(Vec::new()),
        (1, 1) => return Some(vec![[source.range.clone(), draft.range.clone()]]),
        _ => {}
    }
    let ranges = |(i, j): (usize, usize), (wide, high): (usize, usize)| {
        Some([
            sources.get(i)?.start..sources.get(i + wide - 1)?.end,
            drafts.get(j)?.start..drafts.get(j + high - 1)?.end,
        ])
    };
    // Translators differ in length, but not by so much that a missing sentence could hide in it.
    let usual = languages.expansion();
    let pace = (length(&draft.plain(&draft.range)) / length(&source.plain(&source.range)))
        .clamp(0.85 * usual, 1.2 * usual);
    let cost = |[own, theirs]: [Range<usize>; 2], (wide, high): (usize, usize)| {
        let (own, theirs) = (source.plain(&own), draft.plain(&theirs));
        let misfit = ((length(&theirs) + SLACK) / (pace * length(&own) + SLACK)).ln().abs();
        (misfit < WIDEST_RATIO.ln()).then(|| {
            misfit
                + JOIN_COST * (wide + high - 2) as f32
                + NUMBER_COST * numbers::missing(&own, &theirs, &languages.to).len() as f32
        })
    };

    // The cheapest way to each point, and the shape of its last pair.
    let mut best = FxHashMap::from_iter([((0, 0), (0.0, (0, 0)))]);
    for i in 0..sources.len() {
        let even = i * drafts.len() / sources.len();
        for j in even.saturating_sub(DRIFT)..=even + DRIFT {
            let Some(&(so_far, _)) = best.get(&(i, j)) else { continue };
            for shape in SHAPES {
                let Some(step) = ranges((i, j), shape).and_then(|ranges| cost(ranges, shape))
                else {
                    continue;
                };
                let next = best.entry((i + shape.0, j + shape.1)).or_insert((f32::INFINITY, shape));
                if so_far + step < next.0 {
                    *next = (so_far + step, shape);
                }
            }
        }
    }
    let mut pairs = Vec::new();
    let mut point = (sources.len(), drafts.len());
    while point != (0, 0) {
        let (_, shape) = *best.get(&point)?;
        point = (point.0 - shape.0, point.1 - shape.1);
        pairs.push(ranges(point, shape)?);
    }
    pairs.reverse();
    Some(pairs)
}
