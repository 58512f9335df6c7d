//! The `apply` command.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use postedit::formats::{AlignedWriter, Document, Format, Output, SheetWriter};
use postedit::report::{Applied, Decisions, Triplet, Verdict, harmless};

use super::files::{self, ReadArgs, spare};

const USAGE: &str = "\
postedit apply [OPTIONS] <FILE> <DECISIONS>
       postedit apply [OPTIONS] --src <FILE> --mt <FILE> <DECISIONS>
       postedit apply --triplets <PATH> <DECISIONS>";

const EXAMPLES: &str = "\
Examples:
  postedit edit job.xlf -o edited.xlf --report review.html
  postedit apply job.xlf job.decisions.json -o final.xlf      undecided segments keep their drafts
  postedit apply edited.xlf job.decisions.json -o final.xlf   undecided segments keep their edits
  postedit apply --src text.en --mt draft.de draft.decisions.json -o final.de
  postedit apply job.decisions.json --triplets corrections";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = EXAMPLES)]
pub struct Args {
    /// The job's input or its output, then the decisions exported from its review page
    #[arg(value_names = ["FILE", "DECISIONS"], num_args = 1..=2, required = true)]
    paths: Vec<PathBuf>,
    /// File of sources, to check the decisions against
    #[arg(long, value_name = "FILE", requires = "mt")]
    src: Option<PathBuf>,
    /// File of their translations, in place of FILE
    #[arg(long, value_name = "FILE", requires = "src")]
    mt: Option<PathBuf>,
    /// File to write, which may be FILE itself [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write training data: a .jsonl, .tsv or .csv file, or else PATH.src, PATH.mt and PATH.pe
    #[arg(long, value_name = "PATH")]
    triplets: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (file, decisions_path) = match &args.paths[..] {
        [file, decisions] if args.src.is_none() => (Some(file), decisions),
        [decisions] => (None, decisions),
        _ => bail!("give the decisions, and either one file or --src and --mt"),
    };
    let writes_text = file.is_some() || args.src.is_some();
    ensure!(
        writes_text || args.triplets.is_some() && args.output.is_none(),
        "name the file that was reviewed, then the decisions"
    );
    let decisions = Decisions::read(decisions_path)?;

    let output = files::output(args.output.as_deref())?;
    spare(&output, [Some(decisions_path), args.src.as_ref()])?;
    let triplets = args.triplets.as_deref().map(|path| write_triplets(path, &decisions));
    let triplets = triplets.transpose()?.unwrap_or_default();
    for output in &triplets {
        spare(output, [Some(decisions_path), file, args.src.as_ref(), args.mt.as_ref()])?;
    }

    if writes_text {
        let mut options = args.read.options();
        options.from = options.from.or_else(|| decisions.from.clone());
        options.to = options.to.or_else(|| decisions.to.clone());
        let document = match (&args.src, &args.mt) {
            (Some(sources), Some(drafts)) => Document::open_pair(sources, drafts, &options),
            _ => Document::open(file.map(PathBuf::as_path), &options),
        };
        let mut document = document.with_context(|| match &options.to {
            Some(language) => format!("cannot apply the decisions for {}", harmless(language)),
            None => "cannot apply the decisions".to_owned(),
        })?;
        summarise(&decisions, &decisions.apply(&mut document, output)?);
    }
    if !triplets.is_empty() {
        let names = triplets.iter().map(Output::name).collect::<Vec<_>>().join(", ");
        triplets.into_iter().try_for_each(Output::finish)?;
        eprintln!("Triplets: {} in {names}", decisions.triplets().count());
    }
    Ok(())
}

/// Returns the files unfinished, so that they appear only if all else goes well.
fn write_triplets(path: &Path, decisions: &Decisions) -> Result<Vec<Output>> {
    const COLUMNS: [&str; 3] = ["src", "mt", "pe"];
    let rows = decisions.triplets().map(|Triplet { src, mt, pe }| [src, mt, pe]);
    let format = path.extension().and_then(|extension| extension.to_str()?.parse().ok());
    match format {
        Some(Format::JsonLines) => {
            let mut output = Output::create(path)?;
            for triplet in decisions.triplets() {
                writeln!(output, "{}", serde_json::to_string(&triplet)?)?;
            }
            Ok(vec![output])
        }
        Some(format @ (Format::Tsv | Format::Csv)) => {
            let open = if format == Format::Tsv { SheetWriter::tsv } else { SheetWriter::csv };
            let mut sheet = open(Output::create(path)?);
            for row in [COLUMNS.map(String::from)].into_iter().chain(rows) {
                sheet.row(row)?;
            }
            Ok(vec![sheet.finish()?])
        }
        _ => {
            let mut writer = AlignedWriter::create(path, COLUMNS)?;
            rows.into_iter().try_for_each(|row| writer.row(row))?;
            Ok(writer.into_outputs())
        }
    }
}

fn summarise(decisions: &Decisions, Applied { written, undecided }: &Applied) {
    for (index, flag) in &written.flags {
        eprintln!("warning: segment {}: {}", index + 1, harmless(&flag.message));
    }
    if let Some(character) = written.widened_for {
        eprintln!("warning: the output is UTF-8, as the file's encoding lacks {character:?}");
    }
    let (mut accepted, mut rejected, mut retyped, mut unresolved) = (0, 0, 0, 0);
    for decision in &decisions.decisions {
        match decision.verdict {
            Verdict::Accept => accepted += 1,
            Verdict::Reject => rejected += 1,
            Verdict::Retype { .. } => retyped += 1,
        }
        unresolved += usize::from(decision.approved().is_none());
    }
    if unresolved > 0 {
        eprintln!(
            "warning: rejected with nothing in their place, so still to be done: {unresolved}"
        );
    }
    eprintln!(
        "{accepted} accepted, {rejected} rejected, {retyped} retyped; \
         {} changed in the file, {undecided} without a decision left alone",
        written.changed
    );
}
