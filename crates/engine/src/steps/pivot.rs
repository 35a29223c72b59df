//! Group gives one row for each cell, sorted by the row that it belongs to. The cells are then spread over the fields.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, Int64Array, RecordBatch, UInt32Array},
    compute::{concat_batches, take, take_arrays},
    datatypes::{DataType, Field, Int64Type, SchemaRef},
};
use futures::{StreamExt, TryStreamExt};
use indexmap::{IndexMap, IndexSet};
use weft_formats::spell::to_text;
use weft_model::{
    Diagnostic,
    steps::{
        Group, Pivot,
        group::{Aggregate, Total},
    },
};

use super::{
    Open, Transform,
    demands::{new_name, require_number},
    only,
    unpivot::in_slices,
};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    faults::spell_values,
    flow::{Flow, Input, Opened, Shape, columns_at, fields_at, index_of, indices_of, others, with_field},
    partitions::{in_input_order, marks},
    stash::Spool,
    values::{batch_of, field, schema_of},
};

const MOST_FIELDS: usize = 2000;
/// About how many cells a batch of the result has.
const BATCH_CELLS: usize = 1 << 17;

/// A value that names a new field: as text, and for json also as it came, because `1` and `"1"` are two values.
type Name = (Option<String>, Option<String>);
type Names = IndexSet<Name>;

impl Open for Pivot {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let input = match only(inputs) {
            Ok(input) => input,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        let (names, values) =
            (index_of(&input.schema, &self.names, "/names")?, index_of(&input.schema, &self.values, "/values")?);
        let by = if self.by.is_empty() {
            others(&input.schema, &[names, values])
        } else {
            indices_of(&input.schema, &self.by, "/by")?
        };
        if matches!(self.total, Some(Aggregate::Sum | Aggregate::Average)) {
            require_number(input.schema.field(values), "/values")?;
        }
        let mut fields = fields_at(&input.schema, &by);
        let layout = Layout::after(by.len());
        let cells = cells_of(input.picked([by, vec![names, values]].concat())?, self.total, context)?;
        if context.mode == Mode::Check {
            return Ok(Opened::without_rows(Shape::Unknown));
        }
        let held = context.stash.hold(cells.batches).await.map_err(Failure::at_run_time)?;
        let names = layout.names_in(&held, self.total.is_none())?;
        for (name, _) in &names {
            let name = name.as_deref().map_or("(null)", |name| if name.is_empty() { "(empty)" } else { name });
            fields.push(field(new_name(name, &fields, context), cells.schema.field(layout.value).data_type().clone()));
        }
        let width = fields.len();
        let cells = Flow::new(cells.schema, held.replay()).with_starts(&layout.by)?.with_ends();
        let rows = layout.spread_all(cells, names, with_field(&schema_of(fields), field("#ordinal", DataType::Int64)));
        Ok(in_input_order(rows, width, (0..width).collect(), context)?.into())
    }
}

/// Groups by all fields but the last, which holds the values. Gives what [`Layout`] describes.
fn cells_of(rows: Flow, total: Option<Aggregate>, context: &Context) -> Result<Flow, Failure> {
    let (value, rows) = (rows.schema.fields().len() - 1, rows.numbered());
    let mut fields = fields_at(&rows.schema, &(0..value).collect::<Vec<_>>());
    let by_place = schema_of(
        rows.schema.fields().iter().enumerate().map(|(place, it)| Field::clone(it).with_name(format!("c{place}"))),
    );
    let totals = [(total.unwrap_or(Aggregate::First), value), (Aggregate::Count, value), (Aggregate::Min, value + 1)];
    let group = Group {
        by: (0..value).map(|place| format!("c{place}").as_str().into()).collect(),
        totals: totals
            .map(|(function, of)| Total { function, of: format!("c{of}").as_str().into(), ..Total::default() })
            .into(),
    };
    let grouped: Opened = group.transform(context, rows.trimmed_to(&by_place))?.into();
    let schema = grouped.shape.schema().expect("Group knows its fields").clone();
    fields.extend(fields_at(&schema, &[value, value + 1, value + 2]));
    Ok(Flow::new(schema, grouped.batches.map_ok(|(_, batch)| batch)).trimmed_to(&schema_of(fields)))
}

/// The places of a cell's fields.
struct Layout {
    by: Vec<usize>,
    name: usize,
    value: usize,
    count: usize,
    /// The number of the cell's first row in the input.
    first: usize,
}

impl Layout {
    fn after(keys: usize) -> Self {
        Self { by: (0..keys).collect(), name: keys, value: keys + 1, count: keys + 2, first: keys + 3 }
    }

    fn names_in(&self, cells: &Spool, must_be_single: bool) -> Result<Names, Failure> {
        let mut firsts: IndexMap<Name, i64> = IndexMap::new();
        for held in cells.0.iter() {
            let cells = held.get()?;
            if let Some(row) = integers(&cells, self.count).iter().position(|count| must_be_single && *count > 1) {
                let cell = spell_values(&cells, &[&self.by[..], &[self.name]].concat(), row);
                let problem = Diagnostic::error(format!("there is more than one value for {cell}"));
                return Err(Failure::Failed(
                    problem.advise("Choose a total, such as Sum or First.").in_setting("/total"),
                ));
            }
            for (name, first) in names_of(cells.column(self.name))?.into_iter().zip(integers(&cells, self.first)) {
                let earliest = firsts.entry(name).or_insert(*first);
                *earliest = (*earliest).min(*first);
            }
            if firsts.len() > MOST_FIELDS {
                let name = cells.schema_ref().field(self.name).name();
                let problem = Diagnostic::error(format!("`{name}` would give more than {MOST_FIELDS} fields"));
                return Err(Failure::Failed(
                    problem.advise("Choose a field with fewer values, or filter first.").in_setting("/names"),
                ));
            }
        }
        firsts.sort_by(|_, a, _, b| a.cmp(b));
        Ok(firsts.into_keys().collect())
    }

    /// The cells end with a field that marks the last of each row. Those of an unfinished row wait for the next batch.
    fn spread_all(self, cells: Flow, names: Names, schema: SchemaRef) -> Flow {
        let (mut waiting, ends) = (RecordBatch::new_empty(cells.schema.clone()), cells.schema.fields().len() - 1);
        let slices = in_slices(cells, (BATCH_CELLS / names.len().max(1)).max(names.len().min(256)));
        Flow::new(
            schema.clone(),
            slices.batches.map(move |batch| {
                let cells = concat_batches(waiting.schema_ref(), [&waiting, &batch?])?;
                let lasts: Vec<u32> = marks(&cells, ends).values().set_indices().map(|cell| cell as u32).collect();
                let whole = lasts.last().map_or(0, |last| *last as usize + 1);
                waiting = cells.slice(whole, cells.num_rows() - whole);
                self.spread(&cells.slice(0, whole), lasts, &names, &schema)
            }),
        )
    }

    fn spread(
        &self,
        cells: &RecordBatch,
        lasts: Vec<u32>,
        names: &Names,
        schema: &SchemaRef,
    ) -> Result<RecordBatch, Failure> {
        let (mut places, mut ordinals) = (vec![vec![None; lasts.len()]; names.len()], vec![i64::MAX; lasts.len()]);
        let mut row = 0;
        for (name, cell) in names_of(cells.column(self.name))?.into_iter().zip(0..) {
            let column = names.get_index_of(&name).expect("the names came from these cells");
            places[column][row] = Some(cell);
            ordinals[row] = ordinals[row].min(integers(cells, self.first)[cell as usize]);
            row += usize::from(cell == lasts[row]);
        }
        let mut columns = take_arrays(&columns_at(cells, &self.by), &UInt32Array::from(lasts), None)?;
        for places in places {
            columns.push(take(cells.column(self.value), &UInt32Array::from(places), None)?);
        }
        columns.push(Arc::new(Int64Array::from(ordinals)));
        Ok(batch_of(schema, columns, row)?)
    }
}

fn names_of(values: &ArrayRef) -> Result<Vec<Name>, Diagnostic> {
    let json = |row: usize| values.as_string_opt::<i64>().map(|json| json.value(row).into());
    let name = |(row, text): (usize, Option<&str>)| (text.map(String::from), text.and_then(|_| json(row)));
    Ok(to_text(values)?.iter().enumerate().map(name).collect())
}

fn integers(rows: &RecordBatch, place: usize) -> &[i64] {
    rows.column(place).as_primitive::<Int64Type>().values()
}
