//! Which path does what, and what happens to every request.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::handler::Handler;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::access::check_origin;
use super::failure::Failure;
use super::{App, api, downloads, files, libre_translate, metrics, opus_cat, page};

const OPENAPI: &str = include_str!("openapi.json");

pub fn router(app: Arc<App>) -> Router {
    let wrong_method =
        async || Failure::new(StatusCode::METHOD_NOT_ALLOWED, "see /openapi.json for the method");
    page::routes()
        .route("/health", get(async || Json(json!({"status": "ok"}))))
        .route("/metrics", get(metrics::show))
        .route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .route("/v1/languages", get(api::languages))
        .route("/v1/translate", post(api::translate))
        .route("/v1/edit", post(api::edit))
        .route("/v1/estimate", post(api::estimate))
        .route("/v1/complete", post(api::complete))
        .route("/v1/files/translate", post(files::translate))
        .route("/v1/files/edit", post(files::edit))
        .route("/v1/files/apply", post(files::apply))
        .route("/translate", post(libre_translate::translate))
        // Weblate ends its paths with a slash.
        .route("/translate/", post(libre_translate::translate))
        .route("/languages", get(libre_translate::languages))
        .route("/languages/", get(libre_translate::languages))
        .route("/detect", post(libre_translate::detect))
        .route("/translate_file", post(libre_translate::translate_file))
        .route("/download_file/{token}", get(downloads::fetch))
        .route("/frontend/settings", get(libre_translate::settings))
        .method_not_allowed_fallback(wrong_method)
        .fallback(unmatched)
        .layer(DefaultBodyLimit::max(app.limits.upload_bytes))
        .layer(from_fn_with_state(app.clone(), oversee))
        .with_state(app)
}

/// OPUS-CAT's paths come in any letter case, which the router cannot match.
async fn unmatched(State(app): State<Arc<App>>, request: Request) -> Response {
    if request.uri().path().to_ascii_lowercase().starts_with("/mtrestservice/") {
        return opus_cat::serve.call(request, app).await;
    }
    Failure::new(StatusCode::NOT_FOUND, "there is no such path; see /openapi.json").into_response()
}

async fn oversee(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let mut response = match check_origin(&request, &app.config) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    app.metrics.count_response(response.status(), start.elapsed());
    // Only a complaint about a request can quote it.
    if let Some(Failure { status, message }) = response.extensions().get()
        && status.is_server_error()
    {
        (app.config.log)(format!("error: {message}"));
    }
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
