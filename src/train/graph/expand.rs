//! Rewrites a forward plan for the weights as they were placed, with dropout and no fused ops.

use super::{add, pointwise, untrainable};
use crate::compute::ComputeError;
use crate::compute::plan::{
    Activation, Apply, Attention, Function, Gather, Keys, Linear, Matmul, Norm, Op, Plan,
    Pointwise, RelativeBias, Rows, Scatter, Table, Value, VectorId,
};
use crate::train::parameters::{Lora, Parameters, Placed};

/// Appends `forward` to `plan`, which has its tables, and returns what stands for its result.
pub fn expand(
    forward: &Plan,
    parameters: &Parameters,
    dropout: f32,
    seed: Table,
    plan: &mut Plan,
) -> Result<Value, ComputeError> {
    let values = vec![Value(0); forward.shapes.len()];
    let mut expander = Expander { forward, parameters, dropout, seed, plan, values };
    let mut last = Value(0);
    for op in &forward.ops {
        let old = op.output().ok_or_else(|| untrainable(op))?;
        last = expander.op(op, old).ok_or_else(|| untrainable(op))?;
        expander.values[old.0] = last;
    }
    Ok(forward.result.map_or(last, |result| expander.values[result.0]))
}

struct Expander<'a> {
    forward: &'a Plan,
    parameters: &'a Parameters,
    dropout: f32,
    seed: Table,
    plan: &'a mut Plan,
    /// What stands for each of the forward plan's values.
    values: Vec<Value>,
}

impl Expander<'_> {
    fn op(&mut self, op: &Op, old: Value) -> Option<Value> {
        let shape = self.forward.shape(old);
        let width = shape.width.next_multiple_of(4);
        if let Op::Matmul(matmul @ Matmul { store: None, .. }) = op {
            return Some(self.matmul(matmul, width));
        }
        let output = self.plan.value(shape.rows, width);
        let own = |value: Value| self.values[value.0];
        let expanded = match *op {
            Op::Embed { matrix, rows, scale, .. } => match self.parameters.matrices[matrix.0] {
                Placed::Frozen(matrix, _) => {
                    Op::Embed { matrix, rows, scale, residual: None, output }
                }
                Placed::Trained(table) => {
                    Op::Gather(Gather { source: Rows::Vector(table), rows, scale, output })
                }
            },
            Op::Norm { input, norm, gather: None, .. } => {
                let (gain, bias) =
                    (self.vector(norm.gain), norm.bias.map(|bias| self.vector(bias)));
                Op::Norm {
                    input: own(input),
                    norm: Norm { gain, bias, ..norm },
                    gather: None,
                    output,
                }
            }
            Op::Attention(attention) => Op::Attention(Attention {
                queries: own(attention.queries),
                keys: match attention.keys {
                    Keys::Packed => Keys::Packed,
                    Keys::Rows(keys) => Keys::Rows(own(keys)),
                    Keys::Cached { .. } => return None,
                },
                bias: attention
                    .bias
                    .map(|bias| RelativeBias { table: self.vector(bias.table), ..bias }),
                output,
                ..attention
            }),
            Op::Pointwise(op) => Op::Pointwise(Pointwise {
                first: own(op.first),
                second: op.second.map(own),
                output,
                ..op
            }),
            Op::Gather(op @ Gather { source: Rows::Value(source), .. }) => {
                Op::Gather(Gather { source: Rows::Value(own(source)), output, ..op })
            }
            Op::Scatter(op) => Op::Scatter(Scatter {
                input: own(op.input),
                destination: Rows::Value(output),
                ..op
            }),
            _ => return None,
        };
        self.plan.ops.push(expanded);
        Some(match *op {
            Op::Embed { residual: Some(sum), .. } => add(self.plan, self.values[sum.0], output),
            Op::Embed { .. } => self.drop_out(output),
            _ => output,
        })
    }

    fn matmul(&mut self, matmul: &Matmul, width: usize) -> Value {
        let input = self.values[matmul.input.0];
        let mut result = self.linear(input, matmul.linear, width << u8::from(matmul.gated));
        if matmul.activation != Activation::Identity || matmul.gated {
            let function = Function::Activate(matmul.activation, matmul.gated);
            let output = self.plan.value(self.plan.shape(input).rows, width);
            self.plan.ops.push(Op::Pointwise(Pointwise {
                function,
                first: result,
                second: None,
                output,
            }));
            result = self.drop_out(output);
        }
        let Some(residual) = matmul.residual else { return result };
        let dropped = self.drop_out(result);
        add(self.plan, self.values[residual.0], dropped)
    }

    fn linear(&mut self, input: Value, linear: Linear, width: usize) -> Value {
        let bias = linear.bias.map(|bias| self.vector(bias));
        let (weight, lora) = match self.parameters.matrices[linear.weight.0] {
            Placed::Trained(weights) => return self.apply(input, (weights, 1), 1.0, bias, width),
            Placed::Frozen(weight, lora) => (weight, lora),
        };
        let output = self.plan.value(self.plan.shape(input).rows, width);
        self.plan.ops.push(Op::Matmul(Matmul::plain(input, Linear { weight, bias }, Some(output))));
        let Some(Lora { down, up, blocks }) = lora else { return output };
        let narrow = self.apply(input, (down, 1), 1.0, None, blocks * self.parameters.rank);
        let change = self.apply(narrow, (up, blocks), self.parameters.scale, None, width);
        add(self.plan, output, change)
    }

    fn apply(
        &mut self,
        input: Value,
        (weights, blocks): (VectorId, usize),
        scale: f32,
        bias: Option<VectorId>,
        width: usize,
    ) -> Value {
        let output = self.plan.value(self.plan.shape(input).rows, width);
        self.plan.ops.push(Op::Apply(Apply {
            input,
            weights,
            blocks,
            reversed: false,
            scale,
            bias,
            residual: None,
            output,
        }));
        output
    }

    fn drop_out(&mut self, value: Value) -> Value {
        if self.dropout == 0.0 {
            return value;
        }
        let function =
            Function::Dropout { rate: self.dropout, site: value.0 as u32, seed: self.seed };
        pointwise(self.plan, function, value, None)
    }

    fn vector(&self, listed: VectorId) -> VectorId {
        self.parameters.vectors[listed.0]
    }
}
