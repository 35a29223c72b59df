//! Patterns such as `DD/MM/YYYY HH:mm`.

use std::io::Write;

use chrono::{
    NaiveDateTime,
    format::{Item, StrftimeItems},
};
use weft_model::Diagnostic;

#[derive(Clone, Debug)]
pub struct DateFormat {
    items: Vec<Item<'static>>,
    for_excel: String,
    has_date: bool,
    has_time: bool,
}

const DATE_CODES: &[(&str, &str)] = &[
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("mmmm", "%B"),
    ("mmm", "%b"),
    ("mm", "%m"),
    ("m", "%-m"),
    ("dddd", "%A"),
    ("ddd", "%a"),
    ("dd", "%d"),
    ("d", "%-d"),
];

impl DateFormat {
    /// Letters may be in either case. As in a spreadsheet, `mm` is the minute beside an hour and else the month, and
    /// hours run to 12 only where `A` stands for AM or PM. Text in single quotes stands for itself.
    pub fn new(pattern: &str) -> Result<Self, Diagnostic> {
        let parts = parts_of(pattern);
        let twelve_hours = parts.iter().any(|part| part.eq_ignore_ascii_case("a"));
        let (mut codes, mut has_date, mut has_time, mut last_letter) = (String::new(), false, false, ' ');
        let for_excel = parts.iter().map(|part| excel_code(part)).collect();
        for part in parts {
            let lower = part.to_ascii_lowercase();
            let date_code = DATE_CODES.iter().find(|(letters, _)| *letters == lower);
            if let Some(code) = time_code(&lower, last_letter, twelve_hours) {
                has_time = true;
                codes.push_str(code);
            } else if let Some((_, code)) = date_code {
                has_date = true;
                codes.push_str(code);
            } else if part == "T" || !part.starts_with(|first: char| first.is_ascii_alphabetic() || first == '%') {
                codes.push_str(&part.trim_matches('\'').replace('%', "%%"));
                continue;
            } else {
                return Err(invalid(pattern, &format!("`{part}` stands for no part of a date")));
            }
            last_letter = lower.chars().next().unwrap_or(' ');
        }
        if !has_date && !has_time {
            return Err(invalid(pattern, "it names no part of a date"));
        }
        let items =
            StrftimeItems::new(&codes).parse_to_owned().map_err(|error| invalid(pattern, &error.to_string()))?;
        Ok(Self { items, for_excel, has_date, has_time })
    }

    pub fn items(&self) -> &[Item<'static>] {
        &self.items
    }

    pub fn has_date(&self) -> bool {
        self.has_date
    }

    pub fn has_time(&self) -> bool {
        self.has_time
    }

    /// The same as a cell's number format.
    pub(crate) fn for_excel(&self) -> &str {
        &self.for_excel
    }

    pub(crate) fn write(&self, moment: NaiveDateTime, out: &mut Vec<u8>) {
        write!(out, "{}", moment.and_utc().format_with_items(self.items.iter()))
            .expect("a moment with a zone has every part that a pattern can name");
    }
}

fn time_code(letters: &str, last_letter: char, twelve_hours: bool) -> Option<&'static str> {
    Some(match letters {
        "hh" if twelve_hours => "%I",
        "h" if twelve_hours => "%-I",
        "hh" => "%H",
        "h" => "%-H",
        "mm" if last_letter == 'h' => "%M",
        "m" if last_letter == 'h' => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "sss" => "%3f",
        "ssssss" => "%6f",
        "a" => "%p",
        "z" => "%:z",
        _ => return None,
    })
}

fn excel_code(part: &str) -> String {
    match &*part.to_ascii_lowercase() {
        "sss" | "ssssss" => "000".into(),
        "a" => "AM/PM".into(),
        "z" => String::new(),
        kept if kept.starts_with(['y', 'm', 'd', 'h', 's', ':', '.']) => kept.into(),
        _ => part.trim_matches('\'').chars().flat_map(|literal| ['\\', literal]).collect(),
    }
}

/// Runs of one character, and quoted texts.
fn parts_of(mut pattern: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(first) = pattern.chars().next() {
        let length = match first {
            '\'' => pattern[1..].find('\'').map(|closing| closing + 2),
            _ => pattern.find(|other| other != first),
        };
        let (part, rest) = pattern.split_at(length.unwrap_or(pattern.len()));
        parts.push(part);
        pattern = rest;
    }
    parts
}

fn invalid(pattern: &str, why: &str) -> Diagnostic {
    Diagnostic::error(format!("`{pattern}` is not a date format: {why}"))
        .advise("Write it like `DD/MM/YYYY HH:mm:ss`, with any other letters in single quotes.")
}
