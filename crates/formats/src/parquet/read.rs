//! Reads Parquet in Weft's types, with every digit.

use std::sync::{Arc, atomic::Ordering};

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, StructArray, make_array},
    compute::nullif,
    datatypes::{DataType, Decimal256Type, Field, FieldRef, Fields, Int64Type, Schema, SchemaRef, TimeUnit},
};
use parquet::basic::Type as PhysicalType;
use serde::de::IgnoredAny;
use weft_model::{Diagnostic, format::extension_of};

use super::{
    conform::conform_rows,
    file::OpenFile,
    stored::{children_of, has_spelling, leaves_of, map_leaves},
};
use crate::{
    read::{Meter, SourceFile, file::carried},
    spell::{column::cast, failure, in_field},
    types::{self, JSON, MAX_DIGITS, TEXT},
    write::existing::unpack,
};

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch, Diagnostic>> + Send>;

/// One Parquet file.
pub struct Table {
    name: String,
    file: OpenFile,
    size: u64,
    /// The places of the fields that are read.
    fields: Vec<usize>,
    /// The schemas that rows pass through: first single values get Weft's types, then maps do. None if verbatim.
    stages: Option<[SchemaRef; 2]>,
}

impl Table {
    /// With `verbatim`, rows keep the file's own types. Otherwise this reads the columns whose values may be too fine
    /// for Weft's types: where one is, times in nanoseconds become text, and decimals of over 38 digits become json.
    pub fn open(source: &SourceFile, verbatim: bool) -> Result<Self, Diagnostic> {
        let open = || {
            let unreadable =
                |error| carried(&error).unwrap_or_else(|| Diagnostic::error(format!("it cannot be read: {error}")));
            let mut content = source.open().map_err(unreadable)?;
            let size = source.stamp().map_or(0, |stamp| stamp.size);
            if let Some(compression) = extension_of(&source.name).1 {
                content = Box::new(unpack(content, compression).map_err(unreadable)?);
            }
            let file = OpenFile::new(content)?;
            let file = with_exact_int96(file)?;
            let stages = if verbatim { None } else { Some(stages_for(&file)?) };
            let fields = (0..file.schema().fields().len()).collect();
            Ok(Self { name: source.name.clone(), file, size, fields, stages })
        };
        open().map_err(|problem: Diagnostic| problem.in_file(&source.name))
    }

    pub fn schema(&self) -> SchemaRef {
        self.stages.as_ref().map_or(self.file.schema(), |[_, whole]| whole).clone()
    }

    pub fn without(mut self, is_left_out: impl Fn(&str) -> bool) -> Self {
        self.fields.retain(|place| !is_left_out(self.file.schema().field(*place).name()));
        let project = |stage: SchemaRef| Arc::new(stage.project(&self.fields).expect("the fields are the file's own"));
        Self { stages: self.stages.map(|stages| stages.map(project)), ..self }
    }

    /// The rows in order. It decodes on all cores, a batch at a time, and counts the file's bytes on the meter.
    pub fn batches(self, meter: &Meter) -> Batches {
        let total_rows = self.file.layout().file_metadata().num_rows().max(1) as f64;
        let bytes_read = meter.bytes_read.clone();
        Box::new(self.file.batches_of(self.fields.clone()).map(move |rows| {
            let rows = rows.and_then(|rows| self.normalise(rows)).map_err(|problem| problem.in_file(&self.name))?;
            bytes_read.fetch_add((self.size as f64 * rows.num_rows() as f64 / total_rows) as u64, Ordering::Relaxed);
            Ok(rows)
        }))
    }

    fn normalise(&self, rows: RecordBatch) -> Result<RecordBatch, Diagnostic> {
        let Some([with_maps, whole]) = &self.stages else { return Ok(rows) };
        let mut rows = conform_rows(&rows, with_maps)?;
        if rows.num_columns() > 0 {
            let fields = with_maps.fields().iter().zip(rows.columns());
            let columns =
                fields.map(|(field, column)| with_checked_json(column).map_err(|p| in_field(p, field.name())));
            rows = RecordBatch::try_new(rows.schema(), columns.collect::<Result<_, _>>()?).map_err(failure)?;
        }
        conform_rows(&rows, whole)
    }
}

/// Parquet does not check what it marks as JSON, and Weft's writers copy json as it is. JSON's `null` becomes null.
fn with_checked_json(values: &ArrayRef) -> Result<ArrayRef, Diagnostic> {
    if let Some(documents) = values.as_string_opt::<i64>() {
        let is_null = |document| serde_json::from_str::<Option<IgnoredAny>>(document).map(|value| value.is_none());
        let nulls: Result<BooleanArray, _> =
            documents.iter().map(|document| document.map(is_null).transpose()).collect();
        let nulls = nulls.map_err(|error| Diagnostic::error(format!("text that is marked as JSON is not: {error}")))?;
        return nullif(values, &nulls).map_err(failure);
    }
    if !leaves_of(children_of(values.data_type())).iter().any(|leaf| *leaf.data_type() == JSON) {
        return Ok(values.clone());
    }
    let data = values.to_data();
    let children = data.child_data().iter().map(|child| Ok(with_checked_json(&make_array(child.clone()))?.to_data()));
    let children = children.collect::<Result<_, Diagnostic>>()?;
    data.into_builder().child_data(children).build().map(make_array).map_err(failure)
}

/// The arrays that are Parquet's columns, in their order.
fn leaf_arrays(columns: &[ArrayRef]) -> Vec<ArrayRef> {
    let leaves = |column: &ArrayRef| match column.data_type() {
        DataType::Struct(_) => leaf_arrays(column.as_struct().columns()),
        DataType::List(_) => leaf_arrays(std::slice::from_ref(column.as_list::<i32>().values())),
        DataType::Map(..) => leaf_arrays(column.as_map().entries().columns()),
        _ => vec![column.clone()],
    };
    columns.iter().flat_map(leaves).collect()
}

/// The places of the fields that hold a wanted column, and the numbers of all those fields' columns.
fn fields_holding(file: &OpenFile, wanted: impl Fn(usize) -> bool) -> (Vec<usize>, Vec<usize>) {
    let (mut fields, mut columns, mut first) = (Vec::new(), Vec::new(), 0);
    for (position, field) in file.schema().fields().iter().enumerate() {
        let own = first..first + leaves_of(std::slice::from_ref(field)).len();
        first = own.end;
        if own.clone().any(&wanted) {
            fields.push(position);
            columns.extend(own);
        }
    }
    (fields, columns)
}

/// INT96 holds nanoseconds of any year. In 64 bits there is room for either, so the values decide.
fn with_exact_int96(file: OpenFile) -> Result<OpenFile, Diagnostic> {
    let stored = file.layout().file_metadata().schema_descr_ptr();
    let is_int96 =
        |column: usize| stored.columns().get(column).is_some_and(|c| c.physical_type() == PhysicalType::INT96);
    let (fields, columns) = fields_holding(&file, is_int96);
    if fields.is_empty() {
        return Ok(file);
    }
    let fine = file.with_int96_in(TimeUnit::Nanosecond)?;
    let (mut has_nanoseconds, mut has_far_dates) = (false, false);
    for (coarse_rows, fine_rows) in file.batches_of(fields.clone()).zip(fine.batches_of(fields)) {
        let pairs = leaf_arrays(coarse_rows?.columns()).into_iter().zip(leaf_arrays(fine_rows?.columns()));
        for ((coarse, fine), _) in pairs.zip(&columns).filter(|(_, column)| is_int96(**column)) {
            for (micros, nanos) in ticks_of(&coarse)?.into_iter().zip(ticks_of(&fine)?) {
                has_nanoseconds |= nanos != micros.wrapping_mul(1000);
                has_far_dates |= micros.checked_mul(1000).is_none();
            }
        }
    }
    match (has_nanoseconds, has_far_dates) {
        (false, _) => Ok(file),
        (true, false) => Ok(fine),
        (true, true) => Err(Diagnostic::error("its INT96 timestamps have nanoseconds, and years outside 1678 to 2261")
            .advise("Export it again with timestamps in microseconds.")),
    }
}

fn ticks_of(times: &ArrayRef) -> Result<Vec<i64>, Diagnostic> {
    Ok(cast(times, &DataType::Int64)?.as_primitive::<Int64Type>().iter().flatten().collect())
}

fn stages_for(file: &OpenFile) -> Result<[SchemaRef; 2], Diagnostic> {
    let leaves = leaves_of(file.schema().fields());
    let (fields, columns) = fields_holding(file, |column| may_be_too_fine(leaves[column].data_type()));
    let mut too_fine = vec![false; leaves.len()];
    if !fields.is_empty() {
        for rows in file.batches_of(fields) {
            for (values, &column) in leaf_arrays(rows?.columns()).iter().zip(&columns) {
                too_fine[column] = too_fine[column] || is_too_fine(values)?;
            }
        }
    }
    let mut too_fine = too_fine.into_iter();
    let values = map_leaves(file.schema().fields(), &mut |leaf| {
        Field::new(
            leaf.name(),
            weft_type(leaf, too_fine.next() == Some(true)),
            leaf.is_nullable() || *leaf.data_type() == JSON,
        )
    });
    let whole: Fields = values.iter().map(without_maps).collect();
    Ok([Arc::new(Schema::new(values)), Arc::new(Schema::new(whole))])
}

/// Rows of any Arrow types, which another program may have made. Unless `has_json`, large strings are text.
pub(crate) fn in_weft_types(rows: &RecordBatch, has_json: bool) -> Result<RecordBatch, Diagnostic> {
    let retyped = |rows: &RecordBatch, fields: Fields| conform_rows(rows, &Arc::new(Schema::new(fields)));
    let mut rows = rows.clone();
    if !has_json && rows.num_columns() > 0 {
        let as_text = map_leaves(rows.schema_ref().fields(), &mut |leaf| match leaf.data_type() {
            &JSON => leaf.clone().with_data_type(TEXT),
            DataType::Dictionary(_, values) if **values == JSON => leaf.clone().with_data_type(TEXT),
            _ => leaf.clone(),
        });
        rows = cast(&StructArray::from(rows), &DataType::Struct(as_text))?.as_struct().into();
    }
    let rows = retyped(&rows, super::stored::storable_fields(rows.schema_ref().fields()))?;
    for values in leaf_arrays(rows.columns()) {
        if is_too_fine(&values)? {
            return Err(Diagnostic::error("a time has nanoseconds, or a decimal has more than 38 digits"));
        }
    }
    let own_type = &mut |leaf: &Field| Field::new(leaf.name(), weft_type(leaf, false), leaf.is_nullable());
    let rows = retyped(&rows, map_leaves(rows.schema_ref().fields(), own_type))?;
    let rows = retyped(&rows, rows.schema_ref().fields().iter().map(without_maps).collect())?;
    let columns = rows.columns().iter().map(with_checked_json).collect::<Result<_, _>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
    RecordBatch::try_new_with_options(rows.schema(), columns, &options).map_err(failure)
}

fn may_be_too_fine(data_type: &DataType) -> bool {
    use {DataType::*, TimeUnit::Nanosecond};
    matches!(data_type, Timestamp(Nanosecond, _) | Time64(Nanosecond) | Decimal256(..))
}

fn is_too_fine(values: &ArrayRef) -> Result<bool, Diagnostic> {
    Ok(match values.as_primitive_opt::<Decimal256Type>() {
        Some(decimals) if decimals.scale() > MAX_DIGITS as i8 => true,
        Some(decimals) => decimals.validate_decimal_precision(MAX_DIGITS).is_err(),
        None => may_be_too_fine(values.data_type()) && ticks_of(values)?.iter().any(|ticks| ticks % 1000 != 0),
    })
}

fn weft_type(leaf: &Field, too_fine: bool) -> DataType {
    use DataType::*;
    match leaf.data_type() {
        Decimal256(..) if too_fine => JSON,
        _ if too_fine || has_spelling(leaf) => TEXT,
        Decimal32(precision, scale) | Decimal64(precision, scale) | Decimal256(precision, scale) => {
            Decimal128(MAX_DIGITS.min(*precision), *scale)
        }
        UInt64 => Decimal128(20, 0),
        Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 => Int64,
        Float16 | Float32 => Float64,
        Date64 => Date32,
        Time32(_) | Time64(_) => types::TIME,
        Timestamp(_, None) => types::TIMESTAMP,
        Timestamp(_, Some(_)) => types::zoned_timestamp(),
        Duration(_) => TEXT,
        LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        other => other.clone(),
    }
}

/// A map's keys are data, so it becomes json. Where they are not text, it becomes a list of keys with their values.
fn without_maps(field: &FieldRef) -> Field {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(without_maps).collect()),
        DataType::List(item) => types::list_of(without_maps(item).data_type().clone()),
        DataType::Map(entry, _) => match children_of(entry.data_type()) {
            [key, value] if *key.data_type() != TEXT => {
                let pair = vec![without_maps(key).with_name("key"), without_maps(value).with_name("value")];
                types::list_of(DataType::Struct(pair.into()))
            }
            _ => JSON,
        },
        other => other.clone(),
    };
    Field::new(field.name(), data_type, true)
}
