//! Benchmarks of kernels and of whole tasks.

pub mod kernels;
pub mod profile;
pub mod task;
