//! A model's weights as a list of where each comes from, for a trainer.

use std::borrow::Cow;

use super::matrix::{Part, Stacked};
use crate::compute::{MatrixSource, MatrixUse};

/// A Transformer that was loaded into a ledger has handles that index these lists.
#[derive(Default)]
pub struct Ledger {
    pub matrices: Vec<MatrixRecipe>,
    pub vectors: Vec<VectorRecipe>,
}

/// What a matrix is to its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Layer,
    /// Its two parts are the activated and the linear half.
    GatedLayer,
    /// Has a row for each token, position or token type.
    Table,
    /// Is in no checkpoint, and is never trained.
    Computed,
}

pub struct MatrixRecipe {
    /// Never empty, and all of one shape.
    pub parts: Vec<Part>,
    pub role: Role,
    pub usage: MatrixUse,
}

impl MatrixRecipe {
    /// The parts, each below the last.
    pub fn stacked(&self) -> impl MatrixSource {
        Stacked(&self.parts)
    }
}

pub struct VectorRecipe {
    /// Empty for a vector that the loader computed.
    pub names: Vec<String>,
    /// The shape of each named tensor.
    pub shape: Vec<usize>,
    /// Their numbers, one tensor after another.
    pub values: Vec<f32>,
    pub spread: Option<Spread>,
}

impl VectorRecipe {
    /// The numbers that ops read.
    pub fn as_used(&self) -> Cow<'_, [f32]> {
        self.spread
            .as_ref()
            .map_or(self.values.as_slice().into(), |spread| spread.of(&self.values).into())
    }
}

/// Makes a vector of a tensor's numbers, scaled and in any order.
#[derive(Clone)]
pub struct Spread {
    /// Which of the tensor's numbers each of the vector's is.
    pub places: Vec<usize>,
    pub scale: f32,
}

impl Spread {
    pub fn of(&self, tensor: &[f32]) -> Vec<f32> {
        self.places.iter().map(|&place| self.scale * tensor[place]).collect()
    }

    /// The gradient of a tensor of `numbers` numbers, from its vector's.
    pub fn fold(&self, gradient: &[f32], numbers: usize) -> Vec<f32> {
        let mut folded = vec![0.0; numbers];
        self.places
            .iter()
            .zip(gradient)
            .for_each(|(&place, slope)| folded[place] += self.scale * slope);
        folded
    }
}
