//! Scoring, the review page, applying decisions and the server, as users meet them.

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
#[cfg(all(unix, feature = "server"))]
mod server;
mod support;
