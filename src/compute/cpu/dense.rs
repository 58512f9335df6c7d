//! Products with trained weights, and those weights' gradients.

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

use super::small::{Right, View, add_dots, multiply_add, multiply_rows, suits_dots};
use super::weights::Weights;
use crate::compute::ComputeError;
use crate::compute::plan::{Apply, Outer};

/// Weights that are wider than this both ways go to the matrix library.
const THIN: usize = 128;
/// Rows of a task, and of a stretch of a sum over rows. Their operands stay in cache.
const BAND: usize = 24;

pub fn apply(
    op: &Apply,
    input: View,
    weights: &Weights,
    output: &mut [f32],
    width: usize,
) -> Result<(), ComputeError> {
    let (depth, columns) = (input.shape[1] / op.blocks, width / op.blocks);
    let blocks = weights.vector(op.weights).chunks(depth * columns);
    let blocks: Vec<_> =
        blocks.map(|block| View::whole(block, if op.reversed { columns } else { depth })).collect();
    let start = |rows: &mut [f32]| {
        if op.residual.is_none() {
            rows.fill(0.0);
        }
        if let Some(bias) = op.bias {
            rows.chunks_mut(width).for_each(|row| super::rows::add(row, weights.vector(bias)));
        }
    };
    if let [block] = blocks[..]
        && depth.min(columns) > THIN
    {
        output.par_chunks_mut(BAND * width).for_each(start);
        return large(
            input,
            if op.reversed { block } else { block.transposed() },
            op.scale,
            output,
        );
    }
    let by_dots = suits_dots(depth, columns);
    let operand = |block: &View| {
        let mut right = Right::default();
        if op.reversed != by_dots {
            right.set_rows(block.lines())
        } else {
            right.set_columns(block.lines())
        }
        right
    };
    let operands: Vec<_> = blocks.iter().map(operand).collect();
    output.par_chunks_mut(BAND * width).enumerate().for_each(|(band, rows)| {
        start(rows);
        for (block, right) in operands.iter().enumerate() {
            let left = input.part([band * BAND, block * depth], [rows.len() / width, depth]);
            let sums = &mut rows[block * columns..];
            match by_dots {
                true => add_dots(left, right.view(), op.scale, sums, width),
                false => multiply_add(left, right, op.scale, sums, width),
            }
        }
    });
    Ok(())
}

pub fn outer(op: &Outer, gradient: View, input: View, sum: &mut [f32]) -> Result<(), ComputeError> {
    /// Fixed, so that rounding does not depend on the number of threads.
    const ROWS_PER_TASK: usize = 8 * BAND;
    let ([rows, width], depth) = (gradient.shape, input.shape[1] / op.blocks);
    let outputs = width / op.blocks;
    if op.blocks == 1 && depth.min(outputs) > THIN {
        return large(gradient.transposed(), input, op.scale, sum);
    }
    // Vectors run along the longer side, so a tall gradient is summed as its transpose.
    let is_tall = outputs > depth;
    let partial = |first: usize| {
        let mut partial = vec![0.0; sum.len()];
        for first in (first..rows.min(first + ROWS_PER_TASK)).step_by(BAND) {
            let count = BAND.min(rows - first);
            for (block, partial) in partial.chunks_mut(outputs * depth).enumerate() {
                let input = input.part([first, block * depth], [count, depth]);
                let gradient = gradient.part([first, block * outputs], [count, outputs]);
                let (left, right) = if is_tall { (input, gradient) } else { (gradient, input) };
                multiply_rows(left.transposed(), right, op.scale, partial, right.shape[1]);
            }
        }
        partial
    };
    let partials: Vec<_> = (0..rows).into_par_iter().step_by(ROWS_PER_TASK).map(partial).collect();
    let total = partials.into_iter().reduce(|mut total, partial| {
        super::rows::add(&mut total, &partial);
        total
    });
    for (sum, total) in
        sum.chunks_mut(outputs * depth).zip(total.unwrap_or_default().chunks(outputs * depth))
    {
        if !is_tall {
            super::rows::add(sum, total);
            continue;
        }
        for (column, line) in total.chunks(outputs).enumerate() {
            sum[column..]
                .iter_mut()
                .step_by(depth)
                .zip(line)
                .for_each(|(sum, value)| *sum += value);
        }
    }
    Ok(())
}

/// `sum += scale · left · right`.
fn large(left: View, right: View, scale: f32, sum: &mut [f32]) -> Result<(), ComputeError> {
    let [left, right] = [left, right].map(|view| {
        NdTensorView::from_slice_with_strides(view.shape, view.values, view.steps)
            .map_err(|error| ComputeError::Unsupported(error.to_string()))
    });
    let options = GemmOptions { alpha: scale, beta: 1.0, ..GemmOptions::default() };
    let (left, right) = (GemmInputA::Unpacked(left?), GemmInputB::Unpacked(right?));
    Ok(GemmExecutor::<f32>::new().gemm(sum, left, right, options)?)
}
