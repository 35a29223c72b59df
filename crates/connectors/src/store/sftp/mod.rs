//! Files over SSH. One connection carries many requests at once.

mod login;

use std::{ops::Range, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use russh::client::Handle;
use russh_sftp::{
    client::{RawSftpSession, error::Error},
    extensions,
    protocol::{FileAttributes, OpenFlags, SftpHandle, StatusCode},
};
use tokio::sync::{Mutex, Semaphore};
use tokio_util::io::ReaderStream;
use weft_formats::read::Stamp;
use weft_model::{Diagnostic, account::Sftp, location::Location};

use super::{
    Entry, Fit, Site, Store, Upload,
    fault::{Fault, unless_missing},
    fit_of_server, joined, patience,
    tree::{self, Tree},
    url_of_server,
};
use crate::Access;

/// What every server takes in one request.
const LEAST_CHUNK: u64 = 32 << 10;
const LARGEST_CHUNK: u64 = 128 << 10;
const CHUNKS_AT_ONCE: usize = 48;

#[async_trait]
impl Site for Sftp {
    fn fit(&self, url: &Location) -> Option<Fit> {
        fit_of_server(url, &self.host, self.port.unwrap_or(22), 22, &self.user).filter(|_| url.scheme == "sftp")
    }

    fn url_of(&self, path: &str) -> String {
        url_of_server("sftp", &self.host, self.port, path)
    }

    fn top(&self) -> String {
        "~".into()
    }

    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
        let server = format!("{}:{}", self.host, self.port.unwrap_or(22));
        Ok(Arc::new(Server { access: access.clone(), settings: self.clone(), server, session: Mutex::default() }))
    }
}

struct Server {
    access: Access,
    settings: Sftp,
    server: String,
    session: Mutex<Option<Arc<Session>>>,
}

struct Session {
    ssh: Handle<login::HostCheck>,
    sftp: RawSftpSession,
    can_replace: bool,
    chunk: u64,
    /// A request that waited behind too many others would time out.
    in_flight: Semaphore,
}

/// It is closed also when its transfer is cancelled.
struct OpenFile(Arc<Session>, Option<SftpHandle>);

impl OpenFile {
    fn handle(&self) -> SftpHandle {
        self.1.clone().unwrap_or_default()
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let (session, Some(handle)) = (self.0.clone(), self.1.take()) else { return };
        tokio::spawn(async move { session.sftp.close(handle).await });
    }
}

fn on_server(path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
        _ => format!("/{path}"),
    }
}

fn entry_of(name: &str, facts: &FileAttributes) -> Entry {
    Entry {
        name: name.into(),
        is_folder: facts.file_type().is_dir(),
        size: facts.len(),
        modified: facts.modified().ok(),
        tag: None,
    }
}

fn is_end(error: &Error) -> bool {
    matches!(error, Error::Status(status) if status.status_code == StatusCode::Eof)
}

impl Server {
    async fn session(&self) -> Result<Arc<Session>, Fault> {
        let mut slot = self.session.lock().await;
        if let Some(session) =
            slot.as_ref().filter(|session| !session.ssh.is_closed() && !session.in_flight.is_closed())
        {
            return Ok(session.clone());
        }
        let connected = tokio::time::timeout(patience(self.settings.timeout), self.connect()).await;
        let session = connected.map_err(|_| Fault::silent(&self.access, &self.server))??;
        Ok(slot.insert(Arc::new(session)).clone())
    }

    async fn connect(&self) -> Result<Session, Fault> {
        let ssh = login::connect(&self.access, &self.settings, &self.server).await?;
        let lost = |error| Fault::lost(&self.access, &self.server, error);
        let channel = ssh.channel_open_session().await.map_err(lost)?;
        channel.request_subsystem(true, "sftp").await.map_err(lost)?;
        let sftp = RawSftpSession::new(channel.into_stream());
        sftp.set_timeout(patience(self.settings.timeout).as_secs());
        let offered =
            sftp.init().await.map_err(|error| self.access.failure("the server offers no SFTP", &error))?.extensions;
        let limits = if offered.contains_key(extensions::LIMITS) { sftp.limits().await.ok() } else { None };
        let chunk =
            limits.map_or(0, |limits| limits.max_read_len.min(limits.max_write_len)).clamp(LEAST_CHUNK, LARGEST_CHUNK);
        let can_replace = offered.contains_key(extensions::POSIX_RENAME);
        Ok(Session { ssh, sftp, can_replace, chunk, in_flight: Semaphore::new(CHUNKS_AT_ONCE) })
    }

    /// Anything but the server's own refusal ends the session.
    fn fault(&self, session: &Session, error: Error) -> Fault {
        let Error::Status(status) = error else {
            session.in_flight.close();
            return match error {
                Error::Timeout => Fault::silent(&self.access, &self.server),
                _ => Fault::lost(&self.access, &self.server, "the session ended"),
            };
        };
        if status.status_code == StatusCode::NoSuchFile {
            return Fault::missing(&self.access);
        }
        let problem = self.access.problem(format!("{} refused: {}", self.server, status.error_message));
        problem.advise("Check the user's rights, and the server's free space.").into()
    }

    async fn open(&self, path: &str, flags: OpenFlags, facts: FileAttributes) -> Result<OpenFile, Fault> {
        let session = self.session().await?;
        let opened =
            session.sftp.open(on_server(path), flags, facts).await.map_err(|error| self.fault(&session, error))?;
        Ok(OpenFile(session, Some(opened.handle)))
    }

    async fn facts(&self, path: &str) -> Result<Option<FileAttributes>, Fault> {
        let session = self.session().await?;
        unless_missing(
            session
                .sftp
                .stat(on_server(path))
                .await
                .map(|facts| facts.attrs)
                .map_err(|error| self.fault(&session, error)),
        )
    }

    /// A server may give less than it was asked for.
    async fn read_chunk(&self, file: &OpenFile, range: Range<u64>) -> Result<Vec<u8>, Fault> {
        let (session, mut bytes) = (&file.0, Vec::new());
        let _turn = session.in_flight.acquire().await;
        while let position = range.start + bytes.len() as u64
            && position < range.end
        {
            match session.sftp.read(file.handle(), position, (range.end - position) as u32).await {
                Ok(read) if read.data.is_empty() => break,
                Ok(read) if bytes.is_empty() => bytes = read.data,
                Ok(read) => bytes.extend(read.data),
                Err(error) if is_end(&error) => break,
                Err(error) => return Err(self.fault(session, error)),
            }
        }
        Ok(bytes)
    }
}

#[async_trait]
impl Store for Server {
    async fn list(&self, folder: &str, _: &str, _: bool) -> Result<Vec<Entry>, Fault> {
        let session = self.session().await?;
        let opened = session.sftp.opendir(on_server(folder)).await.map_err(|error| self.fault(&session, error));
        let Some(opened) = unless_missing(opened)? else { return Ok(Vec::new()) };
        let (listed, mut entries) = (OpenFile(session.clone(), Some(opened.handle)), Vec::new());
        loop {
            let files = match session.sftp.readdir(listed.handle()).await {
                Err(error) if is_end(&error) => return Ok(entries),
                page => page.map_err(|error| self.fault(&session, error))?.files,
            };
            for file in files {
                let name = file.filename;
                let is_link = file.attrs.file_type().is_symlink();
                let facts = if is_link { self.facts(&joined(folder, &name)).await? } else { Some(file.attrs) };
                entries.extend(facts.filter(|_| name != "." && name != "..").map(|facts| entry_of(&name, &facts)));
            }
        }
    }

    async fn stat(&self, path: &str) -> Result<Option<Entry>, Fault> {
        Ok(self.facts(path).await?.map(|facts| entry_of("", &facts)))
    }

    async fn read(&self, path: &str, _: &Stamp, range: Range<u64>) -> Result<Bytes, Fault> {
        let file = &self.open(path, OpenFlags::READ, FileAttributes::empty()).await?;
        let (chunk, end) = (file.0.chunk, range.end);
        let mut bytes = Vec::with_capacity((end - range.start) as usize);
        let read = |start: u64| self.read_chunk(file, start..end.min(start + chunk));
        let mut chunks = stream::iter(range.step_by(chunk as usize)).map(read).buffered(CHUNKS_AT_ONCE);
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes.into())
    }

    fn upload(self: Arc<Self>, path: &str) -> Box<dyn Upload> {
        tree::upload(self, path)
    }

    async fn relocate(&self, from: &str, to: &str, _: u64) -> Result<bool, Fault> {
        tree::relocate(self, from, to).await
    }

    async fn delete(&self, path: &str) -> Result<(), Fault> {
        let session = self.session().await?;
        session.sftp.remove(on_server(path)).await.map(drop).map_err(|error| self.fault(&session, error))
    }
}

#[async_trait]
impl Tree for Server {
    fn access(&self) -> &Access {
        &self.access
    }

    async fn put(&self, path: &str, file: &Path, _: u64, replaced: &str) -> Result<(), Fault> {
        // A file that only its owner may read stays so.
        let permissions = self.facts(replaced).await?.and_then(|facts| facts.permissions).map(|mode| mode & 0o777);
        let facts = FileAttributes { permissions, ..FileAttributes::empty() };
        let mut target =
            self.open(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, facts.clone()).await?;
        let (session, handle) = (&target.0.clone(), &target.handle());
        let source = tokio::fs::File::open(file).await.map_err(Fault::local)?;
        let mut end = 0;
        let write = move |chunk: std::io::Result<Bytes>| {
            let position = end;
            end += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
            async move {
                let (chunk, _turn) = (chunk.map_err(Fault::local)?, session.in_flight.acquire().await);
                session
                    .sftp
                    .write(handle.clone(), position, chunk.into())
                    .await
                    .map_err(|error| self.fault(session, error))
            }
        };
        let mut writes =
            ReaderStream::with_capacity(source, session.chunk as usize).map(write).buffered(CHUNKS_AT_ONCE);
        while writes.try_next().await?.is_some() {}
        if permissions.is_some() {
            // The server's umask may have narrowed them. Not every server lets them be set.
            _ = session.sftp.fsetstat(handle.clone(), facts).await;
        }
        // Some servers store a file only when it is closed.
        target.1 = None;
        session.sftp.close(handle.clone()).await.map(drop).map_err(|error| self.fault(session, error))
    }

    async fn make_folder(&self, path: &str) -> Result<(), Fault> {
        let session = self.session().await?;
        session
            .sftp
            .mkdir(on_server(path), FileAttributes::empty())
            .await
            .map(drop)
            .map_err(|error| self.fault(&session, error))
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault> {
        let (session, from, to) = (self.session().await?, on_server(from), on_server(to));
        let renamed = if session.can_replace {
            session.sftp.posix_rename(from, to).await
        } else {
            session.sftp.rename(from, to).await
        };
        renamed.map(drop).map_err(|error| self.fault(&session, error))
    }
}
