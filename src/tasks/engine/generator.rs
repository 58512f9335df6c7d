//! Translates, scores and aligns sentences.

use rayon::prelude::*;

use super::alignment::{Alignment, token_spans};
use super::encoder::joined;
use super::{EngineError, Result, Runtime, SourceEncoder, check_length};
use crate::model::network::{BREAK, Reading};
use crate::model::{Direction, LoadOptions, Model, ModelError, Side, catalogue};
use crate::search::{
    Conventions, Force, Forced, Generate, Hypothesis, Problem, Sampling, SearchError, Settings,
};
use crate::text::Parallel;

/// A sentence to translate.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The source, without any language prefix.
    pub text: &'a str,
    /// How many of its first bytes are earlier sentences. `prefix` is then their translation.
    pub lead: usize,
    /// How to search.
    pub settings: &'a Settings,
    /// Text that the translation must begin with.
    pub prefix: &'a str,
    /// The translation must hold one phrase of each entry. This widens the beam to at least 8.
    pub required: Vec<Vec<String>>,
    /// Phrases that the translation must not hold, as the tokeniser would split them.
    pub forbidden: Vec<String>,
}

impl<'a> Request<'a> {
    /// A request with no prefix and no constraints.
    pub fn new(text: &'a str, settings: &'a Settings) -> Self {
        Request { text, lead: 0, settings, prefix: "", required: Vec::new(), forbidden: Vec::new() }
    }

    /// The earlier source and its translation, and the sentence itself.
    fn parts(&self) -> ([&'a str; 2], &'a str) {
        match self.text.split_at_checked(self.lead).filter(|_| self.lead > 0) {
            Some((earlier, sentence)) => ([earlier.trim_end(), self.prefix], sentence.trim_start()),
            None => (["", ""], self.text),
        }
    }
}

/// One of a sentence's translations.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Translation {
    /// The text as Transformers would decode it, which drops unknown tokens.
    pub text: String,
    /// The text with U+FFFD for each unknown token.
    pub visible: String,
    /// The tokens, without start, forced and end tokens.
    pub tokens: Vec<u32>,
    /// The log-probability, divided as the length penalty says.
    pub score: f32,
    /// Whether it stopped at the length limit.
    pub truncated: bool,
}

/// A translation model set up for one pair of languages.
pub struct Generator {
    /// The model and its device.
    pub runtime: Runtime,
    /// Reads `</s>` and the like in a source as special tokens, as Transformers does.
    pub parse_special_tokens: bool,
    from: Option<String>,
    to: Option<String>,
    pub(crate) direction: Direction,
    conventions: Conventions,
}

impl Generator {
    /// Loads models by hub id or folder. Several form an ensemble; none means the pair's default.
    pub fn load(
        models: &[&str],
        from: Option<&str>,
        to: Option<&str>,
        options: &LoadOptions,
    ) -> Result<Self> {
        let names: Vec<String> = match (models, from.zip(to)) {
            ([], Some((from, to))) => vec![catalogue::default_translator(from, to)?.to_string()],
            ([], None) => {
                let advice = "name both languages (--from and --to), or a model (--model)";
                return Err(ModelError::Language(advice.into()).into());
            }
            _ => models.iter().map(ToString::to_string).collect(),
        };
        let options = options.clone();
        let load = move || names.iter().map(|name| Model::load(name, &options)).collect();
        let mut generator = Self::new(load()?, from, to)?;
        generator.runtime.reload_with(load);
        Ok(generator)
    }

    /// Uses models that are already loaded.
    pub fn new(models: Vec<Model>, from: Option<&str>, to: Option<&str>) -> Result<Self> {
        models.iter().try_for_each(Model::expect_translator)?;
        let directions =
            models.iter().map(|model| model.direction(from, to)).collect::<Result<Vec<_>, _>>()?;
        let runtime = Runtime::new(models)?;
        if directions.iter().any(|direction| *direction != directions[0]) {
            let reason = "the models mark languages or read context differently, so they cannot form an ensemble";
            return Err(ModelError::Unsuitable(reason.into()).into());
        }
        let direction = directions.into_iter().next().unwrap_or_default();
        let conventions = runtime.conventions(&direction);
        let (from, to) = (from.map(String::from), to.map(String::from));
        Ok(Generator { runtime, parse_special_tokens: false, from, to, direction, conventions })
    }

    /// The source and target languages, as they were given.
    pub fn languages(&self) -> (Option<&str>, Option<&str>) {
        (self.from.as_deref(), self.to.as_deref())
    }

    /// The model's own search settings, with a beam of 4 if it names none.
    pub fn settings(&self) -> Settings {
        let generation = &self.runtime.generation;
        Settings {
            beam: generation.beams.unwrap_or(Settings::default().beam),
            length_penalty: generation.length_penalty,
            early_stopping: generation.early_stopping,
            sampling: generation.do_sample.then(|| self.sampling()),
            min_tokens: generation.min_new_tokens,
            no_repeat_ngram: generation.no_repeat_ngram,
            repetition_penalty: generation.repetition_penalty,
            ..Settings::default()
        }
    }

    /// How the model would sample, whether or not it does so by default.
    pub fn sampling(&self) -> Sampling {
        let generation = &self.runtime.generation;
        let (temperature, top_p) = (generation.temperature, generation.top_p);
        Sampling { temperature, top_p, top_k: generation.top_k.unwrap_or(0), ..Sampling::default() }
    }

    /// The fixed length limit that the model's files state.
    pub fn stated_max_tokens(&self) -> Option<usize> {
        self.runtime.generation.max_new_tokens
    }

    /// The beam width that the model's files state.
    pub fn stated_beam(&self) -> Option<usize> {
        self.runtime.generation.beams
    }

    /// Turns texts into the encoder's input. Unlike the generator, threads can share it.
    pub fn encoder(&self) -> SourceEncoder<'_> {
        let mut encoder = SourceEncoder::new(self.runtime.tokenizer(), &self.direction);
        encoder.parse_special_tokens = self.parse_special_tokens;
        encoder
    }

    /// Returns at least one translation of each request, best first, and calls `finished` with the
    /// index of each request as it is done.
    pub fn generate(
        &mut self,
        requests: &[Request],
        finished: &mut dyn FnMut(usize),
    ) -> Result<Vec<Vec<Translation>>> {
        let conventions = self.conventions.clone();
        let (tokenizer, limit) =
            (self.runtime.tokenizer().clone(), self.runtime.network.max_source_tokens());
        let (encoder, writes_both) =
            (self.encoder(), self.direction.architecture.context().writes_both);
        let sources = requests
            .par_iter()
            .map(Request::parts)
            .map(|(earlier, text)| encoder.encode_after(earlier, text));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        // An earlier translation that the model does not write is put before its output afterwards.
        let is_unwritten = |request: &Request| request.lead > 0 && !writes_both;
        let mut problems = Vec::with_capacity(requests.len());
        for (index, (request, source)) in requests.iter().zip(sources).enumerate() {
            request.settings.validate()?;
            check_length(index, source.len(), limit)?;
            let phrases = |phrases: &Vec<String>| {
                phrases
                    .iter()
                    .map(|phrase| tokenizer.encode_target(phrase))
                    .collect::<Result<_, _>>()
            };
            let prefix = if request.prefix.is_empty() || is_unwritten(request) {
                Vec::new()
            } else {
                tokenizer.encode_target(request.prefix)?
            };
            if 1 + conventions.forced.len() + prefix.len() > conventions.max_positions {
                let reason = format!(
                    "the prefix has {} tokens, which is more than the model can write",
                    prefix.len()
                );
                return Err(SearchError::Setting(reason).into());
            }
            problems.push(Problem {
                prefix,
                required: request.required.iter().map(phrases).collect::<Result<_, _>>()?,
                forbidden: phrases(&request.forbidden)?,
                ..Problem::new(source, request.settings, &conventions)
            });
        }

        let searches = problems
            .iter()
            .enumerate()
            .flat_map(|(index, problem)| Generate::all(problem).map(move |search| (index, search)));
        let (owners, searches): (Vec<_>, Vec<_>) = searches.unzip();
        let mut report = |search: usize| {
            if owners.get(search + 1) != Some(&owners[search]) {
                finished(owners[search]);
            }
        };
        let found = self
            .runtime
            .run(&searches, &mut report)
            .map_err(|error| EngineError::from(error).renumbered(|search| owners[search]))?;
        let mut hypotheses = vec![Vec::new(); requests.len()];
        owners.iter().zip(found).for_each(|(&owner, found)| hypotheses[owner].extend(found));

        let decode = |Hypothesis { tokens, score, truncated, .. }, earlier| Translation {
            text: joined(earlier, &tokenizer.decode_target(&tokens)),
            visible: joined(earlier, &tokenizer.decode_visible(&tokens, Side::Target)),
            tokens,
            score,
            truncated,
        };
        let translations = hypotheses.into_par_iter().zip(requests).map(|(mut found, request)| {
            found.sort_by(|a, b| b.score.total_cmp(&a.score));
            let earlier = if is_unwritten(request) { request.prefix } else { "" };
            found.into_iter().map(|found| decode(found, earlier)).collect()
        });
        Ok(translations.collect())
    }

    /// The log-probability of each token of each `(source, target)`, the end token's last.
    pub fn score(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Vec<f32>>> {
        self.score_in_context(&without_context(pairs))
    }

    /// The same after earlier sentences. Their tokens come first if the model writes them.
    pub fn score_in_context(&mut self, pairs: &[Parallel]) -> Result<Vec<Vec<f32>>> {
        let forced = self.force(&self.encode_pairs(pairs)?, Reading::Best)?;
        Ok(forced.into_iter().map(|forced| forced.log_probs).collect())
    }

    /// Where each token of each `(source, target)` looks in its source.
    pub fn align(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<Alignment>> {
        let encoded = self.encode_pairs(&without_context(pairs))?;
        let forced = self.force(&encoded, Reading::Attention)?;
        let (tokenizer, direction) = (self.runtime.tokenizer(), &self.direction);
        let first = direction.source_before.len()
            + tokenizer.encode_source(direction.text_prefix.trim_end())?.len();
        let alignments =
            pairs.par_iter().zip(encoded).zip(forced).map(|((texts, (source, target)), forced)| {
                let end = source.iter().take_while(|&&token| token != BREAK).count()
                    - direction.source_after.len();
                let own = first.min(end)..end;
                Alignment {
                    source_spans: token_spans(
                        texts.0,
                        &source[own.clone()],
                        tokenizer,
                        Side::Source,
                    ),
                    target_spans: token_spans(texts.1, &target, tokenizer, Side::Target),
                    weights: forced.rows[..target.len()]
                        .iter()
                        .map(|row| row[own.clone()].to_vec())
                        .collect(),
                }
            });
        Ok(alignments.collect())
    }

    /// Feeds each `(encoder input, target tokens)` and reads the decoder after every token.
    pub fn force(
        &mut self,
        pairs: &[(Vec<u32>, Vec<u32>)],
        reading: Reading,
    ) -> Result<Vec<Forced>> {
        let (conventions, network) = (&self.conventions, &self.runtime.network);
        let mut searches = Vec::with_capacity(pairs.len());
        for (index, (source, target)) in pairs.iter().enumerate() {
            check_length(index, source.len(), network.max_source_tokens())?;
            check_length(
                index,
                1 + conventions.forced.len() + target.len(),
                conventions.max_positions,
            )?;
            network.check_tokens(source, target)?;
            searches.push(Force::new(source.clone(), target, conventions, reading));
        }
        Ok(self.runtime.run(&searches, &mut |_| {})?)
    }

    fn encode_pairs(&self, pairs: &[Parallel]) -> Result<Vec<(Vec<u32>, Vec<u32>)>> {
        let encoder = self.encoder();
        pairs.par_iter().map(|pair| encoder.encode_pair(pair)).collect()
    }
}

fn without_context(pairs: &[(&str, &str)]) -> Vec<Parallel> {
    pairs.iter().map(|&(source, target)| Parallel::new(source, target)).collect()
}
