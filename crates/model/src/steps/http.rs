use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt, parse_text::TextFormat};
use crate::{
    format::ReadOptions,
    is_default,
    setting::{AccountName, FieldName, RowText, StructureName},
};

/// Sends a request to a web API and reads its reply. With an input, it sends one for each row. A request cannot be
/// taken back, so a run that fails says which had been sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// Holds the base URL and the credentials. Without one, the request is anonymous.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-purpose" = "http"))]
    pub account: Option<AccountName>,
    #[serde(skip_serializing_if = "is_default")]
    pub method: Method,
    /// Such as `PROPFIND`, or `${method}`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-when" = { "method": "other" }))]
    pub other_method: RowText,
    /// A whole URL, or what follows the account's base URL, such as `orders/${id}`.
    #[schemars(title = "URL")]
    pub url: RowText,
    /// A parameter whose value is null is left out.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Vec<Pair>,
    /// Credentials belong in the account.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Pair>,
    /// More headers, as `Name: value` lines, such as one field holds.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub header_lines: RowText,
    #[serde(skip_serializing_if = "is_default")]
    pub body: Body,
    #[serde(skip_serializing_if = "is_default")]
    pub paging: Paging,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Read the reply as")]
    pub reply: ReplyAs,
    /// Without a structure, fields and types are those of all the replies together.
    #[serde(skip_serializing_if = "is_default")]
    pub structure: Option<StructureName>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options")]
    pub options: ReadOptions,
    /// By default, each row of a reply starts with the fields of the row that asked for it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Only the reply's fields", extend("x-advanced" = true))]
    pub reply_only: bool,
    /// How long the server may stay silent. By default, 60.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Timeout (seconds)", extend("x-advanced" = true))]
    pub timeout_seconds: Option<u32>,
    /// How many requests may be under way. The rows keep their order. By default, one.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "At a time", extend("x-advanced" = true))]
    pub at_a_time: Option<u32>,
    /// The most to send to one server, evenly spaced. By default, any number.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub requests_per_minute: Option<u32>,
    /// Stop after this many pages of one request. By default, all are read.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub most_pages: Option<u32>,
    /// Let a retry repeat a POST or PATCH that the server may have carried out.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub safe_to_repeat: bool,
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
    Head,
    Options,
    #[serde(rename = "other")]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pair {
    #[schemars(extend("x-required" = true))]
    pub name: String,
    pub value: RowText,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "as", rename_all = "snake_case", deny_unknown_fields)]
pub enum Body {
    #[default]
    None,
    /// Within quotes, `${...}` gives escaped text. Outside them it gives a JSON value.
    #[schemars(title = "JSON")]
    Json {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        text: RowText,
    },
    /// The row, or one of its fields, as a document.
    #[schemars(title = "The row")]
    Row {
        /// By default, the whole row.
        #[serde(default, skip_serializing_if = "is_default")]
        field: Option<FieldName>,
        #[serde(default, skip_serializing_if = "is_default")]
        format: TextFormat,
    },
    /// URL-encoded fields.
    Form {
        #[serde(default)]
        fields: Vec<Pair>,
    },
    /// `${...}` gives escaped text.
    #[schemars(title = "XML")]
    Xml {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        text: RowText,
    },
    /// Sent as it is. A Content-Type header can say what it is.
    Text {
        #[serde(default)]
        text: RowText,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub enum Paging {
    #[default]
    None,
    /// Follows the Link header's `rel="next"`.
    LinkHeader,
    /// Follows a URL in the reply.
    #[schemars(title = "Next URL")]
    NextUrl {
        /// Where the reply has it, such as `links.next`, or a header's name.
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        path: String,
    },
    /// Sends back a value of the reply, until there is none.
    Cursor {
        /// Where the reply has it, such as `meta.cursor` or `data[-1].id`, or a header's name.
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        path: String,
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        parameter: String,
        /// Set the parameter in the JSON body, and not in the query.
        #[serde(default, skip_serializing_if = "is_default")]
        in_body: bool,
    },
    /// Counts pages, until one is empty.
    #[schemars(title = "Page number")]
    Page {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        parameter: String,
        /// By default, 1.
        #[serde(default, skip_serializing_if = "is_default")]
        first: Option<u32>,
        /// Set the parameter in the JSON body, and not in the query.
        #[serde(default, skip_serializing_if = "is_default")]
        in_body: bool,
    },
    /// Counts records, until a page is empty.
    Offset {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        parameter: String,
        /// By default, 0.
        #[serde(default, skip_serializing_if = "is_default")]
        first: Option<u32>,
        /// Set the parameter in the JSON body, and not in the query.
        #[serde(default, skip_serializing_if = "is_default")]
        in_body: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplyAs {
    /// Its records, in the format that it has.
    #[default]
    Rows,
    /// One row with its status, headers and body.
    #[schemars(title = "Status and text")]
    Text,
}

impl Http {
    /// The method as it is sent. It may embed `${...}`.
    pub fn method_text(&self) -> String {
        match self.method {
            Method::Other => self.other_method.0.clone(),
            known => format!("{known:?}").to_uppercase(),
        }
    }
}

impl StepSettings for Http {
    const ABOUT: About =
        About { label: "HTTP", family: Family::Source, icon: "globe", inputs: OPTIONAL_INPUT, can_reject: true };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        let place = self.url.split_once("://").map_or(&*self.url, |(_, place)| place);
        let place = if place.is_empty() { self.account.as_deref().unwrap_or_default() } else { place };
        or_prompt(
            &if place.is_empty() { String::new() } else { format!("{} {place}", self.method_text()) },
            "Enter a URL",
        )
    }
}
