//! Move file and Delete file. They only find their files, and leave the rest to the commit.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::{ArrayRef, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use futures::{TryStreamExt, stream};
use parking_lot::Mutex;
use weft_formats::types::TEXT;
use weft_model::{
    Diagnostic,
    steps::{DeleteFile, MoveFile},
};

use super::{Open, read_file::find, rows_or_one};
use crate::{
    commit::Effect,
    execution::{Context, Mode},
    explain::Failure,
    expression::{Part, Template},
    files::{is_mask, locate, push_to_name},
    flow::{Flow, Input, Opened},
    moves::{Move, Spot},
    rejects::Failed,
    stores::Found,
    values::{batch_of, field, schema_of},
};

impl Open for MoveFile {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        open(&self.path, Some((&self.to, self.replace)), self.allow_no_match, context, inputs)
    }
}

impl Open for DeleteFile {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        open(&self.path, None, self.allow_no_match, context, inputs)
    }
}

/// The step's rows, which a preview shows, are the files and where they go.
fn open(
    path: &str,
    to: Option<(&str, bool)>,
    allow_no_match: bool,
    context: &Context,
    inputs: Vec<Input>,
) -> Result<Opened, Failure> {
    let rows = match rows_or_one(inputs) {
        Ok(rows) => rows,
        Err(shape) => return Ok(Opened::without_rows(shape)),
    };
    context.rejects.declare(&rows.schema);
    let schema =
        schema_of(["file", "to"].into_iter().take(1 + usize::from(to.is_some())).map(|name| field(name, TEXT)));
    let finder = Arc::new(Finder {
        path: context.template(path, &rows.schema, "/path")?,
        to: to.map(|(to, replace)| context.template(to, &rows.schema, "/to").map(|to| (to, replace))).transpose()?,
        // What an earlier stage writes is not there in a preview.
        allow_no_match: allow_no_match || (context.mode != Mode::Run && context.waits()),
        context: context.clone(),
        schema: schema.clone(),
        seen: Mutex::default(),
    });
    let batches = if context.mode == Mode::Check { Box::pin(stream::empty()) } else { rows.batches };
    Ok(Flow::new(schema, batches.and_then(move |rows| finder.clone().take(rows))).into())
}

struct Finder {
    path: Template,
    to: Option<(Template, bool)>,
    allow_no_match: bool,
    context: Context,
    schema: SchemaRef,
    /// The path and destination of earlier rows. All the rows of one file may name it.
    seen: Mutex<HashSet<(String, Option<String>)>>,
}

impl Finder {
    async fn take(self: Arc<Self>, rows: RecordBatch) -> Result<RecordBatch, Failure> {
        let (mut found, mut failed) = (Vec::new(), Failed::new());
        for row in 0..rows.num_rows() {
            match self.files_of(&rows.slice(row, 1)).await? {
                Ok(files) => found.extend(files),
                Err(problem) => failed.push((row, problem.in_setting("/path"))),
            }
        }
        self.context.reject(&rows, failed).await?;
        let names = StringArray::from_iter_values(found.iter().map(|(file, _)| &file.name));
        let places: StringArray = found.iter().map(|(_, to)| to.as_ref().map(|to| &to.name)).collect();
        let mut columns: Vec<ArrayRef> = vec![Arc::new(names), Arc::new(places)];
        columns.truncate(self.schema.fields().len());
        let listed = batch_of(&self.schema, columns, found.len())?;
        let replace = self.to.as_ref().is_some_and(|(_, replace)| *replace);
        self.context
            .after_success(found.into_iter().map(|(file, to)| Effect::File(Box::new(Move { file, to, replace }))));
        Ok(listed)
    }

    /// The inner error is this row's own.
    async fn files_of(&self, row: &RecordBatch) -> Result<Result<Placed, Diagnostic>, Failure> {
        let context = &self.context;
        let named = match self.names_in(row) {
            Ok(named) if self.seen.lock().contains(&named) => return Ok(Ok(Vec::new())),
            Ok(named) => named,
            Err(problem) => return Ok(Err(problem)),
        };
        let (mask, to) = (&named.0, named.1.as_deref());
        let files = match find(mask, &self.path, self.allow_no_match, context).await? {
            Ok(files) => files,
            Err(problem) => return Ok(Err(problem)),
        };
        // `to` is a folder if it ends like one, takes the files of a mask, or is one.
        let is_folder = match to {
            Some(to) if to.ends_with(['/', '\\']) || is_mask(mask) => true,
            Some(to) => context.is_folder(to).await.map_err(|problem| Failure::Failed(problem.in_setting("/to")))?,
            None => false,
        };
        let with_place = |found: Found| {
            let file = Spot::of(found);
            let to = to.map(|to| Spot::at(if is_folder { within(to, &file) } else { to.into() }, context));
            Ok((file, to.transpose().map_err(|problem| problem.in_setting("/to"))?))
        };
        let placed = files.into_iter().map(with_place).collect::<Result<Placed, Diagnostic>>();
        Ok(placed.map(|mut placed| {
            // A file that is where it belongs needs no moving.
            placed.retain(|(file, to)| to.as_ref().is_none_or(|to| to.identity() != file.identity()));
            self.seen.lock().insert(named.clone());
            placed
        }))
    }

    /// The path and the destination.
    fn names_in(&self, row: &RecordBatch) -> Result<(String, Option<String>), Diagnostic> {
        let folder = &self.context.job.folder;
        let mask = self.path.render(row, String::push_str)?.value(0).to_owned();
        let to = self.to.as_ref().map(|(to, _)| to.render(row, push_to_name)).transpose()?;
        let wildcards = |text: &str| text.matches(['*', '?']).count();
        let set = self.path.parts.iter().map(|part| if let Part::Fixed(text) = part { wildcards(text) } else { 0 });
        if wildcards(&mask) > set.sum()
            && !locate(folder, &mask).exists()
            && !self.context.sources.is_listed(folder, &mask)
        {
            let problem = Diagnostic::error("a name that comes from a row cannot be a mask");
            return Err(problem.advise("Put the `*` or `?` in the setting.").in_file(mask));
        }
        Ok((mask, to.map(|to| to.value(0).to_owned())))
    }
}

/// Files, each with its destination.
type Placed = Vec<(Spot, Option<Spot>)>;

fn within(folder: &str, file: &Spot) -> String {
    let name = match &file.place {
        // On this computer, a backslash would lead to another folder.
        Some(place) => place.url.path.rsplit('/').next().unwrap_or_default().replace('\\', "%5C"),
        None => file.path.file_name().unwrap_or_default().to_string_lossy().into(),
    };
    format!("{}/{name}", folder.trim_end_matches(['/', '\\']))
}
