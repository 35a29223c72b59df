//! A project: its own file, `weft.json`, and all of its assets.

use std::{borrow::Cow, collections::BTreeMap};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Account, Application, Asset, AssetId, AssetKind, Definition, Diagnostic, Mapping, Pipeline, Publication, Structure,
    Subscription, Task, Test, Topic, asset::FormatVersion, diagnostic::unknown, is_default,
};

/// The type of a parameter or variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterType {
    #[default]
    Text,
    /// A file or folder. It is relative to the project, or to the current folder when given with `-p`.
    Path,
    Integer,
    Decimal,
    Boolean,
    Date,
    Timestamp,
    Json,
}

/// A value that is given when a pipeline runs. Expressions read it as `$name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub kind: ParameterType,
    /// The value when none is given, as one would type it. Without a default, the parameter is required.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
}

/// A value that every pipeline can read as `$name`, and that an environment can override.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    #[serde(rename = "type")]
    pub kind: ParameterType,
    /// The value, as one would type it.
    pub value: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
}

/// A named set of overrides, such as dev or prod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    #[serde(default, skip_serializing_if = "is_default")]
    pub variables: IndexMap<String, String>,
}

/// A Weft project's own file, `weft.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft project")]
pub struct Manifest {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: String,
    pub version: FormatVersion,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub variables: IndexMap<String, Variable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub environments: IndexMap<String, Environment>,
    /// The environment to use when none is named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default_environment: Option<String>,
}

impl Asset for Manifest {}

/// An asset whose file could not be read. It is never written over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenAsset {
    pub id: AssetId,
    pub problem: Diagnostic,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub manifest: Manifest,
    pub pipelines: BTreeMap<String, Pipeline>,
    pub mappings: BTreeMap<String, Mapping>,
    pub structures: BTreeMap<String, Structure>,
    pub tests: BTreeMap<String, Test>,
    pub accounts: BTreeMap<String, Account>,
    pub tasks: BTreeMap<String, Task>,
    pub applications: BTreeMap<String, Application>,
    pub topics: BTreeMap<String, Topic>,
    pub publications: BTreeMap<String, Publication>,
    pub subscriptions: BTreeMap<String, Subscription>,
    pub broken: Vec<BrokenAsset>,
}

impl Project {
    pub fn new(name: impl Into<String>) -> Self {
        let manifest = Manifest { schema: AssetKind::Project.schema_link(), name: name.into(), ..Manifest::default() };
        Self { manifest, ..Self::default() }
    }

    /// Takes in one file. If it is broken, the project notes that and stays usable.
    pub fn load(&mut self, id: AssetId, text: &str) {
        let name = id.name.clone();
        let loaded = match id.kind {
            AssetKind::Project => Manifest::from_json(&id, text).map(|manifest| self.manifest = manifest),
            AssetKind::Pipeline => Pipeline::from_json(&id, text).map(|asset| _ = self.pipelines.insert(name, asset)),
            AssetKind::Mapping => Mapping::from_json(&id, text).map(|asset| _ = self.mappings.insert(name, asset)),
            AssetKind::Structure => {
                Structure::from_json(&id, text).map(|asset| _ = self.structures.insert(name, asset))
            }
            AssetKind::Test => Test::from_json(&id, text).map(|asset| _ = self.tests.insert(name, asset)),
            _ => Definition::from_json(&id, text).transpose().map(|asset| self.define(id.clone(), asset)),
        };
        if let Err(problem) = loaded {
            self.broken.push(BrokenAsset { id, problem });
        }
    }

    /// The text of every asset that is not broken.
    pub fn files(&self) -> BTreeMap<AssetId, String> {
        let manifest = (AssetId::project(), self.manifest.to_json());
        let pipelines = self.pipelines.iter().map(|(name, asset)| (AssetId::pipeline(name), asset.to_json()));
        let mappings = self.mappings.iter().map(|(name, asset)| (AssetId::mapping(name), asset.to_json()));
        let structures = self.structures.iter().map(|(name, asset)| (AssetId::structure(name), asset.to_json()));
        let tests = self.tests.iter().map(|(name, asset)| (AssetId::test(name), asset.to_json()));
        let defined = self.definitions().map(|(id, asset)| (id, asset.to_json()));
        let all =
            std::iter::once(manifest).chain(pipelines).chain(mappings).chain(structures).chain(tests).chain(defined);
        all.filter(|(id, _)| self.problem_of(id).is_none()).collect()
    }

    /// Why an asset's file could not be read, if it could not.
    pub fn problem_of(&self, id: &AssetId) -> Option<&Diagnostic> {
        self.broken.iter().find(|broken| broken.id == *id).map(|broken| &broken.problem)
    }

    pub fn pipeline(&self, name: &str) -> Result<&Pipeline, Diagnostic> {
        self.find(&self.pipelines, AssetId::pipeline(name))
    }

    pub fn mapping(&self, name: &str) -> Result<&Mapping, Diagnostic> {
        self.find(&self.mappings, AssetId::mapping(name))
    }

    /// What can be run: every pipeline, then every mapping.
    pub fn runnable(&self) -> impl Iterator<Item = AssetId> {
        self.pipelines.keys().map(AssetId::pipeline).chain(self.mappings.keys().map(AssetId::mapping))
    }

    /// The pipeline of this name, or the one that runs the mapping of this name.
    pub fn to_run(&self, name: &str) -> Result<Cow<'_, Pipeline>, Diagnostic> {
        let is_there = |id: AssetId| self.problem_of(&id).is_some() || self.runnable().any(|other| other == id);
        match (is_there(AssetId::pipeline(name)), is_there(AssetId::mapping(name))) {
            (true, false) => Ok(self.with_request_parameters(name, Cow::Borrowed(self.pipeline(name)?))),
            (false, true) => {
                Ok(self.with_request_parameters(name, Cow::Owned(self.mapping(name)?.as_pipeline(name, self))))
            }
            (true, true) => {
                Err(Diagnostic::error(format!("a pipeline and a mapping are both named `{name}`"))
                    .advise("Rename one."))
            }
            (false, false) => {
                Err(unknown("pipeline", name, self.pipelines.keys().chain(self.mappings.keys()).map(String::as_str)))
            }
        }
    }

    pub fn structure(&self, name: &str) -> Result<&Structure, Diagnostic> {
        self.find(&self.structures, AssetId::structure(name))
    }

    pub fn test(&self, name: &str) -> Result<&Test, Diagnostic> {
        self.find(&self.tests, AssetId::test(name))
    }

    pub(crate) fn find<'a, T>(&self, assets: &'a BTreeMap<String, T>, id: AssetId) -> Result<&'a T, Diagnostic> {
        assets.get(&id.name).ok_or_else(|| match self.problem_of(&id) {
            Some(problem) => problem.clone(),
            None => unknown(id.kind.word(), &id.name, assets.keys().map(String::as_str)),
        })
    }

    /// The variables with the values that they have in the named environment, or else in the default one.
    pub fn variables_in(&self, environment: Option<&str>) -> Result<IndexMap<String, Variable>, Diagnostic> {
        if let Some(problem) = self.problem_of(&AssetId::project()) {
            return Err(problem.clone());
        }
        let Manifest { variables, environments, default_environment, .. } = &self.manifest;
        let mut overridden = variables.clone();
        let Some(name) = environment.or(default_environment.as_deref()) else { return Ok(overridden) };
        let environment =
            environments.get(name).ok_or_else(|| unknown("environment", name, environments.keys().map(|k| &**k)))?;
        for (key, value) in &environment.variables {
            let Some(variable) = overridden.get_mut(key) else {
                let mut problem = unknown("variable", key, variables.keys().map(|k| &**k));
                problem.cause += &format!(", which the environment `{name}` sets");
                return Err(problem.in_file(AssetId::project().path()));
            };
            variable.value.clone_from(value);
        }
        Ok(overridden)
    }
}
