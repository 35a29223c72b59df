//! A topic's tables: typed in, or reversed from a file.

use egui::{Id, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind, Topic, Type,
    change::AssetChange,
    field::{ValueType, free_name},
    hub::{Column, Table, renamed_store, topic::api_name},
    message::{Answer, Question},
    reversing::{Finding, Inquiry, Recipe},
};

use crate::{
    action::ProjectAction,
    dialog::{Dialog, Purpose, footer},
    dock::show_page,
    theme::{colors, size, space, text, type_icon},
    widgets::{
        Button, IconButton, Input, Item, Select, bar, card, columns, icon_label, label, problem_card, prose,
        short_label, switch,
    },
    wording::file_name,
    workspace::Workspace,
};

const TYPES: [ValueType; 11] = {
    use ValueType::*;
    [Text, Integer, Decimal, Float, Boolean, Date, Time, Timestamp, ZonedTimestamp, Binary, Json]
};

fn put(workspace: &Workspace, name: &str, topic: Topic) {
    workspace
        .act(ProjectAction::Put(AssetChange::Definition(AssetId::new(AssetKind::Topic, name), Some(topic.into()))));
}

/// Stored events know a table or a column by its first name, so a new one needs a stored name that is free.
fn add_table(topic: &mut Topic, mut table: Table) {
    table.name = free_name(&table.name, |name| topic.tables.iter().any(|other| other.name == name));
    table.stored_as =
        renamed_store("", &table.name, |name| topic.tables.iter().any(|other| other.stored_name() == name));
    topic.tables.push(table);
}

pub fn show(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let Some(before) = workspace.project().topics.get(&id.name) else { return };
    if before.holds_files() {
        prose(ui, "This topic holds files, which are stored as they are.", text::body(), colors(ui).weak);
        return;
    }
    let (mut topic, mut place) = (before.clone(), 0);
    topic.tables.retain_mut(|table| {
        place += 1;
        ui.push_id(place, |ui| card(ui, |ui| show_table(ui, table))).inner
    });
    ui.horizontal(|ui| {
        if Button::new("A table from a file…").icon(icon::FILE_TEXT).show(ui).clicked() {
            workspace.act(Dialog::pick(Purpose::TopicTable { topic: id.name.clone() }, &workspace.folder, ""));
        }
        if Button::link("Add an empty table").icon(icon::PLUS).show(ui).clicked() {
            add_table(
                &mut topic,
                Table {
                    name: "table".into(),
                    columns: vec![Column { name: "id".into(), ..Column::default() }],
                    ..Table::default()
                },
            );
        }
    });
    if topic != *before {
        put(workspace, &id.name, topic);
    }
}

/// Tells whether it stays.
fn show_table(ui: &mut Ui, table: &mut Table) -> bool {
    let (mut stays, removing) = (true, format!("Remove the table {}", table.name));
    ui.spacing_mut().item_spacing.y = space::XS;
    bar(
        ui,
        size::ROW,
        |ui| stays = !IconButton::new(icon::TRASH, &removing).show(ui).clicked(),
        |ui| {
            icon_label(ui, icon::TABLE, colors(ui).accent);
            if let Some(name) = Input::new(ui.scope_id().with("table"), "Table name")
                .font(text::strong())
                .bare()
                .settled(ui, &table.name)
            {
                (table.stored_as, table.name) =
                    (renamed_store(table.stored_name(), name.trim(), |_| false), name.trim().into());
            }
        },
    );
    const WEIGHTS: [f32; 4] = [2.0, 2.0, 1.6, 1.2];
    columns(ui, &WEIGHTS, size::SMALL_CONTROL, |ui, column| {
        _ = short_label(ui, ["Column", "In the API", "Type", "", ""][column], text::small(), colors(ui).weak)
    });
    let mut place = 0;
    table.columns.retain_mut(|column| {
        place += 1;
        let (mut stays, name) = (true, column.name.clone());
        ui.push_id(place, |ui| {
            columns(ui, &WEIGHTS, size::SMALL_CONTROL, |ui, cell| match cell {
                0 => {
                    if let Some(name) =
                        Input::new(ui.scope_id().with("name"), &format!("Name of {name}")).settled(ui, &name)
                    {
                        (column.stored_as, column.name) =
                            (renamed_store(column.stored_name(), name.trim(), |_| false), name.trim().into());
                    }
                }
                1 => {
                    _ = bar(
                        ui,
                        size::CONTROL,
                        |_| {},
                        |ui| _ = short_label(ui, &api_name(&name), text::value(), colors(ui).weak),
                    )
                }
                2 => {
                    let items = TYPES.map(|kind| Item::new(Type::from(kind).word()).icon(type_icon(kind.into())));
                    let picked = Select::new(
                        &format!("Type of {name}"),
                        &items,
                        TYPES.iter().position(|kind| *kind == column.kind),
                    )
                    .show(ui);
                    column.kind = picked.map_or(column.kind, |index| TYPES[index]);
                }
                3 => {
                    _ = bar(
                        ui,
                        size::CONTROL,
                        |_| {},
                        |ui| column.required ^= switch(ui, "Required", column.required).clicked(),
                    )
                }
                _ => {
                    ui.add_space(6.0);
                    stays = !IconButton::new(icon::X, &format!("Remove {name}")).small().show(ui).clicked();
                }
            })
        });
        stays
    });
    if Button::link("Add a column").icon(icon::PLUS).show(ui).clicked() {
        let name = free_name("column", |name| {
            table.columns.iter().any(|other| other.name == name || other.stored_name() == name)
        });
        table.columns.push(Column { name, ..Column::default() });
    }
    stays
}

/// The dialog that shows a file's rows before they shape a table. Tells whether it is done.
pub fn reverse_table(ui: &mut Ui, workspace: &Workspace, topic: &str, path: &str) -> bool {
    label(ui, &format!("A table like {}", file_name(path)), text::title(), colors(ui).text);
    let (_, room) =
        ui.allocate_space(vec2(ui.available_width(), (ui.content_rect().height() - 240.0).clamp(200.0, 400.0)));
    let mut inner = ui.new_child(UiBuilder::new().max_rect(room));
    inner.shrink_clip_rect(room);
    let mut find = |inquiry| match &*workspace.outbox.ask(Question::Structure(Box::new(inquiry)))? {
        Ok(Answer::Structure(finding)) => Some(finding.clone()),
        Ok(_) => None,
        Err(problem) => problem_card(&mut inner, problem).then_some(None)?,
    };
    let mut table = None;
    if let Some(Finding::Reversed(reversed)) =
        find(Inquiry::Reverse(Recipe { files: vec![workspace.relative(path)], ..Recipe::default() }))
        && let Some(Finding::Rows { page, .. }) =
            find(Inquiry::Rows { name: None, structure: reversed.structure.clone() })
    {
        table = Some(Table::reversed(
            file_name(path).split('.').next().unwrap_or_default().into(),
            &reversed.structure,
            &page.fields,
        ));
        show_page(
            &mut inner,
            Id::unique("topic sample"),
            &weft_model::preview::Page { available: page.rows.len(), ..page },
            usize::MAX,
            &|_| None,
        );
    }
    let answer = footer(ui, "Add the table", table.is_some(), |_| {});
    if let (Some(true), Some(table), Some(mut changed)) =
        (answer, table, workspace.project().topics.get(topic).cloned())
    {
        add_table(&mut changed, table);
        put(workspace, topic, changed);
    }
    answer.is_some()
}
