//! A port's fields, with their nulls, ranges and histograms.

use egui::{Align2, Id, Rect, Role, ScrollArea, Sense, Stroke, Ui, vec2};
use weft_model::{
    Field, Port, Step, condition,
    preview::{Bar, Page, Profile},
    steps::Filter,
};

use crate::{
    action::{Link, Placement, ProjectAction},
    dialog::Dialog,
    form::DraggedField,
    theme::{colors, size, space, text, type_icon},
    widgets::{describe, describe_value, paint_leading_icon, paint_line},
    wording::{counted, grouped},
    workspace::Workspace,
};

const COLUMNS: [(&str, f32); 6] =
    [("FIELD", 0.22), ("TYPE", 0.11), ("NULLS", 0.08), ("DISTINCT", 0.09), ("RANGE", 0.32), ("VALUES", 0.18)];

/// A click on a field's name shows its lineage, and one on a bar adds a filter for that bar's rows.
pub fn answer_click(workspace: &Workspace, port: &Port, page: &Page, field: usize, bar: Option<usize>) {
    let Field { name, kind, .. } = &page.fields[field];
    let Some(bar) = bar else { return workspace.act(Dialog::Lineage { port: port.clone(), field: name.clone() }) };
    let step = workspace.pipeline().and_then(|(_, pipeline)| pipeline.steps.get(&port.step));
    if let Some((least, greatest)) = &page.profiles[field].histogram[bar].values
        && step.is_some_and(|step| step.outputs().contains(&port.name))
    {
        let filter = Filter { condition: condition::within(name, *kind, least, greatest).as_str().into() };
        let placement = Placement { at: None, link: Some(Link::After(port.clone())) };
        workspace.act(ProjectAction::AddStep { step: Box::new(Step::new(format!("By {name}"), filter)), placement });
    }
}

pub fn show(ui: &mut Ui, workspace: &Workspace, port: &Port, page: &Page) {
    let colors = colors(ui);
    let (header, cells) = allocate_line(ui, size::ROW);
    ui.painter().rect_filled(header.shrink2(vec2(0.0, 0.5)).translate(vec2(0.0, -0.5)), 0.0, colors.recess);
    for ((title, _), cell) in COLUMNS.iter().zip(cells) {
        paint_line(ui.painter(), cell, Align2::LEFT_CENTER, title, text::caption(), colors.weak);
    }
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, size::CONTROL, page.fields.len(), |ui, range| {
        for (index, (field, profile)) in
            page.fields.iter().zip(&page.profiles).enumerate().skip(range.start).take(range.len())
        {
            let (_, [name, kind, nulls, distinct, range, chart]) = allocate_line(ui, size::CONTROL);
            let response = ui.interact(name, Id::unique(("profile", &field.name)), Sense::CLICK | Sense::DRAG);
            response.dnd_set_drag_payload(DraggedField(vec![field.name.clone()]));
            describe(ui, &response, Role::Unknown, &format!("Field {}", field.name));
            describe_value(&response, &facts(profile).join(", "));
            let line =
                |rect, words: &str, font, ink| paint_line(ui.painter(), rect, Align2::LEFT_CENTER, words, font, ink);
            line(
                paint_leading_icon(ui.painter(), name, type_icon(field.kind), colors.weak),
                &field.name,
                text::strong(),
                colors.text,
            );
            line(kind, field.kind.word(), text::body(), colors.weak);
            line(
                nulls,
                &grouped(profile.nulls),
                text::value(),
                if profile.nulls == 0 { colors.faint } else { colors.warning },
            );
            line(distinct, &profile.distinct.map(grouped).unwrap_or_default(), text::value(), colors.text);
            line(range, &range_of(profile).unwrap_or_default(), text::value(), colors.text);
            let bar = histogram(ui, chart.shrink2(vec2(0.0, 6.0)), &field.name, &profile.histogram);
            if bar.is_some() || response.on_hover_text("Click for its lineage").clicked() {
                answer_click(workspace, port, page, index, bar);
            }
        }
    });
}

fn allocate_line(ui: &mut Ui, height: f32) -> (Rect, [Rect; 6]) {
    let (_, line) = ui.allocate_space(vec2(ui.available_width(), height));
    ui.painter().hline(line.x_range(), line.bottom() - 0.5, Stroke::new(1.0, colors(ui).divider));
    let mut left = line.left() + space::L;
    let cells = COLUMNS.map(|(_, share)| {
        let width = share * (line.width() - space::L);
        left += width;
        Rect::from_x_y_ranges(left - width..=left - space::L, line.y_range())
    });
    (line, cells)
}

fn range_of(profile: &Profile) -> Option<String> {
    profile
        .range
        .as_ref()
        .map(|(least, greatest)| if least == greatest { least.clone() } else { format!("{least} to {greatest}") })
}

pub fn facts(profile: &Profile) -> Vec<String> {
    let distinct = profile.distinct.map(|count| counted(count, "distinct value"));
    [Some(counted(profile.nulls, "null")), distinct, range_of(profile)].into_iter().flatten().collect()
}

/// Gives the bar that was clicked.
pub fn histogram(ui: &Ui, rect: Rect, field: &str, bars: &[Bar]) -> Option<usize> {
    const WIDEST_BAR: f32 = 28.0;
    let colors = colors(ui);
    let response = ui.interact(rect, ui.scope_id().with(("histogram", field)), Sense::CLICK);
    describe(ui, &response, Role::Unknown, &format!("Values of {field}"));
    let (most, width) = (
        bars.iter().map(|bar| bar.count).max().unwrap_or(0).max(1),
        (rect.width() / bars.len() as f32).min(WIDEST_BAR),
    );
    let hovered = response.hover_pos().map(|point| ((point.x - rect.left()) / width) as usize);
    for (index, bar) in bars.iter().enumerate() {
        let (left, height) =
            (rect.left() + index as f32 * width, (rect.height() * bar.count as f32 / most as f32).max(1.0));
        let strength = match () {
            _ if hovered == Some(index) => 1.0,
            _ if bar.count == 0 => 0.12,
            _ => 0.38,
        };
        let column =
            Rect::from_x_y_ranges(left..=left + (width - 2.0).max(1.0), rect.bottom() - height..=rect.bottom());
        ui.painter().rect_filled(column, 1.0, colors.accent.gamma_multiply(strength));
    }
    let bar = bars.get(hovered?)?;
    hovered.filter(|_| {
        response.on_hover_text_at_pointer(format!("{}: {}", bar.label, counted(bar.count, "row"))).clicked()
    })
}
