//! Where a task's time went, as totals and as a Perfetto trace.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::compute::{Counters, Span};
use crate::search::Statistics;
use crate::tasks::engine::Runtime;

/// A profile that is being recorded.
pub struct Recording {
    counters: Counters,
    statistics: Statistics,
}

impl Recording {
    /// Starts counting and timing. With `kernels`, each is timed too, which slows a GPU down.
    pub fn start(runtime: &mut Runtime, kernels: bool) -> Self {
        runtime.profile_stages(true);
        runtime.profile_kernels(kernels);
        Recording { counters: runtime.counters(), statistics: runtime.statistics() }
    }

    /// Stops, and returns what happened since the start.
    pub fn finish(self, runtime: &mut Runtime) -> Profile {
        let (device, search) = (runtime.counters(), runtime.statistics());
        let rows = search.rows - self.statistics.rows;
        let counts = Counts {
            sentences: search.sentences - self.statistics.sentences,
            decoder_passes: search.steps - self.statistics.steps,
            sentence_passes: search.turns - self.statistics.turns,
            rows,
            occupancy: rows as f64 / (search.full_rows - self.statistics.full_rows).max(1) as f64,
            restarts: search.restarts - self.statistics.restarts,
            // A device that was lost and opened again counts from zero.
            dispatches: device.dispatches.saturating_sub(self.counters.dispatches),
            readbacks: device.readbacks.saturating_sub(self.counters.readbacks),
            allocations: device.allocations.saturating_sub(self.counters.allocations),
        };
        Profile {
            counts,
            stages: runtime.profile_stages(false),
            kernels: runtime.profile_kernels(false),
        }
    }
}

/// How much work a task took.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    /// Sentences decoded.
    pub sentences: u64,
    /// Passes of a batch through the decoder.
    pub decoder_passes: u64,
    /// The same passes, counted once for each sentence in them.
    pub sentence_passes: u64,
    /// Tokens fed to the decoder.
    pub rows: u64,
    /// How full those passes were, from 0 to 1.
    pub occupancy: f64,
    /// Sentences that started again because the cache was full.
    pub restarts: u64,
    /// Kernels launched, the encoder's included.
    pub dispatches: u64,
    /// Transfers to the host.
    pub readbacks: u64,
    /// Buffers and bind groups created.
    pub allocations: u64,
}

/// The time spent under one name.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    /// The kernel or host stage.
    pub name: String,
    /// How often it ran.
    pub calls: usize,
    /// Its time in all.
    pub seconds: f64,
}

/// A finished recording.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// How much work was done.
    pub counts: Counts,
    /// The host's stages. On the CPU executor, `submit` includes the kernels.
    pub stages: Vec<Span>,
    /// Each kernel launch.
    pub kernels: Vec<Span>,
}

impl Profile {
    /// The profile in the trace event format, which ui.perfetto.dev opens.
    pub fn trace(&self) -> Value {
        let origin = self.stages.iter().chain(&self.kernels).map(|span| span.start).min();
        let micros = |duration: Duration| duration.as_secs_f64() * 1e6;
        let mut events = Vec::new();
        for (track, name, spans) in [(1, "host", &self.stages), (2, "device", &self.kernels)] {
            events.push(json!({"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}}));
            events.extend(spans.iter().map(|span| {
                let (start, length) = (micros(span.start - origin.unwrap_or(span.start)), micros(span.duration));
                json!({"ph": "X", "pid": 1, "tid": track, "name": span.name, "ts": start, "dur": length})
            }));
        }
        json!({"traceEvents": events, "metadata": {"counts": self.counts}})
    }
}

/// Sums spans by name, longest first.
pub fn totals(spans: &[Span]) -> Vec<Total> {
    let mut by_name = BTreeMap::<&str, (usize, f64)>::new();
    for span in spans {
        let (calls, seconds) = by_name.entry(&span.name).or_default();
        *calls += 1;
        *seconds += span.duration.as_secs_f64();
    }
    let total = |(name, (calls, seconds)): (&str, _)| Total { name: name.into(), calls, seconds };
    let mut totals: Vec<_> = by_name.into_iter().map(total).collect();
    totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    totals
}
