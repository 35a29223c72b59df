//! Arithmetic that never wraps around, cuts off or gives infinity.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray},
    compute::kernels::arity::try_binary,
    datatypes::{DataType, Decimal128Type, DecimalType, Float64Type, Int64Type, i256},
    error::ArrowError,
};
use datafusion::{
    common::ScalarValue,
    error::Result,
    logical_expr::{Expr, Operator},
};
use weft_formats::types::{self, MAX_DIGITS, OPEN_SCALE};
use weft_model::{Diagnostic, Type, field::ValueType};

use super::{
    compare::offer_cast,
    kernel::{FALLIBLE, Typed},
};
use crate::{
    explain,
    values::{self, digits, normal_type},
};

/// A product keeps this many places at most, unless an operand has more, which leaves room for its whole part.
const MAX_PRODUCT_SCALE: i8 = 24;
const MAX_EXACT_POWER: i64 = 128;
/// DataFusion's sum has this many more digits than its operand.
const SUM_HEADROOM: u8 = 10;
/// Integers are summed as decimals of this precision, which no summed decimal is given.
const INTEGER_DIGITS: u8 = 19;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operation {
    fn operator(self) -> Operator {
        match self {
            Self::Add => Operator::Plus,
            Self::Subtract => Operator::Minus,
            Self::Multiply => Operator::Multiply,
            Self::Divide => Operator::Divide,
            Self::Remainder => Operator::Modulo,
        }
    }

    fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }
}

pub fn plan(operation: Operation, left: Typed, right: Typed, text: &str) -> Result<Expr> {
    if left.data_type.is_temporal() || right.data_type.is_temporal() {
        return Ok(super::dates::arithmetic(operation.operator(), left, right));
    }
    Ok(compute(operation, number(left, text)?, number(right, text)?).expr)
}

/// A small whole power of an exact number is exact. Any other is a float.
pub fn power(base: Typed, exponent: Typed, text: &str) -> Result<Typed> {
    let (base, exponent) = (number(base, text)?, number(exponent, text)?);
    if let (Some(_), Some(ScalarValue::Int64(Some(times @ 1..=MAX_EXACT_POWER)))) =
        (digits(&base.data_type), exponent.expr.as_literal())
    {
        return Ok((1..*times).fold(base.clone(), |product, _| compute(Operation::Multiply, product, base.clone())));
    }
    Ok(Typed::call("power", [base, exponent], DataType::Float64, |operands| {
        let types = [DataType::Float64, DataType::Float64];
        let raise =
            |a: f64, b: f64| Some(a.powf(b)).filter(|result| result.is_finite() || !(a.is_finite() && b.is_finite()));
        let raised = pairwise::<Float64Type>(Operation::Multiply, operands, types, "a float", raise);
        Ok(Arc::new(raised.map_err(|_| Diagnostic::error("this power is too large, or is no real number"))?))
    }))
}

fn compute(operation: Operation, left: Typed, right: Typed) -> Typed {
    let name = format!("{}{}", if operation.divides() { FALLIBLE } else { "" }, operation.operator());
    match (digits(&left.data_type), digits(&right.data_type)) {
        _ if operation != Operation::Divide && [&left, &right].iter().all(|side| side.kind() == Type::Integer) => {
            Typed::call(name, [left, right], DataType::Int64, move |operands| integers(operation, operands))
        }
        (Some(a), Some(b)) => {
            let (precision, scale) = result_digits(operation, a, b);
            Typed::call(name, [left, right], DataType::Decimal128(precision, scale), move |operands| {
                decimals(operation, operands, [a, b], (precision, scale))
            })
        }
        _ => Typed::call(name, [left, right], DataType::Float64, move |operands| floats(operation, operands)),
    }
}

/// The operand as an integer, a decimal or a float.
pub fn number(operand: Typed, text: &str) -> Result<Typed> {
    match operand.kind() {
        Type::Null => operand.cast(&DataType::Int64, None),
        Type::Json => operand.cast(&types::data_type(ValueType::Decimal), None),
        kind if kind.is_number() => Ok(operand.clone().conform(&normal_type(&operand.data_type))),
        kind => {
            let problem = Diagnostic::error(format!("this is {}, and arithmetic needs a number", kind.word()));
            Err(explain::carry(offer_cast(problem, &operand, "DECIMAL", text)))
        }
    }
}

/// DataFusion's sums wrap around, so it gets numbers with room to spare.
pub fn summand(operand: Typed, text: &str) -> Result<Typed> {
    if matches!(operand.data_type, DataType::Duration(_) | DataType::Interval(_)) {
        return Ok(operand);
    }
    let operand = number(operand, text)?;
    let roomy = match operand.data_type {
        DataType::Int64 => DataType::Decimal128(INTEGER_DIGITS, 0),
        DataType::Decimal128(precision, scale) if precision + SUM_HEADROOM > MAX_DIGITS => {
            DataType::Decimal256(precision, scale)
        }
        DataType::Decimal128(INTEGER_DIGITS, scale) => DataType::Decimal128(INTEGER_DIGITS + 1, scale),
        _ => return Ok(operand),
    };
    let target = roomy.clone();
    Ok(Typed::call("summand", [operand], roomy, move |of| {
        arrow::compute::cast(&of[0], &target).map_err(explain::arrow)
    }))
}

/// The sum of summands, in the kind of number that they were.
pub fn sum(total: Typed) -> Typed {
    let to = match total.data_type {
        DataType::Decimal128(precision, 0) if precision == INTEGER_DIGITS + SUM_HEADROOM => DataType::Int64,
        DataType::Decimal256(_, scale) => DataType::Decimal128(MAX_DIGITS, scale),
        _ => return total,
    };
    Typed::call("sum", [total], to.clone(), move |of| values::conform(&of[0], &to).map_err(|_| sum_too_large(&to)))
}

pub fn sum_too_large(data_type: &DataType) -> Diagnostic {
    let problem = Diagnostic::error(format!("the sum is too large for the type {}", values::word(data_type)));
    problem.advise("Cast the values to a type with more room: DECIMAL for integers, FLOAT for decimals.")
}

fn result_digits(operation: Operation, (p1, s1): (u8, i8), (p2, s2): (u8, i8)) -> (u8, i8) {
    let (whole1, whole2) = (p1.saturating_sub(s1 as u8), p2.saturating_sub(s2 as u8));
    let (whole, scale) = match operation {
        Operation::Add | Operation::Subtract | Operation::Remainder => (whole1.max(whole2) + 1, s1.max(s2)),
        Operation::Multiply => (whole1 + whole2, (s1 + s2).min(MAX_PRODUCT_SCALE.max(s1).max(s2))),
        Operation::Divide => (MAX_DIGITS, OPEN_SCALE.max(s1)),
    };
    ((whole + scale as u8).clamp(1, MAX_DIGITS), scale)
}

fn integers(operation: Operation, operands: &[ArrayRef]) -> Result<ArrayRef, Diagnostic> {
    let compute = |a: i64, b: i64| match operation {
        Operation::Add => a.checked_add(b),
        Operation::Subtract => a.checked_sub(b),
        Operation::Multiply => a.checked_mul(b),
        Operation::Divide | Operation::Remainder => (b != 0).then(|| a.wrapping_rem(b)),
    };
    let types = [DataType::Int64, DataType::Int64];
    Ok(Arc::new(pairwise::<Int64Type>(operation, operands, types, "an integer", compute)?))
}

fn floats(operation: Operation, operands: &[ArrayRef]) -> Result<ArrayRef, Diagnostic> {
    let compute = |a: f64, b: f64| {
        let result = match operation {
            Operation::Add => a + b,
            Operation::Subtract => a - b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
            Operation::Remainder => a % b,
        };
        Some(result).filter(|result| result.is_finite() || !(a.is_finite() && b.is_finite()))
    };
    let types = [DataType::Float64, DataType::Float64];
    Ok(Arc::new(pairwise::<Float64Type>(operation, operands, types, "a float", compute)?))
}

fn decimals(
    operation: Operation,
    operands: &[ArrayRef],
    digits: [(u8, i8); 2],
    (precision, scale): (u8, i8),
) -> Result<ArrayRef, Diagnostic> {
    let [s1, s2] = digits.map(|(_, scale)| scale);
    // Each operation is a shift of each operand, the operation itself, and a rounded shift back.
    let (shift1, shift2, back) = match operation {
        Operation::Multiply => (0, 0, s1 + s2 - scale),
        Operation::Divide => (scale - s1 + s2, 0, 0),
        _ => (scale - s1, scale - s2, 0),
    };
    let [shift1, shift2, back] = [shift1, shift2, back].map(|places| i256::from(10).wrapping_pow(places as u32));
    let shifted =
        |value: i128, by: i256| if by == i256::ONE { Some(value.into()) } else { i256::from(value).checked_mul(by) };
    let compute = |a: i128, b: i128| {
        let (a, b): (i256, i256) = (shifted(a, shift1)?, shifted(b, shift2)?);
        let result = match operation {
            Operation::Add => a.checked_add(b)?,
            Operation::Subtract => a.checked_sub(b)?,
            Operation::Multiply if back == i256::ONE => a.wrapping_mul(b),
            Operation::Multiply => rounded_quotient(a.wrapping_mul(b), back)?,
            Operation::Divide => rounded_quotient(a, b)?,
            Operation::Remainder => a.checked_rem(b)?,
        };
        result.to_i128().filter(|result| Decimal128Type::is_valid_decimal_precision(*result, precision))
    };
    let types = digits.map(|(precision, scale)| DataType::Decimal128(precision, scale));
    let computed =
        pairwise::<Decimal128Type>(operation, operands, types, &format!("a decimal with {scale} places"), compute)?;
    Ok(Arc::new(computed.with_data_type(DataType::Decimal128(precision, scale))))
}

/// Rounds half away from zero.
fn rounded_quotient(a: i256, b: i256) -> Option<i256> {
    let quotient = a.checked_div(b)?;
    let remainder = a.wrapping_sub(quotient.wrapping_mul(b)).wrapping_abs();
    let rounds_away = remainder >= b.wrapping_abs().wrapping_sub(remainder);
    if rounds_away { quotient.checked_add(a.signum().wrapping_mul(b.signum())) } else { Some(quotient) }
}

fn pairwise<T: ArrowPrimitiveType>(
    operation: Operation,
    operands: &[ArrayRef],
    types: [DataType; 2],
    result: &str,
    compute: impl Fn(T::Native, T::Native) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>, Diagnostic> {
    let widened = |side: usize| arrow::compute::cast(&operands[side], &types[side]).map_err(explain::arrow);
    let (left, right) = (widened(0)?, widened(1)?);
    let (left, right) = (left.as_primitive::<T>(), right.as_primitive::<T>());
    try_binary(left, right, |a, b| compute(a, b).ok_or(ArrowError::DivideByZero)).map_err(|_| {
        let fails = |pair| matches!(pair, (Some(a), Some(b)) if compute(a, b).is_none());
        let row = left.iter().zip(right).position(fails).unwrap_or_default();
        let written = format!("{} {} {}", values::quote(left, row), operation.operator(), values::quote(right, row));
        if operation.divides() && right.value(row) == T::Native::default() {
            Diagnostic::error(format!("{written} divides by zero"))
                .advise("To get null instead, divide by `nullif(x, 0)`.")
        } else {
            Diagnostic::error(format!("{written} is too large for {result}"))
                .advise("Cast an operand to a type with more room: DECIMAL for an integer, FLOAT for a decimal.")
        }
    })
}
