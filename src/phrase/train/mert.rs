//! Minimum error rate training (Och 2003): an exact search along one direction at a time.

use fastrand::Rng;
use rayon::prelude::*;

use crate::metrics::Metric;
use crate::phrase::decode::Weights;
use crate::phrase::decode::features::{COUNT, Features};

/// The most passes over all directions.
const SWEEPS: usize = 6;
/// Smaller gains, in points of the metric, are noise.
const LEAST_GAIN: f64 = 0.005;
/// No step is longer. Far from the weights that made them, the lists say little.
const LONGEST_STEP: f32 = 0.5;

/// An output, with its metric's counts.
pub struct Scored {
    pub features: Features,
    pub counts: Vec<f64>,
}

/// Higher is better, whatever the metric.
pub fn merit(metric: &dyn Metric, counts: &[f64]) -> f64 {
    metric.score(counts) * if metric.higher_is_better() { 1.0 } else { -1.0 }
}

/// Adds `counts`, times `sign`, to `totals`.
pub fn add(totals: &mut Vec<f64>, counts: &[f64], sign: f64) {
    totals.resize(counts.len(), 0.0);
    totals.iter_mut().zip(counts).for_each(|(total, count)| *total += sign * count);
}

/// Weights under which the best of each list score better together. No list is empty.
pub fn optimise(
    lists: &[Vec<Scored>],
    metric: &dyn Metric,
    mut weights: Weights,
    random: &mut Rng,
) -> Weights {
    let varies = |feature: usize| {
        lists
            .iter()
            .any(|list| list.iter().any(|one| one.features[feature] != list[0].features[feature]))
    };
    let active: [f32; COUNT] = std::array::from_fn(|feature| f32::from(varies(feature)));
    for _ in 0..SWEEPS {
        let axes = (0..COUNT).filter(|&axis| active[axis] > 0.0);
        let axes = axes.map(|axis| std::array::from_fn(|at| f32::from(at == axis)));
        let slants: Vec<_> =
            (0..COUNT).map(|_| active.map(|is_on| is_on * (random.f32() - 0.5))).collect();
        let before = weights;
        for direction in axes.chain(slants).map(Weights) {
            let step = best_step(lists, metric, &weights, &direction);
            weights
                .0
                .iter_mut()
                .zip(direction.0)
                .for_each(|(weight, slope)| *weight += step * slope);
        }
        if weights == before {
            break;
        }
    }
    // Scale changes no choice, but the search's threshold and the margin depend on it.
    let size = |weights: &Weights| {
        weights.0.iter().zip(active).map(|(w, is_on)| w.abs() * is_on).sum::<f32>()
    };
    let scale = 2.5 / size(&weights).max(0.1);
    Weights(std::array::from_fn(|at| weights.0[at] * if active[at] > 0.0 { scale } else { 1.0 }))
}

/// The middle of the best stretch along `direction`, or 0 if none is clearly better.
fn best_step(
    lists: &[Vec<Scored>],
    metric: &dyn Metric,
    weights: &Weights,
    direction: &Weights,
) -> f32 {
    let envelopes: Vec<_> =
        lists.par_iter().map(|list| envelope(list, weights, direction)).collect();
    let (mut totals, mut changes) = (Vec::new(), Vec::new());
    for envelope in &envelopes {
        add(&mut totals, &envelope[0].1.counts, 1.0);
        changes.extend(envelope.windows(2).map(|pair| (pair[1].0, pair[0].1, pair[1].1)));
    }
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut start, mut here, mut best) =
        (-LONGEST_STEP, f64::NEG_INFINITY, (f64::NEG_INFINITY, 0.0));
    for index in 0..=changes.len() {
        let end = changes.get(index).map_or(LONGEST_STEP, |change| change.0.min(LONGEST_STEP));
        if end > start {
            let merit = merit(metric, &totals);
            if (start..end).contains(&0.0) {
                here = merit;
            }
            if merit > best.0 {
                best = (merit, start.midpoint(end));
            }
            start = end;
        }
        if let Some((_, old, new)) = changes.get(index) {
            add(&mut totals, &old.counts, -1.0);
            add(&mut totals, &new.counts, 1.0);
        }
    }
    if best.0 > here + LEAST_GAIN { best.1 } else { 0.0 }
}

/// The outputs that are best for some step, each after the step from which it is.
fn envelope<'a>(
    list: &'a [Scored],
    weights: &Weights,
    direction: &Weights,
) -> Vec<(f32, &'a Scored)> {
    let line =
        |one: &'a Scored| (direction.score(&one.features), weights.score(&one.features), one);
    let mut lines: Vec<_> = list.iter().map(line).collect();
    lines.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
    lines.dedup_by(|later, earlier| later.0 == earlier.0);
    let mut hull: Vec<(f32, usize)> = Vec::new();
    for (index, &(slope, height, _)) in lines.iter().enumerate() {
        let crossing = |other: usize| (lines[other].1 - height) / (slope - lines[other].0);
        while hull.pop_if(|&mut (from, other)| crossing(other) <= from).is_some() {}
        hull.push((hull.last().map_or(f32::NEG_INFINITY, |&(_, other)| crossing(other)), index));
    }
    hull.into_iter().map(|(from, index)| (from, lines[index].2)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Ter;

    #[test]
    fn hidden_weights_are_recovered_from_the_outputs_that_they_prefer() {
        let mut random = Rng::with_seed(5);
        let hidden =
            Weights(std::array::from_fn(|at| [1.0, -1.0, 0.5].get(at).copied().unwrap_or(0.0)));
        let best = |list: &[Scored], weights: &Weights| {
            (0..list.len()).max_by(|&a, &b| {
                weights.score(&list[a].features).total_cmp(&weights.score(&list[b].features))
            })
        };
        let ter = Ter::default();
        let mut list = |_| {
            let mut output = |_| Scored {
                features: std::array::from_fn(|at| if at < 3 { random.f32() } else { 0.0 }),
                counts: ter.count("wrong", &["right"]),
            };
            let mut list: Vec<_> = (0..5).map(&mut output).collect();
            let right = best(&list, &hidden).unwrap();
            list[right].counts = ter.count("right", &["right"]);
            list
        };
        let lists: Vec<_> = (0..100).map(&mut list).collect();
        let agreed = |weights| {
            lists.iter().filter(|list| best(list, &weights) == best(list, &hidden)).count()
        };
        let start = Weights::untuned(false);
        assert!(agreed(start) < 50);
        assert!(agreed(optimise(&lists, &ter, start, &mut random)) > 95);
    }
}
