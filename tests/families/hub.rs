//! Downloads from a stand-in for the hub on the loopback interface.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use tempfile::TempDir;

use crate::support::{assert_contains, fails, fixture, load, postedit, succeeds};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// What goes wrong with the body of `model.safetensors`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    Disconnect,
    Stall,
    ErrorPage,
}

#[derive(Default)]
struct State {
    fault: Fault,
    requests: Vec<String>,
}

/// Serves each fixture as `tiny/<name>`, to a program with an empty cache.
struct Hub {
    address: String,
    state: Arc<Mutex<State>>,
    home: TempDir,
}

impl Hub {
    fn start(fault: Fault) -> Hub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { fault, ..State::default() }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || answer(stream, &state));
            }
        });
        Hub { address, state, home: TempDir::new().unwrap() }
    }

    fn connect(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.env("HF_ENDPOINT", &self.address).env_remove("HF_HUB_OFFLINE").args(arguments);
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.connect(postedit(self.home.path()), arguments)
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// The files whose bodies were asked for since the last call.
    fn take_downloads(&self) -> Vec<String> {
        let requests = self.take_requests().into_iter().filter(|line| line.starts_with("GET"));
        requests.map(|line| line.rsplit('/').next().unwrap().to_owned()).collect()
    }

    fn snapshot(&self, name: &str) -> PathBuf {
        self.home.path().join(format!("hub/models--tiny--{name}/snapshots/{COMMIT}"))
    }

    /// After a failed pull of `tiny/t5`, nothing of its weights is left and a retry finishes it.
    fn assert_recovers(&self) {
        assert!(largest_file(self.home.path()) < 20_000);
        assert!(!succeeds(&mut self.command(&["models"])).contains("tiny/t5"));
        *self.state.lock().unwrap() = State::default();
        succeeds(&mut self.command(&["models", "pull", "tiny/t5"]));
        assert_eq!(self.take_downloads(), ["config.json", "model.safetensors"]);
        let weights = |folder: PathBuf| fs::read(folder.join("model.safetensors")).unwrap();
        assert!(weights(self.snapshot("t5")) == weights(fixture("t5")));
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some((request, _version)) = head.first().and_then(|line| line.rsplit_once(' ')) else {
        return Ok(());
    };
    let mut fault = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.to_owned());
        state.fault
    };
    let parts: Vec<&str> = request.split('/').collect();
    let (is_get, file) = (parts[0] == "GET ", parts[parts.len() - 1]);
    if !is_get || file != "model.safetensors" {
        fault = Fault::None;
    }
    let (status, body) = match fs::read(fixture(parts[2]).join(file)) {
        _ if parts[1] != "tiny" => ("401 Unauthorized", Vec::new()),
        _ if fault == Fault::ErrorPage => ("403 Forbidden", b"the link has expired".to_vec()),
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    let mut tag = DefaultHasher::new();
    body.hash(&mut tag);
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nETag: \"{:x}\"\r\n\
         X-Repo-Commit: {COMMIT}\r\nConnection: close\r\n\r\n",
        body.len(),
        tag.finish()
    )?;
    match fault {
        _ if !is_get => Ok(()),
        Fault::None | Fault::ErrorPage => stream.write_all(&body),
        Fault::Disconnect => stream.write_all(&body[..body.len() / 2]),
        Fault::Stall => {
            stream.write_all(&body[..body.len() / 2])?;
            stream.read(&mut [0]).map(drop)
        }
    }
}

fn largest_file(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let sizes = entries.map(|entry| match entry.metadata().unwrap() {
        metadata if metadata.is_dir() => largest_file(&entry.path()),
        metadata => metadata.len(),
    });
    sizes.max().unwrap_or(0)
}

#[test]
fn a_model_is_fetched_once_and_then_needs_no_network() {
    let hub = Hub::start(Fault::None);
    succeeds(&mut hub.command(&["models", "pull", "tiny/marian"]));
    let needed =
        "config.json tokenizer_config.json source.spm target.spm vocab.json pytorch_model.bin";
    assert_eq!(hub.take_downloads().join(" "), needed);
    assert_eq!(load(&hub.snapshot("marian")).transformer, load(&fixture("marian")).transformer);

    succeeds(&mut hub.command(&["models", "pull", "tiny/marian"]));
    assert_contains(&succeeds(&mut hub.command(&["models"])), "tiny/marian");
    succeeds(&mut hub.command(&["models", "remove", "tiny/marian"]));
    assert!(!hub.snapshot("marian").exists());
    assert_eq!(hub.take_requests(), [""; 0]);
}

#[test]
fn shards_are_fetched_by_their_index() {
    let hub = Hub::start(Fault::None);
    succeeds(&mut hub.command(&["models", "pull", "tiny/mt5"]));
    assert_eq!(load(&hub.snapshot("mt5")).transformer, load(&fixture("mt5")).transformer);
}

#[test]
fn an_absent_model_is_named() {
    let hub = Hub::start(Fault::None);
    let absent = fails(&mut hub.command(&["models", "pull", "tiny/t6"]));
    assert_contains(&absent, "there is no folder `tiny/t6`, and the hub has no model");
    assert_contains(&fails(&mut hub.command(&["models", "pull", "private/t5"])), "HF_TOKEN");
}

#[test]
fn the_offline_switch_keeps_off_the_network() {
    let hub = Hub::start(Fault::None);
    fails(hub.command(&["models", "pull", "tiny/t5"]).env("HF_HUB_OFFLINE", "TRUE"));
    assert_eq!(hub.take_requests(), [""; 0]);
}

#[test]
fn a_broken_transfer_leaves_no_damaged_file() {
    for (fault, cause) in [
        (Fault::Disconnect, "end of file"),
        (Fault::ErrorPage, "got 20 bytes instead of"),
        (Fault::Stall, "the hub sent nothing for 2 s"),
    ] {
        let hub = Hub::start(fault);
        let mut pull = hub.command(&["models", "pull", "tiny/t5"]);
        if fault == Fault::Stall {
            pull.env("HF_HUB_DOWNLOAD_TIMEOUT", "2");
        }
        let message = fails(&mut pull);
        assert_contains(&message, "cannot download model.safetensors of tiny/t5");
        assert_contains(&message, cause);
        hub.assert_recovers();
    }
}

#[test]
fn a_killed_download_is_finished_by_the_next() {
    let hub = Hub::start(Fault::Stall);
    let mut pull = hub.command(&["models", "pull", "tiny/t5"]).spawn().unwrap();
    while !hub.take_downloads().iter().any(|file| file == "model.safetensors") {
        assert_eq!(pull.try_wait().unwrap(), None);
        thread::sleep(std::time::Duration::from_millis(10));
    }
    pull.kill().unwrap();
    pull.wait().unwrap();
    assert!(!hub.snapshot("t5").join("model.safetensors").exists());
    *hub.state.lock().unwrap() = State::default();
    succeeds(&mut hub.command(&["models", "pull", "tiny/t5"]));
    assert_eq!(load(&hub.snapshot("t5")).transformer, load(&fixture("t5")).transformer);
}

/// A limit on file size makes writes fail as a full disk does, and needs no privileges.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_no_damaged_file() {
    let hub = Hub::start(Fault::None);
    let script = r#"trap '' XFSZ; ulimit -f 40; exec "$0" models pull tiny/t5"#;
    let shell = crate::support::isolated("sh", hub.home.path());
    let message = fails(&mut hub.connect(shell, &["-c", script, env!("CARGO_BIN_EXE_postedit")]));
    assert_contains(&message, "cannot download model.safetensors of tiny/t5: File too large");
    hub.assert_recovers();
}

#[test]
fn two_processes_share_one_download() {
    let hub = Hub::start(Fault::None);
    let start =
        || hub.command(&["models", "pull", "tiny/t5"]).stderr(Stdio::null()).spawn().unwrap();
    for mut pull in [start(), start()] {
        assert!(pull.wait().unwrap().success());
    }
    assert_eq!(hub.take_downloads().iter().filter(|file| *file == "model.safetensors").count(), 1);
}
