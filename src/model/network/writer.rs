//! The blocks of a Transformer, as ops.

use super::plans::tables;
use super::transformer::{CrossAttention, FeedForward, Layer, NormPlace, Positions, Stack};
use crate::compute::plan::{
    Attention, CacheId, Function, Keys, Linear, Matmul, Norm, Op, Plan, Pointwise, Shape, Store,
    Table, Value,
};

/// Appends a stack's blocks to a plan.
pub struct Writer<'a> {
    pub plan: Plan,
    stack: &'a Stack,
    side: Sequences,
}

/// The tables that describe a stack's input.
#[derive(Clone, Copy)]
pub struct Sequences {
    pub tokens: Table,
    pub positions: Table,
    pub segments: Table,
}

/// Which keys a token's self-attention sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// Its whole sequence.
    All,
    /// Those up to its own, which are all in this run.
    Earlier,
    /// Those up to its own, in a cache.
    Cached(CacheId),
}

pub fn product(input: Value, linear: Linear) -> Matmul {
    Matmul::plain(input, linear, None)
}

impl<'a> Writer<'a> {
    /// The caller declares the tables.
    pub fn new(stack: &'a Stack) -> Self {
        Writer { plan: Plan::default(), stack, side: tables::FIRST }
    }

    /// Goes on in the same plan with another stack.
    pub fn switch(&mut self, stack: &'a Stack, side: Sequences) {
        (self.stack, self.side) = (stack, side);
    }

    /// The queries of attention to a memory.
    pub fn cross_queries(&mut self, state: Value, block: &CrossAttention) -> Value {
        let input = self.enter(state, block.norm);
        self.multiply(product(input, block.query), self.inner_width())
    }

    pub fn cross_attention(
        &mut self,
        state: Value,
        block: &CrossAttention,
        memory: (Keys, Table),
    ) -> Value {
        let queries = self.cross_queries(state, block);
        let found = self.attend(queries, memory);
        self.leave(state, found, block.output, block.norm)
    }

    /// Attention to keys, by their segments, with no mask or bias.
    pub fn attend(&mut self, queries: Value, (keys, segments): (Keys, Table)) -> Value {
        let attention = self.attention(queries, keys, segments, self.inner_width());
        self.plan.ops.push(Op::Attention(attention));
        attention.output
    }

    pub fn inner_width(&self) -> usize {
        self.stack.heads * self.stack.head_width
    }

    pub fn embed(&mut self, token_types: Option<Table>) -> Value {
        let stack = self.stack;
        let positions = match stack.positions {
            Positions::Absolute(matrix) => Some((matrix, self.side.positions)),
            Positions::Relative(_) => None,
        };
        let mut lookup = |(matrix, rows), scale, residual| {
            let output = self.plan.value(self.side.tokens, stack.width);
            self.plan.ops.push(Op::Embed { matrix, rows, scale, residual, output });
            output
        };
        let mut sum = lookup((stack.embedding, self.side.tokens), stack.embedding_scale, None);
        for addend in stack.token_types.zip(token_types).into_iter().chain(positions) {
            sum = lookup(addend, 1.0, Some(sum));
        }
        stack.embedding_norm.map_or(sum, |norm| self.normalize(sum, norm))
    }

    pub fn self_attention(&mut self, state: Value, layer: &Layer, sight: Sight) -> Value {
        let cache = if let Sight::Cached(cache) = sight { Some(cache) } else { None };
        let block = layer.self_attention;
        let input = self.enter(state, block.norm);
        let store = cache.map(|cache| Store { cache, slots: tables::SLOTS });
        let width = self.inner_width() * if store.is_some() { 1 } else { 3 };
        let queries =
            self.multiply(Matmul { store, ..product(input, block.query_key_value) }, width);
        let keys =
            cache.map_or(Keys::Packed, |cache| Keys::Cached { cache, slots: tables::ANCESTORS });
        let mut attention = self.attention(queries, keys, self.side.segments, self.inner_width());
        attention.causal = sight != Sight::All;
        if let Positions::Relative(bias) = self.stack.positions {
            attention.bias = Some(bias);
        }
        self.plan.ops.push(Op::Attention(attention));
        self.leave(state, attention.output, block.output, block.norm)
    }

    pub fn feed_forward(&mut self, state: Value, block: FeedForward) -> Value {
        let Stack { activation, gated, hidden_width, .. } = *self.stack;
        let input = self.enter(state, block.norm);
        let hidden =
            self.multiply(Matmul { activation, gated, ..product(input, block.up) }, hidden_width);
        self.leave(state, hidden, block.down, block.norm)
    }

    pub fn finish(&mut self, state: Value) -> Value {
        self.stack.final_norm.map_or(state, |norm| self.normalize(state, norm))
    }

    /// A block's input.
    pub fn enter(&mut self, state: Value, norm: Norm) -> Value {
        match self.stack.norm_place {
            NormPlace::Before => self.normalize(state, norm),
            NormPlace::After => state,
        }
    }

    /// Projects a block's result and adds it to the residual stream.
    pub fn leave(&mut self, state: Value, result: Value, linear: Linear, norm: Norm) -> Value {
        let sum = self.add_product(state, result, linear);
        match self.stack.norm_place {
            NormPlace::Before => sum,
            NormPlace::After => self.normalize(sum, norm),
        }
    }

    pub fn add_product(&mut self, state: Value, input: Value, linear: Linear) -> Value {
        self.multiply(Matmul { residual: Some(state), ..product(input, linear) }, self.stack.width)
    }

    pub fn add(&mut self, first: Value, second: Value) -> Value {
        self.pointwise(Function::Add, first, Some(second))
    }

    pub fn pointwise(&mut self, function: Function, first: Value, second: Option<Value>) -> Value {
        let Shape { rows, width } = self.plan.shape(first);
        let output = self.plan.value(rows, width);
        self.plan.ops.push(Op::Pointwise(Pointwise { function, first, second, output }));
        output
    }

    pub fn attention(
        &mut self,
        queries: Value,
        keys: Keys,
        segments: Table,
        width: usize,
    ) -> Attention {
        let Stack { heads, head_width, attention_scale: scale, .. } = *self.stack;
        let output = self.plan.value(self.side.tokens, width);
        Attention {
            queries,
            keys,
            segments,
            heads,
            head_width,
            scale,
            causal: false,
            bias: None,
            output,
        }
    }

    pub fn multiply(&mut self, matmul: Matmul, width: usize) -> Value {
        let output = self.plan.value(self.plan.shape(matmul.input).rows, width);
        self.plan.ops.push(Op::Matmul(Matmul { output: Some(output), ..matmul }));
        output
    }

    pub fn normalize(&mut self, input: Value, norm: Norm) -> Value {
        let output = self.plan.value(self.plan.shape(input).rows, self.stack.width);
        self.plan.ops.push(Op::Norm { input, norm, gather: None, output });
        output
    }
}
