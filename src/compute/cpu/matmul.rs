//! Matrix products on rten-gemm, cut into tiles whose epilogue runs while they are in cache.

use rayon::prelude::*;
use rten_gemm::{
    GemmError, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedAMatrix, PackedBMatrix,
    QuantParams,
};
use rten_tensor::NdTensorView;

use super::quantize::{Operand, ZERO_POINT, quantize};
use super::rows::{activate, add, vectorized};
use crate::compute::plan::Activation;
use crate::compute::{ComputeError, MatrixSource, Precision};

/// rten-gemm starts threads of its own for more columns or rows than these.
const TILE_COLUMNS: usize = 128;
const TILE_ROWS: usize = 48;

thread_local! {
    static FLOAT: GemmExecutor<f32, f32, f32> = GemmExecutor::new();
    static BYTE: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// The weights of up to `TILE_COLUMNS` outputs.
enum Panel {
    Float(PackedBMatrix<f32>),
    Byte { packed: PackedBMatrix<i8>, steps: Vec<f32> },
}

/// Up to `TILE_ROWS` rows of the input.
enum Block<'a> {
    Float(NdTensorView<'a, f32, 2>),
    Byte { packed: PackedAMatrix<u8>, steps: Vec<f32> },
}

/// What happens to a product before it is written.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
    pub gated: bool,
    /// Adds to the output, which then holds the residual.
    pub accumulate: bool,
}

pub struct ProductMatrix {
    pub outputs: usize,
    pub inputs: usize,
    precision: Precision,
    panels: Vec<Panel>,
}

impl ProductMatrix {
    pub fn load(source: &dyn MatrixSource, precision: Precision) -> Result<Self, ComputeError> {
        let (outputs, inputs) = (source.rows(), source.columns());
        let panels = (0..outputs)
            .into_par_iter()
            .step_by(TILE_COLUMNS)
            .map_init(Vec::new, |values, first| {
                values.resize(TILE_COLUMNS.min(outputs - first) * inputs, 0.0);
                source.read(first, values).map_err(ComputeError::Weights)?;
                Ok(Panel::pack(values, inputs, precision))
            })
            .collect::<Result<_, ComputeError>>()?;
        Ok(ProductMatrix { outputs, inputs, precision, panels })
    }

    pub fn bytes(&self) -> usize {
        self.outputs * self.inputs * if self.precision == Precision::Int8 { 1 } else { 4 }
    }

    pub fn multiply(
        &self,
        input: &[f32],
        epilogue: Epilogue,
        output: &mut [f32],
    ) -> Result<(), ComputeError> {
        let blocks = input
            .par_chunks(TILE_ROWS * self.inputs)
            .map(|rows| Block::pack(rows, self.inputs, self.precision))
            .collect::<Result<Vec<_>, _>>()?;
        let shrink = if epilogue.gated { 2 } else { 1 };
        let mut strips = column_strips(output, self.outputs / shrink, TILE_COLUMNS / shrink);
        let rows = input.len() / self.inputs;
        strips.par_chunks_mut(rows).zip(&self.panels).enumerate().try_for_each(
            |(index, (strip, panel))| {
                let bias = epilogue.bias.map(|bias| &bias[index * TILE_COLUMNS..]);
                strip.par_chunks_mut(TILE_ROWS).zip(&blocks).try_for_each_init(
                    Scratch::default,
                    |scratch, (tile, block)| {
                        let product = scratch.multiply(block, panel)?;
                        Epilogue { bias, ..epilogue }.apply(product, tile);
                        Ok(())
                    },
                )
            },
        )
    }
}

/// Cuts each row into pieces of `columns` numbers, and lists the pieces strip by strip.
fn column_strips(matrix: &mut [f32], width: usize, columns: usize) -> Vec<&mut [f32]> {
    let mut rows: Vec<_> = matrix.chunks_mut(width).map(|row| row.chunks_mut(columns)).collect();
    let mut pieces = Vec::with_capacity(rows.len() * width.div_ceil(columns));
    for _ in 0..width.div_ceil(columns) {
        pieces.extend(rows.iter_mut().filter_map(Iterator::next));
    }
    pieces
}

impl Panel {
    fn pack(values: &[f32], inputs: usize, precision: Precision) -> Self {
        let shape = [values.len() / inputs, inputs];
        if precision != Precision::Int8 {
            let weights = NdTensorView::from_data(shape, values).transposed();
            return Panel::Float(FLOAT.with(|gemm| gemm.prepack_b(weights)));
        }
        let paired = BYTE.with(GemmExecutor::may_saturate);
        let operand = if paired { Operand::PairedWeights } else { Operand::Weights };
        let (bytes, steps) = quantize_rows(values, inputs, operand);
        let signed: &[i8] = bytemuck::cast_slice(&bytes);
        let weights = NdTensorView::from_data(shape, signed).transposed();
        Panel::Byte { packed: BYTE.with(|gemm| gemm.prepack_b(weights)), steps }
    }
}

impl<'a> Block<'a> {
    fn pack(values: &'a [f32], inputs: usize, precision: Precision) -> Result<Self, GemmError> {
        let shape = [values.len() / inputs, inputs];
        if precision != Precision::Int8 {
            return Ok(Block::Float(NdTensorView::from_data(shape, values)));
        }
        let (bytes, steps) = quantize_rows(values, inputs, Operand::Activations);
        let zero_point = &[ZERO_POINT; TILE_ROWS][..shape[0]];
        let rows = NdTensorView::from_data(shape, bytes.as_slice());
        let packed =
            BYTE.with(|gemm| gemm.prepack_a_quantized(rows, QuantParams { zero_point }))?;
        Ok(Block::Byte { packed, steps })
    }
}

fn quantize_rows(values: &[f32], width: usize, operand: Operand) -> (Vec<u8>, Vec<f32>) {
    let (mut bytes, mut rotated) = (vec![0; values.len()], vec![0.0; width]);
    let rows = values.chunks_exact(width).zip(bytes.chunks_exact_mut(width));
    let steps = rows.map(|(row, bytes)| {
        rotated.copy_from_slice(row);
        quantize(&mut rotated, operand, bytes)
    });
    let steps = steps.collect();
    (bytes, steps)
}

#[derive(Default)]
struct Scratch(Vec<f32>);

impl Scratch {
    fn multiply(&mut self, block: &Block, panel: &Panel) -> Result<&mut [f32], GemmError> {
        let product = &mut self.0;
        match (block, panel) {
            (Block::Float(rows), Panel::Float(packed)) => {
                let (rows, packed) = (GemmInputA::Unpacked(*rows), GemmInputB::Packed(packed));
                product.resize(rows.rows() * packed.cols(), 0.0);
                FLOAT.with(|gemm| gemm.gemm(product, rows, packed, GemmOptions::default()))?;
            }
            (Block::Byte { packed: rows, steps: row_steps }, Panel::Byte { packed, steps }) => {
                product.resize(row_steps.len() * steps.len(), 0.0);
                let (rows, packed) = (GemmInputA::Packed(rows), GemmInputB::Packed(packed));
                let sums = bytemuck::cast_slice_mut(product);
                BYTE.with(|gemm| gemm.gemm(sums, rows, packed, GemmOptions::default()))?;
                rescale(product, row_steps, steps);
            }
            _ => return Err(GemmError::PackedDataKernelMismatch),
        }
        Ok(product)
    }
}

/// Turns integer sums, held in the bits of `product`, into the numbers that they stand for.
fn rescale(product: &mut [f32], row_steps: &[f32], column_steps: &[f32]) {
    vectorized(
        #[inline(always)]
        || {
            for (row, row_step) in product.chunks_exact_mut(column_steps.len()).zip(row_steps) {
                for (sum, column_step) in row.iter_mut().zip(column_steps) {
                    *sum = sum.to_bits() as i32 as f32 * row_step * column_step;
                }
            }
        },
    );
}

impl Epilogue<'_> {
    fn apply(self, product: &mut [f32], tile: &mut [&mut [f32]]) {
        let width = product.len() / tile.len();
        vectorized(
            #[inline(always)]
            || {
                let mut gates = [0.0; TILE_COLUMNS / 2];
                for (mut row, output) in product.chunks_exact_mut(width).zip(tile) {
                    if let Some(bias) = self.bias {
                        add(row, bias);
                    }
                    if self.gated {
                        let (pairs, _) = row.as_chunks::<2>();
                        let gates = &mut gates[..pairs.len()];
                        gates.iter_mut().zip(pairs).for_each(|(gate, pair)| *gate = pair[0]);
                        activate(self.activation, gates);
                        gates.iter_mut().zip(pairs).for_each(|(gate, pair)| *gate *= pair[1]);
                        row = gates;
                    } else {
                        activate(self.activation, row);
                    }
                    if self.accumulate { add(output, row) } else { output.copy_from_slice(row) }
                }
            },
        );
    }
}

impl From<GemmError> for ComputeError {
    fn from(error: GemmError) -> Self {
        ComputeError::Unsupported(format!("a matrix product failed: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::InMemory;

    fn multiply(input: &[f32], weights: &[f32], columns: usize, precision: Precision) -> Vec<f32> {
        let matrix =
            ProductMatrix::load(&InMemory { values: weights, columns }, precision).unwrap();
        let mut output = vec![f32::NAN; input.len() / columns * matrix.outputs];
        matrix.multiply(input, Epilogue::default(), &mut output).unwrap();
        output
    }

    fn dot(a: &[f32], b: &[f32]) -> f32 {
        a.iter().zip(b).map(|(a, b)| a * b).sum()
    }

    #[test]
    fn products_match_plain_sums_on_awkward_shapes_with_outliers() {
        let mut random = fastrand::Rng::with_seed(1);
        for (rows, outputs, width) in
            [(1, 1, 4), (5, 130, 12), (49, 17, 24), (3, 257, 768), (7, 20, 1100)]
        {
            let mut matrix =
                |rows| (0..rows * width).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (mut input, weights) = (matrix(rows), matrix(outputs));
            input[1] = 300.0;
            for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::Int8, 0.15)] {
                let pairs =
                    input.chunks(width).flat_map(|a| weights.chunks(width).map(move |b| (a, b)));
                for ((a, b), found) in pairs.zip(multiply(&input, &weights, width, precision)) {
                    let usual_size = (dot(a, a) * dot(b, b) / width as f32).sqrt();
                    assert!(
                        (found - dot(a, b)).abs() < tolerance * usual_size,
                        "{width} {precision}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_largest_bytes_do_not_saturate() {
        for weight in [1.0, -1.0] {
            let found = multiply(&[1.0; 12], &[weight; 12], 12, Precision::Int8)[0];
            assert!((found - 12.0 * weight).abs() < 0.2, "{found}");
        }
    }

    #[test]
    fn zeros_stay_zero_and_non_finite_rows_show() {
        let input = [[0.0; 4], [f32::INFINITY; 4], [1.0, f32::NAN, 1.0, 1.0]].concat();
        let found = multiply(&input, &[1.0; 4], 4, Precision::Int8);
        assert!(found[0] == 0.0 && found[1].is_nan() && found[2].is_nan(), "{found:?}");
    }
}
