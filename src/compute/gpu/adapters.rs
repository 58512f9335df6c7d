//! The GPUs that wgpu can see, and which one to prefer.

use std::fmt;

use super::capabilities::{Capabilities, Feature};

/// What an adapter is, from most to least preferred.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum AdapterKind {
    /// A card with its own memory.
    Discrete,
    /// A GPU that shares the computer's memory.
    Integrated,
    /// A virtual machine's GPU, or one that does not say.
    Other,
    /// A driver that runs shaders on the CPU.
    Software,
}

impl fmt::Display for AdapterKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            AdapterKind::Discrete => "discrete",
            AdapterKind::Integrated => "integrated",
            AdapterKind::Other => "other",
            AdapterKind::Software => "software",
        })
    }
}

/// Describes an adapter.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct AdapterInfo {
    /// The product name.
    pub name: String,
    /// What it is.
    pub kind: AdapterKind,
    /// `vulkan`, `metal` or `dx12`.
    pub backend: String,
    /// The driver's name and version.
    pub driver: String,
    /// The optional features that it offers.
    pub features: Vec<Feature>,
    /// Its memory, where the driver reports it.
    pub memory_bytes: Option<u64>,
}

/// Everything but the name, on one line.
impl fmt::Display for AdapterInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}, ", self.kind)?;
        if let Some(bytes) = self.memory_bytes {
            write!(formatter, "{:.1} GiB, ", bytes as f64 / f64::from(1 << 30))?;
        }
        let features: Vec<_> = self.features.iter().map(ToString::to_string).collect();
        let features = if features.is_empty() { "none".into() } else { features.join(", ") };
        write!(formatter, "{}, {}; features: {features}", self.backend, self.driver)
    }
}

/// A GPU as one backend presents it.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// Its description.
    pub info: AdapterInfo,
    pub(super) handle: wgpu::Adapter,
}

/// Lists the adapters, in the driver's order. `WGPU_BACKEND` narrows the backends.
pub fn adapters() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let descriptor = descriptor.with_env();
    let backends = descriptor.backends;
    let handles = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    handles.into_iter().map(|handle| Adapter { info: describe(&handle), handle }).collect()
}

/// The positions of `adapters`, best first. Vulkan comes before DX12, which has fewer features.
pub fn by_preference<'a>(adapters: impl IntoIterator<Item = &'a AdapterInfo>) -> Vec<usize> {
    let mut ranked: Vec<_> = adapters.into_iter().enumerate().collect();
    ranked.sort_by_key(|(_, info)| (info.kind, info.backend == wgpu::Backend::Dx12.to_str()));
    ranked.into_iter().map(|(index, _)| index).collect()
}

fn describe(handle: &wgpu::Adapter) -> AdapterInfo {
    let info = handle.get_info();
    AdapterInfo {
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
        },
        backend: info.backend.to_str().into(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
        features: Capabilities::of(handle, &[]).features(),
        memory_bytes: memory_bytes(handle),
        name: info.name,
    }
}

/// The largest device-local heap. wgpu has no portable query, so this asks Vulkan.
#[cfg(any(windows, target_os = "linux"))]
fn memory_bytes(handle: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only queried, and `handle` keeps them alive.
    let properties = unsafe {
        let adapter = handle.as_hal::<wgpu::hal::api::Vulkan>()?;
        let instance = adapter.shared_instance().raw_instance();
        instance.get_physical_device_memory_properties(adapter.raw_physical_device())
    };
    let heaps = properties.memory_heaps_as_slice().iter();
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

#[cfg(not(any(windows, target_os = "linux")))]
fn memory_bytes(_: &wgpu::Adapter) -> Option<u64> {
    None
}
