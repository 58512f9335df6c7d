//! Times kernels by the device's own clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::context::Context;
use super::queue::{Download, Queue, Transfer};
use crate::compute::{ComputeError, Span};

/// The most passes that one submission can time.
pub const MAX_PASSES: usize = 1024;
/// Two 64-bit timestamps.
const PASS_BYTES: u64 = 16;
/// Submissions whose times may go unread, so that profiling does not stall the device.
const MAX_UNREAD: usize = 8;

/// Timestamps at the ends of compute passes, which every backend can write.
pub struct Clock {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    seconds_per_tick: f64,
}

impl Clock {
    /// Returns `None` on a device without timestamps.
    pub fn new(context: &Context) -> Result<Option<Self>, ComputeError> {
        if !context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let queries = context.device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2 * MAX_PASSES as u32,
        });
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = context.buffer("timestamps", MAX_PASSES as u64 * PASS_BYTES, usage)?;
        let seconds_per_tick = f64::from(context.queue.get_timestamp_period()) * 1e-9;
        Ok(Some(Clock { queries, resolved, seconds_per_tick }))
    }

    /// Records `passes` timed passes, each filled by `record`.
    fn encode(
        &self,
        context: &Context,
        passes: usize,
        mut record: impl FnMut(&mut wgpu::ComputePass, usize),
    ) -> wgpu::CommandEncoder {
        let mut encoder = context.device.create_command_encoder(&Default::default());
        for index in 0..passes {
            let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(2 * index as u32),
                end_of_pass_write_index: Some(2 * index as u32 + 1),
            });
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            record(&mut encoder.begin_compute_pass(&descriptor), index);
        }
        encoder.resolve_query_set(&self.queries, 0..2 * passes as u32, &self.resolved, 0);
        encoder
    }

    /// Each pass's start and duration, in seconds.
    fn decode(&self, bytes: &[u8]) -> Vec<[f64; 2]> {
        let passes = bytes.chunks_exact(PASS_BYTES as usize).map(bytemuck::pod_read_unaligned);
        let spans = passes.map(|[start, end]: [u64; 2]| [start, end.saturating_sub(start)]);
        spans.map(|ticks| ticks.map(|ticks| ticks as f64 * self.seconds_per_tick)).collect()
    }
}

/// Runs one pass and returns its seconds: by `clock` if that works, else by the host's.
pub fn time_pass(
    context: &Context,
    queue: &mut Queue,
    clock: Option<&Clock>,
    record: impl Fn(&mut wgpu::ComputePass),
) -> Result<f64, ComputeError> {
    if let Some(clock) = clock {
        let encoder = clock.encode(context, 1, |pass, _| record(pass));
        let bytes = queue.read(context, Some(encoder), (&clock.resolved, PASS_BYTES))?;
        let [_, seconds] = clock.decode(&bytes)[0];
        if seconds > 0.0 {
            return Ok(seconds);
        }
    }
    let encoder = queue.encode(context, None, record);
    let start = Instant::now();
    queue.submit(context, encoder, 0.0)?;
    queue.wait_until_idle(context).map(|()| start.elapsed().as_secs_f64())
}

struct Unread {
    transfer: Transfer,
    names: Vec<String>,
    submitted: Instant,
}

/// Collects a span for every kernel.
pub struct Profiler {
    clock: Clock,
    unread: VecDeque<Unread>,
    spare: Vec<Download>,
    /// Each kernel's name, start on the device's clock, and duration.
    kernels: Vec<(String, [f64; 2])>,
    began: Instant,
    /// From the device's clock to `began`: the least that puts no kernel before its submission.
    shift: f64,
}

impl Profiler {
    pub fn new(clock: Clock) -> Self {
        Profiler {
            clock,
            unread: VecDeque::new(),
            spare: Vec::new(),
            kernels: Vec::new(),
            began: Instant::now(),
            shift: f64::NEG_INFINITY,
        }
    }

    /// Like [`Queue::encode`], with a timed pass for each of `names`.
    pub fn encode(
        &mut self,
        context: &Context,
        queue: &mut Queue,
        names: Vec<String>,
        record: impl FnMut(&mut wgpu::ComputePass, usize),
    ) -> Result<wgpu::CommandEncoder, ComputeError> {
        self.read_until(context, MAX_UNREAD)?;
        let new = || Download::new(context, self.clock.resolved.size());
        let download = self.spare.pop().map_or_else(new, Ok)?;
        let encoder = self.clock.encode(context, names.len(), record);
        let mut encoder = queue.encode(context, Some(encoder), |_| ());
        let source = (&self.clock.resolved, names.len() as u64 * PASS_BYTES);
        let transfer = queue.download(&mut encoder, source, download);
        self.unread.push_back(Unread { transfer, names, submitted: Instant::now() });
        Ok(encoder)
    }

    fn read_until(&mut self, context: &Context, left: usize) -> Result<(), ComputeError> {
        let surplus = self.unread.len().saturating_sub(left);
        for Unread { transfer, names, submitted } in self.unread.drain(..surplus) {
            let mut times = Vec::new();
            self.spare.push(transfer.finish(context, |bytes| times = self.clock.decode(bytes))?);
            if let Some([start, _]) = times.first() {
                self.shift = self.shift.max((submitted - self.began).as_secs_f64() - start);
            }
            self.kernels.extend(names.into_iter().zip(times));
        }
        Ok(())
    }

    /// The spans of every submission that finished. A failure shows in the next run instead.
    pub fn finish(mut self, context: &Context) -> Vec<Span> {
        self.read_until(context, 0).ok();
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let spans = self.kernels.into_iter().map(|(name, [start, seconds])| Span {
            name,
            start: self.began + duration(start + self.shift),
            duration: duration(seconds),
        });
        spans.collect()
    }
}
