//! Tracks which cache slots belong to which sentence, and turns steps into feeds.
//!
//! The caches never move. A lane is a list of the slots of its tokens, so beams reorder by
//! copying those lists.

use super::decoder::{Step, Turn};
use super::merge::Extras;
use super::plans::tables;
use super::sources::{BREAK, Sources};
use crate::compute::Feed;

/// Hands out the most recently freed slots first, so that a small job touches little memory.
#[derive(Default)]
struct SlotPool {
    free: Vec<u32>,
    issued: u32,
}

impl SlotPool {
    fn fill(&mut self, slots: &mut Vec<u32>, len: usize) {
        while slots.len() < len {
            slots.push(self.free.pop().unwrap_or_else(|| {
                self.issued += 1;
                self.issued - 1
            }));
        }
    }

    fn release(&mut self, slots: &mut Vec<u32>) {
        self.free.extend(slots.drain(..).rev());
    }
}

#[derive(Default)]
struct Sentence {
    source: Vec<u32>,
    source_slots: Vec<u32>,
    /// The slots of each memory's rows.
    memories: Vec<Vec<u32>>,
    max_lanes: usize,
    /// Lane `l` writes position `p` to entry `p · max_lanes + l`.
    target_slots: Vec<u32>,
    /// The slots of each lane of the last turn, `length` for each.
    ancestors: Vec<u32>,
    length: usize,
}

pub struct Sentences {
    sources: Sources,
    extras: Extras,
    sentences: Vec<Sentence>,
    closed: Vec<usize>,
    unencoded: Vec<usize>,
    source_pool: SlotPool,
    target_pool: SlotPool,
}

impl Sentences {
    pub fn new(sources: Sources, extras: Extras) -> Self {
        let (sentences, closed, unencoded, source_pool, target_pool) = Default::default();
        Sentences { sources, extras, sentences, closed, unencoded, source_pool, target_pool }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.sources, self.extras);
    }

    pub fn open(&mut self, source: &[u32], lanes: usize) -> usize {
        let id = self.closed.pop().unwrap_or_else(|| {
            self.sentences.push(Sentence::default());
            self.sentences.len() - 1
        });
        let sentence = &mut self.sentences[id];
        source.clone_into(&mut sentence.source);
        (sentence.max_lanes, sentence.length) = (lanes, 0);
        self.source_pool.fill(&mut sentence.source_slots, source.len());
        sentence.memories.resize(self.sources.encoders, Vec::new());
        let mut slots = sentence.source_slots.iter();
        for (text, (tokens, memory)) in
            self.sources.texts(source).zip(&mut sentence.memories).enumerate()
        {
            let (spread, count) = (
                self.sources.spread(text) as u32,
                tokens.iter().filter(|&&token| token != BREAK).count(),
            );
            memory.clear();
            memory.extend(
                slots.by_ref().take(count).flat_map(|slot| spread * slot..spread * (slot + 1)),
            );
        }
        self.unencoded.push(id);
        id
    }

    pub fn close(&mut self, id: usize) {
        self.source_pool.release(&mut self.sentences[id].source_slots);
        self.target_pool.release(&mut self.sentences[id].target_slots);
        self.closed.push(id);
    }

    /// Packs up to `rows` tokens of the sources that await the encoder. False if none are left.
    pub fn feed_encoder(&mut self, mut rows: usize, feed: &mut Feed) -> bool {
        feed.tables.iter_mut().for_each(Vec::clear);
        while let Some(&id) = self.unencoded.last() {
            let Sentence { source, memories, .. } = &self.sentences[id];
            let Some(left) = rows.checked_sub(source.len()) else { break };
            rows = left;
            for (text, slots) in memories.iter().enumerate() {
                feed[self.sources.slots(text)].extend(slots);
            }
            self.sources.pack(source, &[], feed);
            self.unencoded.pop();
        }
        !feed[tables::TOKENS].is_empty()
    }

    pub fn feed_decoder(&mut self, step: &Step, feed: &mut Feed) {
        feed.tables.iter_mut().for_each(Vec::clear);
        feed.top_k = step.top_k;
        feed[tables::TOKENS].extend(&step.tokens);
        feed[tables::NAMED].extend(step.named.as_flattened());
        self.extras.fill(step.tokens.len(), feed);
        let mut parents = step.parents.iter();
        for &Turn { sentence, position, lanes, fed, predicted } in &step.turns {
            let sentence = &mut self.sentences[sentence];
            let length = position + fed;
            self.target_pool.fill(&mut sentence.target_slots, length * sentence.max_lanes);

            let first_row = feed[tables::SLOTS].len();
            for (text, memory) in sentence.memories.iter().enumerate() {
                let (segments, slots) = tables::memory(text);
                let segment = [first_row, lanes * fed, feed[slots].len(), memory.len()];
                feed[segments].extend(segment.map(|word| word as u32));
                feed[slots].extend(memory);
            }

            let first_ancestor = feed[tables::ANCESTORS].len();
            for (lane, &parent) in parents.by_ref().take(lanes).enumerate() {
                let row = first_row + lane * fed;
                let segment = [row, fed, first_ancestor + lane * length, length];
                feed[tables::SEGMENTS].extend(segment.map(|word| word as u32));
                feed[tables::PREDICTED].extend((row + fed - predicted) as u32..(row + fed) as u32);
                let kept = &sentence.ancestors[parent as usize * sentence.length..][..position];
                feed[tables::ANCESTORS].extend(kept);
                for place in position..length {
                    let slot = sentence.target_slots[place * sentence.max_lanes + lane];
                    feed[tables::POSITIONS].push(place as u32);
                    feed[tables::SLOTS].push(slot);
                    feed[tables::ANCESTORS].push(slot);
                }
            }
            feed[tables::ANCESTORS][first_ancestor..].clone_into(&mut sentence.ancestors);
            sentence.length = length;
        }
    }
}
