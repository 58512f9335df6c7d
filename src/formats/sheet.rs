//! Tables that a spreadsheet will open.

use std::io::{self, Write};

/// Writes CSV or TSV whose cells stay text in a spreadsheet: one that would be read as a formula
/// gets a leading apostrophe.
pub struct SheetWriter<W: Write>(csv::Writer<W>);

impl<W: Write> SheetWriter<W> {
    /// With commas.
    pub fn csv(writer: W) -> Self {
        Self(csv::Writer::from_writer(writer))
    }

    /// With tabs.
    pub fn tsv(writer: W) -> Self {
        Self(csv::WriterBuilder::new().delimiter(b'\t').from_writer(writer))
    }

    /// Writes a row. All rows have the same number of cells.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let cells = cells.into_iter().map(|cell| match cell.as_ref() {
            cell if is_formula(cell) => format!("'{cell}"),
            cell => cell.to_owned(),
        });
        self.0.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            _ => io::Error::other("the rows of a table differ in length"),
        })
    }

    /// Flushes the rows and returns the writer.
    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

/// Whether a spreadsheet would evaluate this cell. A signed number is only a number.
pub(super) fn is_formula(cell: &str) -> bool {
    let cell = cell.trim();
    cell.starts_with(['=', '+', '-', '@']) && cell.len() > 1 && cell.parse::<f64>().is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let mut sheet = SheetWriter::csv(Vec::new());
        sheet.row(["=SUM(A1)", "-0.5", "\t@cmd", "a,b", "-2+3"]).unwrap();
        assert_eq!(sheet.finish().unwrap(), b"'=SUM(A1),-0.5,'\t@cmd,\"a,b\",'-2+3\n");
    }
}
