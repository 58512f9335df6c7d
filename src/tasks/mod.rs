//! Text in, text out: [`Translator`] and [`Editor`], and the unguarded [`engine`] below them.

pub mod augment;
pub mod contrast;
mod edit;
pub mod engine;
mod error;
mod estimate;
pub mod learn;
pub(crate) mod models;
mod progress;
pub mod raw;
mod rules;
mod stand_ins;
mod translate;

pub use edit::{EditOptions, Editor};
pub use error::TaskError;
pub use estimate::{
    Classifier, Estimate, Estimator, Prediction, Reranked, Steer, Steering, Tagged,
};
pub use models::{EditingModel, NoEditor, TranslationModel};
pub use translate::{TranslateOptions, Translator};
