//! One transaction for each database, and the loan of a connection to one step at a time.

use std::{
    collections::HashSet,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use weft_connectors::{
    Access,
    database::{self, Fault, Intent, Session, Statement, Transaction::*},
};
use weft_model::{Diagnostic, StepId, catalogue::TableId, run::Written};

use super::{Databases, failed};
use crate::{execution::Execution, explain::Failure};

pub struct Transaction {
    access: Access,
    /// Gone for good if a step was stopped while it had it.
    session: Arc<tokio::sync::Mutex<Option<Session>>>,
    pub done: Mutex<Done>,
}

#[derive(Default)]
pub struct Done {
    /// The rows for each step and place.
    rows: IndexMap<(StepId, String), u64>,
    /// The tables that this transaction has made or emptied.
    pub fresh: HashSet<TableId>,
    /// The tables that are there already, because making them could not wait for the commit.
    pub made_aside: Vec<TableId>,
    /// An Execute step may have left settings or temporary tables, which a later run must not meet.
    pub has_run_scripts: bool,
}

impl Done {
    pub fn count(&mut self, step: &StepId, place: String, rows: u64) {
        *self.rows.entry((step.clone(), place)).or_default() += rows;
    }
}

/// A connection on loan. Unless it is given back, it is closed.
pub struct Lease {
    session: Session,
    home: Option<(Arc<Transaction>, OwnedMutexGuard<Option<Session>>)>,
}

impl Lease {
    pub fn transaction(&self) -> Option<&Transaction> {
        self.home.as_ref().map(|(transaction, _)| &**transaction)
    }

    pub async fn transaction_step(&mut self, action: database::Transaction) -> database::Result<()> {
        self.session.transaction(action).await
    }

    pub fn give_back(self) {
        match self.home {
            Some((_, mut home)) => *home = Some(self.session),
            None => self.session.release(),
        }
    }
}

impl Deref for Lease {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl Transaction {
    async fn lend(self: Arc<Self>) -> database::Result<Lease> {
        let mut home = self.session.clone().lock_owned().await;
        let session = home.take().ok_or_else(interrupted)?;
        Ok(Lease { session, home: Some((self, home)) })
    }

    async fn commit(&self) -> database::Result<()> {
        let mut session = self.session.lock().await.take().ok_or_else(interrupted)?;
        session.transaction(Commit).await.map_err(|fault| match fault {
            Fault::Lost(cause) => Fault::Told(
                (self.access.problem(format!("the connection was lost while committing: {cause}")))
                    .advise("All of the rows have landed or none have. Look before running again."),
            ),
            other => other,
        })?;
        if !self.done.lock().has_run_scripts {
            session.release();
        }
        Ok(())
    }
}

fn interrupted() -> Fault {
    Fault::Statement("the transaction was cut short by an earlier failure".into())
}

fn among(transactions: &[Arc<Transaction>], access: &Access) -> Option<Arc<Transaction>> {
    transactions.iter().find(|transaction| database::is_same(&transaction.access, access)).cloned()
}

impl Databases {
    /// The transaction that has written to the database, if one has, and else any connection.
    pub(super) async fn for_reading(&self, access: &Access) -> database::Result<Lease> {
        let own = among(&self.transactions.lock(), access);
        match own.or_else(|| among(&self.of_callers, access)) {
            Some(transaction) => transaction.lend().await,
            None => Ok(Lease { session: Session::open(access, Intent::Read).await?, home: None }),
        }
    }

    pub(super) async fn for_writing(&self, access: &Access) -> database::Result<Lease> {
        let own = among(&self.transactions.lock(), access);
        if let Some(transaction) = own {
            return transaction.lend().await;
        }
        if among(&self.of_callers, access).is_some() {
            let problem = access.problem("the calling run has written to this database, and has not yet committed");
            return Err(problem.advise("Draw an after link from the step that writes to the one that calls.").into());
        }
        let mut session = Session::open(access, Intent::Write).await?;
        session.transaction(Begin).await?;
        let session = Arc::new(Some(session).into());
        let transaction = Arc::new(Transaction { access: access.clone(), session, done: Mutex::default() });
        self.transactions.lock().push(transaction.clone());
        transaction.lend().await
    }

    pub fn has_written(&self) -> bool {
        !self.transactions.lock().is_empty()
    }
}

impl Execution {
    /// In the order in which they were first written to. After a failure, the rest are left to be rolled back.
    pub(crate) async fn commit_databases(&self) -> Result<(), Failure> {
        let transactions = self.databases.transactions.lock().clone();
        for transaction in transactions {
            transaction.commit().await.map_err(|fault| failed(fault, &transaction.access))?;
            let done = std::mem::take(&mut *transaction.done.lock());
            self.landed
                .lock()
                .extend(done.rows.into_iter().map(|((step, path), rows)| Written::elsewhere(step, path, rows)));
        }
        Ok(())
    }

    /// Ends the stage's transactions. A run that starts again may have made tables with the wrong fields.
    pub(crate) async fn roll_back(&self, starts_again: bool) {
        self.databases.loaded.lock().take();
        self.databases.waiting.lock().1.clear();
        let transactions = std::mem::take(&mut *self.databases.transactions.lock());
        for transaction in transactions {
            // Closing the connection rolls back, and cannot hang as a request to do so could.
            drop(transaction.session.try_lock().map(|mut session| session.take()));
            let made = std::mem::take(&mut transaction.done.lock().made_aside);
            for id in made.into_iter().rev() {
                if !starts_again || drop_table(&transaction.access, &id).await.is_err() {
                    let stays = transaction.access.problem(format!("the table `{id}` was made, and stays empty"));
                    self.add_note(Diagnostic::note(&stays.cause));
                }
            }
        }
    }
}

async fn drop_table(access: &Access, id: &TableId) -> database::Result<()> {
    let mut session = Session::open(access, Intent::Write).await?;
    let text = session.dialect().drop_table(id);
    session.execute(&Statement::plain(text)).await.map(drop)
}
