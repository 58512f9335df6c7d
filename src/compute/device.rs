//! Choosing a device and opening its executor.

use std::str::FromStr;

use super::cpu::CpuExecutor;
use super::gpu::{self, Adapter, AdapterInfo, AdapterKind, GpuExecutor, Options};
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

impl FromStr for Precision {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = [Precision::F32, Precision::F16, Precision::Int8].into_iter();
        let found = all.find(|precision| precision.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| "expected f32, f16 or int8".into())
    }
}

impl DeviceChoice {
    /// The positions of the adapters that this choice accepts, best first.
    pub fn candidates<'a>(self, adapters: impl IntoIterator<Item = &'a AdapterInfo>) -> Vec<usize> {
        let adapters: Vec<_> = adapters.into_iter().collect();
        let mut ranked = gpu::by_preference(adapters.iter().copied());
        ranked.retain(|&index| match self {
            DeviceChoice::Auto => adapters[index].kind <= AdapterKind::Integrated,
            DeviceChoice::Gpu => true,
            DeviceChoice::Cpu => false,
            DeviceChoice::Index(wanted) => index == wanted,
        });
        ranked
    }

    /// The best adapter that this choice accepts.
    pub fn adapter(self) -> Result<Adapter, ComputeError> {
        let mut adapters = gpu::adapters();
        let best = self.candidates(adapters.iter().map(|adapter| &adapter.info)).first().copied();
        best.map(|index| adapters.swap_remove(index)).ok_or_else(|| {
            ComputeError::NoDevice(match self {
                DeviceChoice::Index(index) => {
                    format!("there is no device {index}; `postedit devices` lists them")
                }
                _ => "no GPU was found; `postedit devices` lists the devices".into(),
            })
        })
    }
}

/// Opens an executor. Without a `precision`, it uses the device's default.
///
/// [`DeviceChoice::Auto`] passes over a GPU that cannot be opened or that computes wrongly.
pub fn open(
    choice: DeviceChoice,
    precision: Option<Precision>,
) -> Result<Box<dyn Executor>, ComputeError> {
    let open_gpu = |adapter: &Adapter, options: &Options| {
        GpuExecutor::open(adapter, precision.unwrap_or(Precision::F16), options)
    };
    let mut warnings = Vec::new();
    let gpu = match choice {
        DeviceChoice::Cpu => None,
        DeviceChoice::Auto => {
            let (options, adapters) = (Options::from_environment()?, gpu::adapters());
            let candidates = choice.candidates(adapters.iter().map(|adapter| &adapter.info));
            candidates.into_iter().map(|index| &adapters[index]).find_map(|adapter| {
                let pass_over =
                    |error| warnings.push(format!("not using {}: {error}", adapter.info.name));
                open_gpu(adapter, &options).map_err(pass_over).ok()
            })
        }
        _ => Some(open_gpu(&choice.adapter()?, &Options::from_environment()?)?),
    };
    Ok(match gpu {
        Some(mut gpu) => {
            gpu.warnings.extend(warnings);
            Box::new(gpu)
        }
        None => {
            let mut cpu = CpuExecutor::new(precision.unwrap_or(Precision::Int8));
            cpu.warnings = warnings;
            Box::new(cpu)
        }
    })
}
