//! Draws any [`Form`]. Nothing here knows a kind of step.

mod accounts;
mod completion;
mod condition;
mod expression;
mod grid;
mod lists;
mod values;
mod variants;

use std::cell::RefCell;

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use serde_json::Value;
use weft_model::{
    Diagnostic, Field, Pipeline, Step, StepId, Type,
    diagnostic::Fix,
    edit::SettingEdit,
    expression::quote_name,
    form::{Control, Form, Setting, TextKind},
    format::Format,
};

use crate::{
    structure::Revising,
    theme::{colors, size, space, text},
    widgets::{IconButton, bar, caption, fold, problem_card, prose, short_label, switch},
    workspace::Workspace,
};

/// A field on its way from the data panel to an expression: its name, after those of the fields that hold it.
pub struct DraggedField(pub Vec<String>);

impl DraggedField {
    pub fn expression(&self) -> String {
        self.0.iter().map(|name| quote_name(name)).collect::<Vec<_>>().join(".")
    }
}

/// For a setting's pointer, the items to offer, each with its spelling.
type Picks<'a> = &'a dyn Fn(&str) -> Vec<(crate::widgets::Item, String)>;

pub struct FormView<'a> {
    workspace: &'a Workspace,
    id: Id,
    form: &'a Form,
    values: &'a Value,
    step: Option<(&'a StepId, &'a Step)>,
    /// Each input's name and fields.
    inputs: Vec<(String, &'a [Field])>,
    diagnostics: Vec<&'a Diagnostic>,
    /// Settings for other formats are left out.
    pub format: Option<Format>,
    /// The sheets and record paths to pick from, where there is no step to ask about.
    pub parts: Vec<(TextKind, &'a [String])>,
    /// What a setting that is mostly a field picks from, where that is not just its input's fields.
    picks: Option<Picks<'a>>,
    has_captions: bool,
    edits: RefCell<Vec<SettingEdit>>,
}

/// One setting, at its place in the form.
struct Spot<'a> {
    setting: &'a Setting,
    pointer: String,
    value: &'a Value,
    /// What screen readers call it.
    label: String,
    /// That of the list item that holds it.
    number: Option<usize>,
}

impl<'a> FormView<'a> {
    /// A form for values that belong to no step.
    pub fn new(workspace: &'a Workspace, id: Id, form: &'a Form, values: &'a Value) -> Self {
        let format = format_of(workspace, form, values);
        Self {
            workspace,
            id,
            form,
            values,
            step: None,
            inputs: Vec::new(),
            diagnostics: Vec::new(),
            format,
            parts: Vec::new(),
            picks: None,
            has_captions: true,
            edits: RefCell::default(),
        }
    }

    pub fn of_step(workspace: &'a Workspace, pipeline: &'a Pipeline, id: &'a StepId, values: &'a Value) -> Self {
        let step = &pipeline.steps[id];
        let mut inputs = Vec::new();
        for input in step.inputs() {
            let wires = pipeline.wires_into(id).filter(|wire| wire.to.name == input.name);
            let wired: Vec<_> = wires.map(|wire| (wire.from.input_name(), workspace.fields_at(&wire.from))).collect();
            // An input with no wire keeps its place, so that the right one stays second.
            inputs.extend(if wired.is_empty() { vec![(String::new(), &[][..])] } else { wired });
        }
        let mut diagnostics = workspace.diagnostics();
        diagnostics.retain(|problem| problem.place.step.as_ref() == Some(id));
        let form = Self::new(workspace, Id::unique(("form", id)), step.settings.kind().form(), values);
        Self { step: Some((id, step)), inputs, diagnostics, ..form }
    }

    pub fn with_fields(self, fields: &'a [Field]) -> Self {
        Self { inputs: vec![(String::new(), fields)], ..self }
    }

    pub fn with_picks(self, picks: Picks<'a>) -> Self {
        Self { picks: Some(picks), ..self }
    }

    pub fn with_problems(self, problems: &'a [Diagnostic]) -> Self {
        Self { diagnostics: problems.iter().collect(), ..self }
    }

    /// For a form of one setting, which its panel names.
    pub fn without_captions(self) -> Self {
        Self { has_captions: false, ..self }
    }

    /// The problems that belong under no control. The form leaves these to its panel.
    pub fn general_problems(&self) -> Vec<&'a Diagnostic> {
        let drawn: Vec<String> = self.form.walk(self.values).into_iter().map(|found| found.pointer).collect();
        let is_general =
            |problem: &&Diagnostic| problem.place.setting.as_ref().is_none_or(|pointer| !drawn.contains(pointer));
        self.diagnostics.iter().copied().filter(is_general).collect()
    }

    /// Gives what the user changed.
    pub fn show(self, ui: &mut Ui) -> Vec<SettingEdit> {
        self.show_settings(ui, self.spots(&self.form.settings, "", None));
        self.edits.into_inner()
    }

    fn show_settings(&self, ui: &mut Ui, spots: Vec<Spot>) {
        let (advanced, usual): (Vec<_>, Vec<_>) = spots.into_iter().partition(|spot| spot.setting.advanced);
        usual.iter().for_each(|spot| self.show_setting(ui, spot));
        if !advanced.is_empty() {
            self.show_folded(ui, "Advanced", &advanced);
        }
    }

    /// `number` is that of the list item that holds the settings.
    fn spots<'s>(&'s self, settings: &'s [Setting], within: &str, number: Option<usize>) -> Vec<Spot<'s>> {
        let spot = |setting: &'s Setting| {
            let pointer = format!("{within}/{}", setting.key);
            let label = number.map_or_else(|| setting.label.clone(), |number| format!("{} {number}", setting.label));
            Spot { setting, value: self.values.pointer(&pointer).unwrap_or(&Value::Null), pointer, label, number }
        };
        let applies = |spot: &Spot| {
            let formats = &spot.setting.formats;
            let is_chosen = |(key, value): &(String, Value)| {
                let choice = format!("{within}/{key}");
                self.values.pointer(&choice) == Some(value) || self.computed(&choice).is_some()
            };
            let is_wanted = spot.setting.when.as_ref().is_none_or(is_chosen) || self.is_faulty(spot);
            is_wanted
                && (formats.is_empty()
                    || self.format.is_some_and(|format| formats.contains(&format))
                    || self.is_set(spot))
        };
        settings.iter().map(spot).filter(applies).collect()
    }

    fn is_set(&self, spot: &Spot) -> bool {
        (!spot.value.is_null() && *spot.value != spot.setting.default) || self.computed(&spot.pointer).is_some()
    }

    fn computed(&self, pointer: &str) -> Option<&str> {
        self.step?.1.computed.get(pointer).map(|expression| &**expression)
    }

    fn show_folded(&self, ui: &mut Ui, title: &str, spots: &[Spot]) {
        let is_faulty = spots.iter().any(|spot| self.problems_at(&spot.pointer).next().is_some());
        let set = spots.iter().filter(|spot| self.is_set(spot)).count();
        let detail = if set == 0 { String::new() } else { format!("{set} set") };
        if fold(ui, self.id.with((title, spots.first().map(|spot| &spot.pointer))), title, &detail) || is_faulty {
            spots.iter().for_each(|spot| self.show_setting(ui, spot));
        }
    }

    fn show_setting(&self, ui: &mut Ui, spot: &Spot) {
        ui.push_id(self.id.with(&spot.pointer), |ui| {
            if let Control::Group(settings) = &spot.setting.control {
                self.show_folded(ui, &spot.setting.label, &self.spots(settings, &spot.pointer, None));
            } else {
                self.show_labelled(ui, spot);
            }
            self.show_problems(ui, spot);
        });
    }

    fn show_labelled(&self, ui: &mut Ui, spot: &Spot) {
        ui.spacing_mut().item_spacing.y = if spot.number.is_some() { 2.0 } else { space::XS };
        if !self.has_captions && spot.number.is_none() {
            return self.show_control(ui, spot);
        }
        let computed = self.computed(&spot.pointer);
        let is_switch = spot.setting.control == Control::Switch && !spot.setting.optional && computed.is_none();
        let nearby = ui.cursor().with_max_y(ui.cursor().top() + size::TOP_BAR + space::S);
        let is_near = ui.rect_contains_pointer(nearby.with_max_x(ui.max_rect().right()));
        bar(
            ui,
            if is_switch { size::SMALL_CONTROL } else { 18.0 },
            |ui| self.offer_computing(ui, spot, is_near),
            |ui| {
                let title = match (is_switch, spot.number.is_some()) {
                    (true, _) => switch(ui, &spot.setting.label, *spot.value == true),
                    (false, true) => short_label(ui, &spot.setting.label, text::small(), colors(ui).weak),
                    (false, false) => caption(ui, &spot.setting.label),
                };
                if is_switch && title.clicked() {
                    self.set(&spot.pointer, (*spot.value != true).into());
                }
                if !spot.setting.help.is_empty() {
                    title.on_hover_ui(|ui| _ = prose(ui, &spot.setting.help, text::body(), colors(ui).text));
                }
            },
        );
        match computed {
            Some(expression) => {
                if let Some(typed) = self.expression(ui, spot, TextKind::Expression, expression) {
                    self.edit(SettingEdit::Compute { pointer: spot.pointer.clone(), expression: Some(typed) });
                }
            }
            None if is_switch => {}
            None => self.show_control(ui, spot),
        }
    }

    fn offer_computing(&self, ui: &mut Ui, spot: &Spot, is_near: bool) {
        let can_compute = match &spot.setting.control {
            Control::Text(kind) => !kind.is_sql() && *kind != TextKind::PortName,
            control => matches!(control, Control::Switch | Control::Count | Control::Choice(_)),
        };
        if !can_compute || self.step.is_none() {
            return;
        }
        let is_computed = self.computed(&spot.pointer).is_some();
        let label = if is_computed {
            format!("Give {} a fixed value", spot.label)
        } else {
            format!("Compute {} by an expression", spot.label)
        };
        if IconButton::new(icon::FUNCTION, &label).small().active(is_computed).shy(!is_near).show(ui).clicked() {
            let expression = (!is_computed).then(|| values::as_expression(spot));
            self.edit(SettingEdit::Compute { pointer: spot.pointer.clone(), expression });
        }
    }

    fn problems_at<'s>(&'s self, pointer: &'s str) -> impl Iterator<Item = &'a Diagnostic> + 's {
        self.diagnostics.iter().copied().filter(move |problem| problem.place.setting.as_deref() == Some(pointer))
    }

    fn is_faulty(&self, spot: &Spot) -> bool {
        self.problems_at(&spot.pointer).any(Diagnostic::is_error)
    }

    fn show_problems(&self, ui: &mut Ui, spot: &Spot) {
        // An empty box says what it wants by its own outline and hint.
        let is_blank = self.computed(&spot.pointer).is_none() && (spot.value.is_null() || *spot.value == "");
        let is_empty = is_blank && matches!(spot.setting.control, Control::Text(_) | Control::OneOf { .. });
        if !(is_empty && spot.setting.required) {
            self.problems_at(&spot.pointer).for_each(|problem| self.show_problem(ui, problem));
        }
    }

    fn show_problem(&self, ui: &mut Ui, problem: &Diagnostic) {
        if problem_card(ui, problem) {
            Revising::fix(self.workspace, problem);
            let plain = || fix_in(problem, problem.place.setting.as_deref()?, self.values);
            self.edits.borrow_mut().extend(self.step.map_or_else(plain, |(_, step)| fix_of(problem, step)));
        }
    }

    fn edit(&self, edit: SettingEdit) {
        self.edits.borrow_mut().push(edit);
    }

    fn set(&self, pointer: &str, value: Value) {
        self.edit(SettingEdit::Set { pointer: pointer.into(), value });
    }

    /// The fields that a setting can name: an input's, and those that earlier items of its list make.
    fn fields_for(&self, pointer: &str, kind: TextKind) -> Vec<Field> {
        let (skipped, count) = match kind {
            TextKind::RightField => (1, 1),
            TextKind::Query => (0, usize::MAX),
            _ => (0, 1),
        };
        let mut fields: Vec<Field> =
            self.inputs.iter().skip(skipped).take(count).flat_map(|(_, fields)| fields.to_vec()).collect();
        let all = self.form.walk(self.values);
        let steps = all.iter().filter(|found| matches!(found.control, Control::OneOf { .. }));
        for item in steps.take_while(|item| !pointer.starts_with(&format!("{}/", item.pointer))) {
            let texts = all.iter().filter(|found| found.pointer.starts_with(&format!("{}/", item.pointer)));
            for (_, name) in texts
                .filter_map(|found| found.text())
                .filter(|(kind, name)| *kind == TextKind::NewName && !name.is_empty())
            {
                if fields.iter().all(|field| field.name != name) {
                    fields.push(Field { name: name.into(), kind: Type::Null, children: Vec::new() });
                }
            }
        }
        fields
    }

    /// The names that may follow a `$`.
    fn parameters(&self) -> Vec<&str> {
        let own = self.workspace.runnable().into_iter().flat_map(|(_, parameters)| parameters.keys());
        own.chain(self.workspace.project().manifest.variables.keys()).map(String::as_str).collect()
    }
}

/// The format that the settings name, or else that of their structure or of their file's extension.
fn format_of(workspace: &Workspace, form: &Form, values: &Value) -> Option<Format> {
    let all = form.walk(values);
    let named = all
        .iter()
        .filter(|found| found.setting.key == "format")
        .find_map(|found| serde_json::from_value(found.value.clone()).ok());
    named.or_else(|| {
        all.iter().rev().filter_map(|found| found.text()).find_map(|(kind, text)| match kind {
            TextKind::Structure => workspace.project().structures.get(text)?.options.format,
            TextKind::SourcePath | TextKind::TargetPath => Format::of_file(text),
            _ => None,
        })
    })
}

/// The edit that a problem offers as its fix.
pub fn fix_of(problem: &Diagnostic, step: &Step) -> Option<SettingEdit> {
    let pointer = problem.place.setting.clone()?;
    match step.computed.get(&pointer) {
        Some(text) => Some(SettingEdit::Compute { pointer, expression: Some(fixed(problem, text)?) }),
        None => fix_in(problem, &pointer, &step.settings.to_value()),
    }
}

/// The same, for the text at a pointer into any values.
pub fn fix_in(problem: &Diagnostic, pointer: &str, values: &Value) -> Option<SettingEdit> {
    Some(SettingEdit::Set {
        pointer: pointer.into(),
        value: fixed(problem, values.pointer(pointer)?.as_str()?)?.into(),
    })
}

fn fixed(problem: &Diagnostic, text: &str) -> Option<String> {
    let Some(Fix::Replace(with)) = &problem.fix else { return None };
    let span = problem.place.span.clone().unwrap_or(0..text.len());
    Some(format!("{}{with}{}", text.get(..span.start)?, text.get(span.end..)?))
}
