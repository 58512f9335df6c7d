//! Shows what a job did, and carries a reviewer's decisions back into the file.
//!
//! [`Facts`] streams a job's records as JSON, and a [`Page`] is that same JSON inside a web page.
//! The page exports [`Decisions`], which rewrite the file and serve as training [`Triplet`]s.

mod apply;
mod changes;
mod decisions;
pub(crate) mod estimates;
mod facts;
pub(crate) mod page;
mod tags;
mod terminal;
mod triplets;

pub use apply::Applied;
pub use decisions::{Decision, Decisions, Error, Verdict};
pub use estimates::{EstimateFacts, EstimateSummary};
pub use facts::{Facts, Header, Run, public_name};
pub use page::Page;
pub use tags::{Tag, without_tags};
pub use terminal::{harmless, terminal_diff};

pub use crate::text::Triplet;
