//! Amazon S3, and stores that speak its protocol.

use std::sync::Arc;

use async_trait::async_trait;
use object_store::{
    CredentialProvider,
    aws::{AmazonS3, AmazonS3Builder, AwsAuthorizer, AwsCredential},
};
use reqwest::{Method, header::CONTENT_LENGTH};
use secrecy::ExposeSecret;
use weft_model::{Diagnostic, account::S3, location::Location};

use super::{
    Fit, Site, Store,
    exchange::Exchange,
    fault::Fault,
    joined,
    objects::{Objects, Service, no_retries},
    relay::{carrying, elements, escaped},
};
use crate::{Access, web};

/// One request copies no more.
const LARGEST_COPY: u64 = 5 << 30;

#[async_trait]
impl Site for S3 {
    fn fit(&self, url: &Location) -> Option<Fit> {
        let is_name = url.host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let is_ours = matches!(&*url.scheme, "s3" | "s3a") && is_name && !url.host.starts_with('.');
        match &*self.bucket {
            "" => is_ours.then_some(Fit::Loose),
            bucket => (is_ours && url.host == bucket).then_some(Fit::Exact),
        }
    }

    fn path_of(&self, url: &Location) -> String {
        joined(&url.host, &url.path)
    }

    fn url_of(&self, path: &str) -> String {
        format!("s3://{path}")
    }

    fn top(&self) -> String {
        self.bucket.clone()
    }

    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
        let region = if self.region.is_empty() { "us-east-1" } else { &self.region };
        let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_graphic() && !"/#?@".contains(c));
        if !is_plain(region) || !self.access_key_id.chars().all(|c| c.is_ascii_graphic()) {
            return Err(access.problem("the region or the access key ID holds a character that it cannot"));
        }
        if self.access_key_id.is_empty() != self.secret_key.is_none() {
            let problem = access.problem("an access key ID and a secret key go together");
            return Err(problem.advise("Give both, or neither for a public bucket."));
        }
        let endpoint = match self.endpoint.trim().trim_end_matches('/') {
            "" => format!("https://s3.{region}.amazonaws.com"),
            endpoint => endpoint.into(),
        };
        web::parse_url(access, &endpoint)?;
        let exchange = Exchange::new(access, &self.ca_file, self.proxy.as_ref(), self.timeout).await?;
        Ok(Arc::new(Objects(Buckets { settings: Arc::new(self.clone()), region: region.into(), endpoint, exchange })))
    }
}

#[derive(Clone, Debug)]
struct Buckets {
    settings: Arc<S3>,
    region: String,
    endpoint: String,
    exchange: Exchange,
}

impl Buckets {
    async fn credential(&self) -> Result<AwsCredential, Diagnostic> {
        let access = &self.exchange.access;
        let secret_key = access.secret_or_empty(self.settings.secret_key.as_ref()).await?.expose_secret().into();
        let token = access.secret_or_empty(self.settings.session_token.as_ref()).await?;
        if !token.expose_secret().chars().all(|c| c.is_ascii_graphic()) {
            return Err(access.problem("the session token holds a character that it cannot"));
        }
        let token = Some(token.expose_secret().to_owned()).filter(|token| !token.is_empty());
        Ok(AwsCredential { key_id: self.settings.access_key_id.clone(), secret_key, token })
    }

    fn is_public(&self) -> bool {
        self.settings.access_key_id.is_empty()
    }

    async fn send(&self, method: Method, path: &str, copied: Option<&str>) -> Result<String, Fault> {
        let mut request = self.exchange.bare_request(method, &format!("{}/{}", self.endpoint, escaped(path)))?;
        if let Some(source) = copied {
            request.headers_mut().insert("x-amz-copy-source", escaped(source).parse().expect("it is escaped"));
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        if !self.is_public() {
            let signed =
                AwsAuthorizer::new(&self.credential().await?, "s3", &self.region).try_authorize(&mut request, None);
            signed.map_err(|error| super::objects::fault_of(&self.exchange, error))?;
        }
        Ok(String::from_utf8_lossy(&self.exchange.relay(request).await?.body).into())
    }
}

#[async_trait]
impl CredentialProvider for Buckets {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.credential().await.map(Arc::new).map_err(|problem| carrying(problem.into()))
    }
}

#[async_trait]
impl Service for Buckets {
    type Container = AmazonS3;

    fn exchange(&self) -> &Exchange {
        &self.exchange
    }

    /// It is always given credentials: with none, the library would ask this computer's metadata address.
    fn container(&self, name: &str) -> object_store::Result<AmazonS3> {
        AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_region(&self.region)
            .with_endpoint(&self.endpoint)
            .with_credentials(Arc::new(self.clone()))
            .with_skip_signature(self.is_public())
            .with_http_connector(self.exchange.clone())
            .with_retry(no_retries())
            .build()
    }

    async fn containers(&self) -> Result<Vec<String>, Fault> {
        Ok(elements(&self.send(Method::GET, "", None).await?, "Name").map(String::from).collect())
    }

    /// A copy that fails once it has begun is answered with success, and an error in the body.
    async fn copy(&self, from: &str, to: &str, size: u64) -> Result<bool, Fault> {
        Ok(size <= LARGEST_COPY && self.send(Method::PUT, to, Some(from)).await?.contains("</CopyObjectResult>"))
    }

    async fn delete(&self, path: &str) -> Result<(), Fault> {
        self.send(Method::DELETE, path, None).await.map(drop)
    }
}
