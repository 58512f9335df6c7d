//! How each value is stored: in `f16` only where that is safe and only operands read it.

use super::{Lowered, Lowering, missing};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Format;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::plan::{Op, Shape, Table, Value};

pub const F16_MAX: f32 = 65_504.0;

/// Bounds are loose, so a smaller scale could push a value's usual numbers out of `f16`'s normal
/// range. Such a value stays in `f32`.
const MIN_SCALE: f32 = 1.0 / 256.0;

#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub buffer: usize,
    pub rows: Table,
    pub width: usize,
    pub format: Format,
    /// The buffer holds the value times this power of two.
    pub scale: f32,
    pub bound: Bound,
}

impl Stored {
    pub fn quads(&self) -> usize {
        self.width.div_ceil(4)
    }

    pub fn count(&self) -> Number {
        Number::entries(self.rows)
    }

    pub fn bind(&self, step: Step, name: &'static str) -> Step {
        step.bind_quads(name, Resource::Own(self.buffer), self.format)
    }

    pub fn bind_as_output(&self, step: Step) -> Step {
        self.bind(step, "output").set("output_scale", self.scale)
    }
}

impl Lowering<'_> {
    pub(super) fn stored(&self, value: Value) -> Lowered<Stored> {
        self.values.get(value.0).copied().flatten().ok_or_else(|| missing("value"))
    }

    /// The ops that read `value`.
    pub(super) fn readers(&self, value: Value) -> impl Iterator<Item = &Op> {
        self.plan.ops.iter().filter(move |op| op.inputs().any(|input| input == value))
    }

    /// Chooses the storage of the current op's output, whose numbers stay within `bound`.
    pub(super) fn define(&mut self, value: Value, bound: Bound) -> Stored {
        let Shape { rows, width } = self.plan.shape(value);
        // An unknown bound also has each row narrowed by its own scale, which gradients need.
        let bound = if self.plan.trains { Bound::UNKNOWN } else { bound };
        let scale = self.f16_scale(value, bound.peak).filter(|_| !self.plan.trains);
        let format = if scale.is_some() { Format::F16 } else { Format::F32 };
        let buffer = self.buffer_of[value.0];
        let stored = Stored { buffer, rows, width, format, scale: scale.unwrap_or(1.0), bound };
        self.reserve(buffer, stored.count(), self.capacity(rows), format.bytes(width));
        self.values[value.0] = Some(stored);
        stored
    }

    /// The scale at which `value` can be kept in `f16`, if it should be.
    fn f16_scale(&self, value: Value, peak: f32) -> Option<f32> {
        let writer = &self.plan.ops[self.op];
        let is_attention = |op: &Op| matches!(op, Op::Attention(_) | Op::AttentionMap(_));
        let is_operand = self.readers(value).all(|op| {
            let is_product = matches!(op, Op::Matmul(_) | Op::Predict(_));
            (is_product || is_attention(op)) && op.residual() != Some(value)
        });
        let accumulates = writer.residual().is_some() || matches!(writer, Op::AttentionMap(_));
        let is_result = self.plan.result == Some(value);
        if self.operand_format() == Format::F32 || !is_operand || accumulates || is_result {
            return None;
        }
        let feeds_attention = self.readers(value).any(is_attention);
        if feeds_attention && matches!(writer, Op::Matmul(_)) {
            // Like a cache, it is not scaled. A product turns any overflow into infinity.
            return Some(1.0);
        }
        let least = if feeds_attention || is_attention(writer) { 1.0 } else { MIN_SCALE };
        std::iter::successors(Some(1.0), |scale| Some(scale / 2.0))
            .take_while(|&scale| scale >= least)
            .find(|scale| peak * scale <= F16_MAX)
    }
}
