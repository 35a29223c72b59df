//! Sends the requests of `object_store` through Weft's own client, and puts their failures in plain words.

use async_trait::async_trait;
use futures::{StreamExt, stream};
use object_store::{
    ClientOptions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody, HttpResponse,
        HttpResponseBody, HttpService,
    },
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, Request};

use super::{
    exchange::{Exchange, Reply},
    fault::Fault,
};
use crate::web;

/// Sending this much counts as a sign of life.
const SLICE: usize = 256 << 10;

impl HttpConnector for Exchange {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Exchange {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let reply = self.relay(request).await.map_err(|fault| HttpError::new(HttpErrorKind::Unknown, fault))?;
        let mut response = HttpResponse::new(reply.body.into());
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        Ok(response)
    }
}

impl Exchange {
    /// For the few operations that the library lacks.
    pub fn bare_request(&self, method: Method, url: &str) -> Result<HttpRequest, Fault> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.parse().map_err(|_| self.access.problem("the endpoint is not a URL"))?;
        *request.method_mut() = method;
        Ok(request)
    }

    /// Any status but success is a fault.
    pub async fn relay(&self, request: HttpRequest) -> Result<Reply, Fault> {
        let (head, body) = request.into_parts();
        let mut request = Request::new(head.method, web::parse_url(&self.access, &head.uri.to_string())?);
        *request.headers_mut() = head.headers;
        let body = HttpResponseBody::new(body).bytes().await.unwrap_or_default();
        let length = body.len();
        let slices = (0..length).step_by(SLICE).map(move |start| Ok(body.slice(start..length.min(start + SLICE))));
        let reply = self.send(request, (length > 0).then(|| (stream::iter(slices).boxed(), length as u64))).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        // The rest of the body may repeat the request, with its credentials.
        let text = String::from_utf8_lossy(&reply.body);
        let code = reply.header("x-ms-error-code").or(elements(&text, "Code").next()).unwrap_or_default();
        let missing = |what: &str| {
            self.access
                .problem(format!("the {what} does not exist"))
                .advise(format!("Check its name, or create the {what}."))
        };
        Err(match (code, reply.header("x-amz-bucket-region")) {
            ("ContainerNotFound", _) => missing("container").into(),
            ("NoSuchBucket", _) => missing("bucket").into(),
            (_, Some(region)) if matches!(reply.status.as_u16(), 301 | 400) => {
                let problem = self.refusal(reply.status, code).problem;
                problem.advise(format!("Check that the account's region is {region}.")).into()
            }
            _ => {
                let words = [code].into_iter().chain(elements(&text, "Message").take(1)).collect::<Vec<_>>();
                self.refusal(reply.status, &words.join(", "))
            }
        })
    }
}

/// The texts of the elements of one name, in a reply too plain to need a parser.
pub(super) fn elements<'a>(xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let texts: Vec<_> = xml.split(&format!("<{name}>")).skip(1).filter_map(|rest| rest.split('<').next()).collect();
    texts.into_iter()
}

/// A path as it stands in a URL.
pub(super) fn escaped(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, RESERVED).to_string()
}

/// The library's error for a fault in getting credentials.
pub(super) fn carrying(fault: Fault) -> object_store::Error {
    object_store::Error::Generic { store: "", source: Box::new(fault) }
}
