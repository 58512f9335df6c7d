//! Edit distance within a band around the diagonal.

use std::ops::Range;

/// Tercom looks this many words to either side of the diagonal.
const BAND: usize = 25;
/// The cost of a cell outside the band. Adding to it cannot overflow.
const FAR: u32 = u32::MAX / 2;

/// One step along a hypothesis and its reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The next words of both are equal.
    Keep,
    /// The next word of the hypothesis becomes the next of the reference.
    Substitute,
    /// The next word of the hypothesis goes.
    Delete,
    /// The next word of the reference is added.
    Insert,
}

/// Distances from one prefix of the hypothesis to the prefixes of the reference in its band.
#[derive(Clone, Default)]
struct Row {
    first: usize,
    costs: Vec<u32>,
}

impl Row {
    fn at(&self, column: usize) -> u32 {
        self.costs.get(column.wrapping_sub(self.first)).copied().unwrap_or(FAR)
    }

    fn last(&self) -> u32 {
        self.costs.last().copied().unwrap_or(FAR)
    }

    /// Becomes the row after `above`, for a prefix that ends in `word`.
    fn fill(&mut self, above: &Row, columns: Range<usize>, word: u32, reference: &[u32]) {
        self.first = columns.start;
        self.costs.clear();
        let mut left = FAR;
        self.costs.extend(columns.map(|column| {
            let diagonal = match column.checked_sub(1) {
                Some(before) => above.at(before) + u32::from(reference[before] != word),
                None => FAR,
            };
            left = diagonal.min(above.at(column).min(left) + 1);
            left
        }));
    }

    /// The amount by which every cost exceeds the other row's, if that is one amount.
    fn offset_from(&self, other: &Row) -> Option<i32> {
        let mut offsets = self.costs.iter().zip(&other.costs).map(|(a, b)| a.wrapping_sub(*b));
        let first = offsets.next()?;
        offsets.all(|offset| offset == first).then_some(first.cast_signed())
    }
}

/// The distances between the prefixes of a hypothesis and of a reference, both as word numbers.
pub(super) struct Table<'words> {
    reference: &'words [u32],
    /// One more than the hypothesis has words.
    rows: Vec<Row>,
    slope: f64,
    band: usize,
    scratch: [Row; 2],
}

impl<'words> Table<'words> {
    pub(super) fn new(hypothesis: &[u32], reference: &'words [u32]) -> Self {
        let slope = reference.len() as f64 / hypothesis.len().max(1) as f64;
        // On a steep diagonal the bands of neighbouring rows must still touch.
        let widening = if slope > 2.0 * BAND as f64 { (slope / 2.0).ceil() as usize } else { 0 };
        let mut rows = vec![Row::default(); hypothesis.len() + 1];
        rows[0].costs.extend(0..=reference.len() as u32);
        let band = BAND + widening;
        let mut table = Table { reference, rows, slope, band, scratch: Default::default() };
        table.update(hypothesis, 0);
        table
    }

    fn columns(&self, row: usize) -> Range<usize> {
        let diagonal = (row as f64 * self.slope) as usize;
        diagonal.saturating_sub(self.band)..(diagonal + self.band).min(self.reference.len() + 1)
    }

    /// Follows a change to the hypothesis that left its first `unchanged` words alone.
    pub(super) fn update(&mut self, hypothesis: &[u32], unchanged: usize) {
        for (index, &word) in hypothesis.iter().enumerate().skip(unchanged) {
            let columns = self.columns(index + 1);
            let (done, rest) = self.rows.split_at_mut(index + 1);
            rest[0].fill(&done[index], columns, word, self.reference);
        }
    }

    /// How far the distance would fall if the hypothesis became `variant`, which differs from it
    /// only within `changed`.
    pub(super) fn gain(&mut self, variant: &[u32], changed: Range<usize>) -> i32 {
        self.scratch[0].clone_from(&self.rows[changed.start]);
        for (index, &word) in variant.iter().enumerate().skip(changed.start) {
            let columns = self.columns(index + 1);
            let [above, row] = &mut self.scratch;
            row.fill(above, columns, word, self.reference);
            // Past the change, rows that differ by a constant go on doing so.
            if index >= changed.end
                && let Some(gain) = self.rows[index + 1].offset_from(row)
            {
                return gain;
            }
            std::mem::swap(above, row);
        }
        self.rows[variant.len()].last().wrapping_sub(self.scratch[0].last()).cast_signed()
    }

    /// A cheapest path. Ties go to the diagonal, then to deletion, from the end.
    pub(super) fn steps(&self, hypothesis: &[u32]) -> Vec<Step> {
        let (mut row, mut column) = (hypothesis.len(), self.reference.len());
        let mut steps = Vec::with_capacity(row.max(column));
        while row > 0 && column > 0 {
            let (cost, above) = (self.rows[row].at(column), &self.rows[row - 1]);
            let differs = hypothesis[row - 1] != self.reference[column - 1];
            let step = if above.at(column - 1) + u32::from(differs) == cost {
                if differs { Step::Substitute } else { Step::Keep }
            } else if above.at(column) + 1 == cost {
                Step::Delete
            } else {
                Step::Insert
            };
            row -= usize::from(step != Step::Insert);
            column -= usize::from(step != Step::Delete);
            steps.push(step);
        }
        steps.extend(std::iter::repeat_n(Step::Delete, row));
        steps.extend(std::iter::repeat_n(Step::Insert, column));
        steps.reverse();
        steps
    }
}
