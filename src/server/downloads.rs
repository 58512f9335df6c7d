//! Files that wait to be fetched, since LibreTranslate answers an upload with a link.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;

use super::failure::{Failure, Result};
use super::files::attachment;
use super::{App, lock};

const LIFETIME: Duration = Duration::from_secs(600);
const MAX_FILES: usize = 1024;

struct Download {
    token: String,
    name: String,
    bytes: Bytes,
}

/// The oldest comes first.
#[derive(Default)]
pub struct Downloads(Mutex<VecDeque<Download>>);

/// Keeps a file for a while, and returns the secret that fetches it.
pub fn keep(app: &Arc<App>, name: String, bytes: Bytes) -> Result<String> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(Failure::internal)?;
    let token = format!("{:032x}", u128::from_le_bytes(secret));

    let mut kept = lock(&app.downloads.0);
    let size = |kept: &VecDeque<Download>| kept.iter().map(|file| file.bytes.len()).sum::<usize>();
    while kept.len() >= MAX_FILES || size(&kept) > 4 * app.limits.upload_bytes {
        kept.pop_front();
    }
    kept.push_back(Download { token: token.clone(), name, bytes });
    let (app, expiring) = (app.clone(), token.clone());
    tokio::spawn(async move {
        tokio::time::sleep(LIFETIME).await;
        lock(&app.downloads.0).retain(|file| file.token != expiring);
    });
    Ok(token)
}

pub async fn fetch(State(app): State<Arc<App>>, Path(token): Path<String>) -> Result<Response> {
    let kept = lock(&app.downloads.0);
    let file = kept.iter().find(|file| file.token == token);
    let file = file.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "the link has expired"))?;
    Ok(attachment(&file.name, file.bytes.clone()))
}
