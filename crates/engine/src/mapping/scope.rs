//! What a path means at a place in a target, and which columns each frame must carry for that.
//!
//! Every stretch of a loop makes a *level*. An expression asks its level for a column; the level asks the one above,
//! up to the level whose items hold the value. So a frame carries only what something below it uses.

use arrow::{array::new_empty_array, datatypes::DataType};
use indexmap::IndexSet;
use weft_formats::types::{TEXT, list_of};
use weft_model::{Diagnostic, diagnostic::unknown, field::position_of};

use crate::{expression::pick, values::field};

pub type LevelId = usize;

#[derive(Default)]
pub struct Level {
    pub parent: Option<LevelId>,
    /// The level whose rows are this one's items: a linked source's, or a group's members.
    pub adopts: Option<LevelId>,
    pub binding: Option<Binding>,
    pub slots: IndexSet<Slot>,
}

/// A source path that stands for the current item.
#[derive(Clone)]
pub struct Binding {
    pub source: usize,
    pub path: Vec<String>,
    pub item: DataType,
    /// The level whose item holds the list.
    pub holder: Option<LevelId>,
}

/// One column of a frame.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The value at this path in the item.
    Own(Vec<String>),
    Position,
    /// The item's generated key, made from its holder's, which is this column of the frame above.
    Key(Option<usize>),
    /// A group's rows of the frame above.
    Members,
    /// A column of the frame above.
    Inherited(usize),
    /// A column of the adopted level.
    Adopted(usize),
}

/// A place in a target.
#[derive(Clone)]
pub struct Scope {
    pub level: LevelId,
    /// The levels whose items paths can name, innermost last.
    pub visible: Vec<LevelId>,
    pub group: Option<OpenGroup>,
}

#[derive(Clone)]
pub struct OpenGroup {
    pub level: LevelId,
    /// The visible levels that differ from member to member.
    pub grouped: Vec<LevelId>,
}

/// A path, found in the sources.
#[derive(Clone)]
pub struct Reference {
    pub source: usize,
    /// As the source spells it.
    pub path: Vec<String>,
    /// How many of the written names this covers. Others lead into json.
    pub written: usize,
    /// The innermost level that loops over the path or a start of it.
    pub owner: Option<LevelId>,
    /// The length of the path up to each list on it.
    pub lists: Vec<usize>,
}

pub struct Scopes {
    pub sources: Vec<(String, DataType)>,
    pub levels: Vec<Level>,
}

impl Scopes {
    pub fn new(sources: Vec<(String, DataType)>) -> Self {
        Self { sources, levels: Vec::new() }
    }

    pub fn add(&mut self, level: Level) -> LevelId {
        self.levels.push(level);
        self.levels.len() - 1
    }

    pub fn binding(&self, level: LevelId) -> &Binding {
        self.levels[level].binding.as_ref().expect("a visible level has a binding")
    }

    /// The column of `level`'s frame that holds one of `owner`'s own slots.
    pub fn demand(&mut self, level: LevelId, owner: LevelId, slot: Slot) -> usize {
        let Level { parent, adopts, .. } = self.levels[level];
        let here = match (parent, adopts) {
            _ if level == owner => slot,
            (_, Some(adopted)) if self.reaches(adopted, owner) => Slot::Adopted(self.demand(adopted, owner, slot)),
            (Some(parent), _) => Slot::Inherited(self.demand(parent, owner, slot)),
            (None, _) => unreachable!("a visible level lies above"),
        };
        self.levels[level].slots.insert_full(here).0
    }

    fn reaches(&self, level: LevelId, owner: LevelId) -> bool {
        let Level { parent, adopts, .. } = self.levels[level];
        // A level is made after all that it can reach.
        level == owner
            || (level > owner && [adopts, parent].into_iter().flatten().any(|above| self.reaches(above, owner)))
    }

    pub fn demand_key(&mut self, level: LevelId, owner: LevelId) -> usize {
        let above = self.binding(owner).holder.zip(self.levels[owner].parent);
        let holders_key = above.map(|(holder, parent)| self.demand_key(parent, holder));
        self.demand(level, owner, Slot::Key(holders_key))
    }

    pub fn slot_type(&self, id: LevelId, slot: usize) -> DataType {
        let level = &self.levels[id];
        match &level.slots[slot] {
            Slot::Own(path) => type_at(&self.binding(id).item, path),
            Slot::Position => DataType::Int64,
            Slot::Key(_) => TEXT,
            Slot::Members => {
                list_of(DataType::Struct(level.parent.iter().flat_map(|parent| self.fields_of(*parent)).collect()))
            }
            Slot::Inherited(slot) => level.parent.map_or(DataType::Null, |parent| self.slot_type(parent, *slot)),
            Slot::Adopted(slot) => level.adopts.map_or(DataType::Null, |adopted| self.slot_type(adopted, *slot)),
        }
    }

    pub fn fields_of(&self, level: LevelId) -> Vec<arrow::datatypes::Field> {
        (0..self.levels[level].slots.len())
            .map(|slot| field(format!("slot {slot}"), self.slot_type(level, slot)))
            .collect()
    }

    /// A path starts with a source's name, or with a field of the nearest item that has it. `None` if it does neither.
    pub fn resolve(&self, scope: Option<&Scope>, names: &[String]) -> Result<Option<Reference>, Diagnostic> {
        let visible = scope.map_or(&[][..], |scope| &scope.visible);
        let exact_source = self.sources.iter().position(|(name, _)| *name == names[0]);
        let within = visible
            .iter()
            .rev()
            .map(|level| self.binding(*level))
            .find(|binding| member(&binding.item, &names[0]).is_some());
        let any_source = position_of(&names[0], self.sources.iter().map(|(name, _)| &**name));
        // With no rows, a source's fields are unknown, so any name may be one of them.
        let fieldless =
            visible.iter().rev().map(|level| self.binding(*level)).find(|binding| binding.item == DataType::Null);
        let (source, mut path, rest) = match (exact_source, within, any_source, fieldless) {
            (Some(source), ..) | (None, None, Some(source), _) => (source, Vec::new(), &names[1..]),
            (None, Some(binding), ..) | (None, None, None, Some(binding)) => {
                (binding.source, binding.path.clone(), names)
            }
            (None, None, None, None) => return Ok(None),
        };
        let mut written = names.len() - rest.len();
        let mut at = type_at(&self.sources[source].1, &path);
        for name in rest {
            let (spelled, data_type) = match innermost(&at) {
                DataType::Null => (name.clone(), DataType::Null),
                object @ DataType::Struct(fields) => member(object, name)
                    .ok_or_else(|| unknown("field", name, fields.iter().map(|field| &**field.name())))?,
                _ => break,
            };
            path.push(spelled);
            (at, written) = (data_type, written + 1);
        }
        let covers =
            |level: &&LevelId| self.binding(**level).source == source && path.starts_with(&self.binding(**level).path);
        let owner = visible.iter().rev().find(covers).copied();
        let is_list = |end: &usize| {
            let holder = type_at(&self.sources[source].1, &path[..end - 1]);
            matches!(type_at(innermost(&holder), &path[end - 1..*end]), DataType::List(_))
        };
        Ok(Some(Reference { source, lists: (1..=path.len()).filter(is_list).collect(), path, written, owner }))
    }

    /// The names that a path can start with here.
    pub fn names_in(&self, scope: &Scope) -> Vec<String> {
        let items = scope.visible.iter().rev().map(|level| &self.binding(*level).item);
        let fields =
            items.filter_map(|item| if let DataType::Struct(fields) = item { Some(fields) } else { None }).flatten();
        fields.map(|field| field.name().clone()).chain(self.sources.iter().map(|(name, _)| name.clone())).collect()
    }

    pub fn spell(&self, source: usize, path: &[String]) -> String {
        let names = [&self.sources[source].0].into_iter().chain(path);
        names.map(|name| weft_model::expression::quote_name(name)).collect::<Vec<_>>().join(".")
    }
}

/// An object's field by name. `id` also finds the attribute `@id`.
fn member(object: &DataType, name: &str) -> Option<(String, DataType)> {
    let DataType::Struct(fields) = object else { return None };
    let names = fields.iter().map(|field| &**field.name());
    let index = position_of(name, names.clone()).or_else(|| position_of(&format!("@{name}"), names))?;
    Some((fields[index].name().clone(), fields[index].data_type().clone()))
}

fn innermost(data_type: &DataType) -> &DataType {
    if let DataType::List(item) = data_type { innermost(item.data_type()) } else { data_type }
}

/// The type at a resolved path. Through a list, it is a list.
pub fn type_at(item: &DataType, path: &[String]) -> DataType {
    let picked = path.iter().try_fold(new_empty_array(item), |within, name| pick(&within, name));
    picked.map_or(DataType::Null, |values| values.data_type().clone())
}
