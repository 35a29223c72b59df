//! SQL Server and Azure SQL.

mod bulk;
mod catalogue;
mod dialect;
mod login;
mod values;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use tiberius::{QueryItem, ToSql, error::Error};
use tokio::net::TcpStream;
use tokio_util::compat::Compat;
use weft_model::{
    account::SqlServer,
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use self::{dialect::TransactSql, values::Bound};
use super::{
    Dialect, Driver, Fault, Gather, Result, Selection, Statement, Target, Transaction, Value, causes, driver::single,
    fetch, sql,
};
use crate::Access;

/// Of the 2100 that a request takes, the statement and its declarations are two.
const MOST_VALUES: usize = 2098;

type Client = tiberius::Client<Compat<TcpStream>>;

pub async fn connect(access: &Access, settings: &SqlServer) -> Result<Box<dyn Driver>> {
    Ok(Box::new(Link(login::log_in(access, settings).await?)))
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        /// Overflows, conversions, nulls, constraints, duplicates and text that is too long.
        const OF_DATA: [u32; 15] = [220, 232, 241, 242, 245, 515, 547, 550, 2601, 2627, 2628, 8114, 8115, 8152, 8169];
        const FIRST_RAISED_BY_USERS: u32 = 50_000;
        match &error {
            Error::Server(refusal) if OF_DATA.contains(&refusal.code()) || refusal.code() >= FIRST_RAISED_BY_USERS => {
                Self::Row(refusal.message().into())
            }
            Error::Server(refusal) => Self::Statement(refusal.message().into()),
            Error::Io { message, .. } => Self::Lost(message.clone()),
            _ => Self::Statement(causes(&error)),
        }
    }
}

struct Link(Client);

impl Link {
    /// A batch of its own. What a call with values sets, such as a transaction or a temporary table, ends with it.
    async fn batch(&mut self, text: &str) -> Result<()> {
        Ok(self.0.simple_query(text).await?.try_for_each(async |_| Ok(())).await?)
    }

    /// Gives the first result. `known` has the columns where they are a table's.
    async fn read(&mut self, statement: &Statement, known: &[&Column], mut gather: Gather) -> Result<()> {
        let bound = statement.values.iter().map(Bound::of).collect::<Result<Vec<_>>>()?;
        let bound: Vec<&dyn ToSql> = bound.iter().map(|value| value as _).collect();
        let mut items = self.0.query(&*statement.text, &bound).await?;
        while let Some(item) = items.try_next().await? {
            match item {
                QueryItem::Metadata(result) if result.result_index() == 0 => {
                    let typed = |(place, column): (usize, &tiberius::Column)| {
                        (column.name().into(), values::typing_of(column.column_type(), known.get(place).copied()))
                    };
                    gather.start(result.columns().iter().enumerate().map(typed));
                }
                QueryItem::Row(row) if row.result_index() == 0 => {
                    for (place, (column, cell)) in row.cells().enumerate() {
                        let is_json = known.get(place).is_some_and(|known| known.kind == ValueType::Json);
                        gather.push(values::read(cell, column, is_json)?)?;
                    }
                    if gather.end_row() {
                        gather.send().await?;
                    }
                }
                _ => {}
            }
        }
        gather.finish().await
    }

    /// Refuses the values that the server would change without a word.
    async fn require_exact(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        for (column, cells) in target.columns.iter().zip(rows.columns()) {
            let all = || (0..rows.num_rows()).map(|row| Value::at(cells, row));
            all().try_for_each(|value| values::require_unrounded(&value, column))?;
            let Some(collation) = dialect::narrow_collation(column) else { continue };
            let mut letters: Vec<char> = all()
                .flat_map(|value| value.to_string().chars().filter(|letter| !letter.is_ascii()).collect::<Vec<_>>())
                .collect();
            letters.sort_unstable();
            letters.dedup();
            let letters = String::from_iter(letters);
            let round_trip = format!("SELECT CAST(CAST(@P1 COLLATE {collation} AS varchar(max)) AS nvarchar(max))");
            if !letters.is_empty() && single(self, &Statement::with_texts(round_trip, &[&letters])).await? != letters {
                return Err(Fault::Row(format!(
                    "the column `{}` cannot hold all of the characters {letters}",
                    column.name
                )));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Driver for Link {
    fn dialect(&self) -> &'static dyn Dialect {
        &TransactSql
    }

    async fn version(&mut self) -> Result<String> {
        let version = single(self, &Statement::plain("SELECT @@VERSION")).await?;
        Ok(version.split(['(', '\n']).next().unwrap_or_default().trim().into())
    }

    async fn tables(&mut self) -> Result<Vec<Listed>> {
        catalogue::tables(self).await
    }

    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>> {
        catalogue::describe(self, id).await
    }

    async fn query(&mut self, statement: &Statement, rows: Gather) -> Result<()> {
        self.read(statement, &[], rows).await
    }

    async fn select(&mut self, selection: &Selection<'_>, rows: Gather) -> Result<()> {
        self.read(&sql::select(&TransactSql, selection), &selection.columns, rows).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        if statement.values.is_empty() {
            self.batch(&statement.text).await?;
            let count = self.0.simple_query("SELECT @@ROWCOUNT").await?.into_row().await?;
            return Ok(count.and_then(|row| row.try_get::<i32, _>(0).ok()?).unwrap_or(0) as u64);
        }
        let bound = statement.values.iter().map(Bound::of).collect::<Result<Vec<_>>>()?;
        let bound: Vec<&dyn ToSql> = bound.iter().map(|value| value as _).collect();
        // The counts before the last are those of triggers.
        Ok(self.0.execute(&*statement.text, &bound).await?.rows_affected().last().copied().unwrap_or(0))
    }

    async fn transaction(&mut self, action: Transaction) -> Result<()> {
        match TransactSql.transaction(action) {
            Some(text) => self.batch(text).await,
            None => Ok(()),
        }
    }

    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        self.require_exact(target, rows).await?;
        if let Some(cells) = bulk::cells(target, rows) {
            return bulk::insert(&mut self.0, target, cells).await;
        }
        for (first, count) in sql::portions(rows, MOST_VALUES) {
            let values = (first..first + count).flat_map(|row| Value::row(rows, row)).map(Value::into_owned).collect();
            self.execute(&Statement { text: dialect::insertion(target, count), values }).await?;
        }
        Ok(())
    }

    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        self.require_exact(target, rows).await?;
        let (mut statement, mut given) = (Statement::plain(dialect::insertion_returning(target, identity)), Vec::new());
        for row in 0..rows.num_rows() {
            statement.values = Value::row(rows, row).map(Value::into_owned).collect();
            given.push(fetch(self, &statement).await?.into_iter().flatten().next().unwrap_or(Value::Null));
        }
        Ok(given)
    }

    async fn update(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        self.require_exact(target, rows).await?;
        self.execute_each(&sql::update(&TransactSql, target), rows).await
    }
}
