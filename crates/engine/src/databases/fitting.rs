//! Which field goes to which column.

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use weft_connectors::database::{Dialect, Target, Writing};
use weft_model::{
    Diagnostic,
    catalogue::{Column, Table},
    diagnostic::unknown,
    field::{ValueType, position_of},
    steps::{WriteTable, write_table::WriteMode},
};

use super::{
    convert::convert,
    identities::{Identities, Owner, are_generated},
};
use crate::{
    faults::is_null,
    values::{batch_of, field, schema_of},
};

pub struct Fitting {
    pub writing: Writing,
    /// The field that stands in for the identity.
    pub stand_in: Option<usize>,
    /// For each column that is written, its field, and the table whose stand-ins that holds.
    sources: Vec<(usize, Option<Owner>)>,
    pub notes: Vec<Diagnostic>,
}

impl Fitting {
    /// `first` has the first rows, if there are any.
    pub fn new(
        step: &WriteTable,
        table: &Table,
        first: &RecordBatch,
        dialect: &dyn Dialect,
    ) -> Result<Self, Diagnostic> {
        let fields = first.schema_ref().fields();
        let place = |name: &str| position_of(name, fields.iter().map(|field| &**field.name()));
        let column_of = |place: usize| column_for(table, fields[place].name(), dialect);
        let is_generated = |place: &usize| {
            column_of(*place).is_ok_and(|it| it.is_identity && it.kind != ValueType::Text)
                && are_generated(first.column(*place))
        };
        let stand_in = step.identity.as_deref().and_then(place).or_else(|| (0..fields.len()).find(is_generated));
        let keys =
            if step.mode.needs_keys() { keys_of(step, table, first.schema_ref(), stand_in)? } else { Vec::new() };

        let (mut columns, mut sources, mut notes) = (Vec::<Column>::new(), Vec::new(), Vec::new());
        let others = (0..fields.len())
            .filter(|place| step.mode != WriteMode::Delete && !keys.contains(place) && Some(*place) != stand_in);
        for place in others.chain(keys.iter().copied()) {
            let column = column_of(place)?;
            if columns.iter().any(|other| other.name == column.name) {
                return Err(Diagnostic::error(format!("two fields go to the column `{}`", column.name))
                    .advise("Drop or rename one."));
            }
            if column.is_computed && !keys.contains(&place) {
                notes.push(Diagnostic::note(format!(
                    "the database works out the column `{}`, so its field is not written",
                    column.name
                )));
                continue;
            }
            columns.push(column);
            sources.push((place, None));
        }
        let (target, identity) =
            (Target { table: table.clone(), columns, keys: keys.len() }, stand_in.map(column_of).transpose()?);
        Ok(Self { writing: Writing { mode: step.mode, target, identity }, stand_in, sources, notes })
    }

    /// Notes the fields that refer to identities. `parents` are the step's own, as a field and its table.
    pub fn link(&mut self, place: &str, parents: &[(usize, Table)], identities: &Identities) {
        let Target { table, columns, .. } = &self.writing.target;
        for (column, (field, owner)) in columns.iter().zip(&mut self.sources) {
            let declared = table
                .foreign_keys
                .iter()
                .flat_map(|key| key.columns.iter().zip(&key.parent_columns).map(|pair| (pair, &key.parent)));
            let declared = declared
                .filter(|((own, _), _)| **own == column.name)
                .map(|((_, theirs), parent)| (parent, Some(theirs)));
            let named = parents.iter().filter(|(own, _)| own == field).map(|(_, parent)| (&parent.id, None));
            *owner = declared.chain(named).find_map(|(parent, wanted)| {
                let owner = (place.to_owned(), parent.clone());
                identities
                    .column_of(&owner)
                    .is_some_and(|given| wanted.is_none_or(|wanted| wanted == given))
                    .then_some(owner)
            });
        }
    }

    /// Whether a row may need the identity of the row just before it.
    pub fn refers_to_itself(&self) -> bool {
        self.sources.iter().any(|(_, owner)| owner.as_ref().is_some_and(|(_, id)| *id == self.writing.target.table.id))
    }

    /// The rows as the database takes them. Fails if any cannot be.
    pub fn fit(
        &self,
        rows: &RecordBatch,
        dialect: &dyn Dialect,
        identities: &Identities,
    ) -> Result<RecordBatch, Diagnostic> {
        let target = &self.writing.target;
        let mut converted = Vec::new();
        for (place, (column, (source, owner))) in target.columns.iter().zip(&self.sources).enumerate() {
            let in_column = |mut problem: Diagnostic| {
                problem.cause = format!("table `{}`, column `{}`: {}", target.table.id, column.name, problem.cause);
                problem
            };
            if place >= target.columns.len() - target.keys
                && (0..rows.num_rows()).any(|row| is_null(rows, *source, row))
            {
                return Err(in_column(Diagnostic::error("a key cannot be null")));
            }
            let values = owner.as_ref().map_or_else(
                || Ok(rows.column(*source).clone()),
                |owner| identities.translate(owner, rows.column(*source)),
            );
            converted.push(values.and_then(|values| convert(&values, column, dialect)).map_err(in_column)?);
        }
        let fields = target
            .columns
            .iter()
            .zip(&converted)
            .map(|(column, values)| field(&column.name, values.data_type().clone()));
        batch_of(&schema_of(fields), converted, rows.num_rows())
    }
}

fn column_for(table: &Table, name: &str, dialect: &dyn Dialect) -> Result<Column, Diagnostic> {
    if dialect.is_schemaless() {
        return Ok(Column { name: name.into(), ..Column::default() });
    }
    table.column(name).cloned().ok_or_else(|| {
        let mut problem = unknown("column", name, table.columns.iter().map(|column| &*column.name));
        problem.cause += &format!(" in the table `{}`", table.id);
        problem.advice = problem.advice.take().map(|advice| advice + " Rename or drop the field, with a Fields step.");
        problem
    })
}

fn keys_of(
    step: &WriteTable,
    table: &Table,
    fields: &SchemaRef,
    stand_in: Option<usize>,
) -> Result<Vec<usize>, Diagnostic> {
    let names: Vec<&str> = if step.keys.is_empty() {
        table.key.iter().map(|key| &**key).collect()
    } else {
        step.keys.iter().map(|key| &**key).collect()
    };
    let place = |name: &&str| {
        position_of(name, fields.fields().iter().map(|field| &**field.name())).filter(|place| Some(*place) != stand_in)
    };
    let keys = names.iter().map(place).collect::<Option<indexmap::IndexSet<_>>>().filter(|keys| !keys.is_empty());
    keys.map(Vec::from_iter).ok_or_else(|| {
        let cause = if names.is_empty() {
            format!("the table `{}` has no primary key", table.id)
        } else {
            format!("the rows do not hold the key {}", names.join(", "))
        };
        Diagnostic::error(cause).advise("Choose the fields by which a row is found.").in_setting("/keys")
    })
}
