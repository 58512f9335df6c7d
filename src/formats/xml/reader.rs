//! Streams tags, and builds a tree for one small element at a time.

use std::ops::Range;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::attributes::AttrError;
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::{Element, Node};
use crate::formats::Error;
use crate::formats::block::offset_in;
use crate::formats::tape::Tape;

const MAX_DEPTH: usize = 256;
/// Trados embeds the whole original document in the header.
const MAX_HELD_BYTES: usize = 512 << 20;

pub enum Tag {
    /// An element whose children have not been read. `<element/>` is followed by its own `End`.
    Start(Element),
    End,
}

enum Item {
    Node(Node),
    End(Range<usize>),
    Finished,
}

/// No document type is ever loaded, and no entity is expanded beyond XML's own five.
pub struct XmlReader {
    parser: quick_xml::Reader<Tape>,
    buffer: Vec<u8>,
    /// The parser's position at the start of the held text.
    taken: u64,
    /// Whether the parser has just read `<element/>`.
    owes_end: bool,
    depth: usize,
    root: &'static [&'static str],
    has_root: bool,
}

impl XmlReader {
    /// `root` lists the names that the root element may have.
    pub fn new(mut tape: Tape, root: &'static [&'static str]) -> Self {
        tape.limit = MAX_HELD_BYTES;
        let parser = quick_xml::Reader::from_reader(tape);
        Self {
            parser,
            buffer: Vec::new(),
            taken: 0,
            owes_end: false,
            depth: 0,
            root,
            has_root: false,
        }
    }

    pub fn tape(&self) -> &Tape {
        self.parser.get_ref()
    }

    /// Hands over the text up to the last tag read.
    pub fn take(&mut self) -> String {
        let text = self.parser.get_mut().take();
        self.taken += text.len() as u64;
        text
    }

    pub fn next_tag(&mut self) -> Result<Option<Tag>, Error> {
        loop {
            match self.next_item()? {
                Item::Node(Node::Element(element)) => return Ok(Some(Tag::Start(element))),
                Item::Node(_) => {}
                Item::End(_) => return Ok(Some(Tag::End)),
                Item::Finished => return Ok(None),
            }
        }
    }

    /// Reads the rest of the element that has just started.
    pub fn complete(&mut self, mut element: Element) -> Result<Element, Error> {
        loop {
            match self.next_item()? {
                Item::Node(Node::Element(child)) => {
                    element.children.push(Node::Element(self.complete(child)?));
                }
                Item::Node(node) => element.children.push(node),
                Item::End(close) => return Ok(Element { close, ..element }),
                Item::Finished => return Ok(element),
            }
        }
    }

    fn position(&self) -> usize {
        self.parser.buffer_position().saturating_sub(self.taken) as usize
    }

    fn next_item(&mut self) -> Result<Item, Error> {
        let start = self.position();
        if std::mem::take(&mut self.owes_end) {
            self.depth -= 1;
            return Ok(Item::End(start..start));
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        buffer.clear();
        let item = match self.parser.read_event_into(&mut buffer) {
            Ok(event) => {
                self.item(event, start).map_err(|cause| self.tape().error_at(start, cause))
            }
            Err(quick_xml::Error::Io(error)) => Err(self.tape().failure(&error)),
            Err(error) => Err(self.tape().error_at(start, error)),
        };
        self.buffer = buffer;
        item
    }

    fn item(&mut self, event: Event, start: usize) -> Result<Item, String> {
        let range = start..self.position();
        // The parser skips a second byte order mark without counting it.
        if self.taken == 0 && start == 0 && self.tape().held().starts_with('\u{FEFF}') {
            return Err("the file starts with two byte order marks".to_owned());
        }
        Ok(Item::Node(match event {
            Event::Start(ref tag) | Event::Empty(ref tag) => {
                self.enter(tag)?;
                self.owes_end = matches!(event, Event::Empty(_));
                Node::Element(
                    element(tag, range)
                        .map_err(|error| format!("an attribute is malformed: {error}"))?,
                )
            }
            Event::End(_) => {
                self.depth -= 1;
                return Ok(Item::End(range));
            }
            Event::Text(_) => Node::Text(range),
            Event::GeneralRef(reference) => Node::Reference(range, resolve(&reference)?),
            Event::CData(_) => Node::Cdata(start + "<![CDATA[".len()..range.end - "]]>".len()),
            Event::DocType(text) if text.contains("<!ENTITY") => {
                return Err("the file declares entities, which are not expanded; \
                            write their text in place and remove the declarations"
                    .to_owned());
            }
            Event::Eof if self.depth > 0 => {
                return Err("the file ends before its elements are closed".to_owned());
            }
            Event::Eof if !self.has_root => return Err(format!("there is no <{}>", self.root[0])),
            Event::Eof => return Ok(Item::Finished),
            _ => Node::Aside(range),
        }))
    }

    fn enter(&mut self, tag: &BytesStart) -> Result<(), String> {
        if self.depth == 0 && !self.root.contains(&tag.local_name().into_inner()) {
            let found = tag.name().into_inner();
            return Err(format!("expected <{}> but found <{found}>", self.root[0]));
        }
        self.has_root = true;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("elements are nested more than {MAX_DEPTH} deep"));
        }
        Ok(())
    }
}

/// An element that ends with its start tag, until its end tag is read.
fn element(tag: &BytesStart, open: Range<usize>) -> Result<Element, AttrError> {
    // The parser's names and values are slices of its copy of the tag, which lacks the `<`.
    let place = |part: &str| {
        let start = open.start + 1 + offset_in(tag, part);
        start..start + part.len()
    };
    let attributes =
        tag.attributes().map(|one| one.map(|one| [place(one.key.into_inner()), place(&one.value)]));
    Ok(Element {
        name: place(tag.name().into_inner()),
        local_name: place(tag.local_name().into_inner()).start,
        attributes: attributes.collect::<Result<_, _>>()?,
        children: Vec::new(),
        close: open.end..open.end,
        open,
    })
}

fn resolve(reference: &BytesRef) -> Result<char, String> {
    let name: &str = reference;
    let character = reference.resolve_char_ref().map_err(|error| error.to_string())?;
    character
        .or_else(|| resolve_xml_entity(name)?.chars().next())
        .ok_or_else(|| format!("XML has no entity &{name};"))
}
