//! Gets a step ready: works out its settings, checks what needs no fields, and opens it.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;
use weft_formats::spell::{to_json, to_text};
use weft_model::{
    Diagnostic, Settings, Step,
    form::{self, Control, TextKind},
    pipeline::{OUT, REJECTS},
    steps::Family,
};

use crate::{
    call::PortRows,
    execution::Context,
    explain::Failure,
    expression::{Compiled, Parameters, Template, check_syntax, lone_row},
    flow::{Input, Opened, Shape},
    stash::Spool,
    steps,
};

/// The step's settings, with every expression worked out that does not use the row.
pub fn settings_of(step: &Step, parameters: &Parameters) -> Result<Settings, Vec<Diagnostic>> {
    let kind = step.settings.kind();
    let mut values = step.settings.to_value();
    let mut problems = Vec::new();
    for (pointer, expression) in &step.computed {
        let control = kind
            .form()
            .walk(&values)
            .into_iter()
            .find(|found| found.pointer == *pointer)
            .map(|found| found.control.clone());
        match compute(expression, control, parameters) {
            Ok(value) => _ = form::set(&mut values, pointer, value),
            Err(problem) => problems.push(problem.in_setting(pointer)),
        }
    }
    kind.form().map_texts(&mut values, |pointer, text_kind, text| {
        let resolved = match text_kind {
            _ if text.trim().is_empty() => return None,
            _ if text_kind.is_sql() => check_syntax(text, text_kind == TextKind::Query, parameters).map(|()| None),
            // Computed text is data. It must not be taken for an expression again.
            _ if step.computed.contains_key(pointer) => {
                Ok(text_kind.may_use_row().then(|| weft_model::expression::literal(text)))
            }
            _ if text_kind.may_use_row() || !text.contains("${") => return None,
            _ => Template::resolve(text, parameters).map(Some),
        };
        resolved.unwrap_or_else(|problem| {
            problems.push(problem.in_setting(pointer));
            None
        })
    });
    for found in kind.form().walk(&values) {
        if found.setting.required && found.is_empty() && !step.computed.contains_key(&found.pointer) {
            let problem = Diagnostic::error(format!("\"{}\" is empty", found.setting.label)).advise("Fill it in.");
            problems.push(problem.in_setting(found.pointer));
        }
    }
    match kind.settings_from(values) {
        Ok(settings) if problems.is_empty() => Ok(settings),
        Ok(_) => Err(problems),
        Err(error) => Err(vec![Diagnostic::error(format!("a computed setting does not fit: {error}"))]),
    }
}

fn compute(expression: &str, control: Option<Control>, parameters: &Parameters) -> Result<Value, Diagnostic> {
    let control = control.ok_or_else(|| Diagnostic::error("there is no such setting to compute"))?;
    let row = lone_row();
    let value = Compiled::new(expression, row.schema_ref(), parameters)?.evaluate(&row)?;
    Ok(match control {
        Control::Text(_) | Control::Choice(_) => to_text(&value)?.iter().next().flatten().into(),
        _ => to_json(&value)?.iter().flatten().find_map(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
    })
}

/// The ports on which a step's rows are counted. One that has no output, such as one that writes, counts under `out`.
pub fn counted_ports(step: &Step) -> Vec<String> {
    let mut ports = step.outputs();
    if step.settings.outputs().is_empty() {
        ports.insert(0, OUT.into());
    }
    ports
}

/// The fields on one of a step's ports, once it is open.
pub fn shape_of(port: usize, ports: &[String], opened: &Opened, context: &Context) -> Shape {
    match opened.port_shapes.get(port) {
        Some(own) => own.clone(),
        None if ports[port] == REJECTS => context.rejects.shape(&opened.shape),
        None => opened.shape.clone(),
    }
}

/// Opens a step. A disabled one has no settings.
pub async fn open(settings: Option<Settings>, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
    if let Some(settings) = &settings {
        context.databases.wait_for_turn(settings.kind()).await;
    }
    let opened = match settings {
        _ if inputs.iter().any(|input| matches!(input.shape, Shape::Unknown)) => leave_unknown(context),
        Some(settings) if settings.kind().about().family == Family::Source => {
            open_source(settings, context, inputs).await
        }
        Some(settings) => steps::open(settings, context, inputs).await,
        None => Ok(inputs.into_iter().next().map_or(Opened::without_rows(Shape::Off), steps::pass_on)),
    };
    opened.map_err(|failure| failure.map(|problem| problem.in_step(&context.step)))
}

/// Stands for a step whose fields a check or preview cannot tell.
pub fn leave_unknown(context: &Context) -> Result<Opened, Failure> {
    let found = context.pipeline().steps.get_full(&context.step);
    if let (Some(call), Some((place, _, Step { settings: Settings::PipelineOutput(output), .. }))) =
        (&context.call, found)
    {
        let unknown = PortRows { port: output.port().into(), shape: Shape::Unknown, rows: Spool::default() };
        call.outputs.lock().insert(place, unknown);
    }
    Ok(Opened::without_rows(Shape::Unknown))
}

/// A source can be tried again until it is open, as it has given no rows until then.
async fn open_source(settings: Settings, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
    // HTTP tries each request again by itself, so that those that succeeded are not repeated.
    if context.retry_of(&context.step).times == 0 || matches!(settings, Settings::Http(_)) {
        return steps::open(settings, context, inputs).await;
    }
    let mut held = Vec::new();
    for Input { shape, batches, name } in inputs {
        held.push((shape, context.stash.hold(batches).await?, name));
    }
    let attempt = |is_last: bool| {
        context.rejects.suspended.store(!is_last, Relaxed);
        let replayed = held.iter().cloned().map(|(shape, rows, name)| Input { shape, batches: rows.replay(), name });
        steps::open(settings.clone(), context, replayed.collect())
    };
    let opened = context.retrying(&context.step, attempt).await;
    context.rejects.suspended.store(false, Relaxed);
    opened
}
