//! The parts of a target's node that are set one at a time: each has a chip and a form.

use serde_json::{Value, json};

use super::{Link, TargetNode};
use crate::{
    Diagnostic,
    expression::{TokenKind, paths, tokens},
    form::{Control, Form, Setting, TextKind},
    steps::sort::Order,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Part {
    #[default]
    Value,
    Constant,
    Loop,
    Link,
    Lookups,
    Filter,
    Group,
    Sort,
    Condition,
    Table,
    Type,
    Name,
}

impl Part {
    pub const ALL: [Self; 12] = [
        Self::Value,
        Self::Constant,
        Self::Loop,
        Self::Link,
        Self::Lookups,
        Self::Filter,
        Self::Group,
        Self::Sort,
        Self::Condition,
        Self::Table,
        Self::Type,
        Self::Name,
    ];

    /// Its label, its place in [`TargetNode::settings`], and what it does.
    fn about(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Value => {
                ("Value", "/value", "An expression. The path of an object or list copies all that it holds.")
            }
            Self::Constant => ("Constant", "/value", "The same value every time."),
            Self::Loop => ("Loop", "/each/over", "The list gets one item for each item of this source or list."),
            Self::Link => ("Link", "/each/link", "The rows whose keys equal the parent's belong to it."),
            Self::Lookups => ("Lookups", "/each/lookups", "Each item sees the one row of another source that matches."),
            Self::Filter => ("Filter", "/each/filter", "Only the items for which this is true are kept."),
            Self::Group => (
                "Group",
                "/each/group_by",
                "One item for each value of the keys. `sum` and `count` work on its members.",
            ),
            Self::Sort => ("Sort", "/each/sort", "The items are put in the order of these keys."),
            Self::Condition => ("Condition", "/when", "The node is null unless this is true."),
            Self::Table => ("Value table", "/table", "Replaces values, by their text."),
            Self::Type => ("Type", "/type", "The value is converted to this type. By default, as it comes."),
            Self::Name => ("Computed name", "/computed_name", "Gives the node's name from the data."),
        }
    }

    pub fn label(self) -> &'static str {
        self.about().0
    }

    pub fn pointer(self) -> &'static str {
        self.about().1
    }

    pub fn help(self) -> &'static str {
        self.about().2
    }

    /// The part that a pointer into a node leads to.
    pub fn at(pointer: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|part| pointer.starts_with(part.pointer()))
    }

    /// A form with this one setting, for the object that holds it. `None` where a form cannot show it.
    pub fn form(self) -> Option<Form> {
        let setting = |key: &str, label: &str, control| Setting {
            key: key.into(),
            label: label.into(),
            help: String::new(),
            control,
            required: false,
            optional: false,
            advanced: false,
            formats: Vec::new(),
            when: Default::default(),
            purpose: None,
            default: Default::default(),
            blank: Default::default(),
        };
        let picked =
            |key, label| Setting { required: true, ..setting(key, label, Control::Text(TextKind::FieldOrExpression)) };
        let list = |settings| Control::List(Box::new(Control::Group(settings)));
        let pairs = |other| list(vec![picked("field", "Its field"), picked("equals", other)]);
        let control = match self {
            Self::Value | Self::Name => Control::Text(TextKind::Expression),
            Self::Loop => Control::Text(TextKind::FieldOrExpression),
            Self::Filter | Self::Condition => Control::Text(TextKind::Condition),
            Self::Link => pairs("Equals the parent's"),
            Self::Lookups => list(vec![picked("source", "Source"), setting("on", "Keys", pairs("Equals the item's"))]),
            Self::Group => list(vec![picked("by", "By")]),
            Self::Sort => crate::Kind::Sort.form().settings[0].control.clone(),
            Self::Constant | Self::Table | Self::Type => return None,
        };
        let key = self.pointer().rsplit('/').next().unwrap_or_default();
        Some(Form { description: self.help().into(), settings: vec![setting(key, self.label(), control)] })
    }

    /// What its chip says, if the node has this part.
    pub fn summary(self, node: &TargetNode) -> Option<String> {
        let each = node.each.as_ref();
        let listed = |texts: Vec<String>| (!texts.is_empty()).then(|| texts.join(", "));
        let keys = |links: &[Link]| links.iter().map(|link| brief(&link.field)).collect();
        let is_constant = |value: &&str| matches!(&tokens(value)[..], [only] if only.kind != TokenKind::Name);
        let is_path = |value: &&str| paths(value).first().is_some_and(|path| value[path.span()] == *value.trim());
        match self {
            Self::Value => node.value.as_deref().filter(|value| !is_path(value) && !is_constant(value)).map(brief),
            Self::Constant => node.value.as_deref().filter(is_constant).map(brief),
            Self::Loop => Some(brief(&each?.over)),
            Self::Link => listed(keys(&each?.link)),
            Self::Lookups => listed(each?.lookups.iter().map(|lookup| brief(&lookup.source)).collect()),
            Self::Filter => each?.filter.as_deref().map(brief),
            Self::Group => {
                listed(each?.group_by.iter().map(|key| brief(key)).collect()).map(|keys| format!("by {keys}"))
            }
            Self::Sort => {
                let arrow = |order| if order == Order::Descending { " ↓" } else { "" };
                listed(each?.sort.iter().map(|key| brief(&key.by) + arrow(key.order)).collect())
            }
            Self::Condition => node.when.as_deref().map(|when| format!("if {}", brief(when))),
            Self::Table => listed(node.table.iter().map(|(from, to)| format!("{from} → {to}")).collect()),
            Self::Type => node.kind.map(|kind| crate::Type::from(kind).word().into()),
            Self::Name => node.computed_name.as_deref().map(brief),
        }
    }
}

/// An expression on one line, with only the last name of each path.
fn brief(expression: &str) -> String {
    let mut text = expression.to_owned();
    for path in paths(expression).iter().rev() {
        text.replace_range(path.span(), &path.names[path.names.len() - 1]);
    }
    if text.trim().is_empty() { "?".into() } else { text.split_whitespace().collect::<Vec<_>>().join(" ") }
}

impl TargetNode {
    /// The node without its children, as the forms of its parts edit it. A group key is an object, as a sort key is.
    pub fn settings(&self) -> Value {
        let mut values = json!(Self { children: Vec::new(), ..self.clone() });
        group_keys(&mut values).for_each(|key| *key = json!({ "by": key.take() }));
        values
    }

    pub(super) fn from_settings(mut values: Value) -> Result<Self, Diagnostic> {
        group_keys(&mut values).for_each(|key| *key = key["by"].as_str().unwrap_or_default().into());
        serde_json::from_value(values).map_err(|_| Diagnostic::error("the setting cannot take this value"))
    }
}

fn group_keys(values: &mut Value) -> impl Iterator<Item = &mut Value> {
    values.pointer_mut("/each/group_by").and_then(Value::as_array_mut).into_iter().flatten()
}
