//! What `edit` and `translate` show of their work: a page, JSON, a diff and warnings.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use postedit::formats::{Document, Output};
use postedit::jobs::{BoxError, Job, Record, Summary};
use postedit::report::{Facts, Header, Page, Run, harmless, public_name, terminal_diff};

/// How many flagged segments, and how many edits, are shown unasked.
const SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Review")]
pub struct ReviewArgs {
    /// Write a page on which to accept, reject or retype each segment; see `postedit apply`
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print each segment with its changes and flags as JSON; the text then goes only to -o
    #[arg(long)]
    pub json: bool,
    /// Show every edit on standard error [default: the first few, on a terminal]
    #[arg(long, overrides_with = "no_diff")]
    diff: bool,
    /// Show no edits
    #[arg(long)]
    no_diff: bool,
}

impl ReviewArgs {
    /// Opens the reports. Hands `output` back unless JSON takes its place on standard output.
    pub fn start(&self, job: &Job, output: Output) -> Result<(Review, Option<Output>)> {
        let (input, header) = (job.document().name(), header(job.document()));
        let page = self.report.as_deref().map(|path| -> Result<_> {
            Ok(Page::new(create_page(path, Path::new(input))?, &header)?)
        });
        let review = Review {
            page: page.transpose()?,
            facts: self.json.then(|| Facts::new(Output::stdout(), &header)).transpose()?,
            diffs: match (self.diff, !self.no_diff && io::stderr().is_terminal()) {
                (true, _) => Diffs::All,
                (false, true) => Diffs::First(Vec::new()),
                (false, false) => Diffs::None,
            },
            file: harmless(input),
            flagged: 0,
        };
        let is_displaced = self.json && output.name() == Output::stdout().name();
        Ok((review, (!is_displaced).then_some(output)))
    }
}

/// Pages and JSON get passed on, and the folders in a path are nobody else's business.
pub fn header(document: &Document) -> Header {
    let languages = document.languages().clone();
    Header { file: last_part(document.name()), from: languages.source, to: languages.target }
}

/// The same for the folders of models.
pub fn public(run: &Run) -> Run {
    Run {
        model: run.model.split(" + ").map(public_name).collect::<Vec<_>>().join(" + "),
        ..run.clone()
    }
}

fn last_part(path: &str) -> String {
    Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy().into_owned())
}

/// `--report job.xlf` is an easy slip, so only a web page is ever replaced.
pub fn create_page(path: &Path, input: &Path) -> Result<Output> {
    const DOCTYPE: &[u8] = b"<!doctype html";
    let name = path.display();
    if path.is_file() {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(DOCTYPE.len() as u64).read_to_end(&mut start))
            .with_context(|| format!("cannot read {name}"))?;
        let is_input = path.canonicalize().ok() == input.canonicalize().ok();
        ensure!(
            !is_input && (start.is_empty() || start.eq_ignore_ascii_case(DOCTYPE)),
            "--report would replace {name}, which is not a review page"
        );
    }
    let output = Output::create(path)?;
    ensure!(output.name() != Output::stdout().name(), "--report needs a file");
    Ok(output)
}

enum Diffs {
    None,
    /// Held until the end, so as not to mingle with text on the same terminal.
    First(Vec<String>),
    All,
}

/// Watches a job.
pub struct Review {
    page: Option<Page<Output>>,
    facts: Option<Facts<Output>>,
    diffs: Diffs,
    file: String,
    flagged: usize,
}

impl Review {
    /// The job's observer.
    pub fn observe(&mut self, record: &Record) -> Result<(), BoxError> {
        self.page.as_mut().map_or(Ok(()), |page| page.add(record))?;
        self.facts.as_mut().map_or(Ok(()), |facts| facts.add(record))?;

        // A closed standard error must not cost the user the job.
        let show = |text: String| _ = writeln!(io::stderr(), "{text}");
        let diff = || terminal_diff(record, console::colors_enabled_stderr());
        match &mut self.diffs {
            Diffs::All => diff().into_iter().for_each(show),
            Diffs::First(held) if held.len() < SHOWN => held.extend(diff()),
            Diffs::First(_) | Diffs::None => {}
        }
        self.flagged += usize::from(!record.outcome.flags.is_empty());
        if self.flagged <= SHOWN {
            for flag in &record.outcome.flags {
                let message = harmless(&flag.message);
                show(format!("warning: {}, line {}: {message}", self.file, record.line));
            }
        }
        Ok(())
    }

    /// Completes the reports, and says what was not shown.
    pub fn finish(self, summary: &Summary, run: &Run) -> Result<()> {
        let mut notes = Vec::new();
        if let Diffs::First(held) = self.diffs {
            notes = held;
            if notes.len() == SHOWN && summary.changed > SHOWN {
                notes
                    .push(format!("and {} more edited; --diff shows all", summary.changed - SHOWN));
            }
        }
        if self.flagged > SHOWN {
            let more = self.flagged - SHOWN;
            notes.push(format!("warning: {more} more flagged; --report and --json list all"));
        }
        if let Some(page) = self.page {
            let output = page.finish(summary, run).context("cannot write the review page")?;
            notes.push(format!("Review page: {}", output.name()));
            output.finish()?;
        }
        if let Some(facts) = self.facts {
            facts.finish(summary, run)?.finish()?;
        }
        notes.iter().for_each(|note| _ = writeln!(io::stderr(), "{note}"));
        Ok(())
    }
}
