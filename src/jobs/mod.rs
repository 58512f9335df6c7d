//! Runs a task over a whole file.
//!
//! The file streams through in windows. Each window's outcomes go to a journal, which answers for
//! repeated segments and lets an interrupted job resume.

mod cues;
mod history;
mod job;
mod journal;
mod progress;
mod task;

pub use job::{Job, Mode};
pub use progress::progress_bar;
pub use task::{BoxError, Error, Record, Segment, SegmentError, Summary, Task};
