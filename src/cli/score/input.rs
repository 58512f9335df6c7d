//! The texts to compare.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use postedit::formats::{Document, Options, Values};
use postedit::report::without_tags;
use unicode_normalization::is_nfc;

use super::estimates::Estimates;
use crate::cli::files::ReadArgs;

#[derive(clap::Args)]
pub struct Files {
    /// What to score: lines of text (- for standard input), a file such as XLIFF, numbers or tags
    #[arg(long, value_name = "FILE")]
    hyp: PathBuf,
    /// One or more files of reference translations, or one of human scores or tags
    #[arg(long = "ref", value_name = "FILE", required = true, num_args = 1..)]
    references: Vec<PathBuf>,
    /// Another system's translations, such as the unedited drafts, to test the difference against
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Column or JSON field of the references [default: as for --target-column]
    #[arg(long, value_name = "NAME", help_heading = "Files")]
    ref_column: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
}

/// Texts of equal length.
pub struct Texts {
    pub hypotheses: Vec<String>,
    pub references: Vec<Vec<String>>,
    pub baseline: Option<Vec<String>>,
}

/// What the files turned out to hold.
pub enum Input {
    Texts(Texts),
    /// Predictions and gold.
    Estimates(Estimates, [Values; 2]),
}

impl Files {
    /// Reads text or estimates, whichever the hypotheses are.
    pub fn read(&self) -> Result<Input> {
        let options = self.read.options();
        let text = Text::read(&self.hyp, &options);
        let values = match &text {
            Ok(text) => Some(text.values()),
            // A table of scores need not have the columns of a bilingual file.
            Err(_) if self.hyp.is_file() => [Estimates::Numbers, Estimates::Tags]
                .iter()
                .find_map(|kind| Values::read(&self.hyp, &options, kind.columns()).ok()),
            Err(_) => None,
        };
        let cells = values.iter().flat_map(|values| &values.cells);
        match Estimates::recognise(cells.map(|(_, text)| text.as_str())).zip(values) {
            // Read again where possible, to leave out a heading.
            Some((kind, _)) if self.hyp.is_file() && options.target_column.is_none() => {
                self.read_estimates(kind)
            }
            Some((kind, predicted)) => self.beside_gold(kind, predicted),
            None => self.beside_references(text?),
        }
    }

    pub fn read_texts(&self) -> Result<Input> {
        self.beside_references(Text::read(&self.hyp, &self.read.options())?)
    }

    pub fn read_estimates(&self, kind: Estimates) -> Result<Input> {
        self.beside_gold(kind, Values::read(&self.hyp, &self.read.options(), kind.columns())?)
    }

    fn reference_options(&self) -> Options {
        let options = self.read.options();
        Options { target_column: self.ref_column.clone().or(options.target_column), ..options }
    }

    fn beside_gold(&self, kind: Estimates, predicted: Values) -> Result<Input> {
        let ([path], None) = (&self.references[..], &self.baseline) else {
            bail!("numbers and tags take one --ref and no --baseline");
        };
        let gold = Values::read(path, &self.reference_options(), kind.columns())?;
        Ok(Input::Estimates(kind, [predicted, gold]))
    }

    fn beside_references(&self, mut hypotheses: Text) -> Result<Input> {
        let (options, reference_options) = (self.read.options(), self.reference_options());
        let references = self.references.iter().map(|path| Text::read(path, &reference_options));
        let references = references.collect::<Result<Vec<_>>>();
        let mut references = match &self.ref_column {
            Some(column) => references.with_context(|| format!("--ref-column {column}"))?,
            None => references?,
        };
        let mut baseline =
            self.baseline.as_ref().map(|path| Text::read(path, &options)).transpose()?;

        let all = || [&hypotheses].into_iter().chain(&references).chain(&baseline);
        if let Some(empty) = all().find(|text| text.segments.is_empty()) {
            bail!("{} has nothing to score", empty.name);
        }
        let shortest = all().map(|text| text.segments.len()).min().unwrap_or(0);
        hypotheses.drop_blank_end(shortest);
        for text in references.iter_mut().chain(&mut baseline) {
            text.drop_blank_end(shortest);
            text.check_against(&hypotheses)?;
        }
        Ok(Input::Texts(Texts {
            hypotheses: hypotheses.segments,
            references: references.into_iter().map(|text| text.segments).collect(),
            baseline: baseline.map(|text| text.segments),
        }))
    }
}

/// A file's translations, without inline tags.
struct Text {
    name: String,
    segments: Vec<String>,
    /// Each segment's line and source, if the file has sources.
    sources: Vec<(usize, String)>,
}

impl Text {
    fn read(path: &Path, options: &Options) -> Result<Self> {
        let mut document = Document::open(Some(path), options)?;
        let is_bilingual = document.is_bilingual();
        if is_bilingual {
            document.expect_targets()?;
        }
        let mut text = Text { name: document.name().into(), segments: vec![], sources: vec![] };
        let mut untranslated = 0;
        for unit in document.units()? {
            let unit = unit?;
            if is_bilingual {
                untranslated += usize::from(unit.is_open() && unit.draft().is_none());
                text.sources.push((unit.line, without_tags(&unit.source)));
                text.segments.push(unit.draft().map(without_tags).unwrap_or_default());
            } else {
                text.segments.push(without_tags(&unit.source));
            }
        }
        if untranslated > 0 {
            let (name, total) = (&text.name, text.segments.len());
            ensure!(
                text.segments.iter().any(|text| !text.is_empty()),
                "{name} has no translations"
            );
            eprintln!("warning: {name}: {untranslated} of {total} segments have no translation");
        }
        Ok(text)
    }

    fn values(&self) -> Values {
        let line = |index: usize| self.sources.get(index).map_or(index + 1, |(line, _)| *line);
        let cells = self.segments.iter().enumerate().map(|(at, text)| (line(at), text.clone()));
        Values { name: self.name.clone(), cells: cells.collect(), ..Values::default() }
    }

    /// Editors leave blank lines at the end of a file. They go if nothing else is too many.
    fn drop_blank_end(&mut self, length: usize) {
        if self.segments[length..].iter().all(|text| text.trim().is_empty()) {
            self.segments.truncate(length);
        }
    }

    /// Whether it habitually stores accents apart from their letters.
    fn is_decomposed(&self) -> bool {
        self.segments.iter().filter(|text| !is_nfc(text)).count() * 10 > self.segments.len()
    }

    fn check_against(&self, other: &Text) -> Result<()> {
        let (ours, theirs) = (self.segments.len(), other.segments.len());
        ensure!(
            ours == theirs,
            "{} has {theirs} segments but {} has {ours}",
            other.name,
            self.name
        );
        for ((line, ours), (other_line, theirs)) in self.sources.iter().zip(&other.sources) {
            if !ours.split_whitespace().eq(theirs.split_whitespace()) {
                let (name, other_name) = (&self.name, &other.name);
                bail!(
                    "{name}, line {line}: the source differs from {other_name}, line {other_line}"
                );
            }
        }
        if self.is_decomposed() != other.is_decomposed() {
            eprintln!(
                "warning: {} and {} encode accents differently (NFC and NFD), \
                 so words that look equal may not match",
                other.name, self.name
            );
        }
        Ok(())
    }
}
