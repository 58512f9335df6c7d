//! XLIFF: finds the units, and what they inherit from files and groups.

mod version1;
mod version2;

use super::block::{Block, Boundaries, Edit, Layout, Reader, Splice, Style};
use super::languages::{Named, agree};
use super::tape::Tape;
use super::xml::{self, Element, Tag, XmlReader};
use super::{Error, Languages, Options, Unit};
use crate::text::Markup;

pub(super) struct XliffReader {
    xml: XmlReader,
    asked: Languages,
    /// Those of the current `<file>`.
    current: Languages,
    /// They are those that the user asked for.
    is_asked_for: bool,
    /// Only files with units count: some converters add an empty one in made-up languages.
    named: Named,
    /// For each open element, whether its units are to be translated.
    translates: Vec<bool>,
    count: usize,
    boundaries: Boundaries,
}

impl XliffReader {
    pub fn new(tape: Tape, options: &Options) -> Self {
        Self {
            xml: XmlReader::new(tape, &["xliff"]),
            asked: Languages { source: options.from.clone(), target: options.to.clone() },
            current: Languages::default(),
            is_asked_for: true,
            named: Named::default(),
            translates: Vec::new(),
            count: 0,
            boundaries: Boundaries::default(),
        }
    }

    fn unit_block(&mut self, element: Element, translates: bool) -> Result<Block, Error> {
        let element = self.xml.complete(element)?;
        let (tape, raw) = (self.xml.tape(), self.xml.tape().held());
        let is_version1 = element.name(raw) == "trans-unit";
        let segments = match is_version1 {
            true => version1::segments(raw, &element),
            false => version2::segments(raw, &element),
        };
        self.count += 1;
        self.named.add(self.current.source.as_deref(), self.current.target.as_deref());
        let is_wanted = translates && self.is_asked_for;
        let id = element.attribute(raw, "id").map_or_else(|| self.count.to_string(), Into::into);
        let (mut line, mut position) = (tape.line_at(0), 0);
        let mut units = Vec::with_capacity(segments.len());
        for (number, segment) in (1..).zip(&segments) {
            line += tape.count_lines(position..segment.source.open.start);
            position = segment.source.open.start;
            let source = xml::markup(raw, segment.source);
            let target = segment.target.map(|target| xml::markup(raw, target));
            // Many tools start a target as a copy of its source.
            let is_copy =
                |target: &Markup| segment.is_new && target.text.trim() == source.text.trim();
            let target =
                target.map(|target| if is_copy(&target) { Markup::default() } else { target });
            units.push(Unit {
                id: if segments.len() == 1 { id.clone() } else { format!("{id}.{number}") },
                line,
                source,
                target,
                locked: segment.is_locked || !is_wanted,
                link: self.boundaries.link(""),
            });
        }
        let layout: Box<dyn Layout> = match is_version1 {
            true => Box::new(version1::TransUnit(element)),
            false => Box::new(version2::UnitElement(element)),
        };
        Ok(Block { raw: self.xml.take(), units, layout })
    }
}

impl Reader for XliffReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        while let Some(tag) = self.xml.next_tag()? {
            let Tag::Start(element) = tag else {
                self.translates.pop();
                continue;
            };
            let raw = self.xml.tape().held();
            let inherited = self.translates.last().is_none_or(|&translates| translates);
            let own = element.attribute(raw, "translate");
            let translates = own.map_or(inherited, |own| !own.eq_ignore_ascii_case("no"));
            let attributes = match element.name(raw) {
                "trans-unit" | "unit" => return self.unit_block(element, translates).map(Some),
                "xliff" => Some(("srcLang", "trgLang")),
                "file" => Some(("source-language", "target-language")),
                _ => None,
            };
            if attributes.is_some() {
                self.boundaries.mark();
            }
            self.translates.push(translates);
            let Some((source, target)) = attributes else { continue };
            if let Some(source) = element.attribute(raw, source) {
                let language = element.attribute(raw, target).map(Into::into);
                self.current = Languages { source: Some(source.into()), target: language };
                self.is_asked_for = fits(&self.current.source, &self.asked.source)
                    && fits(&self.current.target, &self.asked.target);
                let layout = Box::new(Header { element, target });
                return Ok(Some(Block { raw: self.xml.take(), units: Vec::new(), layout }));
            }
        }
        Ok(Block::without_units(self.xml.take()))
    }

    fn languages(&self) -> Named {
        let mut named = self.named.clone();
        if self.count == 0 {
            named.add(self.current.source.as_deref(), self.current.target.as_deref());
        }
        named
    }
}

fn fits(named: &Option<String>, asked: &Option<String>) -> bool {
    named.as_ref().zip(asked.as_ref()).is_none_or(|(named, asked)| agree(named, asked))
}

/// A source and its target, in either version.
struct Segment<'a> {
    source: &'a Element,
    target: Option<&'a Element>,
    /// The element that holds this segment's own state.
    state: Option<&'a Element>,
    is_locked: bool,
    /// Its state says that it has not been translated.
    is_new: bool,
}

/// The element that names the languages. Once there are targets, it must name theirs.
struct Header {
    element: Element,
    /// The attribute for that.
    target: &'static str,
}

impl Layout for Header {
    fn splices(&self, block: &Block, _: &[Edit], style: &Style) -> Vec<Splice> {
        let is_needed =
            style.is_filling && self.element.attribute(&block.raw, self.target).is_none();
        let language = style.language.iter().filter(|_| is_needed);
        language.map(|code| self.element.set_attribute(&block.raw, self.target, code)).collect()
    }
}

/// A `<target>` that treats space as `source` does.
fn new_target(raw: &str, source: &Element, state: Option<&str>, content: &str) -> String {
    let name = format!("{}target", source.prefix(raw));
    let space =
        if source.has(raw, "xml:space", &["preserve"]) { " xml:space=\"preserve\"" } else { "" };
    let state = state.map(|state| format!(" state=\"{state}\"")).unwrap_or_default();
    format!("<{name}{space}{state}>{content}</{name}>")
}
