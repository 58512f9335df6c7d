//! A scratch folder to run the program in.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `postedit` with arguments that contain no spaces.
    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_postedit"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).output().unwrap()
    }

    /// Standard output and standard error of a run that must succeed.
    pub fn succeed(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.run(arguments);
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(status.success(), "{arguments}: {stderr}");
        (String::from_utf8(stdout).unwrap(), stderr)
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeed(arguments).0).unwrap()
    }

    /// Checks that a run fails with a message that has all these parts, and prints no data.
    #[track_caller]
    pub fn refuse(&self, arguments: &str, parts: &[&str]) {
        let Output { status, stdout, stderr } = self.run(arguments);
        let stderr = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{arguments}: {status}, {stderr}");
        assert!(stdout.is_empty(), "{arguments}");
        assert!(parts.iter().all(|part| stderr.contains(part)), "{arguments}: {stderr}");
    }
}

pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
pub fn assert_close(found: &Value, expected: f64, what: &str) {
    let close = found.as_f64().is_some_and(|found| (found - expected).abs() < 1e-6);
    assert!(close, "{what}: {found} is not {expected}");
}
