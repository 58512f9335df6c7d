//! Training data with a side that a machine wrote.
//!
//! Both functions take the translator as a closure, such as
//! `|batch| translator.translate(batch, &mut |_| {})`, and call it once.

use rayon::prelude::*;

use crate::metrics::{Metric, Ter};
use crate::text::{Markup, Outcome, Triplet};

/// Which machine translations to leave out. Empty ones always are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Filter {
    /// Those that failed a check.
    pub drop_flagged: bool,
    /// In triplets, those whose TER against the reference is higher, in percent.
    pub max_ter: Option<f64>,
}

impl Filter {
    fn text(&self, outcome: Outcome) -> Option<String> {
        let is_dropped = self.drop_flagged && !outcome.flags.is_empty();
        Some(outcome.target.text).filter(|text| !is_dropped && !text.trim().is_empty())
    }
}

/// Translates the source of each `(source, reference)`, and lets the reference stand in for a
/// correction, as the eSCAPE corpus does.
pub fn triplets<E>(
    mut pairs: Vec<(String, String)>,
    filter: Filter,
    translate: impl FnOnce(&[Markup]) -> Result<Vec<Outcome>, E>,
) -> Result<Vec<Triplet>, E> {
    pairs.retain(|(src, pe)| !src.trim().is_empty() && !pe.trim().is_empty());
    let outcomes = translate(&pairs.iter().map(|(src, _)| src.into()).collect::<Vec<_>>())?;
    let ter = Ter::FOR_EDITING;
    let triplets = pairs.into_par_iter().zip(outcomes).filter_map(|((src, pe), outcome)| {
        let mt = filter.text(outcome)?;
        let is_near = |most| ter.segment_score(&ter.count(&mt, &[&pe])) <= most;
        filter.max_ter.is_none_or(is_near).then_some(Triplet { src, mt, pe })
    });
    Ok(triplets.collect())
}

/// Returns `(machine translation, text)` pairs, for training in the opposite direction.
pub fn back_translate<E>(
    mut texts: Vec<String>,
    filter: Filter,
    translate: impl FnOnce(&[Markup]) -> Result<Vec<Outcome>, E>,
) -> Result<Vec<(String, String)>, E> {
    texts.retain(|text| !text.trim().is_empty());
    let outcomes = translate(&texts.iter().map(Markup::from).collect::<Vec<_>>())?;
    let pairs = outcomes.into_iter().zip(texts);
    Ok(pairs.filter_map(|(outcome, text)| Some((filter.text(outcome)?, text))).collect())
}
