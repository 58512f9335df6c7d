//! XLIFF 2's `<unit>`.

use std::collections::HashSet;

use super::{Segment, new_target};
use crate::formats::block::{Block, Edit, Layout, Splice, Style};
use crate::formats::xml::{self, Element};
use crate::formats::{Mark, Unit};
use crate::text::Markup;

pub(super) fn segments<'a>(raw: &str, unit: &'a Element) -> Vec<Segment<'a>> {
    // `<sm translate="no"/>` may end in a later segment; all that it touches are then locked.
    let mut protected = HashSet::new();
    let mut segments = Vec::new();
    for part in unit.elements().filter(|part| matches!(part.name(raw), "segment" | "ignorable")) {
        let Some(source) = part.child(raw, "source") else { continue };
        let starts_protected = !protected.is_empty();
        for marker in source.find_all(&|child| matches!(child.name(raw), "sm" | "em")) {
            if marker.has(raw, "translate", &["no"]) {
                protected.insert(marker.attribute(raw, "id"));
            } else if marker.name(raw) == "em" {
                protected.remove(&marker.attribute(raw, "startRef"));
            }
        }
        if part.name(raw) == "segment" {
            let is_approved = part.has(raw, "state", &["reviewed", "final"]);
            let is_locked = is_approved || starts_protected || !protected.is_empty();
            let target = part.child(raw, "target");
            let is_new = part.has(raw, "state", &["initial"]);
            segments.push(Segment { source, target, state: Some(part), is_locked, is_new });
        }
    }
    segments
}

pub(super) struct UnitElement(pub Element);

impl Layout for UnitElement {
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        xml::fit(unit, target)
    }

    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let raw = block.raw.as_str();
        let segments = if edits.is_empty() { Vec::new() } else { segments(raw, &self.0) };
        let mut splices = Vec::new();
        for edit in edits {
            let Segment { source, target: old, state, .. } = segments[edit.unit];
            splices
                .extend(state.into_iter().flat_map(|state| mark(raw, state, edit.mark)).flatten());
            let Some(target) = &edit.target else { continue };
            let content = xml::write(raw, target, source, old, style);
            splices.push(match old {
                Some(old) => old.set_content(raw, content),
                None => source.insert_after(raw, &new_target(raw, source, None, &content)),
            });
        }
        splices
    }
}

/// A sub-state refines the state, so the standard has it change or go along with it.
fn mark(raw: &str, segment: &Element, mark: Mark) -> [Option<Splice>; 2] {
    let set = |name, value| Some(segment.set_attribute(raw, name, value));
    match mark {
        Mark::Machine => [set("state", "translated"), set("subState", "postedit:needs-review")],
        Mark::Reviewed => [set("state", "reviewed"), segment.remove_attribute(raw, "subState")],
        Mark::Untranslated => [set("state", "initial"), segment.remove_attribute(raw, "subState")],
    }
}
