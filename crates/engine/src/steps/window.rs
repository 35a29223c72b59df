//! The rows are sorted into partitions, and each calculation streams through them, remembering one value.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, Int64Array, PrimitiveArray, UInt32Array, new_null_array},
    compute::{concat, take},
    datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, DecimalType, Field, Float64Type, Int64Type},
};
use weft_formats::types::MAX_DIGITS;
use weft_model::{
    Diagnostic,
    steps::{Window, window::Calculation},
};

use super::{
    Transform,
    demands::{missing, new_name, require_number},
};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened, fields_at, index_of, indices_of, others},
    partitions::{in_input_order, marks, partitioned},
    values::field,
};

impl Transform for Window {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let by = indices_of(&input.schema, &self.by, "/by")?;
        let order = self
            .order
            .iter()
            .enumerate()
            .map(|(at, key)| Ok((index_of(&input.schema, &key.field, &format!("/order/{at}/field"))?, key.order)));
        let order: Vec<_> = order.collect::<Result<_, Diagnostic>>()?;
        if order.is_empty() && self.calculations.iter().any(|it| matches!(it, Calculation::Rank { .. })) {
            return Err(missing("order to rank by", "Add a field to \"In order of\".", "/order").into());
        }
        let (shown, ordinal) = (others(&input.schema, &[]), input.schema.fields().len());
        let ranked_by: Vec<usize> = by.iter().copied().chain(order.iter().map(|(place, _)| *place)).collect();
        let rows = partitioned(input, &by, &order, context)?.with_starts(&ranked_by)?;
        let mut work = Work { rows, shown, starts: ordinal + 1, new_ranks: ordinal + 2 };
        for (at, calculation) in self.calculations.iter().enumerate() {
            work = work.calculate(calculation, &format!("/calculations/{at}"), context)?;
        }
        if ranked_by.is_empty() {
            work.rows.picked(work.shown)
        } else {
            in_input_order(work.rows, ordinal, work.shown, context)
        }
    }
}

/// The sorted rows, and the places of their fields.
struct Work {
    rows: Flow,
    /// The fields of the result so far.
    shown: Vec<usize>,
    starts: usize,
    new_ranks: usize,
}

impl Work {
    fn calculate(self, calculation: &Calculation, setting: &str, context: &Context) -> Result<Self, Failure> {
        let Self { mut rows, mut shown, starts, new_ranks } = self;
        let (schema, added) = (rows.schema.project(&shown)?, rows.schema.fields().len());
        let present = fields_at(&rows.schema, &shown);
        let named = |name: &str, data_type: &DataType| field(new_name(name, &present, context), data_type.clone());
        let at_of = format!("{setting}/of");
        let operand = |of: &str| index_of(&schema, of, &at_of).map(|index| (shown[index], schema.field(index)));
        rows = match calculation {
            Calculation::RowNumber { name } => count(rows, named(name, &DataType::Int64), starts, None, false),
            Calculation::Rank { name, dense } => {
                count(rows, named(name, &DataType::Int64), starts, Some(new_ranks), *dense)
            }
            Calculation::RunningTotal { of, name } => {
                let (of, summed) = operand(of)?;
                require_number(summed, &at_of)?;
                running_total(rows, named(name, summed.data_type()), starts, of, at_of)
            }
            Calculation::Previous { of, name } => {
                let (of, taken) = operand(of)?;
                previous(rows, named(name, taken.data_type()), starts, of)
            }
            Calculation::Next { of, name } => {
                let (of, taken) = operand(of)?;
                next(rows, named(name, taken.data_type()), starts, of)
            }
            Calculation::FillDown { fields } => {
                for (index, filled) in
                    indices_of(&schema, fields, &format!("{setting}/fields"))?.into_iter().zip(added..)
                {
                    rows = fill_down(rows, schema.field(index).clone(), starts, shown[index]);
                    shown[index] = filled;
                }
                return Ok(Self { rows, shown, starts, new_ranks });
            }
        };
        shown.push(added);
        Ok(Self { rows, shown, starts, new_ranks })
    }
}

/// Numbers the rows of each partition. With `new_ranks`, a row that it does not mark has the number of the one before.
fn count(rows: Flow, made: Field, starts: usize, new_ranks: Option<usize>, dense: bool) -> Flow {
    let (mut number, mut rank) = (0, 0);
    rows.with_scanned(made, move |rows, _| {
        let ranks = (0..rows.num_rows()).map(|row| {
            if marks(rows, starts).value(row) {
                (number, rank) = (0, 0);
            }
            number += 1;
            if new_ranks.is_none_or(|place| marks(rows, place).value(row)) {
                rank = if dense { rank + 1 } else { number };
            }
            rank
        });
        Ok(Arc::new(Int64Array::from_iter_values(ranks)))
    })
}

fn running_total(rows: Flow, made: Field, starts: usize, of: usize, setting: String) -> Flow {
    let sum = Sum { starts, of, setting };
    match *made.data_type() {
        DataType::Int64 => sum.scan::<Int64Type>(rows, made, |_| true),
        DataType::Decimal128(_, scale) => {
            let made = made.with_data_type(DataType::Decimal128(MAX_DIGITS, scale));
            sum.scan::<Decimal128Type>(rows, made, |total| {
                Decimal128Type::is_valid_decimal_precision(total, MAX_DIGITS)
            })
        }
        DataType::Float64 => sum.scan::<Float64Type>(rows, made, f64::is_finite),
        _ => rows.with_scanned(made, move |rows, _| Ok(rows.column(of).clone())),
    }
}

struct Sum {
    starts: usize,
    of: usize,
    setting: String,
}

impl Sum {
    fn scan<T: ArrowPrimitiveType>(self, rows: Flow, made: Field, fits: fn(T::Native) -> bool) -> Flow {
        let (data_type, mut total) = (made.data_type().clone(), None::<T::Native>);
        rows.with_scanned(made, move |rows, _| {
            let too_large = || {
                let name = rows.schema_ref().field(self.of).name();
                let problem = Diagnostic::error(format!("the running total of `{name}` is too large for its type"));
                Failure::Failed(
                    problem.advise("Change it to a wider type in a Fields step first.").in_setting(&self.setting),
                )
            };
            let values = rows.column(self.of).as_primitive::<T>().iter().zip(marks(rows, self.starts).values());
            let totals = values.map(|(value, starts)| {
                total = match (total.filter(|_| !starts), value) {
                    (Some(total), Some(value)) => {
                        Some(total.add_checked(value).ok().filter(|sum| fits(*sum)).ok_or_else(too_large)?)
                    }
                    (total, value) => total.or(value),
                };
                Ok(total)
            });
            let totals: PrimitiveArray<T> = totals.collect::<Result<_, Failure>>()?;
            Ok(Arc::new(totals.with_data_type(data_type.clone())))
        })
    }
}

fn previous(rows: Flow, made: Field, starts: usize, of: usize) -> Flow {
    let mut carried = new_null_array(made.data_type(), 1);
    rows.with_scanned(made, move |rows, _| {
        let values = rows.column(of);
        let places = marks(rows, starts).values().iter().zip(0..).map(|(starts, before)| (!starts).then_some(before));
        take_from(&std::mem::replace(&mut carried, last_of(values)), values, places)
    })
}

fn next(rows: Flow, made: Field, starts: usize, of: usize) -> Flow {
    rows.with_scanned(made, move |rows, after| {
        let last_ends = after.is_none_or(|after| marks(after, starts).value(0));
        let ends = marks(rows, starts).values().iter().skip(1).chain([last_ends]);
        let places = ends.zip(1..).map(|(ends, next)| (!ends).then_some(next));
        take_from(rows.column(of), &after.unwrap_or(rows).column(of).slice(0, 1), places)
    })
}

fn fill_down(rows: Flow, made: Field, starts: usize, of: usize) -> Flow {
    let mut carried = new_null_array(made.data_type(), 1);
    rows.with_scanned(made, move |rows, _| {
        let (values, mut source) = (rows.column(of), 0);
        let places = (0..rows.num_rows()).map(|row| {
            if marks(rows, starts).value(row) || values.is_valid(row) {
                source = row as u32 + 1;
            }
            Some(source)
        });
        let filled = take_from(&carried, values, places)?;
        carried = last_of(&filled);
        Ok(filled)
    })
}

/// The values at these places of `first` followed by `second`.
fn take_from(
    first: &ArrayRef,
    second: &ArrayRef,
    places: impl Iterator<Item = Option<u32>>,
) -> Result<ArrayRef, Failure> {
    Ok(take(&concat(&[first, second])?, &places.collect::<UInt32Array>(), None)?)
}

fn last_of(values: &ArrayRef) -> ArrayRef {
    values.slice(values.len() - 1, 1)
}
