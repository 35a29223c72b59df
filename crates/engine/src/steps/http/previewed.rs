//! The replies that previews have had, so that an edit elsewhere sends nothing again.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use indexmap::IndexMap;
use parking_lot::Mutex;
use weft_connectors::web::{Api, Reply, Request};
use weft_formats::read::Source;
use weft_model::StepId;

use super::fetch::{Fetched, Fetcher};
use crate::explain::Failure;

const MOST_KEPT: usize = 256;
/// Its cause may have been mended outside the project, such as by a new secret.
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(20);

type Pending = Shared<BoxFuture<'static, Result<Fetched, Failure>>>;

#[derive(Default)]
pub struct PreviewedReplies {
    kept: Mutex<IndexMap<String, (Pending, Instant)>>,
    /// The step whose first request the user has asked to send, whatever its method.
    pub to_send: Mutex<Option<StepId>>,
    /// What each step last read, by pipeline and step. The files last as long as the replies do.
    pub(super) read: Mutex<HashMap<(String, StepId), Read>>,
}

type Read = (Source, Vec<Arc<Reply>>);

impl PreviewedReplies {
    pub fn forget(&self) {
        self.kept.lock().clear();
    }

    pub fn last_read(&self, pipeline: &str, step: &StepId) -> Option<Source> {
        self.read.lock().get(&(pipeline.into(), step.clone())).map(|(source, _)| source.clone())
    }

    pub(super) fn known(&self, key: &str) -> Option<Pending> {
        let (pending, asked) = self.kept.lock().get(key)?.clone();
        let is_stale = matches!(pending.peek(), Some(Err(_))) && asked.elapsed() > FAILURE_KEPT_FOR;
        (!is_stale).then_some(pending)
    }

    /// It goes on when the next edit cancels this preview, and the next preview takes it up.
    pub(super) fn start(&self, key: String, fetcher: Arc<Fetcher>, api: Arc<Api>, request: Request) -> Pending {
        let task = tokio::spawn(async move { fetcher.fetch(&api, request, None).await });
        let pending = task.map(|ended| ended.unwrap_or_else(|panic| Err(panic.into()))).boxed().shared();
        let mut kept = self.kept.lock();
        kept.insert(key, (pending.clone(), Instant::now()));
        if kept.len() > MOST_KEPT {
            kept.shift_remove_index(0);
        }
        pending
    }
}

/// All that the replies depend on. How they are then read is no part of it.
pub(super) fn key_of(fetcher: &Fetcher, api: &Api, request: &Request) -> String {
    let step = &fetcher.step;
    let for_paging = (step.paging != Default::default()).then_some(&fetcher.options);
    format!("{:?}", (&api.access, request, &step.paging, for_paging, step.most_pages, step.timeout_seconds, step.reply))
}
