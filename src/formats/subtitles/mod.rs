//! SRT and WebVTT: one unit for each cue.

mod cue;
mod wrap;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use self::cue::Cue;
use super::block::{Block, Reader};
use super::languages::Named;
use super::tape::Tape;
use super::{Error, Link, Unit};

/// The seconds between two cues that a sentence may bridge. Cues that overlap by more are two
/// voices at once.
const PAUSE_IN_SENTENCE: Range<f64> = -0.25..2.0;
/// A pause of this many seconds is taken for a change of scene.
const PAUSE_BETWEEN_SCENES: f64 = 7.0;

/// The seconds in a time such as `01:02:03,500`, before any settings.
fn seconds(time: &str) -> Option<f64> {
    let mut parts = time.split_whitespace().next()?.split(':');
    parts.try_fold(0.0, |sum, part| Some(60.0 * sum + part.replace(',', ".").parse::<f64>().ok()?))
}

/// Two times with a broken arrow also count, so that such a line is refused, not translated.
pub(super) fn looks_like_timing(line: &str) -> bool {
    static TIMING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*-?\d+:\d(?:[\d:.,]*\s*[-–—=]*>\s*-?\d+:\d|\S*\s*-->)")
            .expect("a valid pattern")
    });
    line.contains('>') && TIMING.is_match(line)
}

pub(super) struct SubtitleReader {
    tape: Tape,
    is_vtt: bool,
    named: Named,
    count: usize,
    /// The number or name on the line before the last timing.
    id: String,
    has_text: bool,
    /// When the last cue ended.
    end: Option<f64>,
}

impl SubtitleReader {
    pub fn new(tape: Tape, is_vtt: bool) -> Self {
        let (named, id) = Default::default();
        Self { tape, is_vtt, named, count: 0, id, has_text: false, end: None }
    }

    fn is_timing(&self, line: &Range<usize>) -> Result<bool, Error> {
        let text = &self.tape.held()[line.clone()];
        match looks_like_timing(text) {
            true if !text.contains("-->") => {
                Err(self.tape.error_at(line.start, "a cue's times must have --> between them"))
            }
            is_timing => Ok(is_timing),
        }
    }

    /// Reads a cue's text: up to the next cue or, in WebVTT, an empty line. SRT players show text
    /// after an empty line too.
    fn read_text(&mut self) -> Result<Vec<Range<usize>>, Error> {
        let mut lines: Vec<Range<usize>> = Vec::new();
        let mut ends_with_cue = false;
        while let Some(line) = self.tape.read_line()? {
            ends_with_cue = self.is_timing(&line)?;
            if ends_with_cue || (self.is_vtt && line.is_empty()) {
                self.tape.unread_from(line.start);
                break;
            }
            lines.push(line);
        }
        let text = |line: &Range<usize>| {
            self.tape.held()[line.clone()].trim().trim_start_matches('\u{FEFF}')
        };
        // The next cue's number or name may have been read as text, as may a last, unused number.
        if let Some(last) = lines.iter().rposition(|line| !text(line).is_empty()) {
            let is_adjacent = ends_with_cue && last + 1 == lines.len();
            let is_apart = last > 0 && text(&lines[last - 1]).is_empty();
            let is_number = text(&lines[last]).bytes().all(|byte| byte.is_ascii_digit());
            if (is_number && (is_adjacent || is_apart)) || (is_adjacent && is_apart) {
                let start = lines[last].start;
                lines.truncate(last);
                lines.retain(|line| !text(line).is_empty());
                self.tape.unread_from(start);
                return Ok(lines);
            }
        }
        lines.retain(|line| !text(line).is_empty());
        Ok(lines)
    }

    fn link(&mut self, timing: Range<usize>) -> Link {
        let (start, end) = self.tape.held()[timing].split_once("-->").unwrap_or_default();
        let last = std::mem::replace(&mut self.end, seconds(end));
        match seconds(start).zip(last).map(|(start, last)| start - last) {
            Some(pause) if PAUSE_IN_SENTENCE.contains(&pause) => Link::Adjoins,
            Some(pause) if pause.abs() < PAUSE_BETWEEN_SCENES => Link::Follows,
            _ => Link::Opens,
        }
    }

    fn cue_block(&mut self, timing: Range<usize>) -> Result<Block, Error> {
        let link = self.link(timing.clone());
        self.count += 1;
        let id =
            if self.id.is_empty() { self.count.to_string() } else { std::mem::take(&mut self.id) };
        let lines = self.read_text()?;
        let (cue, source) = Cue::read(self.tape.held(), &lines, self.is_vtt);
        let line = self.tape.line_at(lines.first().map_or(timing.start, |line| line.start));
        // A cue without text has no place for a translation.
        let unit = Unit { id, line, source, target: None, locked: lines.is_empty(), link };
        Ok(Block { raw: self.tape.take(), units: vec![unit], layout: Box::new(cue) })
    }
}

impl Reader for SubtitleReader {
    fn next_block(&mut self) -> Result<Option<Block>, Error> {
        while let Some(line) = self.tape.read_line()? {
            if self.is_timing(&line)? {
                return self.cue_block(line).map(Some);
            }
            let text = self.tape.held()[line].trim();
            if !self.has_text && self.is_vtt && !text.is_empty() && !text.starts_with("WEBVTT") {
                return Err(self.tape.error_at(0, "a WebVTT file must start with WEBVTT"));
            }
            if self.is_vtt && self.count == 0 {
                self.named.add(text.strip_prefix("Language:").map(str::trim), None);
            }
            self.has_text |= !text.is_empty();
            text.clone_into(&mut self.id);
        }
        if self.has_text && !self.is_vtt && self.count == 0 {
            return Err(self
                .tape
                .error_at(0, "there is no cue with times such as 00:00:01,000 -->"));
        }
        Ok(Block::without_units(self.tape.take()))
    }

    fn languages(&self) -> Named {
        self.named.clone()
    }
}
