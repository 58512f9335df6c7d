//! Lowers matrix products: one step for each shard of the weights and each range of row counts.

use std::ops::RangeInclusive;

use super::rows::ROW_THREADS;
use super::values::{F16_MAX, Stored};
use super::{Lowered, Lowering, missing};
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Format;
use crate::compute::gpu::selection::Class;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::gpu::variants::{Product, Variant};
use crate::compute::plan::{Activation, Linear, Matmul, Norm, NormKind, Op, Value};

/// Allows for rounded weights and operands being a little longer than their originals.
const ROUNDING_MARGIN: f32 = 1.05;

const ACTIVATIONS: [(&str, Activation); 6] = [
    ("IDENTITY", Activation::Identity),
    ("RELU", Activation::Relu),
    ("GELU", Activation::Gelu),
    ("GELU_TANH", Activation::GeluTanh),
    ("SILU", Activation::Silu),
    ("TANH", Activation::Tanh),
];

pub fn with_activation(step: Step, chosen: Activation) -> Step {
    let flags = ACTIVATIONS.into_iter();
    flags.fold(step, |step, (flag, activation)| step.with(flag, activation == chosen))
}

/// A product's left operand, as one variant reads it.
#[derive(Clone, Copy)]
pub struct Operand {
    pub stored: Stored,
    /// The buffer of a scale for each row.
    row_scales: Option<usize>,
    /// An RMS norm that the product applies itself.
    norm: Option<Norm>,
}

impl Lowering<'_> {
    pub(super) fn matmul(&mut self, matmul: Matmul) -> Lowered {
        let input = self.stored(matmul.input)?;
        let columns = self.matrix(matmul.linear.weight)?.rows;
        let bound = self.product_bound(&matmul, input.bound)?;
        let output = matmul.output.map(|output| self.define(output, bound));
        let cache_width =
            matmul.store.map_or(Ok(0), |store| self.cache(store.cache).map(|c| c.width))?;
        let output_width = output.map_or(0, |output| output.width);
        let whole_quads = (output_width | cache_width).is_multiple_of(4);
        let fills = (output_width << u8::from(matmul.gated)) + cache_width == columns;
        let plain = !matmul.gated && matmul.store.is_none();
        ensure(fills && (whole_quads || plain), "a product has the wrong width")?;
        if let Some(output) = output {
            self.require(Rule::Covers(output.rows, input.rows));
        }
        if let Some(store) = matmul.store {
            self.require(Rule::Indices(store.slots, self.cache(store.cache)?.slots));
            self.require(Rule::Covers(store.slots, input.rows));
        }

        let class = Class::of_layer(columns, input.width);
        let ladder = self.target.selection.products(class, self.capacity(input.rows));
        let mut fusable = self.fusable_norm(&matmul)?;
        let norm_step = self.blueprint.steps.len().saturating_sub(1);
        for (rows, product) in ladder {
            fusable = fusable.filter(|_| product.is_few_rows());
            let operand = match fusable {
                Some(operand) => {
                    // The norm's own step is left with the row counts above this range.
                    let above = rows.end().saturating_add(1)..=u32::MAX;
                    self.blueprint.steps[norm_step].when.1 = above;
                    operand
                }
                None => self.operand(input, product, &rows),
            };
            for step in
                self.product_steps("matmul", product, operand, matmul.linear, input.count())?
            {
                let step = Step { when: (input.count(), rows.clone()), ..step };
                self.push(self.with_epilogue(step, &matmul, output, cache_width));
            }
        }
        Ok(())
    }

    /// No activation makes a number larger, and a dot product is at most its two lengths' product.
    fn product_bound(&self, matmul: &Matmul, input: Bound) -> Lowered<Bound> {
        let matrix = self.matrix(matmul.linear.weight)?;
        let bias = self.vector(matmul.linear.bias, matrix.rows)?.peak;
        let length = input.length * ROUNDING_MARGIN;
        let linear = length * matrix.lengths.longest;
        let peak = match matmul.gated {
            true => length * length * matrix.lengths.longest_pair + (2.0 * linear + bias) * bias,
            false => linear + bias,
        };
        Ok(Bound::from_peak(peak, matrix.rows).plus(self.residual_bound(matmul.residual)?))
    }

    /// The input of the RMS norm just before `matmul`, if nothing else needs that norm's output.
    fn fusable_norm(&self, matmul: &Matmul) -> Lowered<Option<Operand>> {
        let previous = self.op.checked_sub(1).map(|op| self.plan.ops[op]);
        let Some(Op::Norm { input, norm, gather: None, output }) = previous else {
            return Ok(None);
        };
        let overwrites = |value: Value| self.buffer_of[value.0] == self.buffer_of[input.0];
        let fusable = (norm.kind, norm.bias, output) == (NormKind::Rms, None, matmul.input)
            && self.readers(output).count() == 1
            && self.plan.result != Some(output)
            && !matmul.output.is_some_and(overwrites);
        let stored = self.stored(input)?;
        Ok(fusable.then_some(Operand { stored, row_scales: None, norm: Some(norm) }))
    }

    /// `input` as `product` can read it. Cooperative variants take `f16`, so rows that might not
    /// fit are first narrowed, each by its own scale, in runs whose row count is within `rows`.
    pub(super) fn operand(
        &mut self,
        input: Stored,
        product: Product,
        rows: &RangeInclusive<u32>,
    ) -> Operand {
        if !product.is_cooperative() || input.format == Format::F16 || input.bound.peak <= F16_MAX {
            return Operand { stored: input, row_scales: None, norm: None };
        }
        let buffers = self.narrowed.unwrap_or_else(|| [self.new_buffer(), self.new_buffer()]);
        let [buffer, row_scales] = *self.narrowed.insert(buffers);
        let (count, capacity) = (input.count(), self.capacity(input.rows));
        self.reserve(buffer, count, capacity, Format::F16.bytes(input.width));
        self.reserve(row_scales, count, capacity, size_of::<f32>() as u64);
        let stored = Stored { buffer, format: Format::F16, ..input };
        let step = Step::new("narrow", self.reducing("narrow", input.quads(), ROW_THREADS), count)
            .set("quads", input.quads())
            .bind("row_scales", Resource::Own(row_scales));
        let step = stored.bind(input.bind(step, "input"), "output");
        self.push(Step { when: (count, rows.clone()), ..step });
        Operand { stored, row_scales: Some(row_scales), norm: None }
    }

    /// A step for each shard, without its epilogue. `rows` says which of the operand's rows.
    pub(super) fn product_steps(
        &self,
        name: &str,
        product: Product,
        operand: Operand,
        linear: Linear,
        rows: Number,
    ) -> Lowered<Vec<Step>> {
        let matrix = self.matrix(linear.weight)?;
        ensure(operand.stored.width == matrix.columns, "a product has the wrong depth")?;
        self.vector(linear.bias, matrix.rows)?;
        let tiling = product.tiling(self.target.capabilities, self.target.inventory.precision);
        let tiling = tiling.ok_or_else(|| missing("kernel variant"))?;
        let first_row = if let Number::Entries { first, .. } = rows { first } else { 0 };

        let name = format!("{name} {}x{} {product}", matrix.rows, matrix.columns);
        let mut step = Step::new(name, tiling.kernel, rows)
            .with("RAGGED", !matrix.columns.is_multiple_of(tiling.step as usize))
            .with("ROW_SCALES", operand.row_scales.is_some())
            .with("RMS", operand.norm.is_some())
            .set("first_row", first_row as usize)
            .set("depth", matrix.columns / 4)
            .set("input_scale", operand.stored.scale.recip())
            .bias(linear.bias);
        step = operand.stored.bind(step, "input");
        if let Some(buffer) = operand.row_scales {
            step = step.bind("row_scales", Resource::Own(buffer));
        }
        if let Some(norm) = operand.norm {
            step = step.bind("gain", Resource::Vector(norm.gain)).set("epsilon", norm.epsilon);
        }
        let shards = matrix.shards.iter().enumerate().map(|(shard, columns)| {
            let step =
                step.clone().set("columns", columns.len()).set("first_column", columns.start);
            Step {
                variant: Variant::Product(product),
                items_per_group: tiling.rows,
                groups_across: (columns.len() as u32).div_ceil(tiling.columns),
                flops: (rows, 2.0 * columns.len() as f64 * matrix.columns as f64),
                ..self.bind_shard(step, linear.weight, shard)
            }
        });
        Ok(shards.collect())
    }

    fn with_epilogue(
        &self,
        step: Step,
        matmul: &Matmul,
        output: Option<Stored>,
        cache_width: usize,
    ) -> Step {
        let step = with_activation(step, matmul.activation)
            .with("LOGITS", false)
            .with("GATED", matmul.gated)
            .with("RESIDUAL", matmul.residual.is_some())
            .with("OUTPUT", output.is_some())
            .with("STORE", matmul.store.is_some())
            .set("output_quads", output.map_or(0, |output| output.quads()));
        let step = match output {
            Some(output) => output.bind_as_output(step),
            None => step.set("output_scale", 1.0),
        };
        let Some(store) = matmul.store else { return step };
        step.bind_quads("cache", Resource::Cache(store.cache), self.operand_format())
            .set("slots", Number::Offset(store.slots))
            .set("cache_quads", cache_width / 4)
    }
}
