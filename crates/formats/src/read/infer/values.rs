//! The types that a column's single values still allow. Merging two of these gives the same in either order.

use std::sync::LazyLock;

use weft_model::{
    Diagnostic,
    format::{DecimalMark, ReadOptions},
};

use super::{
    moment::{Moment, Spelling},
    number::{Number, Short, not_finite},
};
use crate::{
    read::{build::scalar::Scalar, position::excerpt},
    types::MAX_DIGITS,
};

/// Dates with dots are day-first wherever they are written.
const DATE_PATTERNS: [&str; 10] = [
    "DD/MM/YYYY",
    "MM/DD/YYYY",
    "DD-MM-YYYY",
    "MM-DD-YYYY",
    "DD.MM.YYYY",
    "YYYY/MM/DD",
    "YYYY.MM.DD",
    "DD MMMM YYYY",
    "DD-MMM-YYYY",
    "MMMM DD, YYYY",
];

static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let patterns = [None].into_iter().chain(DATE_PATTERNS.map(Some));
    patterns.map(|pattern| Spelling::new(pattern).expect("the built-in patterns are valid")).collect()
});

// One bit for each way to read a column. The low ones stand for `SPELLINGS`.
const ISO: u16 = 1;
const CHOSEN_DATES: u16 = 1 << 11;
const DATES: u16 = (1 << 12) - 1;
const POINT: u16 = 1 << 12;
const COMMA: u16 = 1 << 13;
const EITHER_MARK: u16 = POINT | COMMA;
const BOOLEAN: u16 = 1 << 14;
const ALL: u16 = (1 << 15) - 1;

/// What the options say about values.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub decimal_mark: Option<DecimalMark>,
    pub dates: Spelling,
    /// A structure gives the types, so measure each value that fits, whatever the others hold.
    pub declared: bool,
    /// Look at what JSON strings spell, too.
    pub strings: bool,
}

impl Style {
    pub fn new(options: &ReadOptions) -> Result<Self, Diagnostic> {
        let dates = Spelling::new(options.date_format.as_deref())?;
        Ok(Self { decimal_mark: options.decimal_mark, dates, ..Self::default() })
    }

    fn spelling(&self, bit: u16) -> &Spelling {
        SPELLINGS.get(bit.trailing_zeros() as usize).unwrap_or(&self.dates)
    }
}

/// The numbers of a column, as one decimal mark reads them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Digits {
    whole: i32,
    scale: i32,
    pub beyond_integer: bool,
    beyond_float: bool,
    not_finite: bool,
    finite: bool,
    marked: bool,
    grouped: bool,
    doubtful: bool,
}

impl Digits {
    #[inline]
    fn add(&mut self, number: &Number) {
        let whole = number.whole_digits();
        self.whole = self.whole.max(whole);
        self.scale = self.scale.max(number.scale);
        self.beyond_integer |= whole > 18 && number.as_integer().is_none();
        self.beyond_float = self.beyond_float || !number.survives_as_float();
        self.finite = true;
        self.marked |= number.marked;
        self.grouped |= number.grouped;
        self.doubtful |= number.doubtful;
    }

    /// Returns false, having done nothing, if `text` needs a closer look.
    #[inline(always)]
    fn add_short(&mut self, text: &str, mark: Option<DecimalMark>, most_places: i32) -> bool {
        let short = Short::parse(text, mark);
        let Some(short) = short.filter(|short| short.whole + short.scale <= 15 && short.scale <= most_places) else {
            return false;
        };
        self.whole = self.whole.max(short.whole);
        self.scale = self.scale.max(short.scale);
        self.finite = true;
        self.marked |= short.scale > 0;
        true
    }

    fn merged(self, other: Self) -> Self {
        Self {
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
            beyond_integer: self.beyond_integer | other.beyond_integer,
            beyond_float: self.beyond_float | other.beyond_float,
            not_finite: self.not_finite | other.not_finite,
            finite: self.finite | other.finite,
            marked: self.marked | other.marked,
            grouped: self.grouped | other.grouped,
            doubtful: self.doubtful | other.doubtful,
        }
    }

    pub fn is_beyond_decimal(&self) -> bool {
        self.whole.saturating_add(self.scale) > MAX_DIGITS.into()
    }

    /// The narrowest type that keeps every digit.
    pub fn scalar(&self, mark: Option<DecimalMark>) -> Option<Scalar> {
        if !self.not_finite && !self.is_beyond_decimal() {
            let is_integer = self.scale == 0 && !self.beyond_integer;
            return Some(if is_integer { Scalar::Integer(mark) } else { self.decimal(0, false, mark) });
        }
        (self.finite && !self.beyond_float).then_some(Scalar::Float(mark))
    }

    /// A decimal with `scale` places, or with more unless `fixed`.
    pub fn decimal(&self, scale: u8, fixed: bool, mark: Option<DecimalMark>) -> Scalar {
        let most = i32::from(MAX_DIGITS);
        let room = if self.whole <= most { most - self.whole } else { most / 2 };
        let scale = i32::from(scale).max(if fixed { 0 } else { self.scale.min(room) }).min(most);
        let precision = if self.whole + scale <= 18 { 18 } else { MAX_DIGITS };
        Scalar::Decimal { precision, scale: scale as i8, mark }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    ruled_out: u16,
    pub any_filled: bool,
    pub any_blank: bool,
    /// Numbers that read the same with either mark.
    bare: Digits,
    point: Digits,
    comma: Digits,
    any_date: bool,
    any_time_alone: bool,
    any_time: bool,
    pub any_zoned: bool,
    pub any_local: bool,
    /// A date or time alone that has a zone, or a fraction finer than a microsecond.
    any_too_precise: bool,
    /// A value that can be read in two ways.
    ambiguous: Option<String>,
    /// A value that keeps a column of numbers or dates from being typed.
    odd: Option<String>,
}

impl Values {
    /// Numbers as JSON spells them. There is at least one.
    pub fn add_numbers<'t>(&mut self, texts: impl Iterator<Item = &'t str>) {
        self.any_filled = true;
        self.ruled_out |= ALL & !POINT;
        for text in texts {
            if !self.bare.add_short(text, None, i32::MAX) {
                match Number::parse(text, None) {
                    Some(number) => self.bare.add(&Number { doubtful: false, ..number }),
                    None => self.ruled_out = ALL,
                }
            }
        }
    }

    /// Stops at the text that leaves no type but text, and returns it.
    pub fn add_texts<'t>(&mut self, texts: impl Iterator<Item = &'t str>, style: &Style) -> Option<&'t str> {
        if matches!(style.dates, Spelling::Iso) {
            self.ruled_out |= CHOSEN_DATES;
        }
        for text in texts {
            // Once a column is known to hold numbers, most of them change nothing but its digits.
            let is_done = match ALL & !self.ruled_out {
                POINT => self.point.add_short(text, None, i32::MAX),
                COMMA => self.comma.add_short(text, Some(DecimalMark::Comma), i32::MAX),
                EITHER_MARK => self.bare.add_short(text, None, 0),
                _ => false,
            };
            if is_done {
                continue;
            }
            let text = text.trim_ascii();
            if text.is_empty() {
                self.any_blank = true;
                continue;
            }
            self.add_text(text, style);
            if self.ruled_out == ALL && !style.declared {
                return Some(text);
            }
        }
        None
    }

    /// Looks for a reason worth telling why `texts` have no type. `last` is the one that showed it.
    pub fn explain<'t>(&mut self, texts: impl Iterator<Item = &'t str>, last: &str, style: &Style) {
        self.odd = odd_one_out(texts, last, style);
    }

    #[inline]
    fn add_text(&mut self, text: &str, style: &Style) {
        self.any_filled = true;
        let wanted = !self.ruled_out | if style.declared { EITHER_MARK | ISO } else { 0 };
        let mut fits = 0;
        if wanted & EITHER_MARK != 0 {
            fits |= self.add_spelled_number(text, wanted);
        }
        if wanted & DATES != 0 && (fits == 0 || wanted & CHOSEN_DATES != 0) {
            fits |= self.add_moment(text, wanted & DATES, style);
        }
        if wanted & BOOLEAN != 0 && (text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")) {
            fits |= BOOLEAN;
        }
        self.ruled_out |= ALL & !fits;
    }

    /// Returns the marks with which `text` is a number that loses nothing.
    #[inline]
    fn add_spelled_number(&mut self, text: &str, wanted: u16) -> u16 {
        let parse = |bit, mark| if wanted & bit == 0 { None } else { Number::parse(text, Some(mark)) };
        let with_point = parse(POINT, DecimalMark::Point);
        if let Some(number) = with_point.filter(|number| !number.marked && !number.grouped && !number.doubtful) {
            self.bare.add(&number);
            return if number.padded { 0 } else { EITHER_MARK };
        }
        let with_comma = parse(COMMA, DecimalMark::Comma);
        let mut fits = 0;
        for (number, digits, bit) in [(with_point, &mut self.point, POINT), (with_comma, &mut self.comma, COMMA)] {
            number.inspect(|number| digits.add(number));
            fits |= if number.is_some_and(|number| !number.padded) { bit } else { 0 };
        }
        if fits == EITHER_MARK && self.ambiguous.is_none() && with_point != with_comma {
            self.ambiguous = Some(text.to_owned());
        }
        if fits == 0 && not_finite(text).is_some() {
            self.bare.not_finite = true;
            return EITHER_MARK;
        }
        fits
    }

    /// Returns the spellings among `wanted` in which `text` is a date or time.
    fn add_moment(&mut self, text: &str, mut wanted: u16, style: &Style) -> u16 {
        let (mut fits, mut first_day) = (0, None);
        while wanted != 0 {
            let bit = 1 << wanted.trailing_zeros();
            wanted &= !bit;
            let Some(moment) = style.spelling(bit).parse(text) else {
                self.any_too_precise |= bit == ISO && style.declared && Moment::is_too_fine(text);
                continue;
            };
            // Only a timestamp keeps its zone, and `12:30` may be a score or a duration.
            let is_whole = moment.day.is_some() && moment.time.is_some();
            let is_short = bit == ISO && moment.day.is_none() && text.len() < "12:30:00".len();
            self.any_too_precise |= !is_whole && moment.offset.is_some();
            if (moment.offset.is_some() && !is_whole) || is_short {
                continue;
            }
            fits |= bit;
            self.any_date |= moment.day.is_some();
            self.any_time |= moment.time.is_some();
            self.any_time_alone |= moment.day.is_none();
            self.any_zoned |= moment.offset.is_some();
            self.any_local |= moment.offset.is_none();
            if *first_day.get_or_insert(moment.day) != moment.day && self.ambiguous.is_none() {
                self.ambiguous = Some(text.to_owned());
            }
        }
        fits
    }

    pub fn merge(&mut self, other: &Self) {
        if self.odd.is_none() {
            self.odd.clone_from(&other.odd);
        }
        if self.ambiguous.is_none() {
            self.ambiguous.clone_from(&other.ambiguous);
        }
        self.ruled_out |= other.ruled_out;
        self.any_filled |= other.any_filled;
        self.any_blank |= other.any_blank;
        self.bare = self.bare.merged(other.bare);
        self.point = self.point.merged(other.point);
        self.comma = self.comma.merged(other.comma);
        self.any_date |= other.any_date;
        self.any_time |= other.any_time;
        self.any_time_alone |= other.any_time_alone;
        self.any_zoned |= other.any_zoned;
        self.any_local |= other.any_local;
        self.any_too_precise |= other.any_too_precise;
    }

    pub fn digits(&self, mark: Option<DecimalMark>) -> Digits {
        self.bare.merged(if mark == Some(DecimalMark::Comma) { self.comma } else { self.point })
    }

    pub fn is_beyond_temporal_types(&self) -> bool {
        self.any_too_precise || (self.any_zoned && self.any_local && self.any_time)
    }

    /// The column can only be numbers with a decimal comma.
    pub fn proves_comma(&self) -> bool {
        self.ruled_out & EITHER_MARK == POINT && self.comma.marked
    }

    pub fn json_number(&self) -> Option<Scalar> {
        self.bare.scalar(None).filter(|_| self.ruled_out & POINT == 0)
    }

    /// The type that the texts plainly have. Else they stay text, and there may be a reason worth telling.
    /// `commas_nearby` says that other columns have decimal commas.
    pub fn settle(&self, style: &Style, commas_nearby: bool) -> Result<Scalar, Option<Diagnostic>> {
        let possible = if self.any_filled { ALL & !self.ruled_out } else { 0 };
        if possible & BOOLEAN != 0 {
            Ok(Scalar::Boolean)
        } else if possible & CHOSEN_DATES != 0 {
            self.settle_dates(CHOSEN_DATES, style)
        } else if possible & EITHER_MARK != 0 {
            self.settle_numbers(possible & EITHER_MARK, style.decimal_mark, commas_nearby)
        } else if possible & DATES != 0 {
            self.settle_dates(possible & DATES, style)
        } else {
            let advice = "To have its values typed, correct that one, or give the field a type in a structure.";
            Err(self.odd.as_ref().map(|odd| Diagnostic::note(format!("it holds {}", excerpt(odd))).advise(advice)))
        }
    }

    fn settle_numbers(
        &self,
        possible: u16,
        chosen: Option<DecimalMark>,
        commas_nearby: bool,
    ) -> Result<Scalar, Option<Diagnostic>> {
        let mark = match (possible, chosen, &self.ambiguous) {
            (POINT, ..) => DecimalMark::Point,
            (COMMA, ..) => DecimalMark::Comma,
            (_, Some(chosen), _) => chosen,
            (_, None, Some(example)) if self.point.grouped || commas_nearby => {
                let cause = format!("{} may have a decimal mark or a thousands separator", excerpt(example));
                return Err(Some(Diagnostic::warning(cause).advise("Set the decimal mark.")));
            }
            _ => DecimalMark::Point,
        };
        let digits = self.digits(Some(mark));
        if digits.doubtful && !digits.marked && chosen != Some(mark) {
            return Err(None);
        }
        digits.scalar(Some(mark)).ok_or(None)
    }

    fn settle_dates(&self, possible: u16, style: &Style) -> Result<Scalar, Option<Diagnostic>> {
        if let Some(example) = self.ambiguous.as_ref().filter(|_| possible.count_ones() > 1) {
            let cause = format!("the date {} may have its day or its month first", excerpt(example));
            return Err(Some(Diagnostic::warning(cause).advise("Set the date format, such as DD/MM/YYYY.")));
        }
        let spelling = style.spelling(1 << possible.trailing_zeros()).clone();
        match (self.any_date, self.any_time) {
            _ if self.any_zoned && self.any_local => Err(Some(Diagnostic::note("only some of its times have a zone"))),
            (true, _) if self.any_time_alone => Err(None),
            (true, true) => Ok(Scalar::Timestamp { spelling, zoned: self.any_zoned }),
            (true, false) => Ok(Scalar::Date(spelling)),
            (false, _) => Ok(Scalar::Time(spelling)),
        }
    }

    /// Whether the numbers need their decimal mark to be stated.
    pub fn is_styled(&self, mark: Option<DecimalMark>) -> bool {
        let digits = self.digits(mark);
        digits.grouped || (mark == Some(DecimalMark::Comma) && digits.marked)
    }
}

/// The value that stands out, if most of a column's first values have a type, or would without their unit.
fn odd_one_out<'t>(texts: impl Iterator<Item = &'t str>, last: &str, style: &Style) -> Option<String> {
    const LOOKED_AT: usize = 12;
    let has_type = |text: &&str| {
        let mut alone = Values::default();
        alone.add_text(text, style);
        alone.ruled_out | CHOSEN_DATES != ALL
    };
    let filled = texts.map(str::trim_ascii).filter(|text| !text.is_empty()).take(LOOKED_AT);
    let (typed, untyped): (Vec<&str>, Vec<&str>) = filled.partition(has_type);
    let odd = untyped.first().copied().unwrap_or(last);
    // A leading zero or plus makes a column of codes, which needs no explaining.
    let is_code = Number::parse(odd, None).is_some_and(|number| number.padded);
    let amounts = untyped.iter().filter(|text| has_unit(text)).count();
    (typed.len() + amounts > untyped.len() - amounts && !is_code).then(|| odd.to_owned())
}

/// `$12.50`, `12 %`, `3.5 kg`, `12,50 EUR`.
fn has_unit(text: &str) -> bool {
    let is_unit = |unit: &str| (1..=3).contains(&unit.len()) && unit.chars().all(char::is_alphabetic);
    let amount = text.rsplit_once(' ').filter(|(_, unit)| is_unit(unit)).map_or(text, |(amount, _)| amount);
    let amount = amount.replace(['$', '€', '£', '¥', '%'], "");
    let is_number = |mark| Number::parse(amount.trim(), Some(mark)).is_some();
    amount != text && (is_number(DecimalMark::Point) || is_number(DecimalMark::Comma))
}
