//! The values that a database has given to parents, by the stand-ins that their children know them by.

use std::collections::HashMap;

use arrow::{
    array::{Array, ArrayRef, AsArray},
    datatypes::DataType,
};
use weft_connectors::database::{Value, array_of};
use weft_formats::spell::to_text;
use weft_model::{Diagnostic, catalogue::TableId};

/// A database's place, and a table in it.
pub type Owner = (String, TableId);

#[derive(Default)]
pub struct Identities(HashMap<Owner, Given>);

#[derive(Default)]
struct Given {
    column: String,
    values: HashMap<Box<str>, Value<'static>>,
}

impl Identities {
    /// From now on, what refers to this column holds stand-ins.
    pub fn begin(&mut self, owner: Owner, column: &str) {
        self.0.entry(owner).or_default().column = column.into();
    }

    pub fn column_of(&self, owner: &Owner) -> Option<&str> {
        self.0.get(owner).map(|given| &*given.column)
    }

    /// Fails if another row has the same stand-in, as their children could not be told apart.
    pub fn add(&mut self, owner: &Owner, stand_in: &str, value: Value<'static>) -> Result<(), Diagnostic> {
        let Some(given) = self.0.get_mut(owner) else { return Ok(()) };
        match given.values.insert(stand_in.into(), value.clone()) {
            Some(other) if other != value => {
                let problem = Diagnostic::error(format!(
                    "two rows of the table `{}` have {stand_in} for their identity",
                    owner.1
                ));
                Err(problem.advise("Give each its own, such as a generated key."))
            }
            _ => Ok(()),
        }
    }

    pub fn translate(&self, owner: &Owner, stand_ins: &ArrayRef) -> Result<ArrayRef, Diagnostic> {
        let translate = |stand_in: Option<&str>| {
            let Some(stand_in) = stand_in else { return Ok(Value::Null) };
            let found = self.0.get(owner).and_then(|given| given.values.get(stand_in)).cloned();
            found.ok_or_else(|| {
                Diagnostic::error(format!("its parent {stand_in} was not written to the table `{}`", owner.1))
            })
        };
        Ok(array_of(&to_text(stand_ins)?.iter().map(translate).collect::<Result<Vec<_>, _>>()?, &DataType::Null))
    }
}

/// Whether these are a mapping's generated keys, which are UUIDs of version 8.
pub fn are_generated(values: &dyn Array) -> bool {
    let first = values.as_string_opt::<i32>().and_then(|texts| texts.iter().flatten().next());
    first.is_some_and(|text| text.len() == 36 && text.get(13..15) == Some("-8"))
}
