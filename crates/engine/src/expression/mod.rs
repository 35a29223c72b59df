//! Expressions are SQL, planned and evaluated by DataFusion, with the defaults corrected that would give an analyst
//! wrong answers.
//!
//! Text is parsed in Weft's dialect (`parse`). Each construct that needs care is then marked in the syntax tree
//! (`mark`), and DataFusion hands it back with the types of its operands (`correct`).

mod arithmetic;
mod catalog;
mod compare;
mod conjuncts;
mod correct;
mod dates;
mod kernel;
mod lists;
mod mark;
mod parameters;
mod parse;
mod paths;
mod reuse;
pub mod slots;
mod template;

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, new_empty_array},
    datatypes::{DataType, Schema, SchemaRef},
};
use datafusion::{
    common::{DFSchema, ScalarValue},
    logical_expr::{Expr, LogicalPlan, TableSource, simplify::SimplifyContext},
    optimizer::simplify_expressions::ExprSimplifier,
    physical_expr::{PhysicalExpr, expressions::Column},
    sql::{
        parser::Statement,
        planner::PlannerContext,
        sqlparser::ast::{self, VisitMut},
    },
};
use indexmap::IndexMap;
use weft_model::Diagnostic;

use self::{
    catalog::{Catalog, Planner},
    mark::Marks,
    parse::Tokens,
};
pub use self::{
    catalog::{base_state, functions},
    conjuncts::{Conjunct, conjuncts},
    parameters::{Given, Parameters, check_parameter},
    paths::pick,
    reuse::Kept,
    template::{Part, Template},
};
use crate::{explain, values};

/// The tables that a query may read, by name.
pub type Tables = IndexMap<String, Arc<dyn TableSource>>;

/// An expression that is ready to be evaluated on rows.
#[derive(Clone)]
pub struct Compiled {
    physical: Arc<dyn PhysicalExpr>,
    pub data_type: DataType,
    pub uses_row: bool,
    /// The values of the parameters that it reads as columns, behind the rows' first `width`.
    bound: Arc<[ScalarValue]>,
    width: usize,
}

impl Compiled {
    pub fn new(text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Self, Diagnostic> {
        match &parameters.kept {
            Some(kept) => kept.compile(text, schema, parameters),
            None => Self::afresh(text, schema, parameters),
        }
    }

    fn afresh(text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Self, Diagnostic> {
        let fields = DFSchema::try_from(schema.clone()).map_err(explain::datafusion)?;
        let logical = plan(text, parameters, &Tables::new(), Tokens::expression, |planner, syntax| {
            planner.sql_to_expr(syntax, &fields, &mut PlannerContext::new())
        })?;
        let uses_row = logical.any_column_refs();
        let physical = physical(logical, fields).map_err(explain::datafusion)?;
        let data_type = values::normal_type(&physical.data_type(schema).map_err(explain::datafusion)?);
        Ok(Self { physical, data_type, uses_row, bound: Arc::default(), width: schema.fields().len() })
    }

    /// An expression that must be true or false.
    pub fn condition(text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Self, Diagnostic> {
        let compiled = Self::new(text, schema, parameters)?;
        match &compiled.data_type {
            DataType::Boolean | DataType::Null => Ok(Self { data_type: DataType::Boolean, ..compiled }),
            other => Err(Diagnostic::error(format!("this gives {}, not true or false", values::word(other)))
                .advise("Compare it with something, as in `amount > 0`.")),
        }
    }

    pub fn evaluate(&self, rows: &RecordBatch) -> Result<ArrayRef, Diagnostic> {
        if rows.num_rows() == 0 {
            return Ok(new_empty_array(&self.data_type));
        }
        let widened = (!self.bound.is_empty()).then(|| reuse::widen(rows, self.width, &self.bound)).transpose()?;
        let rows = widened.as_ref().unwrap_or(rows);
        let computed = self.physical.evaluate(rows).and_then(|value| value.into_array(rows.num_rows()));
        values::conform(&computed.map_err(explain::datafusion)?, &self.data_type)
    }

    /// The field's index, if the expression is nothing but a field.
    pub fn field_index(&self) -> Option<usize> {
        self.physical.downcast_ref::<Column>().map(Column::index).filter(|index| *index < self.width)
    }

    /// For which rows a condition is true. Null counts as false.
    pub fn holds(&self, rows: &RecordBatch) -> Result<BooleanArray, Diagnostic> {
        let values = self.evaluate(rows)?;
        let values = values.as_boolean();
        Ok(if values.null_count() > 0 { arrow::compute::prep_null_mask_filter(values) } else { values.clone() })
    }
}

/// One row with no fields, on which an expression of parameters alone is evaluated.
pub fn lone_row() -> RecordBatch {
    values::batch_of(&Schema::empty().into(), Vec::new(), 1).expect("no fields fit no columns")
}

/// Plans one SELECT, which can read only these tables.
pub fn plan_query(text: &str, tables: &Tables, parameters: &Parameters) -> Result<LogicalPlan, Diagnostic> {
    plan(text, parameters, tables, Tokens::query, |planner, query| {
        let plan = planner.statement_to_plan(Statement::Statement(Box::new(ast::Statement::Query(query))))?;
        compare::check_query(&plan).map(|()| plan)
    })
}

/// What can be checked while the fields are unknown: the syntax and the parameters.
pub fn check_syntax(text: &str, is_query: bool, parameters: &Parameters) -> Result<(), Diagnostic> {
    let tokens = Tokens::new(text, parameters)?;
    if is_query { tokens.query().map(drop) } else { tokens.expression().map(drop) }
}

/// Plans the text. Where DataFusion misses a name that matches but for its case, mends that name and plans again,
/// which leaves the rules of scope to DataFusion.
fn plan<'a, Syntax: VisitMut, Plan>(
    text: &'a str,
    parameters: &Parameters,
    tables: &Tables,
    parse: fn(&Tokens<'a>) -> Result<Syntax, Diagnostic>,
    plan: impl Fn(&Planner<'_>, Syntax) -> datafusion::error::Result<Plan>,
) -> Result<Plan, Diagnostic> {
    let mut tokens = Tokens::new(text, parameters)?;
    loop {
        let mut syntax = parse(&tokens)?;
        let catalog = Catalog::new(tables, Marks::of(&mut syntax, text, tables, parameters)?);
        match plan(&catalog.planner(), syntax) {
            Ok(plan) => return Ok(plan),
            Err(error) if tokens.mend_case(&error, tables) => {}
            Err(error) => return Err(tokens.explain(error)),
        }
    }
}

fn physical(logical: Expr, fields: DFSchema) -> datafusion::error::Result<Arc<dyn PhysicalExpr>> {
    let fields = Arc::new(fields);
    // Some functions, such as `coalesce`, exist only as what they simplify to.
    let simplifier = ExprSimplifier::new(SimplifyContext::builder().with_schema(fields.clone()).build());
    let simplified = simplifier.simplify(simplifier.coerce(logical, &fields)?)?;
    base_state().create_physical_expr(simplified, &fields)
}
