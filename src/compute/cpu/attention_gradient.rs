//! Attention's gradients. The probabilities are computed again, since keeping them costs more.

use rayon::prelude::*;

use super::attention::Attend;
use super::rows::{add, sum_pairs, vectorized};
use super::small::{Right, View, multiply_add};
use crate::compute::plan::{Keys, Segment};

/// `outputs` are the gradients of the queries' value and, if there is one, of the keys' own.
/// `bias` is empty unless its gradient is wanted.
pub fn run(
    attend: &Attend,
    segments: &[Segment],
    gradient: &[f32],
    [mut queries, mut keys]: [&mut [f32]; 2],
    bias: &mut [f32],
) {
    let key_width = if attend.op.keys == Keys::Packed { 0 } else { attend.keys.width };
    let mut tasks = Vec::with_capacity(segments.len());
    for &segment in segments {
        let (own_queries, own_keys);
        (own_queries, queries) =
            queries.split_at_mut(segment.queries as usize * attend.query_width);
        (own_keys, keys) = keys.split_at_mut(segment.keys as usize * key_width);
        tasks.push((segment, own_queries, own_keys, vec![0.0; bias.len()]));
    }
    tasks.par_iter_mut().for_each(|(segment, queries, keys, bias)| {
        one_segment(attend, *segment, gradient, [queries, keys], bias);
    });
    tasks.iter().for_each(|(.., partial)| add(bias, partial));
}

fn one_segment(
    attend: &Attend,
    segment: Segment,
    gradient: &[f32],
    [queries, keys]: [&mut [f32]; 2],
    bias: &mut [f32],
) {
    let Attend { op, query_width, output_width, .. } = *attend;
    let (first, count) = (segment.first_query as usize, segment.queries as usize);
    let position = segment.keys.saturating_sub(segment.queries) as usize;
    let starts = attend.key_starts(segment);
    let (mut operand, mut weights, mut slopes) = (Right::default(), Vec::new(), Vec::new());
    queries.fill(0.0);
    keys.fill(0.0);
    for head in 0..op.heads {
        let column = head * op.head_width;
        let own_queries = attend.query_view(first, count, head);
        let incoming =
            View::whole(gradient, output_width).part([first, column], [count, op.head_width]);
        operand.set_columns(attend.lines(&starts, head));
        attend.probabilities((own_queries, position), (&operand, head), &mut weights);

        let step = operand.step;
        slopes.clear();
        slopes.resize(weights.len(), 0.0);
        operand.set_columns(attend.lines(&starts, op.heads + head));
        multiply_add(incoming, &operand, 1.0, &mut slopes, step);
        through_softmax(&weights, &mut slopes, step);
        let [weights, slopes] =
            [&weights, &slopes].map(|all| View::rows(all, [count, starts.len()], step));
        if let Some(reach) = op.bias.map(|bias| bias.reach).filter(|_| !bias.is_empty()) {
            let table = &mut bias[head * (2 * reach + 1)..];
            for (position, row) in (position..).zip(slopes.lines()) {
                for (key, slope) in row.iter().enumerate() {
                    table[(key + reach).saturating_sub(position).min(2 * reach)] += slope;
                }
            }
        }

        operand.set_rows(attend.lines(&starts, head));
        multiply_add(slopes, &operand, op.scale, &mut queries[column..], query_width);
        let rows = if keys.is_empty() { &mut *queries } else { &mut *keys };
        let rows = &mut rows[attend.keys.first_column + column..];
        operand.set_rows(own_queries.lines());
        multiply_add(slopes.transposed(), &operand, op.scale, rows, attend.keys.width);
        operand.set_rows(incoming.lines());
        multiply_add(
            weights.transposed(),
            &operand,
            1.0,
            &mut rows[output_width..],
            attend.keys.width,
        );
    }
}

/// Turns the gradient of probabilities into that of their scores.
fn through_softmax(weights: &[f32], slopes: &mut [f32], step: usize) {
    vectorized(
        #[inline(always)]
        || {
            for (weights, slopes) in weights.chunks_exact(step).zip(slopes.chunks_exact_mut(step)) {
                let mean = sum_pairs(weights, slopes, |weight, slope| weight * slope);
                for (slope, weight) in slopes.iter_mut().zip(weights) {
                    *slope = weight * (*slope - mean);
                }
            }
        },
    );
}
