//! The hub under load, while its process is killed again and again.

use std::{collections::HashSet, sync::Mutex, thread, time::Duration};

use serde_json::Value;

use crate::{
    hub::indexes,
    sandbox::{Sandbox, wait_for},
    served::{Answered, Served},
};

const KILLS: u64 = 50;
const PUBLISHERS: u64 = 3;

/// Leases events until the server is gone. No lease lapses, so no event may come twice.
fn consume(served: &Served, taken: &Mutex<HashSet<String>>) -> Option<()> {
    loop {
        let response = served.post("/hub/subscriptions/marketing/leases?events=3&seconds=3600", "").send().ok()?;
        if response.status() == 200 {
            let lease: Value = response.json().ok()?;
            for index in indexes(&lease["data"]) {
                assert!(taken.lock().unwrap().insert(index.clone()), "{index} came twice");
            }
            served
                .post(&format!("/hub/subscriptions/marketing/leases/{}/acknowledge", lease["lease"]), "")
                .send()
                .ok()?;
        }
    }
}

#[test]
fn no_acknowledged_event_is_lost_doubled_or_reordered() {
    let sandbox = Sandbox::with_project("hub");
    let (acknowledged, taken) = (Mutex::new(Vec::new()), Mutex::default());
    for round in 0..KILLS {
        let (served, before) = (Served::start(&sandbox), acknowledged.lock().unwrap().len());
        let publish = |publisher| {
            let is_taken = |index: &String| served.publishing(index).send().is_ok_and(|reply| reply.status() == 200);
            let indexes = (0..).map(|count| format!("{publisher}-{round:02}-{count:06}"));
            indexes.take_while(is_taken).for_each(|index| acknowledged.lock().unwrap().push(index));
        };
        thread::scope(|scope| {
            (0..PUBLISHERS).for_each(|publisher| _ = scope.spawn(move || publish(publisher)));
            (0..2).for_each(|_| _ = scope.spawn(|| consume(&served, &taken)));
            wait_for("some load", || (acknowledged.lock().unwrap().len() > before + 5).then_some(()));
            thread::sleep(Duration::from_millis(round * 37 % 90));
            sandbox.command("kill").args(["-9", &served.process.id().to_string()]).status().unwrap();
        });
    }

    let served = Served::start(&sandbox);
    let lease = || {
        Some(indexes(
            &served.post("/hub/subscriptions/billing/leases?events=2000", "").send().unwrap().json::<Value>().ok()?["data"],
        ))
    };
    let stored: Vec<String> = std::iter::from_fn(lease).flatten().collect();
    let known: HashSet<_> = stored.iter().collect();
    assert!(acknowledged.lock().unwrap().iter().all(|index| known.contains(index)));
    assert!(known.len() == stored.len() && !taken.lock().unwrap().is_empty());
    for publisher in 0..PUBLISHERS {
        assert!(stored.iter().filter(|index| index.starts_with(&format!("{publisher}-"))).is_sorted());
    }
    assert_eq!(served.get("/hub").gives(200)["topics"]["customers"]["events"], stored.len());
}
