//! Lowers functions of each number, and moves of whole rows.

use super::product::with_activation;
use super::rows::ROW_THREADS;
use super::{Lowered, Lowering};
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::{Format, Kernel};
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::plan::{Activation, Function, Gather, Pointwise, Rows, Scatter};

/// Workgroups that share a scatter's destinations.
const SCATTER_GROUPS: usize = 256;

impl Lowering<'_> {
    pub(super) fn pointwise(&mut self, op: Pointwise) -> Lowered {
        let (first, output) = (self.stored(op.first)?, self.define(op.output, Bound::UNKNOWN));
        let (flag, activation, gated) = match op.function {
            Function::Add => ("ADD", Activation::Identity, false),
            Function::Multiply => ("MULTIPLY", Activation::Identity, false),
            Function::Dropout { .. } => ("DROPOUT", Activation::Identity, false),
            Function::Activate(activation, gated) => ("ACTIVATE", activation, gated),
            Function::ActivateGradient(activation, gated) => ("SLOPE", activation, gated),
        };
        let width = first.width >> u8::from(gated);
        let second = op.second.map(|second| self.stored(second)).transpose()?;
        let regular = width.is_multiple_of(4)
            && output.width == if flag == "SLOPE" { first.width } else { width }
            && second.is_none_or(|second| second.width == width);
        ensure(regular, "a pointwise op has the wrong width")?;

        let step = Step::new("pointwise", Kernel::new("pointwise"), output.count())
            .with("THREADS", ROW_THREADS as u32)
            .with("GATED", gated)
            .with("SECOND", second.is_some())
            .set("quads", width / 4);
        let flags = ["ADD", "MULTIPLY", "DROPOUT", "ACTIVATE", "SLOPE"].into_iter();
        let mut step = flags
            .fold(with_activation(step, activation), |step, name| step.with(name, name == flag));
        for (operand, name) in [(Some(first), "first"), (second, "second")] {
            let Some(operand) = operand else { continue };
            self.require(Rule::Covers(operand.rows, output.rows));
            step = operand.bind(step, name);
        }
        if let Function::Dropout { rate, site, seed } = op.function {
            self.require(Rule::Holds(seed, 1));
            step =
                step.set("rate", rate).set("site", site as usize).set("seed", Number::Offset(seed));
        }
        self.push(output.bind(step, "output"));
        Ok(())
    }

    pub(super) fn gather(&mut self, op: Gather) -> Lowered {
        let output = self.define(op.output, Bound::UNKNOWN);
        let (source, rows) = self.rows(op.source, output.width)?;
        self.require(Rule::Indices(op.rows, rows));
        self.require(Rule::Covers(op.rows, output.rows));
        let step = self.lookup_step(op.rows, 0..rows, op.scale, output).with("RESIDUAL", false);
        self.push(step.bind_quads("weights", source, Format::F32));
        Ok(())
    }

    pub(super) fn scatter(&mut self, op: Scatter) -> Lowered {
        let input = self.stored(op.input)?;
        let cleared = match op.destination {
            Rows::Value(value) => self.define(value, Bound::UNKNOWN).count(),
            Rows::Vector(_) => Number::Fixed(0),
        };
        let (destination, rows) = self.rows(op.destination, input.width)?;
        self.require(Rule::Indices(op.rows, rows));
        self.require(Rule::Covers(op.rows, input.rows));
        let step = Step::new("scatter", Kernel::new("scatter"), SCATTER_GROUPS.into())
            .with("THREADS", ROW_THREADS as u32)
            .set("rows", input.count())
            .set("ids", Number::Offset(op.rows))
            .set("cleared", cleared)
            .set("quads", input.quads())
            .set("scale", op.scale)
            .bind("output", destination);
        self.push(input.bind(step, "input"));
        Ok(())
    }

    /// The buffer of `rows`, and how many rows of `width` it has room for.
    fn rows(&self, rows: Rows, width: usize) -> Lowered<(Resource, usize)> {
        ensure(width > 0 && width.is_multiple_of(4), "rows have the wrong width")?;
        match rows {
            Rows::Vector(id) => Ok((Resource::Vector(id), self.vector_length(id)? / width)),
            Rows::Value(value) => {
                let stored = self.stored(value)?;
                ensure(stored.width == width, "rows have the wrong width")?;
                Ok((Resource::Own(stored.buffer), self.capacity(stored.rows)))
            }
        }
    }
}
