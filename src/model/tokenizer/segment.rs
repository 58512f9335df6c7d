//! SentencePiece's two ways to split normalised text into pieces.
//!
//! The libraries that read these models either scan the vocabulary at every character or let text
//! such as `</s>` turn into the special token, so the splitting is done here.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::vocabulary::{SPACE_MARK, Spelling, Vocabulary};

/// How far an unknown character scores below the worst piece.
const UNKNOWN_PENALTY: f64 = 10.0;

/// How pieces are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The split with the highest total score. Rounding breaks ties such as `0 00` against `00 0`,
    /// so sums have the precision of the library that Transformers uses for the model.
    Unigram { single_precision: bool },
    /// Repeatedly joins the two neighbours that form the best piece.
    Merges,
}

#[derive(Clone, Copy)]
struct Piece {
    score: f64,
    /// Absent when the model's own vocabulary lacks the piece.
    id: Option<u32>,
}

/// A stretch of the text, up to `end`, and its piece unless it is an unknown character.
#[derive(Clone, Copy)]
struct Span {
    end: usize,
    piece: Option<Piece>,
}

/// Scored pieces and the method that picks among them.
pub struct Segmenter {
    method: Method,
    pieces: FxHashMap<Box<str>, Piece>,
    longest: usize,
    /// Whether a piece reaches across the start of a word.
    spans_words: bool,
    unknown_score: f64,
}

impl Segmenter {
    pub fn new<'a>(
        method: Method,
        scored: impl Iterator<Item = (&'a str, f64)>,
        vocabulary: &Vocabulary,
    ) -> Self {
        let mut pieces = FxHashMap::<Box<str>, Piece>::default();
        pieces.reserve(scored.size_hint().1.unwrap_or(0));
        for (text, score) in scored {
            let id = vocabulary.id(text);
            if !id.is_some_and(|id| vocabulary.is_special(id)) {
                pieces.insert(text.into(), Piece { score, id });
            }
        }
        let worst = pieces.values().map(|piece| piece.score).fold(0.0, f64::min);
        Segmenter {
            method,
            longest: pieces.keys().map(|text| text.len()).max().unwrap_or(0),
            spans_words: pieces.keys().any(|text| text.rfind(SPACE_MARK).is_some_and(|at| at > 0)),
            unknown_score: worst - UNKNOWN_PENALTY,
            pieces,
        }
    }

    /// The share of the pieces that the model's vocabulary lacks.
    pub fn share_without_id(&self) -> f64 {
        let missing = self.pieces.values().filter(|piece| piece.id.is_none()).count();
        missing as f64 / self.pieces.len().max(1) as f64
    }

    /// Appends the ids of `text`, whose spaces are already marks.
    pub fn encode(&self, text: &str, vocabulary: &Vocabulary, ids: &mut Vec<u32>) {
        let spans = match self.method {
            Method::Unigram { single_precision } => self.best_path(text, single_precision),
            Method::Merges => self.merge(text),
        };
        let mut start = 0;
        for run in spans.chunk_by(|left, right| left.piece.is_none() && right.piece.is_none()) {
            let Span { end, piece } = run[run.len() - 1];
            match piece {
                Some(piece) => ids.extend(piece.id.or(vocabulary.unknown)),
                None => encode_unknown(&text[start..end], vocabulary, ids),
            }
            start = end;
        }
    }

    fn best_path(&self, text: &str, single_precision: bool) -> Vec<Span> {
        #[derive(Clone, Copy)]
        struct Best {
            score: f64,
            start: usize,
            piece: Option<Piece>,
        }
        let round = |sum: f64| if single_precision { f64::from(sum as f32) } else { sum };
        let mut best =
            vec![Best { score: f64::NEG_INFINITY, start: 0, piece: None }; text.len() + 1];
        best[0].score = 0.0;
        for (start, _) in text.char_indices() {
            let so_far = best[start].score;
            for (offset, character) in text[start..].char_indices() {
                let leaves_word = character == SPACE_MARK && !self.spans_words;
                if offset > 0 && (offset >= self.longest || leaves_word) {
                    break;
                }
                let end = start + offset + character.len_utf8();
                let piece = self.pieces.get(&text[start..end]).copied();
                let score = match piece {
                    Some(piece) => round(so_far + piece.score),
                    None if offset == 0 => round(so_far + self.unknown_score),
                    None => continue,
                };
                if score > best[end].score {
                    best[end] = Best { score, start, piece };
                }
            }
        }
        let (mut spans, mut end) = (Vec::new(), text.len());
        while end > 0 {
            spans.push(Span { end, piece: best[end].piece });
            end = best[end].start;
        }
        spans.reverse();
        spans
    }

    fn merge(&self, text: &str) -> Vec<Span> {
        // Symbols are named by the byte they start at. A symbol that was joined to the one before
        // it ends at 0.
        let mut end_of = vec![0; text.len() + 1];
        let mut start_before = vec![0; text.len() + 1];
        for (start, character) in text.char_indices() {
            end_of[start] = start + character.len_utf8();
            start_before[end_of[start]] = start;
        }
        let join_at = |start: usize, end_of: &[usize]| {
            let end = end_of[end_of[start]];
            let piece = self.pieces.get(text.get(start..end)?)?;
            Some((Score(piece.score), Reverse(start), end))
        };
        let mut joins: BinaryHeap<_> =
            text.char_indices().filter_map(|(start, _)| join_at(start, &end_of)).collect();
        while let Some((_, Reverse(start), end)) = joins.pop() {
            let middle = end_of[start];
            if middle == 0 || end_of[middle] != end {
                continue;
            }
            (end_of[start], end_of[middle], start_before[end]) = (end, 0, start);
            joins.extend(join_at(start, &end_of));
            if start > 0 {
                joins.extend(join_at(start_before[start], &end_of));
            }
        }
        let (mut spans, mut start) = (Vec::new(), 0);
        while start < text.len() {
            let end = end_of[start];
            spans.push(Span { end, piece: self.pieces.get(&text[start..end]).copied() });
            start = end;
        }
        spans
    }
}

/// Characters that no piece covers may still be in a joint vocabulary, or be spelled as bytes.
fn encode_unknown(text: &str, vocabulary: &Vocabulary, ids: &mut Vec<u32>) {
    if vocabulary.spelling == (Spelling::Marked { byte_fallback: true }) {
        let byte_id = |byte| vocabulary.id(&format!("<0x{byte:02X}>")).or(vocabulary.unknown);
        ids.extend(text.bytes().filter_map(byte_id));
    } else {
        ids.extend(vocabulary.text_id(text).or(vocabulary.unknown));
    }
}

#[derive(PartialEq)]
struct Score(f64);

impl Eq for Score {}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
