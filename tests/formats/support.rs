//! Tasks that need no model, and shorthands to run them on text.

use std::fs;
use std::path::{Path, PathBuf};

use postedit::formats::{Document, Mark, Options, Output};
use postedit::jobs::{BoxError, Error, Job, Mode, Record, Segment, Summary, Task};
use postedit::text::{Markup, Outcome};
use tempfile::TempDir;

/// A task that applies a function to each segment.
pub struct Each<F>(pub F);

impl<F: FnMut(&Segment) -> Markup> Task for Each<F> {
    fn window(&self) -> usize {
        1000
    }

    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(&mut self, all: &[Segment], _: &mut dyn FnMut(usize)) -> Result<Vec<Outcome>, BoxError> {
        Ok(all.iter().map(|one| Outcome { target: self.0(one), ..Outcome::default() }).collect())
    }
}

/// Rewrites the text between the codes of the draft, or else of the source.
pub fn map_text(segment: &Segment, map: impl Fn(&str) -> String) -> Markup {
    let mut mapped = Markup::default();
    for (text, code) in segment.draft.as_ref().unwrap_or(&segment.source).parts() {
        match code {
            Some(kind) => mapped.push_code(text, kind),
            None => mapped.push_text(&map(text)),
        }
    }
    mapped
}

pub fn shout(segment: &Segment) -> Markup {
    map_text(segment, str::to_uppercase)
}

/// A file in a folder of its own.
pub struct Sample {
    pub folder: TempDir,
    pub path: PathBuf,
    pub options: Options,
}

/// What a job left behind.
pub struct Done {
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
    pub summary: Summary,
}

impl Done {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.bytes).unwrap()
    }
}

impl Sample {
    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        Self { folder, path, options: Options::default() }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    pub fn open(&self) -> Document {
        Document::open(Some(&self.path), &self.options).unwrap()
    }

    /// The message with which the file is refused, from its name on.
    pub fn error(&self) -> String {
        let error = Document::open(Some(&self.path), &self.options).err().expect("it was accepted");
        error.to_string().replace(&format!("{}/", self.folder.path().display()), "")
    }

    pub fn out(&self) -> PathBuf {
        self.folder.path().join("out").with_extension(self.path.extension().unwrap())
    }

    pub fn run(&self, mode: Mode, task: impl FnMut(&Segment) -> Markup) -> Done {
        run(self.open(), mode, &mut Each(task), &self.out()).unwrap()
    }

    pub fn to(self, language: &str) -> Self {
        self.with(|options| options.to = Some(language.to_owned()))
    }

    pub fn sources(&self) -> Vec<String> {
        self.open().units().unwrap().map(|unit| unit.unwrap().source.text).collect()
    }

    /// The file after a reviewer has settled some units' targets.
    pub fn review(&self, targets: &[(usize, &str)]) -> String {
        let targets = targets.iter().map(|&(index, text)| (index, (text.into(), Mark::Reviewed)));
        self.open().rewrite(&targets.collect(), Output::create(&self.out()).unwrap()).unwrap();
        fs::read_to_string(self.out()).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn run(document: Document, mode: Mode, task: &mut dyn Task, out: &Path) -> Result<Done, Error> {
    let mut records = Vec::new();
    let summary =
        Job::new(document, mode)?.run(task, Some(Output::create(out)?), &mut |record| {
            records.push(record.clone());
            Ok(())
        })?;
    Ok(Done { bytes: fs::read(out).unwrap(), records, summary })
}
