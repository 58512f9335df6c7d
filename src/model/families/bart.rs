//! BART, mBART, Marian, M2M-100 and NLLB, which share their tensor names.

use super::{
    DECODER_TABLE, ENCODER_TABLE, Family, OUTPUT_TABLE, SHARED_TABLE, TokenTables, activation,
    head_width, modules, width,
};
use crate::compute::MatrixUse;
use crate::compute::plan::{Linear, MatrixId, VectorId};
use crate::model::error::Result;
use crate::model::network::transformer::{
    CrossAttention, DecoderStack, FeedForward, Layer, Merge, NormPlace, Positions, SelfAttention,
    Stack, Transformer,
};
use crate::model::settings::Settings;
use crate::model::weights::{Bias, Weights};

const EPSILON: f32 = 1e-5;

/// Rows at the start of a learned position table that no token uses.
const LEARNED_OFFSET: usize = 2;

/// The longest sinusoid table. Real models state 512 or 1,024.
const MAX_SINUSOID_ROWS: usize = 1 << 16;

const PROJECTIONS: [&str; 4] = ["q_proj", "k_proj", "v_proj", "out_proj"];

pub fn load(family: Family, config: &Settings, weights: &mut Weights) -> Result<Transformer> {
    let width = width(config, "d_model")?;
    let vocabularies @ [source, target] = family.vocabularies(config)?;
    let tables = table_names(family, config, weights)?.load(weights, vocabularies, width)?;
    let max_tokens = config.size("max_position_embeddings")?;
    let sinusoids = sinusoids(family, config, max_tokens, width)?;
    let sinusoids =
        sinusoids.map(|table| weights.computed(&table, width, MatrixUse::Lookup)).transpose()?;

    let loader = Loader { family, config, width, max_tokens, sinusoids };
    let encoder = loader.stack(weights, "encoder", tables.encoder, source)?;
    let stack = loader.stack(weights, "decoder", tables.decoder, target)?;
    let logits = Linear { weight: tables.output, bias: logits_bias(weights, target)? };
    Ok(Transformer {
        encoders: vec![encoder],
        decoder: Some(DecoderStack { stack, logits }),
        joint: None,
        head: None,
    })
}

/// A file keeps any one name of a tied table, or all of them.
fn table_names(
    family: Family,
    config: &Settings,
    weights: &Weights,
) -> Result<TokenTables<&'static str>> {
    if !config.get_or("tie_word_embeddings", true)? {
        return Ok(TokenTables {
            encoder: weights.first_of(&[ENCODER_TABLE, SHARED_TABLE]),
            decoder: weights.first_of(&[DECODER_TABLE, SHARED_TABLE]),
            output: OUTPUT_TABLE,
        });
    }
    if !family.shares_embeddings(config)? {
        let target = weights.first_of(&[DECODER_TABLE, OUTPUT_TABLE]);
        return Ok(TokenTables { encoder: ENCODER_TABLE, decoder: target, output: target });
    }
    let shared = weights.first_of(&[SHARED_TABLE, ENCODER_TABLE, DECODER_TABLE, OUTPUT_TABLE]);
    Ok(TokenTables { encoder: shared, decoder: shared, output: shared })
}

/// Transformers takes an absent bias for zeros.
fn logits_bias(weights: &mut Weights, vocabulary: usize) -> Result<Option<VectorId>> {
    const NAME: &str = "final_logits_bias";
    if !weights.has(NAME) {
        return Ok(None);
    }
    let bias = weights.values(NAME, &[1, vocabulary])?;
    bias.iter()
        .any(|&value| value != 0.0)
        .then(|| weights.vector(&[NAME.into()], &[1, vocabulary]))
        .transpose()
}

/// The position table of a family that computes it: each row is all sines, then all cosines.
fn sinusoids(
    family: Family,
    config: &Settings,
    rows: usize,
    width: usize,
) -> Result<Option<Vec<f32>>> {
    let half = width / 2;
    let (first_position, steps) = match family {
        Family::Marian => (0, half),
        Family::M2m100 => (config.get_or("pad_token_id", 1u32)? as usize + 1, half - 1),
        _ => return Ok(None),
    };
    if rows > MAX_SINUSOID_ROWS {
        return Err(config.unsupported("max_position_embeddings"));
    }
    let frequencies: Vec<f64> =
        (0..half).map(|index| 10_000f64.powf(-(index as f64) / steps as f64)).collect();
    let mut table = vec![0.0; rows * width];
    for (position, row) in (first_position..).zip(table.chunks_mut(width)) {
        for (index, frequency) in frequencies.iter().enumerate() {
            let (sine, cosine) = (position as f64 * frequency).sin_cos();
            (row[index], row[half + index]) = (sine as f32, cosine as f32);
        }
    }
    Ok(Some(table))
}

struct Loader<'a> {
    family: Family,
    config: &'a Settings,
    width: usize,
    max_tokens: usize,
    sinusoids: Option<MatrixId>,
}

impl Loader<'_> {
    fn stack(
        &self,
        weights: &mut Weights,
        side: &str,
        embedding: MatrixId,
        vocabulary: usize,
    ) -> Result<Stack> {
        let Loader { family, config, width: model_width, max_tokens, sinusoids } = *self;
        let heads = config.size(&format!("{side}_attention_heads"))?;
        let head_width = head_width(config, model_width, heads)?;
        let hidden_width = width(config, &format!("{side}_ffn_dim"))?;
        let is_m2m = family == Family::M2m100;
        let usual_activation = if is_m2m { "relu" } else { "gelu" };
        let activation_name = config.get_or("activation_function", usual_activation.to_owned())?;
        let activation = activation(config, &activation_name)?;
        let scaled = config.get_or("scale_embedding", is_m2m)?;
        let norm_first = matches!(family, Family::M2m100 | Family::Mbart);

        let positions = match sinusoids {
            Some(table) => table,
            None => weights.table(
                &format!("{side}.embed_positions.weight"),
                [LEARNED_OFFSET + max_tokens, model_width],
                LEARNED_OFFSET,
                MatrixUse::Lookup,
            )?,
        };
        let count = config.size(&format!("{side}_layers"))?;
        let layers = weights.layers(&format!("{side}.layers"), count, |weights, layer| {
            self.layer(weights, layer, side == "decoder", hidden_width)
        })?;
        let mut norm_if = |present: bool, name: &str| {
            let module = format!("{side}.{name}");
            present.then(|| weights.layer_norm(&module, model_width, EPSILON)).transpose()
        };
        Ok(Stack {
            width: model_width,
            heads,
            head_width,
            attention_scale: (head_width as f32).sqrt().recip(),
            hidden_width,
            activation,
            gated: false,
            norm_place: if norm_first { NormPlace::Before } else { NormPlace::After },
            embedding,
            vocabulary,
            embedding_scale: if scaled { (model_width as f32).sqrt() } else { 1.0 },
            token_types: None,
            positions: Positions::Absolute(positions),
            max_tokens,
            embedding_norm: norm_if(
                matches!(family, Family::Bart | Family::Mbart),
                "layernorm_embedding",
            )?,
            layers,
            final_norm: norm_if(norm_first, "layer_norm")?,
        })
    }

    fn layer(
        &self,
        weights: &mut Weights,
        layer: &str,
        is_decoder: bool,
        hidden_width: usize,
    ) -> Result<Layer> {
        let width = self.width;
        let square = [width, width];
        let norm = |weights: &mut Weights, block: &str| {
            weights.layer_norm(&format!("{layer}.{block}_layer_norm"), width, EPSILON)
        };

        let names = modules(&format!("{layer}.self_attn"), PROJECTIONS);
        let self_attention = SelfAttention {
            norm: norm(weights, "self_attn")?,
            query_key_value: weights.linear(&names[..3], square, Bias::With)?,
            output: weights.linear(&names[3..], square, Bias::With)?,
        };
        let mut memories = Vec::new();
        if is_decoder {
            let names = modules(&format!("{layer}.encoder_attn"), PROJECTIONS);
            memories.push(CrossAttention {
                text: 0,
                norm: norm(weights, "encoder_attn")?,
                query: weights.linear(&names[..1], square, Bias::With)?,
                key_value: weights.linear(&names[1..3], square, Bias::With)?,
                output: weights.linear(&names[3..], square, Bias::With)?,
            });
        }
        let feed_forward = FeedForward {
            norm: norm(weights, "final")?,
            up: weights.linear(&modules(layer, ["fc1"]), [hidden_width, width], Bias::With)?,
            down: weights.linear(&modules(layer, ["fc2"]), [width, hidden_width], Bias::With)?,
        };
        Ok(Layer { self_attention, memories, merge: Merge::InTurn, feed_forward })
    }
}
