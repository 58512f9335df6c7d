//! A table of segments: one unit a row.

use std::ops::Range;

use super::rows::Dialect;
use super::{Likeness, Row, Table};
use crate::formats::block::{Block, Boundaries, Edit, Layout, Reader, Splice, Style};
use crate::formats::charset::Charset;
use crate::formats::columns::{self, Columns};
use crate::formats::input::Input;
use crate::formats::languages::Named;
use crate::formats::sheet::is_formula;
use crate::formats::{Error, Options, Unit};
use crate::text::Markup;

pub struct TableReader {
    table: Table,
    columns: Columns,
    /// The number of columns before any is added.
    width: usize,
    /// The columns were assumed, so a wider row shows the assumption wrong.
    is_assumed: bool,
    boundaries: Boundaries,
}

impl TableReader {
    pub fn new(
        input: &mut Input,
        charset: Charset,
        is_tsv: bool,
        options: &Options,
    ) -> Result<Self, Error> {
        let table = Table::open(input, charset, is_tsv, options.header_line, &|names| {
            likeness(names, options)
        })?;
        let fail = |line, cause: String| {
            let fix = "name them with --source-column and --target-column";
            Error::at(
                table.name(),
                line,
                format!("cannot tell the source and target columns: {cause}; {fix}"),
            )
        };
        let (columns, width) = match &table.header {
            Some(header) => {
                let names = header.texts();
                let cause = || fail(header.line, format!("the header has {}", names.join(", ")));
                (Columns::pick(&names, options).ok_or_else(cause)?, names.len())
            }
            None => {
                by_position(&table, is_tsv, options).map_err(|(line, cause)| fail(line, cause))?
            }
        };
        let wanted = options.target_column.as_deref().and_then(columns::number);
        if columns.target.is_none() && wanted.is_some_and(|wanted| wanted != width) {
            let message =
                format!("--target-column must not be the source's, or over {}", width + 1);
            return Err(Error::about(table.name(), message));
        }
        let is_assumed = table.header.is_none();
        Ok(Self { table, columns, width, is_assumed, boundaries: Boundaries::default() })
    }

    fn cell(&self, row: &Row, heading: Option<String>) -> Cell {
        let column = self.columns.target.unwrap_or(self.width);
        let end = row.cells.last().map_or(0, |cell| cell.end);
        Cell {
            span: row.cells.get(column).cloned().unwrap_or(end..end),
            missing: (column + 1).saturating_sub(row.cells.len()),
            is_quoted: row.is_quoted(column)
                || (0..row.cells.len()).all(|column| row.is_quoted(column)),
            is_new_column: self.columns.target.is_none(),
            dialect: self.table.rows.dialect,
            heading,
        }
    }
}

impl Reader for TableReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let Some(row) = self.table.next_row()? else { return Ok(None) };
        if self.table.header.as_ref().is_some_and(|header| header.line == row.line) {
            let name = &self.columns.new_name;
            let name = if columns::number(name).is_some() { "target" } else { name };
            let layout = Box::new(self.cell(&row, Some(name.to_owned())));
            return Ok(Some(Block { raw: row.raw, units: Vec::new(), layout }));
        }
        if !self.table.is_data(&row) {
            self.boundaries.mark();
            return Ok(Block::without_units(row.raw));
        }
        if self.is_assumed && row.filled().next_back() >= Some(self.width) {
            let message =
                format!("this row has more cells than the {} of the first rows", self.width);
            return Err(Error::at(self.table.name(), row.line, message));
        }
        let id = self.columns.id.map(|id| row.text(id)).filter(|id| !id.is_empty());
        let document = self.columns.document.map(|at| row.text(at)).unwrap_or_default();
        let unit = Unit {
            id: id.map_or_else(|| row.line.to_string(), Into::into),
            line: row.line,
            source: row.text(self.columns.source).into(),
            target: self.columns.target.map(|target| row.text(target).into()),
            locked: false,
            link: self.boundaries.link(&document),
        };
        let layout = Box::new(self.cell(&row, None));
        Ok(Some(Block { raw: row.raw, units: vec![unit], layout }))
    }

    fn languages(&self) -> Named {
        self.columns.named.clone()
    }
}

fn likeness(names: &[String], options: &Options) -> Likeness {
    // A column's number fits any row, so only names can show the header.
    let by_name =
        |column: &Option<String>| column.clone().filter(|name| columns::number(name).is_none());
    let options = Options {
        source_column: by_name(&options.source_column),
        target_column: by_name(&options.target_column),
        ..options.clone()
    };
    match Columns::pick(names, &options) {
        Some(columns) if columns.target.is_some() => Likeness::Full,
        Some(_) => Likeness::Partial,
        None if names.len() > 1 && Columns::has_known_name(names) => Likeness::Partial,
        None => Likeness::None,
    }
}

/// The columns of a table without a header, and its width: the first two, unless the user says.
fn by_position(
    table: &Table,
    is_tsv: bool,
    options: &Options,
) -> Result<(Columns, usize), (usize, String)> {
    let first_line = table.sample.first().map_or(1, |row| row.line);
    let width = table.sample.iter().map(|row| row.cells.len()).max().unwrap_or(1);
    let place = |option: &Option<String>| {
        let missing = |name| (first_line, format!("no header has the name '{name}'"));
        option
            .as_ref()
            .map(|name| columns::number(name).ok_or_else(|| missing(name.clone())))
            .transpose()
    };
    let (source, target) = (place(&options.source_column)?, place(&options.target_column)?);
    if source.is_none() {
        if let Some(row) = table.sample.iter().find(|row| row.filled().next_back() >= Some(2)) {
            return Err((row.line, "there are more than two, and no header names them".to_owned()));
        }
        let has_other_separator = |row: &Row| row.raw.contains([',', ';']);
        if is_tsv
            && width == 1
            && table.sample.len() > 1
            && table.sample.iter().all(has_other_separator)
        {
            return Err((first_line, "no row has a tab, so this may be CSV".to_owned()));
        }
        if table.rows.dialect.is_padded && !is_tsv && !table.sample.is_empty() {
            return Err((
                first_line,
                "no header names them, and the separators may be punctuation".to_owned(),
            ));
        }
        // In TSV an untranslated row may lack its tab, but a short first row may be a title.
        let mut checked = table.sample.iter().take(if is_tsv { 1 } else { usize::MAX });
        if let Some(row) = checked.find(|row| row.cells.len() != width) {
            return Err((
                row.line,
                "no header names them, and the rows differ in length".to_owned(),
            ));
        }
    }
    let target = target.or((source.is_none() || (source == Some(0) && width == 2)).then_some(1));
    let source = source.unwrap_or(0);
    if source >= width {
        return Err((first_line, format!("there are only {width}")));
    }
    let target = target.filter(|&target| target < width && target != source);
    let named = Named { lacks_targets: target.is_none(), ..Named::default() };
    Ok((
        Columns { source, target, id: None, document: None, new_name: String::new(), named },
        width,
    ))
}

/// The place for a row's target.
struct Cell {
    span: Range<usize>,
    /// How many separators the row lacks before it.
    missing: usize,
    is_quoted: bool,
    is_new_column: bool,
    dialect: Dialect,
    /// In the header, the name of a new column.
    heading: Option<String>,
}

impl Layout for Cell {
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        if !self.dialect.has_quoting && target.text.contains(['\t', '\r', '\n']) {
            *target = target.text.replace("\r\n", " ").replace(['\t', '\r', '\n'], " ").into();
        }
        // "- item" or "@name" is what the user's own cell starts with, and calls nothing.
        let text = target.text.trim_start();
        let old = unit.draft().unwrap_or(&unit.source).text.trim_start();
        let calls = |pair: &[u8]| {
            (pair[0].is_ascii_alphanumeric() && pair[1] == b'(')
                || (pair[0] == b'!' && pair[1].is_ascii_alphabetic())
        };
        let is_prose =
            !text.starts_with('=') && !text.contains('|') && !text.as_bytes().windows(2).any(calls);
        if !is_formula(text) || (is_prose && old.chars().next() == text.chars().next()) {
            return None;
        }
        *target = format!("'{}", target.text).into();
        Some(
            "A spreadsheet would take this for a formula, so it got a leading apostrophe."
                .to_owned(),
        )
    }

    fn splices(&self, _: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let target = edits.first().and_then(|edit| edit.target.as_ref());
        let text = match target {
            Some(target) => target.text.as_str(),
            None if self.is_new_column && style.is_filling => {
                self.heading.as_deref().unwrap_or_default()
            }
            None => return Vec::new(),
        };
        let delimiter = char::from(self.dialect.delimiter);
        let padding = if self.dialect.is_padded { " " } else { "" };
        let mut cell = format!("{delimiter}{padding}").repeat(self.missing);
        if self.dialect.has_quoting
            && (self.is_quoted || text.contains([delimiter, '"', '\r', '\n']))
        {
            cell.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            cell.push_str(text);
        }
        vec![(self.span.clone(), cell)]
    }
}
