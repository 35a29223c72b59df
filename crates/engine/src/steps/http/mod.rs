//! The HTTP step. It takes all of its input, sends the requests, and then reads all the replies as one source.

mod fetch;
mod previewed;
mod read;
mod request;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use arrow::{array::RecordBatch, compute::concat_batches};
use futures::{StreamExt, TryStreamExt, future, stream};
use parking_lot::Mutex;
use weft_connectors::{
    Access,
    web::{Api, Method, Request},
};
use weft_model::{Diagnostic, account::Purpose, pipeline::OnError, steps::Http};

pub use self::previewed::PreviewedReplies;
use self::{
    fetch::{Fetched, Fetcher},
    read::Reader,
    request::Maker,
};
use super::{Open, rows_or_one};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::{lone_row, slots::as_it_is},
    flow::{Input, Opened},
    rejects::Failed,
};

const PREVIEWED_ROWS: usize = 10;
const MOST_AT_A_TIME: u32 = 256;
/// A preview waits this long before it sends, so that a URL that is being typed is not asked for at each letter.
const TYPING_PAUSE: Duration = Duration::from_millis(600);

impl Open for Http {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let is_wired = !inputs.is_empty();
        let input = match rows_or_one(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        context.job.require_trust()?;
        check_numbers(&self)?;
        let maker = Maker::new(&self, &input.schema, context)?;
        let reader = Reader::new(&self, &input.schema, context)?;
        if context.mode == Mode::Check {
            return Ok(reader.promised());
        }
        // A failure before this step then comes before any request.
        let rows = concat_batches(&input.schema, &input.batches.try_collect::<Vec<_>>().await?)?;
        let fetcher = Arc::new(Fetcher { options: reader.options(), step: self, context: context.clone() });
        let (apis, has_paused) = (Mutex::default(), AtomicBool::new(context.call.is_some()));
        let mut caller = Caller { maker, fetcher, rows, is_wired, apis, has_paused };
        if !caller.may_send()? {
            return Ok(reader.promised());
        }
        let caller = Arc::new(caller);
        caller.look_ahead().await?;
        let (answers, failed) = caller.clone().call_all().await?;
        reader.read(caller.rows.clone(), answers, failed).await
    }
}

fn check_numbers(step: &Http) -> Result<(), Diagnostic> {
    let numbers = [
        ("/timeout_seconds", step.timeout_seconds),
        ("/at_a_time", step.at_a_time),
        ("/requests_per_minute", step.requests_per_minute),
        ("/most_pages", step.most_pages),
    ];
    if let Some((setting, _)) = numbers.iter().find(|(_, number)| *number == Some(0)) {
        return Err(Diagnostic::error("this cannot be 0").advise("Raise it, or leave it empty.").in_setting(*setting));
    }
    if step.at_a_time > Some(MOST_AT_A_TIME) {
        let problem = Diagnostic::error(format!("at most {MOST_AT_A_TIME} requests can be under way"));
        return Err(problem.in_setting("/at_a_time"));
    }
    Ok(())
}

struct Caller {
    maker: Maker,
    fetcher: Arc<Fetcher>,
    rows: RecordBatch,
    is_wired: bool,
    /// By the account's name.
    apis: Mutex<HashMap<String, Arc<Api>>>,
    has_paused: AtomicBool,
}

impl Caller {
    fn context(&self) -> &Context {
        &self.fetcher.context
    }

    fn stops_on_error(&self) -> bool {
        self.context().pipeline().steps[&self.context().step].on_error == OnError::Stop
    }

    /// The first method among the rows that is not GET.
    fn other_method(&self) -> Option<Method> {
        let count = if self.maker.method.uses_row() { self.rows.num_rows() } else { self.rows.num_rows().min(1) };
        (0..count).filter_map(|row| self.maker.method(&self.rows.slice(row, 1)).ok()).find(|it| *it != Method::GET)
    }

    /// A preview takes only the first rows, and neither it nor a test sends anything but GET unasked.
    fn may_send(&mut self) -> Result<bool, Diagnostic> {
        let context = self.context().clone();
        if context.mode == Mode::Run {
            let Some(method) = context.job.only_gets.then(|| self.other_method()).flatten() else { return Ok(true) };
            return Err(
                Diagnostic::error(format!("a test sends no {method}")).advise("Give this step rows, under `given`.")
            );
        }
        let is_asked = context.call.is_none() && context.sources.replies.to_send.lock().as_ref() == Some(&context.step);
        let count = self.rows.num_rows().min(if is_asked { 1 } else { PREVIEWED_ROWS });
        context.sources.sampled.lock().extend((count < self.rows.num_rows()).then(|| context.step.clone()));
        self.rows = self.rows.slice(0, count);
        let Some(method) = self.other_method().filter(|_| !is_asked) else { return Ok(true) };
        context.note(
            Diagnostic::note(format!("a preview sends no {method}"))
                .advise("To see a reply, use \"Send once and pin\"."),
        );
        Ok(false)
    }

    /// Finds, before anything is sent, what would stop the run halfway or reject every row.
    async fn look_ahead(&self) -> Result<(), Failure> {
        if self.context().mode != Mode::Run || self.rows.num_rows() == 0 {
            return Ok(());
        }
        if !self.maker.account.uses_row() {
            let api = self.api(&lone_row()).await?;
            if !self.stops_on_error() {
                api.secrets().await.map_err(Failure::Failed)?;
            }
        }
        if self.stops_on_error() && self.other_method().is_some() {
            for place in 0..self.rows.num_rows() {
                self.prepare(place).await.map_err(|failure| self.on_row(failure, place))?;
            }
        }
        Ok(())
    }

    async fn api(&self, row: &RecordBatch) -> Result<Arc<Api>, Diagnostic> {
        let name = self.maker.account.optional(row, as_it_is)?.unwrap_or_default().trim().to_owned();
        if let Some(api) = self.apis.lock().get(&name) {
            return Ok(api.clone());
        }
        let access =
            if name.is_empty() { Ok(Access::anonymous()) } else { self.context().account(&name, Purpose::Http) };
        let api = Arc::new(Api::open(&access.map_err(|problem| problem.in_setting("/account"))?).await?);
        self.apis.lock().insert(name, api.clone());
        Ok(api)
    }

    async fn prepare(&self, place: usize) -> Result<(Arc<Api>, Request), Failure> {
        let row = self.rows.slice(place, 1);
        let api = self.api(&row).await?;
        let request = self.maker.request(&row, &api)?;
        Ok((api, request))
    }

    fn on_row(&self, failure: Failure, place: usize) -> Failure {
        if self.is_wired { failure.at_run_time().map(|problem| problem.on_row(place as u64 + 1)) } else { failure }
    }

    async fn call_one(&self, place: usize) -> Result<Fetched, Failure> {
        let (api, request) = self.prepare(place).await?;
        let replies = &self.context().sources.replies;
        if self.context().mode == Mode::Run || request.method != Method::GET {
            return self.fetcher.fetch(&api, request, self.is_wired.then_some(place as u64 + 1)).await;
        }
        let key = previewed::key_of(&self.fetcher, &api, &request);
        if replies.known(&key).is_none() && !self.has_paused.load(Relaxed) {
            tokio::time::sleep(TYPING_PAUSE).await;
            self.has_paused.store(true, Relaxed);
        }
        replies.known(&key).unwrap_or_else(|| replies.start(key, self.fetcher.clone(), api, request)).await
    }

    /// After a failure that stops the run, the requests under way may end, so that their outcome is known.
    async fn call_all(self: Arc<Self>) -> Result<(Vec<(usize, Fetched)>, Failed), Failure> {
        let must_stop = Arc::new(AtomicBool::new(false));
        let (is_stopped, caller) = (must_stop.clone(), self.clone());
        let places =
            stream::iter(0..self.rows.num_rows()).take_while(move |_| future::ready(!is_stopped.load(Relaxed)));
        let calls = places.map(move |place| {
            let (caller, must_stop) = (caller.clone(), must_stop.clone());
            async move {
                let outcome = caller.call_one(place).await;
                must_stop.fetch_or(outcome.is_err() && caller.stops_on_error(), Relaxed);
                (place, outcome)
            }
        });
        let at_a_time = self.fetcher.step.at_a_time.unwrap_or(1) as usize;
        let mut outcomes: Vec<_> = calls.buffer_unordered(at_a_time).collect().await;
        outcomes.sort_by_key(|(place, _)| *place);
        let (mut answers, mut failed) = (Vec::new(), Failed::new());
        for (place, outcome) in outcomes {
            match outcome.map_err(|failure| self.on_row(failure, place)) {
                Ok(fetched) => answers.push((place, fetched)),
                Err(Failure::Failed(problem)) if !self.stops_on_error() => failed.push((place, problem)),
                Err(failure) => return Err(failure),
            }
        }
        Ok((answers, failed))
    }
}
