//! The reading that a saved structure asks for.

use std::collections::HashSet;

use weft_model::{
    Diagnostic, Structure, Type,
    naming::{MARKUP_FIELD, TEXT_FIELD},
    structure::{Node, Role},
};

use super::{
    moment::Spelling,
    names::{VALUE_FIELD, key_of, name_field, names_of},
    reading::{DEEPEST_TYPE, Inferrer, Member, Part, Reading},
    shape::Shape,
};
use crate::read::{
    build::scalar::Scalar,
    parse::cells::{Key, Kind, Tie},
};

/// A structure with more nodes than this, or a recursive one, is expanded only as far as the data goes.
const MOST_NODES: usize = 2000;

pub struct Declared<'s> {
    structure: &'s Structure,
    expands_fully: bool,
    /// For the nodes that an open object does not list.
    pub inferrer: Inferrer<'s>,
    /// The paths that the structure lacks, and how often each occurs.
    pub lacking: Vec<(String, u64)>,
}

impl<'s> Declared<'s> {
    pub fn new(structure: &'s Structure, inferrer: Inferrer<'s>) -> Self {
        let mut pending = vec![&structure.root];
        let mut visited =
            (0..MOST_NODES).map_while(|_| pending.pop().map(|node| pending.extend(structure.children_of(node))));
        let expands_fully = visited.nth(MOST_NODES - 1).is_none();
        Self { structure, expands_fully, inferrer, lacking: Vec::new() }
    }

    /// `shape` is `None` where the data has no such node.
    pub fn reading(&mut self, node: &Node, shape: Option<&Shape>) -> Result<Reading, Diagnostic> {
        let is_xml = shape.is_some_and(|shape| shape.has(Kind::Element) || shape.has(Kind::Mixed));
        let is_crowded = shape.is_some_and(|shape| shape.crowded);
        let is_too_deep = self.inferrer.path.len() >= DEEPEST_TYPE;
        Ok(match node.kind {
            Type::Object | Type::List if shape.is_none() && !self.expands_fully => Reading::Null,
            Type::Json | Type::Object if is_xml && (is_too_deep || is_crowded || node.kind == Type::Json) => {
                let tags =
                    shape.into_iter().flat_map(|shape| &shape.children).filter(|(key, _)| key.tie == Tie::Attribute);
                let mut members = self.inferrer.members(&tags.collect::<Vec<_>>(), &key_of(node));
                members.push(Member::content(MARKUP_FIELD, Reading::Markup, &members));
                Reading::Object(members)
            }
            Type::Object | Type::List if is_too_deep || is_crowded => Reading::Json,
            Type::Object => self.object(node, shape)?,
            Type::List => {
                let items = shape.and_then(|shape| shape.children.get(&Key::item()));
                let item = match self.structure.children_of(node).first() {
                    Some(item) => self.within("item", |this| this.reading(item, items))?,
                    None => Reading::Json,
                };
                Reading::List(Box::new(item))
            }
            Type::Json => Reading::Json,
            // The samples had only nulls here, so the data decides.
            Type::Null => shape.map_or(Reading::Null, |shape| self.inferrer.reading(shape, &key_of(node))),
            _ => {
                let attributes = shape.into_iter().flat_map(|shape| &shape.children);
                for (key, attribute) in
                    attributes.filter(|(key, _)| key.tie == Tie::Attribute && key.namespace.is_none())
                {
                    self.lacks(&format!("@{}", key.name), attribute.count);
                }
                Reading::Scalar(self.scalar(node, shape)?)
            }
        })
    }

    fn within<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        self.inferrer.path.push(name.into());
        let result = work(self);
        self.inferrer.path.pop();
        result
    }

    fn lacks(&mut self, name: &str, count: u64) {
        let path = self.within(name, |this| this.inferrer.path.join("."));
        self.lacking.push((path, count));
    }

    fn object(&mut self, node: &Node, shape: Option<&Shape>) -> Result<Reading, Diagnostic> {
        let absent = Shape::default();
        let data = shape.unwrap_or(&absent);
        let all = self.structure.children_of(node);
        let is_element = |child: &Node| child.role == Role::Element;
        let is_markup = node.mixed && (data.has(Kind::Mixed) || !all.iter().any(is_element));
        let is_xml = data.has(Kind::Element) || data.has(Kind::Plain) || node.mixed;
        if all.is_empty() && !is_xml {
            return Ok(Reading::Json);
        }
        let children: Vec<&Node> = all.iter().filter(|child| !is_markup || child.role == Role::Attribute).collect();
        let mut keys: Vec<Key> = children.iter().map(|child| key_in(data, child, all)).collect();
        let declared: HashSet<&Key> = keys.iter().collect();
        let is_extra = |(key, child): &(&Key, &Shape)| match key.tie {
            Tie::Attribute => !declared.contains(key),
            Tie::Child | Tie::Pattern => !declared.contains(key) && !is_markup,
            Tie::Unnamed => !declared.contains(key) && !child.has_only(&[]),
            Tie::Name | Tie::Item => false,
        };
        let extras: Vec<(&Key, &Shape)> = data.children.iter().filter(is_extra).collect();
        keys.extend(extras.iter().map(|(key, _)| (*key).clone()));
        let mut names = names_of(keys.iter(), node.namespace.as_deref()).into_iter();

        let mut members = Vec::new();
        for ((child, key), name) in children.iter().zip(keys).zip(names.by_ref()) {
            members.push(self.member(name, child, key, shape)?);
        }
        for ((key, extra), name) in extras.into_iter().zip(names) {
            // A type attribute says which of the declared nodes apply, and is needed to write them again.
            match node.open || name == "@xsi:type" {
                true => members.push(self.inferrer.member(name, key, extra, &key_of(node))),
                false => self.lacks(&name, extra.count),
            }
        }
        let has_text = data.has(Kind::Plain) && data.values.any_filled;
        if is_markup {
            members.push(Member::content(MARKUP_FIELD, Reading::Markup, &members));
        } else if !children.iter().any(|child| child.role == Role::Text)
            && (members.is_empty() || (has_text && node.mixed))
        {
            members.push(Member::content(TEXT_FIELD, Reading::Scalar(Scalar::Text), &members));
        }
        Ok(Reading::Object(members))
    }

    pub fn member(
        &mut self,
        name: String,
        node: &Node,
        key: Key,
        parent: Option<&Shape>,
    ) -> Result<Member, Diagnostic> {
        if node.role == Role::Text {
            let scalar = self.scalar(node, parent)?;
            return Ok(Member::new(name, Part::Content, Reading::Scalar(scalar)));
        }
        let shape = parent.and_then(|parent| parent.children.get(&key));
        if let Some(shape) = shape.filter(|_| node.kind == Type::Null && !node.list) {
            return Ok(self.inferrer.member(name, &key, shape, &Key::default()));
        }
        let reading = self.within(&name, |this| this.reading(node, shape))?;
        let (part, reading) = match reading {
            _ if key.tie == Tie::Pattern => (Part::Many(key), named(reading, node, shape)),
            _ if node.list => (Part::Many(key), reading),
            Reading::Json => (Part::Whole(key), reading),
            // A list that has no `list` of its own around it.
            Reading::List(item) => (Part::Many(key), *item),
            _ => (Part::One(key), reading),
        };
        let required = node.required && node.choice.is_none() && node.name_pattern.is_none();
        Ok(Member { name, part, reading, required })
    }

    fn scalar(&self, node: &Node, shape: Option<&Shape>) -> Result<Scalar, Diagnostic> {
        let style = self.inferrer.style;
        let values = shape.map(|shape| shape.values.clone()).unwrap_or_default();
        let mark = node.decimal_mark.or(style.decimal_mark);
        let spelling = match &node.date_format {
            Some(pattern) => Spelling::new(Some(pattern))?,
            None if node.kind == Type::Time => Spelling::Iso,
            None => style.dates.clone(),
        };
        // A schema allows more than Weft's types hold, and what is valid must not be a reject.
        let is_schema = self.structure.origin.schema.is_some();
        let digits = values.digits(mark);
        let is_temporal = matches!(node.kind, Type::Date | Type::Time | Type::Timestamp | Type::ZonedTimestamp);
        Ok(match node.kind {
            _ if is_schema && is_temporal && values.is_beyond_temporal_types() => Scalar::Text,
            Type::Integer | Type::Decimal if is_schema && digits.is_beyond_decimal() => {
                digits.scalar(mark).unwrap_or(Scalar::Text)
            }
            Type::Integer if is_schema && digits.beyond_integer => digits.decimal(0, true, mark),
            Type::Integer => Scalar::Integer(mark),
            Type::Decimal => digits.decimal(node.scale.unwrap_or(0), node.fixed_scale, mark),
            Type::Float => Scalar::Float(mark),
            Type::Boolean => Scalar::Boolean,
            Type::Date => Scalar::Date(spelling),
            Type::Time => Scalar::Time(spelling),
            Type::Timestamp | Type::ZonedTimestamp => {
                // A schema seldom says whether its timestamps have a zone, so the data does, where it agrees.
                let is_clear = values.any_zoned != values.any_local;
                let zoned = if is_clear { values.any_zoned } else { node.kind == Type::ZonedTimestamp };
                Scalar::Timestamp { spelling, zoned }
            }
            Type::Binary => Scalar::Binary,
            _ => Scalar::Text,
        })
    }
}

/// The data's key for a node. One that names no namespace also stands for the only element with its local name.
pub fn key_in(data: &Shape, node: &Node, siblings: &[Node]) -> Key {
    let key = key_of(node);
    if key.namespace.is_some() || data.children.contains_key(&key) {
        return key;
    }
    let is_claimed = |other: &Key| siblings.iter().any(|sibling| key_of(sibling) == *other);
    let ties = |other: &Key| other.tie == key.tie || (other.tie, key.tie) == (Tie::Unnamed, Tie::Child);
    let alike = data.children.keys().find(|other| other.name == key.name && ties(other) && !is_claimed(other));
    alike.cloned().unwrap_or(key)
}

/// The value of a node that matched a pattern, together with its name.
fn named(reading: Reading, node: &Node, shape: Option<&Shape>) -> Reading {
    let is_xml = node.namespace.is_some() || shape.is_some_and(|shape| shape.has(Kind::Plain));
    let mut members = match reading {
        Reading::Object(members) => members,
        other => vec![Member::new(if is_xml { TEXT_FIELD } else { VALUE_FIELD }, Part::Content, other)],
    };
    let name = name_field(|name| members.iter().any(|member| member.name == name));
    members.insert(0, Member::new(name, Part::One(Key::matched_name()), Reading::Scalar(Scalar::Text)));
    Reading::Object(members)
}
