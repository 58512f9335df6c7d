//! Turns a sentence into text that a model can translate, and notes what must be put back.

use std::ops::Range;

use crate::tasks::stand_ins::{StandIns, occurrences};
use crate::text::Alphabet;
use crate::text::passage::{Like, Passage, Role, Span};
use crate::text::words::{is_unspaced, is_word_character, tokens};

/// Capitals that stay when a sentence in capitals is shown in normal case. Words without vowels stay too.
const ACRONYMS: &str = "AI API BIOS CEO CPU EU FAQ GPU GUI ID IP ISBN ISO NASA NATO OK OS PIN RAM ROM SIM UI UK UN URL USA USB VAT";

/// How to show a sentence to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// As close to ordinary text as it can be.
    Natural,
    /// With other stand-ins, after the model lost one.
    OtherStandIns,
}

/// A sentence as the model reads it. Offsets named `at` are in `text`; ranges named `source` are in the segment.
#[derive(Clone, Debug, Default)]
pub(super) struct Masked {
    pub text: String,
    pub values: Vec<Value>,
    /// Tags and signs that were taken out, in order.
    pub marks: Vec<Mark>,
    /// Line breaks that only wrapped the sentence: where, and their white space in the segment.
    pub wraps: Vec<(usize, Range<usize>)>,
    /// What the model reads and what the user wrote, for words that it may either copy or translate.
    pub spellings: Vec<(String, String)>,
    /// Words that are copied because the model cannot read them.
    pub unreadable: Vec<Range<usize>>,
    /// The source is in capitals, and `text` is not.
    pub is_shouted: bool,
    /// It ends without punctuation, like a heading, a label or a chunk.
    pub is_fragment: bool,
}

/// Something that must come back, shown as a stand-in.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub stand_in: String,
    pub at: usize,
    pub source: Range<usize>,
    /// It is a word of the text, which a translation may say twice.
    pub is_word: bool,
}

/// Something that the model does not see.
#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub span: Span,
    pub at: usize,
    /// The span with the white space that travels with it.
    pub source: Range<usize>,
    /// It belongs to the next word rather than the previous one.
    pub leads: bool,
    /// It stands in place of the space between two words.
    pub replaces_space: bool,
}

impl Masked {
    pub fn new(
        passage: &Passage,
        sentence: &Range<usize>,
        alphabet: &Alphabet,
        style: Style,
    ) -> Self {
        let text = passage.text();
        let letters = || passage.prose(sentence).flat_map(str::chars);
        let is_shouted = !letters().any(char::is_lowercase)
            && letters().filter(|letter| letter.is_uppercase()).count() > 2
            && !letters().any(|letter| letter.is_alphabetic() && !letter.is_uppercase());
        let mut builder = Builder {
            text,
            sentence: sentence.clone(),
            alphabet,
            style,
            stand_ins: StandIns::new([&text[sentence.clone()], ""]),
            owes_space: false,
            masked: Masked { is_shouted, ..Masked::default() },
        };
        let mut end = sentence.start;
        for span in passage.spans_in(sentence) {
            end = builder.span(end, span);
        }
        builder.prose(end..sentence.end);
        Masked {
            is_fragment: builder.masked.text.ends_with(char::is_alphanumeric),
            ..builder.masked
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    sentence: Range<usize>,
    alphabet: &'a Alphabet,
    style: Style,
    stand_ins: StandIns<'a>,
    /// A mark took the space before the next word with it.
    owes_space: bool,
    masked: Masked,
}

impl Builder<'_> {
    fn push(&mut self, text: &str) {
        if !text.is_empty()
            && std::mem::take(&mut self.owes_space)
            && !text.starts_with([' ', '.', ',', '!', '?', ';', ':', ')'])
        {
            self.space();
        }
        let is_spaced = self.masked.text.is_empty() || self.masked.text.ends_with(' ');
        self.masked.text.push_str(if is_spaced { text.trim_start_matches(' ') } else { text });
    }

    fn space(&mut self) {
        self.push(" ");
    }

    /// Adds the text from `start` to the end of a span, and returns how far it got.
    fn span(&mut self, start: usize, span: &Span) -> usize {
        let text = self.text;
        let (before, after) =
            (&text[start..span.range.start], &text[span.range.end..self.sentence.end]);
        if let Role::Value(_) | Role::Letter(_) = span.role {
            self.prose(start..span.range.start);
            match span.role {
                Role::Value(like) => self.value(span.range.clone(), like, None),
                Role::Letter(letter) => self.letter(letter, span.range.clone()),
                _ => {}
            }
            return span.range.end;
        }
        let is_first = self.masked.text.is_empty() && before.trim().is_empty();
        let is_gap = matches!(span.role, Role::Gap | Role::Break);
        let follows_space = before.ends_with(char::is_whitespace)
            || before.is_empty() && self.masked.text.ends_with(' ');
        let leads = match span.role {
            Role::Open => true,
            Role::Close => false,
            // An access key must precede a letter.
            Role::Mark if &text[span.range.clone()] == "&" => true,
            _ => is_first || !is_gap && follows_space && after.starts_with(is_word_character),
        };
        let mut source = span.range.clone();
        if leads || is_gap {
            source.end += after.len() - after.trim_start().len();
        }
        if !leads {
            source.start -= before.len() - before.trim_end().len();
        }
        self.prose(start..source.start);
        let separates = is_gap || source != span.range;
        self.owes_space |= separates;
        let has_other_space = if leads {
            follows_space
        } else {
            !text[source.end..].starts_with(|next| is_word_character(next) || next == '<')
        };
        let (at, end) = (self.masked.text.len(), source.end);
        self.masked.marks.push(Mark {
            span: span.clone(),
            at,
            source,
            leads,
            replaces_space: is_gap || separates && !has_other_space,
        });
        end
    }

    /// Shows a value as `word` or another telling stand-in if that is unmistakable, else as a made-up one.
    fn value(&mut self, source: Range<usize>, like: Like, word: Option<String>) {
        if let Some(last) =
            self.masked.values.last_mut().filter(|last| last.source.end == source.start)
        {
            (last.source.end, last.is_word) = (source.end, false);
            return;
        }
        let is_word = word.is_some();
        let raw = &self.text[source.clone()];
        let telling = word.or_else(|| (like == Like::One).then(|| "1".to_owned()));
        let telling = telling.filter(|stand_in| {
            let rest = self.text[self.sentence.clone()].replace(raw, " ");
            let is_taken = |other: &Value| {
                other.stand_in == *stand_in && self.text[other.source.clone()] != *raw
            };
            self.style == Style::Natural
                && occurrences(&rest, stand_in).is_empty()
                && !self.masked.values.iter().any(is_taken)
        });
        let like = match (self.style, like) {
            (Style::OtherStandIns, Like::Name | Like::Term) if !is_word => Like::Count,
            (Style::OtherStandIns, Like::Count | Like::Percentage) => Like::Name,
            _ => like,
        };
        let stand_in = telling.unwrap_or_else(|| self.stand_ins.next(like));
        self.owes_space |= self.masked.text.ends_with(is_word_character);
        self.push(&stand_in);
        self.masked.values.push(Value {
            at: self.masked.text.len() - stand_in.len(),
            stand_in,
            source,
            is_word,
        });
    }

    fn letter(&mut self, letter: char, source: Range<usize>) {
        let shown =
            self.alphabet.readable(&letter.to_string()).unwrap_or_else(|| letter.to_string());
        let (before, after) = (
            &self.text[self.sentence.start..source.start],
            &self.text[source.end..self.sentence.end],
        );
        let spelling = if shown.starts_with(letter) {
            (shown.clone(), self.text[source].to_owned())
        } else {
            let head = &before[before.trim_end_matches(is_word_character).len()..];
            let tail = &after[..after.len() - after.trim_start_matches(is_word_character).len()];
            ([head, &shown, tail].concat(), [head, &self.text[source], tail].concat())
        };
        self.masked.spellings.push(spelling);
        self.push(&shown);
    }

    fn prose(&mut self, range: Range<usize>) {
        let prose = &self.text[range.clone()];
        let is_plain = |character: char| {
            self.alphabet.keeps(character) && (character == ' ' || !character.is_whitespace())
        };
        if !self.masked.is_shouted && prose.chars().all(is_plain) {
            return self.push(prose);
        }
        let tokens = self.readable_tokens(prose);
        for (index, (token, shown)) in tokens.iter().enumerate() {
            let (written, source) =
                (&prose[token.clone()], range.start + token.start..range.start + token.end);
            match shown {
                _ if written.trim().is_empty() => {
                    let word = |index: Option<usize>| {
                        tokens.get(index?).map(|(token, _)| &prose[token.clone()])
                    };
                    self.white_space(source, word(index.checked_sub(1)).zip(word(Some(index + 1))));
                }
                Some(shown) => self.word(source, shown),
                None => {
                    if written.contains(char::is_alphabetic) {
                        self.masked.unreadable.push(source.clone());
                    }
                    let like =
                        if written.ends_with(char::is_numeric) { Like::Count } else { Like::Name };
                    self.value(source, like, None);
                }
            }
        }
    }

    /// Tokens and their readable spellings. Unreadable ones are joined with each other and with what they cling to.
    fn readable_tokens(&self, prose: &str) -> Vec<(Range<usize>, Option<String>)> {
        let mut joined: Vec<(Range<usize>, Option<String>)> = Vec::new();
        for token in tokens(prose) {
            let is_word =
                |range: &Range<usize>| prose[range.clone()].starts_with(is_word_character);
            let is_space = prose[token.clone()].trim().is_empty();
            let shown = if is_space {
                Some(" ".to_owned())
            } else {
                self.alphabet.readable(&prose[token.clone()])
            };
            let absorbed = match (joined.as_slice(), &shown) {
                ([.., (_, None)], None) => 1,
                ([.., (_, None)], Some(_)) if is_word(&token) => 1,
                ([.., (last, Some(_))], None) if is_word(last) => 1,
                ([.., (_, None), (gap, Some(_))], None) if prose[gap.clone()] == *" " => 2,
                _ => 0,
            };
            let start = joined
                .drain(joined.len() - absorbed..)
                .next()
                .map_or(token.start, |(first, _)| first.start);
            joined.push((start..token.end, shown.filter(|_| absorbed == 0)));
        }
        joined
    }

    fn white_space(&mut self, source: Range<usize>, neighbours: Option<(&str, &str)>) {
        let written = &self.text[source.clone()];
        if written.contains(['\n', '\r']) {
            self.masked.wraps.push((self.masked.text.len(), source));
            if neighbours.is_some_and(|(before, after)| {
                before.ends_with(is_unspaced) && after.starts_with(is_unspaced)
            }) {
                return;
            }
        } else if let Some((before, after)) =
            neighbours.filter(|_| written.contains(['\u{a0}', '\u{202f}', '\u{2009}']))
        {
            self.masked
                .spellings
                .push((format!("{before} {after}"), [before, written, after].concat()));
        }
        self.space();
    }

    fn word(&mut self, source: Range<usize>, shown: &str) {
        let written = &self.text[source.clone()];
        let is_small_number = |character| matches!(character, '²' | '³' | '¹' | '¼'..='¾' | '⁰'..='₉' | '⅐'..='⅟' | '①'..='⓿');
        // Full-width forms belong to the source's script; the target has its own.
        let is_changed = written != shown
            && shown.contains(char::is_alphanumeric)
            && !written.contains(|next| next >= '\u{FF00}');
        if is_changed && written.contains(is_small_number) {
            let unit = written.starts_with(char::is_alphabetic).then(|| shown.to_owned());
            return self.value(source, if unit.is_some() { Like::Name } else { Like::Count }, unit);
        }
        let is_unknown = |letter: char| letter.is_alphabetic() && self.alphabet.lacks(letter);
        if is_changed
            && written.starts_with(char::is_uppercase)
            && written.contains(is_unknown)
            && !self.masked.is_shouted
        {
            return self.value(source, Like::Name, Some(shown.to_owned()));
        }
        let shown = if self.masked.is_shouted { self.normal_case(shown) } else { shown.to_owned() };
        self.push(&shown);
        if is_changed {
            self.masked.spellings.push((shown, written.to_owned()));
        }
    }

    fn normal_case(&self, word: &str) -> String {
        let is_acronym = ACRONYMS.split(' ').any(|acronym| acronym == word)
            || word.contains(char::is_numeric)
            || word.len() > 1
                && word.is_ascii()
                && !word.contains(['A', 'E', 'I', 'O', 'U', 'Y'])
                && !self.masked.text.ends_with(['\'', '’']);
        if is_acronym || word == "I" {
            return word.to_owned();
        }
        let is_first = !self.masked.text.contains(char::is_alphanumeric);
        let (kept, rest) =
            word.split_at(word.chars().next().filter(|_| is_first).map_or(0, char::len_utf8));
        kept.to_owned() + &rest.to_lowercase()
    }
}
