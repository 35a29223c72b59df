//! What a server tells its callers, as JSON. The Call task step reads the same types.

use serde::{Deserialize, Serialize};

use super::http::Method;
use crate::{Project, Settings, project::ParameterType, run::Status};

/// `GET` here gives a [`TaskList`]. Each task answers below it.
pub const API: &str = "/api";
/// The media type of an Arrow stream, in which rows travel with their types.
pub const ARROW: &str = "application/vnd.apache.arrow.stream";
/// The reply's header that holds the run's id.
pub const RUN_HEADER: &str = "weft-run";

/// The HTTP tasks that a token may call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskList {
    pub tasks: Vec<ListedTask>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListedTask {
    pub name: String,
    pub description: String,
    pub methods: Vec<Method>,
    /// Those that the query may set.
    pub parameters: Vec<ListedParameter>,
    pub headers: Vec<ListedParameter>,
    /// Whether the pipeline has an Input.
    pub takes_rows: bool,
    /// Whether it has an Output. If not, the reply is a [`RunReply`].
    pub gives_rows: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListedParameter {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ParameterType,
    pub required: bool,
    pub description: String,
}

/// The reply of a task that has no Output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReply {
    pub run: String,
    /// `done`, or `rejected` if rows were rejected and no wire took them.
    pub status: Status,
    pub milliseconds: u64,
    /// The rows that the body held.
    pub rows: u64,
    pub rejects: u64,
}

/// The body of every error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorReply {
    pub status: u16,
    pub error: String,
    /// Null if the call never reached a task.
    pub run: Option<String>,
}

impl Project {
    /// What a caller may know of a task, if it is an HTTP task whose pipeline is there.
    pub fn listed_task(&self, name: &str) -> Option<ListedTask> {
        let task = self.tasks.get(name)?;
        let (http, pipeline) = (task.http()?, self.to_run(&task.pipeline).ok()?);
        let listed = |name: &String, parameter: &String| {
            let declared = pipeline.parameters.get(parameter)?;
            let (kind, description) = (declared.kind, declared.description.clone());
            let required = declared.default.is_none() && !self.fills(task, parameter);
            Some(ListedParameter { name: name.clone(), kind, required, description })
        };
        let steps = || pipeline.steps.values().filter(|step| !step.disabled);
        Some(ListedTask {
            name: name.into(),
            description: task.description.clone(),
            methods: http.allowed_methods().into(),
            parameters: http.exposed.iter().filter_map(|name| listed(name, name)).collect(),
            headers: http.headers.iter().filter_map(|it| listed(&it.header, &it.parameter)).collect(),
            takes_rows: steps().any(|step| matches!(&step.settings, Settings::PipelineInput(it) if it.takes_body())),
            gives_rows: steps().any(|step| matches!(&step.settings, Settings::PipelineOutput(it) if it.is_reply())),
        })
    }
}
