use std::{borrow::Cow, sync::Arc};

use arrow::{
    array::{ArrayRef, AsArray, Scalar, StringArray},
    compute::{is_null, kernels::zip::zip},
    datatypes::{DataType, Field, Schema},
};
use regex::NoExpand;
use weft_formats::types::TEXT;
use weft_model::{
    Diagnostic,
    steps::{
        Clean,
        clean::{Action, Case, Matching},
    },
};

use super::{
    Transform,
    demands::{missing, regex, require_text},
};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened, fields_at, indices_of, others, parallel},
    values::{batch_of, conform, schema_of, typed, unite, word},
};

/// What is done to the field at one place.
type Edit = (usize, Box<dyn Fn(&ArrayRef) -> Result<ArrayRef, Failure> + Send + Sync>);
type TextEdit = Arc<dyn Fn(&str) -> Option<Cow<'_, str>> + Send + Sync>;

impl Transform for Clean {
    fn transform(self, _: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let mut fields = fields_at(&input.schema, &others(&input.schema, &[]));
        let mut edits = Vec::new();
        for (at, action) in self.actions.into_iter().enumerate() {
            edits.extend(plan(action, &mut fields, &format!("/actions/{at}"))?);
        }
        let schema = schema_of(fields);
        Ok(Flow::new(
            schema.clone(),
            parallel(input.batches, move |rows| {
                let mut columns = rows.columns().to_vec();
                for (place, edit) in &edits {
                    columns[*place] = edit(&columns[*place])?;
                }
                Ok(batch_of(&schema, columns, rows.num_rows())?)
            }),
        ))
    }
}

fn plan(action: Action, present: &mut [Field], setting: &str) -> Result<Vec<Edit>, Diagnostic> {
    let (schema, at_fields) = (Schema::new(present.to_vec()), format!("{setting}/fields"));
    let (names, edit): (_, TextEdit) = match action {
        Action::FillNulls { fields, with } => {
            let places = indices_of(&schema, &fields, &at_fields)?.into_iter();
            return places.map(|place| fill(place, &mut present[place], &with, setting)).collect();
        }
        Action::Trim { fields, within: false } => (fields, Arc::new(|text| Some(text.trim().into()))),
        Action::Trim { fields, within: true } => {
            (fields, Arc::new(|text| Some(text.split_whitespace().collect::<Vec<_>>().join(" ").into())))
        }
        Action::Case { fields, to } => (fields, Arc::new(move |text| Some(in_case(text, to).into()))),
        Action::BlankToNull { fields } => (fields, Arc::new(|text| (!text.trim().is_empty()).then_some(text.into()))),
        Action::Replace { fields, find, with, matching, ignore_case } => {
            (fields, replacer(&find, with, matching, ignore_case, setting)?)
        }
    };
    let mut places = indices_of(&schema, &names, &at_fields)?;
    places.iter().try_for_each(|place| require_text(&present[*place], &at_fields))?;
    if names.is_empty() {
        places = others(&schema, &[]);
    }
    let on_texts = |place: usize| -> Edit {
        let edit = edit.clone();
        (
            place,
            Box::new(move |texts| {
                Ok(Arc::new(texts.as_string::<i32>().iter().map(|text| edit(text?)).collect::<StringArray>()))
            }),
        )
    };
    Ok(places.into_iter().filter(|place| *present[*place].data_type() == TEXT).map(on_texts).collect())
}

/// Widens the field if the value needs it, as 0.5 does among integers.
fn fill(place: usize, field: &mut Field, with: &str, setting: &str) -> Result<Edit, Diagnostic> {
    let value = typed(with, field.data_type()).map_err(|problem| {
        let advice = format!("`{}` is {}: type such a value.", field.name(), word(field.data_type()));
        problem.advise(advice).in_setting(format!("{setting}/with"))
    })?;
    let united: DataType = unite(field.data_type(), value.data_type());
    let value = Scalar::new(conform(&value, &united)?);
    field.set_data_type(united.clone());
    Ok((place, Box::new(move |values| Ok(zip(&is_null(values)?, &value, &conform(values, &united)?)?))))
}

fn replacer(
    find: &str,
    with: String,
    matching: Matching,
    ignore_case: bool,
    setting: &str,
) -> Result<TextEdit, Diagnostic> {
    let setting = format!("{setting}/find");
    let pattern = match matching {
        Matching::Whole => format!("^{}$", regex::escape(find)),
        _ if find.is_empty() => return Err(missing("text to find", "Type it in.", &setting)),
        Matching::Anywhere => regex::escape(find),
        Matching::Regex => find.into(),
    };
    let found = regex(&pattern, ignore_case, &setting)?;
    if matching != Matching::Regex {
        return Ok(Arc::new(move |text| Some(found.replace_all(text, NoExpand(&with)))));
    }
    // The library would read `$1_x` as one name, and put nothing for a group that does not exist.
    let mut unknown = None;
    let with = regex(r"\$(\d+)|\$", false, &setting)?
        .replace_all(&with, |sign: &regex::Captures| match sign.get(1) {
            Some(group) if group.as_str().parse().is_ok_and(|group: usize| group < found.captures_len()) => {
                format!("${{{}}}", group.as_str())
            }
            Some(group) => unknown.insert(group.as_str().to_owned()).clone(),
            None => "$$".into(),
        })
        .into_owned();
    match unknown {
        Some(group) => {
            Err(missing(&format!("group {group} for `${group}`"), "Put brackets around that part.", &setting))
        }
        None => Ok(Arc::new(move |text| Some(found.replace_all(text, &*with)))),
    }
}

fn in_case(text: &str, case: Case) -> String {
    let capitalized = |word: &str| {
        let (lower, first) = (word.to_lowercase(), word.chars().position(char::is_alphanumeric));
        let mut letters = lower.chars();
        let mut made: String = letters.by_ref().take(first.unwrap_or(0)).collect();
        made.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        made + letters.as_str()
    };
    match case {
        Case::Lower => text.to_lowercase(),
        Case::Upper => text.to_uppercase(),
        Case::Title => {
            text.split_inclusive(|sign: char| sign.is_whitespace() || "-/".contains(sign)).map(capitalized).collect()
        }
    }
}
