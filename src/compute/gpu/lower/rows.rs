//! Lowers the ops that treat each row alone.

use std::ops::Range;

use super::values::Stored;
use super::{Lowered, Lowering};
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Kernel;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::plan::{MatrixId, Norm, NormKind, Table, Value};

/// Threads that share one row of a layer.
pub const ROW_THREADS: usize = 128;
/// Threads that share one row of logits.
pub const VOCABULARY_THREADS: usize = 256;

impl Lowering<'_> {
    pub(super) fn embed(
        &mut self,
        id: MatrixId,
        ids: Table,
        scale: f32,
        residual: Option<Value>,
        output: Value,
    ) -> Lowered {
        let matrix = self.matrix(id)?;
        let length = scale.abs() * matrix.lengths.longest;
        let bound = Bound { peak: length, length }.plus(self.residual_bound(residual)?);
        let output = self.define(output, bound);
        ensure(output.width == matrix.columns, "an embedding has the wrong width")?;
        self.require(Rule::Indices(ids, matrix.rows));
        self.require(Rule::Covers(ids, output.rows));

        for (shard, rows) in matrix.shards.iter().enumerate() {
            let step = self.lookup_step(ids, rows.clone(), scale, output);
            self.push(self.bind_shard(step.with("RESIDUAL", residual.is_some()), id, shard));
        }
        Ok(())
    }

    /// Looks up the ids that lie within `rows`. The step still lacks its weights.
    pub(super) fn lookup_step(
        &self,
        ids: Table,
        rows: Range<usize>,
        scale: f32,
        output: Stored,
    ) -> Step {
        let step = Step::new("embed", Kernel::new("embed"), output.count())
            .with("THREADS", output.quads().min(ROW_THREADS) as u32)
            .set("ids", Number::Offset(ids))
            .set("first_id", rows.start)
            .set("shard_rows", rows.len())
            .set("quads", output.quads())
            .set("scale", scale);
        output.bind_as_output(step)
    }

    pub(super) fn residual_bound(&self, residual: Option<Value>) -> Lowered<Bound> {
        residual.map_or(Ok(Bound::default()), |value| Ok(self.stored(value)?.bound))
    }

    pub(super) fn norm(
        &mut self,
        input: Value,
        norm: Norm,
        gather: Option<Table>,
        output: Value,
    ) -> Lowered {
        let input = self.stored(input)?;
        // Before the gain, a normalised row is no longer than the root of its width.
        let length = self.vector(Some(norm.gain), input.width)?.peak * (input.width as f32).sqrt();
        let bound = Bound { peak: length, length }.plus(self.vector(norm.bias, input.width)?);
        let output = self.define(output, bound);
        let regular = input.width == output.width && input.width.is_multiple_of(4);
        ensure(regular, "a norm has the wrong width")?;
        self.require(Rule::Covers(gather.unwrap_or(input.rows), output.rows));

        let kernel = self.reducing("norm", input.quads(), ROW_THREADS);
        let pieces = (input.quads() as u32).div_ceil(kernel.constants["THREADS"]);
        let mut step = Step::new("norm", kernel, output.count())
            .with("PIECES", pieces)
            .with("CENTRE", norm.kind == NormKind::Layer)
            .with("GATHER", gather.is_some())
            .set("quads", input.quads())
            .set("epsilon", norm.epsilon)
            .bind("gain", Resource::Vector(norm.gain))
            .bias(norm.bias);
        if let Some(gather) = gather {
            self.require(Rule::Indices(gather, self.capacity(input.rows)));
            step = step.set("gather", Number::Offset(gather));
        }
        self.push(output.bind_as_output(input.bind(step, "input")));
        Ok(())
    }

    pub(super) fn softmax(&mut self, input: Value, log: bool, output: Value) -> Lowered {
        let input = self.stored(input)?;
        let peak = if log { f32::INFINITY } else { 1.0 };
        let output = self.define(output, Bound { peak, length: peak });
        ensure(input.width == output.width, "a softmax has the wrong width")?;
        self.require(Rule::Covers(input.rows, output.rows));
        let kernel = self.reducing("softmax", input.quads() / 2, VOCABULARY_THREADS);
        let step = Step::new("softmax", kernel, output.count()).with("LOG", log);
        self.push(output.bind_as_output(input.bind(step.set("width", input.width), "input")));
        Ok(())
    }
}
