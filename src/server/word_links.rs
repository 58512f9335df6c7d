//! Links the words of a translation to those of its source, as OPUS-CAT's plugins need to put
//! tags back.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::tasks::engine::Alignment;

/// The words and marks of a text. Each takes the space before it, so that together they are the
/// whole text but for space at its end.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let visible = text.split_word_bound_indices().filter(|(_, word)| !word.trim().is_empty());
    let ends = visible.map(|(start, word)| start + word.len());
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end)).collect()
}

/// For each target word, the source word that its tokens attend to most. Without attention, it
/// is the word at the same place in the text.
pub fn links(source: &[Range<usize>], target: &[Range<usize>], found: &Alignment) -> Vec<usize> {
    let word_of = |words: &[Range<usize>], token: &Range<usize>| {
        let word = words.partition_point(|word| word.end <= token.start);
        (!token.is_empty() && word < words.len()).then_some(word)
    };
    let mut attention = vec![Vec::new(); target.len()];
    for (token, row) in found.target_spans.iter().zip(&found.weights) {
        let Some(word) = word_of(target, token) else { continue };
        attention[word].resize(source.len(), 0.0);
        for (token, weight) in found.source_spans.iter().zip(row) {
            word_of(source, token).into_iter().for_each(|at| attention[word][at] += weight);
        }
    }
    let link = |(word, row): (usize, &Vec<f32>)| {
        let most = (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
        most.unwrap_or(word * source.len() / target.len())
    };
    attention.iter().enumerate().map(link).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_follow_the_summed_attention_of_their_tokens() {
        let (source, target) = (words("red boathouse."), words("hangar  rouge."));
        assert_eq!(target, [0..6, 6..13, 13..14]);
        let found = Alignment {
            source_spans: vec![0..3, 4..8, 8..13, 13..14],
            target_spans: vec![0..6, 8..13, 13..14],
            weights: vec![
                vec![0.4, 0.3, 0.3, 0.0],
                vec![0.8, 0.1, 0.0, 0.1],
                vec![0.0, 0.0, 0.1, 0.9],
            ],
        };
        assert_eq!(links(&source, &target, &found), [1, 0, 2]);
        assert_eq!(links(&source, &target, &Alignment::default()), [0, 1, 2]);
    }
}
