//! New weights that start from those a model already has.
//!
//! An adapter stores only its change to them, so loading derives them again, as training did.

use std::collections::HashMap;
use std::slice::SliceIndex;

use super::checkpoint::Tensor;
use super::{Bias, Role, Spread, Weights};
use crate::compute::plan::{Linear, MatrixId, Norm, VectorId};
use crate::model::error::{ModelError, Result};

/// What the handles were loaded from, and what new tensors start as.
#[derive(Default)]
pub(super) struct Lineage {
    pub layers: HashMap<MatrixId, (Vec<String>, [usize; 2], Role)>,
    pub vectors: HashMap<VectorId, Named>,
    pub origins: HashMap<String, Origin>,
}

/// The names and shape of a vector's tensors, and how it follows from them.
type Named = (Vec<String>, Vec<usize>, Option<Spread>);

pub(super) enum Origin {
    Copy(String),
    /// A multiple of the identity.
    Diagonal(f32),
}

pub(super) fn diagonal(scale: f32, shape: &[usize]) -> Tensor {
    let mut values = vec![0.0; shape.iter().product()];
    values.iter_mut().step_by(1 + shape.last().unwrap_or(&0)).for_each(|value| *value = scale);
    Tensor::from_values(&values)
}

/// Stores new weights under names that begin with a prefix.
pub struct Copier<'w, 'a> {
    pub(super) weights: &'w mut Weights<'a>,
    pub(super) prefix: String,
}

impl Copier<'_, '_> {
    /// Copies some of the layers that are stacked in `linear`.
    pub fn linear(
        &mut self,
        linear: Linear,
        parts: impl SliceIndex<[String], Output = [String]>,
    ) -> Result<Linear> {
        self.like(linear, parts, Origin::Copy)
    }

    /// A layer of zeros, shaped like `linear`.
    pub fn zeros(&mut self, linear: Linear) -> Result<Linear> {
        self.like(linear, .., |_| Origin::Diagonal(0.0))
    }

    /// Stacks square layers, each named and a multiple of the identity.
    pub fn diagonals(&mut self, parts: &[(&str, f32)], width: usize) -> Result<Linear> {
        let module = |&(name, scale): &(&str, f32)| {
            self.derive(&format!("{name}.weight"), Origin::Diagonal(scale));
            format!("{}.{name}", self.prefix)
        };
        let modules: Vec<_> = parts.iter().map(module).collect();
        self.weights.linear(&modules, [width; 2], Bias::Without)
    }

    pub fn norm(&mut self, norm: Norm) -> Result<Norm> {
        let (gain, bias) =
            (self.vector(norm.gain)?, norm.bias.map(|bias| self.vector(bias)).transpose()?);
        Ok(Norm { gain, bias, ..norm })
    }

    pub fn vector(&mut self, vector: VectorId) -> Result<VectorId> {
        let (names, shape, spread) =
            self.weights.lineage.vectors.get(&vector).ok_or_else(unknown)?.clone();
        let names: Vec<_> =
            names.iter().map(|name| self.derive(name, Origin::Copy(name.clone()))).collect();
        match (spread, &names[..]) {
            (Some(spread), [name]) => self.weights.spread(name, &shape, spread),
            _ => self.weights.vector(&names, &shape),
        }
    }

    fn like(
        &mut self,
        linear: Linear,
        parts: impl SliceIndex<[String], Output = [String]>,
        origin: fn(String) -> Origin,
    ) -> Result<Linear> {
        let (originals, shape, role) =
            self.weights.lineage.layers.get(&linear.weight).ok_or_else(unknown)?.clone();
        let mut modules = Vec::new();
        for module in originals[..].get(parts).ok_or_else(unknown)? {
            for name in ["weight", "bias"].map(|kind| format!("{module}.{kind}")) {
                self.derive(&name, origin(name.clone()));
            }
            modules.push(format!("{}.{module}", self.prefix));
        }
        let bias = if linear.bias.is_some() { Bias::With } else { Bias::Without };
        self.weights.linear_in_role(&modules, shape, bias, role)
    }

    /// Returns the new tensor's name.
    fn derive(&mut self, name: &str, origin: Origin) -> String {
        let name = format!("{}.{name}", self.prefix);
        if self.weights.derives {
            self.weights.lineage.origins.insert(name.clone(), origin);
        }
        name
    }
}

fn unknown() -> ModelError {
    ModelError::Unsuitable("the model has a part that cannot be copied".into())
}
