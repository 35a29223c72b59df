//! The parts of a step's settings panel that are about its place in a run: its child, its watermark, what it waits
//! for, and its retries.

use egui::Ui;
use egui_phosphor::regular as icon;
use serde_json::json;
use weft_model::{
    AssetId, Pipeline, Settings, Step, StepId,
    edit::{Edit, SettingEdit},
    message::Request,
    pipeline::Retry,
    steps::{RunPipeline, Watermark},
};

use crate::{
    action::ProjectAction,
    command::Command,
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Input, Item, Select, bar, caption, card, columns, label, short_label},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, id: &StepId) {
    let step = &pipeline.steps[id];
    ui.spacing_mut().item_spacing.y = 6.0;
    match &step.settings {
        Settings::RunPipeline(call) => show_child(ui, workspace, id, call),
        Settings::Watermark(watermark) => card(ui, |ui| show_marks(ui, workspace, watermark)),
        _ => {}
    }
    if step.settings.kind().reaches_outside() {
        show_retry(ui, workspace, id, step.retry);
    }
    show_after(ui, workspace, pipeline, id);
}

/// The pipeline or mapping that a step runs, if its name is fixed.
pub fn child_of(workspace: &Workspace, step: &Step) -> Option<AssetId> {
    let name: &str = match &step.settings {
        Settings::RunPipeline(call) => &call.pipeline,
        Settings::RunMapping(call) => &call.mapping,
        _ => return None,
    };
    workspace.project().runnable().find(|asset| asset.name == name)
}

fn show_child(ui: &mut Ui, workspace: &Workspace, id: &StepId, call: &RunPipeline) {
    let Some(child) = workspace.project().pipelines.get(&*call.pipeline) else { return };
    for name in child.parameters.keys().filter(|name| call.parameters.iter().all(|given| given.name != **name)) {
        if Button::link(&format!("Give ${name} a value")).icon(icon::PLUS).show(ui).clicked() {
            let edit = SettingEdit::AddItem { list: "/parameters".into(), item: json!({ "name": name }) };
            workspace.edit(Edit::Configure { step: id.clone(), edit });
        }
    }
    if Button::link("Open the child").icon(icon::ARROW_SQUARE_IN).show(ui).clicked() {
        workspace.act(ProjectAction::Open(AssetId::pipeline(&*call.pipeline)));
    }
}

fn show_marks(ui: &mut Ui, workspace: &Workspace, watermark: &Watermark) {
    ui.spacing_mut().item_spacing.y = space::XS;
    caption(ui, &workspace.environment().map_or("Highest so far".into(), |name| format!("Highest so far in {name}")));
    let start = watermark.name.split_once("${").map(|(start, _)| start);
    let is_its = |name: &str| start.map_or(name == watermark.name, |start| name.starts_with(start));
    let marks: Vec<_> = workspace.preview.summary.watermarks.iter().filter(|(name, _)| is_its(name)).collect();
    if marks.is_empty() {
        label(ui, "Nothing is remembered yet.", text::body(), colors(ui).weak);
    }
    for (name, value) in marks {
        let reset = |ui: &mut Ui| {
            let is_clicked = Button::link("Reset").spoken(&format!("Reset {name}")).show(ui).clicked();
            if let Some(launch) = workspace.launch().filter(|_| is_clicked) {
                workspace.act(Request::ResetWatermark { launch, name: name.clone() });
                workspace.act(Command::RefreshPreview);
            }
        };
        let shown = if start.is_some() { format!("{name}: {value}") } else { value.clone() };
        bar(ui, size::SMALL_CONTROL, reset, |ui| _ = short_label(ui, &shown, text::value(), colors(ui).text));
    }
}

fn show_retry(ui: &mut Ui, workspace: &Workspace, id: &StepId, retry: Retry) {
    const LABELS: [&str; 2] = ["Retries", "First wait (ms)"];
    ui.add_space(space::XS);
    let values = [u64::from(retry.times), retry.milliseconds];
    columns(ui, &[1.0, 1.0], 0.0, |ui, column| {
        let Some(title) = LABELS.get(column).filter(|_| column == 0 || retry.times > 0) else { return };
        caption(ui, title)
            .on_hover_text("After a failure the step waits and tries again. Each wait is twice the last.");
        let shown = Some(values[column]).filter(|value| *value > 0).map(|value| value.to_string()).unwrap_or_default();
        let typed = Input::new(ui.scope_id().with(title), title).hint("None").font(text::value()).live(ui, &shown);
        let number = typed.and_then(|typed| if typed.trim().is_empty() { Some(0) } else { typed.trim().parse().ok() });
        if let Some(number) = number {
            let retry = match column {
                0 => Retry { times: number, ..retry },
                _ => Retry { milliseconds: number.into(), ..retry },
            };
            workspace.edit(Edit::SetRetry { step: id.clone(), retry });
        }
    });
}

fn show_after(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, id: &StepId) {
    const LABEL: &str = "Runs after";
    let after = &pipeline.steps[id].after;
    let set =
        |first: &StepId, linked| workspace.edit(Edit::SetAfter { first: first.clone(), then: id.clone(), linked });
    // Rows already order a step behind what feeds it, so the list offers only the ends of other branches.
    let is_free = |first: &&StepId| {
        pipeline.wires_from(first).next().is_none() && !after.contains(first) && !pipeline.leads_to(id, first)
    };
    let free: Vec<&StepId> = pipeline.steps.keys().filter(is_free).collect();
    if after.is_empty() && free.is_empty() {
        return;
    }
    ui.add_space(space::XS);
    caption(ui, LABEL);
    for first in after {
        let name = pipeline.name_of(first);
        let remove = |ui: &mut Ui| {
            if IconButton::new(icon::X, &format!("Do not wait for {name}")).small().show(ui).clicked() {
                set(first, false);
            }
        };
        bar(ui, size::SMALL_CONTROL, remove, |ui| _ = short_label(ui, name, text::body(), colors(ui).text));
    }
    if !free.is_empty() {
        let items: Vec<Item> = free.iter().map(|first| Item::new(pipeline.name_of(first))).collect();
        Select::new(LABEL, &items, None).show(ui).into_iter().for_each(|index| set(free[index], true));
    }
}
