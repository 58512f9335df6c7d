//! Filling the cache so that no failure leaves a damaged model in it.
//!
//! A file arrives in a private staging folder and moves into the cache only when it is whole. The
//! cache's `main` points at the new files only when all of them are there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::cache;
#[cfg(feature = "hub")]
use super::hub::transfer;
use super::manifest::{self, existing};
use crate::model::error::{ModelError, Result};

/// One file to bring from the hub.
#[cfg_attr(not(feature = "hub"), expect(dead_code))]
pub struct Request<'a> {
    pub id: &'a str,
    pub revision: &'a str,
    pub file: &'a str,
    /// A folder that receives the file in the cache's own layout.
    pub staging: &'a Path,
    pub progress: bool,
}

#[cfg(not(feature = "hub"))]
fn transfer(request: &Request) -> Result<Option<PathBuf>> {
    Err(not_cached(request.id, "this build cannot download models"))
}

/// The download of one model. Other `postedit` processes that want it wait for this one.
pub struct Download<'a> {
    id: &'a str,
    progress: bool,
    staging: PathBuf,
    /// The commit of the first file, from which the others must come too.
    commit: Option<String>,
    _lock: File,
}

impl<'a> Download<'a> {
    pub fn start(id: &'a str, offline: bool, progress: bool) -> Result<Self> {
        if offline {
            return Err(not_cached(id, "downloads are switched off"));
        }
        let locks = cache::root().join(".locks").join(cache::folder_name(id));
        let lock = fs::create_dir_all(&locks)
            .and_then(|()| File::create(locks.join("postedit.lock")))
            .map_err(ModelError::write(&locks))?;
        if lock.try_lock().is_err() {
            if progress {
                eprintln!("waiting for another download of {id}");
            }
            lock.lock().map_err(ModelError::write(&locks))?;
        }
        let staging = locks.join("postedit-staging");
        // A process that was killed leaves its staging folder behind.
        let _ = fs::remove_dir_all(&staging);
        Ok(Download { id, progress, staging, commit: None, _lock: lock })
    }

    /// Fetches the whole model and returns its folder.
    pub fn fetch_all(mut self) -> Result<PathBuf> {
        let id = self.id;
        let files = manifest::gather(id, &mut |file| self.fetch(file));
        let Some(commit) = &self.commit else {
            return Err(match files {
                Err(ModelError::Incomplete { .. }) | Ok(_) => ModelError::NotFound(format!(
                    "there is no folder `{id}`, and the hub has no model of that name"
                )),
                Err(error) => error,
            });
        };
        files?;
        let (staged, main) = (self.staging.join("main"), cache::model_folder(id).join("refs/main"));
        fs::create_dir_all(&self.staging)
            .and_then(|()| fs::write(&staged, commit))
            .and_then(|()| move_to(&staged, &main))
            .map_err(ModelError::write(&main))?;
        Ok(self.snapshot(commit))
    }

    /// The path of one file in the cache, or nothing if the model has no such file.
    pub fn fetch(&mut self, file: &str) -> Result<Option<PathBuf>> {
        let commit = self.commit.as_deref();
        if let Some(path) = commit.and_then(|commit| existing(&self.snapshot(commit), file)) {
            return Ok(Some(path));
        }
        let Download { id, progress, .. } = *self;
        let revision = commit.unwrap_or("main");
        let request = Request { id, revision, file, staging: &self.staging, progress };
        let Some(staged) = transfer(&request)? else { return Ok(None) };

        let commit =
            staged.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let path = self.snapshot(&commit).join(file);
        self.commit = Some(commit.into_owned());
        self.publish(&staged, &path).map_err(ModelError::write(&path))?;
        Ok(Some(path))
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        cache::model_folder(self.id).join("snapshots").join(commit)
    }

    /// A snapshot's file is a relative link to a blob, except on Windows.
    fn publish(&self, staged: &Path, path: &Path) -> io::Result<()> {
        File::options().write(true).open(staged)?.sync_all()?;
        if staged.is_symlink() {
            let blob = staged.canonicalize()?;
            let blobs = cache::model_folder(self.id).join("blobs");
            move_to(&blob, &blobs.join(blob.file_name().unwrap_or_default()))?;
        }
        move_to(staged, path)
    }
}

impl Drop for Download<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.staging);
    }
}

fn move_to(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

fn not_cached(id: &str, reason: &str) -> ModelError {
    let cache = cache::root();
    ModelError::NotFound(format!(
        "{id} is not a folder, the cache at {} has no complete copy of it, and {reason}",
        cache.display()
    ))
}
