//! The card of a source or a target, and the place below the cards that takes a new one.

use egui::{Align2, DragAndDrop, Popup, Rect, Response, Role, Sense, Shape, Stroke, StrokeKind, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetKind, Mapping, Settings, Step,
    format::Format,
    mapping::{Address, End, MappingEdit, NodeEdit},
};

use super::{
    MappingAction, Pick, act,
    canvas::Side,
    edit, edit_node, gestures, lines,
    scene::{Card, Column, HEADER, LINE, Scene, Sight},
};
use crate::{
    action::{Placement, ProjectAction},
    canvas::DraggedStep,
    command::Command,
    form::DraggedField,
    theme::{asset_icon, colors, radius, severity_icon, size, space, step_icon, text},
    widgets::{IconButton, Item, Row, Select, describe, menu, paint_icon, paint_leading_icon, paint_line, text_width},
    wording::explained,
};

const FORMATS: [(Format, &str, &str); 6] = [
    (Format::Csv, "CSV", icon::FILE_CSV),
    (Format::Json, "JSON", icon::BRACKETS_CURLY),
    (Format::Jsonl, "JSON Lines", icon::BRACKETS_CURLY),
    (Format::Xml, "XML", icon::CODE),
    (Format::Excel, "Excel", icon::FILE_XLS),
    (Format::Parquet, "Parquet", icon::TABLE),
];

/// `column` is where the column's cards lie on the screen.
pub fn show(ui: &Ui, scene: &Scene, card: &Card, column: Rect, sight: &mut Sight) {
    let colors = colors(ui);
    let strip = |top: f32, height: f32| Rect::from_min_size(column.min + vec2(0.0, top), vec2(column.width(), height));
    let rect = strip(card.top, card.bottom() - card.top);
    if !ui.clip_rect().intersects(rect) {
        return;
    }
    let is_picked = card.end.is_some() && card.end.clone().map(Pick::End) == scene.workspace.focus.picked;
    let outline = match &card.end {
        None => Stroke::new(1.0, colors.error),
        Some(_) if is_picked => Stroke::new(1.5, colors.accent),
        Some(_) => Stroke::new(1.0, colors.outline),
    };
    ui.painter().add(colors.card_shadow().as_shape(rect, radius::CARD));
    ui.painter().rect(rect, radius::CARD, colors.raised, outline, StrokeKind::Outside);
    let header = strip(card.top, HEADER);
    ui.painter().hline(rect.x_range(), header.bottom() - 0.5, Stroke::new(1.0, colors.divider));
    match card.end.as_ref().and_then(|end| Some((end, scene.mapping.step(end)?))) {
        Some((end, step)) => show_header(ui, scene, end, step, header, sight),
        None => {
            let title =
                paint_leading_icon(ui.painter(), header.shrink2(vec2(space::M, 0.0)), icon::LINK_BREAK, colors.error);
            paint_line(ui.painter(), title, Align2::LEFT_CENTER, "Missing fields", text::strong(), colors.text);
        }
    }
    for (index, line) in card.lines.iter().enumerate() {
        let rect = strip(card.line_top(index), LINE);
        // A line that is being dragged must live on when it scrolls away.
        if ui.clip_rect().intersects(rect) || ui.is_being_dragged(ui.scope_id().with(&line.pick)) {
            lines::show(ui, scene, line, rect, sight);
        }
    }
    if card.has_footer {
        show_footer(ui, scene, card, strip(card.line_top(card.lines.len()), LINE));
    }
}

pub fn glyph(mapping: &Mapping, end: &End) -> &'static str {
    let Some(step) = mapping.step(end) else { return icon::FILE };
    let format = match (&step.settings, end) {
        (Settings::ReadFile(read), _) => read.options.format.or(Format::of_file(&read.path)),
        (_, End::Target(name)) => mapping.targets[name].format(),
        _ => None,
    };
    FORMATS
        .iter()
        .find(|(known, ..)| Some(*known) == format)
        .map_or(step_icon(step.settings.kind()), |(.., glyph)| glyph)
}

fn show_header(ui: &Ui, scene: &Scene, end: &End, step: &Step, rect: Rect, sight: &mut Sight) {
    let (colors, workspace, name) = (colors(ui), scene.workspace, end.name());
    let response = ui.interact(rect, ui.scope_id().with(end), Sense::click());
    let (role, color) = if matches!(end, End::Source(_)) { ("source", colors.good) } else { ("target", colors.target) };
    describe(ui, &response, Role::Button, &format!("Settings of {role} {name}"));
    if response.clicked() || response.secondary_clicked() {
        act(workspace, MappingAction::Pick(Some(Pick::End(end.clone()))));
    }
    menu(Popup::context_menu(&response), |ui| {
        [Command::Rename, Command::Delete].iter().for_each(|command| command.menu_row(ui, workspace));
    });
    let mut rest =
        paint_leading_icon(ui.painter(), rect.shrink2(vec2(space::M, 0.0)), glyph(scene.mapping, end), color);
    if scene
        .mapping
        .targets
        .get(name)
        .is_some_and(|target| role == "target" && target.guide(workspace.project()).is_some())
    {
        let is_brief = sight.brief.contains(name);
        let label = if is_brief { "Show every field" } else { "Show only wired and required fields" };
        let button = IconButton::new(icon::FUNNEL_SIMPLE, label).small().active(is_brief);
        if button.show_at(ui, rest.right_center() - vec2(6.0, 0.0), response.id.with("brief")).clicked()
            && !sight.brief.remove(name)
        {
            sight.brief.insert(name.into());
        }
        rest.max.x -= space::XL;
    }
    let is_own = |problem: &&weft_model::Diagnostic| {
        problem.place.step == Some(end.id())
            && !problem.place.setting.as_ref().is_some_and(|at| at.starts_with("/rows"))
    };
    if let Some(problem) = workspace.diagnostics().into_iter().find(is_own) {
        let color = colors.of_severity(problem.severity);
        paint_icon(
            ui.painter(),
            rest.right_center() - vec2(6.0, 0.0),
            severity_icon(problem.severity),
            size::ICON,
            color,
        );
        response.on_hover_text(explained(problem));
        rest.max.x -= space::XL;
    }
    let title = paint_line(ui.painter(), rest, Align2::LEFT_CENTER, name, text::strong(), colors.text);
    let rest = rest.with_min_x(title.right() + space::M);
    if rest.width() > 2.0 * space::XL {
        paint_line(ui.painter(), rest, Align2::RIGHT_CENTER, &step.settings.summary(), text::small(), colors.weak);
    }
}

fn show_footer(ui: &Ui, scene: &Scene, card: &Card, rect: Rect) {
    let (colors, inner) = (colors(ui), rect.shrink2(vec2(space::M, 0.0)));
    let note = |words| _ = paint_line(ui.painter(), inner, Align2::LEFT_CENTER, words, text::small(), colors.weak);
    let name = match &card.end {
        Some(End::Target(name)) => name,
        Some(End::Source(_)) if scene.workspace.preview.is_pending() => return note("Reading…"),
        Some(End::Source(_)) => return note("No fields yet. Click its name."),
        None => return note("Drag each onto its replacement."),
    };
    let response = ui.interact(rect, ui.scope_id().with(("footer", name)), Sense::click());
    describe(ui, &response, Role::Button, &format!("Add a field to {name}"));
    let last = Address { row: scene.mapping.targets[name].rows.len().saturating_sub(1), ..Address::root(name) };
    let is_offered = response.dnd_hover_payload::<DraggedField>().is_some();
    if is_offered || response.hovered() {
        ui.painter().rect_filled(rect, 0.0, if is_offered { colors.tint(colors.accent) } else { colors.hover });
    }
    let ink = if DragAndDrop::has_payload_of_type::<DraggedField>(ui) { colors.accent } else { colors.faint };
    let words = paint_leading_icon(ui.painter(), inner.with_min_x(rect.left() + lines::indent(1)), icon::PLUS, ink);
    paint_line(ui.painter(), words, Align2::LEFT_CENTER, "Add a field, or drop one here", text::body(), ink);
    if let Some(field) = gestures::dropped_field(scene, &response) {
        let is_first_list = scene.mapping.targets[name].node(&last).is_none_or(|row| row.children.is_empty());
        let path = field.0.clone();
        edit_node(scene.workspace, &last, if is_first_list { NodeEdit::Connect(path) } else { NodeEdit::Grow(path) });
    } else if response.clicked() {
        edit_node(scene.workspace, &last, NodeEdit::AddChild);
    }
}

pub fn invitation_height(column: &Column) -> f32 {
    if column.cards.is_empty() { 168.0 } else { size::CONTROL }
}

pub fn show_invitation(ui: &Ui, scene: &Scene, side: Side, column: &Column, cards: Rect) {
    let colors = colors(ui);
    let rect =
        Rect::from_min_size(cards.min + vec2(0.0, column.height()), vec2(cards.width(), invitation_height(column)));
    let (label, advice) = match side {
        Side::Sources => ("Add a source", "or drop a file or a structure here"),
        Side::Targets => ("Add a target", "or drop a structure or a source's rows here"),
    };
    let response = ui.interact(rect, ui.scope_id().with("invitation"), Sense::click());
    describe(ui, &response, Role::Button, label);
    let takes_field = side == Side::Targets && response.dnd_hover_payload::<DraggedField>().is_some();
    let is_lit = response.hovered() || takes_field || response.dnd_hover_payload::<DraggedStep>().is_some();
    ui.painter().rect_filled(rect, radius::CARD, if is_lit { colors.tint(colors.accent) } else { colors.canvas });
    let mut outline = Vec::new();
    egui::epaint::tessellator::path::rounded_rectangle(
        &mut outline,
        egui::epaint::RoundedRect::new(rect, radius::CARD),
    );
    outline.push(outline[0]);
    let stroke = Stroke::new(1.0, if is_lit { colors.accent } else { colors.dots });
    ui.painter().extend(Shape::dashed_line(&outline, stroke, 4.0, 3.0));
    let is_first = column.cards.is_empty();
    let width = text_width(ui, label, text::strong()) + size::ICON + 6.0;
    let words =
        Rect::from_center_size(rect.center() - vec2(0.0, if is_first { space::M } else { 0.0 }), vec2(width, LINE));
    let (font, ink) = if is_first { (text::strong(), colors.accent) } else { (text::body(), colors.weak) };
    paint_line(
        ui.painter(),
        paint_leading_icon(ui.painter(), words, icon::PLUS, ink),
        Align2::LEFT_CENTER,
        label,
        font,
        ink,
    );
    if is_first {
        let below = rect.shrink(space::S).translate(vec2(0.0, space::M));
        paint_line(ui.painter(), below, Align2::CENTER_CENTER, advice, text::body(), colors.weak);
    }
    match side {
        Side::Sources => offer_sources(scene, &response),
        Side::Targets => offer_targets(scene, &response),
    }
}

fn offer_sources(scene: &Scene, button: &Response) {
    let (workspace, structures) = (scene.workspace, &scene.workspace.project().structures);
    if structures.is_empty() {
        return button.clicked().then_some(Command::AddReader).into_iter().for_each(|command| workspace.act(command));
    }
    menu(Popup::menu(button), |ui| {
        Command::AddReader.menu_row(ui, workspace);
        for (name, structure) in structures {
            if Row::new(name).icon(asset_icon(AssetKind::Structure)).detail("structure").show(ui).clicked() {
                workspace.act(ProjectAction::AddStep {
                    step: Box::new(structure.reader(name)),
                    placement: Placement::default(),
                });
            }
        }
    });
}

fn offer_targets(scene: &Scene, button: &Response) {
    let workspace = scene.workspace;
    let empty =
        FORMATS.iter().map(|(format, label, glyph)| (Item::new(*label).icon(glyph).detail("empty"), *format, None));
    let declared = workspace.project().structures.keys().map(|name| {
        (Item::new(name).icon(asset_icon(AssetKind::Structure)).detail("structure"), Format::Json, Some(name.clone()))
    });
    let (items, choices): (Vec<Item>, Vec<_>) =
        empty.chain(declared).map(|(item, format, name)| (item, (format, name))).unzip();
    if let Some((format, structure)) = Select::list(button, &items, None, true).map(|index| choices[index].clone()) {
        edit(
            workspace,
            MappingEdit::AddTarget { name: structure.clone().unwrap_or("output".into()), format, structure },
        );
    }
    if let Some(field) = gestures::dropped_field(scene, button) {
        let list = scene.sources.lists_on(&field.0).pop().and_then(|mut list| list.pop()).unwrap_or_default();
        edit(workspace, MappingEdit::AddTargetFor { name: list, field: field.0.clone() });
    }
}
