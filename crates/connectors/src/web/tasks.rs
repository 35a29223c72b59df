//! The tasks of another Weft server.

use bytes::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Method,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue},
};
use std::io::Write;
use tempfile::NamedTempFile;
use weft_model::{
    Diagnostic,
    account::Connection,
    task::protocol::{API, ARROW, ErrorReply, ListedTask, RUN_HEADER, TaskList},
};

use super::{Api, LOGIN_TIMEOUT, Request, Unanswered, diagnose};
use crate::Access;

pub struct Tasks(Api);

/// A call that succeeded.
pub struct Called {
    /// The run's id on that server.
    pub run: String,
    /// An Arrow stream if `has_rows`, and else the run's status.
    pub reply: NamedTempFile,
    pub has_rows: bool,
}

impl Tasks {
    pub async fn open(access: &Access) -> Result<Self, Diagnostic> {
        let Connection::WeftServer(server) = &access.connection else {
            return Err(access.problem("it is no Weft server"));
        };
        Api::with(access, server.as_api()).await.map(Self)
    }

    /// Those that the token may call.
    pub async fn list(&self) -> Result<Vec<ListedTask>, Diagnostic> {
        let access = &self.0.access;
        let listed = async {
            let response =
                self.send(&Request::new(Method::GET, self.0.url(API)?)).await.map_err(|failed| failed.problem)?;
            response
                .json::<TaskList>()
                .await
                .map_err(|_| access.problem("this is no Weft server").advise("Check the URL."))
        };
        let listed = tokio::time::timeout(LOGIN_TIMEOUT, listed).await;
        Ok(listed.map_err(|_| access.problem("the server did not answer in time"))??.tasks)
    }

    /// `rows` is an Arrow stream. The other server keeps the time limit.
    pub async fn call(
        &self,
        task: &str,
        path: &str,
        parameters: &[(String, String)],
        rows: Option<Bytes>,
    ) -> Result<Called, Unanswered> {
        let parts = [task].into_iter().chain(path.split('/').filter(|part| !["", ".", ".."].contains(part)));
        let parts: Vec<String> = parts.map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string()).collect();
        let method = if rows.is_some() { Method::POST } else { Method::GET };
        let mut request = Request::new(method, self.0.url(&format!("{API}/{}", parts.join("/")))?);
        parameters.iter().for_each(|(name, value)| request.set_query(name, Some(value)));
        request.headers.extend([ACCEPT, CONTENT_TYPE].map(|name| (name, HeaderValue::from_static(ARROW))));
        request.body = rows.unwrap_or_default();

        let mut response = self.send(&request).await?;
        let header = |name: &str| {
            response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
        };
        let (run, has_rows, access) = (header(RUN_HEADER), header(CONTENT_TYPE.as_str()) == ARROW, &self.0.access);
        let no_room = |error| after_sending(access.failure("the reply cannot be put aside on disk", &error));
        let mut reply = NamedTempFile::new().map_err(no_room)?;
        while let Some(piece) = response
            .chunk()
            .await
            .map_err(|error| after_sending(diagnose(access, error.with_url(request.url.clone()))))?
        {
            reply.write_all(&piece).map_err(no_room)?;
        }
        Ok(Called { run, reply, has_rows })
    }

    async fn send(&self, request: &Request) -> Result<reqwest::Response, Unanswered> {
        let response = self.0.send(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let told = response.json::<ErrorReply>().await.ok();
        let told = told
            .map(|told| format!(": {}{}", told.error, told.run.map(|run| format!(" (run {run})")).unwrap_or_default()));
        let problem = self.0.access.problem(format!("the server answered {status}{}", told.unwrap_or_default()));
        // With 503, a server says that it has not started the run.
        Err(Unanswered { problem, was_sent: status != 503, is_passing: status == 503 })
    }
}

fn after_sending(problem: Diagnostic) -> Unanswered {
    Unanswered { problem, was_sent: true, is_passing: false }
}
