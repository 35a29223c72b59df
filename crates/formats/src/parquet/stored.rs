//! How Arrow's types are stored in Parquet, and which they were when they come back.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use parquet::{
    arrow::ArrowSchemaConverter,
    basic::{ConvertedType, LogicalType},
    errors::Result,
    schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr},
};

use crate::types::{JSON, MAX_DIGITS};

/// Keys of a field's metadata, for what Parquet says about a column and Arrow's type does not.
const UUID: &str = "uuid";
/// Twelve bytes of months, days and milliseconds. Arrow's own reading of them drops the months.
const INTERVAL: &str = "interval";
/// The parquet crate knows this one.
const TIME_IN_UTC: &str = "adjusted_to_utc";

fn is_marked(field: &Field, mark: &str, length: i32) -> bool {
    field.metadata().contains_key(mark) && *field.data_type() == DataType::FixedSizeBinary(length)
}

/// Whether the field's bytes are better shown as text.
pub(super) fn has_spelling(field: &Field) -> bool {
    is_marked(field, UUID, 16) || is_marked(field, INTERVAL, 12)
}

/// A UUID, or an interval as an ISO duration.
pub(super) fn spell_bytes(bytes: &[u8]) -> String {
    if let ([months, days, milliseconds], []) = bytes.as_chunks() {
        let [months, days, milliseconds] = [months, days, milliseconds].map(|part| u32::from_le_bytes(*part));
        return format!("P{months}M{days}DT{}S", f64::from(milliseconds) / 1000.0);
    }
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| hex.get(part).unwrap_or_default()).join("-")
}

/// The same fields, in types that every program reads from Parquet as what they are.
pub(super) fn storable_fields(fields: &Fields) -> Fields {
    fields.iter().map(|field| storable(field)).collect()
}

fn storable(field: &Field) -> Field {
    use DataType::*;
    let data_type = match field.data_type() {
        Dictionary(_, values) => return storable(&field.clone().with_data_type(DataType::clone(values))),
        RunEndEncoded(_, values) => return storable(&field.clone().with_data_type(values.data_type().clone())),
        Utf8View | Interval(_) => Utf8,
        LargeBinary | BinaryView => Binary,
        Date64 => Date32,
        Time32(_) => Time32(TimeUnit::Millisecond),
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        Decimal32(_, ..0) | Decimal64(_, ..0) | Decimal128(_, ..0) => Decimal128(MAX_DIGITS, 0),
        Decimal256(_, ..0) => Decimal256(76, 0),
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Union(..) => JSON,
        Struct(fields) if fields.is_empty() => JSON,
        Struct(fields) => Struct(storable_fields(fields)),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(Arc::new(storable(item).with_name(Field::LIST_FIELD_DEFAULT_NAME)))
        }
        Map(entry, sorted) => {
            let [key, value] = [0, 1].map(|part| storable(&children_of(entry.data_type())[part]));
            let pair = vec![key.with_name("key").with_nullable(false), value.with_name("value")];
            Map(Arc::new(Field::new_struct("key_value", pair, false)), *sorted)
        }
        other => other.clone(),
    };
    let mut marks = field.metadata().clone();
    marks.retain(|key, _| [UUID, INTERVAL, TIME_IN_UTC].contains(&key.as_str()));
    Field::new(field.name(), data_type, true).with_metadata(marks)
}

pub(super) fn children_of(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match data_type {
        Struct(fields) => fields,
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) | Map(item, _) => {
            std::slice::from_ref(item)
        }
        _ => &[],
    }
}

/// The fields that are Parquet's columns, in their order.
pub(super) fn leaves_of(fields: &[FieldRef]) -> Vec<&Field> {
    let mut leaves = Vec::new();
    for field in fields {
        match children_of(field.data_type()) {
            [] => leaves.push(&**field),
            children => leaves.extend(leaves_of(children)),
        }
    }
    leaves
}

/// The same tree, with each of Parquet's columns replaced in turn.
pub(super) fn map_leaves(fields: &[FieldRef], replace: &mut dyn FnMut(&Field) -> Field) -> Fields {
    use DataType::*;
    let map_field = |field: &FieldRef| {
        let children = map_leaves(children_of(field.data_type()), replace);
        let data_type = match field.data_type() {
            Struct(_) => Struct(children),
            List(_) | LargeList(_) | FixedSizeList(..) | ListView(_) | LargeListView(_) => List(children[0].clone()),
            Map(_, sorted) => Map(children[0].clone(), *sorted),
            _ => return replace(field),
        };
        Field::clone(field).with_data_type(data_type)
    };
    fields.iter().map(map_field).collect()
}

/// The schema to write, with json, UUIDs and intervals marked as such.
pub(super) fn describe(schema: &Schema) -> Result<SchemaDescriptor> {
    let unmarked = ArrowSchemaConverter::new().with_coerce_types(true).convert(schema)?;
    let mut leaves = leaves_of(schema.fields()).into_iter();
    let mut mark = |_: &Type| match leaves.next()? {
        leaf if *leaf.data_type() == JSON => Some((Some(LogicalType::Json), ConvertedType::JSON)),
        leaf if is_marked(leaf, UUID, 16) => Some((Some(LogicalType::Uuid), ConvertedType::NONE)),
        leaf if is_marked(leaf, INTERVAL, 12) => Some((None, ConvertedType::INTERVAL)),
        _ => None,
    };
    annotate(&unmarked.root_schema_ptr(), &mut mark).map(SchemaDescriptor::new)
}

/// The schema to read with, if it must differ from the file's so that intervals come as their bytes.
pub(super) fn without_intervals(stored: &SchemaDescriptor) -> Result<Option<SchemaDescriptor>> {
    let is_interval = |column: &Type| column.get_basic_info().converted_type() == ConvertedType::INTERVAL;
    if !stored.columns().iter().any(|column| is_interval(column.self_type())) {
        return Ok(None);
    }
    let root =
        annotate(&stored.root_schema_ptr(), &mut |leaf| is_interval(leaf).then_some((None, ConvertedType::NONE)))?;
    Ok(Some(SchemaDescriptor::new(root)))
}

type Annotation = (Option<LogicalType>, ConvertedType);

/// Offers each column in turn another annotation.
fn annotate(node: &TypePtr, annotation_of: &mut dyn FnMut(&Type) -> Option<Annotation>) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let annotated = match &**node {
        Type::GroupType { fields, .. } => {
            let fields = fields.iter().map(|field| annotate(field, annotation_of)).collect::<Result<_>>()?;
            Type::GroupType { basic_info: info.clone(), fields }
        }
        Type::PrimitiveType { physical_type, type_length, .. } => {
            let Some((logical, converted)) = annotation_of(node) else { return Ok(node.clone()) };
            let builder = Type::primitive_type_builder(info.name(), *physical_type).with_length(*type_length);
            builder
                .with_repetition(info.repetition())
                .with_logical_type(logical)
                .with_converted_type(converted)
                .build()?
        }
    };
    Ok(Arc::new(annotated))
}

/// The type to read a column in. Other programs' `LargeUtf8` is plain text, so only Parquet's own mark makes json.
pub(super) fn as_stored(hinted: &Field, column: &ColumnDescriptor) -> Field {
    let mut data_type = hinted.data_type();
    if let DataType::Dictionary(_, values) = data_type {
        data_type = values;
    }
    let data_type = match data_type {
        _ if column.converted_type() == ConvertedType::JSON => JSON,
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::Binary if column.converted_type() == ConvertedType::ENUM => DataType::Utf8,
        other => other.clone(),
    };
    let mark = match column.logical_type_ref() {
        Some(LogicalType::Uuid) => Some(UUID),
        Some(LogicalType::Time(time)) if time.is_adjusted_to_u_t_c => Some(TIME_IN_UTC),
        _ => (column.converted_type() == ConvertedType::INTERVAL).then_some(INTERVAL),
    };
    let mut metadata = hinted.metadata().clone();
    metadata.extend(mark.map(|mark| (mark, "")));
    hinted.clone().with_data_type(data_type).with_metadata(metadata)
}
