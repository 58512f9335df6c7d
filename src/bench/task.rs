//! Times a whole task: a file at once, and single segments.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::profile::{Counts, Recording, Total, totals};
use crate::compute::Precision;
use crate::jobs::{BoxError, Segment, Task};
use crate::tasks::engine::Runtime;
use crate::text::Outcome;

/// A task whose model can be watched.
pub trait Measurable: Task {
    /// The model and its device.
    fn runtime(&mut self) -> Option<&mut Runtime>;

    /// The same, or the reason why it cannot be timed.
    fn timed_runtime(&mut self) -> Result<&mut Runtime, BoxError> {
        Ok(self.runtime().ok_or("only a translation model or an editor can be timed")?)
    }
}

/// The time that one segment takes when it is alone.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Single {
    /// The mean.
    pub milliseconds: f64,
    /// The total over the output's tokens.
    pub microseconds_per_token: f64,
}

/// A task's speed. Times leave out loading and files, and include tokenising and any guards.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// The version of this layout.
    pub version: u32,
    /// The model's id or folder.
    pub model: String,
    /// The device's name.
    pub device: String,
    /// The precision in use.
    pub precision: Precision,
    /// The size of the weights on the device.
    pub weight_bytes: u64,
    /// The time to load the model.
    pub load_seconds: f64,
    /// Segments in the input.
    pub segments: usize,
    /// Tokens in the output, an end token for each segment included.
    pub tokens: usize,
    /// The first run over the whole input, which also compiles kernels and allocates caches.
    pub first_seconds: f64,
    /// The fastest run over the whole input. The figures below are that run's.
    pub seconds: f64,
    /// Segments over seconds.
    pub segments_per_second: f64,
    /// Tokens over seconds.
    pub tokens_per_second: f64,
    /// Decoder passes for each sentence.
    pub passes_per_sentence: f64,
    /// How much work it took.
    pub counts: Counts,
    /// Time by host stage.
    pub stages: Vec<Total>,
    /// Time by kernel, where a separate run was profiled.
    pub kernels: Vec<Total>,
    /// Absent when no single segments were timed.
    pub single: Option<Single>,
}

/// Runs all `segments`, in the windows that a job would use.
pub fn run_all(task: &mut dyn Measurable, segments: &[Segment]) -> Result<Vec<Outcome>, BoxError> {
    let mut outcomes = Vec::with_capacity(segments.len());
    for window in segments.chunks(task.window()) {
        outcomes.extend(task.run(window, &mut |_| {})?);
    }
    Ok(outcomes)
}

/// Times `runs` runs over all `segments`, at least one, and then the first `singles` one by one.
pub fn measure(
    task: &mut dyn Measurable,
    load: Duration,
    segments: &[Segment],
    runs: usize,
    singles: usize,
) -> Result<(Measurement, Vec<Outcome>), BoxError> {
    let mut timed = || -> Result<_, BoxError> {
        let (recording, start) = (Recording::start(task.timed_runtime()?, false), Instant::now());
        let outcomes = run_all(task, segments)?;
        Ok((start.elapsed().as_secs_f64(), recording.finish(task.timed_runtime()?), outcomes))
    };
    let mut fastest = timed()?;
    let first_seconds = fastest.0;
    for _ in 1..runs {
        fastest = std::cmp::min_by(fastest, timed()?, |a, b| a.0.total_cmp(&b.0));
    }
    let (seconds, profile, outcomes) = fastest;
    let tokens = count_tokens(task.timed_runtime()?, &outcomes)?;
    let single = (singles > 0).then(|| time_singly(task, &segments[..singles.min(segments.len())]));
    let runtime = task.timed_runtime()?;
    let measurement = Measurement {
        version: 1,
        model: runtime.model().into(),
        device: runtime.device(),
        precision: runtime.precision(),
        weight_bytes: runtime.counters().weight_bytes,
        load_seconds: load.as_secs_f64(),
        segments: segments.len(),
        tokens,
        first_seconds,
        seconds,
        segments_per_second: segments.len() as f64 / seconds,
        tokens_per_second: tokens as f64 / seconds,
        passes_per_sentence: profile.counts.sentence_passes as f64
            / profile.counts.sentences.max(1) as f64,
        counts: profile.counts,
        stages: totals(&profile.stages),
        kernels: Vec::new(),
        single: single.transpose()?,
    };
    Ok((measurement, outcomes))
}

fn time_singly(task: &mut dyn Measurable, segments: &[Segment]) -> Result<Single, BoxError> {
    // The first lone segment may compile kernels that no batch needed.
    run_all(task, &segments[..segments.len().min(1)])?;
    let (start, mut outcomes) = (Instant::now(), Vec::new());
    for segment in segments.chunks(1) {
        outcomes.extend(run_all(task, segment)?);
    }
    let seconds = start.elapsed().as_secs_f64();
    Ok(Single {
        milliseconds: 1e3 * seconds / segments.len() as f64,
        microseconds_per_token: 1e6 * seconds
            / count_tokens(task.timed_runtime()?, &outcomes)? as f64,
    })
}

fn count_tokens(runtime: &Runtime, outcomes: &[Outcome]) -> Result<usize, BoxError> {
    let count =
        |outcome: &Outcome| Ok(runtime.tokenizer().encode_target(&outcome.target.text)?.len() + 1);
    outcomes.iter().map(count).sum()
}
