//! The reverse wizard and the structure editor, worked by pointer and keyboard.

use egui::{Key, Modifiers, pos2};
use weft_model::{Structure, Type, structure::Node};
use weft_workbench::store::Store;

use crate::{
    driver::Driver,
    sandbox::{Sandbox, checkout},
};

const ORDERS: &str = r#"[{"id":1,"day":"2026-03-01","total":12.5,"lines":[{"sku":"BOLT"}]}]"#;
const XSD: &str = r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
<xs:element name="catalog"><xs:complexType><xs:sequence>
  <xs:element name="part" type="Part" maxOccurs="unbounded"/>
</xs:sequence></xs:complexType></xs:element>
<xs:element name="remark" type="xs:string"/>
<xs:complexType name="Part"><xs:sequence>
  <xs:element name="code" type="xs:string"/><xs:element name="part" type="Part" minOccurs="0"/>
</xs:sequence></xs:complexType>
</xs:schema>"#;

/// A new project with these files, and the wizard open in it.
fn wizard(files: &[(&str, &str)]) -> (Sandbox, Driver) {
    let sandbox = Sandbox::with(files);
    sandbox.write("pipelines/load.json", r#"{ "version": 1 }"#);
    Store::create(&sandbox.path(""), "Test").unwrap();
    let mut driver = Driver::start(Some(&sandbox.path("")));
    driver.click("New structure: reverse a file…");
    (sandbox, driver)
}

fn add_file(driver: &mut Driver, path: &str) {
    driver.fill("Path or mask", path);
    driver.key(Key::Enter);
}

/// The button is disabled until the session has answered, so it may take more than one click.
fn go_on(driver: &mut Driver, to: &str) {
    crate::sandbox::wait_for(to, || {
        driver.click("Next");
        driver.sees(to).then_some(())
    });
}

fn finish(driver: &mut Driver) {
    go_on(driver, "Structure name");
    driver.click("Create");
}

fn child<'a>(structure: &'a Structure, name: &str) -> &'a Node {
    structure.root.children.iter().find(|node| node.name == name).unwrap()
}

/// Takes a JSON sample through the wizard, and makes its `id` text on the way.
fn with_orders() -> (Sandbox, Driver) {
    let (sandbox, mut driver) = wizard(&[("in/orders_1.json", ORDERS)]);
    add_file(&mut driver, "in/orders_*.json");
    driver.expect(r#""sku":"BOLT""#);
    go_on(&mut driver, "If the rows look right");
    driver.expect("Field total");
    go_on(&mut driver, "Find a node");
    driver.click("Node id");
    driver.choose("Type", "Text");
    driver.click("Back");
    go_on(&mut driver, "Find a node");
    driver.expect_value("Node id", "text");
    finish(&mut driver);
    (sandbox, driver)
}

#[test]
fn a_sample_becomes_a_structure_and_a_reader() {
    let (sandbox, mut driver) = with_orders();
    driver.expect("Field lines");
    let structure = driver.project().structures["orders"].clone();
    assert_eq!(structure.origin.samples, ["in/orders_*.json"]);
    assert_eq!(
        ["id", "day", "total"].map(|name| child(&structure, name).kind),
        [Type::Text, Type::Date, Type::Decimal]
    );
    assert_eq!(driver.pipeline().steps[0], structure.reader("orders"));

    let (from, to) = (driver.rect("Open orders").center(), driver.canvas(0.6, 0.8));
    driver.drag(from, to);
    assert_eq!(driver.pipeline().steps[1].settings, structure.reader("orders").settings);
    drop(driver);
    assert_eq!(Store::open(&sandbox.path("")).unwrap().1.structures["orders"], structure);
}

#[test]
fn reversing_again_shows_the_changes_and_keeps_edits() {
    let (sandbox, mut driver) = with_orders();
    sandbox.write("in/orders_2.json", r#"[{"id":2.5,"coupon":"K9"}]"#);
    driver.click("Open orders");
    driver.click("Reverse again");
    driver.expect("coupon is new: text");
    driver.expect("(your edit is kept)");
    driver.click("Apply");
    let structure = &driver.project().structures["orders"];
    assert_eq!(["id", "coupon"].map(|name| child(structure, name).kind), [Type::Text, Type::Text]);
}

#[test]
fn one_click_widens_a_structure_to_fit_a_later_file() {
    let order = |lines| format!("<orders><order><n>1</n>{lines}</order><order><n>2</n></order></orders>");
    let (sandbox, mut driver) = wizard(&[("in/a.xml", &order("<line>x</line>"))]);
    add_file(&mut driver, "in/*.xml");
    finish(&mut driver);
    driver.expect("Field line");
    sandbox.write("in/b.xml", order("<line>y</line><line>z</line>"));
    driver.command("Refresh the preview");
    driver.click("Fix");
    driver.expect("is now list of text");
    driver.expect("all 4 rows");
}

#[test]
fn an_xsd_becomes_a_tree_that_unfolds_without_end() {
    let (sandbox, mut driver) =
        wizard(&[("parts.xsd", XSD), ("a.xml", "<catalog><part><code>007</code></part></catalog>")]);
    driver.drop_file(&sandbox.path("parts.xsd"), pos2(700.0, 600.0));
    driver.expect("<xs:schema");
    go_on(&mut driver, "A DOCUMENT STARTS WITH");
    driver.choose("Root", "remark");
    driver.expect("Node remark");
    driver.choose("Root", "catalog");
    driver.expect("Node catalog");
    finish(&mut driver);
    assert_eq!(driver.project().structures["catalog"].origin.schema.as_deref(), Some("parts.xsd"));

    (0..3).for_each(|_| driver.click("Unfold part"));
    assert_eq!(driver.labels().iter().filter(|label| *label == "Node code").count(), 3);
    driver.click("Choose a sample…");
    driver.fill("Name or path", "a.xml");
    driver.key(Key::Enter);
    driver.expect("007");

    driver.click("Node code");
    driver.choose("Type", "Date");
    driver.click("Fix");
    driver.expect_value("Node code", "text, required");
}

#[test]
fn a_json_schema_checks_the_sample_beside_it() {
    let schema = r#"{ "type": "array", "items": { "type": "object", "properties": { "n": { "type": "integer" } } } }"#;
    let (_sandbox, mut driver) = wizard(&[("counts.schema.json", schema), ("a.json", r#"[{"n":41},{"n":"many"}]"#)]);
    add_file(&mut driver, "counts.schema.json");
    add_file(&mut driver, "a.json");
    go_on(&mut driver, "A DOCUMENT STARTS WITH");
    driver.expect("41");
    driver.expect("many");
    finish(&mut driver);
    assert_eq!(child(&driver.project().structures["counts"], "n").kind, Type::Integer);
}

#[test]
fn a_workbook_is_reversed_from_the_chosen_sheet() {
    let rows = serde_json::json!({
        "version": 1,
        "steps": {
            "read": { "kind": "read_file", "settings": { "path": "rows.csv" } },
            "write": { "kind": "write_file", "settings": { "path": "book.xlsx", "sheet": "${shop}" } },
        },
        "wires": [{ "from": "read", "to": "write" }],
    });
    let (sandbox, mut driver) = wizard(&[("rows.csv", "shop,city\nNorth,Oslo\nSouth,Porto\n")]);
    sandbox.write("pipelines/make.json", rows.to_string());
    sandbox.weft("run . make").succeeds();

    driver.click("Browse…");
    driver.click("book.xlsx");
    driver.click("Choose");
    driver.expect("Oslo");
    go_on(&mut driver, "If the rows look right");
    driver.choose("Sheet", "South");
    driver.expect("Porto");
    finish(&mut driver);
    assert_eq!(driver.project().structures["book"].options.sheet.as_deref(), Some("South"));
}

#[test]
fn a_malformed_sample_is_explained_and_goes_no_further() {
    let (_sandbox, mut driver) = wizard(&[("cut.json", "[{\"id\":1},\n{\"id\":")]);
    add_file(&mut driver, "cut.json");
    driver.expect("line 2");
    (0..3).for_each(|_| driver.click("Next"));
    assert!(driver.sees("If the rows look right"));
    driver.click("Cancel");
    assert!(driver.project().structures.is_empty());
}

#[test]
fn an_empty_structure_is_built_by_hand() {
    let (_sandbox, mut driver) = wizard(&[]);
    driver.click("Start with an empty structure");
    for name in ["due", "spare"] {
        driver.click("Add a node");
        driver.search(name);
    }
    driver.click("Remove the node");
    driver.choose("Type", "Date");
    driver.fill("Date format", "DD/MM/YYYY");
    let due = Node { date_format: Some("DD/MM/YYYY".into()), ..Node::new("due", Type::Date) };
    assert_eq!(driver.project().structures["structure"].root.children, [due]);
    driver.press(Modifiers::COMMAND, Key::Z);
    driver.expect_value("Node due", "date");
}

#[test]
#[ignore = "needs ../shared/samples"]
fn the_ubl_invoice_opens_folded_and_can_be_searched() {
    let (_sandbox, mut driver) = wizard(&[]);
    driver.drop_file(&checkout().join("../shared/samples/xsd/ubl-2.1/maindoc/UBL-Invoice-2.1.xsd"), pos2(700.0, 600.0));
    finish(&mut driver);
    driver.expect("Node IssueDate");
    assert!(!driver.sees("Node StreetName"));
    driver.fill("Find a node", "streetname");
    driver.expect("› StreetName");
}
