//! Compiles a target's tree. A node with a problem is null, and the problem is kept.

use arrow::{
    array::new_null_array,
    datatypes::{DataType, Schema},
};
use indexmap::IndexMap;
use weft_formats::types::{list_of, type_of};
use weft_model::{
    Diagnostic, Project, Structure, Type,
    expression::quote_text,
    field::ValueType,
    mapping::{Loop, NAME_PART, Target, TargetNode},
    structure::{self, Role},
};

use super::{
    loops::named,
    plan::{Entry, LinkPlan, Node, Program, Work},
    scope::{LevelId, Scope, Scopes},
};
use crate::{
    expression::Parameters,
    values::{cast, cast_target, unite, unite_fields, word},
};

/// How far target fields may refer to each other. Any further is a circle.
const MOST_REFERRALS: usize = 16;

pub struct Compiler<'a> {
    pub scopes: Scopes,
    pub links: Vec<LinkPlan>,
    pub parameters: &'a Parameters,
    pub problems: Vec<Diagnostic>,
    /// Set while a node is compiled once more for a field that refers to it.
    pub is_repeating: bool,
    referrals: usize,
}

/// Where an expression stands.
#[derive(Clone)]
pub struct Place<'a> {
    pub scope: Scope,
    /// The level that numbers the nearest list's items.
    pub counter: Option<LevelId>,
    /// The nodes of the nearest list's item, to which an expression may refer.
    pub siblings: &'a [TargetNode],
}

impl<'a> Place<'a> {
    pub fn has_sibling(&self, name: &str) -> bool {
        self.siblings.iter().any(|node| node.name == name)
    }

    /// The loops of the lists beside this place, also within objects.
    pub fn sibling_loops(&self) -> Vec<&'a Loop> {
        let (mut loops, mut pending) = (Vec::new(), Vec::from_iter(self.siblings.iter().rev()));
        while let Some(node) = pending.pop() {
            match &node.each {
                Some(each) => loops.push(each),
                None => pending.extend(node.children.iter().rev()),
            }
        }
        loops
    }
}

fn has_a_value(node: &TargetNode) -> bool {
    node.value.is_some() || node.children.iter().any(has_a_value)
}

/// What the target's structure says of a node.
type Guide<'a> = Option<(&'a Structure, &'a structure::Node)>;

impl<'a> Compiler<'a> {
    pub fn new(scopes: Scopes, parameters: &'a Parameters) -> Self {
        Self { scopes, links: Vec::new(), parameters, problems: Vec::new(), is_repeating: false, referrals: 0 }
    }

    pub fn target(&mut self, target: &Target, project: &Project, is_alone: bool) -> Program {
        let guide = target.row_node(project).unwrap_or_else(|problem| {
            self.problems.push(problem);
            None
        });
        let name_parts = if is_alone { target.writer(&|name| self.parameters.has_exactly(name)).1 } else { Vec::new() };
        let mut entries = Vec::new();
        for (index, row) in target.rows.iter().enumerate() {
            let first_link = self.links.len();
            match self.entry(row, guide, &name_parts, &format!("/rows/{index}")) {
                Ok(entry) => entries.push(entry),
                Err(problem) => self.abandon(problem, first_link),
            }
        }
        if !target.rows.iter().any(has_a_value) {
            self.problems.push(
                Diagnostic::error("nothing is wired to this target")
                    .advise("Drag a source's field onto it.")
                    .in_setting("/rows"),
            );
        }
        let fields =
            unite_fields(entries.iter().filter_map(|entry| {
                if let DataType::Struct(fields) = &entry.row.data_type { Some(fields) } else { None }
            }));
        let scopes = std::mem::replace(&mut self.scopes, Scopes::new(Vec::new()));
        Program { scopes, entries, links: std::mem::take(&mut self.links), schema: Schema::new(fields).into() }
    }

    fn abandon(&mut self, problem: Diagnostic, first_link: usize) {
        self.links.truncate(first_link);
        self.problems.push(problem);
    }

    fn entry(
        &mut self,
        row: &TargetNode,
        guide: Guide,
        name_parts: &[(String, weft_model::setting::Expression)],
        setting: &str,
    ) -> Result<Entry, Diagnostic> {
        let first_link = self.links.len();
        let in_loop = |problem: Diagnostic| problem.in_setting(format!("{setting}/each/over"));
        let over = row.each.as_ref().map(|each| self.reference(&each.over, None)).transpose().map_err(in_loop)?;
        if row.each.as_ref().is_some_and(|each| !each.link.is_empty()) || row.when.is_some() {
            return Err(in_loop(
                Diagnostic::error("the outermost list has no parent").advise("Use a filter or a lookup here."),
            ));
        }
        let (mut chain, scope) = self.start(over.as_ref());
        let mut place = Place { scope, counter: None, siblings: &row.children };
        self.refine(
            &row.each.clone().unwrap_or_default(),
            &[],
            &mut place,
            &mut chain.ops,
            &format!("{setting}/each"),
        )?;
        let content = self.content(row, guide, &place, setting)?;
        let mut members = vec![("value".into(), content)];
        for (number, (setting, part)) in (1..).zip(name_parts) {
            let part = self.formula(part, &place).map_err(|mut problem| {
                problem.place.span = None;
                problem
            });
            members.push((format!("{NAME_PART}{number}"), named(part, "the name", setting.clone())?));
        }
        Ok(Entry { chain, row: Node::spread(members), links: first_link..self.links.len() })
    }

    /// A node that is no list, or one item of a list.
    fn content(&mut self, node: &TargetNode, guide: Guide, place: &Place, setting: &str) -> Result<Node, Diagnostic> {
        let Some(text) = node.value.as_ref().filter(|value| !value.trim().is_empty()) else {
            return Ok(if node.children.is_empty() { Node::null() } else { self.object(node, guide, place, setting) });
        };
        let setting = format!("{setting}/value");
        let value = self.formula(text, place).and_then(|value| self.require_one(text, value, node, guide, place));
        named(
            value.and_then(|value| self.translate(value, node)).and_then(|value| fit(value, node, guide)),
            &node.name,
            setting,
        )
    }

    /// Refuses a list where one value is meant. The path of a whole list copies it, unless the structure has no list there.
    fn require_one(
        &self,
        text: &str,
        value: Node,
        node: &TargetNode,
        guide: Guide,
        place: &Place,
    ) -> Result<Node, Diagnostic> {
        let reaches_through =
            self.reference(text, Some(&place.scope)).is_ok_and(|path| path.lists.last() != Some(&path.path.len()));
        let is_single = |declared: &structure::Node| {
            !matches!(declared.kind, Type::List | Type::Json) && (!declared.list || node.each.is_some())
        };
        let wants_one = guide
            .map_or(reaches_through || node.kind.is_some_and(|kind| kind != ValueType::Json), |(_, declared)| {
                is_single(declared)
            });
        if wants_one && matches!(value.data_type, DataType::List(_)) {
            return Err(Diagnostic::error(format!("`{}` has many values, and `{}` takes one", text.trim(), node.name))
                .advise("Pick an item with `[1]`, total them with sum() or count(), or make a list loop over them."));
        }
        Ok(value)
    }

    fn translate(&self, value: Node, node: &TargetNode) -> Result<Node, Diagnostic> {
        if node.table.is_empty() {
            return Ok(value);
        }
        let cases: String =
            node.table.iter().map(|(from, to)| format!("WHEN {} THEN {} ", quote_text(from), quote_text(to))).collect();
        let otherwise = node.otherwise.as_deref().map_or("CAST(value AS TEXT)".into(), quote_text);
        self.apply(&format!("CASE CAST(value AS TEXT) {cases} ELSE {otherwise} END"), value)
    }

    fn object(&mut self, node: &TargetNode, guide: Guide, place: &Place, setting: &str) -> Node {
        let declared: IndexMap<String, &structure::Node> =
            guide.map(|(structure, node)| structure.fields_of(node).into_iter().collect()).unwrap_or_default();
        let mut by_name: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (index, child) in node.children.iter().enumerate() {
            let name = if child.computed_name.is_some() { format!("#named {index}") } else { child.name.clone() };
            by_name.entry(name).or_default().push(index);
        }
        let mut members = Vec::new();
        for (name, indices) in by_name {
            let own = declared.get(&name).or(declared.get(&format!("@{name}"))).copied();
            let child_guide = guide.map(|(structure, _)| structure).zip(own);
            let settings = indices.iter().map(|index| (&node.children[*index], format!("{setting}/children/{index}")));
            if own.is_none() && guide.is_some_and(|(_, parent)| !parent.open) && !name.starts_with("#named") {
                let problem = Diagnostic::error(format!("the structure has no `{name}` here"))
                    .advise("Move its wire to another field, or remove it.");
                self.problems.push(problem.in_setting(format!("{setting}/children/{}", indices[0])));
            }
            members.push((name, self.fills(settings.collect(), child_guide, place)));
        }
        for (name, required) in
            declared.iter().filter(|(_, child)| child.required && child.choice.is_none() && child.role != Role::Text)
        {
            let is_it = |child: &&TargetNode| child.name == *name || format!("@{}", child.name) == *name;
            if !node.children.iter().filter(is_it).any(|child| child.value.is_some() || !child.children.is_empty())
                && !required.nillable
            {
                let problem = Diagnostic::error(format!("the structure requires `{name}` in `{}`", node.name));
                self.problems.push(problem.advise("Wire a field to it, or set a constant.").in_setting(setting));
            }
        }
        Node::object(members)
    }

    /// The siblings of one name.
    fn fills(&mut self, nodes: Vec<(&TargetNode, String)>, guide: Guide, place: &Place) -> Node {
        let declared = guide.map(|(_, declared)| declared);
        let (first, first_setting) = nodes[0].clone();
        if declared.is_some_and(|declared| !declared.list && declared.kind != Type::Json)
            && (nodes.len() > 1 || first.each.is_some())
        {
            let problem =
                Diagnostic::error(format!("the structure has room for one `{}` here, not a list", first.name));
            self.problems
                .push(problem.advise("Remove its loop, or look the row up by a key.").in_setting(&first_setting));
        }
        let mut parts = Vec::new();
        for (node, setting) in nodes {
            let first_link = self.links.len();
            let part = self.node(node, guide, place, &setting).unwrap_or_else(|problem| {
                self.abandon(problem, first_link);
                Node::null()
            });
            let is_list = matches!(part.data_type, DataType::List(_));
            parts.push((part, is_list));
        }
        let is_listed =
            parts.len() > 1 || first.computed_name.is_some() || declared.is_some_and(|declared| declared.list);
        if is_listed && !matches!(parts[..], [(_, true)]) {
            let item_of = |(part, _): &(Node, bool)| {
                if let DataType::List(item) = &part.data_type {
                    item.data_type().clone()
                } else {
                    part.data_type.clone()
                }
            };
            let item = parts.iter().map(item_of).fold(DataType::Null, |all, one| unite(&all, &one));
            return Node::new(Work::Together(parts), list_of(item));
        }
        let (only, _) = parts.remove(0);
        match declared {
            Some(declared)
                if declared.required
                    && declared.choice.is_none()
                    && !declared.nillable
                    && !matches!(only.work, Work::Null) =>
            {
                only.wrapped(Work::Required).wrapped(|node| Work::Named {
                    node,
                    name: first.name.clone(),
                    setting: first_setting,
                })
            }
            _ => only,
        }
    }

    fn node(&mut self, node: &TargetNode, guide: Guide, place: &Place, setting: &str) -> Result<Node, Diagnostic> {
        let when = node.when.as_ref().filter(|when| !when.trim().is_empty());
        let when = when
            .map(|when| named(self.condition(when, place), "the condition", format!("{setting}/when")))
            .transpose()?;
        let (mut inner, mut ops) = (place.clone(), Vec::new());
        if let Some(each) = &node.each {
            let at = format!("{setting}/each");
            let is_members = place.scope.group.is_some() && each.link.is_empty();
            self.enter(each, &mut inner, &mut ops, Some(&at))?;
            inner.siblings = &node.children;
            let regrouped = place
                .scope
                .group
                .iter()
                .filter(|_| is_members && inner.scope.group.is_none())
                .flat_map(|group| &group.grouped);
            let regrouped: Vec<&LevelId> = regrouped.collect();
            let outer: Vec<LevelId> =
                place.scope.visible.iter().filter(|level| !regrouped.contains(level)).copied().collect();
            self.refine(each, &outer, &mut inner, &mut ops, &at)?;
        }
        let name = node.computed_name.as_ref().map(|name| {
            let text = self.formula(name, &inner).and_then(|name| self.apply("CAST(value AS TEXT)", name));
            named(text.map(|text| text.wrapped(Work::Required)), "the name", format!("{setting}/computed_name"))
        });
        let name = name.transpose()?;
        let mut built = self.content(node, guide, &inner, setting)?;
        if let Some(name) = name {
            built = Node::object(vec![("name".into(), name), ("value".into(), built)]);
        }
        if node.each.is_some() {
            built = Node::list(ops, built);
        }
        Ok(match when {
            Some(when) => built.wrapped(|built| Work::When(Box::new(when), built)),
            None => built,
        })
    }

    /// A target field that an expression refers to, as in `sum(Line.Amount)`. It is worked out once more, as far as the path needs.
    pub fn sibling(&mut self, names: &[String], place: &Place) -> Result<Option<(Node, usize)>, Diagnostic> {
        let pruned = prune(place.siblings, names);
        if pruned.is_empty() {
            return Ok(None);
        }
        if self.referrals == MOST_REFERRALS {
            return Err(Diagnostic::error(format!("`{}` depends on itself", names[0]))
                .advise("Start the path with a source's name."));
        }
        let (problems, was_repeating) = (self.problems.len(), std::mem::replace(&mut self.is_repeating, true));
        self.referrals += 1;
        let node = self.fills(pruned.iter().map(|node| (node, String::new())).collect(), None, place);
        (self.referrals, self.is_repeating) = (self.referrals - 1, was_repeating);
        match self.problems.split_off(problems).into_iter().find(Diagnostic::is_error) {
            Some(mut problem) => {
                (problem.place, problem.fix) = Default::default();
                Err(problem)
            }
            None => Ok(Some((node, 1))),
        }
    }
}

/// The nodes that a path names. The others beside them stay only as far as they could be referred to.
fn prune(nodes: &[TargetNode], names: &[String]) -> Vec<TargetNode> {
    let named = nodes.iter().filter(|node| node.name == names[0]);
    let pruned = named.map(|node| match &names[1..] {
        rest if !rest.is_empty() && node.each.is_none() && !prune(&node.children, rest).is_empty() => {
            TargetNode { children: prune(&node.children, rest), ..node.clone() }
        }
        _ => node.clone(),
    });
    pruned.collect()
}

/// The value in the type that the node or its structure asks for.
fn fit(value: Node, node: &TargetNode, guide: Guide) -> Result<Node, Diagnostic> {
    let found = type_of(&value.data_type);
    let clash = |wanted: Type| {
        Diagnostic::error(format!("this gives {}, and `{}` takes {}", word(&value.data_type), node.name, wanted.word()))
    };
    let wanted = match (node.kind, guide) {
        (Some(kind), _) => kind,
        (None, Some((structure, declared)))
            if declared.kind == Type::Object && !found.is_nested() && !matches!(found, Type::Json | Type::Null) =>
        {
            let text = structure.children_of(declared).iter().find(|child| child.role == Role::Text);
            let text = text.ok_or_else(|| clash(Type::Object).advise("Wire it to one of the object's fields."))?;
            return Ok(Node::object(vec![("#text".into(), fit(value, node, Some((structure, text)))?)]));
        }
        (None, Some((_, declared)))
            if found != Type::List
                && let Some(kind) = ValueType::of(declared.kind)
                && kind != ValueType::Json =>
        {
            kind
        }
        _ => return Ok(value),
    };
    let to = cast_target(&value.data_type, wanted);
    if (found.is_nested() && wanted != ValueType::Json)
        || cast(&new_null_array(&value.data_type, 1), &to, None).is_err()
    {
        return Err(clash(wanted.into()).advise("Wire another field, or convert it in the expression."));
    }
    Ok(if to == value.data_type { value } else { Node::new(Work::Cast(Box::new(value)), to) })
}
