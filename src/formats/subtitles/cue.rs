//! A cue's text: its wrapped lines are joined, and each speaker keeps a line.

use std::ops::Range;
use std::sync::LazyLock;

use console::measure_text_width;
use regex::Regex;

use super::wrap::{self, is_unspaced};
use crate::formats::Unit;
use crate::formats::block::{Block, Edit, Layout, Splice, Style};
use crate::formats::codes::{Pairing, has_words, keep_known, map_text};
use crate::text::{self, CodeKind, Markup};

/// The usual most characters in a line of a subtitle.
const USUAL_WIDTH: usize = 42;
const ENTITIES: [(&str, char); 6] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&nbsp;", '\u{A0}'),
    ("&lrm;", '\u{200E}'),
    ("&rlm;", '\u{200F}'),
];

/// A tag with its name, a timestamp, a position such as `{\an8}`, or an entity.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"</?([A-Za-z]\w*)[^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}|&#?\w+;")
        .expect("a valid pattern")
});
/// What starts a speaker's turn, after any tags.
static TURN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:<[^<>]*>|\{\\[^{}]*\})*((?:[-‐–—]|>>)\s*)").expect("a valid pattern")
});

pub(super) struct Cue {
    span: Range<usize>,
    is_vtt: bool,
    /// Of its widest line.
    width: usize,
    is_wrapped: bool,
}

impl Cue {
    pub fn read(raw: &str, lines: &[Range<usize>], is_vtt: bool) -> (Self, Markup) {
        let span =
            lines.first().zip(lines.last()).map_or(0..0, |(first, last)| first.start..last.end);
        let mut cue = Self { span, is_vtt, width: 0, is_wrapped: false };
        let mut markup = Markup::default();
        let mut pairing = Pairing::default();
        for line in lines.iter().map(|line| raw[line.clone()].trim_ascii()) {
            if let Some(last) = markup.text.chars().next_back() {
                let is_turn = TURN.is_match(line)
                    || line.starts_with(['♪', '♫'])
                    || line.starts_with("<v")
                    || line.starts_with("&gt;&gt;");
                cue.is_wrapped |= !is_turn;
                if is_turn {
                    markup.push_text("\n");
                } else if !(is_unspaced(last) && line.starts_with(is_unspaced)) {
                    markup.push_text(" ");
                }
            }
            cue.push_line(&mut markup, &mut pairing, line);
            cue.width = cue.width.max(measure_text_width(&CODE.replace_all(line, "")));
        }
        (cue, markup)
    }

    fn push_line(&self, markup: &mut Markup, pairing: &mut Pairing, line: &str) {
        let mut end = 0;
        for found in CODE.captures_iter(line) {
            let whole = found.get_match();
            markup.push_text(&line[std::mem::replace(&mut end, whole.end())..whole.start()]);
            let raw = whole.as_str();
            let entity = ENTITIES.iter().find(|(entity, _)| self.is_vtt && *entity == raw);
            match (found.get(1).map(|name| name.as_str().to_ascii_lowercase()), entity) {
                (Some(name), _) if raw.starts_with("</") => pairing.end(markup, raw, &name),
                (Some(name), _) => pairing.start(markup, raw, name),
                (None, Some((_, character))) => markup.text.push(*character),
                (None, None) => markup.push_code(raw, CodeKind::Standalone),
            }
        }
        markup.push_text(&line[end..]);
    }
}

impl Layout for Cue {
    /// An empty line would end the cue, and an arrow would start another.
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        let old = unit.target.as_ref().unwrap_or(&unit.source);
        if self.span.is_empty()
            || target.text.trim().is_empty()
            || (has_words(old) && !has_words(target))
        {
            *target = old.clone();
            return Some("A cue cannot be emptied or filled, so its text was kept.".to_owned());
        }
        *target = map_text(&keep_known(target, [Some(&unit.source), Some(old)]), |text| {
            let mut text = text.replace('\r', "\n");
            while !self.is_vtt && text.contains("-->") {
                text = text.replace("--->", "→").replace("-->", "→");
            }
            text
        });
        *target = restore_dashes(old, target);
        None
    }

    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let Some(target) = edits.first().and_then(|edit| edit.target.as_ref()) else {
            return Vec::new();
        };
        let old = &block.raw[self.span.clone()];
        let escapes_arrows = !old.contains(">>");
        let escape = |character: char| {
            let (entity, _) =
                ENTITIES.iter().find(|(_, value)| self.is_vtt && *value == character)?;
            let is_needed = matches!(character, '&' | '<') || (character == '>' && escapes_arrows);
            (is_needed || old.contains(entity)).then_some(*entity)
        };
        // A cue that had to be wrapped is wrapped again unless it has become short.
        let soft_width = if self.is_wrapped { self.width.max(USUAL_WIDTH / 2) } else { usize::MAX };
        let lines = wrap::lines(target, &escape, soft_width, self.width.max(USUAL_WIDTH));
        vec![(self.span.clone(), lines.join(style.newline).replace("-->", "--&gt;"))]
    }
}

/// Gives each speaker's line the dash that it had, which models tend to drop or change.
fn restore_dashes(old: &Markup, target: &Markup) -> Markup {
    if old.text.matches('\n').count() != target.text.matches('\n').count() {
        return target.clone();
    }
    let mut edits = Vec::new();
    let mut start = 0;
    for (old_line, line) in old.text.split('\n').zip(target.text.split('\n')) {
        if let Some((_, [dash])) = TURN.captures(old_line).map(|found| found.extract()) {
            let found = TURN.captures(line).and_then(|found| found.get(1));
            let range = found.map_or(0..0, |found| found.range());
            edits.push(text::Edit {
                range: start + range.start..start + range.end,
                text: dash.to_owned(),
            });
        }
        start += line.len() + 1;
    }
    text::apply(target, &edits)
}
