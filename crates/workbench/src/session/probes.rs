//! Tests accounts, and browses what they lead to. Each of these may wait on a network.

use std::{path::Path, sync::Arc};

use weft_connectors::{database, store, web::Tasks};
use weft_engine::{Control, Job, Previewer, runtime};
use weft_model::{
    Account, Diagnostic, Pipeline, Port, Project, Step,
    expression::literal,
    message::{Entry, EntryKind, Folder, PAGE_ROWS},
    pipeline::OUT,
    preview::Page,
    probe::{Found, Probe, Subject},
    steps::ReadTable,
};

pub fn answer(probe: &Probe, job: &Job) -> Result<Found, Diagnostic> {
    let access = weft_engine::access(job, &probe.account, &probe.connection)?;
    Ok(match &probe.subject {
        Subject::Test(_) => Found::Tested(runtime().block_on(weft_connectors::test(&access))?),
        Subject::Tables => Found::Tables(runtime().block_on(database::tables(&access))?),
        Subject::Table(name) => {
            Found::Table(runtime().block_on(database::describe(&access, name))?, first_rows(probe, name, job)?)
        }
        Subject::Folder(url) => Found::Folder(folder_of(runtime().block_on(store::browse(&access, url.as_deref()))?)),
        Subject::Tasks => {
            let tasks = runtime().block_on(async { Tasks::open(&access).await?.list().await })?;
            Found::Tasks(tasks.into_iter().map(|task| task.name).collect())
        }
    })
}

fn folder_of(listing: store::Listing) -> Folder {
    let entry = |entry: store::Entry| Entry {
        kind: if entry.is_folder { EntryKind::Folder } else { EntryKind::File { bytes: entry.size } },
        name: entry.name,
    };
    let parent = listing
        .url
        .trim_end_matches('/')
        .rsplit_once('/')
        .map(|(parent, _)| format!("{parent}/"))
        .filter(|parent| !parent.ends_with("://"));
    Folder { path: listing.url, parent, entries: listing.entries.into_iter().map(entry).collect() }
}

/// As a Read table step would give them.
fn first_rows(probe: &Probe, table: &str, job: &Job) -> Result<Page, Diagnostic> {
    const NAME: &str = "first/rows";
    let read = ReadTable {
        account: literal(&probe.account).as_str().into(),
        table: literal(table).as_str().into(),
        ..ReadTable::default()
    };
    let mut project = Project::clone(&job.project);
    project
        .accounts
        .insert(probe.account.clone(), Account { connection: probe.connection.clone(), ..Account::default() });
    project
        .pipelines
        .insert(NAME.into(), Pipeline { steps: [("read".into(), Step::new("", read))].into(), ..Pipeline::default() });
    let job = Job { project: Arc::new(project), pipeline: NAME.into(), ..job.clone() };
    let preview = Previewer::default().preview(
        &job,
        &job.state.as_deref().unwrap_or(Path::new("")).join("no pins"),
        &Control::default(),
    );
    let problem =
        preview.iter().flat_map(|preview| &preview.summary.diagnostics).find(|problem| problem.is_error()).cloned();
    problem.map_or_else(
        || Ok(preview.and_then(|preview| preview.page(&Port::new("read", OUT), 0, PAGE_ROWS)).unwrap_or_default()),
        Err,
    )
}
