use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings};
use crate::{
    is_default,
    setting::{FieldName, NewName},
};

/// Cuts a field's text at a separator, into fields, a list or rows. The parts are text, and a null stays null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SplitText {
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    #[schemars(title = "Split at")]
    pub at: Separator,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-when" = {"at": "other"}))]
    pub separator: String,
    pub into: Parts,
    /// They follow the split field. The last takes all the text that is left, and those with no part are null.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "New fields", extend("x-when" = {"into": "fields"}))]
    pub fields: Vec<PartField>,
    /// By default, each part is trimmed.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Keep spaces around the parts")]
    pub keep_spaces: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PartField {
    #[schemars(extend("x-required" = true))]
    pub name: NewName,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Separator {
    #[default]
    Comma,
    Semicolon,
    /// Any run of white space.
    Spaces,
    Tab,
    LineBreak,
    #[schemars(title = "Other text")]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Parts {
    /// One new field for each part.
    #[default]
    Fields,
    /// A list takes the text's place.
    #[schemars(title = "A list")]
    List,
    /// One row for each part, which takes the text's place.
    Rows,
}

impl StepSettings for SplitText {
    const ABOUT: About = About {
        label: "Split text",
        family: Family::Analysis,
        icon: "split-horizontal",
        inputs: ONE_INPUT,
        can_reject: false,
    };

    fn summary(&self) -> String {
        let into = match self.into {
            Parts::Fields => "fields",
            Parts::List => "a list",
            Parts::Rows => "rows",
        };
        if self.field.is_empty() { "Choose a field".into() } else { format!("{} into {into}", self.field) }
    }
}
