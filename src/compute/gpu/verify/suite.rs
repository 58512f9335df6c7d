//! The cases that `check` runs. Their sizes avoid whole tiles on purpose.

use super::cases::{AttentionShape, Case, Epilogue};
use super::training::Training;
use crate::compute::plan::{Activation, Criterion, NormKind};

/// Which variants a case runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// All that apply to its last op. The tuner runs these cases too.
    Variants,
    /// One of each tier, as what it tests is code that a tier's variants share.
    Tiers,
    /// The default choice alone.
    Default,
}

pub const WITH_RESIDUAL: Epilogue =
    Epilogue { bias: true, activation: Activation::Identity, gated: false, residual: true };

fn attention(segments: &[[usize; 2]], heads: usize, head_width: usize) -> AttentionShape {
    let segments = segments.to_vec();
    AttentionShape { segments, heads, head_width, cached: true, causal: true, bias: true }
}

fn packed(lengths: &[usize], heads: usize, head_width: usize) -> AttentionShape {
    let segments: Vec<_> = lengths.iter().map(|&length| [length; 2]).collect();
    AttentionShape { cached: false, causal: false, ..attention(&segments, heads, head_width) }
}

/// The cases that the tuner needs: each kind of kernel that a model's step uses.
pub fn essential() -> Vec<(&'static str, Spread, Case)> {
    use Spread::{Default, Variants};
    let mixed = [[1, 1], [1, 37], [19, 70], [4, 4], [35, 35]];
    vec![
        ("product", Variants, Case::Product([261, 140, 384], WITH_RESIDUAL)),
        ("top-k", Variants, Case::Predict { shape: [67, 1061, 128], top_k: 5 }),
        ("causal attention", Variants, Case::Attention(attention(&mixed, 5, 64))),
        ("encoder attention", Default, Case::Attention(packed(&[3, 21], 2, 64))),
        ("decoder attention", Default, Case::SelfAttention { rows: 37, heads: 2, head_width: 64 }),
        (
            "feed-forward",
            Default,
            Case::FeedForward { shape: [21, 256, 128], gated: false, gain: 32_768.0 },
        ),
        ("layer norm", Default, Case::Norm { rows: 9, width: 20, kind: NormKind::Layer }),
        ("RMS norm", Default, Case::Norm { rows: 5, width: 772, kind: NormKind::Rms }),
        ("embedding", Default, Case::Embed { rows: 70, width: 20, vocabulary: 1301 }),
    ]
}

/// The other epilogues, widths and number ranges.
pub fn further() -> Vec<(&'static str, Spread, Case)> {
    use Spread::{Default, Tiers, Variants};
    let activated = |activation, gated| {
        Case::Product([19, 72, 36], Epilogue { activation, gated, ..WITH_RESIDUAL })
    };
    let feed_forward = |gated, gain| Case::FeedForward { shape: [21, 136, 48], gated, gain };
    let cross = attention(&[[4, 30], [9, 2], [1, 1], [40, 33]], 3, 36);
    let cross = AttentionShape { causal: false, bias: false, ..cross };
    let step = |rows, sides, blocks| Case::Training(Training::Step { rows, sides, blocks });
    let rows =
        |activation, kind, criterion| Case::Training(Training::Rows(activation, kind, criterion));
    let classes = Criterion::CrossEntropy { classes: 1029, smoothing: 0.1 };
    vec![
        ("product with ragged edges", Variants, Case::Product([35, 67, 132], Epilogue::default())),
        ("product of one row", Default, Case::Product([1, 5, 4], Epilogue::default())),
        ("GELU", Default, activated(Activation::Gelu, false)),
        ("gated SiLU", Default, activated(Activation::Silu, true)),
        ("feed-forward past 65,504", Tiers, feed_forward(false, 32_768.0)),
        ("gated feed-forward", Tiers, feed_forward(true, 1.0)),
        ("gated feed-forward past 65,504", Tiers, feed_forward(true, 4096.0)),
        ("product into a cache", Tiers, Case::SelfAttention { rows: 37, heads: 3, head_width: 8 }),
        ("top-k of many", Default, Case::Predict { shape: [3, 20_011, 8], top_k: 50 }),
        ("top-k of all", Default, Case::Predict { shape: [2, 7, 8], top_k: 7 }),
        ("named tokens alone", Default, Case::Predict { shape: [300, 33, 8], top_k: 0 }),
        ("cross-attention", Variants, Case::Attention(cross.clone())),
        ("packed attention", Variants, Case::Attention(packed(&[1, 97, 16, 33], 2, 4))),
        ("attention with wide heads", Variants, Case::Attention(packed(&[41, 3], 1, 128))),
        ("attention of a full batch", Default, Case::Attention(packed(&[7; 40], 8, 4))),
        ("attention map", Default, Case::AttentionMap(cross)),
        ("causal attention map", Default, Case::AttentionMap(attention(&[[3, 301], [5, 5]], 2, 8))),
        (
            "norm of very many rows",
            Default,
            Case::Norm { rows: 32_771, width: 4, kind: NormKind::Rms },
        ),
        ("softmax", Default, Case::Softmax { rows: 5, width: 37, log: false }),
        ("log-softmax", Default, Case::Softmax { rows: 3, width: 4099, log: true }),
        ("step of an adapter", Default, step(301, [68, 12], 3)),
        ("step of a whole matrix", Default, step(19, [1028, 1000], 1)),
        ("cross-entropy", Default, rows(Activation::GeluTanh, NormKind::Rms, classes)),
        (
            "logistic loss",
            Default,
            rows(Activation::Tanh, NormKind::Layer, Criterion::Logistic { column: 2 }),
        ),
        ("linear loss", Default, rows(Activation::Relu, NormKind::Rms, Criterion::Linear)),
        (
            "self-attention's gradient",
            Default,
            Case::Training(Training::Attention { crossed: false }),
        ),
        (
            "cross-attention's gradient",
            Default,
            Case::Training(Training::Attention { crossed: true }),
        ),
    ]
}
