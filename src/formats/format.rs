//! The formats, and how to tell them apart.

use std::path::Path;
use std::str::FromStr;

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One segment a line.
    Text,
    /// XLIFF 1.2 or 2, with Trados's and memoQ's extensions.
    Xliff,
    /// A translation memory.
    Tmx,
    /// A gettext catalogue or template.
    Po,
    /// SubRip subtitles.
    Srt,
    /// WebVTT subtitles.
    Vtt,
    /// A table with tabs.
    Tsv,
    /// A table with commas or another separator.
    Csv,
    /// One JSON object a line.
    JsonLines,
}

/// Each format's name, then its other file extensions.
const NAMES: [(Format, &[&str]); 9] = [
    (Format::Text, &["text", "txt"]),
    (Format::Xliff, &["xliff", "xlf", "sdlxliff", "mqxliff", "mxliff", "txlf"]),
    (Format::Tmx, &["tmx"]),
    (Format::Po, &["po", "pot"]),
    (Format::Srt, &["srt"]),
    (Format::Vtt, &["vtt", "webvtt"]),
    (Format::Tsv, &["tsv", "tab"]),
    (Format::Csv, &["csv"]),
    (Format::JsonLines, &["jsonl", "ndjson"]),
];

/// Files whose structure a line-by-line translation would destroy.
const UNSUPPORTED: [&str; 20] = [
    "arb",
    "ass",
    "doc",
    "docx",
    "gz",
    "htm",
    "html",
    "json",
    "mo",
    "odt",
    "pdf",
    "pptx",
    "properties",
    "resx",
    "rtf",
    "strings",
    "xls",
    "xlsx",
    "yaml",
    "yml",
];

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_ascii_lowercase();
        let found = NAMES.iter().find(|(_, names)| names.contains(&name.as_str()));
        found.map(|(format, _)| *format).ok_or_else(|| format!("the formats are {}", list()))
    }
}

fn list() -> String {
    NAMES.map(|(_, names)| names[0]).join(", ")
}

impl Format {
    /// Whether it holds sources and targets side by side.
    pub fn is_bilingual(self) -> bool {
        !matches!(self, Format::Text | Format::Srt | Format::Vtt)
    }

    /// Goes by the extension, or else by the file's first bytes.
    pub(super) fn of(path: Option<&Path>, head: &[u8]) -> Result<Self, String> {
        let extension = path.and_then(Path::extension).unwrap_or_default();
        let extension = extension.to_string_lossy().to_ascii_lowercase();
        if let Ok(format) = extension.parse() {
            return Ok(format);
        }
        let head = encoding_rs::UTF_8.decode(head).0;
        let head = head.trim_start();
        let is_xml = extension == "xml"
            || ["<?xml", "<xliff", "<tmx"].iter().any(|start| head.starts_with(start));
        if is_xml && head.contains("<tmx") {
            Ok(Format::Tmx)
        } else if is_xml && (head.contains("<xliff") || head.contains(":xliff")) {
            Ok(Format::Xliff)
        } else if head.starts_with("WEBVTT") {
            Ok(Format::Vtt)
        } else if is_xml || UNSUPPORTED.contains(&extension.as_str()) {
            Err(format!("its format is not one of {}; if it is, name it with --format", list()))
        } else {
            Ok(Format::Text)
        }
    }
}
