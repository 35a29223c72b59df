use arrow::array::{Array, AsArray};
use weft_formats::{schema, types::TEXT, write::format_documents};
use weft_model::{Diagnostic, steps::Validate};

use super::{Transform, format_text::Tree};
use crate::{
    execution::Context,
    explain::Failure,
    expression::Template,
    files::locate,
    flow::{Flow, Opened},
};

impl Transform for Validate {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let in_setting = |problem: Diagnostic| problem.in_setting("/schema");
        let named = Template::resolve(&self.schema, &context.parameters).map_err(in_setting)?;
        schema::require_local(&named).map_err(in_setting)?;
        let path = locate(&context.job.folder, &named);
        let validator = schema::Validator::open(&path).map_err(in_setting)?;
        let tree = Tree::of(&input.schema, self.field.as_ref())?;
        let fields = input.schema.clone();
        let is_text = *tree.values(&arrow::array::RecordBatch::new_empty(fields.clone())).data_type() == TEXT;
        // A tree is valid if it can be written validly, which takes the schema's order, namespaces and optional fields.

        let structure = (!is_text).then(|| schema::reverse(&path, None)).transpose().map_err(in_setting)?;
        Ok(context.map_rows(input, &fields, move |rows| {
            let values = tree.values(rows);
            let documents = match is_text {
                true => values.as_string::<i32>().clone(),
                false => format_documents(&values, &tree.name, validator.format(), structure.as_ref())?,
            };
            for document in &documents {
                validator
                    .validate(document.ok_or_else(|| Diagnostic::error("there is no document: the field is null"))?)?;
            }
            Ok(rows.clone())
        }))
    }
}
