//! Many rows in one statement: by binary COPY, or else as one array for each column.

use std::pin::pin;

use arrow::{array::RecordBatch, datatypes::DataType};
use bytes::{BufMut, Bytes, BytesMut};
use futures::{SinkExt, TryStreamExt};
use tokio_postgres::{Client, types::Type};
use weft_model::catalogue::Column;

use super::{
    PostgresDialect,
    values::{self, Bound},
};
use crate::database::{Dialect, Fault, Result, Target, Value, sql};

/// Fewer rows than this are not worth COPY's extra round trips.
const FEWEST_TO_COPY: usize = 100;
const MESSAGE_BYTES: usize = 64 << 10;

pub async fn insert(client: &Client, target: &Target, rows: &RecordBatch) -> Result<()> {
    let binary_type = |(column, values): (&Column, &arrow::array::ArrayRef)| {
        let kind = values::native_type(&column.native)?.1.clone();
        (kind != Type::NUMERIC || *values.data_type() != DataType::LargeUtf8).then_some(kind)
    };
    let kinds: Option<Vec<Type>> = target.columns.iter().zip(rows.columns()).map(binary_type).collect();
    let is_worth_it = rows.num_rows() >= FEWEST_TO_COPY && !target.table.is_view && rows.num_columns() > 0;
    match kinds.filter(|_| is_worth_it) {
        Some(kinds) if !has_row_security(client, target).await? => copy(client, target, rows, &kinds).await,
        _ => run(client, &insertion(target, rows), target, rows).await.map(drop),
    }
}

/// COPY refuses a table whose policies apply to this user.
async fn has_row_security(client: &Client, target: &Target) -> Result<bool> {
    let name = PostgresDialect.table(&target.table.id);
    Ok(client.query_typed_one("SELECT row_security_active($1)", &[(&name, Type::TEXT)]).await?.try_get(0)?)
}

async fn copy(client: &Client, target: &Target, rows: &RecordBatch, kinds: &[Type]) -> Result<()> {
    let (table, columns) = (PostgresDialect.table(&target.table.id), sql::names(&PostgresDialect, &target.columns));
    let mut sink =
        pin!(client.copy_in::<_, Bytes>(&format!("COPY {table} ({columns}) FROM STDIN (FORMAT binary)")).await?);
    let mut message = BytesMut::from(&b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0"[..]);
    let mut misfit = None;
    for row in 0..rows.num_rows() {
        let start = message.len();
        message.put_i16(kinds.len() as i16);
        let mut cells = Value::row(rows, row).zip(kinds);
        // The copy is ended in good order all the same. The savepoint around it takes back the rows so far.
        if let Err(fault) = cells.try_for_each(|(value, kind)| values::write(&value, kind, &mut message)) {
            message.truncate(start);
            misfit = Some(fault);
            break;
        }
        if message.len() >= MESSAGE_BYTES {
            sink.feed(std::mem::replace(&mut message, BytesMut::with_capacity(MESSAGE_BYTES * 2)).freeze()).await?;
        }
    }
    message.put_i16(-1);
    sink.feed(message.freeze()).await?;
    sink.finish().await?;
    misfit.map_or(Ok(()), Err)
}

/// The rows as the table `s`, whose `n` counts them from 1.
fn source(rows: &RecordBatch) -> String {
    let numbered = |spell: fn(usize) -> String| sql::listed((1..=rows.num_columns()).map(spell), ", ");
    match rows.num_columns() {
        0 => format!("generate_series(1, {}) AS s(n)", rows.num_rows()),
        _ => format!(
            "unnest({}) WITH ORDINALITY AS s({}, n)",
            numbered(|n| format!("${n}")),
            numbered(|n| format!("c{n}"))
        ),
    }
}

fn cell(place: usize, column: &Column) -> String {
    match &*values::unsized_type(&column.native) {
        // The text of money depends on the server's locale.
        "money" => format!("s.c{}::numeric::money", place + 1),
        other => format!("s.c{}::{other}", place + 1),
    }
}

fn insertion(target: &Target, rows: &RecordBatch) -> String {
    let cells = sql::listed(target.columns.iter().enumerate().map(|(place, column)| cell(place, column)), ", ");
    let columns = match sql::names(&PostgresDialect, &target.columns) {
        none if none.is_empty() => none,
        names => format!("({names}) OVERRIDING SYSTEM VALUE"),
    };
    let table = PostgresDialect.table(&target.table.id);
    format!("INSERT INTO {table} {columns} SELECT {cells} FROM {} ORDER BY s.n", source(rows))
}

fn same_keys(target: &Target) -> String {
    let keys = target.columns.iter().enumerate().skip(target.columns.len() - target.keys);
    let equation =
        |(place, key): (usize, &Column)| format!("t.{} = {}", PostgresDialect.quote(&key.name), cell(place, key));
    sql::listed(keys.map(equation), " AND ")
}

fn readable(column: &Column) -> String {
    let cast = if values::native_type(&column.native).is_some() { "" } else { "::text" };
    format!("{}{cast}", PostgresDialect.quote(&column.name))
}

pub async fn insert_returning(
    client: &Client,
    target: &Target,
    rows: &RecordBatch,
    identity: &Column,
) -> Result<Vec<Value<'static>>> {
    let given =
        run(client, &format!("{} RETURNING {}", insertion(target, rows), readable(identity)), target, rows).await?;
    if given.len() != rows.num_rows() {
        return Err(Fault::Row("a trigger or rule kept the row out of the table".into()));
    }
    given.iter().map(|row| Ok(row.try_get::<_, Value>(0)?.into_owned())).collect()
}

pub async fn update(client: &Client, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
    let change = |(place, column): (usize, &Column)| {
        format!("{} = {}", PostgresDialect.quote(&column.name), cell(place, column))
    };
    let changes = sql::listed(target.split().0.iter().enumerate().map(change), ", ");
    let table = PostgresDialect.table(&target.table.id);
    count_matches(client, &format!("UPDATE {table} AS t SET {changes} FROM"), target, rows).await
}

pub async fn delete(client: &Client, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
    let table = PostgresDialect.table(&target.table.id);
    count_matches(client, &format!("DELETE FROM {table} AS t USING"), target, rows).await
}

async fn count_matches(client: &Client, start: &str, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
    let text = format!("{start} {} WHERE {} RETURNING s.n", source(rows), same_keys(target));
    let mut counts = vec![0; rows.num_rows()];
    for matched in run(client, &text, target, rows).await? {
        counts[matched.try_get::<_, i64>(0)? as usize - 1] += 1;
    }
    Ok(counts)
}

pub async fn find(
    client: &Client,
    target: &Target,
    keys: &RecordBatch,
    wanted: &Column,
) -> Result<Vec<Option<Value<'static>>>> {
    let (table, wanted) = (PostgresDialect.table(&target.table.id), readable(wanted));
    let text =
        format!("SELECT s.n, t.{wanted} FROM {} JOIN {table} AS t ON {} ORDER BY 2", source(keys), same_keys(target));
    let mut found = vec![None; keys.num_rows()];
    for row in run(client, &text, target, keys).await? {
        found[row.try_get::<_, i64>(0)? as usize - 1].get_or_insert(row.try_get::<_, Value>(1)?.into_owned());
    }
    Ok(found)
}

async fn run(client: &Client, text: &str, target: &Target, rows: &RecordBatch) -> Result<Vec<tokio_postgres::Row>> {
    let mut arrays = Vec::new();
    for (column, cells) in target.columns.iter().zip(rows.columns()) {
        let spell = |row| match Value::at(cells, row) {
            Value::Json(json) if column.native.ends_with("[]") => values::array_from_json(&json).or(Some(json.into())),
            value => values::spelled(&value),
        };
        arrays.push((Bound(Some(values::array_literal((0..rows.num_rows()).map(spell)))), Type::TEXT_ARRAY));
    }
    Ok(client.query_typed_raw(text, arrays).await?.try_collect().await?)
}
