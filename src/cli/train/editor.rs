//! `train editor`.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use postedit::formats::Languages;
use postedit::model::architecture::Architecture;
use postedit::report::Decisions;
use postedit::tasks::learn::train_editor;
use postedit::text::{Parallel, Triplet};
use postedit::train::TrainSettings;

use super::arch::{self, Arch};
use super::data::{DataArgs, Reader, same_counts};
use super::options::TrainArgs;
use super::phrase;
use super::progress::display;

pub const RANK: usize = 32;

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
    #[arg(long, value_name = "KIND", default_value = "transformer", ignore_case = true, value_parser = arch::parser(Architecture::for_editors()))]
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
    let Arch::Neural(architecture) = args.arch else {
        return phrase::train(&args.train, [&from, &to], |training, progress| {
            training.editor(&corrections, &synthetic, progress)
        });
    };
    let data = reader.describe(corrections.len() + synthetic.len(), "triplets");
    let mut recipe = args.train.recipe(TrainSettings::for_text, RANK, data)?;
    recipe.settings.architecture = architecture;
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
    let (before, after) = (reader.pairs(drafts)?, reader.pairs(corrected)?);
    let mut corrections: HashMap<_, VecDeque<_>> = HashMap::new();
    after
        .iter()
        .for_each(|pair| corrections.entry(&pair.source).or_default().push_back(&pair.target));
    let correct = |Parallel { source: src, target: mt, .. }: &Parallel| {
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
