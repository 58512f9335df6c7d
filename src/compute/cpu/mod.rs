//! The CPU executor. It serves machines without a GPU and is the kernels' oracle.

mod attention;
mod attention_gradient;
mod dense;
mod gradients;
mod lookup;
mod matmul;
mod optimizer;
mod pointwise;
mod predict;
mod quantize;
mod rows;
mod run;
mod small;
mod sparse;
mod weights;

use std::collections::VecDeque;
use std::time::Instant;

use super::plan::{CacheId, MatrixId, Op, Plan, VectorId};
use super::{
    Budget, ComputeError, Counters, Executor, Feed, MatrixSource, MatrixUse, Precision, ProgramId,
    Readback, Span,
};
use run::{Cache, Program, Workspace};
use weights::Weights;

/// Rows that each thread needs before reading the weights stops costing more than using them.
const ROWS_PER_THREAD: usize = 96;

/// Runs plans on rayon's threads, so `RAYON_NUM_THREADS` limits it.
pub struct CpuExecutor {
    pub(super) warnings: Vec<String>,
    weights: Weights,
    programs: Vec<Program>,
    workspace: Workspace,
    results: VecDeque<Readback>,
    counters: Counters,
    spans: Option<Vec<Span>>,
}

impl CpuExecutor {
    /// An executor without weights. CPUs have no fast `f16` product, so `F16` gives `F32`.
    pub fn new(precision: Precision) -> Self {
        let precision = if precision == Precision::Int8 { precision } else { Precision::F32 };
        CpuExecutor {
            warnings: Vec::new(),
            weights: Weights::new(precision),
            programs: Vec::new(),
            workspace: Workspace::default(),
            results: VecDeque::new(),
            counters: Counters::default(),
            spans: None,
        }
    }
}

impl Executor for CpuExecutor {
    fn name(&self) -> String {
        match rayon::current_num_threads() {
            1 => "CPU (1 thread)".to_string(),
            threads => format!("CPU ({threads} threads)"),
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    fn precision(&self) -> Precision {
        self.weights.precision
    }

    fn budget(&self) -> Budget {
        let rows = ROWS_PER_THREAD * rayon::current_num_threads().clamp(2, 8);
        Budget {
            rows,
            in_flight: 1,
            buffer_bytes: 1 << 31,
            // The system backs only the slots that get written.
            cache_bytes: 2 << 30,
            cache_number_bytes: size_of::<f32>() as u64,
        }
    }

    fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        usage: MatrixUse,
    ) -> Result<MatrixId, ComputeError> {
        self.weights.add_matrix(source, usage)
    }

    fn add_vector(&mut self, values: &[f32]) -> Result<VectorId, ComputeError> {
        Ok(self.weights.add_vector(values))
    }

    fn read_vector(&mut self, vector: VectorId) -> Result<Vec<f32>, ComputeError> {
        Ok(self.weights.vector(vector).to_vec())
    }

    fn write_vector(&mut self, vector: VectorId, values: &[f32]) -> Result<(), ComputeError> {
        values.clone_into(&mut self.weights.vectors[vector.0]);
        Ok(())
    }

    fn add_cache(&mut self, slots: usize, width: usize) -> Result<CacheId, ComputeError> {
        self.counters.allocations += 1;
        self.workspace.caches.push(Cache::new(slots, width)?);
        Ok(CacheId(self.workspace.caches.len() - 1))
    }

    fn compile(&mut self, plan: &Plan) -> Result<ProgramId, ComputeError> {
        self.programs.push(Program::new(plan));
        Ok(ProgramId(self.programs.len() - 1))
    }

    fn release_workspace(&mut self) {
        self.programs.clear();
        self.results.clear();
        self.workspace = Workspace::default();
    }

    fn submit(&mut self, program: ProgramId, feed: &Feed) -> Result<(), ComputeError> {
        let program = &self.programs[program.0];
        let mut readback = Readback::default();
        // Entering the pool once keeps its threads awake from one op to the next.
        rayon::scope(|_| {
            program.plan.ops.iter().try_for_each(|op| {
                let start = Instant::now();
                self.workspace.run(op, program, &mut self.weights, feed, &mut readback)?;
                if let Some(spans) = &mut self.spans {
                    spans.push(Span { name: op.name().into(), start, duration: start.elapsed() });
                }
                Ok::<_, ComputeError>(())
            })
        })?;
        self.counters.runs += 1;
        self.counters.dispatches += program.plan.ops.len() as u64;
        if let Some(result) = program.plan.result {
            readback.rows = self.workspace.read(result, program, feed).to_vec();
        }
        if program.plan.result.is_some() || matches!(program.plan.ops.last(), Some(Op::Predict(_)))
        {
            self.counters.readbacks += 1;
            self.results.push_back(readback);
        }
        Ok(())
    }

    fn receive(&mut self, readback: &mut Readback) -> Result<(), ComputeError> {
        let result = self.results.pop_front();
        *readback = result.ok_or_else(|| ComputeError::Unsupported("no run is waiting".into()))?;
        Ok(())
    }

    fn counters(&self) -> Counters {
        Counters { weight_bytes: self.weights.bytes as u64, ..self.counters }
    }

    fn profile(&mut self, enabled: bool) -> Vec<Span> {
        std::mem::replace(&mut self.spans, enabled.then(Vec::new)).unwrap_or_default()
    }
}
