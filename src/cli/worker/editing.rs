//! Loads an editor as its options say.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use postedit::formats::Languages;
use postedit::model::{catalogue, language};
use postedit::phrase::{PhraseModel, Role};
use postedit::tasks::engine::Corrector;
use postedit::tasks::{EditOptions, Editor, NoEditor};

use super::text::TextArgs;
use super::{Engine, Worker};
use crate::cli::device::DeviceArgs;
use crate::cli::steer::SteerArgs;
use crate::cli::{note, number};

/// How to edit. The numbers override the editor's `editor.json`.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Model")]
pub struct EditorArgs {
    /// Hub id or folder of an editor [default: the built-in one for the language pair]
    #[arg(long, value_name = "ID|DIR")]
    model: Option<String>,
    /// Hypotheses kept at each step; 1 verifies the draft, which is much faster [default: the editor's]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Nats by which an edit must beat the draft; higher changes less [default: the editor's]
    #[arg(long, value_name = "X", value_parser = number, allow_negative_numbers = true)]
    margin: Option<f32>,
    /// Nats that each change within an edit must add; 0 keeps them all [default: the editor's]
    #[arg(long, value_name = "X")]
    edit_margin: Option<f32>,
    /// Nats that each changed token costs [default: the editor's]
    #[arg(long, value_name = "X")]
    edit_penalty: Option<f32>,
    /// Nats that a token costs if it is in neither source nor draft [default: the editor's]
    #[arg(long, value_name = "X")]
    conservativeness: Option<f32>,
    /// Most tokens in an edited sentence; a longer edit keeps the draft [default: from its length]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Decode token by token instead of verifying stretches of the draft; same result, slower
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    steer: SteerArgs,
}

impl EditorArgs {
    pub fn load(&self, languages: &Languages) -> Result<Worker> {
        let (from, to) = (languages.source.as_deref(), languages.target.as_deref());
        let lacks_editor = |&(from, to): &(&str, &str)| {
            self.model.is_none() && !self.text.raw && catalogue::default_editor(from, to).is_err()
        };
        let engine = match from.zip(to).filter(lacks_editor) {
            Some((from, to)) => self.checker([from, to], languages)?,
            None => {
                match self.model.as_ref().filter(|folder| PhraseModel::is_in(folder.as_ref())) {
                    Some(folder) => self.phrase_editor(folder, languages)?,
                    None => self.editor(languages)?,
                }
            }
        };
        let models = self.model.iter().chain(&self.steer.estimator).map(Path::new);
        Ok(Worker::new(engine, &(self, languages), models.chain(self.text.paths())))
    }

    fn checker(&self, [from, to]: [&str; 2], languages: &Languages) -> Result<Engine> {
        if let Some(code) = [from, to].into_iter().find(|code| language::name(code).is_none()) {
            bail!("`{code}` is not a language code");
        }
        note(format!(
            "note: there is no editor for {from} to {to}, so the drafts are estimated, checked and \
             flagged, but not rewritten; `postedit train editor` makes one"
        ));
        let (glossary, rules) = self.text.read(from, to)?;
        let model = NoEditor { languages: [from, to].map(String::from) };
        let mut checker = Editor::new(model, EditOptions { glossary, rules, context: 0 });
        checker.steering = self.steer.load(&self.device, languages, false)?;
        Ok(Engine::Checker(checker))
    }

    fn phrase_editor(&self, folder: &str, languages: &Languages) -> Result<Engine> {
        ensure!(
            self.edit_margin.or(self.edit_penalty).or(self.conservativeness).is_none()
                && self.max_tokens.is_none(),
            "of the model's options, a phrase-based editor takes only --beam and --margin"
        );
        let (mut model, glossary, rules, languages) =
            self.text.phrase_model(folder, Role::Editor, languages, self.beam)?;
        model.config.margin = self.margin.or(model.config.margin);
        if model.config.margin.is_none() {
            note(format!("note: training found no gain, so {folder} changes nothing"));
        }
        let mut editor = Editor::new(model, EditOptions { glossary, rules, context: 0 });
        editor.steering = self.steer.load(&self.device, &languages, true)?;
        Ok(Engine::PhraseEditor(editor, folder.into()))
    }

    fn editor(&self, languages: &Languages) -> Result<Engine> {
        let (from, to) = (languages.source.as_deref(), languages.target.as_deref());
        let mut corrector =
            Corrector::load(self.model.as_deref(), from, to, &self.device.load_options())?;
        self.device.start(&mut corrector.runtime);
        let config = &mut corrector.config;
        let (glossary, rules) =
            self.text.read(from.unwrap_or(&config.from), to.unwrap_or(&config.to))?;
        config.beam = self.beam.unwrap_or(config.beam);
        config.margin = self.margin.unwrap_or(config.margin);
        config.edit_margin = self.edit_margin.unwrap_or(config.edit_margin);
        config.edit_penalty = self.edit_penalty.unwrap_or(config.edit_penalty);
        config.conservativeness = self.conservativeness.unwrap_or(config.conservativeness);
        (corrector.verify, corrector.max_tokens) = (!self.no_verify, self.max_tokens);
        if self.text.raw {
            return Ok(Engine::RawEditor(corrector));
        }
        let languages =
            Languages { source: Some(config.from.clone()), target: Some(config.to.clone()) };
        let mut editor = Editor::new(corrector, EditOptions { glossary, rules, context: 0 });
        editor.steering = self.steer.load(&self.device, &languages, true)?;
        Ok(Engine::Editor(editor))
    }
}
