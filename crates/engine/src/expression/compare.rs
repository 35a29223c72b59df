//! Makes the operands of DataFusion's own constructs agree in type, where its guess could give a wrong answer.

use std::mem;

use arrow::datatypes::DataType;
use datafusion::{
    common::{
        DFSchema,
        tree_node::{TreeNode, TreeNodeRecursion},
    },
    error::Result,
    logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, expr::ScalarFunction, lit, when},
};
use weft_formats::types;
use weft_model::{Diagnostic, Type, diagnostic::Fix, field::ValueType};

use super::{
    arithmetic,
    kernel::{FALLIBLE, Typed},
    parse::{bytes_of, span_of},
};
use crate::{explain, values};

/// Functions that give one of their operands.
const CHOOSERS: &[&str] = &["coalesce", "nvl", "greatest", "least", "make_array"];
/// Functions that take json as it is. Any other gets its text.
const CARRIERS: &[&str] = &["named_struct", "struct", "nvl2", "arrow_typeof"];
/// Functions of numbers, which would guess at a number in text.
const NUMERIC: &[&str] = &["abs", "ceil", "exp", "floor", "ln", "log", "round", "signum", "sqrt", "trunc"];

pub struct Aligner<'a> {
    pub fields: &'a DFSchema,
    pub text: &'a str,
}

impl Aligner<'_> {
    pub fn align(&self, mut node: Expr) -> Result<Expr> {
        match &mut node {
            Expr::BinaryExpr(BinaryExpr { op: Operator::And | Operator::Or, .. }) => return guard(node),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) if is_comparison(*op) => {
                self.compared(vec![left, right])?
            }
            Expr::Between(between) => self.compared(vec![&mut between.expr, &mut between.low, &mut between.high])?,
            Expr::InList(test) => self.compared([&mut *test.expr].into_iter().chain(&mut test.list).collect())?,
            Expr::InSubquery(test) => {
                let listed = test.subquery.subquery.schema().fields().first().map(|field| field.data_type());
                require_comparable(&test.expr.get_type(self.fields)?, listed.unwrap_or(&DataType::Null))?;
            }
            Expr::Like(like) => self.each([&mut *like.expr, &mut *like.pattern], json_as_text)?,
            Expr::Case(case) => {
                let (tests, results): (Vec<_>, Vec<_>) =
                    case.when_then_expr.iter_mut().map(|(a, b)| (&mut **a, &mut **b)).unzip();
                if let Some(subject) = case.expr.as_deref_mut() {
                    self.compared([subject].into_iter().chain(tests).collect())?;
                }
                self.chosen(results.into_iter().chain(case.else_expr.as_deref_mut()).collect())?;
            }
            Expr::ScalarFunction(ScalarFunction { func, args }) => match func.name() {
                "nullif" => self.compared(args.iter_mut().collect())?,
                "concat" | "concat_ws" => self.each(args, |operand| operand.cast(&types::TEXT, None))?,
                name if CHOOSERS.contains(&name) => self.chosen(args.iter_mut().collect())?,
                name if NUMERIC.contains(&name) => self.each(args, |operand| arithmetic::number(operand, self.text))?,
                name if CARRIERS.contains(&name) || name.starts_with("array_") => {}
                _ => self.each(args, json_as_text)?,
            },
            Expr::AggregateFunction(call) if call.func.name() == "median" => {
                // The mean of the two middle values needs one more place.
                self.each(&mut call.params.args, |operand| match values::digits(&operand.data_type) {
                    Some((_, scale)) if scale < types::OPEN_SCALE => {
                        Ok(operand.conform(&types::data_type(ValueType::Decimal)))
                    }
                    _ => Ok(operand),
                })?;
            }
            _ => {}
        }
        Ok(node)
    }

    fn each<'e>(
        &self,
        operands: impl IntoIterator<Item = &'e mut Expr>,
        change: impl Fn(Typed) -> Result<Typed>,
    ) -> Result<()> {
        for operand in operands {
            *operand = change(Typed::new(mem::take(operand), self.fields)?)?.expr;
        }
        Ok(())
    }

    fn typed(&self, operands: &[&mut Expr]) -> Result<Vec<Typed>> {
        operands.iter().map(|operand| Typed::new((**operand).clone(), self.fields)).collect()
    }

    /// The common type of the operands. Json, and text beside a date, is to be read as the type of the others.
    fn common_type(&self, operands: &[Typed]) -> Result<DataType> {
        let beside_dates = operands.iter().any(|operand| operand.data_type.is_temporal());
        let adapts = |operand: &Typed| operand.kind() == Type::Json || (operand.kind() == Type::Text && beside_dates);
        let mut common = DataType::Null;
        for operand in operands.iter().filter(|operand| !adapts(operand)) {
            common = require_comparable(&common, &operand.data_type).map_err(|error| {
                let other = operands.iter().map(Typed::kind).find(|kind| *kind != Type::Text && *kind != Type::Null);
                let sql_type = other.map_or("decimal", |kind| if kind.is_number() { "decimal" } else { kind.word() });
                match operands.iter().find(|operand| operand.kind() == Type::Text) {
                    Some(text) => explain::carry(offer_cast(
                        explain::datafusion(error),
                        text,
                        &sql_type.to_uppercase(),
                        self.text,
                    )),
                    None => error,
                }
            })?;
        }
        Ok(common)
    }

    fn compared(&self, operands: Vec<&mut Expr>) -> Result<()> {
        let typed = self.typed(&operands)?;
        let is_span_of_time =
            |operand: &Typed| matches!(operand.data_type, DataType::Duration(_) | DataType::Interval(_));
        if typed.iter().any(is_span_of_time) {
            return Ok(());
        }
        let common = self.common_type(&typed)?;
        let has_json = typed.iter().any(|operand| operand.kind() == Type::Json);
        self.each(operands, |operand| match (operand.kind(), types::type_of(&common)) {
            (_, Type::Null) if has_json => operand.cast(&types::TEXT, None),
            (Type::Json, Type::Integer | Type::Decimal) => arithmetic::number(operand, self.text),
            (Type::Integer | Type::Decimal, Type::Float) => {
                Ok(Typed { expr: operand.expr.cast_to(&common, self.fields)?, data_type: common.clone() })
            }
            (Type::Json, _) | (_, Type::Date | Type::Time | Type::Timestamp | Type::ZonedTimestamp) => {
                operand.cast(&common, None)
            }
            _ => Ok(operand),
        })
    }

    /// Values of which one will be the result.
    fn chosen(&self, operands: Vec<&mut Expr>) -> Result<()> {
        let typed = self.typed(&operands)?;
        if typed.windows(2).all(|pair| pair[0].data_type == pair[1].data_type) {
            return Ok(());
        }
        if typed.iter().any(|operand| operand.kind() == Type::Json) {
            return self.each(operands, |operand| Ok(operand.conform(&types::JSON)));
        }
        let common = self.common_type(&typed)?;
        self.each(operands, |operand| match operand.kind() {
            Type::Text | Type::Decimal | Type::Null => operand.cast(&common, None),
            _ => Ok(operand.conform(&common)),
        })
    }
}

fn is_comparison(op: Operator) -> bool {
    use Operator::*;
    matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
}

fn json_as_text(operand: Typed) -> Result<Typed> {
    if matches!(operand.kind(), Type::Json) { operand.cast(&types::TEXT, None) } else { Ok(operand) }
}

fn require_comparable(a: &DataType, b: &DataType) -> Result<DataType> {
    values::comparable(a, b).ok_or_else(|| {
        let cause = format!("{} and {} do not go together", values::word(a), values::word(b));
        explain::carry(Diagnostic::error(cause).advise("Give both one type, with CAST."))
    })
}

/// Says how to convert a text operand, and offers to do it where the operand is a field.
pub fn offer_cast(problem: Diagnostic, operand: &Typed, sql_type: &str, text: &str) -> Diagnostic {
    let span = operand.expr.spans().and_then(|spans| spans.first()).and_then(|span| bytes_of(text, span_of(span)));
    let written = match (&span, operand.literal_text()) {
        _ if operand.kind() != Type::Text => return problem,
        (Some(span), _) => text[span.clone()].into(),
        (None, Some(literal)) => weft_model::expression::quote_text(literal),
        (None, None) => "…".into(),
    };
    let cast = format!("CAST({written} AS {sql_type})");
    let mut problem = problem.advise(format!("Convert the text with `{cast}`, or make both sides text."));
    problem.fix = span.is_some().then_some(Fix::Replace(cast));
    problem.in_span(span)
}

/// DataFusion evaluates both sides of AND and OR for all rows. This spares the right side where the left one decides.
fn guard(node: Expr) -> Result<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = &node else { return Ok(node) };
    let can_fail =
        right.exists(|part| Ok(matches!(part, Expr::ScalarFunction(call) if call.name().starts_with(FALLIBLE))))?;
    // A join must still see its keys.
    let is_key = |part: &Expr| matches!(part, Expr::BinaryExpr(pair) if pair.op == Operator::Eq && pair.left.any_column_refs() && pair.right.any_column_refs());
    if !can_fail || node.exists(|part| Ok(is_key(part) || matches!(part, Expr::InSubquery(_) | Expr::Exists(_))))? {
        return Ok(node);
    }
    let decided = *op == Operator::Or;
    let decides = if decided { left.clone().is_true() } else { left.clone().is_false() };
    when(decides, lit(decided)).otherwise(node)
}

/// Checks what no mark reaches: the keys of USING, the names in ORDER BY, and statements hidden in a query.
pub fn check_query(plan: &LogicalPlan) -> Result<()> {
    let checked = plan.apply_with_subqueries(|node| {
        match node {
            LogicalPlan::Join(join) => {
                for (left, right) in &join.on {
                    require_comparable(&left.get_type(join.left.schema())?, &right.get_type(join.right.schema())?)?;
                }
            }
            LogicalPlan::Sort(sort) => {
                let mut in_scope = sort.input.schema().as_ref().clone();
                sort.input.inputs().iter().for_each(|below| in_scope.merge(below.schema()));
                sort.expr.iter().try_for_each(|key| key.expr.get_type(&in_scope).map(drop))?;
            }
            LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) | LogicalPlan::Copy(_) | LogicalPlan::Statement(_) => {
                return Err(explain::carry(Diagnostic::error("a query can only read").advise("Write a plain SELECT.")));
            }
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    });
    checked.map(drop)
}
