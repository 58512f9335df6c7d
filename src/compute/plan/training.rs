//! The ops that training adds. Every width is a multiple of 4, and every number is `f32`.
//!
//! A trained weight, its gradient and its optimiser state are vectors, which these ops change.

use super::{Activation, Attention, Norm, Table, Value, VectorId};

/// A function of one or two values, number by number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    /// `first + second`.
    Add,
    /// `first · second`.
    Multiply,
    /// Zeroes a share of `first` and scales up the rest. The same seed and site give the same
    /// mask, so this is also its own gradient.
    Dropout {
        /// The share that is zeroed.
        rate: f32,
        /// Tells the masks of one run apart.
        site: u32,
        /// Holds one number.
        seed: Table,
    },
    /// The activation of `first`. With a gate, of each row's first half, times its second half.
    Activate(Activation, Gate),
    /// The gradient of [`Function::Activate`] at `first`, given its output's in `second`.
    ActivateGradient(Activation, Gate),
}

/// Whether an activation is gated.
pub type Gate = bool;

/// `output = function(first, second)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointwise {
    /// What is computed.
    pub function: Function,
    /// The first operand.
    pub first: Value,
    /// The second, if the function has two.
    pub second: Option<Value>,
    /// The result.
    pub output: Value,
}

/// Rows that are picked by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// Those of a value.
    Value(Value),
    /// Those of a matrix that is kept in a vector.
    Vector(VectorId),
}

impl Rows {
    pub(super) fn value(self) -> Option<Value> {
        match self {
            Rows::Value(value) => Some(value),
            Rows::Vector(_) => None,
        }
    }
}

/// `output[r] = scale · source[rows[r]]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gather {
    /// What is read.
    pub source: Rows,
    /// The row to read for each output row.
    pub rows: Table,
    /// Multiplies each row.
    pub scale: f32,
    /// The result.
    pub output: Value,
}

/// `destination[rows[r]] += scale · input[r]`, in the order of `r`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scatter {
    /// What is added.
    pub input: Value,
    /// Where each row goes.
    pub rows: Table,
    /// Multiplies each row.
    pub scale: f32,
    /// A value starts as zeros. A vector keeps what it held.
    pub destination: Rows,
}

/// `output = scale · input · weightsᵀ + bias + residual`, for weights that change.
///
/// The weights are `blocks` matrices, each below the last. Block `b` takes the `b`th share of the
/// input's columns to the `b`th share of the output's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Apply {
    /// The left operand.
    pub input: Value,
    /// Row-major `[outputs, inputs]` blocks.
    pub weights: VectorId,
    /// How many blocks there are.
    pub blocks: usize,
    /// Multiplies by the weights instead of their transpose, from outputs back to inputs.
    pub reversed: bool,
    /// Multiplies the product.
    pub scale: f32,
    /// One number for each column of the output.
    pub bias: Option<VectorId>,
    /// As in [`Matmul::residual`](super::Matmul::residual).
    pub residual: Option<Value>,
    /// The result.
    pub output: Value,
}

/// `sum += scale · gradientᵀ · input`, block by block: the gradient of an [`Apply`]'s weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outer {
    /// The gradient of its output.
    pub gradient: Value,
    /// Its input.
    pub input: Value,
    /// Its blocks.
    pub blocks: usize,
    /// Its scale.
    pub scale: f32,
    /// Shaped like its weights.
    pub sum: VectorId,
}

/// The gradient of a norm's input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NormGradient {
    /// The norm's input.
    pub input: Value,
    /// Its settings and weights.
    pub norm: Norm,
    /// The gradient of its output.
    pub gradient: Value,
    /// As in [`Matmul::residual`](super::Matmul::residual).
    pub residual: Option<Value>,
    /// The result.
    pub output: Value,
}

/// The gradients of attention's operands. Its keys are not cached, and its segments cover them
/// in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttentionGradient {
    /// The forward op, whose output is not read.
    pub attention: Attention,
    /// The gradient of its output.
    pub gradient: Value,
    /// Shaped like its queries.
    pub queries: Value,
    /// Shaped like its keys, if they are a value of their own.
    pub keys: Option<Value>,
    /// Gains the gradient of the relative bias's table.
    pub bias: Option<VectorId>,
}

/// What a row's loss is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// The row holds logits, and its target is a class.
    CrossEntropy {
        /// The columns that count. The rest are padding.
        classes: usize,
        /// The share of the target's probability that is spread over all classes.
        smoothing: f32,
    },
    /// The square of the first column less the target, which holds the bits of an `f32`.
    Squared,
    /// The first column times the target, which holds the bits of an `f32`.
    Linear,
    /// One of the first four columns holds the log-odds of a target that is 1 rather than 0.
    Logistic {
        /// Which column.
        column: usize,
    },
}

/// Adds each row's weighted loss to its place in `losses`, and turns the row into its gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loss {
    /// Overwritten, so no later op reads it.
    pub input: Value,
    /// The kind of loss.
    pub criterion: Criterion,
    /// A target for each row.
    pub targets: Table,
    /// The bits of an `f32` for each row.
    pub weights: Table,
    /// At least a number for each row.
    pub losses: VectorId,
    /// The gradient.
    pub output: Value,
}

/// The places that one [`Measure`] fills.
pub const MEASURE_PARTS: usize = 32;

/// Writes [`MEASURE_PARTS`] numbers that add up to a vector's squared length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measure {
    /// What is measured.
    pub vector: VectorId,
    /// Receives the parts.
    pub sums: VectorId,
    /// Which group of parts in `sums`.
    pub slot: usize,
}

/// The numbers of one AdamW step, as an [`Update`]'s table holds them.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f32,
    /// Multiplies the gradient.
    pub clip: f32,
    /// How much of the mean and of the mean square is kept.
    pub betas: [f32; 2],
    /// One less each beta to the power of the step's number.
    pub corrections: [f32; 2],
    /// Added to the root mean square.
    pub epsilon: f32,
    /// The share of each weight that a learning rate of 1 takes away.
    pub decay: f32,
}

/// One step of AdamW. It leaves the gradient zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update {
    /// What is trained.
    pub weights: VectorId,
    /// Its gradient.
    pub gradient: VectorId,
    /// The running mean of the gradient, and of its square.
    pub moments: [VectorId; 2],
    /// Whether weight decay applies.
    pub decays: bool,
    /// Holds an [`AdamStep`].
    pub step: Table,
}
