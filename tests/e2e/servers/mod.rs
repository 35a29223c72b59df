//! Real servers for tests. `cargo xtask servers` installs them.
//!
//! Each function starts a new server, in a temporary folder and on a free port of 127.0.0.1. It stops when it is
//! dropped or the process ends, so tests may share one in a `static LazyLock<Server>`. A test that starts one is
//! `#[ignore = "needs … server"]`.

mod certificates;
mod databases;
mod process;
mod stores;

pub use self::{certificates::write_certificates, databases::*, process::Server, stores::*};

/// The login of every server that has one.
pub const USER: &str = "weft";
pub const PASSWORD: &str = "planted-Pa55word";

#[test]
#[ignore = "needs every server"]
fn each_server_starts_and_leaves_nothing_behind() {
    let bridge = || sql_bridge(&[("people", "id\n1\n")]);
    let all = [postgres, postgres_with_tls, mariadb, mongodb, bridge, azurite, seaweedfs, sshd, ftp, ftp_with_tls];
    for start in all {
        let server = start();
        let (address, ca_file) = (("127.0.0.1", server.port), server.ca_file());
        assert!(std::net::TcpStream::connect(address).is_ok() && ca_file.exists());
        drop(server);
        assert!(!ca_file.exists());
    }
}
