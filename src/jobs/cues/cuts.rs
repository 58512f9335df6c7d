//! Divides a translation among cues in the proportions of its source.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::text::passage::Passage;
use crate::text::words::is_unspaced;
use crate::text::{Glossary, Language, Languages, Markup};

/// How many characters from its proportional place a cut will move to follow punctuation.
const PUNCTUATION_PULL: f32 = 12.0;
/// The same, to come before a word such as `and` or `the` and not after it.
const LINK_PULL: f32 = 5.0;

/// A stretch of `target` for each cue, where all but the last cue end at `ends` in `source`. None
/// if the target has too few words.
pub(super) fn shares(
    source: &Markup,
    ends: &[usize],
    target: &Markup,
    languages: &Languages,
) -> Option<Vec<Range<usize>>> {
    let places = places(target, languages.to);
    let mut sentences = [(source, languages.from), (target, languages.to)]
        .map(|(text, language)| Passage::new(text, &Glossary::default(), language).partition());
    if sentences[0].len() != sentences[1].len() || sentences[0].is_empty() {
        sentences = [source, target].map(|text| Vec::from_iter(Some(0..text.text.len())));
    }
    let (mut shares, mut start, mut first) = (Vec::new(), 0, 0);
    for (cue, &end) in ends.iter().enumerate() {
        // Going by sentences keeps a difference in length from adding up over the cues.
        let sentence = sentences[0].partition_point(|sentence| sentence.end < end);
        let (ours, theirs) = (sentences[0].get(sentence)?, &sentences[1][sentence]);
        let fraction = width(source, ours.start..end) / width(source, ours.clone()).max(1.0);
        let ideal = width(target, 0..theirs.start) + fraction * width(target, theirs.clone());
        // Each later cue needs a place of its own.
        let open = first..(places.len() + cue + 1).checked_sub(ends.len())?;
        let cost = |&at: &usize| {
            let Place { gap, width, pull } = &places[at];
            let is_astray = gap.start <= theirs.start || gap.start > theirs.end;
            (width - ideal).abs() - if is_astray { -PUNCTUATION_PULL } else { *pull }
        };
        let best = open.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        shares.push(start..places[best].gap.start);
        (start, first) = (places[best].gap.end, best + 1);
    }
    shares.push(start..target.text.len());
    Some(shares)
}

/// The characters of a range, without those of its tags.
fn width(text: &Markup, range: Range<usize>) -> f32 {
    let count = |range: Range<usize>| text.text[range].chars().count();
    let hidden: usize = text.codes_in(&range).iter().map(|code| count(code.range.clone())).sum();
    (count(range) - hidden) as f32
}

/// Where a cue could end.
struct Place {
    /// The white space that the cut removes.
    gap: Range<usize>,
    /// The characters before it.
    width: f32,
    pull: f32,
}

/// The places between words that no pair of tags surrounds.
fn places(target: &Markup, language: Language) -> Vec<Place> {
    let text = target.text.as_str();
    let (mut places, mut codes) = (Vec::new(), target.codes.iter().peekable());
    let (mut depth, mut seen) = (0, 0.0);
    for (at, letter) in text.grapheme_indices(true) {
        while let Some(code) = codes.next_if(|code| code.range.end <= at) {
            depth += code.kind.nesting();
        }
        if codes.peek().is_some_and(|code| code.range.start <= at) {
            continue;
        }
        seen += letter.chars().count() as f32;
        let (before, after) = text.split_at(at);
        let rest = after.trim_start_matches([' ', '\n']);
        let is_between = match rest.len() < after.len() {
            true => !before.ends_with([' ', '\n']),
            false => {
                before.ends_with(is_unspaced)
                    && rest.starts_with(|c| is_unspaced(c) && char::is_alphabetic(c))
            }
        };
        let last = before.rsplit([' ', '\n']).next().unwrap_or_default();
        // French sets `?` and `»` off with a space, and a dialogue dash has one too.
        let clings = rest.starts_with(['?', '!', ':', ';', '»', '%'])
            || before.ends_with(['«', '「', '（'])
            || last.starts_with('&')
            || last.chars().all(|sign| "-–—".contains(sign));
        if depth != 0 || !is_between || clings || rest.is_empty() {
            continue;
        }
        let next = rest.split(' ').next().unwrap_or_default();
        let pull = if before.ends_with([',', ';', ':', '.', '!', '?', '，', '、', '。']) {
            PUNCTUATION_PULL
        } else if language.is_link(&last.to_lowercase()) {
            -LINK_PULL
        } else if language.is_link(next) {
            LINK_PULL
        } else {
            0.0
        };
        places.push(Place { gap: at..text.len() - rest.len(), width: seen - 1.0, pull });
    }
    places
}
