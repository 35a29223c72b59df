//! A curl command as an HTTP step. Its credentials go to an account, so that they reach no file.

use url::Url;

use crate::{
    Diagnostic,
    account::{
        self, Pasted,
        http::{Authentication, KeyPlace, is_credential, take_login},
    },
    expression::literal,
    setting::RowText,
    steps::{
        Http,
        http::{Body, Method, Pair},
    },
};

/// Options that take a value, which means nothing here.
const IGNORED: [&str; 12] = [
    "-o",
    "--output",
    "-m",
    "--max-time",
    "--connect-timeout",
    "--retry",
    "-w",
    "--write-out",
    "-x",
    "--proxy",
    "--cacert",
    "-c",
];

#[derive(Default)]
struct Command {
    url: String,
    method: Option<String>,
    headers: Vec<(String, String)>,
    data: Vec<String>,
    login: Option<String>,
    sends_data_in_query: bool,
}

fn read(text: &str) -> Result<Command, Diagnostic> {
    let refuse = |cause: &str| {
        Diagnostic::error(cause).advise("Paste a whole command, such as `curl https://example.com/orders`.")
    };
    let words = shlex::split(&text.replace("\\\r\n", " ").replace("\\\n", " "))
        .ok_or_else(|| refuse("a quote is not closed"))?;
    let (mut words, mut command) = (words.into_iter().filter(|word| !word.trim().is_empty()), Command::default());
    words
        .next()
        .filter(|first| first.trim_end_matches(".exe") == "curl")
        .ok_or_else(|| refuse("this is no curl command"))?;
    while let Some(word) = words.next() {
        let joined = word
            .split_at_checked(2)
            .filter(|(option, value)| ["-X", "-H", "-d", "-u"].contains(option) && !value.is_empty());
        let mut value = || joined.map(|(_, value)| value.to_owned()).or_else(|| words.next()).unwrap_or_default();
        match joined.map_or(&*word, |(option, _)| option) {
            "-X" | "--request" => command.method = Some(value()),
            "-H" | "--header" => command
                .headers
                .extend(value().split_once(':').map(|(name, value)| (name.trim().into(), value.trim().into()))),
            "-A" | "--user-agent" => command.headers.push(("User-Agent".into(), value())),
            "-b" | "--cookie" => command.headers.push(("Cookie".into(), value())),
            "-d" | "--data" | "--data-raw" | "--data-binary" | "--data-urlencode" | "--json" => {
                command.data.push(value())
            }
            "-u" | "--user" => command.login = Some(value()),
            "-G" | "--get" => command.sends_data_in_query = true,
            "-I" | "--head" => command.method = Some("HEAD".into()),
            "-F" | "--form" | "-T" | "--upload-file" => {
                return Err(Diagnostic::error("the HTTP step sends no multipart form and no file"));
            }
            "--url" => command.url = value(),
            option if IGNORED.contains(&option) => _ = value(),
            option if option.starts_with('-') => {}
            url => command.url = url.into(),
        }
    }
    Ok(command)
}

/// The step, and the account that it needs if the command holds a credential.
pub fn step_of(text: &str) -> Result<(Http, Option<Pasted<account::Http>>), Diagnostic> {
    let Command { url, method, mut headers, data, login, sends_data_in_query } = read(text)?;
    let parsed =
        Url::parse(&url).ok().filter(|url| url.has_host()).or_else(|| Url::parse(&format!("http://{url}")).ok());
    let mut url = parsed.ok_or_else(|| Diagnostic::error("the command has no URL"))?;
    let data = data.join("&");
    let pairs = |text: &str| Vec::from_iter(url::form_urlencoded::parse(text.as_bytes()).into_owned());
    let mut query = pairs(url.query().unwrap_or_default());
    query.extend(pairs(if sends_data_in_query { &data } else { "" }));
    url.set_query(None);

    let mut secrets: Vec<(Authentication, &str, String)> = Vec::new();
    let login = login.map(|login| {
        login.split_once(':').map_or((login.clone(), None), |(user, password)| (user.into(), Some(password.into())))
    });
    if let Some((user, password)) = take_login(&mut url).or(login) {
        secrets.push((Authentication::Basic { user, password: None }, "password", password.unwrap_or_default()));
    }
    for (all, send_in) in [(&mut headers, KeyPlace::Header), (&mut query, KeyPlace::Query)] {
        secrets.extend(all.extract_if(.., |(name, _)| is_credential(name)).map(|(name, value)| {
            match value.strip_prefix("Bearer ") {
                Some(token) => (Authentication::Bearer { token: None }, "token", token.into()),
                None => (Authentication::ApiKey { name, key: None, send_in }, "key", value),
            }
        }));
    }
    let account = secrets.into_iter().min_by_key(
        |(by, ..)| matches!(by, Authentication::ApiKey { name, .. } if name.eq_ignore_ascii_case("cookie")),
    );
    let account = account.map(|(authentication, key, secret)| Pasted {
        settings: account::Http { url: url.origin().ascii_serialization(), authentication, ..Default::default() },
        secret: Some((format!("/authentication/{key}"), secret)),
    });

    let as_text = |text: &str| RowText(literal(text));
    let as_pairs = |pairs: Vec<(String, String)>| {
        pairs.into_iter().map(|(name, value)| Pair { name, value: as_text(&value) }).collect()
    };
    let body = match data.trim_start().chars().next().filter(|_| !sends_data_in_query) {
        None => Body::None,
        Some('{' | '[') => Body::Json { text: as_text(&data) },
        Some('<') => Body::Xml { text: as_text(&data) },
        Some(_) if data.contains('=') => Body::Form { fields: as_pairs(pairs(&data)) },
        Some(_) => Body::Text { text: as_text(&data) },
    };
    let name = method.unwrap_or(if body == Body::None { "GET" } else { "POST" }.into()).to_uppercase();
    let method = serde_json::from_value(name.clone().into()).unwrap_or(Method::Other);
    let other_method = as_text(if method == Method::Other { &name } else { "" });
    Ok((
        Http {
            method,
            other_method,
            url: as_text(url.as_str()),
            query: as_pairs(query),
            headers: as_pairs(headers),
            body,
            ..Http::default()
        },
        account,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_fills_the_step_and_its_token_goes_to_an_account() {
        let command = "curl -sS -XPUT 'https://api.example.com/v1/orders?state=a%20b' \\\n -H 'Authorization: Bearer s3cret' -H 'X-Shop: 7' -d '{\"n\": 1}'";
        let (step, account) = step_of(command).unwrap();
        let expected = json!({
            "method": "PUT", "url": "https://api.example.com/v1/orders", "query": [{"name": "state", "value": "a b"}],
            "headers": [{"name": "X-Shop", "value": "7"}], "body": {"as": "json", "text": "{\"n\": 1}"},
        });
        assert_eq!(json!(step), expected);
        let account = account.unwrap();
        assert_eq!(account.settings.url, "https://api.example.com");
        assert_eq!(account.secret, Some(("/authentication/token".into(), "s3cret".into())));
        assert!(step_of("wget https://example.com").is_err());
    }
}
