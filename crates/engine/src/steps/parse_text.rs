use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch, StringArray},
    datatypes::{DataType, SchemaRef},
};
use weft_formats::{read::Documents, types};
use weft_model::{
    Diagnostic,
    format::Format,
    setting::NewName,
    steps::{ParseText, parse_text::TextFormat},
};

use super::{Open, fields::put, only};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    flow::{Flow, Input, Opened, Shape, fields_at, index_of, others},
    values::{batch_of, cast, field, schema_of},
};

impl Open for ParseText {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match only(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let index = index_of(&input.schema, &self.field, "/field")?;
        let mut documents = Documents::new(format_of(self.format), context.structure(self.structure.as_ref())?);
        if context.mode == Mode::Check {
            return Ok(Opened::without_rows(Shape::Unknown));
        }
        // The fields are those of all the texts, so every row must be seen before the first is given.
        let held = context.stash.hold(input.batches).await?;
        let (observed, format) = (held.clone(), self.format);
        let observe = move || {
            for rows in observed.0.iter() {
                documents.observe(&texts_of(rows.get()?.column(index), format)?);
            }
            Ok::<_, Failure>(documents)
        };
        let documents = tokio::task::spawn_blocking(observe).await??;
        let name = new_name(self.into.as_ref()).unwrap_or(input.schema.field(index).name()).to_owned();
        let rows = Flow::new(input.schema, held.replay());
        let data_type = documents.data_type();
        Ok(set_field(context, rows, &name, data_type, move |rows| {
            documents.parse(&texts_of(rows.column(index), format)?)
        })
        .into())
    }
}

pub fn format_of(format: TextFormat) -> Format {
    match format {
        TextFormat::Json => Format::Json,
        TextFormat::Xml => Format::Xml,
        TextFormat::Csv => Format::Csv,
    }
}

pub fn new_name(setting: Option<&NewName>) -> Option<&str> {
    setting.map(|name| &**name).filter(|name| !name.is_empty())
}

/// Json is a JSON document as it stands, where its text would lose a string's quotes.
fn texts_of(values: &ArrayRef, format: TextFormat) -> Result<StringArray, Diagnostic> {
    if *values.data_type() == types::JSON && format == TextFormat::Json {
        return Ok(values.as_string::<i64>().iter().collect());
    }
    Ok(cast(values, &types::TEXT, None)?.as_string().clone())
}

/// Adds a field, or replaces the one of that name.
pub fn set_field(
    context: &Context,
    input: Flow,
    name: &str,
    data_type: DataType,
    compute: impl Fn(&RecordBatch) -> Result<ArrayRef, Diagnostic> + Send + Sync + 'static,
) -> Flow {
    let index = input.schema.index_of(name).unwrap_or(input.schema.fields().len());
    let schema: SchemaRef =
        schema_of(put(fields_at(&input.schema, &others(&input.schema, &[])), index, field(name, data_type)));
    context.map_rows(input, &Arc::clone(&schema), move |rows| {
        batch_of(&schema, put(rows.columns().to_vec(), index, compute(rows)?), rows.num_rows())
    })
}
