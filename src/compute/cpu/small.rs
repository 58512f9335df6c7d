//! Products that are too small or thin to repay a library's packing: attention's and adapters'.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

/// The most numbers in a vector on any processor.
const LANES: usize = 16;

/// A matrix whose numbers lie evenly spaced in a slice.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub values: &'a [f32],
    pub shape: [usize; 2],
    /// From one row to the next, and from one column to the next.
    pub steps: [usize; 2],
}

impl<'a> View<'a> {
    pub fn rows(values: &'a [f32], shape: [usize; 2], row_step: usize) -> Self {
        View { values, shape, steps: [row_step, 1] }
    }

    pub fn whole(values: &'a [f32], width: usize) -> Self {
        Self::rows(values, [values.len() / width, width], width)
    }

    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.steps);
        View { values: self.values, shape: [columns, rows], steps: [across, down] }
    }

    /// The part of this `shape` that starts at a row and column.
    pub fn part(self, [row, column]: [usize; 2], shape: [usize; 2]) -> Self {
        View { values: &self.values[row * self.steps[0] + column * self.steps[1]..], shape, ..self }
    }

    /// Its rows, if their numbers are neighbours.
    pub fn lines(self) -> impl ExactSizeIterator<Item = &'a [f32]> + Clone {
        (0..self.shape[0]).map(move |row| self.line(row))
    }

    #[inline(always)]
    fn line(self, row: usize) -> &'a [f32] {
        &self.values[row * self.steps[0]..][..self.shape[1]]
    }
}

/// A right operand, copied into rows of whole vectors.
#[derive(Default)]
pub struct Right {
    values: Vec<f32>,
    pub columns: usize,
    /// The columns with their padding.
    pub step: usize,
}

impl Right {
    pub fn view(&self) -> View<'_> {
        View::rows(&self.values, [self.values.len() / self.step, self.columns], self.step)
    }

    fn reshape(&mut self, rows: usize, columns: usize) {
        (self.columns, self.step) = (columns, columns.next_multiple_of(LANES));
        self.values.clear();
        self.values.resize(rows * self.step, 0.0);
    }

    pub fn set_rows<'a>(&mut self, rows: impl ExactSizeIterator<Item = &'a [f32]> + Clone) {
        self.reshape(rows.len(), rows.clone().next().map_or(0, <[f32]>::len));
        for (place, row) in self.values.chunks_exact_mut(self.step.max(1)).zip(rows) {
            place[..row.len()].copy_from_slice(row);
        }
    }

    pub fn set_columns<'a>(&mut self, columns: impl ExactSizeIterator<Item = &'a [f32]> + Clone) {
        self.reshape(columns.clone().next().map_or(0, <[f32]>::len), columns.len());
        for (index, column) in columns.enumerate() {
            for (row, &value) in self.values.chunks_exact_mut(self.step).zip(column) {
                row[index] = value;
            }
        }
    }
}

/// `output += scale · left · right`, where the output's rows are `output_step` apart.
pub fn multiply_add(left: View, right: &Right, scale: f32, output: &mut [f32], output_step: usize) {
    let right = View::rows(&right.values, [left.shape[1], right.columns], right.step);
    multiply_padded(left, right, scale, output, output_step);
}

/// The same for rows that are already in memory. They are copied only if they need padding.
pub fn multiply_rows(left: View, right: View, scale: f32, output: &mut [f32], output_step: usize) {
    if right.shape[1].is_multiple_of(LANES) {
        return multiply_padded(left, right, scale, output, output_step);
    }
    let mut padded = Right::default();
    padded.set_rows(right.lines());
    multiply_add(left, &padded, scale, output, output_step);
}

fn multiply_padded(left: View, right: View, scale: f32, output: &mut [f32], output_step: usize) {
    let ([rows, depth], [down, across]) = (left.shape, left.steps);
    if rows > 0 && depth > 0 {
        let padded = right.shape[1].next_multiple_of(LANES);
        assert!((rows - 1) * down + (depth - 1) * across < left.values.len());
        assert!((depth - 1) * right.steps[0] + padded <= right.values.len());
        Product { left, right, scale, output, output_step }.dispatch();
    }
}

/// Whether [`add_dots`] takes this depth, and is faster for so few columns.
pub fn suits_dots(depth: usize, columns: usize) -> bool {
    depth.is_multiple_of(LANES) && columns.is_multiple_of(4) && columns < LANES
}

/// `output += scale · left · rightᵀ`, with vectors along the depth instead of the columns.
pub fn add_dots(left: View, right: View, scale: f32, output: &mut [f32], output_step: usize) {
    Dots(Product { left, right, scale, output, output_step }).dispatch();
}

struct Dots<'a>(Product<'a>);

impl SimdOp for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (ops, Product { left, right, scale, output, output_step }) = (isa.f32(), self.0);
        let [rows, depth] = left.shape;
        for first_row in (0..rows).step_by(2) {
            let pair = [first_row, (first_row + 1).min(rows - 1)].map(|row| left.line(row));
            for first in (0..right.shape[0]).step_by(4) {
                let lines: [_; 4] =
                    std::array::from_fn(|column| &right.line(first + column)[..depth]);
                let mut sums = [[ops.zero(); 4]; 2];
                for at in (0..depth / ops.len()).map(|index| index * ops.len()) {
                    let factors = [ops.load(&pair[0][at..]), ops.load(&pair[1][at..])];
                    for column in 0..4 {
                        let weights = ops.load(&lines[column][at..]);
                        sums[0][column] = ops.mul_add(factors[0], weights, sums[0][column]);
                        sums[1][column] = ops.mul_add(factors[1], weights, sums[1][column]);
                    }
                }
                for (row, sums) in (first_row..rows).zip(sums) {
                    for (place, sum) in output[row * output_step + first..].iter_mut().zip(sums) {
                        *place += scale * ops.sum(sum);
                    }
                }
            }
        }
    }
}

struct Product<'a> {
    left: View<'a>,
    right: View<'a>,
    scale: f32,
    output: &'a mut [f32],
    output_step: usize,
}

impl SimdOp for Product<'_> {
    type Output = ();

    /// Takes the widest tiles whose sums fit the registers, then narrower ones for what is left.
    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let lanes = isa.f32().len();
        let vectors = self.right.shape[1].div_ceil(lanes);
        let fours = if lanes == LANES { vectors / 4 * 4 } else { 0 };
        let twos = vectors / 2 * 2;
        match self.left.shape[0] {
            4 | 8 | 16 => self.tiles::<I, 4, 4>(isa, 0..fours),
            _ => self.tiles::<I, 6, 4>(isa, 0..fours),
        }
        self.tiles::<I, 6, 2>(isa, fours..twos);
        self.tiles::<I, 8, 1>(isa, twos..vectors);
    }
}

impl Product<'_> {
    #[inline(always)]
    fn tiles<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        vectors: std::ops::Range<usize>,
    ) {
        let (ops, left, right) = (isa.f32(), self.left, self.right);
        let ([rows, depth], [down, across], lanes) = (left.shape, left.steps, ops.len());
        for first_row in (0..rows).step_by(ROWS) {
            // A tile that overhangs repeats the last row.
            let starts: [usize; ROWS] =
                std::array::from_fn(|row| (first_row + row).min(rows - 1) * down);
            for first_column in vectors.clone().step_by(VECTORS).map(|vector| vector * lanes) {
                let mut sums = [[ops.zero(); VECTORS]; ROWS];
                for step in 0..depth {
                    let mut line = [ops.zero(); VECTORS];
                    for (index, vector) in line.iter_mut().enumerate() {
                        let at = step * right.steps[0] + first_column + index * lanes;
                        // SAFETY: the padded rows hold whole vectors, and `multiply_padded` checked
                        // their number. Checks in this loop would halve its speed.
                        *vector = unsafe { ops.load_ptr(right.values.as_ptr().add(at)) };
                    }
                    for row in 0..ROWS {
                        // SAFETY: `multiply_padded` checked the last row's last number.
                        let factor =
                            unsafe { *left.values.get_unchecked(starts[row] + step * across) };
                        for index in 0..VECTORS {
                            sums[row][index] =
                                ops.mul_add(ops.splat(factor), line[index], sums[row][index]);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    if first_row + row < rows {
                        let line = &mut self.output[(first_row + row) * self.output_step..];
                        add_scaled(isa, sums, self.scale, &mut line[first_column..right.shape[1]]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_scaled<I: Isa, const N: usize>(isa: I, sums: [I::F32; N], scale: f32, line: &mut [f32]) {
    let ops = isa.f32();
    for (index, sum) in sums.into_iter().enumerate() {
        let place = &mut line[index * ops.len()..];
        if place.len() >= ops.len() {
            ops.store(ops.mul_add(sum, ops.splat(scale), ops.load(place)), place);
        } else {
            place.iter_mut().zip(sum.to_array()).for_each(|(place, sum)| *place += scale * sum);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_and_form_matches_plain_sums() {
        let mut random = fastrand::Rng::with_seed(1);
        for [rows, depth, columns] in
            [[1, 1, 1], [8, 5, 128], [13, 48, 117], [7, 32, 12], [19, 16, 4]]
        {
            let mut matrix = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (left, right, start) =
                (matrix(rows * depth), matrix(depth * columns), matrix(rows * (columns + 3)));
            let (left, right) = (View::whole(&left, depth), View::whole(&right, columns));
            let mut outputs = vec![start.clone(); 1 + usize::from(suits_dots(depth, columns))];
            multiply_rows(left, right, 2.0, &mut outputs[0], columns + 3);
            if let Some(output) = outputs.get_mut(1) {
                let mut transposed = Right::default();
                transposed.set_columns(right.lines());
                add_dots(left, transposed.view(), 2.0, output, columns + 3);
            }
            for (at, before) in start.iter().enumerate() {
                let (row, column) = (left.line(at / (columns + 3)), at % (columns + 3));
                let terms = row
                    .iter()
                    .zip(right.lines())
                    .map(|(a, line)| a * line.get(column).unwrap_or(&0.0));
                let expected = before + 2.0 * terms.sum::<f32>();
                assert!(
                    outputs.iter().all(|output| (output[at] - expected).abs() < 1e-4),
                    "{columns}"
                );
            }
        }
    }
}
