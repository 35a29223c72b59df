//! What a system holds: tables, folders or tasks.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetKind, Diagnostic, Step,
    account::Purpose,
    catalogue::Table,
    change::AssetChange,
    expression::literal,
    field::free_name,
    message::EntryKind,
    preview::Page,
    probe::{Found, Subject},
    steps::ReadFile,
};

use super::System;
use crate::{
    action::{Action, Placement, ProjectAction},
    canvas::DraggedStep,
    definition::confined,
    dock::show_page,
    theme::{colors, size, text},
    widgets::{Button, IconButton, Input, Row, bar, columns, problem_card, scrolled, short_label, with_state},
    wording::{counted, file_size},
};

/// A longer list is narrowed by searching.
const MOST_LISTED: usize = 300;

impl System<'_> {
    /// Shows that it is waiting, or why there is no answer.
    fn found(&self, ui: &mut Ui, subject: Subject) -> Option<Found> {
        match self.ask(subject) {
            Some(Ok(found)) => return Some(found),
            Some(Err(problem)) => _ = problem_card(ui, &problem),
            None => _ = Row::new("Looking…").enabled(false).show(ui),
        }
        None
    }

    /// Each can be dragged to a canvas. Gives the one that was clicked.
    pub fn list_tables(&self, ui: &mut Ui, search: &str, chosen: Option<&str>) -> Option<String> {
        let Found::Tables(tables) = self.found(ui, Subject::Tables)? else { return None };
        let (search, mut clicked) = (search.trim().to_lowercase(), None);
        let named = Vec::from_iter(
            tables
                .iter()
                .map(|table| (table.id.to_string(), table.is_view))
                .filter(|(name, _)| name.to_lowercase().contains(&search)),
        );
        ui.spacing_mut().item_spacing.y = 0.0;
        for (name, is_view) in named.iter().take(MOST_LISTED) {
            let row =
                Row::new(name).icon(if *is_view { icon::EYE } else { icon::TABLE }).selected(chosen == Some(name));
            let response = row.spoken(format!("Table {name}")).draggable().show(ui);
            if response.drag_started() {
                response.dnd_set_drag_payload(DraggedStep(self.reader(name)));
            }
            clicked = clicked.or(response.clicked().then(|| name.clone()));
        }
        match named.len() {
            0 => _ = Row::new("No table").enabled(false).show(ui),
            count if count > MOST_LISTED => {
                _ = Row::new(&format!("{} more: search for one", count - MOST_LISTED)).enabled(false).show(ui)
            }
            _ => {}
        }
        clicked
    }

    /// Fills the room that is left.
    pub(super) fn browse(&self, ui: &mut Ui) {
        with_state(
            ui,
            Id::unique(("browse", self.account, self.connection.summary())),
            |ui, (search, chosen): &mut (String, Option<String>)| match self.connection.about().purpose {
                Purpose::Database => {
                    let height = ui.available_height();
                    columns(ui, &[1.0, 2.6], 0.0, |ui, column| {
                        ui.set_height(height);
                        confined(ui, |ui| match (column, chosen.clone()) {
                            (0, current) => {
                                Input::new(ui.scope_id().with("search"), "Find a table")
                                    .hint("Find a table")
                                    .icon(icon::MAGNIFYING_GLASS)
                                    .edit(ui, search);
                                scrolled(ui, "tables", 0.0, |ui| {
                                    *chosen = self.list_tables(ui, search, current.as_deref()).or(current.clone())
                                });
                            }
                            (_, Some(name))
                                if let Some(Found::Table(table, rows)) =
                                    self.found(ui, Subject::Table(name.clone())) =>
                            {
                                self.show_table(ui, &table, &rows)
                            }
                            (_, Some(_)) => {}
                            (_, None) => _ = Row::new("Choose a table to see its rows.").enabled(false).show(ui),
                        });
                    });
                }
                Purpose::Files => self.browse_folder(ui, chosen),
                Purpose::Weft => {
                    if let Some(Found::Tasks(tasks)) = self.found(ui, Subject::Tasks) {
                        scrolled(ui, "tasks", 0.0, |ui| {
                            tasks.iter().for_each(|task| _ = Row::new(task).icon(icon::LIGHTNING).show(ui))
                        });
                    }
                }
                Purpose::Http | Purpose::Email | Purpose::Secrets => {}
            },
        );
    }

    fn show_table(&self, ui: &mut Ui, table: &Table, rows: &Page) {
        let project = self.workspace.project();
        let actions = |ui: &mut Ui| {
            if project.accounts.contains_key(self.account)
                && Button::new("Read it").icon(icon::FLOW_ARROW).show(ui).clicked()
            {
                self.add(self.reader(&table.id.to_string()));
            }
            if Button::new("Save as a structure").icon(icon::TREE_VIEW).show(ui).clicked() {
                let name = free_name(&weft_model::asset::safe_name(&table.id.name), |name| {
                    project.has_name(AssetKind::Structure, name)
                });
                self.workspace.act(Action::Report(Diagnostic::note(format!("saved the structure `{name}`"))));
                self.workspace.act(ProjectAction::Put(AssetChange::Structure(name, Some(Box::new(table.structure())))));
            }
        };
        bar(ui, size::CONTROL, actions, |ui| {
            let key = if table.key.is_empty() { String::new() } else { format!(", key {}", table.key.join(" + ")) };
            short_label(
                ui,
                &format!("{}{key}", counted(table.columns.len() as u64, "column")),
                text::body(),
                colors(ui).weak,
            );
        });
        let first = Page { available: rows.rows.len(), ..rows.clone() };
        show_page(ui, Id::unique(("table", &table.id)), &first, usize::MAX, &|_| None);
    }

    fn browse_folder(&self, ui: &mut Ui, chosen: &mut Option<String>) {
        let Some(Found::Folder(folder)) = self.found(ui, Subject::Folder(chosen.clone())) else {
            return *chosen = chosen.take().filter(|_| !Button::link("Back to the top").show(ui).clicked());
        };
        bar(
            ui,
            size::ROW,
            |_| {},
            |ui| {
                if IconButton::new(icon::ARROW_UP, "Up one folder").enabled(chosen.is_some()).show(ui).clicked() {
                    chosen.clone_from(&folder.parent);
                }
                short_label(ui, &folder.path, text::value(), colors(ui).weak);
            },
        );
        scrolled(ui, &folder.path, 0.0, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for entry in folder.entries.iter().take(MOST_LISTED) {
                let url = format!("{}{}", folder.path, entry.name);
                match entry.kind {
                    EntryKind::File { bytes } => {
                        let is_saved = self.workspace.project().accounts.contains_key(self.account);
                        if Row::new(&entry.name)
                            .icon(icon::FILE_TEXT)
                            .detail(&file_size(bytes))
                            .show(ui)
                            .on_hover_text("Double-click to read it")
                            .double_clicked()
                            && is_saved
                        {
                            self.add(Step::new(
                                &entry.name,
                                ReadFile { path: literal(&url).as_str().into(), ..ReadFile::default() },
                            ));
                        }
                    }
                    _ if Row::new(&entry.name).icon(icon::FOLDER).show(ui).clicked() => *chosen = Some(url),
                    _ => {}
                }
            }
        });
    }

    /// To the last pipeline that is open, or else to a new one.
    fn add(&self, step: Step) {
        let open = self.workspace.tabs.iter().rfind(|tab| tab.kind == AssetKind::Pipeline);
        open.into_iter().for_each(|tab| self.workspace.act(ProjectAction::Open(tab.clone())));
        self.workspace.act(ProjectAction::AddStep { step: Box::new(step), placement: Placement::default() });
    }
}
