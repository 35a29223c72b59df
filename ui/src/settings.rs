//! The right panel: the selected step's settings, or else the pipeline's parameters.

use egui::{Id, ScrollArea, Ui, UiBuilder};
use egui_phosphor::regular as icon;
use weft_model::{Pipeline, Step, StepId, Wire, edit::Edit, field::free_name, pipeline::OnError, project::Parameter};

use crate::{
    action::ProjectAction,
    command::Command,
    composition,
    dialog::Dialog,
    form::FormView,
    structure::Revising,
    theme::{asset_icon, colors, size, space, step_icon, text},
    variables::select_type,
    widgets::{
        Button, IconButton, Input, Item, Select, bar, caption, card, columns, icon_label, label, problem_card, prose,
        scrolled, short_label,
    },
    wording::{capitalized, counted, first_sentence},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline) {
    let selection = &workspace.selection;
    selection.only_step().into_iter().for_each(|id| show_general_problems(ui, workspace, pipeline, id));
    scrolled(ui, ("settings", selection.only_step()), space::L, |ui| {
        ui.spacing_mut().item_spacing.y = space::M;
        match (selection.only_step(), &selection.wire) {
            (Some(id), _) => show_step(ui, workspace, pipeline, id),
            (None, Some(wire)) => show_wire(ui, workspace, pipeline, wire),
            (None, None) if selection.steps.is_empty() => show_pipeline(ui, workspace, pipeline),
            (None, None) => {
                heading(ui, icon::SELECTION_ALL, &counted(selection.steps.len() as u64, "step"));
                let all =
                    [Command::Extract, Command::Copy, Command::Duplicate, Command::ToggleDisabled, Command::Delete];
                commands(ui, workspace, &all);
            }
        }
    });
}

/// They stand at the foot, where their coming and going moves no control from under the pointer.
fn show_general_problems(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, id: &StepId) {
    let values = pipeline.steps[id].settings.to_value();
    let problems = FormView::of_step(workspace, pipeline, id, &values).general_problems();
    let (room, measured) = (ui.available_rect_before_wrap(), Id::unique("height of problems"));
    let wanted: f32 = ui.data(|data| data.get_temp(measured)).unwrap_or_default();
    let height = if problems.is_empty() { 0.0 } else { wanted.min(room.height() * 0.4) };
    let (above, foot) = room.split_top_bottom_at_y(room.bottom() - height);
    let mut footer = ui.new_child(UiBuilder::new().id_salt("problems").max_rect(foot));
    if !problems.is_empty() {
        let area = ScrollArea::vertical().min_scrolled_height(0.0).content_margin(space::S);
        let shown = area.show(&mut footer, |ui| {
            problems
                .iter()
                .filter(|problem| problem_card(ui, problem))
                .for_each(|problem| Revising::fix(workspace, problem))
        });
        if shown.content_size.y != wanted {
            ui.data_mut(|data| data.insert_temp(measured, shown.content_size.y));
            ui.request_repaint();
        }
    }
    ui.set_max_height(above.height());
}

fn heading(ui: &mut Ui, glyph: &str, title: &str) {
    bar(
        ui,
        size::ICON + space::XS,
        |_| {},
        |ui| {
            icon_label(ui, glyph, colors(ui).accent);
            short_label(ui, title, text::title(), colors(ui).text);
        },
    );
}

fn commands(ui: &mut Ui, workspace: &Workspace, commands: &[Command]) {
    ui.spacing_mut().item_spacing.y = 0.0;
    commands.iter().for_each(|command| command.menu_row(ui, workspace));
}

fn show_wire(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, wire: &Wire) {
    heading(ui, icon::FLOW_ARROW, "Wire");
    let (from, to) = (pipeline.name_of(&wire.from.step), pipeline.name_of(&wire.to.step));
    label(ui, &format!("It takes the rows of {from} to {to}."), text::body(), colors(ui).weak);
    commands(ui, workspace, &[Command::AddStep, Command::Delete]);
}

fn show_step(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline, id: &StepId) {
    let step = &pipeline.steps[id];
    ui.scope(|ui| show_title(ui, workspace, id, step, pipeline.name_of(id)));
    if let weft_model::Settings::Http(http) = &step.settings {
        ui.scope(|ui| crate::http_step::show(ui, workspace, id, http));
    }
    let values = step.settings.to_value();
    for edit in FormView::of_step(workspace, pipeline, id, &values).show(ui) {
        workspace.edit(Edit::Configure { step: id.clone(), edit });
    }
    show_would_write(ui, workspace, id);
    ui.scope(|ui| composition::show(ui, workspace, pipeline, id));
    if step.settings.kind().about().can_reject {
        const LABEL: &str = "When a row fails";
        let choices = [(OnError::Stop, "Stop the run"), (OnError::Reject, "Send it to a rejects port")];
        ui.spacing_mut().item_spacing.y = 6.0;
        caption(ui, LABEL);
        let current = choices.iter().position(|(choice, _)| *choice == step.on_error);
        if let Some(index) = Select::new(LABEL, &choices.map(|(_, words)| Item::new(words)), current).show(ui) {
            workspace.edit(Edit::SetOnError { step: id.clone(), on_error: choices[index].0 });
        }
    }
}

/// A name mask can give many files, so only the first are listed.
pub fn show_would_write(ui: &mut Ui, workspace: &Workspace, id: &StepId) {
    const LISTED: usize = 4;
    let files: Vec<_> = workspace.preview.summary.would_write.iter().filter(|file| file.step == *id).collect();
    if files.len() > 1 {
        card(ui, |ui| {
            ui.spacing_mut().item_spacing.y = space::XS;
            caption(ui, &format!("The previewed rows give {}", counted(files.len() as u64, "file")));
            for file in files.iter().take(LISTED) {
                let rows = |ui: &mut Ui| _ = label(ui, &counted(file.rows, "row"), text::small(), colors(ui).weak);
                bar(ui, size::ICON, rows, |ui| {
                    _ = short_label(ui, &workspace.relative(&file.path), text::value(), colors(ui).text)
                });
            }
        });
    }
}

fn show_title(ui: &mut Ui, workspace: &Workspace, id: &StepId, step: &Step, name: &str) {
    let (colors, kind) = (colors(ui), step.settings.kind());
    ui.spacing_mut().item_spacing = egui::Vec2::splat(2.0);
    let toggles = |ui: &mut Ui| {
        Command::ToggleDisabled.icon_button(ui, workspace, step.disabled);
        Command::TogglePinned.icon_button(ui, workspace, workspace.is_pinned(id));
        if IconButton::new(icon::QUESTION, "Open this step's page of the manual").show(ui).clicked() {
            workspace.act(Dialog::Manual(kind));
        }
    };
    bar(ui, size::ROW, toggles, |ui| {
        icon_label(ui, step_icon(kind), colors.of_family(kind.about().family));
        let input = Input::new(Id::unique(("step name", id)), "Step name")
            .font(text::title())
            .bare()
            .take_focus(workspace.renaming);
        if let Some(name) = input.settled(ui, name).filter(|name| !name.trim().is_empty()) {
            workspace.edit(Edit::Rename { step: id.clone(), name });
        }
    });
    let description = &kind.form().description;
    let line = prose(ui, first_sentence(description), text::body(), colors.weak);
    if first_sentence(description) != description {
        line.on_hover_ui(|ui| _ = prose(ui, description, text::body(), colors.text));
    }
}

/// The name, description and parameters of the active pipeline, or of a mapping's outline.
pub fn show_pipeline(ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline) {
    let Some(asset) = &workspace.active else { return };
    let (name_label, purpose) =
        (format!("{} name", capitalized(asset.kind.word())), format!("What this {} is for", asset.kind.word()));
    let launch = workspace.launch().unwrap_or_default();
    bar(
        ui,
        size::ROW,
        |_| {},
        |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            icon_label(ui, asset_icon(asset.kind), colors(ui).accent);
            let input = Input::new(Id::unique("pipeline name"), &name_label).font(text::title()).bare();
            if let Some(to) = input.settled(ui, &launch.pipeline) {
                workspace.act(ProjectAction::RenameAsset { asset: asset.clone(), to: to.trim().into() });
            }
        },
    );
    let description = Input::new(Id::unique("description"), "Description").hint(&purpose).lines(2);
    description.live(ui, &pipeline.description).into_iter().for_each(|typed| workspace.edit(Edit::Describe(typed)));
    for problem in workspace.diagnostics().into_iter().filter(|problem| problem.place.step.is_none()) {
        problem_card(ui, problem);
    }
    ui.spacing_mut().item_spacing.y = 6.0;
    caption(ui, "Parameters");
    if pipeline.parameters.is_empty() {
        prose(
            ui,
            "A parameter is a value that each run can choose. Expressions read it as `$name`.",
            text::body(),
            colors(ui).weak,
        );
    }
    for (index, (name, parameter)) in pipeline.parameters.iter().enumerate() {
        let value = launch.parameters.get(name).map_or("", String::as_str);
        ui.push_id(index, |ui| card(ui, |ui| show_parameter(ui, workspace, name, parameter, value)));
    }
    if Button::link("Add a parameter").icon(icon::PLUS).show(ui).clicked() {
        let is_taken = |name: &str| {
            pipeline.parameters.contains_key(name) || workspace.project().manifest.variables.contains_key(name)
        };
        workspace
            .edit(Edit::SetParameter { name: free_name("parameter", is_taken), parameter: Some(Parameter::default()) });
    }
    ui.add_space(space::S);
    crate::task::show_tasks_of(ui, workspace, &asset.name);
}

fn show_parameter(ui: &mut Ui, workspace: &Workspace, name: &str, parameter: &Parameter, value: &str) {
    let colors = colors(ui);
    let set = |parameter| workspace.edit(Edit::SetParameter { name: name.into(), parameter });
    ui.spacing_mut().item_spacing.y = space::XS;
    columns(ui, &[1.0, 1.0], 20.0, |ui, column| match column {
        0 => {
            let label = format!("Name of {name}");
            let input = Input::new(ui.scope_id().with("name"), &label)
                .icon(icon::CURRENCY_DOLLAR_SIMPLE)
                .font(text::value())
                .color(colors.flow);
            let renamed =
                input.settled(ui, name).map(|to| Edit::RenameParameter { from: name.into(), to: to.trim().into() });
            renamed.into_iter().for_each(|edit| workspace.edit(edit));
        }
        1 => select_type(ui, name, parameter.kind)
            .into_iter()
            .for_each(|kind| set(Some(Parameter { kind, ..parameter.clone() }))),
        _ => {
            ui.add_space(6.0);
            if IconButton::new(icon::X, &format!("Remove {name}")).small().show(ui).clicked() {
                set(None);
            }
        }
    });
    let default = parameter.default.as_deref();
    columns(ui, &[1.0, 1.0], 20.0, |ui, column| {
        let Some((title, hint, text)) =
            [("Default", "None", default.unwrap_or_default()), ("Value now", default.unwrap_or("Required"), value)]
                .get(column)
                .copied()
        else {
            return;
        };
        ui.spacing_mut().item_spacing.y = 2.0;
        short_label(ui, title, text::small(), colors.weak);
        let label = format!("{title} of {name}");
        let input = Input::new(ui.scope_id().with(title), &label)
            .hint(hint)
            .faulty(column == 1 && default.is_none() && value.is_empty());
        match input.live(ui, text) {
            Some(typed) if column == 0 => {
                set(Some(Parameter { default: Some(typed).filter(|typed| !typed.is_empty()), ..parameter.clone() }))
            }
            Some(value) => workspace.act(ProjectAction::SetValue { parameter: name.into(), value }),
            None => {}
        }
    });
    let label = format!("Description of {name}");
    let input = Input::new(ui.scope_id().with("description"), &label)
        .hint("What it is for")
        .font(text::small())
        .color(colors.weak);
    input
        .bare()
        .live(ui, &parameter.description)
        .into_iter()
        .for_each(|description| set(Some(Parameter { description, ..parameter.clone() })));
}
