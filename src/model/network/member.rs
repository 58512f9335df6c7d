//! One Transformer on one device, with the caches and programs of the current job.

use super::decoder::{Reading, Room};
use super::plans::{self, LayerCaches};
use super::sources::Sources;
use super::transformer::{DecoderStack, Stack, Transformer};
use crate::compute::{ComputeError, Executor, ProgramId};

/// A Transformer and the executor that holds its weights.
pub struct Member {
    /// Holds the weights.
    pub executor: Box<dyn Executor>,
    /// Names them.
    pub transformer: Transformer,
}

impl Member {
    pub(super) fn stacks(&self) -> Result<(&Stack, &DecoderStack), ComputeError> {
        stacks(&self.transformer)
    }

    /// The most slots that one cache can have, and that all of a layer's caches can have together.
    pub(super) fn slot_limits(&self) -> Result<(usize, usize), ComputeError> {
        let stack = &self.stacks()?.1.stack;
        let budget = self.executor.budget();
        let spread = Sources::of(&self.transformer).widest_spread();
        let slot_bytes = (spread * cache_width(stack)) as u64 * budget.cache_number_bytes;
        let together = budget.cache_bytes / (slot_bytes * stack.layers.len() as u64);
        Ok(((budget.buffer_bytes / slot_bytes) as usize, together as usize))
    }

    /// The most rows that a step should have.
    pub(super) fn row_limit(&self, reading: Reading, wanted: Option<usize>) -> usize {
        /// Whole rows cross to the host, so a step should not make many of them.
        const WHOLE_ROW_BYTES: u64 = 64 << 20;
        let budget = self.executor.budget();
        let stacks = self.transformer.decoder.iter().map(|decoder| &decoder.stack);
        let row_bytes = |width: usize| (width * size_of::<f32>()) as u64;
        let whole = stacks.clone().filter(|_| reading == Reading::WholeRows);
        // A hierarchy has a key and a value for each memory.
        let widest = (2 * self.transformer.encoders.len()).max(3);
        let widths = stacks.chain(&self.transformer.encoders).map(|stack| {
            stack.hidden_width.max(widest * stack.heads * stack.head_width).max(stack.width)
        });
        widths
            .map(|width| budget.buffer_bytes / row_bytes(width))
            .chain(whole.map(|stack| WHOLE_ROW_BYTES / row_bytes(stack.vocabulary)))
            .fold(wanted.unwrap_or(budget.rows), |rows, limit| rows.min(limit as usize))
    }

    /// Replaces the executor's workspace with caches that have `room`, and an encoder that fills them.
    pub(super) fn allocate(
        &mut self,
        room: Room,
        source_rows: usize,
    ) -> Result<(Vec<LayerCaches>, ProgramId), ComputeError> {
        let (decoder, spread) =
            (stacks(&self.transformer)?.1, Sources::of(&self.transformer).widest_spread());
        let executor = &mut self.executor;
        executor.release_workspace();
        let width = cache_width(&decoder.stack);
        let mut caches = Vec::new();
        for _ in &decoder.stack.layers {
            caches.push(LayerCaches {
                own: executor.add_cache(room.target_slots, width)?,
                memories: executor.add_cache(spread * room.source_slots, width)?,
            });
        }
        let plan = plans::encode_memories(&self.transformer, &decoder.stack, &caches, source_rows);
        Ok((caches, executor.compile(&plan)?))
    }

    pub(super) fn compile_step(
        &mut self,
        caches: &[LayerCaches],
        reading: Reading,
        room: Room,
    ) -> Result<ProgramId, ComputeError> {
        let (sources, decoder) = (Sources::of(&self.transformer), stacks(&self.transformer)?.1);
        self.executor.compile(&plans::decode(sources, decoder, caches, reading, room))
    }
}

fn stacks(transformer: &Transformer) -> Result<(&Stack, &DecoderStack), ComputeError> {
    match (transformer.encoders.as_slice(), &transformer.decoder) {
        ([encoder, ..], Some(decoder)) => Ok((encoder, decoder)),
        (_, None) => Err(lacks("a decoder, so it cannot write text")),
        _ => Err(lacks("an encoder")),
    }
}

fn cache_width(stack: &Stack) -> usize {
    2 * stack.heads * stack.head_width
}

pub(super) fn lacks(part: &str) -> ComputeError {
    ComputeError::Unsupported(format!("it does not have {part}"))
}
