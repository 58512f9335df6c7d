//! What can go wrong with a user's file.

use std::io;

/// A file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system could not read the file.
    #[error("cannot read {file}")]
    Read {
        /// The file's name.
        file: String,
        /// The system's reason.
        source: io::Error,
    },
    /// The system could not write the file.
    #[error("cannot write {file}")]
    Write {
        /// The file's name.
        file: String,
        /// The system's reason.
        source: io::Error,
    },
    /// Something is wrong at one place in the file.
    #[error("{file}, line {line}: {message}")]
    Line {
        /// The file's name.
        file: String,
        /// Counted from 1.
        line: usize,
        /// The cause, and the fix where there is one.
        message: String,
    },
    /// The file as a whole does not suit the request.
    #[error("{file}: {message}")]
    File {
        /// The file's name.
        file: String,
        /// The cause, and the fix where there is one.
        message: String,
    },
    /// Sources and drafts differ in number.
    #[error("{sources} has {source_count} {noun} but {drafts} has {draft_count}")]
    UnequalLengths {
        /// The name of the file of sources.
        sources: String,
        /// How many units it has.
        source_count: usize,
        /// The name of the file of drafts.
        drafts: String,
        /// How many units it has.
        draft_count: usize,
        /// What the format calls its units.
        noun: &'static str,
    },
}

impl Error {
    pub(super) fn at(file: &str, line: usize, message: impl ToString) -> Self {
        Error::Line { file: file.to_owned(), line, message: message.to_string() }
    }

    pub(crate) fn about(file: &str, message: impl ToString) -> Self {
        Error::File { file: file.to_owned(), message: message.to_string() }
    }

    pub(super) fn reading(file: &str) -> impl Fn(io::Error) -> Self {
        move |source| Error::Read { file: file.to_owned(), source }
    }

    pub(crate) fn writing(file: &str) -> impl Fn(io::Error) -> Self {
        move |source| Error::Write { file: file.to_owned(), source }
    }
}
