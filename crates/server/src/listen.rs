//! The socket, with or without TLS.

use std::{net::TcpListener, sync::Arc, time::Duration};

use axum::Router;
use axum_server::{
    Handle,
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures::FutureExt;
use weft_model::Diagnostic;
use weft_workbench::disk;

use crate::{Options, Shared, Tls};

/// How long a connection may wait before a request's headers are complete. Proxies keep idle ones for a minute.
const PATIENCE: Duration = Duration::from_secs(75);

pub struct Listener {
    pub url: String,
    socket: TcpListener,
    tls: Option<RustlsConfig>,
}

impl Listener {
    pub fn bind(options: &Options) -> Result<Self, Diagnostic> {
        let tls = options.tls.as_ref().map(configure).transpose()?;
        let bound = TcpListener::bind(options.listen).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) = bound.map_err(|error| {
            Diagnostic::error(format!("cannot listen on {}: {error}", options.listen))
                .advise("Stop the program that has this port, or choose another with --listen.")
        })?;
        Ok(Self { url: format!("{}://{address}", if tls.is_some() { "https" } else { "http" }), socket, tls })
    }

    pub fn serve(self, router: Router, shared: &Arc<Shared>) -> Result<(), Diagnostic> {
        let server = axum_server::from_tcp(self.socket);
        let (server, handle) = (server.map_err(|error| Diagnostic::error(error.to_string()))?, Handle::new());
        let mut server = server.handle(handle.clone()).first_request_timeout(PATIENCE);
        server.http_builder().http1().header_read_timeout(PATIENCE);
        let (service, no_delay) = (router.into_make_service(), NoDelayAcceptor::new());
        shared.work.spawn(match self.tls {
            Some(tls) => server.acceptor(RustlsAcceptor::new(tls).acceptor(no_delay)).serve(service).boxed(),
            None => server.acceptor(no_delay).serve(service).boxed(),
        });
        // The extra second lets the calls that are cancelled at the end be told so.
        let (stopping, grace) = (shared.stopping.clone(), shared.options.grace + Duration::from_secs(1));
        tokio::spawn(stopping.cancelled_owned().map(move |()| handle.graceful_shutdown(Some(grace))));
        Ok(())
    }
}

fn configure(tls: &Tls) -> Result<RustlsConfig, Diagnostic> {
    weft_connectors::tls::choose_provider();
    let made =
        weft_engine::runtime().block_on(RustlsConfig::from_pem(disk::read(&tls.certificate)?, disk::read(&tls.key)?));
    made.map_err(|error| {
        Diagnostic::error(format!("this certificate and the key {} cannot be used: {error}", tls.key.display()))
            .advise("Give a certificate chain and its private key, both in PEM form.")
            .in_file(tls.certificate.display())
    })
}
