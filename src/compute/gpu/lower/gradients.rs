//! Lowers losses, the gradients of norms and attention, and the optimiser.

use super::attention::SLOWDOWN;
use super::rows::{ROW_THREADS, VOCABULARY_THREADS};
use super::{Lowered, Lowering};
use crate::compute::gpu::feed::{Rule, ensure};
use crate::compute::gpu::inventory::Bound;
use crate::compute::gpu::kernel::Kernel;
use crate::compute::gpu::step::{Number, Resource, Step};
use crate::compute::gpu::variants::Attention as Method;
use crate::compute::plan::{
    AdamStep, AttentionGradient, Criterion, Keys, Loss, MEASURE_PARTS, Measure, NormGradient,
    NormKind, SEGMENT_WORDS, Update,
};

impl Lowering<'_> {
    pub(super) fn norm_gradient(&mut self, op: NormGradient) -> Lowered {
        let (input, gradient) = (self.stored(op.input)?, self.stored(op.gradient)?);
        let output = self.define(op.output, Bound::UNKNOWN);
        let regular = [input.width, gradient.width] == [output.width; 2];
        ensure(regular && output.width.is_multiple_of(4), "a norm has the wrong width")?;
        self.vector(Some(op.norm.gain), output.width)?;
        self.require(Rule::Covers(input.rows, output.rows));
        self.require(Rule::Covers(gradient.rows, output.rows));
        let kernel = self.reducing("norm_gradient", output.quads(), ROW_THREADS);
        let step = Step::new("norm gradient", kernel, output.count())
            .with("CENTRE", op.norm.kind == NormKind::Layer)
            .with("RESIDUAL", op.residual.is_some())
            .set("quads", output.quads())
            .set("epsilon", op.norm.epsilon)
            .bind("gain", Resource::Vector(op.norm.gain));
        self.push(output.bind(gradient.bind(input.bind(step, "input"), "gradient"), "output"));
        Ok(())
    }

    pub(super) fn attention_gradient(&mut self, op: AttentionGradient) -> Lowered {
        let attention = op.attention;
        let (gradient, of_queries) =
            (self.stored(op.gradient)?, self.define(op.queries, Bound::UNKNOWN));
        let alike = |gradient, value| self.plan.shape(gradient) == self.plan.shape(value);
        let keys_match = match (attention.keys, op.keys) {
            (Keys::Packed, None) => true,
            (Keys::Rows(keys), Some(of_keys)) => alike(of_keys, keys),
            _ => false,
        };
        let regular = keys_match
            && alike(op.queries, attention.queries)
            && gradient.width == attention.heads * attention.head_width;
        ensure(regular, "attention's gradients have the wrong shape")?;

        // The list checks the segments, and counts their pairs.
        let list = self.tile_list(&attention, vec![Method::SINGLE], gradient)?;
        self.require(Rule::Holds(attention.segments, 0));
        let segments = Number::Groups(attention.segments, SEGMENT_WORDS as u32);
        let kernel = Kernel::new("attention_gradient")
            .with("HEAD_QUADS", attention.head_width as u32 / 4)
            .with("PACKED", op.keys.is_none())
            .with("BIAS_GRADIENT", op.bias.is_some());
        let step = Step::new("attention gradient", kernel, segments);
        let step = self
            .with_attention(step, &attention)?
            .set("segments", Number::Offset(attention.segments));
        let mut step = of_queries.bind(gradient.bind(step, "gradient"), "of_queries");
        step.groups_across = attention.heads as u32;
        step.flops = (Number::TilesPairs(list), SLOWDOWN * 16.0 * gradient.width as f64);
        if let Some(keys) = op.keys {
            step = self.define(keys, Bound::UNKNOWN).bind(step, "of_keys");
        }
        let Some((sum, bias)) = op.bias.zip(attention.bias) else {
            self.push(step);
            return Ok(());
        };
        let numbers = attention.heads * (2 * bias.reach + 1);
        let capacity = self.capacity(attention.segments) / SEGMENT_WORDS;
        let partials = self.partial_sums(segments, capacity, numbers);
        self.push(step.bind("of_bias", partials));
        self.sum_rows(partials, segments, numbers, sum)
    }

    pub(super) fn loss(&mut self, op: Loss) -> Lowered {
        let (input, output) = (self.stored(op.input)?, self.define(op.output, Bound::UNKNOWN));
        let (classes, smoothing) = match op.criterion {
            Criterion::CrossEntropy { classes, smoothing } => (classes, smoothing),
            Criterion::Squared | Criterion::Linear => (1, 0.0),
            Criterion::Logistic { column } => (column.min(3) + 1, 0.0),
        };
        let regular = (input.width, input.rows) == (output.width, output.rows);
        ensure(regular && classes <= output.width, "a loss has the wrong width")?;
        self.vector(Some(op.losses), self.capacity(output.rows))?;
        for table in [op.targets, op.weights] {
            self.require(Rule::Holds(table, 0));
            self.require(Rule::Covers(table, output.rows));
        }
        let step = Step::new(
            "loss",
            self.reducing("loss", output.quads(), VOCABULARY_THREADS),
            output.count(),
        )
        .with("ONE_COLUMN", !matches!(op.criterion, Criterion::CrossEntropy { .. }))
        .with("SQUARED", op.criterion == Criterion::Squared)
        .with("LINEAR", op.criterion == Criterion::Linear)
        .set("quads", output.quads())
        .set("classes", classes)
        .set("smoothing", smoothing)
        .set("targets", Number::Offset(op.targets))
        .set("weights", Number::Offset(op.weights))
        .bind("losses", Resource::Vector(op.losses));
        self.push(output.bind(step, "output"));
        Ok(())
    }

    pub(super) fn measure(&mut self, op: Measure) -> Lowered {
        self.vector(Some(op.sums), (op.slot + 1) * MEASURE_PARTS)?;
        let kernel = self.reducing("measure", VOCABULARY_THREADS, VOCABULARY_THREADS);
        let step = Step::new("measure", kernel, MEASURE_PARTS.into())
            .set("quads", self.vector_length(op.vector)?.div_ceil(4))
            .set("first", op.slot * MEASURE_PARTS)
            .bind("input", Resource::Vector(op.vector))
            .bind("sums", Resource::Vector(op.sums));
        self.push(step);
        Ok(())
    }

    pub(super) fn update(&mut self, op: Update) -> Lowered {
        let numbers = self.vector_length(op.weights)?;
        self.require(Rule::Holds(op.step, size_of::<AdamStep>() / size_of::<f32>()));
        let mut step = Step::new("update", Kernel::new("adam"), numbers.div_ceil(4).into())
            .with("THREADS", VOCABULARY_THREADS as u32)
            .set("step", Number::Offset(op.step))
            .set("decays", f32::from(op.decays));
        let vectors = [op.weights, op.gradient, op.moments[0], op.moments[1]];
        for (name, vector) in ["weights", "gradient", "means", "squares"].into_iter().zip(vectors) {
            self.vector(Some(vector), numbers)?;
            step = step.bind(name, Resource::Vector(vector));
        }
        self.push(Step { items_per_group: VOCABULARY_THREADS as u32, ..step });
        Ok(())
    }
}
