//! Finds the files that a project reads, in any of its environments, without running it.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;
use weft_formats::schema;
use weft_model::{
    AssetId, Diagnostic, Pipeline, Place, Project, Settings, Severity, Step, Test,
    expression::{Piece, TokenKind, pieces, tokens, unquote},
    form::{Control, TextKind},
    project::ParameterType,
};

use super::is_portable;

pub struct References<'a> {
    folder: &'a Path,
    /// Relative to the project, with `/`.
    pub files: BTreeSet<String>,
    pub warnings: Vec<Diagnostic>,
}

/// Each parameter's and variable's name, type and value, where it has one. The first of a name wins.
type Values = Vec<(String, ParameterType, Option<String>)>;

pub fn of<'a>(project: &Project, folder: &'a Path) -> References<'a> {
    let mut found = References { folder, files: BTreeSet::new(), warnings: Vec::new() };
    let mappings = project.mappings.iter().map(|(name, it)| (AssetId::mapping(name), it.as_pipeline(name, project)));
    for (asset, pipeline) in
        project.pipelines.iter().map(|(name, it)| (AssetId::pipeline(name), it.clone())).chain(mappings)
    {
        let scopes = scopes(project, &pipeline);
        for (id, step) in &pipeline.steps {
            let place = Place { asset: Some(asset.clone()), step: Some(id.clone()), ..Place::default() };
            found.add_step(step, &scopes, &place);
        }
    }
    for (name, structure) in &project.structures {
        let place = Place { asset: Some(AssetId::structure(name)), ..Place::default() };
        structure.origin.samples.iter().for_each(|mask| _ = found.add_mask(mask));
        structure.origin.schema.iter().for_each(|schema| found.require(schema, &place));
    }
    for (name, test) in &project.tests {
        let place = Place { asset: Some(AssetId::test(name)), ..Place::default() };
        test.files().for_each(|file| found.require(file, &place));
        if let Ok(pipeline) = project.to_run(&test.run) {
            found.add_tested(test, &pipeline, scopes(project, &pipeline), &place);
        }
    }
    found.add_schema_parts();
    for broken in &project.broken {
        let warning = Diagnostic::warning("the file is broken, so the bundle may lack the files that it refers to");
        found.warn(warning.advise("Mend it, then export again.").in_file(broken.id.path()));
    }
    found
}

/// The values that the pipeline sees: with no environment, and in each.
fn scopes(project: &Project, pipeline: &Pipeline) -> Vec<Values> {
    let environments = project.manifest.environments.keys().filter_map(|name| project.variables_in(Some(name)).ok());
    let all = std::iter::once(project.manifest.variables.clone()).chain(environments);
    all.map(|variables| {
        let parameters = pipeline.parameters.iter().map(|(name, it)| (name.clone(), it.kind, it.default.clone()));
        parameters.chain(variables.into_iter().map(|(name, it)| (name, it.kind, Some(it.value)))).collect()
    })
    .collect()
}

impl References<'_> {
    /// A test's parameters may lead the steps that it does not replace to other files.
    fn add_tested(&mut self, test: &Test, pipeline: &Pipeline, mut scopes: Vec<Values>, place: &Place) {
        if test.parameters.is_empty() {
            return;
        }
        for (name, _, value) in scopes.iter_mut().flatten() {
            *value = test.parameters.get(name).cloned().or(value.take());
        }
        let own = pipeline.steps.iter().filter(|(id, _)| !test.given.contains_key(&id.0));
        own.for_each(|(_, step)| self.add_step(step, &scopes, place));
    }

    fn add_step(&mut self, step: &Step, scopes: &[Values], place: &Place) {
        let settings = step.settings.to_value();
        for found in step.settings.kind().form().walk(&settings) {
            match found.control {
                Control::Text(TextKind::SourcePath) => {
                    let computed = step.computed.get(&found.pointer).map(|expression| format!("${{{expression}}}"));
                    let template = computed.as_deref().or(found.value.as_str()).unwrap_or_default();
                    scopes.iter().for_each(|values| self.add_template(template, values, place));
                }
                // Typed rows may name the files that a later step reads, one for each row.
                Control::Grid => {
                    let cells = found.value.as_array().into_iter().flatten().filter_map(Value::as_array).flatten();
                    let names = cells.filter_map(Value::as_str).filter(|name| !name.starts_with('.'));
                    names.for_each(|name| _ = self.add(&self.folder.join(name)));
                }
                _ => {}
            }
        }
        if let Settings::RunPipeline(call) = &step.settings {
            let texts = scopes.iter().flat_map(|values| {
                let value_of = |name: &str| values.iter().find(|(known, ..)| known == name)?.2.clone();
                call.parameters.iter().filter_map(move |argument| concatenation(&argument.value, value_of))
            });
            let defaults = scopes.iter().flatten().filter_map(|(_, _, value)| value.clone());
            texts
                .chain(defaults)
                .for_each(|text| self.add_named_in(&serde_json::from_str(&text).unwrap_or(text.into())));
        }
    }

    /// What a child is given may name the files that it reads, also deep within a json value.
    fn add_named_in(&mut self, value: &Value) {
        match value {
            Value::String(name) if !name.starts_with('.') => _ = self.add(&self.folder.join(name)),
            Value::Array(items) => items.iter().for_each(|item| self.add_named_in(item)),
            Value::Object(entries) => entries.values().for_each(|item| self.add_named_in(item)),
            _ => {}
        }
    }

    fn add_template(&mut self, template: &str, values: &Values, place: &Place) {
        let exact = fill(template, |name| values.iter().find(|(known, ..)| known == name)?.2.clone());
        // Another run may give another year or region, and then wants that file from the same folder.
        let wide = fill(template, |name| {
            values.iter().find(|(known, kind, _)| known == name && *kind == ParameterType::Path)?.2.clone()
        });
        match exact {
            Some(path) if path.is_empty() || path == "-" => return,
            Some(path) => self.require(&path, place),
            None => self.warn(
                Diagnostic::warning(format!("`{template}` is known only in a run, so the bundle may lack its files"))
                    .at(place.clone()),
            ),
        }
        wide.iter().for_each(|mask| _ = self.add_mask(mask));
    }

    fn require(&mut self, mask: &str, place: &Place) {
        // What lies in a store is reached by its account, which the bundle holds.
        if !weft_model::location::is_url(mask) && !self.add_mask(mask) {
            self.warn(left_out(mask).at(place.clone()));
        }
    }

    /// A schema needs every file that it includes or refers to.
    fn add_schema_parts(&mut self) {
        let files: Vec<PathBuf> = self.files.iter().map(|path| self.folder.join(path)).collect();
        for file in files.iter().filter(|file| schema::is_schema(file)) {
            match schema::files_of(file) {
                Ok(parts) => {
                    for part in parts {
                        if !self.add(&part) {
                            self.warn(left_out(&part.to_string_lossy()).in_file(file.display()));
                        }
                    }
                }
                Err(mut problem) => {
                    problem.severity = Severity::Warning;
                    self.warn(problem);
                }
            }
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Whether anything was found.
    fn add_mask(&mut self, mask: &str) -> bool {
        let mask = mask.replace('\\', "/");
        if Path::new(&mask).is_absolute() || self.relative(&self.folder.join(&mask)).is_none() {
            return false;
        }
        let mask = if self.folder.join(&mask).is_dir() { format!("{mask}/*") } else { mask };
        let mut any = false;
        for file in weft_engine::matching_files(self.folder, &mask).unwrap_or_default() {
            // A hidden file, such as `.env`, goes along only where the project names it.
            let is_named = |part: &str| !part.starts_with('.') || mask.split('/').any(|named| named == part);
            if self.relative(&file.path).is_some_and(|path| path.split('/').all(is_named)) {
                any |= self.add(&file.path);
            }
        }
        any
    }

    /// Takes a file if it lies in the project, links followed.
    pub fn add(&mut self, file: &Path) -> bool {
        let (Ok(real), Ok(folder)) = (fs::canonicalize(file), fs::canonicalize(self.folder)) else { return false };
        let Some(path) = self.relative(file).filter(|path| is_portable(path)) else { return false };
        if !real.is_file() || !real.starts_with(folder) {
            return false;
        }
        self.files.insert(path);
        true
    }

    fn relative(&self, file: &Path) -> Option<String> {
        let mut path = PathBuf::new();
        for part in file.strip_prefix(self.folder).ok()?.components() {
            match part {
                Component::ParentDir => path.pop().then_some(())?,
                Component::Normal(name) => path.push(name),
                _ => {}
            }
        }
        Some(path.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>()?.join("/"))
    }
}

fn left_out(path: &str) -> Diagnostic {
    Diagnostic::warning(format!("the bundle does not hold `{path}`, which is missing or outside the project"))
        .advise("To take it along, put it in the project's folder and name it by a relative path.")
}

/// The template as a mask, with `*` for what is unknown. `None` if it starts so, and could be anywhere.
fn fill(template: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut mask = String::new();
    for piece in pieces(template) {
        let text = match piece {
            Piece::Plain(span) => Some(template[span].to_owned()),
            Piece::Embedded(span) => concatenation(&template[span], &value_of),
        };
        match text {
            Some(text) => mask += &text,
            None if mask.is_empty() => return None,
            None if mask.ends_with('*') => {}
            None => mask.push('*'),
        }
    }
    Some(mask)
}

/// The value of an expression that only joins texts and parameters with `||`.
fn concatenation(expression: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let parts = tokens(expression).into_iter().map(|token| match (token.kind, &expression[token.span]) {
        (TokenKind::Text, text) => Some(unquote(text)),
        (TokenKind::Symbol, "||") => Some(String::new()),
        (TokenKind::Parameter | TokenKind::Name | TokenKind::Keyword, name) => value_of(name.trim_start_matches('$')),
        _ => None,
    });
    parts.collect()
}
