//! What is wrong with the hub's assets, beyond what their forms can tell.

use std::collections::HashSet;

use super::{
    Subscription, Table, Topic,
    protocol::{INSTANCE_DATE, INSTANCE_ID},
    publication::Source,
    subscription::Delivery,
    topic::api_name,
};
use crate::{AssetId, AssetKind, Diagnostic, Project, Settings};

pub fn problems(project: &Project, id: &AssetId) -> Vec<Diagnostic> {
    let own = match id.kind {
        AssetKind::Topic => project.topics.get(&id.name).map(of_topic),
        AssetKind::Publication => Some(Vec::from_iter(of_publication(project, &id.name))),
        AssetKind::Subscription => project.subscriptions.get(&id.name).map(|it| of_subscription(project, &id.name, it)),
        _ => return Vec::new(),
    };
    let stored = project.stored_name(id.kind, &id.name);
    let is_twin = |other: &AssetId| other != id && project.stored_name(id.kind, &other.name) == stored;
    let twin = project.assets(id.kind).into_iter().find(is_twin).map(|other| {
        let problem = Diagnostic::error(format!("the {other} is stored as `{stored}` too, so they would share events"));
        problem.advise("Give the newer one a \"Stored as\" of its own.").in_setting("/stored_as")
    });
    own.into_iter().flatten().chain(twin).collect()
}

fn of_topic(topic: &Topic) -> Vec<Diagnostic> {
    if topic.holds_files() {
        return Vec::new();
    }
    let none = topic.tables.is_empty().then(|| Diagnostic::error("the topic has no table").advise("Add one."));
    let names = topic.tables.iter().map(|table| (&*table.name, table.stored_name()));
    none.into_iter().chain(misnamed("table", names)).chain(topic.tables.iter().flat_map(of_table)).collect()
}

fn of_table(table: &Table) -> impl Iterator<Item = Diagnostic> {
    let none = table.columns.is_empty().then(|| Diagnostic::error("there is no column").advise("Add one."));
    let reserved = table.columns.iter().filter(|column| [INSTANCE_DATE, INSTANCE_ID].contains(&&*column.name));
    let reserved = reserved.map(|column| {
        Diagnostic::error(format!("the hub adds the column `{}` itself", column.name)).advise("Rename or remove it.")
    });
    let names = table.columns.iter().map(|column| (&*column.name, column.stored_name()));
    none.into_iter().chain(reserved).chain(misnamed("column", names)).map(|mut problem| {
        problem.cause = format!("in the table `{}`, {}", table.name, problem.cause);
        problem
    })
}

/// Each item is a name and a stored name.
fn misnamed<'a>(what: &str, names: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Diagnostic> {
    let (mut in_api, mut in_store) = (HashSet::new(), HashSet::new());
    let problem = |(name, stored): (&'a str, &'a str)| {
        let (cause, advice) = if name.trim().is_empty() {
            (format!("a {what} has no name"), "Name it.")
        } else if !in_api.insert(api_name(name)) {
            (format!("two {what}s are named `{}` in the API", api_name(name)), "Rename one.")
        } else if !in_store.insert(stored) {
            (format!("two {what}s are stored as `{stored}`"), "Give the newer one a `stored_as` of its own.")
        } else {
            return None;
        };
        Some(Diagnostic::error(cause).advise(advice))
    };
    names.filter_map(problem).collect()
}

fn of_publication(project: &Project, name: &str) -> Option<Diagnostic> {
    let publication = project.publications.get(name)?;
    let Source::Folder(source) = &publication.source else { return None };
    let topic = project.topics.get(&*publication.topic).filter(|topic| !topic.holds_files())?;
    Some(topic.table(&source.table).err()?.in_setting("/source/table"))
}

fn of_subscription(project: &Project, name: &str, subscription: &Subscription) -> Vec<Diagnostic> {
    let of_delivery = match &subscription.delivery {
        Delivery::Api { notification_url, .. } => {
            of_url(notification_url.trim()).map(|problem| problem.in_setting("/delivery/notification_url"))
        }
        Delivery::Pipeline { pipeline, .. } => {
            let can_consume = |step: &crate::Step| match &step.settings {
                Settings::Consume(consume) => {
                    &*consume.subscription == name || consume.subscription.contains("${") || !step.computed.is_empty()
                }
                other => matches!(other, Settings::RunPipeline(_)),
            };
            let runs = project.to_run(pipeline).ok();
            runs.filter(|runs| !runs.steps.values().any(can_consume)).map(|_| {
                let problem = Diagnostic::warning(format!("`{pipeline}` has no Consume step for this subscription"));
                problem.advise("Add one, or its events will only wait.").in_setting("/delivery/pipeline")
            })
        }
        Delivery::Folder { .. } => None,
    };
    of_delivery.into_iter().chain(subscription.earliest().err()).collect()
}

fn of_url(text: &str) -> Option<Diagnostic> {
    match url::Url::parse(text) {
        _ if text.is_empty() || text.contains("${") => None,
        Ok(url) if url.password().is_some() => Some(
            Diagnostic::error("the URL holds a password, which must not lie in a project's file")
                .advise("Take it out, and choose a notification account."),
        ),
        Ok(url) if ["http", "https"].contains(&url.scheme()) => None,
        _ => {
            Some(Diagnostic::error(format!("`{text}` is no web address")).advise("Start it with https:// or http://."))
        }
    }
}
