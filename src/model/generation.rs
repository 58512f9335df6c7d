//! A model's own decoding settings.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::Result;
use super::families::Family;
use super::settings::Settings;

/// When beam search stops, as Transformers' `early_stopping`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EarlyStopping {
    /// `false`: when no live beam at its present length beats the finished ones.
    #[default]
    Heuristic,
    /// `true`: as soon as there are as many finished hypotheses as beams.
    Always,
    /// `"never"`: when no live beam at any length can beat the finished ones.
    Never,
}

/// The settings in `generation_config.json` or, without that file, in `config.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GenerationConfig {
    /// Tokens that end a hypothesis. Empty only for a model without a decoder.
    pub end_tokens: Vec<u32>,
    /// Takes the last place of a hypothesis that reaches its length limit.
    pub forced_end: Option<u32>,
    /// The beam width, if the model states one.
    pub beams: Option<usize>,
    /// The power of the length by which a finished hypothesis's score is divided.
    pub length_penalty: f32,
    /// When beam search stops.
    pub early_stopping: EarlyStopping,
    /// The most tokens to generate, forced and end tokens included.
    pub max_new_tokens: Option<usize>,
    /// End tokens are banned until this many tokens have been generated.
    pub min_new_tokens: usize,
    /// No n-gram of this length may occur twice. 0 allows any.
    pub no_repeat_ngram: usize,
    /// Penalises tokens that were already generated. 1 does nothing.
    pub repetition_penalty: f32,
    /// Token sequences that may not be generated. None is empty.
    pub banned: Vec<Vec<u32>>,
    /// Whether log-probabilities are normalised again after bans and penalties.
    pub renormalize: bool,
    /// Whether the model asks for sampling.
    pub do_sample: bool,
    /// Divides the logits when sampling.
    pub temperature: f32,
    /// Samples among this many best tokens. Transformers' default is 50.
    pub top_k: Option<usize>,
    /// Samples among the best tokens that make up this probability.
    pub top_p: f32,
    /// The decoder's first input, unless the target language decides it.
    pub decoder_start: Option<u32>,
    /// The first generated token, unless the target language decides it.
    pub forced_start: Option<u32>,
}

impl Default for GenerationConfig {
    /// Transformers' defaults.
    fn default() -> Self {
        GenerationConfig {
            end_tokens: Vec::new(),
            forced_end: None,
            beams: None,
            length_penalty: 1.0,
            early_stopping: EarlyStopping::Heuristic,
            max_new_tokens: None,
            min_new_tokens: 0,
            no_repeat_ngram: 0,
            repetition_penalty: 1.0,
            banned: Vec::new(),
            renormalize: false,
            do_sample: false,
            temperature: 1.0,
            top_k: Some(50),
            top_p: 1.0,
            decoder_start: None,
            forced_start: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token id or a list of them")]
enum Tokens {
    One(u32),
    Many(Vec<u32>),
}

fn tokens(settings: &Settings, key: &str) -> Result<Option<Vec<u32>>> {
    Ok(settings.get(key)?.map(|tokens| match tokens {
        Tokens::One(token) => vec![token],
        Tokens::Many(tokens) => tokens,
    }))
}

impl GenerationConfig {
    /// Reads the settings of the model in `folder`. An encoder alone has none.
    pub(super) fn read(folder: &Path, config: &Settings) -> Result<Option<Self>> {
        let family = Family::of(config)?;
        if !family.has_decoder() {
            return Ok(None);
        }
        let path = folder.join("generation_config.json");
        let own = if path.exists() { &Settings::read(&path)? } else { config };
        let [_, vocabulary] = family.vocabularies(config)?;
        Self::from_settings(own, config, vocabulary).map(Some)
    }

    fn from_settings(own: &Settings, config: &Settings, vocabulary: usize) -> Result<Self> {
        refuse_unimplemented(own)?;
        let default = Self::default();
        let end_tokens = tokens(own, "eos_token_id")?.or(tokens(config, "eos_token_id")?);
        let end_tokens = end_tokens.unwrap_or_default();

        let mut banned: Vec<Vec<u32>> = own.get_or("bad_words_ids", Vec::new())?;
        // Transformers ignores a bad word that is an end token alone.
        banned.retain(|word| !matches!(word[..], [token] if end_tokens.contains(&token)));
        banned.retain(|word| !word.is_empty());
        let suppressed = tokens(own, "suppress_tokens")?.unwrap_or_default();
        banned.extend(suppressed.into_iter().map(|token| vec![token]));

        // `max_length` and `min_length` count the decoder's start token.
        let new_tokens = |key, total_key| -> Result<Option<usize>> {
            let total: Option<usize> = own.get(total_key)?;
            Ok(own.get(key)?.or(total.map(|total| total.saturating_sub(1))))
        };
        let generation = GenerationConfig {
            end_tokens,
            forced_end: match tokens(own, "forced_eos_token_id")?.as_deref() {
                None => None,
                Some(&[token]) => Some(token),
                Some(_) => return Err(own.unsupported("forced_eos_token_id")),
            },
            beams: own.get("num_beams")?,
            length_penalty: own.get_or("length_penalty", default.length_penalty)?,
            early_stopping: match own.values.get("early_stopping") {
                None | Some(Value::Bool(false)) => EarlyStopping::Heuristic,
                Some(Value::Bool(true)) => EarlyStopping::Always,
                Some(value) if value == "never" => EarlyStopping::Never,
                Some(_) => return Err(own.unsupported("early_stopping")),
            },
            max_new_tokens: new_tokens("max_new_tokens", "max_length")?,
            min_new_tokens: new_tokens("min_new_tokens", "min_length")?.unwrap_or(0),
            no_repeat_ngram: own.get_or("no_repeat_ngram_size", 0)?,
            repetition_penalty: own.get_or("repetition_penalty", default.repetition_penalty)?,
            banned,
            renormalize: own.get_or("renormalize_logits", false)?,
            do_sample: own.get_or("do_sample", false)?,
            temperature: own.get_or("temperature", default.temperature)?,
            top_k: own.get("top_k")?.or(default.top_k).filter(|&count| count > 0),
            top_p: own.get_or("top_p", default.top_p)?,
            decoder_start: (own.get("decoder_start_token_id")?)
                .or(config.get("decoder_start_token_id")?)
                .or(own.get("bos_token_id")?),
            forced_start: own.get("forced_bos_token_id")?,
        };
        generation.validate(vocabulary).map_err(|reason| own.invalid(reason))?;
        Ok(generation)
    }

    fn validate(&self, vocabulary: usize) -> Result<(), String> {
        let single = [&self.forced_end, &self.decoder_start, &self.forced_start];
        let mut tokens = self
            .banned
            .iter()
            .flatten()
            .chain(&self.end_tokens)
            .chain(single.into_iter().flatten());
        if let Some(token) = tokens.find(|&&token| token as usize >= vocabulary) {
            return Err(format!("token {token} is outside the vocabulary of {vocabulary}"));
        }
        let rules = [
            (!self.end_tokens.is_empty(), "`eos_token_id` is missing"),
            (self.beams != Some(0), "`num_beams` must be at least 1"),
            (self.max_new_tokens != Some(0), "the length limit leaves no room for a token"),
            (self.length_penalty.is_finite(), "`length_penalty` is too large"),
            (self.repetition_penalty > 0.0, "`repetition_penalty` must be above 0"),
            (!self.do_sample || self.temperature > 0.0, "`temperature` must be above 0"),
            ((0.0..=1.0).contains(&self.top_p), "`top_p` must be from 0 to 1"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, reason)| Err(reason.to_string()))
    }
}

/// Refuses the settings that change Transformers' output and have no counterpart here.
fn refuse_unimplemented(settings: &Settings) -> Result<()> {
    let neutral_values = [
        ("begin_suppress_tokens", json!([])),
        ("constraints", json!([])),
        ("diversity_penalty", json!(0)),
        ("dola_layers", Value::Null),
        ("encoder_no_repeat_ngram_size", json!(0)),
        ("encoder_repetition_penalty", json!(1)),
        ("epsilon_cutoff", json!(0)),
        ("eta_cutoff", json!(0)),
        ("exponential_decay_length_penalty", Value::Null),
        ("force_words_ids", json!([])),
        ("forced_decoder_ids", json!([])),
        ("guidance_scale", json!(1)),
        ("max_time", Value::Null),
        ("min_p", json!(0)),
        ("num_beam_groups", json!(1)),
        ("penalty_alpha", json!(0)),
        ("sequence_bias", json!([])),
        ("stop_strings", json!([])),
        ("token_healing", json!(false)),
        ("top_h", Value::Null),
        ("typical_p", json!(1)),
        ("watermarking_config", Value::Null),
    ];
    neutral_values.into_iter().try_for_each(|(key, neutral)| settings.refuse_unless(key, neutral))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<GenerationConfig> {
        let config = Settings::parse(Path::new("config.json"), r#"{"eos_token_id": 2}"#)?;
        let own = Settings::parse(Path::new("generation_config.json"), text)?;
        GenerationConfig::from_settings(&own, &config, 10)
    }

    #[test]
    fn total_lengths_leave_out_the_start_token() {
        let generation = parse(r#"{"max_length": 142, "min_length": 56}"#).unwrap();
        assert_eq!((generation.max_new_tokens, generation.min_new_tokens), (Some(141), 55));
        let generation = parse(r#"{"max_length": 142, "max_new_tokens": 7}"#).unwrap();
        assert_eq!(generation.max_new_tokens, Some(7));
    }

    #[test]
    fn bad_words_and_suppressed_tokens_are_one_list() {
        let text = r#"{"bad_words_ids": [[9], [2], [3, 4]], "suppress_tokens": [5]}"#;
        assert_eq!(parse(text).unwrap().banned, [vec![9], vec![3, 4], vec![5]]);
    }

    #[test]
    fn neutral_values_of_unimplemented_settings_pass() {
        let text = r#"{"typical_p": 1.0, "num_beam_groups": 1, "sequence_bias": null}"#;
        assert_eq!(parse(text).unwrap(), parse("{}").unwrap());
    }

    #[test]
    fn bad_settings_are_named() {
        for (text, cause) in [
            (r#"{"num_beam_groups": 2}"#, "`num_beam_groups` = 2 is not supported"),
            (r#"{"num_beams": "four"}"#, "`num_beams`: invalid type"),
            (r#"{"num_beams": 0}"#, "at least 1"),
            (r#"{"forced_bos_token_id": 10}"#, "token 10 is outside"),
        ] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.starts_with("generation_config.json: "), "{message}");
            assert!(message.contains(cause), "{message}");
        }
    }
}
