//! All that is wrong with the pipeline, and with the project's files.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{Diagnostic, Pipeline, edit::Edit};

use crate::{
    action::ProjectAction,
    command::Command,
    form::fix_of,
    frame::title_of,
    structure::Revising,
    theme::{size, space},
    widgets::{Button, bar, columns, empty_state, problem_card, scrolled},
    workspace::Workspace,
};

pub fn all(workspace: &Workspace) -> Vec<&Diagnostic> {
    let mut problems = workspace.diagnostics();
    for broken in &workspace.project().broken {
        if problems.iter().all(|known| known.cause != broken.problem.cause) {
            problems.push(&broken.problem);
        }
    }
    problems
}

pub fn show(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, problems: &[&Diagnostic]) {
    if problems.is_empty() {
        let button = Button::new("Run it").icon(icon::PLAY).enabled(workspace.can(Command::Run));
        if empty_state(ui, icon::CHECK_CIRCLE, "No problems", "The preview found nothing wrong.", Some(button)) {
            workspace.act(Command::Run);
        }
        return;
    }
    scrolled(ui, "problems", space::M, |ui| {
        ui.spacing_mut().item_spacing.y = 6.0;
        problems.iter().for_each(|problem| show_one(ui, workspace, Some(pipeline), problem));
    });
}

/// A problem, after a link to its place. `pipeline` is the active one, if the problem is in that.
pub fn show_one(ui: &mut Ui, workspace: &Workspace, pipeline: Option<&Pipeline>, problem: &Diagnostic) {
    let (step, asset) = (problem.place.step.as_ref(), problem.place.asset.as_ref());
    let place = step
        .map(|id| pipeline.map_or(&*id.0, |pipeline| pipeline.name_of(id)))
        .or(asset.map(title_of))
        .unwrap_or("Pipeline");
    ui.push_id(ui.next_auto_id(), |ui| {
        columns(ui, &[1.0, 5.5], 0.0, |ui, column| {
            if column == 0 {
                ui.shrink_clip_rect(ui.max_rect().with_max_y(f32::INFINITY));
                bar(
                    ui,
                    size::CONTROL,
                    |_| {},
                    |ui| {
                        if Button::link(place)
                            .icon(icon::CROSSHAIR_SIMPLE)
                            .spoken(&format!("Go to {place}"))
                            .show(ui)
                            .clicked()
                        {
                            workspace.act(ProjectAction::Reveal(problem.place.clone()));
                        }
                    },
                );
            } else if problem_card(ui, problem) {
                Revising::fix(workspace, problem);
                crate::mapping::fix(workspace, problem);
                if let Some((id, pipeline)) = step.zip(pipeline)
                    && let Some(edit) = pipeline.steps.get(id).and_then(|step| fix_of(problem, step))
                {
                    workspace.edit(Edit::Configure { step: id.clone(), edit });
                }
            }
        });
    });
}
