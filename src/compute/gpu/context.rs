//! An open device, whose every failure becomes an error instead of a panic.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::adapters::{Adapter, AdapterInfo, AdapterKind};
use super::capabilities::{Capabilities, Feature, limits};
use crate::compute::ComputeError;

/// Waking from a blocking wait costs about as much as a tenth of a short run.
const SPIN: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(250);
/// Far longer than all the work that is ever queued on a real GPU.
const PATIENCE: Duration = Duration::from_secs(60);

/// What wgpu reported through its callbacks.
#[derive(Default)]
pub struct Faults {
    lost: OnceLock<String>,
    first: Mutex<Option<wgpu::Error>>,
}

impl Faults {
    pub fn report(&self, error: wgpu::Error) {
        self.first.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
    }

    /// Marks the device as lost for good.
    pub fn lose(&self, cause: impl Into<String>) -> ComputeError {
        ComputeError::DeviceLost(self.lost.get_or_init(|| cause.into()).clone())
    }
}

pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: AdapterInfo,
    pub capabilities: Capabilities,
    pub faults: Arc<Faults>,
    allocations: AtomicU64,
}

impl Context {
    pub fn open(adapter: &Adapter, off: &[Feature]) -> Result<Self, ComputeError> {
        let capabilities = Capabilities::of(&adapter.handle, off);
        let tools = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: capabilities.required_features() | adapter.handle.features() & tools,
            required_limits: limits(&adapter.handle, off),
            // SAFETY: this admits cooperative matrices, whose kernels are checked before use.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: match adapter.info.kind {
                AdapterKind::Discrete => wgpu::MemoryHints::Performance,
                _ => wgpu::MemoryHints::MemoryUsage,
            },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.handle.request_device(&descriptor))
            .map_err(|error| {
                ComputeError::NoDevice(format!("cannot open {}: {error}", adapter.info.name))
            })?;
        let faults = Arc::new(Faults::default());
        let (on_error, on_loss) = (faults.clone(), faults.clone());
        device.on_uncaptured_error(Arc::new(move |error| on_error.report(error)));
        device.set_device_lost_callback(move |_, cause| {
            on_loss.lose(if cause.is_empty() { "the device was lost".into() } else { cause });
        });
        let info = AdapterInfo { features: capabilities.features(), ..adapter.info.clone() };
        Ok(Context { device, queue, info, capabilities, faults, allocations: AtomicU64::new(0) })
    }

    pub fn is_software(&self) -> bool {
        self.info.kind == AdapterKind::Software
    }

    /// Buffers and bind groups created so far.
    pub fn allocations(&self) -> u64 {
        self.allocations.load(Ordering::Relaxed)
    }

    /// Returns what went wrong since the last call, while the device was working on `subject`.
    pub fn check(&self, subject: &str) -> Result<(), ComputeError> {
        let error = self.faults.first.lock().unwrap_or_else(PoisonError::into_inner).take();
        if error.is_some() {
            // A loss often shows first as some other error, and is only announced by a poll.
            self.poll(wgpu::wgt::PollType::Poll);
        }
        match (self.faults.lost.get(), error) {
            (Some(cause), _) => Err(ComputeError::DeviceLost(cause.clone())),
            (None, Some(wgpu::Error::OutOfMemory { .. })) => {
                Err(ComputeError::OutOfMemory(subject.into()))
            }
            (None, Some(error)) => Err(ComputeError::Unsupported(format!("{subject}: {error}"))),
            (None, None) => Ok(()),
        }
    }

    pub fn buffer(
        &self,
        subject: &str,
        bytes: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer, ComputeError> {
        let limit = self.capabilities.buffer_bytes;
        if bytes > limit {
            let message = format!("{subject} ({bytes} bytes, where a buffer holds {limit})");
            return Err(ComputeError::OutOfMemory(message));
        }
        self.allocations.fetch_add(1, Ordering::Relaxed);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(subject),
            size: bytes.max(1).next_multiple_of(16),
            usage,
            mapped_at_creation: false,
        });
        self.check(subject).map(|()| buffer)
    }

    /// A buffer for kernels.
    pub fn storage(&self, subject: &str, bytes: u64) -> Result<wgpu::Buffer, ComputeError> {
        use wgpu::BufferUsages as Usage;
        self.buffer(subject, bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    pub fn bind_group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: Vec<wgpu::BindingResource>,
    ) -> wgpu::BindGroup {
        self.allocations.fetch_add(1, Ordering::Relaxed);
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        self.device.create_bind_group(&descriptor)
    }

    /// Lets wgpu run its callbacks until `done` holds.
    pub fn wait_until(&self, done: impl Fn() -> bool) -> Result<(), ComputeError> {
        let start = Instant::now();
        while !done() {
            let waited = start.elapsed();
            if self.is_software() || waited > SPIN {
                // A later submission may be in flight, so the wait is cut into naps.
                self.poll(wgpu::wgt::PollType::Wait { submission_index: None, timeout: Some(NAP) });
            } else {
                self.poll(wgpu::wgt::PollType::Poll);
            }
            if waited > PATIENCE && !self.is_software() {
                self.faults.lose(format!("no answer for {} seconds", PATIENCE.as_secs()));
            }
            self.check("a run")?;
        }
        self.check("a run")
    }

    /// `Device::poll` panics on a lost device, so this calls the layer beneath it.
    pub fn poll(&self, how: wgpu::wgt::PollType<u64>) {
        let result = self.device.as_core().map(|device| device.poll(how));
        if let Some(Err(error)) = result
            && error.to_poll_error().is_none()
        {
            self.faults.lose(error.to_string());
        }
    }
}
