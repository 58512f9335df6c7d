//! Puts a model's weights on a device: frozen, with a low-rank change, or trained whole.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Method, Result, TrainError, TrainSettings};
use crate::compute::plan::{MatrixId, VectorId};
use crate::compute::{ComputeError, Executor, InMemory, MatrixSource, MatrixUse};
use crate::model::architecture::original_name;
use crate::model::{HeadKind, MatrixRecipe, NamedTensor, Role, Spread, Trainable, VectorRecipe};

/// A vector that the optimiser changes.
pub struct Parameter {
    pub weights: VectorId,
    pub gradient: VectorId,
    pub moments: [VectorId; 2],
    pub numbers: usize,
    pub decays: bool,
    pub pieces: Vec<Piece>,
    /// What ops read in its place, and that vector's gradient. The host keeps them in step.
    pub derived: Option<(Spread, [VectorId; 2])>,
}

/// The part of a parameter that is saved as one tensor.
pub struct Piece {
    /// Its values are the rows before `range`, which no op reads.
    pub tensor: NamedTensor,
    range: Range<usize>,
}

/// The two factors of a low-rank change, with a block for each part of the matrix.
#[derive(Clone, Copy)]
pub struct Lora {
    pub down: VectorId,
    pub up: VectorId,
    pub blocks: usize,
}

/// Where a matrix of the ledger went. Products have their outputs padded to a multiple of 4.
#[derive(Clone, Copy)]
pub enum Placed {
    Frozen(MatrixId, Option<Lora>),
    Trained(VectorId),
}

#[derive(Default)]
pub struct Parameters {
    pub list: Vec<Parameter>,
    /// Indexed like the ledger's.
    pub matrices: Vec<Placed>,
    pub vectors: Vec<VectorId>,
    /// By the vector that ops read.
    pub gradients: FxHashMap<VectorId, VectorId>,
    /// Gradients pass back through a frozen matrix as a product with its transpose.
    pub transposes: FxHashMap<MatrixId, MatrixId>,
    /// A gain that leaves a norm's result as it is, by width.
    pub ones: FxHashMap<usize, VectorId>,
    pub rank: usize,
    pub scale: f32,
    /// The starting adapter's change to frozen parts, which the new adapter must keep.
    inherited: Vec<NamedTensor>,
}

impl Parameters {
    pub fn place(trainable: &mut Trainable, settings: &TrainSettings) -> Result<Self> {
        let Trainable { model, ledger, fresh, .. } = trainable;
        let parts = ledger.matrices.iter().flat_map(|matrix| &matrix.parts);
        let is_known = |frozen: &&String| {
            *frozen == EMBEDDINGS || parts.clone().any(|part| names_part(frozen, &part.name))
        };
        if let Some(unknown) = settings.frozen.iter().find(|frozen| !is_known(frozen)) {
            let example =
                parts.clone().map(|part| part.name.as_str()).rfind(|name| !name.is_empty());
            return Err(TrainError::Setting(format!(
                "no tensor's name starts with `{unknown}`; one is called `{}`",
                example.unwrap_or_default()
            )));
        }
        let mut own = Parameters::default();
        if let Method::Lora { rank, alpha } = settings.method {
            let inherited = parts.filter_map(|part| Some(part.delta.as_ref()?.rank));
            (own.rank, own.scale) =
                (inherited.fold(rank, usize::max).next_multiple_of(4), alpha / rank as f32);
        }
        let random = |name: &str, count, bound| fresh.uniform(name, count, bound);
        let mut placer =
            Placer { own, executor: model.executor.as_mut(), settings, random: &random };
        for recipe in &mut ledger.matrices {
            let placed = placer.matrix(recipe)?;
            placer.own.matrices.push(placed);
        }
        for recipe in &ledger.vectors {
            let placed = placer.vector(recipe)?;
            placer.own.vectors.push(placed);
        }
        let decoder = model.transformer.decoder.iter().map(|decoder| &decoder.stack);
        for stack in model.transformer.encoders.iter().chain(decoder) {
            placer
                .own
                .ones
                .insert(stack.width, placer.executor.add_vector(&vec![1.0; stack.width])?);
        }
        if placer.own.list.is_empty() {
            return Err(TrainError::Setting("every weight is frozen".into()));
        }
        Ok(placer.own)
    }

    /// The tensors to save, given each parameter's numbers.
    pub fn tensors(&self, values: &[Vec<f32>]) -> Vec<NamedTensor> {
        let trained = self.list.iter().zip(values).flat_map(|(parameter, values)| {
            parameter.pieces.iter().map(|Piece { tensor, range }| NamedTensor {
                values: [&tensor.values, &values[range.clone()]].concat(),
                ..tensor.clone()
            })
        });
        trained.chain(self.inherited.iter().cloned()).collect()
    }
}

const EMBEDDINGS: &str = "embeddings";

/// Whether `start` is whole parts of `name`, so that `layer.1` does not take in `layer.10`.
fn names_part(start: &str, name: &str) -> bool {
    name.strip_prefix(start.trim_end_matches('.'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

struct Placer<'a> {
    own: Parameters,
    executor: &'a mut dyn Executor,
    settings: &'a TrainSettings,
    random: &'a dyn Fn(&str, usize, f32) -> Vec<f32>,
}

impl Placer<'_> {
    fn is_frozen(&self, name: &str, is_table: bool) -> bool {
        let mut frozen = self.settings.frozen.iter();
        frozen.any(|frozen| {
            names_part(frozen, name)
                || names_part(frozen, original_name(name))
                || (is_table && frozen == EMBEDDINGS)
        })
    }

    fn trains_whole(&self, name: &str, is_table: bool) -> bool {
        let is_lora = matches!(self.settings.method, Method::Lora { .. });
        HeadKind::owns(name) || !(is_lora || self.is_frozen(name, is_table))
    }

    fn matrix(&mut self, recipe: &mut MatrixRecipe) -> Result<Placed> {
        let name = recipe.parts[0].name.clone();
        if recipe.role != Role::Computed && self.trains_whole(&name, recipe.role == Role::Table) {
            let mut tensors = Vec::new();
            for part in &recipe.parts {
                let values = part.whole().map_err(ComputeError::Weights)?;
                tensors.push(NamedTensor {
                    name: part.name.clone(),
                    shape: part.shape.to_vec(),
                    values,
                });
            }
            let width = recipe.parts[0].shape[1];
            return Ok(Placed::Trained(self.parameter(
                tensors,
                recipe.parts[0].skipped * width,
                width,
                true,
            )?));
        }
        let is_layer = matches!(recipe.role, Role::Layer | Role::GatedLayer);
        let lora = if is_layer && self.own.rank > 0 { self.lora(recipe)? } else { None };
        let source = recipe.stacked();
        if recipe.usage == MatrixUse::Lookup {
            return Ok(Placed::Frozen(self.executor.add_matrix(&source, MatrixUse::Lookup)?, None));
        }
        let (rows, columns) = (source.rows().next_multiple_of(4), source.columns());
        let mut values = vec![0.0; rows * columns];
        source.read(0, &mut values[..source.rows() * columns]).map_err(ComputeError::Weights)?;
        let matrix =
            self.executor.add_matrix(&InMemory { values: &values, columns }, recipe.usage)?;
        let usage =
            if recipe.role == Role::Table { MatrixUse::SparseProduct } else { MatrixUse::Product };
        let transpose = InMemory { values: &transposed(&values, columns), columns: rows };
        self.own.transposes.insert(matrix, self.executor.add_matrix(&transpose, usage)?);
        Ok(Placed::Frozen(matrix, lora))
    }

    /// Starts from the base's own adapter if it has one, and otherwise from no change.
    fn lora(&mut self, recipe: &mut MatrixRecipe) -> Result<Option<Lora>> {
        let (rank, is_frozen) = (self.own.rank, self.is_frozen(&recipe.parts[0].name, false));
        let (mut downs, mut ups) = (Vec::new(), Vec::new());
        for part in recipe.parts.iter_mut().filter(|part| !is_frozen || part.delta.is_some()) {
            let [outputs, inputs] = part.shape;
            let name =
                |factor| format!("{}.lora_{factor}.weight", part.name.trim_end_matches(".weight"));
            let mut down = (self.random)(&name('A'), rank * inputs, (inputs as f32).sqrt().recip());
            let mut up = vec![0.0; outputs * rank];
            if let Some(delta) = &part.delta {
                down[..delta.down.len()].copy_from_slice(&delta.down);
                for (new, old) in up.chunks_mut(rank).zip(delta.up.chunks(delta.rank)) {
                    new.iter_mut()
                        .zip(old)
                        .for_each(|(new, old)| *new = old * delta.scale / self.own.scale);
                }
            }
            downs.push(NamedTensor { name: name('A'), shape: vec![rank, inputs], values: down });
            ups.push(NamedTensor { name: name('B'), shape: vec![outputs, rank], values: up });
            part.delta.take_if(|_| !is_frozen);
        }
        if is_frozen {
            self.own.inherited.extend(downs.into_iter().chain(ups));
            return Ok(None);
        }
        let (down, up) = (self.parameter(downs, 0, 1, true)?, self.parameter(ups, 0, 1, true)?);
        Ok(Some(Lora { down, up, blocks: recipe.parts.len() }))
    }

    fn vector(&mut self, recipe: &VectorRecipe) -> Result<VectorId> {
        let mut used = recipe.as_used().into_owned();
        used.resize(used.len().next_multiple_of(4), 0.0);
        // Transformers keeps this bias as a constant.
        let name = recipe.names.first().filter(|&name| name != "final_logits_bias");
        if !name.is_some_and(|name| self.trains_whole(name, false)) {
            return Ok(self.executor.add_vector(&used)?);
        }
        let named = recipe.names.iter().zip(recipe.values.chunks(recipe.shape.iter().product()));
        let tensor = |(name, values): (&String, &[f32])| NamedTensor {
            name: name.clone(),
            shape: recipe.shape.clone(),
            values: values.to_vec(),
        };
        let weights = self.parameter(named.map(tensor).collect(), 0, 1, false)?;
        let (Some(spread), Some(parameter)) = (&recipe.spread, self.own.list.last_mut()) else {
            return Ok(weights);
        };
        let derived =
            [self.executor.add_vector(&used)?, self.executor.add_vector(&vec![0.0; used.len()])?];
        parameter.derived = Some((spread.clone(), derived));
        self.own.gradients.insert(derived[0], derived[1]);
        Ok(derived[0])
    }

    /// Joins tensors, less their first `skipped` numbers, padded to whole fours of `row` numbers.
    fn parameter(
        &mut self,
        tensors: Vec<NamedTensor>,
        skipped: usize,
        row: usize,
        decays: bool,
    ) -> Result<VectorId> {
        let (mut values, mut pieces) = (Vec::new(), Vec::new());
        for mut tensor in tensors {
            let start = values.len();
            values.extend(tensor.values.drain(skipped..));
            tensor.values.shrink_to_fit();
            pieces.push(Piece { tensor, range: start..values.len() });
        }
        values.resize(values.len().next_multiple_of(4 * row), 0.0);
        let (weights, numbers) = (self.executor.add_vector(&values)?, values.len());
        values.fill(0.0);
        let mut zeros = || self.executor.add_vector(&values);
        let (gradient, moments) = (zeros()?, [zeros()?, zeros()?]);
        self.own.gradients.insert(weights, gradient);
        self.own.list.push(Parameter {
            weights,
            gradient,
            moments,
            numbers,
            decays,
            pieces,
            derived: None,
        });
        Ok(weights)
    }
}

fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    /// Columns that share a line of the processor's cache.
    const BAND: usize = 16;
    let (rows, mut transposed) = (values.len() / columns, vec![0.0; values.len()]);
    transposed.par_chunks_mut(BAND * rows).enumerate().for_each(|(band, lines)| {
        for (row, values) in values.chunks(columns).enumerate() {
            lines
                .chunks_mut(rows)
                .zip(&values[band * BAND..])
                .for_each(|(line, value)| line[row] = *value);
        }
    });
    transposed
}
