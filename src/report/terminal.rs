//! Changes as a terminal shows them.

use console::Style;

use super::facts::Segment;
use crate::jobs::Record;
use crate::text::ChangeKind;

/// Spells out the characters that would move the cursor, start an escape sequence or reverse
/// the rest of the line.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_control() => shown.extend(character.escape_debug()),
            _ => shown.push(character),
        }
    }
    shown
}

/// A record's source and edited draft on two lines; none if nothing was edited.
/// Without colour, changes are marked as in `git diff --word-diff`.
pub fn terminal_diff(record: &Record, has_colour: bool) -> Option<String> {
    record.draft.as_ref().filter(|draft| draft.text != record.outcome.target.text)?;
    let style = || Style::new().force_styling(has_colour);
    let mut diff = String::new();
    for change in Segment::new(record).changes {
        let text = harmless(&change.text);
        diff += &match (change.kind, has_colour) {
            (ChangeKind::Same, _) => text,
            (ChangeKind::Removed, true) => style().red().strikethrough().apply_to(text).to_string(),
            (ChangeKind::Added, true) => style().green().underlined().apply_to(text).to_string(),
            (ChangeKind::Removed, false) => format!("[-{text}-]"),
            (ChangeKind::Added, false) => format!("{{+{text}+}}"),
        };
    }
    let source = format!("{:>6}  {}", record.line, harmless(&record.source.text));
    Some(format!("{}\n{:8}{diff}", style().dim().apply_to(source), ""))
}
