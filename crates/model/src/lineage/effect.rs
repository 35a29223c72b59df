//! What one step does to fields, as far as its settings tell.

use indexmap::IndexMap;

use crate::{
    Field, Mapping, Port, Project, Settings, Step, Wire,
    expression::{Piece, TokenKind, paths, pieces, tokens, unquote},
    form::TextKind,
    mapping::{Origin, Sources, Use},
    pipeline::OUT,
    preview::{PortSummary, Summary},
    steps::fields::Change,
};

/// A field that the step makes.
struct Made {
    name: String,
    from: Vec<String>,
    how: String,
}

/// From a mapping's source and its field, to a target and its field. A wire that fills none steers the target.
struct Mapped {
    from: (String, String),
    to: Option<(String, String)>,
    how: String,
}

pub struct Effect<'a> {
    settings: &'a Settings,
    /// In order, since each may use those before it.
    made: Vec<Made>,
    /// The other fields that its settings name.
    named: Vec<String>,
    mapped: Vec<Mapped>,
}

fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

impl<'a> Effect<'a> {
    pub fn of<'k>(
        step: &'a Step,
        project: &Project,
        wires: &[&Wire],
        known: &dyn Fn(&Port) -> Option<&'k [Field]>,
    ) -> Self {
        let mut effect = Self { settings: &step.settings, made: Vec::new(), named: Vec::new(), mapped: Vec::new() };
        let values = step.settings.to_value();
        // A new name is made from what the settings beside it name.
        let mut groups: IndexMap<String, Made> = IndexMap::new();
        for found in step.settings.kind().form().walk(&values).iter().filter(|_| !step.disabled) {
            let Some((kind, text)) = found.text() else { continue };
            let holder = found.pointer.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('/');
            let holder = holder.rsplit_once('/').map_or("", |(holder, _)| holder);
            let empty = || Made { name: String::new(), from: Vec::new(), how: String::new() };
            let group = groups.entry(holder.into()).or_insert_with(empty);
            match kind {
                TextKind::NewName => group.name = text.into(),
                TextKind::Query if matches!(step.settings, Settings::Sql(_)) => {
                    effect.made.extend(aliases(text));
                    group.from.extend(names_in(TextKind::Expression, text));
                }
                _ => {
                    group.from.extend(names_in(kind, text));
                    group.how.extend((kind.is_sql() || kind == TextKind::Field).then(|| format!("{text} ")));
                }
            }
        }
        if let Settings::Fields(fields) = &step.settings {
            for (change, group) in fields.changes.iter().zip(0..) {
                if let (Change::Period { period, .. }, Some(group)) =
                    (change, groups.get_mut(&format!("/changes/{group}")))
                {
                    group.name.extend(group.name.is_empty().then(|| period.word()));
                    group.how.insert_str(0, &format!("the {} of ", period.word()));
                }
            }
        }
        for mut group in groups.into_values() {
            group.how =
                if matches!(step.settings, Settings::Fields(_)) { group.how.trim_end().into() } else { String::new() };
            if group.name.is_empty() { effect.named.extend(group.from) } else { effect.made.push(group) }
        }
        if let Settings::RunMapping(call) = &step.settings {
            effect.mapped = project.mappings.get(&*call.mapping).map(|it| mapped(it, wires, known)).unwrap_or_default();
        }
        effect
    }

    /// Whether the field decides something here, such as which rows pass.
    pub fn goes_by(&self, wire: &Wire, field: &str) -> bool {
        let steers = |it: &Mapped| it.to.is_none() && it.from.0 == wire.to.name && it.from.1 == field;
        self.mapped.iter().any(steers) || (has(&self.named, field) && !matches!(self.settings, Settings::Fields(_)))
    }

    /// Each field of a port, once for each spot that it comes from. One that is made here says how.
    pub fn flows(
        &self,
        inputs: &[(&Wire, IndexMap<String, usize>)],
        port: &str,
        known: Option<&[Field]>,
    ) -> Vec<(Option<usize>, String, Option<String>)> {
        let mut flows = Vec::new();
        let leaves = |name: &str| known.is_none_or(|fields| fields.iter().any(|field| field.name == name));
        for (wire, fields) in inputs {
            for it in self.mapped.iter().filter(|it| it.from.0 == wire.to.name) {
                let to = it.to.iter().filter(|(target, _)| target == port);
                flows.extend(to.map(|(_, name)| (fields.get(&it.from.1).copied(), name.clone(), Some(it.how.clone()))));
            }
            for (name, spot) in fields.iter().filter(|_| !matches!(self.settings, Settings::RunMapping(_))) {
                // A join puts its right input's name before a name that clashes.
                let prefixed = Some(format!("{}_{name}", wire.from.input_name()))
                    .filter(|prefixed| wire.to.name == "right" && known.is_some() && leaves(prefixed));
                let mut carried = vec![(prefixed.unwrap_or_else(|| name.clone()), None)];
                for made in &self.made {
                    let is_used = carried.iter().any(|(name, _)| has(&made.from, name) || self.nests(name));
                    carried.retain(|(name, _)| *name != made.name);
                    carried.extend(is_used.then(|| (made.name.clone(), Some(made.how.clone()))));
                }
                carried.retain(|(name, how)| leaves(name) && (known.is_some() || how.is_some() || self.passes(name)));
                flows.extend(carried.into_iter().map(|(name, how)| (Some(*spot), name, how)));
            }
        }
        // What is left comes from a source, or from all that the step names, as the members of a flattened list do.
        let named = inputs.iter().flat_map(|(_, fields)| fields).filter(|(name, _)| has(&self.named, name));
        let named = Vec::from_iter(named.map(|(_, spot)| Some(*spot)).chain([None]));
        let all = known.into_iter().flatten().map(|field| &field.name).chain(self.made.iter().map(|made| &made.name));
        let traced = std::collections::HashSet::<String>::from_iter(flows.iter().map(|(_, name, _)| name.clone()));
        for name in all.filter(|name| leaves(name) && !traced.contains(*name)) {
            match self.made.iter().find(|made| made.name == *name) {
                Some(made) => flows.push((None, name.clone(), Some(made.how.clone()))),
                None => flows.extend(named.iter().map(|from| (*from, name.clone(), Some(String::new())))),
            }
        }
        flows
    }

    fn nests(&self, field: &str) -> bool {
        matches!(self.settings, Settings::Nest(nest) if nest.fields.is_empty() && !nest.by.iter().any(|by| **by == *field))
    }

    /// Whether a field leaves the step, where no check has told.
    fn passes(&self, field: &str) -> bool {
        let is_in = |names: &[crate::setting::FieldName]| names.iter().any(|name| name.eq_ignore_ascii_case(field));
        match self.settings {
            Settings::Fields(fields) => fields.changes.iter().all(|change| match change {
                Change::Drop { fields } => !is_in(fields),
                Change::Keep { fields } => is_in(fields),
                Change::Rename { field: renamed, .. } => **renamed != *field,
                _ => true,
            }),
            Settings::Group(group) => is_in(&group.by),
            Settings::Nest(nest) => is_in(&nest.by),
            _ => true,
        }
    }
}

fn names_in(kind: TextKind, text: &str) -> Vec<String> {
    let in_sql = |sql: &str| Vec::from_iter(paths(sql).into_iter().flat_map(|path| path.names));
    match kind {
        TextKind::Field | TextKind::RightField => vec![text.into()],
        TextKind::FieldOrExpression => in_sql(text).into_iter().chain([text.into()]).collect(),
        _ if kind.is_sql() => in_sql(text),
        _ => (pieces(text).into_iter())
            .flat_map(|piece| if let Piece::Embedded(span) = piece { in_sql(&text[span]) } else { Vec::new() })
            .collect(),
    }
}

/// Each `expression AS name` of a query, the innermost first.
fn aliases(query: &str) -> Vec<Made> {
    let all = tokens(query);
    let word = |index: usize| query[all[index].span.clone()].to_lowercase();
    let (mut found, mut starts) = (Vec::new(), vec![0]);
    for (index, token) in all.iter().enumerate() {
        let depth = starts.len();
        match &*word(index) {
            "(" | "[" => starts.push(token.span.end),
            ")" | "]" if depth > 1 => _ = starts.pop(),
            "," | "select" | "distinct" => starts[depth - 1] = token.span.end,
            "as" if let Some(name) = all.get(index + 1).filter(|next| next.kind == TokenKind::Name) => {
                let how = query[starts[depth - 1]..token.span.start].trim();
                let (name, from) = (unquote(&query[name.span.clone()]), names_in(TextKind::Expression, how));
                found.push((depth, Made { name, from, how: how.into() }));
            }
            _ => {}
        }
    }
    found.sort_by_key(|(depth, _)| std::cmp::Reverse(*depth));
    found.into_iter().map(|(_, made)| made).collect()
}

fn mapped<'k>(mapping: &Mapping, wires: &[&Wire], known: &dyn Fn(&Port) -> Option<&'k [Field]>) -> Vec<Mapped> {
    let source = |wire: &&Wire| PortSummary {
        port: Port::new(Mapping::source_id(&wire.to.name), OUT),
        fields: known(&wire.from).map(Vec::from),
        rows: None,
        sampled: false,
    };
    let sources = Sources::of(mapping, &Summary { ports: wires.iter().map(source).collect(), ..Summary::default() });
    let follow = |wire: crate::mapping::FieldWire| {
        let (Origin::Field(path) | Origin::Missing(path)) = wire.from;
        let (target, names) = (&wire.to.target, wire.to.names());
        let value = mapping.targets[target].node(&wire.to).and_then(|node| node.value.as_deref()).unwrap_or_default();
        Some(Mapped {
            from: (path.first()?.clone(), path.get(1)?.clone()),
            to: names.first().filter(|_| wire.purpose != Use::Steering).map(|name| (target.clone(), (*name).into())),
            how: if names.len() == 1 { value.into() } else { String::new() },
        })
    };
    mapping.wires(&sources).into_iter().filter_map(follow).collect()
}
