//! A target's rows as a stream. The outermost loop runs in stages, each a batch at a time on all cores; between the
//! stages, the rows are sorted or counted as a whole.

use std::{ops::Range, sync::Arc};

use arrow::{
    array::{AsArray, RecordBatch},
    compute::{concat_batches, partition},
    datatypes::{DataType, Field, SchemaRef},
};
use futures::{
    StreamExt, TryStreamExt,
    future::{try_join, try_join_all},
    stream,
};
use parking_lot::Mutex;
use weft_model::{Diagnostic, StepId, steps::sort::Order};

use super::{
    Feeds, Site,
    evaluate::{Evaluator, Frame, Halt},
    generated::{Seeds, seed_of_files, seed_of_text},
    links::{self, Index, Lookups, key_fields},
    plan::{Op, Program},
    scope::Slot,
};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::lone_row,
    flow::{Batches, Flow, Items, parallel},
    scatter::{gather, parts_for},
    sorting::sort_stably,
    values::{batch_of, conform, conform_batch, schema_of},
};

pub fn rows_of(program: Arc<Program>, feeds: &mut Feeds, site: &Site, context: &Context) -> Batches {
    let mut rows_for = |source: Option<usize>| {
        source.map_or_else(|| stream::iter([Ok(lone_row())]).boxed(), |source| feeds.take(source))
    };
    let entries: Vec<Batches> = program.entries.iter().map(|entry| rows_for(entry.chain.source)).collect();
    let linked = program.links.iter().map(|link| Some(rows_for(link.chain.source))).collect();
    let (names, site, context) = (feeds.names.clone(), site.clone(), context.clone());
    let start = async move {
        let seeds = seeds_for(&program, &names, &context).await?;
        let lookups = Mutex::new(vec![None; program.links.len()]);
        let run = Arc::new(Run { program, seeds, linked: Mutex::new(linked), lookups, context });
        let reporter = run.clone();
        let rows =
            stream::iter(entries).enumerate().then(move |(entry, rows)| run.clone().entry(entry, rows)).try_flatten();
        let report = stream::once(async move { reporter.report_orphans(&site) }).filter_map(async |()| None);
        Ok::<_, Failure>(rows.chain(report))
    };
    stream::once(start).try_flatten().boxed()
}

async fn seeds_for(program: &Program, names: &[String], context: &Context) -> Result<Seeds, Failure> {
    let keyed = program.scopes.levels.iter().filter(|level| level.slots.contains(&Slot::Key(None)));
    let keyed: Vec<usize> = keyed.filter_map(|level| Some(level.binding.as_ref()?.source)).collect();
    let mut seeds = Seeds::new();
    for (source, name) in names.iter().enumerate() {
        seeds.push(match context.sources.files_of(&StepId(name.clone())) {
            _ if context.mode != Mode::Run || context.job.fixed_keys || !keyed.contains(&source) => seed_of_text(name),
            Some(files) => tokio::task::spawn_blocking(move || seed_of_files(&files)).await??,
            None => seed_of_text(&format!("{name} {:?} {}", context.parameters.started, std::process::id())),
        });
    }
    Ok(seeds)
}

struct Run {
    program: Arc<Program>,
    seeds: Seeds,
    /// The rows of each link's source, until they are indexed.
    linked: Mutex<Vec<Option<Batches>>>,
    lookups: Mutex<Vec<Option<Arc<Lookups>>>>,
    context: Context,
}

/// Works on one batch, given how many rows came before it.
type Stage = dyn Fn(&Evaluator, &RecordBatch, u64) -> Result<RecordBatch, Halt> + Send + Sync;

impl Run {
    async fn entry(self: Arc<Self>, index: usize, mut rows: Batches) -> Result<Batches, Failure> {
        let entry = &self.program.entries[index];
        let (ops, mut first_op, mut first_link) = (&entry.chain.ops, 0, entry.links.start);
        let mut level = entry.chain.start;
        for (place, op) in ops.iter().enumerate() {
            let (end, keys, links_end) = match op {
                Op::Items { level: next, .. } | Op::Link { level: next, .. } | Op::Group { level: next, .. } => {
                    level = *next;
                    continue;
                }
                Op::Filter(_) | Op::Sort(_) => continue,
                Op::Keys { keys, links_end } => {
                    (place + 1, keys.iter().map(|key| key.data_type.clone()).collect(), *links_end)
                }
                Op::Number { links_end, .. } => (place, Vec::new(), *links_end),
            };
            let schema = schema_of(self.program.scopes.fields_of(level).into_iter().chain(key_fields(&keys)));
            let stage = chain_stage(move |program| &program.entries[index].chain, first_op..end, schema.clone());
            let flow = Flow::new(schema.clone(), self.stage(rows, first_link..links_end, stage).await?);
            let (slots, context) = (schema.fields().len() - keys.len(), &self.context);
            (first_op, first_link) = (end, links_end);
            rows = match &ops[end] {
                Op::Sort(orders) => {
                    first_op += 1;
                    let unkeyed = schema_of(self.program.scopes.fields_of(level));
                    sort_stably(flow, &Vec::from_iter((slots..).zip(orders.iter().copied())), context)?
                        .trimmed_to(&unkeyed)
                        .batches
                }
                Op::Group { keys, .. } => {
                    let sorted = sort_stably(
                        flow,
                        &Vec::from_iter((slots..slots + keys).map(|key| (key, Order::Ascending))),
                        context,
                    )?;
                    in_whole_groups(sorted, slots)
                }
                _ => flow.batches,
            };
        }
        let Some(Op::Number { level, .. }) = ops.last() else { unreachable!("a loop ends by numbering its items") };
        let level = *level;
        let build = move |evaluator: &Evaluator, rows: &RecordBatch, before: u64| {
            let frame = evaluator.number(level, &Frame::of(rows), before)?;
            let row = evaluator.value(&evaluator.program.entries[index].row, &frame)?;
            let fields = row.as_struct().fields().iter().map(|field| Field::clone(field));
            let built = batch_of(&schema_of(fields), row.as_struct().columns().to_vec(), frame.len())?;
            Ok(conform_batch(&built, &evaluator.program.schema)?)
        };
        self.stage(rows, first_link..entry.links.end, Arc::new(build)).await
    }

    /// Gets the stage's links ready, and runs it.
    async fn stage(
        self: &Arc<Self>,
        mut rows: Batches,
        links: Range<usize>,
        work: Arc<Stage>,
    ) -> Result<Batches, Failure> {
        // The stages before this one get going while the links are indexed.
        rows = rows.fuse().boxed();
        let (first, too_large) =
            try_join(rows.try_next(), try_join_all(links.clone().map(|link| self.index(link)))).await?;
        rows = stream::iter(first.map(Ok)).chain(rows).boxed();
        for (link, linked) in links.clone().zip(too_large).filter_map(|(link, linked)| Some((link, linked?))) {
            let held = self.context.stash.hold(rows).await?;
            let program = self.program.clone();
            let wanted =
                self.each_batch(held.clone().replay(), links.start..link, work.clone(), move |number, outcome| {
                    match outcome {
                        Err(Halt::Needs(keys, count)) => links::wanted_by(number, keys, count, &program.links[link]),
                        other => finished(other),
                    }
                });
            let fetched = links::fetch(wanted, linked, &self.program.links[link], &self.context).await?;
            self.lookups.lock()[link] = Some(Arc::new(fetched));
            rows = held.replay();
        }
        Ok(self.each_batch(rows, links, work, |_, outcome| finished(outcome)))
    }

    /// Indexes a link's source, or gives its rows back if they do not fit in memory.
    async fn index(self: &Arc<Self>, link: usize) -> Result<Option<Flow>, Failure> {
        let plan = &self.program.links[link];
        let rows = self.linked.lock()[link].take().expect("each link is indexed once");
        let schema = schema_of(self.program.scopes.fields_of(plan.end).into_iter().chain(key_fields(&plan.key_types)));
        let stage = chain_stage(move |program| &program.links[link].chain, 0..plan.chain.ops.len(), schema.clone());
        let held = self.context.stash.hold(self.each_batch(rows, 0..0, stage, |_, outcome| finished(outcome))).await?;
        if parts_for(&held, &self.context) > 1 && !plan.key_types.is_empty() {
            return Ok(Some(Flow::new(schema, held.replay())));
        }
        let key_types = plan.key_types.clone();
        let index = tokio::spawn(async move { Index::new(gather(held, &schema)?, &key_types) }).await??;
        self.lookups.lock()[link] = Some(Arc::new(Lookups::Whole(Arc::new(index))));
        Ok(None)
    }

    fn each_batch(
        self: &Arc<Self>,
        rows: Batches,
        links: Range<usize>,
        work: Arc<Stage>,
        finish: impl Fn(usize, Result<RecordBatch, Halt>) -> Result<RecordBatch, Failure> + Send + Sync + 'static,
    ) -> Batches {
        let mut seen = 0;
        let counted = rows.enumerate().map(move |(number, batch)| {
            let (batch, before) = (batch?, seen);
            seen += batch.num_rows() as u64;
            Ok((number, before, batch))
        });
        let (run, lookups) = (self.clone(), self.lookups.lock().clone());
        parallel(counted, move |(number, before, batch)| {
            let index = |(link, lookups): (usize, &Option<Arc<Lookups>>)| {
                let ready = lookups.as_ref().filter(|_| links.contains(&link));
                ready.map(|lookups| lookups.index_for(number, &run.program.links[link])).transpose()
            };
            let indexes = lookups.iter().enumerate().map(index).collect::<Result<_, _>>()?;
            let evaluator = Evaluator { program: &run.program, seeds: &run.seeds, indexes };
            finish(number, work(&evaluator, &batch, before)).map_err(|failure| {
                let row = first_failing(batch.num_rows(), |rows| {
                    matches!(work(&evaluator, &batch.slice(0, rows), before), Err(Halt::Failure(_)))
                });
                failure.map(|problem| problem.on_row(before + row as u64))
            })
        })
    }

    fn report_orphans(&self, site: &Site) {
        // A sample of the parents would orphan rows that have one.
        if self.context.mode != Mode::Run && !self.context.sources.sampled.lock().is_empty() {
            return;
        }
        for (plan, lookups) in
            self.program.links.iter().zip(self.lookups.lock().iter()).filter(|(plan, _)| plan.reports_orphans)
        {
            let Some(links::Orphans { count, first_key: Some(key) }) =
                lookups.as_ref().map(|lookups| lookups.orphans())
            else {
                continue;
            };
            let rows = if count == 1 {
                format!("1 row of `{}` matches", plan.path)
            } else {
                format!("{count} rows of `{}` match", plan.path)
            };
            let warning = Diagnostic::warning(format!("{rows} no parent in this target. The first has the key {key}"));
            self.context.note(
                site.place(
                    warning
                        .advise("Such rows are left out. Check the link and the parent's filter.")
                        .in_setting(&plan.setting),
                ),
            );
        }
    }
}

/// Some of a chain's ops, from its source's rows if they are the first.
fn chain_stage(
    chain: impl Fn(&Program) -> &super::plan::Chain + Send + Sync + 'static,
    ops: Range<usize>,
    schema: SchemaRef,
) -> Arc<Stage> {
    Arc::new(move |evaluator, rows, before| {
        let chain = chain(evaluator.program);
        let frame = if ops.start == 0 { evaluator.start(chain.start, rows, before)? } else { Frame::of(rows) };
        let frame = evaluator.run(&chain.ops[ops.clone()], frame)?;
        let types = schema.fields().iter().map(|field| field.data_type());
        let columns = frame.columns.iter().zip(types).map(|(column, to): (_, &DataType)| conform(column, to));
        Ok(batch_of(&schema, columns.collect::<Result<_, _>>()?, frame.len())?)
    })
}

fn finished(outcome: Result<RecordBatch, Halt>) -> Result<RecordBatch, Failure> {
    outcome.map_err(|halt| match halt {
        Halt::Failure(failure) => failure,
        Halt::Needs(..) => Failure::Failed(Diagnostic::error("a fault in Weft: a link was not ready")),
    })
}

/// The least number of rows, from the start, that fails.
fn first_failing(rows: usize, fails: impl Fn(usize) -> bool) -> usize {
    let (mut good, mut bad) = (0, rows);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *(if fails(middle) { &mut bad } else { &mut good }) = middle;
    }
    bad
}

/// Cuts sorted rows anew, so that no batch ends within a group. The keys start at the field `first_key`.
fn in_whole_groups(sorted: Flow, first_key: usize) -> Items<RecordBatch> {
    let schema = sorted.schema;
    let mut open: Vec<RecordBatch> = Vec::new();
    let cut = sorted.batches.map_ok(Some).chain(stream::iter([Ok(None)])).map(move |batch| {
        let Some(batch) = batch? else { return Ok(concat_batches(&schema, &std::mem::take(&mut open))?) };
        let last_start = partition(&batch.columns()[first_key..])?.ranges().pop().map_or(0, |group| group.start);
        // Only a change of key within a batch proves that the groups before it are whole.
        let whole = if last_start == 0 {
            Vec::new()
        } else {
            std::mem::take(&mut open).into_iter().chain([batch.slice(0, last_start)]).collect()
        };
        open.push(batch.slice(last_start, batch.num_rows() - last_start));
        Ok(concat_batches(&schema, &whole)?)
    });
    cut.boxed()
}
