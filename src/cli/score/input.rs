//! The texts to compare.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

#[derive(clap::Args)]
pub struct Files {
    /// The translations to score: lines of text, or the targets of an XLIFF, TMX, PO or other file
    #[arg(long, value_name = "FILE")]
    hyp: PathBuf,
    /// One or more files of reference translations
    #[arg(long = "ref", value_name = "FILE", required = true, num_args = 1..)]
    references: Vec<PathBuf>,
    /// Another system's translations, such as the unedited drafts, to test the difference against
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

/// Texts of equal length.
pub struct Texts {
    pub hypotheses: Vec<String>,
    pub references: Vec<Vec<String>>,
    pub baseline: Option<Vec<String>>,
}

impl Files {
    pub fn read(&self) -> anyhow::Result<Texts> {
        let hypotheses = self.segments(&self.hyp)?;
        ensure!(!hypotheses.is_empty(), "{} has nothing to score", self.hyp.display());
        let matching = |path: &PathBuf| {
            let segments = self.segments(path)?;
            ensure!(
                segments.len() == hypotheses.len(),
                "{} has {} segments but {} has {}",
                self.hyp.display(),
                hypotheses.len(),
                path.display(),
                segments.len()
            );
            Ok(segments)
        };
        let references = self.references.iter().map(matching).collect::<Result<_, _>>()?;
        let baseline = self.baseline.as_ref().map(matching).transpose()?;
        Ok(Texts { hypotheses, references, baseline })
    }

    fn segments(&self, path: &Path) -> anyhow::Result<Vec<String>> {
        let text = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
        Ok(text.trim_start_matches('\u{feff}').lines().map(String::from).collect())
    }
}
