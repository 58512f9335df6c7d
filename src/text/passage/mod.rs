//! A segment's protected spans, sentences and clauses.

mod boundaries;
mod icu;
mod spans;
mod syntax;

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::words::is_unspaced;
use super::{Glossary, Language, Markup};
pub(crate) use boundaries::is_quote;
pub(crate) use icu::choice_head;
pub(crate) use spans::{Like, Role, Span};
pub(crate) use syntax::{is_positional, specifiers};

/// A segment, or a branch of an ICU choice in one. All offsets count from the segment's start.
pub(crate) struct Passage<'a> {
    pub markup: &'a Markup,
    pub spans: Vec<Span>,
    pub range: Range<usize>,
    language: Language,
    /// What `#` stands for.
    count: Option<Like>,
    /// The passage as plain text of the same length: values are a word, other spans and wraps are
    /// blank, and a line feed is a real break.
    shadow: String,
}

impl<'a> Passage<'a> {
    pub fn new(markup: &'a Markup, glossary: &Glossary, language: Language) -> Self {
        Passage::within(markup, 0..markup.text.len(), glossary, language, None)
    }

    fn within(
        markup: &'a Markup,
        range: Range<usize>,
        glossary: &Glossary,
        language: Language,
        count: Option<Like>,
    ) -> Self {
        let spans = spans::find(markup, range.clone(), glossary, count);
        let mut passage = Passage { markup, spans, range, language, count, shadow: String::new() };
        passage.shadow = passage.cast_shadow();
        passage
    }

    pub fn text(&self) -> &'a str {
        &self.markup.text
    }

    /// The branches of the ICU choices that stand directly in this passage.
    pub fn branches(&self, glossary: &Glossary) -> Vec<Passage<'a>> {
        let mut branches = Vec::new();
        for choice in icu::choices(self.markup, self.range.clone()) {
            for branch in choice.branches {
                let selector = self.text()[..branch.start - 1].trim_end();
                let like = if selector.ends_with("one") || selector.ends_with("=1") {
                    Like::One
                } else {
                    Like::Count
                };
                let count = choice.is_plural.then_some(like).or(self.count);
                branches.push(Passage::within(self.markup, branch, glossary, self.language, count));
            }
        }
        branches
    }

    /// The spans that lie in a range.
    pub fn spans_in(&self, range: &Range<usize>) -> &[Span] {
        let first = self.spans.partition_point(|span| span.range.start < range.start);
        &self.spans
            [first..first + self.spans[first..].partition_point(|span| span.range.end <= range.end)]
    }

    /// The stretches of a range that are not protected.
    pub fn prose(&self, range: &Range<usize>) -> impl Iterator<Item = &'a str> {
        let (text, mut end) = (self.text(), range.start);
        let stops = self
            .spans_in(range)
            .iter()
            .map(|span| span.range.clone())
            .chain(std::iter::once(range.end..range.end));
        stops.map(move |stop| &text[std::mem::replace(&mut end, stop.end)..stop.start])
    }

    /// Whether a range is far too long for any model, which is cheaper to tell than its tokens.
    pub fn is_oversized(&self, range: &Range<usize>) -> bool {
        const MOST_BYTES: usize = 8192;
        const MOST_VALUES: usize = 256;
        let values = self.spans_in(range).iter().filter(|span| matches!(span.role, Role::Value(_)));
        self.prose(range).map(str::len).sum::<usize>() > MOST_BYTES || values.count() > MOST_VALUES
    }

    /// The sentences that have something to translate, without the spaces, bullets and tags around them.
    pub fn sentences(&self) -> Vec<Range<usize>> {
        let sentences = boundaries::sentences(&self.shadow, &self.language).into_iter();
        let mut end = self.range.start;
        sentences
            .filter_map(|sentence| {
                let text = self.shadow[sentence.clone()].trim_start();
                let start =
                    sentence.end - text.len() + boundaries::list_marker(text, &self.language);
                let sentence = self.trim(
                    self.range.start + start..self.range.start + sentence.end,
                    end..self.range.end,
                )?;
                end = sentence.end;
                Some(sentence)
            })
            .collect()
    }

    /// Cuts the whole passage into stretches of one sentence each, with everything around it.
    pub fn partition(&self) -> Vec<Range<usize>> {
        let mut parts: Vec<Range<usize>> = Vec::new();
        for sentence in boundaries::sentences(&self.shadow, &self.language) {
            let sentence = self.range.start + sentence.start..self.range.start + sentence.end;
            if self.trim(sentence.clone(), sentence.clone()).is_none() {
                continue;
            }
            let start = parts.last_mut().map_or(self.range.start, |last| {
                last.end =
                    self.span_around(sentence.start).map_or(sentence.start, |span| span.range.end);
                last.end
            });
            parts.push(start..self.range.end);
        }
        parts
    }

    /// The words of a range on one line, without tags and placeholders.
    pub fn plain(&self, range: &Range<usize>) -> String {
        let mut plain = String::with_capacity(range.len());
        let mut spans = self.spans_in(range).iter();
        for prose in self.prose(range) {
            plain.push_str(prose);
            match spans.next().map(|span| (span.role, span.range.clone())) {
                Some((Role::Value(Like::Term), range)) => plain.push_str(&self.text()[range]),
                Some((Role::Letter(letter), _)) => plain.push(letter),
                Some((Role::Value(_) | Role::Gap | Role::Break, _)) => plain.push(' '),
                _ => {}
            }
        }
        plain.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The placeholders and tags that a translation must have too, without the file's own codes.
    pub fn placeholders(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for Span { range, .. } in self.spans_in(range) {
            let raw = &self.text()[range.clone()];
            if let Some(head) = choice_head(raw) {
                found.push(range.start..range.start + head.len());
            } else if self.markup.touches_code(range) || raw.starts_with("{\\") {
                continue;
            } else if raw.starts_with('<') {
                found.push(range.clone());
            } else if raw.trim_start_matches(char::is_numeric).starts_with(['%', '{', '$', '#']) {
                found.extend(
                    specifiers(raw).map(|place| range.start + place.start..range.start + place.end),
                );
            }
        }
        found
    }

    /// Cuts a sentence near its middle, after a clause if it has one or, unless `at_clause`, anywhere.
    /// A half with nothing to translate is left out.
    pub fn halve(&self, sentence: &Range<usize>, at_clause: bool) -> Option<Vec<Range<usize>>> {
        let text = self.shadow(sentence);
        let strength = |offset: usize| {
            let (before, after) = text.split_at(offset);
            let is_spaced = after.starts_with(' ');
            match before.chars().next_back()? {
                '.' | '!' | '?' | ';' | ':' | '–' | '—' if is_spaced => Some(4),
                '；' | '：' => Some(4),
                ',' | '،' if is_spaced => Some(3),
                '，' | '、' => Some(3),
                _ if at_clause => None,
                last if is_spaced && last != ' ' => Some(
                    1 + usize::from(
                        after[1..]
                            .split(' ')
                            .next()
                            .is_some_and(|word| self.language.is_link(word)),
                    ),
                ),
                _ => Some(0),
            }
        };
        let is_free = |offset: usize| self.span_around(sentence.start + offset).is_none();
        let cuts = text.grapheme_indices(true).skip(1).filter(|(offset, _)| is_free(*offset));
        let (.., cut) = cuts
            .filter_map(|(offset, _)| {
                let balance = offset.min(text.len() - offset);
                let is_central = balance >= text.len() / 5;
                (is_central || !at_clause).then_some((
                    is_central,
                    strength(offset)?,
                    balance,
                    sentence.start + offset,
                ))
            })
            .max()?;
        Some(
            [sentence.start..cut, cut..sentence.end]
                .into_iter()
                .filter_map(|half| self.trim(half.clone(), half))
                .collect(),
        )
    }

    fn span_around(&self, offset: usize) -> Option<&Span> {
        self.spans
            .get(self.spans.partition_point(|span| span.range.end <= offset))
            .filter(|span| span.range.start < offset)
    }

    fn shadow(&self, range: &Range<usize>) -> &str {
        &self.shadow[range.start - self.range.start..range.end - self.range.start]
    }

    /// Drops the blanks around a stretch, except for tags within `limits` whose partners are inside it.
    fn trim(&self, range: Range<usize>, limits: Range<usize>) -> Option<Range<usize>> {
        let text = self.shadow(&range).trim_end();
        let end = range.start + text.len();
        let words = end - text.trim_start().len()..end;
        // A blank stretch may lie inside a span, even inside one of its characters.
        if words.is_empty() || !self.prose(&words).any(has_words) {
            return None;
        }
        let mut range = words.clone();
        for partner in self.spans_in(&words).iter().filter_map(|span| span.partner) {
            let Some(partner) = self.spans_in(&(partner..limits.end.max(partner))).first() else {
                continue;
            };
            let is_blank =
                |between: Range<usize>| self.shadow(&between).bytes().all(|byte| byte == b' ');
            if (limits.start..range.start).contains(&partner.range.start)
                && is_blank(partner.range.start..range.start)
            {
                range.start = partner.range.start;
            } else if partner.range.end > range.end && is_blank(range.end..partner.range.end) {
                range.end = partner.range.end;
            }
        }
        Some(range)
    }

    fn cast_shadow(&self) -> String {
        let mut shadow = String::with_capacity(self.range.len());
        let mut spans = self.spans.iter();
        for prose in self.prose(&self.range) {
            // Tabs and long runs of spaces set columns apart.
            let follows_span = !shadow.is_empty();
            let is_column = |offset: usize| {
                let (before, after) = prose.split_at(offset);
                let is_wide = || {
                    after.starts_with("    ")
                        && !after.trim_start_matches(' ').starts_with(['\r', '\n'])
                };
                before.chars().next_back().map_or(follows_span, |last| !last.is_whitespace())
                    && (after.starts_with('\t') || is_wide())
            };
            if prose.contains(['\t', '\r']) || prose.contains("    ") {
                shadow.extend(prose.char_indices().map(|(offset, character)| match character {
                    _ if is_column(offset) => '\n',
                    '\r' if !prose[offset..].starts_with("\r\n") => '\n',
                    '\r' | '\t' => ' ',
                    _ => character,
                }));
            } else {
                shadow.push_str(prose);
            }
            if let Some(span) = spans.next() {
                let (first, rest) = match span.role {
                    Role::Value(_) if !self.is_beside_message(span) => ('X', 'x'),
                    Role::Letter(_) => ('x', 'x'),
                    Role::Break => ('\n', '\n'),
                    Role::Gap if !self.text()[span.range.clone()].starts_with('&') => ('\n', ' '),
                    _ => (' ', ' '),
                };
                shadow.extend(
                    [first].into_iter().chain(std::iter::repeat(rest)).take(span.range.len()),
                );
            }
        }
        if shadow.contains('\n') { self.unwrap_lines(&shadow) } else { shadow }
    }

    /// Whether a value stands outside the sentence, as in `{program}: cannot start: {reason}`.
    fn is_beside_message(&self, value: &Span) -> bool {
        let (before, after) = (
            &self.text()[self.range.start..value.range.start],
            &self.text()[value.range.end..self.range.end],
        );
        before.is_empty() && after.starts_with(": ")
            || before.ends_with(": ") && (after.is_empty() || after.starts_with(['\r', '\n']))
    }

    fn unwrap_lines(&self, shadow: &str) -> String {
        let text = &self.text()[self.range.clone()];
        // HTML shows a line feed as a space.
        let is_html = self.spans.iter().any(|span| span.role == Role::Break);
        let mut unwrapped = String::with_capacity(shadow.len());
        for line in shadow.split_inclusive('\n') {
            let end = unwrapped.len() + line.len();
            let Some(line) = line.strip_suffix('\n') else {
                unwrapped.push_str(line);
                break;
            };
            let is_wrap = match text.as_bytes()[end - 1] {
                b'\t' | b' ' => false,
                b'\n' if is_html && !line.trim().is_empty() => true,
                _ => boundaries::is_wrap(line, &shadow[end..], &self.language),
            };
            unwrapped.push_str(line);
            unwrapped.push(if is_wrap { ' ' } else { '\n' });
        }
        unwrapped
    }
}

/// The placeholders and tags in a segment's text that its translation must have too, in order.
///
/// These are printf, brace and template placeholders, HTML and XML tags, and the start of an ICU
/// choice, such as `{count, plural,`. The segment's own codes are not among them.
pub fn placeholders(segment: &Markup) -> Vec<Range<usize>> {
    if !segment.is_valid() {
        return Vec::new();
    }
    let passage = Passage::new(segment, &Glossary::default(), Language::default());
    passage.placeholders(&passage.range)
}

/// Whether text has anything to translate, rather than numbers, signs and codes like `ZX-42`.
pub(crate) fn has_words(text: &str) -> bool {
    text.split_whitespace().any(|chunk| {
        let letters = chunk.chars().filter(|character| character.is_alphabetic());
        let is_code = chunk.contains(|character: char| character.is_ascii_digit())
            && letters.clone().filter(|letter| !letter.is_uppercase()).count() < 3;
        letters.clone().any(|letter| is_unspaced(letter) || letter >= '\u{AC00}')
            || !is_code && letters.count() > 1
    })
}

#[cfg(test)]
mod tests;
