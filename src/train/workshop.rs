//! The folder that a run works in. Its result appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Result, TrainError};

const LOCK_FILE: &str = "postedit-training.lock";

/// `OUTPUT.partial`, which holds checkpoints and the model until it is published as `OUTPUT`.
pub struct Workshop {
    destination: PathBuf,
    folder: PathBuf,
    lock: Option<File>,
}

impl Workshop {
    /// Claims `destination`, which must be a new or empty folder.
    pub fn open(destination: &Path) -> Result<Self> {
        let mut destination: PathBuf = destination.components().collect();
        if destination.is_symlink() {
            destination = destination.canonicalize().map_err(TrainError::write(&destination))?;
        }
        let is_free = |path: &Path| {
            !path.exists() || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
        };
        if !is_free(&destination) || destination.file_name().is_none() {
            return Err(TrainError::occupied(&destination, "it exists already; name a new folder"));
        }
        let folder = destination.with_added_extension("partial");
        let lock_path = folder.join(LOCK_FILE);
        if !is_free(&folder) && !lock_path.exists() {
            return Err(TrainError::occupied(&folder, "it is in the way of the checkpoints"));
        }
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(&lock_path));
        let lock = lock.map_err(TrainError::write(&folder))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(TrainError::occupied(&folder, "another run is training there"));
        }
        Ok(Workshop { destination, folder, lock: Some(lock) })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the model is put together.
    pub fn staging(&self) -> PathBuf {
        self.folder.join("model")
    }

    /// Empties the staging folder.
    pub fn clear(&self) -> Result<()> {
        let staging = self.staging();
        _ = fs::remove_dir_all(&staging);
        fs::create_dir(&staging).map_err(TrainError::write(&staging))
    }

    /// Adds a file to the model.
    pub fn add(&self, name: &str, text: &str) -> Result<()> {
        write_whole(&self.staging().join(name), text.as_bytes())
    }

    /// Moves the model to its destination, and deletes the checkpoints.
    pub fn publish(mut self) -> Result<()> {
        let staging = self.staging();
        let publish = || {
            for file in fs::read_dir(&staging)? {
                File::options().write(true).open(file?.path())?.sync_all()?;
            }
            _ = fs::remove_dir(&self.destination);
            fs::rename(&staging, &self.destination)
        };
        publish().map_err(TrainError::write(&self.destination))?;
        self.lock = None;
        // The model is safe, so checkpoints that cannot be deleted are no failure.
        _ = fs::remove_dir_all(&self.folder);
        Ok(())
    }
}

/// A run that saved nothing leaves nothing.
impl Drop for Workshop {
    fn drop(&mut self) {
        if self.lock.take().is_some()
            && fs::read_dir(&self.folder).is_ok_and(|files| files.count() == 1)
        {
            _ = fs::remove_dir_all(&self.folder);
        }
    }
}

/// Replaces `path` only once all of `bytes` are on the disk.
pub(super) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let written = File::create(&partial)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
        .and_then(|()| fs::rename(&partial, path));
    written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(TrainError::write(path))
}
