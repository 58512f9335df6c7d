//! Runs a model on single sentences, as they are: no splitting, protection or guards.

mod alignment;
mod corrector;
mod drafts;
mod encoder;
mod gate;
mod generator;
mod runtime;
mod script;

pub use alignment::Alignment;
pub(super) use alignment::token_spans;
pub use corrector::{Corrector, Proposal};
pub use encoder::SourceEncoder;
pub use gate::Weighed;
pub use generator::{Generator, Request, Translation};
pub use runtime::Runtime;
pub(crate) use script::Notation;

use crate::compute::ComputeError;
use crate::model::ModelError;
use crate::search::SearchError;

/// Why an engine failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// The model could not be loaded, or does not suit the job.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The device or a setting failed.
    #[error(transparent)]
    Search(#[from] SearchError),
    /// A text has more tokens than the model can take.
    #[error("the text has {tokens} tokens and the model takes at most {limit}")]
    TooLong {
        /// Which of the inputs it is.
        index: usize,
        /// Its tokens, special ones included.
        tokens: usize,
        /// The model's limit.
        limit: usize,
    },
    /// A model that is shared between threads gave up on the inputs.
    #[error("the model stopped before it had answered")]
    Stopped,
}

impl EngineError {
    /// Which of the inputs failed, if the failure belongs to one.
    pub fn index(&self) -> Option<usize> {
        match *self {
            EngineError::TooLong { index, .. }
            | EngineError::Search(SearchError::NotFinite { index }) => Some(index),
            _ => None,
        }
    }

    /// Gives a failure another index, where inputs and the work on them are not one to one.
    pub(crate) fn renumbered(mut self, input_of: impl FnOnce(usize) -> usize) -> Self {
        if let EngineError::TooLong { index, .. }
        | EngineError::Search(SearchError::NotFinite { index }) = &mut self
        {
            *index = input_of(*index);
        }
        self
    }
}

impl From<ComputeError> for EngineError {
    fn from(error: ComputeError) -> Self {
        EngineError::Search(error.into())
    }
}

type Result<T, Error = EngineError> = std::result::Result<T, Error>;

fn check_length(index: usize, tokens: usize, limit: usize) -> Result<()> {
    if tokens <= limit { Ok(()) } else { Err(EngineError::TooLong { index, tokens, limit }) }
}
