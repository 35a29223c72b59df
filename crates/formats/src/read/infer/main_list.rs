//! Which list holds a document's records, when no record path says.

use super::{
    reading::{Member, Part, Reading},
    shape::Shape,
};
use crate::read::parse::cells::{Kind, Tie};

/// More than this outside the list would be too much to repeat on each row.
const MOST_OUTSIDE_BYTES: u64 = 64 << 10;
/// A list this large holds the records, whatever else a structure allows.
const BULK_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    BySize,
    /// Sizes differ from file to file, and a structure is to give the same rows for each.
    ByStructure,
}

struct Candidate {
    path: Vec<String>,
    holds_objects: bool,
    bytes: u64,
}

/// The field names that lead to the main list. There are none if each top-level item is a record.
pub fn main_list(root: &Reading, shape: &Shape, choice: Choice) -> Vec<String> {
    if shape.listed {
        return Vec::new();
    }
    let mut lists = Vec::new();
    gather(root, Some(shape), &mut Vec::new(), &mut lists);
    let of_objects: Vec<&Candidate> = lists.iter().filter(|list| list.holds_objects).collect();
    let listed_bytes: u64 = of_objects.iter().map(|list| list.bytes).sum();
    let is_main = |list: &&Candidate| {
        let is_alone = of_objects.len() == 1 && list.holds_objects;
        let stands_out = list.holds_objects && list.bytes * 10 >= listed_bytes * 9;
        let outside = outside_of(root, shape, &list.path);
        let is_prominent = list.path.len() == 1 || list.bytes >= outside;
        let is_chosen = if choice == Choice::ByStructure { is_alone } else { (is_alone || stands_out) && is_prominent };
        let is_repeatable = outside <= MOST_OUTSIDE_BYTES * shape.count.max(1);
        let is_bulk = list.bytes >= BULK_BYTES * shape.count.max(1);
        is_repeatable && (is_chosen || is_bulk || is_all(root, &list.path))
    };
    match (lists.iter().filter(is_main).max_by_key(|list| list.bytes), root.members()) {
        (Some(list), _) => list.path.clone(),
        // A root that only wraps one element is a list with one item.
        (None, [Member { name, part: Part::One(_), reading: Reading::Object(_), .. }]) if shape.has(Kind::Element) => {
            vec![name.clone()]
        }
        _ => Vec::new(),
    }
}

/// The lists that no other list holds.
fn gather(reading: &Reading, shape: Option<&Shape>, path: &mut Vec<String>, found: &mut Vec<Candidate>) {
    for member in reading.members() {
        let child = shape.zip(member.part.key()).and_then(|(shape, key)| shape.children.get(key));
        path.push(member.name.clone());
        match member.part {
            Part::Many(_) => {
                let holds_objects = matches!(member.reading, Reading::Object(_));
                found.push(Candidate {
                    path: path.clone(),
                    holds_objects,
                    bytes: child.map_or(0, |child| child.bytes),
                });
            }
            _ => gather(&member.reading, child, path, found),
        }
        path.pop();
    }
}

/// The bytes of the values beside the path.
fn outside_of(reading: &Reading, shape: &Shape, path: &[String]) -> u64 {
    let Some((name, rest)) = path.split_first() else { return 0 };
    let bytes_of = |member: &Member| {
        let child = shape.children.get(member.part.key()?)?;
        Some(if member.name == *name { outside_of(&member.reading, child, rest) } else { child.bytes })
    };
    reading.members().iter().filter_map(bytes_of).sum()
}

/// Whether the document holds nothing but this list.
fn is_all(root: &Reading, path: &[String]) -> bool {
    let mut reading = root;
    for _ in path {
        let [only] = reading.members() else { return false };
        reading = &only.reading;
    }
    true
}

/// The path of the first list that a name pattern made.
pub fn pattern_list(reading: &Reading) -> Option<Vec<String>> {
    reading.members().iter().find_map(|member| {
        let is_pattern = member.part.key().is_some_and(|key| key.tie == Tie::Pattern);
        let mut path = if is_pattern { Vec::new() } else { pattern_list(&member.reading)? };
        path.insert(0, member.name.clone());
        Some(path)
    })
}
