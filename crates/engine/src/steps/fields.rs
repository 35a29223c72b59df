use arrow::{
    array::{ArrayRef, RecordBatch, new_null_array},
    datatypes::{DataType, Field, SchemaRef},
};
use weft_model::{
    Diagnostic,
    expression::quote_name,
    steps::{Fields, fields::Change},
};

use super::{Transform, demands::require};
use crate::{
    execution::Context,
    explain::Failure,
    expression::{Compiled, Parameters},
    flow::{Flow, Opened, columns_at, fields_at, has_field, index_of, indices_of, others},
    values::{self, batch_of, schema_of},
};

impl Transform for Fields {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let stages = compile(&self.changes, &input.schema, &context.parameters)?;
        let schema = stages.last().map_or(&input.schema, |stage| &stage.schema).clone();
        Ok(context.map_rows(input, &schema, move |rows| apply(&stages, rows)))
    }
}

/// The rows as the change that holds a setting sees them.
pub fn rows_before(
    step: &Fields,
    setting: &str,
    rows: &RecordBatch,
    parameters: &Parameters,
) -> Result<RecordBatch, Diagnostic> {
    let place = setting.strip_prefix("/changes/").and_then(|rest| rest.split('/').next()?.parse().ok()).unwrap_or(0);
    apply(&compile(&step.changes[..step.changes.len().min(place)], rows.schema_ref(), parameters)?, rows)
}

/// One change, with the fields that it leaves.
struct Stage {
    action: Action,
    schema: SchemaRef,
    setting: String,
}

enum Action {
    Compute { index: usize, value: Compiled },
    Cast { index: usize, to: DataType, date_format: Option<String> },
    Pick(Vec<usize>),
}

fn apply(stages: &[Stage], rows: &RecordBatch) -> Result<RecordBatch, Diagnostic> {
    stages.iter().try_fold(rows.clone(), |rows, stage| {
        let with = |index: usize, computed: Result<ArrayRef, Diagnostic>| {
            let column = computed.map_err(|mut problem| {
                problem.cause = format!("{}: {}", stage.schema.field(index).name(), problem.cause);
                problem.in_setting(&stage.setting)
            })?;
            Ok::<_, Diagnostic>(put(rows.columns().to_vec(), index, column))
        };
        let columns = match &stage.action {
            Action::Compute { index, value } => with(*index, value.evaluate(&rows))?,
            Action::Cast { index, to, date_format } => {
                with(*index, values::cast(rows.column(*index), to, date_format.as_deref()))?
            }
            Action::Pick(indices) => columns_at(&rows, indices),
        };
        batch_of(&stage.schema, columns, rows.num_rows())
    })
}

/// Replaces the item at `index`, or adds one if that is the end.
pub fn put<T>(mut items: Vec<T>, index: usize, item: T) -> Vec<T> {
    items.splice(index..items.len().min(index + 1), [item]);
    items
}

fn compile(changes: &[Change], input: &SchemaRef, parameters: &Parameters) -> Result<Vec<Stage>, Diagnostic> {
    let mut stages: Vec<Stage> = Vec::new();
    for (place, change) in changes.iter().enumerate() {
        let schema = stages.last().map_or(input, |stage| &stage.schema);
        let setting = format!("/changes/{place}");
        let (action, fields) = plan(change, schema, &setting, parameters)?;
        stages.push(Stage { action, schema: schema_of(fields), setting });
    }
    Ok(stages)
}

fn plan(
    change: &Change,
    schema: &SchemaRef,
    setting: &str,
    parameters: &Parameters,
) -> Result<(Action, Vec<Field>), Diagnostic> {
    let at = |key: &str| format!("{setting}/{key}");
    let all = others(schema, &[]);
    let with = |index, name: &str, data_type: &DataType| {
        put(fields_at(schema, &all), index, values::field(name, data_type.clone()))
    };
    let pick = |indices: Vec<usize>| (Action::Pick(indices.clone()), fields_at(schema, &indices));
    Ok(match change {
        Change::Add { name, value } => {
            let value = Compiled::new(value, schema, parameters).map_err(|problem| problem.in_setting(at("value")))?;
            let index = schema.index_of(name).ok();
            let index = index.unwrap_or(all.len());
            let fields = with(index, name, &value.data_type);
            (Action::Compute { index, value }, fields)
        }
        Change::Period { field, period, name } => {
            let date = schema.field(index_of(schema, field, &at("field"))?);
            let is_date = matches!(date.data_type(), DataType::Date32 | DataType::Timestamp(..));
            require(is_date, date, "a date", &at("field"))?;
            let value = format!(
                "CAST(date_trunc('{}', CAST({} AS TIMESTAMP)) AS DATE)",
                period.word(),
                quote_name(date.name())
            );
            let name = if name.is_empty() { period.word().as_str().into() } else { name.clone() };
            plan(&Change::Add { name, value: value.as_str().into() }, schema, setting, parameters)?
        }
        Change::Rename { field, to } => {
            let index = index_of(schema, field, &at("field"))?;
            if has_field(schema, to) && schema.field(index).name() != &**to {
                let problem = Diagnostic::error(format!("there is already a field `{to}`"));
                return Err(problem.advise("Drop or rename that one first.").in_setting(at("to")));
            }
            (Action::Pick(all.clone()), with(index, to, schema.field(index).data_type()))
        }
        Change::Cast { field, to, date_format } => {
            let index = index_of(schema, field, &at("field"))?;
            let from = schema.field(index);
            let to = values::cast_target(from.data_type(), *to);
            let date_format = date_format.clone().filter(|format| !format.is_empty());
            values::cast(&new_null_array(from.data_type(), 1), &to, date_format.as_deref())
                .map_err(|problem| problem.in_setting(at("to")))?;
            let fields = with(index, from.name(), &to);
            (Action::Cast { index, to, date_format }, fields)
        }
        Change::Drop { fields } => pick(others(schema, &indices_of(schema, fields, &at("fields"))?)),
        Change::Keep { fields } => pick(indices_of(schema, fields, &at("fields"))?),
        Change::Reorder { fields } => {
            let first = indices_of(schema, fields, &at("fields"))?;
            pick([first.clone(), others(schema, &first)].concat())
        }
    })
}
