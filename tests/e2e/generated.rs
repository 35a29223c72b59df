//! Files that are generated from the code. `WEFT_UPDATE=1` writes them again.

use std::{env, fmt::Write, fs};

use weft_model::{
    AssetKind, Kind,
    form::{Choice, Control, Setting, TextKind},
    steps::Arity,
};
use weft_workbench::store::schema_text;

use crate::sandbox::checkout;

fn assert_current(path: &str, text: &str) {
    let file = checkout().join(path);
    if env::var_os("WEFT_UPDATE").is_some() {
        fs::write(&file, text).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|found| found == text);
    assert!(is_current, "{path} is out of date. Run `WEFT_UPDATE=1 cargo test --test e2e generated`.");
}

#[test]
fn the_published_schemas_are_current() {
    for kind in AssetKind::ALL {
        assert_current(&format!("schemas/{}.schema.json", kind.word()), &schema_text(kind));
    }
}

#[test]
fn the_reference_of_steps_is_current() {
    let mut page = String::from(INTRODUCTION);
    let link =
        |kind: &Kind| format!("[{0}](#{1})", kind.about().label, kind.about().label.to_lowercase().replace(' ', "-"));
    writeln!(page, "{}", Kind::ALL.iter().map(link).collect::<Vec<_>>().join(" · ")).unwrap();
    for &kind in Kind::ALL {
        writeln!(page, "\n## {}\n\n{}\n\n{}", kind.about().label, kind.form().description, ports(kind)).unwrap();
        if !kind.form().settings.is_empty() {
            page += "\n| Setting | Key | Holds | Notes |\n|---|---|---|---|\n";
            kind.form().settings.iter().for_each(|setting| add_setting(&mut page, "", setting, ""));
        }
    }
    assert_current("docs/steps.md", &page);
}

#[test]
fn the_reference_of_functions_is_current() {
    let mut page = String::from(FUNCTIONS);
    for function in weft_engine::functions() {
        let syntax = Vec::from_iter(function.syntax.split_whitespace()).join(" ").replace('|', "\\|");
        writeln!(page, "| {} | `{syntax}` |", function.name).unwrap();
    }
    assert_current("docs/functions.md", &page);
}

const FUNCTIONS: &str = "# Functions

<!-- Generated from the functions that the engine has. See development.md. -->

The designer's editor explains each as you type. [Expressions](expressions.md) has Weft's rules for numbers, dates and
lists, and [DataFusion's reference](https://datafusion.apache.org/user-guide/sql/scalar_functions.html) has the rest.

| Function | Call |
|---|---|
";

const INTRODUCTION: &str = "# Steps

<!-- Generated from the settings structs in crates/model/src/steps. See development.md. -->

Each step has a `kind` and its `settings`, as [projects.md](projects.md#pipelines) shows. A setting that is left out has
its default. Text settings may embed [expressions](expressions.md) as `${...}`.

";

fn ports(kind: Kind) -> String {
    let or_none = |ports: Vec<String>| if ports.is_empty() { "none".into() } else { ports.join(", ") };
    let inputs = kind.about().inputs.iter().map(|input| {
        let wires = match input.arity {
            Arity::One => "",
            Arity::Optional => " (optional)",
            Arity::Many => " (one or more wires)",
            Arity::Any => " (any number of wires)",
        };
        format!("`{}`{wires}", input.name)
    });
    let outputs = kind.new_settings().outputs().into_iter().map(|port| format!("`{port}`"));
    let rejects = if kind.about().can_reject { " It can reject rows." } else { "" };
    let name = serde_json::to_value(kind).unwrap();
    let (inputs, outputs) = (or_none(inputs.collect()), or_none(outputs.collect()));
    format!("Kind `{}`. Inputs: {inputs}. Outputs: {outputs}.{rejects}", name.as_str().unwrap())
}

fn add_row(page: &mut String, label: &str, key: &str, holds: &str, notes: &[String]) {
    let notes: Vec<&str> = notes.iter().map(String::as_str).filter(|note| !note.is_empty()).collect();
    writeln!(page, "| {label} | `{key}` | {holds} | {} |", notes.join(" ").replace('|', "\\|")).unwrap();
}

fn add_setting(page: &mut String, prefix: &str, setting: &Setting, only_for: &str) {
    let mut key = format!("{prefix}{}", setting.key);
    let formats: Vec<String> = setting.formats.iter().map(|format| serde_json::to_string(format).unwrap()).collect();
    let formats =
        if formats.is_empty() { String::new() } else { format!("For {}.", formats.join(", ").replace('"', "`")) };
    let required = if setting.required { "Required." } else { "" };
    let mut control = &setting.control;
    let when =
        setting.when.iter().map(|(key, value)| format!("If `{key}` is `{}`.", value.as_str().unwrap())).collect();
    let mut notes = vec![only_for.into(), when, required.into(), setting.help.clone(), formats];
    let mut inner = key.clone();
    while let Control::List(item) = control {
        (inner, control) = (inner + "[]", item);
    }
    if let Control::Choice(choices) = control {
        let explained = choices.iter().filter(|choice| !choice.help.is_empty());
        notes.extend(explained.map(|choice| format!("`{}`: {}", choice.value, choice.help)));
    }
    add_row(page, &setting.label, &key, &holds(&setting.control), &notes);
    key = inner + ".";
    match control {
        Control::Group(settings) => settings.iter().for_each(|setting| add_setting(page, &key, setting, "")),
        Control::OneOf { tag, choices } => {
            for Choice { value, label, help, settings } in choices {
                add_row(page, label, &format!("{key}{tag}"), &format!("`{value}`"), std::slice::from_ref(help));
                settings.iter().for_each(|setting| add_setting(page, &key, setting, &format!("With `{value}`.")));
            }
        }
        _ => {}
    }
}

fn holds(control: &Control) -> String {
    match control {
        Control::Text(TextKind::Condition) => "condition".into(),
        Control::Text(TextKind::Query) => "SQL query".into(),
        Control::Text(TextKind::Statement) => "the database's SQL".into(),
        Control::Text(kind) if kind.is_sql() => "expression".into(),
        Control::Text(TextKind::Field | TextKind::RightField) => "field name".into(),
        Control::Text(TextKind::SourcePath | TextKind::TargetPath) => "path".into(),
        Control::Text(kind) if let Some(asset) = kind.named() => format!("{} name", asset.word()),
        Control::Text(_) => "text".into(),
        Control::Switch => "true or false".into(),
        Control::Count => "whole number".into(),
        Control::Choice(choices) => choices.iter().map(|it| format!("`{}`", it.value)).collect::<Vec<_>>().join(", "),
        Control::List(item) => format!("list, each: {}", holds(item)),
        Control::Group(_) | Control::OneOf { .. } => "object".into(),
        Control::Grid => "rows of cells".into(),
    }
}
