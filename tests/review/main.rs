//! Scoring, the review page and applying decisions, as users meet them.

mod sacrebleu;
mod score;
mod support;
