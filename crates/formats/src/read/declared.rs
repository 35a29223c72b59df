//! Single values whose type is declared, from any spelling that fits to the one that JSON has.

use weft_model::{Diagnostic, field::ValueType, format::DecimalMark};

use super::{
    build::scalar::Scalar,
    infer::{moment::Spelling, number::Number},
};
use crate::{spell, types::MAX_DIGITS};

#[derive(Clone, Debug)]
pub struct Declared(Scalar);

impl Declared {
    pub fn new(kind: ValueType, date_format: Option<&str>, mark: Option<DecimalMark>) -> Result<Self, Diagnostic> {
        let spelling = || Spelling::new(date_format);
        Ok(Self(match kind {
            ValueType::Text | ValueType::Json => Scalar::Text,
            ValueType::Integer => Scalar::Integer(mark),
            ValueType::Decimal => Scalar::Decimal { precision: MAX_DIGITS, scale: 0, mark },
            ValueType::Float => Scalar::Float(mark),
            ValueType::Boolean => Scalar::Boolean,
            ValueType::Date => Scalar::Date(spelling()?),
            ValueType::Time => Scalar::Time(spelling()?),
            ValueType::Timestamp => Scalar::Timestamp { spelling: spelling()?, zoned: false },
            ValueType::ZonedTimestamp => Scalar::Timestamp { spelling: spelling()?, zoned: true },
            ValueType::Binary => Scalar::Binary,
        }))
    }

    /// The value as JSON, or `None` if the text is blank. A decimal keeps its own places, and a float its digits.
    pub fn to_json(&self, text: &str) -> Result<Option<String>, Diagnostic> {
        let is_json_number = || serde_json::from_str::<serde_json::Number>(text).is_ok();
        let scalar = match self.0 {
            Scalar::Integer(None) if let Ok(integer) = text.parse::<i64>() => return Ok(Some(integer.to_string())),
            Scalar::Float(None) if is_json_number() => return Ok(Some(text.trim().into())),
            Scalar::Decimal { precision, mark, .. } => {
                let places = Number::parse(text.trim(), mark).map_or(0, |number| number.scale);
                Scalar::Decimal { precision, scale: places.clamp(0, precision.into()) as i8, mark }
            }
            ref other => other.clone(),
        };
        let mut misfits = Vec::new();
        let value = scalar.build(std::iter::once(Some(text)), &mut misfits);
        if !misfits.is_empty() {
            return Err(scalar.misfit(text));
        }
        Ok(spell::to_json(&value)?.iter().flatten().next().map(String::from))
    }
}
