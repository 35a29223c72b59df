//! The bodies of requests, within a limit, and of replies. The router has already undone gzip.

use std::{
    io::{self, Write},
    sync::Arc,
};

use axum::{
    body::Body,
    extract::Request,
    http::{StatusCode, header},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;

use tempfile::NamedTempFile;
use weft_formats::read::{Content, Remote, SourceFile, Stamp};

use crate::ApiError;

pub const BODY_NAME: &str = "the body";
const MOST_IN_MEMORY: usize = 1 << 20;

/// A body that can be read again.
#[derive(Debug)]
pub struct Spooled {
    start: Bytes,
    /// Holds all of it, if it is large.
    file: Option<NamedTempFile>,
    pub length: u64,
}

impl Spooled {
    pub async fn of(request: Request, limit: u64) -> Result<Self, ApiError> {
        let no_room = |_| ApiError::new(StatusCode::INSUFFICIENT_STORAGE, "the server has no room for the body");
        let (mut pieces, mut pending, mut file, mut length) = (pieces(request, limit)?, Vec::new(), None, 0);
        while let Some(piece) = pieces.try_next().await? {
            length += piece.len() as u64;
            pending.extend_from_slice(&piece);
            if pending.len() > MOST_IN_MEMORY {
                file = Some(append(file, std::mem::take(&mut pending)).await.map_err(no_room)?);
            }
        }
        if file.is_some() {
            file = Some(append(file, std::mem::take(&mut pending)).await.map_err(no_room)?);
        }
        Ok(Self { start: pending.into(), file, length })
    }

    pub fn in_memory(&self) -> Option<&[u8]> {
        self.file.is_none().then_some(&self.start)
    }

    pub fn read(&self) -> io::Result<Box<dyn Content>> {
        Ok(match &self.file {
            Some(file) => Box::new(file.reopen()?),
            None => Box::new(io::Cursor::new(self.start.clone())),
        })
    }

    /// A file stays only while this does.
    pub fn source(self: &Arc<Self>) -> SourceFile {
        match &self.file {
            Some(file) => SourceFile::local(file.path(), BODY_NAME),
            None => SourceFile::remote(BODY_NAME.into(), self.clone()),
        }
    }
}

impl Remote for Spooled {
    fn is_in_memory(&self) -> bool {
        true
    }

    fn stamp(&self) -> Stamp {
        Stamp { size: self.length, ..Stamp::default() }
    }

    fn open(self: Arc<Self>) -> Box<dyn Content> {
        Box::new(io::Cursor::new(self.start.clone()))
    }
}

pub async fn append(file: Option<NamedTempFile>, bytes: Vec<u8>) -> io::Result<NamedTempFile> {
    let write = move || {
        let mut file = file.map_or_else(NamedTempFile::new, Ok)?;
        file.write_all(&bytes).map(|()| file)
    };
    tokio::task::spawn_blocking(write).await?
}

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

/// A reply that is whole once it has been sent `None`. If the sender goes before that, the connection is cut off.
pub fn streamed() -> (mpsc::Sender<Option<Vec<u8>>>, Body) {
    let (sender, mut pieces) = mpsc::channel::<Option<Vec<u8>>>(1);
    let cut_off = || Some(Err(io::Error::other("the reply is not whole")));
    let pieces = stream::poll_fn(move |waker| {
        pieces.poll_recv(waker).map(|piece| piece.map_or_else(cut_off, |piece| piece.map(Ok)))
    });
    (sender, Body::from_stream(pieces.fuse()))
}
