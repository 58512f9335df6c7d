//! Scoring, the review page and applying decisions, as users meet them.

mod apply;
#[cfg(unix)]
mod browser;
mod facts;
mod job;
#[cfg(unix)]
mod page;
mod sacrebleu;
mod score;
mod support;
