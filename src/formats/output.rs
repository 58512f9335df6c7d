//! Output that appears whole or not at all.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Error;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// A file being written. Until [`Output::finish`] the bytes go to a hidden file beside it, so the
/// output may also be the input. Pipes and devices are written directly.
pub struct Output {
    name: String,
    writer: BufWriter<Box<dyn Write + Send>>,
    partial: Option<Partial>,
}

/// The hidden file. Its name is fixed, so a killed run's is replaced by the next run's.
struct Partial {
    file: File,
    path: PathBuf,
    destination: PathBuf,
    is_renamed: bool,
}

impl Output {
    /// Standard output.
    pub fn stdout() -> Self {
        Self::direct("standard output".to_owned(), io::stdout())
    }

    /// Prepares to write `path`, through any symbolic link. `-` is standard output.
    pub fn create(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::stdout());
        }
        let name = path.display().to_string();
        // These lead to whatever the shell opened, which is not ours to replace.
        let is_descriptor =
            ["/dev/fd", "/dev/stderr", "/proc"].iter().any(|at| path.starts_with(at));
        if is_descriptor || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            let file = File::options().append(true).open(path).map_err(Error::writing(&name))?;
            return Ok(Self::direct(name, file));
        }
        let partial = Partial::create(path).map_err(Error::writing(&name))?;
        let file = partial.file.try_clone().map_err(Error::writing(&name))?;
        Ok(Self { partial: Some(partial), ..Self::direct(name, file) })
    }

    fn direct(name: String, writer: impl Write + Send + 'static) -> Self {
        Self { name, writer: BufWriter::with_capacity(64 << 10, Box::new(writer)), partial: None }
    }

    /// Its name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that [`Output::finish`] will create or replace; none for a pipe or a device.
    pub fn path(&self) -> Option<&Path> {
        self.partial.as_ref().map(|partial| partial.destination.as_path())
    }

    /// Puts the file in place. Dropping an output instead leaves the old file as it was.
    pub fn finish(mut self) -> Result<(), Error> {
        self.writer
            .flush()
            .and_then(|()| self.partial.as_mut().map_or(Ok(()), Partial::rename))
            .map_err(Error::writing(&self.name))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Partial {
    fn create(path: &Path) -> io::Result<Self> {
        let destination = follow_links(path)?;
        let permissions = fs::metadata(&destination).ok().map(|found| found.permissions());
        if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        let mut name = OsString::from(".");
        name.push(destination.file_name().ok_or(ErrorKind::InvalidFilename)?);
        name.push(".partial");
        let path = destination.with_file_name(name);
        if let Ok(earlier) = File::open(&path) {
            lock(&earlier)?;
            fs::remove_file(&path)?;
        }
        let partial = Self { file: File::create_new(&path)?, path, destination, is_renamed: false };
        lock(&partial.file)?;
        permissions.map_or(Ok(()), |permissions| partial.file.set_permissions(permissions))?;
        Ok(partial)
    }

    fn rename(&mut self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, &self.destination)?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if !self.is_renamed {
            // The error that led here matters more than a failure to tidy up.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A file system without locks is no reason to stop.
fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("it is already being written")),
        _ => Ok(()),
    }
}

/// Unlike `canonicalize`, follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}
