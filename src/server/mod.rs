//! The HTTP server: LibreTranslate's and OPUS-CAT's APIs, an API of its own, and a page.
//!
//! Each request runs the usual guarded task on a thread of its own. Only the bare sentences go to
//! the model's thread, which takes those of all waiting requests together, in short rounds.
//!
//! ```no_run
//! use postedit::server::{Config, Server};
//!
//! let server = Server::bind(Config::default())?;
//! println!("http://{}", server.address());
//! server.run()?;
//! # Ok::<(), postedit::server::Error>(())
//! ```

mod access;
mod api;
mod call;
mod config;
mod detect;
mod downloads;
mod failure;
mod files;
mod libre_translate;
mod limits;
mod metrics;
mod models;
mod offers;
mod opus_cat;
mod page;
mod rounds;
mod routes;
mod shared;
mod shelf;
mod word_links;

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::time::sleep;

pub use config::Config;
use downloads::Downloads;
use limits::Limits;
use metrics::Metrics;
use models::Models;

const MIN_KEY_LENGTH: usize = 16;
/// How long a stopping server waits for clients that are slow to send or to read.
const LAST_CALL: Duration = Duration::from_secs(5);

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Other machines could reach it, and it has no key.
    #[error("other machines can reach {0}, so it needs an API key; set POSTEDIT_API_KEY")]
    NeedsKey(SocketAddr),
    /// The key is easy to guess, or cannot be sent in a header.
    #[error("the API key must have at least {MIN_KEY_LENGTH} ASCII characters and no spaces")]
    WeakKey,
    /// The address is taken or is not this machine's.
    #[error("cannot listen on {address}")]
    Listen {
        /// The address that was asked for.
        address: SocketAddr,
        /// The system's reason.
        source: io::Error,
    },
    /// A model, a glossary or the rules could not be loaded.
    #[error("{0}")]
    Load(String),
    /// The system refused a thread or a signal handler.
    #[error("cannot start the server")]
    System(#[from] io::Error),
}

/// What all requests share.
struct App {
    config: Arc<Config>,
    models: Models,
    limits: Limits,
    downloads: Downloads,
    metrics: Arc<Metrics>,
}

/// A server that holds its port and has checked its models.
pub struct Server {
    app: Arc<App>,
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    signals: watch::Receiver<usize>,
}

impl Server {
    /// Opens the port and loads the models that were named. From here on, an interrupt or a
    /// termination signal is the server's to handle.
    pub fn bind(config: Config) -> Result<Self, Error> {
        let address = config.address;
        let is_strong = |key: &str| {
            key.len() >= MIN_KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_graphic())
        };
        match &config.api_key {
            None if !address.ip().is_loopback() => return Err(Error::NeedsKey(address)),
            Some(key) if !is_strong(key) => return Err(Error::WeakKey),
            _ => {}
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(usize::from(config.max_requests) + 1)
            .enable_all()
            .build()?;
        let listener = runtime.block_on(TcpListener::bind(address));
        let listener = listener.map_err(|source| Error::Listen { address, source })?;

        let (config, metrics) = (Arc::new(config), Arc::<Metrics>::default());
        let models = Models::new(config.clone(), metrics.clone())
            .map_err(|failure| Error::Load(failure.message))?;
        let (limits, downloads) = (Limits::new(&config), Downloads::default());
        Ok(Server {
            app: Arc::new(App { config, models, limits, downloads, metrics }),
            address: listener.local_addr()?,
            signals: runtime.block_on(async { count_signals() })?,
            runtime,
            listener,
        })
    }

    /// Where it listens, with the port that the system chose if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until a signal, then answers the requests that it has accepted. A second signal
    /// stops it at once.
    pub fn run(self) -> Result<(), Error> {
        let Server { app, runtime, listener, signals, .. } = self;
        let signal = |number| {
            let mut signals = signals.clone();
            async move { _ = signals.wait_for(|&count| count >= number).await }
        };
        let stragglers = async {
            signal(1).await;
            (app.config.log)(format!("Stopping; requests to finish: {}", app.limits.in_use()));
            while app.limits.in_use() > 0 {
                sleep(Duration::from_millis(100)).await;
            }
            sleep(LAST_CALL).await;
        };
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let server =
            axum::serve(listener, routes::router(app.clone())).with_graceful_shutdown(signal(1));
        let result = runtime.block_on(async {
            tokio::select! {
                result = server => result,
                () = stragglers => Ok(()),
                () = signal(2) => Ok(()),
            }
        });
        // Whatever still runs has no client, and may be a long download.
        runtime.shutdown_background();
        Ok(result?)
    }
}

/// Counts the requests to stop that the process gets.
fn count_signals() -> io::Result<watch::Receiver<usize>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    let (sender, receiver) = watch::channel(0);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            sender.send_modify(|count| *count += 1);
        }
    });
    Ok(receiver)
}

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
