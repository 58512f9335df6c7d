//! Derives the ops that compute every trained weight's gradient.

use super::{add, like, pointwise, untrainable};
use crate::compute::ComputeError;
use crate::compute::plan::{
    Apply, Attention, AttentionGradient, Function, Gather, Linear, Matmul, Norm, NormGradient, Op,
    Outer, Plan, Pointwise, Rows, Scatter, Value, VectorId,
};
use crate::train::parameters::Parameters;

/// Appends to an expanded plan that ends in its losses.
pub fn append(plan: &mut Plan, parameters: &Parameters) -> Result<(), ComputeError> {
    let (forward, count) = (plan.ops.clone(), plan.shapes.len());
    let mut walk =
        Walk { plan, parameters, learns: vec![false; count], gradients: vec![None; count] };
    for op in &forward {
        let is_trained = vectors_of(op).into_iter().any(|vector| walk.sum_for(vector).is_some());
        let learns = is_trained || op.inputs().any(|input| walk.learns[input.0]);
        op.outputs().for_each(|output| walk.learns[output.0] = learns);
    }
    for op in forward.iter().rev() {
        if let Op::Loss(loss) = op {
            walk.pass(loss.input, |_, _| loss.output);
        } else if let Some(gradient) = op.output().and_then(|output| walk.gradients[output.0]) {
            walk.through(op, gradient).ok_or_else(|| untrainable(op))?;
        }
    }
    Ok(())
}

/// The vectors that a forward op reads.
fn vectors_of(op: &Op) -> [Option<VectorId>; 2] {
    match *op {
        Op::Norm { norm, .. } => [Some(norm.gain), norm.bias],
        Op::Matmul(matmul) => [matmul.linear.bias, None],
        Op::Apply(apply) => [Some(apply.weights), apply.bias],
        Op::Attention(attention) => [attention.bias.map(|bias| bias.table), None],
        Op::Gather(Gather { source: Rows::Vector(table), .. }) => [Some(table), None],
        _ => [None; 2],
    }
}

struct Walk<'a> {
    plan: &'a mut Plan,
    parameters: &'a Parameters,
    /// Whether each forward value depends on a trained weight. No others need a gradient.
    learns: Vec<bool>,
    /// The gradient of each forward value, from the ops passed so far.
    gradients: Vec<Option<Value>>,
}

impl Walk<'_> {
    /// Where a vector's gradient is added up, if it is trained.
    fn sum_for(&self, vector: Option<VectorId>) -> Option<VectorId> {
        self.parameters.gradients.get(&vector?).copied()
    }

    /// Adds to the gradient of `value`, if it needs one, what `compute` returns.
    fn pass(&mut self, value: Value, compute: impl FnOnce(&mut Plan, Value) -> Value) {
        if self.learns[value.0] {
            let share = compute(self.plan, value);
            let earlier = self.gradients[value.0];
            self.gradients[value.0] =
                Some(earlier.map_or(share, |earlier| add(self.plan, earlier, share)));
        }
    }

    /// The same for an op that writes a value shaped like `value`.
    fn pass_op(&mut self, value: Value, op: impl FnOnce(Value) -> Op) {
        self.pass(value, |plan, value| {
            let output = like(plan, value);
            plan.ops.push(op(output));
            output
        });
    }

    fn through(&mut self, op: &Op, gradient: Value) -> Option<()> {
        match *op {
            Op::Norm { input, norm, .. } => self.norm(input, norm, gradient)?,
            Op::Matmul(Matmul { input, linear, .. }) => {
                self.bias(linear.bias, gradient);
                let transpose =
                    Linear { weight: *self.parameters.transposes.get(&linear.weight)?, bias: None };
                self.pass_op(input, |output| {
                    Op::Matmul(Matmul::plain(gradient, transpose, Some(output)))
                });
            }
            Op::Apply(apply @ Apply { input, blocks, scale, .. }) => {
                self.bias(apply.bias, gradient);
                let sum = self.sum_for(Some(apply.weights))?;
                self.plan.ops.push(Op::Outer(Outer { gradient, input, blocks, scale, sum }));
                self.pass_op(input, |output| {
                    Op::Apply(Apply {
                        input: gradient,
                        reversed: true,
                        bias: None,
                        output,
                        ..apply
                    })
                });
            }
            Op::Attention(attention) => self.attention(attention, gradient),
            Op::Pointwise(op) => self.pointwise(op, gradient)?,
            Op::Gather(Gather { source, rows, scale, .. }) => {
                let scatter = |destination| {
                    Op::Scatter(Scatter { input: gradient, rows, scale, destination })
                };
                match source {
                    Rows::Value(source) => {
                        self.pass_op(source, |output| scatter(Rows::Value(output)))
                    }
                    Rows::Vector(table) => {
                        self.plan.ops.push(scatter(Rows::Vector(self.sum_for(Some(table))?)))
                    }
                }
            }
            Op::Scatter(Scatter { input, rows, scale, .. }) => {
                self.pass_op(input, |output| {
                    Op::Gather(Gather { source: Rows::Value(gradient), rows, scale, output })
                });
            }
            _ => return None,
        }
        Some(())
    }

    fn bias(&mut self, bias: Option<VectorId>, input: Value) {
        self.plan.ops.extend(self.sum_for(bias).map(|sum| Op::SumRows { input, sum }));
    }

    fn norm(&mut self, input: Value, norm: Norm, gradient: Value) -> Option<()> {
        self.bias(norm.bias, gradient);
        if self.sum_for(Some(norm.gain)).is_some() {
            let gain = *self.parameters.ones.get(&self.plan.shape(input).width)?;
            let (plain, output) = (Norm { gain, bias: None, ..norm }, like(self.plan, input));
            self.plan.ops.push(Op::Norm { input, norm: plain, gather: None, output });
            let products = pointwise(self.plan, Function::Multiply, output, Some(gradient));
            self.bias(Some(norm.gain), products);
        }
        self.pass_op(input, |output| {
            Op::NormGradient(NormGradient { input, norm, gradient, residual: None, output })
        });
        Some(())
    }

    fn attention(&mut self, attention: Attention, gradient: Value) {
        let queries = like(self.plan, attention.queries);
        let keys = attention.keys.value().map(|keys| like(self.plan, keys));
        let bias = self.sum_for(attention.bias.map(|bias| bias.table));
        self.plan.ops.push(Op::AttentionGradient(AttentionGradient {
            attention,
            gradient,
            queries,
            keys,
            bias,
        }));
        self.pass(attention.queries, |_, _| queries);
        if let Some((value, keys)) = attention.keys.value().zip(keys) {
            self.pass(value, |_, _| keys);
        }
    }

    fn pointwise(&mut self, op: Pointwise, gradient: Value) -> Option<()> {
        let Pointwise { function, first, second, .. } = op;
        match function {
            Function::Add => {
                [first, second?].into_iter().for_each(|value| self.pass(value, |_, _| gradient))
            }
            Function::Multiply => {
                for (value, other) in [(first, second?), (second?, first)] {
                    self.pass(value, |plan, _| pointwise(plan, function, gradient, Some(other)));
                }
            }
            Function::Dropout { .. } => {
                self.pass(first, |plan, _| pointwise(plan, function, gradient, None))
            }
            Function::Activate(activation, gated) => {
                let slope = Function::ActivateGradient(activation, gated);
                self.pass(first, |plan, _| pointwise(plan, slope, first, Some(gradient)));
            }
            Function::ActivateGradient(..) => return None,
        }
        Some(())
    }
}
