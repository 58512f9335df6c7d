//! Runs plans on a GPU, through wgpu and the WGSL kernels in `shaders/`.
//!
//! `lower` turns a plan into steps, with an alternative for each range of row counts. `program`
//! binds them to pipelines and buffers once, so a run only picks steps and fills in numbers.

mod adapters;
mod capabilities;
mod ceilings;
mod context;
mod disk;
mod executor;
mod feed;
mod inventory;
mod kernel;
mod lower;
mod pipelines;
mod profile;
mod program;
mod queue;
mod selection;
mod step;
mod storage;
mod template;
#[cfg(test)]
mod tests;
mod tuner;
mod variants;
pub(crate) mod verify;

pub use adapters::{Adapter, AdapterInfo, AdapterKind, adapters, by_preference};
pub use capabilities::{Feature, Options};
pub use ceilings::Ceilings;
pub use executor::GpuExecutor;
pub use verify::{Coverage, Finding, check};

pub(crate) use kernel::Format;
pub(crate) use variants::Variant;
