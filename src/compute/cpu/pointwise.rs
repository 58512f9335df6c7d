//! Functions of each number, and moves of whole rows.

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::{Erf, Exp, Sigmoid, Tanh};

use super::rows::{ROWS_PER_TASK, activate, vectorized};
use super::small::View;
use crate::compute::Feed;
use crate::compute::plan::{Activation, Function};

/// `second` is empty if the function has one operand.
pub fn run(function: Function, feed: &Feed, first: View, second: &[f32], output: &mut [f32]) {
    let [rows, width] = first.shape;
    if rows == 0 {
        return;
    }
    let (output_width, second_width) = (output.len() / rows, second.len() / rows);
    let bands = output.par_chunks_mut(ROWS_PER_TASK * output_width).enumerate();
    bands.for_each(|(band, output)| {
        let mut scratch = Vec::new();
        for (row, output) in (band * ROWS_PER_TASK..).zip(output.chunks_mut(output_width)) {
            let operands = [
                &first.values[row * width..][..width],
                &second[row * second_width..][..second_width],
            ];
            vectorized(
                #[inline(always)]
                || one_row(function, feed, row * width, operands, output, &mut scratch),
            );
        }
    });
}

#[inline(always)]
fn one_row(
    function: Function,
    feed: &Feed,
    first_index: usize,
    [first, second]: [&[f32]; 2],
    output: &mut [f32],
    scratch: &mut Vec<f32>,
) {
    match function {
        Function::Add => fill(output, first, second, |a, b| a + b),
        Function::Multiply => fill(output, first, second, |a, b| a * b),
        Function::Dropout { rate, site, seed } => {
            let key = scramble(feed[seed][0].wrapping_add(scramble(site)));
            let (dropped, scale) = ((rate * (1 << 24) as f32) as u32, 1.0 / (1.0 - rate));
            for (index, (output, value)) in output.iter_mut().zip(first).enumerate() {
                let spread = ((first_index + index) as u32).wrapping_mul(0x9e37_79b9);
                let is_dropped = scramble(spread.wrapping_add(key)) >> 8 < dropped;
                *output = if is_dropped { 0.0 } else { value * scale };
            }
        }
        Function::Activate(activation, _) => {
            let (activated, linear) = first.split_at(output.len());
            output.copy_from_slice(activated);
            activate(activation, output);
            multiply(output, linear);
        }
        Function::ActivateGradient(activation, gated) => {
            let (activated, linear) = first.split_at(second.len());
            let (of_activated, of_linear) = output.split_at_mut(second.len());
            slopes(activation, activated, of_activated, scratch);
            multiply(of_activated, second);
            if gated {
                multiply(of_activated, linear);
                of_linear.copy_from_slice(activated);
                activate(activation, of_linear);
                multiply(of_linear, second);
            }
        }
    }
}

#[inline(always)]
fn fill(output: &mut [f32], first: &[f32], second: &[f32], function: impl Fn(f32, f32) -> f32) {
    for ((output, &first), &second) in output.iter_mut().zip(first).zip(second) {
        *output = function(first, second);
    }
}

#[inline(always)]
fn multiply(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

/// An integer hash. `shaders/pointwise.wgsl` has the same, so both executors drop alike.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

/// The activation's derivative at each of `at`.
#[inline(always)]
fn slopes(activation: Activation, at: &[f32], slopes: &mut [f32], inner: &mut Vec<f32>) {
    const NORMAL_PEAK: f32 = 0.398_942_3;
    const CUBIC: f32 = 0.044_715;
    const TWICE_TANH_SCALE: f32 = 1.595_769;
    inner.resize(at.len(), 0.0);
    match activation {
        Activation::Identity => slopes.fill(1.0),
        Activation::Relu => fill(slopes, at, at, |x, _| if x > 0.0 { 1.0 } else { 0.0 }),
        Activation::Gelu => {
            fill(slopes, at, at, |x, _| x * std::f32::consts::FRAC_1_SQRT_2);
            Erf {}.map_mut(slopes);
            // The floor keeps slow subnormal numbers out.
            fill(inner, at, at, |x, _| (-0.5 * x * x).max(-40.0));
            Exp {}.map_mut(inner);
            for ((slope, bell), x) in slopes.iter_mut().zip(inner).zip(at) {
                *slope = 0.5 * (1.0 + *slope) + NORMAL_PEAK * x * *bell;
            }
        }
        Activation::GeluTanh => {
            fill(inner, at, at, |x, _| TWICE_TANH_SCALE * (x + CUBIC * x * x * x));
            Sigmoid {}.map_mut(inner);
            let steepness = |x: f32| TWICE_TANH_SCALE * (1.0 + 3.0 * CUBIC * x * x);
            fill(slopes, at, inner, |x, s| s + x * s * (1.0 - s) * steepness(x));
        }
        Activation::Silu => {
            inner.copy_from_slice(at);
            Sigmoid {}.map_mut(inner);
            fill(slopes, at, inner, |x, s| s + x * s * (1.0 - s));
        }
        Activation::Tanh => {
            inner.copy_from_slice(at);
            Tanh {}.map_mut(inner);
            fill(slopes, inner, inner, |t, _| 1.0 - t * t);
        }
    }
}

pub fn gather(source: &[f32], width: usize, rows: &[u32], scale: f32, output: &mut [f32]) {
    for (output, &row) in output.chunks_exact_mut(width).zip(rows) {
        let row = &source[row as usize * width..][..width];
        fill(output, row, row, |value, _| scale * value);
    }
}

pub fn scatter(input: View, rows: &[u32], scale: f32, sums: &mut [f32]) {
    for (line, &row) in input.lines().zip(rows) {
        let sums = &mut sums[row as usize * line.len()..];
        sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += scale * value);
    }
}
