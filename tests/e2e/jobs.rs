//! The seven jobs of docs/guide.md, each by pointer and keyboard from an empty project.

use egui::{Key, Modifiers};
use serde_json::json;

use crate::{
    driver::Driver,
    mock::{Mock, reply},
    sandbox::{Sandbox, checkout, wait_for},
    tasks::project,
};

fn start(sandbox: &Sandbox) -> Driver {
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.expect("Start a pipeline");
    driver
}

fn drop_file(driver: &mut Driver, sandbox: &Sandbox, name: &str) {
    driver.drop_file(&sandbox.path("project").join(name), egui::pos2(420.0, 400.0));
}

fn add_step(driver: &mut Driver, kind: &str) {
    driver.click(&format!("Add {kind}"));
    driver.expect_value("Step name", kind);
}

fn run(driver: &mut Driver) {
    driver.click("Run");
    driver.expect("The run wrote");
}

fn finish(driver: &Driver, job: u8) {
    println!("Job {job} took {} clicks.", driver.clicks());
}

fn add_database(driver: &mut Driver, sandbox: &Sandbox, tables: &str) -> rusqlite::Connection {
    let database = rusqlite::Connection::open(sandbox.path("project/shop.sqlite")).unwrap();
    database.execute_batch(tables).unwrap();
    driver.click("New account…");
    driver.picture("account-system");
    driver.click("SQLite");
    driver.fill("File", "shop.sqlite");
    driver.picture("account-details");
    driver.click("Test");
    driver.expect("Connected to");
    driver.click("Save");
    database
}

/// A workbook with a title above its header, an empty row, and names spelled in several ways.
pub fn with_untidy_workbook() -> Sandbox {
    let sandbox = project();
    let rows = "Sales in 2026,,\n,,\nDay,Shop,Amount\n2026-01-05, north,10.50\n2026-01-20,NORTH ,4.25\n,,\n2026-02-02,north,7\n2026-02-11,South,1.10\n";
    let mut book = rust_xlsxwriter::Workbook::new();
    let sheet = book.add_worksheet();
    for (row, line) in (0..).zip(rows.lines()) {
        for (column, cell) in (0..).zip(line.split(',')).filter(|(_, cell)| !cell.is_empty()) {
            let date = rust_xlsxwriter::Format::new().set_num_format("dd/mm/yyyy");
            match (cell.parse::<f64>(), rust_xlsxwriter::ExcelDateTime::parse_from_str(cell)) {
                (Ok(number), _) => sheet.write(row, column, number),
                (_, Ok(day)) => sheet.write_with_format(row, column, &day, &date),
                _ => sheet.write(row, column, cell),
            }
            .unwrap();
        }
    }
    book.save(sandbox.path("project/sales.xlsx")).unwrap();
    sandbox
}

/// The first job, from when the workbook's rows show.
pub fn total_by_month(driver: &mut Driver) {
    add_step(driver, "Clean");
    driver.choose("Add to Actions", "Trim");
    driver.choose("Add to Actions", "Change case");
    driver.choose("To 2", "Title Case");
    add_step(driver, "Fields");
    driver.choose("Add to Changes", "Month, week or year");
    driver.choose("Date 1", "Day");
    driver.expect("Field month");
    add_step(driver, "Group");
    driver.expect_value("Wire from Fields to Group", "4");
    driver.choose("Add to Group by", "month");
    driver.click("Choose Shop");
    driver.key(Key::Escape);
    driver.click("Add to Totals");
    driver.choose("Of 1", "Amount");
    driver.expect("Field sum_Amount");
    driver.command("Zoom to fit");
    driver.picture("job-1");
    add_step(driver, "Write file");
    driver.fill("File", "months.xlsx");
    run(driver);
}

pub fn assert_months(sandbox: &Sandbox) {
    let months = sandbox.weft("convert project/months.xlsx - --to csv").succeeds();
    let expected =
        ["month,Shop,sum_Amount", "2026-01-01,North,14.75", "2026-02-01,North,7.00", "2026-02-01,South,1.10"];
    assert_eq!(Vec::from_iter(months.lines()), expected);
}

#[test]
fn an_untidy_workbook_is_cleaned_and_totalled_by_month() {
    let sandbox = with_untidy_workbook();
    let mut driver = start(&sandbox);
    driver.picture("empty-project");
    drop_file(&mut driver, &sandbox, "sales.xlsx");
    driver.expect("Field Amount");
    total_by_month(&mut driver);
    assert_months(&sandbox);
    finish(&driver, 1);
}

#[test]
fn a_folder_of_xml_orders_is_loaded_into_three_tables() {
    let sandbox = project();
    for (number, city, skus) in [(41, "Gent", ["A", "B"]), (42, "Lyon", ["C", "D"])] {
        let lines = String::from_iter(skus.map(|sku| format!("<line><sku>{sku}</sku><quantity>2</quantity></line>")));
        let payments = "<payment><amount>1.50</amount></payment>".repeat(2);
        let order = format!("<order><order_number>{number}</order_number><city>{city}</city>{lines}{payments}</order>");
        sandbox.write(&format!("project/inbox/order_{number}.xml"), order);
    }
    let mut driver = start(&sandbox);
    let tables = "CREATE TABLE orders (order_number INTEGER PRIMARY KEY, city TEXT);
        CREATE TABLE lines (order_number INTEGER REFERENCES orders, sku TEXT, quantity INTEGER);
        CREATE TABLE payments (order_number INTEGER REFERENCES orders, amount DECIMAL(9, 2))";
    let database = add_database(&mut driver, &sandbox, tables);
    driver.click("Show the tables of sqlite");
    driver.click("New mapping");
    drop_file(&mut driver, &sandbox, "inbox");
    driver.expect("Source inbox.line");
    for table in ["orders", "lines", "payments"] {
        driver.drag_onto(&format!("Table {table}"), "Add a target");
        driver.expect(&format!("Target {table}.order_number"));
    }
    driver.expect("Nothing is wired to this target");
    driver.click("Auto-map");
    driver.expect("Loop of Target lines");
    driver.expect("42");
    driver.picture("job-2");
    run(&mut driver);
    let all = "SELECT group_concat(city || sku || (SELECT sum(amount) FROM payments p WHERE p.order_number = o.order_number)) \
               FROM orders o JOIN lines USING (order_number)";
    assert_eq!(
        database.query_row(all, [], |row| row.get::<_, String>(0)).unwrap(),
        "GentA3.0,GentB3.0,LyonC3.0,LyonD3.0"
    );
    finish(&driver, 2);
}

#[test]
#[ignore = "needs xmllint"]
fn tables_become_invoices_that_are_valid_for_their_xsd() {
    let sandbox = project();
    sandbox.write("project/invoice.xsd", std::fs::read(checkout().join("tests/cases/invoice.xsd")).unwrap());
    sandbox.write("project/invoices.csv", "id,issued,buyer_name\n2,2026-03-02,Bo & Co\n1,2026-03-01,Ann\n");
    sandbox.write("project/lines.csv", "invoice_id,sku,price\n1,P,3.50\n2,Q,0.99\n1,R,5.00\n");
    let mut driver = start(&sandbox);
    drop_file(&mut driver, &sandbox, "invoice.xsd");
    wait_for("the last page", || {
        driver.picture("reverse");
        driver.click("Next");
        driver.sees("Structure name").then_some(())
    });
    driver.click("Create");
    driver.click("New mapping");
    ["invoices.csv", "lines.csv"].iter().for_each(|name| drop_file(&mut driver, &sandbox, name));
    driver.expect("Source lines.sku");
    driver.drag_onto("Open Invoice", "Add a target");
    driver.click("Auto-map");
    driver.expect("Next file");
    driver.picture("job-3");
    run(&mut driver);
    let invoices = Vec::from_iter(sandbox.files_in("project/out").iter().map(|name| format!("project/out/{name}")));
    let mut xmllint = sandbox.command("xmllint");
    assert!(xmllint.args(["--noout", "--schema", "project/invoice.xsd"]).args(&invoices).status().unwrap().success());
    assert_eq!(Vec::from_iter(invoices.iter().map(|file| sandbox.text(file).matches("<Line>").count())), [2, 1]);
    finish(&driver, 3);
}

#[test]
fn a_paged_api_is_pulled_into_parquet_on_a_schedule() {
    let api = Mock::start(|asked| match asked.key("page") {
        "" | "1" => reply(200, r#"[{"id": 1, "town": "Gent"}]"#),
        "2" => reply(200, r#"[{"id": 2, "town": "Lyon"}]"#),
        _ => reply(200, "[]"),
    });
    let sandbox = project();
    let mut driver = start(&sandbox);
    add_step(&mut driver, "HTTP");
    driver.fill("URL", &format!("{}/shops", api.url));
    driver.choose("Paging", "Page number");
    driver.fill("Parameter", "page");
    driver.expect("Lyon");
    add_step(&mut driver, "Write file");
    driver.fill("File", "shops.parquet");
    driver.command("Run on a schedule");
    driver.choose("Repeat", "By a cron expression");
    driver.fill("Expression", "* * * * * *");
    driver.picture("job-4");
    driver.click("Start serving");
    driver.wait_until("the file", |_| sandbox.path("project/shops.parquet").exists());
    driver.click("Stop serving");
    assert_eq!(
        sandbox.weft("convert project/shops.parquet - --to csv").succeeds().replace('\r', ""),
        "id,town\n1,Gent\n2,Lyon\n"
    );
    finish(&driver, 4);
}

#[test]
fn a_table_is_exposed_as_an_api_and_tried() {
    let sandbox = project();
    let mut driver = start(&sandbox);
    add_database(
        &mut driver,
        &sandbox,
        "CREATE TABLE shops (id INTEGER, town TEXT); INSERT INTO shops VALUES (1, 'Gent')",
    );
    driver.click("Open sqlite (account)");
    driver.click("Test and browse");
    driver.click("Table shops");
    driver.expect("Gent");
    driver.picture("account");
    driver.click("Read it");
    driver.expect_value("Step shops", "ready");
    driver.command("Expose as API");
    driver.click("Send");
    driver.expect(r#"{"id":1,"town":"Gent"}"#);
    driver.picture("job-5");
    finish(&driver, 5);
}

#[test]
fn a_topic_is_made_from_a_file_and_its_event_consumed() {
    let sandbox = project();
    sandbox.write("project/people.csv", "Id,First Name,Born\n1,Ada,1990-12-10\n2,Bo,1985-03-04\n");
    let mut driver = start(&sandbox);
    driver.command("New topic");
    driver.search("people");
    driver.click("A table from a file…");
    driver.picture("file-picker");
    driver.search("people.csv");
    driver.expect("Ada");
    driver.click("Add the table");
    driver.expect("First_Name");
    driver.picture("topic");
    for (command, name) in [("New subscription", "billing"), ("New publication", "crm")] {
        driver.command(command);
        driver.search(name);
        driver.expect_value("Topic", "people");
    }
    driver.picture("publication");
    driver.click("Publish a file…");
    driver.search("people.csv");
    driver.click("Open billing (subscription)");
    driver.click("Consume the oldest");
    driver.click("Events tab");
    driver.expect("billing: completed");
    driver.click("people: 2 rows tab");
    driver.expect("1985-03-04");
    driver.picture("job-6");
    finish(&driver, 6);
}

#[test]
fn a_failed_run_is_mended_and_its_case_saved_as_a_test() {
    let sandbox = project();
    sandbox.write("project/orders.csv", "id,total\n1,10.50\n2,n/a\n");
    let steps = r#"orders read_file {"path": "orders.csv"}
        numbers fields {"changes": [{"do": "cast", "field": "total", "to": "decimal"}]} <- orders
        save write_file {"path": "clean.csv"} <- numbers"#;
    sandbox.pipeline("nightly", steps);
    sandbox.weft("run project nightly").ends(1, &["n/a"]);

    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Runs tab");
    driver.click("Failed: nightly");
    driver.expect_value("Step name", "numbers");
    driver.expect("n/a");
    driver.picture("job-7");
    driver.choose("When a row fails", "Send it to a rejects port");
    driver.click("Rejects output of numbers");
    driver.search("write file");
    driver.fill("File", "rejects.csv");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.wait_until("the rejects", |_| sandbox.path("project/rejects.csv").exists());
    driver.click("Save as test");
    driver.expect("Passed");
    driver.expect("Expected: save");
    driver.picture("test");
    assert_eq!(json!(driver.project().tests["nightly"].expect["save"].rows), json!([{"id": 1, "total": 10.5}]));
    finish(&driver, 7);
    drop(driver);
    sandbox.weft("test project").ends(0, &["1 passed"]);
}
