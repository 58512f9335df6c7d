//! Finds each op's operands and hands them to its kernel.

use super::attention::{Attend, KeyRows};
use super::matmul::Epilogue;
use super::predict::{OutputLayer, Wanted};
use super::rows::{normalize, softmax};
use super::weights::Weights;
use crate::compute::plan::{Attention, Keys, Matmul, Op, Plan, Value};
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

impl Workspace {
    pub fn read(&self, value: Value, program: &Program, feed: &Feed) -> &[f32] {
        &self.buffers[program.buffer_of[value.0]][..program.len(value, feed)]
    }

    pub fn run(
        &mut self,
        op: &Op,
        program: &Program,
        weights: &Weights,
        feed: &Feed,
        readback: &mut Readback,
    ) -> Result<(), ComputeError> {
        let place = op.output().map(|value| (program.buffer_of[value.0], program.len(value, feed)));
        // The op borrows its output's buffer alone, and the rest of the workspace beside it.
        let mut buffer = Vec::new();
        if let Some((index, len)) = place {
            self.buffers.resize(self.buffers.len().max(index + 1), Vec::new());
            buffer = std::mem::take(&mut self.buffers[index]);
            buffer.resize(buffer.len().max(len), 0.0);
        }
        let mut product = std::mem::take(&mut self.product);
        let output = &mut buffer[..place.map_or(0, |(_, len)| len)];
        let read = |value| self.read(value, program, feed);
        match op {
            Op::Embed { matrix, rows, scale, residual, .. } => {
                weights.lookup(*matrix)?.embed(&feed[*rows], *scale, residual.is_some(), output);
            }
            Op::Norm { input, norm, gather, .. } => {
                let gather = gather.map(|table| feed[table].as_slice());
                normalize(read(*input), norm, weights, gather, output);
            }
            Op::Softmax { input, log, .. } => {
                softmax(read(*input), program.plan.shape(*input).width, *log, output);
            }
            Op::Attention(attention) | Op::AttentionMap(attention) => {
                let attend = Attend {
                    op: attention,
                    queries: read(attention.queries),
                    query_width: program.plan.shape(attention.queries).width,
                    keys: self.key_rows(attention, program, feed),
                    bias: attention.bias.map(|bias| weights.vector(bias.table)),
                    output_width: program.plan.shape(attention.output).width,
                    map: matches!(op, Op::AttentionMap(_)),
                };
                attend.run(bytemuck::cast_slice(&feed[attention.segments]), output);
            }
            Op::Predict(op) => {
                let wanted = Wanted { top_k: feed.top_k, named: feed[op.named].as_chunks().0 };
                let matrix = weights.product(op.linear.weight)?;
                let bias = op.linear.bias.map(|bias| weights.vector(bias));
                let quantized = weights.precision == Precision::Int8;
                let precise = weights.lookup(op.linear.weight).ok().filter(|_| quantized);
                OutputLayer { matrix, bias, precise }.predict(
                    read(op.input),
                    wanted,
                    &mut product,
                    readback,
                )?;
            }
            Op::Matmul(op) => self.multiply(op, program, weights, feed, &mut product, output)?,
        }
        self.product = product;
        if let Some((index, _)) = place {
            self.buffers[index] = buffer;
        }
        Ok(())
    }

    fn key_rows<'a>(&'a self, op: &Attention, program: &Program, feed: &'a Feed) -> KeyRows<'a> {
        match op.keys {
            Keys::Packed => KeyRows {
                values: self.read(op.queries, program, feed),
                width: program.plan.shape(op.queries).width,
                first_column: op.heads * op.head_width,
                slots: None,
            },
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
        let matrix = weights.product(op.linear.weight)?;
        let input = self.read(op.input, program, feed);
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
