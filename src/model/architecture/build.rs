//! Adds an architecture's parts to a pretrained Transformer, whatever its family.
//!
//! A new part starts as a copy of a pretrained one. What only brings in context starts switched
//! off, so that the model first translates as it did before.

use super::{Architecture, Context, Merging, Structure};
use crate::compute::plan::{Linear, RelativeBias};
use crate::model::error::{ModelError, Result};
use crate::model::families::Family;
use crate::model::network::transformer::{
    CrossAttention, DecoderStack, FeedForward, Joint, Layer, Merge, Positions, SelfAttention,
    Stack, Transformer,
};
use crate::model::weights::{Copier, Weights};

const SOURCE: usize = 0;
const DRAFT: usize = 1;
/// Begin the names of the parts that read each side of the previous sentence.
const PREVIOUS: [&str; 2] = ["previous_source", "previous_target"];
const OF_DRAFT: &str = "draft";

/// For a tensor that reads a further text, the name of the one that it copies.
pub fn original_name(name: &str) -> &str {
    let copied =
        name.split_once('.').filter(|(first, _)| *first == OF_DRAFT || PREVIOUS.contains(first));
    copied.map_or(name, |(_, rest)| rest)
}

impl Architecture {
    pub(in crate::model) fn build(
        self,
        family: Family,
        transformer: &mut Transformer,
        weights: &mut Weights,
    ) -> Result<()> {
        let Transformer { encoders, decoder, joint, .. } = transformer;
        let encoder = encoders[SOURCE].clone();
        let decoder = match (self, decoder) {
            (Self::Plain, _) => return Ok(()),
            (Self::Bert, decoder) if family == Family::Bert => {
                *decoder = Some(bert_decoder(&encoder, weights)?);
                return Ok(());
            }
            (_, Some(decoder)) if self != Self::Bert => &mut decoder.stack,
            _ => {
                let base = if self == Self::Bert { "BERT" } else { "a translation model" };
                return Err(ModelError::Unsuitable(format!(
                    "the architecture {self} starts from {base}"
                )));
            }
        };
        if let Self::Context(Context { encoders: further, .. }) = self {
            let Some((previous, merging)) = further else { return Ok(()) };
            let names: Vec<_> = previous.sides().iter().map(|&side| PREVIOUS[side]).collect();
            for name in &names {
                encoders.push(copy_encoder(&encoder, &mut weights.copier(name))?);
            }
            return read_context(decoder, &names, merging, weights);
        }
        encoders.push(match self {
            Self::Dual { shared: true } => encoder.clone(),
            _ => copy_encoder(&encoder, &mut weights.copier(OF_DRAFT))?,
        });
        if let (Self::Joint(structure), Some(last)) = (self, encoder.layers.last()) {
            let copier = &mut weights.copier("joint");
            *joint = Some(Joint {
                attention: across(&last.self_attention, copier)?,
                feed_forward: copy_feed_forward(&last.feed_forward, copier)?,
                keeps_draft: structure == Structure::Combined,
            });
        }
        decoder
            .layers
            .iter_mut()
            .try_for_each(|layer| self.read_draft(layer, &mut weights.copier(OF_DRAFT)))
    }

    fn read_draft(self, layer: &mut Layer, copier: &mut Copier) -> Result<()> {
        let first = layer.memories[0];
        if matches!(self, Self::Joint(Structure::Single | Structure::Combined)) {
            layer.memories[0].text = DRAFT;
            return Ok(());
        }
        let mut second = beside(&first, DRAFT, copier)?;
        second.output = copier.linear(first.output, ..)?;
        if matches!(self, Self::Joint(Structure::Parallel) | Self::Script) {
            layer.merge = Merge::Sum;
        } else {
            second.norm = copier.norm(first.norm)?;
        }
        layer.memories.insert(usize::from(self != Self::Joint(Structure::SourceLast)), second);
        Ok(())
    }
}

fn read_context(
    decoder: &mut Stack,
    names: &[&str],
    merging: Merging,
    weights: &mut Weights,
) -> Result<()> {
    let inner = decoder.heads * decoder.head_width;
    for (depth, layer) in decoder.layers.iter_mut().enumerate() {
        let first = layer.memories[0];
        for (index, name) in names.iter().enumerate() {
            let copier = &mut weights.copier(name);
            let mut block = beside(&first, 1 + index, copier)?;
            if merging == Merging::Concatenation {
                block.output = copier.zeros(first.output)?;
            }
            layer.memories.push(block);
        }
        let mut added = |text: usize, parts: &[(&str, f32)]| {
            weights.copier(&format!("merge.{depth}.{text}")).diagonals(parts, inner)
        };
        let texts = 1 + names.len();
        layer.merge = match merging {
            Merging::Concatenation => Merge::Sum,
            Merging::Gate => {
                let gate =
                    |text| Ok([added(text, &[("own", 0.0)])?, added(text, &[("other", 0.0)])?]);
                Merge::Gate((1..texts).map(gate).collect::<Result<_>>()?)
            }
            Merging::Hierarchy => {
                // Equal keys give each text an equal share, which the first value makes up for.
                let value = |text| if text == SOURCE { texts as f32 } else { 0.0 };
                let level = |text| added(text, &[("key", 0.0), ("value", value(text))]);
                Merge::Hierarchy((0..texts).map(level).collect::<Result<_>>()?)
            }
        };
    }
    Ok(())
}

/// Shares the encoder's embeddings and self-attention, but not its norms and feed-forward blocks.
fn bert_decoder(encoder: &Stack, weights: &mut Weights) -> Result<DecoderStack> {
    let mut stack = encoder.clone();
    for layer in &mut stack.layers {
        layer.memories.push(across(&layer.self_attention, &mut weights.copier("decoder.cross"))?);
        let copier = &mut weights.copier("decoder");
        layer.self_attention.norm = copier.norm(layer.self_attention.norm)?;
        layer.feed_forward = copy_feed_forward(&layer.feed_forward, copier)?;
    }
    stack.embedding_norm =
        stack.embedding_norm.map(|norm| weights.copier("decoder").norm(norm)).transpose()?;
    Ok(DecoderStack { logits: Linear { weight: stack.embedding, bias: None }, stack })
}

/// Only the embeddings stay shared.
fn copy_encoder(encoder: &Stack, copier: &mut Copier) -> Result<Stack> {
    let mut stack = encoder.clone();
    for Layer { self_attention: block, feed_forward, .. } in &mut stack.layers {
        *block = SelfAttention {
            norm: copier.norm(block.norm)?,
            query_key_value: copier.linear(block.query_key_value, ..)?,
            output: copier.linear(block.output, ..)?,
        };
        *feed_forward = copy_feed_forward(feed_forward, copier)?;
    }
    if let Positions::Relative(RelativeBias { table, .. }) = &mut stack.positions {
        *table = copier.vector(*table)?;
    }
    for norm in stack.embedding_norm.iter_mut().chain(&mut stack.final_norm) {
        *norm = copier.norm(*norm)?;
    }
    Ok(stack)
}

fn copy_feed_forward(block: &FeedForward, copier: &mut Copier) -> Result<FeedForward> {
    Ok(FeedForward {
        norm: copier.norm(block.norm)?,
        up: copier.linear(block.up, ..)?,
        down: copier.linear(block.down, ..)?,
    })
}

/// Attention to the source that starts as a copy of self-attention.
fn across(block: &SelfAttention, copier: &mut Copier) -> Result<CrossAttention> {
    Ok(CrossAttention {
        text: SOURCE,
        norm: copier.norm(block.norm)?,
        query: copier.linear(block.query_key_value, ..1)?,
        key_value: copier.linear(block.query_key_value, 1..)?,
        output: copier.linear(block.output, ..)?,
    })
}

/// Attention to another text, which still has the norm and output of `block`.
fn beside(block: &CrossAttention, text: usize, copier: &mut Copier) -> Result<CrossAttention> {
    let (query, key_value) = (copier.linear(block.query, ..)?, copier.linear(block.key_value, ..)?);
    Ok(CrossAttention { text, query, key_value, ..*block })
}
