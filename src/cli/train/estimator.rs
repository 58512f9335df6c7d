//! `train estimator`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use postedit::formats::{Options, Values};
use postedit::model::estimator::Architecture;
use postedit::report::without_tags;
use postedit::tasks::learn::{Judged, train_estimator};
use postedit::train::TrainSettings;

use super::data::{DataArgs, Reader, same_counts};
use super::editor::corrections;
use super::options::TrainArgs;
use super::progress::display;

pub const RANK: usize = 8;
const SCORE_NAMES: [&str; 4] = ["score", "zmean", "da", "hter"];

const ESTIMATOR_EXAMPLES: &str = "Examples:
  postedit train estimator scores.ro-en.tsv scores.et-en.tsv -o my-estimator
  postedit train estimator --src a.en --mt a.de --pe corrected.de -o my-estimator
  postedit train estimator --src a.en --mt a.de --tags a.tags --arch micro -o my-tagger
  postedit train estimator scores.si-en.tsv --model multilingual-qe -o transferred";

#[derive(Clone, Copy, clap::ValueEnum)]
enum ArchitectureName {
    /// One score from both texts read together (MonoTransQuest)
    Mono,
    /// The cosine of the texts read apart (SiameseTransQuest)
    Siamese,
    /// Tags for words and gaps (MicroTransQuest)
    Micro,
    /// A score and tags from one pass
    Joint,
}

#[derive(clap::Args)]
#[command(after_help = ESTIMATOR_EXAMPLES)]
pub struct EstimatorArgs {
    /// Tables or JSON Lines of sources, translations and scores, of any language pairs
    #[arg(value_name = "FILE", required_unless_present_any = ["mt", "decisions"])]
    tables: Vec<PathBuf>,
    /// Column or field of the scores [default: score, z_mean or da; or hter, where lower is better]
    #[arg(long, value_name = "NAME", requires = "tables")]
    score_column: Option<String>,
    /// Files of sources; leave them out if --mt and --pe are bilingual
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "mt")]
    src: Vec<PathBuf>,
    /// Files of machine translations
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "labels")]
    mt: Vec<PathBuf>,
    #[command(flatten)]
    labels: LabelFiles,
    /// Files of OK or BAD for each word of the sources
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "tags")]
    source_tags: Vec<PathBuf>,
    /// Decisions exported from review pages, which give HTER and tags
    #[arg(long, value_name = "FILE.json", num_args = 1..)]
    decisions: Vec<PathBuf>,
    /// How the model reads its input [default: the one that uses all the labels]
    #[arg(long)]
    arch: Option<ArchitectureName>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    train: TrainArgs,
}

#[derive(clap::Args)]
#[group(id = "labels", multiple = true, requires = "mt")]
struct LabelFiles {
    /// Files of corrected translations, which give HTER and tags
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["scores", "hter", "tags"])]
    pe: Vec<PathBuf>,
    /// Files of scores, such as direct assessment, where higher is better
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "src", conflicts_with = "hter")]
    scores: Vec<PathBuf>,
    /// Files of edit rates, where lower is better
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "src")]
    hter: Vec<PathBuf>,
    /// Files of OK or BAD for the words of tokenised translations, or for gaps and words in turn
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "src")]
    tags: Vec<PathBuf>,
}

pub fn estimator(args: EstimatorArgs) -> Result<()> {
    let mut reader = args.data.reader();
    let mut judged = Vec::new();
    let by_correction: [&[PathBuf]; 3] =
        if args.labels.pe.is_empty() { [&[]; 3] } else { [&args.src, &args.mt, &args.labels.pe] };
    judged.extend(
        corrections(&mut reader, by_correction, &args.decisions)?
            .iter()
            .map(Judged::from_correction),
    );
    let mut rates = vec![true; usize::from(!judged.is_empty() || !args.labels.hter.is_empty())];
    rates.extend(args.labels.scores.first().map(|_| false));
    for index in (0..args.mt.len()).filter(|_| args.labels.pe.is_empty()) {
        judged.extend(args.line_aligned(&mut reader, index)?);
    }
    for path in &args.tables {
        // An estimator serves any number of language pairs at once.
        reader.options = args.data.reader().options;
        let (found, is_rate) = table(&mut reader, path, args.score_column.as_deref())?;
        judged.extend(found);
        rates.push(is_rate);
    }
    ensure!(
        rates.windows(2).all(|pair| pair[0] == pair[1]),
        "edit rates and other scores are on different scales; train on one kind"
    );
    let architecture = args.arch.map(|name| match name {
        ArchitectureName::Mono => Architecture::Mono,
        ArchitectureName::Siamese => Architecture::Siamese,
        ArchitectureName::Micro => Architecture::Micro,
        ArchitectureName::Joint => Architecture::Joint,
    });
    let recipe = args.train.recipe(
        TrainSettings::for_labels,
        RANK,
        reader.describe(judged.len(), "judgements"),
    )?;
    let report = train_estimator(&recipe, architecture, &judged, &mut display())?;
    args.train.conclude(&report, &report.to_string(), &report.history)
}

impl EstimatorArgs {
    fn line_aligned(&self, reader: &mut Reader, index: usize) -> Result<Vec<Judged>> {
        let LabelFiles { scores, hter, tags, .. } = &self.labels;
        let given = [
            ("--mt", &self.mt),
            ("--src", &self.src),
            ("--scores", scores),
            ("--hter", hter),
            ("--tags", tags),
            ("--source-tags", &self.source_tags),
        ];
        same_counts(
            &given
                .into_iter()
                .filter(|(_, paths)| !paths.is_empty())
                .map(|(name, paths)| (name, &paths[..]))
                .collect::<Vec<_>>(),
        )?;
        let rows = reader.rows([&self.src[index], &self.mt[index]].map(PathBuf::as_path))?;
        let read = |paths: &[PathBuf], usual: &[&str]| -> Result<Option<Values>> {
            let Some(path) = paths.get(index) else { return Ok(None) };
            let values = Values::read(
                path,
                &Options { encoding: reader.options.encoding.clone(), ..Options::default() },
                usual,
            )?;
            ensure!(
                values.cells.len() == rows.len(),
                "{} has {} lines but {} has {}",
                self.mt[index].display(),
                rows.len(),
                values.name,
                values.cells.len()
            );
            Ok(Some(values))
        };
        let numbers = read(if hter.is_empty() { scores } else { hter }, &SCORE_NAMES)?;
        if let Some(values) =
            numbers.as_ref().filter(|values| hter.is_empty() && holds_rates(values))
        {
            bail!("{} holds edit rates, where lower is better; give it with --hter", values.name);
        }
        let (tags, source_tags) =
            (read(tags, &["tags"])?, read(&self.source_tags, &["sourcetags"])?);
        let judge = |(row, texts): (usize, &[String; 2])| {
            let score =
                numbers.as_ref().map(|values| score(values, row, !hter.is_empty())).transpose()?;
            let Some(tags) = &tags else {
                return Ok(Judged { texts: texts.clone(), score, tags: None });
            };
            let source = source_tags.as_ref().map(|values| bad_tags(values, row)).transpose()?;
            let judged = Judged::from_tags(texts.clone(), &bad_tags(tags, row)?, source.as_deref());
            Ok(Judged {
                score,
                ..judged.map_err(|cause| anyhow!("{}: {cause}", place(tags, row)))?
            })
        };
        rows.iter().enumerate().filter(|(_, texts)| !texts[0].is_empty()).map(judge).collect()
    }
}

/// A table's judgements, and whether its scores are edit rates.
fn table(reader: &mut Reader, path: &Path, column: Option<&str>) -> Result<(Vec<Judged>, bool)> {
    let options = Options { target_column: column.map(String::from), ..reader.options.clone() };
    let values = Values::read(path, &options, &SCORE_NAMES)?;
    let is_rate = holds_rates(&values);
    let units = reader.units(path, true)?.0;
    let judge = |unit: &postedit::formats::Unit| {
        let row = values.cells.binary_search_by_key(&unit.line, |cell| cell.0).ok();
        let row =
            row.with_context(|| format!("{}, line {}: there is no score", values.name, unit.line))?;
        let texts = [
            without_tags(&unit.source),
            unit.target.as_ref().map(without_tags).unwrap_or_default(),
        ];
        Ok(Judged { texts, score: Some(score(&values, row, is_rate)?), tags: None })
    };
    Ok((
        units
            .iter()
            .filter(|unit| !unit.source.text.trim().is_empty() && unit.draft().is_some())
            .map(judge)
            .collect::<Result<_>>()?,
        is_rate,
    ))
}

fn holds_rates(values: &Values) -> bool {
    values.heading.as_ref().is_some_and(|heading| heading.contains("hter"))
}

pub fn place(values: &Values, row: usize) -> String {
    format!("{}, line {}", values.name, values.cells[row].0)
}

pub fn score(values: &Values, row: usize, is_rate: bool) -> Result<f32> {
    let text = &values.cells[row].1;
    let number =
        Values::number(text).map(|number| number as f32).filter(|number| number.is_finite());
    let number =
        number.with_context(|| format!("{}: {text:?} is not a number", place(values, row)))?;
    Ok(if is_rate { 1.0 - number } else { number })
}

fn bad_tags(values: &Values, row: usize) -> Result<Vec<bool>> {
    Values::tags(&values.cells[row].1)
        .with_context(|| format!("{}: expected only OK and BAD", place(values, row)))
}
