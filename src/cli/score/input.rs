//! The texts to compare.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use postedit::formats::{Document, Options};
use postedit::report::without_tags;
use unicode_normalization::is_nfc;

use crate::cli::files::ReadArgs;

#[derive(clap::Args)]
pub struct Files {
    /// The translations to score: lines of text (- for standard input), or a file such as XLIFF
    #[arg(long, value_name = "FILE")]
    hyp: PathBuf,
    /// One or more files of reference translations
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

impl Files {
    pub fn read(&self) -> Result<Texts> {
        let options = self.read.options();
        let target_column = self.ref_column.clone().or_else(|| options.target_column.clone());
        let reference_options = Options { target_column, ..options.clone() };

        let mut hypotheses = Text::read(&self.hyp, &options)?;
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
        Ok(Texts {
            hypotheses: hypotheses.segments,
            references: references.into_iter().map(|text| text.segments).collect(),
            baseline: baseline.map(|text| text.segments),
        })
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
