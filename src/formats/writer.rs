//! Writes blocks back, with new targets, in the file's own encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use super::block::{Block, Edit, Style, apply};
use super::charset::Charset;
use super::{Error, Format, Mark, Output, po};
use crate::text::{Flag, FlagKind, Markup};

/// What writing a file did.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Written {
    /// The targets whose text changed.
    pub changed: usize,
    /// The units, by index, whose targets were adjusted to stay valid in the file.
    pub flags: Vec<(usize, Flag)>,
    /// A new character that the file's encoding lacks. The output is then UTF-8.
    pub widened_for: Option<char>,
}

/// Takes a document's blocks in order.
pub(crate) struct Writer {
    output: Output,
    format: Format,
    style: Style,
    /// For the next block.
    edits: Vec<Edit>,
    /// With a legacy encoding, the text waits here until it is known whether all of it fits.
    waiting: Option<BufWriter<File>>,
    written: Written,
}

impl Writer {
    pub(super) fn new(mut output: Output, format: Format, style: Style) -> Result<Self, Error> {
        if style.charset.has_bom {
            let bom = style.charset.encode("\u{FEFF}");
            output.write_all(&bom).map_err(Error::writing(output.name()))?;
        }
        let can_escape = matches!(format, Format::Xliff | Format::Tmx | Format::JsonLines);
        let waiting = (!can_escape && !style.charset.is_unicode())
            .then(|| tempfile::tempfile().map(BufWriter::new))
            .transpose()
            .map_err(Error::writing("a temporary file"))?;
        Ok(Self { output, format, style, edits: Vec::new(), waiting, written: Written::default() })
    }

    /// Gives a unit of the next block its target, which is adjusted in place to suit the format.
    /// Units come in order.
    pub fn set(
        &mut self,
        block: &Block,
        unit: usize,
        target: &mut Markup,
        mark: Mark,
    ) -> Option<Flag> {
        let old = &block.units[unit];
        let old_text = old.target.as_ref().or((!self.format.is_bilingual()).then_some(&old.source));
        let differs = |target: &Markup| old_text.map_or("", |old| &old.text) != target.text;
        let message = if differs(target) { block.layout.fit(old, target) } else { None };
        if differs(target) {
            self.written.changed += 1;
            if self.waiting.is_some() && self.written.widened_for.is_none() {
                self.written.widened_for =
                    target.text.chars().find(|&c| !self.style.charset.holds(c));
            }
            let mark = if target.text.is_empty() { Mark::Untranslated } else { mark };
            self.edits.push(Edit { unit, target: Some(target.clone()), mark });
        } else if mark == Mark::Reviewed && !target.text.is_empty() {
            self.edits.push(Edit { unit, target: None, mark });
        }
        message.map(|message| Flag { kind: FlagKind::Format, message })
    }

    pub fn write(&mut self, block: &Block) -> Result<(), Error> {
        let splices = block.layout.splices(block, &self.edits, &self.style);
        self.edits.clear();
        let spliced = (!splices.is_empty()).then(|| apply(&block.raw, splices));
        let text = spliced.as_ref().unwrap_or(&block.raw);
        match &mut self.waiting {
            Some(waiting) => waiting.write_all(text.as_bytes()),
            None => self.output.write_all(&self.style.charset.encode(text)),
        }
        .map_err(Error::writing(self.output.name()))
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        self.output.flush().map_err(Error::writing(self.output.name()))
    }

    pub fn finish(mut self) -> Result<Written, Error> {
        if let Some(waiting) = self.waiting.take() {
            self.release(waiting).map_err(Error::writing(self.output.name()))?;
        }
        self.output.finish()?;
        Ok(self.written)
    }

    fn release(&mut self, waiting: BufWriter<File>) -> io::Result<()> {
        let mut file = waiting.into_inner()?;
        file.rewind()?;
        let is_widened = self.written.widened_for.is_some();
        let charset = if is_widened { Charset::UTF_8 } else { self.style.charset };
        // Players and spreadsheets assume a legacy encoding unless they see the mark.
        if is_widened && matches!(self.format, Format::Srt | Format::Csv | Format::Tsv) {
            self.output.write_all("\u{FEFF}".as_bytes())?;
        }
        let mut text = BufReader::new(file);
        let mut line = String::new();
        let mut must_declare = is_widened && self.format == Format::Po;
        while text.read_line(&mut line)? > 0 {
            if let Some(place) = must_declare.then(|| po::charset_place(line.as_bytes())).flatten()
            {
                line.replace_range(place, "UTF-8");
                must_declare = false;
            }
            self.output.write_all(&charset.encode(&line))?;
            line.clear();
        }
        Ok(())
    }
}
