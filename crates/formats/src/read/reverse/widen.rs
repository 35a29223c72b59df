//! Widens a structure until files fit it. Whatever fitted before still does.

use std::{collections::HashSet, sync::Arc};

use weft_model::{
    Diagnostic, Structure, Type,
    naming::TEXT_FIELD,
    structure::{Node, Role},
};

use super::{
    changes::{Revised, between, outline},
    nodes::Nodes,
};
use crate::read::{
    Context, Extent, Meter, Source,
    block::{Block, Path},
    build::Builder,
    infer::{
        declared::{Declared, key_in},
        reading::Inferrer,
        shape::Shape,
    },
    parse::cells::{Cells, Key, Kind, Tie},
    pipeline::{Framing, Pipeline, Stop},
    plan::Survey,
};

/// Each round takes each node one step, and none has more steps than this.
const MOST_ROUNDS: usize = 6;

/// The source's own structure is not looked at.
pub fn widen(structure: &Structure, source: &Source, meter: &Meter) -> Result<Revised, Diagnostic> {
    let mut wider = structure.clone();
    for _ in 0..MOST_ROUNDS {
        let tried = Arc::new(wider.clone());
        let source = Source { structure: Some(tried.clone()), verbatim: false, ..source.clone() };
        let context = Arc::new(Context::new(&source, meter)?);
        let mut framing = Framing::default();
        let (survey, _) = Survey::of_source(&context, Extent::Whole, &mut framing)?;
        let inferrer = Inferrer::new(&survey.shape, &context.style, false);
        let mut nodes = Nodes::new(inferrer, context.options.name_pattern.clone());
        nodes.is_xml = survey.root_element.is_some();
        let misfits = misfits(&context, &tried, &survey.shape, framing)?;
        Widener { structure: &mut wider, nodes, misfits, keys: Path::new() }.node(&Address::default(), &survey.shape);
        if wider == *tried {
            break;
        }
    }
    Ok(Revised { changes: between(&outline(structure), &outline(&wider)), structure: wider })
}

/// The columns whose values do not fit, each with the child that is required and missing, if that is the fault.
type Misfits = HashSet<(Path, Option<Key>)>;

fn misfits(
    context: &Arc<Context>,
    structure: &Structure,
    shape: &Shape,
    framing: Framing,
) -> Result<Misfits, Diagnostic> {
    let inferrer = Inferrer::new(shape, &context.style, false);
    let reading = Declared::new(structure, inferrer).reading(&structure.root, Some(shape))?;
    let work = move |_: &Block, cells: &Cells| {
        let mut builder = Builder::new(cells, []);
        builder.roots(&reading);
        let columns: HashSet<_> = builder.misfits.into_iter().map(|misfit| (misfit.column, misfit.child)).collect();
        Ok(columns.into_iter().map(|(column, child)| (cells.path_of(column), child)).collect::<Misfits>())
    };
    let mut all = Misfits::new();
    for block in Pipeline::new(context.clone(), Arc::new(framing), false, Arc::new(work)) {
        match block {
            Ok(misfits) => all.extend(misfits),
            Err(Stop::Failed(problem)) => return Err(problem),
            Err(_) => return Err(Diagnostic::error("the input changed while it was being read")),
        }
    }
    Ok(all)
}

/// A node's place. A recursive definition is reached by many paths, so nodes are looked up anew at each step.
#[derive(Clone, Default)]
struct Address {
    definition: Option<String>,
    steps: Vec<usize>,
}

struct Widener<'w> {
    structure: &'w mut Structure,
    nodes: Nodes<'w>,
    misfits: Misfits,
    /// The path in the data to the node at hand.
    keys: Path,
}

impl Widener<'_> {
    fn at(&mut self, address: &Address) -> &mut Node {
        let (start, steps) = match &address.definition {
            Some(name) => (&mut self.structure.definitions[name][address.steps[0]], &address.steps[1..]),
            None => (&mut self.structure.root, &address.steps[..]),
        };
        steps.iter().fold(start, |node, step| &mut node.children[*step])
    }

    /// A node's children, and the address that their places are added to.
    fn children(&mut self, address: &Address) -> (&mut Vec<Node>, Address) {
        match self.at(address).definition.clone().filter(|name| self.structure.definitions.contains_key(name)) {
            Some(name) => {
                (&mut self.structure.definitions[&name], Address { definition: Some(name), steps: Vec::new() })
            }
            None => (&mut self.at(address).children, address.clone()),
        }
    }

    fn node(&mut self, address: &Address, shape: &Shape) {
        let is_misfit = self.misfits.contains(&(self.keys.clone(), None));
        let has_markup = shape.has(Kind::Element) || shape.has(Kind::Mixed);
        let has_attributes = shape.children.keys().any(|key| key.tie == Tie::Attribute && key.namespace.is_none());
        let is_json = !shape.has_only(&[Kind::Plain, Kind::Label, Kind::Row, Kind::Element, Kind::Mixed]);
        let node = self.at(address);
        if node.kind != Type::Json && node.name_pattern.is_none() && node.kind != Type::Null {
            node.list |= shape.listed || shape.repeated;
        }
        match node.kind {
            Type::Json | Type::Null => {}
            Type::Object | Type::List if is_misfit && is_json => make_json(node),
            Type::Object | Type::List => self.container(address, shape, is_misfit),
            _ if has_markup || has_attributes => {
                let own =
                    Node { name: TEXT_FIELD.into(), role: Role::Text, namespace: None, list: false, ..node.clone() };
                let text = Node { required: false, name_pattern: None, choice: None, ..own };
                *node = Node { kind: Type::Object, children: vec![text], ..without_spelling(node) };
            }
            _ if is_misfit && (shape.has(Kind::Object) || shape.has(Kind::List)) => make_json(node),
            _ if is_misfit => widen_type(node),
            _ => {}
        }
    }

    fn container(&mut self, address: &Address, shape: &Shape, is_misfit: bool) {
        let (is_open, is_list) = (self.at(address).open, self.at(address).kind == Type::List);
        if is_misfit && shape.has(Kind::Mixed) && !std::mem::replace(&mut self.at(address).mixed, true) {
            return;
        }
        let is_markup = self.at(address).mixed && shape.has(Kind::Mixed);
        let (children, below) = self.children(address);
        match children.iter_mut().find(|child| child.role == Role::Text) {
            Some(text) if is_misfit => widen_type(text),
            None if is_misfit => children.push(Node { role: Role::Text, ..Node::new(TEXT_FIELD, Type::Text) }),
            _ => {}
        }
        let key_of = |child| if is_list { Key::item() } else { key_in(shape, child, children) };
        let mut keys: Vec<Key> = children.iter().map(key_of).collect();
        for (index, key) in keys.iter().enumerate() {
            let child = Address { steps: [&below.steps[..], &[index]].concat(), ..below.clone() };
            let is_missing = self.misfits.contains(&(self.keys.clone(), Some(key.clone())));
            let data = shape.children.get(key).filter(|_| !is_markup || key.tie == Tie::Attribute);
            let was_list = self.at(&child).list;
            if let Some(data) = data {
                self.keys.push(key.clone());
                self.node(&child, data);
                self.keys.pop();
            }
            // The fault may have been that it repeats. If it is missing too, the next round will tell.
            let node = self.at(&child);
            node.required &= !is_missing || node.list != was_list;
        }
        for (index, (key, data)) in shape.children.iter().enumerate().rev() {
            let is_node =
                matches!(key.tie, Tie::Attribute) || (!is_markup && !matches!(key.tie, Tie::Name | Tie::Item));
            if is_open || !is_node || keys.contains(key) || (key.tie == Tie::Unnamed && data.has_only(&[])) {
                continue;
            }
            let member = self.nodes.inferrer.member(key.name.to_string(), key, data, &Key::default());
            let node = self.nodes.member(&member, shape);
            let next = shape.children.keys().skip(index).find_map(|later| keys.iter().position(|known| known == later));
            let place = next.unwrap_or(keys.len());
            keys.insert(place, key.clone());
            self.children(address).0.insert(place, node);
        }
    }
}

fn without_spelling(node: &Node) -> Node {
    Node { date_format: None, decimal_mark: None, scale: None, fixed_scale: false, ..node.clone() }
}

fn make_json(node: &mut Node) {
    *node = Node { kind: Type::Json, children: Vec::new(), definition: None, ..without_spelling(node) };
}

/// One step towards text, which holds any single value.
fn widen_type(node: &mut Node) {
    match node.kind {
        Type::Integer => node.kind = Type::Decimal,
        Type::Decimal if node.fixed_scale => node.fixed_scale = false,
        Type::Date => node.kind = Type::Timestamp,
        _ => *node = Node { kind: Type::Text, ..without_spelling(node) },
    }
}
