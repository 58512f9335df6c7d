//! Runs a worker over a job, with its reports and closing summary.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use postedit::bench::profile::{Profile, Recording};
use postedit::bench::task::Measurable;
use postedit::formats::Output;
use postedit::jobs::{Job, Summary};
use postedit::report::Run;

use super::device::show_warnings;
use super::note;
use super::review::{ReviewArgs, public};
use super::worker::Worker;

/// What is written besides the text.
#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub review: ReviewArgs,
    /// Write the time of each kernel and host stage as a Perfetto trace
    #[arg(long, value_name = "FILE.json", help_heading = "Device")]
    profile: Option<PathBuf>,
}

impl RunArgs {
    /// Every output is opened before `load` runs, so that a bad path costs no download.
    pub fn run(
        &self,
        job: Job,
        output: Output,
        verb: &str,
        load: impl FnOnce(&Job) -> Result<Worker>,
    ) -> Result<()> {
        let start = Instant::now();
        let (mut review, output) = self.review.start(&job, output)?;
        let trace = self.profile.as_deref().map(Output::create).transpose()?;
        let mut worker = load(&job)?;
        let timed = trace.zip(worker.runtime());
        let recording = timed.map(|(trace, runtime)| (trace, Recording::start(runtime, true)));
        let summary = job.run(&mut worker, output, &mut |record| review.observe(record))?;

        let run = Run { seconds: start.elapsed().as_secs_f64(), ..worker.describe() };
        worker.runtime().into_iter().for_each(show_warnings);
        if let Some(((trace, recording), runtime)) = recording.zip(worker.runtime()) {
            write_trace(&recording.finish(runtime), trace)?;
        }
        review.finish(&summary, &public(&run))?;
        if let Some(character) = summary.widened_for {
            note(format!(
                "warning: the output is UTF-8, since the input's encoding cannot hold {character:?}"
            ));
        }
        note(format!(
            "{} in {:.2} s on {}, with {}",
            totals(&summary, verb),
            run.seconds,
            run.device,
            run.model
        ));
        Ok(())
    }
}

pub fn write_trace(profile: &Profile, mut output: Output) -> Result<()> {
    writeln!(output, "{}", profile.trace())?;
    Ok(output.finish()?)
}

fn totals(summary: &Summary, verb: &str) -> String {
    let Summary { segments, changed, flagged, skipped, repeated, resumed, .. } = *summary;
    let others =
        [(flagged, "flagged"), (skipped, "skipped"), (repeated, "repeated"), (resumed, "resumed")];
    let mean = summary.mean_score.map(|mean| format!("mean score {mean:.2}"));
    let others: Vec<_> = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .chain(mean)
        .collect();
    let others =
        if others.is_empty() { String::new() } else { format!(" ({})", others.join(", ")) };
    let noun = if segments == 1 { "segment" } else { "segments" };
    match verb {
        "changed" => format!("{changed} of {segments} {noun} changed{others}"),
        _ => format!("{segments} {noun} {verb}{others}"),
    }
}
