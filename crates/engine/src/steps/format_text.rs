use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, StructArray},
    datatypes::Schema,
};
use weft_formats::{types::TEXT, write::format_documents};
use weft_model::{Diagnostic, setting::FieldName, steps::FormatText};

use super::{
    Transform,
    parse_text::{format_of, new_name, set_field},
};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened, index_of},
};

impl Transform for FormatText {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let tree = Tree::of(&input.schema, self.field.as_ref())?;
        let structure = context.structure(self.structure.as_ref())?;
        let name =
            new_name(self.into.as_ref()).unwrap_or(if tree.index.is_some() { &tree.name } else { "text" }).to_owned();
        Ok(set_field(context, input, &name, TEXT, move |rows| {
            Ok(Arc::new(format_documents(
                &tree.values(rows),
                &tree.name,
                format_of(self.format),
                structure.as_deref(),
            )?))
        }))
    }
}

/// The field that a step takes as a document, or else the whole row.
pub struct Tree {
    index: Option<usize>,
    pub name: String,
}

impl Tree {
    pub fn of(schema: &Schema, field: Option<&FieldName>) -> Result<Self, Diagnostic> {
        let index = field.filter(|name| !name.is_empty()).map(|name| index_of(schema, name, "/field")).transpose()?;
        Ok(Self { index, name: index.map_or("row", |index| schema.field(index).name()).into() })
    }

    pub fn values(&self, rows: &RecordBatch) -> ArrayRef {
        self.index
            .map_or_else(|| Arc::new(StructArray::from(rows.clone())) as ArrayRef, |index| rows.column(index).clone())
    }
}
