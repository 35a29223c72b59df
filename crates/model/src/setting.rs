//! The kinds of text that a setting can hold. Each tells the form which control to show, and the engine how to read it.

use std::{borrow::Cow, fmt, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

macro_rules! text_settings {
    ($($(#[$doc:meta])* $name:ident = $control:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "x-control": $control })
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

text_settings! {
    /// An SQL expression.
    Expression = "expression";
    /// An SQL expression that is true or false.
    Condition = "condition";
    /// A whole SQL query.
    Query = "query";
    /// The name of a field of the step's first input. Like all text, it may embed `${...}`.
    FieldName = "field";
    /// The name of a field of the step's second input.
    RightFieldName = "right_field";
    /// The name of a field that the step makes.
    NewName = "new_name";
    /// The name of an output port that the step makes.
    PortName = "port_name";
    /// A file or a mask to read. Its `${...}` may use the row.
    SourcePath = "source_path";
    /// A file to write. Its `${...}` may use the row.
    TargetPath = "target_path";
    /// Text whose `${...}` may use the row.
    RowText = "row_text";
    /// The name of a structure of the project.
    StructureName = "structure";
    /// The name of a mapping of the project.
    MappingName = "mapping";
    /// The name of a pipeline of the project. Its `${...}` may use the row.
    PipelineName = "pipeline";
    /// The name of an account of the project. Its `${...}` may use the row.
    AccountName = "account";
    /// A table or view, with its schema before it if need be. Its `${...}` may use the row.
    TableName = "table";
    /// SQL in a database's own dialect. Each `${...}` is a bound value, which may use the row.
    Statement = "statement";
    TaskName = "task";
    ApplicationName = "application";
    TopicName = "topic";
    PublicationName = "publication";
    SubscriptionName = "subscription";
    /// A table of the topic that the setting beside it leads to.
    TopicTableName = "topic_table";
    EnvironmentName = "environment";
}
