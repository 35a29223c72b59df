//! The settings of one node of a structure.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{
    Structure, Type,
    format::{DecimalMark, Format},
    structure::{Node, Role},
    structure_edit::NodeEdit,
};

use crate::{
    theme::{colors, size, space, text, type_icon},
    widgets::{IconButton, Input, Item, Select, bar, caption, icon_label, prose, short_label, switch},
    wording::capitalized,
};

const TYPES: [Type; 12] = [
    Type::Text,
    Type::Integer,
    Type::Decimal,
    Type::Float,
    Type::Boolean,
    Type::Date,
    Type::Time,
    Type::Timestamp,
    Type::ZonedTimestamp,
    Type::Binary,
    Type::Object,
    Type::Json,
];

/// `is_new` gives the name's box the keyboard.
pub fn show(ui: &mut Ui, structure: &Structure, path: &[usize], is_new: bool) -> Option<NodeEdit> {
    let before = structure.node(path)?;
    let mut form = Form { node: before.alone(), format: structure.options.format, is_root: path.is_empty() };
    let mut edit = None;
    ui.push_id(path, |ui| {
        edit = heading(ui, structure, path, before);
        form.identity(ui, is_new);
        form.spelling(ui);
        form.occurrence(ui);
        title(ui, "Description");
        let description = Input::new(ui.scope_id().with("description"), "Node description").lines(2);
        description.live(ui, &before.description).into_iter().for_each(|typed| form.node.description = typed);
        let parent = path.split_last().and_then(|(_, parent)| structure.node(parent));
        if let Some(definition) = parent.and_then(|parent| parent.definition.as_ref()) {
            help(ui, &format!("A change here holds wherever `{definition}` is used."));
        }
    });
    edit.or((form.node != before.alone()).then(|| NodeEdit::Set(Box::new(form.node))))
}

fn heading(ui: &mut Ui, structure: &Structure, path: &[usize], node: &Node) -> Option<NodeEdit> {
    let mut edit = None;
    let buttons = |ui: &mut Ui| {
        let Some((index, parent)) = path.split_last() else { return };
        let has_next = structure.node(&[parent, &[index + 1]].concat()).is_some();
        ui.spacing_mut().item_spacing.x = 0.0;
        for (glyph, label, enabled, action) in [
            (icon::TRASH, "Remove the node", true, NodeEdit::Remove),
            (icon::ARROW_DOWN, "Move down", has_next, NodeEdit::MoveTo(index + 1)),
            (icon::ARROW_UP, "Move up", *index > 0, NodeEdit::MoveTo(index.saturating_sub(1))),
        ] {
            if IconButton::new(glyph, label).enabled(enabled).show(ui).clicked() {
                edit = Some(action);
            }
        }
    };
    bar(ui, size::ROW, buttons, |ui| {
        icon_label(ui, type_icon(node.kind), colors(ui).accent);
        short_label(ui, &node.label(), text::title(), colors(ui).text);
    });
    edit
}

struct Form {
    node: Node,
    format: Option<Format>,
    is_root: bool,
}

impl Form {
    fn identity(&mut self, ui: &mut Ui, is_new: bool) {
        let (node, is_xml) = (&mut self.node, self.format == Some(Format::Xml));
        if (is_xml || !self.is_root) && node.role != Role::Text {
            title(ui, "Name in the file");
            let name = Input::new(ui.scope_id().with("name"), "Node name").take_focus(is_new).settled(ui, &node.name);
            name.into_iter().for_each(|name| node.name = name);
        }
        // The last two are found by reversing, and are not offered.
        let kinds: Vec<Type> =
            TYPES.into_iter().chain([Type::List, Type::Null].into_iter().filter(|it| *it == node.kind)).collect();
        let item = |kind: &Type| Item::new(capitalized(kind.word())).icon(type_icon(*kind));
        choice(ui, "Type", &kinds.iter().map(|kind| (*kind, item(kind))).collect::<Vec<_>>(), &mut node.kind);
        if is_xml && !self.is_root && !node.kind.is_nested() {
            let roles =
                [(Role::Element, "An element"), (Role::Attribute, "An attribute"), (Role::Text, "Its parent's text")];
            choice(ui, "In XML", &roles.map(|(role, label)| (role, Item::new(label))), &mut node.role);
        }
        if is_xml && node.role != Role::Text {
            optional_setting(ui, "Namespace", "None", &mut node.namespace);
        }
    }

    fn spelling(&mut self, ui: &mut Ui) {
        let node = &mut self.node;
        let example = match node.kind {
            Type::Date => Some("ISO, or such as DD/MM/YYYY"),
            Type::Time => Some("ISO, or such as HH:mm"),
            Type::Timestamp | Type::ZonedTimestamp => Some("ISO, or such as DD/MM/YYYY HH:mm"),
            _ => None,
        };
        example.into_iter().for_each(|hint| optional_setting(ui, "Date format", hint, &mut node.date_format));
        if matches!(node.kind, Type::Decimal | Type::Float) {
            let marks = [
                (None, "As the file has it"),
                (Some(DecimalMark::Point), "Point (12.50)"),
                (Some(DecimalMark::Comma), "Comma (12,50)"),
            ];
            choice(ui, "Decimal mark", &marks.map(|(mark, label)| (mark, Item::new(label))), &mut node.decimal_mark);
        }
        if node.kind == Type::Decimal {
            number_setting(ui, "Decimal places", &mut node.scale);
            node.fixed_scale ^= switch(ui, "Refuse values with more places", node.fixed_scale).clicked();
        }
        if self.format == Some(Format::FixedWidth) && !self.is_root {
            number_setting(ui, "Width", &mut node.width);
        }
    }

    fn occurrence(&mut self, ui: &mut Ui) {
        let node = &mut self.node;
        let is_table = matches!(self.format, Some(Format::Csv | Format::Excel | Format::FixedWidth));
        if node.role == Role::Element && !is_table {
            node.list ^= switch(ui, "A list: it may repeat", node.list).clicked();
        }
        if !self.is_root {
            node.required ^= switch(ui, "Required", node.required).clicked();
        }
        if node.role == Role::Element && !is_table && !self.is_root {
            optional_setting(ui, "Name pattern", r"Such as \d{4}-\d\d-\d\d", &mut node.name_pattern);
            help(
                ui,
                "For names that are data, such as dates. Each node whose name matches becomes an item that carries it.",
            );
        }
    }
}

/// A caption lies closer to its own control than to the one above.
pub fn title(ui: &mut Ui, words: &str) {
    ui.add_space(2.0);
    caption(ui, words);
    ui.add_space(2.0 - space::XS);
}

fn help(ui: &mut Ui, sentences: &str) {
    ui.add_space(-space::XS);
    prose(ui, sentences, text::small(), colors(ui).weak);
}

fn choice<T: Copy + PartialEq>(ui: &mut Ui, label: &str, choices: &[(T, Item)], value: &mut T) {
    title(ui, label);
    let items: Vec<Item> = choices.iter().map(|(_, item)| item.clone()).collect();
    if let Some(picked) = Select::new(label, &items, choices.iter().position(|(choice, _)| choice == value)).show(ui) {
        *value = choices[picked].0;
    }
}

fn optional_setting(ui: &mut Ui, label: &str, hint: &str, value: &mut Option<String>) {
    title(ui, label);
    let input = Input::new(ui.scope_id().with(label), label).hint(hint);
    if let Some(typed) = input.live(ui, value.as_deref().unwrap_or_default()) {
        *value = Some(typed).filter(|typed| !typed.is_empty());
    }
}

/// Text that is no such number leaves the value as it was.
fn number_setting<T: Copy + ToString + std::str::FromStr>(ui: &mut Ui, label: &str, value: &mut Option<T>) {
    let mut text = value.map(|number| number.to_string());
    optional_setting(ui, label, "", &mut text);
    *value = text.and_then(|text| text.trim().parse().ok().or(*value));
}
