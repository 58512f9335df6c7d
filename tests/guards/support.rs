//! Scripted models.

use std::ops::Range;

use postedit::search::Settings;
use postedit::tasks::engine::{Alignment, EngineError, Proposal, Request, Translation};
use postedit::tasks::{
    EditOptions, EditingModel, Editor, TranslateOptions, TranslationModel, Translator,
};
use postedit::text::{CodeKind, FlagKind, Markup, Outcome};
use unicode_normalization::UnicodeNormalization;

/// Like SentencePiece, with a vocabulary that lacks `Ä`, Czech letters, curly quotes, `裤` and emoji.
pub fn view(text: &str) -> String {
    let seen = |character| match character {
        'Ä' | 'č' | 'ř' | '“' | '”' | '’' | '裤' | '→' | '{' | '}' | '<' | '\u{1F000}'.. => {
            '\u{fffd}'
        }
        '\u{200c}' | '\u{200d}' => ' ',
        _ => character,
    };
    text.nfkc().map(seen).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> Vec<Range<usize>> {
    regex::Regex::new(r"\w+|\S").unwrap().find_iter(text).map(|word| word.range()).collect()
}

/// Translates into a language in which every word ends in `o`.
pub fn faithful(text: &str) -> String {
    let mut translation = String::new();
    for word in view(text).split_inclusive(|next: char| !next.is_alphanumeric()) {
        let (word, end) =
            word.split_at(word.trim_end_matches(|last: char| !last.is_alphanumeric()).len());
        translation.extend([word, if word.ends_with(char::is_alphabetic) { "o" } else { "" }, end]);
    }
    translation
}

/// The same language, with the words in reverse order.
pub fn reversed(text: &str) -> String {
    let body = text.trim_end_matches(['.', '!']);
    faithful(body).split(' ').rev().collect::<Vec<_>>().join(" ") + &text[body.len()..]
}

type Answer = dyn Fn(&Request) -> Vec<String>;

/// A translator whose tokens are words.
pub struct Scripted {
    answer: Box<Answer>,
    pub token_limit: usize,
    /// The texts of each call.
    pub calls: Vec<Vec<String>>,
}

pub fn translator(answer: impl Fn(&str) -> String + 'static) -> Translator<Scripted> {
    searching_translator(move |request| vec![answer(request.text)])
}

pub fn searching_translator(
    answer: impl Fn(&Request) -> Vec<String> + 'static,
) -> Translator<Scripted> {
    Translator::new(
        Scripted { answer: Box::new(answer), token_limit: 512, calls: Vec::new() },
        TranslateOptions::default(),
    )
}

impl TranslationModel for Scripted {
    fn languages(&self) -> (Option<&str>, Option<&str>) {
        (Some("en"), Some("de"))
    }

    fn settings(&self) -> Settings {
        Settings::default()
    }

    fn view(&self, text: &str) -> String {
        view(text)
    }

    fn token_count(&self, text: &str) -> usize {
        text.split(' ').count() + 2
    }

    fn token_limit(&self) -> usize {
        self.token_limit
    }

    fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>, EngineError> {
        self.calls.push(requests.iter().map(|request| request.text.to_owned()).collect());
        let answer = |(index, request): (usize, &Request)| {
            request.settings.validate()?;
            let (tokens, limit) = (self.token_count(request.text), self.token_limit);
            if tokens > limit {
                return Err(EngineError::TooLong { index, tokens, limit });
            }
            finished(index);
            let translation = |text: String| {
                let kept = text.split(' ').take(request.settings.max_tokens.unwrap_or(usize::MAX));
                let visible = kept.collect::<Vec<_>>().join(" ");
                Translation { truncated: visible != text, visible, ..Translation::default() }
            };
            Ok((self.answer)(request)
                .into_iter()
                .take(request.settings.n_best)
                .map(translation)
                .collect())
        };
        requests.iter().enumerate().map(answer).collect()
    }

    /// A word attends to the words that it is the faithful translation of.
    fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>, EngineError> {
        let align = |&(source, target): &(&str, &str)| {
            let (source_spans, target_spans) = (words(source), words(target));
            let weight = |own: &Range<usize>, other: &Range<usize>| {
                if faithful(&source[other.clone()]) == target[own.clone()] { 0.9 } else { 0.01 }
            };
            let weights = target_spans
                .iter()
                .map(|own| source_spans.iter().map(|other| weight(own, other)).collect())
                .collect();
            Alignment { source_spans, target_spans, weights }
        };
        Ok(pairs.iter().map(align).collect())
    }
}

/// An editor that rewrites its view of each draft.
pub struct Rewriter {
    rewrite: Box<dyn Fn(&str) -> String>,
    pub pairs: Vec<(String, String)>,
}

pub fn editor(rewrite: impl Fn(&str) -> String + 'static) -> Editor<Rewriter> {
    Editor::new(Rewriter { rewrite: Box::new(rewrite), pairs: Vec::new() }, EditOptions::default())
}

impl EditingModel for Rewriter {
    fn languages(&self) -> (&str, &str) {
        ("en", "de")
    }

    fn view(&self, text: &str) -> String {
        view(text)
    }

    fn fits(&self, source: &str, draft: &str) -> bool {
        source.len() + draft.len() < 1000
    }

    fn correct(
        &mut self,
        pairs: &[(&str, &str)],
        _: &mut dyn FnMut(usize),
    ) -> Result<Vec<Option<Proposal>>, EngineError> {
        self.pairs.extend(pairs.iter().map(|&(source, draft)| (source.into(), draft.into())));
        let propose = |(_, draft): &(&str, &str)| {
            let (before, after) = (view(draft), view(&(self.rewrite)(&view(draft))));
            (before != after).then_some(Proposal { before, after, gain: 9.0 })
        };
        Ok(pairs.iter().map(propose).collect())
    }
}

/// Reads `⟦1⟧`, `⟦/1⟧` and `⟦x/⟧` as a file's opening, closing and standalone codes.
pub fn coded(text: &str) -> Markup {
    let mut markup = Markup::default();
    for part in text.split_inclusive('⟧') {
        let (text, code) = part.split_at(part.find('⟦').unwrap_or(part.len()));
        markup.push_text(text);
        match code {
            "" => {}
            _ if code.starts_with("⟦/") => markup.push_code(code, CodeKind::Close),
            _ if code.ends_with("/⟧") => markup.push_code(code, CodeKind::Standalone),
            _ => markup.push_code(code, CodeKind::Open),
        }
    }
    markup
}

/// The text, and the kinds of its flags in order and once each.
pub fn summary(outcome: &Outcome) -> (&str, Vec<FlagKind>) {
    let kinds: std::collections::BTreeSet<_> = outcome.flags.iter().map(|flag| flag.kind).collect();
    (&outcome.target.text, kinds.into_iter().collect())
}

#[track_caller]
pub fn assert_translates<Model: TranslationModel>(
    translator: &mut Translator<Model>,
    source: &str,
    target: &str,
    flags: &[FlagKind],
) {
    let outcome = translator.translate(&[coded(source)], &mut |_| {}).unwrap().remove(0);
    assert_eq!(summary(&outcome), (target, flags.to_vec()), "{:?}", outcome.flags);
    assert_eq!(outcome.target, coded(target));
}

/// A random segment with well-nested codes, each different, among all kinds of protected text.
pub fn random_segment(random: &mut fastrand::Rng) -> Markup {
    const PIECES: [&str; 36] = [
        "Word",
        "other ",
        "thing ",
        " ",
        " ",
        ". ",
        ", ",
        "\n",
        "\r\n",
        "\t",
        "<b>",
        "</b>",
        "<p>",
        "<br>",
        "%s",
        "%d",
        "%%",
        "5",
        "{a}",
        "}",
        "文。",
        "裤",
        "👩🏽‍💻",
        "&amp;",
        "&Auml;",
        "{n, plural, one {",
        "\"",
        "**",
        "é",
        "m²",
        "Kovač",
        "→",
        "\u{a0}",
        "SHOUT ",
        "می\u{200c}روم",
        "'",
    ];
    let (mut text, mut open) = (String::new(), Vec::new());
    for id in 0..random.usize(..30) {
        match random.usize(..12) {
            0 => text += &format!("⟦{id}/⟧"),
            1 | 2 => {
                open.push(id);
                text += &format!("⟦{id}⟧");
            }
            3 | 4 => text.extend(open.pop().map(|id| format!("⟦/{id}⟧"))),
            _ => text += PIECES[random.usize(..PIECES.len())],
        }
    }
    text.extend(open.iter().rev().map(|id| format!("⟦/{id}⟧")));
    coded(&text)
}

/// Drops, repeats and shuffles words, in a way that depends on the text alone.
pub fn scramble(text: &str) -> String {
    let mut random = fastrand::Rng::with_seed(text.bytes().map(u64::from).sum());
    let text = faithful(text);
    let mut words: Vec<&str> = text
        .split(' ')
        .flat_map(|word| vec![word; [0, 1, 1, 1, 1, 2][random.usize(..6)]])
        .collect();
    random.shuffle(&mut words);
    words.join(" ")
}
