//! Loads a translator as its options say.

use std::path::Path;

use anyhow::{Result, bail};
use postedit::formats::Languages;
use postedit::phrase::{PhraseModel, Role};
use postedit::tasks::engine::Generator;
use postedit::tasks::{Reranked, TranslateOptions, Translator};

use super::text::TextArgs;
use super::{Engine, Worker};
use crate::cli::device::DeviceArgs;
use crate::cli::search::SearchArgs;

/// How to translate.
#[derive(clap::Args, Debug)]
pub struct TranslatorArgs {
    /// Hub id or folder of a model; repeat it for an ensemble [default: by language pair]
    #[arg(long, value_name = "ID|DIR", help_heading = "Model")]
    model: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    /// Let a quality estimator choose among the N best translations of each sentence
    #[arg(long, value_name = "N", conflicts_with = "raw", help_heading = "Estimation", value_parser = clap::value_parser!(u8).range(2..))]
    rerank: Option<u8>,
    /// Hub id or folder of that estimator; repeat it for an ensemble [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", requires = "rerank", help_heading = "Estimation")]
    estimator: Vec<String>,
    #[command(flatten)]
    text: TextArgs,
}

impl TranslatorArgs {
    pub fn is_raw(&self) -> bool {
        self.text.raw
    }

    pub fn generator(&self, languages: &Languages, raw: bool) -> Result<Generator> {
        if let Some(folder) = self.model.iter().find(|folder| PhraseModel::is_in(folder.as_ref())) {
            bail!("{folder} is phrase-based, so it cannot list, score or join an ensemble");
        }
        let models: Vec<_> = self.model.iter().map(String::as_str).collect();
        let (from, to) = (languages.source.as_deref(), languages.target.as_deref());
        let mut generator = Generator::load(&models, from, to, &self.device.load_options())?;
        generator.parse_special_tokens = raw;
        self.device.start(&mut generator.runtime);
        Ok(generator)
    }

    pub fn load(&self, languages: &Languages) -> Result<Worker> {
        let engine = match &self.model[..] {
            [folder] if PhraseModel::is_in(folder.as_ref()) => {
                self.by_phrases(folder, languages)?
            }
            _ => self.by_network(languages)?,
        };
        let inputs =
            self.model.iter().chain(&self.estimator).map(Path::new).chain(self.text.paths());
        Ok(Worker::new(engine, &(self, languages), inputs))
    }

    fn reranked<Model>(&self, model: Model, languages: &Languages) -> Result<Reranked<Model>> {
        let estimator = self.rerank.map(|_| self.device.estimator(&self.estimator, languages));
        Ok(Reranked { model, reranker: estimator.transpose()?.zip(self.rerank.map(usize::from)) })
    }

    fn by_phrases(&self, folder: &str, languages: &Languages) -> Result<Engine> {
        let beam = self.search.only_beam()?;
        let (model, glossary, rules, languages) =
            self.text.phrase_model(folder, Role::Translator, languages, beam)?;
        let options = TranslateOptions { glossary, rules, ..TranslateOptions::default() };
        let translator = Translator::new(self.reranked(model, &languages)?, options);
        Ok(Engine::PhraseTranslator(translator, folder.into()))
    }

    fn by_network(&self, languages: &Languages) -> Result<Engine> {
        let [from, to] =
            [&languages.source, &languages.target].map(|code| code.as_deref().unwrap_or_default());
        let (glossary, rules) = self.text.read(from, to)?;
        let generator = self.generator(languages, self.text.raw)?;
        let settings = self.search.settings(&generator, 1, self.text.raw)?;
        let prefix = self.search.prefix.clone();
        Ok(if self.text.raw {
            Engine::RawTranslator(generator, settings, prefix)
        } else {
            let options =
                TranslateOptions { settings: Some(settings), prefix, glossary, rules, context: 0 };
            Engine::Translator(Translator::new(self.reranked(generator, languages)?, options))
        })
    }
}
