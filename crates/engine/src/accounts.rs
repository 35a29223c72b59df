//! Makes an account ready to use: the environment's connection, with its `${...}` worked out.

use std::sync::Arc;

use indexmap::IndexMap;
use weft_connectors::Access;
use weft_model::{
    AssetId, AssetKind, Diagnostic, Pipeline, Place,
    account::{Connection, Purpose},
    form::TextKind,
};

use crate::{
    Job,
    execution::Execution,
    expression::{Parameters, Template},
};

impl Execution {
    /// The account's settings may use the project's variables and this run's parameters.
    pub fn account(&self, name: &str, purpose: Purpose) -> Result<Access, Diagnostic> {
        access_for(&self.job, name, purpose, &self.parameters)
    }
}

/// A connection outside any run, which need not have been saved. Its settings may use variables.
pub fn access(job: &Job, name: &str, connection: &Connection) -> Result<Access, Diagnostic> {
    resolve(job, name, connection, &Parameters::of(job, &Pipeline::default())?)
}

fn access_for(job: &Job, name: &str, purpose: Purpose, parameters: &Parameters) -> Result<Access, Diagnostic> {
    let connection = job.project.connection(name, job.environment.as_deref())?;
    let about = connection.about();
    if about.purpose != purpose {
        let problem =
            Diagnostic::error(format!("the account `{name}` is for {}, which is of no use here", about.label));
        return Err(problem.advise("Choose another account."));
    }
    resolve(job, name, connection, parameters)
}

fn resolve(job: &Job, name: &str, connection: &Connection, parameters: &Parameters) -> Result<Access, Diagnostic> {
    job.require_trust()?;
    let place = || Place { file: Some(AssetId::new(AssetKind::Account, name).path()), ..Place::default() };
    let mut values = serde_json::to_value(connection).expect("settings have text keys only");
    let (form, mut problem, mut vaults) = (connection.form(), None, IndexMap::new());
    form.map_texts(&mut values, |_, _, text| {
        let resolved = text.contains("${").then(|| Template::resolve(text, parameters))?;
        resolved.map_err(|error| problem = Some(error)).ok()
    });
    if let Some(mut problem) = problem {
        problem.place.span = None;
        return Err(problem.at(place()));
    }
    for found in form.walk(&values) {
        if found.setting.required && found.is_empty() {
            let problem = Diagnostic::error(format!("account `{name}`: \"{}\" is empty", found.setting.label));
            return Err(problem.advise("Fill it in.").at(place()));
        }
        match found.text() {
            Some((TextKind::Account, _)) if connection.about().purpose == Purpose::Secrets => {
                return Err(Diagnostic::error("a vault's own secret cannot lie in a vault").at(place()));
            }
            Some((TextKind::Account, vault)) => {
                vaults.insert(vault.into(), Arc::new(access_for(job, vault, Purpose::Secrets, parameters)?));
            }
            _ => {}
        }
    }
    let connection =
        serde_json::from_value(values).map_err(|error| Diagnostic::error(error.to_string()).at(place()))?;
    Ok(Access { name: name.into(), connection, folder: job.folder.clone(), vaults })
}
