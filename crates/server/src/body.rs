//! A request's body, within a limit. The router has already undone gzip.

use axum::{
    extract::Request,
    http::{StatusCode, header},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};

use crate::ApiError;

/// The whole body, in memory.
pub async fn read_whole(request: Request, limit: u64) -> Result<Bytes, ApiError> {
    Ok(pieces(request, limit)?.try_collect::<Vec<_>>().await?.concat().into())
}

pub fn pieces(request: Request, limit: u64) -> Result<impl Stream<Item = Result<Bytes, ApiError>> + Unpin, ApiError> {
    let headers = request.headers();
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "a body can be compressed with gzip only"));
    }
    let stated = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if stated.is_some_and(|length| length > limit) {
        return Err(too_large(limit));
    }
    let mut length = 0;
    Ok(request.into_body().into_data_stream().map(move |piece| {
        let piece = piece.map_err(|_| ApiError::bad_request("the body is cut off, or is not valid gzip"))?;
        length += piece.len() as u64;
        if length > limit { Err(too_large(limit)) } else { Ok(piece) }
    }))
}

fn too_large(limit: u64) -> ApiError {
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than the limit of {} MiB", limit >> 20))
}
