//! From a network's forward plan to a plan that trains it.
//!
//! `expand` takes the fused ops apart, so that every value that a gradient needs exists.
//! `backward` appends each op's gradient. `fuse` then turns additions back into epilogues.

mod backward;
mod expand;
mod fuse;

use super::parameters::Parameters;
use crate::compute::ComputeError;
use crate::compute::plan::{
    Criterion, Function, Gather, Loss, Op, Plan, Pointwise, Rows, Table, Value, VectorId,
};

/// The tables that hold one criterion's labels.
#[derive(Clone, Copy)]
pub struct LabelTables {
    pub rows: Table,
    pub targets: Table,
    pub weights: Table,
}

/// What a plan is written for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub criteria: &'a [Criterion],
    /// The one criterion has a label for every row of the result, in order.
    pub labels_every_row: bool,
    /// Gains each label's loss.
    pub losses: VectorId,
    /// The dropout rate of a plan that adds to the gradients. Without it, only losses are added.
    pub learns: Option<f32>,
}

pub struct Graph {
    pub plan: Plan,
    /// Holds dropout's seed.
    pub seed: Table,
    pub labels: Vec<LabelTables>,
}

impl Graph {
    pub fn new(
        forward: &Plan,
        parameters: &Parameters,
        purpose: Purpose,
    ) -> Result<Self, ComputeError> {
        let mut plan =
            Plan { capacities: forward.capacities.clone(), trains: true, ..Plan::default() };
        let seed = plan.table(1);
        let result =
            expand::expand(forward, parameters, purpose.learns.unwrap_or(0.0), seed, &mut plan)?;
        let (shape, mut labels) = (plan.shape(result), Vec::new());
        for &criterion in purpose.criteria {
            let [rows, targets, weights] =
                [(); 3].map(|()| plan.table(plan.capacities[shape.rows.0]));
            let mut input = result;
            if !purpose.labels_every_row {
                input = plan.value(rows, shape.width);
                plan.ops.push(Op::Gather(Gather {
                    source: Rows::Value(result),
                    rows,
                    scale: 1.0,
                    output: input,
                }));
            }
            let (losses, output) = (purpose.losses, like(&mut plan, input));
            plan.ops.push(Op::Loss(Loss { input, criterion, targets, weights, losses, output }));
            labels.push(LabelTables { rows, targets, weights });
        }
        if purpose.learns.is_some() {
            backward::append(&mut plan, parameters)?;
        }
        fuse::fuse_additions(&mut plan);
        Ok(Graph { plan, seed, labels })
    }
}

/// Declares a value with the shape of `other`.
fn like(plan: &mut Plan, other: Value) -> Value {
    let shape = plan.shape(other);
    plan.value(shape.rows, shape.width)
}

/// Appends a pointwise op whose output is shaped like `first`.
fn pointwise(plan: &mut Plan, function: Function, first: Value, second: Option<Value>) -> Value {
    let output = like(plan, first);
    plan.ops.push(Op::Pointwise(Pointwise { function, first, second, output }));
    output
}

fn add(plan: &mut Plan, first: Value, second: Value) -> Value {
    pointwise(plan, Function::Add, first, Some(second))
}

fn untrainable(op: &Op) -> ComputeError {
    ComputeError::Unsupported(format!("this use of {} has no gradient", op.name()))
}
