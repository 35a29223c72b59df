//! What one page of a paged reply holds: its records, and the values that lead on.

use serde_json::Value;
use weft_formats::{
    read::{Extent, Meter, ReadError, Source, SourceFile, TOP},
    spell::to_json,
};
use weft_model::{
    Diagnostic,
    format::{Format, ReadOptions},
};

/// What APIs call the list of a page's records.
const LIST_NAMES: [&str; 8] = ["data", "items", "results", "value", "records", "rows", "content", "entries"];

/// The whole page as a tree. A table is a list of its rows.
pub(super) fn document(file: SourceFile, options: &ReadOptions) -> Result<Value, Diagnostic> {
    let format = Format::of_file(&file.name);
    let as_json = || serde_json::from_slice(&std::fs::read(&file.path).ok()?).ok();
    if let Some(document) = (format == Some(Format::Json)).then(as_json).flatten() {
        return Ok(document);
    }
    let is_tree = matches!(format, Some(Format::Json | Format::Xml));
    let options = ReadOptions { records: is_tree.then(|| TOP.into()), name_pattern: None, ..options.clone() };
    let (source, meter) = (Source { files: vec![file], options, ..Source::default() }, Meter::default());
    let mut rows = Vec::new();
    for chunk in source.read(&source.infer(Extent::Whole, &meter)?, &meter) {
        let chunk = match chunk {
            Ok(chunk) => chunk,
            Err(ReadError::Failed(problem)) => return Err(problem),
            Err(ReadError::Misfit) => return Err(Diagnostic::error("the reply changed while it was being read")),
        };
        let texts = to_json(&arrow::array::StructArray::from(chunk.rows))?;
        rows.extend(texts.iter().flatten().map(|text| serde_json::from_str::<Value>(text).unwrap_or_default()));
    }
    Ok(if is_tree && rows.len() == 1 { rows.remove(0) } else { rows.into() })
}

/// The value at a path such as `links.next` or `data[-1].id`. Items count from 1, and a name may hold dots.
pub(super) fn lookup<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let path = path.trim_start_matches(['.', '/']);
    if path.is_empty() {
        return Some(value);
    }
    if let Some((index, rest)) = path.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
        let (items, index) = (value.as_array()?, index.trim().parse::<isize>().ok()?);
        let place =
            if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs().checked_sub(1)? };
        return lookup(items.get(place)?, rest);
    }
    let ends = path.match_indices(['.', '/', '[']).map(|(at, _)| at).chain([path.len()]);
    ends.rev().find_map(|end| lookup(value.get(&path[..end])?, &path[end..]))
}

/// The path of the page's records: the first list on the record path, else the list that looks most like them.
pub(super) fn list_path(document: &Value, records: Option<&str>) -> Option<String> {
    if document.is_array() {
        return Some(String::new());
    }
    let typed = records.unwrap_or_default().trim_start_matches(['$', '.', '/']);
    let mut starts = typed.match_indices(['.', '/', '[']).map(|(at, _)| &typed[..at]);
    let outer = starts.find(|start| lookup(document, start).is_some_and(Value::is_array));
    if let Some(path) = outer.or(Some(typed).filter(|path| !path.is_empty() && lookup(document, path).is_some())) {
        return Some(path.into());
    }
    let mut lists = Vec::new();
    gather(document, "", &mut lists);
    // An empty list of another name, such as `errors`, says nothing about the records.
    let is_flat = document.as_object().is_some_and(|members| !members.values().any(Value::is_object));
    let is_usual = |path: &str| LIST_NAMES.contains(&path.rsplit('.').next().unwrap_or_default());
    lists.retain(|(path, items)| is_usual(path) || !items.is_empty() || is_flat);
    let rank =
        |(path, items): &(String, &[Value])| (is_usual(path), items.first().is_some_and(Value::is_object), items.len());
    lists.into_iter().max_by_key(rank).map(|(path, _)| path)
}

fn gather<'a>(value: &'a Value, path: &str, lists: &mut Vec<(String, &'a [Value])>) {
    match value {
        Value::Array(items) => lists.push((path.into(), items)),
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| gather(member, &format!("{path}.{name}"), lists))
        }
        _ => {}
    }
}

/// In XML, a list with one item is just that item.
pub(super) fn count(records: Option<&Value>) -> u64 {
    match records {
        Some(Value::Array(items)) => items.len() as u64,
        Some(Value::Object(members)) => u64::from(!members.is_empty()),
        _ => 0,
    }
}
