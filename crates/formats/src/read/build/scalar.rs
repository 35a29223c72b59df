//! Texts to an array of single values: exactly, or not at all.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, BinaryArray, BooleanArray, NullBufferBuilder, PrimitiveArray, StringBuilder},
    datatypes::{
        ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, Time64MicrosecondType,
        TimestampMicrosecondType,
    },
};
use base64::{Engine, engine::general_purpose::STANDARD};
use weft_model::{Diagnostic, format::DecimalMark};

use crate::{
    read::{
        infer::{
            moment::{Moment, Spelling},
            number::{Number, parse_float, parse_units},
        },
        position::excerpt,
    },
    types,
};

/// A type, and how its values are spelled. With no mark, a number has a point and no thousands separators.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Text,
    Boolean,
    Integer(Option<DecimalMark>),
    Decimal { precision: u8, scale: i8, mark: Option<DecimalMark> },
    Float(Option<DecimalMark>),
    Date(Spelling),
    Time(Spelling),
    Timestamp { spelling: Spelling, zoned: bool },
    Binary,
}

impl Scalar {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Text => types::TEXT,
            Self::Boolean => DataType::Boolean,
            Self::Integer(_) => DataType::Int64,
            Self::Decimal { precision, scale, .. } => DataType::Decimal128(*precision, *scale),
            Self::Float(_) => DataType::Float64,
            Self::Date(_) => DataType::Date32,
            Self::Time(_) => types::TIME,
            Self::Timestamp { zoned: true, .. } => types::zoned_timestamp(),
            Self::Timestamp { zoned: false, .. } => types::TIMESTAMP,
            Self::Binary => DataType::Binary,
        }
    }

    pub fn mark(&self) -> Option<DecimalMark> {
        match self {
            Self::Integer(mark) | Self::Decimal { mark, .. } | Self::Float(mark) => *mark,
            _ => None,
        }
    }

    /// A text that does not fit gives a null, and its place is added to `misfits`. A blank one gives just a null.
    pub fn build<'t>(
        &self,
        texts: impl ExactSizeIterator<Item = Option<&'t str>>,
        misfits: &mut Vec<usize>,
    ) -> ArrayRef {
        let data_type = self.data_type();
        match self {
            Self::Text => {
                let mut builder = StringBuilder::with_capacity(texts.len(), texts.len() * 16);
                texts.for_each(|text| builder.append_option(text));
                Arc::new(builder.finish())
            }
            Self::Boolean => Arc::new(parsed(texts, misfits, boolean).collect::<BooleanArray>()),
            Self::Binary => Arc::new(parsed(texts, misfits, binary).collect::<BinaryArray>()),
            Self::Integer(mark) => primitive::<Int64Type>(
                parsed(texts, misfits, |text| parse_units(text, *mark, 0)?.try_into().ok()),
                data_type,
            ),
            Self::Decimal { precision, scale, mark } => {
                let limit = 10u128.pow(u32::from(*precision));
                let scaled = |text| parse_units(text, *mark, i32::from(*scale));
                let decimal = |text| scaled(text).filter(|units| units.unsigned_abs() < limit);
                primitive::<Decimal128Type>(parsed(texts, misfits, decimal), data_type)
            }
            Self::Float(mark) => {
                primitive::<Float64Type>(parsed(texts, misfits, |text| parse_float(text, *mark)), data_type)
            }
            Self::Date(spelling) => {
                let is_plain = |moment: &Moment| moment.time.unwrap_or(0) == 0 && moment.offset.is_none();
                let date = |text| moment(text, spelling).filter(is_plain)?.day;
                primitive::<Date32Type>(parsed(texts, misfits, date), data_type)
            }
            Self::Time(spelling) => {
                let is_plain = |moment: &Moment| moment.day.is_none() && moment.offset.is_none();
                let time = |text| moment(text, spelling).filter(is_plain)?.time;
                primitive::<Time64MicrosecondType>(parsed(texts, misfits, time), data_type)
            }
            Self::Timestamp { spelling, zoned } => {
                let fits = |moment: &Moment| moment.offset.is_some() == *zoned;
                let instant = |text| moment(text, spelling).filter(fits)?.instant();
                primitive::<TimestampMicrosecondType>(parsed(texts, misfits, instant), data_type)
            }
        }
    }

    /// Why `text` did not fit.
    pub fn misfit(&self, text: &str) -> Diagnostic {
        let like = |spelling: &Spelling, iso: &str| format!("in the form {}", spelling.pattern().unwrap_or(iso));
        let number = |mark| Number::parse(text.trim(), mark);
        let wanted = match self {
            Self::Text => "text".into(),
            Self::Boolean => "true or false".into(),
            Self::Integer(mark) if number(*mark).is_some_and(|number| number.scale <= 0) => {
                "an integer of 64 bits".into()
            }
            Self::Integer(_) => "an integer".into(),
            Self::Decimal { precision, scale, mark } if number(*mark).is_some() => {
                format!("a decimal with at most {precision} digits, {scale} of them after the point")
            }
            Self::Decimal { .. } | Self::Float(_) => "a number".into(),
            Self::Date(spelling) => format!("a date {}", like(spelling, "YYYY-MM-DD")),
            Self::Time(spelling) => format!("a time {}", like(spelling, "HH:mm:ss")),
            Self::Timestamp { spelling, zoned } => {
                let zone = if *zoned { "with" } else { "without" };
                format!("a timestamp {}, {zone} a zone", like(spelling, "YYYY-MM-DDTHH:mm:ss"))
            }
            Self::Binary => "binary in base64".into(),
        };
        Diagnostic::error(format!("{} is not {wanted}", excerpt(text)))
    }
}

#[inline]
fn parsed<'t, T>(
    texts: impl ExactSizeIterator<Item = Option<&'t str>>,
    misfits: &mut Vec<usize>,
    parse: impl Fn(&'t str) -> Option<T>,
) -> impl ExactSizeIterator<Item = Option<T>> {
    texts.enumerate().map(move |(index, text)| {
        let value = parse(text.map(str::trim_ascii).filter(|text| !text.is_empty())?);
        if value.is_none() {
            misfits.push(index);
        }
        value
    })
}

#[inline]
fn primitive<T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<T::Native>>,
    to: DataType,
) -> ArrayRef {
    let mut nulls = NullBufferBuilder::new(values.len());
    let natives = values.map(|value| {
        nulls.append(value.is_some());
        value.unwrap_or_default()
    });
    let natives: Vec<T::Native> = natives.collect();
    Arc::new(PrimitiveArray::<T>::new(natives.into(), nulls.finish()).with_data_type(to))
}

/// ISO form is never ambiguous, so it is taken whatever the spelling. That is how a sheet's real dates arrive.
#[inline]
fn moment(text: &str, spelling: &Spelling) -> Option<Moment> {
    spelling.parse(text).or_else(|| Moment::iso(text))
}

fn boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["true", "1", "yes", "y", "t"]);
    (is_true || is_among(["false", "0", "no", "n", "f"])).then_some(is_true)
}

fn binary(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}
