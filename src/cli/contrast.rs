//! The `contrast` command.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use postedit::formats::read_contrastive_set;
use postedit::report::harmless;
use postedit::tasks::contrast::{Tally, evaluate};
use postedit::tasks::engine::Generator;

use super::device::DeviceArgs;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  postedit contrast anaphora.json --from en --to fr --context 1")]
pub struct Args {
    /// Sentences in context, each with a right and a wrong translation
    #[arg(value_name = "SET.json")]
    set: PathBuf,
    /// Source language, such as en
    #[arg(long, value_name = "LANG")]
    from: Option<String>,
    /// Target language, such as fr
    #[arg(long, value_name = "LANG")]
    to: Option<String>,
    /// Earlier sentences that the model sees, with their translations
    #[arg(long, value_name = "N", default_value_t = 0)]
    context: usize,
    /// Hub id or folder of a model; repeat it for an ensemble [default: by language pair]
    #[arg(long, value_name = "ID|DIR")]
    model: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let examples = read_contrastive_set(&args.set)?;
    let models: Vec<_> = args.model.iter().map(String::as_str).collect();
    let (from, to) = (args.from.as_deref(), args.to.as_deref());
    let mut generator = Generator::load(&models, from, to, &args.device.load_options())?;
    args.device.start(&mut generator.runtime);
    let contrast = evaluate(&examples, args.context, |pairs| generator.score_in_context(pairs))
        .with_context(|| format!("cannot score {}", args.set.display()))?;

    let mut out = std::io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&contrast)?)?);
    }
    let categories = contrast.categories.iter().map(|(name, tally)| (name.as_str(), tally));
    for (name, tally) in [("all", &contrast.total)].into_iter().chain(categories) {
        let Tally { accuracy, right, examples } = tally;
        writeln!(out, "{:<16} {accuracy:5.1}%  {right} of {examples}", harmless(name))?;
    }
    Ok(())
}
