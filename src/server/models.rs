//! Loads models when they are first needed, and keeps the latest few.

use std::sync::{Arc, Mutex};

use super::failure::{Failure, Result};
use super::metrics::Metrics;
use super::offers::{Offer, Offers, Pair};
use super::rounds::Interest;
use super::shared::{AfterRound, SharedCorrector, SharedGenerator};
use super::{Config, lock};
use crate::formats::{read_glossary, read_rules};
use crate::model::Model;
use crate::model::catalogue::BUILT_IN_EDITORS;
use crate::search::Settings;
use crate::tasks::engine::{Corrector, EngineError, Generator, Runtime};
use crate::tasks::{EditOptions, Editor, TranslateOptions, Translator};
use crate::text::{Glossary, Rule};

/// A task for one request.
#[derive(Clone)]
pub struct Served<T> {
    pub task: T,
    pub model: String,
}

/// The models of one kind.
pub struct Shelf<T> {
    pub offers: Offers,
    /// The one that was used last comes last.
    loaded: Mutex<Vec<(Pair, Served<T>)>>,
    /// Models load one at a time, while those that are loaded go on working.
    loading: Mutex<()>,
    capacity: usize,
    is_running: fn(&T) -> bool,
}

impl<T: Clone> Shelf<T> {
    fn new(offers: Offers, config: &Config, is_running: fn(&T) -> bool) -> Self {
        let (loaded, loading) = Default::default();
        Shelf { offers, loaded, loading, capacity: config.max_models.max(1).into(), is_running }
    }

    pub fn loaded_pairs(&self) -> Vec<Pair> {
        lock(&self.loaded).iter().map(|(pair, _)| pair.clone()).collect()
    }

    fn find(&self, pair: &Pair) -> Option<Served<T>> {
        let mut loaded = lock(&self.loaded);
        loaded.retain(|(_, served)| (self.is_running)(&served.task));
        let place = loaded.iter().position(|(own, _)| own == pair)?;
        loaded[place..].rotate_left(1);
        loaded.last().map(|(_, served)| served.clone())
    }

    fn get(
        &self,
        pair: &Pair,
        interest: &Interest,
        load: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Served<T>> {
        if let Some(served) = self.find(pair) {
            return Ok(served);
        }
        let offer = self.offers.find(pair)?;
        let _turn = lock(&self.loading);
        if let Some(served) = self.find(pair) {
            return Ok(served);
        }
        if interest.is_gone() {
            return Err(EngineError::Stopped.into());
        }
        let served = Served { task: load(&offer.model)?, model: offer.public_name() };
        let mut loaded = lock(&self.loaded);
        if loaded.len() == self.capacity {
            loaded.remove(0);
        }
        loaded.push((pair.clone(), served.clone()));
        Ok(served)
    }
}

pub struct Models {
    pub translators: Shelf<Translator<SharedGenerator>>,
    pub editors: Shelf<Editor<SharedCorrector>>,
    rules: Vec<Rule>,
    config: Arc<Config>,
    metrics: Arc<Metrics>,
}

impl Models {
    /// Checks all that `config` names, and loads the translator if there is only one pair.
    pub fn new(config: Arc<Config>, metrics: Arc<Metrics>) -> Result<Self> {
        let rules = config.rules.as_ref().map(|path| read_rules(path, None)).transpose()?;
        let translators = Offers::new("translates", translators(&config)?, &config);
        let editors = Offers::new("edits", editors(&config)?, &config);
        let models = Models {
            translators: Shelf::new(translators, &config, |task| task.model.remote.is_running()),
            editors: Shelf::new(editors, &config, |task| task.model.remote.is_running()),
            rules: rules.unwrap_or_default(),
            config,
            metrics,
        };
        let pairs: Vec<_> = models.translators.offers.pairs().collect();
        match pairs[..] {
            [] => return Err(Failure::bad("no model at hand translates these languages")),
            [(from, to)] => {
                // As it was given, it may name a region or a script.
                let to = if let [named] = &models.config.to[..] { named } else { to };
                models.translator(&Pair::new(from, to)?, &Interest::of(&Arc::new(())))?;
            }
            _ if models.config.glossary.is_some() => {
                pairs.iter().try_for_each(|(from, to)| models.glossary(from, to).map(drop))?;
            }
            _ => {}
        }
        Ok(models)
    }

    pub fn translator(
        &self,
        pair: &Pair,
        interest: &Interest,
    ) -> Result<Served<Translator<SharedGenerator>>> {
        let mut served = self.translators.get(pair, interest, |model| {
            let (glossary, rules) = (self.glossary(&pair.from, &pair.to)?, self.rules.clone());
            let mut generator =
                Generator::load(&[model], Some(&pair.from), Some(&pair.to), &self.config.load)?;
            let after = self.start(&mut generator.runtime, pair);
            let own = generator.settings();
            let beam = self.config.beam.unwrap_or(own.beam);
            let settings = Settings { beam, sampling: None, ..own };
            settings.validate().map_err(Failure::internal)?;
            let options = TranslateOptions { glossary, rules, ..TranslateOptions::default() };
            Ok(Translator::new(SharedGenerator::new(generator, settings, after)?, options))
        })?;
        served.task.model.interest = interest.clone();
        Ok(served)
    }

    pub fn editor(
        &self,
        pair: &Pair,
        interest: &Interest,
    ) -> Result<Served<Editor<SharedCorrector>>> {
        let mut served = self.editors.get(pair, interest, |model| {
            let (glossary, rules) = (self.glossary(&pair.from, &pair.to)?, self.rules.clone());
            let mut corrector = Corrector::load(Some(model), None, None, &self.config.load)?;
            let after = self.start(&mut corrector.runtime, pair);
            let options = EditOptions { glossary, rules };
            Ok(Editor::new(SharedCorrector::new(corrector, after)?, options))
        })?;
        served.task.model.interest = interest.clone();
        Ok(served)
    }

    fn glossary(&self, from: &str, to: &str) -> Result<Glossary> {
        let glossary =
            self.config.glossary.as_ref().map(|path| read_glossary(path, from, to, None));
        Ok(glossary.transpose().map_err(Failure::internal)?.unwrap_or_default())
    }

    /// Announces a model that has loaded.
    fn start(&self, runtime: &mut Runtime, Pair { from, to }: &Pair) -> AfterRound {
        let (log, metrics) = (self.config.log, self.metrics.clone());
        let warn = move |runtime: &mut Runtime| {
            runtime.take_warnings().iter().for_each(|warning| log(format!("warning: {warning}")));
        };
        runtime.set_batch_rows(self.config.batch_rows);
        let (model, device, precision) = (runtime.model(), runtime.device(), runtime.precision());
        log(format!("Loaded {model} for {from} to {to} on {device}, {precision}"));
        warn(runtime);
        Box::new(move |runtime, sentences, worked| {
            metrics.count_round(sentences, worked);
            warn(runtime);
        })
    }
}

fn translators(config: &Config) -> Result<Vec<Offer>> {
    if config.models.is_empty() {
        return Ok(Offer::of_catalogue(config));
    }
    let offer = |name: &String| {
        Offer::of_model(&Model::load(name, &config.load).map_err(Failure::internal)?, config)
    };
    config.models.iter().map(offer).collect()
}

fn editors(config: &Config) -> Result<Vec<Offer>> {
    let mut offers = Vec::new();
    for name in &config.editors {
        let own = Corrector::load(Some(name), None, None, &config.load)?.config;
        offers.push(Offer::new(name, &own.from, &own.to));
    }
    for editor in &BUILT_IN_EDITORS {
        let own = editor.config().map_err(Failure::internal)?;
        offers.push(Offer::new(editor.name, &own.from, &own.to));
    }
    Ok(offers)
}
