//! The arguments that put an estimator beside an editor.

use anyhow::{Result, ensure};
use postedit::formats::Languages;
use postedit::tasks::{Steer, Steering};

use super::device::DeviceArgs;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SteerName {
    /// Edit only the sentences that score below the threshold [0]
    Activator,
    /// Keep only the changes at words whose probability of being bad reaches the threshold [0.2]
    Guidance,
    /// Keep an edited sentence only if its score gains more than the threshold [0]
    Selector,
    /// The same for each change
    EditSelector,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Estimation")]
pub struct SteerArgs {
    /// Give each result a score and its doubtful words, and flag the poor ones
    #[arg(long, conflicts_with = "raw")]
    estimate: bool,
    /// Let the estimator decide what is edited
    #[arg(long, value_name = "HOW", conflicts_with = "raw")]
    steer: Option<SteerName>,
    /// Replaces the threshold of --steer
    #[arg(long, value_name = "X", requires = "steer", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// Hub id or folder of the estimator; repeat it for an ensemble [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", conflicts_with = "raw")]
    pub estimator: Vec<String>,
}

impl SteerArgs {
    /// Naming an estimator with no other use for it asks for estimates, as having no editor does.
    pub fn load(
        &self,
        device: &DeviceArgs,
        languages: &Languages,
        has_editor: bool,
    ) -> Result<Option<Steering>> {
        let reports =
            self.estimate || !has_editor || (self.steer.is_none() && !self.estimator.is_empty());
        if !reports && self.steer.is_none() {
            return Ok(None);
        }
        let estimator = device.estimator(&self.estimator, languages)?;
        let steer = self.steer.filter(|_| has_editor).map(|name| match name {
            SteerName::Activator => Steer::Activator(self.threshold.unwrap_or(0.0)),
            SteerName::Guidance => Steer::Guidance(self.threshold.unwrap_or(0.2)),
            SteerName::Selector => Steer::Selector(self.threshold.unwrap_or(0.0)),
            SteerName::EditSelector => Steer::EditSelector(self.threshold.unwrap_or(0.0)),
        });
        ensure!(
            estimator.tags_words() || !matches!(steer, Some(Steer::Guidance(_))),
            "guidance needs an estimator that tags words"
        );
        Ok(Some(Steering { estimator, steer, reports }))
    }
}
