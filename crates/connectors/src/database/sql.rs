//! The statements that every SQL database is sent. Names are quoted and values are bound.

use arrow::array::RecordBatch;
use weft_model::catalogue::{Column, Table};

use super::{Comparison, Dialect, Selection, Statement, Target, Test, Value};

pub fn listed(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(between)
}

pub fn names(dialect: &dyn Dialect, columns: &[Column]) -> String {
    listed(columns.iter().map(|column| dialect.quote(&column.name)), ", ")
}

pub fn select(dialect: &dyn Dialect, selection: &Selection) -> Statement {
    let (table, mut statement) = (selection.table, Statement::default());
    let columns = listed(selection.columns.iter().map(|column| dialect.read_column(column)), ", ");
    let name = dialect.table(&table.id);
    let mut text = format!("SELECT {columns} FROM {name}");
    let tests = listed(selection.tests.iter().map(|test| condition(dialect, test, &mut statement)), " AND ");
    if !tests.is_empty() {
        text += &format!(" WHERE {tests}");
    }
    // With the table's name before it, a key cannot be taken for a converted column of the same name.
    let key = listed(table.key.iter().map(|column| format!("{name}.{}", dialect.quote(column))), ", ");
    let order = if key.is_empty() { dialect.natural_order(table, !tests.is_empty()) } else { Some(key) };
    text.extend(order.map(|order| format!(" ORDER BY {order}")));
    statement.text = match selection.limit {
        Some(rows) => dialect.limited(text, rows.min(i64::MAX as u64)),
        None => text,
    };
    statement
}

fn condition(dialect: &dyn Dialect, test: &Test, statement: &mut Statement) -> String {
    let Test { column, comparison, values } = test;
    let bound = values.iter().map(|value| {
        statement.values.push(value.clone());
        dialect.bound(column, dialect.placeholder(statement.values.len()))
    });
    let (left, right) = (dialect.compared(column, values.first()), listed(bound, ", "));
    match comparison {
        Comparison::IsNull => format!("{left} IS NULL"),
        Comparison::IsNotNull => format!("{left} IS NOT NULL"),
        _ if values.is_empty() => "1 = 0".into(),
        Comparison::Equal if values.len() > 1 => format!("{left} IN ({right})"),
        Comparison::Equal => format!("{left} = {right}"),
        Comparison::NotEqual => format!("{left} <> {right}"),
        Comparison::Less => format!("{left} < {right}"),
        Comparison::AtMost => format!("{left} <= {right}"),
        Comparison::Greater => format!("{left} > {right}"),
        Comparison::AtLeast => format!("{left} >= {right}"),
    }
}

pub fn create(dialect: &dyn Dialect, table: &Table) -> String {
    let quoted = |names: &[String]| listed(names.iter().map(|name| dialect.quote(name)), ", ");
    let columns = table.columns.iter().map(|column| {
        let is_key = table.key.contains(&column.name);
        let native = if column.native.is_empty() { dialect.column_type(column, is_key) } else { column.native.clone() };
        format!("{} {native}{}", dialect.quote(&column.name), if column.required { " NOT NULL" } else { "" })
    });
    let key = (!table.key.is_empty()).then(|| format!("PRIMARY KEY ({})", quoted(&table.key)));
    let foreign_keys = table.foreign_keys.iter().map(|key| {
        let parent = dialect.table(&key.parent);
        format!("FOREIGN KEY ({}) REFERENCES {parent} ({})", quoted(&key.columns), quoted(&key.parent_columns))
    });
    format!("CREATE TABLE {} ({})", dialect.table(&table.id), listed(columns.chain(key).chain(foreign_keys), ", "))
}

/// An INSERT of so many rows, whose values are bound row after row.
pub fn insert(dialect: &dyn Dialect, target: &Target, rows: usize) -> String {
    let Target { table, columns, .. } = target;
    if columns.is_empty() {
        return dialect.insert_defaults(table);
    }
    let row = |row: usize| {
        let value = |(column, number)| dialect.bound(column, dialect.placeholder(number));
        format!("({})", listed(columns.iter().zip(row * columns.len() + 1..).map(value), ", "))
    };
    let values = listed((0..rows).map(row), ", ");
    format!("INSERT INTO {} ({}) VALUES {values}", dialect.table(&table.id), names(dialect, columns))
}

/// Cuts rows into those that one INSERT can take, as first row and count.
pub fn portions(rows: &RecordBatch, most_values: usize) -> Vec<(usize, usize)> {
    const MOST_ROWS: usize = 1000;
    const MOST_BYTES: usize = 1 << 20;
    let most_rows = if rows.num_columns() == 0 { 1 } else { (most_values / rows.num_columns()).clamp(1, MOST_ROWS) };
    let (mut portions, mut bytes) = (Vec::<(usize, usize)>::new(), 0);
    for row in 0..rows.num_rows() {
        let size: usize = Value::row(rows, row).map(|value| value.bytes()).sum();
        bytes += size;
        match portions.last_mut().filter(|(_, count)| *count < most_rows && bytes <= MOST_BYTES) {
            Some((_, count)) => *count += 1,
            None => {
                portions.push((row, 1));
                bytes = size;
            }
        }
    }
    portions
}

pub fn update(dialect: &dyn Dialect, target: &Target) -> String {
    let (changed, keys) = target.split();
    let (changes, keys) = (equations(dialect, changed, 1, ", "), equations(dialect, keys, changed.len() + 1, " AND "));
    format!("UPDATE {} SET {changes} WHERE {keys}", dialect.table(&target.table.id))
}

pub fn delete(dialect: &dyn Dialect, target: &Target) -> String {
    format!("DELETE FROM {} WHERE {}", dialect.table(&target.table.id), equations(dialect, &target.columns, 1, " AND "))
}

fn equations(dialect: &dyn Dialect, columns: &[Column], first: usize, between: &str) -> String {
    let equation = |(column, number): (&Column, usize)| {
        format!("{} = {}", dialect.quote(&column.name), dialect.bound(column, dialect.placeholder(number)))
    };
    listed(columns.iter().zip(first..).map(equation), between)
}
