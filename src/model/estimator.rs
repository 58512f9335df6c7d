//! Estimators and classifiers: encoders with a head, and an `estimator.json` that says how to read it.

use serde::{Deserialize, Serialize};

use super::error::{ModelError, Result};
use super::families::HeadKind;
use super::load::{LoadOptions, Model};
use super::settings::{Settings, versioned};
use super::store::{Files, Location};

/// The file that makes a model an estimator or a classifier.
pub const CONFIG_FILE: &str = "estimator.json";
/// The settings that TransQuest saves with a model.
pub(super) const TRANSQUEST_FILE: &str = "model_args.json";

const VERSION: u64 = 1;
const KEYS: [&str; 9] =
    ["version", "architecture", "scale", "offset", "poor", "thresholds", "gap", "labels", "pairs"];

/// How a model reads a source and its translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    /// Both as one sequence, with a score from its first token: MonoTransQuest.
    Mono,
    /// Each alone, with the cosine of their mean states as the score: SiameseTransQuest.
    Siamese,
    /// Both as one sequence of words and gaps, each tagged OK or BAD: MicroTransQuest.
    Micro,
    /// As `Mono`, but every token also tags its word and the gap before it.
    Joint,
}

/// What an estimator's or a classifier's numbers mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EstimatorConfig {
    /// How it reads its input.
    pub architecture: Architecture,
    /// A score is the head's output times this, plus `offset`.
    pub scale: f32,
    /// See `scale`.
    pub offset: f32,
    /// The score below which a segment is flagged.
    pub poor: Option<f32>,
    /// The probabilities from which a word, and a gap, is BAD.
    pub thresholds: [f32; 2],
    /// The word that stands for a gap in `Micro`'s input.
    pub gap: String,
    /// The names of a classifier's classes, or of `Micro`'s two tags. Empty for a score.
    pub labels: Vec<String>,
    /// Whether it reads two texts. Only a classifier may read one.
    pub pairs: bool,
}

impl EstimatorConfig {
    /// The settings of a model that has not been calibrated.
    pub fn new(architecture: Architecture) -> Self {
        let tags = ["OK", "BAD"].into_iter().filter(|_| architecture == Architecture::Micro);
        let labels = tags.map(String::from).collect();
        EstimatorConfig {
            architecture,
            scale: 1.0,
            offset: 0.0,
            poor: None,
            thresholds: [0.5; 2],
            gap: "_".into(),
            labels,
            pairs: true,
        }
    }

    /// The settings of a model, or nothing if it is neither an estimator nor a classifier.
    pub fn of(id_or_folder: &str, options: &LoadOptions) -> Result<Option<Self>> {
        let location = Location::of(id_or_folder, options)?;
        if let Some(settings) = location.settings(CONFIG_FILE)? {
            return Self::from_settings(&settings).map(Some);
        }
        let Some(arguments) = location.settings(TRANSQUEST_FILE)? else { return Ok(None) };
        let classes = location
            .settings("config.json")?
            .map(|config| config.get_or("architectures", Vec::new()));
        Self::from_transquest(
            &location.name(),
            &arguments,
            &classes.transpose()?.unwrap_or_default(),
        )
        .map(Some)
    }

    fn from_settings(settings: &Settings) -> Result<Self> {
        settings.expect_format(VERSION, &KEYS)?;
        let usual = Self::new(settings.require("architecture")?);
        let config = EstimatorConfig {
            architecture: usual.architecture,
            scale: settings.get_or("scale", usual.scale)?,
            offset: settings.get_or("offset", usual.offset)?,
            poor: settings.get("poor")?,
            thresholds: settings.get_or("thresholds", usual.thresholds)?,
            gap: settings.get_or("gap", usual.gap)?,
            labels: settings.get_or("labels", usual.labels)?,
            pairs: settings.get_or("pairs", usual.pairs)?,
        };
        config.checked(settings)
    }

    fn from_transquest(name: &str, arguments: &Settings, classes: &[String]) -> Result<Self> {
        let is = |task: &str| classes.iter().any(|class| class.ends_with(task));
        if is("ForTokenClassification") {
            let usual = Self::new(Architecture::Micro);
            let listed =
                arguments.get("labels_list")?.filter(|labels: &Vec<String>| !labels.is_empty());
            let (gap, labels) =
                (arguments.get_or("tag", "<gap>".into())?, listed.unwrap_or(usual.labels.clone()));
            return EstimatorConfig { gap, labels, ..usual }.checked(arguments);
        }
        let usual = Self::new(if is("ForSequenceClassification") {
            Architecture::Mono
        } else {
            Architecture::Siamese
        });
        // Only its name says that a checkpoint predicts an error rate, where lower is better.
        let name =
            name.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default();
        let is_error_rate = name.to_lowercase().split(['-', '_']).any(|word| word == "hter");
        Ok(if is_error_rate {
            EstimatorConfig { scale: -1.0, offset: 1.0, ..usual }
        } else {
            usual
        })
    }

    fn checked(self, settings: &Settings) -> Result<Self> {
        let has_labels = !self.labels.is_empty();
        let suits = match self.architecture {
            Architecture::Micro => {
                self.labels.len() == 2 && self.labels.iter().any(|label| label == "BAD")
            }
            Architecture::Mono => self.labels.len() != 1,
            _ => !has_labels,
        };
        if !suits || !(self.pairs || self.architecture == Architecture::Mono) {
            return Err(settings.invalid("the labels or the input do not suit the architecture"));
        }
        if !(self.scale + self.offset).is_finite() || self.gap.trim().is_empty() {
            return Err(settings.invalid("the scale, the offset or the gap is out of range"));
        }
        Ok(self)
    }

    /// The head that the encoder has.
    pub fn head(&self) -> HeadKind {
        match self.architecture {
            Architecture::Mono => HeadKind::Sequence(self.labels.len().max(1)),
            Architecture::Siamese => HeadKind::Cosine,
            Architecture::Micro => HeadKind::Token(2),
            Architecture::Joint => HeadKind::Sequence(3),
        }
    }

    /// The text of an `estimator.json`.
    pub fn to_json(&self) -> String {
        versioned(VERSION, self)
    }

    /// Loads the model that these settings belong to.
    pub fn load(&self, id_or_folder: &str, options: &LoadOptions) -> Result<Model> {
        Model::assemble(&Files::find(id_or_folder, options)?, options, Some(self.head()), None)
    }

    /// The error for a model that [`EstimatorConfig::of`] found nothing in.
    pub fn missing(name: &str) -> ModelError {
        ModelError::Unsuitable(format!(
            "{name} has no {CONFIG_FILE}; `postedit train` makes estimators and classifiers"
        ))
    }
}
