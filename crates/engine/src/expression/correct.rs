//! Plans each marked construct, now that the types of its operands are known.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::{
    common::DFSchema,
    error::{DataFusionError, Result},
    functions_nested::expr_fn::{array_append, array_concat, array_prepend},
    logical_expr::{
        Expr, Operator, binary_expr, ident, lit,
        planner::{ExprPlanner, PlannerResult, RawBinaryExpr},
    },
    sql::sqlparser::ast::BinaryOperator,
};
use weft_formats::{spell::to_json, types};
use weft_model::{Diagnostic, Type};

use super::{
    arithmetic, compare, dates,
    kernel::Typed,
    mark::{Mark, Marks},
    paths,
    reuse::{CLOCK, column_of},
};
use crate::explain;

impl ExprPlanner for Marks {
    fn plan_binary_op(&self, raw: RawBinaryExpr, fields: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let marked = match &raw.op {
            BinaryOperator::Custom(index) => index.parse().ok().and_then(|index: usize| self.marks.get(index)),
            _ => None,
        };
        let Some((mark, span)) = marked else { return Ok(PlannerResult::Original(raw)) };
        let planned = self.plan_mark(mark, raw.left, raw.right, fields).map_err(|error| match error {
            DataFusionError::External(_) => explain::carry(explain::datafusion(error).in_span(span.clone())),
            other => other,
        });
        planned.map(PlannerResult::Planned)
    }
}

impl Marks {
    fn plan_mark(&self, mark: &Mark, left: Expr, right: Expr, fields: &DFSchema) -> Result<Expr> {
        if let Mark::Align = mark {
            return compare::Aligner { fields, text: &self.text }.align(left);
        }
        let (left, right) = (Typed::new(left, fields)?, Typed::new(right, fields)?);
        Ok(match mark {
            Mark::Align => left.expr,
            Mark::Parameter(name) if fields.has_column_with_unqualified_name(&column_of(name)) => {
                ident(column_of(name))
            }
            Mark::Parameter(name) => lit(self.parameters.get(name).map_err(explain::carry)?.clone()),
            Mark::Arithmetic(operation) => arithmetic::plan(*operation, left, right, &self.text)?,
            Mark::Power => arithmetic::power(left, right, &self.text)?.expr,
            Mark::Summand => arithmetic::summand(left, &self.text)?.expr,
            Mark::Sum => arithmetic::sum(left).expr,
            Mark::OverList(total) => total.plan(left, &self.text)?,
            Mark::Concatenate => concatenate(left, right)?,
            Mark::Reach => paths::reach(left, right)?.expr,
            Mark::ReachText => paths::reach(left, right)?.cast(&types::TEXT, None)?.expr,
            Mark::Cast { to, lenient } => {
                let to = to.resolve(&left.data_type);
                if *lenient { left.try_cast(&to).expr } else { left.cast(&to, date_format(&right)?)?.expr }
            }
            Mark::ToJson => Typed::call("to_json", [left], types::JSON, |of| Ok(Arc::new(to_json(&of[0])?))).expr,
            Mark::FormatDate => dates::format(left, date_format(&right)?.unwrap_or_default())?.expr,
            Mark::TruncateDate => dates::truncate(&left, right)?.expr,
            Mark::Now | Mark::Today => {
                let which = usize::from(matches!(mark, Mark::Today));
                match column_of(CLOCK[which]) {
                    column if fields.has_column_with_unqualified_name(&column) => ident(column),
                    _ => lit(self.parameters.clock()[which].clone()),
                }
            }
        })
    }
}

fn date_format(operand: &Typed) -> Result<Option<&str>> {
    match operand.literal_text() {
        None if operand.data_type != DataType::Null => {
            Err(explain::carry(Diagnostic::error("a date's format must be fixed text, such as 'DD/MM/YYYY'")))
        }
        format => Ok(format),
    }
}

/// `||` joins lists, or else the spellings of its operands.
fn concatenate(left: Typed, right: Typed) -> Result<Expr> {
    Ok(match (left.kind(), right.kind()) {
        (Type::List, Type::List) => array_concat(vec![left.expr, right.expr]),
        (Type::List, _) => array_append(left.expr, right.expr),
        (_, Type::List) => array_prepend(left.expr, right.expr),
        _ => {
            let (left, right) = (left.cast(&types::TEXT, None)?, right.cast(&types::TEXT, None)?);
            binary_expr(left.expr, Operator::StringConcat, right.expr)
        }
    })
}
