//! The difference between two states of a project, asset by asset. Undo keeps these, and the session is sent them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{AssetId, AssetKind, Definition, Mapping, Pipeline, Project, Structure, Test, project::Manifest};

/// An asset's new content, or `None` if it is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AssetChange {
    Manifest(Manifest),
    Pipeline(String, Option<Pipeline>),
    Mapping(String, Option<Mapping>),
    Structure(String, Option<Box<Structure>>),
    Test(String, Option<Box<Test>>),
    Definition(AssetId, Option<Definition>),
}

impl AssetChange {
    pub fn id(&self) -> AssetId {
        match self {
            Self::Manifest(_) => AssetId::project(),
            Self::Pipeline(name, _) => AssetId::pipeline(name),
            Self::Mapping(name, _) => AssetId::mapping(name),
            Self::Structure(name, _) => AssetId::structure(name),
            Self::Test(name, _) => AssetId::test(name),
            Self::Definition(id, _) => id.clone(),
        }
    }
}

impl Project {
    /// What would turn `earlier` into this project.
    pub fn changes_since(&self, earlier: &Self) -> Vec<AssetChange> {
        let manifest = (self.manifest != earlier.manifest).then(|| AssetChange::Manifest(self.manifest.clone()));
        let pipelines = differences(&self.pipelines, &earlier.pipelines);
        let structures = differences(&self.structures, &earlier.structures);
        let tests = differences(&self.tests, &earlier.tests);
        let ids: BTreeSet<AssetId> = self.definition_ids().chain(earlier.definition_ids()).collect();
        let defined = ids.into_iter().filter(|id| self.definition(id) != earlier.definition(id));
        manifest
            .into_iter()
            .chain(pipelines.map(|(name, asset)| AssetChange::Pipeline(name, asset)))
            .chain(
                differences(&self.mappings, &earlier.mappings).map(|(name, asset)| AssetChange::Mapping(name, asset)),
            )
            .chain(structures.map(|(name, asset)| AssetChange::Structure(name, asset.map(Box::new))))
            .chain(tests.map(|(name, asset)| AssetChange::Test(name, asset.map(Box::new))))
            .chain(defined.map(|id| AssetChange::Definition(id.clone(), self.definition(&id))))
            .collect()
    }

    pub fn take_changes(&mut self, changes: impl IntoIterator<Item = AssetChange>) {
        for change in changes {
            match change {
                AssetChange::Manifest(manifest) => self.manifest = manifest,
                AssetChange::Pipeline(name, asset) => put(&mut self.pipelines, name, asset),
                AssetChange::Mapping(name, asset) => put(&mut self.mappings, name, asset),
                AssetChange::Structure(name, asset) => put(&mut self.structures, name, asset.map(|asset| *asset)),
                AssetChange::Test(name, asset) => put(&mut self.tests, name, asset.map(|asset| *asset)),
                AssetChange::Definition(id, asset) => self.define(id, asset),
            }
        }
    }

    /// The assets of one kind by name, broken ones among them.
    pub fn assets(&self, kind: AssetKind) -> Vec<AssetId> {
        let mut ids: Vec<AssetId> = match kind {
            AssetKind::Project => return vec![AssetId::project()],
            AssetKind::Pipeline => self.pipelines.keys().map(AssetId::pipeline).collect(),
            AssetKind::Mapping => self.mappings.keys().map(AssetId::mapping).collect(),
            AssetKind::Structure => self.structures.keys().map(AssetId::structure).collect(),
            AssetKind::Test => self.tests.keys().map(AssetId::test).collect(),
            _ => self.definition_ids().filter(|id| id.kind == kind).collect(),
        };
        ids.extend(self.broken.iter().map(|broken| broken.id.clone()).filter(|id| id.kind == kind));
        ids.sort_by_key(|id| id.name.to_lowercase());
        ids
    }

    /// Whether an asset has this name in any case, which some systems cannot tell apart.
    pub fn has_name(&self, kind: AssetKind, name: &str) -> bool {
        // Pipelines and mappings are both run by their names alone.
        let runnable = [AssetKind::Pipeline, AssetKind::Mapping];
        let kinds = if runnable.contains(&kind) { &runnable[..] } else { &[kind] };
        kinds.iter().flat_map(|kind| self.assets(*kind)).any(|id| id.name.to_lowercase() == name.to_lowercase())
    }
}

fn differences<'a, T: Clone + PartialEq>(
    now: &'a BTreeMap<String, T>,
    earlier: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (String, Option<T>)> {
    let changed = now.iter().filter(|(name, asset)| earlier.get(*name) != Some(asset));
    let gone = earlier.keys().filter(|name| !now.contains_key(*name));
    changed.map(|(name, asset)| (name.clone(), Some(asset.clone()))).chain(gone.map(|name| (name.clone(), None)))
}

fn put<T>(assets: &mut BTreeMap<String, T>, name: String, asset: Option<T>) {
    match asset {
        Some(asset) => assets.insert(name, asset),
        None => assets.remove(&name),
    };
}
