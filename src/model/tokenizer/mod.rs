//! Text to tokens and back, as Transformers does it for each family.

mod codec;
mod kind;
mod pipeline;
mod read;
mod segment;
mod sentencepiece;
mod vocabulary;

use std::path::Path;
use std::sync::Arc;

pub(super) use kind::{ADDED_TOKENS_FILE, Kind, PIPELINE_FILE, SETTINGS_FILE};
pub(super) use vocabulary::Chunk;

use super::error::{ModelError, Result};
use super::families::Family;
use super::settings::Settings;
use codec::{Codec, Splitter};
use vocabulary::{Spelling, Vocabulary};

/// Past this share of pieces without an id, the vocabulary is probably another model's.
const TOLERATED_SHARE_WITHOUT_ID: f64 = 0.2;

/// What Transformers' `clean_up_tokenization_spaces` joins to the word before, in its order.
const CLEANED: [&str; 10] = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];
/// Signs as WordPiece spells them, with spaces that text usually lacks.
const SPACED_SIGNS: [&str; 11] =
    [" .", " ?", " !", " ,", " :", " ;", " )", "( ", " - ", " / ", " ' "];

/// The encoder's or the decoder's vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What the encoder reads.
    Source,
    /// What the decoder writes.
    Target,
}

/// The input of an encoder such as BERT, with its special tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EncoderInput {
    /// The token ids.
    pub tokens: Vec<u32>,
    /// Each token's row in the table of token types.
    pub token_types: Vec<u32>,
}

/// A model's tokeniser. Every id that it gives has a row in the model's tables.
pub struct Tokenizer {
    kind: Kind,
    source: Codec,
    /// Absent when the source's serves both sides.
    target: Option<Codec>,
    start: Option<u32>,
    end: u32,
    cleans_spaces: bool,
}

impl Tokenizer {
    /// Reads the tokeniser in a model's folder. It needs `config.json`, but no weights.
    pub fn from_folder(folder: &Path) -> Result<Tokenizer> {
        let config = Settings::read(&folder.join("config.json"))?;
        Self::read(folder, &config, &Settings::read_or_empty(&folder.join(SETTINGS_FILE))?)
    }

    pub(super) fn read(folder: &Path, config: &Settings, settings: &Settings) -> Result<Tokenizer> {
        let kind = Kind::of(config, settings)?;
        let rows = Family::of(config)?.vocabularies(config)?;
        let (source, target) = read::codecs(folder, kind, settings, rows)?;
        let required = |token: &str| {
            let missing = || ModelError::invalid(folder, format!("the tokeniser has no `{token}`"));
            source.vocabulary.id(token).ok_or_else(missing)
        };
        let (start, end) = kind.frame();
        let (start, end) = (start.map(required).transpose()?, required(end)?);
        // Transformers ignores the setting for BPE in a `tokenizer.json`.
        let is_bpe = matches!(source.splitter, Splitter::Pipeline(_))
            && source.vocabulary.spelling != Spelling::WordPiece;
        let cleans_spaces = !is_bpe && settings.get_or("clean_up_tokenization_spaces", false)?;
        Ok(Tokenizer { kind, source, target, start, end, cleans_spaces })
    }

    /// The source tokens of `text`, without start, end or language tokens.
    ///
    /// Text that looks like a special token, such as `</s>`, stays text.
    pub fn encode_source(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, Side::Source, false)
    }

    /// As [`encode_source`](Self::encode_source), for the decoder's vocabulary.
    pub fn encode_target(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, Side::Target, false)
    }

    /// Transformers' tokens with `add_special_tokens=False`: text such as `</s>` becomes that token.
    pub fn encode_source_with_specials(&self, text: &str) -> Result<Vec<u32>> {
        let marian_code = matches!(self.kind, Kind::Marian { .. }) && text.starts_with(">>");
        let Some(end) = text.find("<<").filter(|_| marian_code) else {
            return self.encode(text, Side::Source, true);
        };
        let (code, rest) = text.split_at(end + 2);
        let mut ids = Vec::from_iter(self.token_id(code).or(self.unknown(Side::Source)));
        self.source.encode(rest, true, &mut ids)?;
        Ok(ids)
    }

    /// One text or a pair as BERT and XLM-R read them, with special tokens and token types.
    pub fn encode_for_encoder(&self, first: &str, second: Option<&str>) -> Result<EncoderInput> {
        let mut tokens = Vec::from_iter(self.start);
        self.source.encode(first, false, &mut tokens)?;
        tokens.push(self.end);
        let mut token_types = vec![0; tokens.len()];
        if let Some(second) = second {
            let is_bert = self.kind == Kind::Bert;
            tokens.extend((!is_bert).then_some(self.end));
            self.source.encode(second, false, &mut tokens)?;
            tokens.push(self.end);
            token_types.resize(tokens.len(), u32::from(is_bert));
        }
        Ok(EncoderInput { tokens, token_types })
    }

    /// Transformers' `decode(ids, skip_special_tokens=True)`, which drops unknown tokens silently.
    pub fn decode_target(&self, ids: &[u32]) -> String {
        let mut text = self.vocabulary(Side::Target).spell(ids, "");
        if matches!(self.kind, Kind::Marian { .. } | Kind::M2m100) {
            text = text.trim().to_owned();
        }
        let cleaned = match self.kind {
            _ if self.cleans_spaces => &CLEANED[..],
            // WordPiece's own decoder joins the punctuation.
            Kind::Bert => &CLEANED[..4],
            _ => &[],
        };
        cleaned.iter().fold(text, |text, spaced| text.replace(spaced, spaced.trim()))
    }

    /// The text of `ids` with U+FFFD for each unknown or other special token. Only WordPiece's is
    /// tidied, since it records no spacing around signs.
    pub fn decode_visible(&self, ids: &[u32], side: Side) -> String {
        let text = self.vocabulary(side).spell(ids, "\u{fffd}");
        let spaced = if self.kind == Kind::Bert { &SPACED_SIGNS[..] } else { &[] };
        spaced.iter().fold(text, |text, spaced| text.replace(spaced, spaced.trim()))
    }

    /// A token as the vocabulary spells it, such as `▁Haus`. Empty for an id without a token.
    pub fn piece(&self, id: u32, side: Side) -> &str {
        self.vocabulary(side).piece(id)
    }

    /// Whether a token stands for no text, as the unknown, end and language tokens do.
    pub fn is_special(&self, id: u32, side: Side) -> bool {
        self.vocabulary(side).is_special(id)
    }

    /// The token for characters that the vocabulary lacks.
    pub fn unknown(&self, side: Side) -> Option<u32> {
        self.vocabulary(side).unknown
    }

    /// The source token that is spelled `piece`, special or not.
    pub fn token_id(&self, piece: &str) -> Option<u32> {
        self.source.vocabulary.id(piece)
    }

    /// The target token that is spelled like a source token.
    pub fn target_id_of_source(&self, id: u32) -> Option<u32> {
        let (source, target) = (self.vocabulary(Side::Source), self.vocabulary(Side::Target));
        if Arc::ptr_eq(source, target) { Some(id) } else { target.id(source.piece(id)) }
    }

    /// Whether two models number their tokens alike, so that they can form an ensemble.
    pub fn shares_vocabularies(&self, other: &Tokenizer) -> bool {
        let alike = |side| self.vocabulary(side).pieces() == other.vocabulary(side).pieces();
        alike(Side::Source) && alike(Side::Target)
    }

    /// Doubts about the tokeniser's files.
    pub fn warnings(&self) -> Vec<String> {
        let sides = [("source", Some(&self.source)), ("target", self.target.as_ref())];
        let warnings = sides.into_iter().filter_map(|(side, codec)| {
            let Splitter::SentencePiece { segmenter, .. } = &codec?.splitter else { return None };
            let share = segmenter.share_without_id();
            (share > TOLERATED_SHARE_WITHOUT_ID).then(|| {
                format!(
                    "{:.0}% of the {side} pieces are absent from the model's vocabulary; its files \
                     may not belong together, and its output may be nonsense",
                    100.0 * share
                )
            })
        });
        warnings.collect()
    }

    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    /// The tokens before and after a source text, apart from language codes.
    pub(super) fn frame(&self) -> (Vec<u32>, Vec<u32>) {
        (Vec::from_iter(self.start), vec![self.end])
    }

    /// Cuts trusted text at its special tokens.
    pub(super) fn chunks<'a>(&self, text: &'a str) -> Vec<Chunk<'a>> {
        self.source.vocabulary.chunks(text, true)
    }

    /// The codes of the tokens that name languages, with their ids.
    pub(super) fn language_tokens(&self) -> Vec<(String, u32)> {
        let vocabulary = &self.source.vocabulary;
        let codes = vocabulary.pieces().iter().zip(0..).filter_map(|(piece, id)| {
            Some((self.kind.language_code(piece, vocabulary.is_special(id))?.to_owned(), id))
        });
        codes.collect()
    }

    fn codec(&self, side: Side) -> &Codec {
        self.target.as_ref().filter(|_| side == Side::Target).unwrap_or(&self.source)
    }

    fn vocabulary(&self, side: Side) -> &Arc<Vocabulary> {
        &self.codec(side).vocabulary
    }

    fn encode(&self, text: &str, side: Side, specials: bool) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        self.codec(side).encode(text, specials, &mut ids)?;
        Ok(ids)
    }
}
