//! What the model asks of a device.

use std::fmt;
use std::time::{Duration, Instant};

use super::error::{BoxError, ComputeError};
use super::plan::{CacheId, MatrixId, Plan, Table, VectorId};

/// How weight matrices are stored. Sums and the residual stream are `f32` in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// The reference.
    F32,
    /// Half the memory. The default on a GPU.
    F16,
    /// A quarter of the memory. The default on the CPU.
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Precision::F32 => "f32",
            Precision::F16 => "f16",
            Precision::Int8 => "int8",
        })
    }
}

/// A weight matrix that is read a few rows at a time, so that loading never holds a second copy.
pub trait MatrixSource: Sync {
    /// The number of rows, which are a product's outputs.
    fn rows(&self) -> usize;

    /// The number of columns, which are a product's inputs.
    fn columns(&self) -> usize;

    /// Fills `values` with whole rows, from `first_row` on. Threads may call this at once.
    fn read(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError>;
}

/// A row-major matrix that is already in memory.
#[derive(Clone, Copy, Debug)]
pub struct InMemory<'a> {
    /// The rows, one after another.
    pub values: &'a [f32],
    /// Numbers in a row.
    pub columns: usize,
}

impl MatrixSource for InMemory<'_> {
    fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn read(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError> {
        values.copy_from_slice(&self.values[first_row * self.columns..][..values.len()]);
        Ok(())
    }
}

/// The ops that will read a matrix, which decide its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixUse {
    /// Matrix products.
    Product,
    /// Embedding lookups.
    Lookup,
    /// Both. Output layers ask for it even when no embedding is tied to them, so that a quantised
    /// executor can look up the rows of the likeliest tokens and score those precisely.
    Both,
    /// Products with the gradient of logits, where few numbers of a row matter. A quantised
    /// executor may replace the rest by an unbiased sample.
    SparseProduct,
}

/// A compiled plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramId(pub usize);

/// The inputs of one run.
#[derive(Clone, Debug, Default)]
pub struct Feed {
    /// The entries of each [`Table`], within the plan's capacities and naming only rows that exist.
    pub tables: Vec<Vec<u32>>,
    /// Candidates wanted for each row of a `Predict` op: at most `MAX_TOP_K` and the vocabulary.
    /// With 0, only the named tokens come back.
    pub top_k: usize,
}

impl Feed {
    /// Empty tables for `plan`.
    pub fn for_plan(plan: &Plan) -> Self {
        Feed { tables: vec![Vec::new(); plan.capacities.len()], top_k: 0 }
    }
}

impl std::ops::Index<Table> for Feed {
    type Output = Vec<u32>;

    fn index(&self, table: Table) -> &Vec<u32> {
        &self.tables[table.0]
    }
}

impl std::ops::IndexMut<Table> for Feed {
    fn index_mut(&mut self, table: Table) -> &mut Vec<u32> {
        &mut self.tables[table.0]
    }
}

/// A token and its log-probability.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Candidate {
    /// The token's id.
    pub token: u32,
    /// Not finite when any logit of the row was not.
    pub log_prob: f32,
}

/// What one run returns. Callers reuse it between runs.
#[derive(Clone, Debug, Default)]
pub struct Readback {
    /// `top_k` candidates for each predicted row, best first, with the lower token first on a tie.
    pub candidates: Vec<Candidate>,
    /// The log-probability of each named pair.
    pub named: Vec<f32>,
    /// The rows of the plan's `result`.
    pub rows: Vec<f32>,
}

/// What a device can hold and how much work suits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Rows in one run that keep the device busy and its submissions short.
    pub rows: usize,
    /// Runs worth having in flight at once.
    pub in_flight: usize,
    /// The largest value or cache, in bytes. A value takes at most 4 bytes a number.
    pub buffer_bytes: u64,
    /// Bytes to spend on all caches together.
    pub cache_bytes: u64,
    /// Bytes that a cache takes for one number.
    pub cache_number_bytes: u64,
}

/// Running totals of an executor's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counters {
    /// Plans run.
    pub runs: u64,
    /// Kernels launched.
    pub dispatches: u64,
    /// Transfers to the host.
    pub readbacks: u64,
    /// Buffers and bind groups created.
    pub allocations: u64,
    /// Bytes of weights held.
    pub weight_bytes: u64,
}

/// A named stretch of time, for profiles.
#[derive(Clone, Debug)]
pub struct Span {
    /// The kernel or host stage.
    pub name: String,
    /// When it began, on the host's clock.
    pub start: Instant,
    /// How long it took.
    pub duration: Duration,
}

/// Holds weights and runs plans, in the order of submission.
pub trait Executor: Send {
    /// The device's name, for summaries.
    fn name(&self) -> String;

    /// Why it is not the executor that the user would expect, if it is not.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// The precision in use, which is the nearest that the device has to the one requested.
    fn precision(&self) -> Precision;

    /// What the device can hold beside the weights added so far.
    fn budget(&self) -> Budget;

    /// Stores a weight matrix of any number of rows. Its columns are a multiple of 4.
    fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        usage: MatrixUse,
    ) -> Result<MatrixId, ComputeError>;

    /// Stores a weight vector.
    fn add_vector(&mut self, values: &[f32]) -> Result<VectorId, ComputeError>;

    /// A vector's numbers, once all runs so far have finished.
    fn read_vector(&mut self, vector: VectorId) -> Result<Vec<f32>, ComputeError>;

    /// Replaces all of a vector's numbers for later runs. Only a plan that trains may read it.
    fn write_vector(&mut self, vector: VectorId, values: &[f32]) -> Result<(), ComputeError>;

    /// Allocates `slots` rows of `width` numbers. A slot is written before it is read.
    fn add_cache(&mut self, slots: usize, width: usize) -> Result<CacheId, ComputeError>;

    /// Prepares a plan, with all the buffers that it needs at full capacity.
    fn compile(&mut self, plan: &Plan) -> Result<ProgramId, ComputeError>;

    /// Frees every cache and program and forgets unread results. Weights stay.
    fn release_workspace(&mut self);

    /// Starts a run of at least one row. It queues a result if its plan reads anything back.
    fn submit(&mut self, program: ProgramId, feed: &Feed) -> Result<(), ComputeError>;

    /// Waits for the oldest queued result.
    fn receive(&mut self, readback: &mut Readback) -> Result<(), ComputeError>;

    /// The totals so far.
    fn counters(&self) -> Counters;

    /// Starts or stops timing each kernel, and returns the spans since the last call.
    fn profile(&mut self, enabled: bool) -> Vec<Span>;
}
