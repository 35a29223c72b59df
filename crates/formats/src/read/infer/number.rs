//! Numbers as text spells them, with every digit.

use weft_model::format::DecimalMark;

use crate::types::MAX_DIGITS;

/// Nearly every number: up to 18 digits with no padding, and at most a minus and a decimal mark. It fits registers.
#[derive(Clone, Copy)]
pub struct Short {
    units: i64,
    /// The digits before and after the mark.
    pub whole: i32,
    pub scale: i32,
}

impl Short {
    #[inline(always)]
    pub fn parse(text: &str, mark: Option<DecimalMark>) -> Option<Self> {
        let point = if mark == Some(DecimalMark::Comma) { b',' } else { b'.' };
        let unsigned = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        if unsigned.len() > 18 {
            return None;
        }
        let (mut units, mut whole) = (0, unsigned.len());
        for (index, byte) in unsigned.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ 0..10 => units = units * 10 + i64::from(digit),
                _ if *byte == point && whole == unsigned.len() && index + 1 < whole => whole = index,
                _ => return None,
            }
        }
        let starts_with_zero = *unsigned.first()? == b'0';
        (whole == 1 || (whole > 1 && !starts_with_zero)).then(|| Self {
            units: if unsigned.len() < text.len() { -units } else { units },
            whole: whole as i32 - i32::from(starts_with_zero),
            scale: unsigned.len().saturating_sub(whole + 1) as i32,
        })
    }
}

/// The number that `text` spells, in units of the last of `scale` places, if it has no more.
#[inline(always)]
pub fn parse_units(text: &str, mark: Option<DecimalMark>, scale: i32) -> Option<i128> {
    match Short::parse(text, mark) {
        Some(short) if short.scale == scale => Some(short.units.into()),
        Some(short) if (0..=18).contains(&(scale - short.scale)) => {
            Some(i128::from(short.units) * i128::from(10i64.pow((scale - short.scale) as u32)))
        }
        _ => Number::parse(text, mark)?.at_scale(scale),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Number {
    /// The digits with their sign, unless there are more than a decimal holds.
    pub mantissa: Option<i128>,
    /// How many there are, after any leading zeros.
    pub digits: i32,
    /// How many of them are places. An exponent can make this negative.
    pub scale: i32,
    /// It has a leading zero or a plus sign, which a number would lose.
    pub padded: bool,
    /// It has a decimal mark, or an exponent with a sign.
    pub marked: bool,
    /// It has thousands separators.
    pub grouped: bool,
    /// It may as well be a code: `12E3`, `192.168.100.200`, `555 123 456`.
    pub doubtful: bool,
}

impl Number {
    /// With no mark, a number has a point and no thousands separators.
    pub fn parse(text: &str, mark: Option<DecimalMark>) -> Option<Self> {
        let plain = Self::scientific(text).filter(|_| mark != Some(DecimalMark::Comma) || !text.contains('.'));
        let Some(mark) = mark.filter(|_| plain.is_none()) else { return plain };
        let (plain, separator) = without_style(text, mark)?;
        let number = Self::scientific(&plain)?;
        let doubtful = number.doubtful || (separator.is_some_and(|separator| separator != ',') && !number.marked);
        Some(Self { grouped: separator.is_some(), doubtful, ..number })
    }

    fn scientific(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return None;
        }
        let (figures, exponent) = unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(a, b)| (a, Some(b)));
        let (whole, places) = figures.split_once('.').unwrap_or((figures, ""));
        let all = || whole.bytes().chain(places.bytes());
        if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let power = exponent.map_or(Some(0), |exponent| exponent.parse::<i16>().ok())?;
        let mut digits = all().skip_while(|byte| *byte == b'0').count();
        let mut scale = i32::try_from(places.len()).ok()? - i32::from(power);
        // Zeros at the end are worth keeping only as the places of a number that is written out.
        let mut dropped = 0;
        if exponent.is_some() || digits > MAX_DIGITS.into() {
            dropped = all().rev().take_while(|byte| *byte == b'0').count().min(digits);
            digits -= dropped;
            scale = if digits == 0 { 0 } else { scale - dropped as i32 };
        }
        let kept = all().take(whole.len() + places.len() - dropped);
        let magnitude =
            (digits <= MAX_DIGITS.into()).then(|| kept.fold(0, |sum, byte| sum * 10 + i128::from(byte - b'0')));
        let marked = !places.is_empty() || exponent.is_some_and(|exponent| exponent.starts_with(['+', '-']));
        Some(Self {
            mantissa: magnitude.map(|magnitude| if text.starts_with('-') { -magnitude } else { magnitude }),
            digits: digits as i32,
            scale,
            padded: text.starts_with('+') || (whole.len() > 1 && whole.starts_with('0')),
            marked,
            grouped: false,
            doubtful: !marked && (exponent.is_some() || figures.ends_with('.')),
        })
    }

    /// The digits before the decimal mark.
    #[inline]
    pub fn whole_digits(&self) -> i32 {
        (self.digits - self.scale).max(0)
    }

    /// The number in units of its last place, if it has no more places than that.
    #[inline]
    pub fn at_scale(&self, scale: i32) -> Option<i128> {
        let mantissa = self.mantissa?;
        match scale - self.scale {
            0 => Some(mantissa),
            _ if mantissa == 0 => Some(0),
            more @ 1.. => mantissa.checked_mul(10i128.checked_pow(more as u32)?),
            fewer => {
                let unit = 10i128.checked_pow(fewer.unsigned_abs())?;
                (mantissa % unit == 0).then(|| mantissa / unit)
            }
        }
    }

    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        self.at_scale(0)?.try_into().ok()
    }

    /// Whether the nearest float is spelled with the same value.
    #[inline]
    pub fn survives_as_float(&self) -> bool {
        (self.digits <= 15 && (-290..290).contains(&self.scale)) || self.reads_back()
    }

    fn reads_back(&self) -> bool {
        let float = self.mantissa.and_then(|mantissa| format!("{mantissa}e{}", -self.scale).parse::<f64>().ok());
        let back = float.and_then(|float| Self::scientific(ryu::Buffer::new().format(float)));
        back.is_some_and(|back| back.at_scale(self.scale) == self.mantissa)
    }
}

pub fn parse_float(text: &str, mark: Option<DecimalMark>) -> Option<f64> {
    let finite = |text: &str| text.parse::<f64>().ok().filter(|float| float.is_finite());
    let plain = finite(text).filter(|_| mark != Some(DecimalMark::Comma));
    plain.or_else(|| not_finite(text)).or_else(|| finite(&without_style(text, mark?)?.0))
}

pub fn not_finite(text: &str) -> Option<f64> {
    match text {
        "NaN" | "nan" => Some(f64::NAN),
        "Infinity" | "inf" | "Inf" | "INF" => Some(f64::INFINITY),
        "-Infinity" | "-inf" | "-Inf" | "-INF" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

/// The text with a point, a leading minus and no thousands separator, and the separator that it had.
fn without_style(text: &str, mark: DecimalMark) -> Option<(String, Option<char>)> {
    let (point, other) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    // Accountants put a loss in brackets, and some ledgers put the minus last.
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let loss = bracketed.or(text.strip_suffix('-')).filter(|amount| amount.contains(point));
    let negative = loss.or(text.strip_prefix(['-', '−']));
    let unsigned = negative.unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == point || first == '+') {
        return None;
    }
    let (whole, places) = unsigned.split_once(point).map_or((unsigned, None), |(whole, places)| (whole, Some(places)));
    let separator = whole.chars().find(|c| [other, ' ', '\u{A0}', '\u{202F}', '\'', '’'].contains(c));
    let mut plain = String::from(if negative.is_some() { "-" } else { "" });
    match separator {
        Some(separator) if !is_grouped(whole, separator) => return None,
        Some(separator) => plain.extend(whole.split(separator)),
        None => plain.push_str(whole),
    }
    plain.extend(places.into_iter().flat_map(|places| [".", places]));
    Some((plain, separator))
}

fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    let leads = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
    leads && groups.all(|group| group.len() == 3)
}
