//! Choosing a device and opening its executor.

use super::{ComputeError, Executor, Precision};

/// Which device to run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A discrete GPU, then an integrated one, then the CPU executor.
    #[default]
    Auto,
    /// Any GPU, a software one included.
    Gpu,
    /// The CPU executor.
    Cpu,
    /// The adapter with this number in `postedit devices`.
    Index(usize),
}

/// Opens an executor. Without a `precision`, it uses the device's default.
pub fn open(
    choice: DeviceChoice,
    precision: Option<Precision>,
) -> Result<Box<dyn Executor>, ComputeError> {
    Err(ComputeError::NoDevice(format!("no {choice:?} device for {precision:?}")))
}
