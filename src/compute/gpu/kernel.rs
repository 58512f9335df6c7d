//! A kernel: one of the files in `shaders/`, with its constants and number formats chosen.

use std::collections::BTreeMap;

use crate::compute::Precision;

macro_rules! sources {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../shaders/", $name, ".wgsl")))),*]
    };
}

/// Every shader file, by name.
pub const SOURCES: [(&str, &str); 32] = sources![
    "activation",
    "adam",
    "attention",
    "attention_gradient",
    "attention_map",
    "attention_streamed",
    "attention_tiled",
    "ceiling",
    "embed",
    "fragments",
    "logits",
    "loss",
    "measure",
    "named",
    "narrow",
    "norm",
    "norm_gradient",
    "pointwise",
    "prelude",
    "product",
    "product_cooperative",
    "product_few_rows",
    "product_logits",
    "product_output",
    "product_portable",
    "product_trained",
    "reduce",
    "scatter",
    "softmax",
    "stamp",
    "sum_rows",
    "top_k",
];

/// The most workgroups along a dispatch's first axis. More continue along the third.
pub const GRID_WIDTH: u32 = 1 << 15;

/// Logits are summarised in blocks of this many quads.
pub const BLOCK_QUADS: u32 = 8;

/// Tokens in a block of logits.
pub const BLOCK: usize = 4 * BLOCK_QUADS as usize;

/// How a buffer stores a quad, which is four neighbouring numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F32,
    F16,
    I8,
}

impl Format {
    pub fn of_weights(precision: Precision) -> Self {
        match precision {
            Precision::F32 => Format::F32,
            Precision::F16 => Format::F16,
            Precision::Int8 => Format::I8,
        }
    }

    /// The format of caches, and of values that only products and attention read.
    pub fn of_operands(precision: Precision) -> Self {
        if precision == Precision::F32 { Format::F32 } else { Format::F16 }
    }

    /// The size of `numbers` numbers, rounded up to whole quads.
    pub fn bytes(self, numbers: usize) -> u64 {
        let quad_bytes = match self {
            Format::F32 => 16,
            Format::F16 => 8,
            Format::I8 => 4,
        };
        numbers.div_ceil(4) as u64 * quad_bytes
    }
}

/// Everything that tells one compiled pipeline from another on a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub file: &'static str,
    pub constants: BTreeMap<&'static str, u32>,
    /// By buffer name. Others hold `f32`, unless the shader gives their type.
    pub formats: BTreeMap<&'static str, Format>,
    /// Keeps wgpu's runtime checks, which lead some compilers to better code.
    pub checked: bool,
}

impl Kernel {
    pub fn new(file: &'static str) -> Self {
        Kernel { file, constants: BTreeMap::new(), formats: BTreeMap::new(), checked: false }
    }

    /// Defines a constant. A flag is 0 or 1.
    pub fn with(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        self.constants.insert(name, value.into());
        self
    }
}
