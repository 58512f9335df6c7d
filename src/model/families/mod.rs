//! Model families: each maps its settings and tensor names onto the one Transformer.

mod bart;
mod bert;
mod head;
mod t5;

pub use head::HeadKind;

use super::architecture::Architecture;
use super::error::{ModelError, Result};
use super::network::transformer::Transformer;
use super::settings::Settings;
use super::weights::Weights;
use crate::compute::MatrixUse;
use crate::compute::plan::{Activation, MatrixId};

/// The widest head that the attention op takes.
const MAX_HEAD_WIDTH: usize = 128;

/// An architecture, as named by `model_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    T5,
    Mt5,
    Marian,
    M2m100,
    Bart,
    Mbart,
    Bert,
    XlmRoberta,
}

const MODEL_TYPES: [(&str, Family); 8] = [
    ("t5", Family::T5),
    ("mt5", Family::Mt5),
    ("marian", Family::Marian),
    ("m2m_100", Family::M2m100),
    ("bart", Family::Bart),
    ("mbart", Family::Mbart),
    ("bert", Family::Bert),
    ("xlm-roberta", Family::XlmRoberta),
];

impl Family {
    pub fn of(config: &Settings) -> Result<Family> {
        let model_type: String = config.require("model_type")?;
        config.refuse_unless("quantization_config", serde_json::Value::Null)?;
        config.refuse_unless("pruned_heads", serde_json::Map::new())?;
        let known = MODEL_TYPES.iter().find(|(name, _)| *name == model_type);
        known.map(|&(_, family)| family).ok_or_else(|| {
            let names = MODEL_TYPES.map(|(name, _)| name).join(", ");
            config.invalid(format!("unknown architecture `{model_type}`; supported are {names}"))
        })
    }

    pub fn has_decoder(self) -> bool {
        !matches!(self, Family::Bert | Family::XlmRoberta)
    }

    /// The rows of the source's and the target's embedding tables.
    pub fn vocabularies(self, config: &Settings) -> Result<[usize; 2]> {
        let source = config.size("vocab_size")?;
        if self.shares_embeddings(config)? {
            return Ok([source, source]);
        }
        Ok([source, config.size_or("decoder_vocab_size", source)?])
    }

    fn shares_embeddings(self, config: &Settings) -> Result<bool> {
        Ok(self != Family::Marian || config.get_or("share_encoder_decoder_embeddings", true)?)
    }

    /// A tensor's name in the files of the family's usual model class.
    pub fn full_name(self, name: &str, has_head: bool) -> String {
        let wrapper = match self {
            _ if [OUTPUT_TABLE, "final_logits_bias"].contains(&name)
                || name.starts_with("classifier.") =>
            {
                ""
            }
            Family::Bert if has_head => "bert.",
            Family::XlmRoberta if has_head => "roberta.",
            Family::T5 | Family::Mt5 | Family::Bert | Family::XlmRoberta => "",
            _ => "model.",
        };
        format!("{wrapper}{name}")
    }

    pub fn load(
        self,
        config: &Settings,
        architecture: Architecture,
        weights: &mut Weights,
    ) -> Result<Transformer> {
        let words =
            if architecture == Architecture::Bert { MatrixUse::Both } else { MatrixUse::Lookup };
        let mut transformer = match self {
            Family::T5 | Family::Mt5 => t5::load(self, config, weights),
            Family::Bert | Family::XlmRoberta => bert::load(self, config, words, weights),
            _ => bart::load(self, config, weights),
        }?;
        architecture.build(self, &mut transformer, weights)?;
        Ok(transformer)
    }
}

const SHARED_TABLE: &str = "shared.weight";
const ENCODER_TABLE: &str = "encoder.embed_tokens.weight";
const DECODER_TABLE: &str = "decoder.embed_tokens.weight";
const OUTPUT_TABLE: &str = "lm_head.weight";

/// The three tables with a row for each token.
struct TokenTables<T> {
    encoder: T,
    decoder: T,
    output: T,
}

impl TokenTables<&str> {
    /// Stores each distinct tensor once.
    fn load(
        &self,
        weights: &mut Weights,
        [source, target]: [usize; 2],
        width: usize,
    ) -> Result<TokenTables<MatrixId>> {
        let tied = self.output == self.decoder;
        let usage = if tied { MatrixUse::Both } else { MatrixUse::Lookup };
        let decoder = weights.table(self.decoder, [target, width], 0, usage)?;
        let encoder = match self.encoder == self.decoder && source == target {
            true => decoder,
            false => weights.table(self.encoder, [source, width], 0, MatrixUse::Lookup)?,
        };
        let output = match tied {
            true => decoder,
            false => weights.table(self.output, [target, width], 0, MatrixUse::Both)?,
        };
        Ok(TokenTables { encoder, decoder, output })
    }
}

/// The activation that Transformers calls `name`.
fn activation(config: &Settings, name: &str) -> Result<Activation> {
    match name {
        "relu" => Ok(Activation::Relu),
        "gelu" | "gelu_python" => Ok(Activation::Gelu),
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::GeluTanh),
        "silu" | "swish" => Ok(Activation::Silu),
        _ => Err(ModelError::unsupported(&config.path, format!("the activation `{name}`"))),
    }
}

/// A width that the kernels can take, which read four numbers at a time.
fn width(config: &Settings, key: &str) -> Result<usize> {
    let width = config.size(key)?;
    if !width.is_multiple_of(4) {
        let feature = format!("`{key}` = {width}, which is not a multiple of 4,");
        return Err(ModelError::unsupported(&config.path, feature));
    }
    Ok(width)
}

/// The width of each of `heads` that share `total` numbers.
fn head_width(config: &Settings, total: usize, heads: usize) -> Result<usize> {
    if !total.is_multiple_of(4 * heads) || total / heads > MAX_HEAD_WIDTH {
        let feature = format!(
            "splitting {total} numbers among {heads} heads \
             (a head takes a multiple of 4, up to {MAX_HEAD_WIDTH})"
        );
        return Err(ModelError::unsupported(&config.path, feature));
    }
    Ok(total / heads)
}

/// The names of modules under one parent.
fn modules<const N: usize>(parent: &str, names: [&str; N]) -> [String; N] {
    names.map(|name| format!("{parent}.{name}"))
}
