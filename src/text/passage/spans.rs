//! Finds what must be copied rather than translated.

use std::ops::Range;

use super::icu;
use super::syntax::{
    CANDIDATE, entity, half_of_pair, is_access_key, is_among, is_count, is_line_break,
    is_percent_sign, without_punctuation,
};
use crate::text::words::is_word_character;
use crate::text::{Code, CodeKind, Glossary, Markup, TermKind};

/// A protected stretch of a segment.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub role: Role,
    /// Where the other tag of its pair starts.
    pub partner: Option<usize>,
}

/// What a protected span is to the sentence around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Starts formatting.
    Open,
    /// Ends formatting.
    Close,
    /// Clings to a word and adds nothing to the grammar, like an anchor.
    Mark,
    /// An emoji or a similar sign.
    Symbol,
    /// Separates two words, like `<br>`.
    Gap,
    /// Separates two sentences, like `<li>`.
    Break,
    /// Takes the place of a word.
    Value(Like),
    /// An entity for a letter, an apostrophe or `&`, which a translation need not have.
    Letter(char),
}

/// What a value reads like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Like {
    Name,
    /// A do-not-translate term.
    Term,
    Count,
    /// The count in the singular branch of a plural.
    One,
    Percentage,
}

const BLOCKS: &str = "address article aside blockquote body button caption dd div dl dt figcaption figure footer form \
    h1 h2 h3 h4 h5 h6 head header hr html li link main meta nav ol option p section select table tbody td tfoot th \
    thead title tr ul";
/// Elements whose content is not prose.
const VERBATIM: &str = "code kbd pre samp script style var";

/// The spans in a range, in order. `count` is what `#` stands for, inside an ICU plural.
pub(super) fn find(
    markup: &Markup,
    range: Range<usize>,
    glossary: &Glossary,
    count: Option<Like>,
) -> Vec<Span> {
    let text = markup.text.as_str();
    let mut finder = Finder { text, glossary, count, spans: Vec::new(), open: Vec::new() };
    let mut choices = icu::choices(markup, range.clone()).into_iter().peekable();
    let mut end = range.start;
    let runs = markup.codes_in(&range).chunk_by(|code, next| code.range.end == next.range.start);
    let codes = runs.flat_map(|run| {
        run.iter().map(|code| (code, run[0].range.start..run[run.len() - 1].range.end))
    });
    let mut codes = codes.peekable();
    loop {
        let code_start = codes.peek().map_or(range.end, |(code, _)| code.range.start);
        if let Some(choice) = choices.next_if(|choice| choice.range.start < code_start) {
            finder.scan(end..choice.range.start);
            end = choice.range.end;
            finder.push(
                choice.range,
                Role::Value(if choice.is_plural { Like::Count } else { Like::Name }),
            );
        } else if let Some((code, run)) = codes.next() {
            if code.range.start >= end {
                finder.scan(end..code.range.start);
                end = code.range.end;
                finder.code(code, &run);
            }
        } else {
            finder.scan(end..range.end);
            return finder.finish(range);
        }
    }
}

struct Finder<'a> {
    text: &'a str,
    glossary: &'a Glossary,
    count: Option<Like>,
    spans: Vec<Span>,
    /// The names and indices of the tags that are still open. A file's codes have no name.
    open: Vec<(&'a str, usize)>,
}

impl<'a> Finder<'a> {
    fn push(&mut self, range: Range<usize>, role: Role) {
        self.spans.push(Span { range, role, partner: None });
    }

    /// `run` is the code together with those that touch it.
    fn code(&mut self, code: &Code, run: &Range<usize>) {
        let (range, raw) = (code.range.clone(), &self.text[code.range.clone()]);
        let kind = if code.kind == CodeKind::Standalone { half_of_pair(raw) } else { code.kind };
        match kind {
            CodeKind::Open => self.open(range, ""),
            CodeKind::Close => self.close(range, ""),
            CodeKind::Standalone if is_line_break(raw) => self.push(range, Role::Gap),
            CodeKind::Standalone => self.push(range, self.standalone(run)),
        }
    }

    /// A code of unknown meaning is taken for a word where it stands like one.
    fn standalone(&self, range: &Range<usize>) -> Role {
        let (before, after) = (&self.text[..range.start], &self.text[range.end..]);
        let is_between_sentences =
            before.trim_end().chars().next_back().is_none_or(|last| ".!?".contains(last))
                && after.trim_start().chars().next().is_none_or(char::is_uppercase);
        let is_closed = before.ends_with(|last| is_word_character(last) || ".,:;!?".contains(last));
        match (is_closed, after.starts_with(is_word_character)) {
            (true, true) => Role::Gap,
            (false, false) if !is_between_sentences => Role::Value(Like::Name),
            _ => Role::Mark,
        }
    }

    fn open(&mut self, range: Range<usize>, name: &'a str) {
        self.open.push((name, self.spans.len()));
        self.push(range, Role::Open);
    }

    /// How deep the open tag of that name is. A tag in the text cannot close across one of the file's.
    fn depth_of(&self, name: &str) -> Option<usize> {
        const SEARCHED: usize = 64;
        let candidates = self.open.iter().enumerate().rev().take(if name.is_empty() {
            usize::MAX
        } else {
            SEARCHED
        });
        let mut candidates =
            candidates.take_while(|(_, open)| name.is_empty() || !open.0.is_empty());
        candidates.find(|(_, open)| open.0.eq_ignore_ascii_case(name)).map(|(depth, _)| depth)
    }

    fn close(&mut self, range: Range<usize>, name: &str) {
        let Some(depth) = self.depth_of(name) else { return self.push(range, Role::Close) };
        let index = self.open[depth].1;
        self.open.truncate(depth);
        let start = self.spans[index].range.start;
        let opening = &self.text[self.spans[index].range.clone()];
        if is_among(VERBATIM, name)
            || ["translate=\"no\"", "notranslate"].iter().any(|sign| opening.contains(sign))
        {
            self.spans.truncate(index);
            let is_block = is_among("pre script style", name);
            return self.push(
                start..range.end,
                if is_block { Role::Break } else { Role::Value(Like::Name) },
            );
        }
        self.spans[index].partner = Some(range.start);
        self.spans.push(Span { range, role: Role::Close, partner: Some(start) });
    }

    /// Searches text that has none of the file's codes.
    fn scan(&mut self, range: Range<usize>) {
        let mut end = range.start;
        for found in CANDIDATE.find_iter(&self.text[range.clone()]) {
            let found = range.start + found.start()..range.start + found.end();
            if self.is_prose(&found) {
                continue;
            }
            self.terms(end..found.start);
            end = found.end;
            self.classify(found);
        }
        self.terms(end..range.end);
    }

    /// Signs that need no protection must not cut up a term such as `C#` or `AT&T`.
    fn is_prose(&self, candidate: &Range<usize>) -> bool {
        match &self.text[candidate.clone()] {
            "#" => self.count.is_none(),
            "&" => !is_access_key(self.text, candidate.start),
            _ => is_percent_sign(self.text, candidate),
        }
    }

    fn terms(&mut self, range: Range<usize>) {
        let mut found = self.glossary.find(&self.text[range.clone()]);
        found.retain(|(_, term)| term.kind == TermKind::DoNotTranslate);
        found.dedup_by_key(|(place, _)| place.start);
        for (place, _) in found {
            self.push(range.start + place.start..range.start + place.end, Role::Value(Like::Term));
        }
    }

    fn classify(&mut self, range: Range<usize>) {
        let text = self.text;
        let (before, raw, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
        match raw.as_bytes() {
            [b'<', b'!' | b'?', ..] | [b'{', b'\\' | b'%', ..] => self.push(range, Role::Mark),
            [b'<', second, ..] if *second != b'%' => self.tag(range),
            b"&" => self.push(range, Role::Mark),
            b"&&" => self.push(range, Role::Letter('&')),
            [b'&', ..] => self.push(range, entity(raw, before, after)),
            b"**" if self.depth_of("**").is_some() => self.close(range, "**"),
            b"**" | b"[" => self.open(range, raw),
            [b']', ..] => self.close(range, "["),
            b"#" => {
                self.count.into_iter().for_each(|like| self.push(range.clone(), Role::Value(like)))
            }
            [b'\\', _] => self.push(range, Role::Gap),
            b"%%" => {
                let free = self.spans.last().map_or(0, |span| span.range.end);
                let start =
                    before.trim_end_matches(|last: char| last.is_ascii_digit()).len().max(free);
                self.push(start..range.end, Role::Value(Like::Percentage));
            }
            _ if raw.ends_with('\u{20e3}') => self.push(range, Role::Symbol),
            [b'%' | b'{' | b'$' | b'#' | b'<', ..] => {
                self.push(range.clone(), self.placeholder(&range))
            }
            // The slashes of `and/or/not` and the dashes of `wait--what`.
            [b'/' | b'-' | b'.' | b'`', ..] if before.ends_with(is_word_character) => {}
            [0..0x80, ..] => self.push(
                range.start..range.start + without_punctuation(raw).len(),
                Role::Value(Like::Name),
            ),
            _ => self.push(range, Role::Symbol),
        }
    }

    fn placeholder(&self, range: &Range<usize>) -> Role {
        let (before, after) = (&self.text[..range.start], &self.text[range.end..]);
        let suffix = after.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let joins_previous =
            self.spans.last().is_some_and(|last| is_joint(&self.text[last.range.end..range.start]));
        match suffix {
            // A model would take `X1` in `fileX1` for part of the word.
            _ if before.ends_with(is_word_character) && !joins_previous => Role::Mark,
            // A unit follows, as in `{width}px`.
            1 | 2 => Role::Value(Like::Count),
            _ if is_count(&self.text[range.clone()]) => Role::Value(Like::Count),
            0 => Role::Value(Like::Name),
            _ => Role::Mark,
        }
    }

    fn tag(&mut self, range: Range<usize>) {
        let raw = &self.text[range.clone()];
        let name = raw
            .trim_start_matches(['<', '/'])
            .split(|next: char| next.is_whitespace() || "/>".contains(next))
            .next();
        match name.unwrap_or_default() {
            name if is_among(BLOCKS, name) => self.push(range, Role::Break),
            name if is_among("br", name) => self.push(range, Role::Gap),
            name if raw.starts_with("</") => self.close(range, name),
            name if raw.ends_with("/>") || is_among("img input wbr", name) => {
                self.push(range.clone(), self.standalone(&range))
            }
            name => self.open(range, name),
        }
    }

    fn finish(self, range: Range<usize>) -> Vec<Span> {
        let text = self.text;
        let mut spans: Vec<Span> = Vec::with_capacity(self.spans.len());
        for mut span in self.spans {
            let raw = &text[span.range.clone()];
            if span.role == Role::Open && span.partner.is_none() {
                let stands_alone = !text[range.start..span.range.start]
                    .ends_with(is_word_character)
                    && !text[span.range.end..range.end].starts_with(is_word_character);
                match raw {
                    "[" | "**" => continue,
                    // As in `copy <file> to <folder>`.
                    _ if stands_alone && raw.starts_with('<') && !raw.contains('=') => {
                        span.role = Role::Value(Like::Name)
                    }
                    _ => {}
                }
            }
            if let (Some(last), Role::Value(like)) = (spans.last_mut(), span.role)
                && matches!(last.role, Role::Value(_))
                && is_joint(&text[last.range.end..span.range.start])
            {
                last.range.end = span.range.end;
                last.role = if like == Like::Name { last.role } else { span.role };
            } else {
                spans.push(span);
            }
        }
        spans
    }
}

/// Whether two values with this between them read as one, like `%H:%M` or `%d%%`.
fn is_joint(between: &str) -> bool {
    matches!(between, "" | ":" | "/" | "." | "-" | "_" | "x" | "=" | "@")
}
