//! Whole files: translating, editing, and applying a reviewer's decisions.
//!
//! Nothing outlives the request. Its files lie in a private temporary folder until it is answered.

use std::path::{Path, PathBuf};
use std::time::Instant;

use axum::Json;
use axum::body::Bytes;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::call::Call;
use super::failure::{Failure, Result};
use super::offers::Pair;
use super::shared::{SharedCorrector, SharedGenerator};
use crate::formats::{Document, Options, Output};
use crate::jobs::{BoxError, Job, Mode, Segment, Summary, Task};
use crate::report::{Decisions, Header, Page, Run};
use crate::tasks::{Editor, Translator};
use crate::text::Outcome;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    from: Option<String>,
    to: Option<String>,
    format: Option<String>,
    encoding: Option<String>,
    source_column: Option<String>,
    target_column: Option<String>,
}

fn options(call: &mut Call) -> Result<Options> {
    let Fields { from, to, format, encoding, source_column, target_column } = call.parse()?;
    let format = format.map(|name| name.parse()).transpose().map_err(Failure::bad)?;
    Ok(Options { format, encoding, from, to, source_column, target_column, header_line: None })
}

pub async fn translate(call: Call) -> Result<Json<Value>> {
    call.work(|call| reviewed(call, Mode::Translate)).await
}

pub async fn edit(call: Call) -> Result<Json<Value>> {
    call.work(|call| reviewed(call, Mode::Edit)).await
}

fn reviewed(call: &mut Call, mode: Mode) -> Result<Json<Value>> {
    let (options, mut review) = (options(call)?, Vec::new());
    let Finished { name, bytes, model, summary } = run(call, mode, &options, Some(&mut review))?;
    Ok(Json(json!({
        "name": name,
        "model": model,
        "summary": summary,
        "content": BASE64_STANDARD.encode(bytes),
        "review": String::from_utf8_lossy(&review),
    })))
}

pub async fn apply(call: Call) -> Result<Response> {
    call.work(|call| {
        let mut options = options(call)?;
        Folder::with(call, |folder| {
            let decisions = Decisions::read(&folder.save("decisions")?)?;
            options.from = options.from.or_else(|| decisions.from.clone());
            options.to = options.to.or_else(|| decisions.to.clone());
            let mut document = Document::open(Some(&folder.save("file")?), &options)?;
            decisions.apply(&mut document, Output::create(&folder.output())?)?;
            Ok(attachment(&call.uploads["file"].name, std::fs::read(folder.output())?.into()))
        })
    })
    .await
}

/// A file that a browser saves and never shows.
pub fn attachment(name: &str, bytes: Bytes) -> Response {
    let escape = |byte: u8| match byte {
        b'.' | b'-' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let name: String = name.bytes().map(escape).collect();
    let disposition = format!("attachment; filename*=UTF-8''{name}");
    ([(header::CONTENT_DISPOSITION, disposition)], bytes).into_response()
}

pub struct Finished {
    pub name: String,
    pub bytes: Vec<u8>,
    model: String,
    summary: Summary,
}

/// Works through the upload `file`, whose sources may be in the upload `sources`.
pub fn run(
    call: &Call,
    mode: Mode,
    options: &Options,
    review: Option<&mut Vec<u8>>,
) -> Result<Finished> {
    Folder::with(call, |folder| {
        let start = Instant::now();
        let file = folder.save("file")?;
        let document = match mode == Mode::Edit && call.uploads.contains_key("sources") {
            true => Document::open_pair(&folder.save("sources")?, &file, options)?,
            false => Document::open(Some(&file), options)?,
        };
        if mode == Mode::Edit && !call.uploads.contains_key("sources") && !document.is_bilingual() {
            return Err(Failure::bad(
                "the file holds one language, so its sources must come too, as `sources`",
            ));
        }
        let job = Job::new(document, mode)?;
        let (from, to) = (job.languages().source.clone(), job.languages().target.clone());
        let Some((source, target)) = from.as_ref().zip(to.as_ref()) else {
            return Err(Failure::bad("the file does not name both its languages, so choose them"));
        };
        let (pair, models) = (Pair::new(source, target)?, &call.app.models);
        let (model, mut task) = if mode == Mode::Edit {
            let served = models.editor(&pair, &call.interest)?;
            (served.model, Either::Editor(served.task))
        } else {
            let served = models.translator(&pair, &call.interest)?;
            (served.model, Either::Translator(served.task))
        };

        let name = call.uploads["file"].name.clone();
        let header = Header { file: name.clone(), from, to };
        let mut page = review.map(|review| Page::new(review, &header)).transpose()?;
        let summary =
            job.run(&mut task, Some(Output::create(&folder.output())?), &mut |record| {
                Ok(page.as_mut().map_or(Ok(()), |page| page.add(record))?)
            })?;
        let seconds = start.elapsed().as_secs_f64();
        let run = Run { model: model.clone(), seconds, ..Run::default() };
        page.map(|page| page.finish(&summary, &run)).transpose()?;
        Ok(Finished { name, bytes: std::fs::read(folder.output())?, model, summary })
    })
}

enum Either {
    Translator(Translator<SharedGenerator>),
    Editor(Editor<SharedCorrector>),
}

impl Task for Either {
    fn window(&self) -> usize {
        match self {
            Either::Translator(translator) => translator.model.remote.window,
            Either::Editor(editor) => editor.model.remote.window,
        }
    }

    /// No upload is ever resumed.
    fn fingerprint(&self) -> String {
        String::new()
    }

    fn run(
        &mut self,
        segments: &[Segment],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, BoxError> {
        let sources = segments.iter().map(|segment| segment.source.clone());
        let drafts = segments.iter().map(|segment| segment.draft.clone().unwrap_or_default());
        Ok(match self {
            Either::Translator(translator) => {
                translator.translate(&Vec::from_iter(sources), progress)?
            }
            Either::Editor(editor) => {
                editor.edit(&Vec::from_iter(sources.zip(drafts)), progress)?
            }
        })
    }
}

/// Holds a request's uploads, under names of the server's choosing.
struct Folder<'a> {
    call: &'a Call,
    folder: TempDir,
    /// Each saved file, and the name that the client knows it by.
    names: Vec<(PathBuf, &'a str)>,
}

impl<'a> Folder<'a> {
    fn with<T>(call: &'a Call, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("postedit-").tempdir()?;
        let mut folder = Folder { call, folder, names: Vec::new() };
        work(&mut folder).map_err(|mut failure| {
            for (path, name) in folder.names.iter().filter(|_| failure.status.is_client_error()) {
                failure.message = failure.message.replace(&*path.to_string_lossy(), name);
            }
            failure
        })
    }

    /// Only a plain extension is kept of the name, since it tells the format.
    fn save(&mut self, field: &str) -> Result<PathBuf> {
        let missing = || Failure::bad(format!("the form has no file in the field `{field}`"));
        let upload = self.call.uploads.get(field).ok_or_else(missing)?;
        let extension = Path::new(&upload.name).extension().and_then(|found| found.to_str());
        let is_plain =
            |found: &&str| found.len() <= 16 && found.bytes().all(|at| at.is_ascii_alphanumeric());
        let extension = extension.filter(is_plain).unwrap_or_default();
        let path = self.folder.path().join(field).with_extension(extension);
        std::fs::write(&path, &upload.bytes)?;
        self.names.push((path.clone(), &upload.name));
        Ok(path)
    }

    fn output(&self) -> PathBuf {
        self.folder.path().join("output")
    }
}
