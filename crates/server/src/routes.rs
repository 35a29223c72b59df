//! What answers where. Each route but the health check asks for a token itself.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use tower_http::decompression::RequestDecompressionLayer;
use weft_workbench::tokens::Grant;

use crate::{ApiError, Shared, designer, hub, tasks};

pub fn router(shared: &Arc<Shared>) -> Router {
    Router::new()
        .route("/health", get(async || Json(serde_json::json!({ "status": "ok" }))))
        .route("/metrics", get(metrics))
        .merge(tasks::routes())
        .merge(hub::routes())
        .merge(if shared.options.designer { designer::routes() } else { Router::new() })
        .fallback(not_found)
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this method is not allowed here")
        })
        .layer(RequestDecompressionLayer::new().pass_through_unaccepted(true))
        .with_state(shared.clone())
}

async fn metrics(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    // They name every task.
    if shared.authenticate(&headers)?.grant != Grant::All {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "metrics need a token that is not limited"));
    }
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], shared.metrics.text()))
}

async fn not_found(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> ApiError {
    let absent = || ApiError::new(StatusCode::NOT_FOUND, "there is nothing here. Tasks answer at /api/<task>");
    shared.authenticate(&headers).err().unwrap_or_else(absent)
}
