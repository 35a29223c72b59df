//! The project's own tab: its name, and its variables with their value in each environment.

use egui::{Id, Popup, ScrollArea, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    change::AssetChange,
    field::free_name,
    project::{Environment, Manifest, ParameterType, Variable},
};

use crate::{
    action::ProjectAction,
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Input, Item, Row, Select, bar, caption, columns, label, menu, prose},
    workspace::Workspace,
};

const COLUMN: f32 = 176.0;
const TEXT_WIDTH: f32 = 560.0;

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    let before = &workspace.project().manifest;
    let mut manifest = before.clone();
    ScrollArea::both().auto_shrink(false).content_margin(space::XL).show(ui, |ui| {
        ui.scope(|ui| show_introduction(ui, &mut manifest));
        let weights: Vec<f32> = [1.0, 0.7, 1.0].into_iter().chain(manifest.environments.iter().map(|_| 1.0)).collect();
        ui.set_width(weights.iter().sum::<f32>() * COLUMN);
        ui.spacing_mut().item_spacing.y = 6.0;
        if !before.variables.is_empty() || !before.environments.is_empty() {
            columns(ui, &weights, size::ROW, |ui, column| {
                match (["Name", "Type", "Value"].get(column), column.checked_sub(3)) {
                    (Some(title), _) => _ = bar(ui, size::ROW, |_| {}, |ui| _ = caption(ui, title)),
                    (None, index) => {
                        let name = index.and_then(|index| before.environments.get_index(index));
                        name.into_iter().for_each(|(name, _)| show_environment(ui, workspace, &mut manifest, name));
                    }
                }
            });
        }
        for (index, name) in before.variables.keys().enumerate() {
            ui.push_id(index, |ui| {
                columns(ui, &weights, size::ROW, |ui, column| show_cell(ui, workspace, &mut manifest, name, column))
            });
        }
        ui.add_space(space::XS);
        ui.horizontal(|ui| offer_additions(ui, &mut manifest));
    });
    if manifest != *before {
        workspace.act(ProjectAction::Put(AssetChange::Manifest(manifest)));
    }
}

fn show_introduction(ui: &mut Ui, manifest: &mut Manifest) {
    ui.set_width(TEXT_WIDTH);
    caption(ui, "Project");
    Input::new(Id::unique("name of project"), "Project name").font(text::strong()).edit(ui, &mut manifest.name);
    Input::new(Id::unique("about project"), "Description")
        .hint("What this project is for")
        .lines(2)
        .edit(ui, &mut manifest.description);
    ui.add_space(space::L);
    label(ui, "Variables and environments", text::title(), colors(ui).text);
    let explanation = "Every pipeline can read a variable as `$name`. An environment, such as test or prod, gives some \
        variables other values. Choose one at the top, and the preview and Run use it.";
    prose(ui, explanation, text::body(), colors(ui).weak);
}

fn offer_additions(ui: &mut Ui, manifest: &mut Manifest) {
    if Button::new("Add a variable").icon(icon::PLUS).show(ui).clicked() {
        let name = free_name("variable", |name| manifest.variables.contains_key(name));
        manifest.variables.insert(name, Variable::default());
    }
    if Button::new("Add an environment").icon(icon::STACK).show(ui).clicked() {
        let is_taken = |name: &str| manifest.environments.contains_key(name);
        let usual = ["dev", "test", "prod"].into_iter().find(|name| !is_taken(name));
        manifest.environments.insert(free_name(usual.unwrap_or("environment"), is_taken), Environment::default());
    }
}

fn show_environment(ui: &mut Ui, workspace: &Workspace, manifest: &mut Manifest, name: &str) {
    let is_default = manifest.default_environment.as_deref() == Some(name);
    let actions = |ui: &mut Ui| {
        let button = IconButton::new(icon::DOTS_THREE_VERTICAL, &format!("More about {name}")).small().show(ui);
        menu(Popup::menu(&button), |ui| {
            if Row::new(if is_default { "Stop using by default" } else { "Use by default" })
                .icon(icon::STAR)
                .show(ui)
                .clicked()
            {
                manifest.default_environment = (!is_default).then(|| name.into());
            }
            if Row::new("Remove").icon(icon::TRASH).show(ui).clicked() {
                manifest.environments.shift_remove(name);
                manifest.default_environment.take_if(|_| is_default);
            }
        });
        if is_default {
            label(ui, "default", text::small(), colors(ui).weak);
        }
    };
    bar(ui, size::ROW, actions, |ui| {
        let label = format!("Name of environment {name}");
        if let Some(to) = Input::new(Id::unique(&label), &label).font(text::strong()).bare().settled(ui, name) {
            workspace.act(ProjectAction::RenameEnvironment { from: name.into(), to: to.trim().into() });
        }
    });
}

fn show_cell(ui: &mut Ui, workspace: &Workspace, manifest: &mut Manifest, name: &str, column: usize) {
    let id = ui.scope_id().with("cell");
    let Some(variable) = manifest.variables.get_mut(name) else { return };
    match (column, column.checked_sub(3).and_then(|index| manifest.environments.get_index_mut(index))) {
        (0, _) => {
            let label = format!("Name of {name}");
            let input =
                Input::new(id, &label).icon(icon::CURRENCY_DOLLAR_SIMPLE).font(text::value()).color(colors(ui).flow);
            let renamed = input
                .settled(ui, name)
                .map(|to| ProjectAction::RenameVariable { from: name.into(), to: to.trim().into() });
            renamed.into_iter().for_each(|action| workspace.act(action));
        }
        (1, _) => variable.kind = select_type(ui, name, variable.kind).unwrap_or(variable.kind),
        (2, _) => _ = Input::new(id, &format!("Value of {name}")).edit(ui, &mut variable.value),
        (_, Some((environment, Environment { variables, .. }))) => {
            let label = format!("Value of {name} in {environment}");
            match Input::new(id, &label).hint(&variable.value).live(ui, variables.get(name).map_or("", String::as_str))
            {
                Some(typed) if typed.is_empty() => _ = variables.shift_remove(name),
                typed => variables.extend(typed.map(|typed| (name.into(), typed))),
            }
        }
        (_, None) => {
            ui.add_space(2.0);
            if IconButton::new(icon::X, &format!("Remove {name}")).show(ui).clicked() {
                manifest.variables.shift_remove(name);
                manifest.environments.values_mut().for_each(|environment| _ = environment.variables.shift_remove(name));
            }
        }
    }
}

/// Picks the type of a parameter or a variable.
pub fn select_type(ui: &mut Ui, of: &str, current: ParameterType) -> Option<ParameterType> {
    let types = [
        (ParameterType::Text, "Text", icon::TEXT_AA),
        (ParameterType::Path, "Path", icon::FOLDER),
        (ParameterType::Integer, "Integer", icon::HASH),
        (ParameterType::Decimal, "Decimal", icon::HASH),
        (ParameterType::Boolean, "Boolean", icon::TOGGLE_LEFT),
        (ParameterType::Date, "Date", icon::CALENDAR_BLANK),
        (ParameterType::Timestamp, "Timestamp", icon::CLOCK),
        (ParameterType::Json, "JSON", icon::CODE),
    ];
    let (items, current) = (
        types.map(|(_, label, glyph)| Item::new(label).icon(glyph)),
        types.iter().position(|(kind, ..)| *kind == current),
    );
    Select::new(&format!("Type of {of}"), &items, current).show(ui).map(|index| types[index].0)
}
