//! How to use a publication or a subscription.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId,
    hub::{
        protocol::{COMPATIBLE, OWN, in_path, sample_body},
        publication::Source,
        report::{Finding, Inquiry, Order},
        subscription::{Delivery, Runs},
    },
    task::{http::Method, trial::Trial},
};

use super::{ask, order, overview::backlog_words};
use crate::{
    dialog::{Dialog, Purpose},
    serving::{show_address, show_server, show_times},
    theme::{colors, space, text},
    widgets::{Button, Input, caption, copy_line, prose, with_state},
    workspace::Workspace,
};

fn say(ui: &mut Ui, words: &str) {
    prose(ui, words, text::body(), colors(ui).weak);
}

pub fn show_publication(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let project = workspace.project();
    let Some((publication, topic)) =
        project.publications.get(&id.name).and_then(|it| Some((it, project.topics.get(&*it.topic)?)))
    else {
        return say(ui, "Choose the topic that it publishes to.");
    };
    match &publication.source {
        Source::Pipeline => {
            return say(ui, "Drag this publication from the tree to a pipeline, to get its Publish step.");
        }
        Source::Folder(_) => return show_server(ui, workspace, "no file is taken"),
        Source::Api => show_server(ui, workspace, "this address does not answer"),
    }
    let (name, sample) = (in_path(&id.name), sample_body(topic));
    let (path, body) = match topic.holds_files() {
        true => (format!("{OWN}/publications/{name}?file=note.txt"), "The file's bytes".into()),
        false => (format!("{COMPATIBLE}/publications/{name}/data"), sample.to_string()),
    };
    ui.scope(|ui| show_address(ui, workspace, id, &Trial { method: Method::Post, path, body, headers: Vec::new() }));
    ui.spacing_mut().item_spacing.y = space::S;
    with_state(ui, Id::unique(("sample body", id, sample.to_string())), |ui, typed: &mut Option<String>| {
        let body = typed.get_or_insert_with(|| format!("{sample:#}"));
        if !topic.holds_files() {
            caption(ui, "A sample body");
            Input::new(ui.scope_id().with("body"), "Sample body").font(text::value()).lines(4).edit(ui, body);
        }
        ui.horizontal(|ui| {
            if !topic.holds_files() && Button::primary("Publish this body").icon(icon::BROADCAST).show(ui).clicked() {
                order(workspace, Order::Publish { publication: id.name.clone(), body: body.clone() });
            }
            if topic.tables.len() <= 1 && Button::new("Publish a file…").icon(icon::FILE_ARROW_UP).show(ui).clicked()
            {
                workspace.act(Dialog::pick(Purpose::Publish { publication: id.name.clone() }, &workspace.folder, ""));
            }
        });
    });
}

pub fn show_subscription(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let project = workspace.project();
    let Some((subscription, topic)) =
        project.subscriptions.get(&id.name).and_then(|it| Some((it, project.topics.get(&*it.topic)?)))
    else {
        return say(ui, "Choose the topic that it consumes.");
    };
    match &subscription.delivery {
        Delivery::Pipeline { runs: Runs::ByHand, .. } => say(ui, "Each run of its pipeline consumes what waits."),
        Delivery::Pipeline { runs: Runs::Scheduled { schedule }, .. } => {
            show_server(ui, workspace, "this schedule does not run");
            ui.scope(|ui| show_times(ui, workspace, schedule));
        }
        Delivery::Pipeline { .. } | Delivery::Folder { .. } => show_server(ui, workspace, "its events wait"),
        Delivery::Api { .. } => {
            show_server(ui, workspace, "this address does not answer");
            let (path, body) = match topic.holds_files() {
                true => (format!("{OWN}/subscriptions/{}/leases", in_path(&id.name)), ""),
                false => (format!("{COMPATIBLE}/subscriptions/{}/data", in_path(&id.name)), r#"{"aggregated":true}"#),
            };
            ui.scope(|ui| {
                show_address(
                    ui,
                    workspace,
                    id,
                    &Trial { method: Method::Post, path, body: body.into(), headers: Vec::new() },
                );
                if !body.is_empty() {
                    ui.add_space(space::XS);
                    caption(ui, "A sample body");
                    copy_line(ui, "the body", body);
                }
            });
        }
    }
    if let Some(Ok(Finding::Overview(overview))) = ask(ui, workspace, Inquiry::Overview)
        && let Some(backlog) = overview.subscriptions.get(&id.name)
    {
        caption(ui, "Backlog");
        prose(ui, &backlog_words(backlog, subscription.paused), text::body(), colors(ui).text);
        backlog.notification_error.iter().for_each(|error| {
            _ = prose(ui, &format!("The last notification failed: {error}"), text::body(), colors(ui).error)
        });
        if subscription.delivery.is_api()
            && backlog.delayed > 0
            && Button::new("Consume the oldest").icon(icon::TRAY_ARROW_DOWN).show(ui).clicked()
        {
            order(workspace, Order::Consume { subscription: id.name.clone() });
        }
    }
}
