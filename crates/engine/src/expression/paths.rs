//! Reaching into objects, lists and json: `a.b`, `a[1]`, `a -> key`.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, LargeStringArray, ListArray, new_null_array},
    datatypes::{DataType, Int64Type},
};
use datafusion::{error::Result, functions_nested::expr_fn::array_element};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use weft_formats::types;
use weft_model::{Diagnostic, Type, diagnostic::unknown, field::position_of};

use super::kernel::Typed;
use crate::{explain, values};

pub fn reach(within: Typed, key: Typed) -> Result<Typed> {
    match (within.kind(), key.kind(), key.literal_text()) {
        (Type::Null, ..) => Ok(within),
        (Type::Object | Type::List, _, Some(name)) => {
            // The type of the result is found by picking from no rows.
            let returns =
                pick(&new_null_array(&within.data_type, 0), name).map_err(explain::carry)?.data_type().clone();
            let name = name.to_owned();
            Ok(Typed::call(format!("field {name}"), [within], returns, move |of| pick(&of[0], &name)))
        }
        (Type::List, Type::Integer, _) => {
            let DataType::List(item) = values::normal_type(&within.data_type) else { return Ok(within) };
            let list = within.conform(&DataType::List(item.clone()));
            Ok(Typed { expr: array_element(list.expr, key.expr), data_type: item.data_type().clone() })
        }
        (Type::Json | Type::Object, ..) => {
            let key_type = if key.kind() == Type::Integer { DataType::Int64 } else { types::TEXT };
            let operands = [within.conform(&types::JSON), key.cast(&key_type, None)?];
            Ok(Typed::call("->", operands, types::JSON, |of| Ok(Arc::new(reach_json(&of[0], &of[1])))))
        }
        (Type::List, ..) => Err(explain::carry(Diagnostic::error("a list's item is picked by an integer, from 1"))),
        (kind, ..) => {
            let problem = Diagnostic::error(format!("this is {}, which has nothing inside", kind.word()));
            let advice = "If the text holds JSON, write `CAST(x AS JSON)` first, or use a Parse step.";
            Err(explain::carry(if kind == Type::Text { problem.advise(advice) } else { problem }))
        }
    }
}

/// An object's field. From a list of objects, the list of that field's values.
pub fn pick(within: &ArrayRef, name: &str) -> Result<ArrayRef, Diagnostic> {
    match within.data_type() {
        DataType::Struct(fields) => {
            let names = fields.iter().map(|field| &**field.name());
            let index = position_of(name, names.clone()).ok_or_else(|| unknown("field", name, names))?;
            values::child_of(within.as_struct(), within.as_struct().column(index))
        }
        DataType::List(_) => {
            let list = within.as_list::<i32>();
            let items = pick(list.values(), name)?;
            let item = Arc::new(values::field("item", items.data_type().clone()));
            Ok(Arc::new(ListArray::new(item, list.offsets().clone(), items, list.nulls().cloned())))
        }
        &types::JSON => {
            let key = arrow::array::StringArray::from_iter_values(std::iter::repeat_n(name, within.len()));
            Ok(Arc::new(reach_json(within, &key)))
        }
        DataType::Null => Ok(within.clone()),
        other => Err(Diagnostic::error(format!("this holds {}, which has no field `{name}`", values::word(other)))),
    }
}

/// The value under a key, or at a place from 1, exactly as it is spelled. Null where there is none.
fn reach_json(json: &dyn Array, keys: &dyn Array) -> LargeStringArray {
    let found = json.as_string::<i64>().iter().enumerate().map(|(row, text)| {
        let text = text.filter(|_| keys.is_valid(row))?;
        let value = match keys.as_primitive_opt::<Int64Type>() {
            Some(places) => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                let place = places.value(row);
                *items.get(usize::try_from(if place < 0 { items.len() as i64 + place } else { place - 1 }).ok()?)?
            }
            None => {
                let entries: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
                *entries.get(keys.as_string::<i32>().value(row))?
            }
        };
        Some(value.get()).filter(|value| *value != "null")
    });
    found.collect()
}
