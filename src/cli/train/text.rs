//! `train editor` and `train translator`.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use postedit::formats::{Languages, Unit};
use postedit::report::{Decisions, without_tags};
use postedit::tasks::learn::{train_editor, train_translator};
use postedit::text::Triplet;
use postedit::train::TrainSettings;

use super::data::{DataArgs, Reader, same_counts};
use super::options::TrainArgs;
use super::phrase;
use super::progress::display;

const RANK: usize = 32;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Arch {
    /// Fine-tune a neural model
    Transformer,
    /// Count phrases, in seconds and with no download
    Phrase,
}

const EDITOR_EXAMPLES: &str = "Examples:
  postedit train editor --src a.en --mt a.de --pe corrected.de --from en --to de -o my-editor
  postedit train editor --mt before.xlf --pe after.xlf -o my-editor
  postedit train editor --decisions monday.json tuesday.json -o my-editor
  postedit edit job.xlf --model my-editor -o edited.xlf";

#[derive(clap::Args)]
#[command(after_help = EDITOR_EXAMPLES)]
pub struct EditorArgs {
    /// Files of sources; leave them out if --mt and --pe are bilingual, as XLIFF is
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "mt")]
    src: Vec<PathBuf>,
    /// Files of machine translations
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "pe", required_unless_present = "decisions")]
    mt: Vec<PathBuf>,
    /// Files of the same translations after a person corrected them
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "mt")]
    pe: Vec<PathBuf>,
    /// Decisions exported from review pages
    #[arg(long, value_name = "FILE.json", num_args = 1..)]
    decisions: Vec<PathBuf>,
    /// Triplets from `postedit augment`, which are trained on but never held out
    #[arg(long, value_names = ["SRC", "MT", "PE"], num_args = 3)]
    synthetic: Vec<PathBuf>,
    /// Width of the beam that tuning may choose; 1 keeps to greedy search, which is much faster
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    beam: u8,
    /// The kind of model
    #[arg(long, value_name = "KIND", default_value = "transformer")]
    arch: Arch,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    train: TrainArgs,
}

pub fn editor(args: EditorArgs) -> Result<()> {
    let mut reader = args.data.reader();
    let corrections = corrections(&mut reader, [&args.src, &args.mt, &args.pe], &args.decisions)?;
    let mut synthetic = Vec::new();
    for [src, mt, pe] in args.synthetic.as_chunks().0 {
        synthetic
            .extend(reader.aligned([src, mt, pe].map(PathBuf::as_path))?.into_iter().map(triplet));
    }
    let [from, to] = reader.languages()?;
    if args.arch == Arch::Phrase {
        return phrase::train(&args.train, [&from, &to], |training, progress| {
            training.editor(&corrections, &synthetic, progress)
        });
    }
    let data = reader.describe(corrections.len() + synthetic.len(), "triplets");
    let recipe = args.train.recipe(TrainSettings::for_text, RANK, data)?;
    let report = train_editor(
        &recipe,
        [&from, &to],
        [&corrections, &synthetic],
        args.beam.into(),
        &mut display(),
    )?;
    args.train.conclude(
        &report,
        &format!("{}\nDecoding: {}", report.gain, report.config),
        &report.history,
    )
}

fn triplet([src, mt, pe]: [String; 3]) -> Triplet {
    Triplet { src, mt, pe }
}

/// Reads corrections from line-aligned files, from pairs of bilingual files, and from decisions.
pub fn corrections(
    reader: &mut Reader,
    [src, mt, pe]: [&[PathBuf]; 3],
    decisions: &[PathBuf],
) -> Result<Vec<Triplet>> {
    same_counts(&[
        ("--mt", mt),
        ("--pe", pe),
        ("any --src", if src.is_empty() { mt } else { src }),
    ])?;
    let mut triplets = Vec::new();
    for (index, (mt, pe)) in mt.iter().zip(pe).enumerate() {
        match src.get(index) {
            Some(src) => triplets.extend(
                reader.aligned([src, mt, pe].map(PathBuf::as_path))?.into_iter().map(triplet),
            ),
            None => triplets.extend(matched(reader, mt, pe)?),
        }
    }
    for path in decisions {
        let decisions = Decisions::read(path)?;
        reader.note(
            path,
            &Languages { source: decisions.from.clone(), target: decisions.to.clone() },
        )?;
        triplets.extend(
            decisions
                .triplets()
                .filter(|triplet| !triplet.mt.trim().is_empty() && !triplet.pe.trim().is_empty()),
        );
    }
    Ok(triplets)
}

/// Pairs the segments of two bilingual files by their sources, since tools reorder and renumber.
fn matched(reader: &mut Reader, drafts: &Path, corrected: &Path) -> Result<Vec<Triplet>> {
    let (before, after) = (pairs(reader, drafts)?, pairs(reader, corrected)?);
    let mut corrections: HashMap<_, VecDeque<_>> = HashMap::new();
    after.iter().for_each(|(src, pe)| corrections.entry(src).or_default().push_back(pe));
    let correct = |(src, mt): &(String, String)| {
        Some(Triplet {
            pe: corrections.get_mut(src)?.pop_front()?.clone(),
            src: src.clone(),
            mt: mt.clone(),
        })
    };
    let triplets: Vec<_> = before.iter().filter_map(correct).collect();
    ensure!(
        2 * triplets.len() >= before.len().min(after.len()),
        "{} and {} share only {} sources, so they are not one job before and after correction",
        drafts.display(),
        corrected.display(),
        triplets.len()
    );
    Ok(triplets)
}

/// Every source of a bilingual file that has a translation, with it.
fn pairs(reader: &mut Reader, path: &Path) -> Result<Vec<(String, String)>> {
    let texts = |unit: &Unit| {
        Some([&unit.source, unit.draft()?].map(|text| without_tags(text).trim().to_owned()))
    };
    let units = reader.units(path, true)?.0;
    Ok(units
        .iter()
        .filter_map(texts)
        .filter(|pair| pair.iter().all(|text| !text.is_empty()))
        .map(Into::into)
        .collect())
}

const TRANSLATOR_EXAMPLES: &str = "Examples:
  postedit train translator memory.tmx -o my-model
  postedit train translator --src a.en --ref a.de --from en --to de --monolingual b.de -o my-model
  postedit translate job.xlf --model my-model -o translated.xlf";

#[derive(clap::Args)]
#[command(after_help = TRANSLATOR_EXAMPLES)]
pub struct TranslatorArgs {
    /// Files of sources with their translations: TMX, XLIFF, PO, TSV, CSV or JSON Lines
    #[arg(value_name = "FILE", required_unless_present = "src")]
    files: Vec<PathBuf>,
    /// Files of sources
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "reference")]
    src: Vec<PathBuf>,
    /// Files of their translations, in the same order
    #[arg(long = "ref", visible_alias = "tgt", value_name = "FILE", num_args = 1.., requires = "src")]
    reference: Vec<PathBuf>,
    /// Text in the target language, trained on with a dummy source; freezes the encoder
    #[arg(long, visible_alias = "dummy-source", value_name = "FILE", num_args = 1..)]
    monolingual: Vec<PathBuf>,
    /// The kind of model
    #[arg(long, value_name = "KIND", default_value = "transformer")]
    arch: Arch,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    train: TrainArgs,
}

pub fn translator(args: TranslatorArgs) -> Result<()> {
    same_counts(&[("--src", &args.src), ("--ref", &args.reference)])?;
    let (mut reader, mut parallel, mut monolingual) = (args.data.reader(), Vec::new(), Vec::new());
    for path in &args.files {
        parallel.extend(pairs(&mut reader, path)?);
    }
    for (src, reference) in args.src.iter().zip(&args.reference) {
        parallel.extend(
            reader.aligned([src, reference].map(PathBuf::as_path))?.into_iter().map(<(_, _)>::from),
        );
    }
    for path in &args.monolingual {
        monolingual.extend(reader.aligned([path.as_path()])?.into_iter().flatten());
    }
    let [from, to] = reader.languages()?;
    if args.arch == Arch::Phrase {
        return phrase::train(&args.train, [&from, &to], |training, progress| {
            training.translator(&parallel, &monolingual, progress)
        });
    }
    let data = reader.describe(parallel.len() + monolingual.len(), "segments");
    let recipe = args.train.recipe(TrainSettings::for_text, RANK, data)?;
    let report = train_translator(&recipe, [&from, &to], &parallel, &monolingual, &mut display())?;
    args.train.conclude(&report, &report.to_string(), &report.history)
}
