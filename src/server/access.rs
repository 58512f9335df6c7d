//! Who may ask.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use serde_json::Value;
use subtle::ConstantTimeEq;

use super::Config;
use super::failure::{Failure, Result};

/// Looks for the key in the `Authorization` header and among some of the request's `fields`.
pub fn check_key(config: &Config, headers: &HeaderMap, fields: &[Value]) -> Result<()> {
    let Some(key) = &config.api_key else { return Ok(()) };
    let header = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = header.and_then(|value| value.split_whitespace().nth(1));
    let mut sent = fields.iter().filter_map(Value::as_str).chain(bearer);
    match sent.any(|sent| sent.as_bytes().ct_eq(key.as_bytes()).into()) {
        true => Ok(()),
        false => Err(Failure::forbidden("the API key is missing or wrong")),
    }
}

/// Keeps out the pages of other sites, which a browser on this machine could be showing.
pub fn check_origin(request: &Request, config: &Config) -> Result<()> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(header::HOST.as_str()).unwrap_or_default();
    if !host.parse().is_ok_and(|host: Authority| is_own(host.host(), config)) {
        return Err(Failure::forbidden("the server does not go by this name; see --allow-host"));
    }
    let is_own_origin = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host))
    };
    // Images and links send no origin. A link to the page is harmless.
    let is_from_here = |site| matches!(site, "same-origin" | "none") || request.uri().path() == "/";
    match header(header::ORIGIN.as_str()).is_none_or(is_own_origin)
        && header("sec-fetch-site").is_none_or(is_from_here)
    {
        true => Ok(()),
        false => Err(Failure::forbidden("pages of other origins may not use this server")),
    }
}

/// Anyone can point a name of theirs at this machine, and their pages would then share its origin.
fn is_own(host: &str, config: &Config) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) if address.is_loopback() || !config.address.ip().is_loopback() => true,
        _ => {
            let mut names = config.hosts.iter().map(String::as_str).chain(["localhost"]);
            names.any(|name| name.eq_ignore_ascii_case(host))
        }
    }
}
