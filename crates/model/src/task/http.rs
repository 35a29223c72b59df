//! The trigger that makes a pipeline an endpoint.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Pipeline, Project, is_default, project::Parameter};

/// The parameter that holds what follows the task's name in the path, with no leading slash.
pub const PATH_INFO: &str = "PATH_INFO";
/// The parameter that holds the request's method, such as `GET`.
pub const REQUEST_METHOD: &str = "REQUEST_METHOD";

/// Answers at `/api/<task>`. The body goes to the pipeline's Input, and its Output is the reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// By default, GET and POST.
    #[serde(skip_serializing_if = "is_default")]
    pub methods: Vec<Method>,
    /// The pipeline's parameters that a caller may set in the query. No other can be set.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Exposed parameters")]
    pub exposed: Vec<String>,
    /// The request headers that fill parameters.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<HeaderParameter>,
    /// The sites whose pages may call the task, such as `https://shop.example`, or `*` for any. By default, none.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Allowed origins (CORS)", extend("x-advanced" = true))]
    pub origins: Vec<String>,
    /// How long a call may take until its reply starts, and how long the reply may then stand still. By default, 300.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Time limit (seconds)", extend("x-advanced" = true))]
    pub timeout_seconds: Option<u32>,
    /// The largest body, both as it is sent and decompressed. By default, 1024.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Body limit (MiB)", extend("x-advanced" = true))]
    pub max_body_mib: Option<u32>,
    /// How many calls may be under way at once. By default, as many as the server allows.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Calls at once", extend("x-advanced" = true))]
    pub max_calls: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeaderParameter {
    /// Such as `X-Tenant`.
    #[schemars(extend("x-required" = true))]
    pub header: String,
    #[schemars(extend("x-required" = true))]
    pub parameter: String,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }
}

impl Http {
    pub fn allowed_methods(&self) -> &[Method] {
        if self.methods.is_empty() { &[Method::Get, Method::Post] } else { &self.methods }
    }

    pub fn timeout(&self) -> std::time::Duration {
        std::time::Duration::from_secs(self.timeout_seconds.unwrap_or(300).into())
    }

    pub fn max_body_bytes(&self) -> u64 {
        u64::from(self.max_body_mib.unwrap_or(1024)) << 20
    }
}

/// Whether the text can be the name of an HTTP header.
pub fn is_header_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

impl Project {
    /// The pipeline of an HTTP task has the request's parameters without declaring them.
    pub(crate) fn with_request_parameters<'a>(&self, name: &str, mut pipeline: Cow<'a, Pipeline>) -> Cow<'a, Pipeline> {
        if self.tasks.values().any(|task| &*task.pipeline == name && task.http().is_some()) {
            for (name, default) in [(PATH_INFO, ""), (REQUEST_METHOD, Method::Get.name())] {
                let text = || Parameter { default: Some(default.into()), ..Parameter::default() };
                pipeline.to_mut().parameters.entry(name.into()).or_insert_with(text);
            }
        }
        pipeline
    }
}
