//! How far a hypothesis has come with its required phrases.

/// Each entry lists phrases of which the output must hold one.
pub type Required = [Vec<Vec<u32>>];

fn is_met(phrases: &[Vec<u32>], tokens: &[u32]) -> bool {
    let holds = |phrase: &Vec<u32>| {
        phrase.is_empty() || tokens.windows(phrase.len()).any(|run| run == phrase)
    };
    phrases.is_empty() || phrases.iter().any(holds)
}

/// The phrases that are still wanted, each with how many of its tokens end `tokens`.
fn open_phrases<'a>(
    required: &'a Required,
    tokens: &'a [u32],
) -> impl Iterator<Item = (&'a [u32], usize)> {
    required.iter().filter(|phrases| !is_met(phrases, tokens)).flatten().map(|phrase| {
        let begun = (1..phrase.len()).rev().find(|&begun| tokens.ends_with(&phrase[..begun]));
        (phrase.as_slice(), begun.unwrap_or(0))
    })
}

pub fn all_met(required: &Required, tokens: &[u32]) -> bool {
    required.iter().all(|phrases| is_met(phrases, tokens))
}

/// The tokens that begin or continue a wanted phrase.
pub fn next_tokens<'a>(required: &'a Required, tokens: &'a [u32]) -> impl Iterator<Item = u32> {
    open_phrases(required, tokens).map(|(phrase, begun)| phrase[begun])
}

/// Entries met, then tokens of the phrase in progress. Only equals compete for a lane.
pub fn progress(required: &Required, tokens: &[u32]) -> (usize, usize) {
    let met = required.iter().filter(|phrases| is_met(phrases, tokens)).count();
    (met, open_phrases(required, tokens).map(|(_, begun)| begun).max().unwrap_or(0))
}
