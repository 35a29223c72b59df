//! Any Arrow array, unpacked once so that spelling a value costs one `match`.

use std::{collections::HashMap, ops::Range, sync::Arc};

use arrow::{
    array::{
        Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal256Array, LargeStringArray, StringArray,
        StructArray, UnionArray,
    },
    buffer::{NullBuffer, OffsetBuffer, ScalarBuffer},
    compute::{CastOptions, cast_with_options},
    datatypes::{
        DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, Time64NanosecondType, TimeUnit,
    },
    util::display::{ArrayFormatter, FormatOptions},
};
use weft_model::{
    Diagnostic, Structure, Type,
    format::DecimalMark,
    naming::{NAMED_FIELD, field_names},
    structure::Node,
};

use super::{Style, collect, date_format::DateFormat, failure, json};
use crate::types;

pub(crate) struct Column {
    nulls: Option<NullBuffer>,
    pub values: Values,
    pub style: Style,
}

pub(crate) enum Values {
    Null,
    Boolean(BooleanArray),
    Integer(ScalarBuffer<i64>),
    Decimal(ScalarBuffer<i128>, i8),
    WideDecimal(Decimal256Array),
    Float(ScalarBuffer<f64>),
    /// Kept apart because 0.1 in single precision is 0.10000000149011612 in double.
    Single(ScalarBuffer<f32>),
    Date(ScalarBuffer<i32>),
    /// Nanoseconds since midnight.
    Time(ScalarBuffer<i64>),
    Timestamp {
        ticks: ScalarBuffer<i64>,
        unit: TimeUnit,
        zoned: bool,
    },
    /// `plain` says that no text holds a control character, a double quote or a backslash.
    Text {
        texts: StringArray,
        plain: bool,
    },
    Json(LargeStringArray),
    Binary(BinaryArray),
    Object(Vec<Member>),
    List(Spans, Box<Column>),
    Map(Spans, Box<[Column; 2]>),
}

pub(crate) struct Member {
    pub name: String,
    /// `,"name":`
    pub json_key: Vec<u8>,
    /// The structure lets the field be absent, but not null.
    pub omit_null: bool,
    /// The field is a list whose items are the object's own keys.
    pub is_pattern: bool,
    pub column: Column,
}

/// Which items belong to each list.
pub(crate) struct Spans(OffsetBuffer<i32>);

impl Spans {
    #[inline]
    pub fn of(&self, row: usize) -> Range<usize> {
        (self.0[row] - self.0[0]) as usize..(self.0[row + 1] - self.0[0]) as usize
    }

    /// A slice of a list array keeps all the items of the whole.
    fn used(&self, items: &ArrayRef) -> ArrayRef {
        items.slice(self.0[0] as usize, (self.0[self.0.len() - 1] - self.0[0]) as usize)
    }
}

/// What a structure and the format options say about one value.
#[derive(Clone, Default)]
pub(crate) struct Guide<'a> {
    pub place: Option<(&'a Structure, &'a Node)>,
    pub defaults: Style,
}

impl<'a> Guide<'a> {
    pub fn node(&self) -> Option<&'a Node> {
        self.place.map(|(_, node)| node)
    }

    pub fn children(&self) -> &'a [Node] {
        self.place.map_or(&[], |(structure, node)| structure.children_of(node))
    }

    pub fn field_names(&self) -> Vec<String> {
        self.node().map_or_else(Vec::new, |parent| field_names(parent, self.children()))
    }

    pub fn at(&self, node: Option<&'a Node>) -> Self {
        Self { place: self.place.map(|(structure, _)| structure).zip(node), defaults: self.defaults.clone() }
    }

    /// Each field's position and node, in the structure's order. The fields that it lacks come last.
    pub fn arrange<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<(usize, Option<&'a Node>)> {
        let children = self.children();
        let mut ranks: HashMap<String, usize> = self.field_names().into_iter().zip(0..).collect();
        let names: Vec<_> = names.into_iter().collect();
        let mut fields: Vec<_> = names.iter().map(|name| ranks.remove(*name)).enumerate().collect();
        // A table's column `id` fills the attribute `@id`, unless another field does.
        for (position, rank) in fields.iter_mut().filter(|(_, rank)| rank.is_none() && !children.is_empty()) {
            *rank = ranks.remove(&format!("@{}", names[*position]));
        }
        fields.sort_by_key(|(_, rank)| rank.unwrap_or(usize::MAX));
        fields.into_iter().map(|(position, rank)| (position, rank.map(|rank| &children[rank]))).collect()
    }

    pub fn of_items(&self) -> Self {
        match self.node() {
            Some(node) if node.kind == Type::List => self.at(self.children().first()),
            _ => self.clone(),
        }
    }

    fn style(&self, data_type: &DataType) -> Result<Style, Diagnostic> {
        let Some(node) = self.node() else { return Ok(self.defaults.clone()) };
        let own_format = node.date_format.as_deref().map(DateFormat::new).transpose()?.map(Arc::new);
        Ok(Style {
            date_format: own_format.or_else(|| self.defaults.date_format.clone()),
            decimal_comma: node.decimal_mark.map_or(self.defaults.decimal_comma, |mark| mark == DecimalMark::Comma),
            scale: match node.kind {
                // With a scale, a float has no exponent and a whole number no point, as xs:decimal and xs:int demand.
                Type::Decimal => node.scale.or(data_type.is_floating().then_some(0)),
                Type::Integer if !data_type.is_integer() => Some(0),
                _ => None,
            },
            fixed_scale: node.fixed_scale,
        })
    }
}

impl Column {
    pub fn new(array: &dyn Array, guide: &Guide) -> Result<Self, Diagnostic> {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Ok(Self { nulls, values: Values::new(array, guide)?, style: guide.style(array.data_type())? })
    }

    pub fn nothing() -> Self {
        Self { nulls: None, values: Values::Null, style: Style::default() }
    }

    /// Other values, null where these are.
    pub fn with_values(&self, values: Values) -> Self {
        Self { nulls: self.nulls.clone(), values, style: self.style.clone() }
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

impl Values {
    fn new(array: &dyn Array, guide: &Guide) -> Result<Self, Diagnostic> {
        use DataType::*;
        let through = |simpler: &DataType| Self::new(&cast(array, simpler)?, guide);
        Ok(match array.data_type() {
            Null => Self::Null,
            Boolean => Self::Boolean(array.as_boolean().clone()),
            Int64 => Self::Integer(array.as_primitive::<Int64Type>().values().clone()),
            Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 => through(&Int64)?,
            UInt64 => through(&Decimal128(20, 0))?,
            Decimal32(_, scale) | Decimal64(_, scale) => through(&Decimal128(types::MAX_DIGITS, *scale))?,
            Decimal128(_, scale) => Self::Decimal(array.as_primitive::<Decimal128Type>().values().clone(), *scale),
            Decimal256(..) => Self::WideDecimal(array.as_primitive().clone()),
            Float64 => Self::Float(array.as_primitive::<Float64Type>().values().clone()),
            Float32 => Self::Single(array.as_primitive::<Float32Type>().values().clone()),
            Float16 => through(&Float32)?,
            Date32 => Self::Date(array.as_primitive::<Date32Type>().values().clone()),
            Date64 => through(&Date32)?,
            Time64(TimeUnit::Nanosecond) => Self::Time(array.as_primitive::<Time64NanosecondType>().values().clone()),
            Time32(_) | Time64(_) => through(&Time64(TimeUnit::Nanosecond))?,
            Timestamp(unit, zone) => {
                let ticks = cast(array, &Int64)?.as_primitive::<Int64Type>().values().clone();
                Self::Timestamp { ticks, unit: *unit, zoned: zone.is_some() }
            }
            Duration(_) | Interval(_) => Self::text(displayed(array)?),
            Utf8 => Self::text(array.as_string().clone()),
            Utf8View => through(&Utf8)?,
            LargeUtf8 => Self::Json(array.as_string().clone()),
            Binary => Self::Binary(array.as_binary().clone()),
            LargeBinary | BinaryView | FixedSizeBinary(_) => through(&Binary)?,
            Struct(_) => Self::Object(members(array.as_struct(), guide)?),
            List(_) => {
                let lists = array.as_list::<i32>();
                let spans = Spans(lists.offsets().clone());
                let items = Column::new(&spans.used(lists.values()), &guide.of_items())?;
                Self::List(spans, Box::new(items))
            }
            LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
                through(&List(item.clone()))?
            }
            Map(..) => {
                let maps = array.as_map();
                let spans = Spans(maps.offsets().clone());
                let [keys, values] = [maps.keys(), maps.values()].map(|a| Column::new(&spans.used(a), &guide.at(None)));
                Self::Map(spans, Box::new([keys?, values?]))
            }
            Dictionary(_, values) => through(values)?,
            RunEndEncoded(_, values) => through(values.data_type())?,
            Union(..) => Self::Json(union_as_json(array.as_union())?),
        })
    }

    fn text(texts: StringArray) -> Self {
        let plain = !json::needs_escapes(bytes_of(&texts));
        Self::Text { texts, plain }
    }
}

/// All the texts, end to end.
pub(crate) fn bytes_of(texts: &StringArray) -> &[u8] {
    let offsets = texts.value_offsets();
    &texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize]
}

pub(crate) fn members(object: &StructArray, guide: &Guide) -> Result<Vec<Member>, Diagnostic> {
    let member = |(position, node): (usize, Option<&Node>)| {
        let name = object.fields()[position].name().clone();
        let mut json_key = vec![b','];
        json::write_string(name.as_bytes(), &mut json_key);
        json_key.push(b':');
        let omit_null = node.is_some_and(|node| !node.nillable && !node.required);
        let is_pattern = is_pattern(&name, node);
        Ok(Member {
            name,
            json_key,
            omit_null,
            is_pattern,
            column: Column::new(object.column(position), &guide.at(node))?,
        })
    };
    guide.arrange(object.column_names()).into_iter().map(member).collect()
}

/// Whether the field's items are written under the names that they carry.
pub(crate) fn is_pattern(field: &str, node: Option<&Node>) -> bool {
    field.starts_with(NAMED_FIELD) || node.is_some_and(|node| node.name_pattern.is_some())
}

/// A cast that fails where Arrow's default would give null.
pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(failure)
}

fn displayed(array: &dyn Array) -> Result<StringArray, Diagnostic> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default()).map_err(failure)?;
    collect(array, |row, out| {
        out.extend_from_slice(formatter.value(row).try_to_string().map_err(failure)?.as_bytes());
        Ok(())
    })
}

fn union_as_json(union: &UnionArray) -> Result<LargeStringArray, Diagnostic> {
    let variant = |(id, _)| Ok((id, Column::new(union.child(id), &Guide::default())?));
    let variants: HashMap<i8, Column> = union.fields().iter().map(variant).collect::<Result<_, Diagnostic>>()?;
    collect(union, |row, out| variants[&union.type_id(row)].write_json(union.value_offset(row), out))
}
