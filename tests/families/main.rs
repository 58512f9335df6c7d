//! Every model family against Transformers, and what happens when a model's files are wrong.
//!
//! `scripts/tiny_models.py` and `scripts/model_references.py` write the fixtures.

mod damaged;
mod editors;
#[cfg(feature = "hub")]
mod hub;
mod languages;
mod management;
mod parity;
mod support;
mod tokenizers;
