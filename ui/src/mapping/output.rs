//! The file that a target would write, with the selected node's lines marked, and what it still lacks.

use std::{collections::HashMap, ops::Range, rc::Rc};

use egui::{Frame, Id, Panel, Rect, Role, ScrollArea, Sense, TextFormat, Ui, text::LayoutJob, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Mapping, Port,
    format::Format,
    mapping::{Address, Branch, Part, aligned, marks},
    message::{Answer, Question},
    pipeline::OUT,
    preview::Document,
};

use super::{MappingAction, Pick, act, is_about_a_child};
use crate::{
    dock::table,
    theme::{Colors, colors, radius, size, space, text},
    widgets::{
        Button, IconButton, Item, Select, bar, describe, describe_value, empty_state, icon_label, label, problem_card,
        prose, short_label,
    },
    wording::{counted, grouped},
    workspace::Workspace,
};

const LINE_HEIGHT: f32 = 20.0;
/// A line is cut here, because a row of JSON Lines can have any length.
const LONGEST_LINE: usize = 2000;

fn ask(workspace: &Workspace, target: &str) -> Option<Rc<Result<Answer, Diagnostic>>> {
    workspace.outbox.ask(Question::Document { step: Mapping::target_id(target), index: workspace.focus.file })
}

/// From the right.
pub fn show_pager(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping) {
    let answer = workspace.focus.target(mapping).and_then(|target| ask(workspace, target));
    let Some(Ok(Answer::Document(Some(Document { index, count: count @ 2.., .. })))) = answer.as_deref() else {
        return;
    };
    ui.spacing_mut().item_spacing.x = 0.0;
    if IconButton::new(icon::CARET_RIGHT, "Next file").enabled(index + 1 < *count).show(ui).clicked() {
        act(workspace, MappingAction::ShowFile(index + 1));
    }
    label(ui, &format!("{} of {}", index + 1, grouped(*count as u64)), text::body(), colors(ui).weak);
    if IconButton::new(icon::CARET_LEFT, "Previous file").enabled(*index > 0).show(ui).clicked() {
        act(workspace, MappingAction::ShowFile(index - 1));
    }
}

pub fn show(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping) {
    let Some(name) = workspace.focus.target(mapping) else {
        empty_state(ui, icon::FILE_TEXT, "No output yet", "Add a target, and its file appears here.", None);
        return;
    };
    let (target, answer) = (&mapping.targets[name], ask(workspace, name));
    let unfilled: Vec<Branch> =
        target.roots(name, target.guide(workspace.project())).iter().flat_map(Branch::unfilled).collect();
    show_unfilled(ui, workspace, &unfilled);
    match answer.as_deref() {
        Some(Ok(Answer::Document(Some(document)))) => {
            show_file_name(ui, workspace, mapping, document);
            let names = match &workspace.focus.picked {
                Some(Pick::Node(at)) if at.target == *name => at.names(),
                _ => Vec::new(),
            };
            match document.text.as_deref().zip(target.format()) {
                Some((text, format)) => show_text(ui, text, format, &names),
                None => show_rows(ui, workspace, name),
            }
        }
        Some(_) if !workspace.preview.is_pending() => {
            let own = answer.as_deref().and_then(|answer| answer.as_ref().err()).filter(|problem| problem.is_error());
            let found =
                workspace.diagnostics().into_iter().find(|problem| problem.is_error() && !is_about_a_child(problem));
            if target.rows.iter().all(|row| row.children.is_empty()) {
                empty_state(
                    ui,
                    icon::FILE_TEXT,
                    "Nothing is wired yet",
                    "Drag a source's rows, or one field, onto the target.",
                    None,
                );
            } else if let Some(problem) = own.or(found) {
                Frame::new()
                    .inner_margin(space::M)
                    .show(ui, |ui| problem_card(ui, problem).then(|| super::fix(workspace, problem)));
                show_rows(ui, workspace, name);
            } else if target.write.settings.kind() != weft_model::Kind::WriteFile {
                show_rows(ui, workspace, name);
            } else {
                empty_state(ui, icon::EMPTY, "No file", "The previewed rows give this target nothing to write.", None);
            }
        }
        _ => {}
    }
}

fn show_file_name(
    ui: &mut Ui,
    workspace: &Workspace,
    mapping: &Mapping,
    Document { path, shown, rows, .. }: &Document,
) {
    let colors = colors(ui);
    let extent = |ui: &mut Ui| {
        ui.add_space(space::L);
        let words = if shown < rows { format!("{shown} of {}", counted(*rows, "row")) } else { counted(*rows, "row") };
        label(ui, if *rows == 1 { "" } else { &words }, text::small(), colors.faint);
    };
    bar(ui, size::CONTROL, extent, |ui| {
        ui.add_space(space::L);
        let file = workspace.relative(path);
        if mapping.targets.len() == 1 {
            short_label(ui, &file, text::small(), colors.weak);
            return;
        }
        let button = Button::link(&file).spoken("Target shown").opens_menu().show(ui);
        let items: Vec<Item> = mapping.targets.keys().map(Item::new).collect();
        let current = workspace.focus.target(mapping).and_then(|name| mapping.targets.get_index_of(name));
        if let Some(index) = Select::list(&button, &items, current, true) {
            act(workspace, MappingAction::Pick(Some(Pick::Node(Address::root(&items[index].label)))));
        }
    });
}

fn show_rows(ui: &mut Ui, workspace: &Workspace, target: &str) {
    let port = Port::new(Mapping::target_id(target), OUT);
    let fetch = |offset| workspace.outbox.ask(Question::Page { port: port.clone(), offset });
    if let Some(Ok(Answer::Page(first))) = fetch(0).as_deref()
        && first.available > 0
    {
        table::show_page(ui, Id::unique(("output", target)), first, 0, &fetch);
    }
}

fn show_unfilled(ui: &mut Ui, workspace: &Workspace, unfilled: &[Branch]) {
    let (colors, Some(first)) = (colors(ui), unfilled.first()) else { return };
    let outer = Frame::new().inner_margin(space::M);
    Panel::bottom("unfilled").frame(outer).resizable(false).show_separator_line(false).show(ui, |ui| {
        Frame::new().fill(colors.tint(colors.warning)).corner_radius(radius::CONTROL).inner_margin(space::S).show(
            ui,
            |ui| {
                ui.take_available_width();
                ui.horizontal_top(|ui| {
                    icon_label(ui, icon::WARNING, colors.warning);
                    ui.vertical(|ui| {
                        let others = if unfilled.len() > 1 {
                            format!(" and {} more", unfilled.len() - 1)
                        } else {
                            String::new()
                        };
                        let words = format!("The structure requires `{}`{others}. Wire a field to it.", first.name());
                        prose(ui, &words, text::body(), colors.text);
                        if Button::link(if first.is_parent() { "Show it" } else { "Set a constant" }).show(ui).clicked()
                        {
                            act(workspace, MappingAction::Open(first.address.clone(), Part::Constant));
                        }
                    });
                });
            },
        );
    });
}

fn show_text(ui: &mut Ui, whole: &str, format: Format, names: &[&str]) {
    let colors = colors(ui);
    let shown = if format == Format::Csv { &aligned(whole) } else { whole };
    let lines: Vec<&str> = shown.lines().map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)]).collect();
    let marked: HashMap<usize, Range<usize>> = marks(&lines, format, names).into_iter().collect();
    let response = ui.interact(ui.available_rect_before_wrap(), ui.scope_id().with("text"), Sense::hover());
    describe(ui, &response, Role::Unknown, "Output");
    describe_value(&response, whole);
    let mut area = ScrollArea::both().id_salt("output").auto_shrink(false);
    let (memory, subject) = (ui.scope_id().with("marked"), Id::unique(names));
    let (last, seen): (Option<Id>, Range<usize>) = ui.data(|data| data.get_temp(memory)).unwrap_or_default();
    if let Some(first) =
        marked.keys().min().filter(|_| last != Some(subject) && !marked.keys().any(|line| seen.contains(&(line + 2))))
    {
        area = area.vertical_scroll_offset(first.saturating_sub(4) as f32 * LINE_HEIGHT);
    }
    // A column of a table may lie far to the right.
    if let Some((line, span)) = marked.iter().min_by_key(|(line, _)| **line).filter(|_| last != Some(subject)) {
        let start = crate::widgets::text_width(ui, &lines[*line][..span.start], text::value());
        area = area.horizontal_scroll_offset((start - response.rect.width() / 3.0).max(0.0));
    }
    area.show_rows(ui, LINE_HEIGHT, lines.len(), |ui, visible| {
        ui.data_mut(|data| data.insert_temp(memory, (Some(subject), visible.clone())));
        for number in visible {
            let mark = marked.get(&number).cloned().unwrap_or_default();
            let is_whole = mark.len() == lines[number].len() && !mark.is_empty();
            let galley =
                ui.painter().layout_job(highlighted(lines[number], format, if is_whole { 0..0 } else { mark }, colors));
            let (_, rect) = ui.allocate_space(vec2(galley.size().x + 2.0 * space::L, LINE_HEIGHT));
            if is_whole {
                ui.painter().rect_filled(
                    Rect::from_x_y_ranges(ui.clip_rect().x_range(), rect.y_range()),
                    0.0,
                    colors.tint(colors.accent),
                );
            }
            ui.painter().galley(rect.left_center() + vec2(space::L, -galley.size().y / 2.0), galley, colors.text);
        }
    });
}

/// Names are in the accent colour, and values are plain.
fn highlighted(line: &str, format: Format, mark: Range<usize>, colors: &Colors) -> LayoutJob {
    let (mut job, mut in_tag, mut quote) = (LayoutJob::default(), false, None);
    let mut inks = vec![colors.text; line.len()];
    let mut letters = line.char_indices();
    while let Some((at, letter)) = letters.next() {
        match (format, letter, quote) {
            (Format::Xml, '<', _) => in_tag = true,
            (Format::Json | Format::Jsonl, '\\', Some(_)) => _ = letters.next(),
            (Format::Json | Format::Jsonl, '"', Some(start)) if line[at + 1..].starts_with(':') => {
                inks[start..=at].fill(colors.accent);
                quote = None;
            }
            (_, '"', _) if in_tag || format != Format::Xml => quote = quote.xor(Some(at)),
            (Format::Json | Format::Jsonl, '{' | '}' | '[' | ']' | ',' | ':', None)
            | (Format::Csv, ',' | ';', None) => {
                inks[at] = colors.faint;
            }
            _ => {}
        }
        if in_tag && (quote.is_none() || letter == '"') {
            (inks[at], in_tag) = (colors.accent, letter != '>');
        }
    }
    for (at, letter) in line.char_indices() {
        let background =
            if mark.contains(&at) { colors.surface.lerp_to_gamma(colors.accent, 0.2) } else { Default::default() };
        job.append(
            letter.encode_utf8(&mut [0; 4]),
            0.0,
            TextFormat { background, ..TextFormat::simple(text::value(), inks[at]) },
        );
    }
    job
}
