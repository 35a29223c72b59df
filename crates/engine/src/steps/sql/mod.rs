mod tables;

use std::sync::Arc;

use datafusion::{
    catalog::{MemTable, TableProvider},
    common::tree_node::{Transformed, TreeNodeRecursion},
    logical_expr::{Expr, LogicalPlan, Sort},
};
use futures::{StreamExt, stream};
use weft_model::{Diagnostic, steps::Sql};

use self::tables::{View, views_of};
use super::{Open, no_rows};
use crate::{
    execution::Context,
    explain::Failure,
    expression::{Parameters, Tables, base_state, plan_query},
    flow::{Batches, Flow, Input, Opened},
    query::{self, Strategy},
    stash::Spool,
    values::schema_of,
};

impl Open for Sql {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let views = views_of(&inputs, &self.query);
        let planned =
            outline(&self.query, &views, &context.parameters).and_then(|plan| Ok((query::result_schema(&plan)?, plan)));
        let (schema, plan) = match planned {
            Ok(planned) => planned,
            Err(_) if !inputs.is_empty() && inputs.iter().all(|input| input.shape.schema().is_none()) => {
                return Ok(Opened::without_rows(no_rows(&inputs)));
            }
            Err(failure) => return Err(failure.map(|problem| problem.in_setting("/query"))),
        };
        let flows =
            inputs.into_iter().map(|input| input.into_flow().unwrap_or_else(|| Flow::of(schema_of([]), Vec::new())));
        let batches = run(self.query.0, Needs::of(&plan, &views), views, flows.collect(), context.clone());
        Ok(Flow::later(schema.clone(), batches).trimmed_to(&schema).into())
    }
}

/// Checks a query against the fields of these inputs.
pub fn check_query(text: &str, inputs: &[Input], parameters: &Parameters) -> Result<(), Failure> {
    query::result_schema(&outline(text, &views_of(inputs, text), parameters)?).map(drop)
}

/// The query's plan, on tables with no rows.
fn outline(text: &str, views: &[View], parameters: &Parameters) -> Result<LogicalPlan, Failure> {
    plan(text, views, parameters, |view| query::table(view.schema.clone(), || stream::empty().boxed()))
}

fn plan(
    text: &str,
    views: &[View],
    parameters: &Parameters,
    mut table: impl FnMut(&View) -> Result<Arc<dyn TableProvider>, Failure>,
) -> Result<LogicalPlan, Failure> {
    let tables = views.iter().map(|view| Ok((view.name.clone(), query::source_of(table(view)?))));
    Ok(plan_query(text, &tables.collect::<Result<Tables, Failure>>()?, parameters)?)
}

/// What a plan asks of its inputs.
#[derive(Default)]
struct Needs {
    /// The name of the view that each scan reads.
    scans: Vec<String>,
    /// It joins, or repeats a part of itself, so its inputs must be at hand as a whole.
    whole_inputs: bool,
    /// It groups or joins, which is worth spreading over the cores, at the price of the rows' order.
    heavy: bool,
}

impl Needs {
    fn of(plan: &LogicalPlan, views: &[View]) -> Self {
        let mut needs = Self::default();
        let _ = plan.apply_with_subqueries(|node| {
            match node {
                LogicalPlan::TableScan(scan) => {
                    let found =
                        weft_model::field::position_of(scan.table_name.table(), views.iter().map(|view| &*view.name));
                    needs.scans.extend(found.map(|index| views[index].name.clone()));
                }
                LogicalPlan::Join(_) | LogicalPlan::Subquery(_) | LogicalPlan::RecursiveQuery(_) => {
                    needs.whole_inputs = true
                }
                LogicalPlan::Aggregate(_) => needs.heavy = true,
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        });
        needs.heavy |= needs.whole_inputs;
        needs.whole_inputs |= needs.scans.len() > 1;
        needs
    }
}

async fn run(
    text: String,
    needs: Needs,
    views: Vec<View>,
    flows: Vec<Flow>,
    context: Context,
) -> Result<Batches, Failure> {
    let is_read = |view: &View| needs.scans.contains(&view.name);
    let is_needed = |input: usize| views.iter().any(|view| view.input == input && is_read(view));
    let mut flows: Vec<Option<Flow>> =
        flows.into_iter().enumerate().map(|(input, flow)| is_needed(input).then_some(flow)).collect();
    let mut spools = vec![Spool::default(); flows.len()];
    if needs.whole_inputs {
        for (flow, spool) in flows.iter_mut().zip(&mut spools).filter_map(|(flow, spool)| Some((flow.take()?, spool))) {
            *spool = context.stash.hold(flow.batches).await?;
        }
    }
    let joins_fit = spools.iter().all(Spool::is_in_memory)
        && spools.iter().map(Spool::bytes).sum::<usize>() <= query::share_of(&context) / 2;
    let mut in_memory = Vec::new();
    for view in views.iter().filter(|view| needs.whole_inputs && joins_fit && is_read(view)) {
        let batches = futures::TryStreamExt::try_collect(view.rows(spools[view.input].clone().replay())).await?;
        in_memory.push((view.name.clone(), batches));
    }
    let plan = plan(&text, &views, &context.parameters, |view| {
        // DataFusion knows the size of a table in memory, and so builds each join on its smaller side.
        if let Some(index) = in_memory.iter().position(|(name, _)| *name == view.name) {
            return Ok(Arc::new(MemTable::try_new(view.schema.clone(), vec![in_memory.swap_remove(index).1])?));
        }
        match flows[view.input].take_if(|_| is_read(view)) {
            Some(flow) => query::streamed(Flow { schema: view.schema.clone(), batches: view.rows(flow.batches) }),
            None => {
                let (view, spool) = (view.clone(), spools[view.input].clone());
                query::table(view.schema.clone(), move || view.rows(spool.clone().replay()))
            }
        }
    })?;
    let strategy = Strategy { parallel: needs.heavy && !query::depends_on_order(&plan), joins_fit };
    let plan = if strategy.parallel { break_ties(base_state().optimize(&plan)?)? } else { plan };
    query::execute(plan, strategy, context).await
}

/// Across cores, rows with equal keys would come in the order in which the cores finish.
fn break_ties(plan: LogicalPlan) -> Result<LogicalPlan, Diagnostic> {
    let tied = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::Sort(Sort { mut expr, input, fetch }) = node else { return Ok(Transformed::no(node)) };
        expr.extend(input.schema().columns().into_iter().map(|column| Expr::Column(column).sort(true, false)));
        Ok(Transformed::yes(LogicalPlan::Sort(Sort { expr, input, fetch })))
    });
    tied.map(|plan| plan.data).map_err(crate::explain::datafusion)
}
