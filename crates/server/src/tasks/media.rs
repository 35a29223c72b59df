//! Media types.

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use weft_engine::Spelling::{self, Arrow, Text};
use weft_model::{format::Format, task::protocol::ARROW};

use crate::ApiError;

/// The first of each is the one that a reply names.
pub const TYPES: [(&str, Spelling); 8] = [
    ("application/json", Text(Format::Json)),
    ("application/x-ndjson", Text(Format::Jsonl)),
    ("text/csv", Text(Format::Csv)),
    ("application/xml", Text(Format::Xml)),
    (ARROW, Arrow),
    ("application/jsonl", Text(Format::Jsonl)),
    ("application/jsonlines", Text(Format::Jsonl)),
    ("text/xml", Text(Format::Xml)),
];
const LISTED: &str = "application/json, application/x-ndjson, text/csv, application/xml or an Arrow stream";

pub fn name_of(spelling: Spelling) -> &'static str {
    let other = match spelling {
        Text(Format::Excel) => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        Text(Format::Parquet) => "application/vnd.apache.parquet",
        _ => "text/plain",
    };
    TYPES.iter().find(|(_, known)| *known == spelling).map_or(other, |(name, _)| name)
}

fn known(name: &str) -> Option<Spelling> {
    TYPES.iter().find(|(known, _)| *known == name).map(|(_, spelling)| *spelling)
}

fn text_of(headers: &HeaderMap, name: HeaderName) -> String {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase()
}

/// A media type, and the value of one of its parameters.
fn split<'a>(text: &'a str, parameter: &str) -> (&'a str, Option<&'a str>) {
    let mut parts = text.split(';').map(str::trim);
    (
        parts.next().unwrap_or_default(),
        parts.find_map(|part| part.strip_prefix(parameter)).map(|value| value.trim_matches('"')),
    )
}

/// How a body is spelled, and its charset.
pub fn of_body(headers: &HeaderMap, usual: Format) -> Result<(Spelling, Option<String>), ApiError> {
    let text = text_of(headers, header::CONTENT_TYPE);
    let (name, charset) = split(&text, "charset=");
    let spelling = match name {
        // curl calls any body a form.
        "" | "text/plain" | "application/octet-stream" | "application/x-www-form-urlencoded" => Some(Text(usual)),
        _ if name.ends_with("+json") => Some(Text(Format::Json)),
        _ if name.ends_with("+xml") => Some(Text(Format::Xml)),
        _ => known(name),
    };
    let unknown = || ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the body must be {LISTED}"));
    Ok((spelling.ok_or_else(unknown)?, charset.map(String::from)))
}

/// `None` if the caller takes anything.
pub fn wanted(headers: &HeaderMap) -> Result<Option<Spelling>, ApiError> {
    let text = text_of(headers, header::ACCEPT);
    let offers = text.split(',').filter_map(|offer| {
        let (name, weight) = split(offer, "q=");
        let spelling = match name {
            // A browser asks for XML only after a page.
            "" | "*/*" | "application/*" | "text/html" => None,
            "text/*" => Some(Text(Format::Csv)),
            _ => Some(known(name)?),
        };
        Some((weight.and_then(|weight| weight.parse().ok()).unwrap_or(1.0_f32), spelling))
    });
    let best = offers
        .filter(|(weight, _)| *weight > 0.0)
        .min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.is_none().cmp(&b.1.is_none())));
    best.map(|(_, spelling)| spelling)
        .ok_or_else(|| ApiError::new(StatusCode::NOT_ACCEPTABLE, format!("the reply can be {LISTED}")))
}
