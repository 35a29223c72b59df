use serde_json::json;

use super::*;
use crate::{
    Field, Type,
    edit::{Edit, SettingEdit},
    format::Format,
    preview::{PortSummary, Summary},
    steps::ReadFile,
};

/// A project with one mapping, `map`, whose target is `out`.
struct Bench {
    project: Project,
    known: Summary,
}

/// `id#` is a number, `lines[...]` a list of objects and `to{...}` an object.
fn fields(words: &mut std::str::SplitWhitespace) -> Vec<Field> {
    let mut found = Vec::new();
    while let Some(word) = words.next().filter(|word| !["]", "}"].contains(word)) {
        let field = |kind, children| Field { name: word.trim_end_matches(['#', '[', '{']).into(), kind, children };
        found.push(match word.chars().last() {
            Some('#') => field(Type::Integer, Vec::new()),
            Some('{') => field(Type::Object, fields(words)),
            Some('[') => field(Type::List, vec![field(Type::Object, fields(words))]),
            _ => field(Type::Text, Vec::new()),
        });
    }
    found
}

fn at(path: &str) -> Address {
    path.split('/').filter(|name| !name.is_empty()).fold(Address::root("out"), |at, name| at.child(name, 0))
}

fn path(spelled: &str) -> FieldPath {
    spelled.split('.').map(Into::into).collect()
}

const TABLES: &[(&str, &str)] = &[
    ("invoices", "id# buyer_name city customer_code"),
    ("lines", "invoice_id# sku quantity# price#"),
    ("customers", "code country"),
];
const ORDERS: &[(&str, &str)] = &[("orders", "@id# to{ city } lines[ sku n# ]")];

fn invoice() -> Structure {
    let root = json!({"name": "Invoice", "type": "object", "children": [
        {"name": "Id", "role": "attribute", "type": "integer", "required": true},
        {"name": "Currency", "required": true},
        {"name": "Buyer", "type": "object", "children": [{"name": "Name"}, {"name": "City"}]},
        {"name": "Within", "type": "object", "definition": "again"},
        {"name": "Line", "type": "object", "list": true, "children": [
            {"name": "SKU", "namespace": "urn:parts"},
            {"name": "Price", "type": "object", "children": [
                {"name": "unit", "role": "attribute", "required": true}, {"name": "", "role": "text", "type": "decimal"}]}]}]});
    let again = json!([{"name": "Id"}, {"name": "Within", "type": "object", "definition": "again"}]);
    let all = json!({"version": 1, "options": {"format": "xml"}, "root": root, "definitions": {"again": again}});
    serde_json::from_value(all).unwrap()
}

impl Bench {
    fn new(sources: &[(&str, &str)], format: Format, structure: Option<Structure>) -> Self {
        let mut bench = Self { project: Project::new("test"), known: Summary::default() };
        bench.project.mappings.insert("map".into(), Mapping::empty());
        for (name, spelled) in sources {
            bench.edit(MappingEdit::AddSource(Box::new(Step::new(*name, ReadFile::default()))));
            let (port, fields) =
                (Port::new(Mapping::source_id(name), OUT), Some(fields(&mut spelled.split_whitespace())));
            bench.known.ports.push(PortSummary { port, fields, rows: None, sampled: false });
        }
        let name = structure.as_ref().map(|_| "shape".to_owned());
        bench.project.structures.extend(name.clone().zip(structure));
        bench.edit(MappingEdit::AddTarget { name: "out".into(), format, structure: name });
        bench
    }

    fn edit(&mut self, edit: MappingEdit) {
        self.project.edit_mapping("map", edit, &self.known).unwrap();
    }

    fn node(&mut self, node: &str, edit: NodeEdit) {
        self.edit(MappingEdit::Node(at(node), edit));
    }

    fn wire(&mut self, from: &str, to: &str) {
        self.node(to, NodeEdit::Connect(path(from)));
    }

    fn set(&mut self, node: &str, pointer: &str, text: &str) {
        self.node(node, NodeEdit::Configure(SettingEdit::Set { pointer: pointer.into(), value: text.into() }));
    }

    fn mapping(&self) -> &Mapping {
        &self.project.mappings["map"]
    }

    fn target(&self) -> &Target {
        &self.mapping().targets["out"]
    }

    fn value(&self, node: &str) -> &str {
        self.target().node(&at(node)).and_then(|node| node.value.as_deref()).unwrap_or_default()
    }

    fn each(&self, node: &str) -> serde_json::Value {
        json!(self.target().node(&at(node)).unwrap().each)
    }

    fn names(&self, node: &str) -> Vec<&str> {
        self.target().node(&at(node)).unwrap().children.iter().map(|child| &*child.name).collect()
    }

    fn origins(&self, node: &str) -> Vec<Origin> {
        let wires = self.mapping().wires(&Sources::of(self.mapping(), &self.known));
        wires.into_iter().filter(|wire| wire.to == at(node)).map(|wire| wire.from).collect()
    }

    fn unfilled(&self) -> Vec<String> {
        let root = self.mapping().branch(&at(""), &self.project).unwrap();
        root.unfilled().iter().map(|branch| branch.address.names().join("/")).collect()
    }
}

#[test]
fn a_second_table_becomes_a_linked_list() {
    let mut bench = Bench::new(TABLES, Format::Json, None);
    bench.wire("invoices", "");
    bench.wire("lines", "");
    assert_eq!(bench.names(""), ["id", "buyer_name", "city", "customer_code", "lines"]);
    assert_eq!(
        bench.each("lines"),
        json!({"over": "lines", "link": [{"field": "lines.invoice_id", "equals": "invoices.id"}]})
    );
    assert_eq!(bench.value("lines/sku"), "lines.sku");
}

#[test]
fn a_field_of_an_uncovered_source_is_looked_up() {
    let mut bench = Bench::new(TABLES, Format::Json, None);
    bench.wire("invoices.id", "");
    bench.wire("customers.country", "");
    let on = json!([{"field": "customers.code", "equals": "invoices.customer_code"}]);
    assert_eq!(bench.each(""), json!({"over": "invoices", "lookups": [{"source": "customers", "on": on}]}));
}

#[test]
fn a_table_loops_over_the_deepest_list_that_is_wired() {
    let mut bench = Bench::new(ORDERS, Format::Csv, None);
    bench.wire("orders", "");
    assert_eq!((bench.names(""), bench.each("")), (vec!["id", "city"], json!({"over": "orders"})));
    bench.wire("orders.lines.sku", "");
    assert_eq!(bench.each(""), json!({"over": "orders.lines"}));

    let mut bench = Bench::new(TABLES, Format::Csv, None);
    bench.wire("invoices.city", "");
    bench.wire("lines.sku", "");
    let on = json!([{"field": "invoices.id", "equals": "lines.invoice_id"}]);
    assert_eq!(bench.each(""), json!({"over": "lines", "lookups": [{"source": "invoices", "on": on}]}));
}

#[test]
fn loops_and_links_are_the_same_in_any_order_of_wiring() {
    let wires = [("lines.sku", "Line/SKU"), ("invoices.id", "@Id")];
    for wires in [wires, [wires[1], wires[0]]] {
        let mut bench = Bench::new(TABLES, Format::Json, Some(invoice()));
        wires.iter().for_each(|(from, to)| bench.wire(from, to));
        assert_eq!(bench.each(""), json!({"over": "invoices"}));
        assert_eq!(bench.each("Line")["link"], json!([{"field": "lines.invoice_id", "equals": "invoices.id"}]));
        assert_eq!(&*bench.target().file().unwrap().path, "out/out_${invoices.id}.xml");
    }
}

#[test]
fn auto_map_matches_names_and_stores_only_what_it_wires() {
    let mut bench = Bench::new(TABLES, Format::Json, Some(invoice()));
    assert_eq!(bench.unfilled(), ["@Id", "Currency"]);
    bench.edit(MappingEdit::AutoMap);
    assert_eq!(bench.names(""), ["@Id", "Buyer", "Line"]);
    let values = ["@Id", "Buyer/Name", "Buyer/City", "Line/SKU", "Line/Price/#text"].map(|node| bench.value(node));
    assert_eq!(values, ["invoices.id", "invoices.buyer_name", "invoices.city", "lines.sku", "lines.price"]);
    assert_eq!(bench.unfilled(), ["Currency", "Line/Price/@unit"]);
    assert!(bench.project.edit_mapping("map", MappingEdit::AutoMap, &bench.known).is_err());
    bench.node("Buyer/Name", NodeEdit::Remove);
    bench.node("Buyer/City", NodeEdit::Remove);
    assert_eq!(bench.names(""), ["@Id", "Line"]);
    let root = bench.mapping().branch(&at(""), &bench.project).unwrap();
    assert_eq!(root.search("id"), [at("@Id"), at("Within/Id")]);
}

#[test]
fn a_subtree_is_copied_by_one_wire() {
    let mut bench = Bench::new(ORDERS, Format::Json, None);
    bench.node("", NodeEdit::Copy(path("orders.lines")));
    assert_eq!((bench.value("lines"), bench.names("lines")), ("orders.lines", Vec::new()));
    assert_eq!(bench.each(""), json!({"over": "orders"}));
}

#[test]
fn a_second_field_is_combined_with_the_first() {
    let mut bench = Bench::new(TABLES, Format::Csv, None);
    bench.wire("lines", "");
    bench.wire("lines.price", "quantity");
    bench.wire("lines.price", "sku");
    bench.wire("lines.quantity", "sku");
    bench.wire("lines.quantity", "sku");
    assert_eq!(bench.value("quantity"), "lines.quantity + lines.price");
    assert_eq!(bench.value("sku"), "concat_ws(' ', lines.sku, lines.price, lines.quantity)");
}

#[test]
fn wires_come_from_short_paths_and_missing_ones_can_be_moved() {
    let mut bench = Bench::new(ORDERS, Format::Json, None);
    bench.wire("orders", "");
    bench.set("lines/sku", "/value", "SKU || id || to.town");
    bench.set("id", "/value", "sum(to.city)");
    let [sku, id, town] = ["orders.lines.sku", "orders.@id", "orders.to.town"].map(path);
    assert_eq!(bench.origins("lines/sku"), [Origin::Field(sku), Origin::Field(id), Origin::Missing(town.clone())]);
    bench.edit(MappingEdit::Repoint { missing: town, to: path("orders.to.city") });
    assert_eq!(bench.value("lines/sku"), "SKU || id || orders.to.city");
}

#[test]
fn the_wires_of_a_node_that_the_structure_lost_can_be_moved() {
    let mut bench = Bench::new(TABLES, Format::Json, Some(invoice()));
    bench.wire("invoices.city", "Currency");
    bench.project.structures.get_mut("shape").unwrap().root.children[1].name = "Money".into();
    assert!(bench.mapping().branch(&at("Currency"), &bench.project).unwrap().is_stray);
    bench.node("Currency", NodeEdit::MoveWires(at("Money")));
    assert_eq!((bench.names(""), bench.value("Money")), (vec!["Money"], "invoices.city"));
}

#[test]
fn nodes_are_renamed_reordered_and_filled_again() {
    let mut bench = Bench::new(ORDERS, Format::Json, None);
    bench.wire("orders", "");
    bench.node("lines", NodeEdit::Rename("Line".into()));
    bench.set("id", "/value", "sum(Line.n) + sum(lines.n)");
    bench.node("Line/n", NodeEdit::Rename("how many".into()));
    assert_eq!(bench.value("id"), "sum(Line.\"how many\") + sum(lines.n)");
    assert_eq!(bench.origins("id"), [Origin::Field(path("orders.lines.n"))]);
    bench.node("Line", NodeEdit::MoveTo(at("id")));
    bench.node("Line", NodeEdit::FillAgain);
    assert_eq!(bench.names(""), ["Line", "Line", "id", "to"]);
    assert_eq!(
        bench.mapping().locate("out", "/rows/0/children/1/each/over"),
        Some((at("").child("Line", 1), "/each/over"))
    );
}

#[test]
fn renames_reach_expressions_file_names_ports_and_wires() {
    let mut bench = Bench::new(TABLES, Format::Json, None);
    bench.wire("invoices", "");
    bench.edit(MappingEdit::OneFileEach { target: "out".into(), is_on: true });
    bench.edit(MappingEdit::Shared(Edit::SetParameter { name: "rate".into(), parameter: Some(Parameter::default()) }));
    bench.project.manifest.variables.insert("tax".into(), Default::default());
    bench.set("id", "/value", "invoices.id * $rate * $tax || city");
    let mut pipeline = Pipeline::empty();
    pipeline.steps.insert("m".into(), Step::new("", RunMapping::of("map", bench.mapping())));
    pipeline.wires = vec![Wire::between("a", "m.invoices"), Wire::between("b", "m.lines"), Wire::between("m.out", "c")];
    bench.project.pipelines.insert("load".into(), pipeline);

    bench.edit(MappingEdit::Shared(Edit::RenameParameter { from: "rate".into(), to: "factor".into() }));
    bench.project.rename_variable("tax", "vat").unwrap();
    bench.edit(MappingEdit::Rename { end: End::Source("invoices".into()), to: "city".into() });
    assert_eq!(bench.value("id"), "city.id * $factor * $vat || city.city");
    assert_eq!(&*bench.target().file().unwrap().path, "out/out_${city.id}.json");
    bench.edit(MappingEdit::OneFileEach { target: "out".into(), is_on: false });
    assert_eq!(&*bench.target().file().unwrap().path, "out/out.json");

    bench.edit(MappingEdit::Remove(End::Source("lines".into())));
    bench.edit(MappingEdit::Rename { end: End::Target("out".into()), to: "result".into() });
    let pipeline = &bench.project.pipelines["load"];
    assert_eq!(pipeline.wires, [Wire::between("a", "m.city"), Wire::between("m.result", "c")]);
    assert_eq!(pipeline.steps[0].settings, RunMapping::of("map", bench.mapping()).into());
}

#[test]
fn a_node_is_found_in_the_text_of_a_file() {
    let found = |text: &'static str, format, names: &[&str]| {
        let lines: Vec<&str> = text.lines().collect();
        marks(&lines, format, names).into_iter().map(|(line, span)| lines[line][span].trim()).collect::<Vec<_>>()
    };
    let xml = "<?xml?>\n<A id=\"1 2\">\n  <x:B>1</x:B>\n  <C>\n    <B>2</B>\n  </C>\n</A>";
    assert_eq!(found(xml, Format::Xml, &["B"]), ["<x:B>1</x:B>"]);
    assert_eq!(found(xml, Format::Xml, &["C"]), ["<C>", "<B>2</B>", "</C>"]);
    assert_eq!(found(xml, Format::Xml, &["@id"]), ["id=\"1 2\""]);
    let json = "[\n  {\n    \"id\": 1,\n    \"c\": [\n      {\n        \"id\": 2\n      }\n    ]\n  }\n]";
    assert_eq!(found(json, Format::Json, &["c", "id"]), ["\"id\": 2"]);
    assert_eq!(found(json, Format::Json, &["id"]), ["\"id\": 1,"]);
    assert_eq!(found("a,b\n\"1,5\",2", Format::Csv, &["b"]), ["b", "2"]);
    assert_eq!(aligned("a,b\n\"1,5\",2"), "a    ,b\n\"1,5\",2\n");
}
