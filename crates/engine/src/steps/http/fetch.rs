//! Gets all the pages of one request, at the pace and with the retries that the step allows.

use std::{sync::Arc, time::Duration};

use weft_connectors::web::{Api, Failed, Limits, Method, Pace, Pager, Reply, Request, shown};
use weft_model::{
    Diagnostic,
    format::ReadOptions,
    pipeline::Retry,
    steps::{
        Http,
        http::{Paging, ReplyAs},
    },
};

use crate::{
    execution::{Context, Mode},
    explain::Failure,
    sent::Sending,
};

const USUAL_TIMEOUT_SECONDS: u32 = 60;
const MOST_BYTES: u64 = 64 << 30;
const MOST_PREVIEWED_BYTES: u64 = 256 << 20;
const PREVIEWED_PAGES: u32 = 2;
/// A server that asks for patience gets this much, even from a step that has no retries.
const WHEN_ASKED: Retry = Retry { times: 5, milliseconds: 1000 };
const LONGEST_WAIT: Duration = Duration::from_secs(900);

pub struct Fetcher {
    pub step: Http,
    /// The step's, and then its structure's.
    pub options: ReadOptions,
    pub context: Context,
}

#[derive(Clone, Default)]
pub struct Fetched {
    pub pages: Vec<Arc<Reply>>,
    pub notes: Vec<Diagnostic>,
    /// A preview left pages unread.
    pub is_partial: bool,
}

impl Fetcher {
    /// `row` counts from 1, where the step has an input.
    pub async fn fetch(&self, api: &Api, request: Request, row: Option<u64>) -> Result<Fetched, Failure> {
        let is_run = self.context.mode == Mode::Run;
        let previewed = if request.method == Method::GET { PREVIEWED_PAGES } else { 1 };
        let most = self.step.most_pages.into_iter().chain((!is_run).then_some(previewed)).min();
        let unreadable = |problem| Failure::Failed(api.access.because("the pages cannot be followed", problem));
        let mut pager = Pager::new(&self.step.paging, &self.options, request).map_err(unreadable)?;
        let mut fetched = Fetched::default();
        while let Some(request) = pager.request() {
            if most.is_some_and(|most| pager.pages >= most.into()) {
                fetched.is_partial = true;
                let note = || Diagnostic::note(format!("paging stopped after {} pages, as the step says", pager.pages));
                fetched.notes.extend(is_run.then(note));
                break;
            }
            if api.withholds_from(&request.url) {
                let (name, origin) = (&api.access.name, request.url.origin().ascii_serialization());
                let warning = Diagnostic::warning(format!(
                    "the account `{name}` does not list {origin}, so it sent no credentials there"
                ));
                fetched.notes.push(warning.advise("Add it to the account's origins, if you trust it."));
            }
            let mut reply = match self.download(api, request, row).await {
                Ok(reply) => reply,
                Err(failed) if failed.status.is_some_and(|status| status == 404) && pager.ends_with_not_found() => {
                    break;
                }
                Err(failed) => return Err(Failure::Failed(failed.unanswered.problem)),
            };
            let turned;
            (turned, pager, reply) = match self.step.paging {
                Paging::None => (pager.turn(&reply), pager, reply),
                _ => tokio::task::spawn_blocking(move || (pager.turn(&reply), pager, reply)).await?,
            };
            if self.step.reply == ReplyAs::Rows {
                reply.headers = Default::default();
            }
            let masked = || Diagnostic::warning("a reply repeats a secret of its request, which reads `***` here");
            fetched.notes.extend(reply.had_secret.then(masked));
            fetched.pages.extend(turned.map_err(unreadable)?.then(|| Arc::new(reply)));
        }
        fetched.notes.extend(pager.note);
        Ok(fetched)
    }

    async fn download(&self, api: &Api, request: &Request, row: Option<u64>) -> Result<Reply, Failed> {
        let Self { step, context, .. } = self;
        let is_run = context.mode == Mode::Run;
        let limits = Limits {
            silence: Duration::from_secs(step.timeout_seconds.unwrap_or(USUAL_TIMEOUT_SECONDS).into()),
            most_bytes: if is_run { MOST_BYTES } else { MOST_PREVIEWED_BYTES },
            masks_all: !is_run,
        };
        let (pace, retry) = (Pace::of(api, request, step.requests_per_minute).await, context.retry_of(&context.step));
        let mut failures = 0;
        loop {
            pace.wait_turn().await;
            let what = || format!("{} {}", request.method, shown(&request.url));
            let receipt =
                context.sending(Sending { noun: "request", what: &what, row, has_effects: !request.method.is_safe() });
            let mut failed = match api.download(request, limits).await {
                Ok(reply) => {
                    receipt.answered(reply.status);
                    return Ok(reply);
                }
                Err(failed) => failed,
            };
            match failed.status {
                Some(status) => receipt.answered(status),
                None if !failed.unanswered.was_sent => receipt.withdraw(),
                None => {}
            }
            let is_asked = failed.retry_after.is_some() || failed.status.is_some_and(|status| status == 429);
            let retry = if is_asked && is_run && retry.times == 0 { WHEN_ASKED } else { retry };
            let Some(backoff) = retry.waits().nth(failures).filter(|_| failed.unanswered.is_passing) else {
                return Err(failed);
            };
            let (wait, problem) = (failed.retry_after.unwrap_or(backoff), &mut failed.unanswered.problem);
            if failed.unanswered.was_sent && !request.method.is_idempotent() && !step.safe_to_repeat {
                let advice =
                    format!("A {} is sent again only if the step says that it is safe to repeat.", request.method);
                problem.advice = Some(advice);
                return Err(failed);
            }
            if wait > LONGEST_WAIT.max(backoff) {
                problem.advice =
                    Some(format!("The server asks to wait {} s, which is too long. Run again later.", wait.as_secs()));
                return Err(failed);
            }
            failures += 1;
            // One note stands for all the rows that failed alike.
            let why = failed.status.map_or("no answer".into(), |status| status.to_string());
            context.note(Diagnostic::note(format!("a request was tried again after {why}")));
            if is_asked { pace.pause(wait) } else { tokio::time::sleep(wait).await }
        }
    }
}
