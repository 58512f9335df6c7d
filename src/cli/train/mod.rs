//! The `train` commands.

mod data;
mod labelled;
mod options;
mod phrase;
mod progress;
mod text;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Learn to correct drafts from people's corrections
    Editor(text::EditorArgs),
    /// Fine-tune a translation model on parallel text
    Translator(text::TranslatorArgs),
    /// Learn to score translations and tag their words
    Estimator(labelled::EstimatorArgs),
    /// Learn to label or score single texts or pairs
    Classifier(labelled::ClassifierArgs),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Editor(args) => text::editor(args),
        Command::Translator(args) => text::translator(args),
        Command::Estimator(args) => labelled::estimator(args),
        Command::Classifier(args) => labelled::classifier(args),
    }
}
