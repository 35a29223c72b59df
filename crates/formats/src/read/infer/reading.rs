//! How cells become values, and how that follows from a shape alone.

use arrow::datatypes::{DataType, Field};
use weft_model::{
    Diagnostic,
    field::free_name,
    naming::{MARKUP_FIELD, TEXT_FIELD},
};

use super::{
    names::{VALUE_FIELD, names_of},
    shape::Shape,
    values::{Style, Values},
};
use crate::{
    read::{
        build::scalar::Scalar,
        parse::cells::{Key, Kind, Tie},
    },
    types,
};

/// What lies deeper is kept as it came, since other programs cannot take such types.
pub const DEEPEST_TYPE: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Null,
    Scalar(Scalar),
    Json,
    /// An element's inner XML.
    Markup,
    Object(Vec<Member>),
    /// A list within a list.
    List(Box<Reading>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub part: Part,
    pub reading: Reading,
    pub required: bool,
}

/// Where an object's field comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// The object's own text or value.
    Content,
    One(Key),
    Many(Key),
    /// A key's value as JSON, be it an array or not.
    Whole(Key),
}

impl Part {
    pub fn key_mut(&mut self) -> Option<&mut Key> {
        match self {
            Self::Content => None,
            Self::One(key) | Self::Many(key) | Self::Whole(key) => Some(key),
        }
    }

    pub fn key(&self) -> Option<&Key> {
        match self {
            Self::Content => None,
            Self::One(key) | Self::Many(key) | Self::Whole(key) => Some(key),
        }
    }
}

impl Reading {
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Scalar(scalar) => scalar.data_type(),
            Self::Json => types::JSON,
            Self::Markup => types::TEXT,
            Self::Object(members) => DataType::Struct(members.iter().map(Member::field).collect()),
            Self::List(item) => types::list_of(item.data_type()),
        }
    }

    pub fn members(&self) -> &[Member] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }
}

impl Member {
    pub fn new(name: impl Into<String>, part: Part, reading: Reading) -> Self {
        Self { name: name.into(), part, reading, required: false }
    }

    /// The object's own value, under a name that its other members leave free.
    pub fn content(name: &str, reading: Reading, others: &[Self]) -> Self {
        Self::new(free_name(name, |name| others.iter().any(|other| other.name == name)), Part::Content, reading)
    }

    pub fn field(&self) -> Field {
        let data_type = self.reading.data_type();
        let data_type = if matches!(self.part, Part::Many(_)) { types::list_of(data_type) } else { data_type };
        Field::new(&self.name, data_type, true)
    }
}

/// Works out a reading, and what the user should know about it.
pub struct Inferrer<'s> {
    pub style: &'s Style,
    /// Text that could be typed stays as it is spelled.
    pub as_spelled: bool,
    /// Some column has decimal commas.
    pub commas: bool,
    /// The names of the fields around the one that is being worked out.
    pub path: Vec<String>,
    pub notes: Vec<Diagnostic>,
}

impl<'s> Inferrer<'s> {
    pub fn new(root: &Shape, style: &'s Style, as_spelled: bool) -> Self {
        let commas = root.any(&|shape| shape.values.proves_comma());
        Self { style, as_spelled, commas, path: Vec::new(), notes: Vec::new() }
    }

    pub fn reading(&mut self, shape: &Shape, key: &Key) -> Reading {
        let is_tag = |key: &Key| matches!(key.tie, Tie::Attribute | Tie::Name);
        let is_xml = [Kind::Element, Kind::Mixed, Kind::Plain].into_iter().any(|kind| shape.has(kind));
        let is_too_deep = self.path.len() >= DEEPEST_TYPE;
        let has_fields = shape.children.keys().any(|key| !is_tag(key) && key.tie != Tie::Item);
        let is_markup = shape.has(Kind::Mixed) || (shape.has(Kind::Element) && (shape.crowded || is_too_deep));
        let is_object = shape.has_only(&[Kind::Object, Kind::Row]) && !is_too_deep && !self.has_data_keys(shape);
        let spreads = has_fields && !is_markup && (is_object || shape.has_only(&[Kind::Element, Kind::Plain]));

        let children = shape
            .children
            .iter()
            .filter(|(key, child)| (is_tag(key) || spreads) && !(key.tie == Tie::Unnamed && child.has_only(&[])));
        let mut children: Vec<(&Key, &Shape)> = children.collect();
        children.sort_by_key(|(key, _)| (key.tie != Tie::Name, key.tie != Tie::Attribute));
        let mut members = self.members(&children, key);

        let has_content = match (spreads, is_xml) {
            _ if is_markup => true,
            (_, true) if !members.is_empty() => shape.values.any_filled,
            (spreads, _) => !spreads,
        };
        if has_content {
            let content = if is_markup { Reading::Markup } else { self.content(shape) };
            let name = match (is_markup, is_xml) {
                (true, _) => MARKUP_FIELD,
                _ if members.is_empty() => return content,
                (_, true) => TEXT_FIELD,
                (_, false) => VALUE_FIELD,
            };
            members.push(Member::content(name, content, &members));
        }
        Reading::Object(members)
    }

    pub fn members(&mut self, children: &[(&Key, &Shape)], parent: &Key) -> Vec<Member> {
        let names = names_of(children.iter().map(|(key, _)| *key), parent.namespace.as_deref());
        names.into_iter().zip(children).map(|(name, (key, shape))| self.member(name, key, shape, parent)).collect()
    }

    pub fn member(&mut self, name: String, key: &Key, shape: &Shape, parent: &Key) -> Member {
        if shape.listed && shape.single && !shape.repeated {
            return Member::new(name, Part::Whole(key.clone()), Reading::Json);
        }
        self.path.push(name.clone());
        let is_json = shape.listed || shape.single;
        if is_json && shape.repeated {
            self.tell("is a list, because an object has that key more than once", None);
        }
        let reading = self.reading(shape, key);
        self.path.pop();
        let is_item = key.tie == Tie::Child && !is_json && !shape.has_only(&[]) && is_plural(&parent.name, &key.name);
        let is_list = shape.listed || shape.repeated || key.tie == Tie::Pattern || is_item;
        Member::new(name, if is_list { Part::Many(key.clone()) } else { Part::One(key.clone()) }, reading)
    }

    /// A value that is no object with fields.
    fn content(&mut self, shape: &Shape) -> Reading {
        let only = |kinds: &[Kind]| shape.has_only(kinds);
        if only(&[]) {
            Reading::Null
        } else if only(&[Kind::List]) && self.path.len() < DEEPEST_TYPE {
            self.path.push("item".into());
            let item = shape.children.get(&Key::item()).map_or(Reading::Null, |item| self.reading(item, &Key::item()));
            self.path.pop();
            Reading::List(Box::new(item))
        } else if only(&[Kind::Boolean]) {
            Reading::Scalar(Scalar::Boolean)
        } else if only(&[Kind::Number]) {
            shape.values.json_number().map_or(Reading::Json, Reading::Scalar)
        } else if only(&[Kind::Number, Kind::Plain, Kind::Label, Kind::Element]) {
            Reading::Scalar(self.spelled(shape))
        } else if only(&[Kind::String, Kind::Plain, Kind::Label]) {
            Reading::Scalar(Scalar::Text)
        } else {
            Reading::Json
        }
    }

    fn spelled(&mut self, shape: &Shape) -> Scalar {
        if self.as_spelled && !shape.has(Kind::Number) {
            return Scalar::Text;
        }
        let scalar = match shape.values.settle(self.style, self.commas) {
            Ok(scalar) => scalar,
            Err(reason) => {
                reason.inspect(|reason| self.tell(&format!("stays text, because {}", reason.cause), Some(reason)));
                return Scalar::Text;
            }
        };
        if shape.has(Kind::Label) && !self.is_asked_for(&scalar) {
            let reason = Diagnostic::note("").advise("Give it a type in a structure, or cast it.");
            let kind = types::type_of(&scalar.data_type()).word();
            self.tell(&format!("stays text, because the sheet stores its {kind} values as text"), Some(&reason));
            return Scalar::Text;
        }
        if tells_empty_from_null(&shape.values, shape) { Scalar::Text } else { scalar }
    }

    fn is_asked_for(&self, scalar: &Scalar) -> bool {
        match types::type_of(&scalar.data_type()).is_number() {
            true => self.style.decimal_mark.is_some(),
            false => self.style.dates.pattern().is_some() && *scalar != Scalar::Boolean,
        }
    }

    /// Ids and dates as keys would each make a field.
    fn has_data_keys(&self, shape: &Shape) -> bool {
        const SEVERAL: usize = 5;
        const MANY: usize = 500;
        let keys = shape.children.iter().filter(|(key, _)| key.tie == Tie::Child);
        let (count, uses) = (keys.clone().count(), keys.clone().map(|(_, child)| child.count).sum::<u64>());
        let is_sparse = shape.count == 1 || uses * 10 < shape.count * count as u64;
        let all_look_like_data = keys.clone().all(|(key, _)| looks_like_data(&key.name));
        !shape.has(Kind::Row)
            && (shape.crowded || (count > MANY && is_sparse) || (count >= SEVERAL && all_look_like_data))
    }

    pub fn tell(&mut self, what: &str, like: Option<&Diagnostic>) {
        let mut note = like.cloned().unwrap_or_else(|| Diagnostic::warning(""));
        let field = if self.path.is_empty() { VALUE_FIELD.into() } else { self.path.join(".") };
        note.cause = format!("`{field}` {what}");
        self.notes.push(note);
    }
}

/// An empty value among numbers is a missing number, unless the file also has a null of its own.
fn tells_empty_from_null(values: &Values, shape: &Shape) -> bool {
    values.any_blank && shape.has(Kind::Null) && !shape.has(Kind::Element)
}

/// At least half digits, or a long hexadecimal id.
pub fn looks_like_data(name: &str) -> bool {
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    let is_hex = name.len() >= 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    digits > 0 && (is_hex || (digits * 2 >= name.len() && (digits >= 3 || digits == name.len())))
}

/// `<orders>` holds a list of `<order>` even when there is just one.
fn is_plural(parent: &str, child: &str) -> bool {
    let (parent, child) = (parent.to_lowercase(), child.to_lowercase());
    let ending = parent.strip_prefix(&child);
    ending.is_some_and(|ending| ["s", "es", "list", "_list", "-list"].contains(&ending))
        || parent.strip_suffix("ies").is_some_and(|stem| child.strip_suffix('y') == Some(stem))
        || ["arrayof", "listof"].iter().any(|start| parent.strip_prefix(start) == Some(&child))
}
