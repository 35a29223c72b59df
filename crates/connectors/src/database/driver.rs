//! One open connection. A system gives the first few methods; the others are built on those, and it replaces the ones
//! that it can do faster, or that it has no SQL for.

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::future::try_join;
use tokio::sync::mpsc;
use weft_model::catalogue::{Column, Listed, Table, TableId};

use super::{
    Comparison, Dialect, Fault, Gather, Part, Result, Selection, Statement, Target, Test, Transaction, Value, sql,
};

/// Any call may be dropped half-way. The driver is then dropped too, which must roll back and should stop the work.
#[async_trait]
pub trait Driver: Send {
    fn dialect(&self) -> &'static dyn Dialect;

    /// The product and its version, such as `PostgreSQL 15.4`.
    async fn version(&mut self) -> Result<String>;

    /// The tables and views that are not the system's own.
    async fn tables(&mut self) -> Result<Vec<Listed>>;

    /// The table with exactly this name, with the schema filled in as in [`Self::tables`] and in foreign keys.
    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>>;

    /// Runs one statement and streams its rows.
    async fn query(&mut self, statement: &Statement, rows: Gather) -> Result<()>;

    /// Gives the number of rows that were matched, changed or not. With no values, the text may hold several statements.
    async fn execute(&mut self, statement: &Statement) -> Result<u64>;

    /// Whether a connection that has lain in the pool can be used again.
    async fn is_alive(&mut self) -> bool {
        self.version().await.is_ok()
    }

    async fn transaction(&mut self, action: Transaction) -> Result<()> {
        for text in self.dialect().transaction(action).into_iter().flat_map(|text| text.split("; ")) {
            self.execute(&Statement::plain(text)).await?;
        }
        Ok(())
    }

    /// Runs the statement for each row, with the row's values bound in order.
    async fn execute_each(&mut self, text: &str, rows: &RecordBatch) -> Result<Vec<u64>> {
        let (mut statement, mut counts) = (Statement::plain(text), Vec::new());
        for row in 0..rows.num_rows() {
            statement.values = Value::row(rows, row).map(Value::into_owned).collect();
            counts.push(self.execute(&statement).await?);
        }
        Ok(counts)
    }

    async fn select(&mut self, selection: &Selection<'_>, rows: Gather) -> Result<()> {
        self.query(&sql::select(self.dialect(), selection), rows).await
    }

    async fn create(&mut self, table: &Table) -> Result<()> {
        self.execute(&Statement::plain(sql::create(self.dialect(), table))).await.map(drop)
    }

    /// Refuses a table on which a write could not be taken back.
    async fn admit(&mut self, _table: &Table) -> Result<()> {
        Ok(())
    }

    /// Deletes every row, within the transaction.
    async fn clear(&mut self, table: &Table) -> Result<()> {
        self.execute(&Statement::plain(format!("DELETE FROM {}", self.dialect().table(&table.id)))).await.map(drop)
    }

    /// The place for the system's bulk path.
    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        self.execute_each(&sql::insert(self.dialect(), target, 1), rows).await.map(drop)
    }

    /// For a system with no savepoints: the rows that an insert is sure to refuse.
    async fn refusals(&mut self, _target: &Target, _rows: &RecordBatch) -> Result<Vec<(usize, Fault)>> {
        Ok(Vec::new())
    }

    /// Inserts the rows, and gives for each the value that the database put in `identity`.
    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        let dialect = self.dialect();
        let text = format!("{} RETURNING {}", sql::insert(dialect, target, 1), dialect.read_column(identity));
        let (mut statement, mut given) = (Statement::plain(text), Vec::new());
        for row in 0..rows.num_rows() {
            statement.values = Value::row(rows, row).map(Value::into_owned).collect();
            given.push(first_value(&collect(|rows| self.query(&statement, rows)).await?).unwrap_or(Value::Null));
        }
        Ok(given)
    }

    /// Gives for each row how many of the table's it matched. No two rows have the same keys, and no key is null.
    async fn update(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        self.execute_each(&sql::update(self.dialect(), target), rows).await
    }

    /// As [`Self::update`]. The rows hold only keys.
    async fn delete(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        self.execute_each(&sql::delete(self.dialect(), target), rows).await
    }

    /// For each row of keys, the value of `wanted` in the first of the table's rows that has them.
    async fn find(
        &mut self,
        target: &Target,
        keys: &RecordBatch,
        wanted: &Column,
    ) -> Result<Vec<Option<Value<'static>>>> {
        let mut found = Vec::new();
        for row in 0..keys.num_rows() {
            let tests = target.columns.iter().zip(Value::row(keys, row)).map(|(column, value)| Test {
                column,
                comparison: Comparison::Equal,
                values: vec![value.into_owned()],
            });
            let selection =
                Selection { table: &target.table, columns: vec![wanted], tests: tests.collect(), limit: Some(1) };
            found.push(first_value(&collect(|rows| self.select(&selection, rows)).await?));
        }
        Ok(found)
    }
}

/// All the rows of a small result.
pub async fn collect<F: Future<Output = Result<()>>>(read: impl FnOnce(Gather) -> F) -> Result<Vec<RecordBatch>> {
    let (sender, mut receiver) = mpsc::channel::<Part>(1);
    let received = async move {
        let mut batches = Vec::new();
        while let Some(part) = receiver.recv().await {
            batches.push(part.rows);
        }
        Ok::<_, Fault>(batches)
    };
    Ok(try_join(read(Gather::new(sender)), received).await?.1)
}

/// The values of a small result, such as a query of the catalogue.
pub async fn fetch(driver: &mut dyn Driver, statement: &Statement) -> Result<Vec<Vec<Value<'static>>>> {
    let mut all = Vec::new();
    for rows in collect(|rows| driver.query(statement, rows)).await? {
        all.extend((0..rows.num_rows()).map(|row| Value::row(&rows, row).map(Value::into_owned).collect()));
    }
    Ok(all)
}

/// The tables that a query of the catalogue gives: each row is a schema, a name, and a kind such as `VIEW`.
pub async fn listed_by(driver: &mut dyn Driver, query: &str) -> Result<Vec<Listed>> {
    let listed = |row: &Vec<Value>| Listed {
        id: TableId { schema: row[0].to_string(), name: row[1].to_string() },
        is_view: row[2].to_string().contains("VIEW"),
    };
    Ok(fetch(driver, &Statement::plain(query)).await?.iter().map(listed).collect())
}

/// The first value of a query's result, as text.
pub async fn single(driver: &mut dyn Driver, statement: &Statement) -> Result<String> {
    Ok(fetch(driver, statement).await?.iter().flatten().next().map(Value::to_string).unwrap_or_default())
}

fn first_value(batches: &[RecordBatch]) -> Option<Value<'static>> {
    let rows = batches.first().filter(|rows| rows.num_rows() > 0)?;
    Value::row(rows, 0).next().map(Value::into_owned)
}
