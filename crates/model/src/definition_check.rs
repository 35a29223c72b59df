//! What is wrong with a definition, as far as the project alone can tell.

use serde_json::Value;

use crate::{
    AssetId, Diagnostic, Place, Project,
    account::Purpose,
    diagnostic::unknown,
    form::{Form, Found, TextKind},
};

/// Gives an asset's problems, each with the pointer of its setting. It gives none for an asset of another kind.
type Check = fn(&Project, &AssetId) -> Vec<Diagnostic>;

/// What a form cannot tell.
const OWN_CHECKS: &[Check] = &[crate::hub::problems, crate::task::problems];

impl Project {
    pub fn definition_problems(&self, id: &AssetId) -> Vec<Diagnostic> {
        let Some(definition) = self.definition(id) else { return Vec::new() };
        let mut problems = self.form_problems(definition.form(), &definition.to_value());
        for own in OWN_CHECKS.iter().flat_map(|check| check(self, id)) {
            if own.place.setting.is_none() || problems.iter().all(|known| known.place.setting != own.place.setting) {
                problems.push(own);
            }
        }
        problems.into_iter().map(|problem| problem.at(Place { asset: Some(id.clone()), ..Place::default() })).collect()
    }

    /// The required settings that are empty, and the names that lead nowhere.
    pub fn form_problems(&self, form: &Form, values: &Value) -> Vec<Diagnostic> {
        let applies = |found: &&Found| {
            let within = found.pointer.rsplit_once('/').unwrap_or_default().0;
            let is_chosen = |(key, value): &(String, Value)| values.pointer(&format!("{within}/{key}")) == Some(value);
            // The settings of a group that is left out are not asked for.
            values.pointer(within).is_some_and(|group| !group.is_null())
                && found.setting.when.as_ref().is_none_or(is_chosen)
        };
        let problem = |found: &Found| Some(self.setting_problem(found)?.in_setting(&found.pointer));
        form.walk(values).iter().filter(applies).filter_map(problem).collect()
    }

    fn setting_problem(&self, found: &Found) -> Option<Diagnostic> {
        if found.is_empty() {
            let empty = || Diagnostic::error(format!("\"{}\" is empty", found.setting.label)).advise("Fill it in.");
            return found.setting.required.then(empty);
        }
        let (kind, name) = found.text().filter(|(_, name)| !name.contains("${"))?;
        let (word, known): (&str, Vec<String>) = match kind {
            TextKind::Environment => ("environment", self.manifest.environments.keys().cloned().collect()),
            TextKind::Pipeline => ("pipeline", self.runnable().map(|id| id.name).collect()),
            _ => (kind.named()?.word(), self.assets(kind.named()?).into_iter().map(|id| id.name).collect()),
        };
        if known.iter().all(|other| other != name) {
            return Some(unknown(word, name, known.iter().map(String::as_str)));
        }
        let misfit = found.setting.purpose.is_some_and(|purpose| !self.accounts_for(purpose).any(|it| it == name));
        misfit.then(|| Diagnostic::error(format!("the account `{name}` is of no use here")).advise("Choose another."))
    }

    /// The accounts that are good for a purpose in some environment.
    pub fn accounts_for(&self, purpose: Purpose) -> impl Iterator<Item = &str> {
        let fitting = self.accounts.iter().filter(move |(_, account)| {
            let others = account.environments.iter().map(|other| &other.connection);
            others.chain([&account.connection]).any(|connection| connection.about().purpose == purpose)
        });
        fitting.map(|(name, _)| name.as_str())
    }
}
