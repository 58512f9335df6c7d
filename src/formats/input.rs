//! The bytes of a file or a pipe.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read, Seek};
use std::path::Path;

use super::Error;

/// How much of a file is searched for its format and declared encoding.
const HEAD_BYTES: u64 = 64 << 10;
/// Less than a window of lines, so that looking ahead does not hold up a pipe.
const STREAM_HEAD_BYTES: u64 = 2 << 10;

enum Bytes {
    File(File),
    /// Empty once it has been handed out.
    Stream(Option<Box<dyn Read>>),
}

/// An opened file, which can be read many times, or a stream, which can be read once.
pub(super) struct Input {
    pub name: String,
    /// The first bytes, unless it is a terminal.
    pub head: Vec<u8>,
    pub is_terminal: bool,
    /// The option that errors suggest for naming its encoding.
    pub encoding_option: &'static str,
    bytes: Bytes,
}

impl Input {
    /// No path, or `-`, is standard input.
    pub fn open(path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            let name = "standard input";
            return Self::stream(name, io::stdin(), io::stdin().is_terminal())
                .map_err(Error::reading(name));
        };
        let name = path.display().to_string();
        File::open(path)
            .and_then(|file| match file.metadata()?.is_file() {
                true => Self::file(&name, file),
                false => Self::stream(&name, file, false),
            })
            .map_err(Error::reading(&name))
    }

    /// A glossary or a table of rules.
    pub fn open_list(path: &Path) -> Result<Self, Error> {
        let input = Self::open(Some(path))?.into_rewindable()?;
        Ok(Self { encoding_option: "--glossary-encoding", ..input })
    }

    fn file(name: &str, mut file: File) -> io::Result<Self> {
        let mut head = Vec::new();
        file.rewind()?;
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self::new(name, head, false, Bytes::File(file)))
    }

    fn stream(name: &str, mut stream: impl Read + 'static, is_terminal: bool) -> io::Result<Self> {
        let mut head = Vec::new();
        if !is_terminal {
            stream.by_ref().take(STREAM_HEAD_BYTES).read_to_end(&mut head)?;
        }
        let bytes = Bytes::Stream(Some(Box::new(Cursor::new(head.clone()).chain(stream))));
        Ok(Self::new(name, head, is_terminal, bytes))
    }

    fn new(name: &str, head: Vec<u8>, is_terminal: bool, bytes: Bytes) -> Self {
        Self { name: name.to_owned(), head, is_terminal, encoding_option: "--encoding", bytes }
    }

    pub fn is_rewindable(&self) -> bool {
        matches!(self.bytes, Bytes::File(_))
    }

    /// Copies a stream to a nameless temporary file.
    pub fn into_rewindable(mut self) -> Result<Self, Error> {
        if self.is_rewindable() {
            return Ok(self);
        }
        let mut stream = self.reader()?;
        let mut copy = tempfile::tempfile().map_err(Error::writing("a temporary file"))?;
        io::copy(&mut stream, &mut copy)
            .and_then(|_| Self::file(&self.name, copy))
            .map_err(Error::reading(&self.name))
    }

    /// Reads from the start. Readers share their position, so only the newest may be used.
    pub fn reader(&mut self) -> Result<Box<dyn Read>, Error> {
        match &mut self.bytes {
            Bytes::File(file) => {
                let file = file.rewind().and_then(|()| file.try_clone());
                Ok(Box::new(file.map_err(Error::reading(&self.name))?))
            }
            Bytes::Stream(stream) => stream
                .take()
                .ok_or_else(|| Error::about(&self.name, "a pipe can be read only once")),
        }
    }
}
