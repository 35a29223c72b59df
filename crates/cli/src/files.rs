//! `convert` and `sql`: each builds an ordinary pipeline on files, and hands it to the executor.

use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::Arc,
};

use weft_engine::Job;
use weft_model::{
    Diagnostic, Pipeline, Place, Project, Settings, Step, StepId, Wire,
    expression::literal,
    form::Form,
    format::{Format, ReadOptions, WriteOptions, extension_of},
    run::Status,
    steps::{self, ReadFile, WriteFile},
};
use weft_workbench::{disk, history::Recorded, reverse::read_structure};

use crate::{
    arguments::{Convert, FormatName, Running, Sql},
    console,
    execute::{conclude, execute},
    table,
};

/// The path that stands for stdin or stdout.
const STANDARD: &str = "-";

pub fn convert(convert: &Convert) -> Result<Status, Diagnostic> {
    let mut project = Project::default();
    let mut write = writer(&convert.output, convert.to, FormatName::Jsonl)?;
    let mut read = ReadFile { path: (*literal(&convert.input)).into(), ..ReadFile::default() };
    read.options = convert.reading.options();
    let mut saved = ReadOptions::default();
    if let Some(file) = &convert.structure {
        let (name, structure) = (file.display().to_string(), read_structure(file, None)?);
        saved = structure.options.clone();
        read.structure = Some((*literal(&name)).into());
        project.structures.insert(name, structure);
    }
    let from = read.options.format.or(Format::of_file(&convert.input)).or(saved.format);
    require_format(&convert.input, from)?;
    warn_of_idle_options(&read.options, from);
    if from == write.options.format {
        keep_shape(&mut read, &mut write, &saved, convert)?;
    }
    // A document that is carried as it is spelled travels in pieces of text, whose number says nothing.
    let has_rows = !(read.verbatim && matches!(from, Some(Format::Json | Format::Jsonl | Format::Xml)));
    let mut pipeline = Pipeline::default();
    let read = add(&mut pipeline, "read", read, &[]);
    add(&mut pipeline, "write", write, &[read]);
    let job = job("convert", project, pipeline, &convert.running)?;
    Ok(conclude(run(&job, &convert.output, &convert.running), &job.folder, &convert.running, has_rows))
}

/// Between two files of one format, the output is spelled and shaped as the input, unless an option reshapes it.
fn keep_shape(
    read: &mut ReadFile,
    write: &mut WriteFile,
    saved: &ReadOptions,
    convert: &Convert,
) -> Result<(), Diagnostic> {
    let options = read.options.clone().or(saved.clone());
    // Several tables make one longer table, but several documents do not make one document of the same shape.
    let is_table = !matches!(write.options.format, Some(Format::Json | Format::Xml));
    let mut files = weft_engine::matching_files(&current_folder()?, &convert.input).unwrap_or_default();
    read.verbatim = options.records.is_none() && options.name_pattern.is_none() && (is_table || files.len() <= 1);
    write.structure = read.structure.clone().filter(|_| read.verbatim || is_table);
    write.options.header = options.header;
    let names_alike = convert.to.is_none() && extension_of(&convert.input).0 == extension_of(&convert.output).0;
    if names_alike && write.options.format == Some(Format::Csv) {
        // A pipe must not be read here, and the run itself will tell what is wrong with a file.
        files.retain(|file| file.path.is_file());
        let source = weft_formats::read::Source { files, options, ..Default::default() };
        write.options.separator = weft_formats::read::reverse::separator(&source).unwrap_or_default();
    }
    Ok(())
}

/// `--sheet` on a CSV file means that the user has another file in mind.
fn warn_of_idle_options(options: &ReadOptions, format: Option<Format>) {
    let (Some(format), Ok(values)) = (format, serde_json::to_value(options)) else { return };
    for setting in Form::of::<ReadOptions>().settings.iter().filter(|setting| values.get(&setting.key).is_some()) {
        if !setting.formats.is_empty() && !setting.formats.contains(&format) {
            let cause = format!("the option for the {} does not apply to this format", setting.label.to_lowercase());
            console::tell(&Diagnostic::warning(cause));
        }
    }
}

pub fn sql(sql: &Sql) -> Result<Status, Diagnostic> {
    let mut pipeline = Pipeline::default();
    for argument in &sql.files {
        let (name, file) = table_of(argument);
        let options = sql.reading.options();
        require_format(file, options.format)?;
        let read = ReadFile { path: (*literal(file)).into(), options, ..ReadFile::default() };
        if pipeline.steps.insert(StepId(name.clone()), Step::new("", read)).is_some() {
            let advice = format!("Give one another name, as in `{name}_2={file}`, or quote a mask that reads both.");
            return Err(Diagnostic::error(format!("two files would both be the table `{name}`")).advise(advice));
        }
    }
    let wants_table = sql.output == STANDARD && sql.to.is_none() && io::stdout().is_terminal();
    let scratch = wants_table.then(tempfile::tempdir).transpose();
    let scratch = scratch.map_err(|error| disk::failure("make a temporary folder", &env::temp_dir(), &error))?;
    let rows = scratch.as_ref().map(|folder| folder.path().join("rows.csv"));
    let output = rows.as_ref().map_or(sql.output.clone(), |rows| rows.to_string_lossy().into());

    let tables: Vec<StepId> = pipeline.steps.keys().cloned().collect();
    let query = add(&mut pipeline, "query", steps::Sql { query: (*sql.query).into() }, &tables);
    add(&mut pipeline, "write", writer(&output, sql.to, FormatName::Csv)?, &[query]);
    let job = job("sql", Project::default(), pipeline, &sql.running)?;
    let mut recorded = run(&job, &output, &sql.running);
    let report = &mut recorded.report;
    if tables.is_empty() && report.status == Status::Invalid {
        report.diagnostics.push(Diagnostic::note("no file is named after the query, so there are no tables"));
    }
    if let Some(rows) = rows.filter(|_| !report.written.is_empty()) {
        report.written.iter_mut().for_each(|written| written.path = STANDARD.into());
        if console::print(|out| table::print(&rows, out)) == Status::Failed {
            report.status = Status::Failed;
        }
    }
    Ok(conclude(recorded, &job.folder, &sql.running, true))
}

/// A table's name and its file: `data/orders.json.gz` is `orders`, and `order_*.xml` is `order`.
fn table_of(argument: &str) -> (String, &str) {
    let exists = Path::new(argument).exists();
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match argument.split_once('=') {
        Some((name, file)) if is_name(name) && !exists => return (name.into(), file),
        _ if argument == STANDARD => return ("stdin".into(), argument),
        _ => {}
    }
    let mut stem = Path::new(argument).with_extension("");
    if extension_of(argument).1.is_some() {
        stem.set_extension("");
    }
    let parts = stem.iter().rev().map(|part| part.to_string_lossy());
    let mut names = parts.map(|part| match part.split_once(['*', '?']) {
        Some((fixed, _)) if !exists => fixed.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned(),
        _ => part.into_owned(),
    });
    (names.find(|name| !name.is_empty()).map_or("files".into(), |name| name.replace('.', "_")), argument)
}

fn require_format(input: &str, format: Option<Format>) -> Result<(), Diagnostic> {
    if input == STANDARD && format.is_none() {
        return Err(Diagnostic::error("the format of standard input is unknown").advise("Name it, as in `--from csv`."));
    }
    Ok(())
}

fn writer(output: &str, to: Option<FormatName>, on_stdout: FormatName) -> Result<WriteFile, Diagnostic> {
    let to = to.or((output == STANDARD).then_some(on_stdout));
    let Some(format) = to.map(FormatName::format).or(Format::of_file(output)) else {
        let advice = "End the name in .csv, .tsv, .json, .jsonl, .xml, .xlsx or .parquet, or choose with `--to`.";
        return Err(Diagnostic::error("the name does not tell which format to write").advise(advice).in_file(output));
    };
    if output == STANDARD && matches!(format, Format::Excel | Format::Parquet) && io::stdout().is_terminal() {
        return Err(Diagnostic::error("a terminal cannot show this format").advise("Write it to a file."));
    }
    let separator = to.and_then(FormatName::separator);
    let options = WriteOptions { format: Some(format), separator, ..WriteOptions::default() };
    Ok(WriteFile { path: (*literal(output)).into(), options, ..WriteFile::default() })
}

fn add(pipeline: &mut Pipeline, name: &str, settings: impl Into<Settings>, inputs: &[StepId]) -> StepId {
    let id = pipeline.free_id(name);
    pipeline.steps.insert(id.clone(), Step::new("", settings));
    pipeline.wires.extend(inputs.iter().map(|input| Wire::between(&input.0, &id.0)));
    id
}

pub fn current_folder() -> Result<PathBuf, Diagnostic> {
    env::current_dir().map_err(|error| disk::failure("use the current folder", Path::new("."), &error))
}

fn job(name: &str, mut project: Project, pipeline: Pipeline, running: &Running) -> Result<Job, Diagnostic> {
    project.pipelines.insert(name.into(), pipeline);
    let (project, folder) = (Arc::new(project), current_folder()?);
    Ok(Job { project, folder, pipeline: name.into(), memory: running.memory, ..Job::default() })
}

fn run(job: &Job, output: &str, running: &Running) -> Recorded {
    let mut recorded = execute(job, output == STANDARD && io::stdout().is_terminal(), running);
    for problem in &mut recorded.report.diagnostics {
        // The user never saw this pipeline, so its names, and advice about its steps, would only puzzle.
        problem.place = Place { asset: None, step: None, setting: None, ..problem.place.clone() };
        let advice = problem.advice.take().unwrap_or_default();
        let sentences =
            advice.split_inclusive(". ").filter(|said| !said.contains(" step") && !said.contains(" project"));
        problem.advice = Some(sentences.collect::<String>().trim_end().to_owned()).filter(|advice| !advice.is_empty());
    }
    recorded
}
