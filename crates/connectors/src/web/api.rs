//! Sends requests for an HTTP account. Its credentials go only to the origins that it lists.

use base64::prelude::*;
use bytes::Bytes;
use reqwest::{
    Client, Method, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use secrecy::{ExposeSecret, SecretString};
use url::{Origin, Url};
use weft_model::{
    Diagnostic,
    account::{
        Connection, Http,
        http::{Authentication, KeyPlace, is_credential},
    },
};

use super::{LOGIN_TIMEOUT, client, diagnose, oauth, parse_url, refusal, shown};
use crate::{
    Access,
    secrets::{self, Spellings},
};

const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A request that got no reply.
pub struct Unanswered {
    pub problem: Diagnostic,
    /// Whether the server may have received it.
    pub was_sent: bool,
    /// Whether another try could go better.
    pub is_passing: bool,
}

pub struct Api {
    pub access: Access,
    settings: Http,
    client: Client,
    origins: Vec<Origin>,
}

/// What an account adds to a request.
#[derive(Default)]
struct Credentials {
    headers: HeaderMap,
    query: Option<(String, SecretString)>,
    token: Option<SecretString>,
    /// Every secret among them.
    secrets: Vec<SecretString>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    /// Points the request at a URL that a server gave. Headers that hold credentials do not go to another origin.
    pub fn follow(&mut self, url: Url) {
        if url.origin() != self.url.origin() {
            let private: Vec<_> = self.headers.keys().filter(|name| is_credential(name.as_str())).cloned().collect();
            private.iter().for_each(|name| _ = self.headers.remove(name));
        }
        self.url = url;
    }

    /// Gives a query parameter this value, or none. The others stay as they are spelled.
    pub fn set_query(&mut self, name: &str, value: Option<&str>) {
        let is_other = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
        let others: Vec<&str> = self.url.query().unwrap_or_default().split('&').filter(is_other).collect();
        let others = others.join("&");
        self.url.set_query(Some(&*others).filter(|query| !query.is_empty()));
        if let Some(value) = value {
            self.url.query_pairs_mut().append_pair(name, value);
        }
    }
}

impl From<Diagnostic> for Unanswered {
    fn from(problem: Diagnostic) -> Self {
        Self { problem, was_sent: false, is_passing: false }
    }
}

impl Api {
    /// For an HTTP account, or for [`Access::anonymous`].
    pub async fn open(access: &Access) -> Result<Self, Diagnostic> {
        let Connection::Http(settings) = &access.connection else { return Err(access.problem("it is no HTTP API")) };
        Self::with(access, settings.clone()).await
    }

    /// For another system that is reached over HTTP.
    pub async fn with(access: &Access, settings: Http) -> Result<Self, Diagnostic> {
        let listed = std::iter::once(&settings.url).chain(&settings.origins).filter(|url| !url.is_empty());
        let origins = listed.map(|url| Ok(parse_url(access, url)?.origin())).collect::<Result<_, Diagnostic>>()?;
        let client = client(access, &settings.ca_file, settings.proxy.as_ref()).await?;
        Ok(Self { access: access.clone(), settings, client, origins })
    }

    /// A whole URL as it is, and anything else after the base URL.
    pub fn url(&self, text: &str) -> Result<Url, Diagnostic> {
        let text = text.trim();
        let is_whole = text.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphabetic));
        match &*self.settings.url {
            base if is_whole || base.is_empty() => parse_url(&self.access, text),
            base if text.is_empty() || text.starts_with('?') => parse_url(&self.access, &format!("{base}{text}")),
            base => {
                parse_url(&self.access, &format!("{}/{}", base.trim_end_matches('/'), text.trim_start_matches('/')))
            }
        }
    }

    /// Whether the account has credentials that this URL does not get.
    pub fn withholds_from(&self, url: &Url) -> bool {
        let has_any =
            self.settings.authentication != Authentication::Anonymous || !self.settings.secret_headers.is_empty();
        has_any && !self.origins.contains(&url.origin())
    }

    /// The secrets that requests carry now, which a server could echo.
    pub async fn secrets(&self) -> Result<Vec<Spellings>, Diagnostic> {
        Ok(self.credentials().await?.secrets.iter().map(|secret| Spellings::of(secret.expose_secret())).collect())
    }

    /// Sends the request, follows redirects, and gives the reply whatever its status. It sets no time limit.
    pub async fn send(&self, request: &Request) -> Result<Response, Unanswered> {
        let mut request = request.clone();
        for hop in 0..=MOST_REDIRECTS {
            let response = self.send_signed(&request).await;
            let response = response.map_err(|failed| Unanswered { was_sent: failed.was_sent || hop > 0, ..failed })?;
            let status = response.status().as_u16();
            let location = response.headers().get(LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308));
            let Some(url) = location.and_then(|to| request.url.join(&String::from_utf8_lossy(to.as_bytes())).ok())
            else {
                return Ok(response);
            };
            let is_read = matches!(request.method, Method::GET | Method::HEAD);
            // A browser would go on with a GET, which looks like success though nothing was written.
            let drops_body = !is_read && status < 303;
            if drops_body || (url.scheme() != "https" && url.scheme() != request.url.scheme()) {
                let cause = format!("{} redirects to {}, which is not followed", shown(&request.url), shown(&url));
                let problem = self.access.problem(cause).advise("Use that URL in the step, if you trust it.");
                return Err(Unanswered { was_sent: true, ..problem.into() });
            }
            if status == 303 && !is_read {
                (request.method, request.body) = (Method::GET, Bytes::new());
                request.headers.remove(CONTENT_TYPE);
            }
            request.follow(url);
        }
        let problem =
            self.access.problem(format!("{} redirects more than {MOST_REDIRECTS} times", shown(&request.url)));
        Err(Unanswered { was_sent: true, ..problem.advise("Check the URL.").into() })
    }

    /// Why the server said no.
    pub async fn refusal(&self, response: Response) -> Diagnostic {
        let origin = response.url().origin().ascii_serialization();
        let lacked_login = matches!(response.status().as_u16(), 401 | 403) && self.withholds_from(response.url());
        let problem = refusal(&self.access, response).await;
        if lacked_login {
            return problem.advise(format!("No credentials were sent, because the account does not list {origin}."));
        }
        problem
    }

    /// A 401 means that the request was not carried out, so it is sent again if there are newer credentials.
    async fn send_signed(&self, request: &Request) -> Result<Response, Unanswered> {
        if !self.origins.contains(&request.url.origin()) {
            return self.send_with(&self.without_secrets(request).await?, &Credentials::default()).await;
        }
        let credentials = self.credentials().await?;
        let response = self.send_with(request, &credentials).await?;
        if response.status() != StatusCode::UNAUTHORIZED || credentials.secrets.is_empty() {
            return Ok(response);
        }
        secrets::forget();
        if let (Authentication::OAuth(oauth), Some(token)) = (&self.settings.authentication, &credentials.token) {
            oauth::token(&self.access, &self.client, oauth, Some(token.expose_secret())).await?;
        }
        let fresh = self.credentials().await?;
        let values = |of: &Credentials| of.secrets.iter().map(|s| s.expose_secret().into()).collect::<Vec<String>>();
        if values(&fresh) == values(&credentials) { Ok(response) } else { self.send_with(request, &fresh).await }
    }

    /// A server may copy its own query, key and all, into a link to another host.
    async fn without_secrets(&self, request: &Request) -> Result<Request, Diagnostic> {
        let mut clean = request.clone();
        if self.withholds_from(&request.url) {
            let secrets = self.credentials().await?.secrets;
            let is_secret = |value: &str| secrets.iter().any(|secret| secret.expose_secret() == value);
            let pairs = request.url.query_pairs().filter(|(_, value)| is_secret(value));
            pairs.for_each(|(name, _)| clean.set_query(&name, None));
            let spellings: Vec<_> = secrets.iter().map(|secret| Spellings::of(secret.expose_secret())).collect();
            if spellings.iter().flat_map(Spellings::unmistakable).any(|secret| clean.url.as_str().contains(secret)) {
                let cause =
                    format!("{} would take a secret to an origin that the account does not list", shown(&clean.url));
                return Err(self.access.problem(cause).advise("Add it to the account's origins, if you trust it."));
            }
        }
        Ok(clean)
    }

    async fn send_with(&self, request: &Request, credentials: &Credentials) -> Result<Response, Unanswered> {
        let mut request = request.clone();
        if let Some((name, key)) = &credentials.query {
            request.set_query(name, Some(key.expose_secret()));
        }
        let mut builder = self.client.request(request.method.clone(), request.url).headers(request.headers);
        if !request.body.is_empty() {
            builder = builder.body(request.body);
        } else if matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            builder = builder.header("content-length", "0");
        }
        builder.headers(credentials.headers.clone()).send().await.map_err(|error| {
            let was_sent = !error.is_connect() && !error.is_builder();
            let problem = diagnose(&self.access, error);
            Unanswered { is_passing: !problem.cause.contains("certificate"), problem, was_sent }
        })
    }

    async fn credentials(&self) -> Result<Credentials, Diagnostic> {
        let (access, mut credentials) = (&self.access, Credentials::default());
        let mut headers: Vec<(&str, &str, SecretString)> = Vec::new();
        match &self.settings.authentication {
            Authentication::Anonymous => {}
            Authentication::Basic { user, password } => {
                let password = access.secret_or_empty(password.as_ref()).await?;
                // Some APIs take their key as the user, with no password.
                let colon_first = format!("{user}:{}", password.expose_secret());
                let login = if user.is_empty() { format!("{}:", password.expose_secret()) } else { colon_first };
                headers.push(("authorization", "Basic ", secrets::conceal(BASE64_STANDARD.encode(login))));
                credentials.secrets.push(password);
            }
            Authentication::Bearer { token } => {
                headers.push(("authorization", "Bearer ", access.secret_or_empty(token.as_ref()).await?));
            }
            Authentication::ApiKey { name, key, send_in: KeyPlace::Header } => {
                headers.push((name, "", access.secret_or_empty(key.as_ref()).await?));
            }
            Authentication::ApiKey { name, key, send_in: KeyPlace::Query } => {
                let key = access.secret_or_empty(key.as_ref()).await?;
                credentials.secrets.push(key.clone());
                credentials.query = Some((name.clone(), key));
            }
            Authentication::OAuth(oauth) => {
                let token = oauth::token(access, &self.client, oauth, None).await?;
                credentials.token = Some(token.clone());
                headers.push(("authorization", "Bearer ", token));
            }
        }
        for header in &self.settings.secret_headers {
            headers.push((&header.name, "", access.secret_or_empty(header.value.as_ref()).await?));
        }
        for (name, scheme, secret) in headers {
            let value = HeaderValue::try_from(format!("{scheme}{}", secret.expose_secret().trim()));
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), value) else {
                let problem = access.problem(format!("the header `{name}` cannot be sent"));
                return Err(problem.advise("Check its name, and that its secret is a single line."));
            };
            value.set_sensitive(true);
            credentials.headers.insert(name, value);
            credentials.secrets.push(secret);
        }
        Ok(credentials)
    }
}

pub(crate) async fn test(access: &Access) -> Result<String, Diagnostic> {
    let api = Api::open(access).await?;
    let request = Request::new(Method::GET, api.url(&api.settings.test_path)?);
    let response = tokio::time::timeout(LOGIN_TIMEOUT, api.send(&request)).await;
    let response = response.map_err(|_| access.problem("the server did not answer in time"))?;
    let response = response.map_err(|failed| failed.problem)?;
    match response.status() {
        status if status.is_success() => Ok(format!("The API answered {status}.")),
        // Many APIs have nothing at their root.
        status if matches!(status.as_u16(), 400 | 404 | 405) && api.settings.test_path.is_empty() => {
            Ok(format!("The server was reached, and answered {status}. Set a test path to try the credentials too."))
        }
        _ => Err(api.refusal(response).await),
    }
}
