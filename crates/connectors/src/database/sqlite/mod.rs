//! SQLite. Its calls block, so each runs on a thread that may.

mod catalogue;
mod values;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::executor::block_on;
use parking_lot::Mutex;
use rusqlite::{Batch, Connection, ErrorCode, InterruptHandle, OpenFlags, fallible_iterator::FallibleIterator};
use weft_model::{
    account::Sqlite,
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use super::{
    Agreement, Comparison, Dialect, Driver, Fault, Gather, Intent, Result, Statement, Test, Transaction, Value,
    usual_agreement,
};
use crate::Access;

const PAUSE: Duration = Duration::from_millis(5);
/// A minute of waiting for another program's lock.
const MOST_PAUSES: i32 = 12_000;

pub fn path_of(access: &Access, settings: &Sqlite) -> PathBuf {
    let path = access.folder.join(&settings.file);
    // SQLite takes a relative name that starts with `file:` for a URI.
    std::path::absolute(&path).unwrap_or(path)
}

pub async fn connect(access: &Access, settings: &Sqlite, intent: Intent) -> Result<Box<dyn Driver>> {
    let path = path_of(access, settings);
    let is_new = !path.exists();
    if is_new && intent == Intent::Read {
        let problem = access.problem(format!("there is no file {}", settings.file));
        return Err(problem
            .advise("Check the path. A new database is made by the first run that writes to it.")
            .into());
    }
    let is_dropped = Arc::new(AtomicBool::new(false));
    let opened = tokio::task::spawn_blocking(move || {
        if let Some(folder) = path.parent().filter(|_| is_new) {
            fs::create_dir_all(folder).map_err(|error| Fault::Statement(format!("no folder can be made: {error}")))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let flags = if is_new { flags | OpenFlags::SQLITE_OPEN_CREATE } else { flags };
        let (mut connection, gives_up) = (Connection::open_with_flags(&path, flags)?, is_dropped.clone());
        connection.busy_handler(Some(move |pauses| {
            std::thread::sleep(PAUSE);
            pauses < MOST_PAUSES && !gives_up.load(Relaxed)
        }))?;
        let (interrupt, identity) = (connection.get_interrupt_handle(), identity_of(&path));
        Ok::<_, Fault>(File { connection: Arc::new(Mutex::new(connection)), interrupt, is_dropped, path, identity })
    });
    Ok(Box::new(opened.await??))
}

struct File {
    connection: Arc<Mutex<Connection>>,
    interrupt: InterruptHandle,
    is_dropped: Arc<AtomicBool>,
    path: PathBuf,
    identity: Option<(u64, Option<SystemTime>)>,
}

/// What changes when another file takes this one's place.
fn identity_of(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    let facts = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let number = std::os::unix::fs::MetadataExt::ino(&facts);
    #[cfg(not(unix))]
    let number = 0;
    Some((number, facts.created().ok()))
}

impl File {
    async fn with<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.connection.clone();
        tokio::task::spawn_blocking(move || work(&connection.lock())).await?
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.is_dropped.store(true, Relaxed);
        self.interrupt.interrupt();
    }
}

#[async_trait]
impl Driver for File {
    fn dialect(&self) -> &'static dyn Dialect {
        &SqliteDialect
    }

    async fn version(&mut self) -> Result<String> {
        // Any file opens. Only reading it tells whether it is a database.
        self.tables().await.map(|_| format!("SQLite {}", rusqlite::version()))
    }

    async fn is_alive(&mut self) -> bool {
        identity_of(&self.path) == self.identity
    }

    async fn tables(&mut self) -> Result<Vec<Listed>> {
        self.with(|connection| Ok(catalogue::tables(connection)?)).await
    }

    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>> {
        let name = id.name.clone();
        self.with(move |connection| Ok(catalogue::describe(connection, &name)?)).await
    }

    async fn query(&mut self, statement: &Statement, rows: Gather) -> Result<()> {
        let statement = statement.clone();
        self.with(move |connection| read(connection, &statement, rows)).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        let Statement { text, values } = statement.clone();
        self.with(move |connection| {
            let (mut script, mut changed) = (Batch::new(connection, &text), 0);
            while let Some(mut prepared) = script.next()? {
                changed += run(connection, &mut prepared, &values)?;
            }
            Ok(changed)
        })
        .await
    }

    async fn execute_each(&mut self, text: &str, rows: &RecordBatch) -> Result<Vec<u64>> {
        let (text, rows) = (text.to_owned(), rows.clone());
        self.with(move |connection| {
            let mut prepared = connection.prepare_cached(&text)?;
            let each = |row| run(connection, &mut prepared, &Value::row(&rows, row).collect::<Vec<_>>());
            (0..rows.num_rows()).map(each).collect()
        })
        .await
    }
}

fn bind(prepared: &mut rusqlite::Statement, values: &[Value]) -> Result<()> {
    for place in 0..prepared.parameter_count() {
        let unbound = || Fault::Statement("a placeholder has no value: write values as ${...}".into());
        prepared.raw_bind_parameter(place + 1, values::stored(values.get(place).ok_or_else(unbound)?)?)?;
    }
    Ok(())
}

/// Gives the number of rows that the statement changed.
fn run(connection: &Connection, prepared: &mut rusqlite::Statement, values: &[Value]) -> Result<u64> {
    bind(prepared, values)?;
    let (before, mut rows) = (connection.total_changes(), prepared.raw_query());
    while rows.next()?.is_some() {}
    // `changes` keeps its value over a statement that changes nothing, and leaves out a view's triggers.
    Ok(if connection.total_changes() == before { 0 } else { connection.changes().max(1) })
}

fn read(connection: &Connection, statement: &Statement, mut gather: Gather) -> Result<()> {
    let mut prepared = connection.prepare_cached(&statement.text)?;
    if prepared.column_count() == 0 {
        return Err(Fault::Statement("this statement gives no rows, so it is one for Execute".into()));
    }
    bind(&mut prepared, &statement.values)?;
    let (mut rows, mut kinds) = (prepared.raw_query(), Vec::new());
    // The first step prepares the statement again if a table has changed, so its columns are known only then.
    let mut row = rows.next()?;
    let mut start = |prepared: &rusqlite::Statement, gather: &mut Gather| {
        let declared = |column: &rusqlite::Column| column.decl_type().unwrap_or_default().to_owned();
        kinds = prepared.columns().map(|column| values::kind_of(&declared(&column))).collect();
        gather.start(prepared.columns().map(|column| (column.name().into(), values::typing_of(&declared(&column)))));
    };
    let Some(first) = row else {
        drop(rows);
        start(&prepared, &mut gather);
        return block_on(gather.finish());
    };
    start(first.as_ref(), &mut gather);
    while let Some(cells) = row {
        for (place, kind) in kinds.iter().enumerate() {
            gather.push(values::read(cells.get_ref(place)?, *kind))?;
        }
        if gather.end_row() {
            block_on(gather.send())?;
        }
        row = rows.next()?;
    }
    block_on(gather.finish())
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig), error) => {
                Self::Row(error.to_string())
            }
            (Some(ErrorCode::DatabaseBusy), _) => Self::Statement("another program keeps the database locked".into()),
            (_, rusqlite::Error::SqlInputError { msg, .. }) => Self::Statement(msg),
            (_, error) => Self::Statement(error.to_string()),
        }
    }
}

struct SqliteDialect;

impl Dialect for SqliteDialect {
    fn placeholder(&self, number: usize) -> String {
        format!("?{number}")
    }

    fn column_type(&self, column: &Column, is_key: bool) -> String {
        match column.kind {
            ValueType::Decimal => return format!("DECIMAL(38,{})", column.scale.unwrap_or(0)),
            // A key of the type INTEGER makes up a number for a null.
            ValueType::Integer if is_key && !column.is_identity => "BIGINT",
            ValueType::Integer => "INTEGER",
            ValueType::Text => "TEXT",
            ValueType::Float => "REAL",
            ValueType::Boolean => "BOOLEAN",
            ValueType::Date => "DATE",
            ValueType::Time => "TIME",
            ValueType::Timestamp => "TIMESTAMP",
            ValueType::ZonedTimestamp => "TIMESTAMPTZ",
            ValueType::Binary => "BLOB",
            // Without TEXT, a document that is a long number would be rounded.
            ValueType::Json => "JSON TEXT",
        }
        .into()
    }

    fn has_schemas(&self) -> bool {
        false
    }

    fn takes_any_type(&self, column: &Column) -> bool {
        values::kind_of(&column.native).is_none()
    }

    /// A numeric column would round the text of a decimal that no float holds. It leaves a blob alone.
    fn bound(&self, column: &Column, value: String) -> String {
        match column.kind {
            ValueType::Decimal => format!("iif(typeof({value}) = 'text', CAST({value} AS BLOB), {value})"),
            _ => value,
        }
    }

    fn natural_order(&self, table: &Table, _: bool) -> Option<String> {
        (!table.is_view).then(|| "_rowid_".into())
    }

    /// Dates and decimals can be stored in several ways, which SQLite compares as they are stored.
    fn agreement(&self, test: &Test) -> Agreement {
        match (values::kind_of(&test.column.native), test.comparison) {
            (Some(ValueType::Integer | ValueType::Text), _) | (Some(_), Comparison::IsNull | Comparison::IsNotNull) => {
                usual_agreement(test)
            }
            _ => Agreement::Differs,
        }
    }

    fn transaction(&self, action: Transaction) -> Option<&'static str> {
        Some(match action {
            Transaction::Begin => "BEGIN IMMEDIATE",
            Transaction::BeginReading => "PRAGMA query_only = 1; BEGIN",
            Transaction::Rollback => "ROLLBACK; PRAGMA query_only = 0",
            other => other.in_standard_sql(),
        })
    }
}
