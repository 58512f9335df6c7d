//! The `train` commands.

mod arch;
mod classifier;
mod data;
mod editor;
mod estimator;
mod options;
mod phrase;
mod progress;
mod translator;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Learn to correct drafts from people's corrections
    Editor(editor::EditorArgs),
    /// Fine-tune a translation model on parallel text
    Translator(translator::TranslatorArgs),
    /// Train a translator against a discriminator, which becomes an estimator
    Adversarial(translator::AdversarialArgs),
    /// Learn to score translations and tag their words
    Estimator(estimator::EstimatorArgs),
    /// Learn to label or score single texts or pairs
    Classifier(classifier::ClassifierArgs),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Editor(args) => editor::editor(args),
        Command::Translator(args) => translator::translator(args),
        Command::Adversarial(args) => translator::adversarial(args),
        Command::Estimator(args) => estimator::estimator(args),
        Command::Classifier(args) => classifier::classifier(args),
    }
}
