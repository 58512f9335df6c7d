//! Builds and reshapes text with inline codes.

use crate::text::{CodeKind, Markup};

/// Pairs tags that a file need not nest. Those left without a partner stand alone.
#[derive(Default)]
pub(super) struct Pairing {
    /// Each unmatched start's name and its place among the codes.
    open: Vec<(String, usize)>,
}

impl Pairing {
    pub fn start(&mut self, markup: &mut Markup, raw: &str, name: String) {
        self.open.push((name, markup.codes.len()));
        markup.push_code(raw, CodeKind::Standalone);
    }

    pub fn end(&mut self, markup: &mut Markup, raw: &str, name: &str) {
        // Starts that are passed over can no longer nest. A bound keeps the search linear.
        let Some(passed) = self.open.iter().rev().take(64).position(|(open, _)| open == name)
        else {
            return markup.push_code(raw, CodeKind::Standalone);
        };
        let start = self.open.len() - 1 - passed;
        markup.codes[self.open[start].1].kind = CodeKind::Open;
        self.open.truncate(start);
        markup.push_code(raw, CodeKind::Close);
    }
}

/// Rewrites the text between the codes.
pub(super) fn map_text(markup: &Markup, mut map: impl FnMut(&str) -> String) -> Markup {
    let mut mapped = Markup::default();
    for (text, code) in markup.parts() {
        match code {
            Some(kind) => mapped.push_code(text, kind),
            None => mapped.push_text(&map(text)),
        }
    }
    mapped
}

/// Turns codes that none of `originals` has into text, so that they are escaped.
pub(super) fn keep_known(markup: &Markup, originals: [Option<&Markup>; 2]) -> Markup {
    let parts = originals.into_iter().flatten().flat_map(Markup::parts);
    let known: rustc_hash::FxHashSet<_> =
        parts.filter_map(|(raw, code)| code.and(Some(raw))).collect();
    let mut kept = Markup::default();
    for (text, code) in markup.parts() {
        match code.filter(|_| known.contains(text)) {
            Some(kind) => kept.push_code(text, kind),
            None => kept.push_text(text),
        }
    }
    kept
}

/// Whether there is more than space between the codes.
pub(super) fn has_words(markup: &Markup) -> bool {
    markup.parts().any(|(text, code)| code.is_none() && !text.trim().is_empty())
}
