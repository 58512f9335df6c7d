//! The tokeniser classes, and the files that each is read from.

use crate::model::error::Result;
use crate::model::families::Family;
use crate::model::settings::Settings;

/// Holds a tokeniser's class and options. A model may lack it.
pub const SETTINGS_FILE: &str = "tokenizer_config.json";

/// A whole tokeniser in one file.
pub const PIPELINE_FILE: &str = "tokenizer.json";

/// Tokens added to a tokeniser that has no [`PIPELINE_FILE`].
pub const ADDED_TOKENS_FILE: &str = "added_tokens.json";

/// Decides a tokeniser's numbering, special tokens and language codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    T5,
    Marian { separate_vocabularies: bool },
    M2m100,
    Nllb { code_last: bool },
    Mbart,
    Mbart50,
    Bart,
    Bert,
    XlmRoberta,
}

impl Kind {
    pub fn of(config: &Settings, settings: &Settings) -> Result<Kind> {
        const KEY: &str = "tokenizer_class";
        let named_in = if settings.values.contains_key(KEY) { settings } else { config };
        let class: String = named_in.get_or(KEY, String::new())?;
        let class = match class.trim_end_matches("Fast").trim_end_matches("Tokenizer") {
            "" | "PreTrained" | "TokenizersBackend" => match Family::of(config)? {
                Family::T5 | Family::Mt5 => "T5",
                Family::Marian => "Marian",
                Family::M2m100 => "M2M100",
                Family::Bart => "Bart",
                Family::Mbart => "MBart",
                // Some multilingual BERTs were distilled from XLM-R, and keep its tokeniser.
                Family::Bert
                    if settings.values.get("cls_token").is_some_and(|token| token == "<s>") =>
                {
                    "XLMRoberta"
                }
                Family::Bert => "Bert",
                Family::XlmRoberta => "XLMRoberta",
            },
            class => class,
        };
        Ok(match class {
            "T5" | "MT5" => Kind::T5,
            "Marian" => {
                Kind::Marian { separate_vocabularies: settings.get_or("separate_vocabs", false)? }
            }
            "M2M100" => Kind::M2m100,
            "Nllb" => Kind::Nllb { code_last: settings.get_or("legacy_behaviour", false)? },
            "MBart" => Kind::Mbart,
            "MBart50" => Kind::Mbart50,
            "Bart" | "Roberta" => Kind::Bart,
            "Bert" => Kind::Bert,
            "XLMRoberta" => Kind::XlmRoberta,
            _ => return Err(named_in.unsupported(KEY)),
        })
    }

    /// Sets of files, each of which defines the tokeniser, best first.
    pub fn file_sets(self) -> &'static [&'static [&'static str]] {
        match self {
            Kind::T5 => &[&[PIPELINE_FILE], &["spiece.model"]],
            Kind::Marian { separate_vocabularies: false } => {
                &[&["source.spm", "target.spm", "vocab.json"]]
            }
            Kind::Marian { separate_vocabularies: true } => {
                &[&["source.spm", "target.spm", "vocab.json", "target_vocab.json"]]
            }
            Kind::M2m100 => &[&["sentencepiece.bpe.model", "vocab.json"]],
            Kind::Nllb { .. } => &[&[PIPELINE_FILE]],
            Kind::Mbart | Kind::Mbart50 | Kind::XlmRoberta => {
                &[&[PIPELINE_FILE], &["sentencepiece.bpe.model"]]
            }
            Kind::Bart => &[&[PIPELINE_FILE], &["vocab.json", "merges.txt"]],
            Kind::Bert => &[&[PIPELINE_FILE], &["vocab.txt"]],
        }
    }

    /// The tokens before and after every text, apart from language codes.
    pub fn frame(self) -> (Option<&'static str>, &'static str) {
        match self {
            Kind::Bert => (Some("[CLS]"), "[SEP]"),
            Kind::Bart | Kind::XlmRoberta => (Some("<s>"), "</s>"),
            _ => (None, "</s>"),
        }
    }

    /// The code in a token that names a language.
    pub fn language_code(self, token: &str, is_special: bool) -> Option<&str> {
        let between = |open, close| token.strip_prefix(open)?.strip_suffix(close);
        let code = match self {
            Kind::T5 => between("<2", ">"),
            Kind::Marian { .. } => between(">>", "<<"),
            Kind::M2m100 if is_special => between("__", "__"),
            Kind::Nllb { .. } | Kind::Mbart | Kind::Mbart50 if is_special => Some(token),
            _ => None,
        };
        code.filter(|code| code.starts_with(|first: char| first.is_ascii_lowercase()))
    }
}
