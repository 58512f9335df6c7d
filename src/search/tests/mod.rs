//! Search on toy models, against exhaustive and step-by-step statements of what it should find.

mod editing;
mod generation;
mod toy;

/// Seeded sequences of ordinary tokens.
fn sequences(seed: u64, count: usize, longest: usize) -> Vec<Vec<u32>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sequence =
        |_| (0..random.usize(1..=longest)).map(|_| random.u32(2..toy::VOCABULARY as u32)).collect();
    (0..count).map(&mut sequence).collect()
}

/// Every sequence of at most `longest` tokens other than the end token.
fn all_outputs(longest: usize) -> Vec<Vec<u32>> {
    let mut outputs = vec![Vec::new()];
    let mut next = 0;
    while outputs[next].len() < longest {
        let stem = outputs[next].clone();
        let tokens = (0..toy::VOCABULARY as u32).filter(|&token| token != toy::END);
        outputs.extend(tokens.map(|token| [&stem[..], &[token]].concat()));
        next += 1;
    }
    outputs
}

fn best_by<Item>(items: impl IntoIterator<Item = Item>, score: impl Fn(&Item) -> f32) -> Item {
    items.into_iter().max_by(|a, b| score(a).total_cmp(&score(b))).expect("some items")
}
