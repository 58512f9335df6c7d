//! Streams a document through a task, a window at a time.

use std::collections::{HashMap, VecDeque};
use std::mem::take;

use indicatif::ProgressBar;

use super::cues::{self, Joined};
use super::history::History;
use super::journal::{self, Journal, Key, Place};
use super::{BoxError, Error, Record, Segment, SegmentError, Summary, Task, progress_bar};
use crate::formats::{self, Block, Document, Format, Languages, Link, Mark, Output, Unit, Writer};
use crate::model::language::primary;
use crate::text::Markup;
use crate::text::{self, Outcome};

/// A window also ends once its blocks take this much memory for each segment wanted.
const BYTES_PER_SEGMENT: usize = 4 << 10;
const MIN_WINDOW_BYTES: usize = 1 << 20;
const MAX_WINDOW_BYTES: usize = 128 << 20;

/// Which units a job works on. Blank and locked ones are always left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Those without a translation.
    Translate,
    /// All, replacing their translations.
    Overwrite,
    /// Those with a translation, which is the draft.
    Edit,
}

impl Mode {
    fn segment(self, unit: &Unit) -> Option<Segment> {
        let draft = match (self, unit.draft()) {
            _ if !unit.is_open() => return None,
            (Mode::Translate, None) | (Mode::Overwrite, _) => None,
            (Mode::Edit, Some(draft)) => Some(draft.clone()),
            (Mode::Translate, Some(_)) | (Mode::Edit, None) => return None,
        };
        Some(Segment { source: unit.source.clone(), draft, ..Segment::default() })
    }
}

/// A document and what to do with it.
pub struct Job {
    document: Document,
    mode: Mode,
    shows_progress: bool,
    context: usize,
    joins_cues: bool,
}

impl Job {
    /// Fails if a document that cannot have drafts is to be edited.
    pub fn new(document: Document, mode: Mode) -> Result<Self, Error> {
        if mode == Mode::Edit {
            document.expect_targets()?;
        }
        Ok(Self { document, mode, shows_progress: false, context: 0, joins_cues: true })
    }

    /// Shows a bar with the time left, if standard error is a terminal.
    #[must_use]
    pub fn with_progress(mut self, shows_progress: bool) -> Self {
        self.shows_progress = shows_progress;
        self
    }

    /// Gives each segment up to this many preceding sources of its document. Equal segments then
    /// count as repeats only if those are equal too.
    #[must_use]
    pub fn with_context(mut self, segments: usize) -> Self {
        self.context = segments;
        self
    }

    /// On by default: a sentence that runs through several cues is translated as one segment, and
    /// spread over them.
    #[must_use]
    pub fn with_joined_cues(mut self, joins_cues: bool) -> Self {
        self.joins_cues = joins_cues;
        self
    }

    /// The input.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The languages that the user gave, or else the file's.
    pub fn languages(&self) -> &Languages {
        self.document.languages()
    }

    /// How many segments it will work on; none for plain text from a pipe.
    pub fn total(&self) -> Option<usize> {
        self.document.counts().map(|counts| match self.mode {
            Mode::Translate => counts.open - counts.drafts,
            Mode::Overwrite => counts.open,
            Mode::Edit => counts.drafts,
        })
    }

    /// Runs `task`, writes the document to `output` if there is one, and shows `observer` each
    /// segment in the file's order. If `output` is a file and an earlier run to it was
    /// interrupted, that run's finished windows are not computed again.
    pub fn run(
        mut self,
        task: &mut dyn Task,
        output: Option<Output>,
        observer: &mut dyn FnMut(&Record) -> Result<(), BoxError>,
    ) -> Result<Summary, Error> {
        let blocks = self.document.blocks()?;
        let journal = Journal::open(output.as_ref().and_then(Output::path), task.fingerprint());
        let is_typed = self.document.is_terminal();
        let Languages { source, target } = self.languages();
        let [from, to] = [source, target].map(|code| primary(code.as_deref().unwrap_or_default()));
        let has_cues = matches!(self.document.format(), Format::Srt | Format::Vtt);
        let mut run = Run {
            languages: text::Languages::new(&from, &to),
            joins_cues: self.joins_cues && has_cues && self.mode != Mode::Edit,
            history: History::new(self.context),
            file: self.document.name().to_owned(),
            writer: output
                .map(|output| self.document.writer(output, self.mode != Mode::Edit))
                .transpose()?,
            journal: journal.map_err(journal_error)?,
            bar: match self.shows_progress && !is_typed {
                true => progress_bar(self.total()),
                false => ProgressBar::hidden(),
            },
            mode: self.mode,
            window_size: if is_typed { 1 } else { task.window().max(1) },
            summary: Summary::default(),
            scored: 0,
            task,
            observer,
        };
        let result = run.all(blocks);
        run.journal.close(result.is_ok());
        result
    }
}

/// Blocks that wait for one call of the task.
#[derive(Default)]
struct Window {
    blocks: Vec<Block>,
    bytes: usize,
    /// One for each unit of the blocks, or for each run of joined cues.
    origins: Vec<(Origin, Option<Joined>)>,
    /// The distinct segments that no earlier window had, with their keys and lines.
    segments: Vec<Segment>,
    keys: Vec<Key>,
    lines: Vec<usize>,
    positions: HashMap<Key, usize>,
}

/// Where a unit's outcome comes from.
#[derive(Clone, Copy)]
enum Origin {
    Skipped,
    Window(usize),
    Journal(Place),
}

struct Run<'a> {
    task: &'a mut dyn Task,
    observer: &'a mut dyn FnMut(&Record) -> Result<(), BoxError>,
    file: String,
    mode: Mode,
    languages: text::Languages,
    joins_cues: bool,
    history: History,
    window_size: usize,
    writer: Option<Writer>,
    journal: Journal,
    bar: ProgressBar,
    summary: Summary,
    /// How many segments the mean score stands for.
    scored: usize,
}

impl Run<'_> {
    fn all(
        &mut self,
        blocks: impl Iterator<Item = Result<Block, formats::Error>>,
    ) -> Result<Summary, Error> {
        let max_bytes = self.window_size.saturating_mul(BYTES_PER_SEGMENT);
        let max_bytes = max_bytes.clamp(MIN_WINDOW_BYTES, MAX_WINDOW_BYTES);
        let mut window = Window::default();
        let mut blocks = blocks.peekable();
        while let Some(block) = blocks.next() {
            let mut run = vec![block?];
            // Looking ahead would hold up a pipe, so only subtitles do it.
            while self.joins_cues
                && run.len() < cues::MOST_CUES
                && let Some(next) =
                    blocks.next_if(|next| next.as_ref().is_ok_and(|next| self.runs_on(&run, next)))
            {
                run.push(next?);
            }
            self.add(&mut window, run);
            // With a window of one, a blank or repeated line is also answered at once.
            let is_full = window.segments.len() >= self.window_size || self.window_size == 1;
            if is_full || window.bytes >= max_bytes {
                self.finish(take(&mut window))?;
            }
        }
        self.finish(window)?;
        if let Some(writer) = self.writer.take() {
            self.summary.widened_for = writer.finish()?.widened_for;
        }
        Ok(self.summary)
    }

    fn runs_on(&self, run: &[Block], next: &Block) -> bool {
        let Some(([cue], [next])) = run.last().map(|last| (&last.units[..], &next.units[..]))
        else {
            return false;
        };
        next.link == Link::Adjoins
            && [cue, next].iter().all(|unit| self.mode.segment(unit).is_some())
            && cues::runs_on(&cue.source, &next.source, self.languages.from)
    }

    /// Adds one block, or the blocks of cues that make one segment.
    fn add(&mut self, window: &mut Window, run: Vec<Block>) {
        let units: Vec<&Unit> = run.iter().flat_map(|block| &block.units).collect();
        if run.len() > 1 {
            let joined = Joined::new(units.iter().map(|unit| unit.source.clone()).collect());
            let context = self.history.advance(units[0], &joined.source, None);
            let segment = Segment { source: joined.source.clone(), ..context };
            let origin = self.origin(window, segment, units[0].line);
            window.origins.push((origin, Some(joined)));
        } else {
            for unit in units {
                let blank = Markup::default();
                let draft = (self.mode == Mode::Edit).then(|| unit.draft().unwrap_or(&blank));
                let context = self.history.advance(unit, &unit.source, draft);
                let origin = self.mode.segment(unit).map_or(
                    Origin::Skipped,
                    |Segment { source, draft, .. }| {
                        self.origin(window, Segment { source, draft, ..context }, unit.line)
                    },
                );
                window.origins.push((origin, None));
            }
        }
        window.bytes += run.iter().map(Block::size).sum::<usize>();
        window.blocks.extend(run);
    }

    /// Finds an earlier, equal segment, or else adds this one to the window's work.
    fn origin(&mut self, window: &mut Window, segment: Segment, line: usize) -> Origin {
        let key = journal::key(&segment);
        let earlier = window.positions.get(&key).copied().map(Origin::Window);
        if let Some(origin) = earlier.or_else(|| self.journal.find(&key).map(Origin::Journal)) {
            self.summary.repeated += 1;
            return origin;
        }
        let position = window.segments.len();
        window.positions.insert(key, position);
        window.segments.push(segment);
        window.keys.push(key);
        window.lines.push(line);
        Origin::Window(position)
    }

    fn finish(&mut self, window: Window) -> Result<(), Error> {
        let resumed = self.summary.resumed;
        let outcomes = self.outcomes(&window)?;
        // The output and the observer may share the bar's terminal.
        self.bar.clone().suspend(|| self.deliver(window, &outcomes))?;
        self.bar.set_position(self.summary.segments as u64);
        if self.summary.resumed > resumed {
            self.bar.reset_eta();
        }
        Ok(())
    }

    fn outcomes(&mut self, window: &Window) -> Result<Vec<Outcome>, Error> {
        let count = window.segments.len();
        if count == 0 {
            return Ok(Vec::new());
        }
        if let Some(outcomes) = self.journal.replay(&window.keys).map_err(journal_error)? {
            self.summary.resumed += count;
            return Ok(outcomes);
        }
        let outcomes = self.task.run(&window.segments, &mut |done| self.bar.inc(done as u64));
        let outcomes = outcomes.map_err(|error| self.locate(error, &window.lines))?;
        if outcomes.len() != count {
            let message = format!("the task gave {} outcomes for {count} segments", outcomes.len());
            return Err(Error::Task(message.into()));
        }
        self.journal.append(&window.keys, &outcomes).map_err(journal_error)?;
        Ok(outcomes)
    }

    fn locate(&self, error: BoxError, lines: &[usize]) -> Error {
        match error.downcast::<SegmentError>() {
            Ok(error) => match lines.get(error.index) {
                Some(&line) => {
                    Error::Segment { file: self.file.clone(), line, source: error.source }
                }
                None => Error::Task(error),
            },
            Err(error) => Error::Task(error),
        }
    }

    fn deliver(&mut self, window: Window, outcomes: &[Outcome]) -> Result<(), Error> {
        let mut origins = window.origins.into_iter();
        let mut waiting = VecDeque::new();
        for block in window.blocks {
            for unit in 0..block.units.len() {
                if waiting.is_empty()
                    && let Some((origin, joined)) = origins.next()
                {
                    let outcome = match origin {
                        Origin::Skipped => None,
                        Origin::Window(at) => Some(outcomes[at].clone()),
                        Origin::Journal(place) => {
                            Some(self.journal.read(place).map_err(journal_error)?)
                        }
                    };
                    match (outcome, joined) {
                        (Some(whole), Some(cues)) => {
                            waiting.extend(cues.spread(whole, &self.languages))
                        }
                        (outcome, _) => waiting.extend(outcome),
                    }
                }
                match waiting.pop_front() {
                    Some(outcome) => self.record(&block, unit, outcome)?,
                    None => self.summary.skipped += 1,
                }
            }
            self.writer.as_mut().map_or(Ok(()), |writer| writer.write(&block))?;
        }
        Ok(self.writer.as_mut().map_or(Ok(()), Writer::flush)?)
    }

    fn record(
        &mut self,
        block: &Block,
        position: usize,
        mut outcome: Outcome,
    ) -> Result<(), Error> {
        if let Some(writer) = &mut self.writer {
            let estimated = outcome.quality.is_some().then(|| outcome.target.text.clone());
            outcome.flags.extend(writer.set(block, position, &mut outcome.target, Mark::Machine));
            if let Some((quality, old)) = outcome.quality.as_mut().zip(estimated) {
                quality.follow(&old, &outcome.target.text);
            }
        }
        let unit = &block.units[position];
        let summary = &mut self.summary;
        let index = summary.segments + summary.skipped;
        let is_kept = unit.target.as_ref().is_some_and(|old| old.text == outcome.target.text);
        summary.segments += 1;
        summary.changed += usize::from(!is_kept);
        summary.flagged += usize::from(!outcome.flags.is_empty());
        if let Some(quality) = outcome.quality.as_ref().filter(|found| found.score.is_finite()) {
            self.scored += 1;
            let mean = summary.mean_score.get_or_insert_default();
            *mean += (f64::from(quality.score) - *mean) / self.scored as f64;
        }
        let record = Record {
            index,
            id: unit.id.clone(),
            line: unit.line,
            source: unit.source.clone(),
            draft: unit.target.clone().filter(|_| self.mode == Mode::Edit),
            replaced: unit.draft().filter(|_| self.mode == Mode::Overwrite).cloned(),
            outcome,
        };
        (self.observer)(&record).map_err(Error::Observer)
    }
}

fn journal_error(source: std::io::Error) -> formats::Error {
    formats::Error::writing("the job's journal")(source)
}
