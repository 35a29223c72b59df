//! The examples that reach APIs, lakes and databases, and those that are served.

use std::fs;

use serde_json::{Value, json};
use weft_model::history::RunQuery;
use weft_workbench::history;

use crate::{
    bench::Bench,
    file_stores::{azure_connection, azure_url},
    mock::{Mock, reply},
    sandbox::{Sandbox, checkout},
    served::{Answered, Served},
    servers::{self, AZURITE_KEY, PASSWORD, USER},
};

const ORDERS: &str = r#"{"id":1,"total":114.60,"lines":[{"sku":"A","tags":["x","y"]}]}"#;

/// Writes `controller.xlsx`, with flags as numbers and as text, for an API that wants its headers.
fn api_with_controller(sandbox: &Sandbox, secret: Value) -> Mock {
    let api = Mock::start(|asked| match (&*asked.path, asked.header("x-shop"), asked.header("authorization")) {
        ("/v1/orders", "north", "") | ("/v1/private", "", "Bearer planted") => reply(200, format!("[{ORDERS}]")),
        _ => reply(400, "{}"),
    });
    let connection = json!({"system": "http", "url": api.url, "authentication": {"by": "bearer", "token": secret}});
    sandbox.asset("accounts/shop", json!({"connection": connection}));
    let row = |endpoint: &str, header: Option<&str>, flag: Value, account: Option<&str>| {
        json!({
            "source_api_url": format!("{}/v1/", api.url), "source_endpoint_name": endpoint, "source_header": header,
            "container_target": "raw", "directory_target": "shop/2026", "file_target": endpoint.trim_matches('/'),
            "flag_controller": flag, "source_account": account,
        })
    };
    let rows = [
        row("orders", Some("Accept: application/json\nX-Shop: north"), json!(1), None),
        row("returns", None, json!(0), None),
        row("/private", None, json!("1"), Some("shop")),
    ];
    sandbox.write("controller.json", json!(rows).to_string());
    sandbox.weft("convert controller.json controller.xlsx").succeeds();
    api
}

#[test]
fn api_to_lake_writes_each_flagged_endpoint_to_a_folder() {
    let (sandbox, bench) = (Sandbox::with_project("api-to-lake"), Bench::new());
    let _api = api_with_controller(&sandbox, bench.secret("planted"));
    sandbox.weft("run project ingest -p controller=controller.xlsx -p lake=lake").succeeds();
    assert_eq!(sandbox.files_in("lake"), ["raw/shop/2026/orders.parquet", "raw/shop/2026/private.parquet"]);
    sandbox.weft("convert lake/raw/shop/2026/orders.parquet orders.jsonl").succeeds();
    assert_eq!(sandbox.text("orders.jsonl").trim(), ORDERS);
}

#[test]
#[ignore = "needs an Azurite server"]
fn api_to_lake_runs_with_its_controller_and_its_lake_in_azure() {
    let (sandbox, server, mut bench) = (Sandbox::with_project("api-to-lake"), servers::azurite(), Bench::new());
    let _api = api_with_controller(&sandbox, bench.secret("planted"));
    let connection = azure_connection(&server, json!({"with": "key", "key": bench.secret(AZURITE_KEY)}));
    sandbox.asset("accounts/lake", json!({"connection": connection}));
    sandbox.edit("project/weft.json", "yourlake", servers::AZURITE_ACCOUNT);
    bench.account("lake", connection);
    let controller = azure_url("controller.xlsx");
    bench.done(&format!("upload move_file {}", json!({"path": sandbox.path("controller.xlsx"), "to": controller})));
    sandbox.weft(&format!("run project ingest --env azure -p controller={controller}")).succeeds();
    let read = format!("rows read_file {}", json!({"path": azure_url("raw/shop/2026/*.parquet")}));
    assert_eq!(bench.rows(&read), [ORDERS; 2].join("\n"));
}

fn serves_the_tables(served: &Served) {
    let count = |path: &str| served.get(&format!("/api/tables/{path}")).gives(200).as_array().unwrap().len();
    let paths =
        ["Customer", "Customer?id=2", "Customer?id=1 or 1=1", "Product?id=707", "Customer_buy", "Customer_buy?id=2"];
    assert_eq!(paths.map(count), [3, 1, 0, 1, 3, 2]);
    served.get("/api/tables/SalesOrderHeader").gives(404);
    served.client.get(format!("{}/api/tables/Customer", served.url)).gives(401);
}

#[test]
fn table_api_serves_what_its_json_lists() {
    let sandbox = Sandbox::with_project("table-api");
    sandbox.write("project/data/tables/Address.csv", "AddressID,City\n9,Bothell\n");
    sandbox.weft("run project load").succeeds();
    let served = Served::start(&sandbox);
    serves_the_tables(&served);

    let database = rusqlite::Connection::open(sandbox.path("project/out/shop.sqlite")).unwrap();
    let join = "SELECT group_concat(CompanyName || Name || OrderQty, ',' ORDER BY CustomerID, ProductID) FROM Customer \
                JOIN SalesOrderHeader USING (CustomerID) JOIN SalesOrderDetail USING (SalesOrderID) JOIN Product USING (ProductID)";
    let bought = served.get("/api/tables/Customer_buy").gives(200);
    let spell = |row: &Value| format!("{}{}{}", row["CompanyName"], row["Name"], row["OrderQty"]).replace('"', "");
    let spelled = Vec::from_iter(bought.as_array().unwrap().iter().map(spell)).join(",");
    assert_eq!(spelled, database.query_row(join, [], |row| row.get::<_, String>(0)).unwrap());

    served.get("/api/tables/Address").gives(404);
    sandbox.edit(
        "project/data/endpoints.json",
        "[",
        r#"[{"name": "Address", "table": "Address", "key": "AddressID"},"#,
    );
    assert_eq!(served.get("/api/tables/Address?id=9").gives(200), json!([{"AddressID": 9, "City": "Bothell"}]));
}

#[test]
#[ignore = "needs the stand-in for a SQL Server"]
fn table_api_answers_from_sql_server() {
    let (sandbox, bench) = (Sandbox::with_project("table-api"), Bench::new());
    let csv =
        |table| fs::read_to_string(checkout().join(format!("projects/table-api/data/tables/{table}.csv"))).unwrap();
    let tables = ["Customer", "Product", "SalesOrderHeader", "SalesOrderDetail"].map(|table| (table, csv(table)));
    let server = servers::sql_bridge(&Vec::from_iter(tables.iter().map(|(table, csv)| (*table, csv.as_str()))));
    let mut account = sandbox.json("project/accounts/shop.json");
    let connection = &mut account["environments"][0]["connection"];
    (connection["port"], connection["ca_file"]) = (json!(server.port), json!(server.ca_file()));
    connection["login"] = json!({"by": "sql", "user": USER, "password": bench.secret(PASSWORD)});
    sandbox.asset("accounts/shop", account);
    serves_the_tables(&Served::with(&sandbox, "--env sql-server"));
}

#[test]
fn batches_makes_one_call_for_each_batch_and_keeps_the_types() {
    let sandbox = Sandbox::with_project("batches");
    sandbox.weft("run project send-and-receive").ends(0, &["104 rows"]);
    let runs = history::list(&sandbox.path("project/.weft"), &RunQuery::default()).unwrap().runs;
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.children)), [6]);
    sandbox.weft("run project receive-only").ends(0, &["52 rows"]);
    let structure = |file| sandbox.weft(&format!("reverse project/out/{file}.parquet")).succeeds().replace(file, "");
    assert_eq!(structure("doubled"), structure("received"));

    sandbox.weft("run project send-only -p rows=50102 -p batch=10000").succeeds();
    let calls = sandbox.text("project/out/calls.csv");
    let sizes = calls.lines().skip(1).map(|line| line.split(',').nth(1).unwrap());
    assert_eq!(Vec::from_iter(sizes), ["10000", "10000", "10000", "10000", "10000", "102"]);
}
