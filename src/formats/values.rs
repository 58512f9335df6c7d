//! One value for each segment, such as a score or a row of tags.

use std::path::Path;

use serde_json::{Map, Value};

use super::columns::{find, number, simplify};
use super::document::Source;
use super::table::{Likeness, Table};
use super::tape::Tape;
use super::{Error, Format, Options};

/// A file's lines, a table's column, or a field of JSON Lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values {
    /// The file's name, for messages.
    pub name: String,
    /// The name of the column or field, in lower case and without spaces or punctuation.
    pub heading: Option<String>,
    /// Those of all the table's columns, or of the first line's fields.
    pub headings: Vec<String>,
    /// Each value after its line's number. Only a line of text or a single cell can be blank.
    pub cells: Vec<(usize, String)>,
}

impl Values {
    /// Reads the column or field that `options.target_column` names, or else the first of
    /// `usual` that the file has. Those are in lower case, without spaces or punctuation.
    pub fn read(path: &Path, options: &Options, usual: &[&str]) -> Result<Self, Error> {
        let Source { mut input, format, charset, .. } = Source::open(Some(path), options, false)?;
        let wanted = Wanted { name: options.target_column.as_deref(), usual };
        let (mut heading, mut headings) = (None, Vec::new());
        let cells = match format {
            Format::Text => {
                let mut cells = lines(Tape::new(&mut input, charset)?)?;
                // A table of one column has no separator to be known by.
                if options.header_line != Some(0)
                    && cells.first().is_some_and(|(_, text)| wanted.is_heading(text))
                {
                    heading = Some(simplify(&cells.remove(0).1));
                }
                cells
            }
            Format::Csv | Format::Tsv => {
                let likeness = |names: &[String]| {
                    let is_header = names.iter().any(|name| wanted.is_heading(name));
                    if is_header { Likeness::Full } else { Likeness::None }
                };
                let is_tsv = format == Format::Tsv;
                let table =
                    Table::open(&mut input, charset, is_tsv, options.header_line, &likeness)?;
                headings.extend(table.header.iter().flat_map(|header| header.texts()));
                column(table, &wanted)?
            }
            Format::JsonLines => {
                let mut cells = lines(Tape::new(&mut input, charset)?)?;
                cells.retain(|(_, text)| !text.trim().is_empty());
                let first = cells
                    .first()
                    .and_then(|(_, text)| serde_json::from_str::<Map<_, _>>(text).ok());
                headings.extend(first.into_iter().flatten().map(|(name, _)| name));
                for (line, text) in &mut cells {
                    *text = field(text, &wanted)
                        .map_err(|cause| Error::at(&input.name, *line, cause))?;
                }
                cells
            }
            _ => return Err(Error::about(&input.name, "expected text, CSV, TSV or JSON Lines")),
        };
        let heading =
            heading.or_else(|| Some(simplify(headings.get(wanted.place(&headings).ok()?)?)));
        let headings = headings.iter().map(|name| simplify(name)).collect();
        Ok(Self { name: input.name, heading, headings, cells })
    }

    /// Whether each of a line's tags is `BAD` rather than `OK`. Nothing if it has other words.
    pub fn tags(text: &str) -> Option<Vec<bool>> {
        let is = |tag: &str, name: &str| tag.eq_ignore_ascii_case(name);
        text.split_whitespace()
            .map(|tag| (is(tag, "OK") || is(tag, "BAD")).then(|| is(tag, "BAD")))
            .collect()
    }

    /// A finite number, with a decimal point or comma.
    pub fn number(text: &str) -> Option<f64> {
        let text = text.trim().replacen(',', ".", 1).replacen('\u{2212}', "-", 1);
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

struct Wanted<'a> {
    name: Option<&'a str>,
    usual: &'a [&'a str],
}

impl Wanted<'_> {
    fn place(&self, names: &[String]) -> Result<usize, String> {
        let usual = |wanted: &&str| names.iter().position(|name| simplify(name) == *wanted);
        let place = match self.name {
            Some(name) => find(names, name),
            None => self.usual.iter().find_map(usual),
        };
        let expected = self.name.map_or_else(|| self.usual.join(" or "), str::to_owned);
        place.ok_or_else(|| format!("there is no column {expected} among {}", names.join(", ")))
    }

    /// A column's number fits any row, so only names can show the header.
    fn is_heading(&self, text: &str) -> bool {
        let name = self.name.filter(|name| number(name).is_none());
        Wanted { name, usual: self.usual }.place(&[text.to_owned()]).is_ok()
    }
}

fn lines(mut tape: Tape) -> Result<Vec<(usize, String)>, Error> {
    let mut cells = Vec::new();
    while let Some(range) = tape.read_line()? {
        cells.push((tape.line_at(0), tape.take()[range].to_owned()));
    }
    Ok(cells)
}

fn column(mut table: Table, wanted: &Wanted) -> Result<Vec<(usize, String)>, Error> {
    let Some(first) = table.header.as_ref().or(table.sample.first()) else { return Ok(Vec::new()) };
    let is_alone = wanted.name.is_none() && table.sample.iter().all(|row| row.cells.len() == 1);
    let place = if is_alone { Ok(0) } else { wanted.place(&first.texts()) };
    let place = place.map_err(|cause| Error::at(table.name(), first.line, cause))?;
    let mut cells = Vec::new();
    while let Some(row) = table.next_data()? {
        cells.push((row.line, row.text(place).into_owned()));
    }
    Ok(cells)
}

fn field(line: &str, wanted: &Wanted) -> Result<String, String> {
    let object: Map<String, Value> =
        serde_json::from_str(line).map_err(|_| "each line must be one JSON object")?;
    let names: Vec<String> = object.keys().cloned().collect();
    Ok(spell(&object[&names[wanted.place(&names)?]]))
}

fn spell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(spell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
