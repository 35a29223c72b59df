//! What a task's tab shows beside its form.

use std::collections::BTreeMap;

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind, Step, Task,
    hub::protocol::in_path,
    message::Serving,
    project::ParameterType,
    steps::PipelineOutput,
    task::{
        Http, Trigger,
        http::Method,
        protocol::{API, ListedTask},
        trial::Trial,
    },
};

use crate::{
    action::{Link, Placement, ProjectAction},
    command::Command,
    serving::{ask_server, show_address, show_server, show_times},
    theme::{asset_icon, colors, size, space, text},
    widgets::{
        Button, Input, Item, Row, Select, bar, caption, columns, copy_line, label, problem_card, prose, scrolled,
        short_label, with_state,
    },
    wording::duration,
    workspace::Workspace,
};

const SHOWN_CHARACTERS: usize = 4000;

/// Makes a task of the pipeline. A caller may set any parameter but a path.
pub fn expose(workspace: &Workspace, pipeline: &str) {
    let parameters = workspace.runnable().into_iter().flat_map(|(_, parameters)| parameters);
    let exposed = parameters
        .filter(|(_, parameter)| parameter.kind != ParameterType::Path)
        .map(|(name, _)| name.clone())
        .collect();
    // A pipeline that ends in rows which nothing takes means those as its reply.
    if let Some((_, drawn)) = workspace.pipeline().filter(|(_, drawn)| drawn.output_ports().is_empty()) {
        let ends = drawn.steps.keys().filter(|id| drawn.wires_from(id).next().is_none());
        if let [end] = &Vec::from_iter(ends.filter_map(|id| drawn.main_output(id)))[..] {
            let step = Box::new(Step::new("Reply", PipelineOutput::default()));
            workspace.act(ProjectAction::AddStep {
                step,
                placement: Placement { at: None, link: Some(Link::After(end.clone())) },
            });
        }
    }
    add_task(workspace, pipeline, Trigger::Http(Http { exposed, ..Http::default() }));
}

pub fn schedule(workspace: &Workspace, pipeline: &str) {
    add_task(workspace, pipeline, Trigger::Schedule(Default::default()));
}

fn add_task(workspace: &Workspace, pipeline: &str, trigger: Trigger) {
    let task = Task { schema: AssetKind::Task.schema_link(), pipeline: pipeline.into(), trigger, ..Task::default() };
    workspace.act(ProjectAction::Define(AssetId::new(AssetKind::Task, pipeline), task.into()));
}

/// The tasks that run a pipeline, among its settings.
pub fn show_tasks_of(ui: &mut Ui, workspace: &Workspace, pipeline: &str) {
    caption(ui, "Tasks");
    for (name, _) in workspace.project().tasks.iter().filter(|(_, task)| &*task.pipeline == pipeline) {
        if Row::new(name).icon(asset_icon(AssetKind::Task)).spoken(format!("Go to the task {name}")).show(ui).clicked()
        {
            workspace.act(ProjectAction::Open(AssetId::new(AssetKind::Task, name)));
        }
    }
    for command in [Command::Expose, Command::Schedule] {
        if Button::link(command.label()).icon(command.icon()).show(ui).clicked() {
            workspace.act(command);
        }
    }
}

pub fn show(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let Some(task) = workspace.project().tasks.get(&id.name) else { return };
    scrolled(ui, "task", space::L, |ui| {
        ui.spacing_mut().item_spacing.y = space::M;
        match &task.trigger {
            Trigger::Http(_) => {
                show_server(ui, workspace, "this address does not answer");
                if let Some(listed) = workspace.project().listed_task(&id.name) {
                    with_state(ui, Id::unique(("trial", id)), |ui, typed: &mut Typed| {
                        typed.show(ui, workspace, id, &listed)
                    });
                }
            }
            Trigger::Schedule(schedule) => {
                show_server(ui, workspace, "this schedule does not run");
                show_times(ui, workspace, schedule);
            }
            Trigger::Folder(folder) => {
                show_server(ui, workspace, "no file is taken");
                let words = format!(
                    "Each complete file that matches `{}` gets one run, in the order of their names.",
                    folder.watch.mask()
                );
                prose(ui, &words, text::body(), colors(ui).weak);
            }
        }
    });
}

/// What the user has put into the panel that tries a task.
#[derive(Clone, Default)]
struct Typed {
    method: Option<Method>,
    path: String,
    values: BTreeMap<String, String>,
    body: String,
}

impl Typed {
    fn trial(&self, task: &ListedTask) -> Trial {
        let given = |name: &String| {
            self.values.get(name).filter(|value| !value.is_empty()).map(|value| (name.clone(), value.clone()))
        };
        let query = Vec::from_iter(
            task.parameters
                .iter()
                .filter_map(|it| given(&it.name))
                .map(|(name, value)| format!("{}={}", in_path(&name), in_path(&value))),
        );
        let parts = [&*task.name].into_iter().chain(self.path.split('/').filter(|part| !part.is_empty()));
        let usual =
            task.methods.iter().find(|method| (**method != Method::Get) == task.takes_rows).or(task.methods.first());
        let method = self.method.filter(|method| task.methods.contains(method)).or(usual.copied()).unwrap_or_default();
        Trial {
            path: format!(
                "{API}/{}{}{}",
                Vec::from_iter(parts.map(in_path)).join("/"),
                if query.is_empty() { "" } else { "?" },
                query.join("&")
            ),
            headers: task.headers.iter().filter_map(|it| given(&it.name)).collect(),
            body: if task.takes_rows && method != Method::Get { self.body.clone() } else { String::new() },
            method,
        }
    }

    fn show(&mut self, ui: &mut Ui, workspace: &Workspace, id: &AssetId, task: &ListedTask) {
        let trial = self.trial(task);
        ui.scope(|ui| show_address(ui, workspace, id, &trial));
        ui.spacing_mut().item_spacing.y = space::S;
        caption(ui, "Try it");
        columns(ui, &[1.0, 3.0], 88.0, |ui, column| match column {
            0 => {
                let items = Vec::from_iter(task.methods.iter().map(|method| Item::new(method.name())));
                let picked =
                    Select::new("Method", &items, task.methods.iter().position(|method| *method == trial.method))
                        .show(ui);
                self.method = picked.map(|index| task.methods[index]).or(self.method);
            }
            1 => {
                _ = Input::new(ui.scope_id().with("path"), "More path")
                    .hint("What follows the task's name, if anything")
                    .font(text::value())
                    .edit(ui, &mut self.path)
            }
            _ if Button::primary("Send").icon(icon::PAPER_PLANE_TILT).show(ui).clicked() => {
                ask_server(workspace, Serving::Try(trial.clone()))
            }
            _ => {}
        });
        for parameter in task.parameters.iter().chain(&task.headers) {
            columns(ui, &[1.0, 3.0], 88.0, |ui, column| match column {
                0 => {
                    _ = bar(
                        ui,
                        size::CONTROL,
                        |_| {},
                        |ui| _ = short_label(ui, &parameter.name, text::value(), colors(ui).text),
                    )
                }
                1 => {
                    let (label, hint) = (
                        format!("Value for {}", parameter.name),
                        if parameter.required { "Required" } else { "Its default" },
                    );
                    Input::new(Id::unique(("tried", &parameter.name)), &label)
                        .hint(hint)
                        .font(text::value())
                        .edit(ui, self.values.entry(parameter.name.clone()).or_default());
                }
                _ => {}
            });
        }
        if task.takes_rows && trial.method != Method::Get {
            Input::new(ui.scope_id().with("body"), "Body")
                .hint(r#"[{"id": 1}]"#)
                .font(text::value())
                .lines(4)
                .edit(ui, &mut self.body);
        }
        match &workspace.tried {
            Some(Ok(tried)) => {
                let color = if tried.status < 400 { colors(ui).good } else { colors(ui).error };
                label(
                    ui,
                    &format!("Status {}, in {}", tried.status, duration(tried.milliseconds)),
                    text::strong(),
                    color,
                );
                let cut =
                    tried.body.char_indices().nth(SHOWN_CHARACTERS).map(|(end, _)| format!("{}…", &tried.body[..end]));
                copy_line(ui, "the reply", cut.as_deref().unwrap_or(tried.body.trim_end()));
            }
            Some(Err(problem)) => _ = problem_card(ui, problem),
            None => {}
        }
    }
}
