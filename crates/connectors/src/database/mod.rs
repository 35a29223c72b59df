//! Databases. To add a system, implement [`Driver`] and [`Dialect`] in a file here, and name it in [`connect`].

mod dialect;
mod driver;
mod fault;
mod gather;
mod keys;
mod mongo;
mod mysql;
mod oracle;
mod pool;
mod postgres;
mod request;
pub mod sql;
mod sql_server;
mod sqlite;
mod value;
mod write;

use weft_model::{
    Diagnostic,
    account::Connection,
    catalogue::{Listed, Table, TableId},
    diagnostic::unknown,
};

pub use self::{
    dialect::{Dialect, Transaction, usual_agreement},
    driver::{Driver, collect, fetch},
    fault::{Fault, Result, causes},
    gather::{Gather, Part, Typing, array_of},
    pool::Session,
    request::{Agreement, Comparison, Selection, Statement, Target, Test},
    value::Value,
    write::{Fate, Writing},
};
use crate::Access;

/// What a connection is opened for. Only writing may make a database that is a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
}

async fn connect(access: &Access, intent: Intent) -> Result<Box<dyn Driver>> {
    crate::tls::choose_provider();
    match &access.connection {
        Connection::MongoDb(settings) => mongo::connect(access, settings).await,
        Connection::MySql(settings) => mysql::connect(access, &settings.0).await,
        Connection::Oracle(settings) => oracle::connect(access, &settings.0).await,
        Connection::Postgres(settings) => postgres::connect(access, &settings.0).await,
        Connection::SqlServer(settings) => sql_server::connect(access, settings).await,
        Connection::Sqlite(settings) => sqlite::connect(access, settings, intent).await,
        other => Err(Fault::Statement(format!("{} is not a database", other.about().label))),
    }
}

/// Equal for accounts that lead to one database, as far as their settings tell.
pub fn place_of(access: &Access) -> String {
    match &access.connection {
        Connection::Sqlite(settings) => {
            let path = sqlite::path_of(access, settings);
            path.canonicalize().unwrap_or(path).to_string_lossy().into()
        }
        other => other.summary().to_lowercase(),
    }
}

/// Whether two accounts can share a transaction.
pub fn is_same(one: &Access, other: &Access) -> bool {
    match (&one.connection, &other.connection) {
        (Connection::Sqlite(_), Connection::Sqlite(_)) => place_of(one) == place_of(other),
        (one, other) => one == other,
    }
}

/// Logs in afresh. Gives the product and its version, or a plain diagnosis.
pub async fn test(access: &Access) -> Result<String, Diagnostic> {
    let tested = async { Session::connect(access, Intent::Read).await?.version().await };
    tested.await.map_err(|fault| fault.tell(access))
}

/// The tables and views, by schema and name.
pub async fn tables(access: &Access) -> Result<Vec<Listed>, Diagnostic> {
    let listed = async {
        let mut session = Session::open(access, Intent::Read).await?;
        let mut tables = session.tables().await?;
        session.release();
        tables.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(tables)
    };
    listed.await.map_err(|fault: Fault| fault.tell(access))
}

/// The columns and keys of the table that a setting's text names.
pub async fn describe(access: &Access, name: &str) -> Result<Table, Diagnostic> {
    let described = async {
        let mut session = Session::open(access, Intent::Read).await?;
        let table = session.table(name).await;
        session.release();
        table
    };
    described.await.map_err(|fault| fault.tell(access))
}

impl Session {
    /// What a name means where there is no such table yet.
    pub fn id_of(&mut self, name: &str) -> TableId {
        match TableId::parse(name) {
            id if id.schema.is_empty() || self.dialect().has_schemas() => id,
            _ => TableId::named(name),
        }
    }

    /// The table of exactly this name, else the one whose name matches ignoring case.
    pub async fn find_table(&mut self, name: &str) -> Result<Option<Table>> {
        let id = self.id_of(name);
        if name.contains('\0') {
            return Ok(None);
        }
        if let Some(table) = self.describe(&id).await? {
            return Ok(Some(table));
        }
        let same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        let mut alike = Vec::new();
        for Listed { id: other, .. } in self.tables().await? {
            // A name without a schema stays within the connection's own.
            if same(&other.name, name) || (id.schema.is_empty() && same(&other.name, &id.name)) {
                alike.push(TableId::named(&other.name));
            } else if same(&other.name, &id.name) && same(&other.schema, &id.schema) {
                alike.push(other);
            }
        }
        alike.sort();
        alike.dedup();
        let mut found = Vec::new();
        for other in &alike {
            found.extend(self.describe(other).await?);
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// As [`Self::find_table`], with an error that says which tables there are.
    pub async fn table(&mut self, name: &str) -> Result<Table> {
        if let Some(table) = self.find_table(name).await? {
            return Ok(table);
        }
        let known: Vec<String> = self.tables().await?.iter().map(|listed| listed.id.to_string()).collect();
        let mut problem = unknown("table", name, known.iter().map(String::as_str));
        problem.cause = self.access.problem(&problem.cause).cause.clone();
        Err(problem.into())
    }
}
