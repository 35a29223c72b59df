//! The settings of each kind of step. To add a kind, write its struct in a file here and name it in `kinds!` below.
//! Its form, palette entry, checks, JSON Schema and reference page all follow from the struct.

pub mod call_task;
pub mod check;
pub mod clean;
pub mod compare;
pub mod consume;
pub mod delete_file;
pub mod distinct;
pub mod execute;
pub mod fields;
pub mod filter;
pub mod flatten;
pub mod format_text;
pub mod group;
pub mod http;
pub mod input;
pub mod join;
pub mod limit;
pub mod list_files;
pub mod lookup;
pub mod move_file;
pub mod nest;
pub mod output;
pub mod parse_text;
pub mod pivot;
pub mod publish;
pub mod query;
pub mod read_file;
pub mod read_table;
pub mod router;
pub mod rows;
pub mod run_mapping;
pub mod run_pipeline;
pub mod sample;
pub mod send_email;
pub mod sort;
pub mod split_text;
pub mod sql;
pub mod stop;
pub mod union;
pub mod unpivot;
pub mod validate;
pub mod watermark;
pub mod window;
pub mod write_file;
pub mod write_table;

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    form::Form,
    pipeline::{IN, OUT},
};

/// Steps of one family share a colour and a part of the palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Source,
    Transform,
    Analysis,
    Flow,
    Target,
}

/// How many wires an input port takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    /// One or more.
    Many,
    /// None or more.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input<'a> {
    pub name: &'a str,
    pub arity: Arity,
}

const ONE_INPUT: &[Input] = &[Input { name: IN, arity: Arity::One }];
const OPTIONAL_INPUT: &[Input] = &[Input { name: IN, arity: Arity::Optional }];

#[derive(Clone, Copy, Debug)]
pub struct About {
    pub label: &'static str,
    pub family: Family,
    /// The name of a Phosphor icon, such as `funnel`.
    pub icon: &'static str,
    pub inputs: &'static [Input<'static>],
    /// Whether single rows can fail here, so that a rejects port is of use.
    pub can_reject: bool,
}

pub trait StepSettings {
    const ABOUT: About;
    /// Whether the step can fail for a passing reason, so that trying again is of use.
    const REACHES_OUTSIDE: bool = false;

    /// One short line for the canvas.
    fn summary(&self) -> String;

    fn inputs(&self) -> Vec<Input<'_>> {
        Self::ABOUT.inputs.to_vec()
    }

    fn outputs(&self) -> Vec<String> {
        vec![OUT.into()]
    }
}

macro_rules! kinds {
    ($($(#[$attribute:meta])* $module:ident::$name:ident,)*) => {
        $(pub use $module::$name;)*

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Kind {
            $($(#[$attribute])* $name,)*
        }

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "kind", content = "settings", rename_all = "snake_case")]
        pub enum Settings {
            $($(#[$attribute])* $name($name),)*
        }

        impl Kind {
            /// In the order of the palette.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn about(self) -> About {
                match self {
                    $(Self::$name => $name::ABOUT,)*
                }
            }

            pub fn reaches_outside(self) -> bool {
                match self {
                    $(Self::$name => $name::REACHES_OUTSIDE,)*
                }
            }

            /// The kind's description and its settings.
            pub fn form(self) -> &'static Form {
                match self {
                    $(Self::$name => {
                        static FORM: OnceLock<Form> = OnceLock::new();
                        FORM.get_or_init(Form::of::<$name>)
                    })*
                }
            }

            /// The settings of a step that has just been added.
            pub fn new_settings(self) -> Settings {
                match self {
                    $(Self::$name => $name::default().into(),)*
                }
            }

            pub fn settings_from(self, value: Value) -> serde_json::Result<Settings> {
                match self {
                    $(Self::$name => serde_json::from_value(value).map(Settings::$name),)*
                }
            }
        }

        impl Settings {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$name(_) => Kind::$name,)*
                }
            }

            pub fn summary(&self) -> String {
                match self {
                    $(Self::$name(settings) => settings.summary(),)*
                }
            }

            pub fn inputs(&self) -> Vec<Input<'_>> {
                match self {
                    $(Self::$name(settings) => settings.inputs(),)*
                }
            }

            pub fn outputs(&self) -> Vec<String> {
                match self {
                    $(Self::$name(settings) => settings.outputs(),)*
                }
            }

            /// The settings as the JSON object that a [`Form`] describes.
            pub fn to_value(&self) -> Value {
                match self {
                    $(Self::$name(settings) => serde_json::to_value(settings),)*
                }
                .expect("settings have text keys only")
            }
        }

        $(impl From<$name> for Settings {
            fn from(settings: $name) -> Self {
                Self::$name(settings)
            }
        })*
    };
}

kinds! {
    read_file::ReadFile,
    read_table::ReadTable,
    query::Query,
    list_files::ListFiles,
    rows::Rows,
    http::Http,
    consume::Consume,
    #[serde(rename = "input")]
    input::PipelineInput,
    fields::Fields,
    filter::Filter,
    join::Join,
    group::Group,
    sort::Sort,
    distinct::Distinct,
    limit::Limit,
    flatten::Flatten,
    nest::Nest,
    parse_text::ParseText,
    format_text::FormatText,
    run_mapping::RunMapping,
    sql::Sql,
    lookup::Lookup,
    pivot::Pivot,
    unpivot::Unpivot,
    window::Window,
    split_text::SplitText,
    clean::Clean,
    compare::Compare,
    check::Check,
    sample::Sample,
    router::Router,
    union::Union,
    validate::Validate,
    run_pipeline::RunPipeline,
    call_task::CallTask,
    watermark::Watermark,
    stop::Stop,
    write_file::WriteFile,
    write_table::WriteTable,
    execute::Execute,
    #[serde(rename = "output")]
    output::PipelineOutput,
    publish::Publish,
    move_file::MoveFile,
    delete_file::DeleteFile,
    send_email::SendEmail,
}

impl Kind {
    /// Whether it runs another pipeline, which may do anything.
    pub fn calls(self) -> bool {
        matches!(self, Self::RunPipeline | Self::CallTask)
    }

    /// Whether the designer offers this kind as a mapping's source or target.
    pub fn fits_mapping(self) -> bool {
        self.about().family == Family::Source || matches!(self, Self::WriteFile | Self::WriteTable | Self::Publish)
    }
}

/// `1 change`, `2 changes`
fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn listed<T: ToString>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| name.to_string()).collect::<Vec<_>>().join(", ")
}

/// The summary, or a prompt while the setting that it shows is still empty.
fn or_prompt(summary: &str, prompt: &str) -> String {
    if summary.trim().is_empty() { prompt.into() } else { summary.split_whitespace().collect::<Vec<_>>().join(" ") }
}

/// The last part of a path, which tells most about it.
fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
