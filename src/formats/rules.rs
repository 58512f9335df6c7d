//! Reads the user's replacement rules from a table.

use std::path::Path;

use super::Error;
use super::charset::Charset;
use super::columns::simplify;
use super::format::is_tab_separated;
use super::glossary::is_ticked;
use super::input::Input;
use super::table::{Likeness, Row, Table};
use crate::text::{Matching, Rule};

/// The names of each column, in the order of a table without a header.
const COLUMNS: [&[&str]; 6] = [
    &["find", "search", "pattern", "from", "old"],
    &["replace", "replacement", "replacewith", "to", "new"],
    &["options", "flags", "type", "mode", "kind"],
    &["source", "whensource", "ifsource"],
    &["regex", "regexp"],
    &["ignorecase"],
];

/// Reads rules from CSV or TSV, in the order in which they apply. `encoding` is for a file that
/// is not UTF-8.
pub fn read_rules(path: &Path, encoding: Option<&str>) -> Result<Vec<Rule>, Error> {
    let mut input = Input::open_list(path)?;
    let charset =
        Charset::new(&input.head, encoding).map_err(|cause| Error::about(&input.name, cause))?;
    let is_tsv = is_tab_separated(path, &charset.encoding.decode(&input.head).0);
    let mut table = Table::open(&mut input, charset, is_tsv, None, &|names| match places(names) {
        [Some(_), Some(_), ..] => Likeness::Full,
        some if some.iter().flatten().count() > 1 => Likeness::Partial,
        _ => Likeness::None,
    })?;
    let by_position = [Some(0), Some(1), Some(2), Some(3), None, None];
    let places = table.header.as_ref().map_or(by_position, |header| places(&header.texts()));
    if let Some(header) = table.header.as_ref().filter(|_| places[..2].contains(&None)) {
        return Err(Error::at(
            table.name(),
            header.line,
            "the header needs the columns find and replace",
        ));
    }
    let mut rules = Vec::new();
    while let Some(row) = table.next_data()? {
        let is_comment =
            row.raw.starts_with("# ") || (row.raw.starts_with('#') && row.cells.len() == 1);
        if !is_comment {
            rules.push(
                rule(&row, places).map_err(|cause| Error::at(table.name(), row.line, cause))?,
            );
        }
    }
    Ok(rules)
}

fn places(names: &[String]) -> [Option<usize>; 6] {
    COLUMNS.map(|known| names.iter().position(|name| known.contains(&&*simplify(name))))
}

fn rule(row: &Row, places: [Option<usize>; 6]) -> Result<Rule, String> {
    // Taking a missing cell for an empty one would delete text.
    if places[1] >= Some(row.cells.len()) {
        return Err(
            "a rule needs a text to find and its replacement, which may be empty".to_owned()
        );
    }
    let [find, replace, options, source, regex, ignore_case] =
        places.map(|place| place.map(|place| row.text(place)).unwrap_or_default());
    let is_set =
        |cell: &str| is_ticked(cell).ok_or_else(|| format!("'{cell}' is neither yes nor no"));
    let mut matching = Matching { regex: is_set(&regex)?, ignore_case: is_set(&ignore_case)? };
    for option in
        options.to_lowercase().replace("ignore case", "ignore-case").split([' ', ',', ';', '+'])
    {
        match simplify(option).as_str() {
            "" | "literal" => {}
            "regex" | "regexp" => matching.regex = true,
            "ignorecase" => matching.ignore_case = true,
            _ => return Err(format!("'{option}' is not literal, regex or ignore-case")),
        }
    }
    let rule = Rule::new(&find, &replace, matching);
    let rule = if source.trim().is_empty() {
        rule
    } else {
        rule.and_then(|rule| rule.when_source(source.trim()))
    };
    rule.map_err(|error| match std::error::Error::source(&error) {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    })
}
