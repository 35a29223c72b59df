//! Azure Blob Storage, and Data Lake Gen2 through the same blob service.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use object_store::{
    CredentialProvider,
    azure::{AzureAccessKey, AzureAuthorizer, AzureCredential, MicrosoftAzure, MicrosoftAzureBuilder},
};
use reqwest::{Method, header::CONTENT_LENGTH};
use secrecy::ExposeSecret;
use url::form_urlencoded;
use weft_model::{
    Diagnostic,
    account::{AzureStorage, azure_storage::AzureSignIn},
    location::Location,
};

use super::{
    Fit, Site, Store,
    exchange::{Exchange, Reply},
    fault::Fault,
    joined,
    objects::{Objects, Service, no_retries},
    relay::{carrying, elements, escaped},
};
use crate::{Access, secrets, web};

const SCOPE: &str = "https://storage.azure.com/.default";

#[async_trait]
impl Site for AzureStorage {
    /// The URL's host only picks the account. Requests go where the account says.
    fn fit(&self, url: &Location) -> Option<Fit> {
        let is_ours = matches!(&*url.scheme, "abfss" | "abfs" | "wasbs" | "wasb")
            && url.host.split('.').next()?.eq_ignore_ascii_case(&self.storage_account);
        match &*self.container {
            "" => is_ours.then_some(Fit::Loose),
            container => (is_ours && self.path_of(url).split('/').next()? == container).then_some(Fit::Exact),
        }
    }

    fn path_of(&self, url: &Location) -> String {
        joined(url.user.as_deref().unwrap_or_default(), &url.path)
    }

    fn url_of(&self, path: &str) -> String {
        let (container, rest) = path.split_once('/').unwrap_or((path, ""));
        let at = if container.is_empty() { "" } else { "@" };
        format!("abfss://{container}{at}{}.dfs.core.windows.net/{rest}", self.storage_account)
    }

    fn top(&self) -> String {
        self.container.clone()
    }

    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
        if !self.storage_account.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(access
                .problem("a storage account's name has only letters and digits")
                .advise("Give the name alone."));
        }
        web::parse_url(access, &self.service_url())?;
        let exchange = Exchange::new(access, &self.ca_file, self.proxy.as_ref(), self.timeout).await?;
        Ok(Arc::new(Objects(Azure { settings: Arc::new(self.clone()), exchange })))
    }
}

#[derive(Clone, Debug)]
struct Azure {
    settings: Arc<AzureStorage>,
    exchange: Exchange,
}

impl Azure {
    async fn credential(&self) -> Result<AzureCredential, Diagnostic> {
        let access = &self.exchange.access;
        Ok(match &self.settings.sign_in {
            AzureSignIn::Key { key } => {
                let key = AzureAccessKey::try_new(access.secret_or_empty(key.as_ref()).await?.expose_secret());
                let malformed =
                    |_| access.problem("the key is not in Base64").advise("Copy it again from the storage account.");
                AzureCredential::AccessKey(key.map_err(malformed)?)
            }
            AzureSignIn::Sas { token } => {
                let token = access.secret_or_empty(token.as_ref()).await?;
                // A `+` in a signature is itself.
                let query = token.expose_secret().rsplit('?').next().unwrap_or_default().replace('+', "%2B");
                let pairs: Vec<(String, String)> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
                let signature = pairs.iter().find(|(name, _)| name == "sig");
                let (_, signature) =
                    signature.ok_or_else(|| access.problem("the shared access signature has no `sig`"))?;
                secrets::conceal(signature.clone());
                AzureCredential::SASToken(pairs)
            }
            AzureSignIn::ServicePrincipal(principal) => {
                let token = web::entra_token(access, &self.exchange.client, principal, SCOPE).await?;
                AzureCredential::BearerToken(token.expose_secret().into())
            }
            AzureSignIn::Anonymous => AzureCredential::SASToken(Vec::new()),
        })
    }

    fn address(&self, rest: &str) -> String {
        format!("{}/{rest}", self.settings.service_url())
    }

    async fn send(&self, method: Method, rest: &str, copied: Option<&str>) -> Result<Reply, Fault> {
        let credential = self.credential().await?;
        let mut request = self.exchange.bare_request(method, &self.address(rest))?;
        request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        if let Some(path) = copied {
            let mut source = web::parse_url(&self.exchange.access, &self.address(&escaped(path)))?;
            if let AzureCredential::SASToken(pairs) = &credential {
                source.query_pairs_mut().extend_pairs(pairs);
            }
            request.headers_mut().insert("x-ms-copy-source", source.as_str().parse().expect("a URL is ASCII"));
        }
        let signed = AzureAuthorizer::new(&credential, &self.settings.storage_account).try_authorize(&mut request);
        signed.map_err(|error| super::objects::fault_of(&self.exchange, error))?;
        self.exchange.relay(request).await
    }
}

#[async_trait]
impl CredentialProvider for Azure {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        self.credential().await.map(Arc::new).map_err(|problem| carrying(problem.into()))
    }
}

#[async_trait]
impl Service for Azure {
    type Container = MicrosoftAzure;

    fn exchange(&self) -> &Exchange {
        &self.exchange
    }

    /// It is always given credentials: with none, the library would ask this computer's metadata address.
    fn container(&self, name: &str) -> object_store::Result<MicrosoftAzure> {
        MicrosoftAzureBuilder::new()
            .with_account(&self.settings.storage_account)
            .with_endpoint(self.settings.service_url())
            .with_container_name(name)
            .with_credentials(Arc::new(self.clone()))
            .with_http_connector(self.exchange.clone())
            .with_retry(no_retries())
            .build()
    }

    async fn containers(&self) -> Result<Vec<String>, Fault> {
        let (mut names, mut query) = (Vec::new(), "?comp=list".to_owned());
        loop {
            let reply = self.send(Method::GET, &query, None).await?;
            let text = String::from_utf8_lossy(&reply.body);
            names.extend(elements(&text, "Name").map(String::from));
            match elements(&text, "NextMarker").find(|marker| !marker.is_empty()) {
                Some(marker) => query = format!("?comp=list&marker={}", escaped(marker)),
                None => return Ok(names),
            }
        }
    }

    /// A copy may go on after its request has been answered, and the library would not wait for it.
    async fn copy(&self, from: &str, to: &str, _: u64) -> Result<bool, Fault> {
        let mut reply = self.send(Method::PUT, &escaped(to), Some(from)).await?;
        while reply.header("x-ms-copy-status") == Some("pending") {
            tokio::time::sleep(Duration::from_millis(250)).await;
            reply = self.send(Method::HEAD, &escaped(to), None).await?;
        }
        Ok(reply.header("x-ms-copy-status") == Some("success"))
    }

    /// The library deletes by a batch request, which not every signature allows.
    async fn delete(&self, path: &str) -> Result<(), Fault> {
        self.send(Method::DELETE, &escaped(path), None).await.map(drop)
    }
}
