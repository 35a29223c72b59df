//! The HTTP and Send email steps, and the secrets that they use.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use crate::{
    bench::Bench,
    fakes,
    mock::{Mock, reply, with_header},
};

const SECRET: &str = "planted-S3cret";

fn calling(api: &Mock) -> Bench {
    let mut bench = Bench::new();
    bench.account("api", json!({"system": "http", "url": api.url}));
    bench
}

fn http(mut settings: Value) -> String {
    settings["account"] = "api".into();
    format!("rows http {settings}")
}

#[test]
fn every_way_of_paging_gives_all_rows_in_order() {
    let api = Mock::start(|asked| {
        let first = if asked.path == "/page" { 1 } else { 0 };
        let at = asked.key("at").parse::<usize>().unwrap_or(first) - first;
        let (data, next) = (if at < 3 { json!([{"id": at}]) } else { json!([]) }, (at < 2).then_some(at + 1));
        let url = next.map(|next| format!("{}?at={next}", asked.path));
        let page = reply(200, json!({"data": data, "meta": {"cursor": next, "url": url}}));
        with_header(page, "link", &url.map_or("</>; rel=\"first\"".into(), |url| format!("<{url}>; rel=\"next\"")))
    });
    let ways = [
        json!({"by": "link_header"}),
        json!({"by": "next_url", "path": "meta.url"}),
        json!({"by": "cursor", "path": "meta.cursor", "parameter": "at"}),
        json!({"by": "page", "parameter": "at"}),
        json!({"by": "offset", "parameter": "at"}),
    ];
    for paging in ways {
        let step = http(json!({"url": paging["by"], "paging": paging})).replacen("rows", "get", 1);
        let rows = calling(&api).rows(&format!("{step}\nrows sql {{\"query\": \"SELECT id FROM get\"}} <- get"));
        assert_eq!(rows, "{\"id\":0}\n{\"id\":1}\n{\"id\":2}", "{paging}");
    }
}

#[test]
fn a_row_s_text_stays_text_in_the_url_the_query_and_the_body() {
    let api = Mock::start(|_| reply(200, r#"{"amount": 12345678901234567890.10}"#));
    let (bench, text) = (calling(&api), "../a?b=\"c\"&d");
    let step = http(json!({
        "method": "POST", "url": "items/${name}", "query": [{"name": "q", "value": "${name}"}],
        "body": {"as": "json", "text": r#"{"name": "${name}"}"#}, "reply_only": true,
    }));
    let given = json!({"fields": [{"name": "name"}], "rows": [[text]]});
    assert_eq!(bench.rows(&format!("given rows {given}\n{step} <- given")), r#"{"amount":12345678901234567890.10}"#);
    let [asked] = &api.asked()[..] else { panic!("{:?}", api.asked()) };
    assert_eq!((asked.path.matches('/').count(), asked.query.len(), asked.key("q")), (2, 1, text));
    assert_eq!(serde_json::from_str::<Value>(asked.text()).unwrap(), json!({"name": text}));
}

#[test]
fn a_retry_waits_as_it_is_told_and_repeats_no_post() {
    let api = Mock::start(|asked| match asked.earlier {
        0 => with_header(reply(429, "{}"), "retry-after", "0"),
        1 => reply(200, r#"{"id": 1}"#),
        _ => reply(500, r#"{"message": "out of order"}"#),
    });
    // Without Retry-After, the first wait would outlast the test.
    let (bench, retry) = (calling(&api), json!({"retry": {"times": 3, "milliseconds": 300_000}}));
    assert_eq!(bench.rows(&format!("{} {retry}", http(json!({"url": "a"})))), r#"{"id":1}"#);
    bench.fails(&format!("{} {retry}", http(json!({"url": "a", "method": "POST"}))), &["account `api`", "500"]);
    assert_eq!(api.asked().len(), 3);
}

#[test]
fn a_refused_row_is_a_reject_and_the_others_keep_their_order() {
    let api = Mock::start(|asked| match &*asked.path {
        "/2" => reply(404, r#"{"message": "no such order"}"#),
        path => reply(200, json!({"path": path})),
    });
    let bench = calling(&api);
    let given = r#"given rows {"fields": [{"name": "id"}], "rows": [["1"], ["2"], ["3"]]}"#;
    let steps = format!("{given}\n{} <- given", http(json!({"url": "${id}", "at_a_time": 3})));
    bench.fails(&steps, &["account `api`", "404", "no such order"]);
    let rejecting =
        format!("{steps} {{\"on_error\": \"reject\"}}\nbad write_file {{\"path\": \"bad.csv\"}} <- rows.rejects");
    assert_eq!(bench.rows(&rejecting), "{\"id\":1,\"path\":\"/1\"}\n{\"id\":3,\"path\":\"/3\"}");
    assert!(bench.sandbox.text("bad.csv").contains("404"));
}

#[test]
fn each_way_to_sign_in_sends_its_secret_to_the_listed_origin_alone() {
    let (api, other) = (Mock::start(|_| reply(200, "[]")), Mock::start(|_| reply(200, "[]")));
    let mut bench = calling(&api);
    let secret = bench.secret(SECRET);
    let ways = [
        (json!({"by": "basic", "user": "u", "password": secret}), "authorization", "Basic dTpwbGFudGVkLVMzY3JldA=="),
        (json!({"by": "bearer", "token": secret}), "authorization", "Bearer planted-S3cret"),
        (json!({"by": "api_key", "name": "X-Key", "key": secret}), "x-key", SECRET),
    ];
    for (authentication, header, value) in ways {
        bench.set("authentication", authentication);
        bench.done(&http(json!({"url": "a"})));
        assert_eq!(api.asked().last().unwrap().header(header), value);
        bench.done(&http(json!({"url": other.url})));
        assert_eq!(other.asked().last().unwrap().header(header), "");
    }

    let to = other.url.clone();
    let redirecting = Mock::start(move |_| with_header(reply(302, ""), "location", &to));
    bench.set("url", redirecting.url.clone().into());
    bench.done(&http(json!({"url": "a"})));
    assert_eq!(Vec::from_iter(other.asked().iter().map(|asked| asked.header("x-key"))), [""; 4]);
}

#[test]
fn an_oauth_token_that_is_no_longer_taken_is_renewed() {
    let api = Mock::start(|asked| match (&*asked.path, asked.header("authorization")) {
        ("/token", _) => reply(
            200,
            json!({"access_token": format!("t{}", asked.earlier), "token_type": "Bearer", "expires_in": 3600}),
        ),
        (_, "Bearer t0") => reply(401, "{}"),
        _ => reply(200, r#"{"id": 1}"#),
    });
    let mut bench = calling(&api);
    let token_url = format!("{}/token", api.url);
    bench.set(
        "authentication",
        json!({"by": "oauth", "token_url": token_url, "client_id": "weft", "client_secret": bench.secret(SECRET)}),
    );
    assert_eq!(bench.rows(&http(json!({"url": "a"}))), r#"{"id":1}"#);
    assert_eq!(Vec::from_iter(api.asked().iter().map(|asked| &*asked.path)), ["/token", "/a", "/token", "/a"]);
}

#[test]
fn a_proxy_carries_the_request() {
    let (api, proxy) =
        (Mock::start(|_| reply(500, "")), Mock::start(|asked| reply(200, json!({"host": asked.header("host")}))));
    let mut bench = calling(&api);
    bench.set("proxy", json!({"url": proxy.url}));
    assert_eq!(bench.rows(&http(json!({"url": "a"}))), json!({"host": api.url[7..]}).to_string());
}

#[test]
fn a_secret_comes_from_key_vault() {
    let (vault, api) = (fakes::key_vault("client-S3cret", SECRET), Mock::start(|_| reply(200, "[]")));
    let mut bench = calling(&api);
    bench.set(
        "authentication",
        json!({"by": "bearer", "token": {"from": "key_vault", "account": "vault", "name": "api-key"}}),
    );
    let principal = |secret| json!({"tenant": "tenant", "client_id": "weft", "client_secret": bench.secret(secret), "authority": vault.url});
    let (wrong, right) = (principal("wrong"), principal("client-S3cret"));
    bench.account("vault", json!({"system": "key_vault", "url": vault.url, "service_principal": wrong}));
    bench.fails(&http(json!({"url": "a"})), &["vault", "Invalid client secret"]);
    bench.set("service_principal", right);
    bench.done(&http(json!({"url": "a"})));
    assert_eq!(api.asked()[0].header("authorization"), format!("Bearer {SECRET}"));
}

#[test]
fn a_secret_that_the_server_repeats_is_in_no_error_report_history_or_export() {
    let api = Mock::start(|asked| reply(403, json!({"message": format!("the key {} is revoked", asked.key("key"))})));
    let bench = Bench::new();
    let (sandbox, key) = (&bench.sandbox, bench.secret(SECRET));
    let authentication = json!({"by": "api_key", "name": "key", "send_in": "query", "key": key});
    sandbox.asset("weft", json!({"name": "Secrets"}));
    sandbox.asset(
        "accounts/api",
        json!({"connection": {"system": "http", "url": api.url, "authentication": authentication}}),
    );
    sandbox.pipeline("get", &http(json!({"url": "a"})));
    let outcome = sandbox.weft("run project get --report report.json").ends(1, &["account `api`", "403", "is revoked"]);
    sandbox.weft("export project -o bundle.weft.json").succeeds();
    assert!(api.asked()[0].key("key") == SECRET && !outcome.stderr.contains(SECRET));
    for file in sandbox.files_in(".") {
        let bytes = std::fs::read(sandbox.path(&file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{file}");
    }
}

/// Takes one email, and gives all that the client said.
fn take_email(listener: TcpListener) -> String {
    let (mut stream, _) = listener.accept().unwrap();
    let (mut said, mut is_data) = (String::new(), false);
    stream.write_all(b"220 ready\r\n").unwrap();
    for line in BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap) {
        said += &format!("{line}\n");
        match &*line {
            "DATA" => is_data = stream.write_all(b"354 go on\r\n").is_ok(),
            "." => return stream.write_all(b"250 queued\r\n").map(|()| said).unwrap(),
            _ if is_data => {}
            _ => stream.write_all(b"250 ok\r\n").unwrap(),
        }
    }
    said
}

#[test]
fn an_email_has_its_rows_attached_and_takes_no_header_from_them() {
    let (listener, mut bench) = (TcpListener::bind("127.0.0.1:0").unwrap(), Bench::new());
    let port = listener.local_addr().unwrap().port();
    let server = thread::spawn(|| take_email(listener));
    bench.account(
        "mail",
        json!({"system": "smtp", "host": "127.0.0.1", "port": port, "encryption": "none", "from": "weft@example.com"}),
    );
    bench.done(
        r#"orders rows {"fields": [{"name": "id"}, {"name": "shop"}], "rows": [["71", "North\r\nBcc: x@example.com"], ["72", "North\r\nBcc: x@example.com"]]}
        send send_email {"account": "mail", "to": "ops@example.com", "subject": "Orders of ${shop}", "body": "See the file.", "attachment": "orders.jsonl"} <- orders"#,
    );
    let said = server.join().unwrap();
    assert_eq!(
        Vec::from_iter(said.lines().filter(|line| line.starts_with("RCPT") || line.starts_with("Bcc"))),
        ["RCPT TO:<ops@example.com>"]
    );
    assert!(["See the file.", "orders.jsonl", "Orders of North"].iter().all(|part| said.contains(part)), "{said}");
}
