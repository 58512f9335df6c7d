//! Why a request gets no result, as a status and a sentence.

use std::error::Error;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::model::ModelError;
use crate::search::SearchError;
use crate::tasks::TaskError;
use crate::tasks::engine::EngineError;
use crate::{formats, jobs, report};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Failure { status, message: message.to_string() }
    }

    pub fn bad(message: impl ToString) -> Self {
        Failure::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn too_large(message: impl ToString) -> Self {
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Failure::new(StatusCode::FORBIDDEN, message)
    }

    /// A failure that is not the client's doing.
    pub fn internal(error: impl Error) -> Self {
        Failure::explaining(StatusCode::INTERNAL_SERVER_ERROR, &error)
    }

    fn explaining(status: StatusCode, error: &dyn Error) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Failure::new(status, causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<EngineError> for Failure {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::TooLong { .. } => Failure::too_large(error),
            EngineError::Model(ModelError::Language(_) | ModelError::Tokenize(_))
            | EngineError::Search(SearchError::Setting(_)) => Failure::bad(error),
            _ => Failure::internal(error),
        }
    }
}

impl From<TaskError> for Failure {
    fn from(error: TaskError) -> Self {
        match error {
            TaskError::Engine { cause, .. } => cause.into(),
            _ => Failure::bad(error),
        }
    }
}

impl From<formats::Error> for Failure {
    fn from(error: formats::Error) -> Self {
        match error {
            formats::Error::Write { .. } => Failure::internal(error),
            _ => Failure::explaining(StatusCode::BAD_REQUEST, &error),
        }
    }
}

impl From<jobs::Error> for Failure {
    fn from(error: jobs::Error) -> Self {
        match error {
            jobs::Error::File(error) => error.into(),
            _ => Failure::internal(error),
        }
    }
}

impl From<report::Error> for Failure {
    fn from(error: report::Error) -> Self {
        match error {
            report::Error::File(error) => error.into(),
            _ => Failure::bad(error),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Failure::internal(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"error": self.message}))).into_response();
        if self.status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
