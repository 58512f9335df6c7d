//! The results of a benchmark run, as they are saved.

use serde::{Deserialize, Serialize};

use crate::compute::gpu::{AdapterInfo, Ceilings, GpuExecutor};
use crate::compute::{Executor, Precision};

const VERSION: u32 = 1;

/// One run on one device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    version: u32,
    /// The version of this program.
    pub postedit: String,
    /// The device, with the features that were in use.
    pub device: AdapterInfo,
    /// The precision of the weights.
    pub precision: Precision,
    /// The device's measured limits.
    pub ceilings: Ceilings,
    /// One for each workload.
    pub workloads: Vec<Outcome>,
}

/// The results at one shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The family and the shape.
    pub name: String,
    /// The arithmetic that it needs.
    pub flops: f64,
    /// The least memory traffic that it needs.
    pub bytes: f64,
    /// One for each variant.
    pub variants: Vec<Measurement>,
    /// Why there are none.
    pub skipped: Option<String>,
}

/// One variant at one shape.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// The variant's name.
    pub variant: String,
    /// Whether a model would use it at this shape.
    pub chosen: bool,
    /// The time of one call.
    pub seconds: f64,
    /// The time that the device's ceilings allow, over `seconds`.
    pub share: f64,
    /// The largest difference from the CPU, as a share of the largest number, if it is finite.
    pub error: Option<f32>,
    /// Whether rounding explains that difference.
    pub correct: bool,
}

/// Why a saved run cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// It is something else.
    #[error("not the JSON of `postedit bench kernels`")]
    Malformed(#[from] serde_json::Error),
    /// Another release wrote it.
    #[error("the results have format version {0}, and this release reads version {VERSION}")]
    Version(u32),
}

impl Report {
    pub(super) fn new(gpu: &GpuExecutor, ceilings: Ceilings, workloads: Vec<Outcome>) -> Self {
        Report {
            version: VERSION,
            postedit: env!("CARGO_PKG_VERSION").into(),
            device: gpu.info().clone(),
            precision: gpu.precision(),
            ceilings,
            workloads,
        }
    }

    /// Reads a saved run.
    pub fn from_json(json: &str) -> Result<Self, ReportError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_str::<Header>(json)?.version {
            VERSION => Ok(serde_json::from_str(json)?),
            other => Err(ReportError::Version(other)),
        }
    }
}

impl Outcome {
    /// The fastest variant that is correct.
    pub fn best(&self) -> Option<&Measurement> {
        let correct = self.variants.iter().filter(|measurement| measurement.correct);
        correct.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }
}
