//! Writes a Transformer's passes as plans.

use super::decoder::{Reading, Room};
use super::merge::Extras;
use super::sources::Sources;
use super::transformer::{CrossAttention, DecoderStack, Stack, Transformer};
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
    /// Shared by all memories, since no two have a slot in common.
    pub memories: CacheId,
}

/// Encodes up to `rows` tokens and leaves each decoder layer's keys and values in its cache.
pub fn encode_memories(
    transformer: &Transformer,
    decoder: &Stack,
    caches: &[LayerCaches],
    rows: usize,
) -> Plan {
    let (mut writer, memories) = Sources::encode(transformer, rows);
    for (layer, caches) in decoder.layers.iter().zip(caches) {
        for block in &layer.memories {
            let slots = Sources::of(transformer).slots(block.text);
            let store = Some(Store { cache: caches.memories, slots });
            writer.plan.ops.push(Op::Matmul(Matmul {
                store,
                ..product(memories[block.text], block.key_value)
            }));
        }
    }
    writer.plan
}

/// The tables of a step that follow those of its memories.
pub fn extras(sources: Sources, decoder: &Stack) -> Extras {
    Extras::new(decoder, tables::memory(sources.encoders).0.0)
}

/// One step of the decoder.
pub fn decode(
    sources: Sources,
    decoder: &DecoderStack,
    caches: &[LayerCaches],
    reading: Reading,
    room: Room,
) -> Plan {
    let (stack, rows) = (&decoder.stack, room.rows);
    let (mut writer, extras) = (Writer::new(stack), extras(sources, stack));
    let capacities = &mut writer.plan.capacities;
    capacities.extend([
        rows,
        rows,
        rows,
        rows * SEGMENT_WORDS,
        room.target_slots,
        rows,
        2 * room.named,
    ]);
    for text in 0..sources.encoders {
        capacities.extend([rows * SEGMENT_WORDS, sources.spread(text) * room.source_slots]);
    }
    extras.declare(rows, &mut writer.plan);
    let mut state = writer.embed(extras.token_types);
    for (depth, (layer, caches)) in stack.layers.iter().zip(caches).enumerate() {
        state = writer.self_attention(state, layer, Sight::Cached(caches.own));
        let find = |block: &CrossAttention| {
            let (segments, slots) = tables::memory(block.text);
            (Keys::Cached { cache: caches.memories, slots }, segments)
        };
        if reading == Reading::Attention && depth == alignment_layer(stack) {
            let (queries, (keys, segments)) =
                (writer.cross_queries(state, &layer.memories[0]), find(&layer.memories[0]));
            let map = writer.attention(queries, keys, segments, room.source_length);
            writer.plan.ops.push(Op::AttentionMap(map));
            writer.plan.result = Some(map.output);
            return writer.plan;
        }
        state = extras.attend(&mut writer, state, layer, |_, block| find(block));
        state = writer.feed_forward(state, layer.feed_forward);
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
