//! Joins the cues of a sentence that runs through several, and spreads its translation over them.

mod cuts;
mod frame;

use std::ops::Range;

use self::frame::Framed;
use crate::text::words::append_sentence;
use crate::text::{Doubt, Flag, FlagKind, Language, Languages, Markup, Outcome, Quality};

/// Captions without punctuation would otherwise join up for ever.
pub(super) const MOST_CUES: usize = 6;
/// A longer cue is a paragraph, and stays alone.
const MOST_BYTES: usize = 1 << 10;

/// Whether the last sentence of `cue` goes on in `next`.
pub(super) fn runs_on(cue: &Markup, next: &Markup, language: Language) -> bool {
    if cue.text.len().max(next.text.len()) > MOST_BYTES {
        return false;
    }
    let (cue, next) = (Framed::new(cue), Framed::new(next));
    if !cue.is_plain() || !next.is_plain() || !cue.styles().eq(next.styles()) {
        return false;
    }
    let (before, after) = (cue.text(), next.text());
    let opening = after.trim_start_matches(['"', '“', '„', '«', '‘', '\'', ' ']);
    let is_lower = opening.starts_with(char::is_lowercase);
    if !opening.starts_with(char::is_alphanumeric) {
        return false;
    }
    if cue.trails_off() || next.trails_in() {
        return is_lower || cue.trails_off() && next.trails_in();
    }
    if before.ends_with([',', '，', '、', '،']) {
        return true;
    }
    let last = before.rsplit([' ', '\n']).next().unwrap_or_default();
    if let Some(stem) = last.strip_suffix('.') {
        return language.is_title(&stem.to_lowercase());
    }
    if is_lower {
        return !before.ends_with(['!', '?', '♪', '♫', ']', ')']);
    }
    // A capital may start a name or a new sentence, and some subtitles have no full stops.
    let first = opening.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_name = first == "I" || !language.is_opener(&first.to_lowercase());
    let is_prose = last.chars().all(char::is_lowercase)
        && before.split(' ').count() > 2
        && after.ends_with(['.', ',', '!', '?']);
    language.is_link(last) || is_prose && is_name
}

/// The text of several cues as one.
pub(super) struct Joined {
    pub source: Markup,
    cues: Vec<Markup>,
    /// Where each cue but the last ends in the source.
    ends: Vec<usize>,
}

impl Joined {
    pub fn new(cues: Vec<Markup>) -> Self {
        let (mut source, mut ends) = (Markup::default(), Vec::new());
        for cue in &cues {
            let framed = Framed::new(cue);
            ends.extend((!source.text.is_empty()).then_some(source.text.len()));
            append_sentence(&mut source.text, "");
            source.push_from(cue, framed.words);
        }
        Joined { source, cues, ends }
    }

    /// An outcome for each cue. The first gets the flags and rules.
    pub fn spread(&self, whole: Outcome, languages: &Languages) -> Vec<Outcome> {
        let Outcome { target, mut flags, mut rules, quality } = whole;
        let is_copied = target == self.source;
        let shares = cuts::shares(&self.source, &self.ends, &target, languages);
        let shares = shares.unwrap_or_else(|| {
            let message =
                "The translation is too short to divide, so each of its cues shows all of it.";
            flags.push(Flag::new(FlagKind::Format, message));
            vec![0..target.text.len(); self.cues.len()]
        });
        let outcome = |(cue, share): (&Markup, Range<usize>)| {
            let words = Framed::new(cue).words;
            let mut part = Markup::default();
            part.push_from(cue, 0..words.start);
            part.push_from(&target, share.clone());
            part.push_from(cue, words.end..cue.text.len());
            Outcome {
                target: if is_copied { cue.clone() } else { part },
                flags: std::mem::take(&mut flags),
                rules: std::mem::take(&mut rules),
                quality: quality.as_ref().map(|quality| {
                    within(quality, if is_copied { &(0..0) } else { &share }, words.start)
                }),
            }
        };
        self.cues.iter().zip(shares).map(outcome).collect()
    }
}

/// The doubts in a stretch of the target, which moves to `start`.
fn within(quality: &Quality, share: &Range<usize>, start: usize) -> Quality {
    let inside = |doubt: &&Doubt| share.start <= doubt.range.start && doubt.range.end <= share.end;
    let moved = |offset: usize| offset + start - share.start;
    let doubts = quality.doubts.iter().filter(inside);
    let doubts = doubts
        .map(|doubt| Doubt { range: moved(doubt.range.start)..moved(doubt.range.end), ..*doubt });
    Quality { score: quality.score, doubts: doubts.collect() }
}
