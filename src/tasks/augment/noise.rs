//! Changes some of a text's words at random.

use fastrand::Rng;

use super::typos::mistype;
use super::{AugmentError, Frequencies, Thesaurus, Vectors, open_words};
use crate::text::words::{capitalised, is_unspaced};

/// A probability.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rate(f64);

impl Rate {
    /// Fails outside 0 to 1.
    pub fn new(probability: f64) -> Result<Self, AugmentError> {
        (0.0..=1.0).contains(&probability).then_some(Rate(probability)).ok_or(AugmentError::Rate)
    }
}

impl std::str::FromStr for Rate {
    type Err = AugmentError;

    fn from_str(text: &str) -> Result<Self, AugmentError> {
        Rate::new(text.parse().map_err(|_| AugmentError::Rate)?)
    }
}

/// The chance of each change, for each word. The default changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Noise {
    /// It becomes the blank token. No other change then applies to it.
    pub blanks: Rate,
    /// What stands for a blanked word.
    pub blank_token: String,
    /// A word from the lexicon replaces it.
    pub substitutions: Rate,
    /// It gets a slip of the finger.
    pub typos: Rate,
    /// A word that could replace it is inserted somewhere in the text.
    pub insertions: Rate,
}

impl Default for Noise {
    fn default() -> Self {
        let [blanks, substitutions, typos, insertions] = [Rate::default(); 4];
        Noise { blanks, blank_token: "_".into(), substitutions, typos, insertions }
    }
}

/// Where new words come from.
#[derive(Clone, Debug)]
pub enum Lexicon {
    /// A word's synonyms.
    Thesaurus(Thesaurus),
    /// A word's nearest neighbours.
    Vectors(Vectors),
    /// Common words, in place of those with a low TF-IDF.
    Frequencies(Frequencies),
}

impl Lexicon {
    /// Another word, with the same use of capitals.
    fn alternative(&mut self, word: &str, random: &mut Rng) -> Option<String> {
        let found = match self {
            Lexicon::Thesaurus(thesaurus) => thesaurus.draw(word, random),
            Lexicon::Vectors(vectors) => vectors.draw(word, random),
            Lexicon::Frequencies(frequencies) => frequencies.draw(word, random),
        }?;
        Some(match word.chars().filter(|letter| letter.is_uppercase()).count() {
            2.. if !word.contains(char::is_lowercase) => found.to_uppercase(),
            _ if word.starts_with(char::is_uppercase) => capitalised(found),
            _ => found.to_owned(),
        })
    }
}

/// Applies [`Noise`]. Everything but the changed words stays byte for byte.
#[derive(Clone, Debug)]
pub struct Perturber {
    noise: Noise,
    lexicon: Option<Lexicon>,
    seed: u64,
}

impl Perturber {
    /// Substitutions and insertions need a lexicon.
    pub fn new(noise: Noise, lexicon: Option<Lexicon>, seed: u64) -> Result<Self, AugmentError> {
        if lexicon.is_none() && noise.substitutions.0 + noise.insertions.0 > 0.0 {
            return Err(AugmentError::NoLexicon);
        }
        Ok(Perturber { noise, lexicon, seed })
    }

    /// The draws depend only on the seed and on `index`, the text's place in its corpus.
    pub fn perturb(&mut self, index: u64, text: &str) -> String {
        let Perturber { noise, lexicon, seed } = self;
        let random =
            &mut Rng::with_seed(Rng::with_seed(*seed).u64(..) ^ Rng::with_seed(index).u64(..));
        let places = open_words(text);
        let words: Vec<&str> = places.iter().map(|place| &text[place.clone()]).collect();
        let weights = match lexicon {
            Some(Lexicon::Frequencies(frequencies)) => frequencies.dispensability(&words),
            _ => vec![1.0; words.len()],
        };
        let mut alternative = |word, chance: f64, random: &mut Rng| {
            lexicon.as_mut().filter(|_| random.f64() < chance)?.alternative(word, random)
        };

        let mut changed = Vec::with_capacity(words.len());
        let mut inserted = vec![String::new(); words.len()];
        for (&word, weight) in words.iter().zip(weights) {
            if random.f64() < noise.blanks.0 {
                changed.push(noise.blank_token.clone());
                continue;
            }
            let new = alternative(word, noise.substitutions.0 * weight, random);
            let new = new.unwrap_or_else(|| word.to_owned());
            changed.push(if random.f64() < noise.typos.0 { mistype(&new, random) } else { new });
            if let Some(extra) = alternative(word, noise.insertions.0, random) {
                let space = if extra.ends_with(is_unspaced) { "" } else { " " };
                inserted[random.usize(..words.len())].extend([&extra, space]);
            }
        }
        let (mut result, mut end) = (String::with_capacity(text.len()), 0);
        for ((place, word), extra) in places.into_iter().zip(changed).zip(inserted) {
            result.extend([&text[end..place.start], &extra, &word]);
            end = place.end;
        }
        result + &text[end..]
    }
}
