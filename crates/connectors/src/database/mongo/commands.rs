//! Commands, from the JSON that a step holds or from a selection.

use mongodb::bson::{Bson, Document, doc};
use weft_model::catalogue::Column;

use super::{
    ID,
    documents::{bson_of, equal_to, parse_json},
};
use crate::database::{Dialect, Fault, Result, Selection, Statement, Transaction};

const BOUND: &str = "$weftValue";

pub struct MongoDialect;

impl Dialect for MongoDialect {
    fn placeholder(&self, number: usize) -> String {
        format!(r#"{{"{BOUND}": {number}}}"#)
    }

    fn quote(&self, name: &str) -> String {
        serde_json::Value::from(name).to_string()
    }

    fn column_type(&self, _: &Column, _: bool) -> String {
        String::new()
    }

    fn has_schemas(&self) -> bool {
        false
    }

    fn is_schemaless(&self) -> bool {
        true
    }

    fn creating_commits(&self) -> bool {
        true
    }

    fn drop_table(&self, id: &weft_model::catalogue::TableId) -> String {
        format!(r#"{{"drop": {}}}"#, self.quote(&id.name))
    }

    fn transaction(&self, _: Transaction) -> Option<&'static str> {
        None
    }
}

pub fn parse(statement: &Statement) -> Result<Document> {
    let example = r#"such as {"find": "orders", "filter": {"total": {"$gt": ${least}}}}"#;
    match parse_json(&statement.text) {
        Ok(mut command @ Bson::Document(_)) => {
            bind(&mut command, statement).map(|()| command.as_document().cloned().unwrap_or_default())
        }
        _ => Err(Fault::Statement(format!("a statement for MongoDB is a command in JSON, {example}"))),
    }
}

fn bind(part: &mut Bson, statement: &Statement) -> Result<()> {
    match part {
        Bson::Document(hole)
            if let Some(value) =
                hole.get_i32(BOUND).ok().and_then(|number| statement.values.get(number as usize - 1)) =>
        {
            *part = bson_of(value)?;
            if has_key(part, |key| key.starts_with('$')) {
                return Err(Fault::Row(
                    "a value cannot hold a key that starts with `$`, which would be an operator".into(),
                ));
            }
            Ok(())
        }
        Bson::Document(document) => document.iter_mut().try_for_each(|(_, value)| bind(value, statement)),
        Bson::Array(items) => items.iter_mut().try_for_each(|item| bind(item, statement)),
        _ => Ok(()),
    }
}

fn has_key(part: &Bson, is_it: fn(&str) -> bool) -> bool {
    match part {
        Bson::Document(document) => document.iter().any(|(key, value)| is_it(key) || has_key(value, is_it)),
        Bson::Array(items) => items.iter().any(|item| has_key(item, is_it)),
        _ => false,
    }
}

/// A command that gives documents and changes nothing.
pub fn reading(statement: &Statement) -> Result<Document> {
    let mut command = parse(statement)?;
    let writes = command.values().any(|part| has_key(part, |key| ["$out", "$merge"].contains(&key)));
    match command.keys().next().map(String::as_str) {
        Some("find") => {}
        Some("aggregate") if !writes => _ = command.insert("cursor", doc! {}),
        _ => return Err(Fault::Statement("only `find`, and `aggregate` without `$out` or `$merge`, give rows".into())),
    }
    Ok(command)
}

/// All of its tests are for equality. With no columns, whole documents are read.
pub fn find(selection: &Selection) -> Result<Document> {
    let mut filter = Document::new();
    for test in &selection.tests {
        let wanted = test.values.first().map(bson_of).transpose()?;
        filter.insert(plain(&test.column.name)?, wanted.map_or(doc! { "$in": [] }.into(), equal_to));
    }
    let mut command = doc! { "find": &selection.table.id.name, "filter": filter, "sort": { ID: 1 } };
    command.extend(selection.limit.map(|rows| ("limit".into(), Bson::Int64(rows.min(i64::MAX as u64) as i64))));
    if !selection.columns.is_empty() {
        let mut wanted = doc! { ID: 0 };
        for column in &selection.columns {
            wanted.insert(plain(&column.name)?, 1);
        }
        command.insert("projection", wanted);
    }
    Ok(command)
}

pub fn plain(name: &str) -> Result<&str> {
    Some(name)
        .filter(|name| !name.starts_with('$'))
        .ok_or_else(|| Fault::Statement(format!("`{name}` would be an operator, not a field")))
}
