//! A real value for each node, taken from the previewed rows.

use std::collections::HashMap;

use weft_model::{
    Field, Type,
    preview::{Cell, Page},
};

/// By the names that lead to it within a row.
#[derive(Default)]
pub struct Examples(HashMap<Vec<String>, Option<String>>);

impl Examples {
    pub fn in_page(page: &Page) -> Self {
        const ROWS: usize = 20;
        let mut examples = Self::default();
        examples.add_fields(&page.fields, &[]);
        for row in page.rows.iter().take(ROWS) {
            page.fields
                .iter()
                .zip(row)
                .for_each(|(field, cell)| examples.add_cell(cell, &mut vec![field.name.clone()]));
        }
        examples
    }

    /// A field with no value must be known too, or it would borrow that of a namesake higher up.
    fn add_fields(&mut self, fields: &[Field], above: &[String]) {
        for mut field in fields {
            let path = [above, std::slice::from_ref(&field.name)].concat();
            while let (Type::List, [item]) = (field.kind, &field.children[..]) {
                field = item;
            }
            self.add_fields(&field.children, &path);
            self.0.insert(path, None);
        }
    }

    fn add_cell(&mut self, cell: &Cell, path: &mut Vec<String>) {
        match cell {
            Cell::Null => {}
            Cell::Text(value) | Cell::Number(value) | Cell::Other(value) => {
                if let Some(example @ None) = self.0.get_mut(path).filter(|_| !value.is_empty()) {
                    *example = Some(value.clone());
                }
            }
            Cell::List(items, _) => items.iter().take(1).for_each(|item| self.add_cell(item, path)),
            Cell::Object(members) => {
                for (name, member) in members {
                    path.push(name.clone());
                    self.add_cell(member, path);
                    path.pop();
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A row starts at its record and not at the root, so the longest end of the names that it has is the node's.
    /// An ancestor's field whose name clashes has its owner's name before it.
    pub fn of(&self, names: &[String]) -> Option<&str> {
        let from = |start: usize| {
            let owner = start.checked_sub(1).map_or("parent", |above| &names[above]);
            let (sign, bare) = names[start].strip_prefix('@').map_or(("", &*names[start]), |bare| ("@", bare));
            let renamed = [&[format!("{sign}{owner}_{bare}")], &names[start + 1..]].concat();
            self.0.get(&renamed).or_else(|| self.0.get(&names[start..]))
        };
        (0..names.len()).find_map(from)?.as_deref()
    }
}
