//! The server's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use crate::model::LoadOptions;

/// What to serve, and to whom. No request can change any of it.
pub struct Config {
    /// Where to listen. Any address but loopback needs a key.
    pub address: SocketAddr,
    /// Clients must send it, if it is set.
    pub api_key: Option<String>,
    /// Names that clients may call the server by, besides `localhost` and its address.
    pub hosts: Vec<String>,
    /// Translation models; the first that knows a pair serves it. None means the catalogue's.
    pub models: Vec<String>,
    /// Editors, which come before the built-in ones.
    pub editors: Vec<String>,
    /// Replaces the built-in estimator.
    pub estimator: Option<String>,
    /// The only source languages to serve. None means all that the models know.
    pub from: Vec<String>,
    /// The only target languages to serve.
    pub to: Vec<String>,
    /// Replaces each translation model's own beam.
    pub beam: Option<usize>,
    /// Terms, read for each pair when its model loads.
    pub glossary: Option<PathBuf>,
    /// Replacements, made in every language.
    pub rules: Option<PathBuf>,
    /// The device, and whether models may be downloaded.
    pub load: LoadOptions,
    /// Replaces the number of rows that the device would choose for a step.
    pub batch_rows: Option<usize>,
    /// Models of each kind that stay loaded. The one that was used longest ago makes room.
    pub max_models: u16,
    /// Requests that may run or wait at once.
    pub max_requests: u16,
    /// The size of an upload, in MiB.
    pub max_upload: u16,
    /// Gets a line for each model loaded, warning and failure of the server, and never any text
    /// of a request.
    pub log: fn(String),
}

impl Default for Config {
    fn default() -> Self {
        Config {
            address: (Ipv4Addr::LOCALHOST, 5000).into(),
            api_key: None,
            hosts: Vec::new(),
            models: Vec::new(),
            editors: Vec::new(),
            estimator: None,
            from: Vec::new(),
            to: Vec::new(),
            beam: None,
            glossary: None,
            rules: None,
            load: LoadOptions::default(),
            batch_rows: None,
            max_models: 4,
            max_requests: 256,
            max_upload: 16,
            log: drop,
        }
    }
}
