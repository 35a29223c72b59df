//! Turns a test into a job that reads the given rows, and that writes only within one temporary folder.

use std::{
    collections::HashSet,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use weft_engine::{Control, Job};
use weft_model::{
    Diagnostic, Pipeline, Port, Project, Settings, Step, StepId, Test, Wire,
    diagnostic::unknown,
    expression::literal,
    pipeline::{IN, OUT, REJECTS},
    run::RunReport,
    steps::{Family, ReadFile, WriteFile},
    test::Given,
};

use super::rows::{self, Table};

/// No asset can have this name, so a pipeline that calls itself finds the original.
const UNDER_TEST: &str = "under/test";

pub struct Rewritten {
    job: Job,
    /// The pipeline or mapping that the test names.
    original: String,
    /// Where each expectation's rows land.
    captures: IndexMap<String, PathBuf>,
}

impl Rewritten {
    pub fn of(base: &Job, test: &Test, folder: &Path) -> Result<Self, Diagnostic> {
        check(&base.project, test)?;
        let mut project = Project::clone(&base.project);
        let mut pipeline = base.project.to_run(&test.run)?.into_owned();
        let captures: IndexMap<String, PathBuf> = (test.expect.keys().zip(0..))
            .map(|(key, n)| (key.clone(), folder.join(format!("found-{n}.parquet"))))
            .collect();
        let mut capturing = HashSet::new();
        for (key, file) in &captures {
            capturing.insert(capture(&mut pipeline, key, file));
        }
        for id in unused(&pipeline, test) {
            pipeline.steps[&id].disabled = true;
        }
        for (number, (key, given)) in test.given.iter().enumerate() {
            let (child, id) = given_step(&pipeline, key);
            let Some(holder) = child.map_or(Some(&mut pipeline), |name| project.pipelines.get_mut(name)) else {
                continue;
            };
            let file = folder.join(format!("given-{number}.parquet"));
            give(holder, &id, given, &base.folder, &file).map_err(|problem| problem.in_step(&key.as_str().into()))?;
        }
        refuse_standard_input(&pipeline)?;
        for (_, step) in pipeline.steps.iter_mut().filter(|(id, _)| !capturing.contains(*id)) {
            step.disabled |= is_sink(step);
        }
        let in_pipelines = project.pipelines.values_mut().flat_map(|child| child.steps.values_mut());
        for step in in_pipelines.chain(project.mappings.values_mut().flat_map(weft_model::Mapping::steps_mut)) {
            // A child's Output only hands rows to its caller.
            step.disabled |= is_sink(step) && !matches!(step.settings, Settings::PipelineOutput(_));
        }
        project.pipelines.insert(UNDER_TEST.into(), pipeline);
        let job = Job {
            project: Arc::new(project),
            pipeline: UNDER_TEST.into(),
            environment: test.environment.clone().or_else(|| base.environment.clone()),
            parameters: test.parameters.clone(),
            state: None,
            fixed_keys: true,
            only_gets: true,
            ..base.clone()
        };
        Ok(Self { job, original: test.run.clone(), captures })
    }

    pub fn run(&self, control: &Control) -> RunReport {
        let mut report = weft_engine::run(&self.job, control);
        for problem in &mut report.diagnostics {
            if problem.place.asset.as_ref().is_some_and(|asset| asset.name == UNDER_TEST) {
                problem.place.asset = self.job.project.runnable().find(|asset| asset.name == self.original);
            }
            problem.cause = problem.cause.replace(UNDER_TEST, &self.original);
        }
        report
    }

    /// The rows that the run gave for each expectation.
    pub fn found(&self) -> Result<IndexMap<String, Table>, Diagnostic> {
        self.captures.iter().map(|(key, file)| Ok((key.clone(), Table::read(file)?))).collect()
    }
}

/// A step that acts on something outside the run.
fn is_sink(step: &Step) -> bool {
    step.settings.kind().about().family == Family::Target
}

/// The keys of all the places where rows end: sinks, and ports with no wire.
pub fn ends(pipeline: &Pipeline) -> impl Iterator<Item = String> {
    pipeline.steps.iter().filter(|(_, step)| !step.disabled).flat_map(|(id, step)| {
        let is_open = |port: &String| pipeline.wires_from(id).all(|wire| wire.from.name != *port);
        let key = |port: String| if port == OUT { id.to_string() } else { format!("{id}.{port}") };
        let ports: Vec<String> = step.outputs().into_iter().filter(is_open).map(key).collect();
        let takes_rows = is_sink(step) && pipeline.wires_into(id).next().is_some();
        takes_rows.then(|| id.to_string()).into_iter().chain(ports)
    })
}

/// The steps whose rows could only reach steps that are given. They need not run, and may need a real system.
pub fn unused(pipeline: &Pipeline, test: &Test) -> Vec<StepId> {
    let mut unused: Vec<StepId> = Vec::new();
    for id in pipeline.in_order().into_iter().rev() {
        let is_moot = |wire: &Wire| test.given.contains_key(&wire.to.step.0) || unused.contains(&wire.to.step);
        if pipeline.wires_from(id).next().is_some() && pipeline.wires_from(id).all(is_moot) {
            unused.push(id.clone());
        }
    }
    unused
}

/// The child pipeline, if any, and the step that a key of `given` names.
fn given_step<'a>(pipeline: &Pipeline, key: &'a str) -> (Option<&'a str>, StepId) {
    match key.split_once('/').filter(|_| !pipeline.steps.contains_key(&StepId::from(key))) {
        Some((child, step)) => (Some(child), step.into()),
        None => (None, key.into()),
    }
}

fn expected_port(key: &str) -> Port {
    Wire::between(key, "").from
}

fn step_of<'a>(pipeline: &'a Pipeline, id: &StepId) -> Result<&'a Step, Diagnostic> {
    pipeline.steps.get(id).ok_or_else(|| unknown("step", &id.0, pipeline.steps.keys().map(|id| &*id.0)))
}

/// Whether all that the test names is there.
pub fn check(project: &Project, test: &Test) -> Result<(), Diagnostic> {
    let pipeline = project.to_run(&test.run)?;
    test.environment.as_deref().map(|name| project.variables_in(Some(name))).transpose()?;
    for (key, given) in &test.given {
        let (child, id) = given_step(&pipeline, key);
        let step = step_of(child.map_or(Ok(&*pipeline), |name| project.pipeline(name))?, &id)?;
        if step.settings.outputs() != [OUT] {
            let problem =
                Diagnostic::error(format!("rows cannot take the place of `{key}`, which has no single output"));
            return Err(problem.advise("Give them to a step before it."));
        }
        one_source(key, given.rows.len(), &given.file)?;
    }
    for (key, expected) in &test.expect {
        let port = expected_port(key);
        let step = step_of(&pipeline, &port.step)?;
        if !(step.outputs().contains(&port.name) || (is_sink(step) && port.name == OUT)) {
            return Err(unknown("port", &port.name, step.outputs().iter().map(String::as_str)).in_step(&port.step));
        }
        one_source(key, expected.rows.len(), &expected.file)?;
        expected.file.iter().try_for_each(|file| check_expected_file(file))?;
    }
    let (cause, advice) = match (&test.error, test.expect.is_empty()) {
        (None, true) => {
            ("this test expects nothing", "Update it, as with `weft test --update`, to expect what the run gives now.")
        }
        (Some(_), false) => {
            ("this test expects both rows and an error", "A run that fails gives no rows, so remove one.")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::error(cause).advise(advice))
}

fn one_source(key: &str, rows: usize, file: &Option<String>) -> Result<(), Diagnostic> {
    match rows > 0 && file.is_some() {
        true => Err(Diagnostic::error(format!("`{key}` has both `rows` and a `file`")).advise("Remove one.")),
        false => Ok(()),
    }
}

/// An update writes this file.
fn check_expected_file(file: &str) -> Result<(), Diagnostic> {
    let is_within = Path::new(file).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if is_within && file.ends_with(".jsonl") {
        return Ok(());
    }
    Err(Diagnostic::error("expected rows must be in a `.jsonl` file within the project")
        .advise("Name one such as `tests/data/report.jsonl`, and update the test to fill it.")
        .in_file(file))
}

fn refuse_standard_input(pipeline: &Pipeline) -> Result<(), Diagnostic> {
    let reads_it = |step: &Step| match &step.settings {
        Settings::ReadFile(read) => &*read.path == "-",
        other => matches!(other, Settings::PipelineInput(_)),
    };
    match pipeline.steps.iter().find(|(_, step)| !step.disabled && reads_it(step)) {
        Some((id, _)) => Err(Diagnostic::error(format!("the step `{id}` reads standard input, which a test lacks"))
            .advise("Give it rows, under `given`.")),
        None => Ok(()),
    }
}

fn path_setting<T: for<'a> From<&'a str>>(path: &str) -> T {
    literal(path).as_str().into()
}

fn replace(step: &mut Step, settings: impl Into<Settings>) {
    step.settings = settings.into();
    step.computed.clear();
}

/// Gives the step that writes the rows to `file`.
fn capture(pipeline: &mut Pipeline, key: &str, file: &Path) -> StepId {
    let port = expected_port(key);
    let write = WriteFile { path: path_setting(&file.to_string_lossy()), ..WriteFile::default() };
    if let Some(sink) = pipeline.steps.get_mut(&port.step).filter(|step| is_sink(step) && port.name != REJECTS) {
        replace(sink, write);
        return port.step;
    }
    let id = pipeline.free_id(&format!("expected {key}"));
    pipeline.steps.insert(id.clone(), Step::new("", write));
    pipeline.wires.push(Wire { from: port, to: Port::new(id.clone(), IN) });
    id
}

/// Typed rows go through `scratch`, as Parquet, which keeps their types.
fn give(pipeline: &mut Pipeline, id: &StepId, given: &Given, project: &Path, scratch: &Path) -> Result<(), Diagnostic> {
    pipeline.wires.retain(|wire| wire.to.step != *id);
    let step = &mut pipeline.steps[id];
    let Some(file) = given.file.as_ref().filter(|_| given.fields.is_empty()) else {
        let rows =
            given.file.as_ref().map_or_else(|| Ok(given.rows.clone()), |file| rows::read_lines(project, file))?;
        Table { fields: given.fields.clone(), rows }.write(scratch)?;
        replace(step, ReadFile { path: path_setting(&scratch.to_string_lossy()), ..ReadFile::default() });
        return Ok(());
    };
    let extension = |path: &str| Path::new(path).extension().map(std::ffi::OsStr::to_ascii_lowercase);
    match &mut step.settings {
        // A file like its own is read with the step's structure and options, which are then tested too.
        Settings::ReadFile(read) if extension(&read.path).is_none_or(|own| Some(own) == extension(file)) => {
            (read.path, read.allow_no_match) = (path_setting(file), false);
            step.computed.shift_remove("/path");
        }
        // The file stands for the reply.
        Settings::Http(http) => {
            let (structure, options) = (http.structure.take(), http.options.clone());
            replace(step, ReadFile { path: path_setting(file), structure, options, ..ReadFile::default() });
        }
        _ => replace(step, ReadFile { path: path_setting(file), ..ReadFile::default() }),
    }
    Ok(())
}
