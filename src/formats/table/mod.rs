//! CSV and TSV as people save them: finds the separator, the quoting and the header.

mod rows;
mod segments;

pub(super) use self::rows::Row;
use self::rows::{Dialect, Rows};
pub(super) use self::segments::TableReader;
use super::Error;
use super::charset::Charset;
use super::input::Input;
use super::tape::Tape;

/// How many rows that are not blank are searched for the header.
const SAMPLE_ROWS: usize = 30;

/// How much a row looks like the header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    None,
    /// It names one of the columns that are needed.
    Partial,
    Full,
}

/// A table, positioned at its start.
pub(super) struct Table {
    rows: Rows,
    pub header: Option<Row>,
    /// The first rows that are not blank.
    pub sample: Vec<Row>,
}

impl Table {
    /// `header_line` is 0 for no header; without it, `likeness` finds the header.
    pub fn open(
        input: &mut Input,
        charset: Charset,
        is_tsv: bool,
        header_line: Option<usize>,
        likeness: &dyn Fn(&[String]) -> Likeness,
    ) -> Result<Self, Error> {
        let delimiters = if is_tsv { b"\t,;|" } else { b",;\t|" };
        let mut attempt = |delimiter, is_padded| {
            let is_plain_tsv = is_tsv && delimiter == b'\t' && !quotes_cells(input, charset)?;
            let dialect = Dialect { delimiter, has_quoting: !is_plain_tsv, is_padded };
            let sample = sample(Rows::new(Tape::new(input, charset)?, dialect), header_line);
            let (likeness, header) = match header_line {
                Some(line) => {
                    let header = sample.iter().find(|row| row.line == line);
                    (header.map_or(Likeness::None, |row| likeness(&row.texts())), header)
                }
                None => find_header(&sample, likeness),
            };
            // Without names to go by, a separator must split every row. In TSV only a tab can.
            let splits = match header {
                Some(header) => header.cells.len() > 1,
                None => {
                    !is_tsv && !sample.is_empty() && sample.iter().all(|row| row.cells.len() > 1)
                }
            };
            // Text is full of commas, so another separator in every row is the likelier one.
            let rank = (likeness, splits, splits && delimiter != b',');
            Ok::<_, Error>((rank, dialect, header.cloned(), sample))
        };
        let mut best = attempt(delimiters[0], false)?;
        for &delimiter in &delimiters[1..] {
            let other = attempt(delimiter, false)?;
            if other.0 > best.0 {
                best = other;
            }
        }
        let (_, dialect, header, sample) = &best;
        if header.as_ref().map_or_else(|| sample.iter().all(Row::looks_padded), Row::looks_padded) {
            best = attempt(dialect.delimiter, true)?;
        }
        let (_, dialect, header, sample) = best;
        if let Some(line) = header_line.filter(|&line| line > 0 && header.is_none()) {
            return Err(Error::at(
                &input.name,
                line,
                "no row starts here, so it cannot be the header",
            ));
        }
        Ok(Self { rows: Rows::new(Tape::new(input, charset)?, dialect), header, sample })
    }

    pub fn name(&self) -> &str {
        &self.rows.tape.name
    }

    /// Any row: a title, the header, a blank one or data. Data must not be wider than the header.
    pub fn next_row(&mut self) -> Result<Option<Row>, Error> {
        let Some(row) = self.rows.next_row()? else { return Ok(None) };
        let width = self.header.as_ref().map_or(usize::MAX, |header| header.cells.len());
        if row.cells.len() > width && self.is_data(&row) && row.filled().next_back() >= Some(width)
        {
            let message = format!(
                "this row has {} cells but the header has {width}; \
                 a cell that holds the separator needs quotes",
                row.cells.len()
            );
            return Err(Error::at(self.name(), row.line, message));
        }
        Ok(Some(row))
    }

    pub fn is_data(&self, row: &Row) -> bool {
        self.header.as_ref().is_none_or(|header| row.line > header.line)
            && row.filled().next().is_some()
    }

    /// The next row of data.
    pub fn next_data(&mut self) -> Result<Option<Row>, Error> {
        loop {
            match self.next_row()? {
                Some(row) if !self.is_data(&row) => {}
                row => return Ok(row),
            }
        }
    }
}

/// A row that does not parse ends the sample; reading reports it later.
fn sample(mut rows: Rows, header_line: Option<usize>) -> Vec<Row> {
    std::iter::from_fn(|| rows.next_row().ok().flatten())
        .filter(|row| row.filled().next().is_some() && row.line >= header_line.unwrap_or(0))
        .take(SAMPLE_ROWS)
        .collect()
}

/// A word such as "Source" may be data, so a partial header needs sparser rows above it.
fn find_header<'a>(
    sample: &'a [Row],
    likeness: &dyn Fn(&[String]) -> Likeness,
) -> (Likeness, Option<&'a Row>) {
    let mut best = (Likeness::None, None);
    let mut fullest = 0;
    for row in sample {
        let (likeness, filled) = (likeness(&row.texts()), row.filled().count());
        let is_fuller = filled > fullest;
        if likeness == Likeness::Full {
            return (likeness, Some(row));
        } else if likeness == Likeness::Partial && is_fuller {
            best = (likeness, Some(row));
        }
        fullest = fullest.max(filled);
    }
    best
}

/// Spreadsheets quote TSV cells as in CSV; corpora take quotes as text. A file is of the first
/// kind if all of it parses that way and it quotes what only that kind would.
fn quotes_cells(input: &mut Input, charset: Charset) -> Result<bool, Error> {
    let mut rows = Rows::new(
        Tape::new(input, charset)?,
        Dialect { delimiter: b'\t', has_quoting: true, is_padded: false },
    );
    let mut has_evidence = false;
    let mut quotes_all = true;
    loop {
        let row = match rows.next_row() {
            Ok(Some(row)) => row,
            Ok(None) => return Ok(has_evidence || quotes_all),
            Err(_) => return Ok(false),
        };
        for column in row.filled() {
            let (text, is_quoted) = (row.text(column), row.is_quoted(column));
            // Two stray quotes on different rows would pass for one cell.
            if is_quoted && text.contains('\t') && text.contains('\n') {
                return Ok(false);
            }
            has_evidence |= is_quoted && text.contains(['"', '\n', '\t']);
            quotes_all &= is_quoted || text.parse::<f64>().is_ok();
        }
    }
}
