//! Lineage, changes since the last commit, profiles, and the pages of `weft docs`.

use crate::{driver::Driver, sandbox::Sandbox, tasks::project};

/// A price goes through a child and a query, and a note goes nowhere.
fn with_a_child() -> Sandbox {
    let sandbox = project();
    sandbox.write("project/lines.csv", "city,price,quantity,note\nGent,2.50,4,a\nLyon,1.00,1,b\nGent,9.00,2,c\n");
    let child = r#"input input {}
        worth fields {"changes": [{"do": "add", "name": "worth", "value": "price * quantity"}]} <- input
        output output {} <- worth"#;
    let main = r#"lines read_file {"path": "lines.csv"}
        many filter {"condition": "quantity > 1 AND city <> '<b>'"} <- lines
        call run_pipeline {"pipeline": "worth"} <- many
        sums sql {"query": "SELECT city, sum(worth) AS revenue FROM call GROUP BY city"} <- call
        save write_file {"path": "out/revenue.csv"} <- sums"#;
    sandbox.pipeline("worth", child);
    sandbox.pipeline("main", main);
    sandbox
}

#[test]
fn lineage_follows_a_field_through_a_child_and_a_query_both_ways() {
    let sandbox = with_a_child();
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Step save");
    driver.click("Field revenue");
    for hop in ["price in lines", "quantity in lines", "worth in worth", "price * quantity", "sum(worth)"] {
        driver.expect(hop);
    }
    assert!(!driver.sees("note in") && !driver.sees("city in"));
    driver.picture("lineage");
    driver.click("quantity in lines");
    driver.click("Field quantity");
    driver.expect("many goes by it");
    driver.expect("revenue in save");
    assert!(!driver.sees("city in"));
}

#[test]
fn lineage_follows_a_field_through_a_mapping() {
    let sandbox = Sandbox::with_project("orders-and-invoices");
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Open load-orders");
    driver.click("Data tab");
    driver.click("Field total");
    driver.expect("line in source orders");
    driver.expect("sum(orders.line.quantity * orders.line.price)");
    assert!(!driver.sees("delivery in"));
}

#[test]
fn a_click_on_a_bar_adds_a_filter_for_its_rows() {
    let sandbox = project();
    sandbox.write("project/lines.csv", "city\nL'Aquila\nLyon\nL'Aquila\n");
    sandbox.pipeline("main", r#"lines read_file {"path": "lines.csv"}"#);
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Step lines");
    driver.click("Show the fields");
    let first_bar = driver.rect("Values of city").left_center() + egui::vec2(8.0, 0.0);
    driver.picture("profile");
    driver.click_at(first_bar);
    driver.expect_value("Step By city", "ready");
    driver.expect("all 2 rows");
}

#[test]
#[ignore = "needs git"]
fn changes_since_the_last_commit_are_listed_for_pipelines_and_mappings() {
    let sandbox = Sandbox::with_project("orders-and-invoices");
    sandbox.pipeline("main", "one rows {\"fields\": [{\"name\": \"n\", \"value\": \"1\"}]}\nfew limit {\"rows\": 5} <- one\nold sort {} <- few");
    for line in ["init -q", "add project", "-c user.name=Test -c user.email=test@example.com commit -qm first"] {
        assert!(sandbox.command("git").args(line.split(' ')).status().unwrap().success());
    }
    sandbox.edit("project/mappings/load-orders.json", "orders.line.label", "upper(orders.line.label)");
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Open main");
    driver.click("Changes tab");
    driver.expect("No changes");
    driver.click("Step old");
    driver.key(egui::Key::Delete);
    driver.click("Step few");
    driver.fill("Rows", "9");
    driver.click("Add Distinct");
    driver.click("Changes tab");
    for change in ["Changed few, Rows: 5 → 9", "Added Distinct", "Removed old", "Removed Wire from few to old"] {
        driver.expect(change);
    }
    driver.picture("changes");
    driver.click("Open load-orders");
    driver.click("Changes tab");
    driver.expect("Changed lines.label, value: orders.line.label → upper(orders.line.label)");
    driver.picture("mapping-changes");
}

#[test]
fn docs_has_a_page_for_each_pipeline_and_mapping_on_which_text_stays_text() {
    let sandbox = with_a_child();
    sandbox.weft("docs project -o pages").ends(0, &["2 pages"]);
    assert_eq!(sandbox.files_in("pages"), ["index.html", "pipeline-main.html", "pipeline-worth.html"]);
    let page = sandbox.text("pages/pipeline-main.html");
    assert!(page.contains("<svg") && page.contains("&lt;b&gt;") && !page.contains("<b>"), "{page}");

    let sandbox = Sandbox::with_project("orders-and-invoices");
    sandbox.weft("docs project").succeeds();
    assert!(sandbox.text("project/out/docs/mapping-load-orders.html").contains("<td>postcode</td>"));
}

#[test]
fn a_steps_form_opens_its_page_of_the_manual() {
    let sandbox = crate::tasks::project();
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Add Read file");
    driver.click("Open this step's page of the manual");
    driver.expect("How many rows stand above the table.");
    driver.picture("manual");
}
