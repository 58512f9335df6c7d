//! What the XML formats share: elements with their places in the text, and inline content.

mod element;
mod inline;
mod reader;

pub(super) use element::{Element, Node};
pub(super) use inline::{fit, markup, write};
pub(super) use reader::{Tag, XmlReader};
