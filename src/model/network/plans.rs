//! Writes a Transformer's passes as plans.

use super::decoder::{Reading, Room};
use super::transformer::{DecoderStack, Stack};
use super::writer::{Sight, Writer, product};
use crate::compute::plan::{CacheId, Keys, Matmul, Op, Plan, Predict, SEGMENT_WORDS, Store};

/// The tables of a pass through a stack. Every plan declares them alike, so the members of an
/// ensemble can share one feed.
pub mod tables {
    use crate::compute::plan::Table;
    use crate::model::network::writer::Sequences;

    /// Each row's token.
    pub const TOKENS: Table = Table(0);
    /// Each row's place in its sequence.
    pub const POSITIONS: Table = Table(1);
    /// The cache slot that each row's keys go to.
    pub const SLOTS: Table = Table(2);
    /// The segments of self-attention.
    pub const SEGMENTS: Table = Table(3);

    /// The tables of a plan's first stack.
    pub const FIRST: Sequences =
        Sequences { tokens: TOKENS, positions: POSITIONS, segments: SEGMENTS };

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

/// Encodes up to `rows` tokens and leaves each decoder layer's keys and values in its cache.
pub fn encode_memory(
    stack: &Stack,
    memory: usize,
    decoder: &Stack,
    caches: &[LayerCaches],
    rows: usize,
) -> Plan {
    let (mut writer, states) = Writer::encoder(stack, rows);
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
        state = writer.self_attention(state, layer, Sight::Cached(caches.own));
        for (index, (block, &cache)) in layer.memories.iter().zip(&caches.memories).enumerate() {
            let (segments, slots) = tables::memory(index);
            let keys = Keys::Cached { cache, slots };
            if reading == Reading::Attention && depth == alignment_layer(stack) {
                let queries = writer.cross_queries(state, block);
                let map = writer.attention(queries, keys, segments, room.source_length);
                writer.plan.ops.push(Op::AttentionMap(map));
                writer.plan.result = Some(map.output);
                return writer.plan;
            }
            state = writer.cross_attention(state, block, keys, segments);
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
