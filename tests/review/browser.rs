//! Drives headless Chromium through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Folder;

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --window-size=1280,800";

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    /// Events that nothing has waited for yet.
    events: Vec<Value>,
    session: Value,
    calls: u64,
    folder: Folder,
}

impl Browser {
    /// Starts `$CHROMIUM`, or else `chromium`.
    pub fn start() -> Self {
        let folder = Folder::with(&[]);
        let is_root = folder.path("").metadata().unwrap().uid() == 0;
        // Chromium wants its pipe on descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")))
            .arg(format!("--user-data-dir={}", folder.path("profile").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let pipe = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            let mut messages = pipe.split(0).map_while(Result::ok);
            messages.try_for_each(|message| sender.send(serde_json::from_slice(&message).unwrap()))
        });
        let mut browser =
            Browser { process, messages, events: vec![], session: Value::Null, calls: 0, folder };
        let downloads = json!({
            "behavior": "allowAndName", "downloadPath": browser.folder.path(""), "eventsEnabled": true,
        });
        browser.call("Browser.setDownloadBehavior", downloads);
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", tab)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let id = self.calls;
        let mut request = json!({"id": id, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes()).expect("Chromium is running");
        let mut reply = self.wait(|message| message["id"] == id);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    /// Fails on any error in the page, a breach of its content policy included.
    fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.events.iter().position(&is_wanted) {
            return self.events.remove(position);
        }
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("Chromium is running");
            let is_error = message["method"] == "Runtime.exceptionThrown"
                || message["params"]["entry"]["level"] == "error";
            assert!(!is_error, "{message:#}");
            if is_wanted(&message) {
                return message;
            }
            self.events.push(message);
        }
    }

    /// Opens a page from a file, as a reviewer would.
    pub fn open(&mut self, page: &[u8]) {
        self.folder.write("review.html", page);
        self.visit(&format!("file://{}", self.folder.path("review.html").display()));
    }

    pub fn visit(&mut self, url: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({"url": url}));
        self.wait(|message| message["method"] == "Page.loadEventFired");
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply:#}");
        reply["result"]["value"].take()
    }

    /// The text of every element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        serde_json::from_value(self.evaluate(&format!("{all}.map((node) => node.textContent)")))
            .unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({selector:?}).click()"));
    }

    /// Presses keys such as `a Enter Control+s`.
    pub fn press(&mut self, keys: &str) {
        for chord in keys.split(' ') {
            let (modifier, key) = chord.split_once('+').unwrap_or(("", chord));
            let modifiers = match modifier {
                "Control" => 2,
                "Shift" => 8,
                _ => 0,
            };
            for kind in ["rawKeyDown", "keyUp"] {
                let event = json!({"type": kind, "key": key, "modifiers": modifiers});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    /// Types over the text of the box that has the focus.
    pub fn overtype(&mut self, text: &str) {
        self.evaluate("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses the keys for exporting, and returns the downloaded file.
    pub fn export(&mut self) -> String {
        self.press("Control+s");
        self.downloaded()
    }

    /// Waits for a download, and returns the file.
    pub fn downloaded(&mut self) -> String {
        let done = self.wait(|message| {
            message["method"] == "Browser.downloadProgress"
                && message["params"]["state"] == "completed"
        });
        self.folder.read(done["params"]["guid"].as_str().unwrap())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, at which Chromium exits.
        let _ = self.process.wait();
    }
}
