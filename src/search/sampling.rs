//! Draws a token.

use super::Sampling;
use crate::compute::Candidate;

/// The random stream of one sample of one sentence. Its neighbours in the file have no say.
pub fn stream(sampling: &Sampling, source: &[u32], sample: usize) -> fastrand::Rng {
    let words = source.iter().map(|&token| u64::from(token)).chain([sample as u64]);
    let mix = |state, word| fastrand::Rng::with_seed(state).u64(..) ^ word;
    fastrand::Rng::with_seed(words.fold(sampling.seed, mix))
}

/// Orders candidates best first, and equal ones by token.
pub fn by_rank(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.log_prob.total_cmp(&a.log_prob).then(a.token.cmp(&b.token))
}

/// Applies temperature, top-k and top-p in that order, and draws from what is left.
pub fn draw(
    sampling: &Sampling,
    candidates: &mut Vec<Candidate>,
    random: &mut fastrand::Rng,
) -> Option<Candidate> {
    let best = candidates.iter().copied().min_by(by_rank)?;
    let (explore, place) = (random.f32(), random.f64());
    if sampling.epsilon.is_some_and(|epsilon| explore >= epsilon) {
        return Some(best);
    }
    if (1..candidates.len()).contains(&sampling.top_k) {
        candidates.select_nth_unstable_by(sampling.top_k, by_rank);
        candidates.truncate(sampling.top_k);
    }
    if sampling.top_k > 0 || sampling.top_p < 1.0 {
        candidates.sort_unstable_by(by_rank);
    }
    let weight = |candidate: &Candidate| {
        f64::from(((candidate.log_prob - best.log_prob) / sampling.temperature).exp())
    };
    let add = |sum: &mut f64, candidate| {
        *sum += weight(candidate);
        Some(*sum)
    };
    let sums: Vec<f64> = candidates.iter().scan(0.0, add).collect();
    let wanted = sums.last()? * f64::from(sampling.top_p);
    let last = sums.partition_point(|&sum| sum < wanted).min(sums.len() - 1);
    let index = match sampling.epsilon {
        Some(_) => (place * (last + 1) as f64) as usize,
        None => sums.partition_point(|&sum| sum <= place * sums[last]),
    };
    Some(candidates[index.min(last)])
}
