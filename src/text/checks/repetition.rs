//! Finds loops.

use std::ops::Range;

use crate::text::words::tokens;

/// The longest phrase, in words, and the longest syllable, in characters, whose repeats are sought.
const LONGEST_PERIOD: usize = 16;

/// A stretch that is one unit said several times over.
struct Run {
    /// Everything after the first time.
    surplus: Range<usize>,
    period: usize,
    times: usize,
}

/// The bytes that the target repeats, if it does so more than the source.
pub(crate) fn surplus(source: &str, target: &str) -> Option<Range<usize>> {
    let target_words = words(target);
    let in_words = longest_run(target, &target_words).filter(|run| {
        let is_most = 3 * run.period * run.times >= 2 * target_words.len();
        // German may say `die, die die`.
        let is_long = run.times >= 3 && run.surplus.len() > 10;
        (is_long || run.period >= 4 || is_most) && {
            let source_words = words(source);
            let allowed = longest_run(source, &source_words).map_or(1, |run| run.times);
            // A source that repeats itself may gain one more, and two words may have one translation.
            run.times > allowed + usize::from(allowed > 1)
                && (run.times >= 3 || target_words.len() > source_words.len())
        }
    });
    let in_letters = || {
        // Only a long word can hide a loop.
        let is_long =
            |word: &&str| word.len() > 2 * LONGEST_PERIOD || word.len() > source.len() + 8;
        target.split(' ').find(is_long)?;
        let letters = |text: &str| {
            text.char_indices().map(|(at, letter)| at..at + letter.len_utf8()).collect::<Vec<_>>()
        };
        let allowed = longest_run(source, &letters(source)).map_or(1, |run| run.times);
        longest_run(target, &letters(target))
            .filter(|run| run.times >= 5 && run.times > 2 * allowed)
    };
    in_words.or_else(in_letters).map(|run| run.surplus)
}

fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = tokens(text);
    words.retain(|word| text[word.clone()].starts_with(char::is_alphanumeric));
    words
}

/// The run with the most repeated units.
fn longest_run(text: &str, units: &[Range<usize>]) -> Option<Run> {
    let is_same = |a: &Range<usize>, b: &Range<usize>| {
        text.as_bytes()[a.clone()].eq_ignore_ascii_case(&text.as_bytes()[b.clone()])
    };
    let mut best = None;
    let mut most = 0;
    for period in 1..=LONGEST_PERIOD.min(units.len() / 2) {
        let mut repeated = 0;
        for index in period..units.len() {
            repeated =
                if is_same(&units[index], &units[index - period]) { repeated + 1 } else { 0 };
            if repeated > most && repeated % period == 0 {
                most = repeated;
                best = Some(Run {
                    surplus: units[index - repeated].end..units[index].end,
                    period,
                    times: repeated / period + 1,
                });
            }
        }
    }
    best
}
