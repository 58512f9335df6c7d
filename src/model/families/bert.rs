//! BERT and XLM-R: an encoder alone, with learned positions and norms last.

use super::{Family, activation, head_width, modules, width};
use crate::compute::MatrixUse;
use crate::model::error::Result;
use crate::model::network::transformer::{
    FeedForward, Layer, Merge, NormPlace, Positions, SelfAttention, Stack, Transformer,
};
use crate::model::settings::Settings;
use crate::model::weights::{Bias, Weights};

/// `words` is how the word embeddings will be used.
pub fn load(
    family: Family,
    config: &Settings,
    words: MatrixUse,
    weights: &mut Weights,
) -> Result<Transformer> {
    config.refuse_unless("position_embedding_type", "absolute")?;
    config.refuse_unless("is_decoder", false)?;
    let model_width = width(config, "hidden_size")?;
    let hidden_width = width(config, "intermediate_size")?;
    let heads = config.size("num_attention_heads")?;
    let head_width = head_width(config, model_width, heads)?;
    let activation = activation(config, &config.get_or("hidden_act", "gelu".to_owned())?)?;
    let epsilon = config.get_or("layer_norm_eps", 1e-12)?;
    let vocabulary = config.size("vocab_size")?;

    // XLM-R numbers positions from just after the padding token's id.
    let (unused_positions, types_used) = match family {
        Family::XlmRoberta => (config.get_or("pad_token_id", 1u32)? as usize + 1, 1),
        _ => (0, 2),
    };
    let position_rows = config.size("max_position_embeddings")?;
    if position_rows <= unused_positions {
        return Err(config.unsupported("max_position_embeddings"));
    }
    let type_rows = config.size_or("type_vocab_size", 2)?;
    if type_rows < types_used {
        return Err(config.unsupported("type_vocab_size"));
    }
    let mut table = |name: &str, rows, skipped| {
        let usage = if name == "word" { words } else { MatrixUse::Lookup };
        let name = format!("embeddings.{name}_embeddings.weight");
        weights.table(&name, [rows, model_width], skipped, usage)
    };
    let encoder = Stack {
        width: model_width,
        heads,
        head_width,
        attention_scale: (head_width as f32).sqrt().recip(),
        hidden_width,
        activation,
        gated: false,
        norm_place: NormPlace::After,
        embedding: table("word", vocabulary, 0)?,
        vocabulary,
        embedding_scale: 1.0,
        token_types: Some(table("token_type", type_rows, 0)?),
        positions: Positions::Absolute(table("position", position_rows, unused_positions)?),
        max_tokens: position_rows - unused_positions,
        embedding_norm: Some(weights.layer_norm("embeddings.LayerNorm", model_width, epsilon)?),
        layers: weights.layers(
            "encoder.layer",
            config.size("num_hidden_layers")?,
            |weights, name| layer(weights, name, model_width, hidden_width, epsilon),
        )?,
        final_norm: None,
    };
    Ok(Transformer { encoders: vec![encoder], joint: None, decoder: None, head: None })
}

fn layer(
    weights: &mut Weights,
    layer: &str,
    width: usize,
    hidden_width: usize,
    epsilon: f32,
) -> Result<Layer> {
    let attention = format!("{layer}.attention");
    let names = modules(&attention, ["self.query", "self.key", "self.value", "output.dense"]);
    let self_attention = SelfAttention {
        norm: weights.layer_norm(&format!("{attention}.output.LayerNorm"), width, epsilon)?,
        query_key_value: weights.linear(&names[..3], [width, width], Bias::With)?,
        output: weights.linear(&names[3..], [width, width], Bias::With)?,
    };
    let names = modules(layer, ["intermediate.dense", "output.dense"]);
    let feed_forward = FeedForward {
        norm: weights.layer_norm(&format!("{layer}.output.LayerNorm"), width, epsilon)?,
        up: weights.linear(&names[..1], [hidden_width, width], Bias::With)?,
        down: weights.linear(&names[1..], [width, hidden_width], Bias::With)?,
    };
    Ok(Layer { self_attention, memories: Vec::new(), merge: Merge::InTurn, feed_forward })
}
