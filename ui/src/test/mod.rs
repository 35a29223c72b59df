//! A test's tab: its verdict and differences, above the rows that it gives and expects.

mod differences;
mod rows;

use egui::{CentralPanel, Color32, Frame, Panel, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Test,
    test::{TestResult, Verdict},
};

use crate::{
    action::ProjectAction,
    theme::{Colors, colors, size, space, text},
    widgets::{Button, bar, empty_state, icon_label, label, problem_card, prose, scrolled, short_label},
    wording::{capitalized, counted, duration},
    workspace::Workspace,
};

/// The icon and colour of a test that has run, or is running.
pub fn look_of(workspace: &Workspace, name: &str, colors: &Colors) -> Option<(&'static str, Color32)> {
    if workspace.tests.is_running(name) {
        return Some((icon::HOURGLASS_MEDIUM, colors.accent));
    }
    Some(match workspace.tests.result(name)?.verdict {
        Verdict::Passed | Verdict::Updated => (icon::CHECK_CIRCLE, colors.good),
        Verdict::Failed => (icon::X_CIRCLE, colors.error),
        Verdict::Invalid => (icon::WARNING, colors.error),
    })
}

pub fn show(ui: &mut Ui, workspace: &Workspace, name: &str) {
    let Some(test) = workspace.project().tests.get(name) else { return };
    let plain = Frame::new().fill(colors(ui).surface);
    let rows = Panel::bottom("test rows").frame(plain).resizable(true).default_size(344.0);
    rows.size_range(size::TABS..=ui.available_height() * 0.7).show(ui, |ui| {
        ui.take_available_space();
        let room = ui.max_rect();
        let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(room));
        ui.shrink_clip_rect(room);
        rows::show(ui, test, workspace.project().pipelines.get(&test.run));
    });
    CentralPanel::default().frame(plain).show(ui, |ui| {
        scrolled(ui, "test", space::L, |ui| {
            show_heading(ui, workspace, name, test);
            show_facts(ui, workspace, test);
            match workspace.tests.result(name) {
                Some(result) => show_result(ui, workspace, result),
                None if workspace.tests.is_running(name) => {}
                None => {
                    let advice = "It runs on its given rows, and writes none of the project's files.";
                    if empty_state(ui, icon::FLASK, "Not run since the last edit", advice, Some(Button::new("Run it")))
                    {
                        workspace.act(ProjectAction::RunTests { names: vec![name.into()], update: false });
                    }
                }
            }
        });
    });
}

fn show_heading(ui: &mut Ui, workspace: &Workspace, name: &str, test: &Test) {
    let colors = colors(ui);
    let is_idle = !workspace.tests.is_running(name);
    let differs =
        workspace.tests.result(name).is_some_and(|it| it.verdict == Verdict::Failed && it.difference_count > 0);
    let can_update = is_idle && (differs || (test.expect.is_empty() && test.error.is_none()));
    let buttons = |ui: &mut Ui| {
        let run = Button::new("Run the test").icon(icon::PLAY).enabled(is_idle).show(ui).clicked();
        let update = Button::new("Expect what was found").icon(icon::CHECKS).enabled(can_update).show(ui).clicked();
        if run || update {
            workspace.act(ProjectAction::RunTests { names: vec![name.into()], update });
        }
    };
    bar(ui, size::CONTROL, buttons, |ui| {
        icon_label(ui, icon::FLASK, colors.accent);
        short_label(ui, name, text::title(), colors.text);
        label(ui, "runs", text::body(), colors.weak);
        let target = workspace.project().runnable().find(|asset| asset.name == test.run);
        let link = Button::link(&test.run).enabled(target.is_some());
        if link.spoken(&format!("Go to {}", test.run)).show(ui).clicked() {
            target.into_iter().for_each(|asset| workspace.act(ProjectAction::Open(asset)));
        }
    });
}

fn show_facts(ui: &mut Ui, workspace: &Workspace, test: &Test) {
    let environment = test.environment.as_deref().or(workspace.project().manifest.default_environment.as_deref());
    let parameters: Vec<String> = test.parameters.iter().map(|(name, value)| format!("`{name} = {value}`")).collect();
    let sentences = [
        Some(test.description.clone()).filter(|description| !description.is_empty()),
        environment.map(|name| format!("In the environment `{name}`.")),
        (!parameters.is_empty()).then(|| format!("With {}.", parameters.join(", "))),
        test.error.as_ref().map(|error| format!("It expects an error: {}.", error.contains)),
    ];
    let sentences: Vec<String> = sentences.into_iter().flatten().collect();
    if !sentences.is_empty() {
        prose(ui, &sentences.join(" "), text::body(), colors(ui).weak);
    }
}

fn show_result(ui: &mut Ui, workspace: &Workspace, result: &TestResult) {
    let colors = colors(ui);
    let count = (result.difference_count > 0).then(|| counted(result.difference_count as u64, "difference"));
    let detail: Vec<String> = count.into_iter().chain([duration(result.milliseconds)]).collect();
    bar(
        ui,
        size::CONTROL,
        |_| {},
        |ui| {
            look_of(workspace, &result.name, colors)
                .into_iter()
                .for_each(|(glyph, color)| icon_label(ui, glyph, color));
            label(ui, &capitalized(result.verdict.word()), text::strong(), colors.text);
            label(ui, &detail.join(" · "), text::body(), colors.weak);
        },
    );
    for problem in &result.problems {
        problem_card(ui, problem);
        if problem.place.step.is_some() && Button::link("Go to the step").show(ui).clicked() {
            workspace.act(ProjectAction::Reveal(problem.place.clone()));
        }
    }
    differences::show(ui, result);
}
