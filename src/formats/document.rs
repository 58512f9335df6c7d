//! A user's file, opened and checked.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use super::block::{Block, Reader, Style};
use super::charset::Charset;
use super::format::declared_encoding;
use super::input::Input;
use super::json_lines::JsonLinesReader;
use super::languages::Named;
use super::pair::PairReader;
use super::plain::PlainReader;
use super::po::PoReader;
use super::subtitles::SubtitleReader;
use super::table::TableReader;
use super::tape::Tape;
use super::tmx::TmxReader;
use super::xliff::XliffReader;
use super::{Error, Format, Languages, Mark, Output, Unit, Writer, Written};
use crate::text::Markup;

/// What the user says about a file. The default takes everything from the file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Overrides the file's extension.
    pub format: Option<Format>,
    /// A name such as `windows-1252`. A byte order mark overrides it.
    pub encoding: Option<String>,
    /// The source language.
    pub from: Option<String>,
    /// The target language.
    pub to: Option<String>,
    /// The column or JSON field of the sources: a name, or a column's number from 1.
    pub source_column: Option<String>,
    /// The column or JSON field of the targets, added if missing.
    pub target_column: Option<String>,
    /// The line of a table's header, from 1; 0 for a table without one.
    pub header_line: Option<usize>,
}

/// How many units a document has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// All of them.
    pub units: usize,
    /// Those that a model may work on.
    pub open: usize,
    /// The open ones that have a translation.
    pub drafts: usize,
}

/// A file of segments, or a file of sources paired with a file of drafts.
pub struct Document {
    /// The file that is written back.
    file: Source,
    /// The file of sources, in a pair.
    sources: Option<Source>,
    languages: Languages,
    counts: Option<Counts>,
    /// Why it cannot have drafts, if it cannot.
    no_drafts: Option<String>,
}

impl Document {
    /// Opens `path`, or standard input for none or `-`, and reads it through once to check and
    /// count it. Only plain text from a pipe or terminal is left unread.
    pub fn open(path: Option<&Path>, options: &Options) -> Result<Self, Error> {
        let mut file = Source::open(path, options, true)?;
        let (counts, named) = match file.input.is_rewindable() {
            true => survey(file.reader()?).map(|(counts, named)| (Some(counts), named))?,
            false => (None, Named::default()),
        };
        let languages = file.resolve(&named)?;
        let no_drafts = match file.format.is_bilingual() {
            true => named.explain_missing_targets(options.to.as_deref()),
            false => Some(
                "it holds one language; give the sources with --src and the drafts with --mt"
                    .to_owned(),
            ),
        };
        Ok(Self { file, sources: None, languages, counts, no_drafts })
    }

    /// Pairs two files unit by unit. The drafts' file is the one that is written back.
    pub fn open_pair(sources: &Path, drafts: &Path, options: &Options) -> Result<Self, Error> {
        let mut sources = Source::open(Some(sources), options, false)?;
        let mut file = Source::open(Some(drafts), options, false)?;
        let (source_counts, of_sources) = survey(sources.reader()?)?;
        let (draft_counts, mut named) = survey(file.reader()?)?;
        if source_counts.units != draft_counts.units {
            return Err(Error::UnequalLengths {
                noun: match (sources.format, source_counts.units) {
                    (Format::Text, 1) => "line",
                    (Format::Text, _) => "lines",
                    (_, 1) => "segment",
                    _ => "segments",
                },
                sources: sources.input.name,
                source_count: source_counts.units,
                drafts: file.input.name,
                draft_count: draft_counts.units,
            });
        }
        named.sources.clear();
        let languages = Languages {
            source: sources.resolve(&Named { targets: Vec::new(), ..of_sources })?.source,
            target: file.resolve(&named)?.target,
        };
        let no_drafts = named.explain_missing_targets(options.to.as_deref());
        let mut document =
            Self { file, sources: Some(sources), languages, counts: None, no_drafts };
        document.counts = Some(survey(document.reader()?)?.0);
        Ok(document)
    }

    /// The name of the file, or in a pair of the drafts' file.
    pub fn name(&self) -> &str {
        &self.file.input.name
    }

    /// The format that was named or recognised.
    pub fn format(&self) -> Format {
        self.file.format
    }

    /// Whether its units can have targets.
    pub fn is_bilingual(&self) -> bool {
        self.sources.is_some() || self.format().is_bilingual()
    }

    /// Fails if it has no place for translations in its target language.
    pub fn expect_targets(&self) -> Result<(), Error> {
        self.no_drafts.as_ref().map_or(Ok(()), |cause| Err(Error::about(self.name(), cause)))
    }

    /// The languages that the user gave, or else the file's.
    pub fn languages(&self) -> &Languages {
        &self.languages
    }

    /// None for plain text from a pipe.
    pub fn counts(&self) -> Option<Counts> {
        self.counts
    }

    /// Whether someone is typing it.
    pub fn is_terminal(&self) -> bool {
        self.file.input.is_terminal
    }

    /// Streams all units from the start. A unit's position here is its index everywhere else.
    pub fn units(&mut self) -> Result<impl Iterator<Item = Result<Unit, Error>>, Error> {
        Ok(self.blocks()?.flat_map(|block| match block {
            Ok(block) => block.units.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }))
    }

    /// Streams the units in batches of `size`, or one by one if someone is typing them.
    pub fn windows(
        &mut self,
        size: usize,
    ) -> Result<impl Iterator<Item = Result<Vec<Unit>, Error>>, Error> {
        let size = if self.is_terminal() { 1 } else { size.max(1) };
        let mut units = self.units()?.fuse();
        Ok(std::iter::from_fn(move || {
            let window: Result<Vec<_>, _> = units.by_ref().take(size).collect();
            window.map(|units| (!units.is_empty()).then_some(units)).transpose()
        }))
    }

    /// Writes the file with the given targets and marks, by unit index. In a file of one
    /// language the targets replace the text.
    pub fn rewrite(
        &mut self,
        targets: &HashMap<usize, (Markup, Mark)>,
        output: Output,
    ) -> Result<Written, Error> {
        let mut writer = self.writer(output, !targets.is_empty())?;
        let mut flags = Vec::new();
        let mut first = 0;
        for block in self.blocks()? {
            let block = block?;
            for unit in 0..block.units.len() {
                let Some((mut target, mark)) = targets.get(&(first + unit)).cloned() else {
                    continue;
                };
                flags.extend(
                    writer.set(&block, unit, &mut target, mark).map(|flag| (first + unit, flag)),
                );
            }
            writer.write(&block)?;
            first += block.units.len();
        }
        if let Some(index) = targets.keys().filter(|&&index| index >= first).min() {
            let message = format!("it has {first} segments, so none has the index {index}");
            return Err(Error::about(self.name(), message));
        }
        Ok(Written { flags, ..writer.finish()? })
    }

    /// Streams the file from the start, and ends after an error.
    pub(crate) fn blocks(
        &mut self,
    ) -> Result<impl Iterator<Item = Result<Block, Error>> + use<>, Error> {
        let mut reader = Some(self.reader()?);
        Ok(std::iter::from_fn(move || {
            reader.as_mut()?.next_block().inspect_err(|_| reader = None).transpose()
        }))
    }

    /// `may_fill` says that empty targets may get text.
    pub(crate) fn writer(&self, output: Output, may_fill: bool) -> Result<Writer, Error> {
        let style = Style {
            charset: self.file.charset,
            newline: self.file.newline,
            is_filling: may_fill && self.counts.is_none_or(|counts| counts.open > counts.drafts),
            language: self.languages.target.clone(),
        };
        Writer::new(output, self.format(), style)
    }

    fn reader(&mut self) -> Result<Box<dyn Reader>, Error> {
        let drafts = self.file.reader()?;
        let Some(sources) = &mut self.sources else { return Ok(drafts) };
        Ok(Box::new(PairReader {
            sources: sources.reader()?,
            sources_name: sources.input.name.clone(),
            waiting: VecDeque::new(),
            drafts,
            drafts_are_targets: self.file.format.is_bilingual(),
        }))
    }
}

/// Reads every source that has a translation, with it, from a bilingual file.
pub fn read_pairs(path: &Path, options: &Options) -> Result<Vec<(Markup, Markup)>, Error> {
    let mut document = Document::open(Some(path), options)?;
    if !document.is_bilingual() {
        return Err(Error::about(document.name(), "it holds one language, not pairs"));
    }
    document.expect_targets()?;
    let mut pairs = Vec::new();
    for unit in document.units()? {
        let unit = unit?;
        if let Some(target) = unit.draft().filter(|_| !unit.source.text.trim().is_empty()).cloned()
        {
            pairs.push((unit.source, target));
        }
    }
    Ok(pairs)
}

fn survey(mut reader: Box<dyn Reader>) -> Result<(Counts, Named), Error> {
    let mut counts = Counts::default();
    while let Some(block) = reader.next_block()? {
        counts.units += block.units.len();
        for unit in block.units.iter().filter(|unit| unit.is_open()) {
            counts.open += 1;
            counts.drafts += usize::from(unit.draft().is_some());
        }
    }
    Ok((counts, reader.languages()))
}

/// One file, and how to read it.
pub(super) struct Source {
    pub input: Input,
    pub format: Format,
    pub charset: Charset,
    newline: &'static str,
    options: Options,
}

impl Source {
    pub fn open(path: Option<&Path>, options: &Options, may_stream: bool) -> Result<Self, Error> {
        let mut input = Input::open(path)?;
        let detect =
            |input: &Input| options.format.map_or_else(|| Format::of(path, &input.head), Ok);
        if !(may_stream && detect(&input) == Ok(Format::Text)) {
            input = input.into_rewindable()?;
        }
        let about = |cause| Error::about(&input.name, cause);
        let format = detect(&input).map_err(about)?;
        let label = options.encoding.clone().or_else(|| declared_encoding(format, &input.head));
        let charset = Charset::new(&input.head, label.as_deref()).map_err(about)?;
        Ok(Self { input, format, charset, newline: "\n", options: options.clone() })
    }

    fn reader(&mut self) -> Result<Box<dyn Reader>, Error> {
        let tape = Tape::new(&mut self.input, self.charset)?;
        self.newline = tape.newline;
        let options = &self.options;
        Ok(match self.format {
            Format::Text => Box::new(PlainReader(tape)),
            Format::Xliff => Box::new(XliffReader::new(tape, options)),
            Format::Tmx => Box::new(TmxReader::new(tape, options)),
            Format::Po => Box::new(PoReader::new(tape)),
            Format::Srt | Format::Vtt => {
                Box::new(SubtitleReader::new(tape, self.format == Format::Vtt))
            }
            Format::Csv | Format::Tsv => Box::new(TableReader::new(
                &mut self.input,
                self.charset,
                self.format == Format::Tsv,
                options,
            )?),
            Format::JsonLines => Box::new(JsonLinesReader::new(tape, options)),
        })
    }

    fn resolve(&self, named: &Named) -> Result<Languages, Error> {
        named
            .resolve(self.options.from.as_deref(), self.options.to.as_deref())
            .map_err(|cause| Error::about(&self.input.name, cause))
    }
}
