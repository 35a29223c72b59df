//! The hub's two APIs, and its work in the background.

mod compatible;
mod delivery;
mod own;

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
};

use axum::{
    Router,
    extract::Request,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use tokio::sync::mpsc;
use weft_hub::{Fault, FaultKind, Hub, Key, Publisher, Receipt, Sealed, Submission, Subscriber, json};
use weft_model::{AssetId, AssetKind, hub::publication::Source};

pub use self::delivery::{deliver, expire, take_files};
use crate::{
    ApiError, Loaded, Shared,
    body::{Spooled, streamed},
};

const MOST_BODY_BYTES: u64 = 1 << 30;
/// A body up to this size is not worth another thread.
const SMALL_BODY: u64 = 16 << 10;
const LONGEST_KEY: usize = 255;

pub fn routes() -> Router<Arc<Shared>> {
    compatible::routes().merge(own::routes())
}

impl Shared {
    /// A fault of the storage goes to the log, and the caller hears only that there is one.
    fn refusal(&self, fault: Fault) -> ApiError {
        let status = match fault.kind {
            FaultKind::Invalid => StatusCode::BAD_REQUEST,
            FaultKind::Missing => StatusCode::NOT_FOUND,
            FaultKind::Conflict => StatusCode::CONFLICT,
            FaultKind::Full => StatusCode::INSUFFICIENT_STORAGE,
            FaultKind::Storage => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if status.is_server_error() {
            self.say(format_args!("error: {}", fault.problem));
        }
        match fault.kind {
            FaultKind::Storage => ApiError::new(status, "the hub could not read or write"),
            FaultKind::Full => ApiError::new(status, &fault.problem.cause),
            _ => ApiError::new(status, fault.problem.to_string()),
        }
    }

    /// A subscription by API that the caller may consume.
    fn subscriber(&self, loaded: &Loaded, headers: &HeaderMap, name: &str) -> Result<Arc<Subscriber>, ApiError> {
        self.authorize(headers, &AssetId::new(AssetKind::Subscription, name))?;
        let subscriber = loaded.subscribers.get(name).ok_or_else(|| absent("subscription", name))?;
        if !subscriber.settings.delivery.is_api() {
            return Err(ApiError::bad_request(format!(
                "this subscription is consumed {}",
                subscriber.settings.delivery.words()
            )));
        }
        Ok(subscriber.clone())
    }

    /// The body is tables as JSON or, for a topic of files, the file of this name.
    async fn publish(&self, name: &str, file_name: Option<String>, request: Request) -> Result<Receipt, ApiError> {
        self.authorize(request.headers(), &AssetId::new(AssetKind::Publication, name))?;
        let loaded = self.loaded();
        let publisher = loaded.publishers.get(name).ok_or_else(|| absent("publication", name))?.clone();
        let source = &loaded.project.publications[name].source;
        if *source != Source::Api {
            return Err(ApiError::bad_request(format!("this publication is published {}", source.words())));
        }
        let key =
            request.headers().get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
        if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > LONGEST_KEY) {
            return Err(ApiError::bad_request(format!("an idempotency key has from 1 to {LONGEST_KEY} bytes")));
        }
        let body = Spooled::of(request, MOST_BODY_BYTES).await?;
        let (is_small, hub, own) = (body.length <= SMALL_BODY, loaded.hub.clone(), publisher.clone());
        let read = move || {
            let key =
                key.map(|name| digest(&body, file_name.as_deref()).map(|digest| Key { name, digest })).transpose()?;
            Ok(Submission { contents: vec![draft(&hub, &own, &body, file_name)?], publisher: own, key })
        };
        let published = match if is_small { read() } else { blocking(read).await } {
            Ok(submission) => loaded.hub.publish(submission).await,
            Err(fault) if fault.kind == FaultKind::Invalid => {
                loaded.hub.refuse(publisher, &fault.problem.to_string()).await.and(Err(fault))
            }
            Err(fault) => Err(fault),
        };
        self.published.notify_waiters();
        published.map_err(|fault| self.refusal(fault))
    }

    /// A reply in JSON. A large one streams from a thread of its own, and is cut off if `write` fails.
    fn json_reply(
        self: &Arc<Self>,
        is_large: bool,
        write: impl FnOnce(&mut dyn Write) -> Result<(), Fault> + Send + 'static,
    ) -> Result<Response, ApiError> {
        let body = if is_large {
            let (sender, body) = streamed();
            self.work.spawn_blocking(move || {
                let mut out = BufWriter::with_capacity(64 << 10, Sending(sender.clone()));
                if write(&mut out).is_ok() && out.flush().is_ok() {
                    _ = sender.blocking_send(None);
                }
            });
            body
        } else {
            let mut bytes = Vec::new();
            write(&mut bytes).map_err(|fault| self.refusal(fault))?;
            bytes.into()
        };
        Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
    }
}

struct Sending(mpsc::Sender<Option<Vec<u8>>>);

impl Write for Sending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Some(bytes.into())).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn absent(what: &str, name: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, format!("there is no {what} `{name}`"))
}

fn require_running(subscriber: &Subscriber) -> Result<(), ApiError> {
    if subscriber.settings.paused {
        Err(ApiError::new(StatusCode::CONFLICT, "this subscription is paused"))
    } else {
        Ok(())
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::from)?
}

fn draft(hub: &Hub, publisher: &Publisher, body: &Spooled, file_name: Option<String>) -> Result<Sealed, Fault> {
    let mut draft = hub.draft();
    match (publisher.topic.holds_files(), file_name, body.in_memory()) {
        (false, _, Some(bytes)) => json::read_slice(bytes, publisher, draft),
        (false, _, None) => json::read_stream(body.read()?, publisher, draft),
        (true, Some(name), _) => {
            draft.begin_file(&name)?;
            io::copy(&mut body.read()?, &mut draft)?;
            draft.seal()
        }
        (true, None, _) => Err(weft_model::Diagnostic::error("this topic holds files")
            .advise("Send one to /hub/publications/<name>?file=<its name>.")
            .into()),
    }
}

fn digest(body: &Spooled, file_name: Option<&str>) -> Result<Vec<u8>, Fault> {
    crate::triggers::digest_of(io::Read::chain(file_name.unwrap_or_default().as_bytes(), body.read()?))
        .map_err(Fault::from)
}
