//! The GPU kernels and their commands, on the best adapter. A software one will do.

mod adapter;
mod choice;
mod commands;
mod variants;

use postedit::compute::DeviceChoice;
use postedit::compute::gpu::Adapter;
