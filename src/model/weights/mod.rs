//! Moving named tensors from a checkpoint to a device.

mod checkpoint;
mod lora;
mod matrix;

pub use checkpoint::{Checkpoint, Shards, WEIGHT_FILES};
pub use lora::{ADAPTER_CONFIG, ADAPTER_FILES, Adapter};

use super::error::{ModelError, Result};
use crate::compute::plan::{Linear, MatrixId, Norm, NormKind, VectorId};
use crate::compute::{Executor, InMemory, MatrixSource, MatrixUse};
use matrix::{Interleaved, Part, Stacked};

/// Rows compared to tell a tied table from a separately trained one.
const COMPARED_ROWS: usize = 64;

/// Whether a layer adds a bias.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bias {
    With,
    Without,
}

/// What a family's loader calls to fetch weights. Every shape is checked.
pub struct Weights<'a> {
    executor: &'a mut dyn Executor,
    checkpoint: Checkpoint,
    adapter: Option<Adapter>,
}

impl<'a> Weights<'a> {
    pub fn new(
        executor: &'a mut dyn Executor,
        checkpoint: Checkpoint,
        adapter: Option<Adapter>,
    ) -> Self {
        Weights { executor, checkpoint, adapter }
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
    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.checkpoint.open(name, shape)?.read_all()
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

    pub fn vector(&mut self, values: &[f32]) -> Result<VectorId> {
        Ok(self.executor.add_vector(values)?)
    }

    /// Stores a lookup table that the loader computed.
    pub fn computed_table(&mut self, values: &[f32], columns: usize) -> Result<MatrixId> {
        Ok(self.executor.add_matrix(&InMemory { values, columns }, MatrixUse::Lookup)?)
    }

    /// Stores a table of embeddings without its first `skipped` rows.
    pub fn table(
        &mut self,
        name: &str,
        shape: [usize; 2],
        skipped: usize,
        usage: MatrixUse,
    ) -> Result<MatrixId> {
        let part =
            Part { tensor: self.checkpoint.open(name, &shape)?, shape, skipped, delta: None };
        Ok(self.executor.add_matrix(&part, usage)?)
    }

    /// Stores linear layers, each shaped `[outputs, inputs]`, as one with their rows stacked.
    pub fn linear(&mut self, modules: &[String], shape: [usize; 2], bias: Bias) -> Result<Linear> {
        let parts = modules.iter().map(|module| self.part(module, shape)).collect::<Result<_>>()?;
        let weight = self.product(&Stacked(parts))?;
        if bias == Bias::Without {
            return Ok(Linear { weight, bias: None });
        }
        let biases =
            modules.iter().map(|module| self.values(&format!("{module}.bias"), &shape[..1]));
        let biases = biases.collect::<Result<Vec<_>>>()?.concat();
        Ok(Linear { weight, bias: Some(self.vector(&biases)?) })
    }

    /// Stores the activated and the linear half of a gated layer with their rows alternating.
    pub fn gated_linear(&mut self, modules: &[String; 2], shape: [usize; 2]) -> Result<Linear> {
        let halves = [self.part(&modules[0], shape)?, self.part(&modules[1], shape)?];
        Ok(Linear { weight: self.product(&Interleaved(halves))?, bias: None })
    }

    pub fn layer_norm(&mut self, module: &str, width: usize, epsilon: f32) -> Result<Norm> {
        let gain = self.vector(&self.values(&format!("{module}.weight"), &[width])?)?;
        let bias = self.vector(&self.values(&format!("{module}.bias"), &[width])?)?;
        Ok(Norm { kind: NormKind::Layer, epsilon, gain, bias: Some(bias) })
    }

    fn part(&mut self, module: &str, shape: [usize; 2]) -> Result<Part> {
        let tensor = self.checkpoint.open(&format!("{module}.weight"), &shape)?;
        let delta = match &mut self.adapter {
            Some(adapter) => adapter.take(module, shape)?,
            None => None,
        };
        Ok(Part { tensor, shape, skipped: 0, delta })
    }

    fn product(&mut self, source: &dyn MatrixSource) -> Result<MatrixId> {
        Ok(self.executor.add_matrix(source, MatrixUse::Product)?)
    }
}
