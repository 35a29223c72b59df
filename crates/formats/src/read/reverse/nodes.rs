//! A structure's nodes, from what inference found.

use arrow::datatypes::{DataType, Field, Fields};
use weft_model::{
    Diagnostic, Type,
    format::DecimalMark,
    naming::TEXT_FIELD,
    structure::{Node, Role},
};

use crate::{
    read::{
        build::scalar::Scalar,
        infer::{
            reading::{Inferrer, Member, Part, Reading},
            shape::Shape,
        },
        parse::cells::{Key, Kind, Tie},
    },
    types::type_of,
};

/// A name with one of these words holds codes, which may one day start with a zero or a plus.
const CODE_WORDS: &[&str] = &[
    "barcode",
    "bic",
    "ean",
    "fax",
    "gtin",
    "iban",
    "isbn",
    "mobile",
    "phone",
    "plz",
    "postal",
    "postalcode",
    "postcode",
    "siren",
    "siret",
    "sku",
    "ssn",
    "tel",
    "telephone",
    "upc",
    "zip",
    "zipcode",
];
/// These may follow it: `phone_number` is a code, and `phone_calls` is not.
const ENDINGS: &[&str] = &["", "code", "id", "no", "nr", "num", "number"];

pub struct Nodes<'s> {
    pub inferrer: Inferrer<'s>,
    name_pattern: Option<String>,
    /// A null is `xsi:nil`, which a schema must allow.
    pub is_xml: bool,
}

impl<'s> Nodes<'s> {
    pub fn new(inferrer: Inferrer<'s>, name_pattern: Option<String>) -> Self {
        Self { inferrer, name_pattern, is_xml: false }
    }

    pub fn node(&mut self, key: &Key, reading: &Reading, shape: &Shape) -> Node {
        let role = if key.tie == Tie::Attribute { Role::Attribute } else { Role::Element };
        let namespace = key.namespace.as_deref().map(str::to_owned);
        let nillable = self.is_xml && shape.has(Kind::Null);
        let node = Node { role, namespace, nillable, ..Node::new(&*key.name, Type::Object) };
        self.filled(node, reading, shape)
    }

    fn filled(&mut self, mut node: Node, reading: &Reading, shape: &Shape) -> Node {
        match reading {
            Reading::Null => node.kind = Type::Null,
            Reading::Json => node.kind = Type::Json,
            Reading::Markup => node.mixed = true,
            Reading::Scalar(scalar) => self.give_type(&mut node, scalar, shape),
            Reading::List(item) => {
                let items = shape.children.get(&Key::item()).cloned().unwrap_or_default();
                (node.kind, node.children) = (Type::List, vec![self.node(&Key::item(), item, &items)]);
            }
            Reading::Object(members) => {
                let is_name = |member: &&Member| member.part.key().is_some_and(|key| key.tie == Tie::Name);
                let members: Vec<&Member> = members.iter().filter(|member| !is_name(member)).collect();
                for member in &members {
                    match (&member.part, &member.reading) {
                        (Part::Content, content) if members.len() == 1 || *content == Reading::Markup => {
                            node = self.filled(node, content, shape);
                        }
                        _ => node.children.push(self.member(member, shape)),
                    }
                }
            }
        }
        node
    }

    pub fn member(&mut self, member: &Member, parent: &Shape) -> Node {
        self.inferrer.path.push(member.name.clone());
        let node = match member.part.key() {
            Some(key) => Node {
                list: matches!(member.part, Part::Many(_)),
                name_pattern: self.name_pattern.clone().filter(|_| key.tie == Tie::Pattern),
                ..self.node(key, &member.reading, &parent.children[key])
            },
            None => {
                self.filled(Node { role: Role::Text, ..Node::new(TEXT_FIELD, Type::Text) }, &member.reading, parent)
            }
        };
        self.inferrer.path.pop();
        node
    }

    fn give_type(&mut self, node: &mut Node, inferred: &Scalar, shape: &Shape) {
        let proposed = self.propose(&node.name, inferred, shape);
        let scalar = proposed.as_ref().unwrap_or(inferred);
        node.kind = type_of(&scalar.data_type());
        match scalar {
            Scalar::Date(spelling) | Scalar::Time(spelling) | Scalar::Timestamp { spelling, .. } => {
                node.date_format = spelling.pattern().map(str::to_owned);
            }
            Scalar::Decimal { scale, .. } => node.scale = u8::try_from(*scale).ok(),
            _ => {}
        }
        node.decimal_mark = match scalar.mark() {
            mark if mark.is_some() && shape.values.is_styled(mark) => mark,
            // Whole numbers today may have the file's decimal comma tomorrow.
            Some(_) if self.inferrer.commas && node.kind == Type::Integer => Some(DecimalMark::Comma),
            _ => None,
        };
    }

    fn propose(&mut self, name: &str, inferred: &Scalar, shape: &Shape) -> Option<Scalar> {
        let (scalar, why) = match inferred {
            Scalar::Integer(_) | Scalar::Decimal { scale: 0, .. } if is_named_like_a_code(name) => {
                (Scalar::Text, "it is named like a code")
            }
            Scalar::Text if shape.has(Kind::String) && !shape.values.any_blank => {
                let spelled = shape.values.settle(self.inferrer.style, false).ok()?;
                let is_date = matches!(spelled, Scalar::Date(_) | Scalar::Timestamp { .. });
                (is_date.then_some(spelled)?, "each of its strings spells one")
            }
            _ => return None,
        };
        let word = type_of(&scalar.data_type()).word();
        self.inferrer.tell(&format!("is proposed as {word}, because {why}"), Some(&Diagnostic::note("")));
        Some(scalar)
    }
}

fn is_named_like_a_code(name: &str) -> bool {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if !letter.is_alphabetic() || (before.is_lowercase() && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
    }
    let mut words = spaced.split_whitespace().rev();
    let (last, before) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let is_code =
        |word: &str| CODE_WORDS.iter().any(|code| word.strip_prefix(code).is_some_and(|end| ENDINGS.contains(&end)));
    last == "code" || is_code(last) || is_code(&format!("{before}{last}"))
}

/// The root of a table whose file states its types.
pub fn of_table(fields: &Fields) -> Node {
    Node { list: true, ..of_field(&Field::new("row", DataType::Struct(fields.clone()), true), true) }
}

fn of_field(field: &Field, is_item: bool) -> Node {
    let mut node = Node::new(field.name(), type_of(field.data_type()));
    match field.data_type() {
        DataType::List(item) if is_item => node.children = vec![of_field(item, true)],
        DataType::List(item) => return Node { name: node.name, list: true, ..of_field(item, true) },
        DataType::Struct(fields) => node.children = fields.iter().map(|field| of_field(field, false)).collect(),
        DataType::Decimal128(_, scale) => node.scale = u8::try_from(*scale).ok(),
        _ => {}
    }
    node
}
