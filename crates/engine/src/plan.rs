//! What can be worked out about a pipeline before it runs. A child that runs many times is planned once.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use indexmap::IndexSet;
use parking_lot::Mutex;
use weft_model::{Diagnostic, Pipeline, Project, Settings, Step, StepId, form::TextKind, stages::Stages};

use crate::{
    Job, databases,
    execution::Mode,
    expression::{Kept, Parameters},
    needs::Needs,
    prepare,
};

/// What the runs of one version of a project share, so that a pipeline that runs often is planned once.
#[derive(Default)]
pub struct Plans {
    plans: Mutex<HashMap<String, Arc<Plan>>>,
    pub(crate) expressions: Arc<Kept>,
}

impl std::fmt::Debug for Plans {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Plans")
    }
}

impl Plans {
    pub(crate) fn of(&self, project: &Project, name: &str) -> Result<Arc<Plan>, Diagnostic> {
        let mut plans = self.plans.lock();
        if !plans.contains_key(name) {
            plans.insert(name.into(), Arc::new(Plan::of(project, name)?));
        }
        Ok(plans[name].clone())
    }
}

impl Job {
    pub(crate) fn plan(&self) -> Result<Arc<Plan>, Diagnostic> {
        self.plans.clone().unwrap_or_default().of(&self.project, &self.pipeline)
    }
}

pub struct Plan {
    pub pipeline: Arc<Pipeline>,
    pub stages: Stages,
    pub needs: Arc<Needs>,
    /// In the order in which they are opened.
    pub steps: Vec<Planned>,
    /// Whether something commits before the run's end, so that the run cannot start again.
    pub commits_early: bool,
    wiring_problems: Vec<Diagnostic>,
}

pub struct Planned {
    pub id: StepId,
    pub ports: Vec<String>,
    /// Its turn at the databases.
    pub turn: usize,
    /// Each setting that names a file: its pointer and its text.
    pub paths: Vec<(String, String)>,
    /// Present if the settings are the same for any parameters.
    fixed: Option<OnceLock<Result<Settings, Vec<Diagnostic>>>>,
}

/// The settings of each step that is not disabled. `None` where they need a parameter that a check cannot know.
pub type Prepared = HashMap<StepId, Option<Settings>>;

impl Plan {
    pub fn of(project: &Project, name: &str) -> Result<Self, Diagnostic> {
        let pipeline = Arc::new(project.to_run(name)?.into_owned());
        let stages = pipeline.stages();
        let calls = pipeline.steps.values().any(|step| step.settings.kind().calls());
        // Starting again must not repeat a request or an email.
        let sends =
            pipeline.steps.values().any(|step| matches!(step.settings, Settings::Http(_) | Settings::SendEmail(_)));
        // Steps on a cycle never run, but their settings are checked too.
        let order: IndexSet<&StepId> = pipeline.in_order().into_iter().chain(pipeline.steps.keys()).collect();
        let turns = databases::turns(&pipeline);
        let planned = |id| Planned::new(id, &pipeline.steps[id], turns.get(id).copied().unwrap_or(usize::MAX));
        let mut steps: Vec<Planned> = order.into_iter().map(planned).collect();
        steps.sort_by_key(|step| step.turn);
        Ok(Self {
            steps,
            commits_early: calls || sends || stages.count > 1,
            wiring_problems: pipeline.wiring_problems(),
            stages,
            needs: Arc::default(),
            pipeline,
        })
    }

    /// Finds every mistake that can be found before anything is read.
    pub fn prepare(&self, parameters: &Parameters, mode: Mode) -> Result<Prepared, Vec<Diagnostic>> {
        if mode != Mode::Check && !parameters.missing.is_empty() {
            return Err(parameters.missing.iter().map(|name| Parameters::ask_for(name)).collect());
        }
        let (mut prepared, mut problems) = (Prepared::new(), self.wiring_problems.clone());
        for Planned { id, fixed, .. } in &self.steps {
            let step = &self.pipeline.steps[id];
            let work_out = || prepare::settings_of(step, parameters);
            let settings = match fixed {
                _ if step.disabled => continue,
                _ if !parameters.missing.is_empty() && parameters.is_missing_for(step) => Ok(None),
                Some(kept) => kept.get_or_init(work_out).clone().map(Some),
                None => work_out().map(Some),
            };
            match settings {
                Ok(settings) => _ = prepared.insert(id.clone(), settings),
                Err(found) => problems.extend(found.into_iter().map(|problem| problem.in_step(id))),
            }
        }
        if problems.is_empty() { Ok(prepared) } else { Err(problems) }
    }
}

impl Planned {
    fn new(id: &StepId, step: &Step, turn: usize) -> Self {
        let values = step.settings.to_value();
        let (mut paths, mut is_fixed) = (Vec::new(), step.computed.is_empty());
        for found in step.settings.kind().form().walk(&values) {
            let Some((kind, text)) = found.text() else { continue };
            is_fixed &= kind.is_sql() || kind.may_use_row() || !text.contains("${");
            if matches!(kind, TextKind::SourcePath | TextKind::TargetPath) {
                let computed = step.computed.get(&found.pointer).map(|expression| format!("${{{expression}}}"));
                paths.push((found.pointer, computed.unwrap_or_else(|| text.into())));
            }
        }
        Self { id: id.clone(), ports: prepare::counted_ports(step), turn, paths, fixed: is_fixed.then(OnceLock::new) }
    }
}
