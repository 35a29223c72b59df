//! `run`, `convert`, `sql` and `reverse` on good input.

use std::io::Read;

use serde_json::json;

use crate::sandbox::{Outcome, Sandbox};

const ORDERS: &str = r#"{"shop":"N","orders":[{"id":1,"lines":[{"qty":2.50},{"qty":1E1}]},{"id":2,"lines":[]}]}"#;
const XSD: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="items">
<xs:complexType><xs:sequence><xs:element name="item" maxOccurs="unbounded"><xs:complexType><xs:sequence>
<xs:element name="code" type="xs:string"/><xs:element name="count" type="xs:int"/>
</xs:sequence></xs:complexType></xs:element></xs:sequence></xs:complexType></xs:element></xs:schema>"#;

#[test]
fn run_takes_an_environment_and_writes_a_report() {
    let sandbox = Sandbox::with_example();
    let variables = r#""variables": { "stage": { "type": "text", "value": "dev" } },
        "environments": { "prod": { "variables": { "stage": "live" } } }, "name""#;
    sandbox.edit("project/weft.json", r#""name""#, variables);
    sandbox.edit("project/pipelines/sales-report.json", "${out}/report.json", "${out}/${stage}.json");
    let line = "run project sales-report -p out=here --state state --memory 64MiB --report run.json";
    assert_eq!(sandbox.weft(line).succeeds(), "");
    sandbox.weft(&format!("{line} --env prod")).succeeds();
    assert_eq!(sandbox.files_in("here"), ["dev.json", "live.json"]);
    let report = sandbox.json("run.json");
    assert_eq!((&report["status"], &report["written"][0]["rows"]), (&json!("done"), &json!(6)));

    sandbox.weft("run project nothing --report run.json").ends(2, &[]);
    assert_eq!(sandbox.json("run.json")["status"], "invalid");
}

#[test]
fn convert_goes_by_extension_through_every_format() {
    let table = "code,price,day\n0040,12.50,2026-03-01\nA b,0.75,2026-03-02\n";
    let sandbox = Sandbox::with(&[("in.csv", table)]);
    for name in ["a.json", "a.ndjson.gz", "a.xml", "a.tsv.zst", "a.parquet"] {
        sandbox.weft(&format!("convert in.csv new/{name}")).ends(0, &["Wrote 2 rows"]);
        assert_eq!(sandbox.weft(&format!("convert new/{name} - --to csv")).succeeds(), table, "{name}");
    }
    sandbox.weft("convert in.csv a.xlsx").succeeds();
    assert_eq!(sandbox.weft("sql 'select code from a' a.xlsx").succeeds(), "code\n0040\nA b\n");
    sandbox.weft("convert in.csv a.doc").ends(2, &["a.doc", "--to"]);
}

#[test]
fn convert_within_one_format_keeps_shape_and_spelling() {
    let sandbox = Sandbox::with(&[("orders.json", ORDERS)]);
    sandbox.weft("convert orders.json copy.json").succeeds();
    assert_eq!(sandbox.text("copy.json").split_whitespace().collect::<String>(), ORDERS);
    sandbox.weft("convert orders.json lines.json --records orders.lines").succeeds();
    assert_eq!(sandbox.json("lines.json")[1], json!({ "shop": "N", "id": 1, "qty": 10.0 }));
}

#[test]
fn convert_reads_masks_odd_names_and_stdin() {
    let sandbox = Sandbox::with(&[("in/b.csv", "n\n2\n"), ("in/a.csv", "n\n1\n"), ("${it} [1].csv", "n\n3\n")]);
    assert_eq!(sandbox.weft("convert 'in/*.csv' -").succeeds(), "{\"n\":1}\n{\"n\":2}\n");
    sandbox.weft("convert '${it} [1].csv' '${n} [2].csv'").succeeds();
    assert_eq!(sandbox.text("${n} [2].csv"), "n\n3\n");
    assert_eq!(sandbox.pipe("a,b\n1,2\n", "convert - - --from csv --to tsv").succeeds(), "a\tb\n1\t2\n");
    assert_eq!(sandbox.pipe("a,b\nc,d\n", "convert - - --from csv --no-header").succeeds().lines().count(), 2);
    assert_eq!(sandbox.pipe("a,b\n", "convert - - --from csv --no-header --to tsv").succeeds(), "a\tb\n");
    sandbox.weft("convert in/a.csv - --sheet A").ends(0, &["sheet does not apply"]);
    sandbox.pipe("n\n1\n", "convert - -").ends(2, &["--from"]);
}

#[test]
fn convert_takes_a_saved_structure_an_xsd_or_a_json_schema() {
    let schema =
        json!({ "type": "array", "items": { "type": "object", "properties": { "n": { "type": "integer" } } } });
    let sandbox = Sandbox::with(&[
        ("items.xsd", XSD),
        ("items.xml", "<items><item><code>12</code><count>3</count></item></items>"),
        ("n.schema.json", &schema.to_string()),
        ("good.json", r#"[{"n":1}]"#),
        ("bad.json", r#"[{"n":"many"}]"#),
    ]);
    assert_eq!(sandbox.weft("convert items.xml - --structure items.xsd").succeeds(), "{\"code\":\"12\",\"count\":3}\n");
    sandbox.write("saved.json", sandbox.weft("reverse good.json --json").succeeds());
    for structure in ["n.schema.json", "saved.json"] {
        assert_eq!(sandbox.weft(&format!("convert good.json - --structure {structure}")).succeeds(), "{\"n\":1}\n");
        sandbox.weft(&format!("convert bad.json out.csv --structure {structure}")).ends(1, &["bad.json", "many"]);
    }
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn sql_knows_files_and_their_lists_as_tables() {
    let sandbox = Sandbox::with(&[("orders.json", ORDERS), ("a/Shop names.csv", "shop,city\nN,Oslo\n")]);
    let query = r#"select city, id from orders join "Shop names" using (shop) order by id"#;
    assert_eq!(
        sandbox.weft(&format!("sql '{query}' orders.json 'a/Shop names.csv'")).succeeds(),
        "city,id\nOslo,1\nOslo,2\n"
    );
    let query = "select id, count(*) as n from o join o_lines on o_lines._parent = o._id group by id";
    assert_eq!(sandbox.weft(&format!("sql '{query}' o=orders.json --to jsonl")).succeeds(), "{\"id\":1,\"n\":2}\n");
    assert_eq!(sandbox.pipe("n\n3\n4\n", "sql 'select sum(n) as s from stdin' - --from csv").succeeds(), "s\n7\n");
    assert_eq!(sandbox.weft("sql 'select 7 / 2 > 3 as more'").succeeds(), "more\ntrue\n");

    sandbox.weft("sql 'select nope from orders' orders.json").ends(2, &["nope"]);
    sandbox.weft("sql 'select 1' orders.json b/orders.csv").ends(2, &["both be the table `orders`"]);
}

#[test]
fn reverse_prints_a_tree() {
    let sandbox = Sandbox::with(&[("a.json", r#"[{"id":1}]"#), ("b.json", r#"[{"tags":["x"]}]"#), ("items.xsd", XSD)]);
    let words = |line: &str| sandbox.weft(line).succeeds().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words("reverse a.json b.json").contains("id integer tags list of text"));
    assert!(words("reverse items.xsd").contains("code text, required count integer, required"));
    sandbox.weft("reverse nothing.json").ends(1, &["nothing.json"]);
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let rows: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    let sandbox = Sandbox::with(&[("n.csv", &format!("n\n{rows}"))]);
    let mut child = sandbox.start("convert n.csv -");
    child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
    assert_eq!(Outcome::from(child.wait_with_output().unwrap()).ends(0, &[]).stderr, "");
}

#[cfg(all(target_os = "linux", feature = "window"))]
#[test]
fn the_designer_says_when_there_is_no_display_or_project() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("project").ends(1, &["no display", "weft --help"]);
    sandbox.weft("nowhere").ends(2, &["no project", "weft --help"]);
    sandbox.weft("chek project").ends(2, &["no command `chek`", "`check`"]);
}

#[test]
fn convert_keeps_a_csv_files_separator_and_counts_no_pieces() {
    let sandbox = Sandbox::with(&[("a.csv", "n;price\n1;1,50\n"), ("a.json", "[1, 2]")]);
    sandbox.weft("convert a.csv b.csv").ends(0, &["Wrote 1 row to b.csv"]);
    assert_eq!(sandbox.text("b.csv"), sandbox.text("a.csv"));
    sandbox.weft("convert a.json b.json").ends(0, &["Wrote b.json"]);
}
