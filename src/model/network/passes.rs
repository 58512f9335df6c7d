//! Passes that need no cache: a whole example goes through the network at once.

use super::member::lacks;
use super::merge::Extras;
use super::plans::tables;
use super::sources::Sources;
use super::transformer::{CrossAttention, DecoderStack, Head, Transformer};
use super::writer::{Sequences, Sight, Writer, product};
use crate::compute::plan::{
    Activation, Function, Gather, Keys, Matmul, Op, Plan, Rows, SEGMENT_WORDS, Scatter, Table,
    Value,
};
use crate::compute::{ComputeError, Feed};
use crate::model::EncoderInput;

/// With a head: the rows that it reads.
const PICKED: Table = Table(5);
/// With a cosine: the partner of each picked sequence, each token's sequence, and every sequence.
const PARTNERS: Table = Table(6);
const OWNERS: Table = Table(7);
const SEQUENCES: Table = Table(8);

/// A decoder's tables, which follow the encoders'.
#[derive(Clone, Copy)]
struct Target {
    side: Sequences,
    extras: Extras,
}

impl Target {
    fn new(sources: Sources, decoder: &DecoderStack) -> Self {
        let [tokens, positions, segments] =
            [0, 1, 2].map(|offset| Table(sources.tables() + offset));
        let extras = Extras::new(&decoder.stack, segments.0 + 1 + sources.encoders);
        Target { side: Sequences { tokens, positions, segments }, extras }
    }

    /// The segments of its attention to a memory.
    fn crossings(&self, text: usize) -> Table {
        Table(self.side.segments.0 + 1 + text)
    }
}

/// One example's input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Input {
    /// What the encoder reads: one sequence, or two for a cosine.
    pub sequences: Vec<EncoderInput>,
    /// The tokens that a decoder is fed, or the places in the sequence that a head reads.
    pub second: Vec<u32>,
}

impl Input {
    /// The most entries that it adds to a table of rows.
    pub fn rows(&self) -> usize {
        self.sequences
            .iter()
            .map(|sequence| sequence.tokens.len())
            .sum::<usize>()
            .max(self.second.len())
    }
}

/// A network's forward pass over whole examples.
///
/// Its result has a row for each fed token if there is a decoder, for each picked place or pair
/// if there is a head, and otherwise for each of the encoder's tokens.
#[derive(Clone, Copy)]
pub struct Pass<'a>(pub &'a Transformer);

impl Pass<'_> {
    /// The plan for at most `rows` rows, of at most `examples` examples.
    pub fn plan(self, rows: usize, examples: usize) -> Result<Plan, ComputeError> {
        self.0.encoders.first().ok_or_else(|| lacks("an encoder"))?;
        let (mut writer, memories) = Sources::encode(self.0, rows);
        let states = memories[0];
        writer.plan.capacities[tables::SEGMENTS.0] = 2 * examples * SEGMENT_WORDS;
        let result = match (&self.0.decoder, self.0.head) {
            (Some(decoder), _) => {
                let segments = examples * SEGMENT_WORDS;
                let target = Target::new(Sources::of(self.0), decoder);
                writer.plan.capacities.extend([rows, rows, segments]);
                writer.plan.capacities.extend(memories.iter().map(|_| segments));
                target.extras.declare(rows, &mut writer.plan);
                writer.switch(&decoder.stack, target.side);
                logits(&mut writer, decoder, &target, &memories)
            }
            (None, Some(head)) => {
                writer.plan.capacities.extend([rows, examples, rows, 2 * examples]);
                read(&mut writer, head, states)
            }
            (None, None) => states,
        };
        Ok(Plan { result: Some(result), ..writer.plan })
    }

    /// The rows that `input` adds to the result.
    pub fn result_rows(self, input: &Input) -> usize {
        match (&self.0.decoder, self.0.head) {
            (None, Some(Head::Cosine { .. })) => 1,
            (None, None) => input.rows(),
            _ => input.second.len(),
        }
    }

    /// Refuses an input that does not fit the network.
    pub fn check(self, input: &Input) -> Result<(), ComputeError> {
        let below = |ids: &[u32], limit: usize| ids.iter().all(|&id| (id as usize) < limit);
        let encoder = self.0.encoders.first().ok_or_else(|| lacks("an encoder"))?;
        let is_known = |EncoderInput { tokens, token_types }: &EncoderInput| {
            (1..=encoder.max_tokens).contains(&tokens.len())
                && Sources::suits(self.0, tokens)
                && below(token_types, 2)
        };
        let (count, second) = (input.sequences.len(), &input.second);
        let suits = match (&self.0.decoder, self.0.head) {
            (Some(DecoderStack { stack, .. }), _) => {
                count == 1
                    && (1..=stack.max_tokens).contains(&second.len())
                    && below(second, stack.vocabulary)
            }
            (None, Some(Head::Cosine { .. })) => count == 2,
            (None, Some(_)) => {
                count == 1 && !second.is_empty() && below(second, input.sequences[0].tokens.len())
            }
            (None, None) => count == 1 && second.is_empty(),
        };
        let limit = encoder.max_tokens;
        let refusal =
            || ComputeError::Unsupported(format!("a sequence must hold 1 to {limit} known tokens"));
        (suits && input.sequences.iter().all(is_known)).then_some(()).ok_or_else(refusal)
    }

    /// Appends a checked input to the plan's feed.
    pub fn pack(self, input: &Input, feed: &mut Feed) {
        let first = feed[tables::TOKENS].len() as u32;
        let (sources, mut memories) = (Sources::of(self.0), Vec::new());
        for EncoderInput { tokens, token_types } in &input.sequences {
            memories = sources.pack(tokens, token_types, feed);
        }
        match (&self.0.decoder, self.0.head) {
            (Some(decoder), _) => {
                let target @ Target { side, extras } = Target::new(sources, decoder);
                let (row, length) = (feed[side.tokens].len() as u32, input.second.len() as u32);
                feed[side.tokens].extend(&input.second);
                feed[side.positions].extend(0..length);
                feed[side.segments].extend([row, length, row, length]);
                for (text, memory) in memories.iter().enumerate() {
                    feed[target.crossings(text)].extend([
                        row,
                        length,
                        memory.start,
                        memory.len() as u32,
                    ]);
                }
                extras.fill((row + length) as usize, feed);
            }
            (None, Some(Head::Cosine { .. })) => {
                for (sequence, table) in input.sequences.iter().zip([PICKED, PARTNERS]) {
                    let number = feed[SEQUENCES].len() as u32;
                    feed[SEQUENCES].push(number);
                    feed[table].push(number);
                    feed[OWNERS].extend(sequence.tokens.iter().map(|_| number));
                }
            }
            (None, Some(_)) => feed[PICKED].extend(input.second.iter().map(|place| first + place)),
            (None, None) => {}
        }
    }

    /// How many of the first `inputs` share a run of a plan for `rows` and `examples`.
    pub fn fitting<'i>(
        inputs: impl Iterator<Item = &'i Input>,
        rows: usize,
        examples: usize,
    ) -> usize {
        let mut total = 0;
        let fitting = inputs.take(examples).take_while(|input| {
            total += input.rows();
            total <= rows
        });
        fitting.count()
    }
}

fn logits(
    writer: &mut Writer,
    decoder: &DecoderStack,
    target: &Target,
    memories: &[Value],
) -> Value {
    let find = |writer: &mut Writer, block: &CrossAttention| {
        let keys = writer
            .multiply(product(memories[block.text], block.key_value), 2 * writer.inner_width());
        (Keys::Rows(keys), target.crossings(block.text))
    };
    let mut state = writer.embed(target.extras.token_types);
    for layer in &decoder.stack.layers {
        state = writer.self_attention(state, layer, Sight::Earlier);
        state = target.extras.attend(writer, state, layer, find);
        state = writer.feed_forward(state, layer.feed_forward);
    }
    let state = writer.finish(state);
    writer.multiply(product(state, decoder.logits), decoder.stack.vocabulary)
}

fn read(writer: &mut Writer, head: Head, states: Value) -> Value {
    let width = writer.plan.shape(states).width;
    let pick = |plan: &mut Plan, source, rows| {
        let output = plan.value(PICKED, width);
        plan.ops.push(Op::Gather(Gather { source: Rows::Value(source), rows, scale: 1.0, output }));
        output
    };
    match head {
        Head::Tokens { hidden, output, outputs } => {
            let mut rows = pick(&mut writer.plan, states, PICKED);
            if let Some(hidden) = hidden {
                rows = writer.multiply(
                    Matmul { activation: Activation::Tanh, ..product(rows, hidden) },
                    width,
                );
            }
            writer.multiply(product(rows, output), outputs)
        }
        Head::Cosine { unit, sum } => {
            // A cosine ignores length, so sums serve as means.
            let sums = writer.plan.value(SEQUENCES, width);
            let destination = Rows::Value(sums);
            writer.plan.ops.push(Op::Scatter(Scatter {
                input: states,
                rows: OWNERS,
                scale: 1.0,
                destination,
            }));
            let units = writer.normalize(sums, unit);
            let [first, second] =
                [PICKED, PARTNERS].map(|rows| pick(&mut writer.plan, units, rows));
            let output = writer.pointwise(Function::Multiply, first, Some(second));
            writer.multiply(product(output, sum), 1)
        }
    }
}
