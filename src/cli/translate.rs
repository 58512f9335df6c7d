//! The `translate` command.

use std::path::PathBuf;

use anyhow::Result;

use super::files::TranslateFiles;
use super::run::RunArgs;
use super::worker::TranslatorArgs;
use super::{listings, note};

const EXAMPLES: &str = "Examples:
  echo 'The gate is open.' | postedit translate --from en --to de
  postedit translate job.xlf -o translated.xlf --report review.html
  postedit translate film.srt --from en --to fr --context 1 -o film.fr.srt
  postedit translate news.txt --from en --to fr --model google-t5/t5-small --n-best 4
  postedit translate news.txt --from en --to de --temperature 0.8 --seed 7";

/// Listings hold lines with their scores, which leaves nothing to review or to check.
const NOT_FOR_LISTINGS: [&str; 5] = ["report", "glossary", "rules", "profile", "diff"];

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    files: TranslateFiles,
    #[command(flatten)]
    translator: TranslatorArgs,
    /// Show the model the N sentences before each one, for pronouns and consistent wording
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Text")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=8), conflicts_with_all = ["raw", "n_best", "score"])]
    context: u8,
    /// Translate each subtitle cue alone, even if its sentence runs on into the next
    #[arg(long, help_heading = "Text")]
    cue_by_cue: bool,
    /// List N translations of each line as `index ||| text ||| score`; implies --raw
    #[arg(long, value_name = "N", help_heading = "Search", conflicts_with_all = NOT_FOR_LISTINGS)]
    n_best: Option<usize>,
    /// Instead of translating, print the log-probability of each line of FILE as the translation
    #[arg(long, value_name = "FILE", help_heading = "Search", conflicts_with_all = NOT_FOR_LISTINGS, conflicts_with = "n_best", requires = "file")]
    score: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(
    Args { files, translator, context, cue_by_cue, n_best, score, run }: Args,
) -> Result<()> {
    if let Some(count) = n_best {
        return listings::n_best(&files, &translator, count, run.review.json);
    }
    if let Some((sources, targets)) = files.file.as_ref().zip(score.as_ref()) {
        return listings::scores(sources, targets, &files, &translator, run.review.json);
    }
    let context = usize::from(context);
    let job =
        files.open()?.with_context(context).with_joined_cues(!cue_by_cue && !translator.is_raw());
    if job.total() == Some(0) {
        note("note: nothing to translate: every segment is blank, locked or translated (see --overwrite)".into());
    }
    run.run(job, files.output()?, "translated", |job| {
        translator.load(job.languages())?.with_context(context)
    })
}
