//! The options for the text around a model.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use postedit::formats::{Languages, read_glossary, read_rules};
use postedit::phrase::{PhraseModel, Role};
use postedit::search::Settings;
use postedit::text::{Glossary, Rule};

/// What is done around the model.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Text")]
pub struct TextArgs {
    /// Required, forbidden and do-not-translate terms (CSV, TSV or TBX)
    #[arg(long, value_name = "FILE", conflicts_with = "raw")]
    glossary: Option<PathBuf>,
    /// Your own replacements, made after the model's work (CSV or TSV)
    #[arg(long, value_name = "FILE", conflicts_with = "raw")]
    rules: Option<PathBuf>,
    /// Encoding of a glossary or rules that are not UTF-8 and do not declare one
    #[arg(long, value_name = "NAME")]
    glossary_encoding: Option<String>,
    /// Run the model on each line as it is: no sentence splitting, protection or checks
    #[arg(long)]
    pub raw: bool,
}

impl TextArgs {
    pub fn read(&self, from: &str, to: &str) -> Result<(Glossary, Vec<Rule>)> {
        let encoding = self.glossary_encoding.as_deref();
        let glossary = self.glossary.as_ref().map(|path| read_glossary(path, from, to, encoding));
        let rules = self.rules.as_ref().map(|path| read_rules(path, encoding));
        Ok((glossary.transpose()?.unwrap_or_default(), rules.transpose()?.unwrap_or_default()))
    }

    /// A statistical model, with the terms and rules for its languages, and those languages.
    pub fn phrase_model(
        &self,
        folder: &str,
        role: Role,
        asked: &Languages,
        beam: Option<usize>,
    ) -> Result<(PhraseModel, Glossary, Vec<Rule>, Languages)> {
        ensure!(!self.raw, "--raw does not apply to a phrase-based model");
        let asked = [&asked.source, &asked.target].map(Option::as_deref);
        let mut model = PhraseModel::load_for(folder.as_ref(), role, asked)?;
        let config = &mut model.config;
        config.beam = beam.unwrap_or(config.beam);
        Settings { beam: config.beam, ..Settings::default() }.validate()?;
        let [from, to] = [asked[0].unwrap_or(&config.from), asked[1].unwrap_or(&config.to)];
        let (glossary, rules) = self.read(from, to)?;
        let languages = Languages { source: Some(from.into()), target: Some(to.into()) };
        Ok((model, glossary, rules, languages))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.glossary.iter().chain(&self.rules).map(PathBuf::as_path)
    }
}
