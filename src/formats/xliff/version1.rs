//! XLIFF 1.2's `<trans-unit>`, with the states of Trados and memoQ.

use std::collections::{HashMap, HashSet};

use super::{Segment, new_target};
use crate::formats::block::{Block, Edit, Layout, Splice, Style, apply};
use crate::formats::codes::has_words;
use crate::formats::xml::{self, Element};
use crate::formats::{Mark, Unit};
use crate::text::Markup;

const NEW_STATES: [&str; 2] = ["new", "needs-translation"];
const APPROVED_STATES: [&str; 2] = ["final", "signed-off"];
const TRADOS_APPROVED: [&str; 2] = ["ApprovedTranslation", "ApprovedSignOff"];
const MEMOQ_APPROVED: [&str; 4] =
    ["ManuallyConfirmed", "Reviewer1Confirmed", "Reviewer2Confirmed", "Proofread"];

/// One for each `<mrk mtype="seg">` of `<seg-source>`, or else one for the whole unit.
pub(super) fn segments<'a>(raw: &str, unit: &'a Element) -> Vec<Segment<'a>> {
    let target = unit.child(raw, "target");
    let is_locked = unit.has(raw, "approved", &["yes"])
        || unit.has(raw, ":locked", &["locked", "true", "yes"])
        || unit.has(raw, ":status", &MEMOQ_APPROVED)
        || target.is_some_and(|target| target.has(raw, "state", &APPROVED_STATES));
    let is_new = unit.has(raw, ":status", &["NotStarted"])
        || target.is_some_and(|target| target.has(raw, "state", &NEW_STATES));
    let segmented = unit.child(raw, "seg-source");
    let source_marks = marks(raw, segmented);
    let target_marks = marks(raw, target);
    let definitions = unit.elements().filter(|child| child.name(raw) == "seg-defs");
    let states = by_attribute(raw, definitions.flat_map(Element::elements), "id");
    let segment = |source, target, state: Option<&'a Element>| {
        let is_approved = state.is_some_and(|state| {
            state.has(raw, "locked", &["true"]) || state.has(raw, "conf", &TRADOS_APPROVED)
        });
        let is_new = state.map_or(is_new, |state| state.attribute(raw, "conf").is_none());
        Segment { source, target, state, is_locked: is_locked || is_approved, is_new }
    };
    let is_unsegmented = source_marks.is_empty()
        || (target_marks.is_empty() && target.is_some_and(|all| has_words(&xml::markup(raw, all))));
    if is_unsegmented {
        // Some tools wrap a whole target in a mark that the source lacks.
        let wrapper = target_marks.first().copied().filter(|mark| {
            target.is_some_and(|target| raw[target.content()].trim().len() == mark.span().len())
        });
        let state = states.values().next().copied().filter(|_| states.len() == 1);
        let source = unit.child(raw, "source").or(segmented);
        return source
            .map(|source| segment(source, wrapper.or(target), state))
            .into_iter()
            .collect();
    }
    let targets = by_attribute(raw, target_marks.iter().copied(), "mid");
    let mut used = HashSet::new();
    let mut segments = Vec::new();
    for (position, &source) in source_marks.iter().enumerate() {
        let id = source.attribute(raw, "mid").unwrap_or_default();
        let target =
            targets.get(&*id).or(target_marks.get(position).filter(|_| targets.is_empty()));
        // Trados writes the space in the id of a split segment in two ways.
        let state = states.get(&*id).or_else(|| states.get(&id.replace("_x0020_", " ")));
        // A repeated id must not make two segments share one target.
        let is_shared = target.is_some_and(|target| !used.insert(target.open.start));
        let segment = segment(source, target.copied(), state.copied());
        segments.push(Segment { is_locked: segment.is_locked || is_shared, ..segment });
    }
    segments
}

fn marks<'a>(raw: &str, parent: Option<&'a Element>) -> Vec<&'a Element> {
    let is_segment =
        |child: &Element| child.name(raw) == "mrk" && child.has(raw, "mtype", &["seg"]);
    parent.map(|parent| parent.find_all(&is_segment)).unwrap_or_default()
}

fn by_attribute<'a>(
    raw: &str,
    elements: impl Iterator<Item = &'a Element>,
    name: &str,
) -> HashMap<String, &'a Element> {
    elements.filter_map(|element| Some((element.attribute(raw, name)?.into(), element))).collect()
}

pub(super) struct TransUnit(pub Element);

impl Layout for TransUnit {
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        xml::fit(unit, target)
    }

    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        if edits.is_empty() {
            return Vec::new();
        }
        let (raw, unit) = (block.raw.as_str(), &self.0);
        let segments = segments(raw, unit);
        let mut contents = vec![None; segments.len()];
        for edit in edits {
            let Segment { source, target: old, .. } = segments[edit.unit];
            contents[edit.unit] =
                edit.target.as_ref().map(|new| xml::write(raw, new, source, old, style));
        }
        let (mut splices, state) = mark(block, unit, &segments, edits);
        let target = unit.child(raw, "target");
        if let Some((target, state)) = target.zip(state) {
            splices.push(target.set_attribute(raw, "state", state));
            // A qualifier such as `exact-match` described the old text.
            if edits.iter().any(|edit| edit.target.is_some()) {
                splices.extend(target.remove_attribute(raw, "state-qualifier"));
            }
        }
        if segments.iter().any(|segment| segment.target.is_some()) {
            splices.extend(replace_segments(raw, &segments, contents));
            return splices;
        }
        let segmented = unit.child(raw, "seg-source");
        let content = match segmented.filter(|_| segments[0].source.name(raw) == "mrk") {
            Some(segmented) => copy_segmentation(block, segmented, &segments, contents),
            None => contents.swap_remove(0).unwrap_or_default(),
        };
        let last_source = segmented.unwrap_or(segments[0].source);
        splices.push(match target {
            Some(target) => target.set_content(raw, content),
            None => last_source.insert_after(raw, &new_target(raw, last_source, state, &content)),
        });
        splices
    }
}

/// Sets the tools' own states, and returns the `<target>`'s state if it is to change.
fn mark(
    block: &Block,
    unit: &Element,
    segments: &[Segment],
    edits: &[Edit],
) -> (Vec<Splice>, Option<&'static str>) {
    let raw = block.raw.as_str();
    let mut marked = HashSet::new();
    let mut splices = Vec::new();
    for edit in edits {
        let Some(state) = segments[edit.unit].state.filter(|state| marked.insert(state.open.start))
        else {
            continue;
        };
        let set = |name, value| Some(state.set_attribute(raw, name, value));
        let remove = |name| state.remove_attribute(raw, name);
        let changes = match edit.mark {
            Mark::Machine => [set("conf", "Draft"), set("origin", "mt")],
            Mark::Reviewed => [set("conf", "ApprovedTranslation"), None],
            Mark::Untranslated => [remove("conf"), remove("origin")],
        };
        splices.extend(changes.into_iter().flatten());
    }
    // A state on the unit speaks for all its segments.
    let has = |mark| edits.iter().any(|edit| edit.mark == mark);
    let (standard, memoq) = if !marked.is_empty() {
        return (splices, None);
    } else if has(Mark::Machine) {
        ("needs-review-translation", "MachineTranslated")
    } else if has(Mark::Untranslated) {
        ("needs-translation", "NotStarted")
    } else if edits.len() >= block.units.iter().filter(|unit| unit.is_open()).count() {
        ("signed-off", "ManuallyConfirmed")
    } else {
        return (splices, None);
    };
    match unit.attribute(raw, "mq:status") {
        Some(_) => (vec![unit.set_attribute(raw, "mq:status", memoq)], None),
        None => (splices, Some(standard)),
    }
}

/// Writes into an existing target. A missing mark goes after the one before it.
fn replace_segments(raw: &str, segments: &[Segment], contents: Vec<Option<String>>) -> Vec<Splice> {
    let first =
        segments.iter().find_map(|segment| segment.target).map_or(0, |mark| mark.open.start);
    let mut previous_end = None;
    let mut splices = Vec::new();
    for (segment, content) in segments.iter().zip(contents) {
        if let Some(target) = segment.target {
            previous_end = Some(target.close.end);
            splices.extend(content.map(|content| target.set_content(raw, content)));
        } else if let Some(content) = content {
            let span = segment.source.span();
            let mark = spliced(raw, span, vec![segment.source.set_content(raw, content)]);
            splices.push(match previous_end {
                Some(end) => (end..end, format!(" {mark}")),
                None => (first..first, format!("{mark} ")),
            });
        }
    }
    splices
}

/// The content of `<seg-source>` with the new texts in its marks. Other marks are left empty.
fn copy_segmentation(
    block: &Block,
    segmented: &Element,
    segments: &[Segment],
    contents: Vec<Option<String>>,
) -> String {
    let splices = segments.iter().zip(contents).zip(&block.units);
    let splices = splices.filter_map(|((segment, content), unit)| {
        let content = content.or(unit.is_open().then(String::new))?;
        Some(segment.source.set_content(&block.raw, content))
    });
    spliced(&block.raw, segmented.content(), splices.collect())
}

/// A part of `raw` after splices that lie within it.
fn spliced(raw: &str, part: std::ops::Range<usize>, mut splices: Vec<Splice>) -> String {
    for (range, _) in &mut splices {
        *range = range.start - part.start..range.end - part.start;
    }
    apply(&raw[part], splices)
}
