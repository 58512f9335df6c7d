//! Words that take the place of placeholders, because models copy them.

use std::ops::Range;

use crate::text::passage::Like;
use crate::text::words::{fold, is_word_character};

/// Hands out stand-ins that do not occur in some texts.
pub(super) struct StandIns<'a> {
    avoided: [&'a str; 2],
    names: usize,
    numbers: usize,
}

impl<'a> StandIns<'a> {
    pub fn new(avoided: [&'a str; 2]) -> Self {
        StandIns { avoided, names: 0, numbers: 0 }
    }

    /// A new name or number. A number lets the model inflect the noun that follows it.
    pub fn next(&mut self, like: Like) -> String {
        loop {
            let stand_in = if matches!(like, Like::Name | Like::Term) {
                self.names += 1;
                format!("X{}", self.names)
            } else {
                // Too large to be spelled out, and ending in 5 to 9, a plural in Slavic languages too.
                self.numbers += 1;
                format!("{}{}", self.numbers + 2, 5 + self.numbers % 5)
            };
            if !self
                .avoided
                .iter()
                .any(|text| text.contains(&stand_in) || text.contains(&stand_in.to_lowercase()))
            {
                return if like == Like::Percentage { stand_in + "%" } else { stand_in };
            }
        }
    }
}

/// Where a stand-in is in a model's output. It may have changed case or gained a short ending.
pub(super) fn occurrences(output: &str, stand_in: &str) -> Vec<Range<usize>> {
    let (output, stand_in) = (fold(output), fold(stand_in));
    let stem = stand_in.strip_suffix('%').unwrap_or(&stand_in);
    let is_number = stem.starts_with(char::is_numeric);
    let place = |(start, _)| {
        let (before, after): (&str, &str) = (&output[..start], &output[start + stem.len()..]);
        let is_joined = if is_number {
            before.strip_suffix(['.', ',']).unwrap_or(before).ends_with(char::is_numeric)
                || before.ends_with('x')
        } else {
            stem.starts_with(is_word_character) && before.ends_with(is_word_character)
        };
        let has_long_ending = stem.ends_with(char::is_alphabetic)
            && after.chars().take_while(|&next| is_word_character(next)).count() > 2;
        let rest = if stem == stand_in { after } else { after.trim_start().strip_prefix('%')? };
        (!is_joined && !has_long_ending && !after.starts_with(char::is_numeric))
            .then_some(start..output.len() - rest.len())
    };
    output.match_indices(stem).filter_map(place).collect()
}
