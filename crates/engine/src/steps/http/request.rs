//! Makes one row's request. A value stays text wherever it goes: it adds no path, parameter, header or JSON member.

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch},
    datatypes::{DataType, SchemaRef},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, value::RawValue};
use weft_connectors::{
    secrets::conceal,
    web::{
        Api, Method, Request,
        header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    },
};
use weft_formats::{spell::to_json, write::format_documents};
use weft_model::{
    Diagnostic,
    account::http::is_credential,
    format::Format,
    steps::{
        Http,
        http::{Body, Pair},
    },
};

use crate::{
    execution::Context,
    expression::slots::{Slots, as_it_is, as_markup, required_text},
    steps::{format_text::Tree, parse_text::format_of},
};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// These say where a request goes and where it ends.
const NOT_SETTABLE: [&str; 3] = ["host", "content-length", "transfer-encoding"];

type Pairs = Vec<(String, Slots)>;

pub struct Maker {
    pub account: Slots,
    pub method: Slots,
    url: Slots,
    query: Pairs,
    headers: Pairs,
    header_lines: Slots,
    body: Content,
    accept: Option<&'static str>,
}

enum Content {
    None,
    Json(Slots),
    Row(Tree, Format),
    Form(Pairs),
    Xml(Slots),
    Text(Slots),
}

impl Maker {
    pub fn new(step: &Http, schema: &SchemaRef, context: &Context) -> Result<Self, Diagnostic> {
        let slots = |text: &str, setting: &str| context.slots(text, schema, setting);
        let pairs = |pairs: &[Pair], setting: &str| -> Result<Pairs, Diagnostic> {
            let pair = |(place, pair): (usize, &Pair)| {
                Ok((pair.name.clone(), slots(&pair.value, &format!("{setting}/{place}/value"))?))
            };
            pairs.iter().enumerate().map(pair).collect()
        };
        if step.url.trim().is_empty() && step.account.as_deref().unwrap_or_default().is_empty() {
            return Err(Diagnostic::error("\"URL\" is empty").advise("Fill it in.").in_setting("/url"));
        }
        warn_of_credentials(step, context);
        Ok(Self {
            account: slots(step.account.as_deref().unwrap_or_default(), "/account")?,
            method: slots(&step.method_text(), "/other_method")?,
            url: slots(step.url.trim(), "/url")?,
            query: pairs(&step.query, "/query")?,
            headers: pairs(&step.headers, "/headers")?,
            header_lines: slots(&step.header_lines, "/header_lines")?,
            body: match &step.body {
                Body::None => Content::None,
                Body::Json { text } => Content::Json(slots(text, "/body/text")?),
                Body::Row { field, format } => Content::Row(Tree::of(schema, field.as_ref())?, format_of(*format)),
                Body::Form { fields } => Content::Form(pairs(fields, "/body/fields")?),
                Body::Xml { text } => Content::Xml(slots(text, "/body/text")?),
                Body::Text { text } => Content::Text(slots(text, "/body/text")?),
            },
            accept: step.options.format.and_then(media_type),
        })
    }

    pub fn method(&self, row: &RecordBatch) -> Result<Method, Diagnostic> {
        let text = self.method.text(row, as_it_is)?.trim().to_uppercase();
        let unknown = || self.method.own(Diagnostic::error(format!("`{}` is not an HTTP method", text.escape_debug())));
        text.parse().ok().filter(|method| *method != Method::CONNECT).ok_or_else(unknown)
    }

    pub fn request(&self, row: &RecordBatch, api: &Api) -> Result<Request, Diagnostic> {
        let url = api.url(&self.url.text(row, in_url)?).map_err(|problem| self.url.own(problem))?;
        let mut request = Request::new(self.method(row)?, url);
        let query = encoded(&self.query, row)?;
        if !query.is_empty() {
            let before = request.url.query().filter(|typed| !typed.is_empty()).map(|typed| format!("{typed}&"));
            request.url.set_query(Some(&(before.unwrap_or_default() + &query)));
        }
        for (name, slots) in &self.headers {
            let value = slots.optional(row, as_it_is)?;
            value.iter().try_for_each(|value| add(&mut request.headers, name, value)).map_err(|it| slots.own(it))?;
        }
        let lines = self.header_lines.optional(row, on_one_line)?.unwrap_or_default();
        add_lines(&mut request.headers, &lines).map_err(|problem| self.header_lines.own(problem))?;
        let (content_type, body) = self.body(row)?;
        for (name, usual) in [(CONTENT_TYPE, content_type), (ACCEPT, self.accept)] {
            usual
                .into_iter()
                .for_each(|usual| _ = request.headers.entry(&name).or_insert(HeaderValue::from_static(usual)));
        }
        request.credentials().for_each(|value| _ = conceal(value.into()));
        Ok(Request { body: body.into(), ..request })
    }

    fn body(&self, row: &RecordBatch) -> Result<(Option<&'static str>, Vec<u8>), Diagnostic> {
        let (content_type, text) = match &self.body {
            Content::None => (None, String::new()),
            Content::Json(slots) => {
                let text = slots.fill(row, in_json)?;
                let invalid = |error| slots.own(Diagnostic::error(format!("the body is not JSON: {error}")));
                serde_json::from_str::<&RawValue>(&text).map_err(invalid)?;
                (media_type(Format::Json), text)
            }
            Content::Row(tree, format) => {
                let documents = format_documents(&tree.values(row), &tree.name, *format, None)?;
                let null = || Diagnostic::error(format!("the body `{}` is null", tree.name));
                (media_type(*format), documents.iter().flatten().next().ok_or_else(null)?.into())
            }
            Content::Form(fields) => (Some("application/x-www-form-urlencoded"), encoded(fields, row)?),
            Content::Xml(slots) => (media_type(Format::Xml), slots.text(row, as_markup)?),
            Content::Text(slots) => {
                let bytes = slots.lone().filter(|value| value.data_type == DataType::Binary);
                if let Some(bytes) = bytes.map(|value| value.evaluate(row)).transpose()?.filter(|it| it.is_valid(0)) {
                    return Ok((Some("application/octet-stream"), bytes.as_binary::<i32>().value(0).into()));
                }
                (Some("text/plain; charset=utf-8"), slots.text(row, as_it_is)?)
            }
        };
        Ok((content_type, text.into()))
    }
}

fn media_type(format: Format) -> Option<&'static str> {
    match format {
        Format::Json => Some("application/json"),
        Format::Xml => Some("application/xml"),
        Format::Csv => Some("text/csv"),
        _ => None,
    }
}

fn warn_of_credentials(step: &Http, context: &Context) {
    for (setting, pairs) in [("/headers", &step.headers), ("/query", &step.query)] {
        let is_typed = |pair: &Pair| is_credential(&pair.name) && !pair.value.is_empty() && !pair.value.contains("${");
        for (place, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_typed(pair)) {
            let warning =
                Diagnostic::warning(format!("`{}` looks like a credential, and is saved in the project", pair.name));
            context.note(warning.advise("Move it to an account.").in_setting(format!("{setting}/{place}/value")));
        }
    }
}

fn encoded(pairs: &Pairs, row: &RecordBatch) -> Result<String, Diagnostic> {
    let mut spelled = Vec::new();
    for (name, slots) in pairs {
        let pair =
            |value: String| [name, &value].map(|text| utf8_percent_encode(text, UNRESERVED).to_string()).join("=");
        spelled.extend(slots.optional(row, as_it_is)?.map(pair));
    }
    Ok(spelled.join("&"))
}

/// Only a value that starts the URL, and is a whole URL itself, is taken as it is.
fn in_url(url: &mut String, value: &str) -> Result<(), Diagnostic> {
    let scheme = value.trim_start().split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    if url.is_empty() && matches!(scheme.as_deref(), Some("http" | "https")) {
        return as_it_is(url, value.trim());
    }
    // `orders/` or `orders/..` would name all the orders, or more.
    let starts_segment = (url.is_empty() || url.ends_with('/')) && !url.contains('?');
    if starts_segment && value.len() <= 2 && value.chars().all(|c| c == '.') {
        let what = if value.is_empty() { "empty text".into() } else { format!("`{value}`") };
        return Err(Diagnostic::error(format!("{what} cannot be a part of the URL's path")));
    }
    let escaped = utf8_percent_encode(value, UNRESERVED).to_string();
    let escaped = if url.ends_with("://") { escaped.replace("%3A", ":") } else { escaped };
    as_it_is(url, &escaped)
}

fn in_json(json: &mut String, value: &ArrayRef, written: &str) -> Result<(), Diagnostic> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    for byte in json.bytes() {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    if is_in_string {
        let quoted = Value::from(required_text(value, written)?).to_string();
        return as_it_is(json, &quoted[1..quoted.len() - 1]);
    }
    as_it_is(json, to_json(value)?.iter().flatten().next().unwrap_or("null"))
}

fn on_one_line(lines: &mut String, value: &str) -> Result<(), Diagnostic> {
    if value.contains(['\r', '\n']) {
        return Err(Diagnostic::error("a header's value cannot hold a line break"));
    }
    as_it_is(lines, value)
}

/// No message here quotes a value, which may be a credential.
fn add_lines(headers: &mut HeaderMap, lines: &str) -> Result<(), Diagnostic> {
    for (line, number) in lines.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).zip(1..) {
        let unnamed = || Diagnostic::error(format!("line {number} of the headers is not `Name: value`"));
        let (name, value) = line.split_once(':').filter(|(name, _)| !name.trim().contains(' ')).ok_or_else(unnamed)?;
        add(headers, name, value)?;
    }
    Ok(())
}

fn add(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Diagnostic> {
    let refused = |why: &str| Diagnostic::error(format!("the header `{}` {why}", name.trim().escape_debug()));
    let key = HeaderName::try_from(name.trim()).map_err(|_| refused("has a name that HTTP does not allow"))?;
    if NOT_SETTABLE.contains(&key.as_str()) {
        return Err(refused("is set by Weft").advise("Leave it out."));
    }
    let value = HeaderValue::from_bytes(value.trim().as_bytes());
    headers.append(key, value.map_err(|_| refused("cannot hold a line break or a control character"))?);
    Ok(())
}
