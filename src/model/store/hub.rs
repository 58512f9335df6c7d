//! The transfer of one file from the hub, with a progress bar.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, fs, thread};

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::download::Request;
use crate::compute::BoxError;
use crate::model::error::{ModelError, Result};

/// How long the hub may stay silent, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const PATIENCE_SECONDS: u64 = 60;

/// Smaller files arrive too soon to be worth announcing.
const ANNOUNCED_BYTES: u64 = 10_000_000;

enum Event {
    Size(u64),
    Received(u64),
    Done(Result<PathBuf, HFError>),
}

struct Forward(Sender<Event>);

impl ProgressHandler for Forward {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        let _ = self.0.send(match event {
            DownloadEvent::Start { total_bytes, .. } => Event::Size(*total_bytes),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => {
                Event::Received(*bytes_completed)
            }
            DownloadEvent::Progress { files } => {
                Event::Received(files.iter().map(|file| file.bytes_completed).sum())
            }
            DownloadEvent::Complete => return,
        });
    }
}

/// Gives the staged file's path, or nothing if the model has no such file.
pub fn transfer(request: &Request) -> Result<Option<PathBuf>> {
    let Request { id, file, .. } = *request;
    let failed =
        |source: BoxError| ModelError::Download { model: id.into(), file: file.into(), source };
    let patience = env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|text| text.parse().ok());
    let patience = patience.unwrap_or(PATIENCE_SECONDS);

    let (sender, events) = mpsc::channel();
    spawn(request, sender);
    let (mut size, mut bar) = (0, ProgressBar::hidden());
    let outcome = loop {
        match events.recv_timeout(Duration::from_secs(patience)) {
            Ok(Event::Size(bytes)) => {
                size = bytes;
                if request.progress && size >= ANNOUNCED_BYTES {
                    eprintln!("downloading {file} of {id} ({} MB)", size / 1_000_000);
                    bar = progress_bar(size);
                }
            }
            Ok(Event::Received(bytes)) => bar.set_position(bytes),
            Ok(Event::Done(outcome)) => break outcome,
            Err(RecvTimeoutError::Timeout) => {
                return Err(failed(format!("the hub sent nothing for {patience} s").into()));
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(failed("the transfer stopped".into()));
            }
        }
    };
    match outcome {
        Ok(path) => {
            // The client stores whatever body it gets, even an error page.
            let received = fs::metadata(&path).map_err(ModelError::read(&path))?.len();
            if size != 0 && received != size {
                return Err(failed(format!("got {received} bytes instead of {size}").into()));
            }
            Ok(Some(path))
        }
        Err(HFError::EntryNotFound { .. }) => Ok(None),
        // The hub does not let strangers tell a private model from an absent one.
        Err(HFError::AuthRequired { .. } | HFError::Forbidden { .. }) => {
            Err(ModelError::NotFound(format!(
                "there is no folder `{id}`, and the hub refused a model of that name: it does not \
                 exist, or needs an access token in HF_TOKEN"
            )))
        }
        Err(HFError::Request { source, .. }) => Err(failed(source.without_url().into())),
        Err(error) => Err(failed(error.into())),
    }
}

/// The client has no timeout, so it runs on a thread that can be abandoned.
fn spawn(request: &Request, events: Sender<Event>) {
    let [id, revision, file] = [request.id, request.revision, request.file].map(str::to_owned);
    let client = HFClient::builder().cache_dir(request.staging);
    thread::spawn(move || {
        let (owner, name) = hf_hub::split_id(&id);
        let outcome = client.build_sync().and_then(|client| {
            let model = client.model(owner, name);
            let download = model.download_file().filename(file).revision(revision);
            download.progress(Forward(events.clone())).send()
        });
        let _ = events.send(Event::Done(outcome));
    });
}

fn progress_bar(size: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {decimal_bytes_per_sec} {eta}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(size).with_style(style).with_finish(ProgressFinish::AndClear)
}
