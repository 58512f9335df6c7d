//! Matrices assembled from tensors while their rows stream to the device.

use super::checkpoint::Tensor;
use super::lora::Delta;
use crate::compute::{BoxError, MatrixSource};

/// One tensor, with an adapter's change to it.
pub struct Part {
    pub name: String,
    pub tensor: Tensor,
    pub shape: [usize; 2],
    /// Rows at the tensor's start that are left out.
    pub skipped: usize,
    pub delta: Option<Delta>,
}

impl Part {
    /// All the tensor's rows, the skipped ones too, with the adapter's change.
    pub fn whole(&self) -> Result<Vec<f32>, BoxError> {
        let mut values = self.tensor.read_all()?;
        self.delta.as_ref().map_or(Ok(()), |delta| delta.add_to(0, &mut values))?;
        Ok(values)
    }
}

impl MatrixSource for Part {
    fn rows(&self) -> usize {
        self.shape[0] - self.skipped
    }

    fn columns(&self) -> usize {
        self.shape[1]
    }

    fn read(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError> {
        let first_row = self.skipped + first_row;
        self.tensor.read(first_row * self.columns(), values)?;
        self.delta.as_ref().map_or(Ok(()), |delta| delta.add_to(first_row, values))
    }
}

/// Parts of one shape, each below the last.
pub struct Stacked<'a>(pub &'a [Part]);

impl MatrixSource for Stacked<'_> {
    fn rows(&self) -> usize {
        self.0.len() * self.0[0].rows()
    }

    fn columns(&self) -> usize {
        self.0[0].columns()
    }

    fn read(&self, mut row: usize, mut values: &mut [f32]) -> Result<(), BoxError> {
        let (part_rows, columns) = (self.0[0].rows(), self.columns());
        while !values.is_empty() {
            let rows = (part_rows - row % part_rows).min(values.len() / columns);
            let (now, later) = values.split_at_mut(rows * columns);
            self.0[row / part_rows].read(row % part_rows, now)?;
            (row, values) = (row + rows, later);
        }
        Ok(())
    }
}

/// Two parts of one shape, which give the even and the odd rows.
pub struct Interleaved<'a>(pub &'a [Part]);

impl MatrixSource for Interleaved<'_> {
    fn rows(&self) -> usize {
        2 * self.0[0].rows()
    }

    fn columns(&self) -> usize {
        self.0[0].columns()
    }

    fn read(&self, first_row: usize, values: &mut [f32]) -> Result<(), BoxError> {
        let columns = self.columns();
        let rows = values.len() / columns;
        let mut half = Vec::new();
        for offset in 0..rows.min(2) {
            let row = first_row + offset;
            half.resize((rows - offset).div_ceil(2) * columns, 0.0);
            self.0[row % 2].read(row / 2, &mut half)?;
            let places = values.chunks_mut(columns).skip(offset).step_by(2);
            places.zip(half.chunks(columns)).for_each(|(place, row)| place.copy_from_slice(row));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five rows of two numbers, each `base` plus the row's number.
    fn part(base: f32) -> Part {
        let values: Vec<f32> = (0..10).map(|index| base + (index / 2) as f32).collect();
        Part {
            name: String::new(),
            tensor: Tensor::from_values(&values),
            shape: [5, 2],
            skipped: 0,
            delta: None,
        }
    }

    fn assert_every_range(source: &dyn MatrixSource, expected: &[u8]) {
        assert_eq!(source.rows(), expected.len());
        for first in 0..expected.len() {
            for end in first..=expected.len() {
                let mut values = vec![f32::NAN; (end - first) * 2];
                source.read(first, &mut values).unwrap();
                let rows = expected[first..end].iter().flat_map(|&row| [f32::from(row); 2]);
                assert_eq!(values, rows.collect::<Vec<_>>(), "rows {first}..{end}");
            }
        }
    }

    #[test]
    fn any_range_of_rows_can_be_read() {
        assert_every_range(&Part { skipped: 2, ..part(0.0) }, &[2, 3, 4]);
        let parts = [part(0.0), part(10.0)];
        let stacked = Stacked(&parts);
        assert_every_range(&stacked, &[0, 1, 2, 3, 4, 10, 11, 12, 13, 14]);
        let interleaved = Interleaved(&parts);
        assert_every_range(&interleaved, &[0, 10, 1, 11, 2, 12, 3, 13, 4, 14]);
    }
}
