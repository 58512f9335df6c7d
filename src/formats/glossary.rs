//! Reads glossaries: tables and TBX.

use std::path::Path;

use super::charset::Charset;
use super::columns::{Columns, simplify};
use super::format::declared_encoding;
use super::input::Input;
use super::languages::{agree, best_match};
use super::table::{Likeness, Row, Table};
use super::tape::Tape;
use super::xml::{self, Element, Tag, XmlReader};
use super::{Error, Format, Options};
use crate::text::{Glossary, Term, TermKind};

const KIND_COLUMNS: [&str; 5] = ["type", "kind", "status", "rule", "usage"];

/// Reads the terms for one pair of languages from CSV, TSV or TBX. `encoding` is for a file that
/// is not UTF-8 and does not declare its own.
pub fn read_glossary(
    path: &Path,
    from: &str,
    to: &str,
    encoding: Option<&str>,
) -> Result<Glossary, Error> {
    let mut input = Input::open_list(path)?;
    let head = encoding_rs::UTF_8.decode(&input.head).0;
    let is_tbx = ["<?xml", "<!DOCTYPE", "<martif", "<tbx"]
        .iter()
        .any(|tag| head.trim_start().starts_with(tag));
    let is_tsv = super::format::is_tab_separated(path, &head);
    let declared = declared_encoding(Format::Tmx, &input.head);
    let charset = Charset::new(&input.head, declared.as_deref().or(encoding));
    let charset = charset.map_err(|cause| Error::about(&input.name, cause))?;
    let terms = match is_tbx {
        true => read_tbx(Tape::new(&mut input, charset)?, from, to)?,
        false => read_table(&mut input, charset, is_tsv, from, to)?,
    };
    if terms.is_empty() {
        return Err(Error::about(&input.name, format!("it has no terms from {from} to {to}")));
    }
    Glossary::new(terms).map_err(|cause| Error::about(&input.name, cause))
}

/// What a status word means, in a table or in TBX.
fn kind(word: &str) -> Option<TermKind> {
    let word = simplify(word);
    Some(match word.trim_end_matches("admnsts").trim_end_matches("term") {
        "" | "required" | "preferred" | "approved" | "admitted" | "mandatory" => TermKind::Required,
        "forbidden" | "deprecated" | "superseded" | "notrecommended" | "obsolete" | "banned"
        | "donotuse" => TermKind::Forbidden,
        "donottranslate" | "dnt" | "keep" | "untranslatable" | "nontranslatable" | "readonly" => {
            TermKind::DoNotTranslate
        }
        _ => return None,
    })
}

/// What a cell under a heading such as "Forbidden" says; none if it is neither yes nor no.
pub(super) fn is_ticked(cell: &str) -> Option<bool> {
    match cell.trim().to_lowercase().as_str() {
        "yes" | "y" | "true" | "x" | "1" => Some(true),
        "no" | "n" | "false" | "" | "0" => Some(false),
        _ => None,
    }
}

fn read_table(
    input: &mut Input,
    charset: Charset,
    is_tsv: bool,
    from: &str,
    to: &str,
) -> Result<Vec<Term>, Error> {
    let options =
        Options { from: Some(from.to_owned()), to: Some(to.to_owned()), ..Options::default() };
    let mut table =
        Table::open(input, charset, is_tsv, None, &|names| match Columns::pick(names, &options) {
            Some(columns) if columns.target.is_some() => Likeness::Full,
            // One such word may be a term, but not beside another language or a kind.
            Some(columns)
                if !columns.named.targets.is_empty() || !TermColumns::kinds(names).is_empty() =>
            {
                Likeness::Partial
            }
            _ => Likeness::None,
        })?;
    let columns = match &table.header {
        Some(header) => TermColumns::named(&header.texts(), &options)
            .map_err(|cause| Error::at(table.name(), header.line, cause))?,
        None => TermColumns { source: 0, target: Some(1), kinds: vec![(2, None)], has_gaps: false },
    };
    let mut terms = Vec::new();
    while let Some(row) = table.next_data()? {
        terms.extend(columns.term(&row).map_err(|cause| Error::at(table.name(), row.line, cause))?);
    }
    Ok(terms)
}

struct TermColumns {
    source: usize,
    target: Option<usize>,
    /// Columns that name a kind in their cells, or that are headed by one.
    kinds: Vec<(usize, Option<TermKind>)>,
    /// In a glossary of many languages, not every term has each.
    has_gaps: bool,
}

impl TermColumns {
    fn named(names: &[String], options: &Options) -> Result<Self, String> {
        let columns = Columns::pick(names, options).ok_or("no column is named source")?;
        let mut named = columns.named;
        named.is_extensible = false;
        named.resolve(options.from.as_deref(), options.to.as_deref())?;
        let has_gaps = !named.targets.is_empty();
        Ok(Self {
            source: columns.source,
            target: columns.target,
            kinds: Self::kinds(names),
            has_gaps,
        })
    }

    fn kinds(names: &[String]) -> Vec<(usize, Option<TermKind>)> {
        let column = |(at, name): (usize, &String)| match KIND_COLUMNS.contains(&&*simplify(name)) {
            true => Some((at, None)),
            false => {
                kind(name).filter(|&kind| kind != TermKind::Required).map(|kind| (at, Some(kind)))
            }
        };
        names.iter().enumerate().filter_map(column).collect()
    }

    fn term(&self, row: &Row) -> Result<Vec<Term>, String> {
        let source = row.text(self.source);
        let target = self.target.map(|target| row.text(target)).unwrap_or_default();
        let (source, target) = (source.trim(), target.trim());
        let mut found = TermKind::Required;
        let mut terms = Vec::new();
        for &(column, heading) in &self.kinds {
            let cell = row.text(column);
            let unknown = || format!("'{cell}' is not required, forbidden or do-not-translate");
            match (heading, is_ticked(&cell)) {
                (Some(heading), Some(true)) => found = heading,
                (Some(_), Some(false)) => {}
                // The column lists the forbidden words themselves.
                (Some(TermKind::Forbidden), None) => {
                    let words = cell.split([';', '|']).filter(|word| !word.trim().is_empty());
                    terms.extend(words.map(|word| Term::forbidden(source, word)));
                }
                (Some(_), None) => return Err(format!("'{cell}' is neither yes nor no")),
                (None, _) if cell.trim().is_empty() => {}
                (None, _) => found = kind(&cell).ok_or_else(unknown)?,
            }
        }
        terms.push(match found {
            TermKind::DoNotTranslate if !source.is_empty() => Term::do_not_translate(source),
            TermKind::Forbidden if !target.is_empty() => Term::forbidden(source, target),
            TermKind::Required if !source.is_empty() && !target.is_empty() => {
                Term::required(source, target)
            }
            _ if self.has_gaps || !terms.is_empty() => return Ok(terms),
            _ if source.is_empty() => return Err("the source term is empty".to_owned()),
            _ => {
                return Err(
                    "the target term is empty; to keep a term, give it the type do-not-translate"
                        .to_owned(),
                );
            }
        });
        Ok(terms)
    }
}

fn read_tbx(tape: Tape, from: &str, to: &str) -> Result<Vec<Term>, Error> {
    let mut reader = XmlReader::new(tape, &["tbx", "martif"]);
    let mut terms = Vec::new();
    while let Some(tag) = reader.next_tag()? {
        let Tag::Start(element) = tag else { continue };
        if matches!(element.name(reader.tape().held()), "termEntry" | "conceptEntry") {
            let concept = reader.complete(element)?;
            terms.extend(concept_terms(&reader.take(), &concept, from, to));
        }
    }
    Ok(terms)
}

fn concept_terms(raw: &str, concept: &Element, from: &str, to: &str) -> Vec<Term> {
    let sections = concept.find_all(&|child| matches!(child.name(raw), "langSet" | "langSec"));
    let language =
        |section: &&Element| section.attribute(raw, "xml:lang").unwrap_or_default().into_owned();
    let languages: Vec<_> = sections.iter().map(language).collect();
    let words = |section: usize| section_words(raw, sections[section]);
    // Every regional variant of the source may occur, but the target has to be the closest.
    let target = best_match(&languages, to);
    let sources =
        (0..sections.len()).filter(|&at| Some(at) != target && agree(&languages[at], from));
    let targets = target.map(words).unwrap_or_default();
    let mut terms = Vec::new();
    for (source, source_kind) in sources.flat_map(words) {
        if source_kind == TermKind::DoNotTranslate {
            terms.push(Term::do_not_translate(&source));
            continue;
        }
        terms.extend(targets.iter().map(|(target, kind)| match kind {
            TermKind::Forbidden => Term::forbidden(&source, target),
            _ => Term::required(&source, target),
        }));
    }
    terms
}

/// A language's terms with their status, preferred ones first.
fn section_words(raw: &str, section: &Element) -> Vec<(String, TermKind)> {
    let text = |element: &Element| {
        let markup = xml::markup(raw, element);
        let words: String =
            markup.parts().filter(|(_, code)| code.is_none()).map(|part| part.0).collect();
        words.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut words = Vec::new();
    for entry in section.find_all(&|child| matches!(child.name(raw), "tig" | "ntig" | "termSec")) {
        let is_status = |child: &Element| {
            let types = ["administrativeStatus", "normativeAuthorization", "usageStatus", "status"];
            child.has(raw, "type", &types) || types.contains(&child.name(raw))
        };
        let status = entry.find_all(&is_status).first().map(|note| text(note)).unwrap_or_default();
        let term =
            entry.find_all(&|child| child.name(raw) == "term").first().map(|term| text(term));
        if let Some(term) = term.filter(|term| !term.is_empty()) {
            let place = if status.starts_with("preferred") { 0 } else { words.len() };
            words.insert(place, (term, kind(&status).unwrap_or(TermKind::Required)));
        }
    }
    words
}
