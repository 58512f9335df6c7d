//! Lets an op add its result to a value in place, where a separate addition would follow it.

use crate::compute::plan::{Apply, Function, Matmul, NormGradient, Op, Plan, Pointwise, Value};

pub fn fuse_additions(plan: &mut Plan) {
    let mut last_read = vec![0; plan.shapes.len()];
    for (step, op) in plan.ops.iter().enumerate() {
        op.inputs().for_each(|input| last_read[input.0] = step);
    }
    let mut fused: Vec<Op> = Vec::with_capacity(plan.ops.len());
    for (step, &op) in plan.ops.iter().enumerate() {
        if let Op::Pointwise(Pointwise {
            function: Function::Add,
            first,
            second: Some(second),
            output,
        }) = op
            && let Some(previous) = fused.last_mut()
            && previous.output() == Some(second)
            && [last_read[first.0], last_read[second.0]] == [step; 2]
            && first != second
            && previous.inputs().all(|input| input != first)
            && let Some(adding) = adding_to(*previous, first, output)
        {
            *previous = adding;
        } else {
            fused.push(op);
        }
    }
    plan.ops = fused;
}

fn adding_to(op: Op, sum: Value, output: Value) -> Option<Op> {
    let residual = Some(sum);
    Some(match op {
        _ if op.residual().is_some() => return None,
        Op::Matmul(op) => Op::Matmul(Matmul { residual, output: Some(output), ..op }),
        Op::Apply(op) => Op::Apply(Apply { residual, output, ..op }),
        Op::NormGradient(op) => Op::NormGradient(NormGradient { residual, output, ..op }),
        _ => return None,
    })
}
