//! A condition as the simple tests that must all hold, which a database may be able to make.

use arrow::array::ArrayRef;
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use weft_connectors::database::Comparison;

use super::{Compiled, Parameters, lone_row, parse::Tokens};

/// A field, compared with values that do not depend on the row.
pub struct Conjunct {
    pub field: String,
    pub comparison: Comparison,
    pub values: Vec<ArrayRef>,
}

/// `None` stands for a part of the condition that is no such test.
pub fn conjuncts(condition: &str, parameters: &Parameters) -> Vec<Option<Conjunct>> {
    let Ok(whole) = Tokens::new(condition, parameters).and_then(|tokens| tokens.expression()) else {
        return vec![None];
    };
    let (mut found, mut pending) = (Vec::new(), vec![&whole]);
    while let Some(part) = pending.pop() {
        let test = |field: &Expr, comparison, values: &[&Expr]| {
            let Expr::Identifier(name) = field else { return None };
            let values = values.iter().map(|value| constant(value, parameters)).collect::<Option<_>>()?;
            Some(Conjunct { field: name.value.clone(), comparison, values })
        };
        match part {
            Expr::Nested(inner) => pending.push(inner),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, &**left]),
            Expr::BinaryOp { left, op, right } => found.push(comparisons(op).and_then(|(forward, backward)| {
                test(left, forward, &[right]).or_else(|| test(right, backward, &[left]))
            })),
            Expr::Between { expr, negated: false, low, high } => {
                found.extend([test(expr, Comparison::AtLeast, &[low]), test(expr, Comparison::AtMost, &[high])]);
            }
            Expr::InList { expr, list, negated: false } => {
                found.push(test(expr, Comparison::Equal, &Vec::from_iter(list)))
            }
            Expr::IsNull(field) => found.push(test(field, Comparison::IsNull, &[])),
            Expr::IsNotNull(field) => found.push(test(field, Comparison::IsNotNull, &[])),
            _ => found.push(None),
        }
    }
    found
}

/// What the operator means, and what it means with its sides swapped.
fn comparisons(operator: &BinaryOperator) -> Option<(Comparison, Comparison)> {
    use Comparison::*;
    Some(match operator {
        BinaryOperator::Eq => (Equal, Equal),
        BinaryOperator::NotEq => (NotEqual, NotEqual),
        BinaryOperator::Lt => (Less, Greater),
        BinaryOperator::LtEq => (AtMost, AtLeast),
        BinaryOperator::Gt => (Greater, Less),
        BinaryOperator::GtEq => (AtLeast, AtMost),
        _ => return None,
    })
}

/// A function is never taken for a constant, as it may give the Filter another value.
fn constant(value: &Expr, parameters: &Parameters) -> Option<ArrayRef> {
    let mut core = value;
    while let Expr::Nested(expr) | Expr::Cast { expr, .. } | Expr::UnaryOp { op: UnaryOperator::Minus, expr } = core {
        core = expr;
    }
    let row = matches!(core, Expr::Value(_) | Expr::TypedString(_)).then(lone_row)?;
    // A text with quotes in it is not always spelled back as it was written.
    let spelled = match value {
        Expr::Value(literal) if let Some(text) = literal.value.clone().into_string() => {
            weft_model::expression::quote_text(&text)
        }
        other => Some(other.to_string()).filter(|spelled| spelled.matches('\'').count() <= 2)?,
    };
    Compiled::new(&spelled, row.schema_ref(), parameters).and_then(|compiled| compiled.evaluate(&row)).ok()
}
