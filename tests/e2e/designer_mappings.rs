//! The mapping canvas, worked by pointer and keyboard.

use egui::{Key, Modifiers};
use serde_json::json;
use weft_model::{Mapping, Settings};

use crate::{
    driver::Driver,
    sandbox::{Sandbox, checkout},
};

const INVOICES: &str = "id,buyer_name,city\n2,Bo,Köln\n1,Ann,Lyon\n";
const LINES: &str = "invoice_id,sku,quantity\n1,P,3\n2,Q,0\n1,R,5\n";

/// An empty project but for two files and a structure, with a new mapping open that reads the files.
fn start() -> (Sandbox, Driver) {
    let root = json!({"name": "Invoice", "type": "object", "children": [
        {"name": "Id", "role": "attribute", "type": "integer", "required": true},
        {"name": "Currency", "required": true},
        {"name": "Buyer", "type": "object", "children": [{"name": "Name"}, {"name": "City"}]},
        {"name": "Line", "type": "object", "list": true, "children": [{"name": "SKU"}, {"name": "Quantity", "type": "integer"}]}]});
    let sandbox = Sandbox::with(&[
        ("weft.json", r#"{"version": 1, "name": "Test"}"#),
        ("invoices.csv", INVOICES),
        ("lines.csv", LINES),
        ("structures/invoice.json", &json!({"version": 1, "options": {"format": "xml"}, "root": root}).to_string()),
    ]);
    let mut driver = Driver::start(Some(&sandbox.path("")));
    driver.click("New mapping");
    for file in ["invoices.csv", "lines.csv"] {
        let at = driver.canvas(0.15, 0.8);
        driver.drop_file(&sandbox.path(file), at);
    }
    driver.expect("Source lines.sku");
    (sandbox, driver)
}

fn start_with_invoice() -> (Sandbox, Driver) {
    let (sandbox, mut driver) = start();
    driver.drag_onto("Open invoice", "Add a target");
    driver.click("Auto-map");
    (sandbox, driver)
}

fn mapping(driver: &Driver) -> &Mapping {
    &driver.project().mappings["mapping"]
}

#[track_caller]
fn expect_output(driver: &mut Driver, part: &str) {
    let squeezed = |text: String| text.lines().map(str::trim).collect::<String>();
    driver.wait_until(part, |driver| driver.value("Output").is_some_and(|text| squeezed(text).contains(part)));
}

fn run(driver: &mut Driver) {
    driver.click("Run");
    driver.expect("The run wrote");
}

#[test]
fn two_levels_are_mapped_by_dragging_alone() {
    let (sandbox, mut driver) = start();
    driver.drag_onto("Source invoices.id", "Add a target");
    expect_output(&mut driver, r#"[{"id": 2},{"id": 1}]"#);
    driver.drag_onto("Source lines", "Add a field to invoices");
    expect_output(&mut driver, r#""id": 1,"lines": [{"invoice_id": 1,"sku": "P""#);
    driver.drag_onto("Source invoices.city", "Add a field to invoices");
    driver.drag_onto("Source invoices.buyer_name", "Target invoices.city");
    driver.drag_onto("Target invoices.city", "Target invoices.lines");
    expect_output(&mut driver, r#""city": "Lyon Ann","lines""#);
    driver.expect_value("Link of Target invoices.lines", "invoice_id");
    run(&mut driver);
    let line = |invoice, sku, quantity| json!({"invoice_id": invoice, "sku": sku, "quantity": quantity});
    let expected = json!([
        {"id": 2, "city": "Köln Bo", "lines": [line(2, "Q", 0)]},
        {"id": 1, "city": "Lyon Ann", "lines": [line(1, "P", 3), line(1, "R", 5)]},
    ]);
    assert_eq!(sandbox.json("out/invoices.json"), expected);
    driver.expect("Saved");
    assert_eq!(sandbox.json("mappings/mapping.json"), json!(mapping(&driver)));
}

#[test]
fn auto_map_fills_a_structure_and_a_required_field_is_flagged_until_it_is_set() {
    let (sandbox, mut driver) = start_with_invoice();
    driver.expect_value("Target invoice.Currency", "required");
    expect_output(&mut driver, "<Buyer><Name>Ann</Name><City>Lyon</City></Buyer><Line><SKU>P</SKU>");
    driver.click("Set a constant");
    driver.type_text("EUR");
    expect_output(&mut driver, "<Currency>EUR</Currency>");
    driver.expect_value("Target invoice.Currency", "text");
    driver.click("Next file");
    expect_output(&mut driver, r#"<Invoice Id="2">"#);
    run(&mut driver);
    assert_eq!(sandbox.files_in("out"), ["invoice_1.xml", "invoice_2.xml"]);
    assert!(sandbox.text("out/invoice_1.xml").contains("<SKU>R</SKU>"));

    driver.press(Modifiers::COMMAND, Key::Z);
    driver.expect_value("Target invoice.Currency", "required");
}

#[test]
fn a_list_is_filtered_and_sorted_by_clicks_and_a_wire_is_an_expression() {
    let (_sandbox, mut driver) = start_with_invoice();
    driver.click("Link of Target invoice.Line");
    driver.expect_value("Its field 1", "lines.invoice_id");
    driver.click("Sort tab");
    driver.click("Add to Sort");
    driver.choose("By 1", "lines.quantity");
    driver.choose("Order 1", "Descending");
    expect_output(&mut driver, "<SKU>R</SKU><Quantity>5</Quantity></Line><Line><SKU>P</SKU>");
    driver.click("Filter tab");
    driver.choose("Add condition", "sku");
    driver.fill("Value of condition 1", "P");
    driver.expect_value("Filter of Target invoice.Line", "sku = 'P'");
    expect_output(&mut driver, "</Buyer><Line><SKU>P</SKU><Quantity>3</Quantity></Line></Invoice>");

    driver.click("Target invoice.Line.Quantity");
    driver.fill("Value", "quantty * 2");
    driver.click("Fix");
    expect_output(&mut driver, "<Quantity>6</Quantity>");
    driver.click("Target invoice.Line.SKU");
    driver.click("Value table tab");
    driver.fill("Value 1", "P");
    driver.fill("Replacement 1", "Pen");
    expect_output(&mut driver, "<SKU>Pen</SKU>");

    driver.fill("Find a field", "city");
    assert!(driver.sees("Target invoice.Buyer.City") && driver.sees("Source invoices.city"));
    assert!(!driver.sees("Target invoice.Line") && !driver.sees("Source lines"));
}

#[test]
fn fields_are_added_by_hand_with_generated_values_and_groups() {
    let (sandbox, mut driver) = start();
    driver.choose("Add a target", "CSV");
    driver.drag_onto("Source lines.quantity", "Target output");
    driver.click("Add a field to output");
    driver.search("place");
    driver.click("row_number()");
    expect_output(&mut driver, "quantity,place3,10,25,3");
    driver.click("Target output.quantity");
    driver.fill("Value", "sum(quantity)");
    driver.click("Loop of Target output");
    driver.click("Group tab");
    driver.click("Add to Group");
    driver.choose("By 1", "lines.invoice_id");
    driver.click("Lookups tab");
    driver.click("Add to Lookups");
    driver.choose("Source 1", "invoices");
    driver.expect_value("Equals the item's 1", "lines.invoice_id");
    driver.drag_onto("Source invoices.city", "Add a field to output");
    driver.click("Target output.place");
    driver.key(Key::Delete);
    expect_output(&mut driver, "quantity,city8,Lyon");
    run(&mut driver);
    assert_eq!(sandbox.text("out/output.csv"), "quantity,city\n8,Lyon\n0,Köln\n");
}

#[test]
fn a_dangling_wire_stays_marked_and_can_be_moved() {
    let (sandbox, mut driver) = start_with_invoice();
    expect_output(&mut driver, "<City>Lyon</City>");
    driver.expect("Saved");
    sandbox.write("invoices.csv", INVOICES.replace("city", "hometown"));
    sandbox.edit("structures/invoice.json", "SKU", "Article");
    driver.send([egui::Event::WindowFocused(true)]);
    driver.expect_value("Target invoice.Line.SKU", "not in the structure");
    driver.drag_onto("Missing invoices.city", "Source invoices.hometown");
    driver.drag_onto("Target invoice.Line.SKU", "Target invoice.Line.Article");
    expect_output(&mut driver, "<City>Lyon</City></Buyer><Line><Article>P</Article>");
    assert!(!driver.sees("Missing") && !driver.sees("Line.SKU"));
}

#[test]
#[ignore = "needs ../shared/samples"]
fn of_the_ubl_invoice_only_what_is_in_sight_is_drawn_and_only_what_is_wired_is_stored() {
    let (sandbox, mut driver) = start();
    let schema = checkout().join("../shared/samples/xsd/ubl-2.1/maindoc/UBL-Invoice-2.1.xsd");
    sandbox.write("structures/ubl.json", sandbox.weft(&format!("reverse '{}' --json", schema.display())).succeeds());
    driver.expect("Saved");
    driver.send([egui::Event::WindowFocused(true)]);
    driver.drag_onto("Open ubl", "Add a target");
    driver.expect_value("Target ubl.ID", "required");
    assert!(!driver.sees("Target ubl.InvoiceLine"));
    driver.click("Show only wired and required fields");
    driver.drag_onto("Source invoices.id", "Target ubl.ID");
    driver.drag_onto("Source lines", "Target ubl.InvoiceLine");
    driver.drag_onto("Source lines.sku", "Target ubl.InvoiceLine.ID");
    expect_output(&mut driver, "<cbc:ID>1</cbc:ID><cac:InvoiceLine><cbc:ID>P</cbc:ID></cac:InvoiceLine>");
    let stored = &mapping(&driver).targets["ubl"].rows[0].children;
    assert_eq!(
        stored.iter().map(|node| (&*node.name, node.children.len())).collect::<Vec<_>>(),
        [("ID", 0), ("InvoiceLine", 1)]
    );
    driver.fill("Find a field", "PayableAmount");
    driver.expect("Target ubl.LegalMonetaryTotal.PayableAmount");
}

#[test]
fn a_mapping_is_a_step_whose_ports_follow_it() {
    let (_sandbox, mut driver) = start_with_invoice();
    driver.click("New pipeline");
    driver.drag_onto("Open mapping", "Canvas");
    driver.double_click("Step mapping");
    driver.click("Settings of source lines");
    driver.fill("Name", "items");
    driver.key(Key::Enter);
    driver.expect("Source items.sku");
    expect_ports(&driver, ["invoices", "items"]);
    driver.click("Output tab");
    expect_output(&mut driver, "<SKU>P</SKU>");
    driver.press(Modifiers::COMMAND, Key::Z);
    expect_ports(&driver, ["invoices", "lines"]);
}

#[track_caller]
fn expect_ports(driver: &Driver, sources: [&str; 2]) {
    let Settings::RunMapping(step) = &driver.pipeline().steps[0].settings else { panic!("the step is a mapping") };
    assert_eq!(step.sources, sources);
}
