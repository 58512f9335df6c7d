//! Fixtures, their references, and copies to spoil.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use postedit::compute::{DeviceChoice, Precision};
use postedit::model::{LoadOptions, Model};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;

/// The tiny models.
pub const TINY: [&str; 13] = [
    "t5",
    "t5-editor",
    "mt5",
    "madlad",
    "marian",
    "marian-separate",
    "m2m100",
    "nllb",
    "bart",
    "mbart",
    "mbart50",
    "bert",
    "xlm-roberta",
];

/// What Transformers computed for a model.
#[derive(Deserialize)]
pub struct Reference {
    pub from: Option<String>,
    pub to: Option<String>,
    pub texts: Vec<Tokenised>,
    #[serde(default)]
    pub cases: Vec<Case>,
    pub max_new_tokens: Option<usize>,
    /// The two texts that an encoder read.
    pub pair: Option<[String; 2]>,
    pub input: Vec<u32>,
    /// The target that the decoder was fed, or an encoder's token types.
    pub second_input: Vec<u32>,
    pub output: Sample,
}

#[derive(Deserialize)]
pub struct Tokenised {
    pub text: String,
    pub source: Vec<u32>,
    pub target: Vec<u32>,
    pub decoded: String,
}

#[derive(Deserialize)]
pub struct Case {
    pub text: String,
    pub input: Vec<u32>,
    pub greedy: Vec<u32>,
    pub beam: Vec<u32>,
}

/// Some rows and columns of the logits or hidden states.
#[derive(Deserialize)]
pub struct Sample {
    pub rows: Vec<usize>,
    pub column_step: usize,
    pub values: Vec<Vec<f32>>,
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models").join(name)
}

pub fn reference<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&fs::read(fixture(&format!("references/{name}.json"))).unwrap()).unwrap()
}

pub fn on(device: DeviceChoice) -> LoadOptions {
    LoadOptions { device, precision: Some(Precision::F32), ..LoadOptions::default() }
}

pub fn load(folder: &Path) -> Model {
    Model::load(folder.to_str().unwrap(), &on(DeviceChoice::Cpu)).unwrap()
}

/// An error with its causes, as the command line prints it.
pub fn message<T>(result: Result<T, impl Error + Send + Sync + 'static>) -> String {
    format!("{:#}", anyhow::Error::new(result.err().expect("an error")))
}

pub fn load_error(folder: &Path) -> String {
    message(Model::load(folder.to_str().unwrap(), &on(DeviceChoice::Cpu)))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// A fixture's files in a folder of their own.
pub struct Copy(TempDir);

impl Copy {
    pub fn of(name: &str) -> Copy {
        let copy = Copy(TempDir::new().unwrap());
        for file in fs::read_dir(fixture(name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.join(file.file_name())).unwrap();
        }
        if copy.join("adapter_config.json").exists() {
            copy.set("adapter_config.json", "base_model_name_or_path", fixture("t5").to_str());
        }
        copy
    }

    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&fs::read(self.join(file)).unwrap()).unwrap();
        change(&mut value);
        fs::write(self.join(file), value.to_string()).unwrap();
    }

    pub fn set(&self, file: &str, key: &str, value: impl Into<Value>) {
        self.edit(file, |settings| settings[key] = value.into());
    }

    /// Gives a tensor of a safetensors file another name of the same length.
    pub fn rename_tensor(&self, file: &str, old: &str, new: &str) {
        let mut bytes = fs::read(self.join(file)).unwrap();
        let start = memchr::memmem::find(&bytes, old.as_bytes()).unwrap();
        bytes[start..start + old.len()].copy_from_slice(new.as_bytes());
        fs::write(self.join(file), bytes).unwrap();
    }
}

impl std::ops::Deref for Copy {
    type Target = Path;

    fn deref(&self) -> &Path {
        self.0.path()
    }
}

/// The program, with `home` for its Hugging Face cache and with no network unless a test adds one.
pub fn postedit(home: &Path) -> Command {
    isolated(env!("CARGO_BIN_EXE_postedit"), home)
}

pub fn isolated(program: &str, home: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("HF_") || upper.starts_with("HUGGING") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.env("HF_HOME", home).env("HF_HUB_OFFLINE", "1").current_dir(home);
    command
}

/// Standard output of a command that must succeed.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Standard error of a command that must fail without a panic.
#[track_caller]
pub fn fails(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert_eq!(status.code(), Some(1), "{stderr}");
    stderr
}
