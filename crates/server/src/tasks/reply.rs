//! From a run to a reply. A small one is sent once the run has succeeded. A large one streams, and its end is held back
//! until then, so a run that fails cuts the connection off in the middle of a document.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::Body,
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::{FutureExt, future::BoxFuture};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::{Instant, timeout, timeout_at},
};
use tokio_util::{
    io::ReaderStream,
    sync::{CancellationToken, DropGuard},
};
use weft_engine::{Head, Job, Piece};
use weft_model::{
    Kind,
    pipeline::REJECTS,
    run::{RunReport, Status},
    task::protocol::{RUN_HEADER, RunReply},
};

use super::media;
use crate::{
    ApiError, Run, Shared,
    body::{Spooled, append},
    runs::callers_fault,
};

const MOST_HELD: usize = 256 << 10;

pub struct Call {
    id: String,
    job: Job,
    overdue: CancellationToken,
    pieces: mpsc::Receiver<Piece>,
    running: BoxFuture<'static, RunReport>,
    report: Option<RunReport>,
    head: Option<Head>,
    /// A caller who hangs up drops the call, which cancels the run.
    _leash: DropGuard,
    _kept: (Vec<OwnedSemaphorePermit>, Arc<Spooled>),
}

impl Call {
    pub fn start(
        shared: &Arc<Shared>,
        run: Run,
        pieces: mpsc::Receiver<Piece>,
        kept: (Vec<OwnedSemaphorePermit>, Arc<Spooled>),
    ) -> Self {
        let (id, job, overdue, leash) =
            (run.id.clone(), run.job.clone(), run.overdue.clone(), run.cancel.clone().drop_guard());
        let running = shared.run(run).map(|finished| finished.report).boxed();
        Self { id, job, overdue, pieces, running, report: None, head: None, _leash: leash, _kept: kept }
    }

    /// With HTTP/1.0, a reply that is cut off would look whole, so it waits on disk.
    pub async fn reply(
        mut self,
        deadline: Instant,
        patience: Duration,
        can_be_cut_off: bool,
    ) -> Result<Response, ApiError> {
        let (mut held, mut file, id) = (Vec::new(), None, self.id.clone());
        let no_room =
            |_| ApiError::new(StatusCode::INSUFFICIENT_STORAGE, "the server has no room for the reply").in_run(&id);
        loop {
            match timeout_at(deadline, self.next()).await {
                Ok(Some(bytes)) if held.is_empty() => held = bytes,
                Ok(Some(bytes)) => held.extend(bytes),
                Ok(None) => break,
                // The run may yet have committed.
                Err(_) => {
                    self.overdue.cancel();
                    while let Some(bytes) = self.next().await {
                        held.extend(bytes);
                    }
                    break;
                }
            }
            if held.len() > MOST_HELD && can_be_cut_off {
                return Ok(self.stream(held, patience));
            } else if held.len() > MOST_HELD {
                file = Some(append(file, std::mem::take(&mut held)).await.map_err(no_room)?);
            }
        }
        let status = self.outcome()?;
        if file.is_some() {
            let whole =
                append(file, held).await.and_then(|file| Ok((file.as_file().metadata()?.len(), file.reopen()?)));
            let (length, whole) = whole.map_err(no_room)?;
            return Ok((
                [(header::CONTENT_LENGTH, length)],
                self.response(Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(whole)))),
            )
                .into_response());
        }
        if self.head.is_none() {
            let Some((head, bytes)) = self.job.exchange.as_ref().and_then(|exchange| exchange.empty_reply()) else {
                return Ok(([(RUN_HEADER, id.clone())], Json(self.run_reply(status))).into_response());
            };
            (self.head, held) = (Some(head), bytes);
        }
        Ok(self.response(held.into()))
    }

    /// The next bytes, until the run has ended.
    async fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let piece = match self.report {
                Some(_) => self.pieces.try_recv().ok()?,
                None => tokio::select! {
                    Some(piece) = self.pieces.recv() => piece,
                    report = &mut self.running => {
                        self.report = Some(report);
                        continue;
                    }
                },
            };
            match piece {
                Piece::Head(head) => self.head = Some(head),
                Piece::Bytes(bytes) => return Some(bytes),
            }
        }
    }

    fn outcome(&self) -> Result<Status, ApiError> {
        let report = self.report.as_ref().expect("the run has ended");
        let refusal = || {
            self.job
                .exchange
                .as_ref()?
                .refusal()
                .and_then(|(status, message)| Some(ApiError::new(status.try_into().ok()?, message)))
        };
        let error = match report.status {
            Status::Done | Status::Rejected => return Ok(report.status),
            _ if self.overdue.is_cancelled() => {
                ApiError::new(StatusCode::GATEWAY_TIMEOUT, "the run took longer than its time limit")
            }
            Status::Cancelled => ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"),
            _ => callers_fault(&self.job, report).or_else(refusal).unwrap_or_else(|| {
                ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the run failed. The server's history has the cause")
            }),
        };
        Err(error.in_run(&self.id))
    }

    fn run_reply(&self, status: Status) -> RunReply {
        let (pipeline, counts) =
            (self.job.project.pipelines.get(&self.job.pipeline), self.report.iter().flat_map(|report| &report.counts));
        let is_input = |step| {
            pipeline
                .and_then(|pipeline| pipeline.steps.get(step))
                .is_some_and(|step| step.settings.kind() == Kind::PipelineInput)
        };
        RunReply {
            run: self.id.clone(),
            status,
            milliseconds: self.report.as_ref().map_or(0, |report| report.milliseconds),
            rows: counts.clone().filter(|count| is_input(&count.port.step)).map(|count| count.rows).sum(),
            rejects: counts.filter(|count| count.port.name == REJECTS).map(|count| count.rows).sum(),
        }
    }

    fn response(&self, body: Body) -> Response {
        let mut response = ([(RUN_HEADER, self.id.clone())], body).into_response();
        let Some(head) = &self.head else { return response };
        *response.status_mut() = head.status.try_into().unwrap_or_default();
        let headers = response.headers_mut();
        for (name, value) in &head.headers {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes())) {
                headers.append(name, value);
            }
        }
        headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(media::name_of(head.spelling)));
        if self.report.as_ref().is_some_and(|report| report.status == Status::Rejected) {
            headers.insert("weft-status", HeaderValue::from_static("rejected"));
        }
        response
    }

    /// A task of its own keeps the time limit, also while the caller takes nothing.
    fn stream(mut self, mut held: Vec<u8>, patience: Duration) -> Response {
        let (sender, body) = crate::body::streamed();
        let response = self.response(body);
        tokio::spawn(async move {
            loop {
                let step = async {
                    let next = tokio::select! { next = self.next() => next, () = sender.closed() => return Err(()) };
                    let is_last = next.is_none();
                    if is_last && self.outcome().is_err() {
                        return Err(());
                    }
                    // The closing bytes may come as a piece of their own, or as none.
                    let is_short = next.as_ref().is_some_and(|bytes| bytes.len() < 1024 && held.len() < 4 * MOST_HELD);
                    match next {
                        Some(bytes) if is_short => held.extend(bytes),
                        next => sender
                            .send(Some(std::mem::replace(&mut held, next.unwrap_or_default())))
                            .await
                            .map_err(drop)?,
                    }
                    if is_last { sender.send(None).await.map_err(drop).and(Err(())) } else { Ok(()) }
                };
                match timeout(patience, step).await {
                    Ok(Ok(())) => {}
                    Ok(Err(())) => return,
                    Err(_) => {
                        self.overdue.cancel();
                        while self.next().await.is_some() {}
                        return;
                    }
                }
            }
        });
        response
    }
}
