//! One Write table step's rows, on their way into tables.

use std::{collections::HashMap, sync::atomic::Ordering::Relaxed};

use arrow::{
    array::{Array, RecordBatch, UInt32Array},
    compute::concat_batches,
    datatypes::SchemaRef,
};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use weft_connectors::{
    Access,
    database::{self, Fate, Fault},
};
use weft_formats::spell::to_text;
use weft_model::{
    Diagnostic, Port,
    catalogue::Table,
    field::position_of,
    pipeline::OUT,
    steps::{WriteTable, write_table::WriteMode},
};

use super::{
    creating::create, failed, fitting::Fitting, identities::Identities, on_success, refused::Refused,
    transactions::Lease,
};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    flow::{Batches, Flow, Opened, Shape},
    rejects::{Failed, isolate, take_rows},
};

pub struct Load {
    pub context: Context,
    pub step: WriteTable,
    account: Template,
    table: Template,
    schema: SchemaRef,
    /// The lock only lets a load be shared between threads.
    batches: Mutex<Option<Batches>>,
    /// By account and name.
    fittings: HashMap<(String, String), Fitting>,
    unmatched: u64,
    finished: Option<oneshot::Sender<Refused>>,
}

impl Load {
    pub fn new(step: WriteTable, input: Flow, context: &Context) -> Result<Self, Diagnostic> {
        let (account, table) =
            (context.database_name(&step.account, &input)?, context.template(&step.table, &input.schema, "/table")?);
        Ok(Self {
            context: context.clone(),
            step,
            account,
            table,
            schema: input.schema,
            batches: Mutex::new(Some(input.batches)),
            fittings: HashMap::new(),
            unmatched: 0,
            finished: None,
        })
    }

    /// Waits for its turn. The step then gives its rejects.
    pub fn enlist(mut self) -> Opened {
        let (context, shape, (finished, is_finished)) =
            (self.context.clone(), Shape::Known(self.schema.clone()), oneshot::channel());
        self.finished = Some(finished);
        context.databases.waiting.lock().1.push(self);
        let rejects = stream::once(on_success(is_finished)).flat_map(move |refused: Refused| refused.send(&context));
        Opened::new(shape, rejects.map_ok(|rows| (0, rows)))
    }

    /// The account and the table's name, unless the rows choose them.
    pub fn place(&self) -> Result<Option<(Access, String)>, Diagnostic> {
        let is_fixed = !self.account.uses_row() && !self.table.uses_row();
        is_fixed.then(|| Ok((self.context.database(&self.account.prefix())?, self.table.prefix()))).transpose()
    }

    fn take_rows(&self) -> Flow {
        Flow::new(self.schema.clone(), stream::iter(self.batches.lock().take()).flatten())
    }

    /// Finds the table or makes it. With no fields, none can be made.
    pub async fn table(&self, lease: &mut Lease, name: &str) -> database::Result<Option<Table>> {
        let table = match lease.find_table(name).await? {
            Some(table) => table,
            None if self.step.create && self.schema.fields().is_empty() => return Ok(None),
            None if self.step.create => {
                create(lease, name, &self.step, &self.schema).await.map_err(|fault| fault.in_table(name))?
            }
            None => lease.table(name).await.map_err(without_table)?,
        };
        lease.admit(&table).await.map_err(|fault| fault.in_table(name))?;
        lease.transaction().into_iter().for_each(|transaction| {
            transaction.done.lock().count(&self.context.step, place_of(&table, &lease.access), 0)
        });
        Ok(Some(table))
    }

    /// To replace, a table is emptied once in a transaction, however many steps write it.
    pub async fn clear(&self, lease: &mut Lease, table: &Table) -> database::Result<()> {
        let is_due = self.step.mode == WriteMode::Replace
            && lease.transaction().is_some_and(|it| it.done.lock().fresh.insert(table.id.clone()));
        if is_due { lease.clear(table).await.map_err(|fault| fault.in_table(&table.id)) } else { Ok(()) }
    }

    pub async fn run(mut self) -> Result<(), Failure> {
        // The next rows are made while the database works on these.
        let (mut batches, (sender, mut ahead)) = (self.take_rows().batches, tokio::sync::mpsc::channel(1));
        let reader = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(rows) = batches.next().await
                && sender.send(rows).await.is_ok()
            {}
        }));
        let (mut refused, mut seen) = (Refused::default(), 0);
        while let Some(rows) = ahead.recv().await.transpose()? {
            let mut failures = Failed::new();
            for ((account, name), places) in self.by_table(&rows, &mut failures)? {
                let own = if places.len() == rows.num_rows() {
                    rows.clone()
                } else {
                    take_rows(&rows, &UInt32Array::from(places.clone()))?
                };
                failures.extend(
                    self.write(account, name, &own)
                        .await?
                        .into_iter()
                        .map(|(row, problem)| (places[row] as usize, problem)),
                );
            }
            self.context
                .control
                .counter(Port::new(self.context.step.clone(), OUT))
                .fetch_add((rows.num_rows() - failures.len()) as u64, Relaxed);
            refused.add(&self.context, &rows, failures, seen).await?;
            seen += rows.num_rows() as u64;
        }
        reader.await?;
        if self.unmatched > 0 {
            self.context
                .note(Diagnostic::warning(format!("{} of the rows matched no row of the table", self.unmatched)));
        }
        _ = self.finished.map(|finished| finished.send(refused));
        Ok(())
    }

    /// The places of the rows, for each account and table.
    fn by_table(
        &self,
        rows: &RecordBatch,
        failures: &mut Failed,
    ) -> Result<IndexMap<(String, String), Vec<u32>>, Failure> {
        if !self.account.uses_row() && !self.table.uses_row() {
            return Ok([((self.account.prefix(), self.table.prefix()), (0..rows.num_rows() as u32).collect())].into());
        }
        let mut places: IndexMap<_, Vec<u32>> = IndexMap::new();
        let names = |range: std::ops::Range<usize>| {
            let rows = rows.slice(range.start, range.len());
            Ok((self.account.render(&rows, String::push_str)?, self.table.render(&rows, String::push_str)?))
        };
        for (range, outcome) in isolate(rows.num_rows(), names) {
            match outcome {
                Ok((accounts, tables)) => range.enumerate().for_each(|(at, row)| {
                    places.entry((accounts.value(at).into(), tables.value(at).into())).or_default().push(row as u32)
                }),
                Err(problem) => failures.push((range.start, problem)),
            }
        }
        Ok(places)
    }

    async fn write(&mut self, account: String, name: String, rows: &RecordBatch) -> Result<Failed, Failure> {
        let access = self.context.database(&account)?;
        let mut lease = self.context.databases.for_writing(&access).await.map_err(|fault| failed(fault, &access))?;
        let key = (account, name);
        let fitting = match self.fittings.remove(&key) {
            Some(fitting) => fitting,
            None => self.fitting(&mut lease, &key.1, rows).await.map_err(|fault| failed(fault, &access))?,
        };
        let (size, mut failures) = (if fitting.refers_to_itself() { 1 } else { rows.num_rows().max(1) }, Failed::new());
        for first in (0..rows.num_rows()).step_by(size) {
            let refused = self.write_fitted(&mut lease, &fitting, &rows.slice(first, size)).await?;
            failures.extend(refused.into_iter().map(|(row, problem)| (first + row, problem)));
        }
        lease.give_back();
        self.fittings.insert(key, fitting);
        Ok(failures)
    }

    async fn fitting(&self, lease: &mut Lease, name: &str, first: &RecordBatch) -> database::Result<Fitting> {
        let table = self
            .table(lease, name)
            .await?
            .ok_or_else(|| Fault::Statement("rows with no fields cannot make a table".into()))?;
        self.clear(lease, &table).await?;
        let mut parents = Vec::new();
        for parent in &self.step.parents {
            let place = position_of(&parent.field, first.schema_ref().fields().iter().map(|field| &**field.name()));
            parents.extend(place.zip(Some(lease.table(&parent.table).await?)));
        }
        let (mut fitting, place) =
            (Fitting::new(&self.step, &table, first, lease.dialect())?, database::place_of(&lease.access));
        let mut identities = self.context.databases.identities.lock();
        if let Some(identity) = &fitting.writing.identity {
            identities.begin((place.clone(), table.id), &identity.name);
        }
        fitting.link(&place, &parents, &identities);
        fitting.notes.drain(..).for_each(|note| self.context.note(note));
        Ok(fitting)
    }

    async fn write_fitted(
        &mut self,
        lease: &mut Lease,
        fitting: &Fitting,
        rows: &RecordBatch,
    ) -> Result<Failed, Failure> {
        let (context, access, table) = (&self.context, lease.access.clone(), &fitting.writing.target.table);
        let (dialect, goes_on) = (lease.dialect(), context.rejects.is_open());
        let (mut parts, mut places, mut failures) = (Vec::new(), Vec::new(), Failed::new());
        let fit = |range: std::ops::Range<usize>| {
            fitting.fit(&rows.slice(range.start, range.len()), dialect, &context.databases.identities.lock())
        };
        for (range, outcome) in isolate(rows.num_rows(), fit) {
            match outcome {
                Ok(part) => {
                    parts.push(part);
                    places.extend(range);
                }
                Err(problem) if goes_on => failures.push((range.start, problem)),
                Err(problem) => return Ok(vec![(range.start, problem)]),
            }
        }
        let mut fates = Vec::new();
        // The decimals of two parts may have different places.
        for alike in parts.chunk_by(|a, b| a.schema() == b.schema()) {
            let part = if let [only] = alike { only.clone() } else { concat_batches(alike[0].schema_ref(), alike)? };
            fates.extend(
                fitting
                    .writing
                    .write(&mut ***lease, &part, goes_on)
                    .await
                    .map_err(|fault| failed(fault.in_table(&table.id), &access))?,
            );
        }

        let stand_ins = fitting.stand_in.map(|place| to_text(rows.column(place))).transpose()?;
        let (owner, mut identities, mut written) =
            ((database::place_of(&access), table.id.clone()), context.databases.identities.lock(), 0);
        for (row, fate) in places.into_iter().zip(fates) {
            match fate {
                Fate::Written(identity) => {
                    written += 1;
                    if let Some(stand_ins) = stand_ins.as_ref().filter(|stand_ins| stand_ins.is_valid(row)) {
                        identities.add(&owner, stand_ins.value(row), identity).map_err(Failure::Failed)?;
                    }
                }
                Fate::Unmatched if goes_on && self.step.mode == WriteMode::Update => {
                    failures.push((row, access.problem(format!("table `{}`: no row has these keys", table.id))));
                }
                Fate::Unmatched => self.unmatched += 1,
                Fate::Refused(fault) => failures.push((row, fault.in_table(&table.id).tell(&access))),
            }
        }
        lease
            .transaction()
            .into_iter()
            .for_each(|transaction| transaction.done.lock().count(&context.step, place_of(table, &access), written));
        Ok(failures)
    }
}

fn place_of(table: &Table, access: &Access) -> String {
    format!("table `{}` of {}", table.id, access.name)
}

fn without_table(fault: Fault) -> Fault {
    let Fault::Told(mut problem) = fault else { return fault };
    problem.advice = problem.advice.take().map(|advice| advice + " Or let the step create it.");
    Fault::Told(problem.in_setting("/table"))
}

/// Gives the rows that would be written, and says what the table would refuse of their fields.
pub async fn preview_load(load: Load) -> Result<Flow, Failure> {
    let input = load.take_rows();
    let Some((access, name)) = load.place()?.filter(|_| load.context.mode == Mode::Preview) else { return Ok(input) };
    let Load { context, step, .. } = load;
    let rows = concat_batches(&input.schema, &input.batches.try_collect::<Vec<_>>().await?)?;
    let looked = async {
        let mut lease = context.databases.for_reading(&access).await?;
        let table = if step.create {
            lease.find_table(&name).await
        } else {
            lease.table(&name).await.map(Some).map_err(without_table)
        };
        let dialect = lease.dialect();
        lease.give_back();
        let Some(table) = table? else {
            return Ok(Some(Diagnostic::note(format!("a run will create the table `{name}`"))));
        };
        let fitting = Fitting::new(&step, &table, &rows, dialect)?;
        // What refers to a parent may hold stand-ins, which only a run can replace.
        let is_plain = table.foreign_keys.is_empty() && step.parents.is_empty();
        Ok::<_, Fault>(is_plain.then(|| fitting.fit(&rows, dialect, &Identities::default()).err()).flatten())
    };
    let is_new_file = |fault: &Fault| {
        step.create && matches!(fault, Fault::Told(problem) if problem.cause.contains("there is no file"))
    };
    if let Some(mut problem) = looked
        .await
        .unwrap_or_else(|fault| Some(fault).filter(|fault| !is_new_file(fault)).map(|fault| fault.tell(&access)))
    {
        // The table may be made or changed before the step's turn comes.
        problem.severity = problem.severity.min(weft_model::Severity::Warning);
        context.note(problem);
    }
    Ok(Flow::of(input.schema, vec![rows]))
}
