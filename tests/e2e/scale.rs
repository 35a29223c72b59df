//! The rules that only show with many rows: late fields, splits, spilling, cancelling and sampled previews.

use std::{fmt::Write, thread};

use weft_engine::{Control, Job, Previewer};
use weft_model::{Port, form::TextKind, preview::Cell, run::Status};

use crate::{
    cases::{done, job, run},
    sandbox::{Sandbox, wait_for},
};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line(number)).unwrap();
        text
    })
}

#[test]
fn a_million_rows_split_and_rejoin() {
    let sandbox = Sandbox::with(&[("a.csv", &format!("n\n{}", lines(1_000_000, |n| n.to_string())))]);
    let steps = r#"a read_file {"path": "a.csv"}
        twice fields {"changes": [{"do": "add", "name": "twice", "value": "n * 2"}]} <- a
        j join {"keys": [{"left": "n", "right": "n"}]} <- a>left, twice>right
        u union {} <- j, a
        out write_file {"path": "out.csv"} <- u"#;
    let (job, control) = (job(&sandbox, steps), Control::default());
    let report = weft_engine::run(&job, &control);
    assert_eq!(report.status, Status::Done, "{:?}", report.diagnostics);
    let expected = lines(1_000_000, |n| format!("{n},{}", n * 2)) + &lines(1_000_000, |n| format!("{n},"));
    assert!(sandbox.text("out.csv").lines().skip(1).eq(expected.lines()));
    let read = report.counts.iter().find(|count| count.port == Port::new("a", "out")).unwrap();
    assert_eq!(read.rows, 1_000_000, "the source is read once");
}

#[test]
fn steps_that_spill_give_the_same_bytes() {
    // 40 MB, against a budget in which a step may index 8 MiB.
    let row = |n: usize| format!("{n},{},{:x<1000}", n * 7919 % 15_013, n * 31 % 25_000);
    let sandbox = Sandbox::with(&[("a.csv", &format!("n,k,pad\n{}", lines(40_000, row)))]);
    let steps = |out: &str| {
        format!(
            r#"a read_file {{"path": "a.csv"}}
            j join {{"type": "full", "keys": [{{"left": "n", "right": "k"}}]}} <- few>left, a>right
            few filter {{"condition": "n % 3 = 0"}} <- a
            s sort {{"keys": [{{"by": "k", "order": "descending"}}]}} <- a
            d distinct {{"by": ["pad"]}} <- a
            t nest {{"by": ["k"]}} <- a
            g group {{"by": ["pad"], "totals": [{{"function": "sum", "of": "n"}}, {{"function": "first", "of": "k"}}]}} <- a
            q sql {{"query": "SELECT x.n, y.pad FROM a x JOIN a y ON x.k = y.n ORDER BY x.k"}} <- a
            w1 write_file {{"path": "{out}/join.csv"}} <- j
            w2 write_file {{"path": "{out}/sort.csv"}} <- s
            w3 write_file {{"path": "{out}/distinct.csv"}} <- d
            w4 write_file {{"path": "{out}/nest.jsonl"}} <- t
            w5 write_file {{"path": "{out}/group.csv"}} <- g
            w6 write_file {{"path": "{out}/sql.csv"}} <- q"#
        )
    };
    done(&job(&sandbox, &steps("roomy")));
    done(&Job { memory: Some(64 << 20), ..job(&sandbox, &steps("tight")) });
    assert_eq!(sandbox.files_in("tight").len(), 6);
    for name in sandbox.files_in("roomy") {
        let roomy = sandbox.text(&format!("roomy/{name}"));
        assert!(roomy.lines().count() > 15_000, "{name}");
        assert!(roomy == sandbox.text(&format!("tight/{name}")), "{name} differs");
    }
    let sorted = sandbox.text("tight/sort.csv");
    let keys =
        sorted.lines().skip(1).map(|line| line.split(',').take(2).map(|n| n.parse().unwrap()).collect::<Vec<i64>>());
    assert!(keys.map(|key| (-key[1], key[0])).is_sorted(), "equal keys keep their order");
}

/// Far more than a sample, and then a record unlike the rest.
fn late_surprise() -> Sandbox {
    let usual = lines(150_000, |n| format!(r#"{{"id":{n},"qty":1,"box":{{"w":2}}}}"#));
    Sandbox::with(&[("a.jsonl", &(usual + r#"{"id":-1,"qty":2.75,"box":{"w":2,"h":5},"coupon":"K9"}"#))])
}

#[test]
fn a_field_that_only_the_last_record_has_can_be_used() {
    let sandbox = late_surprise();
    let steps = r#"a read_file {"path": "a.jsonl"}
        f filter {"condition": "coupon = 'K9' OR id = 0"} <- a
        out write_file {"path": "out.jsonl"} <- f"#;
    let job = job(&sandbox, steps);
    assert_eq!(weft_engine::check(&job).diagnostics, []);
    done(&job);
    let expected = [
        r#"{"id":0,"qty":1.00,"box":{"w":2,"h":null},"coupon":null}"#,
        r#"{"id":-1,"qty":2.75,"box":{"w":2,"h":5},"coupon":"K9"}"#,
    ];
    assert_eq!(sandbox.text("out.jsonl").lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_limit_gives_the_fields_of_the_whole_input() {
    let sandbox = late_surprise();
    let steps = r#"a read_file {"path": "a.jsonl"}
        first limit {"rows": 1} <- a
        out write_file {"path": "out.csv"} <- first"#;
    done(&job(&sandbox, steps));
    assert_eq!(sandbox.text("out.csv").lines().next(), Some("id,qty,box,coupon"));
}

#[test]
fn a_cancelled_run_leaves_nothing_behind() {
    let sandbox =
        Sandbox::with(&[("a.csv", &format!("k\n{}", lines(100_000, |_| "1".into()))), ("out/all.csv", "earlier")]);
    // Ten thousand million rows: it cannot finish first.
    let steps = r#"a read_file {"path": "a.csv"}
        j join {"keys": [{"left": "k", "right": "k"}]} <- a>left, a>right
        out write_file {"path": "out/all.csv"} <- j"#;
    let (job, control) = (job(&sandbox, steps), Control::default());
    let report = thread::scope(|scope| {
        let running = scope.spawn(|| weft_engine::run(&job, &control));
        let is_writing = || control.progress().counts.iter().any(|count| count.port.step.0 == "out" && count.rows > 0);
        wait_for("live row counts", || is_writing().then_some(()));
        control.cancel();
        running.join().unwrap()
    });
    assert_eq!((report.status, report.written), (Status::Cancelled, Vec::new()));
    assert_eq!(sandbox.files_in("out"), ["all.csv"]);
    assert_eq!(sandbox.text("out/all.csv"), "earlier");
}

#[test]
fn a_preview_samples_writes_nothing_and_answers_around_a_problem() {
    let sandbox = Sandbox::with(&[("a.csv", &format!("n\n{}", lines(25_000, |n| n.to_string())))]);
    let steps = r#"a read_file {"path": "a.csv"}
        odd filter {"condition": "n % 2 = 1"} <- a
        out write_file {"path": "out.csv"} <- odd
        broken filter {"condition": "m > 1"} <- a
        after sort {"keys": [{"by": "n +"}]} <- broken
        small rows {"fields": [{"name": "big"}], "rows": [["18446744073709551615"]]}"#;
    let job = job(&sandbox, steps);
    let preview = Previewer::default().preview(&job, &sandbox.path("pins"), &Control::default()).unwrap();
    let port = |step: &str| preview.summary.port(&Port::new(step, "out")).unwrap();
    assert_eq!((port("odd").rows, port("odd").sampled), (Some(5000), true));
    assert_eq!((port("small").rows, port("small").sampled), (Some(1), false));
    assert_eq!((port("broken").rows, &port("after").fields), (None, &None));
    let places = preview
        .summary
        .diagnostics
        .iter()
        .map(|problem| (&*problem.place.step.as_ref().unwrap().0, problem.place.setting.as_deref()));
    assert_eq!(places.collect::<Vec<_>>(), [("broken", Some("/condition")), ("after", Some("/keys/0/by"))]);
    assert_eq!((&*preview.summary.would_write[0].path, preview.summary.would_write[0].rows), ("out.csv", 5000));
    assert_eq!(sandbox.files_in("."), ["a.csv"]);

    let page = preview.page(&Port::new("odd", "out"), 1, 1).unwrap();
    assert_eq!(page.rows, [[Cell::Number("3".into())]]);
    assert_eq!(page.profiles[0].range, Some(("1".into(), "9999".into())));
    assert_eq!(page.profiles[0].histogram.iter().map(|bar| bar.count).sum::<u64>(), 5000);
    assert_eq!(
        preview.page(&Port::new("small", "out"), 0, 9).unwrap().rows,
        [[Cell::Number("18446744073709551615".into())]]
    );
    let tried = preview.evaluate(&"odd".into(), "/condition", TextKind::Condition, "n < 10", 20).unwrap();
    assert_eq!((tried.value, tried.matches, tried.rows), (Some(Cell::Other("false".into())), Some(10), 10_000));
}

#[test]
fn pinned_rows_stand_in_for_a_source_in_previews_only() {
    let sandbox = Sandbox::with(&[("a.csv", "n\n1\n2\n")]);
    let job = job(&sandbox, "a read_file {\"path\": \"a.csv\"}\nf filter {\"condition\": \"n > 1\"} <- a");
    let (previewer, pins) = (Previewer::default(), sandbox.path("pins"));
    let preview = || previewer.preview(&job, &pins, &Control::default()).unwrap();
    let kept = || preview().summary.port(&Port::new("f", "out")).unwrap().rows;
    preview().pin(&"a".into(), &pins).unwrap();
    std::fs::remove_file(sandbox.path("a.csv")).unwrap();
    assert_eq!(kept(), Some(1));
    assert_eq!(run(&job).status, Status::Failed);
    weft_engine::unpin(&"a".into(), &pins).unwrap();
    assert_eq!(kept(), None);
}

#[test]
#[cfg(unix)]
fn a_pipe_is_read_like_a_file() {
    let outcome = Sandbox::with(&[]).pipe("a\n1\n", "convert /dev/stdin - --from csv --to jsonl");
    assert_eq!(outcome.succeeds(), "{\"a\":1}\n");
}

#[test]
fn a_query_that_gives_no_rows_for_hours_can_be_cancelled() {
    let sandbox = Sandbox::with(&[("a.csv", &format!("n\n{}", lines(2000, |n| n.to_string())))]);
    let steps = r#"a read_file {"path": "a.csv"}
        q sql {"query": "SELECT w.n FROM a w, a x, a y, a z WHERE w.n + x.n + y.n + z.n < 0"} <- a"#;
    let (job, control) = (job(&sandbox, steps), Control::default());
    thread::scope(|scope| {
        let running = scope.spawn(|| weft_engine::run(&job, &control));
        wait_for("the source to be read", || control.progress().finished.pop());
        thread::sleep(std::time::Duration::from_millis(300));
        control.cancel();
        assert_eq!(running.join().unwrap().status, Status::Cancelled);
    });
}

#[test]
fn analyst_steps_that_spill_give_the_same_bytes() {
    // 20 MB, against a budget in which a step may index 8 MiB and 16 MiB may wait.
    let key = |n: usize| n * 7919 % 9001;
    let row = |n: usize| format!("{n},{},{},{:x<700}", key(n), n % 3, n * 31 % 25_000);
    let sandbox = Sandbox::with(&[("a.csv", &format!("n,k,third,pad\n{}", lines(28_000, row)))]);
    let steps = r#"a read_file {"path": "a.csv"}
        moved fields {"changes": [{"do": "add", "name": "n", "value": "n + 100"}]} <- a
        lookup lookup {"keys": [{"left": "k", "right": "n"}]} <- a>left, moved>right
        pivot pivot {"by": ["k"], "names": "third", "values": "pad", "total": "last"} <- a
        window window {"by": ["third"], "calculations": [{"do": "running_total", "of": "n"}, {"do": "previous", "of": "n"}, {"do": "next", "of": "n"}]} <- a
        compare compare {"key": ["n"]} <- a>old, moved>new
        check check {"rules": [{"rule": "unique", "fields": ["k"]}, {"rule": "row_count", "min": 28000}]} <- a {"on_error": "reject"}
        repeats write_file {"path": "OUT/repeats.csv"} <- check.rejects
        sample sample {"size": "share", "share": 25} <- a"#;
    let expected = [
        ("lookup", 28_000),
        ("pivot", 9001),
        ("window", 28_000),
        ("compare", 28_100),
        ("check", 9001),
        ("sample", 7000),
    ];
    let writers =
        expected.map(|(id, _)| format!("\nw_{id} write_file {{\"path\": \"OUT/{id}.csv\"}} <- {id}")).concat();
    let steps = |out: &str| format!("{steps}{writers}").replace("OUT", out);
    done(&job(&sandbox, &steps("roomy")));
    done(&Job { memory: Some(64 << 20), ..job(&sandbox, &steps("tight")) });
    for (id, rows) in expected {
        let roomy = sandbox.text(&format!("roomy/{id}.csv"));
        assert_eq!(roomy.lines().count(), rows + 1, "{id}");
        assert!(roomy == sandbox.text(&format!("tight/{id}.csv")), "{id} differs");
    }
    let spell = |n: Option<usize>| n.filter(|n| *n < 28_000).map(|n| n.to_string()).unwrap_or_default();
    let total = |n: usize| (n % 3 + n) * (n / 3 + 1) / 2;
    let window =
        lines(28_000, |n| format!("{},{},{},{}", row(n), total(n), spell(n.checked_sub(3)), spell(Some(n + 3))));
    assert!(sandbox.text("tight/window.csv").lines().skip(1).eq(window.lines()), "values carry across batches");
}
