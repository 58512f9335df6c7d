//! Training: tokens and labels in, a folder of weights out.
//!
//! A network's forward plan is expanded for the weights that are trained, and its backward plan
//! is derived from that. [`crate::tasks::learn`] trains editors, translators and estimators
//! from text.

mod checkpoint;
mod error;
mod example;
mod graph;
mod history;
mod learner;
mod parameters;
mod player;
mod plot;
mod run;
mod settings;
#[cfg(test)]
mod tests;
mod workshop;

pub use error::TrainError;
pub use example::{Example, Label};
pub use history::History;
pub use player::Player;
pub use run::{Progress, Trainer};
pub use settings::{Method, Schedule, TrainSettings};
pub use workshop::Workshop;

type Result<T, Error = TrainError> = std::result::Result<T, Error>;
