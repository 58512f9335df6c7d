//! The `serve` command.

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use postedit::server::{Config, Server};

use super::device::DeviceArgs;
use super::note;

const EXAMPLES: &str = "\
Examples:
  postedit serve                           any pair in the catalogue, at http://127.0.0.1:5000
  postedit serve --port 8500               where OPUS-CAT's plugins look
  postedit serve --from en --to de --model google-t5/t5-small --glossary terms.tbx
  POSTEDIT_API_KEY=$(cat key) postedit serve --host 0.0.0.0 --allow-host mt.example.org";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Address to listen on; any but loopback needs an API key
    #[arg(long, value_name = "ADDRESS", default_value_t = Config::default().address.ip())]
    host: IpAddr,
    /// Port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = Config::default().address.port())]
    port: u16,
    /// Key that clients must send; prefer the variable, since others can see a command line
    #[arg(long, value_name = "KEY", env = "POSTEDIT_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// Name that clients may call the server by, besides localhost and its address; repeatable
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    /// Serve only these source languages, such as en,fr [default: all that the models know]
    #[arg(long, value_name = "LANGS", value_delimiter = ',', help_heading = "Models")]
    from: Vec<String>,
    /// Serve only these target languages
    #[arg(long, value_name = "LANGS", value_delimiter = ',', help_heading = "Models")]
    to: Vec<String>,
    /// Translation model; of several, the first that knows a pair serves it [default: by pair]
    #[arg(long, value_name = "ID|DIR", help_heading = "Models")]
    model: Vec<String>,
    /// Editor to use for its language pair; repeatable [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", help_heading = "Models")]
    editor: Vec<String>,
    /// Quality estimator [default: the built-in one]
    #[arg(long, value_name = "ID|DIR", help_heading = "Models")]
    estimator: Option<String>,
    /// Hypotheses kept at each step of a translation [default: the model's, or 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=64), help_heading = "Models")]
    beam: Option<u16>,
    /// Required, forbidden and do-not-translate terms (CSV, TSV or TBX)
    #[arg(long, value_name = "FILE", requires_all = ["from", "to"], help_heading = "Models")]
    glossary: Option<PathBuf>,
    /// Your own replacements, made after the model's work (CSV or TSV)
    #[arg(long, value_name = "FILE", help_heading = "Models")]
    rules: Option<PathBuf>,

    /// Requests that may run or wait at once; more get status 429
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), help_heading = "Limits")]
    #[arg(default_value_t = Config::default().max_requests)]
    max_requests: u16,
    /// Size of an upload in MiB; a larger one gets status 413
    #[arg(long, value_name = "MIB", value_parser = value_parser!(u16).range(1..=1024), help_heading = "Limits")]
    #[arg(default_value_t = Config::default().max_upload)]
    max_upload: u16,
    /// Language pairs that stay loaded for each task
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), help_heading = "Limits")]
    #[arg(default_value_t = Config::default().max_models)]
    max_models: u16,

    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let server = Server::bind(Config {
        address: (args.host, args.port).into(),
        api_key: args.api_key,
        hosts: args.allow_host,
        models: args.model,
        editors: args.editor,
        estimator: args.estimator,
        from: args.from,
        to: args.to,
        beam: args.beam.map(usize::from),
        glossary: args.glossary,
        rules: args.rules,
        load: args.device.load_options(),
        batch_rows: args.device.batch_rows.map(usize::from),
        max_models: args.max_models,
        max_requests: args.max_requests,
        max_upload: args.max_upload,
        log: note,
    })?;
    note(format!("Listening on http://{}", server.address()));
    Ok(server.run()?)
}
