//! `train classifier`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use postedit::formats::Values;
use postedit::tasks::learn::{Labelled, Target, train_classifier};
use postedit::train::TrainSettings;

use super::estimator::{RANK, place, score};
use super::options::TrainArgs;
use super::progress::display;
use crate::cli::classify::TextColumns;

const CLASSIFIER_EXAMPLES: &str = "Examples:
  postedit train classifier train.tsv --test dev.tsv -o sentiment
  postedit train classifier pairs.jsonl --text premise hypothesis -o entailment
  postedit train classifier similarity.tsv --regression --siamese -o similarity
  postedit classify new.tsv --model sentiment";

#[derive(clap::Args)]
#[command(after_help = CLASSIFIER_EXAMPLES)]
pub struct ClassifierArgs {
    /// Tables or JSON Lines with one or two texts and a label in each row
    #[arg(value_name = "FILE", required = true)]
    tables: Vec<PathBuf>,
    /// Examples to report on [default: the held-out ones]
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    #[command(flatten)]
    columns: TextColumns,
    /// Column or field of the labels [default: label, gold_label, is_duplicate, quality or score]
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// The labels are numbers to predict, not classes [default: if any has a fraction]
    #[arg(long)]
    regression: bool,
    /// Score a pair by the cosine of its texts, read apart
    #[arg(long)]
    siamese: bool,
    #[command(flatten)]
    train: TrainArgs,
}

pub fn classifier(args: ClassifierArgs) -> Result<()> {
    let usual = ["label", "goldlabel", "isduplicate", "quality", "score"];
    let read = |path: &PathBuf| {
        Ok((
            args.columns.read(path)?,
            Values::read(path, &args.columns.options(args.label.as_deref()), &usual)?,
        ))
    };
    let tables = args.tables.iter().chain(&args.test).map(read).collect::<Result<Vec<_>>>()?;
    let mut labels = tables.iter().flat_map(|(_, labels)| &labels.cells);
    let regression = args.regression
        || labels.any(|(_, text)| Values::number(text).is_some_and(|number| number.fract() != 0.0));
    let mut sets = Vec::new();
    for (rows, labels) in tables {
        ensure!(
            rows.len() == labels.cells.len(),
            "{}: its texts and labels differ in number",
            labels.name
        );
        ensure!(!rows.is_empty(), "{} has no examples", labels.name);
        let label = |(row, (_, first, second))| {
            let target =
                match labels.cells.get(row).map_or("", |(_, text): &(usize, String)| text.trim()) {
                    "" => bail!("{}: there is no label", place(&labels, row)),
                    _ if regression => Target::Score(score(&labels, row, false)?),
                    // Spreadsheets write the same number as 1 or as 1.0.
                    class => Target::Class(
                        Values::number(class)
                            .filter(|_| class.contains(['.', ',']))
                            .map_or(class.to_owned(), |number| number.to_string()),
                    ),
                };
            Ok(Labelled { first, second, target })
        };
        sets.push(rows.into_iter().enumerate().map(label).collect::<Result<Vec<_>>>()?);
    }
    let test = args.test.as_ref().and_then(|_| sets.pop()).unwrap_or_default();
    let (labelled, names) = (
        sets.concat(),
        args.tables.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy()),
    );
    let data = format!("{} examples from {}", labelled.len(), names.collect::<Vec<_>>().join(", "));
    let recipe = args.train.recipe(TrainSettings::for_labels, RANK, data)?;
    let report = train_classifier(&recipe, [&labelled, &test], args.siamese, &mut display())?;
    args.train.conclude(&report, &report.to_string(), &report.history)
}
