//! Words as numbers, and back to text.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::PhraseError;
use crate::text::words::{is_unspaced, is_word_character, words};

/// A word's number. 0 pads, and the edges of a sentence come next.
pub(super) type Id = u32;
pub(super) const START: Id = 1;
pub(super) const END: Id = 2;
const RESERVED: [&str; 3] = ["", " <s>", " </s>"];

/// The longest phrase and the longest n-gram.
pub(super) const LONGEST: usize = 4;
/// Up to [`LONGEST`] words, padded with zeros.
pub(super) type Phrase = [Id; LONGEST];

/// The most tokens on one side of a corpus.
pub(super) const MOST_TOKENS: usize = 10_000_000;

/// Marks the side of a sign that has no space. No token has white space of its own.
const JOINER: char = '\t';

pub(super) fn phrase(ids: &[Id]) -> Phrase {
    std::array::from_fn(|at| ids.get(at).copied().unwrap_or(0))
}

pub(super) fn unpadded(phrase: &Phrase) -> &[Id] {
    &phrase[..phrase.iter().position(|&id| id == 0).unwrap_or(LONGEST)]
}

/// Words and signs with their bytes. Signs record their spacing, so the model learns that too.
pub(super) fn split(text: &str) -> Vec<(String, Range<usize>)> {
    let token = |place: Range<usize>| {
        let mut token: String = text[place.clone()].nfc().collect();
        if !token.starts_with(|first| is_word_character(first) || is_unspaced(first)) {
            if text[..place.start].ends_with(|last: char| !last.is_whitespace()) {
                token.insert(0, JOINER);
            }
            if text[place.end..].starts_with(|next: char| !next.is_whitespace()) {
                token.push(JOINER);
            }
        }
        (token, place)
    };
    words(text).into_iter().map(token).collect()
}

/// The reverse of [`split`].
pub(super) fn join<'a>(tokens: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut previous) = (String::new(), "\t");
    for token in tokens {
        let touches = previous.ends_with(JOINER)
            || token.starts_with(JOINER)
            || previous.ends_with(is_unspaced) && token.starts_with(is_unspaced);
        text.extend([if touches { "" } else { " " }, bare(token)]);
        previous = token;
    }
    text
}

/// A token without the marks of its spacing.
pub(super) fn bare(token: &str) -> &str {
    token.trim_matches(JOINER)
}

/// The words of both languages, so that a word can be seen to be copied.
#[derive(Clone, Debug)]
pub(super) struct Vocabulary {
    words: Vec<String>,
    ids: FxHashMap<String, Id>,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Vocabulary::from(RESERVED.map(String::from).to_vec())
    }
}

impl From<Vec<String>> for Vocabulary {
    fn from(words: Vec<String>) -> Self {
        Vocabulary { ids: words.iter().cloned().zip(0..).collect(), words }
    }
}

impl Vocabulary {
    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn word(&self, id: Id) -> &str {
        &self.words[id as usize]
    }

    pub fn id(&self, word: &str) -> Option<Id> {
        self.ids.get(word).copied()
    }

    pub fn add(&mut self, word: String) -> Id {
        *self.ids.entry(word).or_insert_with_key(|word| {
            self.words.push(word.clone());
            (self.words.len() - 1) as Id
        })
    }

    /// Adds the words of one side of a corpus, and returns its sentences.
    pub fn read(&mut self, texts: &[&str]) -> Result<Vec<Vec<Id>>, PhraseError> {
        let (mut sentences, mut total) = (Vec::with_capacity(texts.len()), 0);
        for batch in texts.chunks(4096) {
            for tokens in batch.par_iter().map(|text| split(text)).collect::<Vec<_>>() {
                total += tokens.len();
                sentences.push(tokens.into_iter().map(|(word, _)| self.add(word)).collect());
            }
            if total > MOST_TOKENS {
                return Err(PhraseError::TooMuch);
            }
        }
        Ok(sentences)
    }

    /// For each word, a number that it shares with its other spacings and letter cases.
    pub fn folded(&self) -> Vec<Id> {
        let mut firsts = FxHashMap::default();
        let first =
            |(word, id): (&String, Id)| *firsts.entry(bare(word).to_lowercase()).or_insert(id);
        self.words.iter().zip(0..).map(first).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_restores_the_spacing() {
        for text in ["„E-Mail“ (z. B. 3,5 %): gut - l'eau ?!", "请打开 PDF 文件。好", "a...b", ""]
        {
            assert_eq!(join(split(text).iter().map(|(token, _)| token.as_str())), text);
        }
    }
}
