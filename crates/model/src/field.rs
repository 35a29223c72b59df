//! The types of values, and the fields that a wire carries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    #[default]
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    ZonedTimestamp,
    Binary,
    Object,
    List,
    Json,
    /// Nothing but nulls has been seen.
    Null,
}

impl Type {
    pub fn word(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal => "decimal",
            Self::Float => "float",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Time => "time",
            Self::Timestamp => "timestamp",
            Self::ZonedTimestamp => "zoned timestamp",
            Self::Binary => "binary",
            Self::Object => "object",
            Self::List => "list",
            Self::Json => "json",
            Self::Null => "null",
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float)
    }

    pub fn is_nested(self) -> bool {
        matches!(self, Self::Object | Self::List)
    }
}

/// A type that a single value can be given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    #[default]
    Text,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    ZonedTimestamp,
    Binary,
    Json,
}

impl ValueType {
    /// The same type, unless it is an object, a list or null.
    pub fn of(kind: Type) -> Option<Self> {
        serde_json::to_value(kind).and_then(serde_json::from_value).ok()
    }
}

impl From<ValueType> for Type {
    fn from(value: ValueType) -> Self {
        match value {
            ValueType::Text => Self::Text,
            ValueType::Integer => Self::Integer,
            ValueType::Decimal => Self::Decimal,
            ValueType::Float => Self::Float,
            ValueType::Boolean => Self::Boolean,
            ValueType::Date => Self::Date,
            ValueType::Time => Self::Time,
            ValueType::Timestamp => Self::Timestamp,
            ValueType::ZonedTimestamp => Self::ZonedTimestamp,
            ValueType::Binary => Self::Binary,
            ValueType::Json => Self::Json,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Type,
    /// An object's fields, or a list's one item.
    pub children: Vec<Field>,
}

impl Field {
    /// The fields that a full stop after this one reaches. Those of a list are its items'.
    pub fn members(&self) -> &[Self] {
        match (self.kind, &self.children[..]) {
            (Type::List, [item]) => item.members(),
            (_, children) => children,
        }
    }
}

/// The position of the exact name, else of the one name that matches ignoring case.
pub fn position_of<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> Option<usize> {
    names.clone().into_iter().position(|name| name == wanted).or_else(|| {
        let wanted = wanted.to_lowercase();
        let mut alike = names.into_iter().enumerate().filter(|(_, name)| name.to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
    })
}

/// `wanted`, or the first of `wanted_2`, `wanted_3` and so on that is free.
pub fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|name| !is_taken(name)).expect("the numbers never end")
}
