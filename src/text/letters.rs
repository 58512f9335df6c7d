//! Fills in letters that a model's vocabulary lacks, such as T5's `Ä` in `Änderung`.

use super::words::{UNKNOWN, is_word_character, words};
use super::{Glossary, Language};

/// Replaces each U+FFFD whose word is in the source, in a glossary term that the source calls for,
/// or among the language's common words. The others stay.
pub(crate) fn complete(
    text: String,
    source: &str,
    glossary: &Glossary,
    language: &Language,
) -> String {
    if !text.contains(UNKNOWN) {
        return text;
    }
    let terms = glossary.required(source).into_iter().flatten().map(|term| term.target.as_str());
    let known_words =
        terms.chain([source]).flat_map(|text| words(text).into_iter().map(|word| &text[word]));
    let known_words = known_words.filter(|word| !word.is_ascii() && word.chars().count() > 1);
    let fragments: Vec<Vec<char>> = known_words
        .map(|word| std::iter::once('_').chain(word.chars()).collect())
        .chain(language.rare_letters().map(|fragment| fragment.chars().collect()))
        .collect();
    let characters: Vec<char> = text.chars().collect();
    let mut completed = String::with_capacity(text.len());
    for (index, &character) in characters.iter().enumerate() {
        match (character == UNKNOWN).then(|| best_guess(&characters, index, &fragments)).flatten() {
            Some(letters) => completed.extend(letters),
            None => completed.push(character),
        }
    }
    completed
}

/// The letters that the longest fitting fragments agree on.
fn best_guess<'a>(text: &[char], index: usize, fragments: &'a [Vec<char>]) -> Option<&'a [char]> {
    let mut guesses = Vec::new();
    for fragment in fragments {
        for start in 0..fragment.len() {
            // One unknown token can stand for several letters in a row.
            for end in (start..fragment.len())
                .take_while(|&last| !fragment[last].is_ascii())
                .map(|last| last + 1)
            {
                if fits(fragment[..start].iter().rev(), text[..index].iter().rev())
                    && fits(fragment[end..].iter(), text[index + 1..].iter())
                {
                    guesses.push((fragment.len() - (end - start), &fragment[start..end]));
                }
            }
        }
    }
    // A guess must rest on more than the start of a word.
    let (context, letters) = guesses.iter().copied().max().filter(|(context, _)| *context > 1)?;
    guesses.iter().all(|guess| guess.0 < context || guess.1 == letters).then_some(letters)
}

/// Compares outwards from the unknown character.
fn fits<'a>(
    mut fragment: impl Iterator<Item = &'a char>,
    mut text: impl Iterator<Item = &'a char>,
) -> bool {
    fragment.all(|&wanted| match text.next() {
        found if wanted == '_' => !found.is_some_and(|&found| is_word_character(found)),
        Some(&UNKNOWN) => !wanted.is_ascii(),
        found => found.is_some_and(|found| found.to_lowercase().eq(wanted.to_lowercase())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_known_words_only() {
        for (language, source, seen, expected) in [
            (
                "de",
                "",
                "?nderungen in ?sterreich: ?l, ?ltere ?ffnen",
                "Änderungen in Österreich: Öl, Ältere Öffnen",
            ),
            ("fr", "", "? No?l, le c?ur na?f", "À Noël, le cœur naïf"),
            ("ro", "", "?i ?ara", "Și Țara"),
            ("de", "Jiří Kovač", "Ji? Kova?s ?xyz ?", "Jiří Kovačs ?xyz ?"),
        ] {
            let text = complete(
                seen.replace('?', "\u{fffd}"),
                source,
                &Glossary::default(),
                &Language::new(language),
            );
            assert_eq!(text.replace(UNKNOWN, "?"), expected);
        }
    }
}
