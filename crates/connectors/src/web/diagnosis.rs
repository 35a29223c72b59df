//! Says in plain words why a request failed.

use std::{error::Error, io, iter::successors, time::Duration};

use reqwest::Response;
use url::{Position, Url};
use weft_model::{Diagnostic, account::http::is_credential};

use crate::{Access, secrets};

const MOST_BODY_BYTES: usize = 64 << 10;
const QUOTED_CHARACTERS: usize = 300;
const BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// A URL for a message: without its login, and without any credential in its query.
pub fn shown(url: &Url) -> String {
    let mask = |pair: &str| match pair.split_once('=') {
        Some((name, _)) if is_credential(name) => format!("{name}=***"),
        _ => pair.into(),
    };
    let query = url.query().map(|query| format!("?{}", query.split('&').map(mask).collect::<Vec<_>>().join("&")));
    let place = &url[Position::BeforeHost..Position::AfterPath];
    secrets::redact(&format!("{}://{place}{}", url.scheme(), query.unwrap_or_default()))
}

/// Why there was no reply, or only a part of one.
pub fn diagnose(access: &Access, error: reqwest::Error) -> Diagnostic {
    let host = error.url().map_or("the server", |url| &url[Position::BeforeHost..Position::AfterPort]).to_owned();
    let error = error.without_url();
    let layers: Vec<&(dyn Error + 'static)> = successors(Some(&error as &dyn Error), |&error| error.source()).collect();
    let root = layers.last().map(ToString::to_string).unwrap_or_default();
    let says = |words: &str| layers.iter().any(|layer| layer.to_string().contains(words));
    let is_refused = layers.iter().filter_map(|layer| layer.downcast_ref::<io::Error>());
    let is_refused = is_refused.map(io::Error::kind).any(|kind| kind == io::ErrorKind::ConnectionRefused);
    let (cause, advice) = match () {
        () if says("invalid peer certificate") => (
            format!("the certificate of {host} is not trusted ({root})"),
            "Check the host's name. If your company issues its own certificates, set the account's CA file.",
        ),
        () if says("tunnel") => (format!("the proxy gave no way to {host} ({root})"), "Check the proxy and its login."),
        () if says("dns error") => (format!("the host {host} was not found"), "Check its spelling, and the network."),
        () if is_refused => {
            (format!("{host} refused the connection"), "Check the host and port, and that the server is running.")
        }
        () if error.is_timeout() => {
            (format!("{host} did not answer in time"), "Check the network, and whether it needs a proxy.")
        }
        () if error.is_connect() => {
            (format!("{host} cannot be reached ({root})"), "Check the URL, its http or https, and the network.")
        }
        () if error.is_builder() => (format!("the request cannot be sent ({root})"), "Check its URL and headers."),
        () => (format!("the connection to {host} was lost before the reply was complete ({root})"), "Try again."),
    };
    access.problem(cause).advise(advice)
}

/// Why the server said no: the status, and the start of its own words.
pub async fn refusal(access: &Access, mut response: Response) -> Diagnostic {
    let (status, url, mut body) = (response.status(), shown(response.url()), Vec::new());
    let read = async {
        while let (true, Ok(Some(chunk))) = (body.len() < MOST_BODY_BYTES, response.chunk().await) {
            body.extend_from_slice(&chunk);
        }
    };
    _ = tokio::time::timeout(BODY_TIMEOUT, read).await;
    // Redact first: a secret that the cut went through would no longer be found.
    let body = secrets::redact(&String::from_utf8_lossy(&body));
    let words: Vec<&str> =
        body.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    let mut quoted = words.join(" ");
    if let Some((end, _)) = quoted.char_indices().nth(QUOTED_CHARACTERS) {
        quoted.replace_range(end.., "…");
    }
    let colon = if quoted.is_empty() { "" } else { ": " };
    access.problem(format!("{url} answered {status}{colon}{quoted}")).advise(match status.as_u16() {
        401 if access.name.is_empty() => "Choose an account that holds the API's credentials.",
        401 => "Check the account's credentials.",
        403 => "Check that the account has the right to do this.",
        404 | 410 => "Check the URL.",
        407 => "Give the proxy's user and password in the account.",
        429 => "Send fewer requests, or try again later.",
        500.. => "The fault is the server's. Try again later.",
        _ => "Check the request against the API's documentation.",
    })
}
