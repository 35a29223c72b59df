//! A structure's sample, as the structure reads it, and the options that it is read with.

use std::sync::{Arc, LazyLock};

use egui::{ScrollArea, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Structure,
    form::{Form, TextKind},
    format::{Format, ReadOptions},
    preview::Page,
    reversing::{Finding, Glance, Inquiry},
};

use super::{Reply, Revising, examples::Examples};
use crate::{
    dock::table,
    form::FormView,
    theme::space,
    widgets::{empty_state, problem_card},
    workspace::Workspace,
};

pub struct Sample(Reply);

impl Sample {
    /// `None` if the structure has no sample.
    pub fn of(name: Option<&str>, structure: &Arc<Structure>, workspace: &Workspace) -> Option<Self> {
        let has_sample = !structure.origin.samples.is_empty();
        has_sample.then(|| {
            Self(Reply::to(Inquiry::Rows { name: name.map(Into::into), structure: structure.clone() }, workspace))
        })
    }

    fn page(&self) -> Option<&Page> {
        match self.0.finding()? {
            Finding::Rows { page, .. } => Some(page),
            _ => None,
        }
    }

    pub fn problems(&self) -> Vec<&Diagnostic> {
        match self.0.finding() {
            Some(Finding::Rows { problems, .. }) => problems.iter().collect(),
            _ => Vec::from_iter(self.0.problem()),
        }
    }

    pub fn examples(&self) -> Examples {
        self.page().map(Examples::in_page).unwrap_or_default()
    }

    /// The first rows, below whatever does not fit.
    pub fn show(&self, ui: &mut Ui, workspace: &Workspace) {
        let (problems, has_rows) = (self.problems(), self.page().is_some_and(|page| !page.rows.is_empty()));
        show_problems(ui, workspace, &problems, if has_rows { 0.4 } else { 1.0 });
        match self.page() {
            _ if !has_rows && !problems.is_empty() => {}
            Some(page) if !page.fields.is_empty() => {
                let first = Page { available: page.rows.len(), ..page.clone() };
                table::show_page(ui, ui.scope_id().with("sample"), &first, 0, &|_| None);
            }
            Some(_) => _ = empty_state(ui, icon::EMPTY, "No rows", "With these settings, the sample has none.", None),
            None => show_reading(ui),
        }
    }
}

pub fn show_reading(ui: &mut Ui) {
    empty_state(ui, icon::HOURGLASS_MEDIUM, "Reading…", "A large file takes a moment.", None);
}

/// They take no more than `share` of the height.
pub fn show_problems(ui: &mut Ui, workspace: &Workspace, problems: &[&Diagnostic], share: f32) {
    if !problems.is_empty() {
        let area = ScrollArea::vertical().id_salt("problems").max_height(ui.available_height() * share);
        area.min_scrolled_height(0.0).content_margin(space::S).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = space::XS;
            problems
                .iter()
                .filter(|problem| problem_card(ui, problem))
                .for_each(|problem| Revising::fix(workspace, problem));
        });
    }
}

/// Gives the options if they were changed.
pub fn show_options(
    ui: &mut Ui,
    workspace: &Workspace,
    options: &ReadOptions,
    format: Option<Format>,
    glance: &Reply,
) -> Option<ReadOptions> {
    static FORM: LazyLock<Form> = LazyLock::new(Form::of::<ReadOptions>);
    let mut values = serde_json::to_value(options).ok()?;
    let mut form = FormView::new(workspace, ui.scope_id().with("options"), &FORM, &values);
    form.format = format;
    if let Some(Finding::Glance(Glance { sheets, record_paths, .. })) = glance.finding() {
        form.parts = vec![(TextKind::Sheet, sheets), (TextKind::Records, record_paths)];
    }
    form.show(ui).into_iter().for_each(|edit| edit.apply(&mut values, &mut Default::default()));
    serde_json::from_value(values).ok().filter(|changed| changed != options)
}
