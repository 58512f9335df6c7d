//! The guards of `translate` and `edit`, against models built to misbehave and against real ones.

mod content;
mod context;
mod editing;
mod markup;
mod real;
mod support;
mod terms;
