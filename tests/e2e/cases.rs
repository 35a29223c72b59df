//! Runs the data files in `tests/cases`, so that a new case needs no compile. `WEFT_UPDATE=1` rewrites what each
//! expects; read the difference before you commit it.
//!
//! A case in a `.pipelines` file is `=== title`, any number of `--- file NAME`, then `--- steps` and `--- gives`. Each
//! step is one line: `ID KIND SETTINGS [<- FROM[>PORT], ...] [STEP KEYS]`, with JSON for the settings and step keys.
//! A line `$name TYPE VALUE` declares a parameter. A `--- mapping` is JSON in which each source and writer is only its
//! settings or its path. With no steps, it runs alone. Each `--- pipeline NAME` holds the steps of another pipeline.
//!
//! An `.expressions` file starts with one JSON row. Each `> expression` is followed by its type and value, or its error.

use std::{env, fmt::Write, fs, sync::Arc};

use serde_json::{Deserializer, Map, Value, json};
use weft_engine::{Control, Job, Previewer};
use weft_model::{AssetId, Port, Project, run::RunReport};

use crate::sandbox::{Sandbox, checkout};

/// A job for the steps, which are spelled as in a case.
pub fn job(sandbox: &Sandbox, lines: &str) -> Job {
    let (mut steps, mut wires, mut parameters) = (Map::new(), Vec::new(), Map::new());
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [id, kind, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("not a step: {line}") };
        if let Some(name) = id.strip_prefix('$') {
            parameters.insert(name.into(), json!({ "type": kind, "default": rest }));
            continue;
        }
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let settings = values.next().unwrap().unwrap_or_else(|error| panic!("{line}: {error}"));
        let rest = &rest[values.byte_offset()..];
        let (feeders, keys) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
        let mut step: Value = serde_json::from_str(keys).unwrap_or(json!({}));
        (step["kind"], step["settings"]) = (kind.into(), settings);
        steps.insert(id.into(), step);
        for feeder in feeders.replace("<-", "").split(',').map(str::trim).filter(|feeder| !feeder.is_empty()) {
            let (from, port) = feeder.split_once('>').unwrap_or((feeder, "in"));
            wires.push(json!({ "from": from, "to": format!("{id}.{port}") }));
        }
    }
    let mut project = Project::new("Cases");
    let pipeline = json!({ "version": 1, "parameters": parameters, "steps": steps, "wires": wires });
    project.load(AssetId::pipeline("case"), &pipeline.to_string());
    assert_eq!(project.broken, [], "{lines}");
    Job { project: Arc::new(project), folder: sandbox.path(""), pipeline: "case".into(), ..Job::default() }
}

/// Adds a pipeline that the job's own can run.
pub fn add_pipeline(to: &mut Job, sandbox: &Sandbox, name: &str, lines: &str) {
    let pipeline = job(sandbox, lines).project.pipelines["case"].clone();
    Arc::make_mut(&mut to.project).pipelines.insert(name.into(), pipeline);
}

/// Adds the mapping `map`, and each `.xsd` of the folder as a structure named after its file.
pub fn add_mapping(job: &mut Job, text: &str) {
    let mut mapping: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let expand = |step: &mut Value, kind: &str| {
        let settings = if step.is_string() { json!({ "path": step }) } else { step.clone() };
        *step = json!({ "kind": kind, "settings": settings });
    };
    mapping["version"] = 1.into();
    mapping["sources"].as_object_mut().unwrap().values_mut().for_each(|step| expand(step, "read_file"));
    mapping["targets"].as_object_mut().unwrap().values_mut().for_each(|it| expand(&mut it["write"], "write_file"));
    let project = Arc::make_mut(&mut job.project);
    project.load(AssetId::mapping("map"), &mapping.to_string());
    assert_eq!(project.broken, []);
    for file in weft_engine::matching_files(&job.folder, "*.xsd").unwrap() {
        project.structures.insert(file.name, weft_formats::schema::reverse(&file.path, None).unwrap());
    }
}

pub fn run(job: &Job) -> RunReport {
    weft_engine::run(job, &Control::default())
}

#[track_caller]
pub fn done(job: &Job) -> RunReport {
    let report = run(job);
    assert_eq!(report.status, weft_model::run::Status::Done, "{:?}", report.diagnostics);
    report
}

/// The status, the messages, and every file that is new, changed or gone.
fn outcome_of(case: &str) -> String {
    let sandbox = Sandbox::with(&[]);
    let sections = case.split("\n--- ").skip(1).map(|section| section.split_once('\n').unwrap_or((section, "")));
    let (files, steps): (Vec<_>, Vec<_>) = sections.partition(|(header, _)| header.starts_with("file "));
    let files: Vec<(&str, String)> = files.iter().map(|(header, text)| (&header[5..], format!("{text}\n"))).collect();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));

    let section = |wanted: &str| steps.iter().find(|(header, _)| *header == wanted).map(|(_, text)| *text);
    let mut job = job(&sandbox, section("steps").unwrap_or_default());
    if let Some(text) = section("mapping") {
        add_mapping(&mut job, text);
        job.pipeline = if section("steps").is_some() { "case" } else { "map" }.into();
    }
    for (name, lines) in steps.iter().filter_map(|(header, lines)| Some((header.strip_prefix("pipeline ")?, lines))) {
        add_pipeline(&mut job, &sandbox, name, lines);
    }
    let report = run(&job);
    let mut outcome = format!("{:?}\n", report.status);
    report.diagnostics.iter().for_each(|problem| writeln!(outcome, "{:?}: {problem}", problem.severity).unwrap());
    for name in sandbox.files_in(".") {
        let text = String::from_utf8(fs::read(sandbox.path(&name)).unwrap()).unwrap_or("(not text)".into());
        if !files.contains(&(&*name, text.clone())) {
            writeln!(outcome, "[{name}]\n{}", text.replace("\r\n", "\n").trim_end()).unwrap();
        }
    }
    let gone = files.iter().filter(|(name, _)| !sandbox.path(name).exists());
    gone.for_each(|(name, _)| writeln!(outcome, "[{name}] is gone").unwrap());
    let folder = sandbox.path("");
    outcome
        .replace(folder.to_str().unwrap().trim_end_matches('/'), "PROJECT")
        .replace("pipeline case, ", "")
        .replace("mapping map, ", "")
}

fn value_of(sandbox: &Sandbox, expression: &str) -> String {
    let changes = json!([{ "do": "add", "name": "v", "value": expression }, { "do": "keep", "fields": ["v"] }]);
    let job = job(
        sandbox,
        &format!(
            r#"$limit integer 10
            $since date 2024-01-31
            row read_file {{"path": "row.jsonl"}}
            typed fields {{"changes": [{{"do": "cast", "field": "day", "to": "date"}}, {{"do": "cast", "field": "any", "to": "json"}}]}} <- row
            value fields {{"changes": {changes}}} <- typed
            out write_file {{"path": "out.jsonl"}} <- value"#
        ),
    );
    let report = run(&job);
    if let Some(problem) = report.diagnostics.iter().find(|problem| problem.is_error()) {
        let at = problem.place.span.clone().map(|span| format!(" at `{}`", &expression[span])).unwrap_or_default();
        let fix = problem.fix.as_ref().map(|fix| format!(" [{fix:?}]")).unwrap_or_default();
        return format!("{:?}{at}: {}{fix}", report.status, problem.cause);
    }
    let preview = Previewer::default().preview(&job, &sandbox.path("pins"), &Control::default()).unwrap();
    let kind = preview.summary.port(&Port::new("value", "out")).unwrap().fields.as_ref().unwrap()[0].kind;
    let line = sandbox.text("out.jsonl");
    format!("{} {}", kind.word(), line.trim().strip_prefix("{\"v\":").unwrap().strip_suffix('}').unwrap())
}

/// Compares each file of this kind with what `redo` makes of it.
fn check_files(extension: &str, redo: impl Fn(&str) -> String) {
    let paths = fs::read_dir(checkout().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let expected = fs::read_to_string(&path).unwrap();
        let found = redo(&expected);
        if env::var_os("WEFT_UPDATE").is_some() {
            fs::write(&path, found).unwrap();
            continue;
        }
        for (number, (found, expected)) in (1..).zip(found.lines().zip(expected.lines())) {
            assert_eq!(found, expected, "{}, line {number}", path.display());
        }
        assert_eq!(found, expected, "{}", path.display());
    }
}

#[test]
fn pipelines_give_what_their_cases_say() {
    check_files("pipelines", |text| {
        let cases = text.split("=== ").skip(1).map(|case| case.split("\n--- gives").next().unwrap().trim_end());
        cases.map(|case| format!("=== {case}\n--- gives\n{}", outcome_of(case))).collect::<Vec<_>>().join("\n")
    });
}

#[test]
fn expressions_give_what_their_cases_say() {
    check_files("expressions", |text| {
        let sandbox = Sandbox::with(&[("row.jsonl", text.lines().next().unwrap())]);
        let kept = text.lines().filter(|line| !line.starts_with("  "));
        let redone = kept.map(|line| match line.strip_prefix("> ") {
            Some(expression) => format!("{line}\n  {}\n", value_of(&sandbox, expression)),
            None => format!("{line}\n"),
        });
        redone.collect()
    });
}
