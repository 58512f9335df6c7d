//! The `edit` command.

use anyhow::Result;

use super::files::EditFiles;
use super::note;
use super::run::RunArgs;
use super::worker::EditorArgs;

const EXAMPLES: &str = "Examples:
  postedit edit --src talk.en --mt talk.de --from en --to de > edited.de
  postedit edit job.xlf -o edited.xlf --report review.html
  postedit edit strings.po --model my-editor --glossary terms.tbx -o strings.po";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    files: EditFiles,
    #[command(flatten)]
    editor: EditorArgs,
    /// Show the editor the N sentences before each one, with their drafts
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Text")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=8), conflicts_with = "raw")]
    context: u8,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(Args { files, editor, context, run }: Args) -> Result<()> {
    let job = files.open()?.with_context(context.into());
    if job.total() == Some(0) {
        note(
            "note: nothing to edit: every segment is blank, locked, approved or untranslated"
                .into(),
        );
    }
    run.run(job, files.output()?, "changed", |job| {
        editor.load(job.languages())?.with_context(context.into())
    })
}
