//! Attention over packed rows or a cache.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use super::rows::{add, exp_below_peak};
use super::small::{Right, View, multiply_add};
use crate::compute::plan::{Attention, Segment};

/// Queries that share one pass over a head's keys.
const QUERIES_PER_TASK: usize = 96;
/// From this many queries on, laying the keys out for matrix products pays.
const MIN_BLOCK_QUERIES: usize = 10;

/// Rows that hold a token's keys from `first_column` on, and its values after them.
#[derive(Clone, Copy)]
pub struct KeyRows<'a> {
    pub values: &'a [f32],
    pub width: usize,
    pub first_column: usize,
    /// Names the row of each key. Without it, keys are consecutive rows.
    pub slots: Option<&'a [u32]>,
}

/// An attention op with its operands.
#[derive(Clone, Copy)]
pub struct Attend<'a> {
    pub op: &'a Attention,
    pub queries: &'a [f32],
    pub query_width: usize,
    pub keys: KeyRows<'a>,
    pub bias: Option<&'a [f32]>,
    pub output_width: usize,
    /// Writes the mean probabilities instead of the weighted values.
    pub map: bool,
}

/// Some queries of one segment.
struct Task<'a> {
    attend: &'a Attend<'a>,
    segment: Segment,
    first_query: usize,
    output: &'a mut [f32],
}

impl Attend<'_> {
    pub fn run(&self, segments: &[Segment], mut output: &mut [f32]) {
        if self.map {
            output.fill(0.0);
        }
        let mut tasks = Vec::with_capacity(segments.len());
        for &segment in segments {
            let rows;
            (rows, output) = output.split_at_mut(segment.queries as usize * self.output_width);
            let chunks = rows.chunks_mut(QUERIES_PER_TASK * self.output_width).enumerate();
            tasks.extend(chunks.map(|(index, output)| Task {
                attend: self,
                segment,
                first_query: index * QUERIES_PER_TASK,
                output,
            }));
        }
        tasks.into_par_iter().for_each(|task| {
            match !self.map && task.segment.queries as usize >= MIN_BLOCK_QUERIES {
                true => task.run_as_block(),
                false => task.dispatch(),
            }
        });
    }

    /// Where each of a segment's keys starts.
    pub fn key_starts(&self, Segment { first_key, keys, .. }: Segment) -> Vec<usize> {
        let rows = (first_key..first_key + keys)
            .map(|key| self.keys.slots.map_or(key, |slots| slots[key as usize]));
        rows.map(|row| row as usize * self.keys.width + self.keys.first_column).collect()
    }

    /// One head's part of each key, or with `heads` added to `head`, of each value.
    pub fn lines(
        &self,
        starts: &[usize],
        head: usize,
    ) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        let width = self.op.head_width;
        starts.iter().map(move |start| &self.keys.values[start + head * width..][..width])
    }

    /// One head's part of some queries.
    pub fn query_view(&self, first: usize, count: usize, head: usize) -> View<'_> {
        let start = first * self.query_width + head * self.op.head_width;
        View::rows(&self.queries[start..], [count, self.op.head_width], self.query_width)
    }

    /// Fills `weights` with a row of probabilities for each query, padded to `keys.step`.
    pub fn probabilities(
        &self,
        (queries, first_position): (View, usize),
        (keys, head): (&Right, usize),
        weights: &mut Vec<f32>,
    ) {
        weights.clear();
        weights.resize(queries.shape[0] * keys.step, 0.0);
        multiply_add(queries, keys, self.op.scale, weights, keys.step);
        let keys = [keys.columns, keys.step];
        Normalize { attend: self, head, first_position, keys, weights }.dispatch();
    }

    #[inline(always)]
    fn add_bias(&self, head: usize, position: usize, scores: &mut [f32]) {
        let Some((table, bias)) = self.bias.zip(self.op.bias) else { return };
        let (reach, table) = (bias.reach, &table[head * (2 * bias.reach + 1)..][..=2 * bias.reach]);
        let (far, scores) = scores.split_at_mut(position.saturating_sub(reach).min(scores.len()));
        let near = &table[reach.saturating_sub(position)..];
        far.iter_mut().for_each(|score| *score += table[0]);
        add(scores, near);
        scores.iter_mut().skip(near.len()).for_each(|score| *score += table[2 * reach]);
    }
}

/// Turns rows of scaled dot products into probabilities.
struct Normalize<'a> {
    attend: &'a Attend<'a>,
    head: usize,
    first_position: usize,
    /// Without and with padding.
    keys: [usize; 2],
    weights: &'a mut [f32],
}

impl SimdOp for Normalize<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let [keys, step] = self.keys;
        for (position, row) in (self.first_position..).zip(self.weights.chunks_exact_mut(step)) {
            let visible = if self.attend.op.causal { position + 1 } else { keys };
            self.attend.add_bias(self.head, position, &mut row[..visible]);
            softmax(isa, row, visible);
            row[visible..].fill(0.0);
        }
    }
}

impl SimdOp for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        // Nearly every model has this width, and knowing it unrolls the inner loops.
        match self.attend.op.head_width {
            64 => self.run(isa, 64),
            width => self.run(isa, width),
        }
    }
}

impl Task<'_> {
    fn first_position(&self) -> usize {
        self.segment.keys.saturating_sub(self.segment.queries) as usize + self.first_query
    }

    fn run_as_block(self) {
        let (attend, position) = (self.attend, self.first_position());
        let (starts, count) =
            (attend.key_starts(self.segment), self.output.len() / attend.output_width);
        let (mut operand, mut weights) = (Right::default(), Vec::new());
        self.output.fill(0.0);
        for head in 0..attend.op.heads {
            let first = self.segment.first_query as usize + self.first_query;
            operand.set_columns(attend.lines(&starts, head));
            let queries = attend.query_view(first, count, head);
            attend.probabilities((queries, position), (&operand, head), &mut weights);
            let weights = View::rows(&weights, [count, starts.len()], operand.step);
            operand.set_rows(attend.lines(&starts, attend.op.heads + head));
            let output = &mut self.output[head * attend.op.head_width..];
            multiply_add(weights, &operand, 1.0, output, attend.output_width);
        }
    }

    #[inline(always)]
    fn run<I: Isa>(self, isa: I, head_width: usize) {
        let Attend { op, queries, query_width, keys, output_width, map, .. } = *self.attend;
        let inner = op.heads * head_width;
        let (starts, first_position) =
            (self.attend.key_starts(self.segment), self.first_position());
        let first_query = self.segment.first_query as usize + self.first_query;
        let queries = &queries[first_query * query_width..];
        let mut padded = vec![0.0; starts.len().next_multiple_of(isa.f32().len())];
        for head in 0..op.heads {
            let column = head * head_width;
            for (row, output) in self.output.chunks_exact_mut(output_width).enumerate() {
                let position = first_position + row;
                let visible = if op.causal { position + 1 } else { starts.len() };
                let (starts, scores) = (&starts[..visible], &mut padded[..visible]);
                let query = &queries[row * query_width + column..][..head_width];
                dot_each(isa, query, &keys.values[column..], starts, scores);
                scores.iter_mut().for_each(|score| *score *= op.scale);
                self.attend.add_bias(head, position, scores);
                let weights = softmax(isa, &mut padded, visible);
                if map {
                    for (mean, weight) in output.iter_mut().zip(weights) {
                        *mean += weight / op.heads as f32;
                    }
                } else {
                    let output = &mut output[column..][..head_width];
                    weighted_sum(isa, weights, &keys.values[inner + column..], starts, output);
                }
            }
        }
    }
}

/// The softmax of the first `len` of `padded`, which holds whole vectors.
#[inline(always)]
fn softmax<I: Isa>(isa: I, padded: &mut [f32], len: usize) -> &[f32] {
    let ops = isa.f32();
    let padded = &mut padded[..len.next_multiple_of(ops.len())];
    padded[len..].fill(f32::MIN);
    let mut peaks = ops.splat(f32::MIN);
    for chunk in padded.chunks_exact(ops.len()) {
        peaks = ops.max(peaks, ops.load(chunk));
    }
    let peak = ops.splat(peaks.to_array().into_iter().fold(f32::MIN, f32::max));
    let mut sums = ops.zero();
    for chunk in padded.chunks_exact_mut(ops.len()) {
        let weights = exp_below_peak(isa, ops.sub(ops.load(chunk), peak));
        sums = ops.add(sums, weights);
        ops.store(weights, chunk);
    }
    let scale = ops.sum(sums).recip();
    padded.iter_mut().for_each(|weight| *weight *= scale);
    &padded[..len]
}

/// Vectors handled at once, to hide the latency of a multiply-add.
const UNROLL: usize = 4;

#[inline(always)]
fn dot_each<I: Isa>(isa: I, query: &[f32], keys: &[f32], starts: &[usize], dots: &mut [f32]) {
    let ops = isa.f32();
    let step = UNROLL * ops.len();
    let whole = query.len() / step * step;
    for (dot, &start) in dots.iter_mut().zip(starts) {
        let key = &keys[start..][..query.len()];
        let mut sums = [ops.zero(); UNROLL];
        for (query, key) in query.chunks_exact(step).zip(key.chunks_exact(step)) {
            let (query, key) = (ops.load_many::<UNROLL>(query), ops.load_many::<UNROLL>(key));
            for lane in 0..UNROLL {
                sums[lane] = ops.mul_add(query[lane], key[lane], sums[lane]);
            }
        }
        *dot = ops.sum(ops.add(ops.add(sums[0], sums[1]), ops.add(sums[2], sums[3])));
        for (query, key) in query[whole..].iter().zip(&key[whole..]) {
            *dot += query * key;
        }
    }
}

#[inline(always)]
fn weighted_sum<I: Isa>(isa: I, weights: &[f32], rows: &[f32], starts: &[usize], sum: &mut [f32]) {
    let ops = isa.f32();
    let step = UNROLL * ops.len();
    let whole = sum.len() / step * step;
    for (index, sum) in sum.chunks_exact_mut(step).enumerate() {
        let mut sums = [ops.zero(); UNROLL];
        for (&weight, &start) in weights.iter().zip(starts) {
            let values = ops.load_many::<UNROLL>(&rows[start + index * step..][..step]);
            for lane in 0..UNROLL {
                sums[lane] = ops.mul_add(ops.splat(weight), values[lane], sums[lane]);
            }
        }
        for (vector, sum) in sums.into_iter().zip(sum.chunks_exact_mut(ops.len())) {
            ops.store(vector, sum);
        }
    }
    for (column, sum) in sum.iter_mut().enumerate().skip(whole) {
        *sum =
            weights.iter().zip(starts).map(|(weight, start)| weight * rows[start + column]).sum();
    }
}
