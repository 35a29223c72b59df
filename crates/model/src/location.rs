//! A path that is a URL, and so lies in a file store.
//!
//! What follows the host is taken as it is written, like any other path: `?` is a wildcard, and `%20` is no space.

use std::fmt;

use crate::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// In lower case.
    pub scheme: String,
    /// What stands before `@`: a user, or in Azure a container.
    pub user: Option<String>,
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: Option<u16>,
    /// With `.` and `..` worked out, and no `/` at either end.
    pub path: String,
}

pub fn is_url(path: &str) -> bool {
    // One letter is a Windows drive.
    path.split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric()))
}

impl Location {
    pub fn parse(url: &str) -> Result<Self, Diagnostic> {
        let invalid = |why: &str| Diagnostic::error(why).in_file(url.escape_debug());
        let (scheme, rest) = url.split_once("://").ok_or_else(|| invalid("this is not a URL"))?;
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, server) =
            authority.rsplit_once('@').map_or((None, authority), |(user, server)| (Some(user), server));
        // These errors must not repeat the URL.
        let holds_secret =
            || Diagnostic::error("a path cannot hold a password or a signature").advise("Put it in an account.");
        if user.is_some_and(|user| user.contains(':'))
            || ["?sig=", "&sig=", "&X-Amz-Signature="].iter().any(|key| url.contains(key))
        {
            return Err(holds_secret());
        }
        if url.contains(char::is_control) {
            return Err(invalid("a URL cannot hold a control character"));
        }
        let (host, port) =
            match server.rsplit_once(':').filter(|_| !server.ends_with(']')).map(|(host, port)| (host, port.parse())) {
                None => (server, None),
                Some((host, Ok(port))) => (host, Some(port)),
                Some(_) if path.contains('@') => return Err(holds_secret()),
                Some(_) => return Err(invalid("the port is not a number")),
            };
        if host.is_empty() {
            return Err(invalid("the URL names no host"));
        }
        let mut names = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            match name {
                ".." => _ = names.pop().ok_or_else(|| invalid("`..` leads out of the store"))?,
                // A server on Windows would take it for a way up.
                _ if name.split('\\').any(|part| part == "..") => {
                    return Err(invalid("a URL parts its folders with `/`"));
                }
                _ => names.push(name),
            }
        }
        Ok(Self {
            scheme: scheme.to_lowercase(),
            user: user.map(String::from),
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port,
            path: names.join("/"),
        })
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.path.strip_prefix(&folder.path);
        (&self.scheme, &self.user, &self.host, self.port) == (&folder.scheme, &folder.user, &folder.host, folder.port)
            && rest.is_some_and(|rest| folder.path.is_empty() || rest.is_empty() || rest.starts_with('/'))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "{}://{user}{host}{port}/{}", self.scheme, self.path)
    }
}
