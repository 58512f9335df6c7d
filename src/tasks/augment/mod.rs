//! More training data from what there is: synthetic triplets, back-translation, and noise.
//!
//! ```
//! use postedit::tasks::augment::{Noise, Perturber, Rate};
//!
//! let noise = Noise { blanks: Rate::new(1.0)?, ..Noise::default() };
//! let mut perturber = Perturber::new(noise, None, 7)?;
//! assert_eq!(perturber.perturb(0, "Copy %d <b>files</b>."), "_ %d <b>_</b>.");
//! # Ok::<(), postedit::tasks::augment::AugmentError>(())
//! ```

mod frequencies;
mod noise;
mod synthetic;
mod thesaurus;
mod typos;
mod vectors;

use std::ops::Range;

pub use frequencies::Frequencies;
pub use noise::{Lexicon, Noise, Perturber, Rate};
pub use synthetic::{Filter, back_translate, triplets};
pub use thesaurus::Thesaurus;
pub use vectors::Vectors;

use crate::text::passage::Passage;
use crate::text::words::words;
use crate::text::{Glossary, Language, Markup};

/// Why text cannot be augmented as asked.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AugmentError {
    /// A rate is out of range.
    #[error("expected a probability from 0 to 1")]
    Rate,
    /// Words are to be inserted or replaced, but there is nowhere to take them from.
    #[error("inserting or replacing words needs a thesaurus, vectors or word frequencies")]
    NoLexicon,
    /// A word's vector does not fit the others.
    #[error("this vector has {found} numbers, but the first has {expected}")]
    Dimensions {
        /// The first vector's length.
        expected: usize,
        /// This one's.
        found: usize,
    },
}

/// The words that may change. Tags, placeholders, addresses and anything with a digit may not.
fn open_words(text: &str) -> Vec<Range<usize>> {
    let markup = Markup::from(text);
    let passage = Passage::new(&markup, &Glossary::default(), Language::default());
    let mut found = words(text);
    found.retain(|word| {
        let next = passage.spans.partition_point(|span| span.range.end <= word.start);
        let letters = &text[word.clone()];
        passage.spans.get(next).is_none_or(|span| span.range.start >= word.end)
            && letters.starts_with(char::is_alphabetic)
            && !letters.contains(char::is_numeric)
    });
    found
}
