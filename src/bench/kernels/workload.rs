//! What to time, and how much arithmetic and memory traffic it needs.

use std::fmt;

use crate::compute::Precision;
use crate::compute::gpu::Format;
use crate::compute::gpu::verify::cases::{AttentionShape, Case, Epilogue};

/// The largest size of any one dimension.
const MAX_SIZE: usize = 1 << 20;

/// A kind of kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Rows × columns × depth.
    Matmul,
    /// Rows × width.
    Softmax,
    /// Segments × queries × keys × heads × head width.
    Attention,
}

impl Family {
    /// How a shape of this family is written.
    pub const fn syntax(self) -> &'static str {
        match self {
            Family::Matmul => "MxNxK",
            Family::Softmax => "ROWSxWIDTH",
            Family::Attention => "SEGMENTSxQUERIESxKEYSxHEADSxWIDTH",
        }
    }
}

/// A kernel family at one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    family: Family,
    /// The family's sizes, then ones.
    sizes: [usize; 5],
}

impl Workload {
    /// Shapes from decoding and encoding with T5, and one large square product.
    pub fn model_shapes() -> Vec<Workload> {
        use Family::{Attention, Matmul, Softmax};
        let shapes = [
            (Matmul, [1, 1536, 512, 1, 1]),
            (Matmul, [4, 32_128, 512, 1, 1]),
            (Matmul, [32, 768, 3072, 1, 1]),
            (Matmul, [256, 512, 512, 1, 1]),
            (Matmul, [1024, 768, 768, 1, 1]),
            (Matmul, [1024, 32_128, 512, 1, 1]),
            (Matmul, [8192, 3072, 768, 1, 1]),
            (Matmul, [4096, 4096, 4096, 1, 1]),
            (Softmax, [512, 32_128, 1, 1, 1]),
            (Softmax, [16_384, 512, 1, 1, 1]),
            (Attention, [1, 4, 32, 8, 64]),
            (Attention, [1024, 1, 24, 8, 64]),
            (Attention, [512, 4, 32, 8, 64]),
            (Attention, [128, 32, 32, 12, 64]),
            (Attention, [4, 512, 512, 12, 64]),
        ];
        shapes.into_iter().map(|(family, sizes)| Workload { family, sizes }).collect()
    }

    /// Reads sizes that are separated by `x`, in the order of [`Family::syntax`].
    pub fn parse(family: Family, text: &str) -> Result<Self, String> {
        let size =
            |part: &str| part.trim().parse().ok().filter(|size| (1..=MAX_SIZE).contains(size));
        let given: Option<Vec<_>> = text.split(['x', 'X', '×']).map(size).collect();
        let syntax = family.syntax();
        let given = given.filter(|given| given.len() == syntax.split('x').count());
        let given = given.ok_or_else(|| format!("expected {syntax}, each from 1 to {MAX_SIZE}"))?;
        let sizes: [usize; 5] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(1));
        match (family, sizes) {
            (Family::Matmul, [_, _, depth, ..]) if depth % 4 != 0 => {
                Err("K must be a multiple of 4".into())
            }
            (Family::Attention, [.., width]) if width % 4 != 0 || width > 128 => {
                Err("WIDTH must be a multiple of 4, at most 128".into())
            }
            _ => Ok(Workload { family, sizes }),
        }
    }

    pub(super) fn case(&self) -> Case {
        match (self.family, self.sizes) {
            (Family::Matmul, [m, n, k, ..]) => Case::Product([m, n, k], Epilogue::default()),
            (Family::Softmax, [rows, width, ..]) => Case::Softmax { rows, width, log: false },
            (Family::Attention, [segments, queries, keys, heads, head_width]) => {
                let segments = vec![[queries, keys]; segments];
                let (cached, causal, bias) = (queries != keys, false, false);
                Case::Attention(AttentionShape {
                    segments,
                    heads,
                    head_width,
                    cached,
                    causal,
                    bias,
                })
            }
        }
    }

    /// A multiply-add counts as two operations, and a number of a softmax as five.
    pub(super) fn flops(&self) -> f64 {
        let factor = match self.family {
            Family::Matmul => 2.0,
            Family::Softmax => 5.0,
            Family::Attention => 4.0,
        };
        self.sizes.iter().fold(factor, |product, &size| product * size as f64)
    }

    /// Each input read once, and the `f32` output written once.
    pub(super) fn bytes(&self, precision: Precision) -> f64 {
        let formats = [Format::of_operands(precision), Format::of_weights(precision), Format::F32];
        let [operand, weight, output] = formats.map(|format| format.bytes(4) as f64 / 4.0);
        match (self.family, self.sizes.map(|size| size as f64)) {
            (Family::Matmul, [m, n, k, ..]) => m * k * operand + n * k * weight + m * n * output,
            (Family::Softmax, [rows, width, ..]) => 2.0 * rows * width * output,
            (Family::Attention, [segments, queries, keys, heads, width]) => {
                segments * heads * width * (queries * (operand + output) + 2.0 * keys * operand)
            }
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let sizes = self.sizes.iter().zip(self.family.syntax().split('x'));
        let sizes: Vec<_> = sizes.map(|(size, _)| size.to_string()).collect();
        write!(formatter, "{} {}", format!("{:?}", self.family).to_lowercase(), sizes.join("x"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_counted_by_its_precision() {
        let workload = Workload::parse(Family::Matmul, "2 × 3 × 8").unwrap();
        assert_eq!((workload.to_string().as_str(), workload.flops()), ("matmul 2x3x8", 96.0));
        let bytes = [Precision::F32, Precision::F16, Precision::Int8].map(|p| workload.bytes(p));
        assert_eq!(bytes, [64.0 + 96.0 + 24.0, 32.0 + 48.0 + 24.0, 32.0 + 24.0 + 24.0]);
    }

    #[test]
    fn shapes_that_cannot_run_are_refused() {
        for text in ["", "4x4", "4x4x4x4", "0x4x4", "4x4x5", "4x-4x4", "4x4x99999999999999999999"] {
            assert!(Workload::parse(Family::Matmul, text).is_err(), "{text}");
        }
        assert!(Workload::parse(Family::Attention, "1x1x1x1x132").is_err());
    }
}
