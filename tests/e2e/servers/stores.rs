//! File servers. The object stores have the container or bucket [`BUCKET`]; the others serve `path("files")`.

use std::{fs, process::Command};

use reqwest::blocking::Client;
use serde_json::json;

use super::{
    PASSWORD, Server, USER,
    process::{finish, free_port, installed, is_root, with_words},
};
use crate::sandbox::wait_for;

pub const BUCKET: &str = "lake";

/// The account and key that every Azurite has, and a signature from that key that allows everything.
pub const AZURITE_ACCOUNT: &str = "devstoreaccount1";
pub const AZURITE_KEY: &str =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";
pub const AZURITE_SAS: &str =
    "sv=2019-12-12&ss=b&srt=sco&sp=rwdlac&se=2099-01-01T00:00:00Z&sig=YKAtmJudHaH98kax9IHOYkiCF9veHhGg4TBHNwluLXo%3D";

fn client() -> Client {
    Client::builder().no_proxy().timeout(None).build().unwrap()
}

/// Its endpoint is `http://127.0.0.1:PORT/devstoreaccount1`.
pub fn azurite() -> Server {
    let server = Server::start("successfully listens", "KILL", |_, port| {
        let options = "--inMemoryPersistence --disableTelemetry --skipApiVersionCheck";
        let azurite = installed("azurite/node_modules/.bin/azurite-blob");
        with_words(azurite, &format!("--blobHost 127.0.0.1 --blobPort {port} {options}"))
    });
    let container = format!("http://127.0.0.1:{}/{AZURITE_ACCOUNT}/{BUCKET}", server.port);
    client().put(format!("{container}?restype=container&{AZURITE_SAS}")).send().unwrap().error_for_status().unwrap();
    server
}

/// S3 at `http://127.0.0.1:PORT`. The access key is [`USER`], and the secret key [`PASSWORD`].
pub fn seaweedfs() -> Server {
    let server = Server::start("Start Seaweed S3 API Server", "KILL", |folder, port| {
        let credentials = json!([{"accessKey": USER, "secretKey": PASSWORD}]);
        let actions = ["Admin", "Read", "Write", "List", "Tagging"];
        // Anyone may use the bucket `probe`, which tells when the server can store something.
        let identities = json!([
            {"name": USER, "credentials": credentials, "actions": actions},
            {"name": "anonymous", "actions": ["Write:probe"]},
        ]);
        fs::write(folder.join("s3.json"), json!({"identities": identities}).to_string()).unwrap();
        let filer = free_port();
        fs::write(folder.join("filer.port"), filer.to_string()).unwrap();
        let mut weed = installed("seaweedfs/bin/weed");
        weed.args(["-logtostderr", "server", &format!("-s3.port={port}"), &format!("-filer.port={filer}")]);
        let others = "master.port master.port.grpc volume.port volume.port.grpc filer.port.grpc s3.port.grpc";
        weed.args(others.split(' ').map(|option| format!("-{option}={}", free_port())));
        let place = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -filer.localSocket=filer.sock -s3.localSocket=s3.sock";
        let room = "-volume.max=200 -master.volumeSizeLimitMB=256 -volume.minFreeSpace=0";
        with_words(weed, &format!("{place} {room} -master.telemetry=false -s3 -s3.port.iceberg=0 -s3.config=s3.json"))
    });
    let filer = fs::read_to_string(server.path("filer.port")).unwrap();
    let client = client();
    for bucket in [BUCKET, "probe"] {
        let url = format!("http://127.0.0.1:{filer}/buckets/{bucket}/");
        wait_for("a bucket", || client.post(&url).send().ok()?.error_for_status().ok());
    }
    let probe = format!("http://127.0.0.1:{}/probe/file", server.port);
    wait_for("an upload", || client.put(&probe).body(vec![0; 4096]).send().ok()?.error_for_status().ok());
    server
}

/// SFTP for [`ssh_user`], whose private key is `path("client_key")`. The host's is `path("host_key.pub")`.
pub fn sshd() -> Server {
    Server::start("Server listening on", "KILL", |folder, port| {
        fs::create_dir(folder.join("files")).unwrap();
        for key in ["host_key", "client_key"] {
            finish(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.join(key)));
        }
        if is_root() {
            // The service would make this when it starts.
            fs::create_dir_all("/run/sshd").unwrap();
        }
        let here = folder.display();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {here}/host_key\nAuthorizedKeysFile {here}/client_key.pub\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nStrictModes no\nPidFile none\n\
             MaxStartups 100\nSubsystem sftp internal-sftp -d {here}/files\n"
        );
        fs::write(folder.join("sshd.conf"), config).unwrap();
        with_words(Command::new("/usr/sbin/sshd"), &format!("-D -e -f {here}/sshd.conf"))
    })
}

pub fn ssh_user() -> String {
    finish(Command::new("id").arg("-un"))
}

pub fn ftp() -> Server {
    start_ftp("")
}

/// It insists on `AUTH TLS`, for commands and for data.
pub fn ftp_with_tls() -> Server {
    start_ftp("--tls --certfile server.pem --keyfile server.key --tls-control-required --tls-data-required")
}

fn start_ftp(more: &str) -> Server {
    Server::start(">>> starting FTP", "KILL", |folder, port| {
        fs::create_dir(folder.join("files")).unwrap();
        let options = format!("-m pyftpdlib -i 127.0.0.1 -p {port} -w -d files -u {USER} -P {PASSWORD} {more}");
        with_words(installed("python/bin/python"), &options)
    })
}

pub fn ssh_fingerprint(server: &Server) -> String {
    finish(Command::new("ssh-keygen").arg("-lf").arg(server.path("host_key.pub"))).split(' ').nth(1).unwrap().into()
}
