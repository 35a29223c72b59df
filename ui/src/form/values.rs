//! The controls for single values.

use egui::Ui;
use egui_phosphor::regular as icon;
use serde_json::Value;
use weft_model::{
    Field, Type,
    expression::{quote_name, quote_text},
    form::{Choice, Control, Setting, TextKind},
    message::{Answer, Question},
};

use super::{DraggedField, FormView, Spot};
use crate::{
    dialog::{Dialog, Purpose},
    theme::{asset_icon, size, text, type_icon},
    widgets::{IconButton, Input, Item, Select, columns},
    wording::{capitalized, file_name},
};

impl FormView<'_> {
    pub(super) fn show_control(&self, ui: &mut Ui, spot: &Spot) {
        match &spot.setting.control {
            Control::Text(kind) => self.show_text(ui, spot, *kind),
            Control::Choice(choices) => {
                let value = if spot.value.is_null() && !spot.setting.optional {
                    choices.first().map(|first| first.value.clone().into())
                } else {
                    None
                };
                self.show_select(ui, spot, choice_items(choices), value.as_ref().unwrap_or(spot.value));
            }
            Control::Switch => self.show_select(
                ui,
                spot,
                vec![(Item::new("Yes"), true.into()), (Item::new("No"), false.into())],
                spot.value,
            ),
            Control::Count => {
                let shown = spot.value.as_u64().map(|count| count.to_string()).unwrap_or_default();
                let hint = match spot.setting.default.as_u64() {
                    _ if spot.setting.optional => default_hint(spot.setting),
                    default => default.unwrap_or(0).to_string(),
                };
                match self.input(ui, spot).hint(&hint).font(text::value()).live(ui, &shown).as_deref().map(str::trim) {
                    Some("") => self.set(&spot.pointer, spot.setting.blank.clone()),
                    Some(typed) => typed
                        .replace(',', "")
                        .parse::<u64>()
                        .into_iter()
                        .for_each(|count| self.set(&spot.pointer, count.into())),
                    None => {}
                }
            }
            Control::List(item) => self.show_list(ui, spot, item),
            Control::Grid => self.show_grid(ui, spot),
            Control::Group(_) => self.show_card(ui, spot, &spot.setting.control, &spot.pointer, None),
            Control::OneOf { tag, choices } => self.show_variant(ui, spot, tag, choices),
        }
    }

    pub(super) fn input<'s>(&self, ui: &Ui, spot: &'s Spot) -> Input<'s> {
        Input::new(ui.scope_id().with("input"), &spot.label).faulty(self.is_faulty(spot))
    }

    fn show_text(&self, ui: &mut Ui, spot: &Spot, kind: TextKind) {
        let current = spot.value.as_str().unwrap_or_default();
        let typed = match kind {
            TextKind::Condition => self.condition(ui, spot, current),
            TextKind::Expression | TextKind::Query | TextKind::Statement | TextKind::RowText => {
                self.expression(ui, spot, kind, current)
            }
            TextKind::FieldOrExpression => self.field_or_expression(ui, spot, current),
            TextKind::Pipeline => self.pipeline_name(ui, spot, current),
            TextKind::SourcePath | TextKind::TargetPath => self.path(ui, spot, kind, current),
            TextKind::Plain | TextKind::NewName | TextKind::PortName => {
                self.input(ui, spot).hint(&default_hint(spot.setting)).live(ui, current)
            }
            TextKind::Account => self.account_name(ui, spot, current),
            TextKind::Table => self.table_name(ui, spot, current),
            TextKind::Field
            | TextKind::RightField
            | TextKind::Structure
            | TextKind::Mapping
            | TextKind::Task
            | TextKind::Application
            | TextKind::Topic
            | TextKind::Publication
            | TextKind::Subscription
            | TextKind::Environment
            | TextKind::TopicTable
            | TextKind::Records
            | TextKind::Sheet => {
                let items = self.names(spot, kind);
                // While there is nothing to pick from, as when fields are known only at run time, the name is typed.
                if !items.is_empty() || kind.named().is_some() || kind == TextKind::Environment {
                    return self.show_select(ui, spot, items, spot.value);
                }
                self.input(ui, spot).hint(&default_hint(spot.setting)).live(ui, current)
            }
        };
        if let Some(typed) = typed {
            self.set(&spot.pointer, if typed.is_empty() { spot.setting.blank.clone() } else { typed.into() });
        }
    }

    /// What a name can be picked from.
    pub(super) fn names(&self, spot: &Spot, kind: TextKind) -> Vec<(Item, Value)> {
        let items: Vec<Item> = match (kind, self.step) {
            (TextKind::Field | TextKind::RightField, _) => {
                self.fields_for(&spot.pointer, kind).iter().map(field_item).collect()
            }
            (TextKind::Environment, _) => {
                self.workspace.project().manifest.environments.keys().map(Item::new).collect()
            }
            (TextKind::TopicTable, _) => self.topic_tables(),
            (TextKind::Task, _) if let Some(tasks) = self.tasks_elsewhere(spot) => tasks,
            _ if let Some(named) = kind.named() => {
                let project = self.workspace.project();
                let mut assets = project.assets(named);
                if let Some(purpose) = spot.setting.purpose {
                    assets.retain(|asset| project.accounts_for(purpose).any(|name| name == asset.name));
                }
                assets.iter().map(|asset| Item::new(&asset.name).icon(asset_icon(named))).collect()
            }
            (_, Some((step, _))) => {
                match self.workspace.outbox.ask(Question::Parts { step: step.clone(), kind }).as_deref() {
                    Some(Ok(Answer::Parts(parts))) => parts.iter().map(Item::new).collect(),
                    _ => Vec::new(),
                }
            }
            (_, None) => {
                self.parts.iter().filter(|(of, _)| *of == kind).flat_map(|(_, parts)| *parts).map(Item::new).collect()
            }
        };
        let whole =
            (kind == TextKind::Records && !items.is_empty()).then(|| (Item::new("The whole document"), ".".into()));
        let named = items.into_iter().map(|item: Item| (item.clone(), item.label.into()));
        named.chain(whole).collect()
    }

    pub(super) fn show_select(&self, ui: &mut Ui, spot: &Spot, mut options: Vec<(Item, Value)>, value: &Value) {
        if spot.setting.optional {
            options.insert(0, (Item::new(default_hint(spot.setting)), Value::Null));
        }
        if let Some(unknown) =
            value.as_str().filter(|text| !text.is_empty() && options.iter().all(|(_, known)| known != text))
        {
            options.push((Item::new(unknown), value.clone()));
        }
        let (items, values): (Vec<Item>, Vec<Value>) = options.into_iter().unzip();
        let select = Select {
            faulty: self.is_faulty(spot),
            ..Select::new(&spot.label, &items, values.iter().position(|known| known == value))
        };
        let shown = ui.scope(|ui| select.show(ui));
        let dropped = shown.response.dnd_release_payload::<DraggedField>();
        let dropped = dropped.and_then(|field| values.iter().position(|known| *known == field.0.join(".")));
        if let Some(index) = shown.inner.or(dropped) {
            self.set(&spot.pointer, values[index].clone());
        }
    }

    /// A list of fields that ends in a way to type an expression.
    fn field_or_expression(&self, ui: &mut Ui, spot: &Spot, current: &str) -> Option<String> {
        let of_input = || {
            self.fields_for(&spot.pointer, TextKind::Field)
                .iter()
                .map(|field| (field_item(field), quote_name(&field.name)))
                .collect()
        };
        let (mut items, fields): (Vec<Item>, Vec<String>) =
            self.picks.map_or_else(of_input, |picks| picks(&spot.pointer)).into_iter().unzip();
        let chosen = fields.iter().position(|field| field == current);
        let editor = ui.scope_id().with("expression");
        if (chosen.is_none() && !current.is_empty())
            || fields.is_empty()
            || ui.memory(|memory| memory.has_focus(editor))
        {
            return self.expression(ui, spot, TextKind::FieldOrExpression, current);
        }
        items.push(Item::new("An expression…").icon(icon::FUNCTION));
        let picked = Select { faulty: self.is_faulty(spot), ..Select::new(&spot.label, &items, chosen) }.show(ui)?;
        if picked == fields.len() {
            // The keyboard can go only to a box that this frame has drawn.
            self.expression(ui, spot, TextKind::FieldOrExpression, current);
            ui.memory_mut(|memory| memory.request_focus(editor));
            ui.request_discard("a list became an editor");
        }
        fields.get(picked).cloned()
    }

    /// A list of what can be run, which ends in a way to build the name from an expression.
    fn pipeline_name(&self, ui: &mut Ui, spot: &Spot, current: &str) -> Option<String> {
        if current.contains("${") || ui.memory(|memory| memory.has_focus(ui.scope_id().with("expression"))) {
            return self.expression(ui, spot, TextKind::RowText, current);
        }
        let named =
            |asset: weft_model::AssetId| (Item::new(&asset.name).icon(asset_icon(asset.kind)), asset.name.into());
        let built = (Item::new("A name from an expression…").icon(icon::FUNCTION), format!("{current}${{}}").into());
        let options = self.workspace.project().runnable().map(named).chain(self.step.map(|_| built));
        self.show_select(ui, spot, options.collect(), spot.value);
        None
    }

    fn path(&self, ui: &mut Ui, spot: &Spot, kind: TextKind, current: &str) -> Option<String> {
        let mut typed = None;
        columns(ui, &[1.0], size::ROW, |ui, column| match (column, self.step) {
            (0, _) => typed = self.expression(ui, spot, kind, current),
            (_, Some((step, _))) => {
                ui.add_space(2.0);
                if IconButton::new(icon::FOLDER_OPEN, "Browse").show(ui).clicked() {
                    let writes = kind == TextKind::TargetPath;
                    let purpose = Purpose::Setting { step: step.clone(), pointer: spot.pointer.clone(), writes };
                    self.workspace.act(Dialog::pick(
                        purpose,
                        &self.workspace.folder,
                        if writes { file_name(current) } else { "" },
                    ));
                }
            }
            (_, None) => {}
        });
        typed
    }
}

pub fn field_item(field: &Field) -> Item {
    match field.kind {
        Type::Null => Item::new(&field.name).icon(icon::TEXTBOX),
        kind => Item::new(&field.name).icon(type_icon(kind)).detail(kind.word()),
    }
}

pub fn choice_items(choices: &[Choice]) -> Vec<(Item, Value)> {
    let item = |choice: &Choice| Item { help: choice.help.replace('`', ""), ..Item::new(&choice.label) };
    choices.iter().map(|choice| (item(choice), choice.value.clone().into())).collect()
}

/// What an empty setting means, in its own words where its help has them.
pub fn default_hint(setting: &Setting) -> String {
    const LONGEST: usize = 32;
    match setting.help.split_once("By default, ") {
        Some((_, meaning)) => match meaning.split([',', '.']).next().filter(|words| words.len() <= LONGEST) {
            Some(words) => capitalized(words.trim_matches('`')),
            None => "Automatic".into(),
        },
        None if setting.required => "Required".into(),
        None if setting.optional && !setting.formats.is_empty() => "Automatic".into(),
        None => "None".into(),
    }
}

/// An expression that gives the value that a setting has now.
pub fn as_expression(spot: &Spot) -> String {
    match (spot.value, &spot.setting.control) {
        (Value::String(text), _) => quote_text(text),
        (Value::Null, Control::Choice(choices)) => {
            choices.first().map(|first| quote_text(&first.value)).unwrap_or_default()
        }
        (Value::Null, Control::Switch) => "false".into(),
        (Value::Null, Control::Count) => "0".into(),
        (Value::Null, _) => quote_text(""),
        (value, _) => value.to_string(),
    }
}
