//! A run's dealings with databases.
//!
//! Each database that a stage writes to has one transaction. The steps take turns, so that none waits for another's
//! lock and the result never depends on timing: first those that only read, then Execute, then Write table, and then
//! the same again for the steps that those feed. A step that reads a database that the stage writes takes all of its
//! rows at once.

mod convert;
mod creating;
mod fitting;
mod identities;
mod load;
mod pushdown;
mod reading;
mod refused;
mod script;
mod transactions;
mod wave;

use std::{collections::HashMap, sync::Arc};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use weft_connectors::{Access, database};
use weft_model::{Diagnostic, Kind, Pipeline, Settings, StepId, account::Purpose};

pub use self::{
    convert::value_for,
    load::{Load, preview_load},
    pushdown::Pushdown,
    reading::{Ask, Conduct, Reader},
    script::Script,
};
use self::{identities::Identities, transactions::Transaction};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::{Template, lone_row},
    flow::Flow,
};

#[derive(Default)]
pub struct Databases {
    transactions: Mutex<Vec<Arc<Transaction>>>,
    /// Those of the runs that wait for this one.
    of_callers: Vec<Arc<Transaction>>,
    /// The Write table steps of one turn, while they are being opened.
    waiting: Mutex<(usize, Vec<Load>)>,
    /// Ends once all loads that have been started have succeeded.
    loaded: Mutex<Option<Shared<BoxFuture<'static, ()>>>>,
    identities: Mutex<Identities>,
}

/// The turn of each step, where there is no cycle.
pub fn turns(pipeline: &Pipeline) -> HashMap<&StepId, usize> {
    const ROUND: usize = 3;
    let mut turns = HashMap::new();
    for id in pipeline.in_order() {
        let rounds = pipeline.wires_into(id).filter_map(|wire| turns.get(&wire.from.step));
        let round = rounds.map(|turn: &usize| turn.div_ceil(ROUND)).max().unwrap_or(0);
        let within = match pipeline.steps[id].settings.kind() {
            Kind::Execute => 1,
            Kind::WriteTable => 2,
            _ => 0,
        };
        turns.insert(id, round * ROUND + within);
    }
    turns
}

impl Databases {
    pub fn for_child(&self) -> Self {
        Self { of_callers: [&self.of_callers[..], &self.transactions.lock()].concat(), ..Self::default() }
    }

    /// Starts the loads of the turn that is over, unless `next` is that turn still.
    pub fn begin_turn(&self, next: Option<usize>, tasks: &mut JoinSet<Result<(), Failure>>) {
        let mut waiting = self.waiting.lock();
        if next == Some(waiting.0) {
            return;
        }
        let (_, loads) = std::mem::replace(&mut *waiting, (next.unwrap_or(0), Vec::new()));
        if loads.is_empty() {
            return;
        }
        let (done, is_done) = tokio::sync::oneshot::channel();
        let earlier = self.loaded.lock().replace(on_success(is_done).boxed().shared());
        tasks.spawn(async move {
            futures::future::OptionFuture::from(earlier).await;
            wave::load(loads).await.map(|()| _ = done.send(()))
        });
    }

    /// A step that may use a database waits for the loads of earlier turns.
    pub async fn wait_for_turn(&self, kind: Kind) {
        let loaded = self.loaded.lock().clone();
        if let (true, Some(loaded)) =
            (kind.calls() || matches!(kind, Kind::ReadTable | Kind::Query | Kind::Execute), loaded)
        {
            loaded.await;
        }
    }
}

/// A task that fails ends the stage with its own error, which says more than those who wait for it could.
async fn on_success<T>(outcome: tokio::sync::oneshot::Receiver<T>) -> T {
    match outcome.await {
        Ok(value) => value,
        Err(_) => std::future::pending().await,
    }
}

fn failed(fault: database::Fault, access: &Access) -> Failure {
    Failure::Failed(fault.tell(access))
}

impl Context {
    /// A step's account setting. A check tells whether one that is named outright is there.
    pub fn database_name(&self, account: &str, rows: &Flow) -> Result<Template, Diagnostic> {
        let name = self.template(account, &rows.schema, "/account")?;
        if self.mode == Mode::Check && !name.uses_row() && self.parameters.missing.is_empty() {
            self.database(&name.prefix())?;
        }
        Ok(name)
    }

    fn database(&self, name: &str) -> Result<Access, Diagnostic> {
        self.account(name, Purpose::Database).map_err(|problem| problem.in_setting("/account"))
    }

    /// Whether this stage, or a child that it runs, may write to the database.
    fn may_write_to(&self, access: &Access) -> bool {
        self.pipeline().steps.values().filter(|step| !step.disabled).any(|step| {
            let account = match &step.settings {
                Settings::WriteTable(write) => &write.account,
                Settings::Execute(execute) => &execute.account,
                other => return other.kind().calls(),
            };
            let name = self.template(account, &lone_row().schema(), "").ok().filter(|_| step.computed.is_empty());
            let other = name.and_then(|name| self.database(&name.prefix()).ok());
            other.is_none_or(|other| database::place_of(&other) == database::place_of(access))
        })
    }
}
