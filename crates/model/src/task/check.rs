//! What can be wrong with a task, apart from its pipeline's own problems.

use super::{
    FAILURE_PARAMETERS, Http, Task, Trigger,
    http::{PATH_INFO, REQUEST_METHOD, is_header_name},
};
use crate::{AssetId, AssetKind, Diagnostic, Pipeline, Project, diagnostic::unknown};

pub fn problems(project: &Project, id: &AssetId) -> Vec<Diagnostic> {
    let task = project.tasks.get(&id.name).filter(|_| id.kind == AssetKind::Task);
    task.map(|task| project.problems_of_task(task).unwrap_or_else(|problem| vec![problem])).unwrap_or_default()
}

impl Project {
    fn problems_of_task(&self, task: &Task) -> Result<Vec<Diagnostic>, Diagnostic> {
        let pipeline = self.to_run(&task.pipeline).map_err(|problem| problem.in_setting("/pipeline"))?;
        let given = task.parameters.iter().enumerate();
        let mut problems: Vec<Diagnostic> = given
            .filter_map(|(at, given)| undeclared(&pipeline, &given.name, format!("/parameters/{at}/name")))
            .collect();
        // The parameters to which the trigger gives values.
        let mut triggered: Vec<&str> = Vec::new();
        match &task.trigger {
            Trigger::Http(http) => {
                problems.extend(http_problems(http, &pipeline));
                triggered.extend(http.exposed.iter().map(String::as_str));
                triggered.extend(http.headers.iter().map(|header| &*header.parameter));
                triggered.extend([PATH_INFO, REQUEST_METHOD]);
            }
            Trigger::Folder(folder) => {
                problems.extend(undeclared(&pipeline, &folder.parameter, "/trigger/parameter".into()));
                triggered.push(&folder.parameter);
            }
            Trigger::Schedule(_) => {}
        }
        let reads_input = |step: &crate::Step| !step.disabled && step.settings.kind() == crate::Kind::PipelineInput;
        if task.http().is_none() && pipeline.steps.values().any(reads_input) {
            let problem = Diagnostic::error("the pipeline has an Input, to which only an HTTP request gives rows");
            problems.push(problem.advise("Read a file or a table instead.").in_setting("/pipeline"));
        }
        let handler = task.on_failure.as_ref().and_then(|name| self.to_run(name).ok());
        for (name, parameter) in handler.iter().flat_map(|handler| &handler.parameters) {
            if parameter.default.is_none()
                && !FAILURE_PARAMETERS.contains(&&**name)
                && !self.manifest.variables.contains_key(name)
            {
                let problem = Diagnostic::error(format!("nothing gives its parameter `{name}` a value"));
                problems.push(problem.advise("Give it a default.").in_setting("/on_failure"));
            }
        }
        for (name, parameter) in &pipeline.parameters {
            if parameter.default.is_none() && !self.fills(task, name) && !triggered.contains(&&**name) {
                let problem = Diagnostic::error(format!("nothing gives the parameter `{name}` a value"));
                problems.push(problem.advise("Give it one here, or a default.").in_setting("/parameters"));
            }
        }
        Ok(problems)
    }

    /// Whether the task or a variable gives the parameter a value.
    pub(super) fn fills(&self, task: &Task, parameter: &str) -> bool {
        task.parameters.iter().any(|given| given.name == parameter) || self.manifest.variables.contains_key(parameter)
    }
}

fn undeclared(pipeline: &Pipeline, name: &str, setting: String) -> Option<Diagnostic> {
    let declared = pipeline.parameters.keys().map(String::as_str);
    (!pipeline.parameters.contains_key(name)).then(|| unknown("parameter", name, declared).in_setting(setting))
}

fn http_problems(http: &Http, pipeline: &Pipeline) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut refuse = |setting: String, cause: String, advice: &str| {
        problems.push(Diagnostic::error(cause).advise(advice).in_setting(format!("/trigger/{setting}")));
    };
    let exposed = http.exposed.iter().enumerate().map(|(at, name)| (format!("exposed/{at}"), name));
    let filled = http.headers.iter().enumerate().map(|(at, it)| (format!("headers/{at}/parameter"), &it.parameter));
    let named: Vec<(String, &String)> = exposed.chain(filled).collect();
    for (at, (setting, name)) in named.iter().enumerate() {
        if [PATH_INFO, REQUEST_METHOD].contains(&name.as_str()) || named[..at].iter().any(|(_, other)| other == name) {
            refuse(setting.clone(), format!("the request fills the parameter `{name}` twice"), "Remove this one.");
        }
    }
    for (at, name) in http.headers.iter().map(|it| &it.header).enumerate() {
        let setting = format!("headers/{at}/header");
        if name.eq_ignore_ascii_case("authorization") {
            refuse(setting, "this header holds the caller's token".into(), "Use another header.");
        } else if !is_header_name(name) {
            refuse(setting, format!("`{name}` cannot be a header's name"), "Use letters, digits and hyphens.");
        }
    }
    for (at, origin) in http.origins.iter().enumerate().filter(|(_, origin)| !is_origin(origin)) {
        let advice = "Give a scheme and a host with no path, such as `https://shop.example`.";
        refuse(format!("origins/{at}"), format!("`{origin}` is not an origin"), advice);
    }
    for (setting, limit) in [("timeout_seconds", http.timeout_seconds), ("max_calls", http.max_calls)] {
        if limit == Some(0) {
            refuse(setting.into(), "a limit of 0 lets no call through".into(), "Raise it, or leave it empty.");
        }
    }
    let unknown = named.iter().filter_map(|(setting, name)| undeclared(pipeline, name, format!("/trigger/{setting}")));
    unknown.chain(problems).collect()
}

fn is_origin(text: &str) -> bool {
    text == "*" || text.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*', ' ']))
}
