//! `weft test`

use std::sync::Arc;

use weft_engine::Control;
use weft_model::{
    AssetKind, Diagnostic,
    run::Status,
    test::{TestResult, Verdict},
};
use weft_workbench::{
    disk,
    store::Store,
    testing::{Tester, junit},
};

use crate::{
    arguments::Test,
    console::{self, counted},
};

pub fn test(call: &Test) -> Result<Status, Diagnostic> {
    let (project, results) = run_all(call).unwrap_or_else(|problem| {
        // Whoever reads the results must not find the previous call's.
        let refusal = TestResult { name: "project".into(), verdict: Verdict::Invalid, ..TestResult::default() };
        console::tell(&problem);
        (call.project.project.display().to_string(), vec![TestResult { problems: vec![problem], ..refusal }])
    });
    let saved = call.junit.iter().try_for_each(|file| disk::replace(file, junit(&project, &results).as_bytes()));
    Ok(match (saved, results.iter().map(|result| result.verdict).max()) {
        (Err(problem), _) => console::fail(&problem),
        (_, Some(Verdict::Invalid)) => Status::Invalid,
        (_, Some(Verdict::Failed)) => Status::Failed,
        _ => Status::Done,
    })
}

/// Gives the project's name too.
fn run_all(call: &Test) -> Result<(String, Vec<TestResult>), Diagnostic> {
    let on = &call.project;
    let (mut store, mut project) = Store::open_with_state(&on.project, on.state.as_deref())?;
    project.variables_in(on.environment.as_deref())?;
    let all = || project.assets(AssetKind::Test).into_iter().map(|test| test.name).collect();
    let names: Vec<String> = if call.names.is_empty() { all() } else { call.names.clone() };
    let tester = Tester::new(&store, Arc::new(project.clone()), on.environment.clone());
    let mut results = Vec::new();
    for name in names {
        let mut result = tester.run(&name, call.update, &Control::default());
        if let Some(updated) = result.updated.take() {
            project.tests.insert(name, *updated);
            store.save(&project)?;
        }
        console::say(format_args!("{:<8} {}", result.verdict.word(), console::printable(&result.name)));
        result.lines().iter().for_each(|line| console::say(format_args!("    {}", console::printable(line))));
        results.push(result);
    }
    sum_up(&results);
    Ok((project.manifest.name, results))
}

fn sum_up(results: &[TestResult]) {
    if results.is_empty() {
        let warning = Diagnostic::warning("this project has no tests");
        return console::tell(&warning.advise("Open a pipeline in the designer, and choose Save as test."));
    }
    let tally =
        [Verdict::Passed, Verdict::Updated, Verdict::Failed, Verdict::Invalid].into_iter().filter_map(|verdict| {
            let count = results.iter().filter(|result| result.verdict == verdict).count();
            (count > 0).then(|| format!("{count} {}", verdict.word()))
        });
    console::say(format_args!("{}: {}", counted(results.len() as u64, "test"), tally.collect::<Vec<_>>().join(", ")));
}
