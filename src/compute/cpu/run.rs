//! Finds each op's operands and hands them to its kernel.

use std::mem::take;

use super::attention::{Attend, KeyRows};
use super::matmul::Epilogue;
use super::predict::{OutputLayer, Wanted};
use super::rows::{normalize, softmax};
use super::small::View;
use super::weights::Weights;
use super::{attention_gradient, dense, gradients, optimizer, pointwise};
use crate::compute::plan::{
    Attention, Keys, Matmul, Op, Outer, Plan, Rows, Scatter, Value, VectorId,
};
use crate::compute::{ComputeError, Feed, Precision, Readback};

pub struct Program {
    pub plan: Plan,
    buffer_of: Vec<usize>,
}

impl Program {
    pub fn new(plan: &Plan) -> Self {
        Program { plan: plan.clone(), buffer_of: plan.assign_buffers() }
    }

    fn len(&self, value: Value, feed: &Feed) -> usize {
        let shape = self.plan.shape(value);
        feed[shape.rows].len() * shape.width
    }
}

pub struct Cache {
    values: Vec<f32>,
    width: usize,
}

impl Cache {
    /// Rows of exactly 4 KiB would all compete for the same few lines of the processor's cache.
    const PADDING: usize = 64;

    pub fn new(slots: usize, width: usize) -> Result<Self, ComputeError> {
        let values = bytemuck::try_zeroed_vec(slots.saturating_mul(width + Self::PADDING))
            .map_err(|()| ComputeError::OutOfMemory(format!("a cache of {slots} tokens")))?;
        Ok(Cache { values, width })
    }
}

/// The memory that programs share. Buffers grow to the largest run so far.
#[derive(Default)]
pub struct Workspace {
    pub caches: Vec<Cache>,
    buffers: Vec<Vec<f32>>,
    /// Holds a product on its way to a cache or to top-k.
    product: Vec<f32>,
}

/// All that an op may write.
struct Written<'a> {
    outputs: [&'a mut [f32]; 2],
    /// Those that [`changed_vectors`] names.
    vectors: &'a mut [Vec<f32>; 4],
    product: &'a mut Vec<f32>,
    readback: &'a mut Readback,
}

fn changed_vectors(op: &Op) -> [Option<VectorId>; 4] {
    let only = match *op {
        Op::Update(op) => return [op.weights, op.gradient, op.moments[0], op.moments[1]].map(Some),
        Op::Scatter(Scatter { destination: Rows::Vector(sum), .. })
        | Op::Outer(Outer { sum, .. })
        | Op::SumRows { sum, .. } => Some(sum),
        Op::AttentionGradient(op) => op.bias,
        Op::Loss(op) => Some(op.losses),
        Op::Measure(op) => Some(op.sums),
        _ => None,
    };
    [only, None, None, None]
}

impl Workspace {
    pub fn read(&self, value: Value, program: &Program, feed: &Feed) -> &[f32] {
        &self.buffers[program.buffer_of[value.0]][..program.len(value, feed)]
    }

    pub fn run(
        &mut self,
        op: &Op,
        program: &Program,
        weights: &mut Weights,
        feed: &Feed,
        readback: &mut Readback,
    ) -> Result<(), ComputeError> {
        // The op borrows what it writes alone, and the rest of the workspace beside it.
        let mut buffers: [Vec<f32>; 2] = Default::default();
        let mut outputs: [&mut [f32]; 2] = Default::default();
        for ((value, buffer), output) in op.outputs().zip(&mut buffers).zip(&mut outputs) {
            let (index, len) = (program.buffer_of[value.0], program.len(value, feed));
            self.buffers.resize(self.buffers.len().max(index + 1), Vec::new());
            *buffer = take(&mut self.buffers[index]);
            buffer.reserve_exact(len.saturating_sub(buffer.len()));
            buffer.resize(buffer.len().max(len), 0.0);
            *output = &mut buffer[..len];
        }
        let changed = changed_vectors(op);
        let mut vectors =
            changed.map(|id| id.map_or(Vec::new(), |id| take(&mut weights.vectors[id.0])));
        let mut product = take(&mut self.product);
        let result = match op {
            Op::Matmul(op) => self.multiply(op, program, weights, feed, &mut product, outputs[0]),
            _ => {
                let written =
                    Written { outputs, vectors: &mut vectors, product: &mut product, readback };
                self.compute(op, program, weights, feed, written)
            }
        };
        self.product = product;
        for (value, buffer) in op.outputs().zip(buffers) {
            self.buffers[program.buffer_of[value.0]] = buffer;
        }
        for (id, vector) in changed.into_iter().flatten().zip(vectors) {
            weights.vectors[id.0] = vector;
        }
        result
    }

    fn compute(
        &self,
        op: &Op,
        program: &Program,
        weights: &Weights,
        feed: &Feed,
        Written { outputs: [output, second_output], vectors, product, readback }: Written,
    ) -> Result<(), ComputeError> {
        let read = |value| self.read(value, program, feed);
        let width = |value| program.plan.shape(value).width;
        let view = |value| View::whole(read(value), width(value));
        let attend = |attention| self.attend(attention, program, weights, feed);
        let segments = |attention: &Attention| bytemuck::cast_slice(&feed[attention.segments]);
        match op {
            Op::Embed { matrix, rows, scale, residual, .. } => {
                weights.lookup(*matrix)?.embed(&feed[*rows], *scale, residual.is_some(), output);
            }
            Op::Norm { input, norm, gather, .. } => {
                let gather = gather.map(|table| feed[table].as_slice());
                normalize(read(*input), norm, weights, gather, output);
            }
            Op::Softmax { input, log, .. } => softmax(read(*input), width(*input), *log, output),
            Op::Attention(op) => attend(op).run(segments(op), output),
            Op::AttentionMap(op) => Attend { map: true, ..attend(op) }.run(segments(op), output),
            Op::Predict(op) => {
                let wanted = Wanted { top_k: feed.top_k, named: feed[op.named].as_chunks().0 };
                let matrix = weights.product(op.linear.weight)?;
                let bias = op.linear.bias.map(|bias| weights.vector(bias));
                let quantized = weights.precision == Precision::Int8;
                let precise = weights.lookup(op.linear.weight).ok().filter(|_| quantized);
                let layer = OutputLayer { matrix, bias, precise };
                layer.predict(read(op.input), wanted, product, readback)?;
            }
            Op::Matmul(_) => {}
            Op::Pointwise(op) => {
                let second = op.second.map_or(&[][..], read);
                pointwise::run(op.function, feed, view(op.first), second, output);
            }
            Op::Gather(op) => {
                let source = match op.source {
                    Rows::Value(value) => read(value),
                    Rows::Vector(vector) => weights.vector(vector),
                };
                pointwise::gather(source, width(op.output), &feed[op.rows], op.scale, output);
            }
            Op::Scatter(op) => {
                output.fill(0.0);
                let sums =
                    if let Rows::Value(_) = op.destination { output } else { &mut vectors[0] };
                pointwise::scatter(view(op.input), &feed[op.rows], op.scale, sums);
            }
            Op::Apply(op) => dense::apply(op, view(op.input), weights, output, width(op.output))?,
            Op::Outer(op) => dense::outer(op, view(op.gradient), view(op.input), &mut vectors[0])?,
            Op::SumRows { input, .. } => gradients::sum_rows(view(*input), &mut vectors[0]),
            Op::NormGradient(op) => {
                let gain = weights.vector(op.norm.gain);
                gradients::norm(op, read(op.input), read(op.gradient), gain, output);
            }
            Op::AttentionGradient(op) => {
                let (attend, segments) = (attend(&op.attention), segments(&op.attention));
                let outputs = [output, second_output];
                attention_gradient::run(
                    &attend,
                    segments,
                    read(op.gradient),
                    outputs,
                    &mut vectors[0],
                );
            }
            Op::Loss(op) => gradients::loss(op, feed, width(op.input), output, &mut vectors[0]),
            Op::Measure(op) => optimizer::measure(op, weights.vector(op.vector), &mut vectors[0]),
            Op::Update(op) => optimizer::update(op, feed, vectors),
        }
        Ok(())
    }

    fn attend<'a>(
        &'a self,
        op: &'a Attention,
        program: &Program,
        weights: &'a Weights,
        feed: &'a Feed,
    ) -> Attend<'a> {
        Attend {
            op,
            queries: self.read(op.queries, program, feed),
            query_width: program.plan.shape(op.queries).width,
            keys: self.key_rows(op, program, feed),
            bias: op.bias.map(|bias| weights.vector(bias.table)),
            output_width: program.plan.shape(op.output).width,
            map: false,
        }
    }

    fn key_rows<'a>(&'a self, op: &Attention, program: &Program, feed: &'a Feed) -> KeyRows<'a> {
        let rows_of = |value, first_column| KeyRows {
            values: self.read(value, program, feed),
            width: program.plan.shape(value).width,
            first_column,
            slots: None,
        };
        match op.keys {
            Keys::Packed => rows_of(op.queries, op.heads * op.head_width),
            Keys::Rows(value) => rows_of(value, 0),
            Keys::Cached { cache, slots } => {
                let Cache { values, width } = &self.caches[cache.0];
                KeyRows {
                    values,
                    width: width + Cache::PADDING,
                    first_column: 0,
                    slots: Some(&feed[slots]),
                }
            }
        }
    }

    fn multiply(
        &mut self,
        op: &Matmul,
        program: &Program,
        weights: &Weights,
        feed: &Feed,
        product: &mut Vec<f32>,
        output: &mut [f32],
    ) -> Result<(), ComputeError> {
        let input = self.read(op.input, program, feed);
        if let Some(matrix) = weights.sparse(op.linear.weight) {
            matrix.multiply(input, op.residual.is_some(), output);
            return Ok(());
        }
        let matrix = weights.product(op.linear.weight)?;
        let epilogue = Epilogue {
            bias: op.linear.bias.map(|bias| weights.vector(bias)),
            activation: op.activation,
            gated: op.gated,
            accumulate: op.residual.is_some(),
        };
        let Some(store) = op.store else {
            return matrix.multiply(input, epilogue, output);
        };
        let slots = &feed[store.slots];
        product.resize(product.len().max(slots.len() * matrix.outputs), 0.0);
        matrix.multiply(input, epilogue, &mut product[..slots.len() * matrix.outputs])?;
        let Cache { values, width } = &mut self.caches[store.cache.0];
        let kept = matrix.outputs - *width;
        for (row, (product, &slot)) in product.chunks_exact(matrix.outputs).zip(slots).enumerate() {
            output[row * kept..][..kept].copy_from_slice(&product[..kept]);
            values[slot as usize * (*width + Cache::PADDING)..][..*width]
                .copy_from_slice(&product[kept..]);
        }
        Ok(())
    }
}
