//! The `estimate` command.

mod print;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use postedit::formats::{Document, Languages, Unit};
use postedit::jobs::progress_bar;
use postedit::model::catalogue;
use postedit::report::{EstimateSummary, Run};
use postedit::tasks::{Estimate, Estimator};

use super::device::DeviceArgs;
use super::files::EditFiles;
use super::{note, number};
use print::Printer;

/// Segments in one call of the estimator.
const WINDOW: usize = 4096;

const EXAMPLES: &str = "Examples:
  postedit estimate --src talk.en --mt talk.de --from en --to de > scores.txt
  postedit estimate job.xlf --sort --report review.html
  postedit estimate --src all.en --mt all.de --min-score 0 --keep clean.en clean.de
  postedit estimate --src a.en --mt a.de --from en --to de --training-free";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("output", |arg| arg.help("File to write [default: standard output]")))]
pub struct Args {
    #[command(flatten)]
    files: EditFiles,
    /// Hub id or folder of an estimator or a translation model; repeat it for an ensemble [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", help_heading = "Model")]
    model: Vec<String>,
    /// Score by the probabilities of the pair's default translation model
    #[arg(long, conflicts_with = "model", help_heading = "Model")]
    training_free: bool,
    /// Words end only at white space, as in text that is already tokenised
    #[arg(long, help_heading = "Model")]
    tokenized: bool,
    #[command(flatten)]
    shown: Shown,
    #[command(flatten)]
    device: DeviceArgs,
}

/// What is written. Sorting or filtering gives a table instead of one number a line.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct Shown {
    /// Print OK or BAD for each gap and word instead of the score
    #[arg(long, conflicts_with_all = ["json", "sort", "min_score", "max_score"])]
    tags: bool,
    /// Print scores, tags with character offsets and a summary as JSON
    #[arg(long)]
    json: bool,
    /// List the segments as a table, worst first
    #[arg(long)]
    sort: bool,
    /// List only the segments that score at least this and pass the checks
    #[arg(long, value_name = "X", value_parser = number, allow_negative_numbers = true)]
    min_score: Option<f32>,
    /// List only the segments that score at most this
    #[arg(long, value_name = "X", value_parser = number, allow_negative_numbers = true)]
    max_score: Option<f32>,
    /// Also write the listed sources and translations to two files, line by line
    #[arg(long, value_names = ["SRC", "MT"], num_args = 2)]
    keep: Vec<PathBuf>,
    /// Write a page that shades doubtful words, on which to review each segment
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// A unit with its place in the file. One without a source, or not yet translated, has no estimate.
struct Scored {
    index: usize,
    unit: Unit,
    estimate: Option<Estimate>,
}

pub fn run(args: Args) -> Result<()> {
    let start = Instant::now();
    let mut document = args.files.document()?;
    document.expect_targets()?;
    let inputs = [&args.files.file, &args.files.src, &args.files.mt].into_iter().flatten();
    let inputs: Vec<_> = inputs.filter_map(|path| path.canonicalize().ok()).collect();
    for path in args.files.output.iter().chain(&args.shown.keep) {
        ensure!(
            !path.canonicalize().is_ok_and(|path| inputs.contains(&path)),
            "{} is an input, whose text would be lost",
            path.display()
        );
    }
    let mut printer = Printer::new(&args.shown, args.files.output()?, &document)?;
    let mut estimator = args.load(document.languages())?;
    ensure!(
        !args.shown.tags || estimator.tags_words(),
        "{} gives only scores, not tags",
        estimator.model()
    );

    let mut summary = EstimateSummary::default();
    let mut held = Vec::new();
    each_unit(&mut document, &mut estimator, args.files.src.is_some(), |scored| {
        scored.estimate.iter().for_each(|estimate| summary.add(estimate));
        printer.review(&scored)?;
        if args.shown.sort {
            held.push(scored)
        } else {
            printer.print(&scored)?
        }
        Ok(())
    })?;
    let score = |scored: &Scored| scored.estimate.as_ref().map_or(0.0, |estimate| estimate.score);
    held.sort_by(|a, b| score(a).total_cmp(&score(b)));
    held.iter().try_for_each(|scored| printer.print(scored))?;

    let (device, precision) = estimator.device();
    let run = Run {
        model: estimator.model(),
        device: format!("{device}, {precision}"),
        seconds: start.elapsed().as_secs_f64(),
    };
    printer.finish(&summary, &run)?;
    note(format!("{summary} in {:.2} s on {}, with {}", run.seconds, run.device, run.model));
    Ok(())
}

impl Args {
    fn load(&self, languages: &Languages) -> Result<Estimator> {
        let mut models: Vec<_> = self.model.iter().map(String::as_str).collect();
        if self.training_free {
            let pair = languages.source.as_deref().zip(languages.target.as_deref());
            let (from, to) =
                pair.context("--training-free needs both languages (--from and --to)")?;
            models.push(catalogue::default_translator(from, to)?);
        }
        let mut estimator = self.device.estimator(&models, languages)?;
        estimator.tokenized = self.tokenized;
        Ok(estimator)
    }
}

/// In line-aligned files an empty translation is a fault to score, not work still to do.
fn each_unit(
    document: &mut Document,
    estimator: &mut Estimator,
    scores_empty: bool,
    mut take: impl FnMut(Scored) -> Result<()>,
) -> Result<()> {
    let (name, total) = (document.name().to_owned(), document.counts().map(|counts| counts.units));
    let bar = progress_bar(total);
    let is_scored = |unit: &Unit| {
        unit.draft().is_some() || (scores_empty && !unit.source.text.trim().is_empty())
    };
    let (mut units, mut index) = (document.units()?, 0);
    loop {
        let window = units.by_ref().take(WINDOW).collect::<Result<Vec<_>, _>>()?;
        if window.is_empty() {
            return Ok(());
        }
        let scored: Vec<_> = window.iter().filter(|unit| is_scored(unit)).collect();
        let segments: Vec<_> = scored
            .iter()
            .map(|unit| (unit.source.clone(), unit.target.clone().unwrap_or_default()))
            .collect();
        let estimates =
            estimator.estimate(&segments, &mut |done| bar.inc(done as u64)).map_err(|error| {
                match error.index() {
                    Some(index) => anyhow!("{name}, line {}: {error}", scored[index].line),
                    None => error.into(),
                }
            });
        let mut estimates = estimates?.into_iter();
        bar.suspend(|| {
            window.into_iter().try_for_each(|unit| {
                let estimate = if is_scored(&unit) { estimates.next() } else { None };
                index += 1;
                take(Scored { index: index - 1, unit, estimate })
            })
        })?;
        bar.set_position(index as u64);
    }
}
