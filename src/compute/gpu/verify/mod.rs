//! Checks kernels against the CPU executor, with poisoned outputs and guard regions.

pub mod builder;
pub mod cases;
pub mod compare;
pub mod suite;
mod training;
mod trials;

use super::executor::GpuExecutor;
use super::variants::Variant;
use crate::compute::{ComputeError, Executor, Precision};
use cases::Case;
use compare::{Expected, tolerance};
use suite::Spread;

/// How much [`check`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The kernels of a model's step, on one variant of each tier.
    Tiers,
    /// The same on every variant, which is what the tuner checks.
    Variants,
    /// Every case, on one variant of each tier.
    Cases,
    /// Every case on every variant that it tells apart.
    Full,
}

/// How one variant did on one case.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    /// What was computed.
    pub case: &'static str,
    /// The kernel variant's name.
    pub variant: String,
    /// The precision of the weights.
    pub precision: Precision,
    /// The largest difference from the CPU, as a share of the largest number.
    pub error: Option<f32>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    #[serde(skip)]
    pub(super) subject: Variant,
}

/// Checks the variants whose names contain `filter`, and tells `report` of each finding. It clears
/// everything that `gpu` holds.
///
/// A wrong kernel is a finding. Only a lost device or a lack of memory is an error.
pub fn check(
    gpu: &mut GpuExecutor,
    coverage: Coverage,
    filter: &str,
    report: &mut dyn FnMut(Finding),
) -> Result<(), ComputeError> {
    let further = match coverage {
        Coverage::Tiers | Coverage::Variants => Vec::new(),
        Coverage::Cases | Coverage::Full => suite::further(),
    };
    for (name, spread, case) in suite::essential().into_iter().chain(further) {
        let spread = match (spread, coverage) {
            (Spread::Variants, Coverage::Tiers | Coverage::Cases) => Spread::Tiers,
            _ => spread,
        };
        check_case(gpu, (name, spread, &case), filter, report)?;
    }
    Ok(())
}

pub(super) fn check_case(
    gpu: &mut GpuExecutor,
    (name, spread, case): (&'static str, Spread, &Case),
    filter: &str,
    report: &mut dyn FnMut(Finding),
) -> Result<(), ComputeError> {
    let expected = Expected::of(case)?;
    let trial = case.build(gpu)?;
    let mut variants = gpu.variants(&trial);
    match spread {
        Spread::Variants => {}
        Spread::Tiers => variants.dedup_by_key(|variant| variant.tier()),
        Spread::Default => variants = vec![Variant::Default],
    }
    variants.retain(|variant| variant.to_string().contains(filter));
    gpu.warm(&trial, &variants);
    let precision = gpu.precision();
    for subject in variants {
        let (error, failure) = match gpu.audit(&trial, subject) {
            Ok(readback) => {
                let error = expected.error(&readback);
                (Some(error), (error > tolerance(precision)).then(|| "differs from the CPU".into()))
            }
            Err(ComputeError::Unsupported(cause)) => (None, Some(cause)),
            Err(error) => return Err(error),
        };
        report(Finding {
            case: name,
            variant: subject.to_string(),
            precision,
            error,
            failure,
            subject,
        });
    }
    gpu.clear();
    Ok(())
}
