//! The bottom panel: data, problems, runs and changes.

pub mod cells;
pub mod changes;
mod problems;
mod profile;
mod run_details;
mod runs;
pub mod table;
mod tree;

pub use self::table::show_page;
use egui::{Id, Popup, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Pipeline, Port, Severity,
    message::{Answer, Question},
    pipeline::OUT,
};

use crate::{
    action::ProjectAction,
    command::Command,
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Row, Tab, bar, divider, empty_state, label, menu, with_state},
    wording::{capitalized, counted, duration},
    workspace::Workspace,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DockTab {
    /// The selected node of a mapping.
    Field,
    Data,
    Problems,
    Runs,
    /// While it shows, so do the changes on the canvas.
    Changes,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum View {
    #[default]
    Table,
    Tree,
    Profile,
}

pub fn show(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline) {
    let (port, problems) = (workspace.shown_port(), problems::all(workspace));
    with_state(ui, Id::unique("data view"), |ui, view: &mut View| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let status = |ui: &mut Ui| {
            ui.add_space(space::M);
            if let Some(port) = port.as_ref().filter(|_| workspace.dock == DockTab::Data) {
                show_status(ui, workspace, pipeline, port, view);
            }
        };
        bar(ui, size::TABS, status, |ui| {
            ui.add_space(space::L);
            ui.spacing_mut().item_spacing.x = space::XL;
            let serious: Vec<Severity> =
                problems.iter().map(|problem| problem.severity).filter(|severity| *severity > Severity::Note).collect();
            let badge = serious.iter().max().map(|worst| (serious.len(), colors(ui).of_severity(*worst)));
            let tabs = [
                (DockTab::Data, "Data", None),
                (DockTab::Problems, "Problems", badge),
                (DockTab::Runs, "Runs", None),
                (DockTab::Changes, "Changes", None),
            ];
            for (tab, label, badge) in
                workspace.mapping().map(|_| (DockTab::Field, "Field", None)).into_iter().chain(tabs)
            {
                if (Tab { label, selected: workspace.dock == tab, badge }).show(ui).clicked() {
                    workspace.act(ProjectAction::ShowDock(tab));
                }
            }
        });
        divider(ui);
        match (workspace.dock, &port) {
            (DockTab::Data, Some(port)) => show_data(ui, workspace, port, view),
            (DockTab::Field, _) => crate::mapping::show_bar(ui, workspace),
            (DockTab::Data, None) if workspace.mapping().is_some() => crate::mapping::show_bar(ui, workspace),
            (DockTab::Data, None) => offer_a_step(ui, workspace),
            (DockTab::Problems, _) => problems::show(ui, workspace, pipeline, &problems),
            (DockTab::Changes, _) => changes::show(ui, workspace),
            (DockTab::Runs, _) => runs::show(ui, workspace),
        }
    });
}

fn show_status(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, port: &Port, view: &mut View) {
    ui.spacing_mut().item_spacing.x = 2.0;
    let views = [
        (View::Profile, icon::CHART_BAR, "Show the fields"),
        (View::Tree, icon::TREE_VIEW, "Show as a tree"),
        (View::Table, icon::TABLE, "Show as a table"),
    ];
    for (offered, glyph, label) in views {
        if IconButton::new(glyph, label).active(*view == offered).show(ui).clicked() {
            *view = offered;
        }
    }
    ui.add_space(space::M);
    let summary = &workspace.preview.summary;
    let extent = summary.port(port).and_then(|port| {
        Some(if port.sampled {
            format!("{} from a sample", counted(port.rows?, "row"))
        } else {
            format!("all {}", counted(port.rows?, "row"))
        })
    });
    let time = if workspace.preview.is_pending() { "updating…".into() } else { duration(summary.milliseconds) };
    let pinned = workspace.is_pinned(&port.step).then(|| "pinned".to_owned());
    label(
        ui,
        &pinned.into_iter().chain(extent).chain([time]).collect::<Vec<_>>().join(" · "),
        text::body(),
        colors(ui).weak,
    );
    ui.add_space(space::XS);
    let button = Button::quiet(&port_title(pipeline, port)).spoken("Rows shown").opens_menu().show(ui);
    menu(Popup::menu(&button), |ui| {
        let step = workspace.selection.only_step().unwrap_or(&port.step);
        let inputs = pipeline.inputs_of(step).into_iter().map(|wire| (wire.from.clone(), icon::SIGN_IN));
        let mut outputs = pipeline.steps.get(step).map(|step| step.outputs()).unwrap_or_default();
        outputs.splice(0..0, pipeline.main_output(step).is_none().then(|| OUT.into()));
        for (offered, glyph) in
            inputs.chain(outputs.into_iter().map(|name| (Port::new(step.clone(), name), icon::SIGN_OUT)))
        {
            if Row::new(&port_title(pipeline, &offered)).icon(glyph).selected(offered == *port).show(ui).clicked() {
                workspace.act(ProjectAction::ShowPort(offered));
            }
        }
    });
}

fn port_title(pipeline: &Pipeline, port: &Port) -> String {
    let step = pipeline.name_of(&port.step);
    match &*port.name {
        OUT if pipeline.main_output(&port.step).is_none() => format!("What {step} would write"),
        OUT => format!("Output of {step}"),
        name => format!("{} of {step}", capitalized(name)),
    }
}

fn show_data(ui: &mut Ui, workspace: &Workspace, port: &Port, view: &mut View) {
    match workspace.outbox.ask(Question::Page { port: port.clone(), offset: 0 }).as_deref() {
        Some(Ok(Answer::Page(first))) if !first.fields.is_empty() => match view {
            View::Table => table::show(ui, workspace, port, first, view),
            View::Tree => tree::show(ui, workspace, port, first),
            View::Profile => profile::show(ui, workspace, port, first),
        },
        None => {}
        Some(_) if workspace.preview.is_pending() => {}
        Some(_) => {
            let has_errors = workspace.diagnostics().iter().any(|problem| problem.is_error());
            let advice = if has_errors {
                "This step, or one before it, is not ready yet."
            } else {
                "Nothing reaches this step in the preview."
            };
            if empty_state(
                ui,
                icon::TABLE,
                "No rows here",
                advice,
                has_errors.then(|| Button::new("Show the problems")),
            ) {
                workspace.act(ProjectAction::ShowDock(DockTab::Problems));
            }
        }
    }
}

fn offer_a_step(ui: &mut Ui, workspace: &Workspace) {
    let advice = "Click a step or a wire, and its rows appear here.";
    if empty_state(ui, icon::TABLE, "No rows yet", advice, Some(Button::new("Add a step").icon(icon::PLUS))) {
        workspace.act(Command::AddStep);
    }
}
