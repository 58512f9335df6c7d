//! The heads that sit on an encoder, under the names that Transformers gives them.

use super::Family;
use crate::compute::MatrixUse;
use crate::compute::plan::{Linear, Norm, NormKind};
use crate::model::error::{ModelError, Result};
use crate::model::network::transformer::Head;
use crate::model::weights::{Bias, Weights};

/// Which head a model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadKind {
    /// Two layers with this many outputs, as in `AutoModelForSequenceClassification`.
    Sequence(usize),
    /// One layer with this many outputs, as in `AutoModelForTokenClassification`.
    Token(usize),
    /// The cosine of two texts' mean states. It has no weights.
    Cosine,
}

impl HeadKind {
    pub(in crate::model) fn load(
        self,
        family: Family,
        width: usize,
        weights: &mut Weights,
    ) -> Result<Head> {
        if family.has_decoder() {
            let reason = "estimators and classifiers need an encoder such as BERT or XLM-R";
            return Err(ModelError::Unsuitable(reason.into()));
        }
        let (hidden, output, outputs) = match (self, family) {
            (HeadKind::Sequence(outputs), Family::Bert) => {
                (Some("pooler.dense"), "classifier", outputs)
            }
            (HeadKind::Sequence(outputs), _) => {
                (Some("classifier.dense"), "classifier.out_proj", outputs)
            }
            (HeadKind::Token(outputs), _) => (None, "classifier", outputs),
            (HeadKind::Cosine, _) => return cosine(width, weights),
        };
        let mut layer =
            |module: &str, rows| weights.linear(&[module.into()], [rows, width], Bias::With);
        let hidden = hidden.map(|module| layer(module, width)).transpose()?;
        Ok(Head::Tokens { hidden, output: layer(output, outputs)?, outputs })
    }

    /// Whether a tensor belongs to a head, and so is trained and saved whole.
    pub(crate) fn owns(name: &str) -> bool {
        name.starts_with("classifier.") || name.starts_with("pooler.")
    }
}

fn cosine(width: usize, weights: &mut Weights) -> Result<Head> {
    let gain = weights.computed_vector(vec![(width as f32).sqrt().recip(); width])?;
    let weight = weights.computed(&vec![1.0; width], width, MatrixUse::Product)?;
    let unit = Norm { kind: NormKind::Rms, epsilon: 1e-12, gain, bias: None };
    Ok(Head::Cosine { unit, sum: Linear { weight, bias: None } })
}
