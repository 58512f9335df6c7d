//! `train translator` and `train adversarial`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use postedit::model::architecture::Architecture;
use postedit::tasks::learn::{Game, Objective, train_adversarial, train_translator};
use postedit::text::Parallel;
use postedit::train::TrainSettings;

use super::arch::{self, Arch};
use super::data::{DataArgs, Reader, same_counts};
use super::editor::RANK;
use super::options::TrainArgs;
use super::phrase;
use super::progress::display;
use crate::cli::note;

#[derive(clap::Args)]
struct ParallelArgs {
    /// Files of sources with their translations: TMX, XLIFF, PO, TSV, CSV or JSON Lines
    #[arg(value_name = "FILE", required_unless_present = "src")]
    files: Vec<PathBuf>,
    /// Files of sources
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "reference")]
    src: Vec<PathBuf>,
    /// Files of their translations, in the same order
    #[arg(long = "ref", visible_alias = "tgt", value_name = "FILE", num_args = 1.., requires = "src")]
    reference: Vec<PathBuf>,
}

impl ParallelArgs {
    /// Each pair comes after the one before it in its document, or after its line of `context`.
    fn read(&self, reader: &mut Reader, context: &[PathBuf]) -> Result<Vec<Parallel>> {
        same_counts(&[("--src", &self.src), ("--ref", &self.reference)])?;
        let mut pairs = Vec::new();
        for path in &self.files {
            pairs.extend(reader.pairs(path)?);
        }
        let mut contexts = context.as_chunks::<2>().0.iter();
        ensure!(
            [0, self.src.len()].contains(&contexts.len()),
            "--context takes two files for each --src"
        );
        for (src, reference) in self.src.iter().zip(&self.reference) {
            let rows = reader.rows([src, reference].map(PathBuf::as_path))?;
            let earlier = match contexts.next() {
                Some(paths) => reader.rows(paths.each_ref().map(PathBuf::as_path))?,
                None => {
                    [Default::default()].into_iter().chain(rows.clone()).take(rows.len()).collect()
                }
            };
            ensure!(
                rows.len() == earlier.len(),
                "{} has {} lines but its context has {}",
                src.display(),
                rows.len(),
                earlier.len()
            );
            let is_whole = |texts: &[String; 2]| texts.iter().all(|text| !text.is_empty());
            pairs.extend(rows.into_iter().zip(earlier).filter(|(row, _)| is_whole(row)).map(
                |([source, target], earlier)| Parallel {
                    source,
                    target,
                    earlier: Some(earlier).filter(is_whole).unwrap_or_default(),
                },
            ));
        }
        Ok(pairs)
    }
}

const EXAMPLES: &str = "Examples:
  postedit train translator memory.tmx -o my-model
  postedit train translator --src a.en --ref a.de --from en --to de --monolingual b.de -o my-model
  postedit train translator --src film.en --ref film.fr --from en --to fr --arch s-hier-to-2 -o my-model
  postedit translate job.xlf --model my-model -o translated.xlf";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct TranslatorArgs {
    #[command(flatten)]
    parallel: ParallelArgs,
    /// Text in the target language, trained on with a dummy source; freezes the encoder
    #[arg(long, visible_alias = "dummy-source", value_name = "FILE", num_args = 1..)]
    monolingual: Vec<PathBuf>,
    /// The kind of model; all but transformer and phrase learn to read the previous sentence
    #[arg(long, value_name = "KIND", default_value = "transformer", ignore_case = true, value_parser = arch::parser(Architecture::for_translators()))]
    arch: Arch,
    /// What precedes each line of --src and --ref [default: the line before]
    #[arg(long, value_names = ["SRC", "REF"], num_args = 2, requires = "src")]
    context: Vec<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    train: TrainArgs,
}

pub fn translator(args: TranslatorArgs) -> Result<()> {
    let reads_context = matches!(args.arch, Arch::Neural(Architecture::Context(_)));
    ensure!(
        args.context.is_empty() || reads_context,
        "--context needs an --arch that reads it, such as 2-to-2"
    );
    let (mut reader, mut monolingual) = (args.data.reader(), Vec::new());
    let parallel = args.parallel.read(&mut reader, &args.context)?;
    for path in &args.monolingual {
        monolingual.extend(reader.aligned([path.as_path()])?.into_iter().flatten());
    }
    let [from, to] = reader.languages()?;
    let Arch::Neural(architecture) = args.arch else {
        let pairs: Vec<_> = parallel.into_iter().map(|pair| (pair.source, pair.target)).collect();
        return phrase::train(&args.train, [&from, &to], |training, progress| {
            training.translator(&pairs, &monolingual, progress)
        });
    };
    let data = reader.describe(parallel.len() + monolingual.len(), "segments");
    let mut recipe = args.train.recipe(TrainSettings::for_text, RANK, data)?;
    recipe.settings.architecture = architecture;
    let report = train_translator(&recipe, [&from, &to], &parallel, &monolingual, &mut display())?;
    args.train.conclude(&report, &report.to_string(), &report.history)
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ObjectiveName {
    Gan,
    Lsgan,
    Wgan,
}

const ADVERSARIAL_EXAMPLES: &str = "Examples:
  postedit train adversarial memory.tmx --objective lsgan -o my-model
  postedit estimate job.xlf --model my-model-discriminator";

#[derive(clap::Args)]
#[command(after_help = ADVERSARIAL_EXAMPLES)]
pub struct AdversarialArgs {
    #[command(flatten)]
    parallel: ParallelArgs,
    /// The losses of the two players
    #[arg(long, default_value = "gan", ignore_case = true)]
    objective: ObjectiveName,
    /// Hub id or folder of the encoder that the discriminator starts from [default: xlm-roberta-base]
    #[arg(long, value_name = "ID|DIR")]
    discriminator: Option<String>,
    /// Steps that the discriminator takes alone, at first
    #[arg(long, value_name = "N", default_value_t = 200)]
    pretrain_steps: usize,
    /// How much the adversarial term counts beside the references' cross-entropy
    #[arg(long, value_name = "X", default_value_t = 0.3)]
    adversarial_weight: f32,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    train: TrainArgs,
}

pub fn adversarial(args: AdversarialArgs) -> Result<()> {
    ensure!(
        !args.train.picks_checkpoints(),
        "--evaluate-every, --patience and --average do not apply to adversarial training"
    );
    let mut reader = args.data.reader();
    let parallel = args.parallel.read(&mut reader, &[])?;
    let [from, to] = reader.languages()?;
    let recipe = args.train.recipe(
        TrainSettings::for_policy,
        RANK,
        reader.describe(parallel.len(), "segments"),
    )?;
    let game = Game {
        objective: match args.objective {
            ObjectiveName::Gan => Objective::Gan,
            ObjectiveName::Lsgan => Objective::Lsgan,
            ObjectiveName::Wgan => Objective::Wgan,
        },
        discriminator: args.discriminator,
        pretraining: args.pretrain_steps,
        weight: args.adversarial_weight,
    };
    let report = train_adversarial(&recipe, &game, [&from, &to], &parallel, &mut display())?;
    note(format!("Saved the discriminator as {}", report.discriminator.display()));
    args.train.conclude(&report, &report.to_string(), &report.history)
}
