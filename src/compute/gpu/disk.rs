//! Files in the cache folder. They only save time, so one that cannot be used is ignored.

use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Changes with the layout or meaning of any cached file.
const VERSION: u32 = 1;

/// A file that starts with a line holding the checksum of the rest.
pub struct CacheFile(Option<PathBuf>);

impl CacheFile {
    /// The file that holds `subject` for whatever `key` describes.
    pub fn new(folder: Option<&Path>, subject: &str, key: &str) -> Self {
        let name = format!("{subject}-v{VERSION}-{}", &checksum(key.as_bytes())[..16]);
        CacheFile(folder.map(|folder| folder.join(name)))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.0.as_ref()?).ok()?;
        let contents = bytes.split_off(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        (bytes.trim_ascii_end() == checksum(&contents).as_bytes()).then_some(contents)
    }

    /// Replaces the file atomically, and says whether that worked.
    pub fn write(&self, contents: &[u8]) -> bool {
        let write = || {
            let path = self.0.as_ref()?;
            std::fs::create_dir_all(path.parent()?).ok()?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
            writeln!(file, "{}", checksum(contents)).ok()?;
            file.write_all(contents).ok()?;
            file.persist(path).ok()
        };
        write().is_some()
    }
}

fn checksum(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_intact_file_with_the_same_key_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = CacheFile::new(Some(folder.path()), "tuning", "one driver");
        assert!(file.write(b"two\nlines"));
        assert_eq!(file.read().unwrap(), b"two\nlines");
        assert_eq!(CacheFile::new(Some(folder.path()), "tuning", "another driver").read(), None);

        let path = file.0.as_ref().unwrap();
        let whole = std::fs::read(path).unwrap();
        for length in 0..whole.len() {
            std::fs::write(path, &whole[..length]).unwrap();
            assert_eq!(file.read(), None);
        }
        assert!(!CacheFile::new(Some(&path.join("below a file")), "tuning", "").write(b"lost"));
    }
}
