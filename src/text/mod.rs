//! Sentences, protected spans and edit scripts.

mod markup;
mod outcome;

pub use markup::{Code, CodeKind, Markup};
pub use outcome::{Flag, FlagKind, Outcome};
