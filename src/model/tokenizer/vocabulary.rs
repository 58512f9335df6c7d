//! Tokens by id and by text, and the way from tokens back to text.

use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::model::error::{ModelError, Result};

/// SentencePiece's sign for a space.
pub const SPACE_MARK: char = '▁';

/// A token that is found in the text as it stands, before the rest is split.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AddedToken {
    pub id: u32,
    pub content: String,
    /// Whether it controls the model rather than standing for text.
    pub special: bool,
    /// Whether it swallows the white space before it.
    pub lstrip: bool,
    /// Whether it swallows the white space after it.
    pub rstrip: bool,
}

impl AddedToken {
    pub fn special(content: impl Into<String>, id: usize) -> Self {
        AddedToken { id: id as u32, content: content.into(), special: true, ..Self::default() }
    }
}

/// A stretch of a text that was cut at its added tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk<'a> {
    Text(&'a str),
    Token(u32),
}

/// How pieces spell text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// [`SPACE_MARK`] for a space, and perhaps `<0xC4>` for a byte.
    Marked { byte_fallback: bool },
    /// One printable character for each byte.
    Bytes,
    /// `##` before a piece that continues a word.
    WordPiece,
}

/// The tokens of one side of a model.
pub struct Vocabulary {
    /// Empty for a row of the table that has no token.
    pieces: Vec<Box<str>>,
    ids: FxHashMap<Box<str>, u32>,
    special: Vec<bool>,
    added: Vec<AddedToken>,
    finder: AhoCorasick,
    pub unknown: Option<u32>,
    pub spelling: Spelling,
}

impl Vocabulary {
    /// Fails if a piece does not fit an embedding table of `rows`.
    pub fn new<S: AsRef<str>>(
        path: &Path,
        rows: usize,
        pieces: impl IntoIterator<Item = (S, u32)>,
        mut added: Vec<AddedToken>,
        spelling: Spelling,
    ) -> Result<Self> {
        // Published models leave out rows for tokens that only pretraining used, such as `<mask>`.
        let rowless: Vec<AddedToken> =
            added.extract_if(.., |token| token.special && token.id as usize >= rows).collect();
        added.retain(|token| !token.content.is_empty());
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(added.iter().map(|token| &token.content))
            .map_err(|error| ModelError::invalid(path, error))?;
        let mut vocabulary = Vocabulary {
            pieces: vec![Box::default(); rows],
            ids: FxHashMap::with_capacity_and_hasher(rows, Default::default()),
            special: vec![false; rows],
            added: Vec::new(),
            finder,
            unknown: None,
            spelling,
        };
        for (piece, id) in pieces {
            if rowless.iter().all(|token| token.id != id) {
                vocabulary.insert(path, piece.as_ref(), id)?;
            }
        }
        for token in &added {
            vocabulary.insert(path, &token.content, token.id)?;
            vocabulary.special[token.id as usize] |= token.special;
        }
        vocabulary.added = added;
        vocabulary.unknown = vocabulary.id("<unk>").or(vocabulary.id("[UNK]"));
        Ok(vocabulary)
    }

    fn insert(&mut self, path: &Path, piece: &str, id: u32) -> Result<()> {
        let rows = self.pieces.len();
        *self.pieces.get_mut(id as usize).ok_or_else(|| {
            let reason =
                format!("token `{piece}` has id {id}, but the model has only {rows} tokens");
            ModelError::invalid(path, reason)
        })? = piece.into();
        self.ids.insert(piece.into(), id);
        Ok(())
    }

    /// Every row's piece, by id.
    pub fn pieces(&self) -> &[Box<str>] {
        &self.pieces
    }

    pub fn piece(&self, id: u32) -> &str {
        self.pieces.get(id as usize).map_or("", |piece| piece)
    }

    pub fn id(&self, piece: &str) -> Option<u32> {
        self.ids.get(piece).copied()
    }

    /// The id of a piece that stands for text.
    pub fn text_id(&self, piece: &str) -> Option<u32> {
        self.id(piece).filter(|&id| !self.is_special(id))
    }

    /// Whether `id` stands for no text. That includes the unknown token and rows without a token.
    pub fn is_special(&self, id: u32) -> bool {
        self.piece(id).is_empty() || self.special[id as usize] || Some(id) == self.unknown
    }

    /// Cuts `text` at its added tokens. Without `specials`, the special ones stay in the text.
    pub fn chunks<'a>(&self, text: &'a str, specials: bool) -> Vec<Chunk<'a>> {
        let (mut chunks, mut start) = (Vec::new(), 0);
        for found in self.finder.find_iter(text) {
            let token = &self.added[found.pattern()];
            if (self.special[token.id as usize] && !specials) || found.start() < start {
                continue;
            }
            let (before, after) = (&text[start..found.start()], &text[found.end()..]);
            chunks.push(Chunk::Text(if token.lstrip { before.trim_end() } else { before }));
            chunks.push(Chunk::Token(token.id));
            start = text.len() - if token.rstrip { after.trim_start() } else { after }.len();
        }
        chunks.push(Chunk::Text(&text[start..]));
        chunks.retain(|chunk| *chunk != Chunk::Text(""));
        chunks
    }

    /// The text of `ids`, with `special` in the place of each token that stands for none.
    pub fn spell(&self, ids: &[u32], special: &str) -> String {
        let mut bytes = Vec::with_capacity(ids.len() * 6);
        let mut is_first = true;
        for &id in ids {
            if self.is_special(id) {
                if self.spelling == Spelling::WordPiece && !is_first && !special.is_empty() {
                    bytes.push(b' ');
                }
                bytes.extend(special.bytes());
                is_first &= special.is_empty();
            } else {
                self.spell_piece(self.piece(id), is_first, &mut bytes);
                is_first = false;
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The first piece of a text loses the space that tokenising put before it.
    fn spell_piece(&self, piece: &str, is_first: bool, bytes: &mut Vec<u8>) {
        match self.spelling {
            Spelling::Marked { byte_fallback } => {
                if let Some(byte) = fallback_byte(piece).filter(|_| byte_fallback) {
                    return bytes.push(byte);
                }
                for (index, part) in piece.split(SPACE_MARK).enumerate() {
                    bytes.extend((index > 0 && !is_first).then_some(b' '));
                    bytes.extend(part.bytes());
                }
            }
            Spelling::Bytes => match piece.chars().map(spelled_byte).collect::<Option<Vec<u8>>>() {
                Some(spelled) => bytes.extend(spelled),
                None => bytes.extend(piece.bytes()),
            },
            Spelling::WordPiece => match piece.strip_prefix("##") {
                Some(rest) if !is_first => bytes.extend(rest.bytes()),
                _ => bytes.extend((!is_first).then_some(b' ').into_iter().chain(piece.bytes())),
            },
        }
    }
}

fn fallback_byte(piece: &str) -> Option<u8> {
    u8::from_str_radix(piece.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok()
}

/// Byte-level BPE writes printable Latin-1 as itself, and the other bytes in order from U+0100.
fn spelled_byte(character: char) -> Option<u8> {
    match u32::from(character) {
        code @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7f) as u8),
        0x143 => Some(0xad),
        _ => None,
    }
}
