//! Hadoop's file system, by its REST API.

use std::{
    ops::Range,
    path::Path,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::StreamExt;
use reqwest::{Method, StatusCode, header::CONTENT_TYPE};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio_util::io::ReaderStream;
use url::Url;
use weft_formats::read::Stamp;
use weft_model::{Diagnostic, account::WebHdfs, location::Location};

use super::{
    Entry, Fit, Site, Store, Upload,
    exchange::Exchange,
    fault::{Fault, unless_missing},
    fit_of_server,
    relay::escaped,
    tree::{self, Tree},
    url_of_server,
};
use crate::{Access, secrets::Spellings, web};

const MOST_REDIRECTS: usize = 4;

#[async_trait]
impl Site for WebHdfs {
    fn fit(&self, url: &Location) -> Option<Fit> {
        let own = Url::parse(&self.url).ok()?;
        let is_ours = url.scheme == "webhdfs" || (url.scheme == "swebhdfs" && own.scheme() == "https");
        fit_of_server(url, own.host_str()?, own.port_or_known_default()?, 9870, &self.user).filter(|_| is_ours)
    }

    fn url_of(&self, path: &str) -> String {
        let own = Url::parse(&self.url).ok();
        url_of_server(
            "webhdfs",
            own.as_ref().and_then(Url::host_str).unwrap_or_default(),
            own.as_ref().and_then(Url::port),
            path,
        )
    }

    fn top(&self) -> String {
        String::new()
    }

    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
        let base = web::parse_url(access, &self.url)?;
        let origins = self.origins.iter().map(|origin| web::parse_url(access, origin)).chain([Ok(base.clone())]);
        let origins = origins.collect::<Result<_, _>>()?;
        let exchange = Exchange::new(access, &self.ca_file, self.proxy.as_ref(), self.timeout).await?;
        Ok(Arc::new(Hdfs { settings: self.clone(), base, origins, exchange }))
    }
}

struct Hdfs {
    settings: WebHdfs,
    base: Url,
    origins: Vec<Url>,
    exchange: Exchange,
}

impl Hdfs {
    fn lists(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        self.origins.iter().any(|origin| {
            let listed = origin.host_str().unwrap_or_default();
            let is_host = listed == host || (listed.starts_with("*.") && host.ends_with(&listed[1..]));
            is_host && origin.scheme() == url.scheme() && origin.port_or_known_default() == url.port_or_known_default()
        })
    }

    /// The name node answers a read or a write with the address of a data node, and a file is sent only there.
    async fn call(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        file: Option<(&Path, u64)>,
    ) -> Result<Bytes, Fault> {
        let (access, settings) = (self.access(), &self.settings);
        let token = access.secret_or_empty(settings.delegation_token.as_ref()).await?;
        let password = access.secret_or_empty(settings.password.as_ref()).await?;
        let (token, password) = (token.expose_secret(), password.expose_secret());
        let mut url = self.base.clone();
        let start = self.base.path().trim_end_matches('/').trim_end_matches("/webhdfs/v1");
        url.set_path(&format!("{start}/webhdfs/v1/{}", escaped(path)));
        let login = if token.is_empty() { ("user.name", &*settings.user) } else { ("delegation", token) };
        url.query_pairs_mut().extend_pairs(query).extend_pairs(Some(login).filter(|(_, value)| !value.is_empty()));

        for hop in 0..=MOST_REDIRECTS {
            let holds = |secret: &str| Spellings::of(secret).unmistakable().any(|text| url.as_str().contains(text));
            let is_listed = self.lists(&url);
            let is_weaker = self.base.scheme() == "https" && url.scheme() != "https";
            if !is_listed
                && (is_weaker
                    || holds(token)
                    || holds(password)
                    || url.query_pairs().any(|(name, _)| name == "delegation"))
            {
                let origin = url.origin().ascii_serialization();
                let problem =
                    access.problem(format!("the name node leads to {origin}, which the account does not list"));
                return Err(problem
                    .advise("If it is a data node of this cluster, add it to the account's origins.")
                    .into());
            }
            let mut request = self.exchange.client.request(method.clone(), url.clone());
            if is_listed && !password.is_empty() {
                request = request.basic_auth(&settings.user, Some(password));
            }
            let mut payload = None;
            if let Some((file, size)) = file.filter(|_| hop > 0) {
                let file = tokio::fs::File::open(file).await.map_err(Fault::local)?;
                payload = Some((ReaderStream::with_capacity(file, 256 << 10).boxed(), size));
                request = request.header(CONTENT_TYPE, "application/octet-stream");
            }
            let request = request.build().map_err(|error| web::diagnose(access, error))?;
            let reply = self.exchange.send(request, payload).await?;
            match reply.header("location").and_then(|next| url.join(next).ok()) {
                Some(next) if reply.status.is_redirection() => url = next,
                _ if reply.status.is_success() => return Ok(reply.body),
                _ => return Err(self.refusal(reply.status, &reply.body)),
            }
        }
        Err(access.problem("the server redirects without end").into())
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Fault {
        let said: Value = serde_json::from_slice(body).unwrap_or_default();
        match said["RemoteException"]["message"].as_str() {
            None if status == StatusCode::NOT_FOUND => self.is_no_hdfs(),
            message => self.exchange.refusal(status, message.unwrap_or_default()),
        }
    }

    fn is_no_hdfs(&self) -> Fault {
        let problem = self.access().problem(format!("{} does not answer as WebHDFS does", web::shown(&self.base)));
        problem.advise("Check the account's URL.").into()
    }

    async fn ask(&self, path: &str, operation: &str) -> Result<Option<Value>, Fault> {
        let body = unless_missing(self.call(Method::GET, path, &[("op", operation)], None).await)?;
        body.map(|body| serde_json::from_slice(&body).map_err(|_| self.is_no_hdfs())).transpose()
    }

    /// Hadoop says that some changes failed with a reply of success that holds `false`.
    async fn change(&self, method: Method, path: &str, query: &[(&str, &str)], refused: Fault) -> Result<(), Fault> {
        let said: Value = serde_json::from_slice(&self.call(method, path, query, None).await?).unwrap_or_default();
        if said["boolean"] == false { Err(refused) } else { Ok(()) }
    }

    fn entry_of(&self, status: &Value) -> Result<Entry, Fault> {
        Ok(Entry {
            name: status["pathSuffix"].as_str().unwrap_or_default().into(),
            is_folder: status["type"] == "DIRECTORY",
            size: status["length"].as_u64().ok_or_else(|| self.is_no_hdfs())?,
            modified: status["modificationTime"]
                .as_u64()
                .and_then(|time| UNIX_EPOCH.checked_add(Duration::from_millis(time))),
            tag: None,
        })
    }
}

#[async_trait]
impl Store for Hdfs {
    async fn list(&self, folder: &str, _: &str, _: bool) -> Result<Vec<Entry>, Fault> {
        let Some(said) = self.ask(folder, "LISTSTATUS").await? else { return Ok(Vec::new()) };
        let statuses = said["FileStatuses"]["FileStatus"].as_array().ok_or_else(|| self.is_no_hdfs())?;
        statuses.iter().map(|status| self.entry_of(status)).collect()
    }

    async fn stat(&self, path: &str) -> Result<Option<Entry>, Fault> {
        self.ask(path, "GETFILESTATUS").await?.map(|said| self.entry_of(&said["FileStatus"])).transpose()
    }

    async fn read(&self, path: &str, _: &Stamp, range: Range<u64>) -> Result<Bytes, Fault> {
        let (offset, length) = (range.start.to_string(), (range.end - range.start).to_string());
        self.call(Method::GET, path, &[("op", "OPEN"), ("offset", &offset), ("length", &length)], None).await
    }

    fn upload(self: Arc<Self>, path: &str) -> Box<dyn Upload> {
        tree::upload(self, path)
    }

    async fn relocate(&self, from: &str, to: &str, _: u64) -> Result<bool, Fault> {
        tree::relocate(self, from, to).await
    }

    async fn delete(&self, path: &str) -> Result<(), Fault> {
        self.change(Method::DELETE, path, &[("op", "DELETE")], Fault::missing(self.access())).await
    }
}

#[async_trait]
impl Tree for Hdfs {
    fn access(&self) -> &Access {
        &self.exchange.access
    }

    async fn put(&self, path: &str, file: &Path, size: u64, replaced: &str) -> Result<(), Fault> {
        let earlier = self.ask(replaced, "GETFILESTATUS").await?.unwrap_or_default();
        let mut query = vec![("op", "CREATE"), ("overwrite", "true")];
        query.extend(earlier["FileStatus"]["permission"].as_str().map(|permission| ("permission", permission)));
        self.call(Method::PUT, path, &query, Some((file, size))).await.map(drop)
    }

    async fn make_folder(&self, path: &str) -> Result<(), Fault> {
        let refused = self.access().problem(format!("the folder /{path} could not be made"));
        self.change(Method::PUT, path, &[("op", "MKDIRS")], refused.into()).await
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        let to = format!("/{to}");
        let refused = self.access().problem(format!("the file could not be renamed to {to}"));
        let query = [("op", "RENAME"), ("destination", &to), ("renameoptions", "OVERWRITE")];
        self.change(Method::PUT, from, &query, refused.into()).await
    }
}
