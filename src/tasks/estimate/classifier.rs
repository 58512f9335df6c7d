//! Labels or scores single texts or pairs, with a model from `train classifier`.

use super::Sentence;
use super::rater::Rater;
use crate::model::LoadOptions;
use crate::model::estimator::{Architecture, EstimatorConfig};
use crate::tasks::TaskError;
use crate::tasks::engine::EngineError;

/// What a classifier says of one input.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Prediction {
    /// The likeliest class, unless the model gives scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// That class's probability, or the score.
    pub score: f32,
}

/// An encoder with a head for a sentence task or a pair task.
pub struct Classifier(pub(in crate::tasks) Rater);

impl Classifier {
    /// Loads a model by hub id or folder.
    pub fn load(name: &str, options: &LoadOptions) -> Result<Self, TaskError> {
        let load = || -> Result<_, EngineError> {
            let config = EstimatorConfig::of(name, options)?
                .filter(|config| config.architecture != Architecture::Micro);
            Rater::load(name, config.ok_or_else(|| EstimatorConfig::missing(name))?, options)
        };
        Ok(Classifier(load()?))
    }

    /// Whether it reads two texts. If not, the second of each input is ignored.
    pub fn reads_pairs(&self) -> bool {
        self.0.config.pairs
    }

    /// Returns a prediction for each input. One that is too long for the model is an error.
    pub fn classify(&mut self, inputs: &[[&str; 2]]) -> Result<Vec<Prediction>, TaskError> {
        let sentences: Vec<_> =
            inputs.iter().map(|&texts| Sentence { texts, words: [&[]; 2] }).collect();
        let outputs = self
            .0
            .outputs(&sentences, &mut || {})
            .map_err(|error| TaskError::in_segment(error, Some))?;
        let EstimatorConfig { scale, offset, ref labels, .. } = self.0.config;
        let predict = |(_, numbers): (_, Vec<f32>)| match labels
            .iter()
            .zip(&numbers)
            .max_by(|a, b| a.1.total_cmp(b.1))
        {
            Some((label, peak)) => Prediction {
                label: Some(label.clone()),
                score: numbers.iter().map(|logit| (logit - peak).exp()).sum::<f32>().recip(),
            },
            None => Prediction { label: None, score: scale * numbers[0] + offset },
        };
        Ok(outputs.into_iter().map(predict).collect())
    }
}
