use std::path::{Path, PathBuf};
use std::process::Command;

pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn tiny(model: &str) -> String {
    repository(&format!("tests/fixtures/models/{model}"))
}

pub fn shared(path: &str) -> String {
    repository(&format!("../shared/{path}"))
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{:?}: {error}", path.as_ref()))
}

/// A folder in which the program runs.
pub struct Desk(tempfile::TempDir);

pub struct Ran {
    pub succeeded: bool,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Desk(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes the first `count` lines of `file` under `name`.
    pub fn write_head(&self, name: &str, file: &str, count: usize) -> &Self {
        self.write(name, read(file).split_inclusive('\n').take(count).collect::<String>())
    }

    /// Splits `words` at spaces. `more` holds the arguments that may have spaces of their own.
    pub fn run(&self, words: &str, more: &[&str]) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_postedit"));
        command.current_dir(self.0.path()).env("POSTEDIT_DEVICE", "cpu");
        let output = command.args(words.split(' ')).args(more).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Ran { succeeded: output.status.success(), out, err }
    }
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.succeeded, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) {
        assert!(!self.succeeded && !self.err.contains("panicked"), "{}", self.err);
        assert!(parts.iter().all(|part| self.err.contains(part)), "{}", self.err);
    }
}
