//! What it costs an editor to stray from the draft.

/// The editor's objective: `log P − edit_penalty · edits − conservativeness · unfamiliar tokens`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EditSettings {
    /// Nats for each token inserted, deleted or replaced.
    pub edit_penalty: f32,
    /// Nats for each token that is in neither the source nor the draft.
    pub conservativeness: f32,
    /// Nats by which an edit's log-probability must beat the draft's.
    pub margin: f32,
    /// Checks stretches of the draft in one pass. The result is the same without it, but slower.
    pub verify: bool,
}

/// The edit distance from an output so far to each prefix of the draft.
#[derive(Clone, Debug, Default)]
pub struct Distances {
    row: Vec<u32>,
    least: u32,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub tokens: Vec<u32>,
    pub settings: EditSettings,
    /// The tokens of source and draft, sorted.
    familiar: Vec<u32>,
    ends: Vec<u32>,
}

impl Draft {
    pub fn new(tokens: Vec<u32>, source: &[u32], ends: &[u32], settings: EditSettings) -> Self {
        let mut familiar = [source, &tokens].concat();
        familiar.sort_unstable();
        familiar.dedup();
        Draft { tokens, settings, familiar, ends: ends.to_vec() }
    }

    /// The distances of an empty output.
    pub fn start(&self) -> Distances {
        Distances { row: (0..=self.tokens.len() as u32).collect(), least: 0 }
    }

    /// Adds `token` to the output that `distances` describe.
    pub fn extend(&self, distances: &mut Distances, token: u32) {
        let row = &mut distances.row;
        let mut diagonal = row[0];
        row[0] += 1;
        for (index, &expected) in self.tokens.iter().enumerate() {
            let replaced = diagonal + u32::from(token != expected);
            diagonal = row[index + 1];
            row[index + 1] = replaced.min(diagonal + 1).min(row[index] + 1);
        }
        distances.least = row.iter().copied().fold(u32::MAX, u32::min);
    }

    /// The tokens that follow a closest prefix of the draft, and so add no edit.
    fn free_tokens<'a>(&'a self, distances: &'a Distances) -> impl Iterator<Item = u32> {
        let places = self.tokens.iter().zip(&distances.row);
        places.filter(|&(_, &distance)| distance == distances.least).map(|(&token, _)| token)
    }

    /// The penalty for `token` coming next. Over a whole output these add up to the objective's.
    pub fn cost(&self, distances: &Distances, token: u32) -> f32 {
        let EditSettings { edit_penalty, conservativeness, .. } = self.settings;
        if self.ends.contains(&token) {
            return edit_penalty * (distances.row[self.tokens.len()] - distances.least) as f32;
        }
        if self.free_tokens(distances).any(|free| free == token) {
            return 0.0;
        }
        edit_penalty
            + if self.familiar.binary_search(&token).is_ok() { 0.0 } else { conservativeness }
    }

    /// Every token that may cost less than others. Only these can win from outside the top few.
    pub fn cheap_tokens(&self, distances: &Distances) -> Vec<u32> {
        if self.settings.conservativeness > 0.0 {
            [&self.familiar[..], &self.ends].concat()
        } else if self.settings.edit_penalty > 0.0 {
            let mut tokens: Vec<_> = self.free_tokens(distances).collect();
            tokens.sort_unstable();
            tokens.dedup();
            tokens.extend(&self.ends);
            tokens
        } else {
            Vec::new()
        }
    }

    /// A bound on the length of [`Draft::cheap_tokens`].
    pub fn max_cheap_tokens(&self) -> usize {
        let penalized = self.settings.conservativeness > 0.0 || self.settings.edit_penalty > 0.0;
        if penalized { self.familiar.len() + self.ends.len() } else { 0 }
    }

    /// The rest of the draft, if an output that ends in `last` has rejoined it.
    pub fn continuation(&self, distances: &Distances, last: u32) -> &[u32] {
        let rejoins =
            |&end: &usize| self.tokens[end - 1] == last && distances.row[end] == distances.least;
        (1..=self.tokens.len()).find(rejoins).map_or(&[], |end| &self.tokens[end..])
    }
}
