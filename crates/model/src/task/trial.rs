//! What the designer knows of the server, and a call that it tries.

use serde::{Deserialize, Serialize};

use super::http::Method;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Served {
    pub url: String,
    /// The designer has started it, and can stop it.
    pub is_own: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub method: Method,
    /// From `/api`, with its query.
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub status: u16,
    pub milliseconds: u64,
    /// Its start.
    pub body: String,
}

impl Trial {
    /// For a POSIX shell. Without a token, it takes one from `$WEFT_TOKEN`.
    pub fn as_curl(&self, server: &str, token: Option<&str>) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let mut words = vec![format!("curl -H \"Authorization: Bearer {}\"", token.unwrap_or("$WEFT_TOKEN"))];
        words.extend(self.headers.iter().map(|(name, value)| format!("-H {}", quoted(&format!("{name}: {value}")))));
        words.extend((self.method != Method::Get).then(|| format!("-X {}", self.method.name())));
        words.extend(
            (!self.body.is_empty())
                .then(|| format!("-H 'Content-Type: application/json' --data-raw {}", quoted(&self.body))),
        );
        words.push(quoted(&format!("{server}{}", self.path)));
        words.join(" ")
    }
}
