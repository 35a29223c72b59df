//! The commands on a project: run, check, export and import.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    sync::Arc,
};

use weft_engine::{Job, Watermarks};
use weft_model::{
    Diagnostic, Project, Settings, Severity,
    diagnostic::unknown,
    project::ParameterType,
    run::{RunReport, Status},
};
use weft_workbench::{bundle, checks, disk, history::Recorded, store::Store, testing};

use crate::{
    arguments::{OnProject, Run},
    console::{self, counted},
    execute::{conclude, execute},
};

pub fn open(on: &OnProject) -> Result<(Store, Project), Diagnostic> {
    Store::open_with_state(&on.project, on.state.as_deref())
}

fn job(on: &OnProject, store: &Store, project: Project) -> Job {
    let (folder, environment) = (store.folder().into(), on.environment.clone());
    Job { project: Arc::new(project), folder, environment, state: Some(store.state_folder().into()), ..Job::default() }
}

pub fn run(run: &Run) -> Result<Status, Diagnostic> {
    let (report, folder) = match prepare(run) {
        Ok(job) => (execute(&job, prints_data(&job) && io::stdout().is_terminal(), &run.running), job.folder),
        // Whoever reads the report must not find the previous run's.
        Err(problem) => (Recorded::refused(RunReport::refused(&run.name, problem)), Default::default()),
    };
    Ok(conclude(report, &folder, &run.running, true))
}

fn prepare(run: &Run) -> Result<Job, Diagnostic> {
    let (store, project) = open(&run.project)?;
    let mut job = Job { pipeline: run.name.clone(), memory: run.running.memory, ..job(&run.project, &store, project) };
    let declared = job.project.to_run(&run.name)?.parameters.clone();
    for (key, value) in &run.parameters {
        let variable = || job.project.manifest.variables.get(key).map(|variable| variable.kind);
        let is_path = declared.get(key).map(|parameter| parameter.kind).or_else(variable) == Some(ParameterType::Path);
        let value = if is_path && value != "-" && !weft_model::location::is_url(value) {
            from_current_folder(key, value)?
        } else {
            value.clone()
        };
        job.parameters.insert(key.clone(), value);
    }
    Ok(job)
}

fn from_current_folder(key: &str, path: &str) -> Result<String, Diagnostic> {
    // An unset shell variable must not turn `${out}/report.json` into a file at the root.
    if path.is_empty() {
        let problem = Diagnostic::error(format!("the parameter `{key}` is a path, and is empty"));
        return Err(problem.advise("Give a path, or `.` for the current folder."));
    }
    let whole = std::path::absolute(path).map_err(|error| disk::failure("use this path", Path::new(path), &error))?;
    Ok(whole.to_string_lossy().into())
}

fn prints_data(job: &Job) -> bool {
    let prints = |step: &weft_model::Step| match &step.settings {
        Settings::WriteFile(write) => &*write.path == "-",
        other => matches!(other, Settings::PipelineOutput(_)),
    };
    job.project.to_run(&job.pipeline).is_ok_and(|pipeline| pipeline.steps.values().any(prints))
}

pub fn check(on: &OnProject) -> Result<Status, Diagnostic> {
    let (store, project) = open(on)?;
    let mut found: Vec<Diagnostic> = project.broken.iter().map(|broken| broken.problem.clone()).collect();
    let chosen = project.variables_in(on.environment.as_deref()).err();
    let others = project.manifest.environments.keys().filter_map(|name| project.variables_in(Some(name)).err());
    found.extend(others.chain(chosen.clone()));
    found.extend(testing::problems(&project));
    found.extend(project.definition_ids().flat_map(|id| project.definition_problems(&id)));
    let job = job(on, &store, project);
    found.extend(checks::problems_of_served(&job));
    // Without its variables, each pipeline would only repeat that problem.
    for weft_model::AssetId { name, .. } in job.project.runnable().filter(|_| chosen.is_none()) {
        found.extend(weft_engine::check(&Job { pipeline: name, ..job.clone() }).diagnostics);
    }
    let problems: Vec<&Diagnostic> =
        found.iter().enumerate().filter(|(at, problem)| !found[..*at].contains(problem)).map(|(_, it)| it).collect();
    problems.iter().copied().for_each(console::tell);
    let count = |severity| problems.iter().filter(|problem| problem.severity == severity).count() as u64;
    console::say(format_args!(
        "Checked {}{}: {}, {}",
        counted(job.project.pipelines.len() as u64, "pipeline"),
        match job.project.mappings.len() as u64 {
            0 => String::new(),
            mappings => format!(" and {}", counted(mappings, "mapping")),
        },
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
    ));
    Ok(if count(Severity::Error) > 0 { Status::Invalid } else { Status::Done })
}

pub fn docs(on: &OnProject, folder: Option<std::path::PathBuf>) -> Result<Status, Diagnostic> {
    let (store, project) = open(on)?;
    project.broken.first().map_or(Ok(()), |broken| Err(broken.problem.clone()))?;
    let folder = folder.unwrap_or_else(|| store.folder().join("out/docs"));
    let pages = weft_workbench::pages::write(&job(on, &store, project), &folder)?;
    console::say(format_args!(
        "Wrote {}, which {} lists",
        counted(pages as u64, "page"),
        folder.join("index.html").display()
    ));
    Ok(Status::Done)
}

pub fn watermarks(on: &OnProject, reset: Option<&str>) -> Result<Status, Diagnostic> {
    let (store, project) = open(on)?;
    project.variables_in(on.environment.as_deref())?;
    let watermarks = Watermarks::of(&job(on, &store, project));
    let marks = watermarks.all()?;
    if let Some(name) = reset {
        let mark = marks.get(name).ok_or_else(|| unknown("watermark", name, marks.keys().map(String::as_str)))?;
        watermarks.reset(name)?;
        console::say(format_args!("Reset {name}, which was at {}", mark.value));
    } else if marks.is_empty() {
        console::say("No watermark has a value yet.");
    } else {
        // A reader that has had enough is no failure.
        _ = marks.iter().try_for_each(|(name, mark)| writeln!(io::stdout(), "{name}\t{}", mark.value));
    }
    Ok(Status::Done)
}

pub fn export(on: &OnProject, file: &Path) -> Result<Status, Diagnostic> {
    let (store, project) = open(on)?;
    if on.environment.is_some() {
        project.variables_in(on.environment.as_deref())?;
    }
    bundle::export(&store, &project, file)?.iter().for_each(console::tell);
    console::say(format_args!("Wrote {}", file.display()));
    Ok(Status::Done)
}

pub fn import(file: &Path, folder: &Path) -> Result<Status, Diagnostic> {
    bundle::import(file, folder)?;
    console::say(format_args!("Unpacked the project into {}", folder.display()));
    Ok(Status::Done)
}
