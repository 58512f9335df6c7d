//! Times each variant of the matrix product, softmax and attention on a GPU.

mod report;
mod roofline;
mod tables;
mod workload;

pub use report::{Measurement, Outcome, Report, ReportError};
pub use roofline::roofline;
pub use tables::{write_comparison, write_table};
pub use workload::{Family, Workload};

use crate::compute::gpu::verify::compare::{Expected, tolerance};
use crate::compute::gpu::{Ceilings, GpuExecutor, Variant};
use crate::compute::{ComputeError, Executor};

/// Rounds for each timing, of which the best counts, and the seconds of a round.
const TIMING: (usize, f64) = (5, 0.01);
/// Past this many rows, the few-row variants are only slow.
const FEW_ROWS: usize = 256;

/// Measures `workloads` in the variants whose names contain `filter`. `starting` hears of each.
pub fn run(
    gpu: &mut GpuExecutor,
    workloads: &[Workload],
    filter: &str,
    starting: &mut dyn FnMut(&Workload),
) -> Result<Report, ComputeError> {
    let ceilings = gpu.ceilings()?;
    let mut outcomes = Vec::new();
    for workload in workloads {
        starting(workload);
        let (flops, bytes) = (workload.flops(), workload.bytes(gpu.precision()));
        let mut outcome = Outcome {
            name: workload.to_string(),
            flops,
            bytes,
            variants: Vec::new(),
            skipped: None,
        };
        if !gpu.is_brief(flops) {
            outcome.skipped = Some("one dispatch would take too long on this device".into());
        } else if bytes > gpu.budget().cache_bytes as f64 {
            outcome.skipped = Some("it needs too much of this device's memory".into());
        } else {
            match measure(gpu, workload, filter, ceilings) {
                Ok(variants) => outcome.variants = variants,
                Err(error @ ComputeError::DeviceLost(_)) => return Err(error),
                Err(error) => outcome.skipped = Some(error.to_string()),
            }
        }
        gpu.clear();
        outcomes.push(outcome);
    }
    Ok(Report::new(gpu, ceilings, outcomes))
}

fn measure(
    gpu: &mut GpuExecutor,
    workload: &Workload,
    filter: &str,
    ceilings: Ceilings,
) -> Result<Vec<Measurement>, ComputeError> {
    let case = workload.case();
    let trial = case.build(gpu)?;
    let many_rows = trial.feed.tables[0].len() > FEW_ROWS;
    let chosen = gpu.chosen(&trial)?;
    let mut variants = gpu.variants(&trial);
    variants.retain(|variant| {
        let hopeless = many_rows && matches!(variant, Variant::Product(p) if p.is_few_rows());
        !hopeless && variant.to_string().contains(filter)
    });
    if variants.is_empty() {
        return Err(ComputeError::NoDevice(format!("no variant's name contains `{filter}`")));
    }
    gpu.warm(&trial, &variants);
    // A shape that does not fit fails here, before the CPU spends time on it.
    gpu.load(&trial, variants[0])?;
    let expected = Expected::of(&case)?;

    let (flops, bytes) = (workload.flops(), workload.bytes(gpu.precision()));
    let measurements = variants.into_iter().map(|variant| {
        let program = gpu.load(&trial, variant)?;
        let error = expected.error(&gpu.answer(program, &trial.feed)?);
        let seconds = gpu.time(program, (&trial.feed, trial.subject), TIMING)?;
        let cooperative = matches!(variant, Variant::Product(p) if p.is_cooperative());
        let peak = ceilings.cooperative_flops.filter(|_| cooperative).unwrap_or(ceilings.flops);
        Ok(Measurement {
            variant: variant.to_string(),
            chosen: variant == chosen,
            seconds,
            share: (flops / peak).max(bytes / ceilings.bytes_per_second) / seconds,
            error: error.is_finite().then_some(error),
            correct: error <= tolerance(gpu.precision()),
        })
    });
    measurements.collect()
}
