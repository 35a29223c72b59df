use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use futures::{StreamExt, TryStreamExt, stream};
use weft_formats::types::TEXT;
use weft_hub::{Draft, Layout, Publisher};
use weft_model::{Diagnostic, hub::publication::Source, steps::Publish};

use super::{Open, only, read_file::find, rows_or_one};
use crate::{
    commit::Effect,
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    flow::{Flow, Input, Opened},
    hub::Publishing,
    values::{batch_of, field},
};

impl Open for Publish {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let project = &context.job.project;
        let publisher =
            Publisher::of(project, &self.publication).map_err(|problem| problem.in_setting("/publication"))?;
        let source = &project.publication(&self.publication)?.source;
        if *source != Source::Pipeline {
            let problem = Diagnostic::error(format!("`{}` is published {}", self.publication, source.words()));
            return Err(problem
                .advise("Choose a publication that is published by a Publish step.")
                .in_setting("/publication")
                .into());
        }
        let holds_files = publisher.topic.holds_files();
        if !holds_files && inputs.is_empty() {
            return Err(Diagnostic::error("nothing is wired to the input")
                .advise("Draw a wire to it from another step.")
                .into());
        }
        let input = match if holds_files { rows_or_one(inputs) } else { only(inputs) } {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let schema = input.schema.clone();
        let (rows, content) = match holds_files {
            true if self.path.trim().is_empty() => {
                return Err(Diagnostic::error("\"Files\" is empty").advise("Fill it in.").in_setting("/path").into());
            }
            true => (input, Content::Files(context.template(&self.path, &schema, "/path")?)),
            false => {
                let layout = publisher.layout(&self.table).map_err(|problem| problem.in_setting("/table"))?.clone();
                (with_lines(input, layout.clone(), context)?, Content::Rows(layout))
            }
        };
        if context.mode != Mode::Run {
            return Ok(rows.trimmed_to(&schema).into());
        }
        let drafter =
            Drafter { context: context.clone(), publication: self.publication.0, publisher, content, draft: None };
        let drafted = stream::try_unfold((drafter, rows.batches), async |(mut drafter, mut batches)| {
            match batches.try_next().await? {
                Some(rows) => drafter.add(&rows).await.map(|()| Some((rows, (drafter, batches)))),
                None => drafter.finish().await.map(|()| None),
            }
        });
        Ok(Flow { schema: rows.schema, batches: drafted.boxed() }.trimmed_to(&schema).into())
    }
}

/// The rows that fit the table, each with its stored line as a last field.
fn with_lines(input: Flow, layout: Arc<Layout>, context: &Context) -> Result<Flow, Diagnostic> {
    let (sources, schema) =
        (layout.sources(&input.schema)?, crate::flow::with_field(&input.schema, field("#line", TEXT)));
    Ok(context.map_rows(input, &schema.clone(), move |rows| {
        let lines: ArrayRef = Arc::new(layout.lines(rows, &sources).map_err(|(_, problem)| problem)?);
        batch_of(&schema, rows.columns().iter().cloned().chain([lines]).collect(), rows.num_rows())
    }))
}

enum Content {
    Rows(Arc<Layout>),
    Files(Template),
}

struct Drafter {
    context: Context,
    publication: String,
    publisher: Arc<Publisher>,
    content: Content,
    /// With no row and no file, there is no event.
    draft: Option<Draft>,
}

impl Drafter {
    async fn add(&mut self, rows: &RecordBatch) -> Result<(), Failure> {
        let hub = self.context.job.hub()?;
        match &self.content {
            Content::Rows(_) if rows.num_rows() == 0 => {}
            Content::Rows(layout) => {
                if self.draft.is_none() {
                    self.draft.insert(hub.draft()).begin_table(layout)?;
                }
                let (draft, lines) = (
                    self.draft.get_or_insert_with(|| hub.draft()),
                    rows.column(rows.num_columns() - 1).as_string::<i32>(),
                );
                let offsets = lines.value_offsets();
                draft.add_rows(&lines.value_data()[offsets[0] as usize..offsets[lines.len()] as usize], lines.len())?;
            }
            Content::Files(path) => {
                for mask in path.render(rows, String::push_str)?.iter().flatten() {
                    for found in find(mask, path, true, &self.context).await??.into_iter().map(|found| found.file) {
                        let mut draft = self.draft.take().unwrap_or_else(|| hub.draft());
                        let add = move || {
                            draft.add_file(&found, found.name.rsplit('/').next().unwrap_or_default()).map(|()| draft)
                        };
                        self.draft = Some(tokio::task::spawn_blocking(add).await??);
                    }
                }
            }
        }
        Ok(())
    }

    async fn finish(self) -> Result<(), Failure> {
        let Self { context, publication, publisher, draft: Some(draft), .. } = self else { return Ok(()) };
        let content = tokio::task::spawn_blocking(|| draft.seal()).await??;
        context.after_success([Effect::Publish(Box::new(Publishing { publication, publisher, content }))]);
        Ok(())
    }
}
