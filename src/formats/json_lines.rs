//! JSON Lines: one unit for each object.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::value::RawValue;

use super::block::{Block, Boundaries, Edit, Layout, Reader, Splice, Style, offset_in};
use super::columns::Columns;
use super::languages::Named;
use super::spelling::{Piece, Spelling};
use super::tape::Tape;
use super::{Error, Options, Unit};

pub(super) struct JsonLinesReader {
    tape: Tape,
    options: Options,
    /// The last object's field names, and what they meant.
    last: Option<(Vec<String>, Columns)>,
    named: Option<Named>,
    boundaries: Boundaries,
}

impl JsonLinesReader {
    pub fn new(tape: Tape, options: &Options) -> Self {
        Self {
            tape,
            options: options.clone(),
            last: None,
            named: None,
            boundaries: Boundaries::default(),
        }
    }

    fn columns(&mut self, names: Vec<String>) -> Result<Columns, String> {
        if let Some((_, columns)) = self.last.as_ref().filter(|(last, _)| *last == names) {
            return Ok(columns.clone());
        }
        let columns = Columns::pick(&names, &self.options).ok_or_else(|| {
            format!(
                "cannot tell the source among the fields {}; name it with --source-field",
                names.join(", ")
            )
        })?;
        let named = self.named.get_or_insert_with(|| columns.named.clone());
        named.lacks_targets &= columns.named.lacks_targets;
        columns.named.sources.iter().for_each(|source| named.add(Some(source), None));
        columns.named.targets.iter().for_each(|target| named.add(None, Some(target)));
        // Objects need not list their languages in the same order.
        self.options.from = self.options.from.take().or_else(|| named.sources.first().cloned());
        self.last = Some((names, columns.clone()));
        Ok(columns)
    }

    fn parse(&mut self, raw: &str, line: usize) -> Result<(Unit, Field), String> {
        let mut fields = object(raw, 0..raw.len())?;
        // Hugging Face's data sets keep the texts in `"translation": {"en": …, "de": …}`.
        let nested = fields
            .iter()
            .find(|(name, value)| name == "translation" && raw[value.clone()].starts_with('{'));
        if let Some((_, value)) = nested {
            fields = object(raw, value.clone())?;
        }
        let columns = self.columns(fields.iter().map(|(name, _)| name.clone()).collect())?;
        let text = |at: usize| {
            let (name, value) = &fields[at];
            let text = serde_json::from_str::<Option<String>>(&raw[value.clone()]);
            text.map(Option::unwrap_or_default).map_err(|_| format!("the field {name} is not text"))
        };
        let id =
            columns.id.map(|id| text(id).unwrap_or_else(|_| raw[fields[id].1.clone()].to_owned()));
        let document = columns.document.map_or("", |at| &raw[fields[at].1.clone()]);
        let unit = Unit {
            id: id.unwrap_or_else(|| line.to_string()),
            line,
            source: text(columns.source)?.into(),
            target: columns.target.map(text).transpose()?.map(Into::into),
            locked: false,
            link: self.boundaries.link(document),
        };
        let source = fields[columns.source].1.clone();
        let end = fields.last().map_or(0, |(_, value)| value.end);
        let field = match columns.target {
            Some(target) => Field { value: fields[target].1.clone(), source, new_name: None },
            None => Field { value: end..end, source, new_name: Some(columns.new_name) },
        };
        Ok((unit, field))
    }
}

impl Reader for JsonLinesReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        if self.tape.read_line()?.is_none() {
            return Ok(None);
        }
        let line = self.tape.line_at(0);
        let raw = self.tape.take();
        if raw.trim().is_empty() {
            return Ok(Block::without_units(raw));
        }
        let (unit, field) =
            self.parse(&raw, line).map_err(|cause| Error::at(&self.tape.name, line, cause))?;
        Ok(Some(Block { raw, units: vec![unit], layout: Box::new(field) }))
    }

    fn languages(&self) -> Named {
        self.named.clone().unwrap_or_default()
    }
}

/// The names of an object's fields and the places of their values, in order.
fn object(raw: &str, range: Range<usize>) -> Result<Vec<(String, Range<usize>)>, String> {
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(raw[range].trim_end()).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column", " at column");
            format!("each line must be one JSON object: {cause}")
        })?;
    let place = |value: &str| {
        let start = offset_in(raw, value);
        start..start + value.len()
    };
    let mut fields: Vec<_> =
        fields.into_iter().map(|(name, value)| (name, place(value.get()))).collect();
    fields.sort_by_key(|(_, value)| value.start);
    Ok(fields)
}

/// The place for an object's target.
struct Field {
    value: Range<usize>,
    source: Range<usize>,
    new_name: Option<String>,
}

impl Layout for Field {
    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let Some(target) = edits.first().and_then(|edit| edit.target.as_ref()) else {
            return Vec::new();
        };
        let raw = block.raw.as_str();
        let is_all_escaped = raw.is_ascii() && raw.contains("\\u");
        let is_literal = |c: char| c.is_ascii() || (!is_all_escaped && style.charset.holds(c));
        let mut text = String::new();
        if let Some(name) = &self.new_name {
            let space = if raw[..self.source.start].ends_with(' ') { " " } else { "" };
            text = format!(",{space}{}:{space}", string(name, Spelling::default(), &is_literal));
        }
        text.push_str(&string(&target.text, spelling(&raw[self.value.clone()]), &is_literal));
        vec![(self.value.clone(), text)]
    }
}

/// How a JSON string writes its characters.
fn spelling(value: &str) -> Spelling<'_> {
    let mut pieces = Vec::new();
    let mut rest =
        value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default();
    while let Some(start) = rest.find('\\') {
        pieces.push(Piece::Literal(&rest[..start]));
        rest = &rest[start..];
        // The shortest escape that parses: `\n`, `\u00e9`, or a surrogate pair.
        let escape = [2, 6, 12].into_iter().find_map(|length| {
            let raw = rest.get(..length)?;
            Some((raw, serde_json::from_str::<char>(&format!("\"{raw}\"")).ok()?))
        });
        let Some((raw, character)) = escape else { return Spelling::default() };
        pieces.push(Piece::Escape(character, raw));
        rest = &rest[raw.len()..];
    }
    pieces.push(Piece::Literal(rest));
    Spelling::new(&pieces, &[])
}

fn string(text: &str, mut spelling: Spelling, is_literal: &dyn Fn(char) -> bool) -> String {
    let mut string = String::from('"');
    for character in text.chars() {
        match (spelling.next(character), character) {
            (Some(spelled), _) => string.push_str(spelled),
            (_, '"' | '\\' | '\n' | '\r' | '\t') => string.extend(character.escape_default()),
            // Some programs take these three for line ends.
            (_, ' '..)
                if is_literal(character) && !"\u{85}\u{2028}\u{2029}".contains(character) =>
            {
                string.push(character);
            }
            _ => {
                let mut units = [0; 2];
                let units = character.encode_utf16(&mut units).iter();
                string.extend(units.map(|unit| format!("\\u{unit:04x}")));
            }
        }
    }
    string + "\""
}
