//! The `align` command.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use postedit::formats::{Output, SheetWriter, Unit};
use postedit::phrase::AlignedCorpus;
use postedit::report::without_tags;
use serde_json::json;

use super::files::{self, ParallelFiles, spare};
use super::note;

const EXAMPLES: &str = "Examples:
  postedit align --src news.en --tgt news.de -o links.txt
  postedit align memory.tmx --from en --to de --terms -o terms.tsv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    files: ParallelFiles,
    /// File to write, with a line of links such as `0-0 1-2` for each segment [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write suggested glossary terms instead of links, as TSV or, for -o FILE.csv, as CSV
    #[arg(long)]
    terms: bool,
    /// Suggest only terms that were translated alike this often
    #[arg(long, value_name = "N", default_value_t = 3, requires = "terms")]
    min_count: usize,
    /// Write a JSON object on each line; links then have character offsets
    #[arg(long)]
    json: bool,
    /// Also write the lexical, distortion and fertility probabilities
    #[arg(long, value_name = "FILE.json")]
    probabilities: Option<PathBuf>,
    /// Decides the random draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(args: Args) -> Result<()> {
    let mut document = args.files.open()?;
    let mut output = files::output(args.output.as_deref())?;
    let probabilities = args.probabilities.as_deref().map(Output::create).transpose()?;
    for output in probabilities.iter().chain([&output]) {
        spare(output, args.files.paths())?;
    }
    let pair = |unit: Unit| {
        (without_tags(&unit.source), unit.draft().map(without_tags).unwrap_or_default())
    };
    let pairs = document.units()?.map(|unit| unit.map(pair)).collect::<Result<Vec<_>, _>>()?;
    let is_whole =
        |(source, target): &(String, String)| !source.trim().is_empty() && !target.is_empty();
    ensure!(pairs.iter().any(is_whole), "{} has no translated segments", document.name());
    let corpus = AlignedCorpus::new(&pairs, args.seed)?;

    if args.terms {
        let languages = document.languages();
        let languages =
            [&languages.source, &languages.target].map(|code| code.as_deref().unwrap_or_default());
        output = write_terms(&corpus, languages, &args, output)?;
    } else {
        for ((source, target), links) in pairs.iter().zip(corpus.links()) {
            let line = if args.json { as_json } else { as_numbers };
            writeln!(output, "{}", line([source, target], &links))?;
        }
    }
    if let Some(mut file) = probabilities {
        let mut tables = serde_json::to_value(corpus.probabilities())?;
        tables["version"] = 1.into();
        writeln!(file, "{tables}")?;
        file.finish()?;
    }
    output.finish()?;
    if corpus.too_long() > 0 {
        note(format!(
            "warning: {} segments have over 200 words and signs, and no links",
            corpus.too_long()
        ));
    }
    Ok(())
}

fn write_terms(
    corpus: &AlignedCorpus,
    languages: [&str; 2],
    args: &Args,
    mut output: Output,
) -> Result<Output> {
    let terms = corpus.suggest_terms(languages, args.min_count);
    note(format!("{} terms suggested; check them before using them with --glossary", terms.len()));
    if args.json {
        for term in &terms {
            writeln!(output, "{}", serde_json::to_string(term)?)?;
        }
        return Ok(output);
    }
    let is_csv = output.name().to_ascii_lowercase().ends_with(".csv");
    let mut sheet = if is_csv { SheetWriter::csv(output) } else { SheetWriter::tsv(output) };
    sheet.row(["source", "target", "count", "consistency"])?;
    for term in terms {
        sheet.row([
            term.source,
            term.target,
            term.count.to_string(),
            format!("{:.2}", term.consistency),
        ])?;
    }
    Ok(sheet.finish()?)
}

/// The Pharaoh format, which counts words between white space from 0.
fn as_numbers(texts: [&str; 2], links: &[[Range<usize>; 2]]) -> String {
    let word = |text: &str, place: &Range<usize>| text[..place.end].split_whitespace().count() - 1;
    let pairs: BTreeSet<_> =
        links.iter().map(|[from, to]| (word(texts[0], from), word(texts[1], to))).collect();
    pairs.iter().map(|(from, to)| format!("{from}-{to}")).collect::<Vec<_>>().join(" ")
}

fn as_json(texts: [&str; 2], links: &[[Range<usize>; 2]]) -> String {
    let span = |text: &str, place: &Range<usize>| {
        [place.start, place.end].map(|at| text[..at].chars().count())
    };
    let links = links
        .iter()
        .map(|[from, to]| json!({"source": span(texts[0], from), "target": span(texts[1], to)}));
    json!({"source": texts[0], "target": texts[1], "links": links.collect::<Vec<_>>()}).to_string()
}
