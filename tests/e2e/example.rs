//! The example `first-steps`, run from the command line.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, checkout};

fn order_ids(customer: &Value) -> Vec<u64> {
    customer["orders"].as_array().unwrap().iter().map(|order| order["SalesOrderID"].as_u64().unwrap()).collect()
}

#[test]
fn the_report_has_each_customer_with_orders_once() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("check project").ends(0, &["0 errors, 0 warnings"]);
    sandbox.weft("run project sales-report").ends(0, &["Wrote 6 rows to project/out/report.json"]);
    let report = sandbox.json("project/out/report.json");
    let customers = report.as_array().unwrap();
    let ids: Vec<&Value> = customers.iter().map(|customer| &customer["CustomerID"]).collect();
    assert_eq!(ids, [1, 2, 4, 5, 6, 8], "3 and 7 have no orders");
    assert_eq!((order_ids(&customers[0]), &customers[0]["total"]), (vec![5001, 5003, 5008], &json!(1782.8)));
    let with_one_order = json!({
        "CustomerID": 2, "FirstName": "Tomás", "LastName": "Ferreiro", "CompanyName": "Pedal, Pannier and Co.",
        "orders": [{ "SalesOrderID": 5004, "OrderDate": "2026-02-09", "TotalDue": 167.0 }],
        "total": 167.0,
    });
    assert_eq!(customers[1], with_one_order);
}

#[test]
fn split_orders_routes_groups_and_sets_aside() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("run project split-orders -p large=2000 -p out=sizes").succeeds();
    let first_column = |file| sandbox.text(file).lines().skip(1).map(|line| line[..4].to_owned()).collect::<Vec<_>>();
    assert_eq!(first_column("sizes/large-orders.csv"), ["5002", "5012"]);
    assert_eq!(first_column("sizes/rejects.csv"), ["5007"]);
    let small = "ShipMethod,orders,total\nCourier,2,221.05\nRail,2,3178.60\nRoad,4,1518.25\n";
    assert_eq!(sandbox.text("sizes/small-orders.csv"), small);
}

#[test]
fn the_bundle_alone_gives_the_same_bytes() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("run project sales-report").succeeds();
    let report = sandbox.text("project/out/report.json");
    sandbox.weft("export project -o empty/sales.weft.json").succeeds();
    fs::remove_dir_all(sandbox.path("project")).unwrap();

    sandbox.weft("run empty/sales.weft.json sales-report").ends(0, &["empty/sales.weft/out/report.json"]);
    assert_eq!(sandbox.text("empty/sales.weft/out/report.json"), report);
}

#[test]
#[ignore = "needs ../shared/samples"]
fn adventure_works_has_32_customers_with_orders() {
    let sandbox = Sandbox::with_example();
    let samples = checkout().join("../shared/samples/adventureworks");
    sandbox.weft("export project -o alone/sales.weft.json").succeeds();
    for (project, out) in [("project", "a"), ("alone/sales.weft.json", "b")] {
        sandbox.weft(&format!("run {project} sales-report -p 'in={}' -p out={out}", samples.display())).succeeds();
    }
    assert_eq!(sandbox.text("a/report.json"), sandbox.text("b/report.json"));
    let report = sandbox.json("a/report.json");
    assert_eq!(report.as_array().unwrap().len(), 32);
    let customer = report.as_array().unwrap().iter().find(|customer| customer["CustomerID"] == 29847).unwrap();
    assert_eq!((order_ids(customer), &customer["total"]), (vec![71774], &json!(972.785)));
}
