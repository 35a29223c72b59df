//! What the tabs of tasks and of the hub share: the server's state, an address to call, and a schedule's times.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId,
    message::{Answer, Question, Request, Serving},
    schedule::Schedule,
    task::trial::{Served, Trial},
};

use crate::{
    theme::{colors, size, space, text},
    widgets::{Button, bar, caption, card, copy_line, icon_label, label, problem_card, prose, short_label},
    workspace::Workspace,
};

const USUAL_URL: &str = "http://127.0.0.1:8470";

fn served(workspace: &Workspace) -> Option<Served> {
    match workspace.outbox.ask(Question::Served(workspace.named_environment())).as_deref() {
        Some(Ok(Answer::Served(served))) => served.clone(),
        _ => None,
    }
}

pub fn ask_server(workspace: &Workspace, serving: Serving) {
    workspace.act(Request::Serve(workspace.named_environment(), serving));
}

/// `consequence` says what does not happen while nothing is serving.
pub fn show_server(ui: &mut Ui, workspace: &Workspace, consequence: &str) {
    let (served, colors) = (served(workspace), colors(ui));
    let switch = |ui: &mut Ui| match &served {
        None if Button::primary("Start serving").icon(icon::PLAY).show(ui).clicked() => {
            ask_server(workspace, Serving::Start)
        }
        Some(Served { is_own: true, .. }) if Button::new("Stop serving").icon(icon::STOP).show(ui).clicked() => {
            ask_server(workspace, Serving::Stop)
        }
        _ => {}
    };
    let (glyph, color, words) = match &served {
        Some(Served { url, is_own: true }) => {
            (icon::CHECK_CIRCLE, colors.good, format!("Serving at {url}, until this project is closed."))
        }
        Some(Served { url, .. }) => (icon::CHECK_CIRCLE, colors.good, format!("Another Weft is serving at {url}.")),
        None => (icon::WARNING, colors.warning, format!("Nothing is serving, so {consequence}.")),
    };
    card(ui, |ui| {
        bar(ui, size::CONTROL, switch, |ui| {
            icon_label(ui, glyph, color);
            short_label(ui, &words, text::body(), colors.text);
        })
    });
}

/// The URL and a curl line, with a way to get the token that they need.
pub fn show_address(ui: &mut Ui, workspace: &Workspace, id: &AssetId, trial: &Trial) {
    let server = served(workspace).map_or(USUAL_URL.into(), |served| served.url);
    let token = workspace.token.as_ref().filter(|(of, _)| of == id).map(|(_, secret)| secret.as_str());
    ui.spacing_mut().item_spacing.y = space::XS;
    caption(ui, "URL");
    copy_line(ui, "the URL", &format!("{server}{}", trial.path));
    ui.add_space(space::XS);
    let make = |ui: &mut Ui| {
        if token.is_none() && Button::link("Make a token").icon(icon::KEY).show(ui).clicked() {
            ask_server(workspace, Serving::Token(id.clone()));
        }
    };
    bar(ui, size::SMALL_CONTROL, make, |ui| _ = caption(ui, "With curl"));
    copy_line(ui, "the curl line", &trial.as_curl(&server, token));
    if token.is_some() {
        prose(
            ui,
            &format!("This token opens only this {}. Copy it now: it is not shown again.", id.kind.word()),
            text::small(),
            colors(ui).weak,
        );
    }
}

pub fn show_times(ui: &mut Ui, workspace: &Workspace, schedule: &Schedule) {
    ui.spacing_mut().item_spacing.y = space::XS;
    caption(ui, "The next times");
    match workspace.outbox.ask(Question::Times(schedule.clone())).as_deref() {
        Some(Ok(Answer::Parts(times))) => card(ui, |ui| {
            ui.take_available_width();
            times.iter().for_each(|time| _ = label(ui, time, text::value(), colors(ui).text));
        }),
        Some(Err(problem)) => _ = problem_card(ui, problem),
        _ => {}
    }
}
