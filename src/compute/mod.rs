//! The plan, and the two executors that run it.

pub mod cpu;
mod device;
mod error;
mod executor;
pub mod gpu;
pub mod plan;

pub use device::*;
pub use error::{BoxError, ComputeError};
pub use executor::*;
