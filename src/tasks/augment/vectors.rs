//! Word embeddings and their nearest neighbours.

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::AugmentError;
use crate::text::words::is_word_character;

/// Word vectors, searched exactly by cosine. Each word's neighbours are sought once.
#[derive(Clone, Debug)]
pub struct Vectors {
    count: usize,
    min_similarity: f32,
    words: Vec<String>,
    rows: FxHashMap<String, usize>,
    width: usize,
    /// Rows of length 1.
    values: Vec<f32>,
    neighbours: FxHashMap<usize, Vec<usize>>,
}

impl Vectors {
    /// A word will be replaced by one of its `count` nearest that have at least this cosine.
    pub fn new(count: usize, min_similarity: f32) -> Self {
        let (words, rows, width, values, neighbours) = Default::default();
        Vectors { count, min_similarity, words, rows, width, values, neighbours }
    }

    /// Adds a word, unless it is known already, has digits or signs, or has no direction.
    pub fn add(&mut self, word: &str, vector: &[f32]) -> Result<(), AugmentError> {
        if self.width == 0 {
            self.width = vector.len();
        } else if vector.len() != self.width {
            return Err(AugmentError::Dimensions { expected: self.width, found: vector.len() });
        }
        let is_letter = |c: char| c.is_alphabetic() || is_word_character(c) && !c.is_numeric();
        let norm = dot(vector, vector).sqrt();
        if word.chars().all(is_letter) && norm.is_normal() && !self.rows.contains_key(word) {
            self.rows.insert(word.to_owned(), self.words.len());
            self.words.push(word.to_owned());
            self.values.extend(vector.iter().map(|value| value / norm));
            self.neighbours.clear();
        }
        Ok(())
    }

    /// How many words it has.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(super) fn draw(&mut self, word: &str, random: &mut Rng) -> Option<&str> {
        let row = *self.rows.get(word).or_else(|| self.rows.get(&word.to_lowercase()))?;
        if !self.neighbours.contains_key(&row) {
            self.neighbours.insert(row, self.nearest(row));
        }
        random.choice(&self.neighbours[&row]).map(|&other| self.words[other].as_str())
    }

    fn nearest(&self, row: usize) -> Vec<usize> {
        let query = &self.values[row * self.width..][..self.width];
        let rows = self.values.par_chunks_exact(self.width).with_min_len(4096);
        let cosines = rows.map(|other| dot(query, other)).enumerate();
        let mut near: Vec<_> =
            cosines.filter(|(_, cosine)| *cosine >= self.min_similarity).collect();
        near.sort_by(|a, b| b.1.total_cmp(&a.1));
        let own = self.words[row].to_lowercase();
        let others = near.into_iter().map(|(other, _)| other);
        others.filter(|&other| self.words[other].to_lowercase() != own).take(self.count).collect()
    }
}

/// Eight separate sums let the compiler use vector instructions.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
