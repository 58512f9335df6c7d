//! Sets up the model of each task as the server's settings say.

use std::sync::Arc;

use super::Config;
use super::failure::{Failure, Result};
use super::metrics::Metrics;
use super::offers::{Offer, Offers, Pair};
use super::rounds::Interest;
use super::shared::{AfterRound, SharedCorrector, SharedEstimator, SharedGenerator};
use super::shelf::{Served, Shelf};
use crate::compute::Precision;
use crate::formats::{read_glossary, read_rules};
use crate::model::catalogue::{BUILT_IN_EDITORS, BUILT_IN_ESTIMATOR};
use crate::model::{Model, store};
use crate::search::Settings;
use crate::tasks::engine::{Corrector, Generator, Runtime};
use crate::tasks::{EditOptions, Editor, Estimator, TranslateOptions, Translator};
use crate::text::{Glossary, Rule};

pub struct Models {
    pub translators: Shelf<Translator<SharedGenerator>>,
    pub editors: Shelf<Editor<SharedCorrector>>,
    pub estimators: Shelf<SharedEstimator>,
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
        let estimators = Offers::new("estimates", vec![estimator(&config)?], &config);
        let models = Models {
            translators: Shelf::new(translators, &config),
            editors: Shelf::new(editors, &config),
            estimators: Shelf::new(estimators, &config),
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
        self.translators.get(pair, interest, |model| {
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
        })
    }

    pub fn editor(
        &self,
        pair: &Pair,
        interest: &Interest,
    ) -> Result<Served<Editor<SharedCorrector>>> {
        self.editors.get(pair, interest, |model| {
            let (glossary, rules) = (self.glossary(&pair.from, &pair.to)?, self.rules.clone());
            let mut corrector = Corrector::load(Some(model), None, None, &self.config.load)?;
            let after = self.start(&mut corrector.runtime, pair);
            let options = EditOptions { glossary, rules, context: 0 };
            Ok(Editor::new(SharedCorrector::new(corrector, after)?, options))
        })
    }

    pub fn estimator(&self, pair: &Pair, interest: &Interest) -> Result<Served<SharedEstimator>> {
        self.estimators.get(pair, interest, |model| {
            let mut estimator =
                Estimator::load(&[model], Some(&pair.from), Some(&pair.to), &self.config.load)?;
            estimator.set_batch_rows(self.config.batch_rows);
            let after = self.announce(model, pair, estimator.device());
            SharedEstimator::new(estimator, after)
        })
    }

    fn glossary(&self, from: &str, to: &str) -> Result<Glossary> {
        let glossary =
            self.config.glossary.as_ref().map(|path| read_glossary(path, from, to, None));
        Ok(glossary.transpose().map_err(Failure::internal)?.unwrap_or_default())
    }

    fn start(&self, runtime: &mut Runtime, pair: &Pair) -> AfterRound {
        runtime.set_batch_rows(self.config.batch_rows);
        self.announce(runtime.model(), pair, (runtime.device(), runtime.precision()))
    }

    fn announce(
        &self,
        model: &str,
        pair: &Pair,
        (device, precision): (String, Precision),
    ) -> AfterRound {
        let (log, metrics) = (self.config.log, self.metrics.clone());
        log(format!("Loaded {model} for {} to {} on {device}, {precision}", pair.from, pair.to));
        Box::new(move |warnings, sentences, worked| {
            metrics.count_round(sentences, worked);
            warnings.iter().for_each(|warning| log(format!("warning: {warning}")));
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

fn estimator(config: &Config) -> Result<Offer> {
    if let Some(name) = &config.estimator {
        store::pull(name, &config.load).map_err(Failure::internal)?;
    }
    Ok(Offer::of_any_language(
        config.estimator.as_deref().unwrap_or(BUILT_IN_ESTIMATOR.name),
        config,
    ))
}
