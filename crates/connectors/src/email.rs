//! Sends email through an SMTP server.

use std::time::Duration;

use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Attachment, Body, Mailbox, Mailboxes, MessageBuilder, MultiPart, SinglePart,
        header::{ContentTransferEncoding, ContentType},
    },
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{Certificate, Tls, TlsParameters},
    },
};
use secrecy::ExposeSecret;
use weft_model::{
    Diagnostic,
    account::{Connection, Smtp, smtp::MailEncryption},
    format::Format,
};

use crate::{Access, secrets, tls, web::Unanswered};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const SEND_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Email {
    /// Addresses, with commas or semicolons between them.
    pub to: String,
    pub cc: String,
    pub bcc: String,
    pub subject: String,
    pub body: String,
    pub is_html: bool,
    /// The attachment's name, or nothing.
    pub file_name: String,
}

impl Email {
    /// Whether every address is one.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.addressed().map(drop)
    }

    fn addressed(&self) -> Result<MessageBuilder, Diagnostic> {
        let to = mailboxes(&self.to)?;
        if to.is_empty() {
            return Err(Diagnostic::error("the email has no recipient"));
        }
        let builder = to.into_iter().fold(Message::builder(), MessageBuilder::to);
        let builder = mailboxes(&self.cc)?.into_iter().fold(builder, MessageBuilder::cc);
        Ok(mailboxes(&self.bcc)?.into_iter().fold(builder, MessageBuilder::bcc))
    }

    fn message(&self, from: Mailbox, attachment: &[u8]) -> Result<Message, Diagnostic> {
        let one_line = |text: &str| text.replace(char::is_control, " ");
        let id = format!("<{}@{}>", uuid::Uuid::new_v4(), from.email.domain());
        let builder = self.addressed()?.from(from).subject(one_line(&self.subject)).message_id(Some(id));
        let text =
            if self.is_html { SinglePart::html(self.body.clone()) } else { SinglePart::plain(self.body.clone()) };
        let message = if self.file_name.is_empty() {
            builder.singlepart(text)
        } else {
            let kind = ContentType::parse(media_type(&self.file_name)).expect("these media types are valid");
            // Base64 keeps every byte. As text, its line ends would be changed.
            let bytes = Body::new_with_encoding(attachment.to_vec(), ContentTransferEncoding::Base64);
            let file = Attachment::new(one_line(&self.file_name)).body(bytes.expect("Base64 takes any bytes"), kind);
            builder.multipart(MultiPart::mixed().singlepart(text).singlepart(file))
        };
        message.map_err(|error| Diagnostic::error(format!("the email cannot be put together: {error}")))
    }
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next().and_then(|extension| Format::of_extension(&extension.to_lowercase())) {
        Some(Format::Csv) => "text/csv",
        Some(Format::Json) => "application/json",
        Some(Format::Xml) => "application/xml",
        Some(Format::Excel) => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        _ => "application/octet-stream",
    }
}

fn mailboxes(text: &str) -> Result<Vec<Mailbox>, Diagnostic> {
    let list = text.replace(';', ",");
    let list = list.trim_matches(|c: char| c == ',' || c.is_whitespace());
    let parsed = if list.is_empty() { Some(Mailboxes::new()) } else { list.parse::<Mailboxes>().ok() };
    parsed.filter(|_| !list.contains(char::is_control)).map(Vec::from_iter).ok_or_else(|| {
        Diagnostic::error(format!("`{}` is not an email address", text.escape_debug()))
            .advise("Write `name@example.com` or `Name <name@example.com>`, with commas between several.")
    })
}

/// The server takes the email for all of its recipients, or for none.
pub async fn send(access: &Access, email: &Email, attachment: &[u8]) -> Result<(), Unanswered> {
    let (transport, from) = open(access).await?;
    let message = email.message(from, attachment)?;
    within_time(access, transport.send(message)).await.map(drop)
}

pub(crate) async fn test(access: &Access) -> Result<String, Diagnostic> {
    let (transport, _) = open(access).await?;
    within_time(access, transport.test_connection()).await.map_err(|failed| failed.problem)?;
    Ok("Connected to the mail server. No email was sent.".into())
}

async fn open(access: &Access) -> Result<(AsyncSmtpTransport<Tokio1Executor>, Mailbox), Diagnostic> {
    let Connection::Smtp(settings) = &access.connection else { return Err(access.problem("it is no mail server")) };
    let from = mailboxes(&settings.from).map_err(|problem| access.because("its sender is wrong", problem))?.pop();
    let mut builder = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&settings.host)
        .port(settings.port())
        .timeout(Some(CONNECT_TIMEOUT))
        .tls(encryption(access, settings)?);
    if !settings.user.is_empty() {
        let password = access.secret_or_empty(settings.password.as_ref()).await?;
        builder = builder.credentials(Credentials::new(settings.user.clone(), password.expose_secret().into()));
    }
    Ok((builder.build(), from.ok_or_else(|| access.problem("it has no sender"))?))
}

fn encryption(access: &Access, settings: &Smtp) -> Result<Tls, Diagnostic> {
    let is_local =
        settings.host == "localhost" || settings.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
    let way = match settings.encryption {
        MailEncryption::Starttls => Tls::Required,
        MailEncryption::Tls => Tls::Wrapper,
        MailEncryption::None if settings.user.is_empty() || is_local => return Ok(Tls::None),
        MailEncryption::None => {
            return Err(access.problem("its password would travel unencrypted").advise("Choose STARTTLS or TLS."));
        }
    };
    tls::choose_provider();
    let unusable = |error: smtp::Error| access.failure("TLS cannot be set up", &error);
    let mut builder = TlsParameters::builder(settings.host.clone());
    for authority in tls::own_authorities(access, &settings.ca_file)? {
        builder = builder.add_root_certificate(Certificate::from_der(authority.to_vec()).map_err(unusable)?);
    }
    builder.build_rustls().map(way).map_err(unusable)
}

async fn within_time<T>(access: &Access, work: impl Future<Output = Result<T, smtp::Error>>) -> Result<T, Unanswered> {
    let Ok(outcome) = tokio::time::timeout(SEND_TIMEOUT, work).await else {
        let problem = access.problem("the mail server did not answer in time").advise("Check its port and encryption.");
        return Err(Unanswered { was_sent: true, ..problem.into() });
    };
    outcome.map_err(|error| diagnose(access, &error))
}

fn diagnose(access: &Access, error: &smtp::Error) -> Unanswered {
    let (words, code) = (error.to_string(), error.status().map(u16::from));
    let is_untrusted = words.contains("certificate");
    let is_unreached = words.starts_with("Connection error") && !is_untrusted;
    let (doing, advice) = match code {
        Some(530 | 534 | 535) => {
            secrets::forget();
            ("the mail server refused the login", "Check the user and the password.")
        }
        Some(_) => ("the mail server refused the email", "Check the sender and the recipients."),
        None if is_untrusted => ("the mail server's certificate is not trusted", "Check the host, or set the CA file."),
        None if is_unreached => ("the mail server cannot be reached", "Check the host, the port and the encryption."),
        None if error.is_client() => ("the mail server lacks what the account needs", "Check its port and encryption."),
        None => ("the connection to the mail server was lost", "Check its port and encryption."),
    };
    let was_sent = code.is_none() && !is_untrusted && !is_unreached && !error.is_client();
    Unanswered {
        problem: access.failure(doing, error).advise(advice),
        was_sent,
        is_passing: is_unreached || error.is_transient(),
    }
}
