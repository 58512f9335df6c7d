//! The page at `/`. It sends text or a file, and shows the review page that comes back in a frame.

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::Html;
use axum::routing::get;

use super::App;
use crate::report::page::policy;

const PAGE: &str = include_str!("index.html");
const STYLE: &str = concat!(include_str!("../../report/page/base.css"), include_str!("desk.css"));
const SCRIPT: &str = concat!(include_str!("../../report/page/dom.js"), include_str!("desk.js"));

pub fn routes() -> Router<Arc<App>> {
    // The frame inherits this policy, so it must allow the review page too.
    let policy = policy(" 'self'")
        + "; connect-src 'self'; frame-src blob:; img-src data:; frame-ancestors 'self'";
    Router::new()
        .route("/", get(([(CONTENT_SECURITY_POLICY, policy)], Html(PAGE))))
        .route("/desk.css", get(([(CONTENT_TYPE, "text/css; charset=utf-8")], STYLE)))
        .route("/desk.js", get(([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT)))
}
