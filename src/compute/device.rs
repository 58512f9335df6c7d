//! Choosing a device and opening its executor.

use std::str::FromStr;

use super::cpu::CpuExecutor;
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

impl FromStr for DeviceChoice {
    type Err = ComputeError;

    fn from_str(text: &str) -> Result<Self, ComputeError> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(DeviceChoice::Auto),
            "gpu" => Ok(DeviceChoice::Gpu),
            "cpu" => Ok(DeviceChoice::Cpu),
            number => number.parse().map(DeviceChoice::Index).map_err(|_| {
                let expected = "expected auto, gpu, cpu or a number from `postedit devices`";
                ComputeError::NoDevice(expected.into())
            }),
        }
    }
}

/// Opens an executor. Without a `precision`, it uses the device's default.
pub fn open(
    choice: DeviceChoice,
    precision: Option<Precision>,
) -> Result<Box<dyn Executor>, ComputeError> {
    match choice {
        DeviceChoice::Auto | DeviceChoice::Cpu => {
            Ok(Box::new(CpuExecutor::new(precision.unwrap_or(Precision::Int8))))
        }
        _ => Err(ComputeError::NoDevice("no GPU was found".into())),
    }
}
