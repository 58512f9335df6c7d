//! Submits work, limits how much of it waits on the device, and notices when some did not run.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::context::Context;
use super::kernel::Kernel;
use super::pipelines::Pipelines;
use super::program::{Binding, parameter_buffer};
use crate::compute::ComputeError;

/// Estimated seconds of work that may wait. Some watchdogs count from the moment of queueing.
const MAX_QUEUED_SECONDS: f64 = 1.0;
const MAX_QUEUED_SUBMISSIONS: usize = 32;
/// Running out of staging memory loses the device, so uploads are flushed at this size.
const MAX_STAGED_BYTES: usize = 16 << 20;
/// The start of a download holds the stamp, padded to keep the rest aligned.
const STAMP_BYTES: u64 = 16;

/// A buffer that the host can read.
pub struct Download(wgpu::Buffer);

impl Download {
    pub fn new(context: &Context, bytes: u64) -> Result<Self, ComputeError> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        context.buffer("a batch's results", STAMP_BYTES + bytes, usage).map(Download)
    }
}

/// A download that is on its way.
pub struct Transfer {
    download: Download,
    bytes: u64,
    stamp: u32,
    arrived: Arc<OnceLock<()>>,
}

impl Transfer {
    /// Waits for the bytes, shows them to `read`, and returns the buffer for reuse.
    pub fn finish(
        self,
        context: &Context,
        read: impl FnOnce(&[u8]),
    ) -> Result<Download, ComputeError> {
        context.wait_until(|| self.arrived.get().is_some())?;
        let buffer = &self.download.0;
        let view = buffer.get_mapped_range(..STAMP_BYTES + self.bytes);
        let view = view.map_err(|_| context.faults.lose("a result could not be read"))?;
        let (stamp, bytes) = view.split_at(STAMP_BYTES as usize);
        if stamp[..4] != self.stamp.to_ne_bytes() {
            return Err(context.faults.lose("the driver dropped work without reporting it"));
        }
        read(bytes);
        drop(view);
        buffer.unmap();
        Ok(self.download)
    }
}

pub struct Queue {
    /// Counts the submissions that ran, on the device.
    stamp: wgpu::Buffer,
    stamping: Binding,
    submitted: u32,
    /// Counts the submissions that the driver calls finished.
    finished: Arc<AtomicU32>,
    /// The estimated seconds of each submission that may still be running, oldest first.
    queued: VecDeque<f64>,
    staged_bytes: usize,
    /// Submits nothing in place of the next submission's kernels, as a faulty driver might.
    #[cfg(test)]
    pub drop_next: bool,
}

impl Queue {
    pub fn new(context: &Context, pipelines: &mut Pipelines) -> Result<Self, ComputeError> {
        let kernel = Kernel::new("stamp");
        pipelines.prepare(context, [&kernel].into_iter());
        let stamp = context.storage("the completion stamp", STAMP_BYTES)?;
        let parameters = parameter_buffer(context, 1)?;
        if let Some(parameters) = &parameters {
            context.queue.write_buffer(parameters, 0, &1u32.to_ne_bytes());
        }
        Ok(Queue {
            stamping: Binding::new(
                context,
                pipelines.get(&kernel)?,
                &[&stamp],
                parameters.as_ref(),
            ),
            stamp,
            submitted: 0,
            finished: Arc::default(),
            queued: VecDeque::new(),
            staged_bytes: 0,
            #[cfg(test)]
            drop_next: false,
        })
    }

    pub fn upload(
        &mut self,
        context: &Context,
        buffer: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), ComputeError> {
        context.queue.write_buffer(buffer, offset, bytes);
        self.staged_bytes += bytes.len();
        if self.staged_bytes >= MAX_STAGED_BYTES {
            // Counting it as half the limit lets one piece travel while the next is converted.
            let encoder = self.encode(context, None, |_| ());
            self.submit(context, encoder, MAX_QUEUED_SECONDS / 2.0)?;
        }
        context.check("the weights")
    }

    /// Starts a submission's last compute pass, lets `record` fill it, and ends it with the stamp.
    pub fn encode(
        &mut self,
        context: &Context,
        encoder: Option<wgpu::CommandEncoder>,
        record: impl FnOnce(&mut wgpu::ComputePass),
    ) -> wgpu::CommandEncoder {
        let new = || context.device.create_command_encoder(&Default::default());
        let mut encoder = encoder.unwrap_or_else(new);
        #[cfg(test)]
        if std::mem::take(&mut self.drop_next) {
            return encoder;
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        record(&mut pass);
        self.stamping.dispatch(context, &mut pass, (&[1], 0..1), [1; 3]);
        drop(pass);
        encoder
    }

    /// Adds a copy of the start of `source` to what [`Queue::encode`] returned.
    pub fn download(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        (source, bytes): (&wgpu::Buffer, u64),
        download: Download,
    ) -> Transfer {
        let arrived = Arc::new(OnceLock::new());
        let announce = arrived.clone();
        encoder.copy_buffer_to_buffer(source, 0, &download.0, STAMP_BYTES, bytes);
        encoder.copy_buffer_to_buffer(&self.stamp, 0, &download.0, 0, STAMP_BYTES);
        let range = ..STAMP_BYTES + bytes;
        encoder.map_buffer_on_submit(&download.0, wgpu::MapMode::Read, range, move |_| {
            announce.get_or_init(|| ());
        });
        Transfer { download, bytes, stamp: self.submitted.wrapping_add(1), arrived }
    }

    /// Submits what [`Queue::encode`] returned, once there is room for `seconds` more work.
    pub fn submit(
        &mut self,
        context: &Context,
        encoder: wgpu::CommandEncoder,
        seconds: f64,
    ) -> Result<(), ComputeError> {
        let finished = self.finished.clone();
        encoder.on_submitted_work_done(move || {
            finished.fetch_add(1, Ordering::Relaxed);
        });
        let commands = encoder.finish();
        context.check("a run")?;
        context.wait_until(|| {
            let waiting = self.waiting().min(self.queued.len());
            let total = seconds + self.queued.iter().rev().take(waiting).sum::<f64>();
            waiting == 0 || (waiting < MAX_QUEUED_SUBMISSIONS && total <= MAX_QUEUED_SECONDS)
        })?;
        context.queue.submit([commands]);
        // Whether any of it ran is unknown, so later stamps could not be trusted.
        context.check("a run").map_err(|error| context.faults.lose(error.to_string()))?;
        self.submitted = self.submitted.wrapping_add(1);
        self.staged_bytes = 0;
        self.queued.push_back(seconds);
        self.queued.drain(..self.queued.len().saturating_sub(MAX_QUEUED_SUBMISSIONS));
        Ok(())
    }

    fn waiting(&self) -> usize {
        self.submitted.wrapping_sub(self.finished.load(Ordering::Relaxed)) as usize
    }

    pub fn wait_until_idle(&self, context: &Context) -> Result<(), ComputeError> {
        context.wait_until(|| self.waiting() == 0)
    }

    /// Submits `encoder`, waits for it, and returns the first `bytes` of `source`.
    pub fn read(
        &mut self,
        context: &Context,
        encoder: Option<wgpu::CommandEncoder>,
        (source, bytes): (&wgpu::Buffer, u64),
    ) -> Result<Vec<u8>, ComputeError> {
        let download = Download::new(context, bytes)?;
        let mut encoder = self.encode(context, encoder, |_| ());
        let transfer = self.download(&mut encoder, (source, bytes), download);
        self.submit(context, encoder, 0.0)?;
        let mut copy = Vec::new();
        transfer.finish(context, |bytes| copy = bytes.to_vec())?;
        Ok(copy)
    }
}
