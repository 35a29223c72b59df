//! Where a field comes from, and what depends on it.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{
    Place, Port,
    lineage::Hop,
    message::{Answer, Question},
};

use crate::{
    action::ProjectAction,
    theme::{colors, size, space, text},
    widgets::{Button, Row, bar, caption, label, problem_card, short_label},
    workspace::Workspace,
};

const HEIGHT: f32 = 320.0;

/// Tells whether it is done.
pub fn show(ui: &mut Ui, workspace: &Workspace, port: &Port, field: &str) -> bool {
    let Some(launch) = workspace.launch().map(Box::new) else { return true };
    let mut is_done = false;
    let close = |ui: &mut Ui| is_done = Button::new("Close").show(ui).clicked();
    bar(ui, size::CONTROL, close, |ui| _ = label(ui, &format!("Lineage of {field}"), text::title(), colors(ui).text));
    ui.add_space(space::S);
    match workspace.outbox.ask(Question::Lineage { launch, port: port.clone(), field: field.into() }).as_deref() {
        Some(Ok(Answer::Lineage(lineage))) => ui.columns(2, |columns| {
            for (ui, (title, hops)) in
                columns.iter_mut().zip([("Comes from", &lineage.origins), ("Goes to", &lineage.dependents)])
            {
                caption(ui, title);
                let area = egui::ScrollArea::vertical().id_salt(title).auto_shrink(false);
                area.min_scrolled_height(HEIGHT).max_height(HEIGHT).show(ui, |ui| {
                    ui.spacing_mut().item_spacing.y = 0.0;
                    hops.iter().for_each(|hop| is_done |= show_hop(ui, workspace, hop));
                    if hops.is_empty() {
                        Row::new("Nothing").enabled(false).show(ui);
                    }
                });
            }
        }),
        Some(Err(problem)) => _ = problem_card(ui, problem),
        _ => ui.add_space(HEIGHT),
    }
    is_done
}

/// Tells whether it was gone to.
fn show_hop(ui: &mut Ui, workspace: &Workspace, Hop { asset, step, step_name, field, how }: &Hop) -> bool {
    let (words, glyph) = match field {
        Some(field) => (format!("{field} in {step_name}"), icon::TEXTBOX),
        None => (format!("{step_name} goes by it"), icon::SIGNPOST),
    };
    let elsewhere = if workspace.active.as_ref() == Some(asset) { "" } else { &asset.name };
    let is_clicked = Row::new(&words).icon(glyph).icon_color(colors(ui).accent).detail(elsewhere).show(ui).clicked();
    ui.horizontal(|ui| {
        ui.add_space(space::XL);
        short_label(ui, how, text::value(), colors(ui).weak);
    });
    ui.add_space(space::S);
    if is_clicked {
        workspace.act(ProjectAction::Reveal(Place {
            asset: Some(asset.clone()),
            step: Some(step.clone()),
            ..Place::default()
        }));
    }
    is_clicked
}
