//! Automatic post-editing and translation on hand-written WGSL kernels.

#![warn(missing_docs)]

pub mod bench;
pub mod compute;
pub mod formats;
pub mod jobs;
pub mod metrics;
pub mod model;
pub mod report;
pub mod search;
pub mod tasks;
pub mod text;
