//! Moving named tensors from a checkpoint to a device.

mod checkpoint;
mod copier;
mod fresh;
mod ledger;
mod lora;
mod matrix;

pub use checkpoint::{Checkpoint, Shards, WEIGHT_FILES};
pub use copier::Copier;
pub use fresh::Fresh;
pub use ledger::{Ledger, MatrixRecipe, Role, Spread, VectorRecipe};
pub use lora::{ADAPTER_CONFIG, ADAPTER_FILES, Adapter};
pub use matrix::Part;

use super::error::{ModelError, Result};
use crate::compute::plan::{Linear, MatrixId, Norm, NormKind, VectorId};
use crate::compute::{Executor, MatrixUse};
use checkpoint::Tensor;
use copier::{Lineage, Origin, diagonal};
use matrix::{Interleaved, Stacked};

/// Rows compared to tell a tied table from a separately trained one.
const COMPARED_ROWS: usize = 64;

/// Whether a layer adds a bias.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bias {
    With,
    Without,
}

/// Where weights go.
pub enum Shelf<'a> {
    Device(&'a mut dyn Executor),
    /// For a trainer, which decides later how each is stored.
    Ledger(&'a mut Ledger),
}

/// What a family's loader calls to fetch weights. Every shape is checked.
pub struct Weights<'a> {
    shelf: Shelf<'a>,
    checkpoint: Checkpoint,
    adapter: Option<Adapter>,
    /// While it is set, a tensor that the files lack is drawn at random.
    pub fresh: Option<Fresh>,
    /// Whether a [`Copier`] makes its tensors. If not, the checkpoint has them.
    pub derives: bool,
    lineage: Lineage,
}

impl<'a> Weights<'a> {
    pub fn new(shelf: Shelf<'a>, checkpoint: Checkpoint, adapter: Option<Adapter>) -> Self {
        Weights {
            shelf,
            checkpoint,
            adapter,
            fresh: None,
            derives: true,
            lineage: Lineage::default(),
        }
    }

    pub fn copier(&mut self, prefix: &str) -> Copier<'_, 'a> {
        Copier { weights: self, prefix: prefix.to_owned() }
    }

    /// Fails if part of the adapter was not merged.
    pub fn finish(self) -> Result<()> {
        self.adapter.map_or(Ok(()), Adapter::finish)
    }

    /// Loads the layers named `{stack}.0`, `{stack}.1` and so on. The checkpoint must have no more.
    pub fn layers<T>(
        &mut self,
        stack: &str,
        count: usize,
        mut load: impl FnMut(&mut Self, &str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let next = format!("{stack}.{count}");
        if self.checkpoint.names().any(|name| name.starts_with(&format!("{next}."))) {
            let reason = format!("it has a layer `{next}` that the settings do not account for");
            return Err(ModelError::invalid(self.checkpoint.path(), reason));
        }
        (0..count).map(|index| load(self, &format!("{stack}.{index}"))).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.checkpoint.has(name)
    }

    /// The first of a tensor's `names` that the checkpoint has, or else the usual, first one.
    pub fn first_of<'n>(&self, names: &[&'n str]) -> &'n str {
        names.iter().find(|name| self.has(name)).unwrap_or(&names[0])
    }

    /// Reads a small tensor whole.
    pub fn values(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.open(name, shape)?.read_all()
    }

    /// An adapter's own copy of a tensor comes before the checkpoint's.
    fn open(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let replaced = self.adapter.as_mut().and_then(|adapter| adapter.take_whole(name, shape));
        let found = replaced.unwrap_or_else(|| match self.lineage.origins.get(name) {
            Some(Origin::Copy(original)) => self.checkpoint.open(original, shape),
            Some(&Origin::Diagonal(scale)) => Ok(diagonal(scale, shape)),
            None => self.checkpoint.open(name, shape),
        });
        match (found, self.fresh) {
            (Err(ModelError::Invalid { .. }), Some(fresh)) => Ok(fresh.tensor(name, shape)),
            (found, _) => found,
        }
    }

    /// Whether two tables agree on evenly spaced rows. Training apart changes every row.
    pub fn same_table(&self, names: [&str; 2], shape @ [rows, width]: [usize; 2]) -> Result<bool> {
        let sample = |name| -> Result<Vec<f32>> {
            let tensor = self.checkpoint.open(name, &shape)?;
            let mut values = vec![0.0; COMPARED_ROWS * width];
            for (index, row) in values.chunks_mut(width).enumerate() {
                tensor.read(index * rows / COMPARED_ROWS * width, row)?;
            }
            Ok(values)
        };
        Ok(sample(names[0])? == sample(names[1])?)
    }

    /// Stores tensors of one shape as one vector, each after the last.
    pub fn vector(&mut self, names: &[String], shape: &[usize]) -> Result<VectorId> {
        let values = names.iter().map(|name| self.values(name, shape));
        let values = values.collect::<Result<Vec<_>>>()?.concat();
        self.shelve_vector(VectorRecipe {
            names: names.to_vec(),
            shape: shape.to_vec(),
            values,
            spread: None,
        })
    }

    /// Stores a vector that follows from a tensor.
    pub fn spread(&mut self, name: &str, shape: &[usize], spread: Spread) -> Result<VectorId> {
        let (names, values) = (vec![name.to_owned()], self.values(name, shape)?);
        self.shelve_vector(VectorRecipe {
            names,
            shape: shape.to_vec(),
            values,
            spread: Some(spread),
        })
    }

    /// Stores a vector that the loader computed.
    pub fn computed_vector(&mut self, values: Vec<f32>) -> Result<VectorId> {
        self.shelve_vector(VectorRecipe {
            names: Vec::new(),
            shape: Vec::new(),
            values,
            spread: None,
        })
    }

    /// Stores a matrix that the loader computed.
    pub fn computed(
        &mut self,
        values: &[f32],
        columns: usize,
        usage: MatrixUse,
    ) -> Result<MatrixId> {
        let (tensor, shape) = (Tensor::from_values(values), [values.len() / columns, columns]);
        let part = Part { name: String::new(), tensor, shape, skipped: 0, delta: None };
        self.shelve(vec![part], Role::Computed, usage)
    }

    /// Stores a table of embeddings without its first `skipped` rows.
    pub fn table(
        &mut self,
        name: &str,
        shape: [usize; 2],
        skipped: usize,
        usage: MatrixUse,
    ) -> Result<MatrixId> {
        let tensor = self.open(name, &shape)?;
        let part = Part { name: name.to_owned(), tensor, shape, skipped, delta: None };
        self.shelve(vec![part], Role::Table, usage)
    }

    /// Stores linear layers, each shaped `[outputs, inputs]`, as one with their rows stacked.
    pub fn linear(&mut self, modules: &[String], shape: [usize; 2], bias: Bias) -> Result<Linear> {
        self.linear_in_role(modules, shape, bias, Role::Layer)
    }

    fn linear_in_role(
        &mut self,
        modules: &[String],
        shape: [usize; 2],
        bias: Bias,
        role: Role,
    ) -> Result<Linear> {
        let weight = self.layer(modules, shape, role)?;
        self.lineage.layers.insert(weight, (modules.to_vec(), shape, role));
        let biases: Vec<_> = modules.iter().map(|module| format!("{module}.bias")).collect();
        let bias = (bias == Bias::With).then(|| self.vector(&biases, &shape[..1])).transpose()?;
        Ok(Linear { weight, bias })
    }

    /// Stores the activated and the linear half of a gated layer with their rows alternating.
    pub fn gated_linear(&mut self, modules: &[String; 2], shape: [usize; 2]) -> Result<Linear> {
        self.linear_in_role(modules, shape, Bias::Without, Role::GatedLayer)
    }

    pub fn layer_norm(&mut self, module: &str, width: usize, epsilon: f32) -> Result<Norm> {
        let gain = self.vector(&[format!("{module}.weight")], &[width])?;
        let bias = self.vector(&[format!("{module}.bias")], &[width])?;
        Ok(Norm { kind: NormKind::Layer, epsilon, gain, bias: Some(bias) })
    }

    fn layer(&mut self, modules: &[String], shape: [usize; 2], role: Role) -> Result<MatrixId> {
        let mut parts = Vec::new();
        for module in modules {
            let name = format!("{module}.weight");
            let tensor = self.open(&name, &shape)?;
            let delta = self.adapter.as_mut().map(|adapter| adapter.take(module, shape));
            parts.push(Part {
                name,
                tensor,
                shape,
                skipped: 0,
                delta: delta.transpose()?.flatten(),
            });
        }
        self.shelve(parts, role, MatrixUse::Product)
    }

    fn shelve(&mut self, parts: Vec<Part>, role: Role, usage: MatrixUse) -> Result<MatrixId> {
        Ok(match (&mut self.shelf, role) {
            (Shelf::Device(device), Role::GatedLayer) => {
                device.add_matrix(&Interleaved(&parts), usage)?
            }
            (Shelf::Device(device), _) => device.add_matrix(&Stacked(&parts), usage)?,
            (Shelf::Ledger(ledger), _) => {
                ledger.matrices.push(MatrixRecipe { parts, role, usage });
                MatrixId(ledger.matrices.len() - 1)
            }
        })
    }

    fn shelve_vector(&mut self, recipe: VectorRecipe) -> Result<VectorId> {
        let lineage = (recipe.names.clone(), recipe.shape.clone(), recipe.spread.clone());
        let vector = match &mut self.shelf {
            Shelf::Device(device) => device.add_vector(&recipe.as_used())?,
            Shelf::Ledger(ledger) => {
                ledger.vectors.push(recipe);
                VectorId(ledger.vectors.len() - 1)
            }
        };
        self.lineage.vectors.insert(vector, lineage);
        Ok(vector)
    }
}
