//! The table that a Write table step makes for its fields.

use arrow::datatypes::{DataType, Schema};
use weft_connectors::database::{self, Fault, Intent, Session};
use weft_formats::types::type_of;
use weft_model::{
    Type,
    catalogue::{Column, ForeignKey, Table},
    field::{ValueType, position_of},
    steps::WriteTable,
};

use super::transactions::Lease;

pub async fn create(lease: &mut Lease, name: &str, step: &WriteTable, fields: &Schema) -> database::Result<Table> {
    let table = outline(lease, name, step, fields).await?;
    let (dialect, id) = (lease.dialect(), table.id.clone());
    if let Some(long) = table
        .columns
        .iter()
        .map(|column| &column.name)
        .chain([&id.name])
        .find(|name| name.len() > dialect.longest_name())
    {
        return Err(Fault::Statement(format!("the name `{long}` has more than {} bytes", dialect.longest_name())));
    }
    if dialect.creating_commits() {
        let mut aside = Session::open(&lease.access, Intent::Write).await?;
        aside.create(&table).await?;
        aside.release();
        lease.transaction().into_iter().for_each(|transaction| transaction.done.lock().made_aside.push(id.clone()));
    } else {
        lease.create(&table).await?;
    }
    let made = lease.describe(&id).await?.ok_or_else(|| Fault::Statement("it was made, but cannot be found".into()))?;
    lease.transaction().into_iter().for_each(|transaction| _ = transaction.done.lock().fresh.insert(made.id.clone()));
    Ok(made)
}

async fn outline(session: &mut Session, name: &str, step: &WriteTable, fields: &Schema) -> database::Result<Table> {
    let place = |name: &str| position_of(name, fields.fields().iter().map(|field| &**field.name()));
    let column = |field: &arrow::datatypes::FieldRef| Column {
        name: field.name().clone(),
        kind: match type_of(field.data_type()) {
            Type::Null => ValueType::Text,
            other => ValueType::of(other).unwrap_or(ValueType::Json),
        },
        scale: if let DataType::Decimal128(_, scale) = field.data_type() { Some(*scale as u8) } else { None },
        ..Column::default()
    };
    let mut table =
        Table { id: session.id_of(name), columns: fields.fields().iter().map(column).collect(), ..Table::default() };
    let identity = step.identity.as_deref().and_then(place);
    let key =
        identity.map_or_else(|| step.keys.iter().filter_map(|key| place(key)).collect(), |identity| vec![identity]);
    for place in key {
        let column = &mut table.columns[place];
        if identity.is_some() {
            (column.kind, column.is_identity) = (ValueType::Integer, true);
        }
        column.required = true;
        table.key.push(column.name.clone());
    }
    for (place, parent) in step.parents.iter().filter_map(|parent| Some((place(&parent.field)?, parent))) {
        let parent = if parent.table == name { table.clone() } else { session.table(&parent.table).await? };
        let [key] = &parent.key[..] else { continue };
        if let Some(key) = parent.column(key) {
            let column = &mut table.columns[place];
            (column.kind, column.native) = (key.kind, key.native.clone());
            table.foreign_keys.push(ForeignKey {
                columns: vec![column.name.clone()],
                parent: parent.id.clone(),
                parent_columns: vec![key.name.clone()],
            });
        }
    }
    Ok(table)
}
