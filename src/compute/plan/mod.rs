//! A model's computation as data: a flat list of ops that both executors run.
//!
//! Values are row-major matrices of logical `f32`, each written by one op. Widths are fixed
//! when the plan is written. Row counts change on every run and come from the [`Feed`]'s tables.
//!
//! [`Feed`]: super::Feed

mod training;

pub use training::*;

/// The most candidates that [`Op::Predict`] returns for one row.
pub const MAX_TOP_K: usize = 64;

/// Numbers in one entry of an attention op's `segments` table. See [`Segment`].
pub const SEGMENT_WORDS: usize = 4;

/// An intermediate matrix of one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

/// A list of integers that the host supplies on every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub usize);

/// A weight matrix held by an executor, shaped `[outputs, inputs]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixId(pub usize);

/// An `f32` weight vector held by an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorId(pub usize);

/// Rows that outlive a run. Each slot holds one token's keys, then its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheId(pub usize);

/// The size of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The value has one row for each entry of this table.
    pub rows: Table,
    /// Numbers in a row.
    pub width: usize,
}

/// The function applied to a matrix product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Activation {
    /// Leaves the product as it is.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// GELU by the error function.
    Gelu,
    /// GELU by the tanh approximation.
    GeluTanh,
    /// `x · sigmoid(x)`, also called swish.
    Silu,
    /// The hyperbolic tangent.
    Tanh,
}

/// How a row is normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NormKind {
    /// Divides by the root mean square.
    Rms,
    /// Subtracts the mean, then divides by the standard deviation.
    Layer,
}

/// A weight matrix with its optional bias: `x · weightᵀ + bias`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Linear {
    /// The weights, `[outputs, inputs]`.
    pub weight: MatrixId,
    /// One number for each output.
    pub bias: Option<VectorId>,
}

/// A normalisation's settings and weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Norm {
    /// The statistic that is divided out.
    pub kind: NormKind,
    /// Added to the variance.
    pub epsilon: f32,
    /// Multiplies each column.
    pub gain: VectorId,
    /// Added to each column.
    pub bias: Option<VectorId>,
}

/// Sends the last columns of a product to a cache instead of to its output value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    /// Receives as many of the last columns as it is wide.
    pub cache: CacheId,
    /// The slot that each row goes to.
    pub slots: Table,
}

/// `output = activation(input · weightᵀ + bias) + residual`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matmul {
    /// The left operand.
    pub input: Value,
    /// The right operand and bias.
    pub linear: Linear,
    /// Applied after the bias.
    pub activation: Activation,
    /// Halves the width: column `j` is `activation(product[2j]) · product[2j + 1]`.
    pub gated: bool,
    /// Added last. No later op reads it, so the output may overwrite it.
    pub residual: Option<Value>,
    /// Only without activation, gate and residual.
    pub store: Option<Store>,
    /// Absent when `store` takes every column.
    pub output: Option<Value>,
}

impl Matmul {
    /// A product with no epilogue but its bias.
    pub fn plain(input: Value, linear: Linear, output: Option<Value>) -> Self {
        let activation = Activation::Identity;
        Matmul { input, linear, activation, gated: false, residual: None, store: None, output }
    }
}

/// Where attention finds its keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    /// In the query value, whose rows hold queries, then keys, then values.
    Packed,
    /// In a value whose rows hold keys, then values.
    Rows(Value),
    /// In a cache. A segment's key range indexes `slots`, which names the cache rows.
    Cached {
        /// Holds the keys and values.
        cache: CacheId,
        /// The slots of every segment's keys, oldest first.
        slots: Table,
    },
}

impl Keys {
    /// The value that holds them, if they have one of their own.
    pub fn value(self) -> Option<Value> {
        match self {
            Keys::Rows(value) => Some(value),
            _ => None,
        }
    }
}

/// A run of query rows that attend to one list of keys, as stored in a `segments` table.
///
/// Segments cover the query rows in order and are never empty. For the causal mask and the
/// relative bias, the queries are the last `queries` of the `keys` positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Segment {
    /// The first query row.
    pub first_query: u32,
    /// How many query rows follow.
    pub queries: u32,
    /// The first key: a row, or for [`Keys::Cached`] an index into `slots`.
    pub first_key: u32,
    /// How many keys follow.
    pub keys: u32,
}

/// T5's position bias, with its buckets already expanded to distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RelativeBias {
    /// `[heads, 2 · reach + 1]`, indexed by `clamp(key − query, −reach, reach) + reach`.
    pub table: VectorId,
    /// The distance past which the bias no longer changes.
    pub reach: usize,
}

/// `softmax(scale · q · kᵀ + bias) · v` for each head.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attention {
    /// Rows that start with `heads · head_width` query numbers.
    pub queries: Value,
    /// The keys and values.
    pub keys: Keys,
    /// [`Segment`]s, [`SEGMENT_WORDS`] numbers each.
    pub segments: Table,
    /// The number of heads.
    pub heads: usize,
    /// Numbers in one head: a multiple of 4, at most 128.
    pub head_width: usize,
    /// Multiplies each dot product.
    pub scale: f32,
    /// Hides the keys after a query's own position.
    pub causal: bool,
    /// Added to the scaled dot products.
    pub bias: Option<RelativeBias>,
    /// The result.
    pub output: Value,
}

/// The vocabulary product and log-softmax, of which only a few entries leave the device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Predict {
    /// One row for each prediction.
    pub input: Value,
    /// Gives the logits.
    pub linear: Linear,
    /// Pairs of row and token, sorted by row, whose log-probabilities are wanted as well.
    pub named: Table,
}

/// One step of a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// `output[r] = scale · matrix[rows[r]] + residual[r]`.
    Embed {
        /// The embedding table.
        matrix: MatrixId,
        /// The row to look up for each output row.
        rows: Table,
        /// Multiplies the looked-up row.
        scale: f32,
        /// As in [`Matmul::residual`].
        residual: Option<Value>,
        /// The result.
        output: Value,
    },
    /// Normalises each row.
    Norm {
        /// The rows to normalise.
        input: Value,
        /// Settings and weights.
        norm: Norm,
        /// Picks the input row of each output row. Without it, rows keep their places.
        gather: Option<Table>,
        /// The result.
        output: Value,
    },
    /// A matrix product with its fused epilogue.
    Matmul(Matmul),
    /// Fused attention.
    Attention(Attention),
    /// Attention's probabilities, averaged over heads: column `k` belongs to a segment's key `k`.
    /// Columns past a segment's keys are zero, and no segment has more keys than columns.
    AttentionMap(Attention),
    /// The softmax of each row.
    Softmax {
        /// The rows to normalise.
        input: Value,
        /// Gives logarithms instead of probabilities.
        log: bool,
        /// The result.
        output: Value,
    },
    /// Fills the [`Readback`](super::Readback)'s candidates. Only a plan's last op may be this.
    Predict(Predict),
    /// A function of each number.
    Pointwise(Pointwise),
    /// Picks rows.
    Gather(Gather),
    /// Adds rows up by destination.
    Scatter(Scatter),
    /// A product with trained weights.
    Apply(Apply),
    /// The gradient of trained weights.
    Outer(Outer),
    /// `sum += ` every row of `input`: the gradient of a bias.
    SumRows {
        /// What is added.
        input: Value,
        /// A number for each column.
        sum: VectorId,
    },
    /// The gradient of a norm.
    NormGradient(NormGradient),
    /// The gradient of attention.
    AttentionGradient(AttentionGradient),
    /// A loss and its gradient.
    Loss(Loss),
    /// A gradient's length.
    Measure(Measure),
    /// The optimiser's step.
    Update(Update),
}

impl Op {
    /// The kind of op, for profiles.
    pub fn name(&self) -> &'static str {
        match self {
            Op::Embed { .. } => "embed",
            Op::Norm { .. } => "norm",
            Op::Matmul(_) => "matmul",
            Op::Attention(_) => "attention",
            Op::AttentionMap(_) => "attention map",
            Op::Softmax { .. } => "softmax",
            Op::Predict(_) => "predict",
            Op::Pointwise(_) => "pointwise",
            Op::Gather(_) => "gather",
            Op::Scatter(_) => "scatter",
            Op::Apply(_) => "apply",
            Op::Outer(_) => "outer",
            Op::SumRows { .. } => "sum rows",
            Op::NormGradient(_) => "norm gradient",
            Op::AttentionGradient(_) => "attention gradient",
            Op::Loss(_) => "loss",
            Op::Measure(_) => "measure",
            Op::Update(_) => "update",
        }
    }

    /// The values that this op reads, its residual included.
    pub fn inputs(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = |attention: Attention| [Some(attention.queries), attention.keys.value()];
        let [first, second] = match *self {
            Op::Embed { .. } | Op::Loss(_) | Op::Measure(_) | Op::Update(_) => [None; 2],
            Op::Norm { input, .. }
            | Op::Softmax { input, .. }
            | Op::SumRows { input, .. }
            | Op::Matmul(Matmul { input, .. })
            | Op::Predict(Predict { input, .. })
            | Op::Scatter(Scatter { input, .. })
            | Op::Apply(Apply { input, .. })
            | Op::Outer(Outer { input, .. })
            | Op::NormGradient(NormGradient { input, .. }) => [Some(input), None],
            Op::Attention(attention)
            | Op::AttentionMap(attention)
            | Op::AttentionGradient(AttentionGradient { attention, .. }) => operands(attention),
            Op::Pointwise(op) => [Some(op.first), op.second],
            Op::Gather(op) => [op.source.value(), None],
        };
        let gradient = match *self {
            Op::Outer(Outer { gradient, .. })
            | Op::NormGradient(NormGradient { gradient, .. })
            | Op::AttentionGradient(AttentionGradient { gradient, .. }) => Some(gradient),
            _ => None,
        };
        [first, second, gradient, self.residual()].into_iter().flatten()
    }

    /// The value that this op changes in place, and whose buffer its output takes over.
    pub fn residual(&self) -> Option<Value> {
        match *self {
            Op::Embed { residual, .. }
            | Op::Matmul(Matmul { residual, .. })
            | Op::Apply(Apply { residual, .. })
            | Op::NormGradient(NormGradient { residual, .. }) => residual,
            Op::Loss(loss) => Some(loss.input),
            _ => None,
        }
    }

    /// The value that this op writes, or the first of two.
    pub fn output(&self) -> Option<Value> {
        match *self {
            Op::Embed { output, .. }
            | Op::Norm { output, .. }
            | Op::Softmax { output, .. }
            | Op::Attention(Attention { output, .. })
            | Op::AttentionMap(Attention { output, .. })
            | Op::Pointwise(Pointwise { output, .. })
            | Op::Gather(Gather { output, .. })
            | Op::Apply(Apply { output, .. })
            | Op::NormGradient(NormGradient { output, .. })
            | Op::AttentionGradient(AttentionGradient { queries: output, .. })
            | Op::Loss(Loss { output, .. }) => Some(output),
            Op::Matmul(matmul) => matmul.output,
            Op::Scatter(scatter) => scatter.destination.value(),
            Op::Predict(_) | Op::Outer(_) | Op::SumRows { .. } | Op::Measure(_) | Op::Update(_) => {
                None
            }
        }
    }

    /// All the values that this op writes.
    pub fn outputs(&self) -> impl Iterator<Item = Value> + use<> {
        let second = match self {
            Op::AttentionGradient(op) => op.keys,
            _ => None,
        };
        self.output().into_iter().chain(second)
    }
}

/// Ops in running order, with the sizes of what they read and write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The most entries that each [`Table`] may hold in one run.
    pub capacities: Vec<usize>,
    /// The shape of each [`Value`].
    pub shapes: Vec<Shape>,
    /// The steps.
    pub ops: Vec<Op>,
    /// A value that is read back whole, in `f32`. Never together with [`Op::Predict`].
    pub result: Option<Value>,
    /// Keeps every value in `f32`, since weights that change set no bounds on them.
    pub trains: bool,
}

impl Plan {
    /// Declares a table of at most `capacity` entries.
    pub fn table(&mut self, capacity: usize) -> Table {
        self.capacities.push(capacity);
        Table(self.capacities.len() - 1)
    }

    /// Declares a value with a row for each entry of `rows`.
    pub fn value(&mut self, rows: Table, width: usize) -> Value {
        self.shapes.push(Shape { rows, width });
        Value(self.shapes.len() - 1)
    }

    /// The shape of `value`.
    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value.0]
    }

    /// The most numbers that `value` can hold.
    pub fn capacity(&self, value: Value) -> usize {
        let Shape { rows, width } = self.shape(value);
        self.capacities[rows.0] * width
    }

    /// Gives each value a buffer number, reusing a buffer of its size whose value has been read
    /// for the last time. An op's output shares a buffer with its residual and with no other input.
    pub fn assign_buffers(&self) -> Vec<usize> {
        let mut last_read = vec![None; self.shapes.len()];
        for (step, op) in self.ops.iter().enumerate() {
            op.inputs().for_each(|input| last_read[input.0] = Some(step));
        }
        if let Some(result) = self.result {
            last_read[result.0] = None;
        }
        let mut buffer_of = vec![0; self.shapes.len()];
        let (mut free, mut buffers) = (Vec::<(usize, usize)>::new(), 0);
        for (step, op) in self.ops.iter().enumerate() {
            for output in op.outputs() {
                let inherited = op.residual().map(|residual| buffer_of[residual.0]);
                let reuse = || {
                    let place =
                        free.iter().rposition(|&(_, size)| size == self.capacity(output))?;
                    Some(free.remove(place).0)
                };
                buffer_of[output.0] = inherited.or_else(reuse).unwrap_or_else(|| {
                    buffers += 1;
                    buffers - 1
                });
            }
            for input in op.inputs().filter(|&input| Some(input) != op.residual()) {
                if last_read[input.0].take_if(|last| *last == step).is_some() {
                    free.push((buffer_of[input.0], self.capacity(input)));
                }
            }
        }
        buffer_of
    }
}
