//! The controls that name an account, or something that it leads to.

use egui::{TextEdit, Ui};
use egui_phosphor::regular as icon;
use serde_json::Value;
use weft_model::{
    AssetKind,
    account::Secret,
    form::TextKind,
    message::Request,
    probe::{Found, Subject},
};

use super::{FormView, Spot};
use crate::{
    account::{System, Wizard},
    dialog::Dialog,
    theme::{asset_icon, size, text},
    widgets::{IconButton, Item, Select, columns, describe, input_frame, with_state},
};

impl FormView<'_> {
    fn beside(&self, spot: &Spot, key: &str) -> Option<&str> {
        self.values.pointer(&format!("{}/{key}", spot.pointer.rsplit_once('/')?.0))?.as_str()
    }

    /// A list of accounts, with a way to the wizard beside it.
    pub(super) fn account_name(&self, ui: &mut Ui, spot: &Spot, current: &str) -> Option<String> {
        let mut typed = None;
        columns(ui, &[1.0], size::ROW, |ui, column| match column {
            0 if current.contains("${") || ui.memory(|memory| memory.has_focus(ui.scope_id().with("expression"))) => {
                typed = self.expression(ui, spot, TextKind::RowText, current);
            }
            0 => {
                let built = self
                    .step
                    .map(|_| (Item::new("A name from an expression…").icon(icon::FUNCTION), Value::from("${}")));
                self.show_select(
                    ui,
                    spot,
                    self.names(spot, TextKind::Account).into_iter().chain(built).collect(),
                    spot.value,
                );
            }
            _ => {
                ui.add_space(2.0);
                if IconButton::new(icon::PLUS, "Make an account for this").show(ui).clicked() {
                    let setting = self.step.map(|(step, _)| (step.clone(), spot.pointer.clone()));
                    self.workspace.act(Dialog::Account(Wizard::for_setting(spot.setting.purpose, setting)));
                }
            }
        });
        typed
    }

    /// A table may be new or computed, so its name is typed, and the account's tables are offered beside it.
    pub(super) fn table_name(&self, ui: &mut Ui, spot: &Spot, current: &str) -> Option<String> {
        let mut typed = None;
        columns(ui, &[1.0], size::ROW, |ui, column| {
            if column == 0 {
                return typed = self.expression(ui, spot, TextKind::RowText, current);
            }
            let tables = self
                .beside(spot, "account")
                .and_then(|account| System::of(self.workspace, account)?.ask(Subject::Tables)?.ok());
            let names = Vec::from_iter(
                tables
                    .iter()
                    .flat_map(|found| if let Found::Tables(tables) = found { &tables[..] } else { &[] })
                    .map(|table| table.id.to_string()),
            );
            ui.add_space(2.0);
            let button = IconButton::new(icon::CARET_DOWN, "Choose a table").enabled(!names.is_empty()).show(ui);
            let items = Vec::from_iter(names.iter().map(|name| Item::new(name).icon(icon::TABLE)));
            if let Some(picked) = Select::list(&button, &items, names.iter().position(|name| name == current), true) {
                typed = Some(weft_model::expression::literal(&names[picked]));
            }
        });
        typed
    }

    /// The tasks of the server that is named beside this setting, if one is.
    pub(super) fn tasks_elsewhere(&self, spot: &Spot) -> Option<Vec<Item>> {
        Some(match System::of(self.workspace, self.beside(spot, "account")?)?.ask(Subject::Tasks) {
            Some(Ok(Found::Tasks(tasks))) => {
                tasks.iter().map(|task| Item::new(task).icon(asset_icon(AssetKind::Task))).collect()
            }
            _ => Vec::new(),
        })
    }

    pub(super) fn topic_tables(&self) -> Vec<Item> {
        let (project, named) = (self.workspace.project(), |key: &str| self.values[key].as_str());
        let of_publication = || Some(&*project.publications.get(named("publication")?)?.topic);
        let of_subscription = || Some(&*project.subscriptions.get(named("subscription")?)?.topic);
        let topic =
            named("topic").or_else(of_publication).or_else(of_subscription).and_then(|topic| project.topics.get(topic));
        topic.iter().flat_map(|topic| &topic.tables).map(|table| Item::new(&table.name).icon(icon::TABLE)).collect()
    }

    /// What is typed here goes to the keyring when the box is left, and never into the form's values.
    pub(super) fn offer_keyring(&self, ui: &mut Ui, spot: &Spot) {
        with_state(ui, ui.scope_id().with("secret"), |ui, secret: &mut String| {
            let name = spot.value["name"].as_str().filter(|name| !name.is_empty());
            let hint =
                if name.is_some() { "Type another to replace it" } else { "Type it, for this computer's keyring" };
            let edit = TextEdit::singleline(secret).password(true).hint_text(hint).font(text::body());
            let typed = ui.add(edit.frame(input_frame(ui)).desired_width(f32::INFINITY));
            describe(ui, &typed, egui::Role::TextInput, &format!("Value of {}", spot.label));
            if typed.lost_focus() && !secret.is_empty() {
                let name = name
                    .map_or_else(|| crate::account::new_secret_name(self.workspace, &spot.setting.key), String::from);
                self.set(&spot.pointer, serde_json::json!(Secret::Keyring { name: name.clone() }));
                self.workspace.act(Request::StoreSecret { name, value: std::mem::take(secret) });
            }
        });
    }
}
