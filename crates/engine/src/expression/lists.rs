//! Totals over each row's list, as in `sum(lines.price)`.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Int64Array, ListArray, PrimitiveArray},
    datatypes::{ArrowNativeTypeOp, DataType, Decimal128Type, Float64Type, Int64Type},
};
use datafusion::{
    error::Result,
    functions_nested::expr_fn::{array_max, array_min},
    logical_expr::Expr,
};
use weft_formats::types::{self, MAX_DIGITS};
use weft_model::{Diagnostic, field::ValueType};

use super::{
    arithmetic::{self, Operation, sum_too_large},
    kernel::Typed,
};
use crate::{explain, values};

#[derive(Clone, Copy, Debug)]
pub enum ListTotal {
    Sum,
    Average,
    Count,
    Min,
    Max,
}

impl ListTotal {
    /// In a query, the plain names total rows, so the names that start with `list_` are needed there.
    pub fn named(name: &str, plain_too: bool) -> Option<Self> {
        let prefixed = name.strip_prefix("list_").or(name.strip_prefix("array_"));
        match prefixed.or(plain_too.then_some(name))? {
            "sum" => Some(Self::Sum),
            "avg" => Some(Self::Average),
            "count" => Some(Self::Count),
            "min" => Some(Self::Min),
            "max" => Some(Self::Max),
            _ => None,
        }
    }

    pub fn plan(self, list: Typed, text: &str) -> Result<Expr> {
        let Some(item) = innermost(&list.data_type) else {
            let cause = format!("this is {}, and a total within a row needs a list", list.kind().word());
            return Err(explain::carry(Diagnostic::error(cause).advise("To total over rows, use a Group step.")));
        };
        let flat = types::list_of(item.clone());
        let list = Typed::call("items", [list], flat.clone(), move |of| flatten(&of[0], &flat));
        let count = |list| Typed::call("count items", [list], DataType::Int64, |of| Ok(count(of[0].as_list())));
        Ok(match self {
            Self::Min => array_min(list.expr),
            Self::Max => array_max(list.expr),
            Self::Count => count(list).expr,
            Self::Sum => sum(list, &item)?.expr,
            Self::Average => arithmetic::plan(Operation::Divide, sum(list.clone(), &item)?, count(list), text)?,
        })
    }
}

/// The type of the items at the bottom of nested lists.
fn innermost(list: &DataType) -> Option<DataType> {
    match values::normal_type(list) {
        DataType::Null => Some(DataType::Int64),
        DataType::List(item) => innermost(item.data_type()).or(Some(item.data_type().clone())),
        _ => None,
    }
}

fn flatten(lists: &ArrayRef, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    let Some((outer, inner)) =
        lists.as_list_opt::<i32>().and_then(|outer| Some((outer, outer.values().as_list_opt::<i32>()?)))
    else {
        return values::conform(lists, to);
    };
    let (item, inner_offsets, items, _) = inner.clone().into_parts();
    let offsets = outer.offsets().iter().map(|end| inner_offsets[*end as usize]).collect();
    let joined = ListArray::new(item, arrow::buffer::OffsetBuffer::new(offsets), items, outer.nulls().cloned());
    flatten(&(Arc::new(joined) as ArrayRef), to)
}

/// The places of each row's items that are not null.
fn items_of(list: &ListArray) -> impl Iterator<Item = impl Iterator<Item = usize>> {
    list.offsets().windows(2).enumerate().map(|(row, ends)| {
        let end = if list.is_valid(row) { ends[1] } else { ends[0] };
        (ends[0] as usize..end as usize).filter(|item| list.values().is_valid(*item))
    })
}

fn count(list: &ListArray) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(items_of(list).map(|items| items.count() as i64)))
}

fn sum(list: Typed, item: &DataType) -> Result<Typed> {
    let total = match item {
        DataType::Int64 | DataType::Float64 => item.clone(),
        DataType::Decimal128(_, scale) => DataType::Decimal128(MAX_DIGITS, *scale),
        &types::JSON => types::data_type(ValueType::Decimal),
        other => {
            return Err(explain::carry(Diagnostic::error(format!("a list of {} has no sum", values::word(other)))));
        }
    };
    Ok(Typed::call(
        "sum items",
        [list.conform(&types::list_of(total.clone()))],
        total.clone(),
        move |of| match &total {
            DataType::Int64 => Ok(Arc::new(add_up::<Int64Type>(of[0].as_list())?)),
            DataType::Float64 => Ok(Arc::new(add_up::<Float64Type>(of[0].as_list())?)),
            decimal => {
                let sums = add_up::<Decimal128Type>(of[0].as_list())?.with_data_type(decimal.clone());
                sums.validate_decimal_precision(MAX_DIGITS).map_err(|_| sum_too_large(decimal))?;
                Ok(Arc::new(sums))
            }
        },
    ))
}

fn add_up<T: ArrowPrimitiveType>(list: &ListArray) -> Result<PrimitiveArray<T>, Diagnostic> {
    let numbers = list.values().as_primitive::<T>();
    let total = |items: &mut dyn Iterator<Item = usize>| {
        let Some(first) = items.next() else { return Ok(None) };
        let total =
            items.map(|item| numbers.value(item)).try_fold(numbers.value(first), ArrowNativeTypeOp::add_checked);
        total.map(Some).map_err(|_| sum_too_large(numbers.data_type()))
    };
    items_of(list).map(|mut items| total(&mut items)).collect()
}
