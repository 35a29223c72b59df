//! A settings struct's form, derived from its JSON Schema. The designer draws it, the docs list it, and checks and
//! renames walk it, so none of them needs to know a kind of step.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AssetKind, account::Purpose, format::Format};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    pub description: String,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// The key in the settings object. It is absent there while it has its default value.
    pub key: String,
    pub label: String,
    pub help: String,
    pub control: Control,
    /// It must not be empty when the pipeline runs.
    pub required: bool,
    /// It may be null, which mostly means "work it out".
    pub optional: bool,
    /// Few users need it.
    pub advanced: bool,
    /// The file formats to which it applies. Empty means all.
    pub formats: Vec<Format>,
    /// It applies only while the setting with this key, beside it, has this value.
    pub when: Option<(String, Value)>,
    /// What the account that it names must be good for.
    pub purpose: Option<Purpose>,
    /// What it is while it is absent, where the schema tells.
    pub default: Value,
    /// What an empty control stands for. That is null, unless the key cannot be absent.
    pub blank: Value,
}

/// What a text setting holds. Most are described in [`crate::setting`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextKind {
    Plain,
    Expression,
    /// An expression that is mostly just a field, and so is picked from a list.
    FieldOrExpression,
    Condition,
    Query,
    Field,
    RightField,
    NewName,
    PortName,
    SourcePath,
    TargetPath,
    RowText,
    Structure,
    Mapping,
    Pipeline,
    Account,
    Task,
    Application,
    Topic,
    Publication,
    Subscription,
    Environment,
    /// A table or view of the account that is named beside it.
    Table,
    /// SQL that a database runs.
    Statement,
    /// A table of the topic that the publication, subscription or topic beside it leads to.
    TopicTable,
    /// A record path.
    Records,
    /// A sheet of the workbook that the step reads.
    Sheet,
}

impl TextKind {
    const NAMES: [(Self, AssetKind); 9] = [
        (Self::Structure, AssetKind::Structure),
        (Self::Mapping, AssetKind::Mapping),
        (Self::Pipeline, AssetKind::Pipeline),
        (Self::Account, AssetKind::Account),
        (Self::Task, AssetKind::Task),
        (Self::Application, AssetKind::Application),
        (Self::Topic, AssetKind::Topic),
        (Self::Publication, AssetKind::Publication),
        (Self::Subscription, AssetKind::Subscription),
    ];

    /// The kind of asset that such a text names.
    pub fn named(self) -> Option<AssetKind> {
        Self::NAMES.into_iter().find_map(|(text, asset)| (text == self).then_some(asset))
    }

    pub fn naming(kind: AssetKind) -> Option<Self> {
        Self::NAMES.into_iter().find_map(|(text, asset)| (asset == kind).then_some(text))
    }

    /// Whether the whole text is SQL. All other text may embed `${...}`.
    pub fn is_sql(self) -> bool {
        matches!(self, Self::Expression | Self::FieldOrExpression | Self::Condition | Self::Query)
    }

    /// Whether its `${...}` may use the row, and so is left to the step.
    pub fn may_use_row(self) -> bool {
        matches!(
            self,
            Self::SourcePath
                | Self::TargetPath
                | Self::RowText
                | Self::Pipeline
                | Self::Account
                | Self::Table
                | Self::Statement
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Text(TextKind),
    Switch,
    /// A whole number from 0.
    Count,
    Choice(Vec<Choice>),
    List(Box<Control>),
    Group(Vec<Setting>),
    /// An object whose `tag` key holds the value of one of the choices, and that has that choice's settings.
    OneOf {
        tag: String,
        choices: Vec<Choice>,
    },
    /// Rows of cells, each text or null.
    Grid,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub help: String,
    pub settings: Vec<Setting>,
}

impl Control {
    /// The least value that it can hold.
    pub fn blank(&self) -> Value {
        match self {
            Self::Text(_) => "".into(),
            Self::Switch => false.into(),
            Self::Count => 0.into(),
            Self::Choice(choices) => choices.first().map(|first| first.value.clone()).into(),
            Self::List(_) | Self::Grid => Value::Array(Vec::new()),
            Self::Group(settings) => blanks(settings).collect(),
            Self::OneOf { tag, choices } => choices.first().map(|first| first.blank(tag)).into(),
        }
    }
}

impl Choice {
    /// A new object of this choice of a [`Control::OneOf`].
    pub fn blank(&self, tag: &str) -> Value {
        [(tag, Value::from(&*self.value))].into_iter().chain(blanks(&self.settings)).collect()
    }
}

fn blanks(settings: &[Setting]) -> impl Iterator<Item = (&str, Value)> {
    settings.iter().filter(|setting| !setting.blank.is_null()).map(|setting| (&*setting.key, setting.blank.clone()))
}

/// One value within a step's settings.
pub struct Found<'a> {
    /// A JSON pointer to it.
    pub pointer: String,
    /// The setting that it is, or of which it is an item.
    pub setting: &'a Setting,
    pub control: &'a Control,
    pub value: &'a Value,
}

impl Form {
    pub fn of<T: JsonSchema>() -> Self {
        let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
        let schema = generator.into_root_schema_for::<T>().to_value();
        Self { description: help(&schema), settings: settings(&schema) }
    }

    /// Every setting and list item, outer ones first. A setting that is absent is found as null.
    pub fn walk<'a>(&'a self, values: &'a Value) -> Vec<Found<'a>> {
        let mut found = Vec::new();
        walk_settings(&self.settings, "", values, &mut found);
        found
    }

    /// Lets `change` replace any text in the settings.
    pub fn map_texts(&self, values: &mut Value, mut change: impl FnMut(&str, TextKind, &str) -> Option<String>) {
        let texts = self.walk(values).into_iter().filter_map(|found| {
            let (kind, text) = found.text()?;
            change(&found.pointer, kind, text).map(|changed| (found.pointer, changed))
        });
        for (pointer, changed) in texts.collect::<Vec<_>>() {
            set(values, &pointer, changed.into());
        }
    }
}

impl<'a> Found<'a> {
    pub fn text(&self) -> Option<(TextKind, &'a str)> {
        match self.control {
            Control::Text(kind) => Some((*kind, self.value.as_str()?)),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        match self.value {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            _ => false,
        }
    }
}

/// Puts a value where a JSON pointer says, making the objects on the way. A list item must exist already.
pub fn set(values: &mut Value, pointer: &str, value: Value) -> Option<()> {
    let place = pointer.split('/').skip(1).try_fold(values, |within, key| match within {
        Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut within[key]),
        _ => None,
    })?;
    *place = value;
    Some(())
}

fn walk_settings<'a>(settings: &'a [Setting], pointer: &str, values: &'a Value, found: &mut Vec<Found<'a>>) {
    for setting in settings {
        walk_value(setting, &setting.control, format!("{pointer}/{}", setting.key), &values[&setting.key], found);
    }
}

fn walk_value<'a>(
    setting: &'a Setting,
    control: &'a Control,
    at: String,
    value: &'a Value,
    found: &mut Vec<Found<'a>>,
) {
    found.push(Found { pointer: at.clone(), setting, control, value });
    match control {
        Control::List(item) => {
            for (index, value) in value.as_array().into_iter().flatten().enumerate() {
                walk_value(setting, item, format!("{at}/{index}"), value, found);
            }
        }
        Control::Group(settings) => walk_settings(settings, &at, value, found),
        Control::OneOf { tag, choices } => {
            if let Some(choice) = choices.iter().find(|choice| value[tag] == *choice.value) {
                walk_settings(&choice.settings, &at, value, found);
            }
        }
        _ => {}
    }
}

fn settings(object: &Value) -> Vec<Setting> {
    let properties = object["properties"].as_object().into_iter().flatten();
    let editable = properties.filter(|(_, schema)| schema.get("const").is_none() && schema["x-hidden"] != true);
    let is_needed = |key: &str| object["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
    editable
        .map(|(key, schema)| Setting {
            key: key.clone(),
            label: label(schema, key),
            help: help(schema),
            control: control(schema),
            required: schema["x-required"] == true,
            optional: schema.get("anyOf").is_some() || has_type(schema, "null"),
            advanced: schema["x-advanced"] == true,
            formats: Vec::deserialize(&schema["x-formats"]).unwrap_or_default(),
            when: schema["x-when"].as_object().and_then(|when| when.clone().into_iter().next()),
            purpose: Purpose::deserialize(&schema["x-purpose"]).ok(),
            default: schema["default"].clone(),
            blank: if is_needed(key) { control(schema).blank() } else { Value::Null },
        })
        .collect()
}

fn control(schema: &Value) -> Control {
    if schema["x-control"] == "grid" {
        Control::Grid
    } else if let Ok(kind) = TextKind::deserialize(&schema["x-control"]) {
        Control::Text(kind)
    } else if let Some(not_null) = schema["anyOf"].get(0) {
        control(not_null)
    } else if let Some((tag, _)) = schema["oneOf"].get(0).and_then(tag_of) {
        Control::OneOf { tag: tag.into(), choices: choices(schema) }
    } else if schema.get("oneOf").or(schema.get("enum")).is_some() {
        Control::Choice(choices(schema))
    } else if has_type(schema, "array") {
        Control::List(Box::new(control(&schema["items"])))
    } else if has_type(schema, "object") {
        Control::Group(settings(schema))
    } else if has_type(schema, "boolean") {
        Control::Switch
    } else if has_type(schema, "integer") {
        Control::Count
    } else {
        Control::Text(TextKind::Plain)
    }
}

fn choices(schema: &Value) -> Vec<Choice> {
    let choice = |value: &str, described: &Value| Choice {
        value: value.into(),
        label: label(described, value),
        help: help(described),
        settings: settings(described),
    };
    if let Some(variants) = schema["oneOf"].as_array() {
        return variants.iter().flat_map(choices).collect();
    }
    match schema["const"].as_str().or(tag_of(schema).map(|(_, value)| value)) {
        Some(value) => vec![choice(value, schema)],
        None => {
            let values = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            values.map(|value| choice(value, &Value::Null)).collect()
        }
    }
}

/// The key and value that tell which variant an object is.
fn tag_of(variant: &Value) -> Option<(&str, &str)> {
    variant["properties"].as_object()?.iter().find_map(|(key, schema)| Some((&**key, schema["const"].as_str()?)))
}

fn has_type(schema: &Value, wanted: &str) -> bool {
    schema["type"] == wanted || schema["type"].as_array().is_some_and(|types| types.iter().any(|kind| kind == wanted))
}

fn label(schema: &Value, key: &str) -> String {
    let mut letters = key.chars().map(|c| if c == '_' { ' ' } else { c });
    let from_key = letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters);
    schema["title"].as_str().map_or_else(|| from_key.collect(), String::from)
}

fn help(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}
