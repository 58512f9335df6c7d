//! What a network learns from.

use crate::model::network::Input;
use crate::model::{Direction, EncoderInput};

/// What one row of a network's result should be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    /// Which of the run's criteria judges it.
    pub criterion: usize,
    /// The row, among its example's.
    pub row: u32,
    /// A class, or the bits of an `f32`.
    pub target: u32,
    /// Multiplies its loss. A batch's loss adds up each criterion's mean.
    pub weight: f32,
}

/// An input with its labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    /// What the network reads.
    pub input: Input,
    /// A decoder has one for each fed token, in order. A head has at most one for each row and
    /// criterion.
    pub labels: Vec<Label>,
}

impl Example {
    /// Teaches a decoder to write `target` and then `end`.
    pub fn of_text(source: Vec<u32>, target: &[u32], direction: &Direction, end: u32) -> Self {
        let second = [&[direction.decoder_start], &direction.forced[..], target].concat();
        let label = |(row, &target)| Label { criterion: 0, row, target, weight: 1.0 };
        let labels = (0..).zip(second[1..].iter().chain([&end])).map(label).collect();
        let sequences = vec![EncoderInput { tokens: source, token_types: Vec::new() }];
        Example { input: Input { sequences, second }, labels }
    }

    /// The tokens that the network reads, on both sides if it has a decoder.
    pub(super) fn tokens(&self, has_decoder: bool) -> usize {
        let sources = self.input.sequences.iter().map(|sequence| sequence.tokens.len());
        sources.sum::<usize>() + if has_decoder { self.input.second.len() } else { 0 }
    }
}
