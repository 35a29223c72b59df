use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, counted};
use crate::{
    is_default,
    setting::{Condition, PortName},
};

/// The port for rows that match no route.
pub const OTHERWISE: &str = "otherwise";

/// Sends each row down the route that it matches, or else to the port `otherwise`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Router {
    pub routes: Vec<Route>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Send a row to")]
    pub mode: RouterMode,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    /// The name of the route's port.
    #[schemars(extend("x-required" = true))]
    pub name: PortName,
    #[schemars(title = "When", extend("x-required" = true))]
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RouterMode {
    #[default]
    #[schemars(title = "The first route that matches")]
    First,
    #[schemars(title = "Every route that matches")]
    All,
}

impl StepSettings for Router {
    const ABOUT: About =
        About { label: "Router", family: Family::Flow, icon: "signpost", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        counted(self.routes.len(), "route")
    }

    fn outputs(&self) -> Vec<String> {
        self.routes.iter().map(|route| route.name.to_string()).chain([OTHERWISE.into()]).collect()
    }
}
