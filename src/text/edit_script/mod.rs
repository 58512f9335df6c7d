//! Carries a model's changes onto the user's own bytes.

mod view;

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::diff::{Hunk, hunks, unmatched};
use super::words::{UNKNOWN, tokens};
use super::{Code, Markup};
use view::{Spellings, View};

/// Replaces some bytes of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The bytes to replace; empty for an insertion.
    pub range: Range<usize>,
    /// What to write there.
    pub text: String,
}

/// Why a model's changes cannot be carried over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The output has an unknown token that stands for nothing in the original.
    #[error("it needs a character that the model cannot write")]
    UnknownCharacter,
    /// A change reaches into a code.
    #[error("it changes a tag, placeholder or other protected text")]
    ProtectedSpan,
}

/// Turns the changes from `before` to `after` into edits of `original`, in order.
///
/// `before` is `original` as a model sees it: normalised, with spaces collapsed and U+FFFD for
/// unknown characters. `after` is the model's output in the same form. Whatever the model kept or
/// moved keeps the original's bytes, also inside a changed word. The changes are carried over
/// together or not at all, since half of a move would lose text.
///
/// ```
/// use postedit::text::{Markup, apply, transfer};
///
/// let draft = Markup::from("Dvořák Haus hat 90\u{a0}m².");
/// let edits = transfer(&draft, "Dvo\u{fffd}ák Haus hat 90 m2.", "Dvo\u{fffd}áks Haus misst 90 m2.")?;
/// assert_eq!(apply(&draft, &edits).text, "Dvořáks Haus misst 90\u{a0}m².");
/// # Ok::<(), postedit::text::Refusal>(())
/// ```
pub fn transfer(original: &Markup, before: &str, after: &str) -> Result<Vec<Edit>, Refusal> {
    transfer_with(original, before, after, |text| text)
}

/// Like [`transfer`], with a way to fill in the unknown characters of new words.
pub(crate) fn transfer_with(
    original: &Markup,
    before: &str,
    after: &str,
    complete: impl Fn(String) -> String,
) -> Result<Vec<Edit>, Refusal> {
    if before == after {
        return Ok(Vec::new());
    }
    let view = View::new(&original.text, before);
    let hunks = whole_characters(
        &view,
        hunks(before, after).iter().flat_map(|hunk| around_spaces(hunk, before, after)),
    );
    let mut spellings = Spellings::default();
    for hunk in &hunks {
        spellings.learn(&view, hunk.old.clone());
    }
    let mut edits = Vec::new();
    for hunk in hunks {
        let text = complete(spellings.restore(&after[hunk.new]));
        let edit = minimal(&original.text, Edit { range: view.original_range(hunk.old), text });
        if edit.text.contains(UNKNOWN) {
            return Err(Refusal::UnknownCharacter);
        }
        if original.touches_code(&edit.range) {
            return Err(Refusal::ProtectedSpan);
        }
        if !(edit.range.is_empty() && edit.text.is_empty()) {
            edits.push(edit);
        }
    }
    Ok(edits)
}

/// Applies edits, given in order, and moves the codes along.
///
/// An edit that overlaps an earlier one or a code, or that does not lie on character boundaries,
/// is skipped.
pub fn apply(original: &Markup, edits: &[Edit]) -> Markup {
    let mut result = Markup::default();
    let mut codes = original.codes.iter().peekable();
    let mut end = 0;
    let last = Edit { range: original.text.len()..original.text.len(), text: String::new() };
    for Edit { range, text } in edits.iter().chain([&last]) {
        if range.start < end
            || original.text.get(range.clone()).is_none()
            || original.touches_code(range)
        {
            continue;
        }
        let moved = |offset: usize| offset.saturating_sub(end) + result.text.len();
        while let Some(code) = codes.next_if(|code| code.range.end <= range.start) {
            result.codes.push(Code {
                range: moved(code.range.start)..moved(code.range.end),
                kind: code.kind,
            });
        }
        result.text.push_str(&original.text[end..range.start]);
        result.text.push_str(text);
        end = range.end;
    }
    result
}

/// Splits a hunk at the spaces that both sides have, so that those keep the user's bytes too.
fn around_spaces(hunk: &Hunk, before: &str, after: &str) -> Vec<Hunk> {
    let (old, new) = (&before[hunk.old.clone()], &after[hunk.new.clone()]);
    let mut parts = unmatched(old, &tokens(old), new, &tokens(new));
    for part in &mut parts {
        part.old = hunk.old.start + part.old.start..hunk.old.start + part.old.end;
        part.new = hunk.new.start + part.new.start..hunk.new.start + part.new.end;
    }
    parts
}

/// Widens hunks that end inside what is one character in the original, such as `…` seen as `...`.
fn whole_characters(view: &View, hunks: impl Iterator<Item = Hunk>) -> Vec<Hunk> {
    let mut merged: Vec<Hunk> = Vec::new();
    for hunk in hunks {
        match merged.last_mut() {
            Some(last)
                if view.widen(last.old.clone()).end >= view.widen(hunk.old.clone()).start =>
            {
                (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end);
            }
            _ => merged.push(hunk),
        }
    }
    for hunk in &mut merged {
        let old = view.widen(hunk.old.clone());
        hunk.new =
            hunk.new.start - (hunk.old.start - old.start)..hunk.new.end + (old.end - hunk.old.end);
        hunk.old = old;
    }
    merged
}

/// Drops the graphemes at either end of an edit that it leaves as they are.
pub(crate) fn minimal(original: &str, Edit { range, text }: Edit) -> Edit {
    let shared = |(old, new): (&str, &str)| (old == new).then_some(old.len());
    let old = &original[range.clone()];
    let head: usize = old.graphemes(true).zip(text.graphemes(true)).map_while(shared).sum();
    let tail: usize = old[head..]
        .graphemes(true)
        .rev()
        .zip(text[head..].graphemes(true).rev())
        .map_while(shared)
        .sum();
    Edit {
        range: range.start + head..range.end - tail,
        text: text[head..text.len() - tail].to_owned(),
    }
}

#[cfg(test)]
mod tests;
