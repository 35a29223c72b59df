//! The conformance suite, which every database passes.

use std::{ops::Deref, sync::Arc};

use serde_json::{Value, json};
use weft_model::{AssetId, run::Status};

use crate::{
    bench::Bench,
    cases,
    sandbox::checkout,
    servers::{self, DATABASE, PASSWORD, Server, USER},
};

/// What differs from one system to the next.
struct System {
    bench: Bench,
    /// The type of a primary key that the database fills in. MongoDB has none, and takes no SQL.
    identity: Option<&'static str>,
    /// Parts of [`EXTREMES`] that the system cannot hold, each with the nearest that it can.
    nearest: &'static [(&'static str, &'static str)],
}

impl Deref for System {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.bench
    }
}

const EXTREMES: &str = r#"{"fields": [
    {"name": "id", "type": "integer"}, {"name": "whole", "type": "integer"}, {"name": "exact", "type": "decimal"},
    {"name": "inexact", "type": "float"}, {"name": "words", "type": "text"}, {"name": "truth", "type": "boolean"},
    {"name": "day", "type": "date"}, {"name": "hour", "type": "time"}, {"name": "moment", "type": "timestamp"},
    {"name": "instant", "type": "zoned_timestamp"}, {"name": "bytes", "type": "binary"}, {"name": "any", "type": "json"}
], "rows": [
    ["1", "-9223372036854775808", "-9999999999999999999999999999.9999999999", "-1.7976931348623157e308", "",
     "false", "0001-01-01", "00:00:00", "1000-01-01 00:00:00", "1970-01-01T00:00:01Z", "AA==", "[]"],
    ["2", "9223372036854775807", "0.0000000001", "2.2250738585072014e-308", "東京 😀 '; DROP TABLE x; -- \\ \"\t\n ",
     "true", "9999-12-31", "23:59:59.999999", "9999-12-31 23:59:59.999999", "2024-03-31T02:30:00.123456+05:30", "/wAnXA==",
     "{\"a\":[1,\"é\"],\"b\":12345678901234567890.12}"],
    ["3", null, null, null, null, null, null, null, null, null, null, null]
]}"#;

impl System {
    fn new(connection: impl FnOnce(Value) -> Value, identity: Option<&'static str>) -> Self {
        let mut bench = Bench::new();
        bench.account("db", connection(bench.secret(PASSWORD)));
        Self { bench, identity, nearest: &[] }
    }

    fn on(server: &Server, system: &str, identity: &'static str) -> Self {
        let connection = |password| {
            json!({
                "system": system, "host": "127.0.0.1", "port": server.port, "database": DATABASE, "user": USER,
                "password": password, "ca_file": server.ca_file(),
            })
        };
        Self::new(connection, Some(identity))
    }

    /// A server of one's own, whose empty database a variable names as an account's `connection`.
    fn named_by(variable: &str, identity: &'static str) -> Self {
        let connection = std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}"));
        Self::new(|_| serde_json::from_str(&connection).unwrap(), Some(identity))
    }

    #[track_caller]
    fn execute(&self, statement: &str) {
        self.done(&format!("run execute {}", json!({"account": "db", "statement": statement})));
    }

    #[track_caller]
    fn table(&self, table: &str) -> String {
        self.rows(&format!("rows read_table {}", json!({"account": "db", "table": table})))
    }

    /// The steps that write CSV text, with `;` for its line ends.
    fn writing(&self, table: &str, mode: &str, csv: &str) -> String {
        self.sandbox.write(&format!("{mode}.csv"), csv.replace(';', "\n"));
        let settings = json!({"account": "db", "table": table, "mode": mode, "keys": ["id"], "create": true});
        format!("{mode}_in read_file {{\"path\": \"{mode}.csv\"}}\n{mode} write_table {settings} <- {mode}_in")
    }

    #[track_caller]
    fn holds(&self, table: &str, people: &[(i64, &str)]) {
        let rows = people.iter().map(|(id, name)| json!({"id": id, "name": name}).to_string());
        let read = json!({"account": "db", "table": table, "columns": ["id", "name"]});
        let sorted = r#"rows sort {"keys": [{"by": "id"}]} <- read"#;
        assert_eq!(self.rows(&format!("read read_table {read}\n{sorted}")), rows.collect::<Vec<_>>().join("\n"));
    }

    fn conforms(&self) {
        self.takes_each_write_mode();
        self.keeps_every_type();
        self.rolls_back_and_rejects();
        self.keeps_sql_in_names_and_values_as_text();
        self.reads_only_what_is_asked();
        self.fails(r#"read read_table {"account": "db", "table": "absent"}"#, &["account `db`", "absent"]);
        if let Some(identity) = self.identity {
            self.binds_parameters();
            self.hands_identities_to_children(identity);
        }
    }

    fn takes_each_write_mode(&self) {
        let after = |mode, csv: &str, people: &[(i64, &str)]| {
            self.done(&self.writing("people", mode, csv));
            self.holds("people", people);
        };
        after("insert", "id,name;1,Ann;2,Bo", &[(1, "Ann"), (2, "Bo")]);
        after("update", "id,name;2,Bob;9,Nobody", &[(1, "Ann"), (2, "Bob")]);
        after("upsert", "id,name;1,Anna;3,Cy", &[(1, "Anna"), (2, "Bob"), (3, "Cy")]);
        after("delete", "id;2;8", &[(1, "Anna"), (3, "Cy")]);
        after("replace", "id,name;4,Di;5,Ed", &[(4, "Di"), (5, "Ed")]);
    }

    fn keeps_every_type(&self) {
        let rows = self.nearest.iter().fold(EXTREMES.replace('\n', " "), |rows, (cell, near)| rows.replace(cell, near));
        let write = r#"write_table {"account": "db", "table": "extremes", "keys": ["id"], "create": true}"#;
        let given = self.rows(&format!("rows rows {rows}\nwrite {write} <- rows"));
        let columns = Vec::from_iter(parse(&given)[0].as_object().unwrap().keys().cloned());
        let read = json!({"account": "db", "table": "extremes", "columns": columns});
        assert_eq!(self.rows(&format!("rows read_table {read}")), given);
    }

    fn rolls_back_and_rejects(&self) {
        self.done(&self.writing("kept", "insert", "id,name;1,Ann"));
        self.done(&self.writing("other", "insert", "id,name;1,Old"));
        let (first, clash) = (self.writing("other", "replace", "id,name;2,New"), "id,name;2,Bo;1,Twin;3,Cy");
        self.fails(&format!("{first}\n{}", self.writing("kept", "insert", clash)), &["account `db`"]);
        self.fails(&format!("{first}\nstop stop {{\"message\": \"enough\"}} <- replace_in"), &["enough"]);
        self.holds("kept", &[(1, "Ann")]);
        self.holds("other", &[(1, "Old")]);

        let write = format!(r#"{} {{"on_error": "reject"}}"#, self.writing("kept", "insert", clash));
        let rejects = self.rows(&format!("{write}\nrows limit {{\"rows\": 9}} <- insert.rejects"));
        assert!(rejects.lines().count() == 1 && rejects.contains("Twin"), "{rejects}");
        self.holds("kept", &[(1, "Ann"), (2, "Bo"), (3, "Cy")]);
    }

    fn keeps_sql_in_names_and_values_as_text(&self) {
        let (table, value) = ("a'`] or 1=1; drop table kept --", "x' or '1'='1");
        self.done(&self.writing(table, "insert", &format!("id,name;1,{value};2,y")));
        self.holds(table, &[(1, value), (2, "y")]);
        let matching = json!([{"column": "name", "equals": "$name"}]);
        let read = json!({"account": "db", "table": table, "matching": matching, "columns": ["id"]});
        assert_eq!(self.rows(&format!("$name text {value}\nrows read_table {read}")), r#"{"id":1}"#);
        assert_eq!(self.table("kept").lines().count(), 3);
    }

    /// A database that ignores letter case must not widen a filter.
    fn reads_only_what_is_asked(&self) {
        self.done(&self.writing("names", "insert", "id,name;1,ann;2,Ann;3,Bo;4,Ann"));
        let found = self.rows(
            r#"read read_table {"account": "db", "table": "names"}
            named filter {"condition": "name = 'Ann' AND id > 0"} <- read
            first limit {"rows": 1} <- named
            rows fields {"changes": [{"do": "keep", "fields": ["id"]}]} <- first"#,
        );
        assert_eq!(found, r#"{"id":2}"#);
    }

    fn binds_parameters(&self) {
        self.execute("CREATE TABLE squares (n INTEGER, square INTEGER)");
        let numbers = r#"numbers rows {"fields": [{"name": "n"}], "rows": [["3"], ["2"]]}"#;
        let insert = r#"execute {"account": "db", "statement": "INSERT INTO squares VALUES (${n}, ${n * n})"}"#;
        self.done(&format!("{numbers}\nadd {insert} <- numbers"));
        let query = r#"query {"account": "db", "query": "SELECT square AS \"s\" FROM squares WHERE n = ${n}"}"#;
        let found = parse(&self.rows(&format!("{numbers}\nrows {query} <- numbers")));
        assert_eq!(Vec::from_iter(found.iter().map(|row| row["s"].to_string())), ["9", "4"]);
    }

    /// The child comes first in the mapping, and the second load must not attach its lines to the first's orders.
    fn hands_identities_to_children(&self, identity: &str) {
        self.execute(&format!("CREATE TABLE orders (id {identity}, code VARCHAR(9))"));
        self.execute(
            "CREATE TABLE order_lines (order_id INTEGER, sku VARCHAR(9), FOREIGN KEY (order_id) REFERENCES orders (id))",
        );
        let mapping = std::fs::read_to_string(checkout().join("tests/cases/orders-to-tables.json")).unwrap();
        let load = |orders: Value| {
            self.sandbox.write("orders.json", orders.to_string());
            let mut job = self.job("");
            Arc::make_mut(&mut job.project).load(AssetId::mapping("load"), &mapping);
            job.pipeline = "load".into();
            cases::run(&job)
        };
        let order = |code, skus: &[&str]| json!({"code": code, "lines": Vec::from_iter(skus.iter().map(|sku| json!({"sku": sku})))});
        for orders in [json!([order("A", &["a1", "a2"]), order("B", &["b1"])]), json!([order("C", &["c1"])])] {
            let report = load(orders);
            assert_eq!(report.status, Status::Done, "{:?}", report.diagnostics);
        }
        let query = r#"SELECT code AS "c", sku AS "s" FROM orders LEFT JOIN order_lines ON order_id = id ORDER BY sku"#;
        let pairs = parse(&self.rows(&format!("rows query {}", json!({"account": "db", "query": query}))));
        let expected = [("A", "a1"), ("A", "a2"), ("B", "b1"), ("C", "c1")].map(|(c, s)| json!({"c": c, "s": s}));
        assert_eq!(pairs, expected);
    }

    /// Columns of the system's own types are read as `expected`, and copied without a change.
    fn copies(&self, columns: &str, values: &str, expected: &str) {
        for table in ["native", "native_copy"] {
            self.execute(&format!("CREATE TABLE {table} ({columns})"));
        }
        self.execute(&format!("INSERT INTO native VALUES ({values})"));
        let copy = r#"rows read_table {"account": "db", "table": "native"}
            copy write_table {"account": "db", "table": "native_copy"} <- rows"#;
        assert_eq!(self.rows(copy), expected);
        assert_eq!(self.table("native_copy"), expected);
    }

    fn names_what_is_wrong_with_its_account(mut self, refused_login: &str) {
        let read = r#"read read_table {"account": "db", "table": "people"}"#;
        self.bench.set("password", self.secret("wrong-Pa55word"));
        assert!(!self.fails(read, &["account `db`", refused_login]).contains("Pa55word"));
        servers::write_certificates(&self.sandbox.path(""));
        self.bench.set("ca_file", json!("ca.pem"));
        self.fails(read, &["account `db`", "certificate"]);
    }
}

fn parse(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn sqlite_conforms() {
    System::new(|_| json!({"system": "sqlite", "file": "db.sqlite"}), Some("INTEGER PRIMARY KEY")).conforms();
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgres_conforms() {
    let server = servers::postgres();
    let system = System::on(&server, "postgres", "INTEGER GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
    system.conforms();
    system.copies(
        "m money, u uuid, j jsonb, n numeric(20, 2), a integer[], s smallint, c char(3)",
        r#"12.34, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": 1.10}', 123456789012345678.90, '{1,2}', -32768, 'abc'"#,
        r#"{"m":12.34,"u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","j":{"a": 1.10},"n":123456789012345678.90,"a":[1,2],"s":-32768,"c":"abc"}"#,
    );
    system.names_what_is_wrong_with_its_account("password");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_connection_that_is_lost_in_mid_stream_fails_the_run_and_leaves_no_file() {
    let server = servers::postgres();
    let system = System::on(&server, "postgres", "");
    let query = "SELECT n, CASE n WHEN 200000 THEN pg_terminate_backend(pg_backend_pid()) END AS gone \
                 FROM generate_series(1, 400000) AS n";
    let read = format!("read query {}", json!({"account": "db", "query": query}));
    let steps = format!("{read}\nsave write_file {{\"path\": \"out/rows.csv\"}} <- read");
    system.fails(&steps, &["account `db`", "connection"]);
    assert_eq!(system.sandbox.files_in("out"), [""; 0]);
    drop(server);
    system.fails(&steps, &["account `db`"]);
}

#[test]
#[ignore = "needs a MariaDB server"]
fn mariadb_conforms() {
    let server = servers::mariadb();
    let system = System::on(&server, "mysql", "INTEGER AUTO_INCREMENT PRIMARY KEY");
    system.conforms();
    system.copies(
        "u BIGINT UNSIGNED, y YEAR, e ENUM('a', 'b'), d DECIMAL(30, 4), t TINYINT",
        "18446744073709551615, 2155, 'b', 12345678901234567890123456.7891, -128",
        r#"{"u":18446744073709551615,"y":2155,"e":"b","d":12345678901234567890123456.7891,"t":-128}"#,
    );
    system.names_what_is_wrong_with_its_account("denied");
}

#[test]
#[ignore = "needs a MongoDB server"]
fn mongodb_conforms() {
    let server = servers::mongodb();
    let connection = |password| {
        json!({
            "system": "mongodb", "url": format!("mongodb://127.0.0.1:{}/?authSource=admin", server.port),
            "database": DATABASE, "user": USER, "password": password, "ca_file": server.ca_file(),
        })
    };
    let nearest = &[
        ("-9999999999999999999999999999.", "-999999999999999999999999."),
        ("31 23:59:59.999999", "31 23:59:59.999Z"),
        (".123456+", ".123+"),
        // Its one type for dates is an instant.
        (r#""date""#, r#""zoned_timestamp""#),
        (r#""timestamp""#, r#""zoned_timestamp""#),
        (r#""0001-01-01""#, r#""0001-01-01T00:00:00Z""#),
        (r#""9999-12-31""#, r#""9999-12-31T00:00:00Z""#),
        (" 00:00:00", " 00:00:00Z"),
    ];
    let system = System { nearest, ..System::new(connection, None) };
    system.conforms();
    system.names_what_is_wrong_with_its_account("password");
}

#[test]
#[ignore = "opt-in: needs a SQL Server in WEFT_TEST_SQLSERVER"]
fn opt_in_sql_server_conforms() {
    System::named_by("WEFT_TEST_SQLSERVER", "INTEGER IDENTITY PRIMARY KEY").conforms();
}

#[test]
#[ignore = "opt-in: needs an Oracle server in WEFT_TEST_ORACLE"]
fn opt_in_oracle_conforms() {
    let system = System::named_by("WEFT_TEST_ORACLE", "NUMBER(9) GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
    System { nearest: &[(r#" "","#, r#" "x","#), ("1.7976931348623157e308", "1e125")], ..system }.conforms();
}
