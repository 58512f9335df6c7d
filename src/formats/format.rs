//! The formats, and how to tell them apart.

use std::path::Path;
use std::str::FromStr;

use quick_xml::events::Event;
use serde::de::IgnoredAny;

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
    /// The file extensions of all formats.
    pub fn extensions() -> impl Iterator<Item = &'static str> {
        NAMES.iter().flat_map(|(_, names)| names.iter().copied())
    }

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
        let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#');
        let is_object = |line: &str| {
            line.starts_with("{\"") && serde_json::from_str::<IgnoredAny>(line).is_ok()
        };
        if is_xml && head.contains("<tmx") {
            Ok(Format::Tmx)
        } else if is_xml && (head.contains("<xliff") || head.contains(":xliff")) {
            Ok(Format::Xliff)
        } else if head.starts_with("WEBVTT") {
            Ok(Format::Vtt)
        } else if head.lines().nth(1).is_some_and(super::subtitles::looks_like_timing) {
            Ok(Format::Srt)
        } else if head.lines().find(is_content).is_some_and(|line| line.starts_with("msgid \"")) {
            Ok(Format::Po)
        } else if head.lines().next().is_some_and(is_object) {
            Ok(Format::JsonLines)
        } else if is_xml || UNSUPPORTED.contains(&extension.as_str()) {
            Err(format!("its format is not one of {}; if it is, name it with --format", list()))
        } else {
            Ok(Format::Text)
        }
    }
}

/// The encoding that an XML declaration or a PO header names.
pub(super) fn declared_encoding(format: Format, head: &[u8]) -> Option<String> {
    let label = match format {
        Format::Po => String::from_utf8_lossy(&head[super::po::charset_place(head)?]).into_owned(),
        Format::Xliff | Format::Tmx => {
            let mut reader = quick_xml::Reader::from_reader(head.trim_ascii_start());
            let Ok(Event::Decl(declaration)) = reader.read_event() else { return None };
            declaration.encoding()?.ok()?.into_owned()
        }
        _ => return None,
    };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Some(label).filter(|label| !label.to_ascii_lowercase().starts_with("utf-16"))
}

/// Whether a glossary or a file of rules is TSV rather than CSV.
pub(super) fn is_tab_separated(path: &Path, head: &str) -> bool {
    match path.extension().and_then(|extension| extension.to_str()?.parse().ok()) {
        Some(Format::Csv) => false,
        Some(Format::Tsv) => true,
        _ => head.contains('\t'),
    }
}
