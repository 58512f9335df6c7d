//! A loaded translator or editor, as jobs and benchmarks see it.

mod editing;
mod text;
mod translating;

use std::fmt::Debug;
use std::path::Path;

use anyhow::{Result, ensure};
use postedit::bench::task::Measurable;
use postedit::jobs::{BoxError, Segment, SegmentError, Task};
use postedit::phrase::PhraseModel;
use postedit::report::Run;
use postedit::search::Settings;
use postedit::tasks::engine::{Corrector, Generator, Runtime};
use postedit::tasks::{Editor, NoEditor, Reranked, TaskError, Translator, raw};
use postedit::text::Outcome;
use sha2::{Digest, Sha256};

pub use editing::EditorArgs;
pub use translating::TranslatorArgs;

/// Segments at a time for an engine without a decoder.
const USUAL_WINDOW: usize = 1024;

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
