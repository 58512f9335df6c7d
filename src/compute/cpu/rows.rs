//! Ops that treat each row by itself.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Exp, Gelu, LogSoftmax, Silu, Softmax, Sum, SumSquareSub, Tanh};

use super::weights::Weights;
use crate::compute::plan::{Activation, Norm, NormKind};

/// Fewer rows than this are not worth another thread.
pub const ROWS_PER_TASK: usize = 16;

/// Compiles the loops in `work` for the widest vectors that this processor has.
/// The closure must be `#[inline(always)]` for that to reach it.
pub fn vectorized<Output>(work: impl FnOnce() -> Output) -> Output {
    struct Work<Function>(Function);
    impl<Output, Function: FnOnce() -> Output> SimdOp for Work<Function> {
        type Output = Output;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> Output {
            self.0()
        }
    }
    Work(work).dispatch()
}

pub fn normalize(
    input: &[f32],
    norm: &Norm,
    weights: &Weights,
    gather: Option<&[u32]>,
    output: &mut [f32],
) {
    let gain = weights.vector(norm.gain);
    let bias = norm.bias.map(|bias| weights.vector(bias));
    let width = gain.len();
    let rows = output.par_chunks_exact_mut(width).enumerate().with_min_len(ROWS_PER_TASK);
    rows.for_each(|(row, output)| {
        let row = gather.map_or(row, |gather| gather[row] as usize);
        let input = &input[row * width..][..width];
        let (mean, scale) = moments(input, norm);
        vectorized(
            #[inline(always)]
            || {
                for ((output, value), gain) in output.iter_mut().zip(input).zip(gain) {
                    *output = (value - mean) * scale * gain;
                }
                if let Some(bias) = bias {
                    add(output, bias);
                }
            },
        );
    });
}

/// What a norm subtracts from a row, and what it then multiplies it by.
pub fn moments(row: &[f32], norm: &Norm) -> (f32, f32) {
    let mean = match norm.kind {
        NormKind::Rms => 0.0,
        NormKind::Layer => Sum::new(row).dispatch() / row.len() as f32,
    };
    let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
    (mean, (variance + norm.epsilon).sqrt().recip())
}

/// The sum of `term` over pairs of numbers, in lanes so that it vectorises.
#[inline(always)]
pub fn sum_pairs(first: &[f32], second: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..16 {
            sums[lane] += term(first[lane], second[lane]);
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    first_rest.iter().zip(second_rest).fold(sums[0], |sum, (&a, &b)| sum + term(a, b))
}

pub fn softmax(input: &[f32], width: usize, log: bool, output: &mut [f32]) {
    output.par_chunks_exact_mut(width).zip(input.par_chunks_exact(width)).for_each(
        |(row, input)| {
            row.copy_from_slice(input);
            if log {
                LogSoftmax::new_mut(row).dispatch();
            } else {
                Softmax::new_mut(row).dispatch();
            }
        },
    );
}

#[inline(always)]
pub fn activate(activation: Activation, values: &mut [f32]) {
    match activation {
        Activation::Identity => {}
        // Not `max`, which would turn NaN into a harmless-looking zero.
        Activation::Relu => values.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x }),
        Activation::Gelu => Gelu {}.map_mut(values),
        Activation::GeluTanh => ApproxGelu {}.map_mut(values),
        Activation::Silu => Silu {}.map_mut(values),
        Activation::Tanh => Tanh {}.map_mut(values),
    }
}

#[inline(always)]
pub fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// The exponential of logits less their maximum. NaN stays NaN.
#[inline(always)]
pub fn exp_below_peak<I: Isa>(isa: I, below_peak: I::F32) -> I::F32 {
    // Lower ones add nothing to a sum, and would lead to slow subnormal arithmetic.
    let (ops, negligible) = (isa.f32(), isa.f32().splat(-50.0));
    Exp {}.eval(isa, ops.select(negligible, below_peak, ops.lt(below_peak, negligible)))
}
