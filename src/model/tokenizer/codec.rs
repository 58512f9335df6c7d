//! One side's way from text to tokens.

use std::borrow::Cow;
use std::sync::Arc;

use sentencepiece_rs::SentencePieceProcessor;
use tokenizers::EncodeOptions;
use tokenizers::pipeline::Normalize;

use super::segment::Segmenter;
use super::vocabulary::{Chunk, SPACE_MARK, Vocabulary};
use crate::compute::BoxError;
use crate::model::error::{ModelError, Result};

/// Turns text that holds no added token into ids.
pub enum Splitter {
    /// A SentencePiece file.
    SentencePiece { normalizer: Box<SentencePieceProcessor>, segmenter: Segmenter },
    /// A Unigram `tokenizer.json`, of which `normalizer` holds only the normalising steps.
    Words { normalizer: tokenizers::Tokenizer, segmenter: Segmenter },
    /// Any other `tokenizer.json`.
    Pipeline(tokenizers::Tokenizer),
}

/// A vocabulary and its splitter.
pub struct Codec {
    pub vocabulary: Arc<Vocabulary>,
    pub splitter: Splitter,
}

impl Codec {
    /// Appends the ids of `text`. With `specials`, text such as `</s>` becomes that token.
    pub fn encode(&self, text: &str, specials: bool, ids: &mut Vec<u32>) -> Result<()> {
        for chunk in self.vocabulary.chunks(text, specials) {
            match chunk {
                Chunk::Token(id) => ids.push(id),
                Chunk::Text(text) => self
                    .split(text, ids)
                    .map_err(|error| ModelError::Tokenize(error.to_string()))?,
            }
        }
        Ok(())
    }

    fn split(&self, text: &str, ids: &mut Vec<u32>) -> Result<(), BoxError> {
        match &self.splitter {
            Splitter::SentencePiece { normalizer, segmenter } => {
                segmenter.encode(&normalizer.normalize(text)?, &self.vocabulary, ids);
            }
            Splitter::Words { normalizer, segmenter } => {
                let mut text = Cow::Borrowed(text);
                for step in normalizer.get_normalizers() {
                    text = Cow::Owned(step.normalize(&text)?.into_owned());
                }
                let mut marked = String::with_capacity(2 * text.len());
                for word in text.split_whitespace() {
                    marked.extend((!word.starts_with(SPACE_MARK)).then_some(SPACE_MARK));
                    marked.push_str(word);
                }
                segmenter.encode(&marked, &self.vocabulary, ids);
            }
            Splitter::Pipeline(pipeline) => {
                let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
                let options = options.without_padding().without_truncation();
                for encoding in pipeline.encode(text, &options).wait()? {
                    ids.extend(encoding.ids());
                }
            }
        }
        Ok(())
    }
}
