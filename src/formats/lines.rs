//! The lines of a text file.

use std::path::Path;

use super::Error;
use super::charset::Charset;
use super::input::Input;
use super::tape::Tape;

/// Streams a file's lines, without their endings or a byte order mark. It ends after an error.
pub struct Lines {
    tape: Tape,
    has_failed: bool,
}

impl Lines {
    /// Opens `path`, or standard input for none or `-`. `encoding` is a name such as
    /// `windows-1252`; a byte order mark overrides it, and the default is UTF-8.
    pub fn open(path: Option<&Path>, encoding: Option<&str>) -> Result<Self, Error> {
        let mut input = Input::open(path)?;
        let charset = Charset::new(&input.head, encoding)
            .map_err(|cause| Error::about(&input.name, cause))?;
        Ok(Self { tape: Tape::new(&mut input, charset)?, has_failed: false })
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.tape.name
    }
}

impl Iterator for Lines {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let line = self.tape.read_line().transpose()?;
        self.has_failed = line.is_err();
        Some(line.map(|range| {
            let mut text = self.tape.take();
            text.truncate(range.end);
            text
        }))
    }
}
