//! FTP, with or without TLS.

mod pool;

use std::{ops::Range, path::Path, sync::Arc, time::SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::NaiveDateTime;
use futures::{TryFutureExt, TryStreamExt};
use suppaftp::{FtpError, Status, list::ListParser};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;
use weft_formats::read::Stamp;
use weft_model::{
    Diagnostic,
    account::{Ftp, ftp::FtpEncryption},
    location::Location,
};

use self::pool::{Pool, Session, port_of};
use super::{
    Entry, Fit, Site, Store, Upload,
    fault::Fault,
    fit_of_server, joined,
    tree::{self, Tree},
    url_of_server,
};
use crate::Access;

#[async_trait]
impl Site for Ftp {
    fn fit(&self, url: &Location) -> Option<Fit> {
        let is_ours = url.scheme == "ftp" || (url.scheme == "ftps" && self.encryption != FtpEncryption::None);
        fit_of_server(url, &self.host, port_of(self), 21, &self.user).filter(|_| is_ours)
    }

    fn url_of(&self, path: &str) -> String {
        url_of_server(if self.encryption == FtpEncryption::None { "ftp" } else { "ftps" }, &self.host, self.port, path)
    }

    fn top(&self) -> String {
        "~".into()
    }

    fn lanes(&self) -> usize {
        1
    }

    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
        Ok(Arc::new(Pool::new(access, self)))
    }
}

fn time_of(text: &str) -> Option<SystemTime> {
    Some(NaiveDateTime::parse_from_str(text.get(..14)?, "%Y%m%d%H%M%S").ok()?.and_utc().into())
}

/// A line of MLST or MLSD (RFC 3659). With no entry, it is a link or lacks facts, and has to be probed.
fn read_facts(line: &str) -> (&str, Option<Entry>) {
    let (facts, name) = line.split_once(' ').unwrap_or(("", line));
    let facts = facts.to_lowercase();
    let fact = |wanted: &str| facts.split(';').find_map(|fact| fact.strip_prefix(wanted)?.strip_prefix('='));
    match (fact("type"), fact("size").and_then(|size| size.parse().ok())) {
        (Some("cdir" | "pdir"), _) => (".", Some(Entry::folder("."))),
        (Some("dir"), _) => (name, Some(Entry::folder(name))),
        (Some("file"), Some(size)) => (
            name,
            Some(Entry { name: name.into(), size, modified: fact("modify").and_then(time_of), ..Entry::default() }),
        ),
        _ => (name, None),
    }
}

impl Pool {
    /// Asks with the commands that every server has.
    async fn probe(&self, session: &mut Session, path: &str) -> Result<Option<Entry>, Fault> {
        let (path, control) = (session.on_server(path), &mut session.control);
        if self.found(control.cwd(&path)).await?.is_some() {
            return Ok(Some(Entry::folder("")));
        }
        let Some(size) = self.found(control.size(&path)).await? else { return Ok(None) };
        let time = self.found(control.custom_command(format!("MDTM {path}"), &[Status::File])).await?;
        let modified = time.and_then(|reply| time_of(String::from_utf8_lossy(&reply.body).get(4..)?));
        Ok(Some(Entry { size: size as u64, modified, ..Entry::default() }))
    }

    /// The names in the working folder, each with its entry if the listing gives that exactly.
    async fn names(&self, session: &mut Session) -> Result<Vec<(String, Option<Entry>)>, Fault> {
        if session.has_facts {
            let lines = self.timed(session.control.mlsd(None)).await?;
            return Ok(lines.iter().map(|line| read_facts(line)).map(|(name, entry)| (name.into(), entry)).collect());
        }
        let lines = self.timed(session.control.list(None)).await?;
        let read = |line: &String| -> Result<_, Fault> {
            let file = ListParser::parse_posix(line).or_else(|_| ListParser::parse_dos(line));
            let file = file.map_err(|_| self.access.problem(format!("the server's listing cannot be read: {line}")))?;
            Ok((file.name().into(), file.is_directory().then(|| Entry::folder(file.name()))))
        };
        lines.iter().filter(|line| !line.starts_with("total ")).map(read).collect()
    }
}

#[async_trait]
impl Store for Pool {
    async fn list(&self, folder: &str, start: &str, _: bool) -> Result<Vec<Entry>, Fault> {
        let (mut lease, mut entries) = (self.lease(None).await?, Vec::new());
        let session = &mut lease.session;
        let path = session.on_server(folder);
        if self.found(session.control.cwd(path)).await?.is_some() {
            for (name, entry) in self.names(session).await? {
                if name.starts_with(start) && name != "." && name != ".." {
                    let entry =
                        if entry.is_some() { entry } else { self.probe(session, &joined(folder, &name)).await? };
                    entries.extend(entry.map(|entry| Entry { name, ..entry }));
                }
            }
        }
        lease.give_back();
        Ok(entries)
    }

    async fn stat(&self, path: &str) -> Result<Option<Entry>, Fault> {
        let mut lease = self.lease(None).await?;
        let session = &mut lease.session;
        let full = session.on_server(path);
        let line =
            if session.has_facts { self.found(session.control.mlst(Some(&full))).await? } else { Some(String::new()) };
        let entry = match line.map(|line| read_facts(&line).1) {
            Some(None) => self.probe(session, path).await?,
            known => known.flatten(),
        };
        lease.give_back();
        Ok(entry)
    }

    async fn read(&self, path: &str, version: &Stamp, range: Range<u64>) -> Result<Bytes, Fault> {
        let mut lease = self.lease(Some(&(path.into(), version.clone(), range.start))).await?;
        let session = &mut lease.session;
        let mut transfer = match session.paused.take() {
            Some((_, transfer)) => transfer,
            None => {
                let full = session.on_server(path);
                self.timed(session.control.resume_transfer(range.start as usize)).await?;
                self.timed(session.control.retr_as_stream(full)).await?
            }
        };
        // Asking for a byte more than there is reads up to the end.
        let wanted = range.end - range.start + u64::from(range.end == version.size);
        let (mut part, mut bytes) = ((&mut transfer).take(wanted), Vec::with_capacity(wanted as usize + 1));
        while self.timed(part.read_buf(&mut bytes).map_err(FtpError::Io)).await? > 0 {}
        if bytes.len() as u64 == wanted {
            session.paused = Some(((path.into(), version.clone(), range.start + wanted), transfer));
        } else {
            self.timed(transfer.finish()).await?;
        }
        lease.give_back();
        Ok(bytes.into())
    }

    fn upload(self: Arc<Self>, path: &str) -> Box<dyn Upload> {
        tree::upload(self, path)
    }

    async fn relocate(&self, from: &str, to: &str, _: u64) -> Result<bool, Fault> {
        tree::relocate(self, from, to).await
    }

    async fn delete(&self, path: &str) -> Result<(), Fault> {
        self.end_downloads(path);
        let mut lease = self.lease(None).await?;
        let full = lease.session.on_server(path);
        self.timed(lease.session.control.rm(full)).await.map(|()| lease.give_back())
    }
}

#[async_trait]
impl Tree for Pool {
    fn access(&self) -> &Access {
        &self.access
    }

    async fn put(&self, path: &str, file: &Path, _: u64, _: &str) -> Result<(), Fault> {
        let source = tokio::fs::File::open(file).await.map_err(Fault::local)?;
        let mut lease = self.lease(None).await?;
        let full = lease.session.on_server(path);
        let mut transfer = self.timed(lease.session.control.put_with_stream(full)).await?;
        let mut chunks = ReaderStream::with_capacity(source, 256 << 10);
        while let Some(chunk) = chunks.try_next().await.map_err(Fault::local)? {
            self.timed(transfer.write_all(&chunk).map_err(FtpError::Io)).await?;
        }
        self.timed(transfer.finish()).await.map(|()| lease.give_back())
    }

    async fn make_folder(&self, path: &str) -> Result<(), Fault> {
        let mut lease = self.lease(None).await?;
        let full = lease.session.on_server(path);
        self.timed(lease.session.control.mkdir(full)).await.map(|()| lease.give_back())
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        [from, to].into_iter().for_each(|path| self.end_downloads(path));
        let mut lease = self.lease(None).await?;
        let (from, to) = (lease.session.on_server(from), lease.session.on_server(to));
        self.timed(lease.session.control.rename(from, to)).await.map(|()| lease.give_back())
    }
}
