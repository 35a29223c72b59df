use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    format::WriteOptions,
    is_default,
    setting::{AccountName, RowText},
};

/// Sends email, once all of its rows have come. Rows that give the same recipients and text share one email. An email
/// cannot be taken back, so draw an after link to send it only when other steps have landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SendEmail {
    #[schemars(extend("x-required" = true, "x-purpose" = "email"))]
    pub account: AccountName,
    /// Addresses, with commas between them.
    #[schemars(extend("x-required" = true))]
    pub to: RowText,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub cc: RowText,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub bcc: RowText,
    #[schemars(extend("x-required" = true))]
    pub subject: RowText,
    #[serde(skip_serializing_if = "is_default")]
    pub body: RowText,
    /// `${...}` then gives escaped text.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "The body is HTML", extend("x-advanced" = true))]
    pub html: bool,
    /// A file name such as `orders.xlsx`, whose extension tells the format.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Attach the rows as")]
    pub attachment: RowText,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options", extend("x-advanced" = true))]
    pub options: WriteOptions,
    /// By default, an input with no rows sends nothing.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Send even with no rows", extend("x-advanced" = true))]
    pub even_if_empty: bool,
}

impl StepSettings for SendEmail {
    const ABOUT: About = About {
        label: "Send email",
        family: Family::Target,
        icon: "envelope",
        inputs: OPTIONAL_INPUT,
        can_reject: true,
    };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(&self.to, "Enter a recipient")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
