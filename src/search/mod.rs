//! Search on the host: greedy, sampling, beam, scoring and draft verification.
//!
//! Each is a small state machine that asks for a turn of the decoder and reads the answer.
//! [`Batcher`] runs many of them together, and sees the model only as a
//! [`Decoder`](crate::model::network::Decoder).

mod batch;
mod beam;
mod constraints;
mod draft;
mod force;
mod generate;
mod problem;
mod sampling;
mod settings;
#[cfg(test)]
mod tests;
mod turn;
mod verify;
mod walk;

pub use batch::{Batcher, Statistics};
pub use draft::EditSettings;
pub use force::{Force, Forced};
pub use generate::Generate;
pub use problem::{Conventions, Hypothesis, Problem};
pub use settings::{Sampling, Settings};
pub use turn::Search;
pub use verify::{Revise, Revision};

use crate::compute::ComputeError;

/// Why a search failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SearchError {
    /// The device failed.
    #[error(transparent)]
    Compute(#[from] ComputeError),
    /// The model gave NaN or infinity.
    #[error(
        "the model's logits are not finite: its weights are damaged, or it overflows this precision (try --precision f32)"
    )]
    NotFinite {
        /// Which search it happened in.
        index: usize,
    },
    /// A setting is out of range.
    #[error("{0}")]
    Setting(String),
}
