use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use weft_formats::read::infer_column;
use weft_model::{
    Diagnostic,
    field::ValueType,
    steps::{Rows, rows::RowsField},
};

use super::Open;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Input, Opened, has_field, with_column, with_field},
    values::{self, batch_of, schema_of},
};

impl Open for Rows {
    async fn open(self, context: &Context, _: Vec<Input>) -> Result<Opened, Failure> {
        let expression_of = |field: &RowsField| field.value.clone().filter(|value| !value.trim().is_empty());
        let typed_in = self.fields.iter().filter(|field| expression_of(field).is_none()).count();
        if let Some(row) = self.rows.iter().position(|cells| cells.iter().skip(typed_in).any(Option::is_some)) {
            let problem = Diagnostic::error("this row has more cells than there are fields")
                .advise("Add a field, or remove the cell.");
            return Err(problem.in_setting("/rows").on_row(row as u64 + 1).into());
        }
        let count = if self.rows.is_empty() && typed_in < self.fields.len() { 1 } else { self.rows.len() };
        let mut rows = batch_of(&schema_of([]), Vec::new(), count)?;
        let mut cell = 0;
        for (place, field) in self.fields.iter().enumerate() {
            let setting = format!("/fields/{place}");
            if has_field(rows.schema_ref(), &field.name) {
                let problem = Diagnostic::error(format!("there is already a field `{}`", field.name));
                return Err(problem.advise("Choose another name.").in_setting(format!("{setting}/name")).into());
            }
            let column = if let Some(value) = expression_of(field) {
                let computed =
                    context.expression(&value, rows.schema_ref(), &format!("{setting}/value"))?.evaluate(&rows);
                computed.and_then(|values| {
                    field.kind.map_or(Ok(values.clone()), |to| cast(&values, values.data_type(), to))
                })
            } else {
                let texts: StringArray = (0..count).map(|row| self.rows.get(row)?.get(cell)?.as_deref()).collect();
                cell += 1;
                let plain = infer_column(&texts);
                field.kind.map_or(Ok(plain.clone()), |to| cast(&(Arc::new(texts) as ArrayRef), plain.data_type(), to))
            };
            let column = column.map_err(|problem| problem.in_setting(setting))?;
            let schema = with_field(rows.schema_ref(), values::field(&*field.name, column.data_type().clone()));
            rows = with_column(&rows, &schema, column)?;
        }
        Ok(Flow::of(rows.schema(), vec![rows]).into())
    }
}

/// A decimal gets the scale of what the values plainly hold.
fn cast(values: &ArrayRef, plain: &arrow::datatypes::DataType, to: ValueType) -> Result<ArrayRef, Diagnostic> {
    values::cast(values, &values::cast_target(plain, to), None)
}
