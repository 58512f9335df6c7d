//! The outcomes computed so far, on disk.
//!
//! The first line holds the format's version. Each window follows as a line with a digest of the
//! task's fingerprint and the window's segments, then a line of JSON for each outcome. A rerun
//! takes windows for as long as they are whole and their digests match, and cuts off the rest.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Segment;
use crate::text::Outcome;

const VERSION_LINE: &str = "{\"postedit_journal\":1}\n";
/// Past this many distinct segments the index starts again, which keeps it under 60 MB.
const MAX_INDEXED: usize = 900_000;

/// Stands for a segment.
pub(super) type Key = [u8; 16];

pub(super) fn key(segment: &Segment) -> Key {
    let mut hasher = Sha256::new();
    // Within a job, all segments have a draft or none has.
    for markup in [&segment.source].into_iter().chain(&segment.draft).chain(&segment.context) {
        for (text, code) in markup.parts() {
            hasher.update(text);
            // UTF-8 never has these bytes.
            hasher.update([code.map_or(0xF8, |kind| 0xF9 + kind as u8)]);
        }
        hasher.update([0xFF]);
    }
    let digest = hasher.finalize();
    std::array::from_fn(|at| digest[at])
}

/// Where an outcome stands in the journal.
#[derive(Clone, Copy)]
pub(super) struct Place {
    start: u64,
    length: usize,
}

pub(super) struct Journal {
    file: File,
    /// None for a nameless file, which serves only for repeats.
    path: Option<PathBuf>,
    fingerprint: String,
    /// The end of this run's windows. What follows is an earlier run's.
    end: u64,
    index: HashMap<Key, Place>,
}

impl Journal {
    /// Opens the journal that belongs to `output`.
    pub fn open(output: Option<&Path>, fingerprint: String) -> io::Result<Self> {
        let path = output.map(|output| output.with_added_extension("postedit-journal"));
        let file = path.as_deref().map_or_else(tempfile::tempfile, open_private)?;
        let mut journal = Self { file, path, fingerprint, end: 0, index: HashMap::new() };
        let mut first = Vec::new();
        (&journal.file).take(VERSION_LINE.len() as u64).read_to_end(&mut first)?;
        if first != VERSION_LINE.as_bytes() {
            journal.write_at_end(VERSION_LINE.as_bytes())?;
        }
        journal.end = VERSION_LINE.len() as u64;
        Ok(journal)
    }

    pub fn find(&self, key: &Key) -> Option<Place> {
        self.index.get(key).copied()
    }

    pub fn read(&mut self, place: Place) -> io::Result<Outcome> {
        let mut line = vec![0; place.length];
        self.file.seek(SeekFrom::Start(place.start))?;
        self.file.read_exact(&mut line)?;
        Ok(serde_json::from_slice(&line)?)
    }

    /// The next window's outcomes, if an earlier run finished the same window.
    pub fn replay(&mut self, keys: &[Key]) -> io::Result<Option<Vec<Outcome>>> {
        self.file.seek(SeekFrom::Start(self.end))?;
        let mut reader = BufReader::new(&self.file);
        let mut lines = Vec::new();
        reader.read_until(b'\n', &mut lines)?;
        if lines != self.heading(keys) {
            return Ok(None);
        }
        let mut outcomes = Vec::with_capacity(keys.len());
        for _ in keys {
            let start = lines.len();
            reader.read_until(b'\n', &mut lines)?;
            match serde_json::from_slice(&lines[start..]) {
                Ok(outcome) if lines.ends_with(b"\n") => outcomes.push(outcome),
                _ => return Ok(None),
            }
        }
        self.advance(keys, &lines);
        Ok(Some(outcomes))
    }

    pub fn append(&mut self, keys: &[Key], outcomes: &[Outcome]) -> io::Result<()> {
        let mut lines = self.heading(keys);
        for outcome in outcomes {
            serde_json::to_writer(&mut lines, outcome)?;
            lines.push(b'\n');
        }
        self.write_at_end(&lines)?;
        self.advance(keys, &lines);
        Ok(())
    }

    /// Removes the journal, unless the job failed and there is something to resume.
    pub fn close(self, has_succeeded: bool) {
        let is_empty =
            self.file.metadata().is_ok_and(|file| file.len() <= VERSION_LINE.len() as u64);
        drop(self.file);
        if let Some(path) = self.path.filter(|_| has_succeeded || is_empty) {
            // A journal left behind does no harm.
            let _ = fs::remove_file(path);
        }
    }

    fn heading(&self, keys: &[Key]) -> Vec<u8> {
        let hasher = Sha256::new().chain_update(env!("CARGO_PKG_VERSION"));
        let digest =
            hasher.chain_update(&self.fingerprint).chain_update(keys.as_flattened()).finalize();
        let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{{\"window\":\"{digest}\"}}\n").into_bytes()
    }

    fn write_at_end(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.set_len(self.end)?;
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(bytes)
    }

    /// Indexes a window's lines and moves past them.
    fn advance(&mut self, keys: &[Key], lines: &[u8]) {
        if self.index.len() + keys.len() > MAX_INDEXED {
            self.index.clear();
        }
        let ends = || memchr::memchr_iter(b'\n', lines);
        for (key, (before, end)) in keys.iter().zip(ends().zip(ends().skip(1))) {
            let place = Place { start: self.end + before as u64 + 1, length: end - before };
            self.index.insert(*key, place);
        }
        self.end += lines.len() as u64;
    }
}

/// The journal holds the user's text, so only the user may read it. It is never a link.
fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    let exists = fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
    options.read(true).write(true).create_new(!exists);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}
