//! How Arrow's types are stored in Parquet, and which they were when they come back.

use std::{collections::HashMap, sync::Arc};

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use parquet::{
    arrow::ArrowSchemaConverter,
    basic::{ConvertedType, LogicalType},
    errors::Result,
    schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr},
};

use crate::types::{JSON, MAX_DIGITS};

/// Arrow's own way to say that sixteen bytes are a UUID.
const UUID: (&str, &str) = ("ARROW:extension:name", "arrow.uuid");

pub(super) fn is_uuid(field: &Field) -> bool {
    field.metadata().get(UUID.0).is_some_and(|name| name == UUID.1)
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
    Field::new(field.name(), data_type, true).with_metadata(uuid_mark(is_uuid(field)))
}

fn uuid_mark(is_uuid: bool) -> HashMap<String, String> {
    is_uuid.then(|| (UUID.0.into(), UUID.1.into())).into_iter().collect()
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

/// The schema to write, with json and UUIDs marked as such.
pub(super) fn describe(schema: &Schema) -> Result<SchemaDescriptor> {
    let unmarked = ArrowSchemaConverter::new().with_coerce_types(true).convert(schema)?;
    mark(&unmarked.root_schema_ptr(), &mut leaves_of(schema.fields()).into_iter()).map(SchemaDescriptor::new)
}

fn mark<'a>(node: &TypePtr, leaves: &mut dyn Iterator<Item = &'a Field>) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let marked = match &**node {
        Type::GroupType { fields, .. } => {
            let fields = fields.iter().map(|field| mark(field, leaves)).collect::<Result<_>>()?;
            Type::GroupType { basic_info: info.clone(), fields }
        }
        Type::PrimitiveType { physical_type, type_length, .. } => {
            let logical_type = match leaves.next() {
                Some(leaf) if *leaf.data_type() == JSON => LogicalType::Json,
                Some(leaf) if is_uuid(leaf) && *type_length == 16 => LogicalType::Uuid,
                _ => return Ok(node.clone()),
            };
            let builder = Type::primitive_type_builder(info.name(), *physical_type).with_length(*type_length);
            builder.with_repetition(info.repetition()).with_logical_type(Some(logical_type)).build()?
        }
    };
    Ok(Arc::new(marked))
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
    let field = hinted.clone().with_data_type(data_type);
    let mut metadata = field.metadata().clone();
    metadata.extend(uuid_mark(column.logical_type_ref() == Some(&LogicalType::Uuid)));
    field.with_metadata(metadata)
}
