//! The hub, through its two APIs, its steps and its folders.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};
use weft_model::hub::protocol::COMPATIBLE;

use crate::{
    mock::{Mock, reply},
    sandbox::{Sandbox, wait_for},
    served::{Answered, Served},
};

impl Served {
    pub fn publishing(&self, index: impl ToString) -> RequestBuilder {
        let rows = json!({"customer_info": [{"Index": index.to_string(), "Job Title": "Buyer", "User_Id": "u"}]});
        self.post(&format!("{COMPATIBLE}/publications/crm/data"), rows)
    }

    #[track_caller]
    fn consume(&self, subscription: &str, body: Value) -> Value {
        self.post(&format!("{COMPATIBLE}/subscriptions/{subscription}/data"), body).gives(200)
    }

    #[track_caller]
    fn waiting(&self, subscription: &str) -> Vec<String> {
        indexes(&self.consume(subscription, json!({"aggregated": true}))["data"][0])
    }
}

pub fn indexes(tables: &Value) -> Vec<String> {
    let rows = tables["customer_info"].as_array().into_iter().flatten();
    rows.map(|row| row["Index"].as_str().unwrap().into()).collect()
}

fn example() -> (Sandbox, Served) {
    let sandbox = Sandbox::with_project("hub");
    let served = Served::start(&sandbox);
    (sandbox, served)
}

#[test]
fn each_subscriber_consumes_every_event_in_its_own_time() {
    let (sandbox, served) = example();
    let published = [1, 2, 3].map(|index| served.publishing(index).gives(200));
    let event = &published[0]["eventId"];
    let expected = json!({
        "responseStatus": "SUCCESS", "responseExtraMessage": "", "responseType": "", "exception": null,
        "statsRowsProceeded": 1, "statsSuccessRows": 1, "eventId": event.as_i64().unwrap(),
    });
    assert_eq!(published[0], expected);

    let first = served.consume("billing", json!({"aggregated": false}));
    let row = &first["data"][0]["customer_info"][0];
    assert_eq!(
        (&row["Job_Title"], &row["User_Id"], &row["DIH__PUBLICATION_INSTANCE_ID"]),
        (&json!("Buyer"), &json!("u"), event)
    );
    assert_eq!(row["DIH__PUBLICATION_INSTANCE_DATE"].as_str().unwrap().len(), "2024-09-06 05:22:48.000".len());
    assert_eq!((&first["statsTotalRows"], indexes(&first["data"][0])), (&json!("1"), vec!["1".into()]));
    assert_eq!(served.waiting("billing"), ["2", "3"]);
    assert_eq!(served.consume("billing", json!({"aggregated": true}))["responseStatus"], "FAILURE");
    let again = served.consume("billing", json!({"requestType": "RECONSUME", "eventId": first["aggregatedEventId"]}));
    assert_eq!(again["data"], first["data"]);

    let middle = served.consume("marketing", json!({"publicationEventId": published[1]["eventId"].to_string()}));
    assert_eq!(indexes(&middle["data"][0]), ["2"]);
    assert_eq!(served.waiting("marketing"), ["1", "3"]);

    let kept = || {
        let database = rusqlite::Connection::open(
            Some(sandbox.path("project/out/warehouse.sqlite")).filter(|file| file.exists())?,
        )
        .ok()?;
        database.query_row(r#"SELECT group_concat("Index") FROM customer_changes"#, [], |row| row.get(0)).ok()
    };
    wait_for("the pipeline's rows", || kept().filter(|indexes: &String| indexes == "1,2,3"));
}

#[test]
fn text_that_converts_exactly_is_taken_and_anything_else_refuses_the_whole_call() {
    let sandbox = Sandbox::with_project("hub");
    let columns = json!([{"name": "id", "type": "integer"}, {"name": "total", "type": "decimal"}, {"name": "day", "type": "date"}]);
    sandbox.asset("topics/orders", json!({"tables": [{"name": "orders", "columns": columns}]}));
    sandbox.asset("publications/shop", json!({"topic": "orders"}));
    sandbox.asset("subscriptions/books", json!({"topic": "orders"}));
    let served = Served::start(&sandbox);
    let publish = |body: &str| served.post(&format!("{COMPATIBLE}/publications/shop/data"), body);
    let mistakes = [
        (r#"{"orders": [{"id": 1}, {"id": "1.5"}]}"#, ["row 2", "id"]),
        (r#"{"orders": [{"id": 1}, {"totl": 1}]}"#, ["row 2", "totl"]),
        (r#"{"order": []}"#, ["table", "order"]),
        (r#"{"orders": [{"id": 1}"#, ["", ""]),
    ];
    for (body, phrases) in mistakes {
        let refusal = publish(body).gives(400);
        let cause = refusal["responseExtraMessage"].as_str().unwrap();
        assert!(refusal["responseStatus"] == "FAILED" && phrases.iter().all(|part| cause.contains(part)), "{refusal}");
    }
    assert_eq!(served.get("/hub").gives(200)["topics"]["orders"]["refused"], 4);

    publish(r#"{"orders": [{"id": "7", "total": "12345678901234567890.10", "day": "2026-01-31"}]}"#).gives(200);
    let rows = served.post(&format!("{COMPATIBLE}/subscriptions/books/data"), r#"{"aggregated": true}"#).text_with(200);
    assert!(rows.contains(r#"[{"id":7,"total":12345678901234567890.10,"day":"2026-01-31","#), "{rows}");
}

#[test]
fn a_repeated_key_publishes_once_and_a_lease_holds_its_events_until_it_is_settled() {
    let (_sandbox, served) = example();
    let [first, repeat] = [1, 1].map(|index| served.publishing(index).header("idempotency-key", "k").gives(200));
    assert_eq!(first["eventId"], repeat["eventId"]);
    served.publishing(2).gives(200);

    let lease = |query: &str| served.post(&format!("/hub/subscriptions/billing/leases?{query}"), "");
    let settle = |lease: &Value, how| {
        served.post(&format!("/hub/subscriptions/billing/leases/{}/{how}", lease["lease"]), "").gives(204)
    };
    let (one, two) = (lease("").gives(200), lease("seconds=1").gives(200));
    assert_eq!([indexes(&one["data"]), indexes(&two["data"])], [["1"], ["2"]]);
    let lapsed = wait_for("the lease to lapse", || lease("").send().unwrap().json::<Value>().ok());
    assert_eq!(indexes(&lapsed["data"]), ["2"]);
    settle(&lapsed, "acknowledge");
    settle(&one, "fail");
    lease("").gives(204);
    served.post(&format!("/hub/subscriptions/billing/events/{}/reprocess", first["eventId"]), "").gives(204);
    assert_eq!(served.waiting("billing"), ["1"]);
}

#[test]
fn stored_events_outlive_a_new_column_and_reach_a_late_subscriber_who_asks() {
    let (sandbox, served) = example();
    served.publishing(1).gives(200);
    drop(served);
    sandbox.edit(
        "project/topics/customers.json",
        r#""columns": ["#,
        r#""columns": [{"name": "Age", "type": "integer"},"#,
    );
    sandbox.asset("subscriptions/late", json!({"topic": "customers"}));
    sandbox.asset("subscriptions/asking", json!({"topic": "customers", "earlier": true}));
    let served = Served::start(&sandbox);
    served.publishing(2).gives(200);
    assert_eq!(served.waiting("late"), ["2"]);
    assert_eq!(served.waiting("asking"), ["1", "2"]);
    assert_eq!(served.consume("billing", json!({}))["data"][0]["customer_info"][0].get("Age"), Some(&Value::Null));
}

#[test]
fn a_run_publishes_and_acknowledges_only_when_it_commits() {
    let sandbox = Sandbox::with_project("hub");
    sandbox.asset("publications/load", json!({"topic": "customers", "source": {"by": "pipeline"}}));
    let delivery = json!({"by": "pipeline", "pipeline": "take", "runs": {"when": "by_hand"}});
    sandbox.asset("subscriptions/report", json!({"topic": "customers", "delivery": delivery}));
    let stop = "$fail boolean false\nstop stop {\"message\": \"enough\", \"condition\": \"$fail\"} <- rows";
    let give = r#"rows rows {"fields": [{"name": "Index", "type": "text"}], "rows": [["1"], ["2"]]}
        publish publish {"publication": "load"} <- rows"#;
    let take = "rows consume {\"subscription\": \"report\"}\noutput output {} <- rows";
    sandbox.pipeline("give", &format!("{give}\n{stop}"));
    sandbox.pipeline("take", &format!("{take}\n{stop}"));
    sandbox.weft("run project give -p fail=true").ends(1, &["enough"]);
    sandbox.weft("run project give").succeeds();
    sandbox.weft("run project take -p fail=true").ends(1, &["enough"]);
    assert_eq!([0, 1].map(|_| sandbox.weft("run project take").succeeds().lines().count()), [2, 0]);
}

#[test]
fn files_go_from_folder_to_folder_byte_for_byte() {
    let sandbox = Sandbox::with_project("hub");
    sandbox.asset("topics/scans", json!({"holds": "files"}));
    sandbox.asset(
        "publications/scanner",
        json!({"topic": "scans", "source": {"by": "folder", "watch": {"quiet_seconds": 1}}}),
    );
    sandbox
        .asset("subscriptions/archive", json!({"topic": "scans", "delivery": {"by": "folder", "folder": "archive"}}));
    let files = [("empty.txt", 0), ("größe 1.bin", 3_000_000)]
        .map(|(name, size)| (name, Vec::from_iter((0..size).map(|n| (n % 251) as u8))));
    files.iter().for_each(|(name, bytes)| sandbox.write(&format!("project/inbox/{name}"), bytes));
    let _served = Served::start(&sandbox);
    for (name, bytes) in files {
        assert!(wait_for(name, || std::fs::read(sandbox.path("project/archive").join(name)).ok()) == bytes);
    }
}

#[test]
fn a_pending_notification_survives_a_kill() {
    let (sandbox, is_up) = (Sandbox::with_project("hub"), Arc::new(AtomicBool::new(false)));
    let is_listening = is_up.clone();
    let listener = Mock::start(move |_| reply(if is_listening.load(Ordering::SeqCst) { 200 } else { 503 }, "{}"));
    let delivery = json!({"by": "api", "notification_url": listener.url});
    sandbox.asset("subscriptions/billing", json!({"topic": "customers", "delivery": delivery}));
    let served = Served::start(&sandbox);
    let event = served.publishing(1).gives(200)["eventId"].take();
    wait_for("a try", || listener.asked().pop());
    drop(served);

    let tries = listener.asked().len();
    is_up.store(true, Ordering::SeqCst);
    let _served = Served::start(&sandbox);
    let asked = wait_for("the notification", || listener.asked().into_iter().nth(tries));
    assert_eq!(
        serde_json::from_str::<Value>(asked.text()).unwrap(),
        json!({"publicationEventId": event, "subscriptionName": "billing"})
    );
}
