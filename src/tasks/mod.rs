//! Text in, text out.

pub mod engine;
