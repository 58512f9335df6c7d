//! Ties tokens, and the attention between them, back to the bytes of their texts.

use std::ops::Range;

use similar::{Algorithm, capture_diff_slices};

use crate::model::{Side, Tokenizer};

/// Soft word alignment of a source and its translation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alignment {
    /// The bytes of each source token, without spaces. A token that is only a space has none.
    pub source_spans: Vec<Range<usize>>,
    /// The bytes of each target token.
    pub target_spans: Vec<Range<usize>>,
    /// `weights[t][s]` is the attention of target token `t` to source token `s`. Attention to the
    /// language prefix and the end token is left out, so a row adds up to less than 1.
    pub weights: Vec<Vec<f32>>,
}

/// Tokenisers give no offsets and normalise their input, so the characters of the tokens are
/// matched with those of the text.
pub fn token_spans(
    text: &str,
    tokens: &[u32],
    tokenizer: &Tokenizer,
    side: Side,
) -> Vec<Range<usize>> {
    let visible = |character: &char| !character.is_whitespace();
    let (places, written): (Vec<_>, Vec<_>) =
        text.char_indices().filter(|(_, character)| visible(character)).unzip();
    let (mut decoded, mut token_ends) = (Vec::new(), Vec::new());
    for &token in tokens {
        decoded.extend(tokenizer.decode_visible(&[token], side).chars().filter(visible));
        token_ends.push(decoded.len());
    }
    // For each boundary between decoded characters, the written characters before it.
    let mut boundaries = vec![0; decoded.len() + 1];
    for change in capture_diff_slices(Algorithm::Myers, &decoded, &written) {
        let (from, to) = (change.old_range(), change.new_range());
        for step in 1..=from.len() {
            boundaries[from.start + step] = to.start + step * to.len() / from.len();
        }
    }
    let (mut first, mut spans) = (0, Vec::with_capacity(tokens.len()));
    for end in token_ends.into_iter().map(|end| boundaries[end]) {
        let start = places.get(first).copied().unwrap_or(text.len());
        spans.push(
            start..if end > first { places[end - 1] + written[end - 1].len_utf8() } else { start },
        );
        first = first.max(end);
    }
    spans
}
