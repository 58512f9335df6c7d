//! Lays out a sentence, and what precedes it, as a translation model reads them.

use super::Result;
use crate::model::network::BREAK;
use crate::model::{Direction, Tokenizer};
use crate::text::Parallel;
use crate::text::words::append_sentence;

/// Frames a text with its language prefix and special tokens.
#[derive(Clone, Copy)]
pub struct SourceEncoder<'a> {
    tokenizer: &'a Tokenizer,
    direction: &'a Direction,
    pub(super) parse_special_tokens: bool,
}

impl<'a> SourceEncoder<'a> {
    pub(crate) fn new(tokenizer: &'a Tokenizer, direction: &'a Direction) -> Self {
        SourceEncoder { tokenizer, direction, parse_special_tokens: false }
    }

    /// A text that cannot be encoded counts as empty, and fails when it is translated.
    pub(crate) fn count(self, text: &str) -> usize {
        self.encode(text).map_or(0, |tokens| tokens.len())
    }

    /// The encoder's input for `text`. Split texts longer than [`Runtime::trained_tokens`].
    ///
    /// [`Runtime::trained_tokens`]: super::Runtime::trained_tokens
    pub fn encode(self, text: &str) -> Result<Vec<u32>> {
        self.encode_after(["", ""], text)
    }

    /// The same after an earlier source and its translation, wherever the model expects them.
    pub fn encode_after(self, earlier: [&str; 2], text: &str) -> Result<Vec<u32>> {
        let Direction { text_prefix, source_after, architecture, .. } = self.direction;
        let context = architecture.context();
        let opening = |text: &str| {
            Ok::<_, super::EngineError>(
                self.direction.frame(&self.tokens(&format!("{text_prefix}{text}"))?),
            )
        };
        let Some((previous, _)) = context.encoders else {
            if context.writes_both || earlier[0].is_empty() {
                return opening(&joined(earlier[0], text));
            }
            return Ok([&opening(earlier[0])?[..], &self.tokens(text)?, source_after].concat());
        };
        let mut tokens = opening(text)?;
        for &side in previous.sides() {
            tokens.push(BREAK);
            tokens.extend(self.direction.frame(&self.tokens(earlier[side])?));
        }
        Ok(tokens)
    }

    /// The encoder's input, and all that the decoder should write.
    pub fn encode_pair(
        self,
        Parallel { source, target, earlier }: &Parallel,
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let written =
            if self.direction.architecture.context().writes_both { &earlier[1] } else { "" };
        let source = self.encode_after([&earlier[0], &earlier[1]], source)?;
        Ok((source, self.tokenizer.encode_target(&joined(written, target))?))
    }

    fn tokens(self, text: &str) -> Result<Vec<u32>> {
        Ok(match self.parse_special_tokens {
            true => self.tokenizer.encode_source_with_specials(text)?,
            false => self.tokenizer.encode_source(text)?,
        })
    }
}

/// A sentence after earlier ones, if there are any.
pub(super) fn joined(earlier: &str, sentence: &str) -> String {
    if earlier.is_empty() {
        return sentence.to_owned();
    }
    let mut text = earlier.to_owned();
    append_sentence(&mut text, sentence);
    text
}
