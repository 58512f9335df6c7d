//! `bench translate` and `bench edit`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use postedit::bench::profile::{Recording, Total, totals};
use postedit::bench::task::{Measurable, Measurement, measure, run_all};
use postedit::formats::{Document, Languages, Output};
use postedit::jobs::Segment;

use super::files::ReadArgs;
use super::run::write_trace;
use super::worker::{EditorArgs, TranslatorArgs, Worker};

const TRANSLATE_EXAMPLES: &str = "Examples:
  postedit bench translate --model google-t5/t5-small
  postedit bench translate news.en --from en --to de --raw --beam 1 --json
  postedit bench translate news.en --from en --to de --profile trace.json";
const EDIT_EXAMPLES: &str = "Examples:
  postedit bench edit
  postedit bench edit --src talk.en --mt talk.de --from en --to de --json";

/// English sentences and German drafts, for a quick look without a file of one's own.
const SAMPLE: (&str, &str) =
    (include_str!("../../examples/notes.en"), include_str!("../../examples/notes.de"));

#[derive(clap::Args)]
#[command(after_help = TRANSLATE_EXAMPLES)]
pub struct TranslateArgs {
    /// File to translate [default: a few built-in English sentences]
    file: Option<PathBuf>,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    translator: TranslatorArgs,
}

#[derive(clap::Args)]
#[command(after_help = EDIT_EXAMPLES)]
pub struct EditArgs {
    /// File that holds sources and drafts [default: a few built-in English and German sentences]
    #[arg(conflicts_with = "src")]
    file: Option<PathBuf>,
    /// File of sources
    #[arg(long, value_name = "FILE", requires = "mt")]
    src: Option<PathBuf>,
    /// File of their machine translations
    #[arg(long, value_name = "FILE", requires = "src")]
    mt: Option<PathBuf>,
    #[command(flatten)]
    bench: BenchArgs,
    #[command(flatten)]
    editor: EditorArgs,
}

#[derive(clap::Args)]
struct BenchArgs {
    /// Times to run the whole file; the fastest counts
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Also time this many of the first segments, one at a time
    #[arg(long, value_name = "N", default_value_t = 10)]
    single: usize,
    /// Run once more with each kernel timed, and write a Perfetto trace
    #[arg(long, value_name = "FILE.json")]
    profile: Option<PathBuf>,
    /// Save the resulting text, one segment a line
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn translate(TranslateArgs { file, bench, translator }: TranslateArgs) -> Result<()> {
    let document = file.map(|file| Document::open(Some(&file), &bench.read.options()));
    bench.run(document.transpose()?, false, |languages| translator.load(languages))
}

pub fn edit(EditArgs { file, src, mt, bench, editor }: EditArgs) -> Result<()> {
    let options = bench.read.options();
    let pair =
        src.zip(mt).map(|(sources, drafts)| Document::open_pair(&sources, &drafts, &options));
    let document = pair.or_else(|| file.map(|file| Document::open(Some(&file), &options)));
    bench.run(document.transpose()?, true, |languages| editor.load(languages))
}

impl BenchArgs {
    fn run(
        &self,
        document: Option<Document>,
        drafts: bool,
        load: impl FnOnce(&Languages) -> Result<Worker>,
    ) -> Result<()> {
        let (languages, mut segments) = self.input(document)?;
        segments.retain(|segment| !drafts || segment.draft.is_some());
        ensure!(!segments.is_empty(), "the input has no segments to time");
        let [text, trace] = [&self.output, &self.profile]
            .map(|path| path.as_deref().map(Output::create).transpose());
        let (text, trace) = (text?, trace?);

        let start = Instant::now();
        let mut worker = load(&languages)?;
        let (mut measured, outcomes) =
            measure(&mut worker, start.elapsed(), &segments, self.runs.into(), self.single)
                .map_err(anyhow::Error::from_boxed)?;
        if let Some(trace) = trace {
            let recording =
                Recording::start(worker.timed_runtime().map_err(anyhow::Error::from_boxed)?, true);
            run_all(&mut worker, &segments).map_err(anyhow::Error::from_boxed)?;
            let profile =
                recording.finish(worker.timed_runtime().map_err(anyhow::Error::from_boxed)?);
            measured.kernels = totals(&profile.kernels);
            write_trace(&profile, trace)?;
        }
        if let Some(mut text) = text {
            outcomes.iter().try_for_each(|outcome| {
                writeln!(text, "{}", outcome.target.text.replace('\n', " "))
            })?;
            text.finish()?;
        }
        let report =
            if self.json { serde_json::to_string_pretty(&measured)? } else { table(&measured) };
        Ok(writeln!(std::io::stdout(), "{report}")?)
    }

    fn input(&self, document: Option<Document>) -> Result<(Languages, Vec<Segment>)> {
        let Some(mut document) = document else {
            let options = self.read.options();
            let languages = Languages {
                source: options.from.or(Some("en".into())),
                target: options.to.or(Some("de".into())),
            };
            let segment = |(source, draft): (&str, &str)| Segment {
                source: source.into(),
                draft: Some(draft.into()),
                ..Segment::default()
            };
            return Ok((languages, SAMPLE.0.lines().zip(SAMPLE.1.lines()).map(segment).collect()));
        };
        let languages = document.languages().clone();
        let segments = document.units()?.map(|unit| {
            unit.map(|unit| Segment {
                source: unit.source,
                draft: unit.target,
                ..Segment::default()
            })
        });
        Ok((languages, segments.collect::<Result<_, _>>()?))
    }
}

fn table(measured: &Measurement) -> String {
    let Measurement { model, device, precision, segments, seconds, counts, .. } = measured;
    let passes = counts.decoder_passes;
    let mut rows = vec![
        ("model", format!("{model}, {precision}, {:.0} MB", measured.weight_bytes as f64 / 1e6)),
        ("device", device.clone()),
        (
            "load",
            format!(
                "{:.3} s, then a first run of {:.3} s",
                measured.load_seconds, measured.first_seconds
            ),
        ),
        (
            "whole file",
            format!(
                "{seconds:.3} s for {segments} segments: {:.1} segments/s, {:.0} tokens/s",
                measured.segments_per_second, measured.tokens_per_second
            ),
        ),
    ];
    rows.extend(measured.single.map(|single| {
        (
            "one segment",
            format!(
                "{:.2} ms, {:.0} µs a token",
                single.milliseconds, single.microseconds_per_token
            ),
        )
    }));
    rows.extend([
        (
            "decoder",
            format!(
                "{passes} passes, {:.0}% full; {:.2} for each sentence",
                100.0 * counts.occupancy,
                measured.passes_per_sentence
            ),
        ),
        (
            "device work",
            format!(
                "{} dispatches, {} read-backs, {} allocations",
                counts.dispatches, counts.readbacks, counts.allocations
            ),
        ),
    ]);
    for (heading, totals) in [("host stages", &measured.stages), ("kernels", &measured.kernels)] {
        for (index, Total { name, calls, seconds }) in totals.iter().enumerate() {
            rows.push((
                if index == 0 { heading } else { "" },
                format!("{:>10.2} ms {calls:>7} × {name}", seconds * 1e3),
            ));
        }
    }
    rows.iter()
        .map(|(heading, text)| format!("{heading:<12} {text}"))
        .collect::<Vec<_>>()
        .join("\n")
}
