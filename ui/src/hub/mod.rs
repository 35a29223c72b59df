//! What the tabs of the hub's assets show beside their forms.

mod ends;
mod events;
mod overview;
mod tables;

use egui::{Id, Ui};
use weft_model::{
    AssetId, AssetKind, Diagnostic,
    hub::report::{EventQuery, Finding, Inquiry, Order},
    message::{Answer, Question, Request},
};

pub use self::tables::reverse_table;
use crate::{
    theme::{size, space},
    widgets::{Tab, bar, divider, scrolled, with_state},
    workspace::Workspace,
};

/// Events come without a word to the designer, so it looks again while it shows them.
const REFRESH_SECONDS: f64 = 2.0;

#[derive(Clone, Copy, Default, PartialEq)]
enum View {
    #[default]
    Own,
    Events,
    Overview,
}

pub fn show(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let own = match id.kind {
        AssetKind::Topic => "Tables",
        AssetKind::Publication => "Publish",
        AssetKind::Subscription => "Consume",
        _ => "Overview",
    };
    let views = [(View::Own, own), (View::Events, "Events"), (View::Overview, "Overview")];
    with_state(ui, Id::unique(("hub view", id)), |ui, view: &mut View| {
        ui.spacing_mut().item_spacing.y = 0.0;
        bar(
            ui,
            size::TABS,
            |_| {},
            |ui| {
                ui.add_space(space::L);
                ui.spacing_mut().item_spacing.x = space::XL;
                for (other, label) in views.into_iter().take(if id.kind == AssetKind::Application { 2 } else { 3 }) {
                    if (Tab { label, selected: *view == other, badge: None }).show(ui).clicked() {
                        *view = other;
                    }
                }
            },
        );
        divider(ui);
        scrolled(ui, ("hub", *view as u8), space::L, |ui| {
            ui.spacing_mut().item_spacing.y = space::M;
            match (*view, id.kind) {
                (View::Events, _) => events::show(ui, workspace, query_of(workspace, id)),
                (View::Own, AssetKind::Topic) => tables::show(ui, workspace, id),
                (View::Own, AssetKind::Publication) => ends::show_publication(ui, workspace, id),
                (View::Own, AssetKind::Subscription) => ends::show_subscription(ui, workspace, id),
                _ => overview::show(ui, workspace),
            }
        });
    });
}

fn query_of(workspace: &Workspace, id: &AssetId) -> EventQuery {
    let name = Some(id.name.clone());
    match id.kind {
        AssetKind::Topic => EventQuery { topic: name, ..EventQuery::default() },
        AssetKind::Subscription => EventQuery { subscription: name, ..EventQuery::default() },
        AssetKind::Publication => EventQuery {
            topic: workspace.project().publications.get(&id.name).map(|it| it.topic.0.clone()),
            ..EventQuery::default()
        },
        _ => EventQuery::default(),
    }
}

/// `None` until the hub has answered.
fn ask(ui: &Ui, workspace: &Workspace, inquiry: Inquiry) -> Option<Result<Finding, Diagnostic>> {
    let (now, clock) = (ui.input(|input| input.time), Id::unique("hub asked"));
    if now - ui.data(|data| data.get_temp(clock)).unwrap_or(0.0) >= REFRESH_SECONDS {
        ui.data_mut(|data| data.insert_temp(clock, now));
        workspace
            .outbox
            .answers
            .borrow_mut()
            .ask_again(|question| matches!(question, Question::Hub(_, Inquiry::Overview | Inquiry::Events(_))));
    }
    ui.request_repaint_after_secs(REFRESH_SECONDS as f32);
    match &*workspace.outbox.ask(Question::Hub(workspace.named_environment(), inquiry))? {
        Ok(Answer::Hub(finding)) => Some(Ok(finding.clone())),
        Ok(_) => None,
        Err(problem) => Some(Err(problem.clone())),
    }
}

fn order(workspace: &Workspace, order: Order) {
    workspace.act(Request::Hub(workspace.named_environment(), order));
}

/// `2025-04-03 10:30:00 UTC`
fn moment(spelled: &str) -> String {
    format!("{} UTC", spelled.get(..19).unwrap_or(spelled).replace('T', " "))
}
