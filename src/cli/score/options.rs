//! The metrics' settings, under sacreBLEU's option names.

use anyhow::ensure;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use postedit::metrics::{Bleu, Chrf, Smoothing, Ter, Tokenizer};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SmoothMethod {
    None,
    Floor,
    AddK,
    Exp,
}

#[derive(clap::Args)]
#[command(next_help_heading = "BLEU")]
pub struct BleuOptions {
    /// How to split words; use zh for Chinese and char for Japanese or Thai
    #[arg(long, value_name = "NAME", default_value = "13a", value_parser = tokenizer())]
    tokenize: Tokenizer,
    /// Ignore letter case
    #[arg(long)]
    lowercase: bool,
    /// What stands in for an n-gram order without matches
    #[arg(long, value_name = "METHOD", default_value = "exp")]
    smooth_method: SmoothMethod,
    /// The value for floor [default: 0.1] or add-k [default: 1]
    #[arg(long, value_name = "X")]
    smooth_value: Option<f64>,
}

fn tokenizer() -> impl TypedValueParser<Value = Tokenizer> {
    PossibleValuesParser::new(Tokenizer::ALL.map(Tokenizer::name)).map(|name| {
        Tokenizer::ALL.into_iter().find(|tokenizer| tokenizer.name() == name).unwrap_or_default()
    })
}

impl BleuOptions {
    pub fn metric(&self) -> anyhow::Result<Bleu> {
        if let Some(value) = self.smooth_value {
            ensure!(value.is_finite() && value >= 0.0, "--smooth-value must be 0 or more");
            ensure!(
                matches!(self.smooth_method, SmoothMethod::Floor | SmoothMethod::AddK),
                "--smooth-value needs --smooth-method floor or add-k"
            );
        }
        let smoothing = match self.smooth_method {
            SmoothMethod::None => Smoothing::None,
            SmoothMethod::Floor => Smoothing::Floor(self.smooth_value.unwrap_or(0.1)),
            SmoothMethod::AddK => Smoothing::AddK(self.smooth_value.unwrap_or(1.0)),
            SmoothMethod::Exp => Smoothing::Exponential,
        };
        let (tokenizer, lowercase) = (self.tokenize, self.lowercase);
        Ok(Bleu { tokenizer, lowercase, smoothing, effective_order: false })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "chrF")]
pub struct ChrfOptions {
    /// The longest character n-gram
    #[arg(long, value_name = "N", default_value_t = Chrf::default().char_order)]
    chrf_char_order: u8,
    /// The longest word n-gram; 2 gives chrF++
    #[arg(long, value_name = "N", default_value_t = Chrf::default().word_order)]
    chrf_word_order: u8,
    /// How many times recall outweighs precision
    #[arg(long, value_name = "N", default_value_t = Chrf::default().beta)]
    chrf_beta: u8,
    /// Keep white space in character n-grams
    #[arg(long)]
    chrf_whitespace: bool,
    /// Ignore letter case
    #[arg(long)]
    chrf_lowercase: bool,
    /// Average as the original chrF++ script does
    #[arg(long)]
    chrf_eps_smoothing: bool,
}

impl ChrfOptions {
    pub fn metric(&self) -> anyhow::Result<Chrf> {
        ensure!(
            self.chrf_char_order > 0 || self.chrf_word_order > 0,
            "--chrf-char-order and --chrf-word-order cannot both be 0"
        );
        Ok(Chrf {
            char_order: self.chrf_char_order,
            word_order: self.chrf_word_order,
            beta: self.chrf_beta,
            lowercase: self.chrf_lowercase,
            whitespace: self.chrf_whitespace,
            eps_smoothing: self.chrf_eps_smoothing,
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "TER")]
pub struct TerOptions {
    /// Count a change of letter case as an edit
    #[arg(long)]
    ter_case_sensitive: bool,
    /// Split punctuation from words
    #[arg(long)]
    ter_normalized: bool,
    /// Remove punctuation
    #[arg(long)]
    ter_no_punct: bool,
    /// With --ter-normalized, make each Chinese character a word
    #[arg(long)]
    ter_asian_support: bool,
}

impl TerOptions {
    pub fn metric(&self) -> Ter {
        Ter {
            case_sensitive: self.ter_case_sensitive,
            normalized: self.ter_normalized,
            no_punct: self.ter_no_punct,
            asian_support: self.ter_asian_support,
        }
    }
}
