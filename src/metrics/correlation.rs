//! How well predicted scores agree with human ones.

use super::Error;

/// Pearson's r.
pub fn pearson(predicted: &[f64], gold: &[f64]) -> Result<f64, Error> {
    check_varied(predicted, gold)?;
    let [x, y] = [predicted, gold].map(deviations);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Ok((dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt()).clamp(-1.0, 1.0))
}

/// Spearman's ρ. Equal values share the mean of their ranks.
pub fn spearman(predicted: &[f64], gold: &[f64]) -> Result<f64, Error> {
    check_varied(predicted, gold)?;
    pearson(&ranks(predicted), &ranks(gold))
}

/// Kendall's τ-b, by Knight's method, in n log n steps.
pub fn kendall(predicted: &[f64], gold: &[f64]) -> Result<f64, Error> {
    check_varied(predicted, gold)?;
    // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
    let mut pairs: Vec<_> = predicted.iter().zip(gold).map(|(x, y)| (x + 0.0, y + 0.0)).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let tied_in_x = tied_pairs(&pairs, |a, b| a.0 == b.0);
    let tied_in_both = tied_pairs(&pairs, |a, b| a == b);
    let mut y: Vec<f64> = pairs.iter().map(|pair| pair.1).collect();
    let discordant = sort_counting_inversions(&mut y);
    let tied_in_y = tied_pairs(&y, |a, b| a == b);
    let all = pair_count(y.len());
    let concordant = all + tied_in_both - tied_in_x - tied_in_y - discordant;
    let scale = ((all - tied_in_x) as f64 * (all - tied_in_y) as f64).sqrt();
    Ok(((concordant as f64 - discordant as f64) / scale).clamp(-1.0, 1.0))
}

/// The mean distance between prediction and gold.
pub fn mean_absolute_error(predicted: &[f64], gold: &[f64]) -> Result<f64, Error> {
    check(predicted, gold)?;
    let count = gold.len() as f64;
    Ok(predicted.iter().zip(gold).map(|(x, y)| (x - y).abs() / count).sum())
}

fn check(predicted: &[f64], gold: &[f64]) -> Result<(), Error> {
    Error::check_lengths(predicted.len(), gold.len())?;
    let position = predicted.iter().zip(gold).position(|(x, y)| !x.is_finite() || !y.is_finite());
    position.map_or(Ok(()), |index| Err(Error::NotFinite { index }))
}

fn check_varied(predicted: &[f64], gold: &[f64]) -> Result<(), Error> {
    check(predicted, gold)?;
    if gold.len() < 2 {
        return Err(Error::TooFew);
    }
    for (values, is_gold) in [(predicted, false), (gold, true)] {
        if values.iter().all(|&value| value == values[0]) {
            return Err(Error::Constant { is_gold });
        }
    }
    Ok(())
}

/// Distances from the mean, scaled so that their squares neither overflow nor vanish.
fn deviations(values: &[f64]) -> Vec<f64> {
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let mean = values.iter().map(|value| value / largest).sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value / largest - mean).collect()
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = below as f64 + (tied.len() + 1) as f64 / 2.0;
        tied.iter().for_each(|&index| ranks[index] = rank);
        below += tied.len();
    }
    ranks
}

fn pair_count(items: usize) -> u64 {
    items as u64 * (items as u64 - 1) / 2
}

fn tied_pairs<T>(sorted: &[T], are_tied: impl FnMut(&T, &T) -> bool) -> u64 {
    sorted.chunk_by(are_tied).map(|tied| pair_count(tied.len())).sum()
}

fn sort_counting_inversions(values: &mut [f64]) -> u64 {
    if values.len() < 2 {
        return 0;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let within = sort_counting_inversions(left) + sort_counting_inversions(right);
    let (mut across, mut smaller) = (0, 0);
    for value in &*left {
        smaller += right[smaller..].iter().take_while(|other| *other < value).count();
        across += smaller as u64;
    }
    // The standard stable sort merges two sorted runs in linear time.
    values.sort_by(f64::total_cmp);
    within + across
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_scores(x: &[f64], y: &[f64], expected: [f64; 4]) {
        let found = [pearson, spearman, kendall, mean_absolute_error].map(|f| f(x, y).unwrap());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
    }

    #[test]
    fn scores_with_ties_are_scipys() {
        let x = [0.5, -1.25, 0.5, 2.0, 0.0, 0.5, -0.75, 2.0];
        let y = [0.25, -0.5, 1.0, 1.0, 0.25, 0.25, -2.0, 3.5];
        assert_scores(&x, &y, [0.8137223603, 0.8924050633, 0.7916666667, 0.71875]);

        let x = |i: u32| (i * i * 7 + 3 * i) % 31;
        let pairs = (0..500).map(|i| (f64::from(x(i)), f64::from(i * 13 % 17 + x(i) / 4)));
        let (x, y): (Vec<_>, Vec<_>) = pairs.unzip();
        assert_scores(&x, &y, [0.3592748663, 0.3326417008, 0.2397031272, 6.538]);
    }

    #[test]
    fn magnitude_and_the_sign_of_zero_do_not_matter() {
        assert_eq!(pearson(&[1e300, -1e300], &[-1e-300, 1e-300]), Ok(-1.0));
        let gold = [3.0, 1.0, 2.0, 4.0];
        assert_eq!(kendall(&[-0.0, 0.0, 1.0, 1.0], &gold), kendall(&[0.0, 0.0, 1.0, 1.0], &gold));
    }

    #[test]
    fn undefined_correlations_are_errors() {
        for score in [pearson, spearman, kendall] {
            assert_eq!(score(&[], &[]), Err(Error::Empty));
            assert_eq!(score(&[1.0], &[2.0]), Err(Error::TooFew));
            assert_eq!(score(&[1.0, 2.0], &[2.0]), Err(Error::Lengths { expected: 2, found: 1 }));
            assert_eq!(score(&[1.0, 2.0], &[0.1, 0.1]), Err(Error::Constant { is_gold: true }));
            assert_eq!(score(&[1.0, f64::NAN], &[1.0, 2.0]), Err(Error::NotFinite { index: 1 }));
        }
        assert_eq!(mean_absolute_error(&[1.0], &[3.0]), Ok(2.0));
    }
}
