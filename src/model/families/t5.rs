//! T5, Flan-T5, mT5 and MADLAD: RMS norms first, no biases, relative positions.

use super::{
    DECODER_TABLE, ENCODER_TABLE, Family, OUTPUT_TABLE, SHARED_TABLE, TokenTables, activation,
    head_width, modules, width,
};
use crate::compute::plan::{Activation, Linear, MatrixId, Norm, NormKind, RelativeBias};
use crate::model::error::Result;
use crate::model::network::transformer::{
    CrossAttention, DecoderStack, FeedForward, Layer, Merge, NormPlace, Positions, SelfAttention,
    Stack, Transformer,
};
use crate::model::settings::Settings;
use crate::model::weights::{Bias, Spread, Weights};

/// Relative positions set no limit of their own. This one bounds memory.
const MAX_TOKENS: usize = 4096;

pub fn load(family: Family, config: &Settings, weights: &mut Weights) -> Result<Transformer> {
    let shape = Shape::read(config)?;
    let tied = config.get_or("tie_word_embeddings", true)?;
    let input = weights.first_of(&[SHARED_TABLE, ENCODER_TABLE, DECODER_TABLE]);
    // Transformers 5 saves every T5 as tied, even one with its own output layer.
    let own_output = !tied
        || (weights.has(OUTPUT_TABLE)
            && !weights.same_table([input, OUTPUT_TABLE], [shape.vocabulary, shape.width])?);
    let output = if own_output { OUTPUT_TABLE } else { input };
    let names = TokenTables { encoder: input, decoder: input, output };
    let tables = names.load(weights, [shape.vocabulary; 2], shape.width)?;

    let scaled = family == Family::T5 && config.get_or("scale_decoder_outputs", tied)?;
    let logit_scale = if scaled { (shape.width as f32).sqrt().recip() } else { 1.0 };
    let encoder_layers = config.size("num_layers")?;
    let decoder_layers = config.size_or("num_decoder_layers", encoder_layers)?;
    let encoder = shape.stack(weights, "encoder", encoder_layers, tables.encoder, 1.0)?;
    let stack = shape.stack(weights, "decoder", decoder_layers, tables.decoder, logit_scale)?;
    let logits = Linear { weight: tables.output, bias: None };
    Ok(Transformer {
        encoders: vec![encoder],
        decoder: Some(DecoderStack { stack, logits }),
        joint: None,
        head: None,
    })
}

/// What the encoder and the decoder have in common.
struct Shape {
    vocabulary: usize,
    width: usize,
    heads: usize,
    head_width: usize,
    hidden_width: usize,
    activation: Activation,
    gated: bool,
    epsilon: f32,
    buckets: usize,
    max_distance: usize,
}

impl Shape {
    fn read(config: &Settings) -> Result<Self> {
        let projection: String = config.get_or("feed_forward_proj", "relu".into())?;
        let (gated, name) = match projection.strip_prefix("gated-") {
            Some("gelu") => (true, "gelu_new"),
            Some(name) => (true, name),
            None => (false, projection.as_str()),
        };
        let heads = config.size("num_heads")?;
        let buckets = config.size_or("relative_attention_num_buckets", 32)?;
        let max_distance = config.size_or("relative_attention_max_distance", 128)?;
        if buckets < 4 || max_distance <= buckets / 2 {
            return Err(config.unsupported("relative_attention_num_buckets"));
        }
        Ok(Shape {
            vocabulary: config.size("vocab_size")?,
            width: width(config, "d_model")?,
            heads,
            head_width: head_width(config, heads * config.size("d_kv")?, heads)?,
            hidden_width: width(config, "d_ff")?,
            activation: activation(config, &config.get_or("dense_act_fn", name.to_owned())?)?,
            gated: config.get_or("is_gated_act", gated)?,
            epsilon: config.get_or("layer_norm_epsilon", 1e-6)?,
            buckets,
            max_distance,
        })
    }

    fn stack(
        &self,
        weights: &mut Weights,
        side: &str,
        layers: usize,
        embedding: MatrixId,
        output_scale: f32,
    ) -> Result<Stack> {
        let is_decoder = side == "decoder";
        let layers = weights.layers(&format!("{side}.block"), layers, |weights, block| {
            self.layer(weights, &format!("{block}.layer"), is_decoder)
        })?;
        Ok(Stack {
            width: self.width,
            heads: self.heads,
            head_width: self.head_width,
            attention_scale: 1.0,
            hidden_width: self.hidden_width,
            activation: self.activation,
            gated: self.gated,
            norm_place: NormPlace::Before,
            embedding,
            vocabulary: self.vocabulary,
            embedding_scale: 1.0,
            token_types: None,
            positions: Positions::Relative(self.relative_bias(weights, side, is_decoder)?),
            max_tokens: MAX_TOKENS,
            embedding_norm: None,
            layers,
            final_norm: Some(self.norm(
                weights,
                &format!("{side}.final_layer_norm"),
                output_scale,
            )?),
        })
    }

    fn layer(&self, weights: &mut Weights, layer: &str, is_decoder: bool) -> Result<Layer> {
        let inner = self.heads * self.head_width;
        let (into_heads, from_heads) = ([inner, self.width], [self.width, inner]);

        let names = modules(&format!("{layer}.0.SelfAttention"), ["q", "k", "v", "o"]);
        let self_attention = SelfAttention {
            norm: self.norm(weights, &format!("{layer}.0.layer_norm"), 1.0)?,
            query_key_value: weights.linear(&names[..3], into_heads, Bias::Without)?,
            output: weights.linear(&names[3..], from_heads, Bias::Without)?,
        };
        let mut memories = Vec::new();
        if is_decoder {
            let names = modules(&format!("{layer}.1.EncDecAttention"), ["q", "k", "v", "o"]);
            memories.push(CrossAttention {
                text: 0,
                norm: self.norm(weights, &format!("{layer}.1.layer_norm"), 1.0)?,
                query: weights.linear(&names[..1], into_heads, Bias::Without)?,
                key_value: weights.linear(&names[1..3], into_heads, Bias::Without)?,
                output: weights.linear(&names[3..], from_heads, Bias::Without)?,
            });
        }
        let feed_forward =
            self.feed_forward(weights, &format!("{layer}.{}", 1 + memories.len()))?;
        Ok(Layer { self_attention, memories, merge: Merge::InTurn, feed_forward })
    }

    fn feed_forward(&self, weights: &mut Weights, block: &str) -> Result<FeedForward> {
        let dense = format!("{block}.DenseReluDense");
        let (widen, narrow) = ([self.hidden_width, self.width], [self.width, self.hidden_width]);
        Ok(FeedForward {
            norm: self.norm(weights, &format!("{block}.layer_norm"), 1.0)?,
            up: match self.gated {
                true => weights.gated_linear(&modules(&dense, ["wi_0", "wi_1"]), widen)?,
                false => weights.linear(&modules(&dense, ["wi"]), widen, Bias::Without)?,
            },
            down: weights.linear(&modules(&dense, ["wo"]), narrow, Bias::Without)?,
        })
    }

    fn norm(&self, weights: &mut Weights, module: &str, scale: f32) -> Result<Norm> {
        let (name, shape) = (format!("{module}.weight"), [self.width]);
        let gain = match scale == 1.0 {
            true => weights.vector(&[name], &shape)?,
            false => weights.spread(
                &name,
                &shape,
                Spread { places: (0..self.width).collect(), scale },
            )?,
        };
        Ok(Norm { kind: NormKind::Rms, epsilon: self.epsilon, gain, bias: None })
    }

    fn relative_bias(
        &self,
        weights: &mut Weights,
        side: &str,
        causal: bool,
    ) -> Result<RelativeBias> {
        let name = format!("{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
        let reach = self.max_distance.min(MAX_TOKENS);
        let buckets: Vec<usize> = (-(reach as isize)..=reach as isize)
            .map(|offset| bucket(offset, causal, self.buckets, self.max_distance))
            .collect();
        let of_head = |head| buckets.iter().map(move |bucket| bucket * self.heads + head);
        let spread = Spread { places: (0..self.heads).flat_map(of_head).collect(), scale: 1.0 };
        Ok(RelativeBias {
            table: weights.spread(&name, &[self.buckets, self.heads], spread)?,
            reach,
        })
    }
}

/// The bucket of a key that lies `offset` places after its query.
///
/// Half the buckets of a direction hold one distance each; the rest grow logarithmically.
fn bucket(offset: isize, causal: bool, buckets: usize, max_distance: usize) -> usize {
    let (first, buckets, distance) = match (causal, offset > 0) {
        (true, _) => (0, buckets, offset.min(0).unsigned_abs()),
        (false, ahead) => (usize::from(ahead) * (buckets / 2), buckets / 2, offset.unsigned_abs()),
    };
    let exact = buckets / 2;
    if distance < exact {
        return first + distance;
    }
    let log_ratio = |distance: usize| (distance as f64 / exact as f64).ln();
    let steps = log_ratio(distance) / log_ratio(max_distance) * (buckets - exact) as f64;
    // The nudge keeps a distance that lies exactly on a boundary in the upper bucket.
    first + (exact + (steps + 1e-9) as usize).min(buckets - 1)
}

#[cfg(test)]
mod tests {
    use super::bucket;

    /// The distances at which Transformers' buckets begin, for T5's settings.
    #[test]
    fn buckets_begin_where_transformers_begins_them() {
        let starts = |causal| -> Vec<isize> {
            let of = |distance: isize| bucket(-distance, causal, 32, 128);
            (1..400).filter(|&distance| of(distance) != of(distance - 1)).collect()
        };
        assert_eq!(starts(false)[7..], [8, 12, 16, 23, 32, 46, 64, 91]);
        let causal = [16, 19, 21, 24, 27, 31, 35, 40, 46, 52, 59, 67, 77, 87, 99, 113];
        assert_eq!(starts(true)[15..], causal);
        assert_eq!((bucket(3, false, 32, 128), bucket(3, true, 32, 128)), (19, 0));
    }
}
