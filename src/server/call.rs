//! A request that is within the limits, has been read, and has the key if one is needed.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::timeout;

use super::App;
use super::access::check_key;
use super::failure::{Failure, Result};
use super::limits::{MAX_TEXT_BYTES, Place, oversized};
use super::rounds::Interest;

const BODY_TIME: Duration = Duration::from_secs(60);
const DRAIN_TIME: Duration = Duration::from_secs(5);
/// Where LibreTranslate's clients and OPUS-CAT's put a key.
const KEY_FIELDS: [&str; 3] = ["api_key", "apiKey", "tokenCode"];

/// A file in a form.
pub struct Upload {
    /// Without any folders. It is only ever shown, never used as a path.
    pub name: String,
    pub bytes: Bytes,
}

pub struct Call {
    pub app: Arc<App>,
    pub uploads: HashMap<String, Upload>,
    /// Ends when the client hangs up.
    pub interest: Interest,
    /// Those of the query and the body together.
    fields: Map<String, Value>,
    _place: Place,
}

impl FromRequest<Arc<App>> for Call {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let headers = request.headers().clone();
        let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let kind = kind.unwrap_or_default().to_ascii_lowercase();
        let is_multipart = kind.starts_with("multipart/");
        let limit = if is_multipart { app.limits.upload_bytes } else { MAX_TEXT_BYTES };
        let place = match app.limits.admit(request.body().size_hint().upper(), limit) {
            Ok(place) => place,
            Err(failure) => {
                tokio::spawn(timeout(DRAIN_TIME, drain(request.into_body())));
                return Err(failure);
            }
        };

        let (uploads, interest, fields) = Default::default();
        let mut call = Call { app: app.clone(), uploads, interest, fields, _place: place };
        call.read_form(request.uri().query().unwrap_or_default().as_bytes())?;
        let reading = async {
            if is_multipart {
                call.read_multipart(request).await
            } else {
                call.read_text(request.into_body(), &kind).await
            }
        };
        let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        timeout(BODY_TIME, reading).await.map_err(late)??;
        let keys: Vec<_> = KEY_FIELDS.iter().filter_map(|&name| call.fields.remove(name)).collect();
        check_key(&app.config, &headers, &keys)?;
        Ok(call)
    }
}

impl Call {
    /// Takes the fields.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(std::mem::take(&mut self.fields).into())
            .map_err(|error| Failure::bad(format!("invalid request: {:.300}", error.to_string())))
    }

    /// Does slow work on a thread of its own.
    pub async fn work<T: Send + 'static>(
        mut self,
        work: impl FnOnce(&mut Call) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // If the connection closes, this future is dropped and the holder with it.
        let holder = Arc::new(());
        self.interest = Interest::of(&holder);
        let done = tokio::task::spawn_blocking(move || work(&mut self)).await;
        // A panic's message could quote the text.
        done.map_err(|_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "the request crashed"))?
    }

    async fn read_text(&mut self, body: Body, kind: &str) -> Result<()> {
        let is_sized = body.size_hint().upper().is_some();
        let body = to_bytes(body, MAX_TEXT_BYTES).await.map_err(|_| match is_sized {
            true => Failure::bad("the body ended early"),
            false => oversized(MAX_TEXT_BYTES),
        })?;
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        // `curl -d` calls everything a form.
        if body.is_empty() || !(kind.contains("json") || matches!(body[0], b'{' | b'[')) {
            return self.read_form(body);
        }
        let invalid = |error| Failure::bad(format!("the body is not JSON: {error}"));
        match serde_json::from_slice(body).map_err(invalid)? {
            Value::Object(fields) => self.fields.extend(fields),
            // OPUS-CAT's batches are bare lists.
            other => _ = self.fields.insert("body".into(), other),
        }
        Ok(())
    }

    fn read_form(&mut self, form: &[u8]) -> Result<()> {
        let fields: Vec<(String, String)> =
            serde_urlencoded::from_bytes(form).map_err(Failure::bad)?;
        fields.into_iter().for_each(|(name, value)| self.add(name, value));
        Ok(())
    }

    async fn read_multipart(&mut self, request: Request) -> Result<()> {
        let limit = self.app.limits.upload_bytes;
        let failure = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => oversized(limit),
            _ => Failure::bad(error.body_text()),
        };
        let mut form = Multipart::from_request(request, &()).await.map_err(Failure::bad)?;
        let mut text_bytes = 0;
        while let Some(part) = form.next_field().await.map_err(failure)? {
            let field = part.name().unwrap_or_default().to_owned();
            if let Some(name) = part.file_name().and_then(|name| name.rsplit(['/', '\\']).next()) {
                let name = name.chars().filter(|character| !character.is_control()).collect();
                let bytes = part.bytes().await.map_err(failure)?;
                self.uploads.insert(field, Upload { name, bytes });
                continue;
            }
            let text = part.text().await.map_err(failure)?;
            text_bytes += text.len();
            if text_bytes > MAX_TEXT_BYTES {
                return Err(oversized(MAX_TEXT_BYTES));
            }
            self.add(field, text);
        }
        Ok(())
    }

    /// A field that is repeated becomes a list.
    fn add(&mut self, name: String, value: String) {
        match self.fields.get_mut(&name) {
            None => _ = self.fields.insert(name, value.into()),
            Some(Value::Array(values)) => values.push(value.into()),
            Some(first) => *first = Value::Array(vec![first.take(), value.into()]),
        }
    }
}

/// Reads a refused body to its end. Most clients look at no answer until they have sent it all.
async fn drain(mut body: Body) {
    while let Some(Ok(_)) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {}
}
