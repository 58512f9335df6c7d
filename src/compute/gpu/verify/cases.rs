//! Workloads for checking, tuning and benchmarking kernels.

use super::builder::{Builder, Built, Trial};
use super::training::Training;
use crate::compute::Executor;
use crate::compute::plan::{
    Activation, Attention, Keys, Matmul, Norm, NormKind, Op, Predict, RelativeBias, Segment, Store,
    Table, Value,
};

/// A product's rows, columns and depth.
pub type ProductShape = [usize; 3];

/// What follows a product's sums.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue {
    pub bias: bool,
    pub activation: Activation,
    pub gated: bool,
    pub residual: bool,
}

#[derive(Clone, Debug)]
pub struct AttentionShape {
    /// Each segment's queries and keys. Unless `cached`, they are equal.
    pub segments: Vec<[usize; 2]>,
    pub heads: usize,
    pub head_width: usize,
    pub cached: bool,
    pub causal: bool,
    pub bias: bool,
}

#[derive(Clone, Debug)]
pub enum Case {
    Product(ProductShape, Epilogue),
    /// A pre-norm feed-forward block whose first weights are `gain` times their usual size.
    FeedForward {
        shape: ProductShape,
        gated: bool,
        gain: f32,
    },
    /// A product that sends keys and values to a cache, and attention to them.
    SelfAttention {
        rows: usize,
        heads: usize,
        head_width: usize,
    },
    Predict {
        shape: ProductShape,
        top_k: usize,
    },
    Attention(AttentionShape),
    AttentionMap(AttentionShape),
    Softmax {
        rows: usize,
        width: usize,
        log: bool,
    },
    /// A layer norm also has a bias, and gathers its rows.
    Norm {
        rows: usize,
        width: usize,
        kind: NormKind,
    },
    /// A scaled lookup that is added to other rows.
    Embed {
        rows: usize,
        width: usize,
        vocabulary: usize,
    },
    Training(Training),
}

impl Case {
    /// Stores the case's weights on `executor`.
    pub fn build(&self, executor: &mut dyn Executor) -> Built<Trial> {
        let mut builder = Builder::new(executor);
        match *self {
            Case::Product(shape, epilogue) => builder.product(shape, epilogue),
            Case::FeedForward { shape, gated, gain } => builder.feed_forward(shape, gated, gain),
            Case::SelfAttention { rows, heads, head_width } => {
                builder.self_attention(rows, heads, head_width)
            }
            Case::Predict { shape, top_k } => builder.predict(shape, top_k),
            Case::Attention(ref shape) => builder.attention(shape, false),
            Case::AttentionMap(ref shape) => builder.attention(shape, true),
            Case::Softmax { rows, width, log } => builder.softmax(rows, width, log),
            Case::Norm { rows, width, kind } => builder.norm(rows, width, kind),
            Case::Embed { rows, width, vocabulary } => builder.embed(rows, width, vocabulary),
            Case::Training(case) => builder.training(case),
        }?;
        Ok(builder.finish())
    }
}

impl Builder<'_> {
    fn product(&mut self, [count, columns, depth]: ProductShape, epilogue: Epilogue) -> Built {
        let Epilogue { bias, activation, gated, residual } = epilogue;
        let width = columns >> u8::from(gated);
        let rows = self.rows(count);
        let input = self.input(rows, depth)?;
        let residual = residual.then(|| self.input(rows, width)).transpose()?;
        let linear = self.linear([columns, depth], bias, 2.0)?;
        self.op(rows, width, |output| {
            Op::Matmul(Matmul {
                activation,
                gated,
                residual,
                ..Matmul::plain(input, linear, Some(output))
            })
        });
        Ok(())
    }

    fn feed_forward(
        &mut self,
        [count, hidden, width]: ProductShape,
        gated: bool,
        gain: f32,
    ) -> Built {
        let rows = self.rows(count);
        let stream = self.input(rows, width)?;
        let norm =
            Norm { kind: NormKind::Rms, epsilon: 1e-6, gain: self.vector(width, 1.0)?, bias: None };
        let normed =
            self.op(rows, width, |output| Op::Norm { input: stream, norm, gather: None, output });
        let up = self.linear([hidden << u8::from(gated), width], false, gain)?;
        let activation = if gated { Activation::GeluTanh } else { Activation::Relu };
        let widened = self.op(rows, hidden, |output| {
            Op::Matmul(Matmul { activation, gated, ..Matmul::plain(normed, up, Some(output)) })
        });
        let down = self.linear([width, hidden], false, 1.0)?;
        self.op(rows, width, |output| {
            Op::Matmul(Matmul {
                residual: Some(stream),
                ..Matmul::plain(widened, down, Some(output))
            })
        });
        Ok(())
    }

    /// A new cache with room to spare, and `count` of its slots in random order.
    fn store(&mut self, count: usize, width: usize) -> Built<Store> {
        let mut slots: Vec<_> = (0..count as u32 + 5).collect();
        self.random.shuffle(&mut slots);
        let cache = self.executor.add_cache(slots.len(), width)?;
        Ok(Store { cache, slots: self.table(slots[..count].to_vec()) })
    }

    fn segments(&mut self, sizes: &[[usize; 2]]) -> Table {
        let (mut first_query, mut first_key) = (0, 0);
        let segments = sizes.iter().map(|size| {
            let [queries, keys] = size.map(|count| count as u32);
            let segment = Segment { first_query, queries, first_key, keys };
            (first_query, first_key) = (first_query + queries, first_key + keys);
            segment
        });
        self.table(bytemuck::cast_slice(&segments.collect::<Vec<_>>()).to_vec())
    }

    fn self_attention(&mut self, count: usize, heads: usize, head_width: usize) -> Built {
        let width = heads * head_width;
        let rows = self.rows(count);
        let input = self.input(rows, width)?;
        let linear = self.linear([3 * width, width], true, 1.0)?;
        let store = self.store(count, 2 * width)?;
        let queries = self.op(rows, width, |output| {
            Op::Matmul(Matmul { store: Some(store), ..Matmul::plain(input, linear, Some(output)) })
        });
        let segments = self.segments(&[[count; 2]]);
        let keys = Keys::Cached { cache: store.cache, slots: store.slots };
        let (scale, causal, bias) = (0.5, true, None);
        let mixed = self.op(rows, width, |output| {
            Op::Attention(Attention {
                queries,
                keys,
                segments,
                heads,
                head_width,
                scale,
                causal,
                bias,
                output,
            })
        });
        let linear = self.linear([width, width], false, 1.0)?;
        self.op(rows, width, |output| Op::Matmul(Matmul::plain(mixed, linear, Some(output))));
        Ok(())
    }

    fn attention(&mut self, shape: &AttentionShape, map: bool) -> Built {
        const REACH: usize = 9;
        const KEY_DEPTH: usize = 16;
        let AttentionShape { heads, head_width, cached, causal, .. } = *shape;
        let width = heads * head_width;
        let sizes = |side: usize| shape.segments.iter().map(move |size| size[side]);
        let mut keys = Keys::Packed;
        if cached {
            let key_rows = self.rows(sizes(1).sum());
            let input = self.input(key_rows, KEY_DEPTH)?;
            let linear = self.linear([2 * width, KEY_DEPTH], false, 1.0)?;
            let store = self.store(sizes(1).sum(), 2 * width)?;
            let projection = Matmul { store: Some(store), ..Matmul::plain(input, linear, None) };
            self.trial.plan.ops.push(Op::Matmul(projection));
            keys = Keys::Cached { cache: store.cache, slots: store.slots };
        }
        let rows = self.rows(sizes(0).sum());
        let queries = self.input(rows, if cached { width } else { 3 * width })?;
        let segments = self.segments(&shape.segments);
        let table = shape.bias.then(|| self.vector(heads * (2 * REACH + 1), 0.0)).transpose()?;
        let bias = table.map(|table| RelativeBias { table, reach: REACH });
        let scale = 6.0 / (head_width as f32).sqrt();
        let attention = |output| Attention {
            queries,
            keys,
            segments,
            heads,
            head_width,
            scale,
            causal,
            bias,
            output,
        };
        match sizes(1).max().filter(|_| map) {
            Some(most_keys) => {
                self.op(rows, most_keys, |output| Op::AttentionMap(attention(output)))
            }
            None => self.op(rows, width, |output| Op::Attention(attention(output))),
        };
        Ok(())
    }

    fn predict(&mut self, [count, vocabulary, depth]: ProductShape, top_k: usize) -> Built {
        let rows = self.rows(count);
        let input = self.input(rows, depth)?;
        let linear = self.linear([vocabulary, depth], true, 4.0)?;
        let last = vocabulary as u32 - 1;
        let pairs =
            (0..count as u32).step_by(2).flat_map(|row| [row, self.random.u32(..=last), row, last]);
        let pairs = pairs.collect();
        let named = self.table(pairs);
        self.trial.plan.ops.push(Op::Predict(Predict { input, linear, named }));
        self.trial.feed.top_k = top_k;
        Ok(())
    }

    /// The input comes from a product, as only that can have a width that is not whole quads.
    fn softmax(&mut self, count: usize, width: usize, log: bool) -> Built {
        self.product([count, width, 16], Epilogue::default())?;
        let input = Value(self.trial.plan.shapes.len() - 1);
        let rows = self.trial.plan.shape(input).rows;
        self.op(rows, width, |output| Op::Softmax { input, log, output });
        Ok(())
    }

    fn norm(&mut self, count: usize, width: usize, kind: NormKind) -> Built {
        let layer = kind == NormKind::Layer;
        let rows = self.rows(count);
        let input = self.input(rows, width)?;
        let bias = layer.then(|| self.vector(width, 0.0)).transpose()?;
        let norm = Norm { kind, epsilon: 1e-3, gain: self.vector(width, 1.0)?, bias };
        let gather = layer.then(|| self.indices(count.div_ceil(2), count));
        self.op(gather.unwrap_or(rows), width, |output| Op::Norm { input, norm, gather, output });
        Ok(())
    }

    fn embed(&mut self, count: usize, width: usize, vocabulary: usize) -> Built {
        let rows = self.rows(count);
        let residual = Some(self.input(rows, width)?);
        let matrix = self.matrix([vocabulary, width], 1.0)?;
        let ids = self.indices(count, vocabulary);
        self.op(rows, width, |output| Op::Embed {
            matrix,
            rows: ids,
            scale: 2.5,
            residual,
            output,
        });
        Ok(())
    }
}
