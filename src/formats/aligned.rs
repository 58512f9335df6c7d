//! Training data as line-aligned files.

use std::io::Write;
use std::path::Path;

use super::{Error, Output};

/// Files that get one line each for every row.
pub struct AlignedWriter<const N: usize>(Vec<Output>);

impl<const N: usize> AlignedWriter<N> {
    /// Prepares a file for each extension, added to `stem`.
    pub fn create(stem: &Path, extensions: [&str; N]) -> Result<Self, Error> {
        let outputs = extensions.map(|name| Output::create(&stem.with_added_extension(name)));
        outputs.into_iter().collect::<Result<_, _>>().map(Self)
    }

    /// Writes a row. Line breaks, tabs and other control characters become spaces.
    pub fn row(&mut self, texts: [String; N]) -> Result<(), Error> {
        let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        self.0.iter_mut().zip(texts).try_for_each(|(output, text)| {
            writeln!(output, "{}", text.replace(breaks_line, " "))
                .map_err(Error::writing(output.name()))
        })
    }

    /// The files.
    pub fn outputs(&self) -> &[Output] {
        &self.0
    }

    /// The files, which appear once they are finished.
    pub fn into_outputs(self) -> Vec<Output> {
        self.0
    }
}
