//! A server on a free loopback port, and a client plain enough to misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;

use crate::support::{Folder, repository};

pub const SOURCES: [&str; 3] =
    ["The gate is open.", "Turn the <b>printer</b> off. Wait %d seconds.", "A bridge"];
pub const DRAFTS: [&str; 3] =
    ["Das Tor ist offen.", "Den <b>Drucker</b> aus. Warte %d Sekunden.", "Eine Brücke"];
pub const XLIFF: &str = r#"<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Open the <g id="1">gate</g>.</source></trans-unit>
<trans-unit id="2"><source>The bridge is old.</source></trans-unit>
</body></file></xliff>
"#;
const DEVICE: &str = "--device cpu --precision f32 --offline";

/// A folder with the tiny models, and [`SOURCES`], [`DRAFTS`] and [`XLIFF`] as files.
pub fn desk() -> Folder {
    let [en, de] = [SOURCES, DRAFTS].map(|lines| lines.join("\n") + "\n");
    let folder = Folder::with(&[("en", &en), ("de", &de), ("job.xlf", XLIFF)]);
    for model in ["t5", "t5-editor", "m2m100", "transquest-micro"] {
        let fixture = repository("tests/fixtures/models").join(model);
        std::os::unix::fs::symlink(fixture, folder.path(model)).unwrap();
    }
    folder
}

pub struct Server {
    pub folder: Folder,
    pub address: String,
    process: Child,
    log: BufReader<ChildStderr>,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    pub fn start(options: &str) -> Self {
        Server::start_in(desk(), options)
    }

    pub fn start_in(folder: Folder, options: &str) -> Self {
        let models = "--model t5 --editor t5-editor --estimator transquest-micro";
        let arguments = format!("serve --port 0 {models} {DEVICE} {options}");
        let mut process = Command::new(env!("CARGO_BIN_EXE_postedit"))
            .args(arguments.split_whitespace())
            .current_dir(folder.path(""))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(process.stderr.take().unwrap());
        let mut server = Server { folder, address: String::new(), process, log };
        server.address = server.await_log("Listening on http://");
        server
    }

    /// Returns the rest of the next line that starts so.
    pub fn await_log(&mut self, start: &str) -> String {
        let mut seen = Vec::new();
        for line in self.log.by_ref().lines().map(Result::unwrap) {
            match line.strip_prefix(start) {
                Some(rest) => return rest.to_owned(),
                None => seen.push(line),
            }
        }
        panic!("the server ended: {seen:?}")
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("kill").arg(self.process.id().to_string()).status().unwrap().success()
        );
    }

    /// Waits for a clean exit, and returns the rest of the log.
    pub fn ended(&mut self) -> String {
        assert!(self.process.wait().unwrap().success());
        std::io::read_to_string(&mut self.log).unwrap()
    }

    /// What the command line prints, with the same model and device.
    pub fn expected(&self, command: &str) -> String {
        let model = match command.split(' ').next() {
            Some("edit") => "t5-editor",
            Some("estimate") => "transquest-micro",
            _ => "t5",
        };
        self.folder.succeed(&format!("{command} --from en --to de --model {model} {DEVICE}")).0
    }

    pub fn expected_lines(&self, command: &str) -> Vec<String> {
        self.expected(command).lines().map(String::from).collect()
    }

    /// Sends all of a request but its body. `line` is its method and path.
    pub fn open(&self, line: &str, headers: &[&str], length: usize) -> TcpStream {
        let mut head = format!("{line} HTTP/1.1\r\nConnection: close\r\n");
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            head += &format!("Host: {}\r\n", self.address);
        }
        headers.iter().for_each(|header| head += &format!("{header}\r\n"));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{head}Content-Length: {length}\r\n\r\n").as_bytes()).unwrap();
        stream
    }

    /// Like [`Server::open`], and waits until the server has accepted the request.
    pub fn hold(&self, line: &str, length: usize) -> TcpStream {
        let mut stream = self.open(line, &["Expect: 100-continue"], length);
        let mut go_on = *b"HTTP/1.1 100 Continue\r\n\r\n";
        stream.read_exact(&mut go_on).unwrap();
        assert!(go_on.starts_with(b"HTTP/1.1 100"));
        stream
    }

    pub fn send(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        Reply::after(self.open(line, headers, body.len()), body)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(&format!("POST {path}"), &["Content-Type: application/json"], &body.to_string())
    }

    /// Each part is a field's name, a file's name or nothing, and the content.
    pub fn upload(&self, path: &str, parts: &[(&str, &str, &str)]) -> Reply {
        let mut body = String::new();
        for (field, name, content) in parts {
            let name = if name.is_empty() { String::new() } else { format!("; filename={name:?}") };
            let disposition = format!("Content-Disposition: form-data; name={field:?}{name}");
            body += &format!("--cut\r\n{disposition}\r\n\r\n{content}\r\n");
        }
        let kind = "Content-Type: multipart/form-data; boundary=cut";
        self.send(&format!("POST {path}"), &[kind], &(body + "--cut--\r\n"))
    }

    pub fn metric(&self, name: &str) -> f64 {
        let (all, name) = (self.get("/metrics").body, format!("postedit_{name} "));
        all.lines().find_map(|line| line.strip_prefix(&name)).unwrap().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Reply {
    /// Sends the body, and reads the answer.
    pub fn after(mut stream: TcpStream, body: &str) -> Self {
        stream.write_all(body.as_bytes()).unwrap();
        // A refusal may leave some of the request unread, which ends the connection with a reset.
        let mut reply = Vec::new();
        _ = stream.read_to_end(&mut reply);
        let reply = String::from_utf8(reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub fn json(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) {
        let error = serde_json::from_str::<Value>(&self.body).unwrap()["error"].take();
        assert!(self.status == status, "{}: {}", self.status, self.body);
        assert!(error.as_str().unwrap().contains(cause), "{error}");
    }
}

/// One field of each object in a list.
pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}
