//! What a translation is scored by.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each feature's name, and its weight before tuning in a translator and in an editor. Those of
/// the phrase table come first.
const FEATURES: [(&str, f32, f32); 13] = [
    ("phrase", 0.2, 0.3),
    ("phrase_reverse", 0.2, 0.1),
    ("lexical", 0.15, 0.05),
    ("lexical_reverse", 0.15, 0.05),
    ("rarity", -0.2, -0.2),
    ("language_model", 0.5, 0.2),
    ("words", 1.0, 0.5),
    ("phrases", 0.0, 0.0),
    ("distortion", -0.3, -1.0),
    ("changed_words", 0.0, -0.3),
    ("changed_phrases", 0.0, -0.3),
    ("source_support", 0.0, 0.05),
    ("source_copies", 0.0, 0.0),
];

pub const COUNT: usize = FEATURES.len();
pub const LANGUAGE_MODEL: usize = 5;
pub const WORDS: usize = 6;
pub const PHRASES: usize = 7;
pub const DISTORTION: usize = 8;
pub const CHANGED_WORDS: usize = 9;
pub const CHANGED_PHRASES: usize = 10;
pub const SOURCE_SUPPORT: usize = 11;
pub const SOURCE_COPIES: usize = 12;

/// A value for each feature.
pub type Features = [f32; COUNT];

/// How much each feature counts in a translation's score. Stored by the features' names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, f32>", into = "BTreeMap<String, f32>")]
pub struct Weights(pub(in crate::phrase) Features);

impl Weights {
    pub(in crate::phrase) fn untuned(edits: bool) -> Self {
        Weights(FEATURES.map(|(_, translator, editor)| if edits { editor } else { translator }))
    }

    pub(in crate::phrase) fn score(&self, features: &Features) -> f32 {
        self.0.iter().zip(features).map(|(weight, value)| weight * value).sum()
    }
}

impl From<Weights> for BTreeMap<String, f32> {
    fn from(weights: Weights) -> Self {
        FEATURES.iter().map(|feature| feature.0.to_owned()).zip(weights.0).collect()
    }
}

impl TryFrom<BTreeMap<String, f32>> for Weights {
    type Error = String;

    fn try_from(named: BTreeMap<String, f32>) -> Result<Self, String> {
        let mut weights = [0.0; COUNT];
        for (weight, (name, ..)) in weights.iter_mut().zip(FEATURES) {
            let found = named.get(name).filter(|weight| weight.abs() <= 1e6);
            *weight = *found.ok_or_else(|| format!("the weight {name} is missing or too large"))?;
        }
        Ok(Weights(weights))
    }
}
