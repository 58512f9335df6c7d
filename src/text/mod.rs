//! Sentences, protected spans and edit scripts.

mod diff;
mod edit_script;
mod glossary;
mod markup;
mod outcome;
mod rules;
mod words;

pub use diff::{Change, ChangeKind, word_diff};
pub use edit_script::{Edit, Refusal, apply, transfer};
pub use glossary::{Glossary, GlossaryError, Term, TermKind};
pub use markup::{Code, CodeKind, Markup};
pub use outcome::{Flag, FlagKind, Outcome};
pub use rules::{Matching, Rule, RuleError};
