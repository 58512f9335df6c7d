//! Failures to find, read or use a model.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use crate::compute::{BoxError, ComputeError};

/// Why a model could not be loaded or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// No folder, cached model or catalogue entry matches.
    #[error("{0}")]
    NotFound(String),
    /// The model lacks a file that it needs.
    #[error("{model} has no {missing}")]
    Incomplete {
        /// The model's id or folder.
        model: String,
        /// The file, or its alternatives.
        missing: String,
    },
    /// A file could not be fetched from the hub.
    #[error("cannot download {file} of {model}")]
    Download {
        /// The model's id.
        model: String,
        /// The file's name.
        file: String,
        /// What went wrong.
        source: BoxError,
    },
    /// A file could not be read.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// A file could not be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// A file is damaged or contradicts another.
    #[error("{}: {reason}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A file asks for something that is not implemented.
    #[error("{}: {feature} is not supported", path.display())]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// The architecture or setting.
        feature: String,
    },
    /// A language is unknown, missing, or not served by the model.
    #[error("{0}")]
    Language(String),
    /// The model cannot do what was asked of it.
    #[error("{0}")]
    Unsuitable(String),
    /// Text could not be turned into tokens.
    #[error("cannot tokenise the text: {0}")]
    Tokenize(String),
    /// The device could not be opened or could not take the weights.
    #[error(transparent)]
    Compute(#[from] ComputeError),
}

impl ModelError {
    pub(super) fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| ModelError::Read { path: path.to_owned(), source }
    }

    pub(super) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| ModelError::Write { path: path.to_owned(), source }
    }

    pub(super) fn invalid(path: &Path, reason: impl Display) -> Self {
        ModelError::Invalid { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(super) fn unsupported(path: &Path, feature: impl Display) -> Self {
        ModelError::Unsupported { path: path.to_owned(), feature: feature.to_string() }
    }
}

pub(super) type Result<T, E = ModelError> = std::result::Result<T, E>;
