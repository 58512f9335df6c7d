//! Why a task failed.

use super::engine::EngineError;

/// Why a batch of segments could not be translated or edited.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TaskError {
    /// The model or its device failed.
    #[error("{cause}")]
    Engine {
        /// The segment that it failed on, if the failure belongs to one.
        index: Option<usize>,
        /// The failure.
        cause: EngineError,
    },
    /// A segment's codes overlap, are out of order or lie outside its text.
    #[error("the segment's codes do not fit its text")]
    InvalidCodes {
        /// Which segment it is.
        index: usize,
    },
    /// A segment with inline tags was given to a raw task, which would lose them.
    #[error("the segment has inline tags, which --raw would lose")]
    RawTags {
        /// Which segment it is.
        index: usize,
    },
}

impl TaskError {
    /// The position in the batch of the segment that failed, if the failure belongs to one.
    pub fn index(&self) -> Option<usize> {
        match *self {
            TaskError::Engine { index, .. } => index,
            TaskError::InvalidCodes { index } | TaskError::RawTags { index } => Some(index),
        }
    }

    /// Blames the segment that the failed one was added for.
    pub(super) fn renumbered(mut self, owners: &[usize]) -> Self {
        if let TaskError::Engine { index: Some(index), .. } | TaskError::InvalidCodes { index } =
            &mut self
        {
            *index = owners[*index];
        }
        self
    }

    /// Renumbers an engine's failure from its inputs to their segments.
    pub(super) fn in_segment(
        cause: EngineError,
        segment_of: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        TaskError::Engine { index: cause.index().and_then(segment_of), cause }
    }
}

impl From<EngineError> for TaskError {
    fn from(cause: EngineError) -> Self {
        TaskError::Engine { index: None, cause }
    }
}
