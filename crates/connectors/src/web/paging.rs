//! Works out the request for each next page, and when there is none.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use indexmap::IndexMap;
use reqwest::header::{HeaderMap, LINK};
use serde_json::{Value, value::RawValue};
use weft_model::{Diagnostic, format::ReadOptions, steps::http::Paging};

use super::{Reply, Request, page, shown};

/// Far more than any real reply has. It ends a server that never does.
const MOST_PAGES: u64 = 100_000;

pub struct Pager {
    paging: Paging,
    options: ReadOptions,
    request: Request,
    is_done: bool,
    pub pages: u64,
    /// The next page's number or offset.
    position: u64,
    /// Where the first page had its records.
    list: Option<String>,
    /// Each request that a server led to, or each page's records where Weft does the counting.
    seen: HashSet<u64>,
    /// What the user should know about how the pages ended.
    pub note: Option<Diagnostic>,
}

impl Pager {
    pub fn new(paging: &Paging, options: &ReadOptions, request: Request) -> Result<Self, Diagnostic> {
        let (paging, options, seen) = (paging.clone(), options.clone(), HashSet::new());
        let mut pager =
            Self { paging, options, request, is_done: false, pages: 0, position: 0, list: None, seen, note: None };
        match pager.paging {
            Paging::Page { first, .. } => pager.go_to(first.unwrap_or(1).into())?,
            Paging::Offset { first, .. } => pager.go_to(first.unwrap_or(0).into())?,
            _ => _ = pager.is_new_request(),
        }
        Ok(pager)
    }

    pub fn request(&self) -> Option<&Request> {
        (!self.is_done).then_some(&self.request)
    }

    /// Many servers answer 404 to the page after the last.
    pub fn ends_with_not_found(&self) -> bool {
        self.pages > 0 && matches!(self.paging, Paging::Page { .. })
    }

    /// Takes in the reply to [`Self::request`], and tells whether it holds records to read. It blocks.
    pub fn turn(&mut self, reply: &Reply) -> Result<bool, Diagnostic> {
        (self.pages, self.is_done) = (self.pages + 1, true);
        if self.paging == Paging::None {
            return Ok(true);
        }
        let source = reply.source(self.options.format, self.pages as usize).filter(|_| !reply.is_blank);
        let options =
            ReadOptions { encoding: self.options.encoding.clone().or(reply.encoding.clone()), ..self.options.clone() };
        let document = source.map(|file| page::document(file, &options)).transpose()?.unwrap_or_default();
        self.list = self.list.take().or_else(|| page::list_path(&document, self.options.records.as_deref()));
        let records = self.list.as_ref().map_or(Some(&document), |path| page::lookup(&document, path));
        let count = page::count(records);
        // A reply in no known format is kept, so that reading it says what is wrong.
        let mut has_records = count > 0 || (document.is_null() && !reply.is_blank);
        let goes_on = match self.paging.clone() {
            Paging::None => false,
            Paging::LinkHeader => self.follow(reply, next_link(&reply.headers))?,
            Paging::NextUrl { path } => {
                let next = self.lead(&document, reply, &path);
                self.follow(reply, next.as_ref().map(text_of))?
            }
            Paging::Cursor { path, .. } => match self.lead(&document, reply, &path) {
                Some(cursor) if !says_it_is_the_last(&document) => self.set_parameter(&cursor).map(|()| true)?,
                _ => false,
            },
            Paging::Page { .. } | Paging::Offset { .. } => {
                let goes_on = count > 0 && self.count_on(records, count)?;
                has_records &= goes_on || count == 0;
                goes_on
            }
        };
        let is_counted = matches!(self.paging, Paging::Page { .. } | Paging::Offset { .. });
        if goes_on && !is_counted && !self.is_new_request() {
            // A feed that has nothing new gives the same cursor again.
            return if has_records { Err(self.endless("lead back to one that was read already")) } else { Ok(false) };
        }
        if goes_on && self.pages >= MOST_PAGES {
            return Err(self.endless(&format!("go on past {MOST_PAGES}")));
        }
        self.is_done = !goes_on;
        Ok(has_records)
    }

    /// The next URL or the cursor.
    fn lead(&mut self, document: &Value, reply: &Reply, path: &str) -> Option<Value> {
        let in_header = || Some(reply.headers.get(path)?.to_str().ok()?.into());
        let found = page::lookup(document, path.strip_prefix("$.").unwrap_or(path)).cloned().or_else(in_header);
        if found.is_none() && self.pages == 1 && !reply.is_blank {
            let note = Diagnostic::note(format!("the first page has no `{path}`, so it is the only one"));
            self.note = Some(note.advise("If there should be more, check that path."));
        }
        found.filter(|value| !value.is_null() && *value != "" && *value != false)
    }

    fn follow(&mut self, reply: &Reply, next: Option<String>) -> Result<bool, Diagnostic> {
        let Some(next) = next else { return Ok(false) };
        let url = reply.url.join(&next).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let wrong =
            || Diagnostic::error(format!("the next page of {} is `{next}`, which is no URL", shown(&reply.url)));
        self.request.follow(url.ok_or_else(wrong)?);
        Ok(true)
    }

    /// Moves on, unless the server has given these records before.
    fn count_on(&mut self, records: Option<&Value>, count: u64) -> Result<bool, Diagnostic> {
        if self.seen.insert(hash_of(records.map(Value::to_string))) {
            let step = if matches!(self.paging, Paging::Page { .. }) { 1 } else { count };
            return self.go_to(self.position + step).map(|()| true);
        }
        if self.pages == 2 {
            return Err(self.endless("are all the same, so the server takes no notice of the paging parameter"));
        }
        self.note =
            Some(Diagnostic::warning(format!("page {} repeats an earlier one, so paging ends there", self.pages)));
        Ok(false)
    }

    fn go_to(&mut self, position: u64) -> Result<(), Diagnostic> {
        self.position = position;
        self.set_parameter(&position.into())
    }

    fn set_parameter(&mut self, value: &Value) -> Result<(), Diagnostic> {
        let (Paging::Cursor { parameter, in_body, .. }
        | Paging::Page { parameter, in_body, .. }
        | Paging::Offset { parameter, in_body, .. }) = &self.paging
        else {
            return Ok(());
        };
        if *in_body {
            let body = with_member(&String::from_utf8_lossy(&self.request.body), parameter, value);
            let no_object = |_| Diagnostic::error("the paging parameter goes into the body, which is no JSON object");
            self.request.body = body.map_err(no_object)?.into();
        } else {
            self.request.set_query(parameter, Some(&text_of(value)));
        }
        Ok(())
    }

    fn is_new_request(&mut self) -> bool {
        self.seen.insert(hash_of((&self.request.url, &self.request.body)))
    }

    fn endless(&self, how: &str) -> Diagnostic {
        Diagnostic::error(format!("the pages of {} {how}", shown(&self.request.url)))
            .advise("Check the paging settings.")
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn says_it_is_the_last(document: &Value) -> bool {
    ["has_more", "hasMore"].iter().any(|name| document[name] == false)
}

/// Sets a member such as `variables.after`, and leaves the others as they are spelled.
fn with_member(object: &str, path: &str, value: &Value) -> serde_json::Result<String> {
    let mut members: IndexMap<String, Box<RawValue>> =
        serde_json::from_str(if object.is_empty() { "{}" } else { object })?;
    let (name, text) = match path.split_once('.') {
        Some((name, rest)) => (name, with_member(members.get(name).map_or("", |inner| inner.get()), rest, value)?),
        None => (path, value.to_string()),
    };
    members.insert(name.into(), RawValue::from_string(text)?);
    serde_json::to_string(&members)
}

/// The target of `<...>; rel="next"` (RFC 8288). A target may hold commas, and `rel` several words.
fn next_link(headers: &HeaderMap) -> Option<String> {
    let is_next = |parameter: &str| {
        let relations = parameter.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
        relations
            .is_some_and(|(_, words)| words.split(['"', '\'', ' ', ',']).any(|word| word.eq_ignore_ascii_case("next")))
    };
    let links = headers.get_all(LINK).iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    let mut links = links.flat_map(|text| text.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target.into())
}
