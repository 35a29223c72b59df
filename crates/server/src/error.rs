//! The reply to a call that did not succeed.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use weft_model::task::protocol::ErrorReply;

/// Its message goes to the caller, so it says nothing of the project's insides.
#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    pub run: Option<String>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), run: None }
    }

    pub fn in_run(self, run: &str) -> Self {
        Self { run: Some(run.into()), ..self }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, message, run } = self;
        let mut response = (status, Json(ErrorReply { status: status.as_u16(), error: message, run })).into_response();
        let (name, value) = match status {
            // Some clients send a password only once they are asked for Basic.
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, r#"Basic realm="Weft", Bearer realm="Weft""#),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
