//! The one Transformer: typed settings and handles to weights on a device.
//!
//! A model family is a loader that fills these structures. `plans` turns them into ops.

use crate::compute::plan::{Activation, Linear, MatrixId, Norm, RelativeBias};

/// Where a block's norm sits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormPlace {
    /// `x + block(norm(x))`. The stack then needs a final norm.
    Before,
    /// `norm(x + block(x))`.
    After,
}

/// How a stack learns the order of its tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Positions {
    /// A bias on every layer's self-attention.
    Relative(RelativeBias),
    /// A learned or sinusoidal row added to each embedding. Row 0 is the first token's.
    Absolute(MatrixId),
}

/// Attention of a stack to its own tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SelfAttention {
    /// The block's norm.
    pub norm: Norm,
    /// The query, key and value projections, stacked in that order.
    pub query_key_value: Linear,
    /// Projects the heads back to the model's width.
    pub output: Linear,
}

/// Attention of the decoder to one memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CrossAttention {
    /// The encoder whose memory it reads.
    pub text: usize,
    /// The block's norm.
    pub norm: Norm,
    /// The query projection.
    pub query: Linear,
    /// The key and value projections, stacked. They run once a sentence.
    pub key_value: Linear,
    /// Projects the heads back to the model's width.
    pub output: Linear,
}

/// The position-wise block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FeedForward {
    /// The block's norm.
    pub norm: Norm,
    /// Widens. When gated, its rows alternate between the activated and the linear half.
    pub up: Linear,
    /// Narrows again.
    pub down: Linear,
}

/// How a layer combines what it finds in its memories. Except in turn, all blocks read the same
/// input, and only the first block's norm is used.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Merge {
    /// Each block reads the last one's result.
    #[default]
    InTurn,
    /// Their outputs are added, which is to project their concatenation.
    Sum,
    /// `c₀ + Σ tanh(A·c₀ + B·cₖ) ⊙ (cₖ − c₀)`, with `[A, B]` for each block after the first. The
    /// first block's output projects it.
    Gate(Vec<[Linear; 2]>),
    /// The first block's queries attend to the `cₖ`, each of which has a projection to a key and a
    /// value. The first block's output projects the result.
    Hierarchy(Vec<Linear>),
}

/// One layer of a stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Runs first.
    pub self_attention: SelfAttention,
    /// One block for each memory. Empty in an encoder.
    pub memories: Vec<CrossAttention>,
    /// Of the same kind in every layer.
    pub merge: Merge,
    /// Runs last.
    pub feed_forward: FeedForward,
}

/// An encoder, or a decoder without its output layer. It has at least one layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// Numbers in a row of the residual stream.
    pub width: usize,
    /// Attention heads.
    pub heads: usize,
    /// Numbers in one head.
    pub head_width: usize,
    /// Multiplies attention's dot products.
    pub attention_scale: f32,
    /// The feed-forward block's inner width, after any gate.
    pub hidden_width: usize,
    /// The feed-forward block's activation.
    pub activation: Activation,
    /// Whether the feed-forward block is gated.
    pub gated: bool,
    /// Where each block's norm sits.
    pub norm_place: NormPlace,
    /// The token embeddings.
    pub embedding: MatrixId,
    /// Rows of `embedding`.
    pub vocabulary: usize,
    /// Multiplies the token embeddings.
    pub embedding_scale: f32,
    /// BERT's embeddings for the first and second text of a pair.
    pub token_types: Option<MatrixId>,
    /// The source of word order.
    pub positions: Positions,
    /// The most tokens that one sequence may have.
    pub max_tokens: usize,
    /// Applied to the summed embeddings.
    pub embedding_norm: Option<Norm>,
    /// The layers.
    pub layers: Vec<Layer>,
    /// Applied after the last layer. Any scale on the logits is folded into its gain.
    pub final_norm: Option<Norm>,
}

/// A stack that predicts tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct DecoderStack {
    /// The layers.
    pub stack: Stack,
    /// Gives a logit for each of `stack.vocabulary` tokens.
    pub logits: Linear,
}

/// What turns an encoder's last states into a few numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head {
    /// Reads the states of chosen tokens.
    Tokens {
        /// A first layer as wide as the encoder, with `tanh`.
        hidden: Option<Linear>,
        /// Gives the numbers.
        output: Linear,
        /// How many there are.
        outputs: usize,
    },
    /// Gives the cosine of two sequences' mean states.
    Cosine {
        /// Brings a row to length 1.
        unit: Norm,
        /// Adds up a row.
        sum: Linear,
    },
}

/// A last layer of the second encoder, which attends to the first. That encoder is then causal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Joint {
    /// Runs first.
    pub attention: CrossAttention,
    /// Runs last.
    pub feed_forward: FeedForward,
    /// Whether the memory also holds the states from before this layer.
    pub keeps_draft: bool,
}

/// A whole network.
#[derive(Clone, Debug, PartialEq)]
pub struct Transformer {
    /// One encoder for each memory of the decoder.
    pub encoders: Vec<Stack>,
    /// Only with two encoders.
    pub joint: Option<Joint>,
    /// Absent in BERT and XLM-R.
    pub decoder: Option<DecoderStack>,
    /// Present in estimators and classifiers.
    pub head: Option<Head>,
}
