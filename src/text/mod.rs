//! Sentences, protected spans and edit scripts.

mod alphabet;
pub(crate) mod checks;
mod diff;
pub(crate) mod edit_script;
mod glossary;
mod language;
pub(crate) mod letters;
mod markup;
mod outcome;
mod parallel;
pub(crate) mod passage;
mod quality;
mod rules;
mod triplet;
pub(crate) mod words;

pub(crate) use alphabet::Alphabet;
pub(crate) use diff::common;
pub use diff::{Change, ChangeKind, word_diff};
pub use edit_script::{Edit, Refusal, apply, transfer};
pub use glossary::{Glossary, GlossaryError, Term, TermKind};
pub(crate) use language::{Language, Languages};
pub use markup::{Code, CodeKind, Markup};
pub use outcome::{Flag, FlagKind, Outcome};
pub use parallel::Parallel;
pub use passage::placeholders;
pub use quality::{Doubt, Quality};
pub use rules::{Matching, Rule, RuleError};
pub use triplet::Triplet;

/// Compiles one of this module's own regular expressions.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("built-in patterns are valid")
}
