use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::setting::AccountName;

/// Where a password, key or token is kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "from", rename_all = "snake_case", deny_unknown_fields)]
pub enum Secret {
    /// An entry of the service `weft` in this computer's keyring.
    Keyring { name: String },
    #[schemars(title = "Environment variable")]
    Variable { name: String },
    /// A file outside the project.
    File { path: String },
    #[schemars(title = "Azure Key Vault")]
    KeyVault {
        #[schemars(extend("x-purpose" = "secrets"))]
        account: AccountName,
        name: String,
    },
}
