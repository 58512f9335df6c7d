//! The arguments that choose a device.

use std::io::IsTerminal;

use postedit::compute::{DeviceChoice, Precision};
use postedit::formats::Languages;
use postedit::model::LoadOptions;
use postedit::tasks::engine::Runtime;
use postedit::tasks::{Estimator, TaskError};

/// Where a model runs.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// auto, gpu, cpu, or a number from `postedit devices`
    #[arg(long, default_value = "auto", env = "POSTEDIT_DEVICE")]
    device: DeviceChoice,
    /// How weights are stored: f32, f16 or int8 [default: f16 on a GPU, int8 on the CPU]
    #[arg(long)]
    precision: Option<Precision>,
    /// Tokens in one pass through the model; fewer need less memory [default: by the device]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub batch_rows: Option<u16>,
    /// Use only models that are already on this machine
    #[arg(long)]
    offline: bool,
}

impl DeviceArgs {
    /// Applies what is left to a model that has loaded, and shows its warnings.
    pub fn start(&self, runtime: &mut Runtime) {
        runtime.set_batch_rows(self.batch_rows());
        show_warnings(runtime);
    }

    /// Loads an estimator, and shows its warnings.
    pub fn estimator(
        &self,
        models: &[impl AsRef<str>],
        languages: &Languages,
    ) -> Result<Estimator, TaskError> {
        let models: Vec<_> = models.iter().map(AsRef::as_ref).collect();
        let (from, to) = (languages.source.as_deref(), languages.target.as_deref());
        let mut estimator = Estimator::load(&models, from, to, &self.load_options())?;
        estimator.set_batch_rows(self.batch_rows());
        warn(estimator.take_warnings());
        Ok(estimator)
    }

    pub fn batch_rows(&self) -> Option<usize> {
        self.batch_rows.map(usize::from)
    }

    pub fn load_options(&self) -> LoadOptions {
        let DeviceArgs { device, precision, offline, .. } = *self;
        LoadOptions { device, precision, offline, progress: std::io::stderr().is_terminal() }
    }
}

pub fn show_warnings(runtime: &mut Runtime) {
    warn(runtime.take_warnings());
}

fn warn(warnings: Vec<String>) {
    warnings.iter().for_each(|warning| super::note(format!("warning: {warning}")));
}
