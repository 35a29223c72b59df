//! PostgreSQL.

mod bulk;
mod catalogue;
mod dialect;
mod values;

use std::{pin::pin, time::Duration};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use secrecy::ExposeSecret;
use tokio_postgres::{
    Client, Config, SimpleQueryMessage,
    config::SslMode,
    error::SqlState,
    types::{Kind, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;
use weft_model::{
    account::server::Server,
    catalogue::{Column, Listed, Table, TableId},
};

use self::{catalogue::Describer, dialect::PostgresDialect, values::Bound};
use super::{Dialect, Driver, Fault, Gather, Result, Statement, Target, Transaction, Typing, Value, causes, sql};
use crate::{Access, tls};

const USUAL_PORT: u16 = 5432;

pub async fn connect(access: &Access, server: &Server) -> Result<Box<dyn Driver>> {
    let mut config = Config::new();
    config.host(&server.host).port(server.port.unwrap_or(USUAL_PORT)).dbname(&server.database).user(&server.user);
    config.application_name("Weft").keepalives_idle(Duration::from_secs(60));
    config.ssl_mode(if server.uses_tls() { SslMode::Require } else { SslMode::Disable });
    if let Some(password) = &server.password {
        config.password(access.secret(password).await?.expose_secret());
    }
    let tls = MakeRustlsConnect::new(tls::client_config(access, &server.ca_file)?);
    let (client, connection) = config.connect(tls.clone()).await.map_err(diagnose)?;
    let task = AbortOnDropHandle::new(tokio::spawn(async { _ = connection.await }));
    // Otherwise a table with no key is read from wherever another scan of it stands, or by several workers at once.
    // A server that only resembles PostgreSQL may lack these settings.
    _ = client.batch_execute("SET synchronize_seqscans = off; SET min_parallel_table_scan_size = '5TB'").await;
    Ok(Box::new(Link {
        client,
        _task: task,
        tls,
        describer: None,
        last: None,
        is_in_transaction: false,
        is_busy: false,
    }))
}

fn diagnose(error: tokio_postgres::Error) -> Fault {
    match (error.as_db_error(), causes(&error)) {
        (Some(refusal), _) => Fault::Login(refusal.message().into()),
        (_, cause) if cause.contains("TLS") => Fault::Tls(cause.replace("error performing TLS handshake: ", "")),
        (_, cause) if cause.contains("password") || cause.contains("authentication") => Fault::Login(cause),
        (_, cause) => Fault::Unreachable(cause.replace("error connecting to server: ", "")),
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let is_lost = error.is_closed()
                || std::error::Error::source(&error).is_some_and(|cause| cause.is::<std::io::Error>());
            return if is_lost { Self::Lost(causes(&error)) } else { Self::Statement(causes(&error)) };
        };
        let told = [Some(refusal.message()), refusal.detail(), refusal.hint()].into_iter().flatten();
        let cause = sql::listed(told.map(|sentence| sentence.trim_end_matches('.').into()), ". ");
        let is = |classes: &[&str]| classes.iter().any(|class| refusal.code().code().starts_with(class));
        match () {
            // Data, constraints, a view's check, an index's limit, and what a trigger or procedure raises.
            () if is(&["22", "23", "44", "54000", "P0"]) => Self::Row(cause),
            () if is(&["080", "57P"]) => Self::Lost(cause),
            () => Self::Statement(cause),
        }
    }
}

struct Link {
    client: Client,
    _task: AbortOnDropHandle<()>,
    tls: MakeRustlsConnect,
    describer: Option<Describer>,
    /// A step that runs for each row sends the same statement again and again.
    last: Option<(String, Vec<Type>, tokio_postgres::Statement)>,
    is_in_transaction: bool,
    /// Whether a statement is under way. The server would finish it even with nobody listening.
    is_busy: bool,
}

impl Drop for Link {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.is_busy, tokio::runtime::Handle::try_current()) {
            let (token, tls) = (self.client.cancel_token(), self.tls.clone());
            runtime.spawn(async move { token.cancel_query(tls).await });
        }
    }
}

impl Link {
    /// `is_read` makes every column of the result one that can be read.
    async fn prepare(&mut self, statement: &Statement, is_read: bool) -> Result<tokio_postgres::Statement> {
        let kinds: Vec<Type> = statement.values.iter().map(values::literal_type).collect();
        if let Some((.., prepared)) = self.last.as_ref().filter(|last| last.0 == statement.text && last.1 == kinds) {
            return Ok(prepared.clone());
        }
        let mut prepared = self.infer_types(&statement.text, kinds.clone()).await?;
        if is_read && prepared.columns().iter().any(|column| values::typing_of(column).is_none()) {
            prepared = self.client.prepare_typed(&with_casts(&statement.text, &prepared), prepared.params()).await?;
        }
        self.last = Some((statement.text.clone(), kinds, prepared.clone()));
        Ok(prepared)
    }

    /// Where nothing tells the server a value's type, as in `$1 IS NULL`, it is text.
    async fn infer_types(&self, text: &str, mut kinds: Vec<Type>) -> Result<tokio_postgres::Statement> {
        if !self.is_in_transaction || !kinds.contains(&Type::UNKNOWN) {
            return Ok(self.client.prepare_typed(text, &kinds).await?);
        }
        self.client.batch_execute("SAVEPOINT weft_types").await?;
        loop {
            let error = match self.client.prepare_typed(text, &kinds).await {
                Ok(prepared) => return Ok(self.client.batch_execute("RELEASE weft_types").await.map(|()| prepared)?),
                Err(error) => error,
            };
            let refusal = error.as_db_error().filter(|refusal| *refusal.code() == SqlState::INDETERMINATE_DATATYPE);
            let digits = refusal.map(|refusal| refusal.message().replace(|letter: char| !letter.is_ascii_digit(), ""));
            match digits.and_then(|digits| kinds.get_mut(digits.parse::<usize>().ok()?.checked_sub(1)?)) {
                Some(kind) if *kind == Type::UNKNOWN => *kind = Type::TEXT,
                _ => return Err(error.into()),
            }
            self.client.batch_execute("ROLLBACK TO weft_types").await?;
        }
    }
}

/// The query, with arrays as json, money as a number, and every other type that is not native as its text.
fn with_casts(text: &str, prepared: &tokio_postgres::Statement) -> String {
    let columns = prepared.columns().iter().enumerate().map(|(place, column)| {
        let value = match (values::typing_of(column), column.type_()) {
            (Some(_), _) => format!("c{place}"),
            (_, &Type::MONEY) => format!("c{place}::numeric"),
            (_, &Type::OID) => format!("c{place}::bigint"),
            (_, other) if matches!(other.kind(), Kind::Array(_)) => format!("to_json(c{place})"),
            _ => format!("c{place}::text"),
        };
        format!("{value} AS {}", PostgresDialect.quote(column.name()))
    });
    let names = sql::listed((0..prepared.columns().len()).map(|place| format!("c{place}")), ", ");
    format!("WITH weft_rows({names}) AS ({text}\n) SELECT {} FROM weft_rows", sql::listed(columns, ", "))
}

fn bound(statement: &Statement) -> Vec<Bound> {
    statement.values.iter().map(|value| Bound(values::spelled(value))).collect()
}

#[async_trait]
impl Driver for Link {
    fn dialect(&self) -> &'static dyn Dialect {
        &PostgresDialect
    }

    async fn version(&mut self) -> Result<String> {
        let version: String = self.client.query_typed_one("SHOW server_version", &[]).await?.try_get(0)?;
        Ok(format!("PostgreSQL {}", version.split(' ').next().unwrap_or_default()))
    }

    async fn is_alive(&mut self) -> bool {
        self.last = None;
        self.client.check_connection().await.is_ok()
    }

    async fn tables(&mut self) -> Result<Vec<Listed>> {
        catalogue::tables(&self.client).await
    }

    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>> {
        let describer = match self.describer.take() {
            Some(describer) => describer,
            None => Describer::new(&self.client).await?,
        };
        self.describer.insert(describer).describe(&self.client, id).await
    }

    async fn query(&mut self, statement: &Statement, mut gather: Gather) -> Result<()> {
        let prepared = self.prepare(statement, true).await?;
        let typing = |column| values::typing_of(column).unwrap_or(Typing::Fixed(weft_formats::types::TEXT));
        gather.start(prepared.columns().iter().map(|column| (column.name().into(), typing(column))));
        self.is_busy = true;
        let mut rows = pin!(self.client.query_raw(&prepared, bound(statement)).await?);
        while let Some(row) = rows.try_next().await? {
            for place in 0..row.len() {
                gather.push(row.try_get(place)?)?;
            }
            if gather.end_row() {
                gather.send().await?;
            }
        }
        self.is_busy = false;
        gather.finish().await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        self.is_busy = true;
        let changed = if statement.values.is_empty() {
            self.last = None;
            let count = |message| if let SimpleQueryMessage::CommandComplete(rows) = message { rows } else { 0 };
            self.client.simple_query(&statement.text).await?.into_iter().map(count).sum()
        } else {
            let prepared = self.prepare(statement, false).await?;
            self.client.execute_raw(&prepared, bound(statement)).await?
        };
        self.is_busy = false;
        Ok(changed)
    }

    async fn transaction(&mut self, action: Transaction) -> Result<()> {
        self.client.batch_execute(PostgresDialect.transaction(action).unwrap_or_default()).await?;
        (self.is_in_transaction, self.is_busy) =
            (!matches!(action, Transaction::Commit | Transaction::Rollback), false);
        Ok(())
    }

    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        bulk::insert(&self.client, target, rows).await
    }

    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        bulk::insert_returning(&self.client, target, rows, identity).await
    }

    async fn update(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        bulk::update(&self.client, target, rows).await
    }

    async fn delete(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        bulk::delete(&self.client, target, rows).await
    }

    async fn find(
        &mut self,
        target: &Target,
        keys: &RecordBatch,
        wanted: &Column,
    ) -> Result<Vec<Option<Value<'static>>>> {
        bulk::find(&self.client, target, keys, wanted).await
    }
}
