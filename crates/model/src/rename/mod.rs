//! Renaming a step, field, port, parameter, variable or asset updates what refers to it.

mod field;
#[cfg(test)]
mod tests;

use std::ops::Range;

use indexmap::IndexMap;

use crate::{
    AssetId, AssetKind, Diagnostic, Pipeline, Port, Project, Settings, Step, StepId,
    asset::is_valid_name,
    expression::{Piece, Token, TokenKind, pieces, quote_name, tokens, unquote},
    form::TextKind,
    pipeline::{OUT, slug},
    preview::Summary,
    steps::run_mapping::Argument,
};

/// Gives a step another name, and the id that goes with it.
pub(crate) fn step(pipeline: &mut Pipeline, id: &StepId, name: &str, known: &Summary) {
    let Some(step) = pipeline.steps.get_mut(id) else { return };
    step.name = name.trim().into();
    // Pinned rows are kept under the id.
    if slug(name) != id.0 && !known.pinned.contains(id) {
        step_id(pipeline, id, &pipeline.free_id(name), known);
    }
}

pub(crate) fn step_id(pipeline: &mut Pipeline, from: &StepId, to: &StepId, known: &Summary) {
    for port in pipeline.steps.get(from).map(Step::outputs).unwrap_or_default() {
        output(pipeline, &Port::new(from.clone(), &port), &Port::new(to.clone(), port), known);
    }
    rename_key(&mut pipeline.steps, from, to);
    let awaited = pipeline.steps.values_mut().flat_map(|step| &mut step.after);
    awaited.filter(|first| *first == from).for_each(|first| *first = to.clone());
    rename_key(&mut pipeline.canvas.positions, from, to);
    for end in pipeline.wires.iter_mut().flat_map(|wire| [&mut wire.from, &mut wire.to]) {
        if end.step == *from {
            end.step = to.clone();
        }
    }
}

/// Updates the steps that know an output by its name: in a query, or before fields that clash.
pub(crate) fn output(pipeline: &mut Pipeline, from: &Port, to: &Port, known: &Summary) {
    let fed: Vec<StepId> =
        pipeline.wires.iter().filter(|wire| wire.from == *from).map(|wire| wire.to.step.clone()).collect();
    for id in fed {
        field::follow_prefix(pipeline, &id, from, to, known);
        let inputs: Vec<String> = pipeline.wires_into(&id).map(|wire| wire.from.input_name()).collect();
        let Some(step) = pipeline.steps.get_mut(&id) else { continue };
        change_texts(step, |_, kind, text| {
            (kind == TextKind::Query).then(|| rename_table(text, &from.input_name(), &to.input_name(), &inputs))
        });
    }
}

impl Port {
    /// What a step that this port feeds calls its rows: `orders`, or `by_size_large`.
    pub fn input_name(&self) -> String {
        if self.name == OUT { self.step.to_string() } else { format!("{}_{}", self.step, self.name) }
    }
}

/// Renames an input's table in a query, and the tables of its lists, which start with its name.
fn rename_table(query: &str, from: &str, to: &str, inputs: &[String]) -> String {
    replace_tokens(query, TextKind::Query, |word| {
        let name = unquote(word.text).to_lowercase();
        let is_table = ["from", "join"].contains(&&*word.before(1).to_lowercase())
            || word.after() == "."
            || (word.before(1) == "," && word.is_in_from_clause());
        let rest = name.strip_prefix(from).filter(|_| word.kind == TokenKind::Name && is_table)?;
        let is_its_list = rest.starts_with('_') && !inputs.contains(&name);
        (rest.is_empty() || is_its_list).then(|| quote_name(&format!("{to}{rest}")))
    })
}

/// If the one thing that changed in a step's settings is the name of a port or a field, follows that rename.
pub(crate) fn follow_settings(pipeline: &mut Pipeline, id: &StepId, before: &Settings, known: &Summary) {
    let form = before.kind().form();
    let (old_values, new_values) = (before.to_value(), pipeline.steps[id].settings.to_value());
    let (old, new) = (form.walk(&old_values), form.walk(&new_values));
    let mut changed = old.iter().zip(&new).filter(|(old, new)| old.text() != new.text());
    let (Some((old_text, new_text)), None, true) = (changed.next(), changed.next(), old.len() == new.len()) else {
        return;
    };
    let (from, to) = (old_text.value.as_str().unwrap_or_default(), new_text.value.as_str().unwrap_or_default());
    match new_text.text() {
        Some((TextKind::PortName, _)) => {
            output(pipeline, &Port::new(id.clone(), from), &Port::new(id.clone(), to), known);
            let ends = pipeline.wires.iter_mut().map(|wire| &mut wire.from);
            ends.filter(|end| end.step == *id && end.name == from).for_each(|end| end.name = to.into());
        }
        Some((TextKind::NewName, _)) => field::follow_new_name(pipeline, id, &new_text.pointer, from, to, known),
        _ => {}
    }
}

pub(crate) fn parameter(pipeline: &mut Pipeline, from: &str, to: &str) -> Result<(), Diagnostic> {
    let is_used = pipeline.parameters.contains_key(to) || pipeline.steps.values().any(|step| uses_parameter(step, to));
    check_parameter_name(to, is_used && from != to)?;
    rename_key(&mut pipeline.parameters, &from.into(), &to.into());
    pipeline.steps.values_mut().for_each(|step| rename_parameter_in(step, from, to));
    Ok(())
}

pub(crate) fn uses_parameter(step: &Step, name: &str) -> bool {
    let mut renamed = step.clone();
    rename_parameter_in(&mut renamed, name, "");
    renamed != *step
}

pub(crate) fn rename_parameter_in(step: &mut Step, from: &str, to: &str) {
    change_texts(step, |_, kind, text| Some(with_parameter_renamed(text, kind, from, to)));
}

pub(crate) fn with_parameter_renamed(text: &str, kind: TextKind, from: &str, to: &str) -> String {
    // Text may embed a parameter without its dollar sign: `${in}`.
    let is_bare = |word: &Word| {
        let is_name = word.kind == TokenKind::Name || (word.earlier.is_empty() && word.later.is_empty());
        !kind.is_sql() && is_name && word.before(1) != "." && word.text == from
    };
    replace_tokens(text, kind, |word| match word.kind {
        TokenKind::Parameter => (word.text[1..] == *from).then(|| format!("${to}")),
        _ => is_bare(word).then(|| if quote_name(to) == to { to.into() } else { format!("${to}") }),
    })
}

fn check_parameter_name(name: &str, is_taken: bool) -> Result<(), Diagnostic> {
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        || name.contains(|c: char| !c.is_alphanumeric() && c != '_')
    {
        return Err(Diagnostic::error(format!("an expression could not read `${name}`"))
            .advise("Start with a letter, and use only letters, digits and _."));
    }
    refuse_taken(name, is_taken)
}

pub(crate) fn refuse_taken(name: &str, is_taken: bool) -> Result<(), Diagnostic> {
    if is_taken {
        Err(Diagnostic::error(format!("the name `{name}` is in use")).advise("Choose another."))
    } else {
        Ok(())
    }
}

impl Project {
    /// Lets the steps that run a pipeline follow the renaming of one of its parameters.
    pub fn follow_parameter(&mut self, child: &str, from: &str, to: &str) {
        for (name, pipeline) in &mut self.pipelines {
            let is_inherited = name != child && pipeline.parameters.contains_key(from);
            for step in pipeline.steps.values_mut() {
                let Settings::RunPipeline(call) = &mut step.settings else { continue };
                match call.parameters.iter_mut().find(|argument| argument.name == from) {
                    _ if &*call.pipeline != child => {}
                    Some(argument) => argument.name = to.into(),
                    None if is_inherited => {
                        call.parameters.push(Argument { name: to.into(), value: format!("${from}").as_str().into() });
                    }
                    None => {}
                }
            }
        }
    }

    pub fn rename_variable(&mut self, from: &str, to: &str) -> Result<(), Diagnostic> {
        let would_be_hidden = self.pipelines.values().any(|pipeline| pipeline.parameters.contains_key(to))
            || self.mappings.values().any(|mapping| mapping.parameters.contains_key(to));
        check_parameter_name(to, would_be_hidden || self.manifest.variables.contains_key(to))?;
        let (old, new) = (from.to_owned(), to.to_owned());
        rename_key(&mut self.manifest.variables, &old, &new);
        for environment in self.manifest.environments.values_mut() {
            rename_key(&mut environment.variables, &old, &new);
        }
        // A parameter of the same name hides the variable.
        let users = self.pipelines.values_mut().filter(|pipeline| !pipeline.parameters.contains_key(from));
        users.flat_map(|pipeline| pipeline.steps.values_mut()).for_each(|step| rename_parameter_in(step, from, to));
        let users = self.mappings.values_mut().filter(|mapping| !mapping.parameters.contains_key(from));
        users.for_each(|mapping| mapping.follow_parameter(from, to));
        self.change_defined_texts(|kind, text| Some(with_parameter_renamed(text, kind, from, to)));
        Ok(())
    }

    pub fn rename_environment(&mut self, from: &str, to: &str) -> Result<(), Diagnostic> {
        check_file_name(to, self.manifest.environments.contains_key(to))?;
        rename_key(&mut self.manifest.environments, &from.into(), &to.into());
        self.rename_references(TextKind::Environment, from, to);
        if self.manifest.default_environment.as_deref() == Some(from) {
            self.manifest.default_environment = Some(to.into());
        }
        Ok(())
    }

    pub fn rename_asset(&mut self, id: &AssetId, to: &str) -> Result<(), Diagnostic> {
        check_file_name(to, self.has_name(id.kind, to) && id.name.to_lowercase() != to.to_lowercase())?;
        match id.kind {
            AssetKind::Project => {}
            AssetKind::Pipeline => {
                let asset = self.pipelines.remove(&id.name);
                self.pipelines.extend(asset.map(|asset| (to.into(), asset)));
                self.rename_references(TextKind::Pipeline, &id.name, to);
            }
            AssetKind::Mapping => {
                let asset = self.mappings.remove(&id.name);
                self.mappings.extend(asset.map(|asset| (to.into(), asset)));
                self.rename_references(TextKind::Mapping, &id.name, to);
                self.rename_references(TextKind::Pipeline, &id.name, to);
            }
            AssetKind::Structure => {
                let asset = self.structures.remove(&id.name);
                self.structures.extend(asset.map(|asset| (to.into(), asset)));
                self.rename_references(TextKind::Structure, &id.name, to);
            }
            AssetKind::Test => {
                let asset = self.tests.remove(&id.name);
                self.tests.extend(asset.map(|asset| (to.into(), asset)));
            }
            kind => {
                let asset = self.definition(id);
                self.define(id.clone(), None);
                self.define(AssetId::new(kind, to), asset);
                self.keep_store(&AssetId::new(kind, to), Some(&id.name));
                TextKind::naming(kind).into_iter().for_each(|named| self.rename_references(named, &id.name, to));
            }
        }
        if matches!(id.kind, AssetKind::Pipeline | AssetKind::Mapping) {
            self.follow_asset_in_tests(&id.name, to);
        }
        Ok(())
    }

    fn rename_references(&mut self, wanted: TextKind, from: &str, to: &str) {
        let in_pipelines = self.pipelines.values_mut().flat_map(|pipeline| pipeline.steps.values_mut());
        for step in in_pipelines.chain(self.mappings.values_mut().flat_map(crate::Mapping::steps_mut)) {
            change_texts(step, |_, kind, text| (kind == wanted && text == from).then(|| to.into()));
        }
        self.change_defined_texts(|kind, text| (kind == wanted && text == from).then(|| to.into()));
    }
}

pub(crate) fn check_file_name(name: &str, is_taken: bool) -> Result<(), Diagnostic> {
    if !is_valid_name(name) {
        return Err(Diagnostic::error(format!("`{name}` cannot be the name of a file"))
            .advise(r#"Start with a letter or a digit, and leave out < > : " / \ | ? and *."#));
    }
    refuse_taken(name, is_taken)
}

/// The entry keeps its place.
pub(crate) fn rename_key<K: Clone + Eq + std::hash::Hash, V>(map: &mut IndexMap<K, V>, from: &K, to: &K) {
    *map = map.drain(..).map(|(key, value)| (if key == *from { to.clone() } else { key }, value)).collect();
}

/// Lets `change` replace any text of a step, the expressions of its computed settings too.
pub(crate) fn change_texts(step: &mut Step, mut change: impl FnMut(&str, TextKind, &str) -> Option<String>) {
    let (kind, mut values) = (step.settings.kind(), step.settings.to_value());
    kind.form().map_texts(&mut values, &mut change);
    if let Ok(settings) = kind.settings_from(values) {
        step.settings = settings;
    }
    for (pointer, expression) in &mut step.computed {
        if let Some(changed) = change(pointer, TextKind::Expression, expression) {
            expression.0 = changed;
        }
    }
}

/// A token among its neighbours.
struct Word<'a> {
    kind: TokenKind,
    text: &'a str,
    source: &'a str,
    earlier: &'a [Token],
    later: &'a [Token],
}

impl Word<'_> {
    fn before(&self, steps: usize) -> &str {
        self.earlier.iter().nth_back(steps - 1).map_or("", |token| &self.source[token.span.clone()])
    }

    fn after(&self) -> &str {
        self.later.first().map_or("", |token| &self.source[token.span.clone()])
    }

    fn is_in_from_clause(&self) -> bool {
        let mut words = self.earlier.iter().rev().map(|token| self.source[token.span.clone()].to_lowercase());
        words.find(|word| ["select", "from", "where", "by", "("].contains(&&**word)).is_some_and(|word| word == "from")
    }
}

/// Lets `replace` change the tokens of a setting: all of them if it is SQL, and else those within its `${...}`.
fn replace_tokens(text: &str, kind: TextKind, replace: impl Fn(&Word) -> Option<String>) -> String {
    let embedded = |piece| if let Piece::Embedded(span) = piece { Some(span) } else { None };
    let stretches: Vec<Range<usize>> = match kind.is_sql() {
        true => std::iter::once(0..text.len()).collect(),
        false => pieces(text).into_iter().filter_map(embedded).collect(),
    };
    let mut result = text.to_owned();
    for stretch in stretches.into_iter().rev() {
        let source = &text[stretch.clone()];
        let all = tokens(source);
        for (index, Token { kind, span }) in all.iter().enumerate().rev() {
            let (earlier, later) = (&all[..index], &all[index + 1..]);
            if let Some(new) = replace(&Word { kind: *kind, text: &source[span.clone()], source, earlier, later }) {
                result.replace_range(stretch.start + span.start..stretch.start + span.end, &new);
            }
        }
    }
    result
}
