//! Database servers. Each has the database [`DATABASE`], and [`USER`] may do anything.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::Path,
    process::Command,
};

use ::mongodb::{Client, bson::doc};
use serde_json::json;

use super::{
    PASSWORD, Server, USER,
    process::{finish, installed, is_root, with_words},
};
use crate::sandbox::wait_for;

pub const DATABASE: &str = "weft";
const NOBODY: u32 = 65534;

/// It takes connections with TLS and without.
pub fn postgres() -> Server {
    let more = "-c ssl=on -c ssl_cert_file=../server.pem -c ssl_key_file=../server.key";
    // Unlike SIGKILL, SIGQUIT reaches the server's children and frees its shared memory.
    let server = Server::start("ready to accept connections", "QUIT", |folder, port| {
        fs::write(folder.join("password"), PASSWORD).unwrap();
        if is_root() {
            for file in ["", "password", "server.pem", "server.key"] {
                chown(folder.join(file), Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let login = format!("--username={USER} --pwfile=password --auth=scram-sha-256");
        finish(&mut postgres_program("initdb", folder, &format!("-D data --no-sync -E UTF8 --locale=C.UTF-8 {login}")));
        let place = format!("-D data -h 127.0.0.1 -p {port} -c unix_socket_directories=");
        postgres_program("postgres", folder, &format!("{place} -c fsync=off {more}"))
    });
    let create = format!("-h 127.0.0.1 -p {} -U {USER} {DATABASE}", server.port);
    finish(postgres_program("createdb", &server.path(""), &create).env("PGPASSWORD", PASSWORD));
    server
}

/// Debian keeps these off the PATH, and they refuse to run as root.
fn postgres_program(name: &str, folder: &Path, arguments: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions.map(|version| version.path().join("bin")).filter(|bin| bin.join("postgres").exists()).max();
    let mut command = Command::new(newest.unwrap_or_default().join(name));
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder).env("HOME", folder).env("LC_ALL", "C");
    with_words(command, arguments)
}

/// It takes connections with TLS and without.
pub fn mariadb() -> Server {
    Server::start("ready for connections", "KILL", |folder, port| {
        let login = format!("CREATE USER {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n");
        let rights = format!("GRANT ALL ON *.* TO {USER}@'127.0.0.1' WITH GRANT OPTION;\n");
        fs::write(folder.join("start.sql"), format!("CREATE DATABASE {DATABASE};\n{login}{rights}")).unwrap();
        let here = folder.display();
        let data = format!("--no-defaults --datadir={here}/data --innodb-log-file-size=16M --skip-name-resolve");
        let install = format!("{data} --auth-root-authentication-method=socket --skip-test-db --force");
        // Servers that share a folder for temporary tables delete each other's when they start.
        finish(with_words(Command::new("mariadb-install-db"), &install).env("TMPDIR", folder));
        let place = format!("--bind-address=127.0.0.1 --port={port} --socket={here}/socket --tmpdir={here}");
        let tls = format!("--ssl-cert={here}/server.pem --ssl-key={here}/server.key");
        let start = format!("--init-file={here}/start.sql --innodb-flush-log-at-trx-commit=0");
        let user = if is_root() { "--user=root" } else { "" };
        with_words(Command::new("/usr/sbin/mariadbd"), &format!("{data} {place} {tls} {start} {user}"))
    })
}

/// The replica set `rs0`, of one member. It takes connections with TLS and without. The user is in `admin`.
pub fn mongodb() -> Server {
    let server = Server::start("Waiting for connections", "KILL", |folder, port| {
        fs::create_dir(folder.join("data")).unwrap();
        // The members' key must be as private as the server's.
        fs::copy(folder.join("server.key"), folder.join("members.key")).unwrap();
        fs::write(folder.join("members.key"), "members").unwrap();
        let place = format!("--dbpath data --bind_ip 127.0.0.1 --port {port} --nounixsocket");
        let set = "--replSet rs0 --keyFile members.key --setParameter diagnosticDataCollectionEnabled=false";
        let tls = "--tlsMode allowTLS --tlsCertificateKeyFile both.pem --tlsCAFile ca.pem";
        with_words(
            installed("mongodb/bin/mongod"),
            &format!("{place} {set} {tls} --tlsAllowConnectionsWithoutCertificates"),
        )
    });
    let address = format!("127.0.0.1:{}", server.port);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let client = runtime.block_on(Client::with_uri_str(format!("mongodb://{address}/?directConnection=true"))).unwrap();
    let run = |command| runtime.block_on(async { client.database("admin").run_command(command).await }).unwrap();
    run(doc! { "replSetInitiate": { "_id": "rs0", "members": [{ "_id": 0, "host": &address }] } });
    wait_for("a primary", || run(doc! { "hello": 1 }).get_bool("isWritablePrimary").unwrap().then_some(()));
    run(doc! { "createUser": USER, "pwd": PASSWORD, "roles": ["root"] });
    server
}

/// A stand-in for SQL Server that serves CSV text as read-only tables, over TLS.
pub fn sql_bridge(tables: &[(&str, &str)]) -> Server {
    // Its command line cannot name a certificate.
    const MAIN: &str = "from pysqlbridge import certificate, server
server.self_signed = lambda: certificate.load('server.pem', 'server.key')
server.main()";
    Server::start("listening on", "KILL", |folder, port| {
        tables.iter().for_each(|(name, csv)| fs::write(folder.join(format!("{name}.csv")), csv).unwrap());
        let tables: Vec<_> =
            tables.iter().map(|(name, _)| json!({"name": name, "csv": format!("{name}.csv")})).collect();
        let config = json!({"logins": [{"user": USER, "password": PASSWORD}], "tables": tables});
        fs::write(folder.join("config.json"), config.to_string()).unwrap();
        let mut python = installed("python/bin/python");
        python.args(["-c", MAIN]);
        with_words(python, &format!("--host 127.0.0.1 --port {port} --config config.json"))
    })
}
