//! Scoring, the review page and applying decisions, as users meet them.

mod apply;
#[cfg(unix)]
mod browser;
mod commands;
mod facts;
mod job;
#[cfg(unix)]
mod page;
mod real_files;
mod sacrebleu;
mod score;
mod support;
