//! The `classify` command.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use postedit::formats::{Options, Values};
use postedit::report::harmless;
use postedit::tasks::Classifier;

use super::device::DeviceArgs;
use super::files::{output, spare};

/// The names that GLUE's tables give their first and second texts, and plainer ones.
const FIRST: [&str; 10] = [
    "sentence1",
    "question1",
    "1string",
    "premise",
    "question",
    "text1",
    "src",
    "source",
    "sentence",
    "text",
];
const SECOND: [&str; 8] =
    ["sentence2", "question2", "2string", "hypothesis", "text2", "mt", "target", "sentence"];

/// Where a table has its texts.
#[derive(clap::Args)]
pub struct TextColumns {
    /// Columns or fields of the one or two texts, by name or number [default: GLUE's names]
    #[arg(long, value_name = "NAME", num_args = 1..=2)]
    text: Vec<String>,
    /// Encoding of a file that is not UTF-8 and does not declare one
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Line of a table's header, or 0 if it has none [default: found by the columns' names]
    #[arg(long, value_name = "N")]
    header_line: Option<usize>,
}

impl TextColumns {
    pub fn options(&self, column: Option<&str>) -> Options {
        let (encoding, header_line) = (self.encoding.clone(), self.header_line);
        Options {
            encoding,
            header_line,
            target_column: column.map(String::from),
            ..Options::default()
        }
    }

    /// Each row's line, first text and any second.
    pub fn read(&self, path: &Path) -> Result<Vec<(usize, String, Option<String>)>> {
        let column = |index: usize, usual: &[&str]| {
            Values::read(path, &self.options(self.text.get(index).map(String::as_str)), usual)
        };
        let mut first = column(0, &FIRST)?;
        if first.headings.is_empty() && first.heading.is_some() && self.text.is_empty() {
            // A line of plain text that happens to be a column's name is text all the same.
            first = column(0, &[])?;
        }
        let is_other = |name: &&str| {
            first.heading.as_deref() != Some(name)
                && first.headings.iter().any(|heading| heading == name)
        };
        let others: Vec<_> = SECOND.into_iter().filter(is_other).collect();
        let has_second = self.text.len() == 2 || (self.text.is_empty() && !others.is_empty());
        let second = has_second.then(|| column(1, &others)).transpose()?;
        ensure!(second.as_ref() != Some(&first), "{} has one text, not two", path.display());
        let mut seconds = second.into_iter().flat_map(|second| second.cells).map(|(_, text)| text);
        Ok(first.cells.into_iter().map(|(line, text)| (line, text, seconds.next())).collect())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  postedit classify reviews.txt --model sentiment\n  postedit classify pairs.tsv --model entailment --json"
)]
pub struct Args {
    /// Lines of text, a table or JSON Lines
    file: PathBuf,
    /// Hub id or folder of a model from `postedit train classifier`
    #[arg(long, value_name = "ID|DIR")]
    model: String,
    /// File to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON Lines with the label and its probability
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    columns: TextColumns,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let (rows, name) = (args.columns.read(&args.file)?, args.file.display());
    let mut output = output(args.output.as_deref())?;
    spare(&output, [Some(&args.file)])?;
    let mut classifier = Classifier::load(&args.model, &args.device.load_options())?;
    let counts = if classifier.reads_pairs() { ["two texts", "one"] } else { ["one text", "two"] };
    ensure!(
        rows.iter().all(|row| row.2.is_some() == classifier.reads_pairs()),
        "{} reads {}, and {name} has {}; choose with --text",
        args.model,
        counts[0],
        counts[1]
    );
    let inputs: Vec<_> = rows
        .iter()
        .map(|(_, first, second)| [first.as_str(), second.as_deref().unwrap_or_default()])
        .collect();
    let predictions = classifier.classify(&inputs).map_err(|error| match error.index() {
        Some(index) => anyhow!("{name}, line {}: {error}", rows[index].0),
        None => error.into(),
    })?;
    for prediction in predictions {
        match &prediction.label {
            _ if args.json => writeln!(output, "{}", serde_json::to_string(&prediction)?)?,
            Some(label) => writeln!(output, "{}", harmless(label))?,
            None => writeln!(output, "{:.4}", prediction.score)?,
        }
    }
    Ok(output.finish()?)
}
