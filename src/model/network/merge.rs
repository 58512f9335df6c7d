//! A decoder layer's attention to its memories, and the tables that merging them needs.

use super::transformer::{CrossAttention, Layer, Merge, Stack};
use super::writer::{Writer, product};
use crate::compute::Feed;
use crate::compute::plan::{
    Activation, Function, Gather, Keys, Matmul, Op, Plan, Rows, SEGMENT_WORDS, Scatter, Table,
    Value,
};

/// Tables that interleave the rows of several values: row `r` of value `k` goes to `ways · r + k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weave {
    /// One table of places for each value, and then one with an entry for every row.
    pub first: usize,
    pub ways: usize,
}

impl Weave {
    pub fn tables(self) -> usize {
        self.ways + 1
    }

    pub fn rows(self) -> Table {
        Table(self.first + self.ways)
    }

    pub fn declare(self, rows: usize, plan: &mut Plan) {
        plan.capacities.extend((0..self.ways).map(|_| rows).chain([self.ways * rows]));
    }

    /// Extends the tables to values of `rows` rows.
    pub fn fill(self, rows: usize, feed: &mut Feed) {
        for way in 0..self.ways {
            let places = &mut feed[Table(self.first + way)];
            places.extend((places.len()..rows).map(|row| (self.ways * row + way) as u32));
        }
        feed[self.rows()].resize(self.ways * rows, 0);
    }

    /// One value's rows in their places, with zeros between them.
    pub fn place(self, writer: &mut Writer, way: usize, input: Value) -> Value {
        let output = writer.plan.value(self.rows(), writer.plan.shape(input).width);
        let (rows, destination) = (Table(self.first + way), Rows::Value(output));
        writer.plan.ops.push(Op::Scatter(Scatter { input, rows, scale: 1.0, destination }));
        output
    }
}

/// The tables that only some decoders have. They come last in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extras {
    /// BERT's decoder writes the second text of a pair, so these are all 1.
    pub token_types: Option<Table>,
    /// For a gate, one way, which keeps rows in place. For a hierarchy, a way for each memory.
    weave: Option<Weave>,
    /// A hierarchy's segments: each row attends to what it found in each memory.
    segments: Option<Table>,
    /// How many tables the plan has with these.
    pub end: usize,
}

impl Extras {
    pub fn new(decoder: &Stack, first: usize) -> Self {
        let token_types = decoder.token_types.map(|_| Table(first));
        let first = first + usize::from(token_types.is_some());
        let ways = match &decoder.layers[0].merge {
            Merge::InTurn | Merge::Sum => None,
            Merge::Gate(_) => Some(1),
            Merge::Hierarchy(levels) => Some(levels.len()),
        };
        let weave = ways.map(|ways| Weave { first, ways });
        let next = first + weave.map_or(0, Weave::tables);
        let segments = (ways > Some(1)).then_some(Table(next));
        Extras { token_types, weave, segments, end: next + usize::from(segments.is_some()) }
    }

    pub fn declare(self, rows: usize, plan: &mut Plan) {
        plan.capacities.extend(self.token_types.map(|_| rows));
        self.weave.iter().for_each(|weave| weave.declare(rows, plan));
        plan.capacities.extend(self.segments.map(|_| rows * SEGMENT_WORDS));
    }

    /// Extends the tables to `rows` fed tokens.
    pub fn fill(self, rows: usize, feed: &mut Feed) {
        self.token_types.iter().for_each(|&table| feed[table].resize(rows, 1));
        self.weave.iter().for_each(|weave| weave.fill(rows, feed));
        if let Some((table, Weave { ways, .. })) = self.segments.zip(self.weave) {
            let new = feed[table].len() / SEGMENT_WORDS..rows;
            feed[table]
                .extend(new.flat_map(|row| [row, 1, ways * row, ways]).map(|word| word as u32));
        }
    }

    /// Lets `state` attend to all of a layer's memories. `find` gives a block's keys and segments.
    pub fn attend(
        self,
        writer: &mut Writer,
        mut state: Value,
        layer: &Layer,
        find: impl Fn(&mut Writer, &CrossAttention) -> (Keys, Table),
    ) -> Value {
        if layer.merge == Merge::InTurn {
            for block in &layer.memories {
                let memory = find(writer, block);
                state = writer.cross_attention(state, block, memory);
            }
            return state;
        }
        let (first, inner) = (&layer.memories[0], writer.inner_width());
        let input = writer.enter(state, first.norm);
        let search = |block: &CrossAttention| {
            let (queries, memory) =
                (writer.multiply(product(input, block.query), inner), find(writer, block));
            (queries, writer.attend(queries, memory))
        };
        let (queries, found): (Vec<_>, Vec<_>) = layer.memories.iter().map(search).unzip();
        let merged = match (&layer.merge, self.weave, self.segments) {
            (Merge::Gate(gates), Some(Weave { first: places, .. }), _) => {
                let negated = writer.plan.value(writer.plan.shape(found[0]).rows, inner);
                let (source, rows) = (Rows::Value(found[0]), Table(places));
                writer.plan.ops.push(Op::Gather(Gather {
                    source,
                    rows,
                    scale: -1.0,
                    output: negated,
                }));
                gates.iter().zip(&found[1..]).fold(
                    found[0],
                    |merged, (&[by_own, by_other], &other)| {
                        let residual = Some(writer.multiply(product(found[0], by_own), inner));
                        let sum =
                            writer.multiply(Matmul { residual, ..product(other, by_other) }, inner);
                        let gate = writer.pointwise(
                            Function::Activate(Activation::Tanh, false),
                            sum,
                            None,
                        );
                        let difference = writer.add(other, negated);
                        let change = writer.pointwise(Function::Multiply, gate, Some(difference));
                        writer.add(merged, change)
                    },
                )
            }
            (Merge::Hierarchy(levels), Some(weave), Some(segments)) => {
                let mut keys = None;
                for (way, (&level, &found)) in levels.iter().zip(&found).enumerate() {
                    let own = writer.multiply(product(found, level), 2 * inner);
                    let placed = weave.place(writer, way, own);
                    keys = Some(keys.map_or(placed, |keys| writer.add(keys, placed)));
                }
                keys.map_or(found[0], |keys| {
                    writer.attend(queries[0], (Keys::Rows(keys), segments))
                })
            }
            _ => {
                for (block, &found) in layer.memories.iter().zip(&found).skip(1) {
                    state = writer.add_product(state, found, block.output);
                }
                found[0]
            }
        };
        writer.leave(state, merged, first.output, first.norm)
    }
}
