//! All that an expression or query can name: functions, and the tables that it was given. It knows no files.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, SchemaRef};
use datafusion::{
    catalog::cte_worktable::CteWorkTable,
    common::TableReference,
    config::ConfigOptions,
    datasource::provider_as_source,
    error::Result,
    execution::{SessionState, SessionStateBuilder},
    logical_expr::{
        AggregateUDF, Documentation, HigherOrderUDF, ScalarUDF, TableSource, WindowUDF,
        planner::{ContextProvider, ExprPlanner},
    },
    sql::planner::{ParserOptions, SqlToRel},
};
use weft_model::{diagnostic::unknown, field::position_of, preview::FunctionHelp};

use super::{Tables, mark::Marks};
use crate::explain;

/// The functions that Weft adds or replaces: name, syntax and description.
const OWN_FUNCTIONS: &[[&str; 3]] = &[
    ["sum", "sum(list)", "The sum of a list's items, as in sum(lines.price). In a query, the sum over rows."],
    ["avg", "avg(list)", "The average of a list's items. In a query, the average over rows."],
    ["count", "count(list)", "How many of a list's items are not null. In a query, a count of rows."],
    ["min", "min(list)", "The smallest of a list's items. In a query, the smallest over rows."],
    ["max", "max(list)", "The largest of a list's items. In a query, the largest over rows."],
    ["to_date", "to_date(text, 'DD/MM/YYYY')", "Reads a date. Without a format, the text is in ISO form."],
    ["to_time", "to_time(text, 'HH:mm')", "Reads a time of day."],
    ["to_timestamp", "to_timestamp(text, 'DD/MM/YYYY HH:mm')", "Reads a timestamp."],
    ["to_char", "to_char(date, 'DD/MM/YYYY')", "Spells a date, time or timestamp."],
    ["to_json", "to_json(value)", "Any value as json."],
    ["date_trunc", "date_trunc('month', date)", "The start of the year, quarter, month, week, day, hour or minute."],
    ["now", "now()", "When the run started."],
    ["today", "today()", "The day on which the run started, in UTC."],
];

/// DataFusion with its functions and no data.
pub fn base_state() -> &'static SessionState {
    static STATE: LazyLock<SessionState> = LazyLock::new(|| SessionStateBuilder::new().with_default_features().build());
    &STATE
}

/// The functions that the expression editor offers.
pub fn functions() -> Vec<FunctionHelp> {
    let help = |name: &str, syntax: &str, description: &str| FunctionHelp {
        name: name.into(),
        syntax: syntax.into(),
        description: description.lines().next().unwrap_or_default().trim().into(),
    };
    let documented =
        |name: &str, page: Option<&Documentation>| page.map(|page| help(name, &page.syntax_example, &page.description));
    let state = base_state();
    let own = OWN_FUNCTIONS.iter().map(|[name, syntax, description]| help(name, syntax, description));
    let scalar = state.scalar_functions().values().filter_map(|f| documented(f.name(), f.documentation()));
    let higher_order = state.higher_order_functions().values().filter_map(|f| documented(f.name(), f.documentation()));
    let mut all: Vec<FunctionHelp> = own.chain(scalar).chain(higher_order).collect();
    all.retain(|function| !function.name.starts_with("arrow_") && !function.name.starts_with("union_"));
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all.dedup_by(|a, b| a.name == b.name);
    all
}

pub type Planner<'a> = SqlToRel<'a, Catalog<'a>>;

pub struct Catalog<'a> {
    tables: &'a Tables,
    planners: Vec<Arc<dyn ExprPlanner>>,
}

impl<'a> Catalog<'a> {
    pub fn new(tables: &'a Tables, marks: Marks) -> Self {
        let marks: Arc<dyn ExprPlanner> = Arc::new(marks);
        Self { tables, planners: [marks].into_iter().chain(base_state().expr_planners().iter().cloned()).collect() }
    }

    pub fn planner(&'a self) -> Planner<'a> {
        let options = ParserOptions::new()
            .with_parse_float_as_decimal(true)
            .with_enable_ident_normalization(false)
            .with_map_string_types_to_utf8view(false)
            .with_default_null_ordering("nulls_last".into())
            .with_collect_spans(true);
        SqlToRel::new_with_options(self, options)
    }
}

impl ContextProvider for Catalog<'_> {
    fn get_table_source(&self, table: TableReference) -> Result<Arc<dyn TableSource>> {
        let names = self.tables.keys().map(String::as_str);
        let found = position_of(table.table(), names.clone()).filter(|_| table.schema().is_none());
        found
            .map(|index| self.tables[index].clone())
            .ok_or_else(|| explain::carry(unknown("table", &table.to_string(), names)))
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.planners
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        base_state().scalar_functions().get(name).cloned()
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        base_state().higher_order_functions().get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        base_state().aggregate_functions().get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        base_state().window_functions().get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        base_state().config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        base_state().scalar_functions().keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        base_state().higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        base_state().aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        base_state().window_functions().keys().cloned().collect()
    }
}
