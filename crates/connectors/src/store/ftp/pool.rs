//! An FTP connection does one thing at a time, so there are several.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use suppaftp::{
    FtpError, FtpResult, Mode,
    tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream, AsyncRustlsStream, TransferStream},
    types::FileType,
};
use tokio::{
    net::TcpStream,
    sync::{Semaphore, SemaphorePermit},
};
use weft_formats::read::Stamp;
use weft_model::account::{Ftp, ftp::FtpEncryption};

use crate::{
    Access, secrets,
    store::{fault::Fault, patience},
    tls,
};

/// A server may have closed a connection that has been unused for longer.
const IDLE: Duration = Duration::from_secs(30);

pub(super) struct Pool {
    pub access: Access,
    settings: Ftp,
    pub server: String,
    free: Semaphore,
    idle: Mutex<Vec<(Session, Instant)>>,
}

pub(super) struct Session {
    pub control: AsyncRustlsFtpStream,
    home: String,
    /// Whether the server has MLST and MLSD, whose listings are meant for programs.
    pub has_facts: bool,
    /// A download that the next part of the file can go on with. Ending one early costs the connection.
    pub paused: Option<(Position, TransferStream<AsyncRustlsStream>)>,
}

/// A path, its version, and a place in it.
pub(super) type Position = (String, Stamp, u64);

/// A session that is not given back, after a failure or when cancelled, is closed.
pub(super) struct Lease<'a> {
    pub session: Session,
    pool: &'a Pool,
    _turn: SemaphorePermit<'a>,
}

impl Lease<'_> {
    pub fn give_back(self) {
        self.pool.idle.lock().push((self.session, Instant::now()));
    }
}

impl Session {
    pub fn on_server(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some("") => self.home.clone(),
            Some(rest) if rest.starts_with('/') => format!("{}{rest}", self.home.trim_end_matches('/')),
            _ => format!("/{path}"),
        }
    }
}

pub(super) fn port_of(settings: &Ftp) -> u16 {
    settings.port.unwrap_or(if settings.encryption == FtpEncryption::ImplicitTls { 990 } else { 21 })
}

impl Pool {
    pub fn new(access: &Access, settings: &Ftp) -> Self {
        Self {
            access: access.clone(),
            settings: settings.clone(),
            server: format!("{}:{}", settings.host, port_of(settings)),
            free: Semaphore::new(settings.connections.unwrap_or(4).max(1).into()),
            idle: Mutex::default(),
        }
    }

    pub async fn lease(&self, wanted: Option<&Position>) -> Result<Lease<'_>, Fault> {
        let turn = self.free.acquire().await.expect("it is never closed");
        let session = match self.take_idle(wanted) {
            Some(session) => session,
            None => {
                let connected = tokio::time::timeout(patience(self.settings.timeout), self.connect()).await;
                connected.map_err(|_| Fault::silent(&self.access, &self.server))??
            }
        };
        Ok(Lease { session, pool: self, _turn: turn })
    }

    fn take_idle(&self, wanted: Option<&Position>) -> Option<Session> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, since)| since.elapsed() < IDLE);
        let paused_at = |at: Option<&Position>| {
            idle.iter().position(|(session, _)| session.paused.as_ref().map(|(at, _)| at) == at)
        };
        let usable = paused_at(wanted).or_else(|| paused_at(None));
        if usable.is_none() && idle.len() > self.free.available_permits() {
            idle.remove(0);
        }
        usable.map(|index| idle.remove(index).0)
    }

    /// Some servers will not change a file that is being downloaded.
    pub fn end_downloads(&self, path: &str) {
        self.idle.lock().retain(|(session, _)| session.paused.as_ref().is_none_or(|((read, ..), _)| read != path));
    }

    async fn connect(&self) -> Result<Session, Fault> {
        let (access, settings, server) = (&self.access, &self.settings, &self.server);
        let socket = TcpStream::connect((&*settings.host, port_of(settings))).await;
        let socket = socket.map_err(|error| Fault::unreachable(access, server, &error))?;
        let is_v6 = socket.peer_addr().is_ok_and(|address| address.is_ipv6());
        _ = socket.set_nodelay(true);
        let mut control = self.greet(socket).await?;
        control.set_mode(if is_v6 { Mode::ExtendedPassive } else { Mode::Passive });
        // Files go to the server that was asked, whichever address it names for them.
        control.set_passive_nat_workaround(true);

        let user = if settings.user.is_empty() { "anonymous" } else { &settings.user };
        let password = access.secret_or_empty(settings.password.as_ref()).await?;
        match control.login(user, password.expose_secret()).await {
            Err(FtpError::UnexpectedResponse(reply)) if reply.status.code() != 421 => {
                secrets::forget();
                let problem =
                    access.problem(format!("{server} refused the login of `{user}` ({})", words_of(&reply.body)));
                return Err(problem.advise("Check the user, the password and the encryption.").into());
            }
            other => other.map_err(|error| self.fault(error))?,
        }
        if settings.encryption == FtpEncryption::ImplicitTls {
            for command in ["PBSZ 0", "PROT P"] {
                self.timed(control.custom_command(command, &[suppaftp::Status::CommandOk])).await?;
            }
        }
        self.timed(control.transfer_type(FileType::Binary)).await?;
        let features = control.feat().await.unwrap_or_default();
        if features.contains_key("UTF8") {
            // Most servers need no asking, and some of those refuse to be asked.
            _ = control.opts("UTF8", Some("ON")).await;
        }
        let home = self.timed(control.pwd()).await?;
        Ok(Session { control, home, has_facts: features.contains_key("MLST"), paused: None })
    }

    async fn greet(&self, socket: TcpStream) -> Result<AsyncRustlsFtpStream, Fault> {
        let Ftp { host, ca_file, encryption, .. } = &self.settings;
        if *encryption == FtpEncryption::None {
            return self.timed(AsyncRustlsFtpStream::connect_with_stream(socket)).await;
        }
        // Each connection has its own, because servers require a transfer to resume its connection's TLS session.
        let config = Arc::new(tls::client_config(&self.access, ca_file)?);
        let connector = AsyncRustlsConnector::from(tokio_rustls::TlsConnector::from(config));
        if *encryption == FtpEncryption::ImplicitTls {
            return self
                .timed(AsyncRustlsFtpStream::connect_secure_implicit_with_stream(socket, connector, host))
                .await;
        }
        let plain = self.timed(AsyncRustlsFtpStream::connect_with_stream(socket)).await?;
        plain.into_secure(connector, host).await.map_err(|error| match error {
            FtpError::UnexpectedResponse(reply) => {
                let problem = self.access.problem(format!("{} offers no TLS ({})", self.server, words_of(&reply.body)));
                problem.advise("To send the password and the files in the clear, set the encryption to none.").into()
            }
            other => self.fault(other),
        })
    }

    pub async fn timed<T>(&self, work: impl Future<Output = FtpResult<T>>) -> Result<T, Fault> {
        let done = tokio::time::timeout(patience(self.settings.timeout), work).await;
        done.map_err(|_| Fault::silent(&self.access, &self.server))?.map_err(|error| self.fault(error))
    }

    /// `None` if the server says that there is no such thing. It has one code for that and for a lack of rights.
    pub async fn found<T>(&self, work: impl Future<Output = FtpResult<T>>) -> Result<Option<T>, Fault> {
        let is_absence =
            |code: u32, words: String| matches!(code, 450 | 501 | 550) && !words.to_lowercase().contains("denied");
        self.timed(async {
            match work.await {
                Err(FtpError::UnexpectedResponse(reply)) if is_absence(reply.status.code(), words_of(&reply.body)) => {
                    Ok(None)
                }
                other => other.map(Some),
            }
        })
        .await
    }

    fn fault(&self, error: FtpError) -> Fault {
        let (access, server) = (&self.access, &self.server);
        match error {
            FtpError::UnexpectedResponse(reply) => {
                let problem = access.problem(format!("{server} refused ({})", words_of(&reply.body)));
                match reply.status.code() {
                    400..500 => Fault::passing(problem.advise("Try again, or with fewer connections in the account.")),
                    _ => problem.advise("Check the user's rights, and the server's free space.").into(),
                }
            }
            FtpError::Tls(error) if error.to_string().contains("certificate") => access
                .problem(format!("the certificate of {server} is not trusted ({error})"))
                .advise(
                    "Check the host's name. If your company issues its own certificates, set the account's CA file.",
                )
                .into(),
            other => {
                // The others are likely to be broken too.
                self.idle.lock().clear();
                Fault::lost(access, server, other)
            }
        }
    }
}

fn words_of(reply: &[u8]) -> String {
    String::from_utf8_lossy(reply).lines().last().unwrap_or_default().trim().trim_end_matches('.').into()
}
