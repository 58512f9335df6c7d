//! Lowers `Predict`. Rows go in chunks whose logits fit one buffer.

use super::rows::{ROW_THREADS, VOCABULARY_THREADS};
use super::{Lowered, Lowering, Output};
use crate::compute::Candidate;
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::kernel::{BLOCK, Kernel};
use crate::compute::gpu::selection::Class;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::plan::{MAX_TOP_K, Predict};

/// The top-k kernel compares token ids as `f32`, which is exact below this.
const MAX_VOCABULARY: usize = (1 << 24) - 1;
/// A largest logit and a sum.
const SUMMARY_BYTES: u64 = 8;

impl Lowering<'_> {
    pub(super) fn predict(&mut self, Predict { input, linear, named }: Predict) -> Lowered {
        let input = self.stored(input)?;
        let vocabulary = self.matrix(linear.weight)?.rows;
        let blocks = vocabulary.div_ceil(BLOCK);
        let format = self.operand_format();
        let row_bytes = format.bytes(blocks * BLOCK);
        let fitting = (self.target.logit_bytes / row_bytes) as usize;
        ensure(fitting > 0 && vocabulary <= MAX_VOCABULARY, "the vocabulary is too large")?;
        let capacity = self.capacity(input.rows);
        // A power of two is a whole number of any variant's tiles.
        let chunk = if capacity <= fitting { capacity.max(1) } else { 1 << fitting.ilog2() };
        let chunk_rows = |first: usize| Number::Entries {
            table: input.rows,
            first: first as u32,
            most: chunk as u32,
        };
        self.require(Rule::Predictions { named, rows: input.rows, vocabulary });

        let [logits, summaries, row_summaries] =
            [row_bytes, blocks as u64 * SUMMARY_BYTES, SUMMARY_BYTES].map(|bytes| {
                let buffer = self.new_buffer();
                self.reserve(buffer, chunk_rows(0), chunk, bytes);
                Resource::Own(buffer)
            });
        let results = self.new_buffer();
        let result_bytes = capacity * MAX_TOP_K.min(vocabulary) * size_of::<Candidate>()
            + self.capacity(named) / 2 * size_of::<f32>();
        self.reserve(results, Number::Fixed(1), 1, result_bytes as u64);
        self.blueprint.output = Output::Predictions { buffer: results, rows: input.rows, named };

        // Any chunk may need the cooperative variants' operand, so it is made for all row counts.
        let ladder = self.target.selection.products(Class::Vocabulary, chunk);
        let cooperative = ladder.iter().find(|(_, product)| product.is_cooperative());
        let narrowed = cooperative
            .map(|(rows, product)| self.operand(input, *product, &(*rows.start()..=u32::MAX)));

        for first in (0..capacity).step_by(chunk) {
            let rows = chunk_rows(first);
            let bind_logits =
                |step: Step| step.bind_quads("logits", logits, format).bind("summaries", summaries);
            for (range, product) in &ladder {
                let operand = narrowed.filter(|_| product.is_cooperative());
                let operand = operand.unwrap_or_else(|| self.operand(input, *product, range));
                for step in self.product_steps("logits", *product, operand, linear, rows)? {
                    let step = bind_logits(step).with("LOGITS", true);
                    self.push(Step { when: (rows, range.clone()), ..step });
                }
            }
            let reading = |step: Step| {
                bind_logits(Step { when: (rows, 1..=u32::MAX), ..step })
                    .bind("row_summaries", row_summaries)
                    .bind("results", Resource::Own(results))
                    .set("rows", rows)
                    .set("first_row", first)
                    .set("top_k", Number::TopK)
            };
            let kernel = self.reducing("top_k", blocks / 8, VOCABULARY_THREADS);
            let top_k = Step::new("top-k", kernel.with("MAX_TOP_K", MAX_TOP_K as u32), rows);
            self.push(reading(top_k).set("vocabulary", vocabulary));
            let kernel = Kernel::new("named").with("THREADS", ROW_THREADS as u32);
            let step = reading(Step::new("named tokens", kernel, Number::Groups(named, 2)))
                .set("pairs", Number::Offset(named))
                .set("all_rows", input.count());
            self.push(Step { items_per_group: ROW_THREADS as u32, ..step });
        }
        Ok(())
    }
}
