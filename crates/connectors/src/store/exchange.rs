//! One HTTP request to a store. It times out when nothing moves, however long the whole takes.

use std::{
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use reqwest::{
    Body, Client, Request, StatusCode,
    header::{CONTENT_LENGTH, HeaderMap},
};
use tokio::time::timeout;
use url::Position;
use weft_model::{Diagnostic, account::http::Proxy};

use super::{
    fault::{Fault, Kind},
    patience,
};
use crate::{Access, secrets, web};

#[derive(Clone, Debug)]
pub(super) struct Exchange {
    pub access: Arc<Access>,
    pub client: Client,
    patience: Duration,
}

/// A request's body, and its length.
pub(super) type Payload = (BoxStream<'static, io::Result<Bytes>>, u64);

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Exchange {
    pub async fn new(
        access: &Access,
        ca_file: &str,
        proxy: Option<&Proxy>,
        seconds: Option<u32>,
    ) -> Result<Self, Diagnostic> {
        let client = web::client_for_files(access, ca_file, proxy).await?;
        Ok(Self { access: Arc::new(access.clone()), client, patience: patience(seconds) })
    }

    pub async fn send(&self, mut request: Request, payload: Option<Payload>) -> Result<Reply, Fault> {
        let server = request.url()[Position::BeforeHost..Position::AfterPort].to_owned();
        let has_moved = Arc::new(AtomicBool::new(false));
        if let Some((chunks, length)) = payload {
            let has_moved = has_moved.clone();
            request.headers_mut().insert(CONTENT_LENGTH, length.into());
            *request.body_mut() = Some(Body::wrap_stream(chunks.inspect(move |_| has_moved.store(true, Relaxed))));
        }
        let failed = |error| Fault::passing(web::diagnose(&self.access, error));
        let silent = || Fault::silent(&self.access, &server);
        let mut sent = pin!(self.client.execute(request));
        let mut response = loop {
            match timeout(self.patience, &mut sent).await {
                Ok(response) => break response.map_err(failed)?,
                Err(_) if has_moved.swap(false, Relaxed) => {}
                Err(_) => return Err(silent()),
            }
        };
        let mut body = Vec::with_capacity(response.content_length().unwrap_or(0).min(16 << 20) as usize);
        while let Some(chunk) = timeout(self.patience, response.chunk()).await.map_err(|_| silent())?.map_err(failed)? {
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), body: body.into() })
    }

    /// `words` are the server's own.
    pub fn refusal(&self, status: StatusCode, words: &str) -> Fault {
        let words: String = secrets::redact(words).lines().next().unwrap_or_default().chars().take(300).collect();
        let why = format!("{status}{}{}", if words.is_empty() { "" } else { ": " }, words.trim_end_matches('.'));
        let (cause, advice, kind) = match status.as_u16() {
            404 => return Fault::missing(&self.access),
            412 | 416 => return Fault::changed(&self.access),
            401 | 403 => {
                secrets::forget();
                ("access was refused", "Check the account's credentials, and that they allow this.", Kind::Lasting)
            }
            407 => ("the proxy refused", "Give the proxy's user and password in the account.", Kind::Lasting),
            408 | 429 | 500.. => ("the store failed", "Try again later.", Kind::Passing),
            300..=399 => ("the store is elsewhere", "Check the account's region and endpoint.", Kind::Lasting),
            _ => ("the store refused", "Check the path and the account's settings.", Kind::Lasting),
        };
        Fault { problem: self.access.problem(format!("{cause} ({why})")).advise(advice), kind }
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}
