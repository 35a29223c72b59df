//! What has changed since git's last commit.

use egui::{Color32, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Mapping, Pipeline, Place,
    difference::{self, Difference, Mark, Subject},
    message::{Answer, Question},
};

use super::DockTab;
use crate::{
    action::ProjectAction,
    mapping::{MappingAction, Pick},
    theme::{colors, space},
    widgets::{Row, empty_state, problem_card, scrolled},
    workspace::Workspace,
};

#[derive(Default)]
pub struct Changes {
    pub all: Vec<Difference>,
    /// Empty for a mapping.
    pub committed: Pipeline,
}

impl Changes {
    /// Those that the canvas is to show.
    pub fn shown(workspace: &Workspace) -> Self {
        (workspace.dock == DockTab::Changes).then(|| Self::find(workspace)?.ok()).flatten().unwrap_or_default()
    }

    fn find(workspace: &Workspace) -> Option<Result<Self, Diagnostic>> {
        let asset = workspace.active.as_ref()?;
        let answer = workspace.outbox.ask(Question::Committed(asset.clone()))?;
        let old = match &*answer {
            Ok(Answer::Committed(old)) => old,
            other => return other.clone().err().map(Err),
        };
        let committed = old.pipelines.get(&asset.name).cloned().unwrap_or_default();
        let all = match workspace.mapping() {
            Some((name, new)) => difference::of_mappings(old.mappings.get(name).unwrap_or(&Mapping::default()), new),
            None => difference::of_pipelines(&committed, workspace.pipeline()?.1),
        };
        Some(Ok(Self { all, committed }))
    }
}

/// Its word, its sign and its colour.
pub fn look_of(ui: &Ui, mark: Mark) -> (&'static str, &'static str, Color32) {
    match mark {
        Mark::Added => ("Added", icon::PLUS_CIRCLE, colors(ui).good),
        Mark::Changed => ("Changed", icon::PENCIL_CIRCLE, colors(ui).warning),
        Mark::Removed => ("Removed", icon::MINUS_CIRCLE, colors(ui).error),
    }
}

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    match Changes::find(workspace) {
        None => {}
        Some(Err(problem)) => scrolled(ui, "changes", space::L, |ui| _ = problem_card(ui, &problem)),
        Some(Ok(changes)) if changes.all.is_empty() => {
            empty_state(ui, icon::GIT_COMMIT, "No changes", "This is as git's last commit has it.", None);
        }
        Some(Ok(changes)) => scrolled(ui, "changes", space::S, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            changes.all.into_iter().for_each(|difference| show_difference(ui, workspace, difference));
        }),
    }
}

fn show_difference(ui: &mut Ui, workspace: &Workspace, Difference { mark, subject, title, detail }: Difference) {
    let (word, glyph, color) = look_of(ui, mark);
    let words = if detail.is_empty() { format!("{word} {title}") } else { format!("{word} {title}, {detail}") };
    if Row::new(&words).icon(glyph).icon_color(color).show(ui).on_hover_text(&words).clicked() && mark != Mark::Removed
    {
        match subject {
            Subject::Step(step) => workspace.act(ProjectAction::Reveal(Place { step: Some(step), ..Place::default() })),
            Subject::Node(at) => workspace.act(ProjectAction::Mapping(MappingAction::Pick(Some(Pick::Node(at))))),
            Subject::Wire(_) | Subject::Parameter => {}
        }
        workspace.act(ProjectAction::ShowDock(DockTab::Changes));
    }
}
