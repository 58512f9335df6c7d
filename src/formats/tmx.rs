//! TMX: one unit for each `<tu>` that has the source language.

use quick_xml::escape::escape;

use super::block::{Block, Edit, Layout, Reader, Splice, Style};
use super::languages::{Named, agree, best_match, is_same_tag};
use super::tape::Tape;
use super::xml::{self, Element, Tag, XmlReader};
use super::{Error, Mark, Options, Unit};
use crate::text::Markup;

/// TMX has no states. By convention, this author marks machine translation.
const MACHINE: &str = "MT!";

pub(super) struct TmxReader {
    xml: XmlReader,
    from: Option<String>,
    to: Option<String>,
    /// The header's source language, if the user asked for no other.
    usual: Option<String>,
    /// The header names the source language, instead of `*all*`.
    has_source: bool,
    named: Named,
    count: usize,
}

impl TmxReader {
    pub fn new(tape: Tape, options: &Options) -> Self {
        Self {
            xml: XmlReader::new(tape, &["tmx"]),
            from: options.from.clone(),
            to: options.to.clone(),
            usual: None,
            has_source: false,
            named: Named { is_extensible: true, ..Named::default() },
            count: 0,
        }
    }

    fn read_header(&mut self, header: &Element) {
        let language = header.attribute(self.xml.tape().held(), "srclang");
        let Some(language) = language.filter(|language| !language.starts_with('*')) else { return };
        self.has_source = true;
        self.named.add(Some(&language), None);
        if self.from.as_ref().is_none_or(|from| agree(from, &language)) {
            self.usual = Some(language.into());
        }
    }

    fn unit_block(&mut self, element: Element) -> Result<Option<Block>, Error> {
        let element = self.xml.complete(element)?;
        let (tape, raw) = (self.xml.tape(), self.xml.tape().held());
        self.count += 1;
        let mut languages: Vec<_> =
            variants(raw, &element).map(|(language, ..)| language).collect();
        for language in languages.iter().filter(|_| !self.has_source) {
            self.named.add(Some(language), None);
        }
        // A unit may have a source language of its own, which the user can then ask for.
        let own = element
            .attribute(raw, "srclang")
            .filter(|own| self.from.is_some() && !own.starts_with('*'));
        self.named.add(own.as_deref(), None);
        let source = match [&self.usual, &self.from] {
            [None, None] => (!languages.is_empty()).then_some(0),
            wanted => wanted.into_iter().flatten().find_map(|code| best_match(&languages, code)),
        };
        let Some(source) = source else { return Ok(Block::without_units(self.xml.take())) };
        // Other variants in the source's own language are alternatives, not translations.
        let source_language = languages[source].clone();
        for language in &mut languages {
            if is_same_tag(language, &source_language) {
                language.clear();
            }
            self.named.add(None, Some(language));
        }
        let target = match &self.to {
            Some(to) => best_match(&languages, to),
            None => languages.iter().position(|language| !language.is_empty()),
        };
        let text =
            |at| variants(raw, &element).nth(at).map(|(.., segment)| xml::markup(raw, segment));
        let unit = Unit {
            id: element.attribute(raw, "tuid").map_or_else(|| self.count.to_string(), Into::into),
            line: tape.line_at(element.open.start),
            source: text(source).unwrap_or_default(),
            target: target.and_then(text),
            ..Unit::default()
        };
        let layout = Box::new(TranslationUnit { element, source, target });
        Ok(Some(Block { raw: self.xml.take(), units: vec![unit], layout }))
    }
}

impl Reader for TmxReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        while let Some(tag) = self.xml.next_tag()? {
            let Tag::Start(element) = tag else { continue };
            match element.name(self.xml.tape().held()) {
                "header" => self.read_header(&element),
                "tu" => return self.unit_block(element),
                _ => {}
            }
        }
        Ok(Block::without_units(self.xml.take()))
    }

    fn languages(&self) -> Named {
        self.named.clone()
    }
}

/// Each `<tuv>` with its language and its `<seg>`.
fn variants<'a>(
    raw: &str,
    unit: &'a Element,
) -> impl Iterator<Item = (String, &'a Element, &'a Element)> {
    unit.children_named(raw, "tuv").filter_map(|variant| {
        let language = variant.attribute(raw, language_attribute(raw, variant))?;
        Some((language.into(), variant, variant.child(raw, "seg")?))
    })
}

/// TMX 1.1 has `lang`.
fn language_attribute(raw: &str, variant: &Element) -> &'static str {
    if variant.attribute(raw, "xml:lang").is_some() { "xml:lang" } else { "lang" }
}

struct TranslationUnit {
    element: Element,
    /// Places among its variants.
    source: usize,
    target: Option<usize>,
}

impl Layout for TranslationUnit {
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        xml::fit(unit, target)
    }

    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let Some(edit) = edits.first() else { return Vec::new() };
        let raw = block.raw.as_str();
        let variants: Vec<_> = variants(raw, &self.element).collect();
        let (_, source, source_segment) = variants[self.source];
        let old = self.target.map(|target| (variants[target].1, variants[target].2));
        let write = |new| xml::write(raw, new, source_segment, old.map(|old| old.1), style);
        let content = edit.target.as_ref().map(write);
        let Some((variant, segment)) = old else {
            let added = new_variant(
                raw,
                source,
                source_segment,
                &content.unwrap_or_default(),
                edit.mark,
                style,
            );
            return vec![variants[variants.len() - 1].1.insert_after(raw, &added)];
        };
        let mut splices: Vec<_> =
            content.map(|new| segment.set_content(raw, new)).into_iter().collect();
        match edit.mark {
            Mark::Machine => splices.push(variant.set_attribute(raw, "changeid", MACHINE)),
            Mark::Reviewed | Mark::Untranslated => splices.extend(
                ["creationid", "changeid"]
                    .iter()
                    .filter(|name| variant.has(raw, name, &[MACHINE]))
                    .filter_map(|name| variant.remove_attribute(raw, name)),
            ),
        }
        splices
    }
}

/// A `<tuv>` laid out like the source's.
fn new_variant(
    raw: &str,
    source: &Element,
    segment: &Element,
    content: &str,
    mark: Mark,
    style: &Style,
) -> String {
    let space_before = |at: usize| &raw[raw[..at].trim_ascii_end().len()..at];
    let (inner, outer) = (space_before(segment.open.start), space_before(source.close.start));
    let (tuv, seg) = (source.full_name(raw), segment.full_name(raw));
    let attribute = language_attribute(raw, source);
    let language = escape(style.language.as_deref().unwrap_or("und"));
    let author =
        if mark == Mark::Machine { format!(" creationid=\"{MACHINE}\"") } else { String::new() };
    format!(
        "<{tuv} {attribute}=\"{language}\"{author}>{inner}<{seg}>{content}</{seg}>{outer}</{tuv}>"
    )
}
