//! Oracle. Its calls block, so each runs on a thread that may.

mod catalogue;
mod values;

use std::{sync::Arc, time::Duration};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::executor::block_on;
use oracledb::{Config, Connection, ErrorKind, ToDbValue};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use weft_model::{
    account::server::Server,
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use super::{
    Agreement, Dialect, Driver, Fault, Gather, Result, Selection, Statement, Target, Test, Transaction, Value, sql,
    usual_agreement,
};
use crate::{Access, tls};

const FETCHED_ROWS: u32 = 2000;

pub async fn connect(access: &Access, server: &Server) -> Result<Box<dyn Driver>> {
    let password = access.secret_or_empty(server.password.as_ref()).await?;
    let (protocol, usual_port) = if server.uses_tls() { ("tcps", 2484) } else { ("tcp", 1521) };
    let place = format!("{protocol}://{}:{}/{}", server.host, server.port.unwrap_or(usual_port), server.database);
    let mut config =
        Config::default().set_credentials(&server.user, password.expose_secret()).set_connect_string(&place)?;
    // The library takes authorities only from a wallet, which is a folder with a file of this name.
    let wallet =
        server.uses_tls().then(|| tls::authorities_in_folder(access, &server.ca_file, "ewallet.pem")).transpose()?;
    if let Some(wallet) = &wallet {
        config = config.set_wallet_location(wallet.path().to_string_lossy());
    }
    let config = config.set_transport_connect_timeout(Some(Duration::from_secs(15)));
    let connection = tokio::task::spawn_blocking(move || oracledb::connect(config)).await?;
    let connection = connection.map_err(|error| match (error.kind(), error.to_string()) {
        (ErrorKind::DbError(_) | ErrorKind::InvalidServiceName(..), cause) => Fault::Login(cause),
        (kind, cause) if matches!(kind, ErrorKind::TlsOperation) || cause.contains("certificate") => Fault::Tls(cause),
        (_, cause) => Fault::Unreachable(cause),
    })?;
    let mut link = Link(Arc::new(Mutex::new(connection)));
    link.execute(&Statement::plain("ALTER SESSION SET TIME_ZONE = '+00:00'")).await?;
    Ok(Box::new(link))
}

impl From<oracledb::Error> for Fault {
    fn from(error: oracledb::Error) -> Self {
        match error.kind() {
            // Duplicates, nulls, overflows, wrong numbers and dates, constraints, lengths, and what triggers raise.
            ErrorKind::DbError(refusal) if matches!(refusal.code(), 1 | 1400 | 1407 | 1426 | 1438 | 1461 | 1722 | 1830..=1865 | 2290..=2292 | 12899 | 20000..=20999) => {
                Self::Row(error.to_string())
            }
            ErrorKind::DeadConnection
            | ErrorKind::NotConnected
            | ErrorKind::StreamOperation
            | ErrorKind::UnableToRecover => Self::Lost(error.to_string()),
            _ => Self::Statement(error.to_string()),
        }
    }
}

struct Link(Arc<Mutex<Connection>>);

impl Link {
    async fn with<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = self.0.clone();
        tokio::task::spawn_blocking(move || work(&connection.lock())).await?
    }

    /// `json` tells for each column whether the catalogue says that it holds JSON.
    async fn read(&mut self, statement: Statement, json: Vec<bool>, mut gather: Gather) -> Result<()> {
        self.with(move |connection| {
            let bound = values::all_sent(&statement.values)?;
            let prepared = connection.statement(&statement.text)?.fetch_array_size(FETCHED_ROWS).build()?;
            // Any other statement could commit by itself.
            if !prepared.is_query() {
                return Err(Fault::Statement("this statement gives no rows, so it is one for Execute".into()));
            }
            let rows = prepared.query(&borrowed(&bound))?;
            let is_json = |place: usize| json.get(place) == Some(&true);
            gather.start(
                rows.columns()
                    .iter()
                    .enumerate()
                    .map(|(place, column)| (column.name().into(), values::typing_of(column, is_json(place)))),
            );
            for row in rows {
                let row = row?;
                (0..row.columns().len())
                    .try_for_each(|place| gather.push(values::read(&row, place, is_json(place))?))?;
                if gather.end_row() {
                    block_on(gather.send())?;
                }
            }
            block_on(gather.finish())
        })
        .await
    }
}

fn borrowed(values: &[Box<dyn ToDbValue>]) -> Vec<&dyn ToDbValue> {
    values.iter().map(Box::as_ref).collect()
}

#[async_trait]
impl Driver for Link {
    fn dialect(&self) -> &'static dyn Dialect {
        &OracleDialect
    }

    async fn version(&mut self) -> Result<String> {
        self.with(|connection| Ok(format!("Oracle {}", connection.version()?))).await
    }

    async fn is_alive(&mut self) -> bool {
        self.with(|connection| Ok(connection.ping()?)).await.is_ok()
    }

    async fn tables(&mut self) -> Result<Vec<Listed>> {
        catalogue::tables(self).await
    }

    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>> {
        catalogue::describe(self, id).await
    }

    async fn query(&mut self, statement: &Statement, rows: Gather) -> Result<()> {
        self.read(statement.clone(), Vec::new(), rows).await
    }

    async fn select(&mut self, selection: &Selection<'_>, rows: Gather) -> Result<()> {
        let json = selection.columns.iter().map(|column| column.kind == ValueType::Json).collect();
        self.read(sql::select(&OracleDialect, selection), json, rows).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        let Statement { text, values } = statement.clone();
        self.with(move |connection| {
            // Only a block of PL/SQL ends with a semicolon.
            let text =
                if text.to_uppercase().split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "BEGIN") {
                    text.trim()
                } else {
                    text.trim().trim_end_matches(';')
                };
            Ok(connection.execute(text, &borrowed(&values::all_sent(&values)?))?.rows_affected())
        })
        .await
    }

    async fn transaction(&mut self, action: Transaction) -> Result<()> {
        match (action, OracleDialect.transaction(action)) {
            (Transaction::Commit, _) => self.with(|connection| Ok(connection.commit()?)).await,
            (Transaction::Rollback, _) => self.with(|connection| Ok(connection.rollback()?)).await,
            (_, Some(text)) => self.execute(&Statement::plain(text)).await.map(drop),
            (_, None) => Ok(()),
        }
    }

    /// One call binds an array of rows.
    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        let (text, rows) = (sql::insert(&OracleDialect, target, 1), rows.clone());
        self.with(move |connection| {
            let bound = (0..rows.num_rows()).map(|row| values::row_sent(&rows, row)).collect::<Result<Vec<_>>>()?;
            let bound: Vec<Vec<&dyn ToDbValue>> = bound.iter().map(|row| borrowed(row)).collect();
            let bound: Vec<&[&dyn ToDbValue]> = bound.iter().map(Vec::as_slice).collect();
            Ok(connection.execute_batch(&text, &bound[..]).map(drop)?)
        })
        .await
    }

    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        let (insert, column) = (sql::insert(&OracleDialect, target, 1), OracleDialect.quote(&identity.name));
        let (text, rows) = (format!("{insert} RETURNING {column} INTO :{}", rows.num_columns() + 1), rows.clone());
        let kind = match identity.kind {
            ValueType::Text => oracledb::DB_TYPE_VARCHAR,
            ValueType::Binary => oracledb::DB_TYPE_RAW,
            _ => oracledb::DB_TYPE_NUMBER,
        };
        self.with(move |connection| {
            let insert = |row| {
                let mut bound = values::row_sent(&rows, row)?;
                bound.push(Box::new(kind));
                let returned = connection.execute(&text, &borrowed(&bound))?.returned_data();
                returned.first().map_or(Ok(Value::Null), |row| Ok(values::read(row, 0, false)?.into_owned()))
            };
            (0..rows.num_rows()).map(insert).collect()
        })
        .await
    }
}

struct OracleDialect;

impl Dialect for OracleDialect {
    fn placeholder(&self, number: usize) -> String {
        format!(":{number}")
    }

    fn column_type(&self, column: &Column, is_key: bool) -> String {
        match column.kind {
            _ if column.is_identity => "NUMBER(19) GENERATED BY DEFAULT AS IDENTITY",
            ValueType::Text if is_key => "VARCHAR2(450 CHAR)",
            ValueType::Text => "VARCHAR2(4000 CHAR)",
            ValueType::Integer => "NUMBER(19)",
            ValueType::Decimal => "NUMBER",
            ValueType::Float => "BINARY_DOUBLE",
            ValueType::Boolean => "NUMBER(1)",
            ValueType::Date => "DATE",
            ValueType::Time => "VARCHAR2(15)",
            ValueType::Timestamp => "TIMESTAMP(6)",
            ValueType::ZonedTimestamp => "TIMESTAMP(6) WITH TIME ZONE",
            ValueType::Binary if is_key => "RAW(2000)",
            ValueType::Binary => "BLOB",
            ValueType::Json => "CLOB",
        }
        .into()
    }

    fn read_column(&self, column: &Column) -> String {
        let name = self.quote(&column.name);
        match &*column.native {
            "JSON" => format!("JSON_SERIALIZE({name} RETURNING CLOB) AS {name}"),
            native if native.starts_with("INTERVAL") => format!("TO_CHAR({name}) AS {name}"),
            _ => name,
        }
    }

    /// A large text cannot be compared, a `CHAR` is padded, and empty text is null.
    fn agreement(&self, test: &Test) -> Agreement {
        match test.column.kind {
            ValueType::Text if !test.column.native.contains("VARCHAR2") => Agreement::Differs,
            _ => usual_agreement(test),
        }
    }

    fn limited(&self, select: String, rows: u64) -> String {
        format!("{select} FETCH FIRST {rows} ROWS ONLY")
    }

    fn insert_defaults(&self, table: &Table) -> String {
        let first = table.columns.first().map(|column| self.quote(&column.name)).unwrap_or_default();
        format!("INSERT INTO {} ({first}) VALUES (DEFAULT)", self.table(&table.id))
    }

    fn creating_commits(&self) -> bool {
        true
    }

    /// A transaction starts by itself, and a query cannot change anything.
    fn transaction(&self, action: Transaction) -> Option<&'static str> {
        match action {
            Transaction::Mark => Some("SAVEPOINT weft"),
            Transaction::Undo => Some("ROLLBACK TO SAVEPOINT weft"),
            _ => None,
        }
    }
}
