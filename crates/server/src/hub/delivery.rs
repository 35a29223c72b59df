//! What the hub does unasked: takes files from folders, runs and notifies subscribers, and drops old events.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use weft_connectors::{
    Access,
    web::{Api, Method, Request, header},
};
use weft_engine::with_variables;
use weft_formats::read::SourceFile;
use weft_hub::{Fault, FaultKind, Hold, Key, Outcome, Submission, Subscriber, Wanted};
use weft_model::{
    Diagnostic,
    format::Format,
    hub::{
        publication::{FolderSource, Source},
        subscription::{Delivery, Runs},
    },
    run::Status,
};

use super::blocking;
use crate::{
    Run,
    services::Service,
    triggers::{self, Arrival, follow_schedule, watch_folder},
};

/// Another process may publish too, and says nothing.
const POLL: Duration = Duration::from_millis(500);
/// Under load, events gather this long, so that they share a run.
const LEAST_APART: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const NOTIFICATION_TIMEOUT: Duration = Duration::from_secs(30);
const NOTIFIED_AT_A_TIME: usize = 50;
const EXPIRY_APART: Duration = Duration::from_secs(600);

pub async fn take_files(service: &Service) -> Result<(), Diagnostic> {
    let Service { loaded, id, stop, .. } = service;
    let Source::Folder(source) = &loaded.project.publications[&id.name].source else { return Ok(()) };
    let take = |arrival: Arrival| async move {
        match publish_file(service, source, &arrival).await {
            Ok(()) => triggers::Outcome::Done,
            Err(fault) if fault.kind == FaultKind::Invalid => {
                service.tell(fault.problem);
                triggers::Outcome::Failed
            }
            // It is taken again once the project is served anew.
            Err(fault) => {
                service.tell(fault.problem);
                triggers::Outcome::Stopped
            }
        }
    };
    watch_folder(&loaded.job(""), id, &source.watch, stop, |problem| service.tell(problem), take).await
}

/// The arrival's id makes it harmless to be handed a file again after a crash.
async fn publish_file(service: &Service, source: &FolderSource, arrival: &Arrival) -> Result<(), Fault> {
    let (hub, publisher) = (service.loaded.hub.clone(), service.loaded.publishers[&service.id.name].clone());
    let folder = with_variables(&service.loaded.job(""), &source.watch.folder)?;
    let name = arrival
        .name
        .strip_prefix(folder.trim_start_matches("./"))
        .or(arrival.name.rsplit('/').next())
        .unwrap_or_default();
    let (file, source) = (SourceFile::local(&arrival.path, name.trim_start_matches('/')), source.clone());
    let (drafter, own) = (hub.clone(), publisher.clone());
    match blocking(move || drafter.draft_file(&own, file, &source.table, &source.options)).await {
        Ok(content) => {
            hub.publish(Submission {
                publisher,
                contents: vec![content],
                key: Some(Key { name: arrival.id.clone(), digest: Vec::new() }),
            })
            .await?
        }
        Err(fault) if fault.kind == FaultKind::Invalid => {
            return hub.refuse(publisher, &fault.problem.to_string()).await.and(Err(fault));
        }
        Err(fault) => return Err(fault),
    };
    service.shared.published.notify_waiters();
    Ok(())
}

pub async fn deliver(service: &Service) -> Result<(), Diagnostic> {
    let (subscriber, job) = (&service.loaded.subscribers[&service.id.name], service.loaded.job(""));
    match &subscriber.settings.delivery {
        _ if subscriber.settings.paused => {}
        Delivery::Pipeline { runs: Runs::ByHand, .. } => {}
        Delivery::Pipeline { pipeline, runs: Runs::OnArrival } => {
            keep_at(service, || run_subscriber(service, subscriber, pipeline)).await
        }
        Delivery::Pipeline { pipeline, runs: Runs::Scheduled { schedule } } => {
            let run = || async { _ = run_subscriber(service, subscriber, pipeline).await };
            follow_schedule(&job, &service.id, schedule, &service.stop, run).await?;
        }
        Delivery::Folder { folder, format } => {
            let folder = job.folder.join(with_variables(&job, folder)?);
            keep_at(service, || into_folder(service, subscriber, folder.clone(), format.unwrap_or(Format::Csv))).await;
        }
        Delivery::Api { notification_url, .. } if notification_url.trim().is_empty() => {}
        Delivery::Api { notification_url, notification_account } => {
            let access = match notification_account.as_deref().filter(|name| !name.is_empty()) {
                Some(name) => {
                    weft_engine::access(&job, name, job.project.connection(name, job.environment.as_deref())?)?
                }
                None => Access::anonymous(),
            };
            let (api, url) = (Api::open(&access).await?, with_variables(&job, notification_url)?);
            keep_at(service, || notify(service, subscriber, &api, &url)).await;
        }
    }
    Ok(())
}

enum Round {
    Idle,
    Worked,
    /// It has been told where it belongs.
    Failed,
}

/// Works whenever there may be events, and waits ever longer after failures.
async fn keep_at<F: Future<Output = Result<Round, Fault>>>(service: &Service, work: impl Fn() -> F) {
    let mut backoff = Duration::ZERO;
    while !service.stop.is_cancelled() {
        let (published, started) = (service.shared.published.notified(), Instant::now());
        let round = work().await.unwrap_or_else(|fault| {
            service.tell(fault.problem);
            Round::Failed
        });
        backoff = if matches!(round, Round::Failed) {
            (backoff * 2).clamp(Duration::from_secs(1), LONGEST_BACKOFF)
        } else {
            Duration::ZERO
        };
        let rest = async {
            match round {
                Round::Failed => sleep(backoff).await,
                Round::Idle => _ = timeout(POLL, published).await,
                Round::Worked => {}
            }
            tokio::time::sleep_until(started + LEAST_APART).await;
        };
        service.stop.run_until_cancelled(rest).await;
    }
}

async fn run_subscriber(service: &Service, subscriber: &Arc<Subscriber>, pipeline: &str) -> Result<Round, Fault> {
    let oldest = || {
        let (hub, subscriber) = (service.loaded.hub.clone(), subscriber.clone());
        blocking(move || Ok(hub.peek(&subscriber, 1)?.pop().map(|event| event.id)))
    };
    // The subscriptions of one pipeline take turns, and so do its runs across a reload.
    let turn = service.shared.turn_of(pipeline);
    let _turn = turn.lock().await;
    let Some(before) = oldest().await? else { return Ok(Round::Idle) };
    let status = service.shared.run(Run::new(service.loaded.clone(), service.loaded.job(pipeline))).await.report.status;
    service.shared.published.notify_waiters();
    // A pipeline that consumes nothing must not run without pause.
    let has_advanced = matches!(status, Status::Done | Status::Rejected) && oldest().await? != Some(before);
    Ok(if has_advanced { Round::Worked } else { Round::Failed })
}

async fn into_folder(
    service: &Service,
    subscriber: &Arc<Subscriber>,
    folder: std::path::PathBuf,
    format: Format,
) -> Result<Round, Fault> {
    let (hub, subscriber, stop) = (service.loaded.hub.clone(), subscriber.clone(), service.stop.clone());
    blocking(move || {
        use futures::executor::block_on;
        while !stop.is_cancelled() && !hub.peek(&subscriber, 1)?.is_empty() {
            let Some(taken) = block_on(hub.take(subscriber.clone(), Wanted::Oldest(1), Hold::WhileKept))? else {
                break;
            };
            let delivered = taken.events.iter().try_for_each(|event| hub.deliver(&subscriber, *event, &folder, format));
            let outcome = delivered
                .as_ref()
                .map_or_else(|fault| Outcome::Failed(fault.problem.to_string()), |()| Outcome::Completed);
            block_on(hub.settle(subscriber.clone(), taken.id, outcome)).and(delivered)?;
        }
        Ok(Round::Idle)
    })
    .await
}

/// How far it has come is on disk, so a notification may be repeated after a crash, and is never lost.
async fn notify(service: &Service, subscriber: &Arc<Subscriber>, api: &Api, url: &str) -> Result<Round, Fault> {
    let (hub, own) = (service.loaded.hub.clone(), subscriber.clone());
    let (from, events) =
        blocking(move || hub.reclaim(&own).and_then(|()| hub.unnotified(&own, NOTIFIED_AT_A_TIME))).await?;
    if events.is_empty() {
        return Ok(Round::Idle);
    }
    let (mut reached, mut problem) = (from, None);
    for event in events.into_iter().take_while(|_| !service.stop.is_cancelled()) {
        let mut request = Request::new(Method::POST, api.url(url)?);
        request.headers.insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
        request.body = json!({ "publicationEventId": event, "subscriptionName": subscriber.name }).to_string().into();
        problem = match timeout(NOTIFICATION_TIMEOUT, api.send(&request)).await {
            Ok(Ok(response)) if response.status().is_success() => None,
            Ok(Ok(response)) => Some(api.refusal(response).await),
            Ok(Err(unanswered)) => Some(unanswered.problem),
            Err(_) => Some(Diagnostic::error("the notification URL did not answer in time")),
        };
        if problem.is_some() {
            break;
        }
        reached = event;
    }
    service
        .loaded
        .hub
        .notified(subscriber.clone(), (from, reached), problem.as_ref().map(|problem| problem.cause.clone()))
        .await?;
    problem.map_or(Ok(Round::Worked), |problem| Err(problem.into()))
}

/// The first topic's service does it for all.
pub async fn expire(service: &Service) -> Result<(), Diagnostic> {
    while service.loaded.project.topics.keys().next() == Some(&service.id.name) && !service.stop.is_cancelled() {
        let (loaded, stop) = (service.loaded.clone(), service.stop.clone());
        match blocking(move || loaded.hub.expire(&loaded.project, weft_hub::now(), || !stop.is_cancelled())).await {
            Ok(lost) => lost.iter().for_each(|(topic, count)| {
                service.shared.say(format_args!(
                    "warning: topic {topic}: {count} unconsumed events were past its limit, and were dropped"
                ));
            }),
            Err(fault) => service.tell(fault.problem),
        }
        service.stop.run_until_cancelled(sleep(EXPIRY_APART)).await;
    }
    Ok(())
}
