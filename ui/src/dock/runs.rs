//! The runs of this sitting, the newest first.

use egui::{Sense, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::run::{Progress, RunReport, Status};

use super::problems;
use crate::{
    command::Command,
    theme::{colors, size, space, text},
    widgets::{Button, bar, divider, empty_state, icon_label, label, scrolled, short_label},
    wording::{counted, duration, file_size},
    workspace::Workspace,
};

/// A name mask can write thousands.
const FILES_LISTED: usize = 12;

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    let runs = &workspace.runs;
    if runs.current.is_none() && runs.finished.is_empty() {
        let advice = "The preview writes nothing. A run reads every row and writes the files.";
        if empty_state(ui, icon::PLAY, "Nothing has run yet", advice, Some(Button::new("Run it").icon(icon::PLAY))) {
            workspace.act(Command::Run);
        }
        return;
    }
    scrolled(ui, "runs", space::L, |ui| {
        ui.spacing_mut().item_spacing.y = 6.0;
        runs.current.iter().for_each(|(name, progress)| show_current(ui, name, progress));
        for (number, (started_at, report)) in runs.finished.iter().enumerate().rev() {
            ui.push_id(number, |ui| show_report(ui, workspace, started_at, report));
            divider(ui);
        }
    });
}

fn show_current(ui: &mut Ui, name: &str, Progress { bytes_read, bytes_to_read, .. }: &Progress) {
    let colors = colors(ui);
    let read = format!("{} of {} read", file_size(*bytes_read), file_size(*bytes_to_read));
    bar(
        ui,
        size::SMALL_CONTROL,
        |ui| _ = label(ui, &read, text::body(), colors.weak),
        |ui| {
            icon_label(ui, icon::PLAY_CIRCLE, colors.accent);
            label(ui, "Running", text::strong(), colors.text);
            short_label(ui, name, text::body(), colors.text);
        },
    );
    let (track, _) = ui.allocate_exact_size(vec2(ui.available_width(), space::XS), Sense::hover());
    ui.painter().rect_filled(track, 2.0, colors.hover);
    let share = (*bytes_read as f32 / (*bytes_to_read).max(1) as f32).min(1.0);
    ui.painter().rect_filled(track.split_left_right_at_fraction(share).0, 2.0, colors.accent);
}

fn show_report(ui: &mut Ui, workspace: &Workspace, started_at: &str, report: &RunReport) {
    let colors = colors(ui);
    let (glyph, color, outcome) = match report.status {
        Status::Done => (icon::CHECK_CIRCLE, colors.good, "Done"),
        Status::Rejected => (icon::WARNING, colors.warning, "Done, with rejects"),
        Status::Failed => (icon::X_CIRCLE, colors.error, "Failed"),
        Status::Cancelled => (icon::STOP_CIRCLE, colors.weak, "Cancelled"),
        Status::Invalid => (icon::X_CIRCLE, colors.error, "Could not start"),
    };
    let time = format!("{started_at} · {}", duration(report.milliseconds));
    bar(
        ui,
        size::SMALL_CONTROL,
        |ui| _ = label(ui, &time, text::body(), colors.weak),
        |ui| {
            icon_label(ui, glyph, color);
            label(ui, outcome, text::strong(), colors.text);
            short_label(ui, &report.pipeline, text::body(), colors.text);
            if report.written.is_empty() {
                label(ui, "Nothing was written.", text::body(), colors.weak);
            }
        },
    );
    for written in report.written.iter().take(FILES_LISTED) {
        bar(
            ui,
            size::SMALL_CONTROL,
            |_| {},
            |ui| {
                ui.add_space(space::XL);
                icon_label(ui, icon::FILE_ARROW_UP, colors.target);
                label(ui, &workspace.relative(&written.path), text::value(), colors.text);
                label(ui, &counted(written.rows, "row"), text::body(), colors.weak);
                if Button::link("Copy its path").show(ui).clicked() {
                    ui.copy_text(crate::dialog::joined(&workspace.folder, &written.path));
                }
            },
        );
    }
    if let Some(more) = report.written.len().checked_sub(FILES_LISTED).filter(|more| *more > 0) {
        label(ui, &format!("and {}", counted(more as u64, "more file")), text::body(), colors.weak);
    }
    let pipeline = workspace.pipeline().filter(|(name, _)| *name == report.pipeline).map(|(_, pipeline)| pipeline);
    report.diagnostics.iter().for_each(|problem| problems::show_one(ui, workspace, pipeline, problem));
}
