//! The edits that a form makes.

use indexmap::IndexMap;
use serde_json::Value;

use crate::{form, setting::Expression};

/// A change to one setting. Each names its place by a JSON pointer.
#[derive(Clone, Debug, PartialEq)]
pub enum SettingEdit {
    /// Null restores the default.
    Set {
        pointer: String,
        value: Value,
    },
    AddItem {
        list: String,
        item: Value,
    },
    /// Moves a list's item, or removes it.
    MoveItem {
        list: String,
        from: usize,
        to: Option<usize>,
    },
    /// Lets an expression give the setting, or stops that.
    Compute {
        pointer: String,
        expression: Option<String>,
    },
}

impl SettingEdit {
    /// The same edit, for the values that hold its own at this pointer.
    pub fn within(mut self, outer: &str) -> Self {
        let (Self::Set { pointer, .. }
        | Self::Compute { pointer, .. }
        | Self::AddItem { list: pointer, .. }
        | Self::MoveItem { list: pointer, .. }) = &mut self;
        pointer.insert_str(0, outer);
        self
    }

    pub fn apply(self, values: &mut Value, computed: &mut IndexMap<String, Expression>) {
        let items_of = |list: &str| values.pointer(list).and_then(Value::as_array).cloned().unwrap_or_default();
        match self {
            Self::Set { pointer, value } => {
                computed.retain(|inner, _| !inner.starts_with(&format!("{pointer}/")));
                let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
                match (value, values.pointer_mut(parent).and_then(Value::as_object_mut)) {
                    (Value::Null, object) => _ = object.map(|object| object.shift_remove(key)),
                    (value, _) => _ = form::set(values, &pointer, value),
                }
            }
            Self::AddItem { list, item } => {
                let items = items_of(&list).into_iter().chain([item]).collect();
                form::set(values, &list, items);
            }
            Self::MoveItem { list, from, to } => {
                let items = items_of(&list);
                let mut order: Vec<usize> = (0..items.len()).filter(|index| *index != from).collect();
                if let Some(to) = to.filter(|_| from < items.len()) {
                    order.insert(to.min(order.len()), from);
                }
                form::set(values, &list, order.iter().map(|index| items[*index].clone()).collect());
                let moved =
                    |(pointer, expression): (String, _)| Some((moved_pointer(pointer, &list, &order)?, expression));
                *computed = computed.drain(..).filter_map(moved).collect();
            }
            Self::Compute { pointer, expression: Some(text) } => _ = computed.insert(pointer, Expression(text)),
            Self::Compute { pointer, expression: None } => _ = computed.shift_remove(&pointer),
        }
    }
}

/// Where a pointer leads once a list's items are in this order. `None` if its item is gone.
fn moved_pointer(pointer: String, list: &str, order: &[usize]) -> Option<String> {
    let Some(rest) = pointer.strip_prefix(&format!("{list}/")) else { return Some(pointer) };
    let (index, within) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some(format!("{list}/{}{within}", order.iter().position(|old| index.parse() == Ok(*old))?))
}
