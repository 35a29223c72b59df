//! One file for each kind of step. To add a kind, implement [`Transform`] or [`Open`] for its settings and name it in
//! [`open`].

mod check;
mod clean;
mod compare;
mod consume;
mod demands;
mod distinct;
mod execute;
mod fields;
mod filter;
mod flatten;
mod format_text;
mod group;
mod http;
mod join;
mod limit;
mod list_files;
mod lookup;
mod move_file;
mod nest;
mod parse_text;
mod pivot;
mod ports;
mod publish;
mod query;
mod read_file;
mod read_table;
mod router;
mod rows;
mod sample;
mod send_email;
mod sort;
mod split_text;
mod sql;
mod stop;
mod union;
mod unpivot;
mod validate;
mod watermark;
mod window;
mod write_file;
mod write_table;

use weft_model::Settings;

pub use self::http::PreviewedReplies;
pub use self::{fields::rows_before, flatten::Items, join::join, sql::check_query, watermark::passes};
use crate::{
    execution::Context,
    explain::Failure,
    expression::lone_row,
    flow::{Flow, Input, Opened, Shape},
};

/// Works out a step's fields and sets up its work. Rows are not touched until its stream is read, unless the fields
/// depend on them.
trait Open {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure>;
}

/// A step with one input, which has nothing to do unless that input's fields are known.
trait Transform {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure>;
}

impl<T: Transform> Open for T {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        match only(inputs) {
            Ok(input) => Ok(self.transform(context, input)?.into()),
            Err(shape) => Ok(Opened::without_rows(shape)),
        }
    }
}

pub async fn open(settings: Settings, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
    match settings {
        Settings::Check(step) => step.open(context, inputs).await,
        Settings::Clean(step) => step.open(context, inputs).await,
        Settings::Compare(step) => step.open(context, inputs).await,
        Settings::DeleteFile(step) => step.open(context, inputs).await,
        Settings::Distinct(step) => step.open(context, inputs).await,
        Settings::CallTask(step) => crate::call::open_task(step, context, inputs).await,
        Settings::Consume(step) => step.open(context, inputs).await,
        Settings::Execute(step) => step.open(context, inputs).await,
        Settings::Publish(step) => step.open(context, inputs).await,
        Settings::Query(step) => step.open(context, inputs).await,
        Settings::ReadTable(step) => step.open(context, inputs).await,
        Settings::WriteTable(step) => step.open(context, inputs).await,
        Settings::Fields(step) => step.open(context, inputs).await,
        Settings::Filter(step) => step.open(context, inputs).await,
        Settings::Flatten(step) => step.open(context, inputs).await,
        Settings::FormatText(step) => step.open(context, inputs).await,
        Settings::Group(step) => step.open(context, inputs).await,
        Settings::Http(step) => step.open(context, inputs).await,
        Settings::Join(step) => step.open(context, inputs).await,
        Settings::Limit(step) => step.open(context, inputs).await,
        Settings::ListFiles(step) => step.open(context, inputs).await,
        Settings::Lookup(step) => step.open(context, inputs).await,
        Settings::Nest(step) => step.open(context, inputs).await,
        Settings::ParseText(step) => step.open(context, inputs).await,
        Settings::Pivot(step) => step.open(context, inputs).await,
        Settings::MoveFile(step) => step.open(context, inputs).await,
        Settings::PipelineInput(step) => step.open(context, inputs).await,
        Settings::PipelineOutput(step) => step.open(context, inputs).await,
        Settings::ReadFile(step) => step.open(context, inputs).await,
        Settings::Router(step) => step.open(context, inputs).await,
        Settings::Rows(step) => step.open(context, inputs).await,
        Settings::RunMapping(step) => crate::mapping::open(step, context, inputs).await,
        Settings::Sample(step) => step.open(context, inputs).await,
        Settings::RunPipeline(step) => crate::call::open(step, context, inputs).await,
        Settings::SendEmail(step) => step.open(context, inputs).await,
        Settings::Sort(step) => step.open(context, inputs).await,
        Settings::SplitText(step) => step.open(context, inputs).await,
        Settings::Sql(step) => step.open(context, inputs).await,
        Settings::Stop(step) => step.open(context, inputs).await,
        Settings::Union(step) => step.open(context, inputs).await,
        Settings::Unpivot(step) => step.open(context, inputs).await,
        Settings::Validate(step) => step.open(context, inputs).await,
        Settings::Window(step) => step.open(context, inputs).await,
        Settings::Watermark(step) => step.open(context, inputs).await,
        Settings::WriteFile(step) => step.open(context, inputs).await,
    }
}

/// Gives an input's rows unchanged.
pub fn pass_on(input: Input) -> Opened {
    only(vec![input]).map_or_else(Opened::without_rows, Opened::from)
}

/// The rows of a step's one input, or why there are none.
fn only(inputs: Vec<Input>) -> Result<Flow, Shape> {
    let input = inputs.into_iter().next().ok_or(Shape::Unknown)?;
    let shape = input.shape.clone();
    input.into_flow().ok_or(shape)
}

/// The rows of an input that need not be wired. Without a wire, the step acts once.
fn rows_or_one(inputs: Vec<Input>) -> Result<Flow, Shape> {
    if inputs.is_empty() { Ok(Flow::of(lone_row().schema(), vec![lone_row()])) } else { only(inputs) }
}

/// What a step gives when it has no rows from these inputs.
fn no_rows(inputs: &[Input]) -> Shape {
    if inputs.iter().any(|input| matches!(input.shape, Shape::Off)) { Shape::Off } else { Shape::Empty }
}
