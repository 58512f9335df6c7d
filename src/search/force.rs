//! Feeds a given target, to score it or to see what it attends to.

use super::Conventions;
use super::turn::{Needs, Predictions, Request, Search};
use crate::model::network::Reading;

/// What the model made of a given target. Each list has an entry for every target token and one
/// for the end token, unless the reading does not give it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forced {
    /// Each token's log-probability.
    pub log_probs: Vec<f32>,
    /// The logits from which each token was predicted, or its attention to each source token.
    pub rows: Vec<Vec<f32>>,
}

/// The search that follows a given target.
#[derive(Clone)]
pub struct Force {
    source: Vec<u32>,
    /// Start and forced tokens, the target, and the end token, which is never fed.
    tokens: Vec<u32>,
    opening: usize,
    reading: Reading,
    /// Predictions read so far.
    done: usize,
    forced: Forced,
}

impl Force {
    /// The opening tokens and `target` together must fit the decoder.
    pub fn new(
        source: Vec<u32>,
        target: &[u32],
        conventions: &Conventions,
        reading: Reading,
    ) -> Self {
        let end = conventions.ends.first().copied().unwrap_or(conventions.start);
        let tokens = [&[conventions.start], &conventions.forced[..], target, &[end]].concat();
        let opening = 1 + conventions.forced.len();
        Force { source, tokens, opening, reading, done: 0, forced: Forced::default() }
    }
}

impl Search for Force {
    type Output = Forced;

    fn source(&self) -> &[u32] {
        &self.source
    }

    fn needs(&self) -> Needs {
        let length = self.tokens.len() - 1;
        Needs {
            reading: self.reading,
            lanes: 1,
            expected_length: length,
            max_length: length,
            first_rows: length,
            max_rows: self.opening,
            max_named: length,
        }
    }

    fn request(&self, request: &mut Request) {
        let next = self.opening + self.done;
        let position = if self.done == 0 { 0 } else { next - 1 };
        // A target longer than a step goes in pieces.
        let end = (self.tokens.len() - 1).min(position + request.max_rows);
        request.feed(0, position, &self.tokens[position..end], end + 1 - next);
        if self.reading != Reading::Attention {
            for (index, &token) in self.tokens[next..=end].iter().enumerate() {
                request.name(index, [token]);
            }
        }
    }

    fn advance(&mut self, predictions: Predictions) -> Option<Forced> {
        for prediction in predictions.iter() {
            self.done += 1;
            self.forced.log_probs.extend(prediction.named().map(|named| named.log_prob));
            self.forced.rows.extend(match self.reading {
                Reading::Best => None,
                Reading::WholeRows => Some(
                    prediction
                        .row
                        .iter()
                        .map(|log_prob| log_prob + prediction.normalizer)
                        .collect(),
                ),
                Reading::Attention => Some(prediction.row[..self.source.len()].to_vec()),
            });
        }
        (self.opening + self.done == self.tokens.len()).then(|| std::mem::take(&mut self.forced))
    }
}
