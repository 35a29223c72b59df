use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray},
    error::ArrowError,
};
use chrono::{DateTime, Utc};
use weft_formats::read::SourceFile;
use weft_model::steps::ListFiles;

use super::{Open, read_file::report_missing};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    files::normalised,
    flow::{Flow, Input, Opened},
};

impl Open for ListFiles {
    async fn open(self, context: &Context, _: Vec<Input>) -> Result<Opened, Failure> {
        let mut mask =
            Template::resolve(&self.path, &context.parameters).map_err(|problem| problem.in_setting("/path"))?;
        let is_unseen = context.place(&mask).map_err(|problem| problem.in_setting("/path"))?.is_some()
            && context.mode == Mode::Check;
        mask = context.mask_of(mask).await.map_err(Failure::Failed)?;
        let found = context.files_at(&mask).await.flatten().map_err(Failure::Failed)?;
        let files: Vec<SourceFile> = found.into_iter().map(|found| found.file).collect();
        if files.is_empty() && !self.allow_no_match && !is_unseen {
            report_missing(&mask, context)?;
        }
        let plain = |file: &SourceFile| if file.is_remote() { file.path.clone() } else { normalised(&file.path) };
        context.sources.listed.lock().extend(files.iter().map(plain));
        let rows = describe(&files)?;
        Ok(Flow::of(rows.schema(), vec![rows]).into())
    }
}

fn describe(files: &[SourceFile]) -> Result<RecordBatch, ArrowError> {
    let facts: Vec<_> = files.iter().map(SourceFile::stamp).collect();
    let text = |part: fn(&str) -> &str| {
        Arc::new(StringArray::from_iter_values(files.iter().map(|file| part(&file.name)))) as ArrayRef
    };
    let sizes: Int64Array = facts.iter().map(|facts| Some(facts.as_ref()?.size as i64)).collect();
    let times = facts.iter().map(|facts| Some(DateTime::<Utc>::from(facts.as_ref()?.modified?).timestamp_micros()));
    let columns: [(&str, ArrayRef); 6] = [
        ("file_name", text(|path| path.rsplit_once('/').map_or(path, |(_, name)| name))),
        ("file_path", text(|path| path)),
        ("file_folder", text(|path| path.rsplit_once('/').map_or("", |(folder, _)| folder))),
        ("file_size", Arc::new(sizes)),
        ("file_modified", Arc::new(times.collect::<TimestampMicrosecondArray>().with_timezone_utc())),
        ("file_number", Arc::new(Int64Array::from_iter_values(1..=files.len() as i64))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))
}
