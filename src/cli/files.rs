//! The arguments that name a job's input and output.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use postedit::formats::{Document, Format, Options, Output};
use postedit::jobs::{Job, Mode};

/// How to read a file.
#[derive(clap::Args)]
pub struct ReadArgs {
    /// Source language, such as en [default: the file's]
    #[arg(long, value_name = "LANG")]
    from: Option<String>,
    /// Target language, such as de [default: the file's]
    #[arg(long, value_name = "LANG")]
    to: Option<String>,
    /// text, xliff, tmx, po, srt, vtt, tsv, csv or jsonl [default: by the file's extension]
    #[arg(long, help_heading = "Files")]
    format: Option<Format>,
    /// Encoding of a file that is not UTF-8 and does not declare one, such as windows-1252
    #[arg(long, value_name = "NAME", help_heading = "Files")]
    encoding: Option<String>,
    /// Column or JSON field of the sources: a name, or a number from 1
    #[arg(long, visible_alias = "source-field", value_name = "NAME", help_heading = "Files")]
    source_column: Option<String>,
    /// Column or JSON field of the translations; added if missing
    #[arg(long, visible_alias = "target-field", value_name = "NAME", help_heading = "Files")]
    target_column: Option<String>,
    /// Line of a table's header, or 0 if it has none [default: found by the columns' names]
    #[arg(long, value_name = "N", help_heading = "Files")]
    header_line: Option<usize>,
}

impl ReadArgs {
    pub fn options(&self) -> Options {
        Options {
            format: self.format,
            encoding: self.encoding.clone(),
            from: self.from.clone(),
            to: self.to.clone(),
            source_column: self.source_column.clone(),
            target_column: self.target_column.clone(),
            header_line: self.header_line,
        }
    }
}

/// The files of `translate`.
#[derive(clap::Args)]
pub struct TranslateFiles {
    /// File to translate [default: standard input]
    pub file: Option<PathBuf>,
    /// File to write; an interrupted job then resumes when run again [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub read: ReadArgs,
    /// Also replace existing translations, unless they are locked or approved
    #[arg(long, help_heading = "Files")]
    overwrite: bool,
}

impl TranslateFiles {
    /// Opens and checks the input.
    pub fn open(&self) -> Result<Job> {
        let document = Document::open(self.file.as_deref(), &self.read.options())?;
        job(document, if self.overwrite { Mode::Overwrite } else { Mode::Translate })
    }

    pub fn output(&self) -> Result<Output> {
        output(self.output.as_deref())
    }
}

/// The files of `edit`.
#[derive(clap::Args)]
pub struct EditFiles {
    /// File that holds both sources and drafts: XLIFF, TMX, PO, TSV, CSV or JSON Lines
    #[arg(required_unless_present_any = ["src", "mt"], conflicts_with_all = ["src", "mt"])]
    pub file: Option<PathBuf>,
    /// File of sources, such as plain text or subtitles
    #[arg(long, value_name = "FILE", requires = "mt")]
    pub src: Option<PathBuf>,
    /// File of their machine translations, in the same order
    #[arg(long, value_name = "FILE", requires = "src")]
    pub mt: Option<PathBuf>,
    /// File to write; an interrupted job then resumes when run again [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub read: ReadArgs,
}

impl EditFiles {
    /// Opens and checks the input.
    pub fn open(&self) -> Result<Job> {
        job(self.document()?, Mode::Edit)
    }

    pub fn document(&self) -> Result<Document> {
        let options = self.read.options();
        let Some(sources) = &self.src else {
            return Ok(Document::open(self.file.as_deref(), &options)?);
        };
        let drafts = self.mt.as_ref().context("--src needs --mt")?;
        let output = self.output.as_ref().and_then(|path| path.canonicalize().ok());
        ensure!(
            output.is_none() || output != sources.canonicalize().ok(),
            "-o names the --src file, whose text would be lost"
        );
        Ok(Document::open_pair(sources, drafts, &options)?)
    }

    pub fn output(&self) -> Result<Output> {
        output(self.output.as_deref())
    }
}

/// Sources with their human translations.
#[derive(clap::Args)]
pub struct ParallelFiles {
    /// File that holds both languages: TMX, XLIFF, PO, TSV, CSV or JSON Lines
    #[arg(required_unless_present_any = ["src", "tgt"], conflicts_with_all = ["src", "tgt"])]
    file: Option<PathBuf>,
    /// File of sources
    #[arg(long, value_name = "FILE", requires = "tgt")]
    src: Option<PathBuf>,
    /// File of their translations, in the same order
    #[arg(long, visible_alias = "ref", value_name = "FILE", requires = "src")]
    tgt: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

impl ParallelFiles {
    /// Opens and checks the input.
    pub fn open(&self) -> Result<Document> {
        let options = self.read.options();
        let document = match self.src.as_ref().zip(self.tgt.as_ref()) {
            Some((sources, targets)) => Document::open_pair(sources, targets, &options)?,
            None => Document::open(self.file.as_deref(), &options)?,
        };
        ensure!(
            document.is_bilingual(),
            "{} holds one language; give the two sides with --src and --tgt",
            document.name()
        );
        document.expect_targets()?;
        Ok(document)
    }

    pub fn paths(&self) -> [Option<&PathBuf>; 3] {
        [&self.file, &self.src, &self.tgt].map(Option::as_ref)
    }
}

fn job(document: Document, mode: Mode) -> Result<Job> {
    Ok(Job::new(document, mode)?.with_progress(std::io::stderr().is_terminal()))
}

/// The file that `-o` names, or standard output.
pub fn output(path: Option<&Path>) -> Result<Output> {
    Ok(path.map_or_else(|| Ok(Output::stdout()), Output::create)?)
}

/// Refuses an output that would replace one of these inputs.
pub fn spare<const N: usize>(output: &Output, inputs: [Option<&PathBuf>; N]) -> Result<()> {
    let Some(destination) = output.path().and_then(|path| path.canonicalize().ok()) else {
        return Ok(());
    };
    let mut inputs = inputs.into_iter().flatten().filter_map(|path| path.canonicalize().ok());
    ensure!(
        inputs.all(|input| input != destination),
        "{} is an input and would be lost",
        output.name()
    );
    Ok(())
}
