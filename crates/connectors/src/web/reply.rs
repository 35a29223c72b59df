//! A reply, spooled to a file with the request's secrets masked.

use std::{
    io::{self, BufWriter, Write},
    time::{Duration, SystemTime},
};

use reqwest::{
    Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER},
};
use tempfile::{NamedTempFile, TempPath};
use tokio::time::timeout;
use url::Url;
use weft_formats::read::SourceFile;
use weft_model::{
    Diagnostic,
    account::http::is_credential,
    format::{Format, extension_of},
};

use super::{Api, Request, Unanswered, diagnose, shown};
use crate::secrets::{Spellings, masked};

/// How much of a body's start tells its format.
const START_BYTES: usize = 512;
/// Room for the label before a short secret.
const LABEL_BYTES: usize = 32;
/// How the formats start that are no text, and the extension of each.
const SIGNATURES: [(&[u8], &str); 5] = [
    (b"PAR1", "parquet"),
    (b"PK\x03\x04", "xlsx"),
    (b"\xd0\xcf\x11\xe0", "xls"),
    (b"\x1f\x8b", "gz"),
    (b"\x28\xb5\x2f\xfd", "zst"),
];

#[derive(Clone, Copy)]
pub struct Limits {
    /// How long the server may send nothing.
    pub silence: Duration,
    pub most_bytes: u64,
    /// Whether to mask short secrets too, at the risk of masking data that looks like one.
    pub masks_all: bool,
}

pub struct Reply {
    /// Where it came from, after any redirect.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub file: TempPath,
    /// The charset that it declares, unless that is UTF-8.
    pub encoding: Option<String>,
    pub had_secret: bool,
    /// Whether it holds nothing but white space.
    pub is_blank: bool,
    format: Option<Format>,
    compression: Option<&'static str>,
}

/// A request that gave no reply to read.
pub struct Failed {
    pub unanswered: Unanswered,
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
}

impl From<Unanswered> for Failed {
    fn from(unanswered: Unanswered) -> Self {
        Self { unanswered, status: None, retry_after: None }
    }
}

fn failed(problem: Diagnostic, is_passing: bool) -> Failed {
    Unanswered { problem, was_sent: true, is_passing }.into()
}

impl Api {
    /// Sends the request once, and spools a successful reply.
    pub async fn download(&self, request: &Request, limits: Limits) -> Result<Reply, Failed> {
        let silent = |_| {
            let cause = format!("{} did not answer within {} s", shown(&request.url), limits.silence.as_secs());
            failed(self.access.problem(cause).advise("Raise the step's timeout, if the server is just slow."), true)
        };
        let mut response = timeout(limits.silence, self.send(request)).await.map_err(silent)??;
        let status = response.status();
        if !status.is_success() {
            let (retry_after, is_passing) =
                (retry_after(&response), matches!(status.as_u16(), 408 | 429 | 500 | 502..=504));
            return Err(Failed {
                status: Some(status),
                retry_after,
                ..failed(self.refusal(response).await, is_passing)
            });
        }
        let mut secrets = self.secrets().await.map_err(|problem| failed(problem, false))?;
        secrets.extend(request.credentials().map(Spellings::of));
        let no_room = |error| failed(self.access.failure("the reply cannot be put aside on disk", &error), false);
        let mut spool = Spool::new(secrets, limits.masks_all).map_err(no_room)?;
        let lost = |error: reqwest::Error| failed(diagnose(&self.access, error.with_url(request.url.clone())), true);
        while let Some(chunk) = timeout(limits.silence, response.chunk()).await.map_err(silent)?.map_err(lost)? {
            spool.push(&chunk).map_err(no_room)?;
            if spool.bytes > limits.most_bytes {
                let cause =
                    format!("the reply of {} has more than {} MiB", shown(&request.url), limits.most_bytes >> 20);
                return Err(failed(self.access.problem(cause).advise("Ask for less at a time."), false));
            }
        }
        spool.finish(response).map_err(no_room)
    }
}

impl Request {
    /// The values of its own headers that hold credentials, without a scheme such as `Bearer`.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        let private = self.headers.iter().filter(|(name, _)| is_credential(name.as_str()));
        private.filter_map(|(_, value)| value.to_str().ok()?.split_whitespace().last())
    }
}

/// In seconds, or as a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
}

struct Spool {
    file: BufWriter<NamedTempFile>,
    secrets: Vec<Spellings>,
    /// The end of what has come, which may be the start of a secret.
    pending: Vec<u8>,
    start: Vec<u8>,
    bytes: u64,
    had_secret: bool,
}

impl Spool {
    fn new(secrets: Vec<Spellings>, masks_all: bool) -> io::Result<Self> {
        let secrets = secrets.into_iter().map(|secret| secret.for_data(masks_all)).collect();
        let file = BufWriter::new(NamedTempFile::new()?);
        Ok(Self { file, secrets, pending: Vec::new(), start: Vec::new(), bytes: 0, had_secret: false })
    }

    fn signature(&self) -> Option<&'static str> {
        SIGNATURES.iter().find(|(start, _)| self.start.starts_with(start)).map(|(_, extension)| *extension)
    }

    fn push(&mut self, chunk: &[u8]) -> io::Result<()> {
        self.start.extend(chunk.iter().take(START_BYTES - self.start.len()));
        self.bytes += chunk.len() as u64;
        self.pending.extend_from_slice(chunk);
        if let Some(masked) = self.signature().is_none().then(|| masked(&self.pending, &self.secrets)).flatten() {
            (self.pending, self.had_secret) = (masked, true);
        }
        let held = self.secrets.iter().map(Spellings::longest).max().unwrap_or_default() + LABEL_BYTES;
        let done = self.pending.len().saturating_sub(held);
        self.file.write_all(&self.pending[..done]).map(|()| _ = self.pending.drain(..done))
    }

    fn finish(mut self, mut response: Response) -> io::Result<Reply> {
        self.file.write_all(&self.pending)?;
        let headers = std::mem::take(response.headers_mut());
        let kind = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_lowercase();
        let charset =
            kind.split(';').find_map(|part| part.trim().strip_prefix("charset=")).map(|it| it.trim_matches('"'));
        let signature = self.signature();
        let text = self.start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.start).trim_ascii();
        Ok(Reply {
            format: signature.and_then(Format::of_extension).or_else(|| format_of(&kind, response.url(), text)),
            compression: signature.filter(|extension| Format::of_extension(extension).is_none()),
            encoding: charset.filter(|name| !matches!(*name, "utf-8" | "utf8" | "us-ascii")).map(String::from),
            is_blank: text.is_empty() && self.bytes <= START_BYTES as u64,
            had_secret: self.had_secret,
            url: response.url().clone(),
            status: response.status(),
            headers,
            file: self.file.into_inner()?.into_temp_path(),
        })
    }
}

/// By the content type, then the URL's extension, then the first character.
fn format_of(content_type: &str, url: &Url, start: &[u8]) -> Option<Format> {
    const WORDS: [(&str, Format); 6] = [
        ("ndjson", Format::Jsonl),
        ("jsonl", Format::Jsonl),
        ("json", Format::Json),
        ("xml", Format::Xml),
        ("csv", Format::Csv),
        ("tab-separated", Format::Csv),
    ];
    let declared = WORDS.iter().find(|(word, _)| content_type.contains(word)).map(|(_, format)| *format);
    let by_start = match start.first() {
        Some(b'{' | b'[') => Some(Format::Json),
        // Such as a login page in the place of the data.
        Some(b'<') if content_type.contains("html") && !start.starts_with(b"<?xml") => return None,
        Some(b'<') => Some(Format::Xml),
        _ => None,
    };
    declared.or_else(|| Format::of_extension(&extension_of(url.path()).0)).or(by_start)
}

impl Reply {
    /// The reply as a file to read, unless nothing tells its format. `chosen` wins over the reply's own word.
    pub fn source(&self, chosen: Option<Format>, number: usize) -> Option<SourceFile> {
        let compression = self.compression.map(|extension| format!(".{extension}")).unwrap_or_default();
        let extension = chosen.or(self.format)?.extension();
        let name = format!("{}, reply-{number}.{extension}{compression}", shown(&self.url));
        Some(SourceFile::local(self.file.to_path_buf(), name))
    }
}
