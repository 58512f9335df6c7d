//! Lowers attention: one step for each kernel that a run's segments may call for.

use super::values::{F16_MAX, Stored};
use super::{Lowered, Lowering};
use crate::compute::gpu::feed::{Rule, TileList, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Kernel;
use crate::compute::gpu::selection::AttentionRule;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::gpu::variants::{Attention as Method, Variant};
use crate::compute::plan::{Attention, Keys};

/// How much longer attention is assumed to take than a product with the same arithmetic.
pub const SLOWDOWN: f64 = 8.0;

impl Lowering<'_> {
    pub(super) fn attention(&mut self, attention: Attention) -> Lowered {
        let queries = self.stored(attention.queries)?;
        let width = attention.heads * attention.head_width;
        // The result is an average of values.
        let peak = match attention.keys {
            Keys::Packed if queries.format != self.operand_format() => queries.bound.peak,
            Keys::Packed => queries.bound.peak.min(F16_MAX),
            Keys::Rows(keys) => self.stored(keys)?.bound.peak,
            Keys::Cached { .. } => F16_MAX,
        };
        let output = self.define(attention.output, Bound::from_peak(peak, width));
        ensure(output.width == width, "attention has the wrong width")?;

        let device = self.target.capabilities;
        let reachable = AttentionRule::reachable(self.capacity(queries.rows), attention.heads);
        let wanted = match self.target.selection.forced_attention {
            Some(forced) => vec![forced],
            // Packed segments are whole sentences, so hardly ever single queries.
            None if !matches!(attention.keys, Keys::Cached { .. }) => {
                reachable.iter().copied().filter(|&variant| variant != Method::SINGLE).collect()
            }
            None => reachable.to_vec(),
        };
        let (variants, kernels): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .filter_map(|variant| Some((variant, variant.kernel(device, attention.head_width)?)))
            .unzip();
        let list = self.tile_list(&attention, variants.clone(), output)?;
        for ((index, variant), kernel) in (0..).zip(variants).zip(kernels) {
            let step =
                self.attention_step(format!("attention {variant}"), kernel, &attention, list)?;
            self.push(Step {
                variant: Variant::Attention(variant),
                groups_across: (attention.heads as u32).div_ceil(variant.heads()),
                when: (Number::TilesVariant(list), index..=index),
                ..output.bind(step, "output")
            });
        }
        Ok(())
    }

    pub(super) fn attention_map(&mut self, attention: Attention) -> Lowered {
        let output = self.define(attention.output, Bound { peak: 1.0, length: 1.0 });
        let list = self.tile_list(&attention, vec![Method::SINGLE], output)?;
        let kernel = self
            .reducing("attention_map", output.quads(), 64)
            .with("QUERIES", 1u32)
            .with("HEAD_QUADS", attention.head_width as u32 / 4);
        let step = self.attention_step("attention map".into(), kernel, &attention, list)?;
        self.push(output.bind(step.set("output_quads", output.quads()), "output"));
        Ok(())
    }

    pub(super) fn tile_list(
        &mut self,
        attention: &Attention,
        variants: Vec<Method>,
        output: Stored,
    ) -> Lowered<usize> {
        let regular = attention.head_width.is_multiple_of(4) && attention.head_width <= 128;
        ensure(regular && !variants.is_empty(), "attention's heads have an unusual width")?;
        let queries = self.stored(attention.queries)?.rows;
        self.require(Rule::Covers(output.rows, queries));
        let keys = match attention.keys {
            Keys::Packed => queries,
            Keys::Rows(keys) => self.stored(keys)?.rows,
            Keys::Cached { cache, slots } => {
                self.require(Rule::Indices(slots, self.cache(cache)?.slots));
                slots
            }
        };
        let tiled_from = if Method::shuffles(self.target.capabilities) { 64 } else { 16 };
        let rule = AttentionRule { variants, heads: attention.heads, tiled_from };
        let list = TileList { segments: attention.segments, queries, keys, rule };
        Ok(self.blueprint.schema.tile_list(list))
    }

    /// A step with everything but its output.
    fn attention_step(
        &self,
        name: String,
        kernel: Kernel,
        attention: &Attention,
        list: usize,
    ) -> Lowered<Step> {
        let width = attention.heads * attention.head_width;
        let step = Step::new(name, kernel, Number::Tiles(list))
            .with("CACHED", matches!(attention.keys, Keys::Cached { .. }))
            .set("tiles", Number::TilesOffset(list));
        let flops = (Number::TilesPairs(list), SLOWDOWN * 4.0 * width as f64);
        Ok(Step { flops, ..self.with_attention(step, attention)? })
    }

    /// Gives a step attention's operands and settings.
    pub(super) fn with_attention(&self, step: Step, attention: &Attention) -> Lowered<Step> {
        let queries = self.stored(attention.queries)?;
        let width = attention.heads * attention.head_width;
        let reach = attention.bias.map_or(0, |bias| bias.reach);
        let bias = attention.bias.map(|bias| bias.table);
        self.vector(bias, attention.heads * (2 * reach + 1))?;

        let step = step
            .set("heads", attention.heads)
            .set("query_stride", queries.quads())
            .set("scale", attention.scale)
            .set("causal", usize::from(attention.causal))
            .set("reach", reach)
            .bias(bias);
        let step = queries.bind(step, "queries");
        let (step, key_width, before_keys) = match attention.keys {
            Keys::Packed => (queries.bind(step, "keys"), queries.width, width),
            Keys::Rows(keys) => {
                let keys = self.stored(keys)?;
                (keys.bind(step, "keys"), keys.width, 0)
            }
            Keys::Cached { cache, slots } => {
                let step = step.bind_quads("keys", Resource::Cache(cache), self.operand_format());
                (step.set("slots", Number::Offset(slots)), self.cache(cache)?.width, 0)
            }
        };
        let fits = queries.width >= width && key_width >= before_keys + 2 * width;
        ensure(fits, "attention's operands have the wrong width")?;
        Ok(step
            .set("key_stride", key_width.div_ceil(4))
            .set("key_offset", before_keys / 4)
            .set("value_offset", (before_keys + width) / 4))
    }
}
