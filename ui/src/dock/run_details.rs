//! One run: how it ended, what it was given, what went wrong, what it wrote, and the rows of each step.

use egui::{Color32, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Pipeline,
    history::{RunRecord, RunState},
    message::Launch,
    pipeline::{OUT, REJECTS},
    run::Status,
};

use super::problems;
use crate::{
    action::ProjectAction,
    theme::{Colors, colors, size, space, text},
    widgets::{Button, bar, caption, icon_label, label, prose, short_label},
    wording::{counted, duration},
    workspace::Workspace,
};

/// A name mask can write thousands.
const FILES_LISTED: usize = 12;

/// A state's icon, colour and words.
pub fn look_of(state: RunState, colors: &Colors) -> (&'static str, Color32, &'static str) {
    match state {
        RunState::Running => (icon::PLAY_CIRCLE, colors.accent, "Running"),
        RunState::Interrupted => (icon::LIGHTNING, colors.warning, "Interrupted"),
        RunState::Ended(Status::Done) => (icon::CHECK_CIRCLE, colors.good, "Done"),
        RunState::Ended(Status::Rejected) => (icon::WARNING, colors.warning, "Done, with rejects"),
        RunState::Ended(Status::Failed) => (icon::X_CIRCLE, colors.error, "Failed"),
        RunState::Ended(Status::Cancelled) => (icon::STOP_CIRCLE, colors.weak, "Cancelled"),
        RunState::Ended(Status::Invalid) => (icon::X_CIRCLE, colors.error, "Could not start"),
    }
}

/// `2027-01-04 09:30:00 · 35 ms`
pub fn times_of(record: &RunRecord) -> String {
    let started = record.started.get(..19).unwrap_or(&record.started).replace('T', " ");
    match record.status {
        RunState::Ended(_) => format!("{started} · {}", duration(record.milliseconds)),
        _ => started,
    }
}

pub fn show(ui: &mut Ui, workspace: &Workspace, record: &RunRecord) {
    let colors = colors(ui);
    let pipeline = workspace.project().to_run(&record.pipeline).ok();
    ui.spacing_mut().item_spacing.y = space::XS;
    show_heading(ui, workspace, record, pipeline.as_deref());
    if record.status == RunState::Interrupted {
        let meaning = "Its process ended before the run did. Only what it had already committed has landed.";
        prose(ui, meaning, text::body(), colors.weak);
    }
    // A fix edits the active pipeline, so it is offered only for that one's problems.
    let active = workspace.pipeline();
    for problem in &record.diagnostics {
        let own = problem.place.asset.as_ref().map_or(&record.pipeline, |asset| &asset.name);
        problems::show_one(ui, workspace, active.filter(|(name, _)| name == own).map(|(_, it)| it), problem);
    }
    show_written(ui, workspace, record);
    if !record.parameters.is_empty() {
        section(ui, "Parameters");
        record.parameters.iter().for_each(|(name, value)| fact(ui, name, value, colors.text));
    }
    let mut counts = record.counts.iter().filter(|count| count.port.name != REJECTS || count.rows > 0).peekable();
    if counts.peek().is_some() {
        section(ui, "Rows");
    }
    for count in counts {
        let (port, rows) = (&count.port, counted(count.rows, "row"));
        let step = pipeline.as_ref().map_or(&*port.step.0, |pipeline| pipeline.name_of(&port.step));
        let name = if port.name == OUT { step.into() } else { format!("{step}: {}", port.name) };
        fact(ui, &name, &rows, if port.name == REJECTS { colors.warning } else { colors.text });
    }
}

fn show_heading(ui: &mut Ui, workspace: &Workspace, record: &RunRecord, pipeline: Option<&Pipeline>) {
    let colors = colors(ui);
    let (glyph, color, outcome) = look_of(record.status, colors);
    let again = |ui: &mut Ui| {
        // A child's rows came from its caller, and are not kept.
        let Some(pipeline) = pipeline.filter(|_| record.step.is_none()) else { return };
        let button = Button::new("Run again").icon(icon::ARROW_CLOCKWISE).enabled(workspace.runs.current.is_none());
        if button.show(ui).on_hover_text("With the same parameters").clicked() {
            let mut parameters = record.parameters.clone();
            let variables = &workspace.project().manifest.variables;
            parameters.retain(|name, _| pipeline.parameters.contains_key(name) || variables.contains_key(name));
            let (pipeline, environment) = (record.pipeline.clone(), record.environment.clone());
            workspace.act(ProjectAction::RunAgain(Launch { pipeline, environment, parameters }));
        }
    };
    bar(ui, size::CONTROL, again, |ui| {
        icon_label(ui, glyph, color);
        label(ui, outcome, text::strong(), colors.text);
        short_label(ui, &record.pipeline, text::body(), colors.text);
        short_label(ui, &times_of(record), text::body(), colors.weak);
    });
}

fn show_written(ui: &mut Ui, workspace: &Workspace, record: &RunRecord) {
    let colors = colors(ui);
    if record.written.is_empty() && matches!(record.status, RunState::Ended(_)) {
        label(ui, "Nothing was written.", text::body(), colors.weak);
    }
    for written in record.written.iter().take(FILES_LISTED) {
        let end = |ui: &mut Ui| {
            if Button::link("Copy its path").show(ui).clicked() {
                ui.copy_text(crate::dialog::joined(&workspace.folder, &written.path));
            }
            label(ui, &counted(written.rows, "row"), text::body(), colors.weak);
        };
        bar(ui, size::SMALL_CONTROL, end, |ui| {
            icon_label(ui, icon::FILE_ARROW_UP, colors.target);
            short_label(ui, &workspace.relative(&written.path), text::value(), colors.text);
        });
    }
    if let Some(more) = record.written.len().checked_sub(FILES_LISTED).filter(|more| *more > 0) {
        label(ui, &format!("and {}", counted(more as u64, "more file")), text::body(), colors.weak);
    }
}

fn section(ui: &mut Ui, title: &str) {
    ui.add_space(space::XS);
    caption(ui, title);
}

fn fact(ui: &mut Ui, name: &str, value: &str, color: Color32) {
    crate::widgets::columns(ui, &[1.0, 2.0], 0.0, |ui, column| match column {
        0 => _ = short_label(ui, name, text::body(), colors(ui).weak),
        _ => _ = short_label(ui, value, text::value(), color),
    });
}
