use std::sync::Arc;

use arrow::{
    array::{ArrayRef, ListBuilder, StringArray, StringBuilder},
    datatypes::Field,
};
use regex::Regex;
use weft_formats::{
    spell::to_text,
    types::{TEXT, list_of},
};
use weft_model::steps::{
    Flatten, SplitText,
    split_text::{Parts, Separator},
};

use super::{
    Transform,
    demands::{missing, new_name, regex, require_text},
};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened, fields_at, index_of, others, parallel},
    values::{batch_of, conform, field, schema_of},
};

impl Transform for SplitText {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let index = index_of(&input.schema, &self.field, "/field")?;
        require_text(input.schema.field(index), "/field")?;
        let cutter = Cutter::of(&self)?;
        let name = input.schema.field(index).name().clone();
        let mut fields = fields_at(&input.schema, &others(&input.schema, &[]));
        let count = self.fields.len();
        if self.into != Parts::Fields {
            fields[index] = field(&name, list_of(TEXT));
        } else if count == 0 {
            return Err(missing("field for the parts", "Add one for each part.", "/fields").into());
        } else {
            for (part, place) in self.fields.iter().zip(index + 1..) {
                let made: Field = field(new_name(&part.name, &fields, context), TEXT);
                fields.insert(place, made);
            }
        }
        let (schema, into) = (schema_of(fields), self.into);
        let split = Flow::new(
            schema.clone(),
            parallel(input.batches, move |rows| {
                let (texts, mut columns) = (to_text(rows.column(index))?, rows.columns().to_vec());
                if into == Parts::Fields {
                    columns.splice(index + 1..index + 1, cutter.fields(&texts, count));
                } else {
                    columns[index] = conform(&cutter.lists(&texts), &list_of(TEXT))?;
                }
                Ok(batch_of(&schema, columns, rows.num_rows())?)
            }),
        );
        let opened: Opened = match into {
            Parts::Rows => {
                Flatten { field: name.as_str().into(), ..Flatten::default() }.transform(context, split)?.into()
            }
            _ => split.into(),
        };
        Ok(opened)
    }
}

struct Cutter {
    separator: Regex,
    trims_text: bool,
    trims_parts: bool,
}

impl Cutter {
    fn of(step: &SplitText) -> Result<Self, Failure> {
        let pattern = match step.at {
            Separator::Comma => ",",
            Separator::Semicolon => ";",
            Separator::Spaces => r"\s+",
            Separator::Tab => r"\t",
            Separator::LineBreak => r"\r\n|\n|\r",
            Separator::Other if step.separator.is_empty() => {
                return Err(missing("separator", "Type the text to split at.", "/separator").into());
            }
            Separator::Other => &regex::escape(&step.separator),
        };
        if step.at != Separator::Other && !step.separator.is_empty() {
            let problem = weft_model::Diagnostic::error("this separator would not be used");
            return Err(problem.advise("Clear it, or split at \"Other text\".").in_setting("/separator").into());
        }
        let separator = regex(pattern, false, "/separator")?;
        Ok(Self { separator, trims_text: step.at == Separator::Spaces, trims_parts: !step.keep_spaces })
    }

    fn parts<'a>(&'a self, text: &'a str, most: usize) -> impl Iterator<Item = &'a str> {
        let parts = self.separator.splitn(if self.trims_text { text.trim() } else { text }, most);
        parts.map(|part| if self.trims_parts { part.trim() } else { part })
    }

    fn lists(&self, texts: &StringArray) -> ArrayRef {
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(texts.iter().map(|text| text.map(|text| self.parts(text, usize::MAX).map(Some))));
        Arc::new(lists.finish())
    }

    fn fields(&self, texts: &StringArray, count: usize) -> Vec<ArrayRef> {
        let mut columns: Vec<_> = std::iter::repeat_with(StringBuilder::new).take(count).collect();
        for text in texts {
            let mut parts = text.into_iter().flat_map(|text| self.parts(text, count));
            columns.iter_mut().for_each(|column| column.append_option(parts.next()));
        }
        columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect()
    }
}
