//! Hands rows to a DataFusion plan and takes them back: how Group and SQL do their work.

use std::{fmt, sync::Arc};

use arrow::{
    array::{RecordBatch, UInt32Array},
    datatypes::SchemaRef,
};
use datafusion::{
    catalog::{TableProvider, streaming::StreamingTable},
    common::tree_node::{Transformed, TreeNode, TreeNodeRecursion},
    datasource::provider_as_source,
    execution::{
        SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext, runtime_env::RuntimeEnvBuilder,
    },
    logical_expr::{Expr, ExprSchemable, LogicalPlan, TableSource},
    physical_plan::{
        coop::CooperativeExec, execute_stream, stream::RecordBatchStreamAdapter, streaming::PartitionStream,
    },
    prelude::SessionConfig,
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weft_model::{Diagnostic, Kind, field::free_name};

use crate::{
    execution::{CORES, Context},
    explain::{Failure, carry},
    expression::{Tables, base_state, plan_query},
    flow::{BATCH_ROWS, Batches, Flow},
    pool::Pool,
    rejects::take_rows,
    values::{self, batch_of, normal_type},
};

/// Each partition needs about this much to sort and merge.
const PARTITION_BYTES: usize = 32 << 20;
/// DataFusion can spill only between batches, so it gets none much larger than this.
const BATCH_BYTES: usize = 1 << 20;

type Scan = dyn Fn() -> Batches + Send + Sync;

struct Rows {
    schema: SchemaRef,
    scan: Box<Scan>,
}

impl PartitionStream for Rows {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let schema = self.schema.clone();
        let pieces = (self.scan)().map(move |batch| cut(batch?, &schema)).map_ok(|pieces| stream::iter(pieces).map(Ok));
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            pieces.try_flatten().map_err(|failure: Failure| carry(failure)),
        ))
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rows of a wire")
    }
}

/// Copies, because DataFusion counts the whole of a buffer for each slice of it.
fn cut(batch: RecordBatch, schema: &SchemaRef) -> Result<Vec<RecordBatch>, Failure> {
    let batch = batch_of(schema, batch.columns().to_vec(), batch.num_rows())?;
    let (rows, pieces) = (batch.num_rows(), batch.get_array_memory_size() / BATCH_BYTES);
    if pieces <= 1 || rows == 0 {
        return Ok(vec![batch]);
    }
    let length = rows.div_ceil(pieces);
    let piece =
        |start: usize| take_rows(&batch, &UInt32Array::from_iter_values(start as u32..rows.min(start + length) as u32));
    (0..rows).step_by(length).map(piece).collect()
}

/// A table whose rows `scan` gives anew each time that the plan reads it.
pub fn table(
    schema: SchemaRef,
    scan: impl Fn() -> Batches + Send + Sync + 'static,
) -> Result<Arc<dyn TableProvider>, Failure> {
    let rows = Arc::new(Rows { schema: schema.clone(), scan: Box::new(scan) });
    Ok(Arc::new(StreamingTable::try_new(schema, vec![rows])?))
}

/// A table that streams, and so can be read only once.
pub fn streamed(flow: Flow) -> Result<Arc<dyn TableProvider>, Failure> {
    let batches = Mutex::new(Some(flow.batches));
    table(flow.schema, move || {
        let twice = || {
            stream::iter([Err(Failure::Failed(Diagnostic::error("a fault in Weft: a wire was read twice")))]).boxed()
        };
        batches.lock().take().unwrap_or_else(twice)
    })
}

pub fn source_of(table: Arc<dyn TableProvider>) -> Arc<dyn TableSource> {
    provider_as_source(table)
}

/// Plans a query on `rows`, whose fields it knows by place as `c0`, `c1` and so on.
pub fn plan_by_place(sql: &str, rows: Flow, context: &Context) -> Result<LogicalPlan, Failure> {
    let by_place = rows
        .schema
        .fields()
        .iter()
        .enumerate()
        .map(|(place, field)| values::field(format!("c{place}"), field.data_type().clone()));
    let table = streamed(Flow { schema: values::schema_of(by_place), batches: rows.batches })?;
    Ok(plan_query(sql, &Tables::from([("rows".into(), source_of(table))]), &context.parameters)?)
}

/// The fields of a plan's result, in Weft's types. A name that repeats gets its table's name before it.
pub fn result_schema(plan: &LogicalPlan) -> Result<SchemaRef, Failure> {
    let analysed = base_state().analyzer().execute_and_check(plan.clone(), base_state().config_options(), |_, _| {})?;
    let mut fields: Vec<arrow::datatypes::Field> = Vec::new();
    for (table, field) in analysed.schema().iter() {
        let is_taken = |name: &str| fields.iter().any(|field| field.name() == name);
        let wanted = match table.filter(|_| is_taken(field.name())) {
            Some(table) => format!("{}_{}", table.table(), field.name()),
            None => field.name().clone(),
        };
        fields.push(values::field(free_name(&wanted, is_taken), normal_type(field.data_type())));
    }
    Ok(values::schema_of(fields))
}

#[derive(Clone, Copy)]
pub struct Strategy {
    pub parallel: bool,
    /// A hash join is faster, but only a merge join can spill.
    pub joins_fit: bool,
}

impl Strategy {
    pub const PARALLEL: Self = Self { parallel: true, joins_fit: true };
}

/// Whether the result would depend on which core finishes first, as a sum of floats or an unordered list does.
pub fn depends_on_order(plan: &LogicalPlan) -> bool {
    const INDIFFERENT: &[&str] = &["count", "min", "max", "bool_and", "bool_or", "median", "grouping"];
    let mut depends = false;
    let _ = plan.apply_with_subqueries(|node| {
        let LogicalPlan::Aggregate(group) = node else { return Ok(TreeNodeRecursion::Continue) };
        for total in &group.aggr_expr {
            depends |= total.exists(|part| {
                let Expr::AggregateFunction(call) = part else { return Ok(false) };
                let is_exact_sum = call.func.name() == "sum" && !part.get_type(group.input.schema())?.is_floating();
                Ok(!is_exact_sum && !INDIFFERENT.contains(&call.func.name()) && call.params.order_by.is_empty())
            })?;
        }
        Ok(TreeNodeRecursion::Continue)
    });
    depends
}

/// Each plan gets a share of its own. In one pool, a plan that cannot spill any further would fail another.
pub fn share_of(context: &Context) -> usize {
    let kinds = context.pipeline().steps.values().map(|step| step.settings.kind());
    let plans = kinds.filter(|kind| matches!(kind, Kind::Group | Kind::Pivot | Kind::Sql));
    (context.pool_bytes / plans.count().max(1)).max(PARTITION_BYTES)
}

pub async fn execute(plan: LogicalPlan, strategy: Strategy, context: Context) -> Result<Batches, Failure> {
    let share = share_of(&context);
    let affordable = (share / PARTITION_BYTES).clamp(1, *CORES);
    // DataFusion picks the merge join only with several partitions.
    let partitions = if strategy.parallel { affordable } else { 1 }.max(if strategy.joins_fit { 1 } else { 2 });
    let state = state_for(share, partitions, strategy.joins_fit);
    let physical = state
        .create_physical_plan(&plan)
        .await?
        .transform_up(|node| {
            // DataFusion gives way only where it reads, so a join that multiplies rows could not be cancelled.
            let multiplies = node.name().contains("Join");
            Ok(if multiplies {
                Transformed::yes(Arc::new(CooperativeExec::new(node)) as _)
            } else {
                Transformed::no(node)
            })
        })?
        .data;
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(Pool::new(share))).build_arc()?;
    let task = TaskContext::default().with_session_config(state.config().clone()).with_runtime(runtime);
    Ok(execute_stream(physical, Arc::new(task))?.map_err(Failure::from).boxed())
}

/// Making a session takes longer than a small query does, so the last ones are kept.
fn state_for(share: usize, partitions: usize, joins_fit: bool) -> Arc<SessionState> {
    type Key = (usize, usize, bool);
    const MOST_KEPT: usize = 16;
    static KEPT: Mutex<Vec<(Key, Arc<SessionState>)>> = Mutex::new(Vec::new());
    let (key, mut kept) = ((share, partitions, joins_fit), KEPT.lock());
    if let Some((_, state)) = kept.iter().find(|(known, _)| *known == key) {
        return state.clone();
    }
    // Each operator must hold a few batches at once, however wide the rows are.
    let batch_rows = (share >> 16).clamp(128, BATCH_ROWS);
    let mut config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(batch_rows);
    let options = config.options_mut();
    options.optimizer.prefer_hash_join = joins_fit;
    options.execution.sort_spill_reservation_bytes = (share / 16).min(10 << 20);
    let state = Arc::new(SessionStateBuilder::new_from_existing(base_state().clone()).with_config(config).build());
    kept.insert(0, (key, state.clone()));
    kept.truncate(MOST_KEPT);
    state
}
