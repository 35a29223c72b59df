use std::{io, sync::Arc};

use arrow::{
    array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray},
    datatypes::{DataType, SchemaRef},
};
use futures::{StreamExt, stream};
use weft_formats::types::TEXT;
use weft_hub::{Batches, Hub, Published, Subscriber};
use weft_model::{Diagnostic, steps::Consume};

use super::Open;
use crate::{
    commit::Effect,
    execution::{Context, Mode},
    explain::Failure,
    flow::{Flow, Input, Opened, from_blocking},
    values::{batch_of, field, schema_of},
};

const PREVIEW_EVENTS: usize = 1000;
const MOST_FILE_BYTES: u64 = 1 << 30;

impl Open for Consume {
    async fn open(self, context: &Context, _: Vec<Input>) -> Result<Opened, Failure> {
        let subscriber = Subscriber::of(&context.job.project, &self.subscription)
            .map_err(|problem| problem.in_setting("/subscription"))?;
        let topic = &subscriber.topic;
        let table = (!topic.holds_files())
            .then(|| topic.table(&self.table).cloned())
            .transpose()
            .map_err(|problem| problem.in_setting("/table"))?;
        if context.mode == Mode::Check {
            let schema = table.map_or_else(file_fields, |table| Batches::schema_of(&table, &[], self.event_fields));
            return Ok(Flow::new(schema, stream::empty()).into());
        }
        if subscriber.settings.paused {
            context.note(Diagnostic::note("the subscription is paused, so a run consumes nothing"));
        }
        let hub = context.job.hub()?;
        let events = match context.mode {
            Mode::Run => {
                let consumption = context.consumption_of(&self.subscription).await?;
                context.after_success(consumption.clone().map(Effect::Acknowledge));
                consumption.map(|consumption| consumption.events.clone()).unwrap_or_default()
            }
            _ => hub.peek(&subscriber, PREVIEW_EVENTS)?,
        };
        if context.mode == Mode::Preview && events.len() == PREVIEW_EVENTS {
            context.sources.sampled.lock().insert(context.step.clone());
        }
        let Some(table) = table else {
            let files = events.into_iter().map(move |event| files_of(&hub, event));
            return Ok(Flow::new(file_fields(), from_blocking(files)).into());
        };
        let batches =
            tokio::task::spawn_blocking(move || Batches::new(&hub, &table, &events, self.event_fields)).await??;
        Ok(Flow::new(batches.schema.clone(), from_blocking(batches.map(|rows| Ok(rows?))).boxed()).into())
    }
}

fn file_fields() -> SchemaRef {
    schema_of([field("name", TEXT), field("content", DataType::Binary), field("event_id", DataType::Int64)])
}

fn files_of(hub: &Hub, event: Published) -> Result<RecordBatch, Failure> {
    if event.bytes > MOST_FILE_BYTES {
        let problem = Diagnostic::error(format!(
            "the files of the event {} have more than 1 GiB, which rows cannot hold",
            event.id
        ));
        return Err(Failure::Failed(problem.advise("Consume them into a folder.")));
    }
    let (mut names, mut contents) = (Vec::new(), Vec::new());
    for file in hub.files(event.id)? {
        names.push(file.name.clone());
        let mut content = Vec::new();
        io::copy(&mut file.open()?, &mut content).map_err(weft_hub::Fault::from)?;
        contents.push(content);
    }
    let ids = Int64Array::from_value(event.id, names.len());
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from_iter_values(&names)),
        Arc::new(BinaryArray::from_iter_values(contents)),
        Arc::new(ids),
    ];
    Ok(batch_of(&file_fields(), columns, names.len())?)
}
