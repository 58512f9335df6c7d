//! Writes a Transformer's passes as plans.

use super::decoder::{Reading, Room};
use super::transformer::{DecoderStack, Layer, NormPlace, Positions, Stack};
use crate::compute::plan::{
    Activation, Attention, CacheId, Keys, Linear, Matmul, Norm, Op, Plan, Predict, SEGMENT_WORDS,
    Store, Table, Value,
};

/// The tables of a pass through a stack. Every plan declares them alike, so the members of an
/// ensemble can share one feed.
pub mod tables {
    use super::Table;

    /// Each row's token.
    pub const TOKENS: Table = Table(0);
    /// Each row's place in its sequence.
    pub const POSITIONS: Table = Table(1);
    /// The cache slot that each row's keys go to.
    pub const SLOTS: Table = Table(2);
    /// The segments of self-attention.
    pub const SEGMENTS: Table = Table(3);

    /// In an encoder, which text of a pair each row belongs to.
    pub const TOKEN_TYPES: Table = Table(4);

    /// In a decoder, the slots of each lane's tokens so far.
    pub const ANCESTORS: Table = Table(4);
    /// The rows that get a prediction.
    pub const PREDICTED: Table = Table(5);
    /// Pairs of prediction and token.
    pub const NAMED: Table = Table(6);

    /// The segments of attention to a memory, and the slots that they index.
    pub const fn memory(index: usize) -> (Table, Table) {
        (Table(7 + 2 * index), Table(8 + 2 * index))
    }
}

/// The caches that one decoder layer reads.
pub struct LayerCaches {
    pub own: CacheId,
    pub memories: Vec<CacheId>,
}

/// Encodes up to `rows` tokens and reads their states back.
pub fn encode(stack: &Stack, rows: usize) -> Plan {
    let (mut writer, states) = encoder_states(stack, rows);
    writer.plan.result = Some(states);
    writer.plan
}

/// Encodes up to `rows` tokens and leaves each decoder layer's keys and values in its cache.
pub fn encode_memory(
    stack: &Stack,
    memory: usize,
    decoder: &Stack,
    caches: &[LayerCaches],
    rows: usize,
) -> Plan {
    let (mut writer, states) = encoder_states(stack, rows);
    for (layer, caches) in decoder.layers.iter().zip(caches) {
        let store = Some(Store { cache: caches.memories[memory], slots: tables::SLOTS });
        let linear = layer.memories[memory].key_value;
        writer.plan.ops.push(Op::Matmul(Matmul { store, ..product(states, linear) }));
    }
    writer.plan
}

/// One step of the decoder.
pub fn decode(
    decoder: &DecoderStack,
    caches: &[LayerCaches],
    reading: Reading,
    room: Room,
) -> Plan {
    let stack = &decoder.stack;
    let mut writer = Writer::new(stack, room.rows);
    writer.plan.capacities.extend([room.target_slots, room.rows, 2 * room.named]);
    for _ in &caches[0].memories {
        writer.plan.capacities.extend([room.rows * SEGMENT_WORDS, room.source_slots]);
    }
    let mut state = writer.embed(None);
    for (depth, (layer, caches)) in stack.layers.iter().zip(caches).enumerate() {
        state = writer.self_attention(state, layer, Some(caches.own));
        for (index, (block, &cache)) in layer.memories.iter().zip(&caches.memories).enumerate() {
            let (segments, slots) = tables::memory(index);
            let input = writer.enter(state, block.norm);
            let queries = writer.multiply(product(input, block.query), writer.inner_width());
            let keys = Keys::Cached { cache, slots };
            if reading == Reading::Attention && depth == alignment_layer(stack) {
                let map = writer.attention(queries, keys, segments, room.source_length);
                writer.plan.ops.push(Op::AttentionMap(map));
                writer.plan.result = Some(map.output);
                return writer.plan;
            }
            let attention = writer.attention(queries, keys, segments, writer.inner_width());
            writer.plan.ops.push(Op::Attention(attention));
            state = writer.leave(state, attention.output, block.output, block.norm);
        }
        state = writer.feed_forward(state, layer);
    }
    let state = writer.finish(state);
    // Wherever norms sit, the stack ends with one, and it drops the rows that predict nothing.
    if let Some(Op::Norm { gather, .. }) = writer.plan.ops.last_mut() {
        *gather = Some(tables::PREDICTED);
        writer.plan.shapes[state.0].rows = tables::PREDICTED;
    }
    if reading == Reading::WholeRows {
        let logits = writer.multiply(product(state, decoder.logits), stack.vocabulary);
        writer.plan.result = Some(logits);
    } else {
        let predict = Predict { input: state, linear: decoder.logits, named: tables::NAMED };
        writer.plan.ops.push(Op::Predict(predict));
    }
    writer.plan
}

/// The layer whose attention to the source best matches word alignment.
fn alignment_layer(stack: &Stack) -> usize {
    stack.layers.len() * 2 / 3
}

fn encoder_states(stack: &Stack, rows: usize) -> (Writer<'_>, Value) {
    let mut writer = Writer::new(stack, rows);
    let token_types = writer.plan.table(rows);
    let mut state = writer.embed(Some(token_types));
    for layer in &stack.layers {
        state = writer.self_attention(state, layer, None);
        state = writer.feed_forward(state, layer);
    }
    let state = writer.finish(state);
    (writer, state)
}

fn product(input: Value, linear: Linear) -> Matmul {
    let activation = Activation::Identity;
    Matmul { input, linear, activation, gated: false, residual: None, store: None, output: None }
}

/// Appends a stack's blocks to a plan.
struct Writer<'a> {
    plan: Plan,
    stack: &'a Stack,
}

impl<'a> Writer<'a> {
    fn new(stack: &'a Stack, rows: usize) -> Self {
        let capacities = vec![rows, rows, rows, rows * SEGMENT_WORDS];
        Writer { plan: Plan { capacities, ..Plan::default() }, stack }
    }

    fn inner_width(&self) -> usize {
        self.stack.heads * self.stack.head_width
    }

    fn embed(&mut self, token_types: Option<Table>) -> Value {
        let stack = self.stack;
        let positions = match stack.positions {
            Positions::Absolute(matrix) => Some((matrix, tables::POSITIONS)),
            Positions::Relative(_) => None,
        };
        let mut lookup = |(matrix, rows), scale, residual| {
            let output = self.plan.value(tables::TOKENS, stack.width);
            self.plan.ops.push(Op::Embed { matrix, rows, scale, residual, output });
            output
        };
        let mut sum = lookup((stack.embedding, tables::TOKENS), stack.embedding_scale, None);
        for addend in stack.token_types.zip(token_types).into_iter().chain(positions) {
            sum = lookup(addend, 1.0, Some(sum));
        }
        stack.embedding_norm.map_or(sum, |norm| self.normalize(sum, norm))
    }

    fn self_attention(&mut self, state: Value, layer: &Layer, cache: Option<CacheId>) -> Value {
        let block = layer.self_attention;
        let input = self.enter(state, block.norm);
        let store = cache.map(|cache| Store { cache, slots: tables::SLOTS });
        let width = self.inner_width() * if store.is_some() { 1 } else { 3 };
        let queries =
            self.multiply(Matmul { store, ..product(input, block.query_key_value) }, width);
        let keys =
            cache.map_or(Keys::Packed, |cache| Keys::Cached { cache, slots: tables::ANCESTORS });
        let mut attention = self.attention(queries, keys, tables::SEGMENTS, self.inner_width());
        attention.causal = cache.is_some();
        if let Positions::Relative(bias) = self.stack.positions {
            attention.bias = Some(bias);
        }
        self.plan.ops.push(Op::Attention(attention));
        self.leave(state, attention.output, block.output, block.norm)
    }

    fn feed_forward(&mut self, state: Value, layer: &Layer) -> Value {
        let block = layer.feed_forward;
        let Stack { activation, gated, hidden_width, .. } = *self.stack;
        let input = self.enter(state, block.norm);
        let hidden =
            self.multiply(Matmul { activation, gated, ..product(input, block.up) }, hidden_width);
        self.leave(state, hidden, block.down, block.norm)
    }

    fn finish(&mut self, state: Value) -> Value {
        self.stack.final_norm.map_or(state, |norm| self.normalize(state, norm))
    }

    /// A block's input.
    fn enter(&mut self, state: Value, norm: Norm) -> Value {
        match self.stack.norm_place {
            NormPlace::Before => self.normalize(state, norm),
            NormPlace::After => state,
        }
    }

    /// Projects a block's result and adds it to the residual stream.
    fn leave(&mut self, state: Value, result: Value, linear: Linear, norm: Norm) -> Value {
        let residual = Some(state);
        let sum = self.multiply(Matmul { residual, ..product(result, linear) }, self.stack.width);
        match self.stack.norm_place {
            NormPlace::Before => sum,
            NormPlace::After => self.normalize(sum, norm),
        }
    }

    fn attention(
        &mut self,
        queries: Value,
        keys: Keys,
        segments: Table,
        width: usize,
    ) -> Attention {
        let Stack { heads, head_width, attention_scale: scale, .. } = *self.stack;
        let output = self.plan.value(tables::TOKENS, width);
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

    fn multiply(&mut self, matmul: Matmul, width: usize) -> Value {
        let output = self.plan.value(self.plan.shape(matmul.input).rows, width);
        self.plan.ops.push(Op::Matmul(Matmul { output: Some(output), ..matmul }));
        output
    }

    fn normalize(&mut self, input: Value, norm: Norm) -> Value {
        let output = self.plan.value(tables::TOKENS, self.stack.width);
        self.plan.ops.push(Op::Norm { input, norm, gather: None, output });
        output
    }
}
