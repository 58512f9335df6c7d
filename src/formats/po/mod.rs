//! Gettext catalogues: one unit for each `msgstr`.

mod directives;
mod entry;
mod plurals;
mod strings;

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use self::entry::Entry;
use self::plurals::Plurals;
use super::block::{Block, Edit, Layout, Reader, Splice, Style};
use super::languages::Named;
use super::tape::Tape;
use super::{Error, Link, Unit};

static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)Content-Type:[^"\n]*charset=([\w.:-]+)"#).expect("a valid pattern")
});

/// Where the header, if it is in `text`, names the encoding.
pub(super) fn charset_place(text: &[u8]) -> Option<Range<usize>> {
    Some(CHARSET.captures(text)?.get(1)?.range())
}

pub(super) struct PoReader {
    tape: Tape,
    plurals: Plurals,
    /// Without a rule, an entry has the forms that it shows.
    has_rule: bool,
    named: Named,
    count: usize,
}

impl PoReader {
    pub fn new(tape: Tape) -> Self {
        let named = Named { usual_source: Some("en"), ..Named::default() };
        Self { tape, plurals: Plurals::DEFAULT, has_rule: false, named, count: 0 }
    }

    fn read_header(&mut self, header: &str) -> Result<(), String> {
        let value = |name: &str| {
            let mut fields = header.lines().filter_map(|line| line.split_once(':'));
            fields
                .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
                .map(|field| field.1.trim())
        };
        self.named
            .add(value("X-Source-Language"), value("Language").filter(|code| *code != "LANGUAGE"));
        // A template says `nplurals=INTEGER`.
        if let Some(rule) = value("Plural-Forms").filter(|rule| rule.contains(char::is_numeric)) {
            self.plurals =
                Plurals::parse(rule).ok_or(format!("cannot read Plural-Forms: {rule}"))?;
            self.has_rule = true;
        }
        Ok(())
    }

    fn units(&self, entry: &Entry, id: &entry::Field) -> Vec<Unit> {
        let name = match &entry.context {
            Some(context) => format!("{} ({})", self.count, context.text),
            None => self.count.to_string(),
        };
        let unit = |name, source: &str, form: usize| Unit {
            id: name,
            line: self.tape.line_at(id.span.start),
            source: source.into(),
            target: entry.translations.get(form).map(|field| field.text.as_str().into()),
            locked: false,
            link: Link::Opens,
        };
        let Some(plural) = &entry.plural else { return vec![unit(name, &id.text, 0)] };
        // "One file" cannot stand for 21 files, but "%d file" can.
        let placeholders = |text: &str| text.matches(['%', '{']).count();
        let lacks_number = placeholders(&id.text) < placeholders(&plural.text);
        let singular =
            self.plurals.singular.filter(|_| !(self.plurals.singular_recurs && lacks_number));
        let count = if self.has_rule { self.plurals.count } else { entry.translations.len() };
        let source = |form| if singular == Some(form) { &id.text } else { &plural.text };
        (0..count).map(|form| unit(format!("{name}[{form}]"), source(form), form)).collect()
    }
}

impl Reader for PoReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        let Some(entry) = Entry::read(&mut self.tape)? else { return Ok(None) };
        let Some(id) = &entry.id else { return Ok(Block::without_units(self.tape.take())) };
        if id.text.is_empty() && entry.context.is_none() {
            let header = &entry.translations[0];
            self.read_header(&header.text)
                .map_err(|cause| self.tape.error_at(header.span.start, cause))?;
            return Ok(Some(Block {
                raw: self.tape.take(),
                units: Vec::new(),
                layout: Box::new(Header),
            }));
        }
        self.count += 1;
        let units = self.units(&entry, id);
        Ok(Some(Block { raw: self.tape.take(), units, layout: Box::new(entry) }))
    }

    fn languages(&self) -> Named {
        self.named.clone()
    }
}

/// A template's header, which gets the language once there are translations.
struct Header;

impl Layout for Header {
    fn splices(&self, block: &Block, _: &[Edit], style: &Style) -> Vec<Splice> {
        let place = block.raw.find("\"Language: \\n\"").filter(|_| style.is_filling);
        let place = place.map(|line| line + "\"Language: ".len());
        let language = style.language.as_ref().map(|code| code.replace('-', "_"));
        place.map(|place| place..place).zip(language).into_iter().collect()
    }
}
