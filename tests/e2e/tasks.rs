//! HTTP tasks, as `weft serve` answers them.

use std::{
    io::Write,
    net::{TcpListener, TcpStream},
};

use serde_json::{Value, json};
use weft_model::{
    history::{RunQuery, RunState},
    run::Status,
};
use weft_workbench::history;

use crate::{
    sandbox::{Sandbox, wait_for},
    served::{Answered, Served},
};

const ECHO: &str = "input input {}\noutput output {} <- input";

pub fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.asset("weft", json!({"name": "Tasks"}));
    sandbox
}

fn add_task(sandbox: &Sandbox, name: &str, mut trigger: Value, steps: &str) {
    trigger["type"] = "http".into();
    sandbox.pipeline(name, steps);
    sandbox.asset(&format!("tasks/{name}"), json!({"pipeline": name, "trigger": trigger}));
}

fn with_task(trigger: Value, steps: &str) -> (Sandbox, Served) {
    let sandbox = project();
    add_task(&sandbox, "it", trigger, steps);
    let served = Served::start(&sandbox);
    (sandbox, served)
}

fn wait_for_run(sandbox: &Sandbox, state: RunState) {
    wait_for(&format!("a run that is {state:?}"), || {
        let runs = history::list(&sandbox.path("project/.weft"), &RunQuery::default()).ok()?.runs;
        runs.iter().any(|run| run.record.status == state).then_some(())
    });
}

#[test]
fn a_body_of_any_format_comes_back_as_accept_asks() {
    let (sandbox, served) = with_task(json!({}), ECHO);
    let rows = r#"[{"id":1,"total":12345678901234567890.10},{"id":2,"total":0.50}]"#;
    let bodies = [
        ("application/json", rows.into()),
        ("application/x-ndjson", rows[1..rows.len() - 1].replace("},", "}\n")),
        ("text/csv", "id;total\n1;12345678901234567890.10\n2;0.50\n".into()),
        (
            "application/xml",
            "<r><o><id>1</id><total>12345678901234567890.10</total></o><o><id>2</id><total>0.50</total></o></r>".into(),
        ),
    ];
    for (kind, body) in bodies {
        assert_eq!(served.upload("/api/it", kind, body).text_with(200).replace('\n', ""), rows, "{kind}");
    }
    let csv = served.post("/api/it", rows).header("accept", "text/csv").text_with(200);
    assert_eq!(Vec::from_iter(csv.lines()), ["id,total", "1,12345678901234567890.10", "2,0.50"]);

    let arrow = weft_model::task::protocol::ARROW;
    let stream = served.post("/api/it", rows).header("accept", arrow).send().unwrap().bytes().unwrap();
    assert_eq!(served.upload("/api/it", arrow, stream).text_with(200).replace('\n', ""), rows);
    sandbox.write("rows.json", rows);
    sandbox.weft("convert rows.json rows.json.gz").succeeds();
    let zipped = served.upload("/api/it", "application/json", std::fs::read(sandbox.path("rows.json.gz")).unwrap());
    assert_eq!(zipped.header("content-encoding", "gzip").text_with(200).replace('\n', ""), rows);
    let order = json!({"id": 1, "lines": [{"sku": "A"}, {"sku": "B"}]});
    assert_eq!(served.post("/api/it", &order).gives(200), json!([order]));
    served.post("/api/it", "[{").gives(400);
}

#[test]
fn a_caller_sets_only_what_is_exposed_and_the_pipeline_sets_the_reply() {
    let steps = r#"$n integer 1
        $hidden text kept
        $shop text none
        row rows {"fields": [{"name": "all", "value": "concat_ws(' ', $n, $hidden, $shop, $REQUEST_METHOD, $PATH_INFO)"}]}
        output output {"status": "201", "headers": [{"name": "X-Count", "value": "${n}"}]} <- row"#;
    let (_sandbox, served) =
        with_task(json!({"exposed": ["n"], "headers": [{"header": "X-Shop", "parameter": "shop"}]}), steps);
    assert_eq!(
        served.get("/api/it/a/b%20c?n=7").header("x-shop", "north").gives(201),
        json!([{"all": "7 kept north GET a/b c"}])
    );
    assert_eq!(served.get("/api/it?n=7").send().unwrap().headers()["x-count"], "7");
    for query in ["n=x", "hidden=x", "shop=x", "PATH_INFO=x"] {
        served.get(&format!("/api/it?{query}")).gives(400);
    }
    served.get("/api/other").gives(404);
    served.client.put(format!("{}/api/it", served.url)).bearer_auth(&served.token).gives(405);

    assert_eq!(served.get("/openapi.json").gives(200)["paths"]["/api/it"]["get"]["parameters"][0]["name"], "n");
    assert!(served.get("/metrics").text_with(200).contains(r#"task="it""#));
    served.client.get(format!("{}/health", served.url)).text_with(200);
}

#[test]
fn a_token_opens_only_its_tasks_until_it_is_revoked() {
    let sandbox = project();
    ["one", "two"].iter().for_each(|name| add_task(&sandbox, name, json!({}), ECHO));
    let served = Served::start(&sandbox);
    let token = sandbox.weft("token create project partner --task one").succeeds();
    let call = |task: &str| served.client.get(format!("{}/api/{task}", served.url));
    call("one").gives(401);
    call("one").bearer_auth("guess").gives(401);
    call("one").basic_auth("tester", Some(token.trim())).gives(401);
    call("one").basic_auth("partner", Some(token.trim())).gives(200);
    call("two").bearer_auth(token.trim()).gives(403);
    let listed = sandbox.weft("token list project").succeeds();
    assert!(listed.contains("partner") && !listed.contains(token.trim()));
    sandbox.weft("token revoke project partner").succeeds();
    wait_for("the refusal", || (call("one").bearer_auth(token.trim()).send().ok()?.status() == 401).then_some(()));
}

#[test]
fn a_failure_names_its_run_gives_nothing_away_and_starts_the_pipeline_for_failures() {
    let sandbox = project();
    sandbox.pipeline("it", r#"read read_file {"path": "private/ledger.csv"}"#);
    let alarm = r#"$task text none
        $error text none
        row rows {"fields": [{"name": "task", "value": "$task"}, {"name": "error", "value": "$error"}]}
        save write_file {"path": "alarm.json"} <- row"#;
    sandbox.pipeline("alarm", alarm);
    sandbox.asset("tasks/it", json!({"pipeline": "it", "trigger": {"type": "http"}, "on_failure": "alarm"}));
    let served = Served::start(&sandbox);
    let error = served.get("/api/it").gives(500);
    assert!(error["run"].is_string() && !error.to_string().contains("ledger"), "{error}");
    wait_for("the alarm", || sandbox.path("project/alarm.json").exists().then_some(()));
    assert!(sandbox.json("project/alarm.json")[0]["error"].as_str().unwrap().contains("ledger.csv"));
}

#[test]
fn a_failure_in_mid_stream_breaks_the_reply() {
    let steps = r#"all sql {"query": "SELECT unnest(generate_series(1, 900000)) AS n"}
        late fields {"changes": [{"do": "add", "name": "share", "value": "1 / (800000 - n)"}]} <- all
        output output {} <- late"#;
    let (_sandbox, served) = with_task(json!({}), steps);
    let response = served.get("/api/it").header("accept", "text/csv").send().unwrap();
    assert!(response.status() == 200 && response.bytes().is_err());
}

#[test]
fn limits_on_size_time_and_calls_hold_and_a_caller_who_hangs_up_cancels() {
    let sandbox = project();
    add_task(&sandbox, "small", json!({"max_body_mib": 1}), ECHO);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let waiting = format!("get http {}", json!({"url": format!("http://{}", silent.local_addr().unwrap())}));
    add_task(&sandbox, "slow", json!({"timeout_seconds": 1}), &waiting);
    let large = r#"all sql {"query": "SELECT unnest(generate_series(1, 900000)) AS n"}
        wide fields {"changes": [{"do": "add", "name": "text", "value": "repeat('x', 1000)"}]} <- all
        output output {} <- wide"#;
    add_task(&sandbox, "large", json!({"max_calls": 1}), large);
    let served = Served::start(&sandbox);

    let mut stream = TcpStream::connect(&served.url[7..]).unwrap();
    write!(stream, "GET /api/large HTTP/1.1\r\nHost: weft\r\nAuthorization: Bearer {}\r\n\r\n", served.token).unwrap();
    stream.peek(&mut [0]).unwrap();
    served.get("/api/large").gives(503);
    drop(stream);
    wait_for_run(&sandbox, RunState::Ended(Status::Cancelled));

    sandbox.write("rows.csv", "n\n".repeat(600_000));
    sandbox.weft("convert rows.csv rows.csv.gz").succeeds();
    let zipped = served.upload("/api/small", "text/csv", std::fs::read(sandbox.path("rows.csv.gz")).unwrap());
    zipped.header("content-encoding", "gzip").gives(413);
    served.get("/api/slow").gives(504);
}

#[test]
fn a_change_is_served_and_a_broken_one_leaves_the_last_good_version() {
    let giving = |n: u8| {
        format!("row rows {}\noutput output {{}} <- row", json!({"fields": [{"name": "n", "value": n.to_string()}]}))
    };
    let (sandbox, served) = with_task(json!({}), &giving(1));
    let wait_until_it_gives =
        |n| wait_for("the change", || (served.get("/api/it").gives(200)[0]["n"] == n).then_some(()));
    sandbox.pipeline("it", &giving(2));
    wait_until_it_gives(2);
    sandbox.write("project/pipelines/it.json", "{");
    wait_for("the refusal", || served.get("/metrics").text_with(200).contains("weft_project_stale 1").then_some(()));
    wait_until_it_gives(2);
    sandbox.pipeline("it", &giving(3));
    wait_until_it_gives(3);
}

#[test]
fn only_a_listed_origin_may_call_from_a_page() {
    let (_sandbox, served) = with_task(json!({"origins": ["https://shop.example"]}), ECHO);
    let allowed = |origin: &str| {
        let ask = served.client.request(reqwest::Method::OPTIONS, format!("{}/api/it", served.url));
        let response = ask.header("origin", origin).header("access-control-request-method", "POST").send().unwrap();
        response.headers().contains_key("access-control-allow-origin")
    };
    assert!(allowed("https://shop.example") && !allowed("https://other.example"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_that_is_under_way_ends_before_the_server_does() {
    let (sandbox, mut served) = with_task(json!({}), ECHO);
    let mut stream = TcpStream::connect(&served.url[7..]).unwrap();
    let head =
        format!("Host: weft\r\nAuthorization: Bearer {}\r\nContent-Type: text/csv\r\nContent-Length: 5", served.token);
    write!(stream, "POST /api/it HTTP/1.1\r\n{head}\r\nExpect: 100-continue\r\n\r\n").unwrap();
    stream.peek(&mut [0]).unwrap();
    assert!(sandbox.command("kill").arg(served.process.id().to_string()).status().unwrap().success());
    wait_for("the port to close", || TcpStream::connect(&served.url[7..]).err());
    write!(stream, "n\n77\n").unwrap();
    assert!(std::io::read_to_string(stream).unwrap().contains(r#"{"n":77}"#));
    assert!(served.process.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn another_server_is_called_over_tls_with_every_type_intact() {
    let (sandbox, mut bench) = (Sandbox::with_project("batches"), crate::bench::Bench::new());
    crate::servers::write_certificates(&sandbox.path(""));
    let served = Served::with(&sandbox, "--tls-cert server.pem --tls-key server.key");
    bench.account("far", json!({"system": "weft_server", "url": served.url, "token": bench.secret(&served.token)}));
    let steps = r#"make sql {"query": "SELECT DATE '2026-01-02' AS day, 1.10 AS amount, [1, 2] AS pair"}
        call call_task {"account": "far", "task": "double"} <- make
        rows fields {"changes": [{"do": "add", "name": "next", "value": "day + 1"}]} <- call"#;
    bench.fails(steps, &["account `far`", "certificate"]);
    bench.set("ca_file", json!(sandbox.path("ca.pem")));
    assert_eq!(
        bench.rows(steps),
        [r#"{"day":"2026-01-02","amount":1.10,"pair":[1,2],"next":"2026-01-03"}"#; 2].join("\n")
    );
}
