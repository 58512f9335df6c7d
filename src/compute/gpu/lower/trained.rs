//! Lowers products with trained weights, and those weights' gradients.

use super::{Lowered, Lowering};
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Kernel;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::plan::{Apply, Outer, VectorId};

/// A gradient with fewer tiles than this would leave a GPU idle, so its sum is split.
const FEW_TILES: usize = 256;
/// Tokens in each part of a split sum.
const SPAN: u32 = 256;
/// The most workgroups along one axis of a dispatch.
const MAX_GROUPS: usize = 65_535;
/// How much longer this kernel is assumed to take than the tuned products.
const SLOWDOWN: f64 = 8.0;

/// Threads along a side of the result, each of which holds four lines.
fn threads_for(lines: usize) -> usize {
    if lines <= 16 { 4 } else { 16 }
}

/// An operand's steps from block to block, line to line, and along the depth.
fn with_steps(step: Step, left: [usize; 3], right: [usize; 3]) -> Step {
    let names =
        ["left_block", "left_line", "left_depth", "right_block", "right_line", "right_depth"];
    let steps = names.into_iter().zip(left.into_iter().chain(right));
    steps.fold(step, |step, (name, size)| step.set(name, size))
}

impl Lowering<'_> {
    pub(super) fn apply(&mut self, op: Apply) -> Lowered {
        let (input, output) = (self.stored(op.input)?, self.define(op.output, Bound::UNKNOWN));
        let [depth, columns] =
            self.block_sides([input.width, output.width], op.blocks, op.weights)?;
        self.vector(op.bias, output.width)?;
        self.require(Rule::Covers(input.rows, output.rows));
        let across = threads_for(columns);
        let step = Step::new("apply", Kernel::new("product_trained"), output.count())
            .with("OUTER", false)
            .with("DOWN", 16u32)
            .with("ACROSS", across as u32)
            .with("RESIDUAL", op.residual.is_some())
            .set("size", depth)
            .set("columns", columns)
            .set("output_block", columns)
            .set("output_row", output.width)
            .set("output_part", 0)
            .set("scale", op.scale)
            .bind("left", Resource::Own(input.buffer))
            .bind("right", Resource::Vector(op.weights))
            .bias(op.bias);
        let [line, along] = if op.reversed { [1, columns] } else { [depth, 1] };
        let step = with_steps(step, [depth, input.width, 1], [depth * columns, line, along]);
        self.push(Step {
            items_per_group: 64,
            groups_across: groups(op.blocks * columns.div_ceil(4 * across))?,
            flops: (output.count(), SLOWDOWN * 2.0 * (depth * output.width) as f64),
            ..output.bind(step, "output")
        });
        Ok(())
    }

    pub(super) fn outer(&mut self, op: Outer) -> Lowered {
        let (gradient, input) = (self.stored(op.gradient)?, self.stored(op.input)?);
        let [rows, columns] = self.block_sides([gradient.width, input.width], op.blocks, op.sum)?;
        self.require(Rule::Covers(input.rows, gradient.rows));
        let across = threads_for(columns);
        let down = if across == 4 { 16 } else { threads_for(rows) };
        let tiles = op.blocks * rows.div_ceil(4 * down) * columns.div_ceil(4 * across);
        let (numbers, is_split) = (gradient.width * columns, tiles < FEW_TILES);
        let span = if is_split { SPAN } else { 1 << 30 };
        let parts = Number::Groups(gradient.rows, span);
        let destination = match is_split {
            true => self.partial_sums(
                parts,
                self.capacity(gradient.rows).div_ceil(span as usize),
                numbers,
            ),
            false => Resource::Vector(op.sum),
        };
        let step = Step::new("outer", Kernel::new("product_trained"), gradient.count())
            .with("OUTER", true)
            .with("SPAN", span)
            .with("DOWN", down as u32)
            .with("ACROSS", across as u32)
            .with("RESIDUAL", !is_split)
            .set("size", rows)
            .set("columns", columns)
            .set("output_block", rows * columns)
            .set("output_row", columns)
            .set("output_part", numbers)
            .set("scale", op.scale)
            .bind("left", Resource::Own(gradient.buffer))
            .bind("right", Resource::Own(input.buffer))
            .bind("output", destination)
            .bias(None);
        self.push(Step {
            items_per_group: span,
            groups_across: groups(tiles)?,
            flops: (gradient.count(), SLOWDOWN * 2.0 * numbers as f64),
            ..with_steps(step, [rows, 1, gradient.width], [columns, 1, input.width])
        });
        if is_split { self.sum_rows(destination, parts, numbers, op.sum) } else { Ok(()) }
    }

    /// Room for `count` rows of `numbers` numbers, in a buffer that all such steps share.
    pub(super) fn partial_sums(
        &mut self,
        count: Number,
        capacity: usize,
        numbers: usize,
    ) -> Resource {
        let buffer = self.partials.unwrap_or_else(|| self.new_buffer());
        self.partials = Some(buffer);
        self.reserve(buffer, count, capacity, (numbers * size_of::<f32>()) as u64);
        Resource::Own(buffer)
    }

    pub(super) fn sum_rows(
        &mut self,
        input: Resource,
        rows: Number,
        width: usize,
        sum: VectorId,
    ) -> Lowered {
        const ACROSS: u32 = 32;
        self.vector(Some(sum), width)?;
        let step = Step::new("sum rows", Kernel::new("sum_rows"), width.into())
            .with("ACROSS", ACROSS)
            .set("rows", rows)
            .bind("input", input)
            .bind("sum", Resource::Vector(sum));
        self.push(Step { items_per_group: ACROSS, ..step });
        Ok(())
    }

    /// Each block's share of two widths.
    fn block_sides(
        &self,
        widths: [usize; 2],
        blocks: usize,
        matrix: VectorId,
    ) -> Lowered<[usize; 2]> {
        let regular = widths.iter().all(|&width| width > 0 && width.is_multiple_of(4 * blocks));
        ensure(regular, "trained weights have the wrong width")?;
        self.vector(Some(matrix), widths[0] * widths[1] / blocks)?;
        Ok(widths.map(|width| width / blocks))
    }
}

fn groups(count: usize) -> Lowered<u32> {
    ensure(count <= MAX_GROUPS, "a trained matrix is too large").map(|()| count as u32)
}
