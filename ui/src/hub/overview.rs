//! Each topic between those who publish to it and those who consume it.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind,
    hub::report::{Backlog, Finding, Inquiry, Overview},
};

use super::{ask, moment};
use crate::{
    action::ProjectAction,
    command::Command,
    serving::show_server,
    theme::{asset_icon, colors, space, text},
    widgets::{Button, Row, caption, card, columns, empty_state, problem_card, short_label},
    wording::{counted, grouped},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    if workspace.project().topics.is_empty() {
        let advice = "A topic holds what is published, until each subscription has consumed it.";
        if empty_state(
            ui,
            icon::BROADCAST,
            "The hub has no topic",
            advice,
            Some(Button::primary("Make a topic").icon(icon::PLUS)),
        ) {
            workspace.act(Command::New(AssetKind::Topic));
        }
        return;
    }
    show_server(ui, workspace, "nothing is published or delivered by itself");
    match ask(ui, workspace, Inquiry::Overview) {
        Some(Ok(Finding::Overview(overview))) => {
            workspace.project().topics.keys().for_each(|topic| {
                _ = ui.push_id(topic, |ui| card(ui, |ui| show_topic(ui, workspace, topic, &overview)))
            })
        }
        Some(Err(problem)) => _ = problem_card(ui, &problem),
        _ => {}
    }
}

fn show_topic(ui: &mut Ui, workspace: &Workspace, topic: &str, overview: &Overview) {
    let (project, colors) = (workspace.project(), colors(ui));
    let entry = |ui: &mut Ui, kind: AssetKind, name: &str, application: &str, line: &str, is_faulty: bool| {
        if Row::new(name)
            .icon(asset_icon(kind))
            .icon_color(colors.accent)
            .detail(application)
            .spoken(format!("Go to the {} {name}", kind.word()))
            .show(ui)
            .clicked()
        {
            workspace.act(ProjectAction::Open(AssetId::new(kind, name)));
        }
        ui.horizontal(|ui| {
            ui.add_space(space::XL);
            short_label(ui, line, text::small(), if is_faulty { colors.error } else { colors.weak });
        });
    };
    columns(ui, &[1.0, 1.0, 1.0], 0.0, |ui, column| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let Some(title) = ["Publications", "Topic", "Subscriptions"].get(column) else { return };
        caption(ui, title);
        match column {
            0 => project.publications.iter().filter(|(_, it)| &*it.topic == topic).for_each(|(name, it)| {
                entry(
                    ui,
                    AssetKind::Publication,
                    name,
                    it.application.as_deref().unwrap_or_default(),
                    it.source.words(),
                    false,
                );
            }),
            1 => {
                let stock = overview.topics.get(topic).cloned().unwrap_or_default();
                let last =
                    stock.last_published.map(|last| format!(", the last at {}", moment(&last))).unwrap_or_default();
                let refused =
                    if stock.refused > 0 { format!("{} refused", grouped(stock.refused)) } else { String::new() };
                entry(
                    ui,
                    AssetKind::Topic,
                    topic,
                    &refused,
                    &format!("{}{last}", counted(stock.events, "event")),
                    false,
                );
            }
            _ => project.subscriptions.iter().filter(|(_, it)| &*it.topic == topic).for_each(|(name, it)| {
                let backlog = overview.subscriptions.get(name).cloned().unwrap_or_default();
                entry(
                    ui,
                    AssetKind::Subscription,
                    name,
                    it.application.as_deref().unwrap_or_default(),
                    &backlog_words(&backlog, it.paused),
                    backlog.errors > 0,
                );
            }),
        }
    });
}

pub fn backlog_words(backlog: &Backlog, is_paused: bool) -> String {
    let counts = [(backlog.delayed, "waiting"), (backlog.processing, "processing"), (backlog.errors, "failed")];
    let mut parts = Vec::from_iter(
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{} {what}", grouped(*count))),
    );
    parts.extend(parts.is_empty().then(|| "Nothing waits".into()));
    parts.extend(is_paused.then(|| "paused".into()));
    parts.join(", ")
}
