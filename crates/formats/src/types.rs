//! How Weft's types are held in Arrow.
//!
//! Each has an Arrow type of its own and needs no field metadata, which DataFusion drops on the way through many
//! expressions. That is why json is `LargeUtf8` and text is `Utf8`. Every field is nullable.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use weft_model::{Type, field::ValueType};

pub const TEXT: DataType = DataType::Utf8;
/// Each value is valid JSON text. JSON's `null` is held as an Arrow null.
pub const JSON: DataType = DataType::LargeUtf8;
pub const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

/// The most digits that a decimal holds.
pub const MAX_DIGITS: u8 = 38;
/// The places of a quotient, and of a value that is made a decimal with no scale given.
pub const OPEN_SCALE: i8 = 16;
/// A decimal with more places than this is spelled without its trailing zeros: `12.50`, but `3.5` for `7 / 2`.
pub const MAX_PADDED_SCALE: i8 = 9;

pub fn zoned_timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into()))
}

pub fn list_of(item: DataType) -> DataType {
    DataType::List(Arc::new(Field::new_list_field(item, true)))
}

pub fn data_type(kind: ValueType) -> DataType {
    match kind {
        ValueType::Text => TEXT,
        ValueType::Integer => DataType::Int64,
        ValueType::Decimal => DataType::Decimal128(MAX_DIGITS, OPEN_SCALE),
        ValueType::Float => DataType::Float64,
        ValueType::Boolean => DataType::Boolean,
        ValueType::Date => DataType::Date32,
        ValueType::Time => TIME,
        ValueType::Timestamp => TIMESTAMP,
        ValueType::ZonedTimestamp => zoned_timestamp(),
        ValueType::Binary => DataType::Binary,
        ValueType::Json => JSON,
    }
}

/// The type that a user sees, for any Arrow type.
pub fn type_of(data_type: &DataType) -> Type {
    use DataType::*;
    match data_type {
        Null => Type::Null,
        Boolean => Type::Boolean,
        LargeUtf8 => Type::Json,
        Date32 | Date64 => Type::Date,
        Time32(_) | Time64(_) => Type::Time,
        Timestamp(_, None) => Type::Timestamp,
        Timestamp(_, Some(_)) => Type::ZonedTimestamp,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Binary,
        Struct(_) | Map(..) => Type::Object,
        List(_) | LargeList(_) | FixedSizeList(..) | ListView(_) | LargeListView(_) => Type::List,
        Dictionary(_, value) => type_of(value),
        other if other.is_integer() => Type::Integer,
        other if other.is_floating() => Type::Float,
        other if other.is_numeric() => Type::Decimal,
        _ => Type::Text,
    }
}

/// Arrow fields as the designer shows them.
pub fn fields_of(fields: &Fields) -> Vec<weft_model::Field> {
    fields.iter().map(|field| field_of(field)).collect()
}

fn field_of(field: &Field) -> weft_model::Field {
    let children = match field.data_type() {
        DataType::Struct(fields) => fields_of(fields),
        DataType::List(item) => vec![field_of(item)],
        _ => Vec::new(),
    };
    weft_model::Field { name: field.name().clone(), kind: type_of(field.data_type()), children }
}
