//! Elements as ranges of the text that they were read from, which every method takes as `raw`.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::escape::{escape, unescape};

use crate::formats::block::Splice;

pub struct Element {
    pub open: Range<usize>,
    /// Empty for `<element/>`.
    pub close: Range<usize>,
    pub name: Range<usize>,
    /// Where its name starts after any prefix.
    pub local_name: usize,
    /// Each one's name and value.
    pub attributes: Vec<[Range<usize>; 2]>,
    pub children: Vec<Node>,
}

pub enum Node {
    Element(Element),
    Text(Range<usize>),
    /// `&amp;` or `&#38;`, and its character.
    Reference(Range<usize>, char),
    /// The inside of a CDATA section.
    Cdata(Range<usize>),
    /// A comment or a processing instruction.
    Aside(Range<usize>),
}

impl Element {
    pub fn span(&self) -> Range<usize> {
        self.open.start..self.close.end
    }

    pub fn content(&self) -> Range<usize> {
        self.open.end..self.close.start
    }

    pub fn full_name<'a>(&self, raw: &'a str) -> &'a str {
        &raw[self.name.clone()]
    }

    /// Its name without the prefix.
    pub fn name<'a>(&self, raw: &'a str) -> &'a str {
        &raw[self.local_name..self.name.end]
    }

    /// With its colon, or empty.
    pub fn prefix<'a>(&self, raw: &'a str) -> &'a str {
        &raw[self.name.start..self.local_name]
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(|node| match node {
            Node::Element(element) => Some(element),
            _ => None,
        })
    }

    /// Its children of that name and of its own prefix, which leaves out extensions.
    pub fn children_named(&self, raw: &str, name: &str) -> impl Iterator<Item = &Element> {
        let prefix = self.prefix(raw);
        self.elements().filter(move |child| child.full_name(raw).strip_prefix(prefix) == Some(name))
    }

    pub fn child(&self, raw: &str, name: &str) -> Option<&Element> {
        self.children_named(raw, name).next()
    }

    /// The outermost descendants that pass `test`.
    pub fn find_all(&self, test: &impl Fn(&Element) -> bool) -> Vec<&Element> {
        let mut found = Vec::new();
        for child in self.elements() {
            if test(child) { found.push(child) } else { found.extend(child.find_all(test)) }
        }
        found
    }

    /// The start of an attribute and the place of its value.
    fn find_attribute(&self, raw: &str, name: &str) -> Option<(usize, Range<usize>)> {
        let is_match = |key: &str| key == name || (name.starts_with(':') && key.ends_with(name));
        let [key, value] = self.attributes.iter().find(|[key, _]| is_match(&raw[key.clone()]))?;
        Some((key.start, value.clone()))
    }

    /// An attribute's value, unless it is empty. A name that starts with `:` has any prefix.
    pub fn attribute<'a>(&self, raw: &'a str, name: &str) -> Option<Cow<'a, str>> {
        let value = raw[self.find_attribute(raw, name)?.1].trim();
        (!value.is_empty()).then(|| unescape(value).unwrap_or(Cow::Borrowed(value)))
    }

    /// Whether an attribute has one of `values`, in any letter case.
    pub fn has(&self, raw: &str, name: &str, values: &[&str]) -> bool {
        self.attribute(raw, name)
            .is_some_and(|found| values.iter().any(|value| found.eq_ignore_ascii_case(value)))
    }

    pub fn set_attribute(&self, raw: &str, name: &str, value: &str) -> Splice {
        let value = escape(value);
        if let Some((_, range)) = self.find_attribute(raw, name) {
            return (range, value.into_owned());
        }
        let end = self.attributes.last().map_or(self.name.end, |[_, value]| value.end + 1);
        (end..end, format!(" {name}=\"{value}\""))
    }

    pub fn remove_attribute(&self, raw: &str, name: &str) -> Option<Splice> {
        let (start, value) = self.find_attribute(raw, name)?;
        Some((raw[..start].trim_end().len()..value.end + 1, String::new()))
    }

    pub fn set_content(&self, raw: &str, content: String) -> Splice {
        if !self.close.is_empty() {
            return (self.content(), content);
        }
        (self.open.end - 2..self.open.end, format!(">{content}</{}>", self.full_name(raw)))
    }

    /// Adds a sibling after it, with the same indentation.
    pub fn insert_after(&self, raw: &str, sibling: &str) -> Splice {
        let before = &raw[..self.open.start];
        let space = &before[before.trim_ascii_end().len()..];
        let line = space.rfind("\r\n").or_else(|| space.rfind(['\r', '\n'])).unwrap_or(0);
        (self.close.end..self.close.end, format!("{}{sibling}", &space[line..]))
    }
}
