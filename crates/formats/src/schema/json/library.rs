//! A JSON Schema and the files that it refers to, with every reference rewritten to a file's number and a pointer.
//!
//! Published schemas often carry an `$id` that has nothing to do with where their files lie. So ids only help to find
//! a reference's target, and are then removed.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};
use weft_model::Diagnostic;

use crate::schema::{
    locate::{is_same_file, locate, tidy},
    read,
};

const ADDRESS: &str = "weft:///schemas/";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'~').remove(b'$').remove(b'-').remove(b'_').remove(b'.');

/// Holds where a dynamic reference leads if no other schema extends this one.
pub(super) const STATIC_TARGET: &str = "x-weft-target";

/// Keywords whose values are data, in which `$ref` means nothing.
const DATA: [&str; 5] = ["enum", "const", "default", "examples", "example"];
/// Keywords whose keys are names, so that a property may be called `enum` or `$id`.
const BY_NAME: [&str; 6] =
    ["properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"];

pub(super) fn address_of(file: usize) -> String {
    format!("{ADDRESS}{file}")
}

#[derive(Default)]
pub(super) struct Library {
    pub files: Vec<File>,
    unresolved: Vec<Reference>,
    /// The file and pointer of each schema that has an id.
    ids: HashMap<String, (usize, String)>,
    /// The pointer of each anchor, by its file, the pointer of its resource, and its name.
    anchors: HashMap<(usize, String, String), String>,
    is_draft_4: bool,
}

pub(super) struct File {
    pub path: PathBuf,
    pub content: Value,
}

/// The nearest enclosing schema that has an id, or else the file.
#[derive(Clone)]
struct Resource {
    file: usize,
    pointer: String,
    id: String,
}

struct Reference {
    within: Resource,
    holder: String,
    /// Where the holder gets the resolved address.
    keyword: &'static str,
    target: String,
}

pub(super) fn parse(path: &Path) -> Result<Value, Diagnostic> {
    serde_json::from_str(&encoding_rs::UTF_8.decode(&read(path)?).0).map_err(|error| {
        Diagnostic::error(format!("it is not a JSON Schema: {error}"))
            .in_file(path.display())
            .on_line(error.line() as u64)
    })
}

impl Library {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let mut library = Self::default();
        library.load(tidy(path))?;
        while !library.unresolved.is_empty() {
            for reference in std::mem::take(&mut library.unresolved) {
                let address = library.resolve(&reference)?;
                if let Some(holder) = library.files[reference.within.file].content.pointer_mut(&reference.holder) {
                    holder[reference.keyword] = address.into();
                }
            }
        }
        Ok(library)
    }

    /// The schema at a resolved address.
    pub fn find(&self, address: &str) -> Option<&Value> {
        let (file, pointer) = split(address.strip_prefix(ADDRESS)?);
        self.files.get(file.parse::<usize>().ok()?)?.content.pointer(&pointer)
    }

    /// What to call the schema at a resolved address.
    pub fn name_at(&self, address: &str) -> Option<String> {
        let (file, pointer) = split(address.strip_prefix(ADDRESS)?);
        let file_name = self.files.get(file.parse::<usize>().ok()?)?.path.file_name()?.to_string_lossy();
        let name = if pointer.is_empty() { file_name.split('.').next() } else { pointer.rsplit('/').next() };
        name.map(str::to_owned)
    }

    fn load(&mut self, path: PathBuf) -> Result<usize, Diagnostic> {
        if let Some(known) = self.files.iter().position(|file| is_same_file(&file.path, &path)) {
            return Ok(known);
        }
        let (file, mut content) = (self.files.len(), parse(&path)?);
        if !content.is_object() && !content.is_boolean() {
            return Err(Diagnostic::error("it is not a JSON Schema, which is an object").in_file(path.display()));
        }
        match content["$schema"].as_str().filter(|draft| draft.contains("json-schema.org/draft")) {
            Some(draft) => self.is_draft_4 = draft.contains("draft-04"),
            None => drop(content.as_object_mut().map(|schema| schema.shift_remove("$schema"))),
        }
        let id = format!("{}/", address_of(file));
        self.index(&mut content, "", &Resource { file, pointer: String::new(), id });
        self.files.push(File { path, content });
        Ok(file)
    }

    fn index(&mut self, schema: &mut Value, pointer: &str, outer: &Resource) {
        let below = |pointer: &str, key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        match schema {
            Value::Array(items) => {
                items.iter_mut().zip(0..).for_each(|(item, n)| self.index(item, &format!("{pointer}/{n}"), outer))
            }
            Value::Object(keywords) => {
                let resource = self.note_names(keywords, pointer, outer);
                for (from, keyword) in
                    [("$ref", "$ref"), ("$dynamicRef", STATIC_TARGET), ("$recursiveRef", STATIC_TARGET)]
                {
                    if let Some(Value::String(target)) = keywords.get(from) {
                        let (within, holder) = (resource.clone(), pointer.to_owned());
                        self.unresolved.push(Reference { within, holder, keyword, target: target.clone() });
                    }
                }
                for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                    let pointer = below(pointer, keyword);
                    match value {
                        Value::Object(named) if BY_NAME.contains(&keyword.as_str()) => {
                            named.iter_mut().for_each(|(name, one)| self.index(one, &below(&pointer, name), &resource))
                        }
                        other => self.index(other, &pointer, &resource),
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes down the schema's id and anchors, and returns the resource that its references start from.
    fn note_names(&mut self, keywords: &mut Map<String, Value>, pointer: &str, outer: &Resource) -> Resource {
        let id_keyword = if self.is_draft_4 && !keywords.contains_key("$id") { "id" } else { "$id" };
        let id = keywords.get(id_keyword).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (uri, old_anchor) = split(&id);
        let mut resource = outer.clone();
        if !id.is_empty() {
            keywords.shift_remove(id_keyword);
        }
        if !uri.is_empty() {
            resource = Resource { file: outer.file, pointer: pointer.to_owned(), id: absolute(&outer.id, uri) };
            self.ids.entry(resource.id.clone()).or_insert((resource.file, resource.pointer.clone()));
        }
        let anchors = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(|keyword| keywords.get(keyword)?.as_str());
        for anchor in anchors.chain([&*old_anchor]).filter(|anchor| !anchor.is_empty()) {
            self.anchors.insert((resource.file, resource.pointer.clone(), anchor.to_owned()), pointer.to_owned());
        }
        resource
    }

    fn resolve(&mut self, reference: &Reference) -> Result<String, Diagnostic> {
        let Reference { within, target, .. } = reference;
        let (uri, fragment) = split(target);
        let from = self.files[within.file].path.clone();
        let by_id = self.ids.get(&absolute(&within.id, uri)).cloned();
        let (file, resource) = match (by_id, uri) {
            (_, "") => (within.file, within.pointer.clone()),
            (Some(embedded), _) if embedded.0 == within.file => embedded,
            // The validator knows the drafts' own schemas.
            _ if uri.contains("://json-schema.org/draft") => return Ok(target.clone()),
            (by_id, _) => match locate(&from, uri, &[".json", ".schema.json"]) {
                Ok(path) => (self.load(path)?, String::new()),
                Err(problem) => by_id.ok_or(problem)?,
            },
        };
        let pointer = match fragment.is_empty() || fragment.starts_with('/') {
            true => Some(resource + &fragment).filter(|pointer| self.files[file].content.pointer(pointer).is_some()),
            false => self.anchors.get(&(file, resource, fragment)).cloned(),
        };
        let pointer = pointer.ok_or_else(|| {
            Diagnostic::error(format!("#{} refers to `{target}`, which does not exist", reference.holder))
                .in_file(from.display())
        })?;
        Ok(format!("{}#{}", address_of(file), utf8_percent_encode(&pointer, ESCAPED)))
    }
}

/// A reference's URI, and its decoded fragment.
fn split(reference: &str) -> (&str, String) {
    let (uri, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    (uri, percent_decode_str(fragment).decode_utf8_lossy().into_owned())
}

fn absolute(base: &str, uri: &str) -> String {
    let resolved =
        jsonschema::uri::from_str(base).and_then(|base| jsonschema::uri::resolve_against(&base.borrow(), uri));
    resolved.map_or_else(|_| uri.to_owned(), |resolved| resolved.as_str().to_owned())
}
