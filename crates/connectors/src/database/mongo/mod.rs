//! MongoDB. A collection is a table that takes any fields, and a statement is a command, written as JSON.

mod commands;
mod documents;
mod rows;
mod unique;

use std::time::Duration;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use mongodb::{
    Client, ClientSession, Collection, Database,
    bson::{Bson, Document, doc},
    error::{Error, ErrorKind, WriteFailure},
    options::{ClientOptions, Credential, ServerAddress, Tls, TlsOptions},
    results::CollectionType,
};
use secrecy::ExposeSecret;
use weft_formats::types::type_of;
use weft_model::{
    account::MongoDb,
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use self::commands::MongoDialect;
use super::{Dialect, Driver, Fault, Gather, Part, Result, Selection, Statement, Target, Transaction, Value, causes};
use crate::{Access, tls};

const ID: &str = "_id";
/// How many documents tell a collection's fields.
const SAMPLE: i64 = 100;
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 4 << 20;

pub async fn connect(access: &Access, settings: &MongoDb) -> Result<Box<dyn Driver>> {
    if settings.url.contains('@') {
        let problem = access.problem("the URL holds a login, which must not lie in a project's file");
        return Err(problem.advise("Put it in User and Password.").into());
    }
    let mut options =
        ClientOptions::parse(&settings.url).await.map_err(|error| Fault::Unreachable(error.kind.to_string()))?;
    options.server_selection_timeout.get_or_insert(Duration::from_secs(5));
    options.app_name = Some("Weft".into());
    if !settings.user.is_empty() {
        let password = access.secret_or_empty(settings.password.as_ref()).await?;
        let credential = options.credential.get_or_insert_with(Credential::default);
        (credential.username, credential.password) =
            (Some(settings.user.clone()), Some(password.expose_secret().into()));
    }
    let needs_tls = |address: &ServerAddress| matches!(address, ServerAddress::Tcp { host, .. } if settings.tls.is_used(host, &settings.ca_file));
    let uses_tls = matches!(options.tls, Some(Tls::Enabled(_))) || options.hosts.iter().any(needs_tls);
    let authorities = uses_tls.then(|| tls::authorities_in_folder(access, &settings.ca_file, "ca.pem")).transpose()?;
    options.tls = authorities
        .as_ref()
        .map(|folder| TlsOptions::builder().ca_file_path(folder.path().join("ca.pem")).build().into());
    let client = Client::with_options(options)?;
    let greeting = client.database(&settings.database).run_command(doc! { "hello": 1 }).await;
    let greeting = greeting.map_err(|error| match (&*error.kind, error.kind.to_string()) {
        (ErrorKind::Authentication { message, .. }, _) => Fault::Login(message.clone()),
        // The rest of the message describes the whole deployment.
        (_, told) => {
            let cause =
                told.rsplit("I/O error: ").next().unwrap_or_default().split(", labels").next().unwrap_or_default();
            if cause.contains("certificate") { Fault::Tls(cause.into()) } else { Fault::Unreachable(cause.into()) }
        }
    })?;
    Ok(Box::new(Link {
        has_transactions: greeting.contains_key("setName") || greeting.contains_key("msg"),
        session: client.start_session().await?,
        database: client.database(&settings.database),
        is_writing: false,
        _authorities: authorities,
    }))
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match &*error.kind {
            ErrorKind::InsertMany(refused) if let Some(first) = refused.write_errors.iter().flatten().next() => {
                Self::Statement(first.message.clone())
            }
            ErrorKind::Write(WriteFailure::WriteError(refusal)) => Self::Statement(refusal.message.clone()),
            ErrorKind::Command(refusal) => Self::Statement(refusal.message.clone()),
            ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. } | ErrorKind::ServerSelection { .. } => {
                Self::Lost(causes(&*error.kind))
            }
            other => Self::Statement(other.to_string()),
        }
    }
}

struct Link {
    database: Database,
    session: ClientSession,
    has_transactions: bool,
    is_writing: bool,
    _authorities: Option<tempfile::TempDir>,
}

impl Link {
    fn collection(&self, table: &Table) -> Collection<Document> {
        self.database.collection(&table.id.name)
    }

    /// The fields differ from batch to batch, and the reader unites them.
    async fn stream(&mut self, command: Document, mut gather: Gather) -> Result<()> {
        let mut cursor = self.database.run_cursor_command(command).session(&mut self.session).await?;
        let (mut documents, mut bytes) = (Vec::new(), 0);
        loop {
            let has_more = cursor.advance(&mut self.session).await?;
            if has_more {
                bytes += cursor.current().as_bytes().len();
                documents.push(Bson::Document(cursor.deserialize_current()?));
            }
            if !has_more || documents.len() >= BATCH_ROWS || bytes >= BATCH_BYTES {
                gather.send_part(Part { rows: rows::batch_of(&documents)?, is_settled: false }).await?;
                (documents, bytes) = (Vec::new(), 0);
            }
            if !has_more {
                return Ok(());
            }
        }
    }

    /// Each row as the filter that finds it, and the fields that it sets.
    fn changes(target: &Target, rows: &RecordBatch) -> Result<Vec<(Document, Document)>> {
        let split = |mut document: Document| {
            let keys =
                target.split().1.iter().map(|key| {
                    (key.name.clone(), documents::equal_to(document.remove(&key.name).unwrap_or(Bson::Null)))
                });
            (keys.collect(), document)
        };
        Ok(documents::of(target, rows)?.into_iter().map(split).collect())
    }
}

#[async_trait]
impl Driver for Link {
    fn dialect(&self) -> &'static dyn Dialect {
        &MongoDialect
    }

    async fn version(&mut self) -> Result<String> {
        let facts = self.database.run_command(doc! { "buildInfo": 1 }).await?;
        Ok(format!("MongoDB {}", facts.get_str("version").unwrap_or_default()))
    }

    async fn tables(&mut self) -> Result<Vec<Listed>> {
        let all: Vec<_> = self.database.list_collections().await?.try_collect().await?;
        let own = all.into_iter().filter(|it| !it.name.starts_with("system."));
        Ok(own
            .map(|it| Listed { id: TableId::named(&it.name), is_view: it.collection_type == CollectionType::View })
            .collect())
    }

    async fn describe(&mut self, id: &TableId) -> Result<Option<Table>> {
        let Some(Listed { id, is_view }) = self.tables().await?.into_iter().find(|listed| listed.id == *id) else {
            return Ok(None);
        };
        let mut table = Table { id, is_view, key: vec![ID.into()], ..Table::default() };
        let sample: Vec<Bson> =
            self.collection(&table).find(doc! {}).limit(SAMPLE).await?.map_ok(Bson::Document).try_collect().await?;
        table.columns = Vec::from_iter(rows::batch_of(&sample)?.schema().fields().iter().map(|field| Column {
            name: field.name().clone(),
            kind: ValueType::of(type_of(field.data_type())).unwrap_or(ValueType::Json),
            ..Column::default()
        }));
        Ok(Some(table))
    }

    async fn query(&mut self, statement: &Statement, rows: Gather) -> Result<()> {
        self.stream(commands::reading(statement)?, rows).await
    }

    async fn select(&mut self, selection: &Selection<'_>, rows: Gather) -> Result<()> {
        self.stream(commands::find(selection)?, rows).await
    }

    async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        let reply = self.database.run_command(commands::parse(statement)?).session(&mut self.session).await?;
        match reply.get_array("writeErrors").ok().and_then(|errors| errors.first()?.as_document()) {
            Some(refusal) => Err(Fault::Statement(refusal.get_str("errmsg").unwrap_or_default().into())),
            None => Ok(reply.get_i32("n").unwrap_or(0) as u64),
        }
    }

    async fn transaction(&mut self, action: Transaction) -> Result<()> {
        match action {
            Transaction::Begin if !self.has_transactions => {
                let cause = "a server that stands alone cannot take back a failed load. Make it a replica set, which may have one member";
                return Err(Fault::Statement(cause.into()));
            }
            Transaction::Begin => self.session.start_transaction().await?,
            Transaction::Commit => self.session.commit_transaction().await?,
            Transaction::Rollback if self.is_writing => self.session.abort_transaction().await?,
            _ => return Ok(()),
        }
        self.is_writing = action == Transaction::Begin;
        Ok(())
    }

    async fn create(&mut self, table: &Table) -> Result<()> {
        self.database.create_collection(&table.id.name).await?;
        if !table.key.is_empty() && table.key != [ID] && table.columns.iter().all(|column| !column.is_identity) {
            let key: Document = table.key.iter().map(|name| (name.clone(), Bson::Int32(1))).collect();
            let index = doc! { "key": key, "name": "key", "unique": true };
            self.database.run_command(doc! { "createIndexes": &table.id.name, "indexes": [index] }).await?;
        }
        Ok(())
    }

    async fn clear(&mut self, table: &Table) -> Result<()> {
        Ok(self.collection(table).delete_many(doc! {}).session(&mut self.session).await.map(drop)?)
    }

    async fn refusals(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<(usize, Fault)>> {
        unique::refusals(&self.collection(&target.table), &mut self.session, target, rows).await
    }

    async fn insert(&mut self, target: &Target, rows: &RecordBatch) -> Result<()> {
        Ok(self
            .collection(&target.table)
            .insert_many(documents::of(target, rows)?)
            .session(&mut self.session)
            .await
            .map(drop)?)
    }

    async fn insert_returning(
        &mut self,
        target: &Target,
        rows: &RecordBatch,
        identity: &Column,
    ) -> Result<Vec<Value<'static>>> {
        if identity.name != ID {
            return Err(Fault::Statement(format!("the only field that MongoDB fills in is `{ID}`")));
        }
        let inserted =
            self.collection(&target.table).insert_many(documents::of(target, rows)?).session(&mut self.session).await?;
        Ok((0..rows.num_rows())
            .map(|row| inserted.inserted_ids.get(&row).map_or(Value::Null, |id| rows::value_of(id).into_owned()))
            .collect())
    }

    async fn update(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        let (collection, mut counts) = (self.collection(&target.table), Vec::new());
        for (filter, fields) in Self::changes(target, rows)? {
            counts.push(
                collection.update_many(filter, doc! { "$set": fields }).session(&mut self.session).await?.matched_count,
            );
        }
        Ok(counts)
    }

    async fn delete(&mut self, target: &Target, rows: &RecordBatch) -> Result<Vec<u64>> {
        let (collection, mut counts) = (self.collection(&target.table), Vec::new());
        for (filter, _) in Self::changes(target, rows)? {
            counts.push(collection.delete_many(filter).session(&mut self.session).await?.deleted_count);
        }
        Ok(counts)
    }
}
