//! What the canvas shows in one frame: cards of lines, laid out from the top. Only what is unfolded is walked.

use std::collections::{HashMap, HashSet};

use weft_model::{
    Diagnostic, Field, Mapping, Port, Type,
    difference::{Mark, Subject},
    mapping::{Address, Branch, End, FieldPath, FieldWire, Origin, Part, Sources, Target, Use, joined},
    pipeline::OUT,
};

use super::{Pick, is_about_a_child, node_of};
use crate::{dock::changes::Changes, theme::space, workspace::Workspace};

pub const LINE: f32 = 26.0;
pub const HEADER: f32 = 36.0;
/// Nodes down to this depth start unfolded.
const OPEN_DEPTH: usize = 4;

/// Which lines show.
#[derive(Clone, Default)]
pub struct Sight {
    /// The lines that the user has folded (false) or unfolded.
    pub folds: HashMap<Pick, bool>,
    /// During a search, the matches and the lines that hold them.
    pub found: Option<std::sync::Arc<HashSet<Pick>>>,
    /// The targets that hide the optional nodes to which nothing is wired.
    pub brief: HashSet<String>,
}

pub struct Line<'a> {
    pub pick: Pick,
    pub depth: usize,
    pub name: String,
    pub kind: Type,
    pub is_list: bool,
    /// For a line with children, whether they show.
    pub is_open: Option<bool>,
    pub branch: Option<Branch<'a>>,
}

pub struct Card<'a> {
    /// `None` for the card of missing fields.
    pub end: Option<End>,
    pub lines: Vec<Line<'a>>,
    /// Its last line takes new fields, or says why it has none.
    pub has_footer: bool,
    pub top: f32,
}

impl Card<'_> {
    pub fn line_top(&self, index: usize) -> f32 {
        self.top + HEADER + space::XS + index as f32 * LINE
    }

    pub fn bottom(&self) -> f32 {
        self.line_top(self.lines.len() + usize::from(self.has_footer)) + space::XS
    }
}

#[derive(Default)]
pub struct Column<'a> {
    pub cards: Vec<Card<'a>>,
    middles: HashMap<Pick, f32>,
}

impl<'a> Column<'a> {
    pub fn height(&self) -> f32 {
        self.cards.last().map_or(0.0, Card::bottom) + space::L
    }

    fn push(&mut self, end: Option<End>, lines: Vec<Line<'a>>, has_footer: bool) {
        let card = Card { end, lines, has_footer, top: self.height() };
        let middles =
            card.lines.iter().enumerate().map(|(index, line)| (line.pick.clone(), card.line_top(index) + LINE / 2.0));
        self.middles.extend(middles.chain(card.end.clone().map(|end| (Pick::End(end), card.top + HEADER / 2.0))));
        self.cards.push(card);
    }

    /// The line that stands for this one, which is the nearest that shows, and the height of its middle.
    pub fn anchor(&self, pick: &Pick) -> Option<(Pick, f32)> {
        pick.lineage().find_map(|pick| self.middles.get(&pick).map(|middle| (pick, *middle)))
    }
}

/// A wire between two lines that show.
pub struct Strand {
    pub from: (Pick, f32),
    pub to: (Pick, f32),
    pub node: Address,
    pub purpose: Use,
    pub is_broken: bool,
    pub is_picked: bool,
}

pub struct Scene<'a> {
    pub workspace: &'a Workspace,
    pub mapping: &'a Mapping,
    pub sources: Sources,
    pub left: Column<'a>,
    pub right: Column<'a>,
    pub strands: Vec<Strand>,
    pub problems: Vec<(Address, Option<Part>, &'a Diagnostic)>,
    pub unfilled: HashSet<Address>,
    pub changed: HashMap<Address, Mark>,
}

impl<'a> Scene<'a> {
    pub fn new(workspace: &'a Workspace, mapping: &'a Mapping, sight: &Sight) -> Self {
        let sources = Sources::of(mapping, &workspace.preview.summary);
        let place =
            |problem: &'a Diagnostic| node_of(mapping, &problem.place).map(|(at, rest)| (at, Part::at(rest), problem));
        let problems =
            workspace.diagnostics().into_iter().filter(|problem| !is_about_a_child(problem)).filter_map(place);
        let mut scene = Self {
            workspace,
            mapping,
            left: Column::default(),
            right: Column::default(),
            strands: Vec::new(),
            problems: problems.collect(),
            unfilled: HashSet::new(),
            changed: (Changes::shown(workspace).all.into_iter())
                .filter_map(|it| if let Subject::Node(at) = it.subject { Some((at, it.mark)) } else { None })
                .collect(),
            sources,
        };
        let wires = mapping.wires(&scene.sources);
        scene.lay_sources(&wires, sight);
        mapping.targets.iter().for_each(|(name, target)| scene.lay_target(name, target, sight));
        scene.strands = wires.iter().filter_map(|wire| scene.strand(wire, sight)).collect();
        scene
    }

    fn lay_sources(&mut self, wires: &[FieldWire], sight: &Sight) {
        let missing =
            wires.iter().filter_map(|wire| if let Origin::Missing(path) = &wire.from { Some(path) } else { None });
        let line = |path: &FieldPath| Line {
            pick: Pick::Missing(path.clone()),
            depth: 0,
            name: path.join("."),
            kind: Type::Null,
            is_list: false,
            is_open: None,
            branch: None,
        };
        for source in &self.sources.0 {
            let mut lines = Vec::new();
            source_lines(vec![source.name.clone()], source, sight, &mut lines);
            self.left.push(Some(End::Source(source.name.clone())), lines, source.children.is_empty());
        }
        let missing: Vec<Line> = missing.collect::<indexmap::IndexSet<_>>().into_iter().map(line).collect();
        if !missing.is_empty() {
            self.left.push(None, missing, true);
        }
    }

    fn lay_target(&mut self, name: &str, target: &'a Target, sight: &Sight) {
        let roots = target.roots(name, target.guide(self.workspace.project()));
        let fields = self.workspace.fields_at(&Port::new(Mapping::target_id(name), OUT));
        self.unfilled.extend(roots.iter().flat_map(Branch::unfilled).map(|branch| branch.address));
        let (mut lines, is_free) = (Vec::new(), roots.iter().all(Branch::is_free));
        for root in roots {
            let first = lines.len();
            self.target_lines(root, None, fields, sight, &mut lines);
            let options = target.file().map(|file| &file.options).filter(|_| is_free);
            let element = options.and_then(|options| {
                if options.document { &options.root_element } else { &options.row_element }.clone()
            });
            lines.get_mut(first).into_iter().zip(element).for_each(|(line, name)| line.name = name);
        }
        self.right.push(Some(End::Target(name.into())), lines, is_free);
    }

    /// `own` and `members` are what the preview gives for the node and its children.
    fn target_lines(
        &self,
        branch: Branch<'a>,
        own: Option<&Field>,
        members: &[Field],
        sight: &Sight,
        lines: &mut Vec<Line<'a>>,
    ) {
        let (at, depth) = (&branch.address, branch.address.path.len());
        let pick = Pick::Node(at.clone());
        // What is unfolded by hand shows all that it holds, until something in it is wired.
        let is_in_use = at.parent().is_some_and(|parent| self.mapping.targets[&at.target].node(&parent).is_some());
        let is_idle = is_in_use && branch.node.is_none() && !self.unfilled.contains(at);
        let is_hidden =
            sight.found.as_ref().map_or(is_idle && sight.brief.contains(&at.target), |found| !found.contains(&pick));
        if is_hidden {
            return;
        }
        let at_first = match branch.text() {
            Some(_) => self.unfilled.iter().any(|other| other != at && other.is_within(at)),
            None if depth == 0 || branch.node.is_some() => true,
            None => depth < OPEN_DEPTH && branch.declared.is_some_and(|node| node.definition.is_none()),
        };
        let is_open = branch.has_children().then(|| sight.is_open(&pick, at_first));
        let previewed =
            own.map(|field| field.children.first().filter(|_| field.kind == Type::List).unwrap_or(field).kind);
        let kind = if branch.is_parent() { Type::Object } else { branch.kind().or(previewed).unwrap_or(Type::Null) };
        let children = if is_open == Some(true) { branch.children() } else { Vec::new() };
        let is_one = depth == 0
            && branch.node.is_none_or(|node| node.each.is_none())
            && self.mapping.targets[&at.target].file().is_some_and(|file| file.options.document);
        let is_list = (branch.is_list() && !is_one) || own.is_some_and(|field| field.kind == Type::List);
        lines.push(Line { pick, depth, name: branch.name().into(), kind, is_list, is_open, branch: Some(branch) });
        for child in children {
            let own = members.iter().find(|field| field.name == child.name());
            self.target_lines(child, own, own.map_or(&[], Field::members), sight, lines);
        }
    }

    fn strand(&self, wire: &FieldWire, sight: &Sight) -> Option<Strand> {
        let (from, to) = match &wire.from {
            Origin::Field(path) => (Pick::Field(path.clone()), Pick::Node(wire.to.clone())),
            Origin::Missing(path) => (Pick::Missing(path.clone()), Pick::Node(wire.to.clone())),
        };
        let is_unfound = |pick: &Pick| sight.found.as_ref().is_some_and(|found| !found.contains(pick));
        let (start, end) =
            self.left.anchor(&from).zip(self.right.anchor(&to)).filter(|_| !is_unfound(&from) && !is_unfound(&to))?;
        let is_picked =
            self.workspace.focus.picked.as_ref().is_some_and(|pick| [&from, &to, &start.0, &end.0].contains(&pick));
        let is_stray = |line: &Line| {
            line.branch.as_ref().is_some_and(|branch| branch.is_stray && wire.to.is_within(&branch.address))
        };
        let is_broken =
            matches!(from, Pick::Missing(_)) || self.right.cards.iter().flat_map(|card| &card.lines).any(is_stray);
        let strand =
            Strand { from: start, to: end, node: wire.to.clone(), purpose: wire.purpose, is_broken, is_picked };
        // Keys and conditions would tangle the picture, so they show only for the selection.
        (wire.purpose != Use::Steering || is_picked || is_broken).then_some(strand)
    }

    pub fn strands_at(&self, pick: &Pick) -> impl Iterator<Item = &Strand> {
        self.strands.iter().filter(move |strand| strand.from.0 == *pick || strand.to.0 == *pick)
    }
}

impl Sight {
    fn is_open(&self, pick: &Pick, at_first: bool) -> bool {
        self.found.is_some() || self.folds.get(pick).copied().unwrap_or(at_first)
    }
}

fn source_lines(path: FieldPath, field: &Field, sight: &Sight, lines: &mut Vec<Line>) {
    let (pick, depth) = (Pick::Field(path.clone()), path.len() - 1);
    if sight.found.as_ref().is_some_and(|found| !found.contains(&pick)) {
        return;
    }
    let is_open = (!field.members().is_empty()).then(|| sight.is_open(&pick, depth < OPEN_DEPTH));
    let is_list = field.kind == Type::List;
    let kind = field.children.first().filter(|_| is_list).unwrap_or(field).kind;
    let name = if depth == 0 { "rows".into() } else { field.name.clone() };
    lines.push(Line { pick, depth, name, kind, is_list, is_open, branch: None });
    for member in field.members().iter().filter(|_| is_open == Some(true)) {
        source_lines(joined(&path, &member.name), member, sight, lines);
    }
}

/// The lines of both trees whose names hold the text, those that are wired to them, and all that hold these.
pub fn search(workspace: &Workspace, mapping: &Mapping, text: &str) -> HashSet<Pick> {
    let (sources, mut found) = (Sources::of(mapping, &workspace.preview.summary), HashSet::new());
    let mut pending: Vec<_> = sources.0.iter().map(|source| (vec![source.name.clone()], source)).collect();
    while let Some((path, field)) = pending.pop() {
        pending.extend(field.members().iter().map(|member| (joined(&path, &member.name), member)));
        found.extend(field.name.to_lowercase().contains(&text.to_lowercase()).then_some(Pick::Field(path)));
    }
    for (name, target) in &mapping.targets {
        let roots = target.roots(name, target.guide(workspace.project()));
        found.extend(roots.iter().flat_map(|root| root.search(text)).map(Pick::Node));
    }
    let ends = mapping.wires(&sources).into_iter().filter_map(|wire| match wire.from {
        Origin::Field(path) if wire.purpose == Use::Value => Some([Pick::Field(path), Pick::Node(wire.to)]),
        _ => None,
    });
    let wired: Vec<Pick> = ends.filter(|ends| ends.iter().any(|end| found.contains(end))).flatten().collect();
    found.iter().chain(&wired).flat_map(Pick::lineage).collect()
}
