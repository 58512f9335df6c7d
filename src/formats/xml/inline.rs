//! The content of a segment: text and the inline elements of XLIFF 1.2, XLIFF 2 and TMX.

use super::{Element, Node};
use crate::formats::Unit;
use crate::formats::block::Style;
use crate::formats::codes::{Pairing, keep_known, map_text};
use crate::formats::spelling::{Piece, Spelling};
use crate::text::{CodeKind, Markup};

/// An element's content, with its inline elements as codes.
pub fn markup(raw: &str, element: &Element) -> Markup {
    let mut markup = Markup::default();
    push_content(&mut markup, raw, element);
    markup
}

fn push_content(markup: &mut Markup, raw: &str, parent: &Element) {
    let mut pairing = Pairing::default();
    let mut nodes = parent.children.iter();
    while let Some(node) = nodes.next() {
        let element = match node {
            Node::Element(element) => element,
            Node::Text(range) | Node::Cdata(range) => {
                match &raw[range.clone()] {
                    text if text.contains('\r') => {
                        markup.push_text(&text.replace("\r\n", "\n").replace('\r', "\n"));
                    }
                    text => markup.push_text(text),
                }
                continue;
            }
            Node::Reference(_, character) => {
                markup.text.push(*character);
                continue;
            }
            Node::Aside(range) => {
                markup.push_code(&raw[range.clone()], CodeKind::Standalone);
                continue;
            }
        };
        let whole = &raw[element.span()];
        let is_protected = element.has(raw, "translate", &["no"])
            || element.has(raw, "mtype", &["protected", "x-sdl-deleted"]);
        match element.name(raw) {
            "sm" if is_protected => {
                let id = pair_name(raw, element);
                let end = nodes.find_map(|node| match node {
                    Node::Element(end) if end.name(raw) == "em" && pair_name(raw, end) == id => {
                        Some(end.close.end)
                    }
                    _ => None,
                });
                // Without an end in this element, the rest of it is protected.
                let range = element.open.start..end.unwrap_or(parent.close.start);
                markup.push_code(&raw[range], CodeKind::Standalone);
            }
            "bpt" | "bx" | "sc" | "sm" => pairing.start(markup, whole, pair_name(raw, element)),
            "ept" | "ex" | "ec" | "em" => pairing.end(markup, whole, &pair_name(raw, element)),
            "ph" | "it" | "ut" => markup.push_code(whole, CodeKind::Standalone),
            _ if is_protected || element.children.is_empty() => {
                markup.push_code(whole, CodeKind::Standalone);
            }
            _ => {
                markup.push_code(&raw[element.open.clone()], CodeKind::Open);
                push_content(markup, raw, element);
                markup.push_code(&raw[element.close.clone()], CodeKind::Close);
            }
        }
    }
}

/// What the two ends of a pair of empty elements have in common.
fn pair_name(raw: &str, element: &Element) -> String {
    let name = ["startRef", "rid", "i", "id"].iter().find_map(|name| element.attribute(raw, name));
    name.unwrap_or_default().into_owned()
}

/// Makes a target well-formed XML content.
pub fn fit(unit: &Unit, target: &mut Markup) -> Option<String> {
    let mut message = None;
    let has_codes_of = |old: &Markup| codes(old).eq(codes(target));
    let is_as_before = has_codes_of(&unit.source) || unit.target.as_ref().is_some_and(has_codes_of);
    if !is_as_before {
        *target = keep_known(target, [Some(&unit.source), unit.target.as_ref()]);
    }
    if let Some(illegal) = target.text.chars().find(|&character| !is_legal(character)) {
        *target = map_text(target, |text| text.replace(|character| !is_legal(character), ""));
        message = Some(format!("XML cannot hold U+{:04X}, so it was left out.", illegal as u32));
    }
    if !is_as_before && !is_nested(target) {
        let words = target.parts().filter(|(_, code)| code.is_none()).map(|(text, _)| text);
        *target = words.collect::<String>().into();
        for (raw, code) in unit.source.parts() {
            code.inspect(|&kind| target.push_code(raw, kind));
        }
        message = Some("The tags did not nest, so the source's were put at the end.".to_owned());
    }
    message
}

fn codes(markup: &Markup) -> impl Iterator<Item = &str> {
    markup.parts().filter_map(|(raw, code)| code.and(Some(raw)))
}

fn is_legal(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Goes by the tags themselves, since `<bpt>` and its like are whole elements.
fn is_nested(markup: &Markup) -> bool {
    fn name(tag: &str) -> Option<&str> {
        tag.trim_start_matches(['<', '/']).split(|c: char| c == '>' || c.is_whitespace()).next()
    }
    let mut open = Vec::new();
    for raw in codes(markup) {
        let is_lone_tag = raw.matches('<').count() == 1
            && !(raw.starts_with("<!") || raw.starts_with("<?") || raw.ends_with("/>"))
            && name(raw).and_then(|name| name.rsplit(':').next()) != Some("sm");
        if raw.starts_with("</") {
            if open.pop() != Some(name(raw)) {
                return false;
            }
        } else if is_lone_tag {
            open.push(name(raw));
        }
    }
    open.is_empty()
}

/// The content for `target`, escaped like that of `old`, or of `source` if `old` has none.
pub fn write(
    raw: &str,
    target: &Markup,
    source: &Element,
    old: Option<&Element>,
    style: &Style,
) -> String {
    let model = old.filter(|old| !raw[old.content()].trim().is_empty()).unwrap_or(source);
    let model_text = &raw[model.content()];

    let needs_escapes = |text: &str| {
        text.contains("]]>") || text.chars().any(|c| c == '\r' || !style.charset.holds(c))
    };
    let uses_cdata = model_text.contains("<![CDATA[");
    let mut pieces = Vec::new();
    collect_pieces(&mut pieces, raw, model);
    let mut spelling = Spelling::new(&pieces, &['>', '\n']);
    let mut content = String::with_capacity(target.text.len() + 16);
    for (text, code) in target.parts() {
        if code.is_some() {
            content.push_str(text);
        } else if uses_cdata && !needs_escapes(text) && !text.trim_ascii().is_empty() {
            // Indentation stays outside the section.
            let is_indented = model_text.starts_with(|c: char| c.is_ascii_whitespace());
            let start = if is_indented { text.len() - text.trim_ascii_start().len() } else { 0 };
            let end = if is_indented { text.trim_ascii_end().len() } else { text.len() };
            let section =
                format!("{}<![CDATA[{}]]>{}", &text[..start], &text[start..end], &text[end..]);
            content.push_str(&section.replace('\n', style.newline));
        } else {
            text.chars().for_each(|c| push_escaped(&mut content, c, spelling.next(c), style));
        }
    }
    content
}

fn collect_pieces<'a>(pieces: &mut Vec<Piece<'a>>, raw: &'a str, element: &Element) {
    for node in &element.children {
        match node {
            Node::Text(range) => {
                for (at, line) in raw[range.clone()].split("\r\n").enumerate() {
                    pieces.extend((at > 0).then_some(Piece::Escape('\n', "\r\n")));
                    // A bare carriage return is read as a line feed, so it is no model for one.
                    pieces.extend(line.split('\r').map(Piece::Literal));
                }
            }
            Node::Reference(range, character) => {
                pieces.push(Piece::Escape(*character, &raw[range.clone()]))
            }
            Node::Element(child)
                if !matches!(child.name(raw), "bpt" | "ept" | "ph" | "it" | "ut") =>
            {
                collect_pieces(pieces, raw, child);
            }
            _ => {}
        }
    }
}

fn push_escaped(content: &mut String, character: char, spelled: Option<&str>, style: &Style) {
    match (character, spelled) {
        ('>', _) if content.ends_with("]]") => content.push_str("&gt;"),
        (_, Some(spelled)) => content.push_str(spelled),
        ('&', _) => content.push_str("&amp;"),
        ('<', _) => content.push_str("&lt;"),
        ('>', _) => content.push_str("&gt;"),
        ('\n', _) => content.push_str(style.newline),
        _ if character != '\r' && style.charset.holds(character) => content.push(character),
        _ => content.push_str(&format!("&#x{:X};", character as u32)),
    }
}
