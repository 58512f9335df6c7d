//! Tests that reach inside the executor. tests/kernels checks the kernels from outside.

#[path = "../../../../tests/kernels/adapter.rs"]
mod adapter;
mod backends;
mod faults;
mod runs;
mod tuning;

use super::verify::builder::Trial;
use super::verify::cases::Case;
use super::{Adapter, GpuExecutor, Options};
use crate::compute::{DeviceChoice, Executor, Precision, ProgramId};

const BLOCK: Case = Case::FeedForward { shape: [21, 136, 48], gated: true, gain: 1.0 };
const PREDICT: Case = Case::Predict { shape: [67, 1061, 128], top_k: 5 };

fn open(precision: Precision) -> Option<GpuExecutor> {
    Some(GpuExecutor::open_untuned(&adapter::or_skip()?, precision, &Options::default()).unwrap())
}

fn compile(gpu: &mut GpuExecutor, case: &Case) -> (Trial, ProgramId) {
    let trial = case.build(gpu).unwrap();
    let program = gpu.compile(&trial.plan).unwrap();
    (trial, program)
}
