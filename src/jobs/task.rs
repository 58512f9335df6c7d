//! What a job asks of a task, and what it reports.

use serde::{Deserialize, Serialize};

use crate::formats;
use crate::text::{Markup, Outcome};

/// Any failure of a task or an observer.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// One piece of work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Segment {
    /// The text to translate.
    pub source: Markup,
    /// The translation to correct; none when translating.
    pub draft: Option<Markup>,
    /// The sources before it in its document, oldest first; see [`Job::with_context`].
    ///
    /// [`Job::with_context`]: super::Job::with_context
    pub context: Vec<Markup>,
    /// When editing, the draft of each of those. It is empty for one that has none.
    pub context_drafts: Vec<Markup>,
}

/// Work that turns segments into outcomes, such as translating or editing.
pub trait Task {
    /// How many segments it wants at once.
    fn window(&self) -> usize;

    /// Names everything besides the segments that outcomes depend on: model, device and options.
    /// A job resumes only under the same fingerprint.
    fn fingerprint(&self) -> String;

    /// Returns an outcome for each segment, in order. It may call `progress` with the number of
    /// segments finished since its last call. A failure over one segment is a [`SegmentError`].
    fn run(
        &mut self,
        segments: &[Segment],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, BoxError>;
}

/// A task's failure over one segment. The job replaces the index with a file and a line.
#[derive(Debug, thiserror::Error)]
#[error("segment {}", index + 1)]
pub struct SegmentError {
    /// The segment's place among those given to [`Task::run`].
    pub index: usize,
    /// The cause.
    pub source: BoxError,
}

/// What happened to one segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The unit's ordinal in the file, from 0, counting skipped units too.
    pub index: usize,
    /// The file's name for the unit, or else its number.
    pub id: String,
    /// Where the unit starts, counted from 1.
    pub line: usize,
    /// The text that was translated.
    pub source: Markup,
    /// The translation that was edited; none when translating.
    pub draft: Option<Markup>,
    /// The translation that overwriting replaced.
    pub replaced: Option<Markup>,
    /// The target as it was written, with its flags.
    pub outcome: Outcome,
}

/// A job's totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Segments that were translated or edited.
    pub segments: usize,
    /// The other units: blank, locked, already translated, or without a draft to edit.
    pub skipped: usize,
    /// Segments whose target differs from the one that the file had.
    pub changed: usize,
    /// Segments with at least one flag.
    pub flagged: usize,
    /// Segments that took the outcome of an earlier, identical one.
    pub repeated: usize,
    /// Segments whose outcome came from an interrupted run.
    pub resumed: usize,
    /// The mean quality score, if any segment has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_score: Option<f64>,
    /// A new character that the file's encoding lacks. The output is then UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub widened_for: Option<char>,
}

/// Why a job stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input, the output or the journal failed.
    #[error(transparent)]
    File(#[from] formats::Error),
    /// The task failed over one segment.
    #[error("{file}, line {line}")]
    Segment {
        /// The input's name.
        file: String,
        /// Where the segment starts.
        line: usize,
        /// The cause.
        source: BoxError,
    },
    /// The task failed as a whole.
    #[error(transparent)]
    Task(BoxError),
    /// The observer failed.
    #[error("cannot report a segment")]
    Observer(#[source] BoxError),
}
