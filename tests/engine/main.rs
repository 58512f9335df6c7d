//! The engine from end to end: the commands on a tiny model, failing devices, and real models.

#[path = "../kernels/adapter.rs"]
mod adapter;
mod architectures;
mod augment;
mod commands;
mod estimating;
mod faults;
mod real_models;
mod statistical;
mod support;
mod training;

use postedit::compute::DeviceChoice;
use postedit::compute::gpu::Adapter;
