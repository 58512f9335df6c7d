//! A loaded translator or editor, as jobs and benchmarks see it.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use postedit::bench::task::Measurable;
use postedit::formats::{Languages, read_glossary, read_rules};
use postedit::jobs::{BoxError, Segment, SegmentError, Task};
use postedit::model::{catalogue, language};
use postedit::phrase::{PhraseModel, Role};
use postedit::report::Run;
use postedit::search::Settings;
use postedit::tasks::engine::{Corrector, Generator, Runtime};
use postedit::tasks::{
    EditOptions, Editor, NoEditor, Reranked, TaskError, TranslateOptions, Translator, raw,
};
use postedit::text::{Glossary, Outcome, Rule};
use sha2::{Digest, Sha256};

use super::device::DeviceArgs;
use super::note;
use super::search::SearchArgs;
use super::steer::SteerArgs;

/// Segments at a time for an engine without a decoder.
const USUAL_WINDOW: usize = 1024;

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
    raw: bool,
}

impl TextArgs {
    fn read(&self, from: &str, to: &str) -> Result<(Glossary, Vec<Rule>)> {
        let encoding = self.glossary_encoding.as_deref();
        let glossary = self.glossary.as_ref().map(|path| read_glossary(path, from, to, encoding));
        let rules = self.rules.as_ref().map(|path| read_rules(path, encoding));
        Ok((glossary.transpose()?.unwrap_or_default(), rules.transpose()?.unwrap_or_default()))
    }

    /// A statistical model, with the terms and rules for its languages, and those languages.
    fn phrase_model(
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

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.glossary.iter().chain(&self.rules).map(PathBuf::as_path)
    }
}

/// How to translate.
#[derive(clap::Args, Debug)]
pub struct TranslatorArgs {
    /// Hub id or folder of a model; repeat it for an ensemble [default: by language pair]
    #[arg(long, value_name = "ID|DIR", help_heading = "Model")]
    model: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    /// Let a quality estimator choose among the N best translations of each sentence
    #[arg(long, value_name = "N", conflicts_with = "raw", help_heading = "Estimation", value_parser = clap::value_parser!(u8).range(2..))]
    rerank: Option<u8>,
    /// Hub id or folder of that estimator; repeat it for an ensemble [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", requires = "rerank", help_heading = "Estimation")]
    estimator: Vec<String>,
    #[command(flatten)]
    text: TextArgs,
}

impl TranslatorArgs {
    pub fn is_raw(&self) -> bool {
        self.text.raw
    }

    pub fn generator(&self, languages: &Languages, raw: bool) -> Result<Generator> {
        if let Some(folder) = self.model.iter().find(|folder| PhraseModel::is_in(folder.as_ref())) {
            bail!("{folder} is phrase-based, so it cannot list, score or join an ensemble");
        }
        let models: Vec<_> = self.model.iter().map(String::as_str).collect();
        let (from, to) = (languages.source.as_deref(), languages.target.as_deref());
        let mut generator = Generator::load(&models, from, to, &self.device.load_options())?;
        generator.parse_special_tokens = raw;
        self.device.start(&mut generator.runtime);
        Ok(generator)
    }

    pub fn load(&self, languages: &Languages) -> Result<Worker> {
        let engine = match &self.model[..] {
            [folder] if PhraseModel::is_in(folder.as_ref()) => {
                self.by_phrases(folder, languages)?
            }
            _ => self.by_network(languages)?,
        };
        let inputs =
            self.model.iter().chain(&self.estimator).map(Path::new).chain(self.text.paths());
        Ok(Worker::new(engine, &(self, languages), inputs))
    }

    fn reranked<Model>(&self, model: Model, languages: &Languages) -> Result<Reranked<Model>> {
        let estimator = self.rerank.map(|_| self.device.estimator(&self.estimator, languages));
        Ok(Reranked { model, reranker: estimator.transpose()?.zip(self.rerank.map(usize::from)) })
    }

    fn by_phrases(&self, folder: &str, languages: &Languages) -> Result<Engine> {
        let beam = self.search.only_beam()?;
        let (model, glossary, rules, languages) =
            self.text.phrase_model(folder, Role::Translator, languages, beam)?;
        let options = TranslateOptions { glossary, rules, ..TranslateOptions::default() };
        let translator = Translator::new(self.reranked(model, &languages)?, options);
        Ok(Engine::PhraseTranslator(translator, folder.into()))
    }

    fn by_network(&self, languages: &Languages) -> Result<Engine> {
        let [from, to] =
            [&languages.source, &languages.target].map(|code| code.as_deref().unwrap_or_default());
        let (glossary, rules) = self.text.read(from, to)?;
        let generator = self.generator(languages, self.text.raw)?;
        let settings = self.search.settings(&generator, 1, self.text.raw)?;
        let prefix = self.search.prefix.clone();
        Ok(if self.text.raw {
            Engine::RawTranslator(generator, settings, prefix)
        } else {
            let options =
                TranslateOptions { settings: Some(settings), prefix, glossary, rules, context: 0 };
            Engine::Translator(Translator::new(self.reranked(generator, languages)?, options))
        })
    }
}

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
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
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

enum Engine {
    Translator(Translator<Reranked<Generator>>),
    RawTranslator(Generator, Settings, String),
    Editor(Editor),
    RawEditor(Corrector),
    /// For a pair with no editor.
    Checker(Editor<NoEditor>),
    /// These two come with their folders' names.
    PhraseTranslator(Translator<Reranked<PhraseModel>>, String),
    PhraseEditor(Editor<PhraseModel>, String),
}

impl Engine {
    fn runtime(&mut self) -> Option<&mut Runtime> {
        match self {
            Engine::Translator(Translator { model: Reranked { model, .. }, .. })
            | Engine::RawTranslator(model, ..) => Some(&mut model.runtime),
            Engine::Editor(Editor { model, .. }) | Engine::RawEditor(model) => {
                Some(&mut model.runtime)
            }
            Engine::Checker(_) | Engine::PhraseTranslator(..) | Engine::PhraseEditor(..) => None,
        }
    }

    /// Its model and device.
    fn describe(&mut self) -> Run {
        let found = match self {
            Engine::PhraseTranslator(_, folder) | Engine::PhraseEditor(_, folder) => {
                return Run { model: folder.clone(), device: "CPU".into(), seconds: 0.0 };
            }
            Engine::Checker(checker) => checker
                .steering
                .as_ref()
                .map(|steering| (steering.estimator.model(), steering.estimator.device())),
            other => other.runtime().map(|runtime| {
                (runtime.model().to_owned(), (runtime.device(), runtime.precision()))
            }),
        };
        let run = |(model, (device, precision))| Run {
            model,
            device: format!("{device}, {precision}"),
            seconds: 0.0,
        };
        found.map(run).unwrap_or_default()
    }
}

pub struct Worker {
    engine: Engine,
    window: usize,
    fingerprint: String,
}

impl Worker {
    /// `inputs` are the files and folders that outcomes depend on.
    fn new<'a>(
        mut engine: Engine,
        options: &dyn Debug,
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let mut hash = Sha256::new();
        hash.update(format!("{} {:?} {options:?}", env!("CARGO_PKG_VERSION"), engine.describe()));
        for input in inputs {
            let inside = input.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let files = inside.chain([input.to_path_buf()]).filter(|path| path.is_file());
            let newest = files.filter_map(|path| path.metadata().ok()?.modified().ok()).max();
            hash.update(format!("{newest:?}"));
        }
        let fingerprint = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let window = engine.runtime().map_or(USUAL_WINDOW, |runtime| runtime.window());
        Worker { window, engine, fingerprint }
    }

    pub fn describe(&mut self) -> Run {
        self.engine.describe()
    }

    /// Lets the model see this many earlier sentences.
    pub fn with_context(mut self, sentences: usize) -> Result<Self> {
        match &mut self.engine {
            Engine::Translator(translator) => translator.options.context = sentences,
            Engine::Editor(editor) => editor.options.context = sentences,
            _ => ensure!(sentences == 0, "--context needs a neural model"),
        }
        self.fingerprint += &format!(" {sentences}");
        Ok(self)
    }
}

impl Measurable for Worker {
    fn runtime(&mut self) -> Option<&mut Runtime> {
        self.engine.runtime()
    }
}

impl Task for Worker {
    fn window(&self) -> usize {
        self.window
    }

    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    fn run(
        &mut self,
        segments: &[Segment],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, BoxError> {
        let sources = || segments.iter().map(|segment| segment.source.clone());
        let drafts = segments.iter().map(|segment| segment.draft.clone().unwrap_or_default());
        let (texts, pairs) =
            (|| sources().collect::<Vec<_>>(), || sources().zip(drafts).collect::<Vec<_>>());
        let outcomes = match &mut self.engine {
            Engine::Translator(translator) => {
                let texts = segments.iter().map(|segment| (&segment.context[..], &segment.source));
                translator.translate_after(&texts.collect::<Vec<_>>(), progress)
            }
            Engine::RawTranslator(generator, settings, prefix) => {
                raw::translate(generator, settings, prefix, &texts(), progress)
            }
            Engine::Editor(editor) => {
                let before = |segment: &Segment| {
                    segment.context.iter().cloned().zip(segment.context_drafts.clone()).collect()
                };
                editor.edit_after(
                    &pairs(),
                    &segments.iter().map(before).collect::<Vec<_>>(),
                    progress,
                )
            }
            Engine::PhraseTranslator(translator, _) => translator.translate(&texts(), progress),
            Engine::PhraseEditor(editor, _) => editor.edit(&pairs(), progress),
            Engine::Checker(checker) => checker.edit(&pairs(), progress),
            Engine::RawEditor(corrector) => raw::edit(corrector, &pairs(), progress),
        };
        outcomes.map_err(|error: TaskError| match error.index() {
            Some(index) => Box::new(SegmentError { index, source: error.into() }) as BoxError,
            None => error.into(),
        })
    }
}
