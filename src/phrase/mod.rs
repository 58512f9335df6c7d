//! Statistical translation: word alignment, and a phrase-based translator and editor.
//!
//! It learns from counts alone, for any pair of languages, with no download and no device.
//!
//! ```no_run
//! use postedit::phrase::PhraseModel;
//! use postedit::tasks::{EditOptions, Editor};
//!
//! let model = PhraseModel::load("my-editor".as_ref())?;
//! let mut editor = Editor::new(model, EditOptions::default());
//! let outcome = editor.edit_text("Click the tab.", "Klicken Sie auf den Tabulator.")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
mod decode;
mod folder;
mod language_model;
mod model;
mod table;
mod terms;
mod tokens;
mod train;

pub use align::{AlignedCorpus, Probabilities};
pub use decode::Weights;
pub use model::{PhraseConfig, PhraseModel, Role};
pub use terms::Suggestion;
pub use train::{Report, Stage, Training};

/// Why a statistical model could not be trained, saved or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PhraseError {
    /// There is not enough to learn from.
    #[error("{found} different segments are too few; at least {needed} are needed")]
    TooLittle {
        /// The usable segments.
        found: usize,
        /// The fewest that will do.
        needed: usize,
    },
    /// The counts would not fit in memory.
    #[error("the text has over {} million words on one side; use a part of it", tokens::MOST_TOKENS / 1_000_000)]
    TooMuch,
    /// A model's files are damaged or of another version, or it does not suit the job.
    #[error("{folder}: {reason}")]
    Model {
        /// Its folder.
        folder: String,
        /// What is wrong.
        reason: String,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] crate::formats::Error),
    /// The held-out segments could not be scored.
    #[error(transparent)]
    Score(#[from] crate::metrics::Error),
}
