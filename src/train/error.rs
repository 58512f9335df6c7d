//! Why training failed.

use std::io;
use std::path::{Path, PathBuf};

use crate::compute::ComputeError;
use crate::model::ModelError;

/// Why a model could not be trained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// The base model could not be read, or the new one written.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The device failed.
    #[error(transparent)]
    Compute(#[from] ComputeError),
    /// A setting is out of range, or does not suit the model.
    #[error("{0}")]
    Setting(String),
    /// The examples cannot be learnt from.
    #[error("{0}")]
    Data(String),
    /// The loss grew or stopped being a number.
    #[error(
        "training diverged at step {step}, where the loss was {loss:.3}; run it again with a \
         --learning-rate below {rate}, and it goes on from the last good checkpoint in {}",
        folder.display()
    )]
    Diverged {
        /// The step, from 1.
        step: usize,
        /// Its loss.
        loss: f32,
        /// The learning rate that was set.
        rate: f32,
        /// Holds the checkpoint.
        folder: PathBuf,
    },
    /// A file could not be written. Any earlier checkpoint is still there.
    #[error("cannot write {}; once that is mended, the same command goes on from the last checkpoint", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// The output folder or a checkpoint is in the way.
    #[error("{}: {reason}", path.display())]
    Occupied {
        /// The folder or file.
        path: PathBuf,
        /// What is wrong, and what to do.
        reason: String,
    },
}

impl TrainError {
    pub(super) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| TrainError::Write { path: path.to_owned(), source }
    }

    pub(super) fn occupied(path: &Path, reason: impl ToString) -> Self {
        TrainError::Occupied { path: path.to_owned(), reason: reason.to_string() }
    }
}
