//! Reversing a structure again, and widening it: both wait for the session, and then tell what changed.

use std::sync::Arc;

use egui::{Align2, Role, ScrollArea, Sense, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Settings, Structure,
    change::AssetChange,
    diagnostic::Fix,
    reversing::{Finding, Inquiry, NodeChange, Recipe},
};

use super::Reply;
use crate::{
    action::{Action, ProjectAction},
    dialog::{Dialog, footer},
    theme::{colors, size, space, text},
    widgets::{describe, label, paint_leading_icon, paint_line, problem_card, prose},
    wording::counted,
    workspace::Workspace,
};

pub struct Revising {
    name: String,
    inquiry: Inquiry,
}

impl Revising {
    pub fn again(name: &str, structure: Arc<Structure>) -> Self {
        Self { name: name.into(), inquiry: Inquiry::Again(structure) }
    }

    /// Adds a sample. Unless a schema gives the tree, that may change it.
    pub fn add_sample(workspace: &Workspace, name: &str, file: String) {
        let Some(mut structure) = workspace.project().structures.get(name).cloned() else { return };
        structure.origin.samples.retain(|known| *known != file);
        structure.origin.samples.insert(0, file);
        match structure.origin.schema {
            Some(_) => put(workspace, name, structure),
            None => workspace.act(Dialog::Revise(Self::again(name, Arc::new(structure)))),
        }
    }

    /// Starts widening, if that is the fix that the problem offers.
    pub fn fix(workspace: &Workspace, problem: &Diagnostic) {
        let Some(Fix::WidenStructure { structure: name, files }) = &problem.fix else { return };
        let pipeline = problem.place.asset.as_ref().and_then(|asset| workspace.project().pipelines.get(&asset.name));
        let step = pipeline.zip(problem.place.step.as_ref()).and_then(|(pipeline, id)| pipeline.steps.get(id));
        let options = match step.map(|step| &step.settings) {
            Some(Settings::ReadFile(read)) => read.options.clone(),
            _ => Default::default(),
        };
        let recipe = Recipe { files: files.clone(), options, root: None };
        workspace.act(match workspace.project().structure(name) {
            Ok(structure) => {
                let inquiry = Inquiry::Widen { structure: Arc::new(structure.clone()), recipe };
                Action::Show(Dialog::Revise(Self { name: name.clone(), inquiry }))
            }
            Err(problem) => Action::Report(problem),
        });
    }

    /// Tells whether it is done.
    pub fn show(&self, ui: &mut Ui, workspace: &Workspace) -> bool {
        let (colors, name, widens) = (colors(ui), &self.name, matches!(self.inquiry, Inquiry::Widen { .. }));
        label(
            ui,
            &if widens { format!("Widen {name}") } else { format!("Reverse {name} again") },
            text::title(),
            colors.text,
        );
        let reply = Reply::to(self.inquiry.clone(), workspace);
        let Some(Finding::Revised { structure, changes }) = reply.finding() else {
            match reply.problem() {
                Some(problem) => _ = problem_card(ui, problem),
                None => _ = label(ui, "Reading the files…", text::body(), colors.weak),
            }
            return footer(ui, "Apply", false, |_| {}).is_some();
        };
        // Whatever fitted before still does, so widening needs no second click.
        let confirmed = if widens { Some(true) } else { confirm(ui, changes) };
        if confirmed == Some(true) {
            put(workspace, name, (**structure).clone());
            widens.then(|| workspace.act(Action::Report(widened(name, changes))));
        }
        confirmed.is_some()
    }
}

pub fn put(workspace: &Workspace, name: &str, structure: Structure) {
    workspace.act(ProjectAction::Put(AssetChange::Structure(name.into(), Some(Box::new(structure)))));
}

fn widened(name: &str, changes: &[NodeChange]) -> Diagnostic {
    const TOLD: usize = 3;
    if changes.is_empty() {
        return Diagnostic::warning(format!("nothing in `{name}` could be widened")).advise("Edit it in its tab.");
    }
    let told = changes.iter().take(TOLD).map(|change| format!("`{}` {}", change.path, words(change)));
    let more = (changes.len() > TOLD).then(|| counted((changes.len() - TOLD) as u64, "more change"));
    Diagnostic::note(format!("widened `{name}`: {}", told.chain(more).collect::<Vec<_>>().join("; ")))
}

fn words(change: &NodeChange) -> String {
    match (&change.before, &change.after) {
        (Some(before), Some(after)) => format!("was {before}, is now {after}"),
        (None, Some(after)) => format!("is new: {after}"),
        (_, None) => "is gone".into(),
    }
}

fn confirm(ui: &mut Ui, changes: &[NodeChange]) -> Option<bool> {
    let count = counted(changes.len() as u64, "change");
    let summary = match changes {
        [] => "Nothing has changed since it was last reversed.".into(),
        _ => format!("{count} since it was last reversed. Nodes that you edited stay as they are."),
    };
    prose(ui, &summary, text::body(), colors(ui).weak);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let height = changes.len().min(12) as f32 * size::ROW;
        ScrollArea::vertical().min_scrolled_height(height).max_height(height).show_rows(
            ui,
            size::ROW,
            changes.len(),
            |ui, visible| {
                changes[visible].iter().for_each(|change| show_change(ui, change));
            },
        );
    });
    footer(ui, "Apply", true, |_| {})
}

fn show_change(ui: &mut Ui, change: &NodeChange) {
    let colors = colors(ui);
    let (glyph, ink) = match change {
        NodeChange { kept: true, .. } => (icon::PUSH_PIN, colors.accent),
        NodeChange { before: None, .. } => (icon::PLUS_CIRCLE, colors.good),
        NodeChange { after: None, .. } => (icon::MINUS_CIRCLE, colors.error),
        _ => (icon::ARROWS_LEFT_RIGHT, colors.warning),
    };
    let words = words(change) + if change.kept { " (your edit is kept)" } else { "" };
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::ROW), Sense::hover());
    let (path, rest) = paint_leading_icon(ui.painter(), rect, glyph, ink).split_left_right_at_fraction(0.36);
    paint_line(
        ui.painter(),
        path.with_max_x(path.right() - space::S),
        Align2::LEFT_CENTER,
        &change.path,
        text::value(),
        colors.text,
    );
    paint_line(ui.painter(), rest, Align2::LEFT_CENTER, &words, text::body(), colors.weak);
    let whole = format!("{} {words}", change.path);
    describe(ui, &response, Role::Label, &whole);
    response.on_hover_text(whole);
}
