//! The conformance suite, which every file store passes.

use std::fs;

use serde_json::{Value, json};

use crate::{
    bench::Bench,
    fakes,
    servers::{self, AZURITE_ACCOUNT, AZURITE_KEY, AZURITE_SAS, BUCKET, PASSWORD, Server, USER},
};

fn conforms(bench: &Bench, top: &str) {
    let at = |steps: &str| steps.replace("TOP", top);
    let listed = || {
        let names = r#"files list_files {"path": "TOP/**/*", "allow_no_match": true}
            rows fields {"changes": [{"do": "keep", "fields": ["file_name"]}]} <- files"#;
        let name = |line| serde_json::from_str::<Value>(line).unwrap()["file_name"].as_str().unwrap().to_owned();
        let rows = bench.rows(&at(names));
        rows.lines().map(name).collect::<Vec<_>>().join(", ")
    };
    let people = r#"people rows {"fields": [{"name": "id"}, {"name": "town"}], "rows": [["1", "Köln"], ["2", "A b"]]}"#;
    bench.done(&at(&format!(
        r#"{people}
        save write_file {{"path": "TOP/in/${{town}}.csv"}} <- people"#
    )));
    assert_eq!(listed(), "A b.csv, Köln.csv");
    let read = bench.rows(&at(r#"rows read_file {"path": "TOP/in/*.csv"}"#));
    assert_eq!(read, "{\"id\":2,\"town\":\"A b\"}\n{\"id\":1,\"town\":\"Köln\"}");

    // Large enough to travel in several parts. The second run replaces the file.
    for (rows, total) in [(3, 6_u64), (400_000, 80_000_200_000)] {
        let query =
            format!("SELECT n, md5(CAST(n AS TEXT)) AS hash FROM (SELECT unnest(generate_series(1, {rows})) AS n)");
        for file in ["TOP/large.csv", "TOP/large.parquet"] {
            bench.done(&at(&format!(
                "make sql {}\nsave write_file {} <- make",
                json!({"query": query}),
                json!({"path": file})
            )));
            let sum = r#"rows group {"totals": [{"function": "sum", "of": "n", "name": "total"}]} <- read"#;
            let found = bench.rows(&at(&format!("read read_file {}\n{sum}", json!({"path": file}))));
            assert_eq!(found, json!({"total": total}).to_string());
        }
    }

    let failing = format!(
        r#"{people}
        new write_file {{"path": "TOP/new.csv"}} <- people
        old write_file {{"path": "TOP/in/Köln.csv"}} <- people
        stop stop {{"message": "enough", "condition": "id = 2"}} <- people"#
    );
    bench.fails(&at(&failing), &["enough"]);
    assert_eq!(bench.rows(&at(r#"rows read_file {"path": "TOP/in/*.csv"}"#)), read);

    bench.done(&at(r#"move move_file {"path": "TOP/in/K*.csv", "to": "TOP/moved/"}
        delete delete_file {"path": "TOP/large.*"}"#));
    assert_eq!(listed(), "A b.csv, Köln.csv");
    assert_eq!(bench.rows(&at(r#"rows read_file {"path": "TOP/moved/Köln.csv"}"#)), r#"{"id":1,"town":"Köln"}"#);
    bench.fails(&at(r#"read read_file {"path": "TOP/absent.csv"}"#), &["absent.csv"]);
}

fn refuses(bench: &Bench, top: &str, cause: &str) {
    bench.fails(&format!(r#"read read_file {{"path": "{top}/in/*.csv"}}"#), &["account `store`", cause]);
}

pub fn azure_connection(server: &Server, sign_in: Value) -> Value {
    let endpoint = format!("http://127.0.0.1:{}/{AZURITE_ACCOUNT}", server.port);
    json!({"system": "azure_storage", "storage_account": AZURITE_ACCOUNT, "endpoint": endpoint, "sign_in": sign_in})
}

pub fn azure_url(path: &str) -> String {
    format!("abfss://{BUCKET}@{AZURITE_ACCOUNT}.dfs.core.windows.net/{path}")
}

#[test]
#[ignore = "needs an Azurite server"]
fn azure_conforms_with_a_key_and_with_a_signature() {
    let (server, mut bench) = (servers::azurite(), Bench::new());
    bench.account("store", azure_connection(&server, json!({"with": "key", "key": bench.secret(AZURITE_KEY)})));
    conforms(&bench, &azure_url("key"));
    bench.set("sign_in", json!({"with": "sas", "token": bench.secret(AZURITE_SAS)}));
    conforms(&bench, &azure_url("sas"));
    bench.set("sign_in", json!({"with": "key", "key": bench.secret("d3Jvbmc=")}));
    refuses(&bench, &azure_url("key"), "403");
}

#[test]
#[ignore = "needs a SeaweedFS server"]
fn s3_conforms() {
    let (server, mut bench) = (servers::seaweedfs(), Bench::new());
    let (endpoint, top) = (format!("http://127.0.0.1:{}", server.port), format!("s3://{BUCKET}/top"));
    let secret = bench.secret(PASSWORD);
    bench.account("store", json!({"system": "s3", "endpoint": endpoint, "access_key_id": USER, "secret_key": secret}));
    conforms(&bench, &top);
    bench.set("secret_key", bench.secret("wrong"));
    refuses(&bench, &top, "signature");
}

#[test]
#[ignore = "needs an SSH server"]
fn sftp_conforms_and_refuses_an_unknown_host_key() {
    let (server, mut bench) = (servers::sshd(), Bench::new());
    let top = format!("sftp://127.0.0.1:{}/~/top", server.port);
    let connection = json!({
        "system": "sftp", "host": "127.0.0.1", "port": server.port, "user": servers::ssh_user(),
        "private_key": bench.secret(&fs::read_to_string(server.path("client_key")).unwrap()),
    });
    bench.account("store", connection);
    refuses(&bench, &top, &servers::ssh_fingerprint(&server));
    bench.set("host_key", servers::ssh_fingerprint(&server).into());
    conforms(&bench, &top);
}

#[test]
#[ignore = "needs an FTP server"]
fn ftp_conforms_with_and_without_tls() {
    for (server, scheme, encryption) in [(servers::ftp(), "ftp", "none"), (servers::ftp_with_tls(), "ftps", "tls")] {
        let (mut bench, top) = (Bench::new(), format!("{scheme}://127.0.0.1:{}/top", server.port));
        let connection = json!({
            "system": "ftp", "host": "127.0.0.1", "port": server.port, "user": USER,
            "password": bench.secret(PASSWORD), "encryption": encryption, "ca_file": server.ca_file(),
        });
        bench.account("store", connection);
        conforms(&bench, &top);
        bench.set("password", bench.secret("wrong"));
        refuses(&bench, &top, "refused the login");
    }
}

#[test]
fn webhdfs_conforms_and_leaves_no_part_of_a_file() {
    let mut bench = Bench::new();
    bench.sandbox.write("hdfs/README", "");
    let server = fakes::webhdfs(bench.sandbox.path("hdfs"));
    bench.account("store", json!({"system": "webhdfs", "url": server.url, "user": USER}));
    conforms(&bench, &format!("{}/top", server.url.replace("http", "webhdfs")));
    assert_eq!(bench.sandbox.files_in("hdfs/top"), ["in/A b.csv", "moved/Köln.csv"]);
}
