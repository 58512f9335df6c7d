//! From a source of one or more texts to the memories that a decoder attends to.

use std::ops::Range;

use super::merge::Weave;
use super::transformer::Transformer;
use super::writer::{Sequences, Sight, Writer, product};
use crate::compute::Feed;
use crate::compute::plan::{Keys, SEGMENT_WORDS, Table, Value};

/// Parts the texts of a source. Each text goes to its own encoder, or else all go through the one
/// encoder, each with its own token type and positions.
pub const BREAK: u32 = u32::MAX;

/// Each encoder has those of [`super::plans::tables`], up to its token types.
const TEXT_TABLES: usize = 5;
/// With a joint representation: the segments of the draft's attention to the source.
const CROSSINGS: Table = Table(2 * TEXT_TABLES);
/// Interleaves the joint representation with the draft's own states.
const COMBINED: Weave = Weave { first: CROSSINGS.0 + 1, ways: 2 };

fn side(text: usize) -> Sequences {
    let table = |offset| Table(text * TEXT_TABLES + offset);
    Sequences { tokens: table(0), positions: table(1), segments: table(3) }
}

fn token_types(text: usize) -> Table {
    Table(text * TEXT_TABLES + 4)
}

/// How a network's encoders are fed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    /// Each gives a memory.
    pub encoders: usize,
    is_joint: bool,
    is_combined: bool,
}

impl Sources {
    pub fn of(transformer: &Transformer) -> Self {
        let (encoders, joint) = (transformer.encoders.len(), transformer.joint);
        Sources {
            encoders,
            is_joint: joint.is_some(),
            is_combined: joint.is_some_and(|joint| joint.keeps_draft),
        }
    }

    /// How many tables the encoders' plan has.
    pub fn tables(self) -> usize {
        self.encoders * TEXT_TABLES
            + usize::from(self.is_joint)
            + if self.is_combined { COMBINED.tables() } else { 0 }
    }

    /// The rows of a text's memory for each of its tokens.
    pub fn spread(self, text: usize) -> usize {
        if self.is_combined && text == 1 { COMBINED.ways } else { 1 }
    }

    pub fn widest_spread(self) -> usize {
        self.spread(1)
    }

    /// The table of the cache slots that a memory's rows go to.
    pub fn slots(self, text: usize) -> Table {
        if self.spread(text) > 1 { COMBINED.rows() } else { Table(text * TEXT_TABLES + 2) }
    }

    /// What each encoder reads.
    pub fn texts(self, source: &[u32]) -> impl Iterator<Item = &[u32]> {
        source.splitn(self.encoders, |&token| token == BREAK)
    }

    /// Whether a source has a text for each encoder, and only tokens that they know.
    pub fn suits(transformer: &Transformer, source: &[u32]) -> bool {
        let encoders = &transformer.encoders;
        let Some(first) = encoders.first() else { return false };
        let most = encoders.len().max(1 + usize::from(first.token_types.is_some()));
        let mut texts = source.split(|&token| token == BREAK);
        let is_known = |text: &[u32]| {
            !text.is_empty() && text.iter().all(|&token| (token as usize) < first.vocabulary)
        };
        (encoders.len()..=most).contains(&texts.clone().count()) && texts.all(is_known)
    }

    /// Appends a source to the encoders' feed, and returns the rows that it has in each memory.
    /// Tokens past the end of `types` take the number of their text.
    pub fn pack(self, source: &[u32], types: &[u32], feed: &mut Feed) -> Vec<Range<u32>> {
        let mut ranges = Vec::with_capacity(self.encoders);
        for (text, tokens) in self.texts(source).enumerate() {
            let (side, first) = (side(text), feed[side(text).tokens].len());
            feed[token_types(text)].extend(types);
            for (kind, part) in (0..).zip(tokens.split(|&token| token == BREAK)) {
                feed[side.tokens].extend(part);
                feed[side.positions].extend(0..part.len() as u32);
                let rows = feed[side.tokens].len();
                feed[token_types(text)].resize(rows, kind);
            }
            let (first, end) = (first as u32, feed[side.tokens].len() as u32);
            feed[side.segments].extend([first, end - first, first, end - first]);
            ranges.push(first..end);
        }
        if let ([source, draft], true) = (&mut ranges[..], self.is_joint) {
            feed[CROSSINGS].extend([
                draft.start,
                draft.len() as u32,
                source.start,
                source.len() as u32,
            ]);
            if self.is_combined {
                COMBINED.fill(draft.end as usize, feed);
                *draft = 2 * draft.start..2 * draft.end;
            }
        }
        ranges
    }

    /// Writes every encoder for up to `rows` tokens, and returns their memories.
    pub fn encode(transformer: &Transformer, rows: usize) -> (Writer<'_>, Vec<Value>) {
        let mut writer = Writer::new(&transformer.encoders[0]);
        for _ in &transformer.encoders {
            writer.plan.capacities.extend([rows, rows, rows, rows * SEGMENT_WORDS, rows]);
        }
        let mut memories = Vec::new();
        for (text, stack) in transformer.encoders.iter().enumerate() {
            writer.switch(stack, side(text));
            let joint = transformer.joint.filter(|_| text == 1);
            let mut state = writer.embed(Some(token_types(text)));
            for layer in &stack.layers {
                let sight = if joint.is_some() { Sight::Earlier } else { Sight::All };
                state = writer.self_attention(state, layer, sight);
                state = writer.feed_forward(state, layer.feed_forward);
            }
            let Some(joint) = joint else {
                memories.push(writer.finish(state));
                continue;
            };
            writer.plan.table(rows * SEGMENT_WORDS);
            let draft = joint.keeps_draft.then(|| {
                COMBINED.declare(rows, &mut writer.plan);
                let draft = writer.finish(state);
                COMBINED.place(&mut writer, 1, draft)
            });
            let keys = writer.multiply(
                product(memories[0], joint.attention.key_value),
                2 * writer.inner_width(),
            );
            state = writer.cross_attention(state, &joint.attention, (Keys::Rows(keys), CROSSINGS));
            state = writer.feed_forward(state, joint.feed_forward);
            state = writer.finish(state);
            memories.push(draft.map_or(state, |draft| {
                let placed = COMBINED.place(&mut writer, 0, state);
                writer.add(placed, draft)
            }));
        }
        (writer, memories)
    }
}
