//! Rows and their types, as a test's file spells them.

use std::{borrow::Cow, fmt};

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::value::RawValue;

use crate::{Field, Type, preview::Cell};

/// A JSON object, kept as it is spelled: its numbers keep every digit, and it stays on its one line of the file.
#[derive(Clone, Debug, Serialize)]
pub struct Row(Box<RawValue>);

impl Row {
    pub fn json(&self) -> &str {
        self.0.get()
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let row = Self(Deserialize::deserialize(deserializer)?);
        if !row.json().starts_with('{') {
            return Err(D::Error::custom(r#"a row must be an object, such as {"id": 1}"#));
        }
        // Reading it whole bounds its depth, for all that walk it later.
        match serde_json::from_str::<serde_json::Value>(row.json()) {
            Err(error) if error.to_string().starts_with("recursion limit") => {
                Err(D::Error::custom("this row nests more than 128 levels deep"))
            }
            _ => Ok(row),
        }
    }
}

impl JsonSchema for Row {
    fn schema_name() -> Cow<'static, str> {
        "Row".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object" })
    }
}

/// A JSON value, whole, with its numbers as they are spelled.
pub fn cell_of(json: &str) -> Cell {
    let parsed = match json.as_bytes().first() {
        Some(b'{') => serde_json::from_str::<IndexMap<String, &RawValue>>(json)
            .map(|entries| Cell::Object(entries.into_iter().map(|(key, value)| (key, cell_of(value.get()))).collect())),
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json)
            .map(|items| Cell::List(items.iter().map(|item| cell_of(item.get())).collect(), items.len())),
        Some(b'"') => serde_json::from_str(json).map(Cell::Text),
        Some(b't' | b'f') => Ok(Cell::Other(json.into())),
        Some(b'n') => Ok(Cell::Null),
        _ => Ok(Cell::Number(json.into())),
    };
    parsed.unwrap_or_else(|_| Cell::Other(json.into()))
}

pub type FieldTypes = IndexMap<String, FieldType>;

/// A type such as `"date"`, a list such as `["date"]`, or an object such as `{"due": "date"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = r#"a field's type must be a word such as "date", a list of one type, or an object"#)]
pub enum FieldType {
    List([Box<FieldType>; 1]),
    Object(FieldTypes),
    Value(Type),
}

impl FieldType {
    pub fn of_all(fields: &[Field]) -> FieldTypes {
        fields.iter().map(|field| (field.name.clone(), Self::of(field))).collect()
    }

    fn of(field: &Field) -> Self {
        match (field.kind, field.children.first()) {
            (Type::Object, _) => Self::Object(Self::of_all(&field.children)),
            (Type::List, Some(item)) => Self::List([Box::new(Self::of(item))]),
            (kind, _) => Self::Value(kind),
        }
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::List(_) => Type::List,
            Self::Object(_) => Type::Object,
            Self::Value(kind) => *kind,
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a field of type {}", self.kind().word())
    }
}
