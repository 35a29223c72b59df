//! Mappings as a whole: the examples, UBL invoices, round trips, generated keys and sources that do not fit in memory.

use std::{fs, process::Command, sync::Arc};

use proptest::{
    collection::vec,
    option,
    prelude::*,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::{Value, json};
use weft_engine::Job;
use weft_model::{Mapping, Port};

use crate::{
    cases::{add_mapping, done, job},
    sandbox::{Sandbox, checkout},
};

fn mapping_job(sandbox: &Sandbox, mapping: &str) -> Job {
    let mut job = Job { pipeline: "map".into(), ..job(sandbox, "") };
    add_mapping(&mut job, mapping);
    job
}

fn run_example(sandbox: &Sandbox, project: &str, name: &str) {
    let project = checkout().join("projects").join(project);
    sandbox.weft(&format!("run '{}' {name} -p out={name} --state state", project.display())).succeeds();
}

#[test]
fn the_example_loads_orders_and_builds_invoices() {
    let sandbox = Sandbox::with(&[]);
    for name in ["load-orders", "invoices", "statement", "rates"] {
        run_example(&sandbox, "orders-and-invoices", name);
    }
    let joined = "SELECT number, ordered_on, city, postcode, label FROM orders JOIN deliveries USING (order_key) \
                  JOIN lines USING (order_key) WHERE line_no = 2 ORDER BY 1";
    let tables = ["orders", "deliveries", "lines"].map(|table| format!("load-orders/{table}.csv")).join(" ");
    let expected = "number,ordered_on,city,postcode,label\n1041,2026-07-03,Château-Thierry,02400,Chiffon « doux »\n\
                    1043,2026-07-27,Soissons,02200,\"Cordon, 2 € de remise\"\n";
    assert_eq!(sandbox.weft(&format!("sql '{joined}' {tables}")).succeeds(), expected);

    assert_eq!(sandbox.files_in("invoices"), ["invoice_1041.xml", "invoice_1042.xml", "invoice_1043.xml"]);
    let invoice: String = sandbox.text("invoices/invoice_1043.xml").lines().map(str::trim).collect();
    assert!(invoice.contains("<Payment><Method>Credit card</Method><Paid>75.75</Paid></Payment>"), "{invoice}");
    assert!(invoice.ends_with("<Total>95.75</Total></Invoice>"), "{invoice}");

    let statement = sandbox.json("statement/statement.json");
    assert_eq!(statement["customers"][1]["invoices"][0], json!({ "id": 1043, "issued_on": "2026-08-03" }));
    assert_eq!(statement["payments"][1]["paid_on"], "2026-08-20");
    assert_eq!(sandbox.text("rates/rates.csv").lines().nth(1), Some("2026-07-15,EUR,0.9302,0.8671"));
}

#[test]
fn the_benchmark_jobs_agree_with_each_other() {
    let sandbox = Sandbox::with(&[]);
    let rows = |file: &str| sandbox.weft(&format!("convert {file} - --to jsonl")).succeeds();
    for name in ["json-to-tables", "xml-to-tables", "inbox-to-tables"] {
        run_example(&sandbox, "benchmarks", name);
        let first = r#"{"order_id":1,"line_no":1,"sku":"SKU-1","description":"Case","quantity":12,"price":9.55}"#;
        assert_eq!(rows(&format!("{name}/lines.parquet")).lines().next(), Some(first), "{name}");
        for table in ["orders", "lines", "payments"] {
            assert_eq!(rows(&format!("{name}/{table}.parquet")), rows(&format!("json-to-tables/{table}.parquet")));
        }
    }
    for name in ["json-to-parquet", "tables-to-json", "tables-to-xml", "csv-report"] {
        run_example(&sandbox, "benchmarks", name);
    }
    assert_eq!(rows("json-to-parquet/orders.parquet"), sandbox.text("tables-to-json/orders.jsonl"));
    assert!(
        sandbox.text("tables-to-xml/orders.xml").contains("<note>Ring twice &amp; wait</note><line line_no=\"1\">")
    );
    assert!(
        rows("csv-report/revenue.parquet").starts_with(r#"{"country":"FR","sku":"SKU-1","lines":1,"revenue":114.60}"#)
    );
}

/// A decimal in millionths, so that two spellings of one number are equal.
fn millionths(text: &str) -> i64 {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    assert!(fraction.chars().skip(6).all(|digit| digit == '0'), "{text}");
    format!("{whole}{fraction:0<6.6}").parse().unwrap()
}

#[test]
#[ignore = "needs ../shared/samples and xmllint"]
fn adventure_works_becomes_32_valid_ubl_invoices() {
    let samples = checkout().join("../shared/samples");
    let sandbox = Sandbox::with(&[]);
    for table in ["SalesOrderHeader.csv", "SalesOrderDetail.csv", "Customer.csv", "Product.csv"] {
        sandbox.write(table, fs::read(samples.join("adventureworks").join(table)).unwrap());
    }
    let xsd = samples.join("xsd/ubl-2.1/maindoc/UBL-Invoice-2.1.xsd");
    let mut job = mapping_job(&sandbox, include_str!("../cases/ubl-invoices.json"));
    Arc::make_mut(&mut job.project).structures.insert("ubl".into(), weft_formats::schema::reverse(&xsd, None).unwrap());
    assert_eq!(done(&job).diagnostics, []);

    let xmllint = |arguments: &[&str], file: &str| {
        let output =
            Command::new("xmllint").args(arguments).arg(sandbox.path(file)).output().expect("xmllint is installed");
        assert!(output.status.success(), "{file}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    // Neither of these two files quotes a cell.
    let table = |name: &str| {
        Vec::from_iter(sandbox.text(name).lines().skip(1).map(|row| Vec::from_iter(row.split(',').map(String::from))))
    };
    let (orders, details) = (table("SalesOrderHeader.csv"), table("SalesOrderDetail.csv"));
    assert_eq!((orders.len(), sandbox.files_in("out").len()), (32, 32));
    for order in orders {
        let file = format!("out/{}.xml", order[0]);
        xmllint(&["--noout", "--nonet", "--schema", xsd.to_str().unwrap()], &file);
        let texts = |path: &[&str]| {
            let steps: String = path.iter().map(|name| format!("/*[local-name()='{name}']")).collect();
            Vec::from_iter(xmllint(&["--xpath", &format!("/*{steps}/text()")], &file).lines().map(String::from))
        };
        let amounts = |path: &[&str]| Vec::from_iter(texts(path).iter().map(|text| millionths(text)));
        let lines: Vec<_> = details.iter().filter(|detail| detail[0] == order[0]).collect();
        let line_totals: Vec<i64> = lines.iter().map(|line| millionths(&line[6])).collect();
        assert_eq!(texts(&["ID"]), [&*order[7]]);
        assert_eq!(texts(&["InvoiceLine", "ID"]), Vec::from_iter(lines.iter().map(|line| &*line[1])));
        assert_eq!(amounts(&["InvoiceLine", "LineExtensionAmount"]), line_totals);
        assert_eq!(amounts(&["LegalMonetaryTotal", "LineExtensionAmount"]), [line_totals.iter().sum::<i64>()]);
        assert_eq!(amounts(&["LegalMonetaryTotal", "PayableAmount"]), [millionths(&order[18])]);
    }
}

/// The shape of a list: the lists within each of its items.
#[derive(Clone, Debug)]
struct Tree(Vec<Tree>);

impl Tree {
    fn any() -> impl Strategy<Value = Self> {
        Just(Self(Vec::new())).prop_recursive(3, 6, 3, |inner| vec(inner, 1..3).prop_map(Self))
    }

    fn items(&self, least: usize) -> BoxedStrategy<Value> {
        let lists: Vec<_> = self.0.iter().map(|list| list.items(0)).collect();
        let item = (option::of("\\PC{0,6}"), option::of(any::<i64>()), lists).prop_map(|(text, number, lists)| {
            let mut item = json!({ "text": text, "inner": { "number": number } });
            lists.into_iter().enumerate().for_each(|(place, list)| item[format!("list{place}")] = list);
            item
        });
        vec(item, least..4).prop_map(Value::Array).boxed()
    }

    /// One target for each list.
    fn shred(&self, path: &str, parent: Option<&str>, targets: &mut Value) {
        let table = path.replace('.', "_");
        let value = |name: &str, value: String| json!({ "name": name, "value": value });
        let children = [
            value("id", format!("key({path})")),
            value("parent", parent.map_or("NULL".into(), |parent| format!("key({parent})"))),
            value("place", format!("position({path})")),
            value("text", format!("{path}.text")),
            value("number", format!("{path}.inner.number")),
        ];
        // Sorting by a key that is as good as random shuffles the rows.
        let each = json!({ "over": path, "sort": [{ "by": format!("key({path})") }] });
        targets[&table] =
            json!({ "write": format!("{table}.parquet"), "rows": [{ "each": each, "children": children }] });
        self.0
            .iter()
            .enumerate()
            .for_each(|(place, list)| list.shred(&format!("{path}.list{place}"), Some(path), targets));
    }

    fn build(&self, table: &str, parent: Option<&str>, sources: &mut Value) -> Value {
        sources[table] = format!("{table}.parquet").into();
        let mut children = vec![
            json!({ "name": "text", "value": format!("{table}.text") }),
            json!({ "name": "inner", "children": [{ "name": "number", "value": format!("{table}.number") }] }),
        ];
        for (place, list) in self.0.iter().enumerate() {
            children.push(list.build(&format!("{table}_list{place}"), Some(table), sources));
        }
        let link = Vec::from_iter(
            parent.map(|parent| json!({ "field": format!("{table}.parent"), "equals": format!("{parent}.id") })),
        );
        let each = json!({ "over": table, "link": link, "sort": [{ "by": format!("{table}.place") }] });
        json!({ "name": table.rsplit('_').next(), "each": each, "children": children })
    }
}

#[test]
fn random_documents_survive_shredding_and_building() {
    let config = Config { cases: 40, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = Tree::any().prop_flat_map(|tree| (tree.items(1), Just(tree)));
    let outcome = runner.run(&cases, |(documents, tree)| {
        let sandbox = Sandbox::with(&[("in.json", &documents.to_string())]);
        let (mut targets, mut sources) = (json!({}), json!({}));
        tree.shred("docs", None, &mut targets);
        done(&mapping_job(&sandbox, &json!({ "sources": { "docs": "in.json" }, "targets": targets }).to_string()));
        let rows = [tree.build("docs", None, &mut sources)];
        let build = json!({ "sources": sources, "targets": { "out": { "write": "out.json", "rows": rows } } });
        prop_assert_eq!(done(&mapping_job(&sandbox, &build.to_string())).diagnostics, []);
        prop_assert_eq!(sandbox.json("out.json"), documents);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn generated_keys_stay_unique_when_more_files_come() {
    let mapping = r#"{"sources": {"a": "in/*.jsonl"}, "targets": {"keys": {"write": "keys.csv", "rows": [
        {"each": {"over": "a.items"}, "children": [{"name": "key", "value": "key()"}]}]}}}"#;
    let load = |file: &str, text: &str| {
        let sandbox = Sandbox::with(&[(file, text)]);
        done(&mapping_job(&sandbox, mapping));
        Vec::from_iter(sandbox.text("keys.csv").lines().skip(1).map(String::from))
    };
    let twice = "{\"items\":[1,1]}\n{\"items\":[1,1]}\n";
    let today = load("in/a.jsonl", twice);
    assert_eq!(today, load("in/a.jsonl", twice), "the same file gives the same keys");
    let mut all = [today, load("in/b.jsonl", twice), load("in/a.jsonl", &format!("{twice}{{\"items\":[2]}}"))].concat();
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 13);
}

#[test]
fn linked_sources_that_do_not_fit_in_memory_give_the_same_bytes() {
    let table = |header: &str, count: usize, row: &dyn Fn(usize) -> String| {
        header.to_owned() + &(0..count).map(row).collect::<String>()
    };
    // The lines and the articles each pass the 8 MiB that a step may index in this budget.
    let sandbox = Sandbox::with(&[
        ("orders.csv", &table("id\n", 20_000, &|n| format!("{}\n", n * 7919 % 20_000))),
        (
            "lines.csv",
            &table("order_id,sku,pad\n", 30_000, &|n| format!("{},{},{n:x<400}\n", n * 31 % 20_003, n * 17 % 25_000)),
        ),
        ("articles.csv", &table("sku,label\n", 24_000, &|n| format!("{n},{n:y<500}\n"))),
    ]);
    let mapping = |out: &str| {
        let each = json!({
            "over": "lines",
            "link": [{ "field": "order_id", "equals": "id" }],
            "lookups": [{ "source": "articles", "on": [{ "field": "sku", "equals": "lines.sku" }] }],
            "sort": [{ "by": "sku", "order": "descending" }],
        });
        let lines = json!({ "name": "lines", "each": each, "children": [{ "name": "pad", "value": "pad" }, { "name": "label", "value": "label" }] });
        let rows = json!([{ "each": { "over": "orders", "sort": [{ "by": "id" }] }, "children": [{ "name": "id", "value": "id" }, lines] }]);
        let bands = json!([{ "each": { "over": "orders", "group_by": ["id % 3"] }, "children": [{ "name": "n", "value": "count(*)" }] }]);
        let sources = json!({ "orders": "orders.csv", "lines": "lines.csv", "articles": "articles.csv" });
        let targets =
            json!({ "out": { "write": out, "rows": rows }, "bands": { "write": "bands.csv", "rows": bands } });
        mapping_job(&sandbox, &json!({ "sources": sources, "targets": targets }).to_string())
    };
    let roomy = done(&mapping("roomy.jsonl"));
    let tight = done(&Job { memory: Some(64 << 20), ..mapping("tight.jsonl") });
    assert!(sandbox.text("roomy.jsonl") == sandbox.text("tight.jsonl"));
    assert_eq!(
        sandbox.text("tight.jsonl").matches("\"pad\"").count(),
        30_000 - (0..30_000).filter(|n| n * 31 % 20_003 >= 20_000).count()
    );
    assert_eq!(sandbox.text("bands.csv"), "n\n6667\n6667\n6666\n");
    assert!(tight.diagnostics[0].cause.contains("rows of `lines` match no parent"), "{:?}", tight.diagnostics);
    assert_eq!(roomy.diagnostics, tight.diagnostics);
    let read = tight.counts.iter().find(|count| count.port == Port::new(Mapping::source_id("orders"), "out"));
    assert_eq!(read.unwrap().rows, 20_000, "two targets read the source once");
}

#[test]
fn a_source_with_a_structure_has_its_tree_before_it_has_a_file() {
    let xsd = fs::read_to_string(checkout().join("projects/orders-and-invoices/data/invoice.xsd")).unwrap();
    let sandbox = Sandbox::with(&[("invoice.xsd", &xsd)]);
    let mapping = r#"{"sources": {"a": {"path": "", "structure": "invoice.xsd"}}, "targets": {"t": {"write": "t.csv", "rows": [
        {"each": {"over": "a.Line"}, "children": [{"name": "buyer", "value": "Buyer.Name"}, {"name": "due", "value": "Amount"}]}]}}}"#;
    let summary = weft_engine::check(&mapping_job(&sandbox, mapping));
    assert_eq!(Vec::from_iter(summary.diagnostics.iter().map(|problem| &problem.cause)), ["\"File\" is empty"]);
    let fields = summary.port(&Port::new(Mapping::target_id("t"), "out")).unwrap().fields.as_ref().unwrap();
    assert_eq!(Vec::from_iter(fields.iter().map(|field| field.kind.word())), ["text", "decimal"]);
}
