//! What a JSON Schema says about one value, with its references and combinations worked out.
//!
//! An outline never looks inside a property or an item, so recursive schemas end. Where it cannot be exact, it allows
//! more than the schema does.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::library::{Library, STATIC_TARGET};

/// How many references and combinations are followed in a row.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Default)]
pub(super) struct Outline<'a> {
    /// JSON's names of the types that are allowed. `number` comes with `integer`.
    declared: Option<BTreeSet<&'a str>>,
    pub format: Option<&'a str>,
    /// For each property, all schemas that say something about it.
    pub properties: IndexMap<&'a str, Vec<&'a Value>>,
    pub required: BTreeSet<&'a str>,
    pub items: Vec<&'a Value>,
    /// No properties but the listed ones are allowed.
    pub closed: bool,
    pub description: Option<&'a str>,
    /// The name of a schema that was referred to on the way here.
    pub name: Option<String>,
}

impl<'a> Outline<'a> {
    /// `None` if any type will do. A schema that lists properties or items is taken to be about objects or arrays.
    pub fn types(&self) -> Option<BTreeSet<&'a str>> {
        let implied = [("object", self.properties.is_empty()), ("array", self.items.is_empty())];
        let implied: BTreeSet<_> = implied.into_iter().filter(|(_, unsaid)| !unsaid).map(|(name, _)| name).collect();
        self.declared.clone().or((!implied.is_empty()).then_some(implied))
    }

    fn and(mut self, other: Self) -> Self {
        self.declared = match (self.declared.take(), &other.declared) {
            (Some(own), Some(others)) => Some(&own & others),
            (own, others) => own.or(others.clone()),
        };
        self.format = self.format.or(other.format);
        self.required.extend(&other.required);
        self.closed |= other.closed;
        self.with_children_of(other)
    }

    fn or(mut self, other: Self) -> Self {
        let (own, others) = (self.types(), other.types());
        // What one side says about objects or strings stands if the other side allows none.
        let allows = |name| [&own, &others].map(|types| types.as_ref().is_none_or(|types| types.contains(name)));
        match allows("object") {
            [true, true] => {
                (self.required, self.closed) = (&self.required & &other.required, self.closed && other.closed)
            }
            [false, _] => (self.required, self.closed) = (other.required.clone(), other.closed),
            [true, false] => {}
        }
        match allows("string") {
            [true, true] => self.format = self.format.filter(|_| self.format == other.format),
            [false, _] => self.format = other.format,
            [true, false] => {}
        }
        self.declared = own.zip(others).map(|(own, others)| &own | &others);
        self.with_children_of(other)
    }

    fn with_children_of(mut self, other: Self) -> Self {
        for (name, schemas) in other.properties {
            add_new(self.properties.entry(name).or_default(), schemas);
        }
        add_new(&mut self.items, other.items);
        self.description = self.description.or(other.description);
        self.name = self.name.or(other.name);
        self
    }

    /// What the schema's own keywords say.
    fn own(schema: &'a Value) -> Self {
        let one_or_many = |keyword| match &schema[keyword] {
            Value::Array(many) => many.iter().collect(),
            Value::Null => Vec::new(),
            one => vec![one],
        };
        let listed = one_or_many("type").into_iter().filter_map(Value::as_str);
        let constants = one_or_many("enum").into_iter().chain(schema.get("const")).map(type_name);
        let mut declared: BTreeSet<_> =
            if schema.get("type").is_some() { listed.collect() } else { constants.collect() };
        declared.extend(declared.contains("number").then_some("integer"));
        declared.extend((schema["nullable"] == true && !declared.is_empty()).then_some("null"));
        let properties = schema["properties"].as_object().into_iter().flatten().filter(|(_, value)| **value != false);
        let items = ["prefixItems", "items", "additionalItems"].into_iter().flat_map(one_or_many);
        let forbids_others = schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false;
        Self {
            declared: (!declared.is_empty() || *schema == false).then_some(declared),
            format: schema["format"].as_str(),
            properties: properties.map(|(name, schema)| (name.as_str(), vec![schema])).collect(),
            required: one_or_many("required").into_iter().filter_map(Value::as_str).collect(),
            items: items.filter(|item| **item != false).collect(),
            closed: forbids_others && schema.get("patternProperties").is_none(),
            description: schema["description"].as_str().or(schema["title"].as_str()),
            name: None,
        }
    }
}

fn add_new<'a>(known: &mut Vec<&'a Value>, schemas: Vec<&'a Value>) {
    for schema in schemas {
        if !known.iter().any(|known| std::ptr::eq(*known, schema)) {
            known.push(schema);
        }
    }
}

fn type_name(constant: &Value) -> &'static str {
    match constant {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub(super) struct Outlines<'a> {
    library: &'a Library,
    known: HashMap<*const Value, Outline<'a>>,
}

impl<'a> Outlines<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, known: HashMap::new() }
    }

    /// A value that any of the schemas describes. Those that name no type only add conditions, and are passed over.
    pub fn of_any(&mut self, schemas: &[&'a Value]) -> Outline<'a> {
        let (typed, untyped): (Vec<_>, Vec<_>) =
            schemas.iter().map(|s| self.of(s, 0)).partition(|o| o.types().is_some());
        typed.into_iter().reduce(Outline::or).or(untyped.into_iter().next()).unwrap_or_default()
    }

    fn of(&mut self, schema: &'a Value, depth: usize) -> Outline<'a> {
        let id: *const Value = schema;
        if depth > MAX_DEPTH || self.known.contains_key(&id) {
            return self.known.get(&id).cloned().unwrap_or_default();
        }
        // A schema that is defined by itself adds nothing the second time round.
        self.known.insert(id, Outline::default());
        let mut outline = Outline::own(schema);
        for address in ["$ref", STATIC_TARGET].into_iter().filter_map(|keyword| schema[keyword].as_str()) {
            let target = self.library.find(address).map(|target| self.of(target, depth + 1)).unwrap_or_default();
            outline = outline.and(Outline { name: self.library.name_at(address), ..target });
        }
        let mut each = |keyword| -> Vec<_> {
            schema[keyword].as_array().into_iter().flatten().map(|part| self.of(part, depth + 1)).collect()
        };
        outline = each("allOf").into_iter().fold(outline, Outline::and);
        let alternatives =
            ["oneOf", "anyOf"].into_iter().filter_map(|keyword| each(keyword).into_iter().reduce(Outline::or));
        outline = alternatives.fold(outline, Outline::and);

        let dependent = ["dependentSchemas", "dependencies"].into_iter().filter_map(|key| schema[key].as_object());
        let conditional = ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
        for sometimes in conditional.chain(dependent.flat_map(|schemas| schemas.values())) {
            outline = outline.with_children_of(self.of(sometimes, depth + 1));
        }
        self.known.insert(id, outline.clone());
        outline
    }
}
