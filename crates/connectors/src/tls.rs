//! Whom to trust: the system's authorities, and an account's own.

use std::sync::{LazyLock, Once};

use base64::prelude::*;
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tempfile::TempDir;
use weft_model::Diagnostic;

use crate::Access;

/// Two providers are linked, and rustls chooses none by itself. Call this before a library sets up TLS.
pub fn choose_provider() {
    static CHOSEN: Once = Once::new();
    CHOSEN.call_once(|| _ = rustls::crypto::aws_lc_rs::default_provider().install_default());
}

/// The certificates of a PEM file. An empty path gives none.
pub fn own_authorities(access: &Access, path: &str) -> Result<Vec<CertificateDer<'static>>, Diagnostic> {
    if path.is_empty() {
        return Ok(Vec::new());
    }
    let read = CertificateDer::pem_file_iter(access.folder.join(path)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read.map_err(|error| access.failure(&format!("the CA file {path} cannot be read"), &error))? {
        none if none.is_empty() => Err(access.problem(format!("the CA file {path} holds no certificate in PEM form"))),
        certificates => Ok(certificates),
    }
}

/// The system's authorities, then those of the account's CA file.
pub fn authorities(access: &Access, ca_file: &str) -> Result<Vec<CertificateDer<'static>>, Diagnostic> {
    static SYSTEM: LazyLock<Vec<CertificateDer>> = LazyLock::new(|| rustls_native_certs::load_native_certs().certs);
    Ok([SYSTEM.clone(), own_authorities(access, ca_file)?].concat())
}

/// For a library that takes authorities only as a PEM file. It lasts as long as the folder that is given.
pub fn authorities_in_folder(access: &Access, ca_file: &str, name: &str) -> Result<TempDir, Diagnostic> {
    let as_pem = |certificate| {
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(certificate))
    };
    let text: String = authorities(access, ca_file)?.into_iter().map(as_pem).collect();
    let written = TempDir::new().and_then(|folder| std::fs::write(folder.path().join(name), text).map(|()| folder));
    written.map_err(|error| access.failure("the trusted authorities cannot be put aside", &error))
}

pub fn client_config(access: &Access, ca_file: &str) -> Result<ClientConfig, Diagnostic> {
    choose_provider();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities(access, ca_file)?);
    let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder
        .with_safe_default_protocol_versions()
        .map_err(|error| access.failure("TLS cannot be set up", &error))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
