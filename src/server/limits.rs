//! How much the server takes on at once.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Config;
use super::failure::{Failure, Result};

/// The size of a body that holds no file.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_TEXTS: usize = 10_000;
/// Bodies are counted in whole blocks, so large ones never crowd out a small one.
const BLOCK_BYTES: usize = 64 << 10;

pub struct Limits {
    pub upload_bytes: usize,
    max_requests: usize,
    requests: Arc<Semaphore>,
    blocks: Arc<Semaphore>,
}

/// An accepted request's share of the limits, which it gives back when dropped.
pub type Place = [OwnedSemaphorePermit; 2];

impl Limits {
    pub fn new(config: &Config) -> Self {
        let upload_bytes = usize::from(config.max_upload) << 20;
        let max_requests = config.max_requests.into();
        let blocks = 2 * upload_bytes.max(MAX_TEXT_BYTES) / BLOCK_BYTES;
        let [requests, blocks] = [max_requests, blocks].map(|all| Arc::new(Semaphore::new(all)));
        Limits { upload_bytes, max_requests, requests, blocks }
    }

    /// Makes room for a body of `bytes`, or of unknown length, that may have up to `limit`.
    pub fn admit(&self, bytes: Option<u64>, limit: usize) -> Result<Place> {
        let bytes = bytes.unwrap_or(limit as u64);
        if bytes > limit as u64 {
            return Err(oversized(limit));
        }
        let busy = |_| Failure::new(StatusCode::TOO_MANY_REQUESTS, "the server is busy; try again");
        let blocks = (bytes / BLOCK_BYTES as u64) as u32;
        Ok([
            self.blocks.clone().try_acquire_many_owned(blocks).map_err(busy)?,
            self.requests.clone().try_acquire_owned().map_err(busy)?,
        ])
    }

    /// The requests that run or wait.
    pub fn in_use(&self) -> usize {
        self.max_requests - self.requests.available_permits()
    }
}

pub fn oversized(limit: usize) -> Failure {
    Failure::too_large(format!("the request is larger than {} MiB", limit >> 20))
}

pub fn check_count(texts: usize) -> Result<()> {
    match texts {
        ..=MAX_TEXTS => Ok(()),
        _ => Err(Failure::too_large(format!("the request has more than {MAX_TEXTS} texts"))),
    }
}
