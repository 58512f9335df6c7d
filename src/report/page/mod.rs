//! The review page: one file that holds its data, style and script.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::{Facts, Header, Run};
use crate::jobs::{Record, Summary};

const HEAD: &str = include_str!("head.html");
const BODY: &str = include_str!("body.html");
const STYLE: &str = concat!(include_str!("base.css"), include_str!("review.css"));
/// One module, in which each file uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("tags.js"),
    include_str!("store.js"),
    include_str!("quality.js"),
    include_str!("rows.js"),
    include_str!("editor.js"),
    include_str!("list.js"),
    include_str!("app.js"),
);

/// Writes the page as records arrive.
pub struct Page<W>(Facts<Embedded<W>>);

impl<W: Write> Page<W> {
    /// Writes what precedes the segments.
    pub fn new(mut out: W, header: &Header) -> io::Result<Self> {
        out.write_all(HEAD.replace("{policy}", &policy("")).as_bytes())?;
        write!(
            out,
            "<style>{STYLE}</style>\n{BODY}<script type=\"application/json\" id=\"facts\">"
        )?;
        Facts::new(Embedded { out, digest: Sha256::new() }, header).map(Page)
    }

    /// Writes one segment.
    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        self.0.add(record)
    }

    /// Ends the page and returns the writer.
    pub fn finish(self, summary: &Summary, run: &Run) -> io::Result<W> {
        // The browser files work under this key. Timings stay out, so a rerun finds it again.
        let key = BASE64_STANDARD.encode(&self.0.writer().digest.clone().finalize()[..12]);
        let mut out = self.0.finish(summary, run)?.out;
        writeln!(out, "</script>\n<data id=\"storage-key\" value=\"{key}\"></data>")?;
        writeln!(out, "<script type=\"module\">{SCRIPT}</script>")?;
        Ok(out)
    }
}

/// A content policy that allows the page's own style and script, and those from `more` sources.
pub(crate) fn policy(more: &str) -> String {
    format!(
        "default-src 'none'; style-src {}{more}; script-src {}{more}; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash_source(STYLE),
        hash_source(SCRIPT)
    )
}

/// Lets the policy allow exactly this text. Browsers hash it with plain line feeds.
fn hash_source(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))))
}

/// JSON inside a script element, which nothing can close once it has no `<`.
struct Embedded<W> {
    out: W,
    digest: Sha256,
}

impl<W: Write> Write for Embedded<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        self.digest.update(json);
        for (index, stretch) in json.split(|&byte| byte == b'<').enumerate() {
            if index > 0 {
                self.out.write_all(br"\u003c")?;
            }
            self.out.write_all(stretch)?;
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
