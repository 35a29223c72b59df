//! A field's null count, range and histogram.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, Int64Array, StringArray},
    compute::{SortOptions, cast, sort_to_indices},
    datatypes::{DataType, Float64Type},
};
use indexmap::IndexMap;
use weft_formats::spell::to_text;
use weft_model::preview::{Bar, Profile};

use crate::values::quote;

const BARS: usize = 8;

pub fn profile(column: &ArrayRef) -> Profile {
    let nulls = Profile { nulls: column.logical_null_count() as u64, ..Profile::default() };
    let values = match column.as_list_opt::<i32>() {
        Some(list) => Arc::new(list.iter().map(|items| Some(items?.len() as i64)).collect::<Int64Array>()),
        None if column.data_type().is_nested() => return nulls,
        None => column.clone(),
    };
    let mut profile = describe(&values).map_or(nulls.clone(), |described| Profile { nulls: nulls.nulls, ..described });
    profile.histogram.iter_mut().filter(|_| column.data_type().is_nested()).for_each(|bar| bar.values = None);
    profile
}

fn describe(values: &ArrayRef) -> Option<Profile> {
    let sorted = sort_to_indices(values, Some(SortOptions::default().nulls_last()), None).ok()?;
    let sorted: Vec<usize> =
        sorted.values().iter().take(values.len() - values.logical_null_count()).map(|row| *row as usize).collect();
    let range = (quote(values, *sorted.first()?), quote(values, *sorted.last()?));
    let texts = to_text(values).ok()?;
    // For each value in order, its first row and its count.
    let mut counts: IndexMap<&str, (usize, u64)> = IndexMap::new();
    sorted.iter().for_each(|row| counts.entry(texts.value(*row)).or_insert((*row, 0)).1 += 1);
    let distinct = counts.len();
    let is_ordered = values.data_type().is_numeric() || values.data_type().is_temporal();
    let histogram = match is_ordered && distinct > BARS {
        true => ranges(values, &texts, &sorted)?,
        false => {
            if !is_ordered {
                counts.sort_by(|_, a, _, b| b.1.cmp(&a.1));
            }
            counts.values().take(BARS).map(|(row, count)| bar(values, &texts, [*row; 2], *count)).collect()
        }
    };
    Some(Profile { nulls: 0, distinct: Some(distinct as u64), range: Some(range), histogram })
}

/// Bars of equal width, each named by the least and the greatest value in it.
fn ranges(values: &ArrayRef, texts: &StringArray, sorted: &[usize]) -> Option<Vec<Bar>> {
    let numbers = if values.data_type().is_temporal() { cast(values, &DataType::Int64).ok()? } else { values.clone() };
    let numbers = cast(&numbers, &DataType::Float64).ok()?;
    let number = |row: &usize| numbers.as_primitive::<Float64Type>().value(*row);
    let (least, greatest) = (number(sorted.first()?), number(sorted.last()?));
    let bar_of = |row: &usize| (((number(row) - least) / (greatest - least) * BARS as f64) as usize).min(BARS - 1);
    let mut bars = vec![Bar { label: String::new(), count: 0, values: None }; BARS];
    for rows in sorted.chunk_by(|a, b| bar_of(a) == bar_of(b)) {
        bars[bar_of(&rows[0])] = bar(values, texts, [rows[0], *rows.last()?], rows.len() as u64);
    }
    Some(bars)
}

/// From the value of one row to that of another.
fn bar(values: &ArrayRef, texts: &StringArray, rows: [usize; 2], count: u64) -> Bar {
    const LONGEST: usize = 1000;
    let ([from, to], [least, greatest]) = (rows.map(|row| quote(values, row)), rows.map(|row| texts.value(row)));
    let label = if least == greatest { from } else { format!("{from} to {to}") };
    Bar { label, count, values: (least.len() <= LONGEST).then(|| (least.into(), greatest.into())) }
}
