//! Writes a small plan with seeded weights and inputs, the same on any executor.

use crate::compute::plan::{Linear, MatrixId, Op, Plan, Table, Value, VectorId};
use crate::compute::{BoxError, ComputeError, Executor, Feed, MatrixSource, MatrixUse};

pub type Built<T = ()> = Result<T, ComputeError>;

/// Entries that a table leaves unused, so that an overrun has somewhere to show.
const SPARE_ENTRIES: usize = 3;
/// Distinct input rows. A prime, so that no tile lines up with them.
const INPUT_ROWS: usize = 251;
/// Fills the inputs' low bits, so that rounding them shows.
const INPUT_SCALE: f32 = 0.9;

/// A plan and its feed, whose weights are on some executor.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub plan: Plan,
    pub feed: Feed,
    /// The position of the op under test.
    pub subject: usize,
}

/// Pseudo-random weights that `f16` and `int8` hold exactly, so only arithmetic can differ.
struct Synthetic {
    shape: [usize; 2],
    seed: u64,
    /// A power of two, near the largest weight.
    size: f32,
}

impl MatrixSource for Synthetic {
    fn rows(&self) -> usize {
        self.shape[0]
    }

    fn columns(&self) -> usize {
        self.shape[1]
    }

    fn read(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError> {
        for (row, values) in (first_row as u64..).zip(values.chunks_mut(self.columns())) {
            let mut random = fastrand::Rng::with_seed(self.seed ^ row);
            let unit = self.size / if random.bool() { 128.0 } else { 256.0 };
            values.fill_with(|| f32::from(random.i8(-127..=127)) * unit);
            values[random.usize(..values.len())] = 127.0 * unit;
        }
        Ok(())
    }
}

pub struct Builder<'a> {
    pub executor: &'a mut dyn Executor,
    pub random: fastrand::Rng,
    pub trial: Trial,
}

impl<'a> Builder<'a> {
    pub fn new(executor: &'a mut dyn Executor) -> Self {
        Builder { executor, random: fastrand::Rng::with_seed(7), trial: Trial::default() }
    }

    pub fn table(&mut self, entries: Vec<u32>) -> Table {
        let table = self.trial.plan.table(entries.len() + SPARE_ENTRIES);
        self.trial.feed.tables.push(entries);
        table
    }

    /// A table of `count` random entries below `limit`.
    pub fn indices(&mut self, count: usize, limit: usize) -> Table {
        let entries = (0..count).map(|_| self.random.u32(..limit as u32)).collect();
        self.table(entries)
    }

    pub fn matrix(&mut self, shape: [usize; 2], size: f32) -> Built<MatrixId> {
        let source = Synthetic { shape, seed: self.random.u64(..), size };
        self.executor.add_matrix(&source, MatrixUse::Both)
    }

    /// Numbers between `centre - 0.5` and `centre + 0.5`.
    pub fn vector(&mut self, numbers: usize, centre: f32) -> Built<VectorId> {
        let values: Vec<_> = (0..numbers).map(|_| centre + self.random.f32() - 0.5).collect();
        self.executor.add_vector(&values)
    }

    /// Weights whose products are about `gain` times as large as their inputs.
    pub fn linear(&mut self, shape: [usize; 2], bias: bool, gain: f32) -> Built<Linear> {
        let size = 4.0 * gain / (shape[1].isqrt().next_power_of_two() as f32);
        let weight = self.matrix(shape, size)?;
        Ok(Linear { weight, bias: bias.then(|| self.vector(shape[0], 0.0)).transpose()? })
    }

    /// A table for `count` rows of input.
    pub fn rows(&mut self, count: usize) -> Table {
        self.indices(count, INPUT_ROWS)
    }

    /// Random rows between -1 and 1, for a table from [`Builder::rows`].
    pub fn input(&mut self, rows: Table, width: usize) -> Built<Value> {
        let matrix = self.matrix([INPUT_ROWS, width], 1.0)?;
        Ok(self.op(rows, width, |output| Op::Embed {
            matrix,
            rows,
            scale: INPUT_SCALE,
            residual: None,
            output,
        }))
    }

    /// Adds an op that writes a new value.
    pub fn op(&mut self, rows: Table, width: usize, op: impl FnOnce(Value) -> Op) -> Value {
        let output = self.trial.plan.value(rows, width);
        self.trial.plan.ops.push(op(output));
        output
    }

    /// Makes the last op the one under test, and reads its output back.
    pub fn finish(mut self) -> Trial {
        self.trial.subject = self.trial.plan.ops.len() - 1;
        self.trial.plan.result = self.trial.plan.ops.last().and_then(Op::output);
        self.trial
    }
}
