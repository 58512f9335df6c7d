//! The rows of a table, with the places of their cells.

use std::borrow::Cow;
use std::ops::Range;

use csv_core::{ReadFieldResult, Terminator};

use crate::formats::Error;
use crate::formats::tape::Tape;

/// As many as Excel has.
const MAX_COLUMNS: usize = 16_384;

/// How a table separates and quotes its cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// Without quoting, a quote is a character like any other.
    pub has_quoting: bool,
    /// A space follows each separator, and is not part of the next cell.
    pub is_padded: bool,
}

#[derive(Clone)]
pub struct Row {
    /// With its line ending.
    pub raw: String,
    pub line: usize,
    /// Each with its quotes. An empty line has one.
    pub cells: Vec<Range<usize>>,
    dialect: Dialect,
}

impl Row {
    pub fn is_quoted(&self, column: usize) -> bool {
        self.dialect.has_quoting
            && self.cells.get(column).is_some_and(|cell| self.raw[cell.clone()].starts_with('"'))
    }

    /// A cell's text, which is empty past the end of the row.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        let raw = self.cells.get(column).map_or("", |cell| &self.raw[cell.clone()]);
        if !self.is_quoted(column) {
            return raw.into();
        }
        let raw = raw.trim_end();
        raw[1..raw.len() - 1].replace("\"\"", "\"").replace("\r\n", "\n").into()
    }

    pub fn texts(&self) -> Vec<String> {
        (0..self.cells.len()).map(|column| self.text(column).into_owned()).collect()
    }

    /// Whether each cell after the first starts with a space.
    pub fn looks_padded(&self) -> bool {
        self.cells.len() > 1
            && self.cells[1..].iter().all(|cell| self.raw[cell.clone()].starts_with(' '))
    }

    /// The columns whose cells are not blank.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.text(column).trim().is_empty())
    }
}

pub struct Rows {
    pub tape: Tape,
    pub dialect: Dialect,
    parser: csv_core::Reader,
}

impl Rows {
    pub fn new(tape: Tape, dialect: Dialect) -> Self {
        let parser = csv_core::ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .quoting(dialect.has_quoting)
            .terminator(Terminator::Any(b'\n'))
            .build();
        Self { tape, dialect, parser }
    }

    /// The parser is fed one line at a time, so that line endings and empty lines stay ours.
    pub fn next_row(&mut self) -> Result<Option<Row>, Error> {
        let Some(mut line) = self.tape.read_line()? else { return Ok(None) };
        let (mut cells, mut start) = (Vec::new(), 0);
        let mut unused = [0; 512];
        while line.end > 0 {
            let mut position = line.start;
            while position < line.end {
                let rest = &self.tape.held().as_bytes()[position..line.end];
                let (result, read, _) = self.parser.read_field(rest, &mut unused);
                position += read;
                if matches!(result, ReadFieldResult::Field { .. }) {
                    cells.push(start..position - 1);
                    position +=
                        usize::from(self.dialect.is_padded && rest.get(read) == Some(&b' '));
                    start = position;
                }
                if cells.len() >= MAX_COLUMNS {
                    return Err(self
                        .tape
                        .error_at(0, format!("a row has over {MAX_COLUMNS} cells")));
                }
            }
            if matches!(self.parser.read_field(b"\n", &mut unused).0, ReadFieldResult::Field { .. })
            {
                break;
            }
            let next = self.tape.read_line()?;
            line = next.ok_or_else(|| self.tape.error_at(start, "a quote is never closed"))?;
        }
        cells.push(start..line.end);
        let is_malformed = |cell: &&Range<usize>| {
            let Some(rest) = self.tape.held()[(*cell).clone()].strip_prefix('"') else {
                return false;
            };
            rest.trim_end()
                .strip_suffix('"')
                .is_none_or(|inside| inside.replace("\"\"", "").contains('"'))
        };
        if let Some(cell) = cells.iter().filter(|_| self.dialect.has_quoting).find(is_malformed) {
            let message =
                "a cell that starts with a quote must end with one, and double those inside";
            return Err(self.tape.error_at(cell.start, message));
        }
        let line = self.tape.line_at(0);
        Ok(Some(Row { raw: self.tape.take(), line, cells, dialect: self.dialect }))
    }
}
