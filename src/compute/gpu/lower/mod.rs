//! Turns a plan into steps, buffer sizes and rules for its feeds. It needs no device.

mod attention;
mod gradients;
mod pointwise;
mod predict;
mod product;
mod rows;
mod trained;
mod values;

use super::capabilities::Capabilities;
use super::feed::{Rule, Schema, ensure};
use super::inventory::{Bound, Cache, Inventory, Matrix};
use super::kernel::{Format, Kernel};
use super::selection::Selection;
use super::step::{Number, Resource, Step};
use crate::compute::ComputeError;
use crate::compute::plan::{CacheId, MatrixId, Op, Plan, Table, VectorId};
use values::Stored;

type Lowered<T = ()> = Result<T, ComputeError>;

/// What a plan is lowered for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub capabilities: &'a Capabilities,
    pub inventory: &'a Inventory,
    pub selection: &'a Selection,
    /// The most bytes of logits to hold at once.
    pub logit_bytes: u64,
}

/// Room in one of a program's buffers: `bytes` for each of a number.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub buffer: usize,
    pub count: Number,
    pub bytes: u64,
}

/// What a run reads back from the start of a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub enum Output {
    #[default]
    Nothing,
    /// `f32` rows, each padded to whole quads.
    Rows { buffer: usize, rows: Table, width: usize },
    /// Candidates, then the named tokens' log-probabilities.
    Predictions { buffer: usize, rows: Table, named: Table },
}

#[derive(Debug, Default)]
pub struct Blueprint {
    pub steps: Vec<Step>,
    pub schema: Schema,
    pub buffer_bytes: Vec<u64>,
    /// Everything that steps may write in those buffers.
    pub extents: Vec<Extent>,
    pub output: Output,
}

pub fn lower(plan: &Plan, target: Target) -> Lowered<Blueprint> {
    let buffer_of = plan.assign_buffers();
    let blueprint = Blueprint {
        schema: Schema { capacities: plan.capacities.clone(), ..Schema::default() },
        buffer_bytes: vec![0; buffer_of.iter().max().map_or(0, |last| last + 1)],
        ..Blueprint::default()
    };
    let values = vec![None; plan.shapes.len()];
    let mut lowering = Lowering {
        plan,
        target,
        buffer_of,
        values,
        blueprint,
        op: 0,
        narrowed: None,
        partials: None,
    };
    for (index, op) in plan.ops.iter().enumerate() {
        lowering.op = index;
        lowering.lower_op(op)?;
    }
    if let Some(result) = plan.result {
        let Stored { buffer, rows, width, .. } = lowering.stored(result)?;
        lowering.blueprint.output = Output::Rows { buffer, rows, width };
    }
    Ok(lowering.blueprint)
}

struct Lowering<'a> {
    plan: &'a Plan,
    target: Target<'a>,
    buffer_of: Vec<usize>,
    /// The values written so far.
    values: Vec<Option<Stored>>,
    blueprint: Blueprint,
    /// The position of the op being lowered.
    op: usize,
    /// The buffers for rows narrowed to `f16` and for their scales, which all products share.
    narrowed: Option<[usize; 2]>,
    /// The buffer for sums that are computed in parts.
    partials: Option<usize>,
}

impl<'a> Lowering<'a> {
    fn lower_op(&mut self, op: &Op) -> Lowered {
        match *op {
            Op::Embed { matrix, rows, scale, residual, output } => {
                self.embed(matrix, rows, scale, residual, output)
            }
            Op::Norm { input, norm, gather, output } => self.norm(input, norm, gather, output),
            Op::Matmul(matmul) => self.matmul(matmul),
            Op::Attention(attention) => self.attention(attention),
            Op::AttentionMap(attention) => self.attention_map(attention),
            Op::Softmax { input, log, output } => self.softmax(input, log, output),
            Op::Predict(predict) => self.predict(predict),
            Op::Pointwise(op) => self.pointwise(op),
            Op::Gather(op) => self.gather(op),
            Op::Scatter(op) => self.scatter(op),
            Op::Apply(op) => self.apply(op),
            Op::Outer(op) => self.outer(op),
            Op::SumRows { input, sum } => {
                let input = self.stored(input)?;
                self.sum_rows(Resource::Own(input.buffer), input.count(), 4 * input.quads(), sum)
            }
            Op::NormGradient(op) => self.norm_gradient(op),
            Op::AttentionGradient(op) => self.attention_gradient(op),
            Op::Loss(op) => self.loss(op),
            Op::Measure(op) => self.measure(op),
            Op::Update(op) => self.update(op),
        }
    }

    fn push(&mut self, step: Step) {
        self.blueprint.steps.push(Step { op: self.op, ..step });
    }

    fn require(&mut self, rule: Rule) {
        self.blueprint.schema.require(rule);
    }

    fn capacity(&self, table: Table) -> usize {
        self.plan.capacities[table.0]
    }

    fn new_buffer(&mut self) -> usize {
        self.blueprint.buffer_bytes.push(0);
        self.blueprint.buffer_bytes.len() - 1
    }

    /// Makes room in `buffer` for `bytes` for each of `count`, which is at most `capacity`.
    fn reserve(&mut self, buffer: usize, count: Number, capacity: usize, bytes: u64) {
        let size = &mut self.blueprint.buffer_bytes[buffer];
        *size = bytes.saturating_mul(capacity as u64).max(*size);
        self.blueprint.extents.push(Extent { buffer, count, bytes });
    }

    fn matrix(&self, id: MatrixId) -> Lowered<&'a Matrix> {
        self.target.inventory.matrices.get(id.0).ok_or_else(|| missing("matrix"))
    }

    fn cache(&self, id: CacheId) -> Lowered<Cache> {
        self.target.inventory.caches.get(id.0).copied().ok_or_else(|| missing("cache"))
    }

    /// The bound of a vector that must have `numbers` numbers. An absent vector counts as zeros.
    fn vector(&self, id: Option<VectorId>, numbers: usize) -> Lowered<Bound> {
        let Some(id) = id else { return Ok(Bound::default()) };
        let vector = self.target.inventory.vectors.get(id.0).ok_or_else(|| missing("vector"))?;
        ensure(vector.numbers >= numbers, "a weight vector is too short").map(|()| vector.bound)
    }

    fn vector_length(&self, id: VectorId) -> Lowered<usize> {
        let vector = self.target.inventory.vectors.get(id.0).ok_or_else(|| missing("vector"))?;
        Ok(vector.numbers)
    }

    fn operand_format(&self) -> Format {
        Format::of_operands(self.target.inventory.precision)
    }

    fn bind_shard(&self, step: Step, matrix: MatrixId, shard: usize) -> Step {
        let format = Format::of_weights(self.target.inventory.precision);
        step.bind_quads("weights", Resource::Shard(matrix, shard), format)
            .bind("scales", Resource::Scales(matrix, shard))
    }

    /// A kernel whose workgroup reduces `items` items, with a thread for each up to `most`.
    fn reducing(&self, file: &'static str, items: usize, most: usize) -> Kernel {
        let threads = items.next_power_of_two().clamp(32, most) as u32;
        Kernel::new(file)
            .with("THREADS", threads)
            .with("CLUSTER", self.target.capabilities.cluster(threads))
    }
}

fn missing(what: &str) -> ComputeError {
    ComputeError::Unsupported(format!("the plan names a {what} that does not exist"))
}
