//! Puts tags into a translation by word alignment, keeping their nesting.

use std::ops::Range;

use super::mask::Mark;
use crate::tasks::engine::Alignment;
use crate::text::passage::Role;
use crate::text::words::{fold, is_inside_word, words};

/// A target word joins a tag's span if it draws more than this share of its attention from inside it.
const MEMBERSHIP: f32 = 0.45;
/// The cost of each word by which a span outgrows its source. Words such as `Sie` attend to what follows them.
const SURPLUS_COST: f32 = 0.2;
/// Below this share for its best word, a span's place is a guess.
const CONFIDENCE: f32 = 0.25;
/// With more marks than this in a sentence, all keep their order. That also bounds the recursion.
const MOST_MOVABLE: usize = 128;

/// Which words of a translation came from which words of its source.
pub(super) struct WordAlignment<'a> {
    source: &'a str,
    target: &'a str,
    source_words: Vec<Range<usize>>,
    target_words: Vec<Range<usize>>,
    /// For each target word, running sums of its shares in the source words, from 0 to 1.
    sums: Vec<Vec<f32>>,
}

impl<'a> WordAlignment<'a> {
    pub fn new(source: &'a str, target: &'a str, attention: &Alignment) -> Self {
        let (source_words, target_words) = (words(source), words(target));
        let mut shares = vec![vec![0.0; source_words.len()]; target_words.len()];
        let columns: Vec<_> =
            attention.source_spans.iter().map(|token| overlapping(&source_words, token)).collect();
        for (token, weights) in attention.target_spans.iter().zip(&attention.weights) {
            for row in &mut shares[overlapping(&target_words, token)] {
                for (words, weight) in columns.iter().zip(weights) {
                    row[words.clone()]
                        .iter_mut()
                        .for_each(|share| *share += weight / words.len() as f32);
                }
            }
        }
        shares.iter_mut().for_each(|row| normalise(row));
        // Some source words draw attention from everywhere.
        for column in 0..source_words.len() {
            let total: f32 = shares.iter().map(|row| row[column]).sum();
            shares.iter_mut().for_each(|row| row[column] /= total.max(0.25).sqrt());
        }
        // A name or number that each side has once needs no guessing.
        let (folded_source, folded_target) = (fold(source), fold(target));
        for (column, word) in source_words.iter().enumerate() {
            let word = &folded_source[word.clone()];
            if (word.len() > 3 || !word.chars().all(char::is_alphabetic))
                && only(&folded_source, &source_words, word).is_some()
                && let Some(row) = only(&folded_target, &target_words, word)
            {
                shares.iter_mut().for_each(|row| row[column] *= 0.5);
                shares[row].fill(0.0);
                shares[row][column] = 1.0;
            }
        }
        let running = |mut row: Vec<f32>| {
            normalise(&mut row);
            let sums = row.into_iter().scan(0.0, |sum, share| {
                *sum += share;
                Some(*sum)
            });
            [0.0].into_iter().chain(sums).collect()
        };
        WordAlignment {
            source,
            target,
            source_words,
            target_words,
            sums: shares.into_iter().map(running).collect(),
        }
    }

    /// Each mark's index and its offset in the target, in the order to write them, and whether all places are sure.
    pub fn place(&self, marks: &[Mark]) -> (Vec<(usize, usize)>, bool) {
        let mut placer = Placer {
            alignment: self,
            marks,
            placed: Vec::new(),
            is_sure: marks.len() <= MOST_MOVABLE,
        };
        // A tag whose partner is in another sentence is a fence: nothing may move across it.
        let (mut source_start, mut target_start) = (0, 0);
        let mut siblings = Vec::new();
        for node in tree(marks) {
            let mark = &marks[node.first];
            if node.last.is_some()
                || !matches!(mark.span.role, Role::Open | Role::Close)
                    && marks.len() <= MOST_MOVABLE
            {
                siblings.push(node);
                continue;
            }
            let fence = self.cut(mark).max(target_start);
            placer.place(
                &std::mem::take(&mut siblings),
                source_start..mark.at,
                target_start..fence,
            );
            placer.placed.push((node.first, fence));
            (source_start, target_start) = (mark.at, fence);
        }
        placer.place(&siblings, source_start..self.source.len(), target_start..self.target.len());
        (placer.placed, placer.is_sure)
    }

    /// The offset beside the translation of the word that precedes `at` or, if `leads`, follows it.
    pub fn beside(&self, at: usize, leads: bool) -> usize {
        let next = self.source_words.partition_point(|word| word.end <= at);
        let is_inside = self.source_words.get(next).is_some_and(|word| word.start < at);
        if next == 0 && !is_inside {
            return 0;
        }
        if next == self.source_words.len() {
            return self.target.len();
        }
        let anchor = if leads || is_inside { next } else { next - 1 };
        let share = |row: &usize| self.share(*row, &(anchor..anchor + 1));
        let best = (0..self.target_words.len()).max_by(|a, b| share(a).total_cmp(&share(b)));
        best.map_or(0, |row| {
            if leads { self.target_words[row].start } else { self.target_words[row].end }
        })
    }

    /// The stretch within `bounds` that best translates a stretch of the source, and its best word's share.
    pub fn translation_of(
        &self,
        source: &Range<usize>,
        bounds: &Range<usize>,
    ) -> Option<(Range<usize>, f32)> {
        let inside = overlapping(&self.source_words, source);
        let (first, last) =
            (self.source_words[inside.clone()].first()?, self.source_words[inside.clone()].last()?);
        // Words that were copied keep their tags exactly, as in H<sub>2</sub>O.
        let phrase = &self.source[first.start..last.end];
        let mut copies = self.target[bounds.clone()]
            .match_indices(phrase)
            .map(|(start, _)| bounds.start + start);
        if let (Some(start), None) = (copies.next(), copies.next())
            && !is_inside_word(self.target, start)
            && !is_inside_word(self.target, start + phrase.len())
            && (phrase.len() > 3 || !phrase.chars().all(char::is_lowercase))
        {
            return Some((
                start + source.start.saturating_sub(first.start)
                    ..start + source.end.min(last.end) - first.start,
                1.0,
            ));
        }
        let is_word =
            |text: &str, word: &Range<usize>| text[word.clone()].starts_with(char::is_alphanumeric);
        let may_be_edge = |row: usize, edge| {
            is_word(self.target, &self.target_words[row]) || !is_word(self.source, edge)
        };
        let mut best: Option<(f32, Range<usize>)> = None;
        let rows = self.words_within(bounds);
        for start in rows.clone().filter(|&row| may_be_edge(row, first)) {
            let mut sum = 0.0;
            for row in start..rows.end {
                sum += self.share(row, &inside) - MEMBERSHIP;
                let score = sum
                    - SURPLUS_COST
                        * (row + 1 - start).saturating_sub(inside.len() + inside.len() / 4) as f32;
                // A span does not end inside `d'eau`.
                let is_elided = self.target[self.target_words[row].end..]
                    .strip_prefix(['\'', '’'])
                    .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
                if may_be_edge(row, last)
                    && !is_elided
                    && best.as_ref().is_none_or(|(best, _)| score > *best)
                {
                    best = Some((score, start..row + 1));
                }
            }
        }
        let (_, rows) = best?;
        let confidence = rows.clone().map(|row| self.share(row, &inside)).fold(0.0, f32::max);
        Some((self.target_words[rows.start].start..self.target_words[rows.end - 1].end, confidence))
    }

    /// The offset that best parts the translation of what precedes a mark from that of what follows.
    fn cut(&self, mark: &Mark) -> usize {
        let before = 0..self.source_words.partition_point(|word| word.end <= mark.at);
        let (mut score, mut best, mut cut) = (0.0, 0.0, 0);
        for row in 0..self.target_words.len() {
            score += self.share(row, &before) - 0.5;
            if score > best {
                (best, cut) = (score, row + 1);
            }
        }
        match mark.leads {
            true => self.target_words.get(cut).map_or(self.target.len(), |word| word.start),
            false => self.target_words[..cut].last().map_or(0, |word| word.end),
        }
    }

    fn share(&self, row: usize, source_words: &Range<usize>) -> f32 {
        self.sums[row][source_words.end] - self.sums[row][source_words.start]
    }

    fn words_within(&self, bounds: &Range<usize>) -> Range<usize> {
        let start = self.target_words.partition_point(|word| word.start < bounds.start);
        start..self.target_words.partition_point(|word| word.end <= bounds.end).max(start)
    }
}

fn overlapping(words: &[Range<usize>], range: &Range<usize>) -> Range<usize> {
    let start = words.partition_point(|word| word.end <= range.start);
    start..if range.is_empty() {
        start
    } else {
        words.partition_point(|word| word.start < range.end).max(start)
    }
}

fn normalise(row: &mut [f32]) {
    let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    row.iter_mut().for_each(|share| *share /= total);
}

/// The index of the word, if the text has it exactly once.
fn only(text: &str, words: &[Range<usize>], word: &str) -> Option<usize> {
    let mut found = (0..words.len()).filter(|&index| text[words[index].clone()] == *word);
    found.next().filter(|_| found.next().is_none())
}

/// A single mark, or a pair and the marks inside it.
struct Node {
    first: usize,
    last: Option<usize>,
    children: Vec<Node>,
}

fn tree(marks: &[Mark]) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    for (index, mark) in marks.iter().enumerate() {
        let opens_it = |node: &Node| Some(marks[node.first].span.range.start) == mark.span.partner;
        match (marks.len() <= MOST_MOVABLE).then(|| nodes.iter().rposition(opens_it)).flatten() {
            Some(open) => {
                nodes[open].children = nodes.split_off(open + 1);
                nodes[open].last = Some(index);
            }
            None => nodes.push(Node { first: index, last: None, children: Vec::new() }),
        }
    }
    nodes
}

struct Placer<'a> {
    alignment: &'a WordAlignment<'a>,
    marks: &'a [Mark],
    placed: Vec<(usize, usize)>,
    is_sure: bool,
}

impl Placer<'_> {
    /// Places siblings that lie in `source`, side by side within `bounds`.
    fn place(&mut self, nodes: &[Node], source: Range<usize>, bounds: Range<usize>) {
        let mut places = self.pairs(nodes, &source, &bounds);
        let mut previous = bounds.start;
        for (index, node) in nodes.iter().enumerate() {
            if places.iter().all(|(placed, _)| *placed != index) {
                // Single marks keep their order among themselves, and stay outside the pairs.
                let mark = &self.marks[node.first];
                let offset = self.alignment.beside(mark.at, mark.leads).clamp(previous, bounds.end);
                let around =
                    places.iter().find(|(_, place)| place.start < offset && offset < place.end);
                previous = around
                    .map_or(offset, |(_, place)| if mark.leads { place.start } else { place.end });
                places.push((index, previous..previous));
            }
        }
        places.sort_by_key(|(index, place)| (place.start, place.end, *index));
        for (index, place) in places {
            let node = &nodes[index];
            self.placed.push((node.first, place.start));
            if let Some(last) = node.last {
                self.place(&node.children, self.content(node), place.clone());
                self.placed.push((last, place.end));
            }
        }
    }

    fn content(&self, node: &Node) -> Range<usize> {
        self.marks[node.first].at..self.marks[node.last.unwrap_or(node.first)].at
    }

    /// Gives each pair that has words its own stretch of the target, the surest pair first.
    fn pairs(
        &mut self,
        nodes: &[Node],
        source: &Range<usize>,
        bounds: &Range<usize>,
    ) -> Vec<(usize, Range<usize>)> {
        let alignment = self.alignment;
        let size = |range: &Range<usize>| alignment.source[range.clone()].replace(' ', "").len();
        let mut pairs: Vec<(usize, Range<usize>)> =
            nodes.iter().map(|node| self.content(node)).enumerate().collect();
        pairs.retain(|(_, content)| size(content) > 0);
        let cover_all =
            pairs.iter().map(|(_, content)| size(content)).sum::<usize>() == size(source);
        let confidence = |content: &Range<usize>| {
            alignment.translation_of(content, bounds).map_or(0.0, |found| found.1)
        };
        pairs.sort_by_cached_key(|(_, content)| -(1000.0 * confidence(content)) as i32);

        let mut free = vec![bounds.clone()];
        let mut places = Vec::new();
        for (index, content) in &pairs {
            let found = free
                .iter()
                .enumerate()
                .filter_map(|(gap, room)| Some((gap, alignment.translation_of(content, room)?)));
            let found = found.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1));
            self.is_sure &= found.as_ref().is_some_and(|(_, found)| found.1 >= CONFIDENCE)
                || cover_all && pairs.len() == 1;
            if let Some((gap, (place, _))) = found {
                let room = free.swap_remove(gap);
                free.extend([room.start..place.start, place.end..room.end]);
                places.push((*index, place));
            }
        }
        // Where no source text lies outside the pairs, no target text does either.
        if cover_all {
            places.sort_by_key(|(_, place)| place.start);
            let mut start = bounds.start;
            let count = places.len();
            for (position, (_, place)) in places.iter_mut().enumerate() {
                let gap = &alignment.target[start..place.start];
                place.start -= gap.trim_start().len();
                if position + 1 == count {
                    place.end += alignment.target[place.end..bounds.end].trim_end().len();
                }
                start = place.end;
            }
        }
        places
    }
}
