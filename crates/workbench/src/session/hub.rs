//! Looks into the hub and acts on it, whether or not anything serves it.

use std::sync::Arc;

use weft_engine::{Job, find_files, runtime};
use weft_hub::{Fault, FaultKind, Hold, Hub, Publisher, Sealed, Submission, Subscriber, Wanted, json};
use weft_model::{
    Diagnostic,
    hub::report::{Finding, Inquiry, Order},
    message::PAGE_ROWS,
};

pub fn answer(inquiry: &Inquiry, job: &Job) -> Result<Finding, Diagnostic> {
    let (hub, project) = (job.hub()?, &job.project);
    Ok(match inquiry {
        Inquiry::Overview => Finding::Overview(hub.overview(project)?),
        Inquiry::Events(query) => Finding::Events(hub.events(project, query)?),
        Inquiry::Rows { event, topic, table } => {
            Finding::Rows(hub.page(*event, project.topic(topic)?.table(table)?, PAGE_ROWS)?)
        }
    })
}

/// Says what came of it.
pub fn obey(order: &Order, job: &Job) -> Result<String, Diagnostic> {
    let (hub, project) = (job.hub()?, &job.project);
    runtime().block_on(hub.register(project))?;
    match order {
        Order::Publish { publication, body } => {
            let publisher = Publisher::of(project, publication)?;
            publish(&hub, json::read_slice(body.as_bytes(), &publisher, hub.draft()), publisher)
        }
        Order::PublishFile { publication, path } => {
            let publisher = Publisher::of(project, publication)?;
            let mut file =
                find_files(job, path)?.pop().ok_or_else(|| Diagnostic::error("there is no such file").in_file(path))?;
            file.name = file.name.rsplit('/').next().unwrap_or_default().into();
            publish(&hub, hub.draft_file(&publisher, file, "", &Default::default()), publisher)
        }
        Order::Consume { subscription } => {
            let taken =
                runtime().block_on(hub.take(Subscriber::of(project, subscription)?, Wanted::Oldest(1), Hold::Not))?;
            let first = taken.and_then(|taken| Some(taken.events.first()?.id));
            Ok(first.map_or("no event is waiting".into(), |event| format!("consumed the event {event}")))
        }
        Order::Remedy { subscription, event, remedy } => {
            runtime().block_on(hub.remedy(Subscriber::of(project, subscription)?, *event, *remedy))?;
            Ok(format!("the event {event} {}", if remedy.word() == "discard" { "is discarded" } else { "waits again" }))
        }
    }
}

fn publish(hub: &Hub, content: Result<Sealed, Fault>, publisher: Arc<Publisher>) -> Result<String, Diagnostic> {
    match content {
        Ok(content) => {
            let receipt =
                runtime().block_on(hub.publish(Submission { publisher, contents: vec![content], key: None }))?;
            Ok(format!("published the event {}", receipt.event))
        }
        Err(fault) if fault.kind == FaultKind::Invalid => {
            Err(runtime().block_on(hub.refuse(publisher, &fault.problem.to_string())).err().unwrap_or(fault).into())
        }
        Err(fault) => Err(fault.into()),
    }
}
