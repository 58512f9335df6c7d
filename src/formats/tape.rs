//! Decoded text that is kept from when a parser reads it until it is taken.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult};

use super::Error;
use super::charset::Charset;
use super::input::Input;

const CHUNK_BYTES: usize = 64 << 10;
/// The most text in one line, row, cue or entry.
const DEFAULT_LIMIT: usize = 16 << 20;

/// Positions are bytes of [`Tape::held`], which starts where the last `take` ended.
pub(super) struct Tape {
    pub name: String,
    encoding_option: &'static str,
    /// The most bytes that may be held.
    pub limit: usize,
    /// The file's line ending, for new lines.
    pub newline: &'static str,
    bytes: Box<dyn Read>,
    decoder: Decoder,
    text: String,
    taken: usize,
    consumed: usize,
    /// The line on which the held text starts.
    line: usize,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Ended,
    /// Reported only when the text before it is used up, so that the line is right.
    Malformed,
}

impl Tape {
    pub fn new(input: &mut Input, charset: Charset) -> Result<Self, Error> {
        let head = charset.encoding.decode(&input.head).0;
        if head.matches('\0').count() * 8 > head.len().max(8) || head.starts_with("PK\x03\x04") {
            let message = format!(
                "this is not a text file; if it is UTF-16, add {} utf-16le",
                input.encoding_option
            );
            return Err(Error::about(&input.name, message));
        }
        let newline = line_ending(&head);
        Ok(Self {
            encoding_option: input.encoding_option,
            name: input.name.clone(),
            limit: DEFAULT_LIMIT,
            newline,
            bytes: input.reader()?,
            decoder: charset.encoding.new_decoder_with_bom_removal(),
            text: String::new(),
            taken: 0,
            consumed: 0,
            line: 1,
            state: State::Reading,
        })
    }

    /// The text read and not yet taken.
    pub fn held(&self) -> &str {
        &self.text[self.taken..self.text.floor_char_boundary(self.consumed)]
    }

    /// Hands over the held text.
    pub fn take(&mut self) -> String {
        let text = self.held().to_owned();
        self.line += self.count_lines(0..text.len());
        self.taken += text.len();
        text
    }

    /// Gives back the held text from `position` on, to be read again.
    pub fn unread_from(&mut self, position: usize) {
        self.consumed = self.taken + position;
    }

    /// The line ends within a range of the held text.
    pub fn count_lines(&self, range: Range<usize>) -> usize {
        let end = if self.newline == "\r" { b'\r' } else { b'\n' };
        memchr::memchr_iter(end, self.held().as_bytes().get(range).unwrap_or_default()).count()
    }

    pub fn line_at(&self, position: usize) -> usize {
        self.line + self.count_lines(0..position.min(self.held().len()))
    }

    pub fn error_at(&self, position: usize, message: impl ToString) -> Error {
        Error::at(&self.name, self.line_at(position), message)
    }

    /// Explains a failure of `fill_buf`.
    pub fn failure(&self, error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::InvalidData => self.error_at(usize::MAX, error),
            io::ErrorKind::FileTooLarge => self.error_at(0, error),
            kind => Error::reading(&self.name)(io::Error::new(kind, error.to_string())),
        }
    }

    /// Reads a line and returns its place, without its ending. A lone carriage return ends a line
    /// only in a file whose lines end that way, since corpora have stray ones inside lines.
    pub fn read_line(&mut self) -> Result<Option<Range<usize>>, Error> {
        let start = self.held().len();
        let other_end = if self.newline == "\r" { b'\r' } else { b'\n' };
        while !self.rest()?.is_empty() {
            let rest = self.rest()?;
            let Some(found) = memchr::memchr2(b'\n', other_end, rest) else {
                self.consumed = self.text.len();
                continue;
            };
            let is_return = rest[found] == b'\r';
            self.consumed += found + 1;
            if is_return && self.rest()?.starts_with(b"\n") {
                self.consumed += 1;
            }
            break;
        }
        let line = &self.held()[start..];
        Ok((!line.is_empty()).then(|| start..start + line.trim_end_matches(['\r', '\n']).len()))
    }

    fn rest(&mut self) -> Result<&[u8], Error> {
        self.refill().map_err(|error| self.failure(&error))?;
        Ok(&self.text.as_bytes()[self.consumed..])
    }

    fn refill(&mut self) -> io::Result<()> {
        while self.consumed == self.text.len() && self.state != State::Ended {
            if self.state == State::Malformed {
                let message = format!(
                    "this is not valid {}; name the file's encoding with {option}, \
                     such as {option} windows-1252",
                    self.decoder.encoding().name(),
                    option = self.encoding_option
                );
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
            if self.consumed - self.taken > self.limit {
                let message = format!("a line or entry is over {} MiB long", self.limit >> 20);
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
            }
            self.text.drain(..self.taken);
            self.consumed -= std::mem::take(&mut self.taken);
            self.decode_chunk()?;
        }
        Ok(())
    }

    #[cold]
    fn decode_chunk(&mut self) -> io::Result<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        let length = self.bytes.read(&mut chunk)?;
        // No encoding grows more than threefold; the rest is for a character left over.
        let mut text = String::with_capacity(3 * length + 16);
        let (result, _) = self.decoder.decode_to_string_without_replacement(
            &chunk[..length],
            &mut text,
            length == 0,
        );
        self.text.push_str(&text);
        if result != DecoderResult::InputEmpty {
            self.state = State::Malformed;
        } else if length == 0 {
            self.state = State::Ended;
        }
        Ok(())
    }
}

/// Lone carriage returns must far outnumber line feeds to count as the ending.
fn line_ending(head: &str) -> &'static str {
    let is_lone_return = |pair: &&[u8]| pair[0] == b'\r' && !b"\r\n".contains(&pair[1]);
    if head.as_bytes().windows(2).filter(is_lone_return).count() > 4 * head.matches('\n').count() {
        "\r"
    } else if head.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for Tape {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.refill()?;
        Ok(&self.text.as_bytes()[self.consumed..])
    }

    fn consume(&mut self, length: usize) {
        self.consumed += length;
    }
}
