//! MySQL and MariaDB.

mod catalogue;
mod values;

use std::time::Duration;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use mysql_async::{Conn, OptsBuilder, Params, SslOpts, prelude::Queryable};
use secrecy::ExposeSecret;
use weft_model::{
    account::server::Server,
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use super::{Dialect, Driver, Fault, Gather, Result, Selection, Statement, Target, Value, causes, driver::single, sql};
use crate::{Access, tls};

const USUAL_PORT: u16 = 3306;
const MOST_VALUES: usize = 65_535;
/// Outside strict mode the server cuts a value short and only warns. The isolation level lets a transaction use a
/// table that another connection has made for it.
const SESSION: [&str; 3] = [
    "SET NAMES utf8mb4, time_zone = '+00:00', lock_wait_timeout = 60, net_write_timeout = 3600",
    "SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
];

pub async fn connect(access: &Access, server: &Server) -> Result<Box<dyn Driver>> {
    let password = access.secret_or_empty(server.password.as_ref()).await?;
    let authorities = server.uses_tls().then(|| tls::authorities(access, &server.ca_file)).transpose()?;
    let tls =
        authorities.map(|all| SslOpts::default().with_root_certs(all.iter().map(|it| it.to_vec().into()).collect()));
    let options = OptsBuilder::default()
        .ip_or_hostname(&server.host)
        .tcp_port(server.port.unwrap_or(USUAL_PORT))
        .db_name(Some(&server.database))
        .user(Some(&server.user))
        .pass(Some(password.expose_secret()))
        .ssl_opts(tls)
        .prefer_socket(false)
        .client_found_rows(true)
        .tcp_keepalive(Some(Duration::from_secs(60)))
        .init(SESSION.into());
    let connection = Conn::new(options).await.map_err(|error| match (causes(&error), error) {
        (_, mysql_async::Error::Server(refusal)) => Fault::Login(refusal.message),
        (cause, _) if ["TLS", "SSL", "certificate"].iter().any(|word| cause.contains(word)) => Fault::Tls(cause),
        (cause, _) => Fault::Unreachable(cause.replace("Input/output error: ", "")),
    })?;
    Ok(Box::new(Link(connection)))
}

impl From<mysql_async::Error> for Fault {
    fn from(error: mysql_async::Error) -> Self {
        /// Data cut short, no default, a wrong value, a failed check, and what a trigger signals.
        const OF_DATA: [u16; 5] = [1265, 1364, 1366, 3819, 1644];
        match error {
            mysql_async::Error::Server(refusal) => match refusal.state.get(..2) {
                Some("22" | "23" | "45") => Self::Row(refusal.message),
                _ if OF_DATA.contains(&refusal.code) => Self::Row(refusal.message),
                Some("08" | "70") => Self::Lost(refusal.message),
                _ => Self::Statement(refusal.message),
            },
            mysql_async::Error::Io(_) | mysql_async::Error::Driver(mysql_async::DriverError::ConnectionClosed) => {
                Self::Lost(causes(&error))
            }
            other => Self::Statement(causes(&other)),
        }
    }
}

struct Link(Conn);

fn bound<'a>(values: impl Iterator<Item = Value<'a>>) -> Result<Params> {
    let values: Vec<_> = values.map(|value| values::sent(&value)).collect::<Result<_>>()?;
    Ok(if values.is_empty() { Params::Empty } else { Params::Positional(values) })
}

impl Link {
    /// The catalogue tells more of a column than a result does, so `known` has the columns where they are a table's.
    async fn read(&mut self, statement: &Statement, known: &[&Column], mut gather: Gather) -> Result<()> {
        let mut rows = self.0.exec_iter(&*statement.text, bound(statement.values.iter().map(Value::borrowed))?).await?;
        let columns = rows.columns().unwrap_or_default();
        let kind =
            |(place, column)| known.get(place).map_or_else(|| values::kind_of(column), |known: &&Column| known.kind);
        let kinds: Vec<ValueType> = columns.iter().enumerate().map(kind).collect();
        gather.start(
            columns
                .iter()
                .zip(&kinds)
                .map(|(column, kind)| (column.name_str().into(), values::typing_of(column, *kind))),
        );
        while let Some(row) = rows.next().await? {
            for (place, kind) in kinds.iter().enumerate() {
                gather
                    .push(row.as_ref(place).map_or(Value::Null, |cell| values::read(cell, *kind, &columns[place])))?;
            }
            if gather.end_row() {
                gather.send().await?;
            }
        }
        rows.drop_result().await?;
        gather.finish().await
    }
}

#[async_trait]
impl Driver for Link {
    fn dialect(&self) -> &'static dyn Dialect {
        &MySqlDialect
    }

    async fn version(&mut self) -> Result<String> {
        let version = single(self, &Statement::plain("SELECT VERSION()")).await?;
        let product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
        Ok(format!("{product} {}", version.split('-').next().unwrap_or_default()))
    }

    async fn is_alive(&mut self) -> bool {
        self.0.ping().await.is_ok()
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
        self.read(&sql::select(&MySqlDialect, selection), &selection.columns, rows).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        if !statement.values.is_empty() {
            self.0.exec_drop(&*statement.text, bound(statement.values.iter().map(Value::borrowed))?).await?;
            return Ok(self.0.affected_rows());
        }
        let (mut results, mut changed) = (self.0.query_iter(&*statement.text).await?, 0);
        loop {
            changed += results.affected_rows();
            results.for_each(drop).await?;
            if results.is_empty() {
                // An error of a later statement is only told to whoever asks for more.
                return Ok(results.drop_result().await.map(|()| changed)?);
            }
        }
    }

    async fn admit(&mut self, table: &Table) -> Result<()> {
        catalogue::require_transactions(self, table).await
    }

    /// `LOAD DATA LOCAL` is faster, but turns every refusal into a warning.
    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        for (first, count) in sql::portions(rows, MOST_VALUES) {
            let values = bound((first..first + count).flat_map(|row| Value::row(rows, row)))?;
            self.0.exec_drop(sql::insert(&MySqlDialect, target, count), values).await?;
        }
        Ok(())
    }

    /// The numbers that one statement gives to several rows need not be consecutive.
    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        if !identity.is_identity {
            return Err(Fault::Statement(format!("the column `{}` is not AUTO_INCREMENT", identity.name)));
        }
        let (statement, mut given) = (self.0.prep(sql::insert(&MySqlDialect, target, 1)).await?, Vec::new());
        for row in 0..rows.num_rows() {
            self.0.exec_drop(&statement, bound(Value::row(rows, row))?).await?;
            given.push(self.0.last_insert_id().map_or(Value::Null, values::unsigned));
        }
        Ok(given)
    }
}

struct MySqlDialect;

impl Dialect for MySqlDialect {
    fn placeholder(&self, _: usize) -> String {
        "?".into()
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn column_type(&self, column: &Column, is_key: bool) -> String {
        match column.kind {
            _ if column.is_identity => "bigint AUTO_INCREMENT",
            ValueType::Text if is_key => "varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
            ValueType::Text => "longtext CHARACTER SET utf8mb4",
            ValueType::Integer => "bigint",
            ValueType::Decimal => return format!("decimal(38,{})", column.scale.unwrap_or(0).min(30)),
            ValueType::Float => "double",
            ValueType::Boolean => "tinyint(1)",
            ValueType::Date => "date",
            ValueType::Time => "time(6)",
            ValueType::Timestamp => "datetime(6)",
            // The type `timestamp` holds only 1970 to 2038, and MySQL's `json` rounds long numbers.
            ValueType::ZonedTimestamp => "datetime(6) COMMENT 'UTC'",
            ValueType::Json => "longtext CHARACTER SET utf8mb4 COMMENT 'JSON'",
            ValueType::Binary if is_key => "varbinary(255)",
            ValueType::Binary => "longblob",
        }
        .into()
    }

    /// A number that is bound as text would be compared as a float.
    fn bound(&self, column: &Column, placeholder: String) -> String {
        match (column.kind, column.scale) {
            (ValueType::Decimal, Some(scale)) => format!("CAST({placeholder} AS decimal(65,{scale}))"),
            _ => placeholder,
        }
    }

    fn insert_defaults(&self, table: &Table) -> String {
        format!("INSERT INTO {} () VALUES ()", self.table(&table.id))
    }

    fn creating_commits(&self) -> bool {
        true
    }

    fn splits_scripts(&self) -> bool {
        true
    }
}
