//! What people said of translations, as an estimator learns it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::metrics::{Alignment, Step};
use crate::tasks::estimate::word_ranges;
use crate::text::Triplet;

/// Which words of a source and its translation are bad.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WordTags {
    /// The bytes of the source's words and of the translation's.
    pub words: [Vec<Range<usize>>; 2],
    /// For source words, target words and gaps. The source's may be empty.
    pub bad: [Vec<bool>; 3],
}

/// A translation with a score, word tags or both.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judged {
    /// The source and the translation.
    pub texts: [String; 2],
    /// Higher is better.
    pub score: Option<f32>,
    /// Its words' tags.
    pub tags: Option<WordTags>,
}

impl Judged {
    /// Labels a draft by TER's alignment with its correction. Its score is 1 less its HTER, and
    /// words that were replaced, deleted or moved are bad, as are gaps where words were added.
    pub fn from_correction(Triplet { src, mt, pe }: &Triplet) -> Self {
        let words = [src, mt, pe].map(|text| word_ranges(text, false));
        let spelled = |text: &str, words: &[Range<usize>]| {
            words.iter().map(|word| text[word.clone()].to_owned()).collect::<Vec<_>>()
        };
        let alignment = Alignment::new(&spelled(mt, &words[1]), &spelled(pe, &words[2]));
        let order = &alignment.order;
        let (mut bad, mut gaps, mut next) =
            (vec![true; order.len()], vec![false; order.len() + 1], 0);
        let in_place = crate::text::common(&(0..order.len()).collect::<Vec<_>>(), order);
        in_place.into_iter().for_each(|(word, _)| bad[word] = false);
        for &step in &alignment.steps {
            match step {
                Step::Insert => gaps[order.get(next).copied().unwrap_or(order.len())] = true,
                _ => bad[order[next]] |= step != Step::Keep,
            }
            next += usize::from(step != Step::Insert);
        }
        let rate = (alignment.edits() as f32 / words[2].len().max(1) as f32).min(1.0);
        let [source, target, _] = words;
        let tags = WordTags { words: [source, target], bad: [Vec::new(), bad, gaps] };
        Judged { texts: [src.clone(), mt.clone()], score: Some(1.0 - rate), tags: Some(tags) }
    }

    /// Takes tokenised texts with WMT's tags: gaps and words in turn, or words alone. The error
    /// says what does not fit.
    pub fn from_tags(
        texts: [String; 2],
        target: &[bool],
        source: Option<&[bool]>,
    ) -> Result<Self, String> {
        let words = texts.each_ref().map(|text| word_ranges(text, true));
        let count = words[1].len();
        let [bad, gaps] = match target.len() {
            tags if tags == 2 * count + 1 => {
                [1, 0].map(|first| target.iter().copied().skip(first).step_by(2).collect())
            }
            tags if tags == count => [target.to_vec(), Vec::new()],
            tags => {
                return Err(format!(
                    "there are {tags} tags for {count} words; expected {count} or {}",
                    2 * count + 1
                ));
            }
        };
        if let Some(tags) = source.filter(|tags| tags.len() != words[0].len()) {
            return Err(format!(
                "there are {} source tags for {} words",
                tags.len(),
                words[0].len()
            ));
        }
        let bad = [source.unwrap_or_default().to_vec(), bad, gaps];
        Ok(Judged { texts, score: None, tags: Some(WordTags { words, bad }) })
    }
}

/// Gives a scored translation the tags that another has for the same text, however it is spaced.
pub(super) fn merged(all: &[Judged]) -> Vec<Judged> {
    let key = |judged: &Judged| {
        judged.texts.each_ref().map(|text| text.split_whitespace().collect::<String>())
    };
    let (tagged, mut merged): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|judged| judged.score.is_none());
    let untagged = merged.iter().enumerate().filter(|(_, judged)| judged.tags.is_none());
    let mut places: FxHashMap<_, _> =
        untagged.map(|(place, judged)| (key(judged), place)).collect();
    for judged in tagged {
        match places.remove(&key(&judged)).zip(judged.tags.clone()) {
            Some((place, WordTags { words, bad })) => {
                let words = [0, 1].map(|side| {
                    respaced(&words[side], &judged.texts[side], &merged[place].texts[side])
                });
                merged[place].tags = Some(WordTags { words, bad });
            }
            None => merged.push(judged),
        }
    }
    merged
}

/// Where words of `old` are in `new`, which differs only in its white space.
fn respaced(words: &[Range<usize>], old: &str, new: &str) -> Vec<Range<usize>> {
    let visible = |text: &str| {
        text.char_indices()
            .filter(|(_, next)| !next.is_whitespace())
            .map(|(at, next)| at..at + next.len_utf8())
            .collect::<Vec<_>>()
    };
    let (old, new) = (visible(old), visible(new));
    let before = |at: usize| old.partition_point(|character| character.start < at);
    words.iter().map(|word| new[before(word.start)].start..new[before(word.end) - 1].end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrections_give_tags_and_a_score() {
        let [src, mt, pe] = ["", "heute a b x c d .", "a b y c neu d heute ."].map(String::from);
        let Judged { score, tags, .. } = Judged::from_correction(&Triplet { src, mt, pe });
        let marked =
            |tags: &[bool]| (0..tags.len()).filter(|&index| tags[index]).collect::<Vec<_>>();
        let [_, words, gaps] = tags.unwrap().bad;
        // One move, one replacement and one insertion, in eight words.
        assert_eq!((marked(&words), marked(&gaps), score), (vec![0, 3], vec![5], Some(0.625)));
    }

    #[test]
    fn tags_of_tokenised_text_join_the_score_of_the_same_text() {
        let scored =
            Judged {
                texts: ["Open it.".into(), "Öffne es.".into()], score: Some(1.0), tags: None
            };
        let tagged = Judged::from_tags(
            ["Open it .".into(), "Öffne es .".into()],
            &[false, false, true],
            None,
        )
        .unwrap();
        let [both] = &merged(&[tagged, scored])[..] else { panic!("not merged") };
        assert_eq!(both.tags.as_ref().unwrap().words[1], [0..6, 7..9, 9..10]);
        assert!(
            Judged::from_tags(both.texts.clone(), &[false; 4], None)
                .unwrap_err()
                .contains("expected 2 or 5")
        );
    }
}
